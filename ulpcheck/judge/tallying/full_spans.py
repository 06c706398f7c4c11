"""The full kernel: it judges and counts, a vector at a time, the spans that have no scores."""

from typing import Any

import numpy as np

from ulpcheck.formats import F32, Signature
from ulpcheck.judge.compiled import address, estimator
from ulpcheck.judge.kernels.single import (
    Formulas,
    flush_retrier,
    memory_word,
)
from ulpcheck.judge.kernels.verdicts import (
    ABSOLUTE,
    CODE,
    ERROR,
    RELATIVE,
    STEPS,
    VERDICT_ROWS,
    Setup,
    batch_judge,
    estimates_type,
    load_verdict,
    tuple_of,
)
from ulpcheck.judge.tallying.counting import (
    Counters,
    Place,
    add_shares,
    count_bin,
    count_code,
    histogram_bin,
    key_on,
    offer_witness,
    place_on,
    raise_peaks,
    raise_sizes,
    share_of,
    worst_error,
)
from ulpcheck.judge.tallying.lanes import (
    aligned_rows,
    append,
    results_type_of,
    single_type_of,
    stretch_finder,
    tally_type_of,
)
from ulpcheck.judge.tallying.short_spans import (
    SLOT_WORDS,
    short_counter,
    short_work_type,
    slot_emptier,
)
from ulpcheck.judge.tallying.tally import BINS, Route
from ulpcheck.judge.verdict import COMPARED, DOUBT, MISROUNDED, OUTCOME
from ulpcheck.language import (
    Array,
    Index,
    bits,
    f64,
    from_bits,
    helper,
    i32,
    i64,
    u64,
)
from ulpcheck.screen.estimates import Piece, piece_evaluator, store
from ulpcheck.screen.formulas.model import Formula, Kernel
from ulpcheck.screen.pieces import CONSTANT, FORMULA, LINE, PLATEAU, POLYNOMIAL, tier_of
from ulpcheck.screen.tables import has_table
from ulpcheck.screen.values import STRIDE

