"""The kernels that judge and tally consecutive f32 or f64 inputs, with no Python between spans.

A *stretch* of a block lies within one piece of each table, one cell and one segment. The quick
kernel hashes each stretch, and then takes the first of these ways that suits it:

- Where the exact value is a constant or a line and the results follow it, three inputs stand for
  all of them.
- Otherwise it scores a span at a time, and gives each lane scored TROUBLE to the rules.
- Where that would be many lanes, it leaves the rest of the stretch to the full kernel. That
  judges a vector at a time: by the short rule where it can, and else by the rules.

Both list the lanes that the rules leave in doubt.
"""

import mmap
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import F32, F64, Bits, IntFormat, Signature
from ulpcheck.judge.arrays import Judge
from ulpcheck.judge.compiled import address
from ulpcheck.judge.kernels.scores import (
    TROUBLE,
)
from ulpcheck.judge.kernels.single import (
    Formulas,
    memory_word,
)
from ulpcheck.judge.kernels.verdicts import (
    CODE,
    VERDICT_ROWS,
    Setup,
    tuple_of,
)
from ulpcheck.judge.tallying.digest import canonical, count_from, hash_counted, hash_results
from ulpcheck.judge.tallying.full_spans import BIN_COPIES, full_kernel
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
from ulpcheck.judge.tallying.scored_spans import LAST_SCORE, MAX_SPAN, span_counter
from ulpcheck.judge.tallying.tally import (
    BINS,
    Route,
)
from ulpcheck.judge.verdict import DOUBT, OUTCOME
from ulpcheck.language import (
    Array,
    Bool,
    helper,
    i32,
    i64,
    native,
    u32,
    u64,
)
from ulpcheck.screen.estimates import piece_finder
from ulpcheck.screen.formulas.model import Kernel
from ulpcheck.screen.pieces import CONSTANT, FORMULA, LINE, tier_of
from ulpcheck.screen.tables import has_table
from ulpcheck.screen.values import STRIDE

_STRETCH = 1 << 15  # Its results stay in the L2 cache.
_LEAST_UNIFORM = 16
_TRIAL_SPAN = 512  # After a span that did not score, the next try risks only so many lanes.


def is_supported(signature: Signature) -> bool:
    fmt = signature.args[0]
    results_fit = all(
        own == fmt or (isinstance(own, IntFormat) and own.width >= 32) for own in signature.results
    )
    return signature.args in ((F32,), (F64,)) and results_fit


def _stretch_hasher(signature: Signature) -> Kernel:
    word, argument, formats = memory_word(signature), signature.args[0], signature.results

    @helper
    def hash_stretch(span: Any, got: Any, checked: Any) -> tuple[u32, u32, Bool]:
        """Its terms of the digest; if `checked`, whether each result is constant or rises by 1."""
        first, begin, count = span
        results = tuple(zip(got, formats, strict=True))
        due = tuple(canonical(column[begin], fmt) for column, fmt in results)
        steps = tuple(
            (canonical(column[begin + i64(count > 1)], fmt) - own) & 1
            for (column, fmt), own in zip(results, due, strict=True)
        )
        pattern = word(first) + word(begin)
        sum_a, sum_b, strays, (counter, stride) = (
            u32(0),
            u32(0),
            word(0),
            count_from(pattern, argument),
        )
        for i in range(begin, begin + count):
            words = tuple(column[i] for column in got)
            terms = hash_results(hash_counted(counter, pattern, argument), words, formats)
            sum_a, sum_b, counter = sum_a + terms[0], sum_b + terms[1], counter + stride
            if checked:
                for own, fmt, expected in zip(words, formats, due, strict=True):
                    strays |= word(canonical(own, fmt) ^ expected)
                due = tuple(expected + step for expected, step in zip(due, steps, strict=True))
        return sum_a, sum_b, checked and strays == 0

    return hash_stretch


def _stretch_finder(signature: Signature) -> Kernel:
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


