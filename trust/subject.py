"""One function in one format, as the checks see it, and what they find."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from trust import truth
from ulpcheck.formats import show_bits
from ulpcheck.functions import find_function, resolve_signature
from ulpcheck.inputs import choose
from ulpcheck.inputs.ranges import whole_range
from ulpcheck.judge.arrays import Judge
from ulpcheck.screen.tables import prepare_screens


@dataclass
class Findings:
    counts: Counter = field(default_factory=Counter)  # How much was checked, by kind.
    peaks: dict = field(default_factory=dict)  # For each figure, its largest value and where.
    faults: list = field(default_factory=list)
    slow: list = field(default_factory=list)

    def note_peak(self, figure, value, where):
        self.peaks[figure] = max(self.peaks.get(figure, (0, "")), (value, where))

    def merge(self, other):
        self.counts += other.counts
        self.faults += other.faults
        self.slow += other.slow
        for figure, peak in other.peaks.items():
            self.note_peak(figure, *peak)


class Subject:
    """`ranges` are as for --range, and narrow what is fitted and drawn."""

    def __init__(self, name, format_name, backend="c", seed=0, ranges=()):
        self.function = find_function(name)
        self.signature = resolve_signature(self.function, format_name)
        self.label = f"{name} {format_name}"
        self.backend, self.seed, self.ranges = backend, seed, ranges
        self.random = np.random.default_rng([seed, *self.label.encode()])
        self.findings = Findings()
        self._truths, self._screens = {}, {}

    def inputs(self, samples):
        """The edge values and draws of a sampled run."""
        return choose(
            self.function, self.signature, samples=samples, seed=self.seed, ranges=self.ranges
        )

    @cached_property
    def key_ranges(self):
        return (
            self.inputs(1).ranges if self.ranges else tuple(map(whole_range, self.signature.args))
        )

    def judge(self, rules):
        if rules.rounding not in self._screens:
            context = rules.context(self.signature)
            tables = prepare_screens(lambda: self.function, context, self.key_ranges[0])
            self._screens[rules.rounding] = tables
        screens = self._screens[rules.rounding]
        return Judge(self.function, self.signature, rules, screens, self.backend)

    def truths(self, row, rounding, bits=160):
        """The true results for a row of bit patterns."""
        name = self.function.name
        key = row, rounding if truth.depends_on_rounding(name) else "nearest", bits
        if key not in self._truths:
            args = [fmt.value(word) for fmt, word in zip(self.signature.args, row, strict=True)]
            results = truth.true_results(name, self.signature, args, *key[1:])
            self._truths[key] = None if results == [None] else results
        return self._truths[key]

    def place(self, row):
        return f"{self.label} at {' '.join(map(show_bits, row, self.signature.args))}"

    def fault(self, row, message):
        self.findings.faults.append(f"{self.place(row)}: {message}")


def rows_of(columns):
    return list(zip(*(column.tolist() for column in columns), strict=True))


def columns_of(rows, formats):
    return [np.array([row[i] for row in rows], fmt.dtype) for i, fmt in enumerate(formats)]
