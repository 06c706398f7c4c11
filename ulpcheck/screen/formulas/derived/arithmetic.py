"""Ball arithmetic in pairs of doubles, with an exponent apart so that nothing overflows.

A number (high, low, radius, scale) is within `radius` of high + low, times 2^scale. It is one of:

    ordinary    1 <= |high| < 2, and the radius is under 2^-24; so its sign is known
    zero        exactly
    complex     `high` is NaN. `low` is 1 if it surely is not real, and so not zero either
    unknown     the radius is infinite. No operation is given one

A nonzero `low` or radius is at least 2^-450, so no product of two underflows. A rounding that is
not bounded in advance is measured by two_sum, and so an exact result keeps a radius of 0.
"""

import math
from typing import TypeAlias

from ulpcheck import language
from ulpcheck.language import Bool, Integer, copysign, f64, fma, helper, i64, isnan, signbit
from ulpcheck.screen.formulas.doubledouble import power_of_two, split, two_product, two_sum
from ulpcheck.screen.formulas.estimate import unknown

Number: TypeAlias = tuple[f64, f64, f64, i64]

LARGEST_SCALE = 1 << 18
_DROPPED = -450
LEAST = 2.0**_DROPPED
WIDEST = 2.0**-24
# Covers the rounding of a radius's own few operations, and terms of the second order in a radius.
_UPWARD = 1 + 2.0**-20

ZERO: Number = f64(0.0), f64(0.0), f64(0.0), i64(-2 * LARGEST_SCALE)
ONE: Number = f64(1.0), f64(0.0), f64(0.0), i64(0)


@helper
def is_unknown(a: Number) -> Bool:
    return bool(a[2] == math.inf)


@helper
def is_below(a: Number, scale: int) -> Bool:
    return bool(a[3] < scale)


@helper
def complex_number(surely: Bool) -> Number:
    return f64(math.nan), f64(1.0) if surely else f64(0.0), f64(0.0), i64(0)


@helper
def normalised(first: f64, second: f64, radius: f64, scale: i64) -> Number:
    """For a sum below 2^20. All three are multiples of 2^-1000, or the radius is over 2^-901."""
    total, rest = two_sum(first, second)
    if abs(total) < 2.0**-1000:
        return ZERO if total == 0 and radius == 0 else unknown()
    high, shift = split(total)
    factor = power_of_two(-shift)
    low, spread = rest * factor, radius * factor * _UPWARD
    if abs(low) < LEAST:
        low, spread = f64(0.0), spread + abs(low) * 2.0
    if not (spread < WIDEST and abs(scale + shift) < LARGEST_SCALE):
        return unknown()
    return high, low, max(spread * _UPWARD, f64(LEAST)) if spread > 0 else spread, scale + shift


@helper
def of_double(x: f64) -> Number:
    high, scale = split(x)
    return (high, f64(0.0), f64(0.0), scale) if 0 < abs(x) < math.inf else unknown()


@helper
def of_finite(x: f64) -> Number:
    return ZERO if x == 0 else of_double(x)


@helper
def of_integer(n: Integer) -> Number:
    return normalised(f64(n), f64(0.0), f64(0.0), i64(0)) if abs(f64(n)) < 2.0**53 else unknown()


@helper
def in_doubles(a: Number) -> tuple[f64, f64, f64]:
    """Without the scale, which must be from -500 to 1022."""
    factor = power_of_two(a[3])
    return a[0] * factor, a[1] * factor, a[2] * factor


@helper
def real(a: Number) -> Number:
    return unknown() if isnan(a[0]) else a


@helper
def one_if_real(a: Number) -> Number:
    return complex_number(False) if isnan(a[0]) else ONE


@helper
def sign(a: Number) -> Number:
    return a if a[0] == 0 or isnan(a[0]) else (copysign(f64(1.0), a[0]), ONE[1], ONE[2], ONE[3])


@helper
def negate(a: Number) -> Number:
    return a if isnan(a[0]) else (-a[0], -a[1], a[2], a[3])


@helper
def signed(a: Number, by: f64) -> Number:
    return negate(a) if signbit(by) else a


@helper
def shifted(a: Number, places: int) -> Number:
    """a 2^places."""
    if a[0] == 0 or isnan(a[0]):
        return a
    return (a[0], a[1], a[2], a[3] + places) if abs(a[3] + places) < LARGEST_SCALE else unknown()


@helper
def magnitude(a: Number) -> Number:
    return negate(a) if a[0] < 0 else a


@helper
def blurred(a: Number, relative: f64) -> Number:
    return normalised(a[0], a[1], fma(abs(a[0]), relative, a[2]), a[3])


@helper
def _complex_of(a: Number, b: Number, is_sum: bool) -> Number:
    """A real term, or a real factor that is not zero, leaves a number that is not real so."""
    own, other = (a, b) if isnan(a[0]) else (b, a)
    return complex_number(own[1] == 1 and not isnan(other[0]) and (is_sum or other[0] != 0))


@helper
def add(first: Number, second: Number) -> Number:
    if isnan(first[0]) or isnan(second[0]):
        return _complex_of(first, second, True)
    a, b = (first, second) if first[3] >= second[3] else (second, first)
    if b[0] == 0:
        return a
    if b[3] - a[3] < _DROPPED:
        return blurred(a, f64(2 * LEAST))
    factor = power_of_two(b[3] - a[3])
    high, carry = two_sum(a[0], b[0] * factor)
    lows, first_error = two_sum(a[1], b[1] * factor)
    low, second_error = two_sum(carry, lows)
    return normalised(high, low, a[2] + b[2] * factor + abs(first_error) + abs(second_error), a[3])


@helper
def multiply(a: Number, b: Number) -> Number:
    if isnan(a[0]) or isnan(b[0]):
        return _complex_of(a, b, False)
    high, carry = two_product(a[0], b[0])
    low, error = two_sum(carry, fma(a[0], b[1], a[1] * b[0]))
    # The cross terms round twice, and the product of the low parts is under 2^-53 of either.
    rounding = fma(abs(a[0] * b[1]) + abs(a[1] * b[0]), 2.0**-51, abs(error))
    return normalised(high, low, rounding + a[2] * abs(b[0]) + b[2] * abs(a[0]), a[3] + b[3])


@helper
def divide(a: Number, b: Number) -> Number:
    if b[0] == 0 or (isnan(b[0]) and b[1] == 0):
        return unknown()
    if isnan(a[0]) or isnan(b[0]):
        return _complex_of(a, b, False)
    high = a[0] / b[0]
    lows = fma(-high, b[1], a[1])
    left = fma(-high, b[0], a[0]) + lows  # The fma is exact for a rounded quotient.
    spread = fma(abs(lows) + abs(left), 2.0**-51, fma(abs(high), b[2], a[2]))
    return normalised(high, left / b[0], spread / abs(b[0]), a[3] - b[3])


@helper
def sqrt(a: Number) -> Number:
    if not a[0] > 0:
        return a if a[0] == 0 else complex_number(a[0] < 0 or a[1] == 1)
    factor = f64(2.0) if a[3] & 1 == 1 else f64(1.0)
    root = language.sqrt(a[0] * factor)
    low = fma(a[1], factor, fma(-root, root, a[0] * factor)) / (root + root)
    return normalised(root, low, fma(abs(low), 2.0**-50, a[2] * factor / (root + root)), a[3] >> 1)
