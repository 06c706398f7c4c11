"""What the kernels for runs of inputs share: their parameters, and judging one lane by the rules.

A *span* is a block's first pattern, a lane of the block and a count of lanes. It lies within one
piece of each table, one cell and one segment. A list has its length first.
"""

import mmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import FloatFormat, Signature
from ulpcheck.judge.kernels.quick import pattern_at
from ulpcheck.judge.kernels.single import (
    READINGS,
    Formulas,
    Table,
    input_judge,
    memory_word,
)
from ulpcheck.judge.kernels.verdicts import (
    ABSOLUTE,
    CODE,
    ERROR,
    STEPS,
    Setup,
    tuple_of,
)
from ulpcheck.judge.tallying.counting import (
    SEGMENTS,
    SHIFT,
    Counters,
    bin_on,
    count_sizes,
    count_verdict,
    key_on,
    place_on,
    segment_of,
)
from ulpcheck.judge.tallying.digest import canonical
from ulpcheck.judge.tallying.span_limits import has_uneven_limits, zone_tester
from ulpcheck.judge.tallying.tally import Route
from ulpcheck.judge.verdict import COMPARED, DOUBT
from ulpcheck.language import Array, Bool, helper, i64, u32, u64
from ulpcheck.screen.estimates import piece_finder
from ulpcheck.screen.formulas.model import Kernel
from ulpcheck.screen.pieces import FORMULA, LINE, tier_of
from ulpcheck.screen.tables import has_table

_STRETCH = 1 << 15  # Its results stay in the L2 cache.


def aligned_rows(rows: int, length: int, kind: Any) -> NDArray[Any]:
    """Mapped memory is aligned, so no vector straddles two cache lines."""
    room = mmap.mmap(-1, rows * length * np.dtype(kind).itemsize, flags=mmap.MAP_PRIVATE)
    return np.frombuffer(room, kind).reshape(rows, length)


def results_type_of(signature: Signature) -> Any:
    return tuple_of(Array[u64] if fmt.width == 64 else Array[u32] for fmt in signature.results)


def single_type_of(signature: Signature) -> Any:
    """What `input_judge` takes: its words, its memory and the tables."""
    tables = tuple_of(Table for _ in signature.results)
    return tuple_of((Array[u64], Array[memory_word(signature)], tables))  # type: ignore[misc]


def tally_type_of(routes: tuple[Route, ...]) -> Any:
    return tuple_of((Array[u64], Array[i64], tuple_of(Counters for _ in routes)))


@helper
def append(items: Array[i64], item: i64) -> None:
    items[0] += 1
    items[items[0]] = item


@helper
def may_flush(pattern: u64, fmt: Any, ftz: Any) -> Bool:
    return bool(ftz and pattern & (fmt.sign_bit - 1) < fmt.min_normal_bits)


@helper
def locate_span(pattern: u64, negative: Any, axes: Array[u64]) -> tuple[i64, i64, u64]:
    """A pattern's segment and cell, and the last pattern that shares both."""
    key, segment = key_on(pattern, axes, 0), segment_of(pattern, axes)
    room = (pattern | ((u64(1) << axes[SHIFT]) - 1)) - pattern
    if negative and segment > 0:  # Keys then fall as patterns rise.
        room = min(room, key - axes[SEGMENTS + 1 + segment])
    if not negative and segment + 1 < i64(axes[SEGMENTS]):
        room = min(room, axes[SEGMENTS + 2 + segment] - 1 - key)
    return segment, i64(bin_on(key, axes, 0)), pattern + room


def stretch_finder(signature: Signature) -> Kernel:
    find_piece, fmt = piece_finder(tier_of(signature)), signature.args[0]
    tabled = tuple(has_table(signature, n) for n in range(len(signature.results)))

    @helper
    def find_stretch(pattern: u64, axes: Array[u64], tables: Any) -> Any:
        """Its segment and cell, each result's piece, and how many inputs follow the first."""
        segment, cell, last = locate_span(pattern, pattern >= fmt.sign_bit, axes)
        last = min(last, pattern | (_STRETCH - 1))
        pieces = tuple(
            find_piece(pattern, *table) if has else (i64(FORMULA), i64(0), pattern, last)
            for has, table in zip(tabled, tables, strict=True)
        )
        return (segment, cell), pieces, i64(min(last, *(own[3] for own in pieces)) - pattern)

    return find_stretch


