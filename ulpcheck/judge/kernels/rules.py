"""The rules of measurement, applied to a screen's estimate. `judge/rules.py` is the exact twin.

Everything is first scaled to ULPs and to a positive exact value, which then is size + tail, within
a radius. Each test subtracts the large, exactly known parts before it adds the tail, so an error
of 1 + 1e-34 differs from 1. A test that the radius could tip gives DOUBT.
"""

import math
import sys
from typing import TypeAlias

from ulpcheck.formats import FloatFormat, IntFormat, RecodedFormat
from ulpcheck.judge.kernels.dialects import with_excuses
from ulpcheck.judge.kernels.limits import (
    ABSOLUTE,
    EITHER_NEIGHBOUR,
    MOST_STEPS,
    RELATIVE,
    STEPS,
    ULP,
    ULP_SLACK,
    KernelLimits,
    either,
)
from ulpcheck.judge.kernels.recoding import recoded_rule
from ulpcheck.judge.kernels.sizes import rank
from ulpcheck.judge.rules import has_wide_band, twin_rules
from ulpcheck.judge.verdict import (
    COMPARED,
    DOUBT,
    FLUSHED,
    INF,
    MISROUNDED,
    NAN,
    OUTCOME,
    OVER_LIMIT,
    OVERFLOW_BAND,
    SKIPPED,
    ZERO_SIGN,
    Rules,
    Thresholds,
)
from ulpcheck.language import Bool, bits, f64, from_bits, helper, i64, isnan, rint, u64
from ulpcheck.screen.formulas.doubledouble import two_sum
from ulpcheck.screen.formulas.estimate import HUGE_SCALE, KNOWN, UNDEFINED, Estimate
from ulpcheck.screen.formulas.model import Kernel
from ulpcheck.screen.values import (
    SCORE_RANGE,
    SCORE_SHIFTER,
    clamp,
    decoder,
    exponent_of,
    power_of_two,
    significand_to_float,
    significand_to_integer,
    small_to_float,
    small_to_integer,
)

# The code, the signed error, the steps, and the ranks of the absolute and the relative error.
Verdict: TypeAlias = tuple[i64, f64, u64, i64, i64]
# In ULPs: size, tail and radius. Then the binade that sets the ULP, and log2 of the true size.
Exact: TypeAlias = tuple[f64, f64, f64, i64, i64]
# got - exact in ULPs, as the sum of two doubles; and whether it is too large for them.
Gap: TypeAlias = tuple[f64, f64, Bool]

_LARGEST = sys.float_info.max
_SIGN = 1 << 63


@helper
def first_that_fits(rows: tuple[tuple[Bool, i64], ...], otherwise: i64) -> i64:
    for fits, code in reversed(rows):
        otherwise = code if fits else otherwise
    return otherwise


@helper
def signed_as(value: f64, sign: f64) -> f64:
    """The value, negated if the sign's sign bit is set."""
    return from_bits(bits(value) ^ (bits(sign) & _SIGN))


def scaler(fmt: FloatFormat) -> Kernel:
    @helper
    def in_ulps(estimate: Estimate) -> Exact:
        high, low, radius, scale = estimate
        total = high + (f64(0.0) if isnan(low) else low)
        tail = signed_as(f64(0.0) if isnan(low) else low - (total - high), high)
        size = abs(total) if abs(high) < math.inf else f64(1.0)
        # Just below a power of two, the exact value is in the binade beneath it.
        own = exponent_of(from_bits(bits(size) - u64(tail < 0)))
        binade = i64(fmt.emin) if high == 0 else clamp(own + scale, fmt.emin, fmt.emax)
        place = i64(0) if high == 0 else own + scale - binade + fmt.fraction_bits
        shrink, stretch = power_of_two(-own), power_of_two(clamp(place, -200, 1023))
        # A zero that was computed, not declared, is known only to be tiny.
        blur = f64(2.0**-300) if high == 0 and radius > 0 else radius * shrink * stretch
        size = min(size * shrink * stretch, f64(_LARGEST))
        return size, tail * shrink * stretch, blur, binade, place

    return in_ulps


