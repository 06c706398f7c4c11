"""Counting a span by its scores, a vector at a time: it is summed up first, and counted once."""

from typing import Any, TypeAlias

import numpy as np

from ulpcheck.formats import F32, FloatFormat
from ulpcheck.judge.compiled import address
from ulpcheck.judge.kernels.quick import (
    NOT_LEVEL,
    NOT_SCORED,
    combine_scores,
    span_scorer,
)
from ulpcheck.judge.kernels.scores import (
    HALF,
    ONE,
    TROUBLE,
    exact_magnitude,
    score_ranker,
    significand_of,
    step_counter,
)
from ulpcheck.judge.kernels.single import (
    READINGS,
    Formulas,
)
from ulpcheck.judge.kernels.sizes import single_rank
from ulpcheck.judge.kernels.verdicts import (
    Setup,
    tuple_of,
)
from ulpcheck.judge.tallying.counting import (
    Counters,
    Place,
    add_shares,
    count_bin,
    count_code,
    key_on,
    offer_witness,
    place_on,
    raise_peaks,
    raise_sizes,
    worst_error,
)
from ulpcheck.judge.tallying.lanes import aligned_rows, append
from ulpcheck.judge.tallying.tally import (
    HISTOGRAM_EDGES,
    MAX_ABSOLUTE,
    MAX_RELATIVE,
    SCORED_BINS,
    SIZES,
    Route,
)
from ulpcheck.judge.verdict import COMPARED, MISROUNDED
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
    table,
    u16,
    u32,
    u64,
)
from ulpcheck.screen.formulas.model import Kernel
from ulpcheck.screen.values import SCORE_BITS

MAX_SPAN = 4096  # The sums below do not overflow for so many.
LAST_SCORE = MAX_SPAN + 1  # After the list of lanes in trouble. The audit reads it.
# Of a span's scores: the least and the greatest; how many sizes are above 1/8, 1/4, 3/8 and 1/2;
# the sum of the sizes; and whether any is TROUBLE.
Survey: TypeAlias = tuple[i32, i32, tuple[i32, i32, i32, i32], i64, Bool]

_TROUBLE_SHARE = 5  # A span with over 2^-5 of its lanes in trouble suits the full kernel.
_GROUP = 128  # Scores are searched for trouble this many at a time.
_LARGEST = -(TROUBLE + 1)
_EIGHTH_BITS = SCORE_BITS - 3
_SINGLE_UNIT = -F32.fraction_bits - SCORE_BITS  # The exponent of a score of 1, between 1 and 2.
# In eighths of a ULP. They are read in pairs until one is above every score, as the last is.
_EDGES = table(u16, [int(edge * 8) for edge in HISTOGRAM_EDGES[1 : SCORED_BINS + 1]])


def work_type_of(setup: Setup) -> Any:
    return tuple_of(
        (
            tuple_of([Array[i32]] * setup.channels),
            Array[i64],
            tuple_of([Array[u16]] * setup.channels),
        )
    )


class SpanWork:
    """Each channel's scores, the list of lanes in trouble, and each channel's `eighths`."""

    def __init__(self, setup: Setup) -> None:
        self._scores = aligned_rows(setup.channels, MAX_SPAN, np.int32)
        self._eighths = aligned_rows(setup.channels, MAX_SPAN, np.uint16)
        self.troubled = np.zeros(LAST_SCORE + 1, np.int64)
        self.addresses = tuple(map(address, (*self._scores, self.troubled, *self._eighths)))


@helper
def _counts_above(eighths: Array[u16], count: i64, edges: Any) -> Any:
    """In 16 bits, a vector holds twice as many lanes."""
    counts = tuple(u16(0) for _ in edges)
    for i in range(count):
        above = tuple(u32(u32(eighths[i]) > u32(u16(edge))) for edge in edges)
        counts = tuple(u16(u32(own) + more) for own, more in zip(counts, above, strict=True))
    return tuple(i32(own) for own in counts)


