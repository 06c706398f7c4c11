"""A shortcut for inputs in any order, such as samples: one kernel estimates, scores and counts.

It only adds to counts and sums. An input that has no score, or that would set any record, is left
to the compiled rules. A score here is the very error that they would find, so a tally does not
depend on which inputs were left.
"""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import F32, F64, Bits, FloatFormat, Signature
from ulpcheck.judge.arrays import Judge
from ulpcheck.judge.compiled import address
from ulpcheck.judge.kernels.limits import KernelLimits
from ulpcheck.judge.kernels.scores import (
    CLEARANCE,
    MAX_RADIUS,
    ONE,
    TROUBLE,
    gap_scorer,
    significand_of,
    step_counter,
)
from ulpcheck.judge.kernels.single import Table
from ulpcheck.judge.kernels.sizes import bound_of, single_rank
from ulpcheck.judge.kernels.verdicts import tuple_of
from ulpcheck.judge.tallying.counting import (
    ACROSS,
    AXIS_BINS,
    FIRST_BIN,
    SHIFT,
    Counters,
    add_shares,
    bin_on,
    key_on,
)
from ulpcheck.judge.tallying.scored_spans import MAX_SPAN, count_score_bins, survey
from ulpcheck.judge.tallying.tally import (
    CELL_PEAKS,
    CELL_SUMS,
    CELL_WITNESSES,
    CELL_WITNESSES_AT,
    CELLS_AT,
    MAX_ABSOLUTE,
    MAX_RELATIVE,
    Grid,
    Keys,
    Tally,
)
from ulpcheck.judge.verdict import COMPARED, MISROUNDED, Rules
from ulpcheck.language import (
    Array,
    Bool,
    bits,
    f32,
    f64,
    from_bits,
    helper,
    i32,
    i64,
    native,
    to_i32,
    u16,
    u32,
    u64,
)
from ulpcheck.screen.formulas.estimate import Estimate
from ulpcheck.screen.formulas.model import Formula, Kernel
from ulpcheck.screen.grouping import VECTOR, batch_for, grouped_estimator, index_of, usual_estimator
from ulpcheck.screen.grouping import Index as PieceIndex
from ulpcheck.screen.pieces import tier_of
from ulpcheck.screen.tables import has_table
from ulpcheck.screen.values import SCORE_BITS, SCORE_RANGE

# Each lane's score, and its slot. A cell has two slots, and the later is for misrounded results.
_Scored: TypeAlias = tuple[Array[i32], Array[u32]]
# For each slot: the least score that sets no record, how many such scores there are, and a count.
_Slots: TypeAlias = tuple[Array[i32], Array[u32], Array[u32]]
# The rank of the absolute error, the score that gives the relative error at a power of two, steps.
_Records: TypeAlias = tuple[i32, f32, i32]

_REPEATS = 32
_EXPONENT = 0x7FF << 52


def takes_scattered(signature: Signature) -> bool:
    return signature.results in ((F32,), (F64,)) and not signature.is_extended


@helper
def _is_clear(got: Any, fmt: Any) -> Bool:
    """So far from a power of two, a normal result and the exact value share their binade."""
    return bool((got + CLEARANCE) & ((1 << fmt.fraction_bits) - 2 * CLEARANCE) != 0)


def _error_finder(fmt: FloatFormat) -> Kernel:
    places, most_radius, is_double = fmt.fraction_bits, MAX_RADIUS[fmt], fmt == F64
    reciprocal_ulp = (2 * 1023 + places) << 52  # Less the bits of 2^e, gives 2^(places - e).

    @helper
    def error_of(got: Any, estimate: Estimate) -> f64:
        """In ULPs of a normal result, or NaN if that is not known well enough."""
        high, low, radius, scale = estimate
        value = bits(f64(from_bits(got)))
        scaled = value - (u64(scale) << 52)
        per_ulp = from_bits(reciprocal_ulp - (scaled & _EXPONENT))
        # Those two are right if the scale leaves an exponent's field from 64 to 2046.
        if is_double:
            is_sure = 64 <= i64(value >> 52 & 0x7FF) - scale <= 2046 and _is_clear(got, fmt)
        else:
            is_sure = -800 < scale < 800
        # The first difference is exact if the error has a score, and so is the product.
        error = ((from_bits(scaled) - high) - low) * per_ulp
        return error if is_sure and radius * per_ulp <= most_radius else f64(math.nan)

    return error_of