def _rounder(fmt: FloatFormat, rules: Rules) -> Kernel:
    nearest, top = rules.rounding == "nearest", 2.0**fmt.precision
    up, down = rules.rounding == "up", rules.rounding == "down"
    to_integer = small_to_integer if fmt.width < 64 else significand_to_integer
    saturate = rules.overflow == "saturate"

    @helper
    def round_exact(exact: Exact, negative: Bool, infinite: Bool) -> tuple[i64, Bool, f64, Bool]:
        """The magnitude of `want`, whether y overflows, want - y, and whether that is in doubt."""
        size, tail, blur, binade, _ = exact
        units = rint(size)
        fraction = size - units
        offset = fraction + tail
        if nearest:
            past_tie = (signed_as(fraction, offset) - 0.5) + signed_as(tail, offset)
            units += signed_as(f64(1.0), offset) if past_tie > 0 else f64(0.0)
            margin = abs(past_tie)
            outward: Bool = True
        else:
            outward = (up and not negative) or (down and negative)
            units += f64(1.0) if offset > 0 and outward else f64(0.0)
            units -= f64(1.0) if offset < 0 and not outward else f64(0.0)
            margin = abs(offset)
        count = i64(to_integer(min(units, f64(top))))
        unbounded = ((binade - fmt.emin) << fmt.fraction_bits) + count
        too_large = unbounded > fmt.max_bits or infinite
        past_max = (outward or infinite) and not saturate
        want = i64(fmt.max_bits) + i64(past_max) if too_large else unbounded
        return want, too_large, (units - size) - tail, margin < blur and size < 1.5 * top

    return round_exact


def _is_vast(fmt: FloatFormat) -> bool:
    """Whether the largest result, in ULPs of the least, may be too large for a double."""
    return fmt.emax - fmt.emin > 900


def _subtracter(fmt: FloatFormat) -> Kernel:
    places, vast = fmt.fraction_bits, _is_vast(fmt)
    to_float = small_to_float if fmt.width < 64 else significand_to_float

    @helper
    def subtract(magnitude: i64, opposite: Bool, exact: Exact) -> Gap:
        size, tail, _, binade, place = exact
        got_binade = max(i64(u64(magnitude) >> places) - 1, i64(0))
        shift = got_binade + fmt.emin - binade
        got_size = to_float(u64(magnitude - (got_binade << places)))
        got_size *= power_of_two(clamp(shift, -1000, 971) if vast else shift)
        gap, gap_error = two_sum(-got_size if opposite else got_size, -size)
        return gap, gap_error - tail, place > 1023 or (vast and shift > 971)

    return subtract


@helper
def beyond(distance: f64, lean: f64, limit: f64, blur: f64) -> tuple[Bool, Bool]:
    """Whether distance + lean passes a limit, and whether that is in doubt."""
    excess = (distance - limit) + lean
    return excess > 0, abs(excess) < blur + abs(lean) * 2.0**-50


def _limit_tester(fmt: FloatFormat, thresholds: Thresholds) -> Kernel:
    decode, bottom = decoder(fmt), fmt.least_normal / fmt.least
    measures = {zone.measure for zone in thresholds.zones}
    has_ulp = "ulp" in measures if measures else thresholds.effective_ulp is not None
    has_absolute = "absolute" in measures or thresholds.absolute is not None
    has_relative = thresholds.relative is not None
    gap_below, has_neighbour = "ulp" in measures, "neighbour" in measures

    @helper
    def misses_limits(
        got: u64,
        exact: Exact,
        gap: Gap,
        steps: u64,
        rounding_error: f64,
        unit: f64,
        limits: KernelLimits,
    ) -> tuple[Bool, Bool]:
        """Whether a result is over its limits, and whether that is in doubt."""
        (size, tail, blur, binade, place), (gap_high, gap_low, saturated) = exact, gap
        distance = f64(math.inf) if saturated else abs(gap_high)
        lean = abs(gap_low) if gap_high == 0 else signed_as(gap_low, gap_high)
        lean = f64(0.0) if saturated else lean
        # A remainder that is known by its sign alone may lie below its stated interval.
        floor = blur * 2.0**-38 + (f64(2.0**-99) if place < -99 else f64(0.0))

        over: Bool = steps > limits[MOST_STEPS]
        unsure: Bool = steps > limits[STEPS] and not over
        if has_neighbour:
            between = steps == 1 and (gap_high + gap_low < 0) != (rounding_error < 0)
            over = over and not (limits[EITHER_NEIGHBOUR] and between and rounding_error != 0)
            unsure = unsure or (steps == 1 and abs(rounding_error) < blur)
        if has_ulp:
            at_power = gap_below and bits(size) << 12 == 0 and tail == 0
            at_power = at_power and place + binade > fmt.fraction_bits + fmt.emin
            limit = limits[ULP] / unit * (f64(0.5) if at_power else f64(1.0))
            slack = limits[ULP_SLACK] / unit + (floor if limits[ULP_SLACK] > 0 else f64(0.0))
            far, unsure_far = beyond(distance, lean, limit, blur + slack)
            unsure = unsure or unsure_far or (saturated and limits[ULP] == _LARGEST)
            over = over or far
        if has_absolute or has_relative:
            scaling = fmt.fraction_bits - binade
            half = i64(u64(scaling + 2048) >> 1) - 1024
            tolerance = limits[ABSOLUTE] * power_of_two(half) * power_of_two(scaling - half)
            if has_relative:
                tolerance = max(tolerance, limits[RELATIVE] * max(size, f64(bottom)))
                floor += limits[RELATIVE] * blur
            slack = tolerance * 2.0**-50 + floor
            outside, unsure_outside = beyond(distance, lean, tolerance, blur + slack)
            # A saturated error's gap is all but the result's size, or past the largest double.
            whole = f64(_LARGEST) if place > 1023 else abs(decode(got))
            outside = either(saturated, whole > limits[ABSOLUTE], outside)
            near = whole == limits[ABSOLUTE] or limits[RELATIVE] > 0.5
            unsure_outside = either(saturated, near, unsure_outside)
            unsure = (unsure and outside) or ((over or unsure) and unsure_outside)
            over = over and outside
        return over, unsure

    return misses_limits


