"""The kernels that add a span of consecutive inputs to a tally's arrays, a vector at a time.

A span lies within one cell and one segment, so it is summed up first and counted once.
"""

from typing import Any, TypeAlias

from ulpcheck.formats import FloatFormat, Format, IntFormat
from ulpcheck.judge.kernels.scores import HALF, ONE, TROUBLE, score_ranker, significand_of
from ulpcheck.judge.kernels.sizes import single_rank
from ulpcheck.judge.kernels.verdicts import ABSOLUTE, CODE, ERROR, RELATIVE, STEPS, load_verdict
from ulpcheck.judge.tallying.counting import (
    SEGMENTS,
    SHIFT,
    Counters,
    Place,
    add_shares,
    bin_on,
    count_bin,
    count_code,
    histogram_bin,
    key_on,
    offer_witness,
    raise_peaks,
    raise_sizes,
    segment_of,
    share_of,
    worst_error,
)
from ulpcheck.judge.tallying.tally import (
    HISTOGRAM_EDGES,
    MAX_ABSOLUTE,
    MAX_RELATIVE,
    SCORED_BINS,
    SIZES,
)
from ulpcheck.judge.verdict import COMPARED, DOUBT, MISROUNDED, OUTCOME
from ulpcheck.language import (
    Array,
    Bool,
    Index,
    bits,
    f32,
    f64,
    from_bits,
    helper,
    i32,
    i64,
    table,
    u32,
    u64,
)
from ulpcheck.screen.formulas.model import Kernel
from ulpcheck.screen.values import SCORE_BITS, STRIDE

MAX_SPAN = 4096  # The sums below do not overflow for so many.
# Of a span's scores: the least and the greatest; how many sizes are above 1/8, 1/4, 3/8 and 1/2;
# the sum of the sizes; bounds on the ranks of the absolute and the relative error; and whether any
# is TROUBLE.
Survey: TypeAlias = tuple[i32, i32, tuple[i32, i32, i32, i32], i64, i32, i32, Bool]

_LARGEST = -(TROUBLE + 1)
_EIGHTH = ONE >> 3
# Padded, as they are read in pairs until one is above every score.
_EDGES = [int(edge * ONE) for edge in HISTOGRAM_EDGES[1 : SCORED_BINS + 1]]
_SCORE_EDGES = table(i32, [*_EDGES, _LARGEST, _LARGEST])
_NO_ERROR = (1 << 63) - 1
# A lane's entry holds its bin, a count of 1, and its share. A word of `bins` sums the last two.
_ONE_INPUT = 1 << 41
_BELOW_BIN = (1 << 52) - 1
BIN_COPIES = 4  # Lanes take turns among them, so that an addition need not wait for the last.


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


def score_surveyor(fmt: Format | None) -> Kernel:
    """With no format, for the worst of several results, there are no bounds on the ranks.

    abs(TROUBLE) wraps to itself, so a troubled lane's size is negative and passes no edge.
    """
    floats = fmt if isinstance(fmt, FloatFormat) else None

    @helper
    def survey(scores: Array[i32], count: i64, got: Any, begin: i64) -> Survey:
        least, greatest, largest, relative = i32(_LARGEST), i32(TROUBLE), u32(0), i32(0)
        above1, above2, above3, above4 = i32(0), i32(0), i32(0), i32(0)
        wrapped, upper = u32(0), u32(0)
        for i in range(count):
            score, size = scores[i], abs(scores[i])
            least, greatest = min(least, score), max(greatest, score)
            above1 += i32(size > _EIGHTH)
            above2 += i32(size > 2 * _EIGHTH)
            above3 += i32(size > 3 * _EIGHTH)
            above4 += i32(size > HALF)
            wrapped += u32(size)
            upper += u32(size) >> 12
            if floats is not None:
                result = got[begin + i]
                largest = max(largest, u32(result >> (floats.width - 32)) << 1)
                relative = max(relative, i32(bits(f32(size) / significand_of(result))))
        total = (i64(upper) << 12) + i64(wrapped - (upper << 12))
        has_trouble = least == TROUBLE
        if has_trouble:
            least, troubled = i32(_LARGEST), i32(0)
            for i in range(count):
                troubled += i32(scores[i] == TROUBLE)
                least = min(least, scores[i] - 1)  # TROUBLE wraps round to the largest.
            least += 1
            total += i64(troubled) * TROUBLE
        absolute = i32(0)
        if floats is not None and total > 0:
            places, top = floats.fraction_bits, f32(max(abs(least), abs(greatest)))
            ulp = max(i32(largest >> (places + 33 - floats.width)), i32(1)) + (
                floats.emin - 1 - places
            )
            absolute = single_rank(top, ulp - SCORE_BITS)
            # The exact value's significand may be a float below the result's.
            relative = single_rank(from_bits(u32(relative) + 4), i32(-places - SCORE_BITS))
        above = (above1, above2, above3, above4)
        return least, greatest, above, total, absolute, relative, has_trouble

    return survey


