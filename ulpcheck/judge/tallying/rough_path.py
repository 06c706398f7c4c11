"""The path for stretches of an exhaustive f32 sweep where most results are far off.

Its kernel only counts. The lanes at a span's extremes go on to the full rules as champions, which
supply the peaks, the mismatch ranges and the witnesses.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import F32, Bits
from ulpcheck.inputs import aligned_empty
from ulpcheck.judge.arrays import Judge
from ulpcheck.judge.compiled import Screen, address
from ulpcheck.judge.kernels import rough
from ulpcheck.judge.kernels.quick import Table
from ulpcheck.judge.kernels.rough import RoughLimits
from ulpcheck.judge.tallying.counting import Figures, Span, cell_from, histogram_bin, tuple_of
from ulpcheck.judge.tallying.tally import CELL_SUMS, CELLS_AT, HISTOGRAM_AT, PROFILE_BINS
from ulpcheck.judge.verdict import (
    COMPARED,
    DOUBT,
    MISROUNDED,
    NAN,
    OUTCOME,
    OVER_LIMIT,
    ZERO_SIGN,
)
from ulpcheck.language import Array, bits, helper, i32, i64, native, u32, u64
from ulpcheck.run.job import MAX_BLOCK
from ulpcheck.screen.estimates import piece_evaluator, piece_finder
from ulpcheck.screen.formulas.model import Kernel
from ulpcheck.screen.pieces import CONSTANT, FORMULA, LINE, NARROW, PLATEAU, POLYNOMIAL

# For each lane of a span: its tag, its rank, and its steps. A rank is an integer that orders as
# the error does, since compilers vectorise the maximum of integers but not that of doubles.
Rulings: TypeAlias = tuple[Array[i32], Array[i64], Array[u32]]

_SPAN = 2048
_CODE_BITS = 6  # A lane's tag is its verdict's code, under its bin of the histogram.
_NO_LANE = _SPAN
_CHAMPIONS_IN_SPAN = 10
_LAST = (1 << 63) - 1  # The rank of a lane that has no error.


def can_count_roughly(judge: Judge) -> bool:
    return set(judge.signature.results) == {F32} and rough.applies(judge.rules)


@helper
def name(champions: Array[i64], first_lane: i64, lane: i32) -> None:
    """champions[0] is how many follow it."""
    if 0 <= lane < _NO_LANE:
        champions[0] += 1
        champions[champions[0]] = first_lane + i64(lane)


@helper
def name_extremes(span: Span, rulings: Rulings, champions: Array[i64]) -> None:
    """The first lanes with the least error, the greatest, the most steps, and a missed limit."""
    (begin, count), (tags, ranks, steps) = span, rulings
    least, greatest, most = i64(_LAST), i64(-_LAST), u32(0)
    for i in range(count):
        rank = ranks[i]
        least = min(least, rank)
        greatest = max(greatest, i64(-_LAST) if rank == _LAST else rank)
        most = max(most, steps[i])
    if least == _LAST:
        return
    at_least, at_greatest, at_most, over = (
        i32(_NO_LANE),
        i32(_NO_LANE),
        i32(_NO_LANE),
        i32(_NO_LANE),
    )
    lane = i32(0)
    for i in range(count):
        at_least = min(at_least, lane if ranks[i] == least else i32(_NO_LANE))
        at_greatest = min(at_greatest, lane if ranks[i] == greatest else i32(_NO_LANE))
        at_most = min(at_most, lane if steps[i] == most else i32(_NO_LANE))
        over = min(over, lane if (tags[i] & OVER_LIMIT) != 0 else i32(_NO_LANE))
        lane += 1
    for found in (at_least, at_greatest, at_most if most > 0 else i32(_NO_LANE), over):
        name(champions, begin, found)


@helper
def name_ends(span: Span, tags: Array[i32], code: i32, champions: Array[i64]) -> None:
    first, last, lane = i32(_NO_LANE), i32(-1), i32(0)
    for i in range(span[1]):
        first = min(first, lane if tags[i] == code else i32(_NO_LANE))
        last = max(last, lane if tags[i] == code else i32(-1))
        lane += 1
    name(champions, span[0], first)
    name(champions, span[0], last)


@helper
def count_tags(
    span: Span,
    tags: Array[i32],
    cell: i64,
    sums: Array[i64],
    seen: Array[i32],
    champions: Array[i64],
) -> i32:
    """Returns how many are in doubt. `seen` has a zero for each tag, and is left so."""
    count = span[1]
    least, greatest = tags[0], tags[0]
    for i in range(count):
        least, greatest = min(least, tags[i]), max(greatest, tags[i])
    if least == greatest:
        seen[least] = i32(count)
    else:
        for i in range(count):
            seen[tags[i]] += 1
    for place in range(i64(least) >> _CODE_BITS, (i64(greatest) >> _CODE_BITS) + 1):
        for code in (COMPARED, COMPARED | MISROUNDED):
            for flags in (code, code | OVER_LIMIT):
                found = i64(seen[(place << _CODE_BITS) + flags])
                seen[(place << _CODE_BITS) + flags] = 0
                sums[flags] += found
                sums[HISTOGRAM_AT + place] += found
                sums[CELLS_AT + cell * CELL_SUMS + COMPARED] += found
                sums[CELLS_AT + cell * CELL_SUMS] += found if code & MISROUNDED else 0
    for outcome in range(ZERO_SIGN, NAN + 1):
        if seen[outcome] > 0:
            sums[outcome] += i64(seen[outcome])
            sums[CELLS_AT + cell * CELL_SUMS + outcome] += i64(seen[outcome])
            seen[outcome] = 0
            name_ends(span, tags, i32(outcome), champions)
    doubts = seen[DOUBT]
    seen[DOUBT] = 0
    return doubts


@helper
def list_doubts(span: Span, tags: Array[i32], lanes: Array[i64]) -> None:
    """lanes[0] is how many follow it."""
    listed = lanes[0]
    for i in range(span[1]):
        lanes[listed + 1] = span[0] + i
        listed += i64(tags[i] == DOUBT)
    lanes[0] = listed


@helper
def combine(count: i64, headline: Rulings, parts: tuple[Rulings, ...]) -> None:
    """The worst of several results. Doubt about one is doubt about all."""
    for i in range(count):
        outcome, flags, place, rank, most = i32(0), i32(0), i32(0), i64(0), u32(0)
        for part in parts:
            tag, own = part[0][i], part[1][i]
            outcome, flags = max(outcome, tag & OUTCOME), flags | tag
            place, most = max(place, tag & -(1 << _CODE_BITS)), max(most, part[2][i])
            rank = own if abs(own) > abs(rank) else rank
        # The rare mismatch beside a missed limit has a code that `count_tags` does not count.
        outcome = i32(DOUBT) if outcome != COMPARED and (flags & OVER_LIMIT) != 0 else outcome
        compared, doubt = outcome == COMPARED, outcome == DOUBT
        flags &= MISROUNDED | OVER_LIMIT
        headline[0][i] = outcome | flags | place if compared else outcome
        headline[1][i] = rank if compared else i64(_LAST)
        headline[2][i] = most if compared else u32(0)
        for part in parts:
            tag, own, distance = part[0][i], part[1][i], part[2][i]
            part[0][i] = i32(DOUBT) if doubt else tag
            part[1][i] = i64(_LAST) if doubt else own
            part[2][i] = u32(0) if doubt else distance


def _span_judge(screen: Screen) -> Kernel:
    find_piece, evaluate = piece_finder(NARROW), piece_evaluator(NARROW, screen.formula)
    rule = rough.rough_rule(screen.rules)
    kinds = (CONSTANT, LINE, POLYNOMIAL, PLATEAU, *([FORMULA] if screen.formula else []))

    @helper
    def judge_span(
        first: u64, span: Span, got: Array[u32], into: Rulings, limits: RoughLimits, table: Table
    ) -> None:
        (starts, pieces, rows), (tags, ranks, steps) = table, into
        lowest, done = first + u64(span[0]), i64(0)
        while done < span[1]:
            found, at, middle, last = find_piece(lowest + u64(done), starts, pieces, rows)
            end = min(span[1], i64(last - lowest) + 1)
            for kind in kinds:
                if found == kind:
                    for i in range(done, end):
                        estimate = evaluate(kind, lowest + u64(i), middle, rows, at)
                        code, error, distance = rule(got[span[0] + i], estimate, limits)
                        compared = (code & OUTCOME) == COMPARED
                        size = i64(bits(abs(error)))
                        place = i32(histogram_bin(abs(error))) << _CODE_BITS
                        tags[i] = code | place if compared else code
                        ranks[i] = (-size if error < 0 else size) if compared else i64(_LAST)
                        steps[i] = distance
            done = end

    return judge_span


def _block_kernel(judge: Judge, channel_count: int) -> Kernel:
    """Channels are as on the quick path."""
    several, channels = channel_count > 1, tuple(range(channel_count))
    judges = tuple(
        (index, index + several, _span_judge(screen)) for index, screen in enumerate(judge.screens)
    )
    results_type: Any = tuple_of(Array[u32] for _ in judges)
    tables_type: Any = tuple_of(Table for _ in judges)
    rulings_type: Any = tuple_of(Rulings for _ in channels)
    figures_type: Any = tuple_of(Figures for _ in channels)

    @helper
    def count_block(
        first: u64,
        count: i64,
        got: results_type,
        figures: figures_type,
        axes: Array[u64],
        tables: tables_type,
        limits: RoughLimits,
        rulings: rulings_type,
        seen: Array[i32],
        lanes: Array[i64],
        champions: Array[i64],
    ) -> None:
        begin = i64(0)
        lanes[0] = 0
        champions[0] = 0
        while begin < count:
            cell, length = cell_from(first + u64(begin), axes)
            span = (begin, min(count - begin, length, i64(_SPAN)))
            begin += span[1]
            for index, channel, judge_span in judges:
                judge_span(first, span, got[index], rulings[channel], limits, tables[index])
            if several:
                combine(span[1], rulings[0], rulings[1:])
            for channel in channels:
                name_extremes(span, rulings[channel], champions)
                own = cell if channel == 0 else i64(0)
                doubts = count_tags(
                    span, rulings[channel][0], own, figures[channel][0], seen, champions
                )
            if doubts > 0:
                list_doubts(span, rulings[0][0], lanes)

    return count_block


class RoughPath:
    """`axes` is the grid, as the counting kernels read it."""

    def __init__(self, judge: Judge, axes: NDArray[np.uint64], channels: int, backend: str) -> None:
        # With several results, interleaving would cost more to compile than it saves.
        self._kernel = native(_block_kernel(judge, channels), backend, interleave=channels == 1)
        spans = MAX_BLOCK // _SPAN + PROFILE_BINS + 1
        self._lanes = np.zeros(MAX_BLOCK + 2, np.int64)
        self._champions = np.zeros(1 + spans * channels * _CHAMPIONS_IN_SPAN, np.int64)
        words = (np.int32, np.int64, np.uint32) * channels
        self._scratch = [
            *(aligned_empty(_SPAN, np.dtype(word)) for word in words),
            np.zeros((CELLS_AT - HISTOGRAM_AT) << _CODE_BITS, np.int32),
            self._lanes,
            self._champions,
        ]
        self._constants = (
            address(axes),
            *(word for screen in judge.screens for word in screen.table_arguments),
            *rough.rough_limits(judge.rules.thresholds),
            *map(address, self._scratch),
        )

    def sweep(self, first: int, got: Sequence[Bits], figures: Sequence[int]) -> None:
        """Count the results of consecutive inputs into these figures."""
        self._kernel(first, len(got[0]), *map(address, got), *figures, *self._constants)

    @property
    def troubled(self) -> NDArray[np.int64]:
        """The lanes of the last block that were not counted."""
        return self._lanes[1 : 1 + self._lanes.item(0)]

    @property
    def champions(self) -> NDArray[np.int64]:
        return self._champions[1 : 1 + self._champions.item(0)]