@helper
def survey(scores: Array[i32], count: i64, eighths: Array[u16]) -> Survey:
    """It also stores each size in `eighths` of a ULP, rounded up.

    abs(TROUBLE) wraps to itself, which the mask makes 0 eighths.
    """
    least, greatest, wrapped, upper = i32(_LARGEST), i32(TROUBLE), u32(0), u32(0)
    for i in range(count):
        score, size = scores[i], u32(abs(scores[i]))
        least, greatest = min(least, score), max(greatest, score)
        wrapped += size
        upper += size >> 12
        eighths[i] = u16((size + ((1 << _EIGHTH_BITS) - 1)) >> _EIGHTH_BITS & 0xFF)
    total = (i64(upper) << 12) + i64(wrapped - (upper << 12))
    has_trouble = least == TROUBLE
    if has_trouble:
        least, troubled = i32(_LARGEST), i32(0)
        for i in range(count):
            troubled += i32(scores[i] == TROUBLE)
            least = min(least, scores[i] - 1)  # TROUBLE wraps round to the largest.
        least += 1
        total += i64(troubled) * TROUBLE
    return least, greatest, _counts_above(eighths, count, (1, 2, 3, 4)), total, has_trouble


def _size_raiser(fmt: FloatFormat) -> Kernel:
    """A helper that raises a segment's largest absolute and relative error to a span's."""
    rank_score, is_single = score_ranker(fmt), fmt == F32
    word: Any = u32 if is_single else u64

    @helper
    def bound_ranks(span: Any, got: Any, scores: Array[i32], top: i32, level: i64) -> Any:
        _, begin, count = span
        if is_single and level == NOT_LEVEL:
            # A product is the bits of size * 2^field, whose exponent runs on into the sign bit.
            product, ratio = u32(0), u32(0)
            for i in range(count):
                score = scores[i]
                size = f32(max(abs(score), i32(0)))
                magnitude = exact_magnitude(score, got[begin + i], F32)
                field = max(magnitude & F32.overflow_bits, u32(F32.min_normal_bits))
                product = max(product, bits(size) + field)
                ratio = max(ratio, bits(size / significand_of(magnitude)))
            absolute = single_rank(from_bits(product), i32(F32.emin - 1 + _SINGLE_UNIT))
            return absolute, single_rank(from_bits(ratio), i32(_SINGLE_UNIT))
        return rank_score(-top, word(level))

    @helper
    def raise_to_span(
        span: Any, got: Any, scores: Array[i32], top: i32, level: i64, sizes: Any, segment: i64
    ) -> None:
        """`top` is the largest size. Few spans may hold a record, so only those are ranked."""
        (_, begin, count), at = span, segment * SIZES
        bounds = bound_ranks(span, got, scores, top, level)
        if i64(bounds[0]) > sizes[at + MAX_ABSOLUTE] or i64(bounds[1]) > sizes[at + MAX_RELATIVE]:
            absolute, relative = i32(0), i32(0)
            for i in range(count):
                own = rank_score(scores[i], got[begin + i])
                absolute, relative = max(absolute, own[0]), max(relative, own[1])
            raise_sizes(sizes, segment, i64(absolute), i64(relative))

    return raise_to_span


@helper
def count_scores(
    counters: Counters,
    place: Place,
    eighths: Array[u16],
    count: i64,
    found: Survey,
    counts: tuple[i64, i64, i32],
) -> None:
    """`counts` says how many are scored, how many of those are misrounded, and the most steps."""
    (least, greatest), (scored, wrong, steps) = found[:2], counts
    count_code(counters, place, i64(COMPARED), scored - wrong)
    count_code(counters, place, i64(COMPARED | MISROUNDED), wrong)
    raise_peaks(counters, place, f64(least) / ONE, f64(greatest) / ONE, u64(steps))
    count_score_bins(counters, place, eighths, count, found, scored)


@helper
def count_score_bins(
    counters: Counters, place: Place, eighths: Array[u16], count: i64, found: Survey, scored: i64
) -> None:
    (least, greatest, above), remaining = found[:3], scored
    for edge, beyond in enumerate(above):
        count_bin(counters, place, edge, remaining - i64(beyond))
        remaining = i64(beyond)
    index = i64(len(above))
    while max(abs(least), abs(greatest)) > i32(_EDGES[index]) << _EIGHTH_BITS:
        lower, upper = _counts_above(eighths, count, (_EDGES[index], _EDGES[index + 1]))
        count_bin(counters, place, index, remaining - i64(lower))
        count_bin(counters, place, index + 1, i64(lower - upper))
        remaining = i64(upper)
        index += 2
    count_bin(counters, place, index, remaining)


@helper
def first_of_size(scores: Array[i32], count: i64, size: i32) -> i64:
    for group in range(0, count, _GROUP):
        found, lane = i32(_LARGEST), i32(group)
        for i in range(group, min(i64(group) + _GROUP, count)):
            found = min(found, lane if abs(scores[i]) == size else i32(_LARGEST))
            lane += 1
        if found != _LARGEST:
            return i64(found)
    return i64(_LARGEST)


