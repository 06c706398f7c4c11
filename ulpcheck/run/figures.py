"""Reading a channel of a tally: its counts, its tables, and its witnesses, judged exactly."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import groupby, pairwise
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import show_bits
from ulpcheck.judge.arrays import audit_failure, is_close, largest_errors
from ulpcheck.judge.exact import ExactJudge, round_outward
from ulpcheck.judge.kernels.sizes import rank_of, size_of
from ulpcheck.judge.rules import Ruling
from ulpcheck.judge.tallying.tally import (
    CELL_HIGHS,
    CELL_SUMS,
    CELL_WITNESSES,
    CELL_WITNESSES_AT,
    CELLS_AT,
    FIRST_OVER_LIMIT,
    FIRST_UNDECIDED,
    HISTOGRAM_AT,
    HISTOGRAM_EDGES,
    MAX_ABSOLUTE,
    MAX_RELATIVE,
    Axis,
    Channel,
    Grid,
    Keys,
    sum_of_errors,
)
from ulpcheck.judge.verdict import (
    COMPARED,
    MISMATCH_OUTCOMES,
    MISROUNDED,
    OUTCOME,
    OVER_LIMIT,
    UNDECIDED,
    ZERO_SIGN,
)
from ulpcheck.result import (
    MISMATCH_KINDS,
    Case,
    HeatMap,
    Histogram,
    MismatchKind,
    MismatchRange,
    Part,
    Profile,
    Segment,
    patterns,
)
from ulpcheck.run.cases import as_double, case_of

WORST_CASES = 20
_CANDIDATES = 64  # Cells whose worst input is ranked exactly; the screen may swap near-ties.
_MAX_RANGES = 16  # Of each kind of mismatch. Beyond that, the nearest ranges are joined.
PERCENTILES = ("50", "99", "99.9")


class Spread(TypedDict):
    """The figures that a result and each of its segments have beside the largest error in ULP."""

    max_abs_error: float | None
    max_rel_error: float | None
    mean_ulp: float | None
    percentiles: dict[str, float] | None


@dataclass
class ChannelFigures:
    channel: Channel
    grid: Grid
    judge: ExactJudge
    part: int | None = None  # Which result this is, if not the headline.

    def with_outcome(self, outcome: int) -> int:
        return int(self.channel.sums[outcome : HISTOGRAM_AT : OUTCOME + 1].sum())

    def with_flag(self, flag: int) -> int:
        return int(self.channel.sums[:HISTOGRAM_AT][(np.arange(HISTOGRAM_AT) & flag) != 0].sum())

    def mismatches(self) -> dict[MismatchKind, int]:
        return {kind: self.with_outcome(MISMATCH_OUTCOMES[kind]) for kind in MISMATCH_KINDS}

    def max_steps(self) -> int | None:
        return int(self.channel.highs[0]) if self.with_outcome(COMPARED) else None

    def _witness(self, row: int) -> tuple[Case, Ruling, list[int]]:
        words, arity = self.channel.witnesses[row].tolist(), len(self.judge.signature.args)
        args, got = words[:arity], words[arity:]
        verdict = self.judge.judge(args, got)
        ruling = verdict.headline if self.part is None else verdict.parts[self.part]
        return case_of(self.judge, args, got, verdict), ruling, args

    def first_over_limit(self) -> Case | None:
        if not self.with_flag(OVER_LIMIT):
            return None
        case, ruling, args = self._witness(FIRST_OVER_LIMIT)
        if not ruling.code & OVER_LIMIT:
            raise audit_failure(self.judge, args)
        return case

    def undecided_examples(self) -> list[Case]:
        return [self._witness(FIRST_UNDECIDED)[0]] if self.with_outcome(UNDECIDED) else []

    @cached_property
    def worst(self) -> list[tuple[float, Case]]:
        """The largest errors with their cases, one for each cell; ties go to the lowest pattern."""
        scores = self.channel.peaks[:, 2]
        rows = CELL_WITNESSES_AT + np.arange(len(scores)) * CELL_WITNESSES
        order = np.lexsort((*self.channel.witnesses[rows].T[::-1], -scores))[:_CANDIDATES]
        ranked = []
        for cell in order[scores[order] >= 0].tolist():
            case, ruling, args = self._witness(int(rows[cell]))
            size = abs(round_outward(ruling.error))
            if ruling.outcome != COMPARED or not is_close(float(scores[cell]), size):
                raise audit_failure(self.judge, args)
            ranked.append((size, case))
        # An input just past a limit may score the same as one just within it.
        over = self.first_over_limit() if self.part is None else None
        if over and over.ulp is not None and over.ulp > max(size for size, _ in ranked):
            ranked.append((over.ulp, over))
        return sorted(ranked, key=lambda entry: (-entry[0], entry[1].args))[:WORST_CASES]

    def as_part(self) -> Part:
        max_ulp, worst = next(iter(self.worst), (None, None))
        return Part(
            max_ulp=max_ulp,
            max_steps=self.max_steps(),
            misrounded=self.with_flag(MISROUNDED),
            mismatches=self.mismatches(),
            worst=worst,
        )

    def spread(self, sizes: NDArray[np.int64] | None, is_search: bool) -> Spread:
        """`sizes` is this channel's row of a tally's sizes, if the tally has them."""
        compared = self.with_outcome(COMPARED)
        if sizes is None or not compared:
            return Spread(max_abs_error=None, max_rel_error=None, mean_ulp=None, percentiles=None)
        # A score cannot show an error under 2^-SCORE_BITS ULP, but the worst case does.
        max_ulp, worst = self.worst[0]
        shown = largest_errors(self.judge.judge(patterns(worst.args), patterns(worst.got)))
        absolute, relative = (
            as_double(size_of(max(int(sizes[place]), rank_of(least))), self.channel.is_extended)
            for place, least in zip((MAX_ABSOLUTE, MAX_RELATIVE), shown, strict=True)
        )
        mean = min(sum_of_errors(sizes) / compared, Fraction(max_ulp))
        within = np.cumsum(self.channel.sums[HISTOGRAM_AT:CELLS_AT])
        needed = {name: math.ceil(compared * Fraction(name) / 100) for name in PERCENTILES}
        percentiles = {
            name: min(HISTOGRAM_EDGES[np.searchsorted(within, count) + 1], max_ulp)
            for name, count in needed.items()
        }
        # The errors that a search dwells on are no distribution of the routine's.
        return Spread(
            max_abs_error=absolute,
            max_rel_error=relative,
            mean_ulp=None if is_search else min(float(f"{float(mean):.6g}"), max_ulp),
            percentiles=None if is_search else percentiles,
        )

    def as_segment(self, keys: Keys, spread: Spread) -> Segment:
        fmt = self.judge.signature.args[0]
        max_ulp, worst = next(iter(self.worst), (None, None))
        return Segment(
            low=show_bits(fmt.from_key(keys[0]), fmt),
            high=show_bits(fmt.from_key(keys[1]), fmt),
            count=int(self.channel.sums[:HISTOGRAM_AT].sum()),
            max_ulp=max_ulp,
            misrounded=self.with_flag(MISROUNDED),
            mismatches=self.mismatches(),
            over_limit=self.with_flag(OVER_LIMIT),
            worst=worst,
            **spread,
        )

    def histogram(self) -> Histogram:
        counts = np.trim_zeros(self.channel.sums[HISTOGRAM_AT:CELLS_AT], "b").tolist()
        return Histogram(edges=list(HISTOGRAM_EDGES[: len(counts) + 1]), counts=counts)

    def _by_cell(self, array: NDArray[np.generic], width: int) -> NDArray[np.generic]:
        return array.reshape(self.grid.along.bins, self.grid.across.bins, width)

    def profile(self, failures: Channel | None = None) -> Profile:
        axis = self.grid.along
        sums = self._by_cell(self.channel.sums[CELLS_AT:], CELL_SUMS).sum(axis=1)
        used = np.flatnonzero(sums.any(axis=1))
        sums, peaks = sums[used], self._by_cell(self.channel.peaks, -1).max(axis=1)[used]
        ends = [axis.ends(index) for index in used.tolist()]
        over = self._by_cell(failures.sums[CELLS_AT:], CELL_SUMS)[used] if failures else None
        return Profile(
            axis=axis.argument,
            low=[_spelt(axis, keys[0]) for keys in ends],
            high=[_spelt(axis, keys[1]) for keys in ends],
            compared=sums[:, COMPARED].tolist(),
            misrounded=sums[:, 0].tolist(),
            mismatches=sums[:, ZERO_SIGN:].sum(axis=1).tolist(),
            least=_or_none((0.0 - peaks[:, 0]).tolist()),
            greatest=_or_none(peaks[:, 1].tolist()),
            over_limit=[] if over is None else over[:, :, COMPARED:].sum(axis=(1, 2)).tolist(),
        )

    def heat_map(self) -> HeatMap | None:
        if len(self.judge.signature.args) == 1:
            return None
        axes = [self.grid.along, self.grid.across]
        worst = self._by_cell(self.channel.peaks, -1)[:, :, 2]
        wrong = self._by_cell(self.channel.sums[CELLS_AT:], CELL_SUMS)[:, :, ZERO_SIGN:].sum(axis=2)
        if axes[0].argument == 1:
            axes, worst, wrong = axes[::-1], worst.T, wrong.T
        rows, columns = ([_spelt(axis, axis.ends(i)[0]) for i in range(axis.bins)] for axis in axes)
        return HeatMap(
            row_starts=rows,
            column_starts=columns,
            max_ulp=[_or_none(row) for row in worst.tolist()],
            mismatches=wrong.tolist(),
        )

    def mismatch_ranges(self) -> Iterator[MismatchRange]:
        axis, across = self.grid.along, self.grid.across.bins
        for kind in MISMATCH_KINDS:
            outcome = MISMATCH_OUTCOMES[kind]
            counts = self.channel.sums[CELLS_AT + outcome :: CELL_SUMS]
            at = 1 + 2 * (outcome - ZERO_SIGN)
            lows, highs = (self.channel.highs[place::CELL_HIGHS] for place in (at, at + 1))
            for cells in _neighbourhoods(np.flatnonzero(counts).tolist(), across):
                rows = [CELL_WITNESSES_AT + c * CELL_WITNESSES + outcome - COMPARED for c in cells]
                case, ruling, args = self._witness(min(rows, key=self._pattern_in))
                if ruling.outcome != outcome:
                    raise audit_failure(self.judge, args)
                yield MismatchRange(
                    kind=kind,
                    low=_spelt(axis, self.channel.nobody - int(lows[cells].max())),
                    high=_spelt(axis, int(highs[cells].max())),
                    count=int(counts[cells].sum()),
                    example=case,
                )

    def _pattern_in(self, row: int) -> list[int]:
        words: list[int] = self.channel.witnesses[row].tolist()
        return words


def _neighbourhoods(cells: list[int], across: int) -> list[list[int]]:
    """Ascending cells, grouped where their bins on the profile touch."""
    bins = sorted({cell // across for cell in cells})
    gaps = sorted((earlier - later, later) for earlier, later in pairwise(bins))
    starts = [later for gap, later in gaps[: _MAX_RANGES - 1] if gap < -1]
    groups = groupby(cells, key=lambda cell: sum(cell // across >= start for start in starts))
    return [list(group) for _, group in groups]


def _spelt(axis: Axis, key: int) -> str:
    return show_bits(axis.format.from_key(key), axis.format)


def _or_none(errors: list[float]) -> list[float | None]:
    return [error if math.isfinite(error) else None for error in errors]
