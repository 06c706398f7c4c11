"""Arcsine, arccosine and arctangent, from truncated Taylor series."""

import math

from ulpcheck.language import f32, helper, isinf, isnan, routine, table
from ulpcheck.routines import hw
from ulpcheck.routines.ascend.common import HALF_PI, NAN, ONE, PI, QUARTER_PI, ROOT_HALF, ZERO
from ulpcheck.routines.polynomial import odd_series

ARCSINE = table(f32, (143 / 10240, 231 / 13312, 63 / 2816, 35 / 1152, 5 / 112, 3 / 40, 1 / 6, 1))
LONG_ARCTANGENT = table(f32, (1 / 13, -1 / 11, 1 / 9, -1 / 7, 1 / 5, -1 / 3, 1))
SHORT_ARCTANGENT = LONG_ARCTANGENT[2:]

EIGHTH_PI = f32(math.pi / 8)
TAN_EIGHTH_PI = f32(math.sqrt(2) - 1)
ARCTANGENT_CLAMP = f32(10000.0)


@routine(function="asin")
def asinf(x: f32) -> f32:
    """Eight Taylor terms; above sqrt(1/2), of the complementary angle's sine.

    Defect: eight terms are too few near sqrt(1/2), where the error is hundreds of ULP.

    Exhaustive: max error at most 936.9 ULP. Witness: 936.9 at (0.7071194).
    """
    if abs(x) > 1.0:
        return NAN
    if abs(x) <= ROOT_HALF:
        return odd_series(x, ARCSINE)
    complement = odd_series(hw.sqrt(1.0 - x * x), ARCSINE)
    return complement - HALF_PI if x < 0.0 else HALF_PI - complement


@routine(function="acos")
def acosf(x: f32) -> f32:
    """pi/2 - asinf.

    Defects: asinf's error near sqrt(1/2), and cancellation near 1.

    Exhaustive: max error at most 1268 ULP. Witness: 1268 at (0.99999994).
    """
    return HALF_PI - asinf(x)


@helper
def turn_back(tangent: f32, by: f32) -> f32:
    """|tan(a - b)|, from tan a and tan b."""
    return abs(hw.divide(tangent - by, tangent * by + 1.0))


@routine(function="atan")
def atanf(x: f32) -> f32:
    """The least of four Taylor sums, about 0, pi/8, pi/4 and 3pi/8, each of which overestimates.

    Defects: |x| is clamped to 10000, so the result stops 1e-4 short of pi/2. The sign is a
    smooth quotient, which sinks below 1 and shrinks the result for |x| below about 1e-30.

    Exhaustive: max error at most 1.119e+7 ULP. Witness: 1.119e+7 at (2.3509884e-38).
    """
    if isnan(x):
        return x
    x = max(min(x, ARCTANGENT_CLAMP), -ARCTANGENT_CLAMP)
    from_zero = abs(x)
    from_eighth = turn_back(from_zero, TAN_EIGHTH_PI)
    from_quarter = turn_back(from_zero, ONE)
    from_three_eighths = turn_back(from_quarter, TAN_EIGHTH_PI)
    angle = odd_series(from_zero, SHORT_ARCTANGENT)
    angle = min(angle, odd_series(from_eighth, SHORT_ARCTANGENT) + EIGHTH_PI)
    angle = min(angle, odd_series(from_quarter, SHORT_ARCTANGENT) + QUARTER_PI)
    angle = min(angle, odd_series(from_three_eighths, LONG_ARCTANGENT) + EIGHTH_PI + QUARTER_PI)
    magnified = x * 2.0**62
    return angle * hw.divide(magnified, abs(magnified) + 2.0**-62)


@routine(function="atan2")
def atan2f(y: f32, x: f32) -> f32:
    """atanf(y / x), moved by pi when x is negative.

    Defects: those of atanf. Signs come from comparisons, so -0 counts as +0, and a zero result
    is always +0.

    Sampled: max error at least 2.636e+7 ULP, mismatches aside. Witness: 2.636e+7 at (-0, -1e-45).
    """
    if isnan(y) or isnan(x):
        return NAN
    side = ONE if y >= 0.0 else -ONE
    if isinf(y) and isinf(x):
        return side * QUARTER_PI * 3.0 if x < 0.0 else side * QUARTER_PI
    if isinf(y) or x == 0.0:
        return ZERO if y == 0.0 else side * HALF_PI
    half_turn = side * PI if x < 0.0 else ZERO
    if isinf(x):
        return half_turn
    return atanf(hw.divide(y, x)) + half_turn
