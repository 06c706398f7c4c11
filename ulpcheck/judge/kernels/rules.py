"""The rules of measurement, applied to a screen's estimate. `judge/rules.py` is the plain twin.

Everything is first scaled to ULPs and to a positive exact value, which then is size + tail, within
a radius. Each test subtracts the large, exactly known parts before it adds the tail, so an error
of 1 + 1e-34 differs from 1. A test that the radius could tip gives DOUBT.
"""

import math
import sys
from fractions import Fraction
from typing import TypeAlias

from ulpcheck.formats import FloatFormat, IntFormat
from ulpcheck.judge.rules import has_wide_band
from ulpcheck.judge.verdict import (
    COMPARED,
    DOUBT,
    FLUSHED,
    INF,
    MISROUNDED,
    NAN,
    OVER_LIMIT,
    OVERFLOW_BAND,
    SKIPPED,
    ZERO_SIGN,
    Rules,
    Thresholds,
)
from ulpcheck.language import Array, Bool, bits, f64, helper, i64, isnan, rint, u64
from ulpcheck.screen.estimates import load
from ulpcheck.screen.formulas.doubledouble import two_sum
from ulpcheck.screen.formulas.estimate import HUGE_SCALE, KNOWN, UNDEFINED, Estimate
from ulpcheck.screen.formulas.model import Kernel
from ulpcheck.screen.values import (
    SCORE_RANGE,
    SCORE_SHIFTER,
    STRIDE,
    clamp,
    decoder,
    exponent_of,
    power_of_two,
    significand_to_float,
    significand_to_integer,
    small_to_float,
    small_to_integer,
)

Verdict: TypeAlias = tuple[i64, f64, u64]  # Code, signed error, steps.
# The ULP limit, how far the true limit may be from it, the steps, and the absolute tolerance.
Limits: TypeAlias = tuple[f64, f64, u64, f64]

_LARGEST = sys.float_info.max
_NO_STEP_LIMIT = (1 << 64) - 1
_OWN_ULP = -(1 << 20)  # As the least binade, lets a result's own binade stand.


def float_limits(limits: Thresholds) -> tuple[float, float, int, float]:
    """The limits as `Limits`. Anything near an inexact one goes to mpmath."""
    ulp = limits.effective_ulp
    limit = math.inf if ulp is None else float(min(ulp, Fraction(_LARGEST)))
    exact = ulp is None or (ulp == limit and (ulp * (1 << 20)).denominator == 1)
    slack = 0.0 if exact else limit * 2.0**-51 + 2.0**-99
    tolerance = float(min(limits.absolute or Fraction(0), Fraction(_LARGEST)))
    return limit, slack, _steps_limit(limits.steps), tolerance


def integer_limit(limits: Thresholds) -> int:
    """The largest distance between integers that passes."""
    ulp = limits.effective_ulp
    passing = min(_steps_limit(None if ulp is None else int(ulp)), _steps_limit(limits.steps))
    return max(passing, _steps_limit(int(limits.absolute or 0)))


def _steps_limit(steps: int | None) -> int:
    return _NO_STEP_LIMIT if steps is None else min(steps, _NO_STEP_LIMIT)


@helper
def locate(estimate: Estimate) -> tuple[f64, f64, i64]:
    """The magnitude as a double and a tail of at most half its last place, and its exponent."""
    high, low, _, scale = estimate
    low = f64(0.0) if isnan(low) else low
    total = high + low
    rest = low - (total - high)
    size, tail = abs(total), (-rest if high < 0 else rest)
    just_below = (bits(size) << 12) == 0 and tail < 0
    exponent = exponent_of(size) + scale - i64(just_below)
    return size, tail, (i64(_OWN_ULP) if size == 0 else exponent)


@helper
def beyond(distance: f64, lean: f64, limit: f64, blur: f64) -> tuple[Bool, Bool]:
    """Whether distance + lean passes a limit, and whether that is in doubt."""
    excess = (distance - limit) + lean
    return excess > 0, abs(excess) < blur + abs(lean) * 2.0**-50