def _step_summer(setup: Setup) -> Kernel:
    nearest, formats = setup.rules.rounding == "nearest", setup.signature.results
    counters = tuple(
        (place, step_counter(fmt, setup.rules))
        for place, fmt in enumerate(formats)
        if isinstance(fmt, FloatFormat)
    )

    @helper
    def sum_steps(
        verdict: int, span: Any, got: Any, parts: Any, found: Any, troubled: i64
    ) -> tuple[i64, i64, i32]:
        """A channel's counts of scored and of misrounded lanes, and its most steps."""
        _, begin, count = span
        if nearest:
            top = max(abs(found[0]), abs(found[1]))
            return count - troubled, i64(found[2][3]), (top + (HALF - 1)) >> SCORE_BITS
        # The result with the smaller error may be the one that is more steps off.
        wrong, most = i32(0), i32(0)
        for i in range(count):
            steps = i32(0)
            for place, steps_of in counters:
                if verdict in (0, place + 1):
                    score = parts[place][i]
                    own = steps_of(score, got[place][begin + i])[0]
                    steps = max(steps, i32(0) if score == TROUBLE else own)
            wrong += i32(steps != 0)
            most = max(most, steps)
        return count - troubled, i64(wrong), most

    return sum_steps


@helper
def _list_trouble(scores: Array[i32], count: i64, lanes: Array[i64]) -> Bool:
    """Returns whether the lanes in trouble are few."""
    lanes[0] = 0
    for group in range(0, count, _GROUP):
        stop, least = min(i64(group) + _GROUP, count), i32(0)
        for i in range(group, stop):
            least = min(least, scores[i])
        if least == TROUBLE:
            for i in range(group, stop):
                if scores[i] == TROUBLE:
                    append(lanes, i64(i))
            if lanes[0] > count >> _TROUBLE_SHARE:
                return False
    return True


def span_counter(
    setup: Setup,
    formulas: Formulas,
    routes: tuple[Route, ...],
    fetch: Any,
    make_scorer: Any = span_scorer,
) -> Any:
    signature, several = setup.signature, int(len(formulas) > 1)
    formats = tuple(enumerate(signature.results))
    scorers = tuple((n, make_scorer(signature, n, formulas[n], setup.rules)) for n, _ in formats)
    raisers = tuple((n, _size_raiser(fmt)) for n, fmt in formats if isinstance(fmt, FloatFormat))
    sum_steps, columns = _step_summer(setup), 1 + len(formulas)
    unflagged = tuple((route.verdict, route, n) for n, route in enumerate(routes) if not route.flag)

    @helper
    def count_span(
        span: Any,
        got: Any,
        pieces: Any,
        single: Any,
        limits: Any,
        tally: Any,
        where: Any,
        work: Any,
    ) -> Bool:
        """Count the lanes that score, and list the rest. Returns whether it did."""
        (first, begin, count), (scores, lanes, eighths), (axes, sizes, counters) = span, work, tally
        parts, sample = scores[several:], (single[0], columns, READINGS, 0)
        levels = tuple(
            score_span(span, got[n], parts[n], pieces[n], single[2][n][2], limits[n])
            for n, score_span in scorers
        )
        for level in levels:
            if level == NOT_SCORED:
                return False
        if several:
            combine_scores(count, scores[0], parts)
        found = tuple(survey(own, count, row) for own, row in zip(scores, eighths, strict=True))
        tops = tuple(max(abs(own[0]), abs(own[1])) for own in found)
        lanes[0] = 0
        if found[0][4] and not _list_trouble(scores[0], count, lanes):
            return False

        lanes[LAST_SCORE] = i64(scores[0][count - 1])
        add_shares(sizes, where[0], i64(0), found[0][3])
        for n, raise_to_span in raisers:
            if tops[n + several] > 0:
                raise_to_span(span, got[n], parts[n], tops[n + several], levels[n], sizes, where[0])
        for channel, route, index in unflagged:
            place, summary = place_on(route, *where), found[channel]
            counts = sum_steps(channel, span, got, parts, summary, lanes[0])
            count_scores(counters[index], place, eighths[channel], count, summary, counts)
            top = tops[channel]
            if f64(top) / ONE >= worst_error(counters[index], place):
                fetch(first, begin + first_of_size(scores[channel], count, top), got, single[0])
                key = key_on(single[0][0], axes, 0)
                offer_witness(counters[index], place, sample, key, i64(COMPARED), f64(top) / ONE)
        return True

    return count_span