def _size_ranker(fmt: FloatFormat) -> Kernel:
    decode, places, vast = decoder(fmt), fmt.fraction_bits, _is_vast(fmt)
    normal_place = 0 if fmt.is_fixed else places

    @helper
    def rank_sizes(got: u64, exact: Exact, error: f64) -> tuple[i64, i64]:
        """The absolute error, and the relative one unless y is zero or subnormal."""
        size, _, _, binade, place = exact
        absolute, relative = rank(error, binade - places), error / size
        if vast:  # The error saturates where the result dwarfs the exact value.
            dwarfs = error == _LARGEST and place <= 1023
            absolute = rank(abs(decode(got)), 0) if dwarfs else absolute
            relative = f64(_LARGEST) if dwarfs else relative
        relative = f64(1.0) if place > 1023 else relative
        return absolute, (rank(relative, 0) if place >= normal_place else i64(0))

    return rank_sizes


def float_rule(fmt: FloatFormat, rules: Rules, shared_ulp: bool = False) -> Kernel:
    """The verdict on one float result.

    With `shared_ulp` it is a part of a complex one, and `least_binade` is that of the larger part.
    """
    if isinstance(fmt, RecodedFormat):
        return recoded_rule(fmt, float_rule(fmt.twin, twin_rules(fmt, rules), shared_ulp))
    return with_excuses(_strict_rule(fmt, rules, shared_ulp), scaler(fmt), fmt, rules)


def _strict_rule(fmt: FloatFormat, rules: Rules, shared_ulp: bool) -> Kernel:
    in_ulps, round_exact, subtract = scaler(fmt), _rounder(fmt, rules), _subtracter(fmt)
    misses_limits, rank_sizes = _limit_tester(fmt, rules.thresholds), _size_ranker(fmt)
    bottom, top, wide_band = 2.0**fmt.fraction_bits, 2.0**fmt.precision, has_wide_band(fmt)
    strict_overflow = rules.overflow == "saturate" or not fmt.has_infinity
    gated, ftz = rules.thresholds != Thresholds(), rules.ftz

    @helper
    def rule(got: u64, estimate: Estimate, least_binade: i64, limits: KernelLimits) -> Verdict:
        high, low, radius, scale = estimate
        negative, infinite = i64(bits(high)) < 0, abs(high) == math.inf
        exact = in_ulps(estimate)
        size, tail, blur, binade, place = exact
        want, too_large, rounding_error, unsure_want = round_exact(exact, negative, infinite)

        magnitude = i64(got & (fmt.sign_bit - 1))
        vague_zero = high == 0 and radius > 0  # Its sign is open, so either zero is right.
        opposite = (got != u64(magnitude)) != negative and not (vague_zero and magnitude == 0)
        steps = u64(magnitude) + u64(want) if opposite else u64(abs(magnitude - want))
        gap = subtract(magnitude, opposite, exact)
        error = f64(_LARGEST) if gap[2] else gap[0] + gap[1]
        error = -error if negative != (place > 1023) else error

        got_nan = magnitude >= fmt.first_nan_bits
        want_nan = isnan(high) or (got_nan and isnan(low) and radius == 0)
        is_want = magnitude == want and (not opposite or got_nan)
        any_infinite = max(magnitude, want) > fmt.max_bits
        in_top_binade = binade == fmt.emax and place == fmt.fraction_bits
        into_band = ((size - top) + (OVERFLOW_BAND if wide_band else 1)) + tail
        in_band = in_top_binade and (into_band >= 0 if wide_band else into_band > 0)
        in_band = in_band and not opposite and not infinite
        not_nan = not (fmt.has_infinity and got_nan)
        flushed = ftz and magnitude == 0 and want != 0 and place < fmt.fraction_bits
        # The table of docs/what-is-measured.md. Its last row, the formula, is -1 here.
        code = first_that_fits(
            (
                (got_nan and want_nan, i64(COMPARED)),
                (want_nan, i64(NAN)),
                (too_large and is_want, i64(COMPARED)),
                (strict_overflow and too_large and not_nan, i64(INF)),
                (got_nan, i64(NAN)),
                (any_infinite and not in_band, i64(INF)),
                (magnitude == 0 and want == 0 and opposite, i64(ZERO_SIGN)),
                (flushed, i64(COMPARED | FLUSHED)),
            ),
            i64(-1),
        )
        measured = code < 0

        # An error must be known to 2^-17 ULP, or to 2^-37 of itself.
        unsure_error = blur > max(f64(2.0**-17), abs(error) * 2.0**-37) or scale >= HUGE_SCALE
        unit = power_of_two(max(binade - least_binade, i64(-1000))) if shared_ulp else f64(1.0)
        if shared_ulp:  # In the larger ULP, an error that saturates here may not.
            clipped = binade - least_binade < -1000 and abs(error) > 2.0**900
            unsure_error = unsure_error or (gap[2] and unit < 1) or clipped
        flags = i64(COMPARED) if steps == 0 else i64(COMPARED | MISROUNDED)
        if gated:
            over, unsure = misses_limits(got, exact, gap, steps, rounding_error, unit, limits)
            flags |= i64(OVER_LIMIT) if over else i64(0)
            unsure_error = unsure_error or unsure
        code = flags if measured else code

        # At a power of two the ULP doubles. That changes nothing if the result is that power.
        at_power = min(abs((size - bottom) + tail), abs((size - top) + tail)) < blur
        power_matters = shared_ulp or not is_want or (gated and limits[ULP] < 2.0**-14)
        doubt = unsure_want or (at_power and power_matters) or (measured and unsure_error)
        doubt = doubt or (size < blur and not vague_zero)
        doubt = doubt or (any_infinite and in_top_binade and abs(into_band) < blur)
        doubt = (doubt and not infinite and not want_nan) or radius == math.inf

        error *= unit
        error = (error + SCORE_SHIFTER) - SCORE_SHIFTER if abs(error) < SCORE_RANGE else error
        error = error if measured else f64(0.0)
        absolute, relative = rank_sizes(got, exact, abs(error))
        return (
            i64(DOUBT) if doubt else code,
            error,
            steps if measured else u64(0),
            i64(0) if error == 0 else absolute,
            i64(0) if error == 0 else relative,
        )

    return rule