def lane_helpers(
    setup: Setup, formulas: Formulas, routes: tuple[Route, ...], strided: bool = False
) -> Any:
    """`tally` is the axes, the sizes and each route's counters; `where` a segment and a cell."""
    judge_input, columns = input_judge(setup, formulas), 1 + len(formulas)

    @helper
    def fetch(first: Any, lane: i64, got: Any, words: Array[u64]) -> None:
        words[0] = pattern_at(first, lane, strided)
        for place, column in enumerate(got):
            words[(1 + place) * READINGS] = u64(column[lane])

    @helper
    def judge_lane(first: Any, lane: i64, got: Any, single: Any, limits: Any) -> Any:
        fetch(first, lane, got, single[0])
        return judge_input(*single, limits)

    @helper
    def count_lane(words: Array[u64], found: Any, weight: i64, tally: Any, where: Any) -> None:
        """For the lane last fetched."""
        axes, sizes, counters = tally
        sample, key = (words, columns, READINGS, 0), key_on(words[0], axes, 0)
        count_sizes(sizes, where[0], found[0], weight)
        for route, own in zip(routes, counters, strict=True):
            verdict = found[route.verdict]
            if verdict[CODE] & route.flag == route.flag:
                count_verdict(own, place_on(route, *where), sample, key, verdict, weight)

    return fetch, judge_lane, count_lane


def uniform_counter(setup: Setup, helpers: Any, strided: bool = False) -> Kernel:
    (fetch, judge_lane, count_lane), formats = helpers, setup.signature.results
    in_one_zone, uneven = zone_tester(setup), has_uneven_limits(setup)

    @helper
    def count_uniform(
        span: Any, got: Any, pieces: Any, single: Any, limits: Any, tally: Any, where: Any
    ) -> Bool:
        """Count a stretch whose results and exact values are both lines, if its ends agree.

        The error is then a line too, and so are the limits, unless a zone ends on the way. The
        first lane is judged apart, as its exact value may lie just below a power of two. The third
        must agree too: on a line of ties, the right result is by turns the lower and the higher.
        """
        first, begin, count = span
        last = begin + count - 1
        alike = in_one_zone(pattern_at(first, begin + 1, strided), pattern_at(first, last, strided))
        for column, piece, fmt in zip(got, pieces, formats, strict=True):
            if isinstance(fmt, FloatFormat):
                ends = canonical(column[begin + 1], fmt), canonical(column[last], fmt)
                alike = alike and (ends[0] ^ ends[1]) >> fmt.fraction_bits == 0
                # An infinity is measured in the overflow band, which a line may cross on the way.
                is_infinite = ends[0] & (fmt.sign_bit - 1) == fmt.overflow_bits
                alike = alike and not (is_infinite and piece[0] == LINE)
        at_first = judge_lane(first, begin, got, single, limits)
        at_second = judge_lane(first, begin + 1, got, single, limits)
        at_third = judge_lane(first, begin + 2, got, single, limits)
        at_last = judge_lane(first, last, got, single, limits)
        for one, third, other in zip(at_second, at_third, at_last, strict=True):
            for part in (CODE, ERROR, STEPS, ABSOLUTE):
                alike = alike and one[part] == third[part] and one[part] == other[part]
            if uneven:  # The ends then say nothing of the limits between. Right results pass all.
                alike = alike and one[CODE] == COMPARED and one[ERROR] == 0
        if not alike or at_first[0][CODE] == DOUBT or at_last[0][CODE] == DOUBT:
            return False
        for lane, found, weight in (
            (begin, at_first, i64(1)),
            (begin + 1, at_second, count - 2),
            (last, at_last, i64(1)),
        ):
            fetch(first, lane, got, single[0])
            count_lane(single[0], found, weight, tally, where)
        return True

    return count_uniform
