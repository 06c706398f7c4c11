"""`--check monotonic`: results that move against the function from one input to its neighbour.

Inside an interval where the function is declared to rise or fall, that gives its direction.
Elsewhere the exact values at the two neighbours do. Rounding never reverses either.
"""

import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import Bits, FloatFormat
from ulpcheck.functions import Function
from ulpcheck.run.checks.exact_order import ExactOrder
from ulpcheck.run.checks.findings import Faults, Mask, shown, which_result
from ulpcheck.run.checks.model import (
    BlockCheck,
    are_nan,
    comparable,
    float_results,
    flushed,
    is_plain,
    lone_float,
)
from ulpcheck.run.checks.range import rounded
from ulpcheck.run.job import Job
from ulpcheck.run.watched import Watched

_Point: TypeAlias = tuple[int, list[int]]  # An input's pattern, and its results'.


@dataclass(frozen=True)
class _Partners:
    """An input to compare each of a block's with, where `valid`."""

    patterns: Bits
    got: Sequence[Bits]
    valid: Mask


class MonotonicCheck(BlockCheck):
    def __init__(self, job: Job, function: Function, routine: Watched) -> None:
        super().__init__(job, function, routine)
        fmt = lone_float(job)
        assert fmt is not None
        self._format = fmt
        self._mode = _pairing(job, fmt)
        self._parts = [
            (place, own, [*self._spans(part.rising, True), *self._spans(part.falling, False)])
            for place, own, part in float_results(job, function)
        ]
        self._next: dict[int, _Point] = {}  # The last input seen, under the index that follows it.

    def _spans(
        self, intervals: Sequence[tuple[float, float]], rises: bool
    ) -> Iterator[tuple[int, int, bool]]:
        """The intervals as keys, with their ends rounded inward."""
        fmt = self._format
        for low, high in intervals:
            ends = np.array([rounded(low, fmt, "up"), rounded(high, fmt, "down")])
            if not fmt.has_infinity:
                ends = ends.clip(fmt.value(fmt.lowest_bits), fmt.value(fmt.max_bits))
            first, last = fmt.keys(fmt.encode(ends)).tolist()
            yield first, last, rises

    @staticmethod
    def obstacle(job: Job, function: Function) -> str | None:
        if (fmt := lone_float(job)) is None or not float_results(job, function):
            return f"{function.name} is not a function from one float to floats; leave it out"
        if job.inputs.mode != "listed" and job.inputs.ranges[0].size == 1:
            return "the range holds a single input, which has no neighbour there; widen --range"
        if job.target.captured is not None and _pairing(job, fmt) == "sampled":
            return (
                f"{job.target.name} holds no results beside those of their neighbours; capture "
                f"{'an --exhaustive sweep, or ' * is_plain(fmt)}a sorted list of --inputs"
            )
        return None

    def inspect(self, start: int, args: Sequence[Bits], got: Sequence[Bits]) -> Faults:
        (patterns,) = args
        if self._is_plainly_in_order(start, patterns, got):
            return Faults(args, got, len(patterns), {}, lambda lane: ("", ""))
        return self._compare(patterns, got, self._partners(start, patterns, got))

    def _is_plainly_in_order(self, start: int, patterns: Bits, got: Sequence[Bits]) -> bool:
        """The quick way for most blocks of a sweep: one sign, one declared span, and no fault."""
        fmt, first, last = self._format, int(patterns[0]), int(patterns[-1])
        if self._mode != "exhaustive" or not start or last - first != len(patterns) - 1:
            return False
        before, results = self._before(start)
        tiny = self.job.rules.ftz and fmt.magnitude(before) < fmt.min_normal_bits
        if before != first - 1 or (before ^ last) & fmt.sign_bit or tiny:
            return False
        low, high = sorted(map(fmt.key, (before, last)))
        for place, own, spans in self._parts:
            rises = next((up for least, most, up in spans if least <= low and high <= most), None)
            if rises is None:
                return False
            values = comparable(got[place], own)
            in_order = operator.le if rises != bool(last & fmt.sign_bit) else operator.ge
            opening = in_order(own.value(results[place]), float(values[0]))
            if not (opening and in_order(values[:-1], values[1:]).all()):
                return False
        self._remember(start, patterns, got)
        return True

    def _compare(
        self, patterns: Bits, got: Sequence[Bits], all_partners: Iterable[_Partners]
    ) -> Faults:
        fmt = self._format
        checked, falls, rises = (np.zeros(len(patterns), bool) for _ in range(3))
        usable, keys = self._ordered(patterns), fmt.keys(patterns)
        found: list[tuple[_Partners, int, FloatFormat, Mask]] = []
        for partners in all_partners:
            theirs = fmt.keys(partners.patterns)
            pairs = partners.valid & usable & self._ordered(partners.patterns)
            is_later, low, high = keys > theirs, np.minimum(keys, theirs), np.maximum(keys, theirs)
            for place, own, spans in self._parts:
                ours, other = (self._values(g[place], own) for g in (got, partners.got))
                numbers = pairs & (ours == ours) & (other == other)
                moved = numbers & (ours != other)
                went_up = (ours > other) == is_later
                rising, falling = _declared(low, high, spans)
                undeclared = ~(rising | falling)
                adjacent = high - low == 1
                if (lanes := np.flatnonzero(moved & undeclared & adjacent)).size:
                    signs = self._exact_order(patterns[lanes], partners.patterns[lanes], place)
                    signs = np.where(is_later[lanes], signs, -signs)
                    rising[lanes], falling[lanes] = signs == 1, signs == -1
                fell, rose = moved & rising & ~went_up, moved & falling & went_up
                checked |= numbers & (adjacent | ~undeclared)
                falls |= fell
                rises |= rose
                found.append((partners, place, own, fell | rose))

        def describe(lane: int) -> tuple[str, str]:
            partners, place, own, _ = next(each for each in found if each[3][lane])
            points = [(int(patterns[lane]), int(got[place][lane]))]
            points.append((int(partners.patterns[lane]), int(partners.got[place][lane])))
            (x0, y0), (x1, y1) = sorted(points, key=lambda point: fmt.key(point[0]))
            move, due = ("falls", "rises") if own.value(y1) < own.value(y0) else ("rises", "falls")
            return (
                f"{which_result(place, self.job.signature)} {move} from {shown(y0, own)} at "
                f"{shown(x0, fmt)} to {shown(y1, own)} at {shown(x1, fmt)}, "
                f"where the function {due}"
            ), ""

        kinds = {"falls": falls, "rises": rises}
        return Faults([patterns], got, int(np.count_nonzero(checked)), kinds, describe)

    def _ordered(self, patterns: Bits) -> Mask:
        return self.unambiguous([patterns]) & ~are_nan(patterns, self._format)

    def _values(self, got: Bits, fmt: FloatFormat) -> NDArray[Any]:
        return comparable(flushed(got, fmt) if self.job.rules.ftz else got, fmt)

    def _partners(self, start: int, patterns: Bits, got: Sequence[Bits]) -> Iterator[_Partners]:
        mode = self._mode
        if mode in ("exhaustive", "listed"):
            before = self._inputs_before(start, patterns, got)
            yield self._toward_zero(patterns, before) if mode == "exhaustive" else before
        if mode != "exhaustive" and self.job.target.captured is None:
            fmt, keys = self._format, self._format.keys(patterns)
            low, high = (0, fmt.mask) if mode == "listed" else self.job.inputs.ranges[0]
            for stepped, valid in ((keys + 1, keys < high), (keys - 1, keys > low)):
                neighbours = np.where(valid, fmt.from_keys(stepped), patterns)
                yield _Partners(neighbours, self.run([neighbours]), valid)

    def _inputs_before(self, start: int, patterns: Bits, got: Sequence[Bits]) -> _Partners:
        columns = [np.roll(column, 1) for column in (patterns, *got)]
        valid = np.ones(len(patterns), bool)
        valid[0] = start > 0
        if start:
            pattern, results = self._before(start)
            for column, word in zip(columns, (pattern, *results), strict=True):
                column[0] = word
        self._remember(start, patterns, got)
        return _Partners(columns[0], columns[1:], valid & (columns[0] != patterns))

    def _remember(self, start: int, patterns: Bits, got: Sequence[Bits]) -> None:
        self._next = {start + len(patterns): (int(patterns[-1]), [int(g[-1]) for g in got])}

    def _before(self, start: int) -> _Point:
        if start not in self._next:
            self._next = {start: self._swept(start - 1)}
        return self._next[start]

    def _swept(self, index: int) -> _Point:
        """An input of another block. The whole block is run, since a result may depend on it."""
        block = index // self.job.block
        span = self.job.span(range(block, block + 1))
        args = self.job.inputs.block(span.start, span.stop)
        lane = index - span.start
        return int(args[0][lane]), [int(g[lane]) for g in self.run(args, span.start)]

    def _toward_zero(self, patterns: Bits, before: _Partners) -> _Partners:
        """In a sweep each input follows its neighbour toward zero; but -0 follows the positives."""
        sign = self._format.sign_bit
        if before.patterns[0] < sign <= patterns[-1]:
            lane = int(np.argmax(patterns >= sign))
            before.patterns[lane], results = self._swept(0)
            for column, word in zip(before.got, results, strict=True):
                column[lane] = word
        return before

    @cached_property
    def _exact_order(self) -> ExactOrder:
        return ExactOrder(self.job, self.function)


def _pairing(job: Job, fmt: FloatFormat) -> str:
    """The run's mode; but only in a plain format does a sweep put neighbours side by side."""
    mode = job.inputs.mode
    return "sampled" if mode == "exhaustive" and not is_plain(fmt) else mode


def _declared(low: Bits, high: Bits, spans: Sequence[tuple[int, int, bool]]) -> tuple[Mask, Mask]:
    """The pairs of keys that lie within one rising span, and those within a falling one."""
    rising, falling = np.zeros(len(low), bool), np.zeros(len(low), bool)
    least, greatest = int(low.min()), int(high.max())
    for first, last, rises in spans:
        if first <= greatest and least <= last:
            mask = rising if rises else falling
            mask |= (first <= low) & (high <= last)
    return rising, falling