def _rounder(fmt: FloatFormat, rules: Rules) -> Kernel:
    nearest, top = rules.rounding == "nearest", 2.0**fmt.precision
    up, down, narrow = rules.rounding == "up", rules.rounding == "down", fmt.width < 64

    @helper
    def round_units(size: f64, tail: f64, negative: Bool) -> tuple[u64, f64, Bool]:
        """The rounded count of ULPs, the distance to where that changes, and if it goes outward."""
        units = rint(size)
        fraction = size - units
        if nearest:
            above, below = (fraction - 0.5) + tail, (fraction + 0.5) + tail
            units += f64(1.0) if above > 0 else f64(-1.0) if below < 0 else f64(0.0)
            margin = min(abs(above), abs(below))
            outward: Bool = True
        else:
            offset = fraction + tail
            outward = (up and not negative) or (down and negative)
            units += f64(1.0) if offset > 0 and outward else f64(0.0)
            units -= f64(1.0) if offset < 0 and not outward else f64(0.0)
            margin = abs(offset)
        units = min(units, f64(top))
        count = small_to_integer(units) if narrow else significand_to_integer(units)
        return count, (margin if size < 1.5 * top else f64(math.inf)), outward

    return round_units


def float_rule(fmt: FloatFormat, rules: Rules, shared_ulp: bool = False) -> Kernel:
    """The verdict on one float result. With `shared_ulp`, on a part of a complex one."""
    round_units, decode = _rounder(fmt, rules), decoder(fmt)
    places, narrow = fmt.fraction_bits, fmt.width < 64
    bottom, top = 2.0**places, 2.0**fmt.precision
    wide_band = has_wide_band(fmt)
    saturate = rules.overflow == "saturate"
    strict_overflow = saturate or not fmt.has_infinity
    has_tolerance = rules.thresholds.absolute is not None
    gated = rules.thresholds != Thresholds()

    @helper
    def rule(got: u64, estimate: Estimate, least_binade: i64, limits: Limits) -> Verdict:
        high, low, radius, scale = estimate
        scale = i64(0) if high == 0 else scale
        negative = i64(bits(high)) < 0
        infinite = abs(high) == math.inf
        vague_zero = high == 0 and radius > 0  # Computed, not declared: its sign is open.
        unscaled, unscaled_tail, exponent = locate(estimate)
        unscaled = f64(1.0) if not abs(high) < math.inf else unscaled
        binade = clamp(exponent, fmt.emin, fmt.emax)
        place = exponent_of(unscaled) + scale - binade + places
        shrink = power_of_two(-exponent_of(unscaled))
        stretch = power_of_two(clamp(place, -200, 1023))
        size, tail = unscaled * shrink * stretch, unscaled_tail * shrink * stretch
        blur = f64(2.0**-300) if vague_zero else radius * shrink * stretch

        units, margin, outward = round_units(size, tail, negative)
        unbounded = (u64(binade - fmt.emin) << places) + units
        too_large = unbounded > fmt.max_bits or infinite
        past_max = (outward or infinite) and not saturate
        want = u64(fmt.max_bits) + u64(past_max) if too_large else unbounded

        magnitude = got & (fmt.sign_bit - 1)
        opposite = (got > magnitude) != negative and not (vague_zero and magnitude == 0)
        got_binade = max(i64(magnitude >> places) - 1, i64(0))
        significand = magnitude - (u64(got_binade) << places)
        shift = got_binade + fmt.emin - binade
        got_size = small_to_float(significand) if narrow else significand_to_float(significand)
        got_size *= power_of_two(clamp(shift, -1000, 971))
        gap, gap_error = two_sum(-got_size if opposite else got_size, -size)
        gap_tail = gap_error - tail
        saturated = place > 1023 or shift > 971
        error = f64(_LARGEST) if saturated else gap + gap_tail
        error = -error if negative != (place > 1023) else error
        steps = magnitude + want if opposite else max(magnitude, want) - min(magnitude, want)

        got_nan = magnitude >= fmt.first_nan_bits
        exact_hit = magnitude == want and (not opposite or got_nan)
        any_infinite = max(magnitude, want) > fmt.max_bits
        band_margin = ((size - top) + (OVERFLOW_BAND if wide_band else 1)) + tail
        reached = band_margin >= 0 if wide_band else band_margin > 0
        in_band = exponent == fmt.emax and reached and not opposite and not infinite
        code = i64(COMPARED) if steps == 0 else i64(COMPARED | MISROUNDED)
        # An error needs 2^-17 ULP, or 2^-37 of itself.
        error_in_doubt: Bool = blur > max(f64(2.0**-17), abs(error) * 2.0**-37)
        error_in_doubt = error_in_doubt or scale >= HUGE_SCALE
        unit = power_of_two(max(binade - least_binade, i64(-1000))) if shared_ulp else f64(1.0)
        if shared_ulp:
            # In the larger ULP, an error that saturates here may not.
            clipped = binade - least_binade < -1000 and abs(error) > 2.0**900
            error_in_doubt = error_in_doubt or saturated or clipped
        if gated:
            distance = f64(math.inf) if saturated else abs(gap)
            lean = abs(gap_tail) if gap == 0 else -gap_tail if gap < 0 else gap_tail
            lean = f64(0.0) if saturated else lean
            # A rest that is known by its sign alone may be below its stated interval.
            floor = blur * 2.0**-38 + (f64(2.0**-99) if place < -99 else f64(0.0))
            slack = limits[1] / unit + (floor if limits[1] > 0 else f64(0.0))
            over, unsure = beyond(distance, lean, limits[0] / unit, blur + slack)
            unsure = unsure or (saturated and limits[0] == _LARGEST)
            over = over or steps > limits[2]
            if has_tolerance:
                scaling = places - binade
                tolerance = limits[3] * power_of_two(scaling >> 1)
                tolerance *= power_of_two(scaling - (scaling >> 1))
                slack = tolerance * 2.0**-51 + floor
                outside, unsure_outside = beyond(distance, lean, tolerance, blur + slack)
                # A saturated error's gap is all but the result's size, or past the largest double.
                far = f64(_LARGEST) if place > 1023 else abs(decode(got))
                outside = far > limits[3] if saturated else outside
                unsure_outside = far == limits[3] if saturated else unsure_outside
                unsure = (unsure and outside) or ((over or unsure) and unsure_outside)
                over = over and outside
            code |= i64(OVER_LIMIT) if over else i64(0)
            error_in_doubt = error_in_doubt or unsure

        zeroed = magnitude == 0 and (want != 0 or opposite)
        code = i64(ZERO_SIGN) if zeroed and want == 0 else code
        if rules.ftz:
            flushed = zeroed and exponent < fmt.emin and want != 0
            code = i64(COMPARED | FLUSHED) if flushed else code
        code = i64(INF) if any_infinite and not in_band else code
        code = i64(NAN) if got_nan else code
        if strict_overflow:
            code = i64(INF) if too_large and not (fmt.has_infinity and got_nan) else code
        measured = (code & (FLUSHED | 7)) == COMPARED and not (too_large and exact_hit)
        code = i64(COMPARED) if too_large and exact_hit else code

        # At a power of two the ULP doubles. That changes nothing if the result is that power.
        edge = min(abs((size - bottom) + tail), abs((size - top) + tail))
        edge_matters = shared_ulp or not exact_hit or (gated and limits[0] < 2.0**-14)
        doubt = margin < blur or (edge < blur and edge_matters) or (measured and error_in_doubt)
        doubt = doubt or (size < blur and not vague_zero)
        doubt = doubt or (any_infinite and exponent == fmt.emax and abs(band_margin) < blur)
        code = i64(DOUBT) if doubt and not infinite else code
        about_nan = isnan(high) or (got_nan and isnan(low) and radius == 0)
        code = (i64(COMPARED) if got_nan else i64(NAN)) if about_nan else code
        code = i64(DOUBT) if radius == math.inf else code

        measured = measured and not about_nan
        error *= unit
        score = (error + SCORE_SHIFTER) - SCORE_SHIFTER if abs(error) < SCORE_RANGE else error
        return code, (score if measured else f64(0.0)), (steps if measured else u64(0))

    return rule


