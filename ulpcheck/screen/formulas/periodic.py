"""Sine, cosine and tangent of any argument, reduced in half-turns.

In one binade x is an integer m times a fixed power of two, so x / pi is congruent, modulo 2, to m
times a constant below 1. That constant, held in a few doubles, is all that the reduction needs.
"""

import math
from fractions import Fraction
from functools import cache

from ulpcheck.functions.trigonometric import half_turns_in_power
from ulpcheck.language import (
    Bool,
    bits,
    copysign,
    f64,
    fma,
    from_bits,
    helper,
    horner,
    i64,
    rint,
    table,
)
from ulpcheck.screen.formulas.estimate import Estimate, about

# Adding this rounds a double below 2^51 to an integer, and leaves its parity in the last bit.
ROUNDER = 1.5 * 2.0**52

# sin(pi r) / r in powers of r^2, highest first, to 2^-51 for |r| <= 1/2:
# mpmath.chebyfit(lambda z: pi * sinc(pi * sqrt(z)), [0, 0.25], 8), at 200 bits.
_SINPI_HEX = (
    "-0x1.62903d02bb153p-16",
    "0x1.e89f6fe44fe7bp-12",
    "-0x1.e30631bdf732dp-8",
    "0x1.5078327046959p-4",
    "-0x1.32d2cce1ea145p-1",
    "0x1.466bc677522bdp+1",
    "-0x1.4abbce625bd83p+2",
    "0x1.921fb54442d17p+1",
)
_SINPI = table(f64, map(float.fromhex, _SINPI_HEX))

# tan(z) / z as a ratio in z^2: Lambert's continued fraction to nine terms; 2^-59 at z = pi/4.
_TAN_TOP = table(f64, (1, -990, 135135, -4729725, 34459425))
_TAN_BOTTOM = table(f64, (45, -13860, 945945, -16216200, 34459425))

# Bounds the polynomial's error, about eight roundings, and the reduced argument's two.
SINE_ERROR = 2.0**-49
# The reduction is off by at most 2^-79 half-turns, besides its relative error.
REDUCTION_ERROR = 2.0**-77


def four_doubles(value: Fraction) -> tuple[float, float, float, float]:
    first = float(value)
    second = float(value := value - Fraction(first))
    third = float(value := value - Fraction(second))
    return first, second, third, float(value - Fraction(third))


@cache
def narrow_constants(exponent: int) -> tuple[float, float, float, float]:
    """c such that x c = x / pi modulo 2, for every x of 24 bits in this binade."""
    return four_doubles(half_turns_in_power(exponent - 23) / Fraction(2) ** (exponent - 23))


def from_size(size: float) -> tuple[tuple[float, float], ...]:
    return (-math.inf, -size), (size, math.inf)


@helper
def is_odd(rounded: f64) -> Bool:
    """Whether k is, where `rounded` is k + ROUNDER."""
    return bool(bits(rounded) & 1 != 0)


@helper
def flipped(r: f64, rounded: f64) -> f64:
    """-r if k is odd, else r."""
    return from_bits(bits(r) ^ (bits(rounded) << 63))


@helper
def signed_sinpi(r: f64, rounded: f64) -> f64:
    """sin(pi (k + r)) for |r| <= 1/2, where `rounded` is k + ROUNDER."""
    return flipped(r, rounded) * horner(r * r, _SINPI)


@helper
def narrow_sin(x: f64, c1: f64, c2: f64, c3: f64, c4: f64) -> Estimate:
    rounded = fma(x, c1, ROUNDER)
    y = signed_sinpi(fma(x, c2, fma(x, c1, ROUNDER - rounded)), rounded)
    return y, f64(0.0), fma(abs(y), SINE_ERROR, REDUCTION_ERROR), i64(0)


@helper
def narrow_cos(x: f64, c1: f64, c2: f64, c3: f64, c4: f64) -> Estimate:
    rounded = fma(x, c1, 0.5) + ROUNDER
    y = signed_sinpi(fma(x, c2, fma(x, c1, (ROUNDER - rounded) + 0.5)), rounded)
    return y, f64(0.0), fma(abs(y), SINE_ERROR, REDUCTION_ERROR), i64(0)


@helper
def tangent_ratio(r: f64, rounded: f64) -> tuple[f64, f64]:
    """tan((k + r) pi/2) as a ratio, for |r| <= 1/2. An odd k gives minus the reciprocal."""
    z = r * (math.pi / 2)
    top, bottom = z * horner(z * z, _TAN_TOP), horner(z * z, _TAN_BOTTOM)
    odd = is_odd(rounded)
    return -bottom if odd else top, top if odd else bottom


@helper
def narrow_tan(x: f64, c1: f64, c2: f64, c3: f64, c4: f64) -> Estimate:
    """Reduced by quarter-turns."""
    rounded = fma(x, 2.0 * c1, ROUNDER)
    top, bottom = tangent_ratio(fma(x, 2.0 * c2, fma(x, 2.0 * c1, ROUNDER - rounded)), rounded)
    y = top / bottom
    return y, f64(0.0), fma(abs(y), 2.0 * SINE_ERROR, fma(y, y, 1.0) * REDUCTION_ERROR), i64(0)


@helper
def within_a_turn(x: f64) -> f64:
    """x modulo 2, exactly, in [-1, 1]."""
    return fma(rint(0.5 * x), -2.0, x)


@helper
def sinpi(x: f64) -> f64:
    """sin(pi x) within SINE_ERROR; exact, with C's sign of zero, where 2x is an integer."""
    angle = within_a_turn(x)
    rounded = angle + ROUNDER
    r = angle + (ROUNDER - rounded)
    y = signed_sinpi(r, rounded)
    return copysign(f64(0.0), x) if r == 0 else copysign(f64(1.0), y) if abs(r) == 0.5 else y


@helper
def cospi(x: f64) -> f64:
    """The same for cos(pi x), if |x| >= 1/4: the difference is then exact."""
    return sinpi(0.5 - abs(within_a_turn(x)))


@helper
def unless_whole(x: f64, error: f64) -> f64:
    return f64(0.0) if rint(x) == x else error


@helper
def narrow_sinpi(x: f64) -> Estimate:
    return about(sinpi(x), unless_whole(2.0 * x, f64(SINE_ERROR)))


@helper
def narrow_cospi(x: f64) -> Estimate:
    return about(cospi(x), unless_whole(2.0 * x, f64(SINE_ERROR)))


@helper
def narrow_tanpi(x: f64) -> Estimate:
    """The quotient has C's zeros and infinities, and is exactly 1 in size at odd quarters."""
    y = sinpi(x) / cospi(x)
    return y, f64(0.0), unless_whole(4.0 * x, abs(y) * (2.0 * SINE_ERROR)), i64(0)
