"""The kernels that judge and tally consecutive f32 or f64 inputs, with no Python between spans.

A *stretch* of a block lies within one piece of each table, one cell and one segment. The quick
kernel hashes each stretch, and then takes the first of these ways that suits it:

- Where the exact value is a constant or a line and the results follow it, four inputs stand for
  all of them.
- Otherwise it scores a span at a time, and gives each lane scored TROUBLE to the rules.
- Where that would be many lanes, it leaves the rest of the stretch to the full kernel. That
  judges a vector at a time: by the short rule if a span only adds to counts, and else by the rules.

Both list the lanes that the rules leave in doubt.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import F32, F64, Bits, FloatFormat, IntFormat, Signature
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
    Setup,
)
from ulpcheck.judge.tallying.digest import canonical, count_from, hash_canonical, hash_counted
from ulpcheck.judge.tallying.full_spans import FullWork, full_kernel
from ulpcheck.judge.tallying.lanes import (
    append,
    lane_helpers,
    may_flush,
    results_type_of,
    single_type_of,
    stretch_finder,
    tally_type_of,
    uniform_counter,
)
from ulpcheck.judge.tallying.scored_spans import (
    LAST_SCORE,
    MAX_SPAN,
    SpanWork,
    span_counter,
    work_type_of,
)
from ulpcheck.judge.tallying.span_limits import score_limiter
from ulpcheck.judge.tallying.tally import (
    Route,
)
from ulpcheck.judge.verdict import DOUBT, OUTCOME
from ulpcheck.language import (
    Array,
    Bool,
    helper,
    i64,
    native,
    u32,
    u64,
)
from ulpcheck.screen.formulas.model import Kernel
from ulpcheck.screen.pieces import CONSTANT, LINE

_LEAST_UNIFORM = 16
_TRIAL_SPAN = 512  # The first try, and one after a span that did not score, risks so many lanes.


def is_supported(signature: Signature) -> bool:
    fmt = signature.args[0]
    results_fit = all(
        own == fmt or (isinstance(own, IntFormat) and own.width >= 32) for own in signature.results
    )
    return signature.args in ((F32,), (F64,)) and results_fit


def _stretch_hasher(signature: Signature) -> Kernel:
    word, argument, formats = memory_word(signature), signature.args[0], signature.results

    @helper
    def hash_stretch(span: Any, got: Any, checked: Any, has_nans: Any) -> tuple[u32, u32, Bool]:
        """Its terms of the digest; if `checked`, whether each result is constant or rises by 1."""
        first, begin, count = span
        results = tuple(zip(got, formats, strict=True))
        due = tuple(canonical(column[begin], fmt) for column, fmt in results)
        steps = tuple(
            (canonical(column[begin + i64(count > 1)], fmt) - own) & 1
            for (column, fmt), own in zip(results, due, strict=True)
        )
        pattern, sum_a, sum_b = word(first) + word(begin), u32(0), u32(0)
        (counter, stride), strays = count_from(pattern, argument), tuple(own & 0 for own in due)
        for i in range(begin, begin + count):
            words = tuple(
                canonical(column[i], fmt) if has_nans else column[i] for column, fmt in results
            )
            terms = hash_canonical(hash_counted(counter, pattern, argument), words, formats)
            sum_a, sum_b, counter = sum_a + terms[0], sum_b + terms[1], counter + stride
            if checked:
                strays = tuple(
                    own | (one ^ other) for own, one, other in zip(strays, words, due, strict=True)
                )
                due = tuple(expected + step for expected, step in zip(due, steps, strict=True))
        is_uniform = checked
        for own in strays:
            is_uniform = is_uniform and own == 0
        return sum_a, sum_b, is_uniform

    return hash_stretch


@helper
def _is_nan_at(got: Any, lane: i64, formats: Any) -> Bool:
    found = False
    for column, fmt in zip(got, formats, strict=True):
        if isinstance(fmt, FloatFormat):
            found = found or column[lane] & (fmt.sign_bit - 1) >= fmt.first_nan_bits
    return found


def _quick_kernel(setup: Setup, formulas: Formulas, routes: tuple[Route, ...]) -> Kernel:
    signature, ftz, formats = setup.signature, setup.rules.ftz, setup.signature.results
    fetch, judge_lane, count_lane = helpers = lane_helpers(setup, formulas, routes)
    find_stretch, hash_stretch = stretch_finder(signature), _stretch_hasher(signature)
    count_uniform = uniform_counter(setup, helpers)
    count_span = span_counter(setup, formulas, routes, fetch)
    limiters = tuple((n, score_limiter(setup, own)) for n, own in enumerate(formats))
    fmt: Any = signature.args[0]
    results_type: Any = results_type_of(signature)
    single_type: Any = single_type_of(signature)
    tally_type: Any = tally_type_of(routes)
    limits_type: Any = setup.limits_type
    work_type: Any = work_type_of(setup)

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
        length, sum_a, sum_b = i64(_TRIAL_SPAN), u32(0), u32(0)
        # The last span goes first, so that an error that only grows sets few records.
        begin = wrap = max(count - MAX_SPAN, i64(0))
        doubts[0], left[0], stop = 0, 0, count
        while begin < stop:
            pattern = first + u64(begin)
            where, pieces, more = find_stretch(pattern, tally[0], single[2])
            end, work[1][LAST_SCORE] = min(stop, begin + more + 1), TROUBLE
            stretch, flat, flushes = (first, begin, end - begin), True, may_flush(pattern, fmt, ftz)
            for piece in pieces:
                flat = flat and piece[0] in (CONSTANT, LINE)
            # Few stretches have a NaN, and the digest of the others takes fewer steps.
            has_nans = _is_nan_at(got, begin, formats) or _is_nan_at(got, end - 1, formats)
            own_a, own_b, uniform = u32(0), u32(0), False
            if flat:
                own_a, own_b, uniform = (
                    hash_stretch(stretch, got, True, True)
                    if has_nans
                    else hash_stretch(stretch, got, True, False)
                )
            is_hashed = uniform or (flat and has_nans)
            if uniform and end - begin >= _LEAST_UNIFORM and not flushes:
                done = count_uniform(stretch, got, pieces, single, limits, tally, where)
                begin = end if done else begin
            while begin < end and not flushes:
                span = (first, begin, min(end - begin, length))
                widest = tuple(widen(span, got[n], limits[n]) for n, widen in limiters)
                if not count_span(span, got, pieces, single, widest, tally, where, work):
                    length, work[1][LAST_SCORE] = i64(_TRIAL_SPAN), TROUBLE
                    break
                for n in range(work[1][0]):
                    lane = begin + work[1][1 + n]
                    found = judge_lane(first, lane, got, single, limits)
                    has_nans = has_nans or _is_nan_at(got, lane, formats)
                    if (found[0][CODE] & OUTCOME) == DOUBT:
                        append(doubts, lane)
                    else:
                        count_lane(single[0], found, i64(1), tally, where)
                begin, length = begin + span[2], i64(MAX_SPAN)
            if begin < end:
                append(left, begin)
                append(left, end)
            if not is_hashed:
                own_a, own_b, _ = (
                    hash_stretch(stretch, got, True, True)
                    if has_nans or begin < end
                    else hash_stretch(stretch, got, False, False)
                )
            sum_a, sum_b = sum_a + own_a, sum_b + own_b
            begin, stop = (i64(0), wrap) if end == count else (end, stop)
        return u64(sum_a) << 32 | u64(sum_b)

    return sweep_quickly


class ConsecutiveCounter:
    """The quick and the full kernel, with their working arrays."""

    def __init__(self, judge: Judge, routes: tuple[Route, ...]) -> None:
        self._judge, self._design = judge, (judge.setup, judge.formulas, routes)
        self._quick = native(_quick_kernel(*self._design), judge.backend, interleave=True)
        self._quick_work = SpanWork(judge.setup)
        self._make_room(0)

    def _make_room(self, count: int) -> None:
        self._doubts, self._left = np.zeros(1 + count, np.int64), np.zeros(1 + 2 * count, np.int64)
        lists = address(self._doubts), address(self._left)
        self._shared = (*self._judge.single_arguments, *self._judge.limits, *lists)

    @cached_property
    def _full(self) -> tuple[Callable[..., Any], FullWork]:
        kernel = native(full_kernel(*self._design), self._judge.backend, interleave=True)
        return kernel, FullWork(self._judge.setup)

    def sweep_quickly(self, first: int, got: Sequence[Bits], tally: list[int]) -> tuple[int, int]:
        """Count what the quick kernel can, and give the digest of all."""
        count = len(got[0])
        if count >= len(self._doubts):
            self._make_room(count)
        results = map(address, got)
        both: int = self._quick(
            first, count, *results, *tally, *self._shared, *self._quick_work.addresses
        )
        return divmod(both, 1 << 32)

    def finish(self, first: int, got: Sequence[Bits], tally: list[int]) -> NDArray[np.int64]:
        """Count what the quick kernel left, and give the lanes in doubt."""
        if self._left.item(0):
            kernel, work = self._full
            kernel(first, *map(address, got), *tally, *self._shared, *work.addresses)
        return self._doubts[1 : 1 + self._doubts.item(0)]

    def last_score(self, first: int, got: Sequence[Bits], tally: list[int]) -> int:
        """The score of the last of up to MAX_SPAN lanes, or TROUBLE if it gets none."""
        self.sweep_quickly(first, got, tally)
        return int(self._quick_work.troubled[LAST_SCORE])