def float_judge(fmt: FloatFormat, rules: Rules, shared_ulp: bool) -> Kernel:
    """A loop over `float_rule` that returns how many verdicts are DOUBT."""
    rule = float_rule(fmt, rules, shared_ulp)

    @helper
    def judge_floats(
        got: Array[u64],
        count: i64,
        estimates: Array[f64],
        sibling: Array[f64],
        codes: Array[i64],
        errors: Array[f64],
        steps: Array[u64],
        limit: f64,
        slack: f64,
        step_limit: u64,
        tolerance: f64,
    ) -> i64:
        doubts = i64(0)
        for i in range(count):
            estimate = load(estimates, i)
            least_binade = i64(0)
            if shared_ulp:
                other = load(sibling, i)
                exponent = locate(other)[2] if abs(other[0]) < math.inf else i64(_OWN_ULP)
                least_binade = clamp(max(exponent, locate(estimate)[2]), fmt.emin, fmt.emax)
            limits = (limit, slack, step_limit, tolerance)
            code, error, distance = rule(got[i], estimate, least_binade, limits)
            codes[i] = code
            errors[i] = error
            steps[i] = distance
            doubts += i64(code == DOUBT)
        return doubts

    return judge_floats


def integer_rule(fmt: IntFormat, modulus: int) -> Kernel:
    """The verdict on one integer result. With a modulus, only its sign and residue count."""
    decode, signed, congruent = decoder(fmt), fmt.signed, modulus > 0

    @helper
    def rule(got: u64, value: u64, status: i64, limit: u64) -> Verdict:
        own = u64(decode(got))
        fits = u64(decode(value & fmt.mask)) == value
        if congruent:
            residue = abs(i64(value)) & (modulus - 1)
            opposed = (i64(own) < 0 and i64(value) > 0) or (i64(own) > 0 and i64(value) < 0)
            right = abs(i64(own)) & (modulus - 1) == residue and not opposed
            value = own if right else u64(-residue if i64(value) < 0 else residue)
        above = i64(own) > i64(value) if signed else own > value
        steps = own - value if above else value - own
        code = i64(COMPARED) if steps == 0 else i64(COMPARED | MISROUNDED)
        code |= i64(OVER_LIMIT) if steps > limit else i64(0)
        code = i64(SKIPPED) if status == UNDEFINED or not fits else code
        code = code if status in (KNOWN, UNDEFINED) else i64(DOUBT)
        steps = steps if (code & 7) == COMPARED else u64(0)
        return code, (f64(steps) if above else 0.0 - f64(steps)), steps

    return rule


def integer_judge(fmt: IntFormat, modulus: int) -> Kernel:
    rule = integer_rule(fmt, modulus)

    @helper
    def judge_integers(
        got: Array[u64],
        count: i64,
        estimates: Array[u64],
        codes: Array[i64],
        errors: Array[f64],
        steps: Array[u64],
        limit: u64,
    ) -> i64:
        doubts = i64(0)
        for i in range(count):
            code, error, distance = rule(got[i], estimates[i], i64(estimates[STRIDE + i]), limit)
            codes[i] = code
            errors[i] = error
            steps[i] = distance
            doubts += i64(code == DOUBT)
        return doubts

    return judge_integers
