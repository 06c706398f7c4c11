"""Exponentials and logarithms of the numbers of `arithmetic`, and the estimate of a result."""

import math

from ulpcheck.language import Bool, f64, fma, helper, i32, i64, isnan, rint
from ulpcheck.screen.formulas import doubledouble as dd
from ulpcheck.screen.formulas import elementary as kernels
from ulpcheck.screen.formulas.derived.arithmetic import (
    LARGEST_SCALE,
    LEAST,
    ONE,
    WIDEST,
    Number,
    add,
    blurred,
    complex_number,
    divide,
    in_doubles,
    is_unknown,
    magnitude,
    multiply,
    negate,
    normalised,
    shifted,
    sign,
)
from ulpcheck.screen.formulas.estimate import (
    Estimate,
    any_zero,
    beside,
    huge,
    not_a_number,
    tiny,
    unknown,
)
from ulpcheck.screen.formulas.scaling import rescaled

SMALL = -8  # Below this scale, the series near zero serve.
TINY = -26  # Below this scale, two terms of an odd series are enough.
SERIES_ERROR = 2.0**-94  # Their relative error.
LOG_ERROR = 2.0**-90  # The absolute error of log_pair from 1 to 2, and of each log 2 beside it.
_FAR = 16  # From this scale on, an exponential is not computed.
_MODERATE = 1 << 14  # A factor of this scale cannot offset such an exponential.


@helper
def near_identity(a: Number, coefficient: f64, cubic: bool) -> Number:
    """a + c a^2 or a + c a^3, where the terms after that are under 2^-46 of it.

    The lead stays exact, so that it is known on which side of a tie the value lies.
    """
    if a[3] < -LARGEST_SCALE // 4:
        return blurred(a, f64(LEAST))
    term = coefficient * a[0] * a[0] * (a[0] if cubic else f64(1.0))
    spread = abs(term) * fma(a[2], 4.0, 2.0**-45)
    rest = normalised(term, f64(0.0), spread, a[3] * (3 if cubic else 2))
    return rest if is_unknown(rest) else add(a, rest)


@helper
def _small_expm1(a: Number) -> Number:
    if a[3] < -48:
        return a if a[0] == 0 else near_identity(a, f64(0.5), False)
    high, low, radius = in_doubles(a)
    high, low = kernels.expm1_small((high, low))
    return normalised(high, low, fma(abs(high), SERIES_ERROR, 1.01 * radius), i64(0))


@helper
def _exp(a: Number) -> Number:
    """For a scale from SMALL up."""
    high, low, radius = in_doubles(a)
    if a[3] >= _FAR or radius > WIDEST:
        return unknown()
    high, low, scale = kernels.exp_pair((high, low))
    return normalised(high, low, high * (kernels.EXP_PAIR_ERROR + radius), scale)


@helper
def grown(a: Number, growth: Number) -> Number:
    """a e^growth."""
    if isnan(a[0]) or isnan(growth[0]):
        return complex_number(a[1] == 1 and isnan(a[0]) and not isnan(growth[0]))
    if growth[0] == 0 or a[0] == 0:
        return a
    power = _small_expm1(growth) if growth[3] < SMALL else _exp(growth)
    power = add(ONE, power) if growth[3] < SMALL and not is_unknown(power) else power
    return power if is_unknown(power) else multiply(a, power)


@helper
def faded_sum(a: Number, b: Number, gap: Number) -> Number:
    """a + b e^gap, for a real gap that is not positive."""
    if isnan(a[0]) or isnan(b[0]):
        return complex_number(False)
    if gap[3] >= _FAR:
        return blurred(a, f64(LEAST)) if a[0] != 0 and b[3] - a[3] < _MODERATE else unknown()
    first, second = a, b
    if gap[3] < SMALL:  # Where a and b cancel, what is left is b (e^gap - 1).
        first, less_one = add(a, b), _small_expm1(gap)
        second = less_one if is_unknown(less_one) else multiply(b, less_one)
    else:
        second = grown(b, gap)
    return unknown() if is_unknown(first) or is_unknown(second) else add(first, second)


@helper
def expm1(a: Number) -> Number:
    if isnan(a[0]):
        return complex_number(False)
    if a[3] < SMALL:
        return _small_expm1(a)
    if a[0] < 0 and a[3] >= _FAR:
        return blurred(negate(ONE), f64(LEAST))
    power = _exp(a)
    return power if is_unknown(power) else add(power, negate(ONE))


