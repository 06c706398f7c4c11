"""Square and cube roots, and their reciprocals."""

from ulpcheck.language import bits, f32, from_bits, i32, isfinite, isinf, isnan, routine, u32
from ulpcheck.routines import hw
from ulpcheck.routines.ascend.common import (
    BIAS,
    FRACTION_BITS,
    INFINITY,
    ONE,
    ZERO,
    exponent_field,
    merge_sign,
    reciprocal,
)

NEWTON_STEPS = 5
THREE = f32(3.0)


@routine(function="sqrt")
def sqrtf(x: f32) -> f32:
    """The square root instruction.

    Exhaustive: max error at most 0.5 ULP. Witness: 0.5 at (4.701977e-38).
    """
    return hw.sqrt(x)


@routine(function="rsqrt")
def rsqrtf(x: f32) -> f32:
    """A square root, then a division, each rounded.

    Exhaustive: max error at most 1.491 ULP. Witness: 1.491 at (1.1827658e-38).
    """
    return reciprocal(hw.sqrt(x))


@routine(function="cbrt")
def cbrtf(x: f32) -> f32:
    """Take a power of 8 out of the exponent field, then five Newton steps from 1.

    Defects: a subnormal is read as if it had a leading 1. Five steps leave tens of ULP where the
    reduced argument is just under 8.

    Exhaustive: max error at most 1.694e+9 ULP. Witness: 1.694e+9 at (1e-45).
    """
    if x == 0.0 or not isfinite(x):
        return x
    exponent = exponent_field(x) - BIAS
    third = exponent // 3 + i32(exponent < 0)
    reduced = from_bits(bits(abs(x)) - u32((3 * third) << FRACTION_BITS))  # In [1/8, 8).
    root = ONE
    for _ in range(NEWTON_STEPS):
        root = hw.divide(2.0 * root + hw.divide(reduced, root * root), THREE)
    return merge_sign(from_bits(bits(root) + u32(third << FRACTION_BITS)), x)


@routine(function="rcbrt")
def rcbrtf(x: f32) -> f32:
    """Five Newton steps from a power of two with minus a third of x's exponent.

    Defects: the start is too far off for a subnormal. -0 gives +infinity, and -infinity gives +0.

    Exhaustive: max error at most 1.551e+7 ULP, mismatches aside. Witness: 1.551e+7 at (4.6e-44).
    """
    if isnan(x):
        return x
    if x == 0.0:
        return INFINITY
    if isinf(x):
        return ZERO
    field = (4 * BIAS - exponent_field(x)) // 3
    root = merge_sign(from_bits(u32(field) << FRACTION_BITS), x)
    for _ in range(NEWTON_STEPS):
        root = hw.divide(root * (4.0 - x * root * root * root), THREE)
    return root