def size_raiser(fmt: Format) -> Kernel:
    rank_score = None if isinstance(fmt, IntFormat) else score_ranker(fmt)

    @helper
    def raise_scored_sizes(
        scores: Array[i32],
        count: i64,
        got: Any,
        begin: i64,
        found: Survey,
        sizes: Array[i64],
        segment: i64,
    ) -> None:
        """Few spans may hold a record, so only those are looked at closely."""
        known = sizes[segment * SIZES + MAX_ABSOLUTE], sizes[segment * SIZES + MAX_RELATIVE]
        if rank_score is not None and (i64(found[4]) > known[0] or i64(found[5]) > known[1]):
            absolute, relative = i32(0), i32(0)
            for i in range(count):
                own = rank_score(scores[i], got[begin + i])
                absolute, relative = max(absolute, own[0]), max(relative, own[1])
            raise_sizes(sizes, segment, i64(absolute), i64(relative))

    return raise_scored_sizes


@helper
def count_scores(
    counters: Counters,
    place: Place,
    scores: Array[i32],
    count: i64,
    found: Survey,
    counts: tuple[i64, i64, i32],
) -> None:
    """`counts` says how many are scored, how many of those are misrounded, and the most steps."""
    (least, greatest), (scored, wrong, steps) = found[:2], counts
    count_code(counters, place, i64(COMPARED), scored - wrong)
    count_code(counters, place, i64(COMPARED | MISROUNDED), wrong)
    raise_peaks(counters, place, f64(least) / ONE, f64(greatest) / ONE, u64(steps))
    count_score_bins(counters, place, scores, count, found, scored)


@helper
def count_score_bins(
    counters: Counters, place: Place, scores: Array[i32], count: i64, found: Survey, scored: i64
) -> None:
    (least, greatest, above), remaining = found[:3], scored
    for edge, beyond in enumerate(above):
        count_bin(counters, place, edge, remaining - i64(beyond))
        remaining = i64(beyond)
    index = i64(len(above))
    while max(abs(least), abs(greatest)) > _SCORE_EDGES[index]:
        lower, upper = _SCORE_EDGES[index], _SCORE_EDGES[index + 1]
        above_lower, above_upper = i32(0), i32(0)
        for i in range(count):
            above_lower += i32(abs(scores[i]) > lower)
            above_upper += i32(abs(scores[i]) > upper)
        count_bin(counters, place, index, remaining - i64(above_lower))
        count_bin(counters, place, index + 1, i64(above_lower - above_upper))
        remaining = i64(above_upper)
        index += 2
    count_bin(counters, place, index, remaining)


@helper
def first_of_size(scores: Array[i32], count: i64, size: i32) -> i64:
    found, lane = i32(_LARGEST), i32(0)
    for i in range(count):
        found = min(found, lane if abs(scores[i]) == size else i32(_LARGEST))
        lane += 1
    return i64(found)


@helper
def _rank_of_error(error: f64) -> i64:
    """An integer that orders as the error does: compilers do not vectorise a maximum of doubles."""
    size = i64(bits(abs(error)))
    return -size if error < 0 else size


@helper
def _error_of_rank(rank: i64) -> f64:
    return from_bits(u64(rank)) if rank >= 0 else -from_bits(u64(-rank))


@helper
def _offer_lane(
    counters: Counters, place: Place, batch: Any, verdicts: Array[u64], lane: i64
) -> None:
    values, columns, _, axes = batch
    sample, key = (values, columns, STRIDE, lane), key_on(values[lane], axes, 0)
    size = abs(from_bits(verdicts[ERROR * STRIDE + lane]))
    offer_witness(counters, place, sample, key, i64(verdicts[lane]), size)