def _scorer(fmt: FloatFormat, rules: Rules) -> Kernel:
    score_gap, steps_of = gap_scorer(fmt, rules), step_counter(fmt, rules)
    places, fields, rest = fmt.fraction_bits, 2 * fmt.emax, fmt.width - 32

    @helper
    def score_lane(
        got: Any, error: f64, limits: KernelLimits, records: _Records
    ) -> tuple[i32, i32]:
        """The score and the steps. It works in 32 bits, so a vector holds twice the lanes."""
        top = u32(got >> rest)
        field = top >> (places - rest) & (fields + 1)
        astray = u32(field - 1 >= fields)
        if rest == 0:  # For a double, `error_of` has seen to this.
            astray |= u32(not _is_clear(got, fmt))
        score = score_gap(got, error, f64(1.0), astray, limits, True)
        steps = steps_of(score, got)[0]
        size = f32(abs(score)) * (1 + 2.0**-22)  # No less than the score, for all its rounding.
        absolute = single_rank(size, i32(field) - (fmt.emax + places + SCORE_BITS))
        significand = significand_of(top << (F32.fraction_bits - (places - rest)))
        sets_record = absolute > records[0] or size > records[1] * significand
        refused = (sets_record and score != 0) or steps > records[2]
        return (i32(TROUBLE) if refused else score), steps

    return score_lane


@helper
def _records_of(sizes: Array[i64], steps: u64, fmt: Any) -> _Records:
    # The exact value is within 2^-18 of a result that has a score. The margin covers roundings too.
    unit = (1 - 2.0**-16) * 2.0 ** (fmt.fraction_bits + SCORE_BITS)
    relative = f32(min(bound_of(sizes[MAX_RELATIVE]), f64(1.0)) * unit)
    return i32(min(sizes[MAX_ABSOLUTE], i64(1 << 30))), relative, i32(min(steps, u64(CLEARANCE)))


@helper
def _bin_of(pattern: Any, fmt: Any, axes: Array[u64], at: int) -> u32:
    """`bin_on` of a pattern within the axis's range, in fewer steps for the usual formats."""
    if fmt not in (F32, F64):
        return u32(bin_on(key_on(u64(pattern), axes, at), axes, at))
    word = type(pattern)
    key = pattern ^ (-(pattern >> (fmt.width - 1)) | fmt.sign_bit)
    place = u32(key >> (word(axes[at + SHIFT]) & (fmt.width - 1))) - u32(axes[at + FIRST_BIN])
    return min(place, u32(axes[at + AXIS_BINS] - 1))


def _span_scorer(signature: Signature, rules: Rules, along: int) -> Kernel:
    args, fmt = signature.args, signature.results[0]
    assert isinstance(fmt, FloatFormat)
    score_lane, arity, across = _scorer(fmt, rules), len(args), 1 - along
    flushable = tuple(
        (row, own) for row, own in enumerate(args) if rules.ftz and isinstance(own, FloatFormat)
    )

    @helper
    def score_span(
        span: Any,
        measured: tuple[Array[f64], i64],
        limits: KernelLimits,
        records: _Records,
        axes: Array[u64],
        scored: _Scored,
    ) -> None:
        (columns, first, count), (errors, offset), (scores, slots) = span, measured, scored
        bins = u32(axes[ACROSS + AXIS_BINS])
        cells = bins * u32(axes[AXIS_BINS])
        for i in range(count):
            score, steps = score_lane(
                columns[arity][first + i], errors[offset + i], limits, records
            )
            for row, own in flushable:
                is_tiny = u64(columns[row][first + i]) & (own.sign_bit - 1) < own.min_normal_bits
                score = i32(TROUBLE) if is_tiny else score
            scores[i] = score
            slots[i] = cells if steps != 0 else u32(0)
        for i in range(count):
            cell = _bin_of(columns[along][first + i], args[along], axes, 0)
            if arity > 1:
                cell = cell * bins + _bin_of(columns[across][first + i], args[across], axes, ACROSS)
            slots[i] += cell

    return score_span


