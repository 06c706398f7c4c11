"""Counting a span of f32 inputs by the short rule, if that only adds to a tally's counts.

Few spans hold a record, a witness or a doubt, and those are left whole to the rules. Each input of
the others is added to a *slot*, which stands for a verdict's code and a quarter of a binade of
errors. Every edge of the histogram is an edge of those quarters.
"""

from typing import Any, TypeAlias

from ulpcheck.formats import F32, IntFormat
from ulpcheck.functions.model import SHADERS
from ulpcheck.judge.kernels.large_errors import LEAST_NORMAL_SIZE, short_judge
from ulpcheck.judge.kernels.limits import KernelLimits, limit_finder
from ulpcheck.judge.kernels.rules import integer_rule
from ulpcheck.judge.kernels.sizes import bound_of
from ulpcheck.judge.kernels.verdicts import (
    ABSOLUTE,
    CODE,
    ERROR,
    RELATIVE,
    STEPS,
    Setup,
    tuple_of,
    worst_of,
)
from ulpcheck.judge.tallying.counting import (
    Counters,
    Place,
    add_shares,
    count_bin,
    count_code,
    histogram_bin,
    key_on,
    place_on,
    share_of,
    worst_error,
)
from ulpcheck.judge.tallying.lanes import may_flush
from ulpcheck.judge.tallying.span_limits import has_uneven_limits, zone_tester
from ulpcheck.judge.tallying.tally import (
    CELL_HIGHS,
    CELL_PEAKS,
    CELL_WITNESSES,
    CELL_WITNESSES_AT,
    FIRST_OVER_LIMIT,
    MAX_ABSOLUTE,
    MAX_RELATIVE,
    SIZES,
    Route,
)
from ulpcheck.judge.verdict import (
    COMPARED,
    DOUBT,
    INF,
    MISROUNDED,
    NAN,
    OUTCOME,
    OVER_LIMIT,
    SKIPPED,
    ZERO_SIGN,
)
from ulpcheck.language import (
    Array,
    Bool,
    Index,
    bits,
    f64,
    fma,
    from_bits,
    helper,
    i32,
    i64,
    u32,
    u64,
)
from ulpcheck.screen.estimates import load
from ulpcheck.screen.formulas.estimate import UNDEFINED
from ulpcheck.screen.formulas.model import Kernel
from ulpcheck.screen.values import STRIDE

_Verdicts: TypeAlias = tuple[Array[i32], Array[f64], Array[u32]]  # Codes, errors and steps.

_SHORT_CODES = 32  # The short rule gives no FLUSHED.
_QUARTER_BITS = 11  # No error of an f32 or of an integer reaches 2^280 ULP.
_QUARTERS = (1 << _QUARTER_BITS) - 1
_SLOTS = _SHORT_CODES << _QUARTER_BITS
_EIGHTH = (1023 - 3) << 2  # The leading bits of 1/8, which is the top of quarter 0.
# A slot sums a count and shares, which are below 2^32 each. So it holds a stretch.
_ONE_INPUT = 1 << 47
# After a channel's slots: the OR of the numbers of those in use, and a bit for each code in use.
_IN_ANY, _CODES, SLOT_WORDS = range(_SLOTS, _SLOTS + 3)


def _codes_with(mask: int, value: int) -> int:
    """A bit for each code that has this value under the mask."""
    return sum(1 << code for code in range(_SHORT_CODES) if code & mask == value)


@helper
def _slot_of(code: i64, size: f64) -> u64:
    """A mismatch may come with any size, and then goes to any of its code's slots."""
    below = max(i64(bits(size)), i64(_EIGHTH << 50)) + (((1 - _EIGHTH) << 50) - 1)
    return u64(code) << _QUARTER_BITS | u64(below) >> 50 & _QUARTERS


@helper
def _records(counters: Counters, place: Place, columns: Index, pattern: u64) -> Any:
    """The least and greatest error, and most steps, that change nothing from this pattern on."""
    (_, peaks, highs, witnesses), (slot, cell) = counters, place
    least, greatest = -peaks[(slot + cell) * CELL_PEAKS], peaks[(slot + cell) * CELL_PEAKS + 1]
    row = slot * (CELL_WITNESSES_AT + CELL_WITNESSES) + CELL_WITNESSES_AT + cell * CELL_WITNESSES
    most = worst_error(counters, place)
    if witnesses[row * columns] > pattern:  # An equal error would then take its place.
        most = most * (1 - 2.0**-52) - 2.0**-30
    return max(least, -most), min(greatest, most), highs[slot * (1 + CELL_HIGHS)]


