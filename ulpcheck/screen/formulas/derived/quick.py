"""The operations of the complex functions, for results of 24 bits or fewer, several times as fast.

A number (high, low, radius) is within `radius` of high + low, and |low| is at most half a ULP of
`high`. It has no exponent apart, and elementary functions are good to a double only. Whatever goes
wrong leaves a radius that is large or NaN, and then the careful program runs instead.
"""

import math
from typing import TypeAlias

from ulpcheck import language
from ulpcheck.language import Bool, copysign, f64, fma, helper, horner, i64, table
from ulpcheck.screen.formulas import angles, periodic
from ulpcheck.screen.formulas import doubledouble as dd
from ulpcheck.screen.formulas import elementary as kernels
from ulpcheck.screen.formulas.derived import arithmetic, circular, elementary
from ulpcheck.screen.formulas.estimate import Estimate, huge, tiny, unknown
from ulpcheck.screen.formulas.scaling import rescaled

Number: TypeAlias = tuple[f64, f64, f64]

ONE: Number = f64(1.0), f64(0.0), f64(0.0)
_UNKNOWN: Number = f64(1.0), f64(0.0), f64(math.nan)
# An elementary function takes no wider argument, so that _UPWARD covers the second order.
_WIDEST = 2.0**-30
_UPWARD = 1 + 2.0**-20
_ODD_SERIES, _SERIES = 2.0**-13, 2.0**-24  # Below these, two terms are enough.
_EXPM1_SERIES = table(f64, (1 / math.factorial(n) for n in range(14, 0, -1)))
_LARGEST_GROWTH = 700.0


def constant(number: arithmetic.Number) -> Number:
    if number[0] and abs(number[3]) > 400:
        return _UNKNOWN
    high, low, radius = (f64(math.ldexp(part, int(number[3]))) for part in number[:3])
    return high, low, radius


@helper
def is_signed(a: Number) -> Bool:
    """Whether the sign of `high` is surely that of the number."""
    return bool(2.0 * a[2] < abs(a[0]) or a[2] == 0)


@helper
def is_below(a: Number, scale: int) -> Bool:
    return bool(abs(a[0]) < dd.power_of_two(i64(scale)))


@helper
def is_telling(total: Estimate) -> Bool:
    """Whether an estimate is narrow, and clear of every float and tie of 24 bits or fewer."""
    high, low, radius, _ = total
    spread = high * (2.0**28 + 1)  # Veltkamp's split leaves the nearest number of 25 bits.
    distance = abs((high - (spread - (spread - high))) + low)
    is_clear = radius < abs(high) * 2.0**-42 and (radius < distance or abs(total[3]) > 2500)
    return bool(is_clear or radius == 0 or high == 0)


@helper
def _rounded(high: f64, low: f64, radius: f64) -> Number:
    """For |low| <= |high|. The radius also covers whatever underflowed on the way."""
    total, rest = dd.fast_two_sum(high, low)
    return total, rest, radius + (abs(total) * 2.0**-400 if abs(total) > 2.0**-600 else 2.0**-990)


@helper
def of_finite(x: f64) -> Number:
    return (x, f64(0.0), f64(0.0)) if abs(x) < math.inf else _UNKNOWN


@helper
def real(a: Number) -> Number:
    """A number that is not real is unknown here already."""
    return a


@helper
def one_if_real(a: Number) -> Number:
    return ONE[0], ONE[1], 0.0 * a[2]


@helper
def negate(a: Number) -> Number:
    return -a[0], -a[1], a[2]


@helper
def signed(a: Number, by: f64) -> Number:
    side = copysign(f64(1.0), by)
    return a[0] * side, a[1] * side, a[2]


@helper
def magnitude(a: Number) -> Number:
    return signed(a, a[0])


@helper
def shifted(a: Number, places: int) -> Number:
    factor = dd.power_of_two(i64(places)) if abs(places) < 1000 else f64(math.nan)
    return _rounded(a[0] * factor, a[1] * factor, a[2] * factor)


@helper
def add(a: Number, b: Number) -> Number:
    high, carry = dd.two_sum(a[0], b[0])
    lows, first_error = dd.two_sum(a[1], b[1])
    low, second_error = dd.two_sum(carry, lows)
    total, rest = dd.two_sum(high, low)
    return total, rest, (a[2] + b[2]) + (abs(first_error) + abs(second_error))


@helper
def multiply(a: Number, b: Number) -> Number:
    high, carry = dd.two_product(a[0], b[0])
    first, second = a[0] * b[1], a[1] * b[0]
    low, error = dd.two_sum(carry, first + second)
    rounding = fma(abs(first) + abs(second), 2.0**-51, abs(error))
    return _rounded(high, low, fma(a[2], abs(b[0]) + b[2], fma(b[2], abs(a[0]), rounding)))