@helper
def _open_slots(slots: _Slots, cells: i64, peaks: Array[f64]) -> None:
    """Scores strictly between a cell's peaks set no record. TROUBLE is never among them."""
    lows, widths, counts = slots
    for cell in range(cells):
        below, above = peaks[cell * CELL_PEAKS], peaks[cell * CELL_PEAKS + 1]
        low = 1 - to_i32(min(max(below, f64(-SCORE_RANGE)), f64(SCORE_RANGE)) * ONE)
        stop = to_i32(min(max(above, f64(-SCORE_RANGE)), f64(SCORE_RANGE)) * ONE)
        for slot in (cell, cells + cell):
            lows[slot] = low
            widths[slot] = u32(max(stop - low, i32(0)))
            counts[slot] = u32(0)


@helper
def _add_slots(counts: Array[u32], cells: i64, sums: Array[i64]) -> None:
    all_right, all_wrong = i64(0), i64(0)
    for cell in range(cells):
        right, wrong = i64(counts[cell]), i64(counts[cells + cell])
        sums[CELLS_AT + cell * CELL_SUMS + COMPARED] += right + wrong
        sums[CELLS_AT + cell * CELL_SUMS] += wrong
        all_right, all_wrong = all_right + right, all_wrong + wrong
    sums[COMPARED] += all_right
    sums[COMPARED | MISROUNDED] += all_wrong


@helper
def _count_span(
    span: Any, scored: _Scored, slots: _Slots, cells: i64, counters: Counters, left: Any
) -> i64:
    """Count into the slots, and copy other lanes to `left`. Returns how many that then holds."""
    (columns, first, count), (scores, places), (lows, widths, counts) = span, scored, slots
    (_, peaks, _, witnesses), (kept, listed) = counters, left
    for i in range(count):
        slot = i64(places[i])
        if u32(scores[i] - lows[slot]) >= widths[slot]:
            # It may tie, as where every result is exact, and lose to the witness.
            cell, error = slot if slot < cells else slot - cells, f64(scores[i]) * (1 / ONE)
            witness = witnesses[(CELL_WITNESSES_AT + cell * CELL_WITNESSES) * len(columns)]
            is_within = -peaks[cell * CELL_PEAKS] <= error <= peaks[cell * CELL_PEAKS + 1]
            if not (is_within and u64(columns[0][first + i]) > witness and scores[i] != TROUBLE):
                scores[i] = i32(TROUBLE)
                for own, column in zip(kept, columns, strict=True):
                    own[listed] = column[first + i]
                listed += 1
                continue
        counts[slot] += 1
    return i64(listed)