@helper
def _has_witnesses(
    counters: Counters, place: Place, columns: Index, ends: Any, axes: Array[u64], codes: u32
) -> Bool:
    """Whether inputs between two patterns, with these codes, change no example of a fault."""
    (_, _, highs, witnesses), (slot, cell) = counters, place
    keys = key_on(ends[0], axes, 0), key_on(ends[1], axes, 0)
    first = slot * (CELL_WITNESSES_AT + CELL_WITNESSES)
    row, known = first + CELL_WITNESSES_AT + cell * CELL_WITNESSES, True
    if codes & _codes_with(OVER_LIMIT, OVER_LIMIT) != 0:
        known = bool(witnesses[(first + FIRST_OVER_LIMIT) * columns] < ends[0])
    for outcome in (ZERO_SIGN, INF, NAN):
        at = slot + (slot + cell) * CELL_HIGHS + 2 * (outcome - ZERO_SIGN)
        if codes & _codes_with(OUTCOME, outcome) != 0:
            known = known and bool(witnesses[(row + (outcome - COMPARED)) * columns] < ends[0])
            known = known and bool(~highs[at + 1] < min(*keys) and highs[at + 2] > max(*keys))
    return bool(known)


def _float_judge(setup: Setup) -> Kernel:
    judge_shortly, is_even = short_judge(setup.rules), _is_even(setup)
    find_limits = limit_finder(setup.rules.thresholds.zones, (F32,), F32)

    @helper
    def judge_floats(
        span: Any, got: Any, estimates: Any, given: KernelLimits, ranks: Any, into: _Verdicts
    ) -> Bool:
        """Returns whether no absolute or relative error is above these ranks."""
        (first, begin, count), (codes, errors, steps) = span, into
        absolute, relative, records = bound_of(ranks[0]), bound_of(ranks[1]), i64(0)
        limits = find_limits((first + u64(begin),), given)
        for i in range(count):
            if not is_even:
                limits = find_limits((first + u64(begin + i),), given)
            code, error, own, per_ulp, size = judge_shortly(
                got[begin + i], load(estimates, i), limits
            )
            codes[i], errors[i], steps[i] = code, error, own
            distance = fma(abs(error), 0.0, abs(error))  # An infinity becomes a NaN.
            # Both tests are exact, so an error that equals a record is not refused.
            is_record = size >= LEAST_NORMAL_SIZE and fma(relative, size, -distance) < 0
            records |= i64(is_record or distance > absolute * per_ulp)
        return bool(records == 0)

    return judge_floats


def _integer_judge(setup: Setup, fmt: IntFormat, modulus: int) -> Kernel:
    rule = integer_rule(fmt, setup.rules, modulus)
    find_limits = limit_finder(setup.rules.thresholds.zones, (F32,), fmt)

    @helper
    def judge_integers(
        span: Any, got: Any, estimates: Any, given: KernelLimits, ranks: Any, into: _Verdicts
    ) -> Bool:
        """It also returns False if some count of steps needs over 32 bits."""
        (first, begin, count), (codes, errors, steps), records = span, into, i64(0)
        defined = u64(0)
        for i in range(count):
            defined |= estimates[STRIDE + i] ^ u64(UNDEFINED)
        if defined == 0:  # As for two fifths of lrint's inputs, which are out of its range.
            for i in range(count):
                codes[i], errors[i], steps[i] = i32(SKIPPED), f64(0.0), u32(0)
            return True
        for i in range(count):
            estimate = estimates[i], i64(estimates[STRIDE + i])
            limits = find_limits((first + u64(begin + i),), given)
            found = rule(u64(got[begin + i]), estimate, i64(0), limits)
            codes[i], errors[i], steps[i] = i32(found[CODE]), found[ERROR], u32(found[STEPS])
            records |= (ranks[0] - found[ABSOLUTE]) | (ranks[1] - found[RELATIVE])
            records |= -i64(found[STEPS] >> 32)
        return records >= 0

    return judge_integers


def _is_even(setup: Setup) -> bool:
    """Whether the limits are the same throughout a zone."""
    zones = setup.rules.thresholds.zones
    return not has_uneven_limits(setup) and not any(float(zone.growth) for zone in zones)


@helper
def _combine(count: i64, headline: _Verdicts, parts: Any) -> None:
    for i in range(count):
        each = tuple(
            (i64(c[i]), errors[i], u64(steps[i]), i64(0), i64(0)) for c, errors, steps in parts
        )
        worst = worst_of(each)
        headline[0][i], headline[1][i], headline[2][i] = (
            i32(worst[CODE]),
            worst[ERROR],
            u32(worst[STEPS]),
        )


@helper
def _codes_in(codes: Array[i32], count: i64) -> u32:
    found = u32(0)
    for i in range(count):
        found |= u32(1) << (u32(codes[i]) & (_SHORT_CODES - 1))
    return found


@helper
def _is_within(verdicts: _Verdicts, count: i64, flag: int, records: Any) -> Bool:
    (codes, errors, steps), (least, greatest, most_steps) = verdicts, records
    beyond, most = u32(0), u32(0)
    for i in range(count):
        kept = -u32(codes[i] & (OUTCOME | flag) == (COMPARED | flag))
        error = errors[i]
        most = max(most, steps[i] & kept)
        beyond |= u32((bits(error - least) | bits(greatest - error)) >> 32) & kept
    return bool(beyond < F32.sign_bit and u64(most) <= most_steps)


