"""Multiply-add, division and remainders."""

from ulpcheck.language import bits, f32, fma, from_bits, helper, i32, isfinite, isnan, routine
from ulpcheck.routines import hw
from ulpcheck.routines.ascend.common import EXPONENT_MASK, FRACTION_MASK, NAN, ZERO, merge_sign


@routine(function="fma")
def fmaf(x: f32, y: f32, z: f32) -> f32:
    """The fused multiply-add instruction.

    Sampled: max error at least 0.5 ULP. Witness: 0.5 at (1e-45, 2260655.5, -1e-45).
    """
    return fma(x, y, z)


@routine(function="div")
def fdividef(x: f32, y: f32) -> f32:
    """The division instruction.

    Sampled: max error at least 0.5 ULP. Witness: 0.5 at (1e-45, 2).
    """
    return hw.divide(x, y)


@helper
def aligned_divisor(dividend: f32, divisor: f32) -> f32:
    """The largest divisor * 2^k that fits in the dividend, made by swapping the exponent field.

    A subnormal divisor gains a leading 1 this way, so the result is no multiple of it.
    """
    aligned = from_bits((bits(dividend) & EXPONENT_MASK) | (bits(divisor) & FRACTION_MASK))
    return aligned * 0.5 if aligned > dividend else aligned


@helper
def long_division(dividend: f32, divisor: f32) -> tuple[f32, i32]:
    """The remainder and the quotient's low bits, one bit a step, for operands of at least 0."""
    rest = dividend
    quotient = i32(0)
    if dividend < divisor:
        return rest, quotient
    multiple = aligned_divisor(dividend, divisor)
    while multiple >= divisor:
        fits = rest >= multiple
        rest = rest - multiple if fits else rest
        quotient = 2 * quotient + i32(fits)
        multiple = multiple * 0.5
    return rest, quotient


@routine(function="fmod")
def fmodf(x: f32, y: f32) -> f32:
    """Binary long division in floats, which is exact for a normal y.

    Defect: wrong for most subnormal y, and the result can exceed y.

    Sampled: max error at least 8.389e+6 ULP. Witness: 8.389e+6 at (1.1754942e-38, 1e-45).
    """
    if not isfinite(x) or isnan(y) or y == 0.0:
        return NAN
    rest, _ = long_division(abs(x), abs(y))
    return merge_sign(rest, x)


@routine(function="remquo")
def remquof(x: f32, y: f32) -> tuple[f32, i32]:
    """fmodf's division, then one step to the nearest quotient, of which 3 bits are kept.

    Defects: wrong for most subnormal y. When |x / y| is 1, 2, 4, ..., an early exit gives the
    quotient 0, and +0 even for a negative x.

    Sampled: max error at least 8.389e+6 ULP, mismatches aside.
    Witness: 8.389e+6 at (1.1754942e-38, 1e-45).
    """
    if not isfinite(x) or isnan(y) or y == 0.0:
        return NAN, i32(0)
    dividend, divisor = abs(x), abs(y)
    if dividend >= divisor and aligned_divisor(dividend, divisor) == dividend:
        return ZERO, i32(0)
    rest, quotient = long_division(dividend, divisor)
    remainder = merge_sign(rest, x)
    twice = rest + rest
    if twice > divisor or (twice == divisor and quotient & 1 == 1):
        overshoot = rest - divisor if rest < divisor else divisor - rest
        remainder = -overshoot if x < 0.0 else overshoot
        quotient = quotient + 1
    low_bits = quotient & 7
    opposite_signs = y > 0.0 if x < 0.0 else y < 0.0
    return remainder, -low_bits if opposite_signs else low_bits


@routine(function="remainder")
def remainderf(x: f32, y: f32) -> f32:
    """remquof without the quotient.

    Defects: wrong for most subnormal y; +0 in place of -0 when |x / y| is 1, 2, 4, ...

    Sampled: max error at least 8.389e+6 ULP, mismatches aside.
    Witness: 8.389e+6 at (1.1754942e-38, 1e-45).
    """
    remainder, _ = remquof(x, y)
    return remainder