_SPAN = 512  # Its values, estimates and verdicts stay in the L1 cache.
_LAST_LANE = (1 << 31) - 1
_NO_ERROR = (1 << 63) - 1
# A lane's entry holds its bin, a count of 1, and its share. A word of `bins` sums the last two.
_ONE_INPUT = 1 << 41
_BELOW_BIN = (1 << 52) - 1
BIN_COPIES = 4  # Lanes take turns among them, so that an addition need not wait for the last.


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
def _count_verdicts(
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
        found, lane = i32(_LAST_LANE), i32(0)
        for i in range(count):
            size_bits = i64(verdicts[ERROR * STRIDE + i]) & _NO_ERROR
            counted = entries[i] != 0
            found = min(found, lane if size_bits == top and counted else i32(_LAST_LANE))
            lane += 1
        _offer_lane(counters, place, batch, verdicts, i64(found))


def _span_estimator(signature: Signature, result: int, formula: Formula | None) -> Kernel:
    """As `compiled.estimator`, for a span that lies within the piece that it is given."""
    evaluate = piece_evaluator(tier_of(signature), formula)
    kinds = (CONSTANT, LINE, POLYNOMIAL, PLATEAU, *([FORMULA] if formula else []))
    by_formula = None if has_table(signature, result) else estimator(signature, result, formula)
    word = memory_word(signature)

    @helper
    def estimate_span(span: Any, piece: Piece, rows: Array[f64], values: Any, into: Any) -> None:
        (first, begin, count), (found, at, middle, _) = span, piece
        if by_formula is not None:
            for i in range(count):
                values[i] = first + u64(begin + i)
            by_formula(values, count, into)
            return
        for kind in kinds:
            if found == kind:
                pattern = word(first) + word(begin)
                for i in range(count):
                    # A formula reads only a pattern's own bits, and a polynomial 64.
                    own = u64(pattern) if kind == FORMULA else first + u64(begin + i)
                    store(into, i, evaluate(kind, own, middle, rows, at))
                    pattern += 1

    return estimate_span


def _span_judge(setup: Setup, formulas: Formulas, routes: tuple[Route, ...]) -> Kernel:
    judge_batch, columns = batch_judge(setup), 1 + len(formulas)
    retry_flushed = flush_retrier(setup, formulas) if setup.rules.ftz else None

    @helper
    def judge_span(
        span: Any,
        got: Any,
        tally: Any,
        where: Any,
        single: Any,
        limits: Any,
        doubts: Array[i64],
        batch: Any,
        work: Any,
    ) -> None:
        """Count a span by the rules, and list its lanes in doubt."""
        (first, begin, count), (values, estimates, verdicts), (axes, sizes, counters) = (
            span,
            batch,
            tally,
        )
        for i in range(count):
            values[i] = first + u64(begin + i)
            for place, column in enumerate(got):
                values[(1 + place) * STRIDE + i] = u64(column[begin + i])
        unsettled = judge_batch(values, count, estimates, verdicts, limits)
        if retry_flushed is not None:
            unsettled += retry_flushed(values, count, verdicts, limits, *single)
        for n, (route, own) in enumerate(zip(routes, counters, strict=True)):
            _count_verdicts(
                own,
                place_on(route, *where),
                (values, columns, count, axes),
                verdicts[route.verdict],
                route.flag,
                work,
                (sizes, where[0] if n == 0 else i64(-1)),
            )
        for i in range(count if unsettled > 0 else 0):
            if verdicts[0][i] == DOUBT:
                append(doubts, begin + i)

    return judge_span


def full_kernel(setup: Setup, formulas: Formulas, routes: tuple[Route, ...]) -> Kernel:
    signature = setup.signature
    fmt, find_stretch = signature.args[0], stretch_finder(signature)
    estimators = tuple((n, _span_estimator(signature, n, own)) for n, own in enumerate(formulas))
    judge_span, empty_slots = _span_judge(setup, formulas, routes), slot_emptier(routes)
    add_span = short_counter(setup, routes) if fmt == F32 else None
    results_type: Any = results_type_of(signature)
    single_type: Any = single_type_of(signature)
    tally_type: Any = tally_type_of(routes)
    limits_type: Any = setup.limits_type
    channels = tuple_of([Array[u64]] * setup.channels)
    batch_type: Any = tuple_of((Array[u64], estimates_type(signature), channels))
    short_type: Any = short_work_type(setup)

    @helper
    def sweep_fully(
        first: u64,
        got: results_type,
        tally: tally_type,
        single: single_type,
        limits: limits_type,
        doubts: Array[i64],
        left: Array[i64],
        batch: batch_type,
        work: tuple[Array[i64], Array[i64]],
        short_work: short_type,
    ) -> None:
        """`left` lists where parts begin and end. Each lies within one stretch."""
        for part in range(1, left[0], 2):
            begin, end = left[part], left[part + 1]
            where, pieces, _ = find_stretch(first + u64(begin), tally[0], single[2])
            spans = (end - begin + _SPAN - 1) // _SPAN
            for turn in range(spans):
                # The last goes first, so that an error that only grows sets few records.
                start = begin + _SPAN * (i64(turn) - 1 if turn > 0 else spans - 1)
                span = (first, start, min(end - start, i64(_SPAN)))
                for n, estimate in estimators:
                    estimate(span, pieces[n], single[2][n][2], batch[0], batch[1][n])
                if add_span is None or not add_span(
                    span, got, batch[1], limits, tally, where, short_work
                ):
                    judge_span(span, got, tally, where, single, limits, doubts, batch, work)
            if add_span is not None:
                empty_slots(short_work[2], tally, where)

    return sweep_fully


class FullWork:
    """The full kernel's working arrays."""

    def __init__(self, setup: Setup) -> None:
        # The values, the estimates, the verdicts, the lanes' entries and the bins; then the short
        # rule's rows.
        results, channels = len(setup.moduli), setup.channels
        heights = [
            1 + results,
            *[4] * results,
            *[VERDICT_ROWS] * channels,
            *[1] * (4 + 3 * channels),
        ]
        assert BINS * BIN_COPIES <= STRIDE
        self._rows = np.split(
            aligned_rows(sum(heights), STRIDE, np.uint64), np.cumsum(heights[:-1])
        )
        self._slots = aligned_rows(channels, SLOT_WORDS, np.uint64)
        self.addresses = tuple(map(address, (*self._rows, *self._slots)))