@helper
def count_verdicts(
    counters: Counters,
    place: Place,
    batch: tuple[Array[u64], Index, i64, Array[u64]],
    verdicts: Array[u64],
    flag: int,
    work: tuple[Array[i64], Array[i64]],
    sizes: tuple[Array[i64], i64],
) -> None:
    """Count those verdicts of a span that have the flag, and are not in doubt.

    `batch` has the values, their rows and their count, and the axes. `work` has a word for each
    lane, and zeros for each bin. `sizes` are raised unless their segment is -1.
    """
    count, (entries, bins) = batch[2], work
    if flag:
        flags = u64(0)
        for i in range(count):
            flags |= verdicts[i]
        if flags & flag == 0:
            return
    least, greatest, steps = i64(_NO_ERROR), i64(-_NO_ERROR), u64(0)
    in_any, in_all, absolute, relative = i64(0), i64(-1), i32(0), i32(0)
    for i in range(count):
        own = load_verdict(verdicts, i)
        # Masks, since compilers turn selections of loaded values into branches.
        kept = -i64(own[CODE] & (OUTCOME | flag) == (COMPARED | flag))
        in_any, in_all = in_any | own[CODE], in_all & own[CODE]
        rank = _rank_of_error(own[ERROR]) & kept
        least = min(least, rank | (_NO_ERROR & ~kept))
        greatest = max(greatest, rank | (-_NO_ERROR & ~kept))
        steps = max(steps, own[STEPS] & u64(kept))
        absolute = max(absolute, i32(own[ABSOLUTE] & kept))
        relative = max(relative, i32(own[RELATIVE] & kept))
        size = abs(own[ERROR])
        entries[i] = ((histogram_bin(size) << 52) + _ONE_INPUT + share_of(size)) & kept

    # Each code that occurs has the bits that all have, and some subset of those that vary.
    varying = subset = in_any ^ in_all
    left = count
    while left > 0:
        code, alike, subset = in_all | subset, count, (subset - 1) & varying
        if varying != 0:
            alike = i64(0)
            for i in range(count):
                alike += i64(i64(verdicts[i]) == code)
        left -= alike
        if alike > 0 and code != DOUBT and code & flag == flag:
            count_code(counters, place, code, alike)
            if (code & ~MISROUNDED) > COMPARED:
                first, last = i64(0), count - 1
                while i64(verdicts[first]) != code:
                    first += 1
                while i64(verdicts[last]) != code:
                    last -= 1
                _offer_lane(counters, place, batch, verdicts, first)
                _offer_lane(counters, place, batch, verdicts, last)
    if least == _NO_ERROR:
        return

    top = max(abs(least), abs(greatest))
    lowest = histogram_bin(_error_of_rank(max(least, -greatest, i64(0))))
    highest = histogram_bin(_error_of_rank(top))
    if lowest == highest:
        total = i64(0)
        for i in range(count):
            total += entries[i] & _BELOW_BIN
        bins[lowest * BIN_COPIES] = total
    else:
        for i in range(count):
            bins[(entries[i] >> 52) * BIN_COPIES + (i & (BIN_COPIES - 1))] += (
                entries[i] & _BELOW_BIN
            )
    for index in range(lowest, highest + 1):
        total = i64(0)
        for copy in range(index * BIN_COPIES, (index + 1) * BIN_COPIES):
            total += bins[copy]
            bins[copy] = 0
        count_bin(counters, place, index, total // _ONE_INPUT)
        if sizes[1] >= 0:
            add_shares(*sizes, i64(index), total & (_ONE_INPUT - 1))
    if sizes[1] >= 0:
        raise_sizes(*sizes, i64(absolute), i64(relative))

    raise_peaks(counters, place, _error_of_rank(least), _error_of_rank(greatest), steps)
    if _error_of_rank(top) >= worst_error(counters, place):
        found, lane = i32(_LARGEST), i32(0)
        for i in range(count):
            size_bits = i64(verdicts[ERROR * STRIDE + i]) & _NO_ERROR
            counted = entries[i] != 0
            found = min(found, lane if size_bits == top and counted else i32(_LARGEST))
            lane += 1
        _offer_lane(counters, place, batch, verdicts, i64(found))
