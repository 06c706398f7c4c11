"""The quick path for the runs of neighbouring doubles that a search makes.

A run is cut into spans that lie within one piece of each table, one cell and one segment. Each is
counted as a span of consecutive inputs is. Its inputs may come in any order, but spans are longest
where they ascend. Whatever has no score is left to the caller.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import F64, Bits, Signature
from ulpcheck.judge.arrays import Judge, audit_failure, is_close
from ulpcheck.judge.compiled import address
from ulpcheck.judge.exact import round_outward
from ulpcheck.judge.kernels.limits import KernelLimits
from ulpcheck.judge.kernels.quick import NOT_SCORED
from ulpcheck.judge.kernels.scores import CLEARANCE, MAX_RADIUS, ONE, TROUBLE, gap_scorer
from ulpcheck.judge.kernels.single import Formulas
from ulpcheck.judge.kernels.verdicts import Setup
from ulpcheck.judge.tallying.digest import canonical
from ulpcheck.judge.tallying.lanes import (
    append,
    lane_helpers,
    locate_span,
    may_flush,
    results_type_of,
    single_type_of,
    tally_type_of,
    uniform_counter,
)
from ulpcheck.judge.tallying.scored_spans import (
    LAST_SCORE,
    SpanWork,
    first_of_size,
    span_counter,
    work_type_of,
)
from ulpcheck.judge.tallying.tally import Route
from ulpcheck.judge.verdict import COMPARED, Rules
from ulpcheck.language import Array, Bool, f64, from_bits, helper, i32, i64, native, u32, u64
from ulpcheck.screen.estimates import Piece, piece_evaluator, piece_finder
from ulpcheck.screen.formulas.model import Formula, Kernel
from ulpcheck.screen.pieces import CONSTANT, LINE, PLATEAU, POLYNOMIAL, WIDE
from ulpcheck.screen.values import power_of_two

LEAST_RUN = 16  # A shorter one does not repay finding its piece.
_LEAST_SPAN = 8
_PLACES = F64.fraction_bits
_FRACTION = (1 << _PLACES) - 1


def takes_strides(judge: Judge) -> bool:
    signature = judge.signature
    doubles = signature.args == (F64,) and {*signature.results} == {F64}
    return doubles and judge.takes_shortcuts and all(own.table is not None for own in judge.screens)


@helper
def _follows_a_line(column: Array[u64], begin: i64, count: i64) -> Bool:
    due, strays = canonical(column[begin], F64), u64(0)
    step = canonical(column[begin + 1], F64) - due
    for i in range(begin, begin + count):
        strays |= canonical(column[i], F64) ^ due
        due += step
    in_one_binade: Bool = ((due - step) ^ column[begin]) >> _PLACES == 0
    follows: Bool = strays == 0 and (step == 0 or in_one_binade)
    return follows


@helper
def _extremes(column: Array[u64], begin: i64, count: i64) -> tuple[u64, u64]:
    """The least and the greatest magnitude. AVX2 compares only signed words."""
    least, greatest = i64(F64.sign_bit - 1), i64(0)
    for i in range(begin, begin + count):
        magnitude = i64(column[i] & (F64.sign_bit - 1))
        least, greatest = min(least, magnitude), max(greatest, magnitude)
    return u64(least), u64(greatest)


@helper
def _count_within(patterns: Array[u64], begin: i64, most: i64, first: u64, last: u64) -> i64:
    """How many patterns lie from `first` to `last` before one does not."""
    outside = u64(0)
    if first <= patterns[begin + most - 1] <= last:
        for i in range(begin, begin + most):
            outside |= (patterns[i] - first) | (last - patterns[i])
        if outside < F64.sign_bit:  # No difference wrapped, as last - first is far below 2^63.
            return most
    count = i64(0)
    while count < most and first <= patterns[begin + count] <= last:
        count += 1
    return count


def _lane_scorer(
    signature: Signature, result: int, formula: Formula | None, rules: Rules
) -> Kernel:
    """As `span_scorer`, but it evaluates the piece at each input, as the rules do."""
    evaluate, score_gap = piece_evaluator(WIDE, None), gap_scorer(F64, rules)
    most_radius, fields = MAX_RADIUS[F64], 2 * F64.emax

    @helper
    def score_lanes(
        span: Any,
        got: Array[u64],
        scores: Any,
        piece: Piece,
        rows: Array[f64],
        limits: KernelLimits,
    ) -> i64:
        (patterns, begin, count), (found, at, middle, _) = span, piece
        if found != POLYNOMIAL and found != PLATEAU:
            return i64(NOT_SCORED)
        for kind in (POLYNOMIAL, PLATEAU):
            if found == kind:
                for i in range(count):
                    high, low, radius, scale = evaluate(kind, patterns[begin + i], middle, rows, at)
                    given = got[begin + i]
                    field = i64(given >> _PLACES & (fields + 1))
                    shift = scale - (field - (F64.emax + _PLACES))
                    # In ULPs. The scaling is exact, and so is the first difference if it is small.
                    whole = from_bits(given & (F64.sign_bit | _FRACTION) | 1075 << _PLACES)
                    factor = power_of_two(shift)
                    error = (whole - high * factor) - low * factor
                    # So far from a power of two, a result shares its binade with the exact value.
                    plain = i64((given + CLEARANCE) & _FRACTION) >= 2 * CLEARANCE
                    plain = plain and 0 < field <= fields and abs(shift) < 1000
                    plain = plain and radius * factor <= most_radius
                    scores[i] = score_gap(given, error, f64(1.0), u32(not plain), limits, True)
        # No scored lane's exact value has a larger ULP than this level, or a smaller significand.
        least, greatest = _extremes(got, begin, count)
        return max(i64(least) - CLEARANCE, i64(greatest >> _PLACES << _PLACES))

    return score_lanes


def _runs_kernel(setup: Setup, formulas: Formulas, routes: tuple[Route, ...]) -> Kernel:
    helpers = lane_helpers(setup, formulas, routes, strided=True)
    count_uniform = uniform_counter(setup, helpers, strided=True)
    count_span = span_counter(setup, formulas, routes, helpers[0], _lane_scorer)
    find_piece, ftz = piece_finder(WIDE), setup.rules.ftz
    got_type: Any = results_type_of(setup.signature)
    single_type: Any = single_type_of(setup.signature)
    tally_type: Any = tally_type_of(routes)
    limits_type: Any = setup.limits_type
    work_type: Any = work_type_of(setup)

    @helper
    def sweep_runs(
        patterns: Array[u64],
        total: i64,
        length: i64,
        floor: f64,
        got: got_type,
        tally: tally_type,
        single: single_type,
        limits: limits_type,
        left: Array[i64],
        notable: Array[i64],
        errors: Array[f64],
        work: work_type,
    ) -> None:
        left[0], notable[0], begin, stop = 0, 0, i64(0), i64(0)
        while begin < total:
            first = patterns[begin]
            if begin == stop:
                stop += length
                first = first & F64.sign_bit | _extremes(patterns, begin, length)[0]
            segment, cell, last = locate_span(first, first >= F64.sign_bit, tally[0])
            pieces = tuple(find_piece(first, *table) for table in single[2])
            flat = True
            for piece in pieces:
                last, flat = min(last, piece[3]), flat and piece[0] in (CONSTANT, LINE)
            count = max(_count_within(patterns, begin, stop - begin, first, last), i64(1))
            span, where, counted = (patterns, begin, count), (segment, cell), False
            if count < _LEAST_SPAN or may_flush(first, F64, ftz):
                counted = False
            elif flat:
                counted = bool(patterns[begin] == first and _follows_a_line(patterns, begin, count))
                counted = bool(counted and patterns[begin + 1] >= first)
                for column in got:
                    counted = bool(counted and _follows_a_line(column, begin, count))
                if counted:
                    counted = bool(count_uniform(span, got, pieces, single, limits, tally, where))
                if counted:
                    append(notable, begin)
                    append(notable, begin + count - 1)
                    for i in range(begin, begin + count):
                        errors[i] = 0.0
            elif count_span(span, got, pieces, single, limits, tally, where, work):
                scores, top, counted = work[0][0], i32(0), True
                for i in range(count):
                    size = max(abs(scores[i]), i32(0))  # abs(TROUBLE) wraps to itself.
                    top, errors[begin + i] = max(top, size), f64(size) * (1 / ONE)
                for n in range(work[1][0]):
                    append(left, begin + work[1][1 + n])
                if f64(top) / ONE >= floor:
                    append(notable, begin + first_of_size(scores, count, top))
            if not counted:
                for i in range(begin, begin + count):
                    append(left, i64(i))
                    errors[i] = 0.0
            begin += count

    return sweep_runs


@dataclass(frozen=True)
class Rest:
    """What the kernel did not count, and what it found. The next call reuses these arrays."""

    lanes: NDArray[np.int64]
    # Counted: both ends of a uniform span, and the worst lane of any other from the floor up.
    notable: NDArray[np.int64]
    errors: NDArray[np.float64]  # The size of each lane's score in ULP, or 0 if it has none.


class StridedCounter:
    def __init__(self, judge: Judge, routes: tuple[Route, ...]) -> None:
        self._judge = judge
        kernel = _runs_kernel(judge.setup, judge.formulas, routes)
        self._kernel = native(kernel, judge.backend, interleave=True)
        self._work = SpanWork(judge.setup)
        self._starts = [own.table.starts for own in judge.screens if own.table is not None]
        self._make_room(0)

    def _make_room(self, count: int) -> None:
        self._lists, self._errors = np.zeros((2, 1 + count), np.int64), np.zeros(count)
        self._outputs = tuple(map(address, (*self._lists, self._errors)))

    def piece_sizes(self, patterns: Bits) -> Bits:
        """How many patterns the piece of each input holds. Of several tables, the fewest."""
        sizes = np.full(len(patterns), F64.min_normal_bits, np.uint64)
        for starts in self._starts:
            after = starts.searchsorted(patterns, "right")
            sizes = np.minimum(sizes, starts[after % len(starts)] - starts[after - 1])
        return sizes

    def count(
        self, patterns: Bits, got: Sequence[Bits], length: int, floor: float, tally: list[int]
    ) -> Rest:
        """Each run has `length` inputs, up to MAX_SPAN."""
        if len(self._errors) < len(patterns):
            self._make_room(len(patterns))
        runs = address(patterns), len(patterns), length, floor, *map(address, got)
        rules = *self._judge.single_arguments, *self._judge.limits
        self._kernel(*runs, *tally, *rules, *self._outputs, *self._work.addresses)
        left, notable = (own[1 : 1 + own[0]] for own in self._lists)
        return Rest(left, notable, self._errors[: len(patterns)])

    def audit(self, patterns: Bits, got: Sequence[Bits], lane: int, spare_tally: list[int]) -> None:
        """Hold one lane's score against mpmath. It is repeated, so that vector loops take it."""
        given, results = [int(patterns[lane])], [int(column[lane]) for column in got]
        ruling = self._judge.audit(given, results).headline
        patterns, *got = (column[lane].repeat(4 * LEAST_RUN) for column in (patterns, *got))
        self._work.troubled[LAST_SCORE] = TROUBLE
        self.count(patterns, got, len(patterns), np.inf, spare_tally)
        score = int(self._work.troubled[LAST_SCORE])
        close = is_close(abs(score) / ONE, abs(round_outward(ruling.error)))
        if score != TROUBLE and not (close and ruling.outcome == COMPARED):
            raise audit_failure(self._judge.exact, given)
