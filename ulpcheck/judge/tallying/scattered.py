"""A shortcut for inputs in any order, such as samples: one kernel estimates, scores and counts.

It only adds to counts and sums. An input that has no score, or that would set any record, is left
to the compiled rules. A score here is the very error that they would find, so a tally does not
depend on which inputs were left.
"""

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
    step_counter,
)
from ulpcheck.judge.kernels.single import Table
from ulpcheck.judge.kernels.sizes import bound_of, rank
from ulpcheck.judge.kernels.verdicts import tuple_of
from ulpcheck.judge.tallying.counting import (
    ACROSS,
    AXIS_BINS,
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
from ulpcheck.language import Array, f64, from_bits, helper, i32, i64, native, u16, u32, u64
from ulpcheck.screen.estimates import load
from ulpcheck.screen.formulas.estimate import Estimate
from ulpcheck.screen.formulas.model import Formula, Kernel
from ulpcheck.screen.grouping import Index as PieceIndex
from ulpcheck.screen.grouping import grouped_estimator, index_of, usual_estimator
from ulpcheck.screen.pieces import tier_of
from ulpcheck.screen.tables import has_table
from ulpcheck.screen.values import STRIDE, power_of_two

# Each lane's score; and its cell, doubled, plus 1 if it is misrounded.
_Scored: TypeAlias = tuple[Array[i32], Array[u32]]

_REPEATS = 32


def takes_scattered(signature: Signature) -> bool:
    return signature.results in ((F32,), (F64,)) and not signature.is_extended


def _scorer(fmt: FloatFormat, rules: Rules) -> Kernel:
    score_gap, steps_of = gap_scorer(fmt, rules), step_counter(fmt, rules)
    places, most_radius = fmt.fraction_bits, MAX_RADIUS[fmt]
    fraction, fields = (1 << places) - 1, 2 * fmt.emax
    word: Any = u64 if fmt == F64 else u32

    @helper
    def score_lane(
        got: u64, estimate: Estimate, limits: KernelLimits, records: tuple[i64, f64, u64]
    ) -> tuple[i32, i32]:
        """The score and the steps. The records are the absolute and relative error, and steps."""
        high, low, radius, scale = estimate
        field = i64(got >> places & (fields + 1))
        ulp = field - (fmt.emax + places)
        # In ULPs. The scaling is exact, and so is the first difference if the error has a score.
        signed = (got << (64 - fmt.width) & 1 << 63) | (got & fraction) << (52 - places)
        whole, factor = from_bits(signed | (1023 + places) << 52), power_of_two(scale - ulp)
        error = (whole - high * factor) - low * factor
        # So far from a power of two, a normal result and the exact value share their binade.
        plain = i64((got + CLEARANCE) & fraction) >= 2 * CLEARANCE and 0 < field <= fields
        plain = plain and abs(scale - ulp) < 1000 and radius * factor <= most_radius
        # At least the score, which is rounded. The exact value is within 2^-17 of the result.
        size = abs(error) + 1 / ONE
        sets_record = rank(size, ulp) > records[0] or size > records[1] * abs(whole)
        score = score_gap(word(got), error, f64(1.0), u32(not plain), limits, True)
        steps = steps_of(score, word(got))[0]
        refused = (sets_record and score != 0) or u32(steps) > u32(min(records[2], u64(CLEARANCE)))
        return (i32(TROUBLE) if refused else score), steps

    return score_lane


def _batch_scorer(signature: Signature, rules: Rules, along: int) -> Kernel:
    args, fmt = signature.args, signature.results[0]
    assert isinstance(fmt, FloatFormat)
    score_lane, arity = _scorer(fmt, rules), len(args)
    flushable = tuple(
        (row, own) for row, own in enumerate(args) if rules.ftz and isinstance(own, FloatFormat)
    )

    @helper
    def score_batch(
        values: Array[u64],
        count: i64,
        estimates: Array[f64],
        limits: KernelLimits,
        records: tuple[i64, f64, u64],
        axes: Array[u64],
        scored: _Scored,
    ) -> None:
        scores, cells = scored
        for i in range(count):
            got = values[arity * STRIDE + i]
            score, steps = score_lane(got, load(estimates, i), limits, records)
            for row, own in flushable:
                is_tiny = values[row * STRIDE + i] & (own.sign_bit - 1) < own.min_normal_bits
                score = i32(TROUBLE) if is_tiny else score
            scores[i] = score
            cells[i] = u32(steps != 0)
        for i in range(count):
            cell = u32(bin_on(key_on(values[along * STRIDE + i], axes, 0), axes, 0))
            if arity > 1:
                key = key_on(values[(1 - along) * STRIDE + i], axes, ACROSS)
                cell = cell * u32(axes[ACROSS + AXIS_BINS]) + u32(bin_on(key, axes, ACROSS))
            cells[i] += 2 * cell

    return score_batch


def _kernel(signature: Signature, rules: Rules, formula: Formula | None, along: int) -> Kernel:
    formats = (*signature.args, *signature.results)
    if has_table(signature, 0):
        estimate = grouped_estimator(signature, formula)
    else:
        assert formula is not None
        estimate = usual_estimator(signature, formula)
    score_batch = _batch_scorer(signature, rules, along)
    given: Any = tuple_of(Array[fmt.dtype.type] for fmt in formats)  # type: ignore[name-defined]
    width = len(formats)

    @helper
    def count_scattered(
        count: i64,
        columns: given,
        axes: Array[u64],
        sizes: Array[i64],
        counters: Counters,
        left: Array[i64],
        limits: KernelLimits,
        table: Table,
        index: PieceIndex,
        values: Array[u64],
        estimates: Array[f64],
        lanes: Array[u32],
        scored: _Scored,
        eighths: Array[u16],
    ) -> i64:
        """Lists the lanes that it leaves, and returns how many they are."""
        (sums, peaks, highs, witnesses), (scores, cells) = counters, scored
        records = sizes[MAX_ABSOLUTE], bound_of(sizes[MAX_RELATIVE]) * (1 - 2.0**-16), highs[0]
        listed = i64(0)
        for first in range(0, count, MAX_SPAN):
            size, before = min(count - first, i64(MAX_SPAN)), listed
            estimate(columns, first, size, table, index, values, lanes, estimates)
            score_batch(values, size, estimates, limits, records, axes, scored)
            for i in range(size):
                cell, error = i64(cells[i] >> 1), f64(scores[i]) * (1 / ONE)
                at = cell * CELL_PEAKS
                is_plain = -peaks[at] < error < peaks[at + 1]
                if not is_plain:  # It may tie, as where every result is exact, and lose.
                    witness = witnesses[(CELL_WITNESSES_AT + cell * CELL_WITNESSES) * width]
                    is_plain = -peaks[at] <= error <= peaks[at + 1] and values[i] > witness
                if is_plain and scores[i] != TROUBLE:
                    sums[CELLS_AT + cell * CELL_SUMS + COMPARED] += 1
                    sums[CELLS_AT + cell * CELL_SUMS] += i64(cells[i] & 1)
                else:
                    scores[i] = i32(TROUBLE)
                    left[listed] = first + i64(lanes[i])
                    listed += 1
            counted, wrong = size - (listed - before), u32(0)
            for i in range(size):
                wrong += cells[i] & u32(scores[i] != TROUBLE)
            sums[COMPARED] += counted - i64(wrong)
            sums[COMPARED | MISROUNDED] += i64(wrong)
            if counted > 0:
                found = survey(scores, size, eighths)
                count_score_bins(counters, (i64(0), i64(0)), eighths, size, found, counted)
                add_shares(sizes, i64(0), i64(0), found[3])
        return listed

    return count_scattered


class Scattered:
    """The kernel, with its working arrays. It counts into the headline of an unsegmented tally."""

    def __init__(self, judge: Judge, ranges: Sequence[Keys], axes: NDArray[np.uint64]) -> None:
        (screen,), signature = judge.screens, judge.signature
        along = Grid.over(signature, ranges).along.argument
        kernel = _kernel(signature, judge.rules, screen.formula, along)
        self._kernel = native(kernel, judge.backend, interleave=True)
        lanes, self._scores, cells = np.zeros((3, MAX_SPAN), np.int32)
        self._work: list[NDArray[Any]] = [
            *index_of(screen.table, tier_of(signature)),
            *(judge.values, judge.estimates[0], lanes, self._scores, cells),
            np.zeros(MAX_SPAN, np.uint16),
        ]
        self._rest = (*judge.limits, *screen.table_arguments, *map(address, self._work))
        self._left = np.zeros(0, np.int64)
        # For the audit: a tally whose records no score can pass.
        self._spare = spare = Tally.empty(signature, ranges)
        spare.channels[0].peaks[:], spare.channels[0].highs[0] = np.inf, CLEARANCE
        spare.sizes[0, [MAX_ABSOLUTE, MAX_RELATIVE]] = 1 << 32
        self._spare_at = [*map(address, (axes, spare.sizes, *spare.channels[0].arrays))]

    def count(self, columns: Sequence[Bits], tally: Sequence[int]) -> NDArray[np.int64]:
        """Count what it can of a block's arguments and result, and give the other lanes."""
        count = len(columns[0])
        if count > len(self._left):
            self._left = np.zeros(count, np.int64)
        arrays = *map(address, columns), *tally[: len(self._spare_at)], address(self._left)
        return self._left[: self._kernel(count, *arrays, *self._rest)]

    def score(self, columns: Sequence[Bits], lane: int) -> int:
        """One lane's, or TROUBLE. It is repeated, so that the kernel's vector loops take it."""
        self.count([column[lane].repeat(_REPEATS) for column in columns], self._spare_at)
        return int(self._scores[0])
