"""The full kernel: it judges and counts, a vector at a time, the spans that have no scores."""

from typing import Any

from ulpcheck.judge.compiled import estimator
from ulpcheck.judge.kernels.single import (
    Formulas,
    flush_retrier,
)
from ulpcheck.judge.kernels.verdicts import (
    ABSOLUTE,
    CODE,
    ERROR,
    RELATIVE,
    STEPS,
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
    append,
    locate_span,
    may_flush,
    results_type_of,
    single_type_of,
    tally_type_of,
)
from ulpcheck.judge.tallying.tally import Route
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
from ulpcheck.screen.formulas.model import Kernel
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


def full_kernel(setup: Setup, formulas: Formulas, routes: tuple[Route, ...], short: bool) -> Kernel:
    """With the `short` rule, it lists for `later` each span where that leaves any doubt."""
    signature, columns = setup.signature, 1 + len(formulas)
    estimators = tuple(
        (n, has_table(signature, n), estimator(signature, n, formula))
        for n, formula in enumerate(formulas)
    )
    judge_batch = batch_judge(setup, "short" if short else "full")
    fmt, ftz = signature.args[0], setup.rules.ftz
    retry_flushed = flush_retrier(setup, formulas) if ftz and not short else None
    results_type: Any = results_type_of(signature)
    single_type: Any = single_type_of(signature)
    tally_type: Any = tally_type_of(routes)
    limits_type: Any = setup.limits_type
    channels = tuple_of([Array[u64]] * setup.channels)
    batch_type: Any = tuple_of((Array[u64], estimates_type(signature), channels))

    @helper
    def sweep_fully(
        first: u64,
        got: results_type,
        tally: tally_type,
        single: single_type,
        limits: limits_type,
        doubts: Array[i64],
        left: Array[i64],
        later: Array[i64],
        batch: batch_type,
        patterns: Array[u64],
        work: tuple[Array[i64], Array[i64]],
    ) -> None:
        (values, estimates, verdicts), (axes, sizes, counters) = batch, tally
        later[0] = 0
        for part in range(1, left[0], 2):
            begin = left[part]
            segment, cell, _ = locate_span(first + u64(begin), first >= fmt.sign_bit, axes)
            while begin < left[part + 1]:
                count = min(left[part + 1] - begin, i64(_SPAN))
                for i in range(count):
                    values[i] = first + u64(begin + i)
                    for place, column in enumerate(got):
                        values[(1 + place) * STRIDE + i] = u64(column[begin + i])
                for n, tabled, estimate in estimators:
                    estimate(values, count, estimates[n], *((patterns, *single[2][n]) * tabled))
                unsettled = judge_batch(values, count, estimates, verdicts, limits)
                if short and (unsettled > 0 or may_flush(first + u64(begin), fmt, ftz)):
                    append(later, begin)
                    append(later, begin + count)
                    begin += count
                    continue
                if retry_flushed is not None:
                    unsettled += retry_flushed(values, count, verdicts, limits, *single)
                for n, (route, own) in enumerate(zip(routes, counters, strict=True)):
                    _count_verdicts(
                        own,
                        place_on(route, segment, cell),
                        (values, columns, count, axes),
                        verdicts[route.verdict],
                        route.flag,
                        work,
                        (sizes, segment if n == 0 else i64(-1)),
                    )
                for i in range(count if unsettled > 0 else 0):
                    if verdicts[0][i] == DOUBT:
                        append(doubts, begin + i)
                begin += count

    return sweep_fully