@helper
def hyperbolic(a: Number, is_sine: bool) -> Number:
    """With g = e^|a| - 1, 2 sinh |a| is g + g / (g + 1), and 2 cosh a is 2 + g^2 / (g + 1)."""
    if is_sine and a[3] < TINY:
        return near_identity(a, f64(1 / 6), True)
    growth = expm1(magnitude(a))
    if is_unknown(growth) or isnan(growth[0]):
        return growth
    power = add(growth, ONE)
    share = power if is_unknown(power) else divide(growth, power)
    if is_unknown(share):
        return share
    twice = add(growth, share) if is_sine else multiply(growth, share)
    half = twice if is_unknown(twice) else shifted(twice, -1)
    if is_unknown(half):
        return half
    return (negate(half) if a[0] < 0 else half) if is_sine else add(ONE, half)


@helper
def far_hyperbolic(a: Number, is_sine: bool) -> Number:
    """The factor of e^|a| in sinh a or cosh a, for |a| of 256 or more."""
    return blurred(shifted(sign(a) if is_sine else ONE, -1), f64(LEAST))


@helper
def tiny_odd(a: Number, sixths: int) -> Number:
    """A function that is a + sixths a^3 / 6 + O(a^5), for a scale below TINY."""
    return near_identity(a, f64(sixths / 6), True)


@helper
def tanh(a: Number) -> Number:
    if a[3] < TINY:
        return a if a[0] == 0 else near_identity(a, f64(-1 / 3), True)
    high, low, radius, scale = negate(magnitude(a))
    less_one = faded_sum(negate(ONE), ONE, (high, low, radius, scale + 1))
    if is_unknown(less_one):
        return less_one
    return divide(
        multiply(less_one, negate(sign(a))), add(less_one, (ONE[0], ONE[1], ONE[2], i64(1)))
    )


@helper
def _small_log1p(a: Number) -> Number:
    if a[3] < -48:
        return a if a[0] == 0 else near_identity(a, f64(-0.5), False)
    high, low, radius = in_doubles(a)
    total, rest = kernels.log1p_small(high)
    spread = fma(abs(total), SERIES_ERROR, 1.01 * radius)
    return normalised(total, rest + low / (1.0 + high), spread, i64(0))


@helper
def log(a: Number) -> Number:
    if not a[0] > 0:
        return complex_number(True) if a[0] < 0 or a[1] == 1 else unknown()
    if (a[3] == 0 and a[0] < 1 + 2.0**-9) or (a[3] == -1 and a[0] > 2 - 2.0**-8):
        offset = add(a, negate(ONE))
        return offset if is_unknown(offset) else _small_log1p(offset)
    count = f64(i32(a[3]))
    high, low = dd.add(dd.mul_double(kernels.LN2, count), kernels.log_pair((a[0], a[1])))
    return normalised(high, low, fma(abs(count) + 1.0, LOG_ERROR, a[2]), i64(0))


@helper
def log1p(a: Number) -> Number:
    if a[3] < SMALL:
        return _small_log1p(a)
    total = add(ONE, a)
    return total if is_unknown(total) else log(total)


@helper
def faint(a: Number) -> Number:
    """The factor of log(1 + a e^growth), for a growth below -4096."""
    return blurred(a, f64(LEAST)) if a[3] < 4096 and not isnan(a[0]) else unknown()


@helper
def sign_of_power(base: Number, exponent: Number) -> Number:
    """That of a real base to this power, or a complex number."""
    if base[0] == 0 or isnan(exponent[0]):
        return unknown()
    if base[0] > 0 or exponent[0] == 0:
        return ONE
    if exponent[3] < -1:
        return complex_number(True)
    high, low, radius = in_doubles(
        (exponent[0], exponent[1], exponent[2], min(exponent[3], i64(600)))
    )
    if low == 0 and radius == 0:
        whole = negate(ONE) if rint(0.5 * high) != 0.5 * high else ONE
        return whole if rint(high) == high else complex_number(True)
    return complex_number(True) if abs(high - rint(high)) > 2 * (abs(low) + radius) else unknown()


@helper
def estimate(a: Number, growth: Number, either_zero: Bool) -> Estimate:
    """Of a e^growth."""
    if isnan(a[0]) or isnan(growth[0]):
        return not_a_number()
    if a[0] == 0:
        return any_zero() if either_zero else unknown()
    if growth[3] >= _FAR and abs(a[3]) < _MODERATE:
        return huge(a[0]) if growth[0] > 0 else tiny(a[0])
    high, low, radius, scale = grown(a, growth)
    return unknown() if radius == math.inf else rescaled((high, low, radius, i64(0)), scale)


@helper
def with_side(total: Estimate, lead: Number, rest: Number) -> Estimate:
    """Where a sum is its exact lead and a rest that the radius hides, the rest's sign still counts.

    Directed rounding needs it. `rest` may be a positive multiple of the true term.
    """
    high, low, radius, scale = total
    is_lead = high == lead[0] and scale == lead[3] and lead[1] == 0 and lead[2] == 0
    if is_lead and abs(low) < 4 * radius and radius < 2.0**-100 and abs(rest[0]) > 0:
        _, low, radius, _ = beside(high, rest[0], 8 * radius)
    return high, low, radius, scale
