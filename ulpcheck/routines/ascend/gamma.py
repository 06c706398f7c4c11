"""The gamma function and the logarithm of its magnitude."""

import math

from ulpcheck.language import (
    bits,
    f32,
    floor,
    fma,
    from_bits,
    helper,
    i32,
    isfinite,
    isinf,
    rint,
    routine,
    table,
    to_i32,
    u32,
)
from ulpcheck.routines import hw
from ulpcheck.routines.ascend.common import (
    FRACTION_BITS,
    INFINITY,
    LN2,
    LOG2_E,
    LOG2_E_LOW,
    NAN,
    PI,
    ROOT_HALF,
    SMALLEST_NORMAL,
    TWO,
    ZERO,
    reciprocal,
)
from ulpcheck.routines.ascend.exponential import exp2f
from ulpcheck.routines.ascend.scaling import frexpf, ldexpf
from ulpcheck.routines.ascend.trigonometric import small_sine
from ulpcheck.routines.polynomial import horner

# fmt: off
# In r^2, for |r| <= pi/4: cos r, and (sin r - r) / r^3.
COSINE = table(f32, (2.42795795e-5, -1.38878601e-3, 4.16667275e-2, -0.49999997, 1.0))
SINE = table(f32, (-1.95746587e-4, 8.33270326e-3, -0.166666627))
# (ln(1 + t) - t) / t^2, for |t| <= 1/3.
LOG_EXCESS = table(f32, (
    -0.130188569, 0.140846103, -0.121486276, 0.139806107, -0.166842356, 0.200122997, -0.249996692,
    0.333331823, -0.5,
))
# log2(m) / u - log2(e), in u^2, with u = 2 (m - 1) / (m + 1).
LOG2_EXCESS = table(f32, (6.56886259e-4, 3.21816537e-3, 1.80337187e-2, 0.120224588, 0.0))
# 1 / gamma(1 + t), for |t| <= 1/2.
INVERSE_GAMMA = table(f32, (
    -1.07286568e-3, 7.11105345e-3, -9.6437186e-3, -4.2180188e-2, 0.166540906, -4.20036502e-2,
    -0.655878186, 0.577215672, 1.0,
))
# gamma(x) over Stirling's leading term, minus 1, in 1 / x.
STIRLING_EXCESS = table(f32, (
    6.8413915e-5, -5.0603266e-5, -4.2276637e-4, 9.921414e-4, -2.7855476e-4, -2.674901e-3,
    3.4718033e-3, 8.333334e-2, 0.0,
))
# 1 / gamma(1 + x) - 1, on [0, 0.7].
INVERSE_GAMMA_EXCESS = table(f32, (
    3.5875155e-3, -5.4712854e-3, -4.4627126e-2, 0.1673177, -4.213598e-2, -0.6558673, 0.5772154, 0.0,
))
# lgamma(1 - t), for 1 - t in [0.7, 1.5].
LGAMMA_NEAR_ONE = table(f32, (
    0.045882664, 0.10373967, 0.122803635, 0.12752421, 0.14321668, 0.16934357, 0.20740793,
    0.2705875, 0.40068542, 0.82246696, 0.5772157, 0.0,
))
# lgamma(2 + t) / t, for 2 + t in [1.5, 3].
LGAMMA_NEAR_TWO = table(f32, (
    4.95984932e-5, -2.2089484e-4, 5.4131425e-4, -1.20451697e-3, 2.88425176e-3, -7.38275796e-3,
    2.05813199e-2, -6.73524886e-2, 0.322467029, 0.42278432,
))
# Their quotient is lgamma(3 + t) - t, for 3 + t in [3, 7.8].
LGAMMA_NUMERATOR = table(f32, (-748.8903, -12349.742, -41061.375, -48310.664, -143033.4))
LGAMMA_DENOMINATOR = table(f32, (1.0, -259.25097, -10777.18, -92685.05, -206353.58))
# x times what Stirling's formula leaves of lgamma(x), in 1 / x^2.
LGAMMA_STIRLING = table(f32, (7.7783066e-4, -2.7776553e-3, 8.3333276e-2))
# fmt: on

TWO_THIRDS = f32(2 / 3)
LOG2_E_FITTED_LOW = f32(1.92513667e-8)  # LOG2_E_LOW, adjusted to go with LOG2_EXCESS.
ROOT_TWO_PI = f32(2.5066282)
LOG_ROOT_TWO_PI = f32(0.9189385)
LOG_PI = f32(math.log(math.pi))

STIRLING_CLAMP = f32(41.1)
# Below -33, Stirling's term is computed 2^48 too large, to keep it from underflowing.
LIFT_FROM = 33.0
LIFT = 48.0


@helper
def sine_of_half_turns(x: f32) -> f32:
    """sin(pi x). Unlike sinpif, it reduces x exactly before it multiplies by pi."""
    halves = rint(x * 2.0)
    quadrant = to_i32(halves)
    r = fma(-halves, 0.5, x) * PI
    value = horner(r * r, COSINE) if quadrant & 1 != 0 else small_sine(r, SINE)
    return fma(value, -1.0, 0.0) if quadrant & 2 != 0 else value


@helper
def split_binade(x: f32, lowest: f32) -> tuple[f32, f32]:
    """m in [lowest, 2 lowest) and k, such that a positive normal x is m 2^k."""
    exponent = i32(bits(x) - bits(lowest)) >> FRACTION_BITS
    return from_bits(bits(x) - u32(exponent << FRACTION_BITS)), f32(exponent)