def _quick_kernel(setup: Setup, formulas: Formulas, routes: tuple[Route, ...]) -> Kernel:
    signature, ftz = setup.signature, setup.rules.ftz
    fetch, judge_lane, count_lane = helpers = lane_helpers(setup, formulas, routes)
    find_stretch, hash_stretch = _stretch_finder(signature), _stretch_hasher(signature)
    count_uniform = uniform_counter(setup, helpers)
    count_span = span_counter(setup, formulas, routes, fetch)
    fmt: Any = signature.args[0]
    results_type: Any = results_type_of(signature)
    single_type: Any = single_type_of(signature)
    tally_type: Any = tally_type_of(routes)
    limits_type: Any = setup.limits_type
    work_type: Any = tuple_of((tuple_of([Array[i32]] * setup.channels), Array[i64]))

    @helper
    def sweep_quickly(
        first: u64,
        count: i64,
        got: results_type,
        tally: tally_type,
        single: single_type,
        limits: limits_type,
        doubts: Array[i64],
        left: Array[i64],
        work: work_type,
    ) -> u64:
        """Returns the digest. `left` lists where each part for the full kernel begins and ends."""
        begin, length, sum_a, sum_b = i64(0), i64(MAX_SPAN), u32(0), u32(0)
        doubts[0], left[0] = 0, 0
        while begin < count:
            pattern = first + u64(begin)
            where, pieces, more = find_stretch(pattern, tally[0], single[2])
            end, work[1][LAST_SCORE] = min(count, begin + more + 1), TROUBLE
            stretch, flat = (first, begin, end - begin), True
            for piece in pieces:
                flat = flat and piece[0] in (CONSTANT, LINE)
            own_a, own_b, uniform = (
                hash_stretch(stretch, got, True) if flat else hash_stretch(stretch, got, False)
            )
            sum_a, sum_b = sum_a + own_a, sum_b + own_b
            flushes = may_flush(pattern, fmt, ftz)
            if uniform and end - begin >= _LEAST_UNIFORM and not flushes:
                done = count_uniform(stretch, got, single, limits, tally, where)
                begin = end if done else begin
            while begin < end and not flushes:
                span = (first, begin, min(end - begin, length))
                if not count_span(span, got, pieces, single, limits, tally, where, work):
                    length = i64(_TRIAL_SPAN)
                    break
                for n in range(work[1][0]):
                    found = judge_lane(first, begin + work[1][1 + n], got, single, limits)
                    if (found[0][CODE] & OUTCOME) == DOUBT:
                        append(doubts, begin + work[1][1 + n])
                    else:
                        count_lane(single[0], found, i64(1), tally, where)
                begin, length = begin + span[2], i64(MAX_SPAN)
            if begin < end:
                append(left, begin)
                append(left, end)
            begin = end
        return u64(sum_a) << 32 | u64(sum_b)

    return sweep_quickly


def _aligned_rows(rows: int, length: int, kind: Any) -> NDArray[Any]:
    """Mapped memory is aligned, so no vector straddles two cache lines."""
    room = mmap.mmap(-1, rows * length * np.dtype(kind).itemsize, flags=mmap.MAP_PRIVATE)
    return np.frombuffer(room, kind).reshape(rows, length)


class ConsecutiveCounter:
    """The quick and the full kernel, with their working arrays."""

    def __init__(self, judge: Judge, routes: tuple[Route, ...]) -> None:
        self._judge, self._design = judge, (judge.setup, judge.formulas, routes)
        self._quick = native(_quick_kernel(*self._design), judge.backend, interleave=True)
        self._scores = _aligned_rows(len(judge.channels), MAX_SPAN, np.int32)
        self._troubled = np.zeros(LAST_SCORE + 1, np.int64)
        self._quick_work = tuple(map(address, (*self._scores, self._troubled)))
        # The values, the estimates, the verdicts, the table's work, the lanes' entries, the bins.
        results, channels = len(judge.formulas), len(judge.channels)
        heights = [1 + results, *[4] * results, *[VERDICT_ROWS] * channels, 3, 1, 1]
        assert BINS * BIN_COPIES <= STRIDE
        self._rows = _aligned_rows(sum(heights), STRIDE, np.uint64)
        self._full_rest = tuple(map(address, np.split(self._rows, np.cumsum(heights[:-1]))))
        self._ways = (True, False) if F32 in judge.signature.results else (False,)
        self._full_kernels: dict[bool, Callable[..., Any]] = {}
        self._make_room(0)

    def _make_room(self, count: int) -> None:
        self._doubts = np.zeros(1 + count, np.int64)
        self._left, self._later = np.zeros((2, 1 + 2 * count), np.int64)
        judge = self._judge
        self._shared = (*judge.single_arguments, *judge.limits, address(self._doubts))
        self._quick_rest = (*self._shared, address(self._left), *self._quick_work)

    def _full(self, short: bool) -> Callable[..., Any]:
        if short not in self._full_kernels:
            kernel, is_first = full_kernel(*self._design, short), short == self._ways[0]
            self._full_kernels[short] = native(kernel, self._judge.backend, interleave=is_first)
        return self._full_kernels[short]

    def sweep_quickly(self, first: int, got: Sequence[Bits], tally: list[int]) -> tuple[int, int]:
        """Count what the quick kernel can, and give the digest of all."""
        count = len(got[0])
        if count >= len(self._doubts):
            self._make_room(count)
        results = map(address, got)
        both: int = self._quick(first, count, *results, *tally, *self._quick_rest)
        return divmod(both, 1 << 32)

    def finish(self, first: int, got: Sequence[Bits], tally: list[int]) -> NDArray[np.int64]:
        """Count what the quick kernel left, and give the lanes in doubt."""
        left, later = self._left, self._later
        for short in self._ways:
            if not left.item(0):
                break
            lists = *self._shared, address(left), address(later)
            self._full(short)(first, *map(address, got), *tally, *lists, *self._full_rest)
            left, later = later, left
        return self._doubts[1 : 1 + self._doubts.item(0)]

    def last_score(self, first: int, got: Sequence[Bits], tally: list[int]) -> int:
        """The score of the last of up to MAX_SPAN lanes, or TROUBLE if it gets none."""
        self.sweep_quickly(first, got, tally)
        return int(self._troubled[LAST_SCORE])
