"""A result's fine bins, merged into as few rows as a reader can take in."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from ulpcheck.formats import Format, IntFormat
from ulpcheck.result import Histogram, Result

# Rows always end at these errors: correct rounding, faithful rounding, and the usual limits.
_LANDMARKS = (0.5, 1.0, 2.0, 4.0)


class ErrorBin(NamedTuple):
    """`inputs` errors lie above `low` and up to `high`; an error of 0 is in the first bin."""

    low: float
    high: float
    inputs: int


class InputBin(NamedTuple):
    """The figures of the inputs from one bit pattern to another, along the profile's axis."""

    low: str
    high: str
    compared: int
    misrounded: int
    mismatches: int
    max_ulp: float | None
    over_limit: int  # Counted only under a tolerance.


def key(pattern: str, fmt: Format) -> int:
    """A pattern's rank in IEEE total order."""
    return fmt.key(int(pattern, 16))


def axis_format(result: Result) -> Format:
    return result.signature.args[result.profile.axis]


def show_edge(edge: float) -> str:
    """A histogram's edge, exactly. The last is the largest double, which reads as 2^1024."""
    if edge < 0:
        return ""
    return f"{edge:g}" if edge < 1e5 else f"2^{round(math.log2(edge))}"


def histogram_of(result: Result) -> Histogram:
    """For integer results, with whole edges from -1, so that the first bin holds 0 alone."""
    edges, counts = result.histogram.edges, result.histogram.counts
    if not all(isinstance(fmt, IntFormat) for fmt in result.signature.results):
        return result.histogram
    whole: Counter[float] = Counter()
    for high, count in zip(edges[1:], counts, strict=False):
        whole[float(math.floor(high))] += count
    return Histogram(edges=[-1.0, *whole], counts=list(whole.values()))


def _every(histogram: Histogram, step: int) -> list[ErrorBin]:
    edges, counts = histogram.edges, histogram.counts
    inner = (i for i in range(1, len(counts)) if i % step == 0 or edges[i] in _LANDMARKS)
    return [
        ErrorBin(edges[start], edges[stop], sum(counts[start:stop]))
        for start, stop in pairwise(sorted({0, *inner, len(counts)}))
    ]


def _without_gaps(bins: Iterable[ErrorBin]) -> list[ErrorBin]:
    rows: list[ErrorBin] = []
    for row in bins:
        if rows and not rows[-1].inputs and not row.inputs:
            row = rows.pop()._replace(high=row.high)
        rows.append(row)
    return rows


def error_bins(histogram: Histogram, most: int, *, join_empty: bool = True) -> list[ErrorBin]:
    """The finest rows that number `most` or fewer; the landmarks alone make five."""
    step = 1
    while True:
        rows = _every(histogram, step)
        rows = _without_gaps(rows) if join_empty else rows
        if len(rows) <= most or step >= len(histogram.counts):
            return rows
        step *= 2


def input_bins(result: Result) -> list[InputBin]:
    """The profile's bins. An exact error, where there is one, replaces the screen's extreme."""
    profile, fmt = result.profile, axis_format(result)
    judged = [(key(case.args[profile.axis], fmt), case.ulp or 0.0) for case in result.worst]
    bins = []
    for index, (low, high) in enumerate(zip(profile.low, profile.high, strict=True)):
        first, last = key(low, fmt), key(high, fmt)
        extremes = (profile.least[index], profile.greatest[index])
        sizes = [error for at, error in judged if first <= at <= last]
        sizes += [min(abs(error), result.max_ulp or 0.0) for error in extremes if error is not None]
        counts = profile.compared[index], profile.misrounded[index], profile.mismatches[index]
        failing = profile.over_limit[index] if profile.over_limit else 0
        bins.append(InputBin(low, high, *counts, max(sizes, default=None), failing))
    return bins


def joined(bins: Sequence[InputBin]) -> InputBin:
    """Neighbouring bins as one."""
    return InputBin(
        bins[0].low,
        bins[-1].high,
        sum(part.compared for part in bins),
        sum(part.misrounded for part in bins),
        sum(part.mismatches for part in bins),
        max((part.max_ulp for part in bins if part.max_ulp is not None), default=None),
        sum(part.over_limit for part in bins),
    )


def _level(part: InputBin) -> tuple[bool, int]:
    """Whether a bin has mismatches or failures, and how often its error doubles half a ULP."""
    is_wrong = bool(part.mismatches or part.over_limit)
    return is_wrong, math.ceil(math.log2(max(part.max_ulp or 0, 0.5)) + 1)


def input_ranges(result: Result, most: int) -> list[InputBin]:
    """The profile in at most `most` ranges, which end where the error changes most."""
    rows = [joined(list(group)) for _, group in groupby(input_bins(result), _level)]
    # Each row keeps its least level too, or a slow rise would be swallowed step by step.
    least = [_level(row)[1] for row in rows]

    def loss(index: int) -> tuple[bool, float, int]:
        """What joining a row to the next would hide. Among large errors a level counts for less."""
        (wrong, level), (next_wrong, next_level) = map(_level, rows[index : index + 2])
        lowest = min(least[index : index + 2])
        spread = (max(level, next_level) - lowest) / math.sqrt(lowest + 4)
        return wrong != next_wrong, spread, rows[index].compared + rows[index + 1].compared

    losses = list(map(loss, range(len(rows) - 1)))
    # Errors that waver about a power of two would fill the table, so they get only half of it.
    while len(rows) > most or (len(rows) > most // 2 and min(losses)[:2] <= (False, 0.5)):
        index = losses.index(min(losses))
        rows[index : index + 2] = [joined(rows[index : index + 2])]
        least[index : index + 2] = [min(least[index : index + 2])]
        del losses[index]
        for near in {index - 1, index} & {*range(len(losses))}:
            losses[near] = loss(near)
    return rows