@helper
def polynomial_log(x: f32) -> f32:
    """ln x for x > 0, without the log instruction. 0 gives NaN."""
    if x == 0.0 or not isfinite(x):
        return fma(x, INFINITY, INFINITY)
    subnormal = x < SMALLEST_NORMAL
    significand, exponent = split_binade(x * 2.0**FRACTION_BITS if subnormal else x, TWO_THIRDS)
    if subnormal:
        exponent = exponent - FRACTION_BITS
    t = significand - 1.0
    return fma(exponent, LN2, fma(t * horner(t, LOG_EXCESS), t, t))


@helper
def two_part_log2(x: f32) -> tuple[f32, f32]:
    """log2(x), as a rounded value and the part that rounding dropped."""
    significand, exponent = split_binade(x, ROOT_HALF)
    below, above = significand - 1.0, significand + 1.0
    u = hw.divide(TWO, above) * below
    u_error = reciprocal(above) * (2.0 * (below - u) - u * below)
    head = fma(u, LOG2_E, exponent)
    tail = fma(u, LOG2_E, exponent - head)
    tail = fma(u_error, LOG2_E, tail)
    tail = fma(u, LOG2_E_FITTED_LOW, tail)
    tail = fma(horner(u * u, LOG2_EXCESS), u, tail)
    total = head + tail
    return total, head - total + tail


@helper
def stirling_exponent(x: f32) -> tuple[f32, f32]:
    """log2(x^(x - 1/2) / e^x), in two parts."""
    log, log_error = two_part_log2(x)
    power = x - 0.5
    growth = log * power
    growth_error = fma(log_error, power, fma(log, power, -growth))
    decay = LOG2_E * x
    decay_error = fma(LOG2_E_LOW, x, fma(LOG2_E, x, -decay))
    head = growth - decay
    return head, (growth_error - decay_error) - (head - growth + decay)


@helper
def stirling_term(head: f32, tail: f32) -> f32:
    """sqrt(2 pi) 2^(head + tail)."""
    whole = rint(head)
    return exp2f(head - whole + tail) * exp2f(whole) * ROOT_TWO_PI


@helper
def gamma_far(x: f32) -> f32:
    """gamma(x) for |x| >= 1.5, by Stirling's series and the reflection formula."""
    size = STIRLING_CLAMP if abs(x) > STIRLING_CLAMP else abs(x)
    head, tail = stirling_exponent(size)
    excess = horner(reciprocal(size), STIRLING_EXCESS)
    if x > 0.0:
        term = stirling_term(head, tail)
        return fma(term, excess, term)

    lifted = size > LIFT_FROM
    term = stirling_term((f32(LIFT) if lifted else ZERO) - head, -tail)
    series = excess + 1.0
    sine = sine_of_half_turns(size)
    inverse = reciprocal(series * x * sine)
    divisor_error = fma(series * x, sine, -series * x * sine)
    value = fma(term, inverse, -term * inverse * divisor_error * inverse) * 0.5
    return value * 2.0**-LIFT if lifted else value


@helper
def gamma_near(x: f32) -> f32:
    """gamma(x) for |x| < 1.5, by the recurrence from the nearest integer."""
    t = x - rint(x)
    inverse = horner(t, INVERSE_GAMMA)
    if x < -0.5:
        inverse = inverse * x * t
    elif x <= 0.5:
        inverse = inverse * t
    if abs(inverse) < SMALLEST_NORMAL:
        fraction, exponent = frexpf(inverse)
        return ldexpf(reciprocal(fraction), -exponent)
    return reciprocal(inverse)


@routine(function="tgamma")
def tgammaf(x: f32) -> f32:
    """A polynomial for 1 / gamma within 1.5 of 0; beyond, Stirling's series in two-part arithmetic.

    Defect: |x| is clamped to 41.1 before the reflection's sine, so results that underflow are +0
    even where gamma is negative.

    Exhaustive: max error at most 5.595 ULP, mismatches aside. Witness: 5.595 at (-22.782022).
    """
    if x == 0.0:
        return reciprocal(x)
    if x < 0.0 and rint(x) == x:
        return NAN
    return gamma_near(x) if abs(x) < 1.5 else gamma_far(x)


@helper
def positive_lgamma(x: f32) -> f32:
    """lgamma(x) for a finite x > 0."""
    if x < 0.7:
        return -polynomial_log(fma(horner(x, INVERSE_GAMMA_EXCESS), x, x))
    if x < 1.5:
        return horner(1.0 - x, LGAMMA_NEAR_ONE)
    if x < 3.0:
        slope = horner(x - 2.0, LGAMMA_NEAR_TWO)
        return fma(slope, x, -slope - slope)
    if x < 7.8:
        t = x - 3.0
        return fma(horner(t, LGAMMA_NUMERATOR), reciprocal(horner(t, LGAMMA_DENOMINATOR)), t)
    inverse = reciprocal(x)
    correction = fma(horner(inverse * inverse, LGAMMA_STIRLING), inverse, 0.0)
    # (x - 1/2) ln x goes in by halves, so that it overflows no sooner than the result.
    half = polynomial_log(x) * 0.5 * (x - 0.5)
    return half - x + half + correction + LOG_ROOT_TWO_PI


@routine(function="lgamma")
def lgammaf(x: f32) -> f32:
    """Four fitted pieces, Stirling's series from 7.8, and the reflection formula below 0.

    Defect: the reflection cancels beside the zeros below -2, where no digit need be right.

    Exhaustive: max error at most 1.348e+7 ULP. Witness: 1.348e+7 at (-2.4570248).
    """
    if isinf(x) or (x <= 0.0 and floor(x) == x):
        return INFINITY
    size = abs(x)
    if x < 0.0 and size < 1e-19:
        return -polynomial_log(size)
    value = positive_lgamma(size)
    if x < 0.0:
        return LOG_PI - polynomial_log(size * abs(sine_of_half_turns(size))) - value
    return value