def _kernel(signature: Signature, rules: Rules, formula: Formula | None, along: int) -> Kernel:
    formats, fmt = (*signature.args, *signature.results), signature.results[0]
    assert isinstance(fmt, FloatFormat)
    is_grouped, score_span = has_table(signature, 0), _span_scorer(signature, rules, along)
    estimator = grouped_estimator if is_grouped else usual_estimator
    find_errors = estimator(signature, formula, _error_finder(fmt))
    given: Any = tuple_of(Array[fmt.dtype.type] for fmt in formats)  # type: ignore[name-defined]

    @helper
    def count_scattered(
        count: i64,
        columns: given,
        axes: Array[u64],
        sizes: Array[i64],
        counters: Counters,
        left: given,
        limits: KernelLimits,
        table: Table,
        batch: i64,
        index: PieceIndex,
        grouped: given,
        errors: Array[f64],
        scored: _Scored,
        slots: _Slots,
        eighths: Array[u16],
    ) -> i64:
        """Copies the lanes that it leaves, and returns how many they are."""
        (sums, peaks, highs, _), scores = counters, scored[0]
        records, listed = _records_of(sizes, highs[0], fmt), i64(0)
        cells = i64(axes[AXIS_BINS] * axes[ACROSS + AXIS_BINS])
        _open_slots(slots, cells, peaks)
        for first in range(0, count, MAX_SPAN):
            size, before, offset = min(count - first, i64(MAX_SPAN)), listed, i64(first) % batch
            if offset == 0:
                find_errors(
                    columns, first, min(count - first, batch), table, index, grouped, errors
                )
            span = (grouped, offset, size) if is_grouped else (columns, i64(first), size)
            score_span(span, (errors, offset), limits, records, axes, scored)
            listed = _count_span(span, scored, slots, cells, counters, (left, listed))
            counted = size - (listed - before)
            if counted > 0:
                found = survey(scores, size, eighths)
                count_score_bins(counters, (i64(0), i64(0)), eighths, size, found, counted)
                add_shares(sizes, i64(0), i64(0), found[3])
        _add_slots(slots[2], cells, sums)
        return listed

    return count_scattered


class Scattered:
    """The kernel, with its working arrays. It counts into the headline of an unsegmented tally."""

    def __init__(self, judge: Judge, ranges: Sequence[Keys], axes: NDArray[np.uint64]) -> None:
        (screen,), signature = judge.screens, judge.signature
        grid, formats = Grid.over(signature, ranges), (*signature.args, *signature.results)
        kernel = _kernel(signature, judge.rules, screen.formula, grid.along.argument)
        self._kernel = native(kernel, judge.backend, interleave=True)
        batch = batch_for(screen.table, MAX_SPAN)
        self._scores, places = np.zeros((2, MAX_SPAN), np.int32)
        self._work: list[NDArray[Any]] = [
            *index_of(screen.table, tier_of(signature), batch),
            *(np.zeros(batch + VECTOR, fmt.dtype) for fmt in formats),
            *(np.zeros(batch + VECTOR), self._scores, places),
            *np.zeros((3, 2 * grid.cells), np.int32),
            np.zeros(MAX_SPAN, np.uint16),
        ]
        self._rest = (*judge.limits, *screen.table_arguments, batch, *map(address, self._work))
        self._left = [np.zeros(0, fmt.dtype) for fmt in formats]
        self._left_at: list[int] = []
        # For the audit: a tally whose records no score can pass.
        self._spare = spare = Tally.empty(signature, ranges)
        spare.channels[0].peaks[:], spare.channels[0].highs[0] = np.inf, CLEARANCE
        spare.sizes[0, [MAX_ABSOLUTE, MAX_RELATIVE]] = 1 << 32
        self._axes = axes  # Kept alive, as the kernel has only its address.
        self._spare_at = [*map(address, (axes, spare.sizes, *spare.channels[0].arrays))]

    def count(self, columns: Sequence[Bits], tally: Sequence[int]) -> list[Bits]:
        """Count what it can of a block's arguments and result, and give the rest of each column."""
        count = len(columns[0])
        if count >= len(self._left[0]):
            self._left = [np.zeros(count + 1, column.dtype) for column in self._left]
            self._left_at = [*map(address, self._left)]
        arrays = *map(address, columns), *tally[: len(self._spare_at)], *self._left_at
        listed = self._kernel(count, *arrays, *self._rest)
        return [column[:listed].copy() for column in self._left]

    def score(self, columns: Sequence[Bits], lane: int) -> int:
        """One lane's, or TROUBLE. It is repeated, so that the kernel's vector loops take it."""
        self.count([column[lane].repeat(_REPEATS) for column in columns], self._spare_at)
        return int(self._scores[0])