@helper
def _add_to_slots(slots: Array[u64], verdicts: _Verdicts, count: i64, rows: Any) -> None:
    (codes, errors, _), (numbers, entries) = verdicts, rows
    in_any, in_all, total = u64(0), ~u64(0), u64(0)
    for i in range(count):
        size = abs(errors[i])
        number, entry = _slot_of(i64(codes[i]), size), _ONE_INPUT + u64(share_of(size))
        numbers[i], entries[i] = number, entry
        in_any, in_all, total = in_any | number, in_all & number, total + entry
    slots[_IN_ANY] |= in_any
    if in_any == in_all:  # Each addition would wait for the last.
        slots[i64(in_any)] += total
    else:
        for i in range(count):
            slots[i64(numbers[i])] += entries[i]


def short_work_type(setup: Setup) -> Any:
    """Each channel's verdicts, two rows of words, and each channel's slots."""
    verdicts, slots = (tuple_of([own] * setup.channels) for own in (_Verdicts, Array[u64]))
    return tuple_of((verdicts, tuple[Array[u64], Array[u64]], slots))


def short_counter(setup: Setup, routes: tuple[Route, ...]) -> Kernel:
    results = zip(setup.signature.results, setup.moduli, strict=True)
    judges = tuple(
        (
            n,
            _integer_judge(setup, fmt, modulus)
            if isinstance(fmt, IntFormat)
            else _float_judge(setup),
        )
        for n, (fmt, modulus) in enumerate(results)
    )
    columns, several = 1 + len(judges), int(len(judges) > 1)
    in_one_zone, rules = zone_tester(setup), setup.rules
    refused = _codes_with(OUTCOME, DOUBT)
    if rules.ignores_flushed_sign:  # The rules may excuse these.
        refused |= _codes_with(OUTCOME, ZERO_SIGN)
        if rules.dialect in SHADERS:
            refused = _codes_with(0, 0) - _codes_with(~MISROUNDED, COMPARED)

    @helper
    def add_span(
        span: Any, got: Any, estimates: Any, limits: Any, tally: Any, where: Any, work: Any
    ) -> Bool:
        """Returns whether it added the span to the slots."""
        (first, begin, count), (axes, sizes, counters), (verdicts, rows, slots) = span, tally, work
        ends = first + u64(begin), first + u64(begin + count - 1)
        if may_flush(ends[0], F32, rules.ftz) or not in_one_zone(*ends):
            return False
        ranks = sizes[where[0] * SIZES + MAX_ABSOLUTE], sizes[where[0] * SIZES + MAX_RELATIVE]
        for n, judge in judges:
            if not judge(span, got[n], estimates[n], limits[n], ranks, verdicts[several + n]):
                return False
        if several:
            _combine(count, verdicts[0], verdicts[1:])
        codes = tuple(_codes_in(each[0], count) for each in verdicts)
        for each in codes:
            if each & refused != 0:
                return False
        for route, arrays in zip(routes, counters, strict=True):
            place, taken = (
                place_on(route, *where),
                codes[route.verdict] & _codes_with(route.flag, route.flag),
            )
            if taken != 0:
                records = _records(arrays, place, columns, ends[0])
                known = _has_witnesses(arrays, place, columns, ends, axes, taken)
                if not (known and _is_within(verdicts[route.verdict], count, route.flag, records)):
                    return False
        for channel, own_slots in enumerate(slots):
            _add_to_slots(own_slots, verdicts[channel], count, rows)
            own_slots[_CODES] |= u64(codes[channel])
        return True

    return add_span


def slot_emptier(routes: tuple[Route, ...]) -> Kernel:
    @helper
    def empty_slots(slots: Any, tally: Any, where: Any) -> None:
        """Move their counts to the tally."""
        _, sizes, counters = tally
        for channel, own in enumerate(slots):
            for code in range(_SHORT_CODES):
                is_used = own[_CODES] >> u64(code) & 1 != 0
                for quarter in range(i64(own[_IN_ANY] & _QUARTERS) + 1 if is_used else 0):
                    total = i64(own[(code << _QUARTER_BITS) + quarter])
                    if total == 0:
                        continue
                    own[(code << _QUARTER_BITS) + quarter] = 0
                    count, index = (
                        total // _ONE_INPUT,
                        histogram_bin(from_bits(u64(quarter + _EIGHTH) << 50)),
                    )
                    if channel == 0 and code & OUTCOME == COMPARED:
                        add_shares(sizes, where[0], index, total & (_ONE_INPUT - 1))
                    for route, arrays in zip(routes, counters, strict=True):
                        if route.verdict == channel and code & route.flag == route.flag:
                            count_code(arrays, place_on(route, *where), i64(code), count)
                            if code & OUTCOME == COMPARED:
                                count_bin(arrays, place_on(route, *where), index, count)
            own[_IN_ANY], own[_CODES] = 0, 0

    return empty_slots
