"""The kernels that judge and tally consecutive f32 or f64 inputs, with no Python between spans.

A *stretch* of a block lies within one piece of each table, one cell and one segment. The quick
kernel hashes each stretch, and then takes the first of these ways that suits it:

- Where the exact value is a constant or a line and the results follow it, three inputs stand for
  all of them.
- Otherwise it scores a span at a time, and gives each lane scored TROUBLE to the rules.
- Where that would be many lanes, it leaves the rest of the stretch to the full kernel. That
  judges a vector at a time: by the short rule where it can, and else by the rules.

Both list the lanes that the rules leave in doubt. A list has its length first.
"""

from typing import Any

from ulpcheck.formats import F32, F64, FloatFormat, IntFormat, Signature
from ulpcheck.judge.compiled import estimator
from ulpcheck.judge.kernels.quick import combine_scores, pattern_at, span_scorer
from ulpcheck.judge.kernels.scores import HALF, ONE, TROUBLE, step_counter
from ulpcheck.judge.kernels.single import (
    READINGS,
    Formulas,
    Table,
    flush_retrier,
    input_judge,
    memory_word,
)
from ulpcheck.judge.kernels.verdicts import (
    ABSOLUTE,
    CODE,
    ERROR,
    STEPS,
    Setup,
    batch_judge,
    estimates_type,
    tuple_of,
)
from ulpcheck.judge.tallying.counting import (
    Counters,
    add_shares,
    count_sizes,
    count_verdict,
    key_on,
    offer_witness,
    place_on,
    worst_error,
)
from ulpcheck.judge.tallying.digest import canonical, count_from, hash_counted, hash_results
from ulpcheck.judge.tallying.span_counting import (
    MAX_SPAN,
    count_scores,
    count_verdicts,
    first_of_size,
    locate_span,
    score_surveyor,
    size_raiser,
)
from ulpcheck.judge.tallying.tally import Route
from ulpcheck.judge.verdict import COMPARED, DOUBT, OUTCOME
from ulpcheck.language import Array, Bool, f64, helper, i32, i64, u32, u64
from ulpcheck.screen.estimates import piece_finder
from ulpcheck.screen.formulas.model import Kernel
from ulpcheck.screen.pieces import CONSTANT, FORMULA, LINE, tier_of
from ulpcheck.screen.tables import has_table
from ulpcheck.screen.values import SCORE_BITS, STRIDE, decoder

_STRETCH = 1 << 15  # Its results stay in the L2 cache.
_LEAST_UNIFORM = 16
_TROUBLE_SHARE = 5  # A span with over 2^-5 of its lanes in trouble suits the full kernel.
_GROUP = 128  # Scores are searched for trouble this many at a time.
LAST_SCORE = MAX_SPAN + 1  # After the list of lanes in trouble. The audit reads it.
_FULL_SPAN = 512  # Its values, estimates and verdicts stay in the L1 cache.


def is_supported(signature: Signature) -> bool:
    fmt = signature.args[0]
    results_fit = all(
        own == fmt or (isinstance(own, IntFormat) and own.width >= 32) for own in signature.results
    )
    return signature.args in ((F32,), (F64,)) and results_fit


def results_type_of(signature: Signature) -> Any:
    return tuple_of(Array[u64] if fmt.width == 64 else Array[u32] for fmt in signature.results)


@helper
def append(items: Array[i64], item: i64) -> None:
    items[0] += 1
    items[items[0]] = item


