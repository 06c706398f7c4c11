"""Sines, cosines and arctangents of the numbers of `arithmetic`."""

import math
from fractions import Fraction

from ulpcheck.language import copysign, f64, fma, helper, i64, isnan
from ulpcheck.screen.formulas import angles, periodic, periodic_wide
from ulpcheck.screen.formulas import doubledouble as dd
from ulpcheck.screen.formulas.derived.arithmetic import (
    ONE,
    ZERO,
    Number,
    add,
    complex_number,
    divide,
    in_doubles,
    is_unknown,
    magnitude,
    multiply,
    negate,
    normalised,
    sign,
)
from ulpcheck.screen.formulas.derived.elementary import TINY, near_identity
from ulpcheck.screen.formulas.doubledouble import Pair
from ulpcheck.screen.formulas.elementary import PI
from ulpcheck.screen.formulas.estimate import unknown
from ulpcheck.screen.formulas.reduction_table import FIRST_EXPONENT, constants_finder

_constants_of = constants_finder()
INVERSE_PI = dd.pair(1 / (Fraction(PI[0]) + Fraction(PI[1])))
_PI: Number = PI[0] / 2, PI[1] / 2, f64(2.0**-104), i64(1)
_HALF_PI: Number = _PI[0], _PI[1], _PI[2], i64(0)
_ANGLE_ERROR = 2.0**-89  # Of a sum of reduced angles, relative to 1/32 or to a smaller argument.


@helper
def half_turns(x: f64) -> Pair:
    """x / pi, modulo 2."""
    if abs(x) < 2.0**FIRST_EXPONENT:
        return dd.mul_double(INVERSE_PI, x)
    c1, c2, c3, c4 = _constants_of(x)
    r, quarters = periodic_wide.reduce(x, c1, c2, c3, c4)
    return dd.add_double(r, 0.5 * f64(quarters & 3))


@helper
def _near_zero(a: Number, quarters: int) -> Number:
    """The cosine is 1 - 2 sin(a/2)^2, which keeps its side of 1."""
    if quarters == 0:
        return near_identity(a, f64(-1 / 6), True)
    high, low, radius, scale = near_identity((a[0], a[1], a[2], a[3] - 1), f64(-1 / 6), True)
    if radius == math.inf:
        return unknown()
    rest = multiply((high, low, radius, scale), (high, low, radius, scale + 1))
    return rest if is_unknown(rest) else add(ONE, negate(rest))


@helper
def wave(a: Number, quarters: int, in_half_turns: bool) -> Number:
    """sin(a + quarters pi/2), or that of pi a."""
    if a[0] == 0 or isnan(a[0]):
        return complex_number(False) if isnan(a[0]) else ONE if quarters == 1 else a
    if a[3] < TINY - 2:
        small = multiply(a, _PI) if in_half_turns else a
        return small if is_unknown(small) else _near_zero(small, quarters)
    if a[3] > 1022:
        return unknown()
    high, low, radius = in_doubles(a)
    if in_half_turns:
        angle = dd.two_sum(periodic.within_a_turn(high), periodic.within_a_turn(low))
        spread = math.pi * radius
    else:
        angle = dd.add(half_turns(high), half_turns(low))
        spread = fma(min(abs(high), f64(2.0**-5)), _ANGLE_ERROR, radius)
    r, count = periodic_wide.split_quarters(angle[0])
    if r == 0 and angle[1] == 0 and spread == 0:
        return (
            ZERO
            if (count + quarters) & 1 == 0
            else negate(ONE)
            if (count + quarters) & 2 != 0
            else ONE
        )
    high, low = periodic_wide.sine(dd.two_sum(r, angle[1]), count + quarters)
    return normalised(
        high, low, fma(abs(high), periodic_wide.SINE_ERROR, spread + 2.0**-900), i64(0)
    )


@helper
def _guess(x: f64) -> f64:
    """Near atan(x) / pi. However far off, it is from x / 8 to x / 3, and at most 1/4 in size."""
    size = abs(x)
    found = angles.narrow_angle(size, f64(1.0))[0] / math.pi
    return copysign(min(max(found, 0.125 * size), min(size * (1 / 3), f64(0.25))), x)


@helper
def _atan_up_to_one(a: Number) -> Number:
    """A guess, corrected by its tangent. So the bound does not rest on how good the guess is."""
    if a[3] < TINY:
        return a if a[0] == 0 else near_identity(a, f64(-1 / 3), True)
    high, low, radius = in_doubles(a)
    guess = _guess(high)
    tangent = periodic_wide.tangent((guess, f64(0.0)), i64(0))
    step = dd.add((high, low), dd.negate(tangent))[0] / fma(high, tangent[0], 1.0)
    total, rest = dd.add_double(dd.mul_double(PI, guess), step)
    spread = fma(abs(step), fma(step, step, 2.0**-44), radius)
    return normalised(total, rest, fma(abs(high), 12 * periodic_wide.SINE_ERROR, spread), i64(0))


@helper
def atan(a: Number) -> Number:
    """A complex argument must not be i or -i."""
    if isnan(a[0]):
        return complex_number(False)
    small = a if a[3] < 0 else divide(ONE, a)
    angle = small if is_unknown(small) else _atan_up_to_one(small)
    return (
        angle if a[3] < 0 or is_unknown(angle) else add(multiply(_HALF_PI, sign(a)), negate(angle))
    )


@helper
def atan2(y: Number, x: Number) -> Number:
    """For real numbers. A zero counts as +0."""
    steep = y[3] > x[3] or (y[3] == x[3] and abs(y[0]) > abs(x[0]))
    slope = divide(magnitude(x if steep else y), magnitude(y if steep else x))
    angle = slope if is_unknown(slope) else _atan_up_to_one(slope)
    if not is_unknown(angle) and (steep or x[0] < 0):
        angle = add(_HALF_PI if steep else _PI, angle if steep and x[0] < 0 else negate(angle))
    return negate(angle) if y[0] < 0 else angle