@helper
def divide(a: Number, b: Number) -> Number:
    high = a[0] / b[0]
    lows = fma(-high, b[1], a[1])
    left = fma(-high, b[0], a[0]) + lows
    spread = fma(abs(lows) + abs(left), 2.0**-50, fma(abs(high), b[2], a[2]))
    inverse = 1.0 / b[0]
    # Nearer to underflow the remainder would not be exact.
    is_safe = b[2] < abs(b[0]) * _WIDEST and (abs(a[0]) > 2.0**-600 or a[0] == 0)
    made = _rounded(high, left * inverse, spread * abs(inverse) * _UPWARD)
    return made if is_safe and abs(b[0]) < 2.0**1000 else _UNKNOWN


@helper
def sqrt(a: Number) -> Number:
    root = language.sqrt(a[0])
    half_inverse = 0.5 / root
    low = (fma(-root, root, a[0]) + a[1]) * half_inverse
    made = _rounded(root, low, fma(abs(low), 2.0**-50, a[2] * half_inverse * _UPWARD))
    return made if a[2] < a[0] * _WIDEST and a[0] > 2.0**-600 else _UNKNOWN


@helper
def _near_identity(a: Number, coefficient: f64, is_odd: bool) -> Number:
    """a + c a^3 within a^5, or a + c a^2 within a^3, for a below the matching threshold."""
    # A power of a smaller number would underflow, and is covered by `_rounded`.
    x = a[0] if abs(a[0]) > 2.0**-202 or (not is_odd and abs(a[0]) > 2.0**-402) else f64(0.0)
    step = x * x if is_odd else x
    term = x * step
    low, error = dd.two_sum(a[1], coefficient * term)
    spread = fma(abs(term), abs(step) + 2.0**-49, fma(a[2], _UPWARD, abs(error)))
    return _rounded(a[0], low, spread) if a[2] < _WIDEST else _UNKNOWN


@helper
def tiny_odd(a: Number, sixths: int) -> Number:
    return _near_identity(a, f64(sixths / 6), True)


@helper
def _exp_scaled(a: Number) -> tuple[Number, i64]:
    """For |a| below 2^17, where `low` is under 2^-36."""
    power, scale = kernels.exp_scaled(a[0])
    radius = power * fma(a[2], _UPWARD, 1.25 * kernels.EXP_ERROR)
    return (_rounded(power, power * a[1], radius) if a[2] < _WIDEST else _UNKNOWN), scale


@helper
def _exp(a: Number) -> Number:
    if a[0] < -200.0:  # Even half of that exponent is below the radius.
        return (f64(0.0), f64(0.0), f64(2.0**-144)) if is_signed(a) else _UNKNOWN
    if not a[0] < _LARGEST_GROWTH:
        return _UNKNOWN
    power, scale = _exp_scaled(a)
    factor = dd.power_of_two(scale)
    return power[0] * factor, power[1] * factor, power[2] * factor


@helper
def expm1(a: Number) -> Number:
    if abs(a[0]) < _SERIES:
        return _near_identity(a, f64(0.5), False)
    if abs(a[0]) < 0.35:
        # The terms fall by a factor of five or more, so the roundings come to under 2^-51.
        value = a[0] * horner(a[0], _EXPM1_SERIES)
        return (
            (value, f64(0.0), fma(abs(value), 2.0**-50, 1.5 * a[2])) if a[2] < _WIDEST else _UNKNOWN
        )
    return add(_exp(a), negate(ONE))


@helper
def grown(a: Number, growth: Number) -> Number:
    if growth[0] == 0 and growth[2] == 0:
        return a
    return multiply(a, add(ONE, expm1(growth)) if abs(growth[0]) < _SERIES else _exp(growth))


@helper
def faded_sum(a: Number, b: Number, gap: Number) -> Number:
    return add(a, grown(b, gap))


@helper
def hyperbolic(a: Number, is_sine: bool) -> Number:
    if abs(a[0]) < _ODD_SERIES:
        half = _near_identity(a if is_sine else shifted(a, -1), f64(1 / 6), True)
        return half if is_sine else add(ONE, shifted(multiply(half, half), 1))
    growth = expm1(magnitude(a))
    share = growth[0] / (growth[0] + 1.0)
    value = 0.5 * (growth[0] + share) if is_sine else fma(0.5 * growth[0], share, 1.0)
    # Either has a slope of at most 1 in the growth, and four roundings.
    radius = fma(value, 2.0**-50, growth[2] * _UPWARD) if is_signed(growth) else f64(math.nan)
    return copysign(value, a[0]) if is_sine else value, f64(0.0), radius


