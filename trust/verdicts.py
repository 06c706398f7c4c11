"""Does the oracle give each input, and each run of inputs, the independent judge's verdict?"""

import itertools
import sys
from fractions import Fraction

import numpy as np

from trust import measure
from trust.planted import perturbed, right_results
from trust.subject import columns_of, rows_of
from ulpcheck.formats import FloatFormat
from ulpcheck.judge import verdict as codes
from ulpcheck.judge.exact import round_outward
from ulpcheck.judge.tallying.recorder import Recorder
from ulpcheck.judge.tallying.tally import HISTOGRAM_AT, Tally
from ulpcheck.judge.verdict import Rules, Thresholds
from ulpcheck.run.figures import ChannelFigures

# Limits are dyadic, so that a true value is on the right side of them too.
RULES = (
    Rules("nearest", thresholds=Thresholds(ulp=Fraction(1))),
    Rules("up", thresholds=Thresholds(ulp=Fraction(1), relative=Fraction(5, 2**23))),
    Rules("down", thresholds=Thresholds(ulp=Fraction(7, 4), steps=1)),
    Rules("zero", thresholds=Thresholds(ulp=Fraction(2), absolute=Fraction(3, 2**20))),
    Rules("nearest", overflow="saturate", ftz=True),
)
_BY_MPMATH = 24  # One input in so many is also judged with no screen.


def _named(rules):
    return f"RULES[{RULES.index(rules)}], rounding {rules.rounding}"


def _flushed(row, formats):
    """Each way to read some subnormal arguments as zeros: all first, and none last."""
    choices = [
        (word & fmt.sign_bit, word)
        if isinstance(fmt, FloatFormat) and fmt.is_subnormal(word)
        else (word,)
        for word, fmt in zip(row, formats, strict=True)
    ]
    return [reading[::-1] for reading in itertools.product(*choices[::-1])]


def _readings(subject, row, rules):
    """The true results of the arguments as given, and under ftz, as flushed."""
    rows = dict.fromkeys([row, *_flushed(row, subject.signature.args)]) if rules.ftz else [row]
    return [subject.truths(each, rules.rounding) for each in rows]


def _expected(subject, readings, got, rules):
    formats = subject.signature.results
    values = [fmt.value(word) for fmt, word in zip(formats, got, strict=True)]
    plain, *flushed = (
        measure.verdict(truths, values, formats, rules, subject.function.is_complex)
        for truths in readings
    )
    flushed = [verdict._replace(flags=verdict.flags | codes.FLUSHED) for verdict in flushed]
    return min([plain, *flushed], key=lambda verdict: verdict.badness)


def _plant(subject, rows, rules, wild):
    """The rows that have a true value, results for them, and the verdicts that those deserve."""
    readings = {row: _readings(subject, row, rules) for row in rows}
    rows = [row for row in rows if None not in readings[row]]
    truths = [readings[row][subject.random.integers(len(readings[row]))] for row in rows]
    got = []
    for fmt, answers in zip(subject.signature.results, zip(*truths, strict=True), strict=True):
        right = right_results(answers, fmt, rules, subject.random)
        got.append(perturbed(right, fmt, subject.random, wild))
    cases = zip(rows, rows_of(got), strict=True)
    return rows, got, [_expected(subject, readings[row], each, rules) for row, each in cases]


def _is_within(error, expected, absolute, relative):
    true = float(min(expected, sys.float_info.max))
    return abs(abs(error) - true) <= max(absolute, true * relative)


def check_verdicts(subject, columns, rules):
    judge = subject.judge(rules)
    rows, got, expected = _plant(subject, rows_of(columns), rules, wild=True)
    verdicts = judge.verdicts(columns_of(rows, subject.signature.args), got)
    screened = rows_of([verdicts.codes, verdicts.steps, verdicts.errors])
    lot = subject.random.integers(_BY_MPMATH)
    for index, (row, results, wanted) in enumerate(zip(rows, rows_of(got), expected, strict=True)):
        found = {"verdicts on single inputs": (*screened[index], 2.0**-16, 2.0**-36)}
        if index % _BY_MPMATH == lot:
            ruling = judge.exact.judge(row, results).headline
            said = ruling.code, ruling.steps, round_outward(ruling.error), 2.0**-50, 2.0**-50
            found["verdicts by mpmath alone"] = said
        for kind, (code, steps, error, *tolerances) in found.items():
            subject.findings.counts[kind] += 1
            same = (code, steps) == (wanted.code, wanted.steps)
            if not (same and _is_within(error, wanted.error, *tolerances)):
                true = wanted.code, wanted.steps, float(min(wanted.error, 1e308))
                message = f"(code, steps, error) is {code, steps, error}, not {true}"
                subject.fault(
                    row, f"{kind}, for {list(map(hex, results))}: {message}; {_named(rules)}"
                )


def runs_around(subject, centres, length):
    """For each pattern, `length` consecutive ones of its sign that hold it."""
    fmt = subject.signature.args[0]
    for centre in centres:
        size = min(max(fmt.magnitude(centre) - length // 2, 0), fmt.sign_bit - length)
        first = size | (centre & fmt.sign_bit)
        yield [(word,) for word in range(first, first + length)]


def check_runs(subject, runs, rules):
    """As an exhaustive sweep tallies them, which in f32 is by the quick path."""
    judge = subject.judge(rules)
    recorder = Recorder(judge, subject.key_ranges, subject.backend)
    grid = Tally.grids(subject.signature, subject.key_ranges)[0]
    for index, run in enumerate(runs):
        # Wild results would hide every small error from the maxima.
        rows, got, expected = _plant(subject, run, rules, wild=index % 2 == 0)
        recorder.add(columns_of(rows, subject.signature.args), got, consecutive=True)
        channel = recorder.take().channels[0]
        figures = ChannelFigures(channel, grid, judge.exact)
        compared = [verdict for verdict in expected if verdict.outcome == codes.COMPARED]
        counts = np.bincount([verdict.code for verdict in expected], minlength=HISTOGRAM_AT)
        worst = max((verdict.error for verdict in compared), default=0)
        agreement = {
            "counts": np.array_equal(channel.sums[:HISTOGRAM_AT], counts),
            "max_steps": figures.max_steps() == max((v.steps for v in compared), default=None),
            "max_ulp": not compared or _is_within(figures.worst[0][0], worst, 2**-16, 2**-36),
        }
        for figure in (figure for figure, agrees in agreement.items() if not agrees):
            subject.fault(
                rows[0], f"a run of {len(rows)} from here has wrong {figure}; {_named(rules)}"
            )
        subject.findings.counts.update({"runs of floats": 1, "inputs in those runs": len(rows)})
