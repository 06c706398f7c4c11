"""Float divisions that make up for a divider that is inexact, or that flushes subnormals."""

import math
from collections.abc import Callable

import numpy as np

from ulpcheck.language import (
    bits,
    copysign,
    f16,
    f16_from_bits,
    f32,
    fma,
    from_bits,
    helper,
    i32,
    isfinite,
    routine,
    u32,
)
from ulpcheck.routines import hw
from ulpcheck.routines.hw import Narrow


@helper
def least_residual(x: f32, y: f32) -> f32:
    """The divider's quotient or a neighbour, whichever leaves least of x. Ties go towards zero."""
    quotient = hw.divide(x, y)
    if quotient == 0 or not isfinite(quotient):
        return quotient
    inner, outer = from_bits(bits(quotient) - 1), from_bits(bits(quotient) + 1)
    residual, inner_residual = abs(fma(quotient, -y, x)), abs(fma(inner, -y, x))
    if not residual < inner_residual:
        quotient, residual = inner, inner_residual
    return outer if abs(fma(outer, -y, x)) < residual else quotient


@helper
def float_like(model: Narrow, pattern: u32) -> Narrow:
    """The value of a bit pattern, in the format of `model`."""
    if isinstance(model, np.float16):
        return type(model)(f16_from_bits(pattern))
    return type(model)(from_bits(pattern))


@helper
def divide_significands(
    x: Narrow,
    y: Narrow,
    divide: Callable[[Narrow, Narrow], Narrow],
    fraction_bits: int,
    bias: int,
    lowest_exponent: int,
) -> Narrow:
    """Divide operands brought into [1, 2), so that `divide` meets no subnormal, and scale back.

    The result is zero where the biased difference of the exponents is below `lowest_exponent`.
    """
    hidden_bit = 1 << fraction_bits
    # The largest subnormal fails this strict test, and is then read as if it had a hidden bit.
    largest_subnormal = float_like(x, u32(hidden_bit - 1))
    x_lifted, y_lifted = abs(x) < largest_subnormal, abs(y) < largest_subnormal
    if x_lifted:
        x = x * hidden_bit
    if y_lifted:
        y = y * hidden_bit
    if x == 0 or y == 0 or not isfinite(x) or not isfinite(y):
        return divide(x, y)

    top_exponent = 2 * bias + 1
    exponent_field = u32(top_exponent << fraction_bits)
    one = u32(bias << fraction_bits)
    quotient = divide(
        float_like(x, bits(x) & ~exponent_field | one),
        float_like(y, bits(y) & ~exponent_field | one),
    )
    if x_lifted and not y_lifted:
        quotient = quotient * (1 / hidden_bit)
    if y_lifted and not x_lifted:
        quotient = quotient * hidden_bit

    difference = i32(bits(x) & exponent_field) - i32(bits(y) & exponent_field)
    exponent = (difference >> fraction_bits) + bias
    if exponent < lowest_exponent:
        return copysign(0.0, quotient)
    if exponent > top_exponent:
        return copysign(math.inf, quotient)
    if exponent == top_exponent:  # No float is this power of two, but the product may fit.
        quotient, exponent = quotient * 2, exponent - 1
    power = u32(exponent) << fraction_bits if exponent > 0 else u32(hidden_bit) >> u32(1 - exponent)
    return quotient * float_like(x, power)


@routine(function="div")
def div_precise_f32(x: f32, y: f32) -> f32:
    """Divides, then keeps whichever of the quotient and its neighbours has the least residual.

    Defects: for dividends below about 2^-107 the residuals underflow and tie, and the tie moves a
    right quotient one step down. A quotient midway between subnormals goes down too, not to even.

    Sampled: max error at least 1.5 ULP. Witness: 1.5 at (1e-45, -4.52555e-40).
    """
    return least_residual(x, y)


@routine(function="div")
def div_0ulp_f32(x: f32, y: f32) -> f32:
    """The method of div_precise_f32 on the significands, times a power of two.

    Defects: the largest subnormal operand is taken for a normal one. Quotients underflow to zero a
    binade too early, and subnormal ones are rounded twice.

    Sampled: max error at least 1 ULP. Witness: 1.5 at (-1.1754942e-38, 2.6474352e-23).
    """
    return divide_significands(x, y, least_residual, 23, 127, -23)


@routine(function="div")
def div_1ulp_f32(x: f32, y: f32) -> f32:
    """The divider's quotient of the significands, times a power of two.

    Defects: those of div_0ulp_f32, at the largest subnormal operand and in subnormal results.

    Sampled: max error at least 1 ULP. Witness: 1.5 at (-1.1754942e-38, 2.6474352e-23).
    """
    return divide_significands(x, y, hw.divide, 23, 127, -23)


@routine(function="div")
def div_1ulp_f16(x: f16, y: f16) -> f16:
    """The divider's quotient of the significands, times a power of two.

    Defects: those of div_0ulp_f32, at the largest subnormal operand and in subnormal results.

    Exhaustive: max error at most 1.477 ULP, mismatches aside.
    Witness: 1.477 at (6.097555160522461e-05, 3.874301910400391e-06).
    """
    return divide_significands(x, y, hw.divide, 10, 15, -9)