@helper
def far_hyperbolic(a: Number, is_sine: bool) -> Number:
    half = copysign(f64(0.5), a[0]) if is_sine else f64(0.5)
    return (half, f64(0.0), f64(2.0**-400)) if is_signed(a) else _UNKNOWN


@helper
def log(a: Number) -> Number:
    if not (a[2] < a[0] * _WIDEST and 2.0**-600 < a[0] < 2.0**1000):
        return _UNKNOWN
    inverse, value = 1.0 / a[0], kernels.log(a[0])
    high, low = dd.two_sum(value, a[1] * inverse)
    spread = fma(abs(a[1]), 2.0**-50, a[2] * _UPWARD) * inverse
    return high, low, fma(abs(value), kernels.LOG_ERROR * _UPWARD, spread)


@helper
def log1p(a: Number) -> Number:
    return _near_identity(a, f64(-0.5), False) if abs(a[0]) < _SERIES else log(add(ONE, a))


@helper
def wave(a: Number, quarters: int, in_half_turns: bool) -> Number:
    if in_half_turns or not (a[2] < _WIDEST and abs(a[1]) < _WIDEST and abs(a[0]) < math.inf):
        return _UNKNOWN
    if abs(a[0]) < _ODD_SERIES:
        half = _near_identity(a if quarters == 0 else shifted(a, -1), f64(-1 / 6), True)
        return half if quarters == 0 else add(ONE, negate(shifted(multiply(half, half), 1)))
    is_modest = abs(a[0]) < 2.0**20
    high, low = dd.mul_double(circular.INVERSE_PI, a[0]) if is_modest else circular.half_turns(a[0])
    rounded = (high + 0.5 * quarters) + periodic.ROUNDER
    # The large terms cancel exactly. With a small `high` this sum rounds once, as the next does.
    r = (high + ((periodic.ROUNDER - rounded) + 0.5 * quarters)) + fma(a[1], 1 / math.pi, low)
    value = periodic.signed_sinpi(r, rounded)
    return value, f64(0.0), fma(abs(value), periodic.SINE_ERROR, a[2] + 2.0**-78)


@helper
def atan2(y: Number, x: Number) -> Number:
    if abs(y[0]) < x[0] * _ODD_SERIES:
        return _near_identity(divide(y, x), f64(-1 / 3), True)
    size = max(abs(x[0]), abs(y[0]))
    is_clear = (is_signed(y) or x[0] > 0) and x[2] + y[2] < size * _WIDEST
    if not (is_clear and 2.0**-600 < size < 2.0**1000):
        return _UNKNOWN
    angle, low, radius, _ = angles.narrow_angle(y[0] + 0.0, x[0])
    # The gradient is (-y, x) / (x^2 + y^2). Leaving out the low parts costs 2^-52 of the angle.
    inverse = 1.0 / size
    spread = fma(abs(x[0]) * inverse + _WIDEST, y[2], (abs(y[0]) * inverse + _WIDEST) * x[2])
    return (
        angle,
        f64(0.0),
        fma(abs(angle), 2.0**-51, radius + abs(low)) + spread * inverse * _UPWARD,
    )


@helper
def estimate(a: Number, growth: Number, either_zero: Bool) -> Estimate:
    """Of a e^growth."""
    total, scale = a, i64(0)
    if abs(growth[0]) < _SERIES:
        total = grown(a, growth)
    elif abs(growth[0]) < 2.0**16:
        power, scale = _exp_scaled(growth)
        total = multiply(a, power)
    if not (total[2] < abs(total[0]) * _WIDEST and 2.0**-600 < abs(total[0]) < 2.0**1000):
        return unknown()
    if not abs(growth[0]) < 2.0**16:
        return (huge(a[0]) if growth[0] > 0 else tiny(a[0])) if is_signed(growth) else unknown()
    high, shift = dd.split(total[0])
    factor = dd.power_of_two(-shift)
    # The careful program finds the exact cases.
    radius = fma(total[2], factor * _UPWARD, 2.0**-440)
    return rescaled((high, total[1] * factor, radius, i64(0)), scale + shift)


@helper
def with_side(total: Estimate, lead: Number, rest: Number) -> Estimate:
    if not (lead[1] == 0 and lead[2] == 0 and is_signed(rest)):
        return total
    sign = rest[0], f64(0.0), f64(0.0), i64(0)
    return elementary.with_side(total, arithmetic.of_double(lead[0]), sign)