@helper
def wide_to_float(count: u64) -> f64:
    """Rounded once. AVX2 has no instruction for it."""
    return small_to_float(count >> 32) * 2.0**32 + small_to_float(count & 0xFFFFFFFF)


def integer_rule(fmt: IntFormat, rules: Rules, modulus: int) -> Kernel:
    """The verdict on one integer result. With a modulus, only its sign and residue count."""
    decode, signed, congruent = decoder(fmt), fmt.signed, modulus > 0
    has_relative = rules.thresholds.relative is not None

    @helper
    def rule(
        got: u64, estimate: tuple[u64, i64], least_binade: i64, limits: KernelLimits
    ) -> Verdict:
        (value, status), own = estimate, u64(decode(got))
        fits = u64(decode(value & fmt.mask)) == value
        if congruent:
            residue = abs(i64(value)) & (modulus - 1)
            opposed = (i64(own) < 0 and i64(value) > 0) or (i64(own) > 0 and i64(value) < 0)
            right = abs(i64(own)) & (modulus - 1) == residue and not opposed
            value = own if right else u64(-residue if i64(value) < 0 else residue)
        above = i64(own) > i64(value) if signed else own > value
        steps = own - value if above else value - own
        distance = wide_to_float(steps)
        size = wide_to_float(u64(abs(i64(value))) if signed else value)

        over = steps > limits[MOST_STEPS]
        unsure = steps > limits[STEPS] and not over
        if has_relative:
            tolerance = limits[RELATIVE] * max(size, f64(1.0))
            unsure = over and abs(distance - tolerance) < distance * 2.0**-50
            over = over and distance > tolerance
        code = first_that_fits(
            (
                (status != KNOWN and status != UNDEFINED, i64(DOUBT)),
                (status == UNDEFINED or not fits, i64(SKIPPED)),
                (steps == 0, i64(COMPARED)),
                (unsure, i64(DOUBT)),
                (over, i64(COMPARED | MISROUNDED | OVER_LIMIT)),
            ),
            i64(COMPARED | MISROUNDED),
        )
        wrong = (code & OUTCOME) == COMPARED and steps != 0
        return (
            code,
            (distance if above else -distance) if wrong else f64(0.0),
            steps if wrong else u64(0),
            rank(distance, 0) if wrong else i64(0),
            rank(distance / size, 0) if wrong and value != 0 else i64(0),
        )

    return rule
