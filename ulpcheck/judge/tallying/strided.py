"""The quick path for many short runs of evenly strided doubles, which a search makes.

A run that lies within one piece of each table, one cell and one segment is counted as a stretch of
consecutive inputs is. Any other is left to the caller.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import F64, Bits
from ulpcheck.judge.arrays import Judge, audit_failure, is_close
from ulpcheck.judge.compiled import address, compiled
from ulpcheck.judge.exact import round_outward
from ulpcheck.judge.kernels.scores import ONE, TROUBLE
from ulpcheck.judge.kernels.single import Formulas
from ulpcheck.judge.kernels.verdicts import Setup, tuple_of
from ulpcheck.judge.tallying.digest import canonical
from ulpcheck.judge.tallying.lanes import (
    append,
    lane_helpers,
    locate_span,
    results_type_of,
    single_type_of,
    tally_type_of,
    uniform_counter,
)
from ulpcheck.judge.tallying.scored_spans import LAST_SCORE, MAX_SPAN, first_of_size, span_counter
from ulpcheck.judge.tallying.tally import Route
from ulpcheck.judge.verdict import COMPARED
from ulpcheck.language import Array, Bool, f64, helper, i32, i64, u64
from ulpcheck.screen.estimates import piece_finder
from ulpcheck.screen.formulas.model import Kernel
from ulpcheck.screen.pieces import (
    CONSTANT,
    FORMULA,
    KIND,
    LEAD,
    LINE,
    PLATEAU,
    SLOPE,
    STEP,
    TERMS,
    WIDE,
    Pieces,
)

LEAST_RUN = 64  # A shorter one does not repay the expansion of its piece.


def takes_strides(judge: Judge) -> bool:
    signature = judge.signature
    doubles = signature.args == (F64,) and {*signature.results} == {F64}
    return doubles and judge.screened and all(own.table is not None for own in judge.screens)


def widest_spans(table: Pieces) -> NDArray[np.float64]:
    """For each piece, about how many patterns a run may span and still be scored.

    This only steers the choice of strides. The kernel checks its own bound for each run.
    """
    rows, degrees = table.rows, np.arange(WIDE.degree + 1)
    kinds, terms = rows[:, KIND], np.abs(rows[:, TERMS : TERMS + WIDE.degree + 1])
    value = np.abs(rows[:, TERMS] + np.where(kinds == PLATEAU, rows[:, LEAD], 0))
    with np.errstate(all="ignore"):
        by_slope = 2.0**-30 * value / (terms @ degrees + np.abs(rows[:, SLOPE]))
        by_remainder = np.cbrt(2.0**-73 * value / (terms @ degrees**3))
        reach = np.where(np.isin(kinds, (CONSTANT, LINE)), 1, np.fmin(by_slope, by_remainder))
        # A piece spans 2, so at most one run in 64 leaves its own.
        return np.where(kinds == FORMULA, np.inf, np.fmin(reach, 2.0**-5) / rows[:, STEP])


@helper
def _follows_a_line(column: Array[u64], begin: i64, count: i64) -> Bool:
    due, strays = canonical(column[begin], F64), u64(0)
    step = canonical(column[begin + 1], F64) - due
    for i in range(begin, begin + count):
        strays |= canonical(column[i], F64) ^ due
        due += step
    in_one_binade: Bool = ((due - step) ^ column[begin]) >> F64.fraction_bits == 0
    follows: Bool = strays == 0 and (step == 0 or in_one_binade)
    return follows


def _runs_kernel(setup: Setup, formulas: Formulas, routes: tuple[Route, ...]) -> Kernel:
    helpers = lane_helpers(setup, formulas, routes, strided=True)
    count_uniform = uniform_counter(setup, helpers, strided=True)
    count_span = span_counter(setup, formulas, routes, helpers[0], strided=True)
    find_piece, ftz = piece_finder(WIDE), setup.rules.ftz
    got_type: Any = results_type_of(setup.signature)
    single_type: Any = single_type_of(setup.signature)
    tally_type: Any = tally_type_of(routes)
    limits_type: Any = setup.limits_type
    work_type: Any = tuple_of((tuple_of([Array[i32]] * setup.channels), Array[i64]))

    @helper
    def sweep_runs(
        patterns: Array[u64],
        runs: i64,
        length: i64,
        floor: f64,
        got: got_type,
        tally: tally_type,
        single: single_type,
        limits: limits_type,
        lists: tuple[Array[i64], Array[i64], Array[i64]],
        work: work_type,
    ) -> None:
        left, troubled, notable = lists
        left[0], troubled[0], notable[0], work[1][LAST_SCORE] = 0, 0, 0, TROUBLE
        for run in range(runs):
            begin = i64(run) * length
            pattern, span = patterns[begin], (patterns, begin, length)
            segment, cell, last = locate_span(pattern, pattern >= F64.sign_bit, tally[0])
            pieces = tuple(find_piece(pattern, *table) for table in single[2])
            where, flat = (segment, cell), True
            for piece in pieces:
                last, flat = min(last, piece[3]), flat and piece[0] in (CONSTANT, LINE)
            may_flush = ftz and pattern & (F64.sign_bit - 1) < F64.min_normal_bits
            if may_flush or patterns[begin + length - 1] > last:
                append(left, i64(run))
            elif flat:
                for column in got:
                    flat = bool(flat and _follows_a_line(column, begin, length))
                if flat and count_uniform(span, got, single, limits, tally, where):
                    append(notable, begin + length - 1)
                else:
                    append(left, i64(run))
            elif count_span(span, got, pieces, single, limits, tally, where, work):
                for n in range(work[1][0]):
                    append(troubled, begin + work[1][1 + n])
                scores, top = work[0][0], i32(0)
                for i in range(length):
                    top = max(top, abs(scores[i]))
                if f64(top) / ONE >= floor:
                    append(notable, begin + first_of_size(scores, length, top))
            else:
                append(left, i64(run))

    return sweep_runs


@dataclass(frozen=True)
class Rest:
    """What the kernel did not count, and what it found. The next call reuses these arrays."""

    runs: NDArray[np.int64]
    lanes: NDArray[np.int64]  # Of the other runs.
    notable: NDArray[np.int64]  # Counted: a run's worst lane, unless that is below the floor.


class StridedCounter:
    def __init__(self, judge: Judge, routes: tuple[Route, ...]) -> None:
        self._judge = judge
        self._kernel = compiled(judge.backend, _runs_kernel, judge.setup, judge.formulas, routes)
        self._scores = np.zeros((len(judge.channels), MAX_SPAN), np.int32)
        self._troubled = np.zeros(LAST_SCORE + 1, np.int64)
        self._lists = np.zeros((3, 0), np.int64)
        self._work = tuple(map(address, (*self._scores, self._troubled)))
        tables = [screen.table for screen in judge.screens if screen.table is not None]
        self._spans = [(table.starts, widest_spans(table)) for table in tables]

    def widest_spans(self, patterns: Bits) -> NDArray[np.float64]:
        """Of runs from these inputs."""
        each = [own[starts.searchsorted(patterns, "right") - 1] for starts, own in self._spans]
        spans: NDArray[np.float64] = np.min(each, axis=0)
        return spans

    def count(
        self, patterns: Bits, got: Sequence[Bits], length: int, floor: float, tally: list[int]
    ) -> Rest:
        """Each run has `length` inputs of one sign, up to MAX_SPAN, whose patterns rise evenly."""
        if self._lists.shape[1] <= len(patterns):
            self._lists = np.zeros((3, 1 + len(patterns)), np.int64)
        runs = address(patterns), len(patterns) // length, length, floor, *map(address, got)
        rules = *self._judge.single_arguments, *self._judge.limits
        self._kernel(*runs, *tally, *rules, *map(address, self._lists), *self._work)
        return Rest(*(own[1 : 1 + own[0]] for own in self._lists))

    def audit(self, patterns: Bits, got: Sequence[Bits], spare_tally: list[int]) -> None:
        """Hold the score of one run's last lane against mpmath."""
        self.count(patterns, got, len(patterns), np.inf, spare_tally)
        score, given = int(self._troubled[LAST_SCORE]), [int(patterns[-1])]
        ruling = self._judge.audit(given, [int(column[-1]) for column in got]).headline
        close = is_close(abs(score) / ONE, abs(round_outward(ruling.error)))
        if score != TROUBLE and not (close and ruling.outcome == COMPARED):
            raise audit_failure(self._judge.exact, given)