@helper
def _may_flush(pattern: u64, fmt: Any, ftz: Any) -> Bool:
    return bool(ftz and pattern & (fmt.sign_bit - 1) < fmt.min_normal_bits)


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
    spans = [span for zone in setup.rules.thresholds.zones for span in zone.spans]
    zone_ends = tuple(sorted({abs(end) for span in spans for end in (span.low, span.high) if end}))
    scattered = any(span.fraction is not None for span in spans)
    decode = decoder(setup.signature.args[0])

    @helper
    def count_uniform(
        span: Any, got: Any, single: Any, limits: Any, tally: Any, where: Any
    ) -> Bool:
        """Count a stretch whose results and exact values are both lines, if its ends agree.

        The error is then a line too, and so are the limits, unless a zone ends on the way. The
        first lane is judged apart, as its exact value may lie just below a power of two.
        """
        first, begin, count = span
        last, alike = begin + count - 1, True
        least, greatest = tuple(
            abs(decode(pattern_at(first, n, strided))) for n in (begin + 1, last)
        )
        for zone_end in zone_ends:
            alike = alike and not least <= zone_end <= greatest
        for column, fmt in zip(got, formats, strict=True):
            if isinstance(fmt, FloatFormat):
                ends = canonical(column[begin + 1], fmt), canonical(column[last], fmt)
                alike = alike and (ends[0] ^ ends[1]) >> fmt.fraction_bits == 0
        at_first = judge_lane(first, begin, got, single, limits)
        at_second = judge_lane(first, begin + 1, got, single, limits)
        at_last = judge_lane(first, last, got, single, limits)
        for one, other in zip(at_second, at_last, strict=True):
            for part in (CODE, ERROR, STEPS, ABSOLUTE):
                alike = alike and one[part] == other[part]
            if scattered:  # A zone may then hold any input, and only right results pass them all.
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
def list_trouble(scores: Array[i32], count: i64, lanes: Array[i64]) -> Bool:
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
    setup: Setup, formulas: Formulas, routes: tuple[Route, ...], fetch: Any, strided: bool = False
) -> Any:
    signature, several = setup.signature, int(len(formulas) > 1)
    scorers = tuple(
        (place, span_scorer(signature, place, formula, setup.rules, strided), size_raiser(fmt))
        for place, (fmt, formula) in enumerate(zip(signature.results, formulas, strict=True))
    )
    surveyors = tuple(map(score_surveyor, [None] * several + [*signature.results]))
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
        (first, begin, count), (scores, lanes), (axes, sizes, counters) = span, work, tally
        parts, sample = scores[several:], (single[0], columns, READINGS, 0)
        for n, score_span, _ in scorers:
            if not score_span(span, got[n], parts[n], pieces[n], single[2][n][2], limits[n]):
                return False
        if several:
            combine_scores(count, scores[0], parts)
        found = tuple(
            survey(own, count, column, begin)
            for survey, own, column in zip(surveyors, scores, got[:several] + got, strict=True)
        )
        lanes[0] = 0
        if found[0][6] and not list_trouble(scores[0], count, lanes):
            return False

        lanes[LAST_SCORE] = i64(scores[0][count - 1])
        add_shares(sizes, where[0], i64(0), found[0][3])
        for n, _, raise_sizes in scorers:
            raise_sizes(parts[n], count, got[n], begin, found[n + several], sizes, where[0])
        for channel, route, index in unflagged:
            place, summary = place_on(route, *where), found[channel]
            counts = sum_steps(channel, span, got, parts, summary, lanes[0])
            count_scores(counters[index], place, scores[channel], count, summary, counts)
            top = max(abs(summary[0]), abs(summary[1]))
            if f64(top) / ONE >= worst_error(counters[index], place):
                fetch(first, begin + first_of_size(scores[channel], count, top), got, single[0])
                key = key_on(single[0][0], axes, 0)
                offer_witness(counters[index], place, sample, key, i64(COMPARED), f64(top) / ONE)
        return True

    return count_span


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


def single_type_of(signature: Signature) -> Any:
    """What `input_judge` takes: its words, its memory and the tables."""
    tables = tuple_of(Table for _ in signature.results)
    return tuple_of((Array[u64], Array[memory_word(signature)], tables))  # type: ignore[misc]


def tally_type_of(routes: tuple[Route, ...]) -> Any:
    return tuple_of((Array[u64], Array[i64], tuple_of(Counters for _ in routes)))


def quick_kernel(setup: Setup, formulas: Formulas, routes: tuple[Route, ...]) -> Kernel:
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
        begin, sum_a, sum_b = i64(0), u32(0), u32(0)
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
            may_flush = _may_flush(pattern, fmt, ftz)
            if uniform and end - begin >= _LEAST_UNIFORM and not may_flush:
                done = count_uniform(stretch, got, single, limits, tally, where)
                begin = end if done else begin
            while begin < end and not may_flush:
                span = (first, begin, min(end - begin, i64(MAX_SPAN)))
                if not count_span(span, got, pieces, single, limits, tally, where, work):
                    break
                for n in range(work[1][0]):
                    found = judge_lane(first, begin + work[1][1 + n], got, single, limits)
                    if (found[0][CODE] & OUTCOME) == DOUBT:
                        append(doubts, begin + work[1][1 + n])
                    else:
                        count_lane(single[0], found, i64(1), tally, where)
                begin += span[2]
            if begin < end:
                append(left, begin)
                append(left, end)
            begin = end
        return u64(sum_a) << 32 | u64(sum_b)

    return sweep_quickly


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
                count = min(left[part + 1] - begin, i64(_FULL_SPAN))
                for i in range(count):
                    values[i] = first + u64(begin + i)
                    for place, column in enumerate(got):
                        values[(1 + place) * STRIDE + i] = u64(column[begin + i])
                for n, tabled, estimate in estimators:
                    estimate(values, count, estimates[n], *((patterns, *single[2][n]) * tabled))
                unsettled = judge_batch(values, count, estimates, verdicts, limits)
                if short and (unsettled > 0 or _may_flush(first + u64(begin), fmt, ftz)):
                    append(later, begin)
                    append(later, begin + count)
                    begin += count
                    continue
                if retry_flushed is not None:
                    unsettled += retry_flushed(values, count, verdicts, limits, *single)
                for n, (route, own) in enumerate(zip(routes, counters, strict=True)):
                    count_verdicts(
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
