"""The error function, its complements and inverses, and the normal distribution."""

import math

from ulpcheck.language import (
    bits,
    ceil,
    copysign,
    f32,
    fma,
    from_bits,
    helper,
    isinf,
    routine,
    table,
)
from ulpcheck.routines import hw
from ulpcheck.routines.ascend.common import (
    BIAS,
    FRACTION_BITS,
    INFINITY,
    LN2,
    LOG2_E,
    LOG2_E_LOW,
    ROOT_HALF,
    ROUNDER,
    TWO,
    ZERO,
    merge_sign,
    reciprocal,
)
from ulpcheck.routines.ascend.exponential import exp2f, log2f
from ulpcheck.routines.ascend.roots import rsqrtf
from ulpcheck.routines.polynomial import horner

# fmt: off
# erf(x) / x - 1, in x^2.
ERF_NEAR = table(f32, (
    8.4834944e-5, -8.2130916e-4, 5.213489e-3, -2.6868773e-2, 0.11284005, -0.37612664, 0.12837915,
))
# -log2(erfc x) / x - 1, in x.
ERF_FAR = table(f32, (
    1.12198715e-4, -1.3275252e-3, 8.396535e-3, -4.0246583e-2, 0.15950431, 0.9129177, 0.62906002,
))
# (1 + 2x) erfcx(x), in (x - 4) / (x + 4).
ERFCX_NEAR = table(f32, (
    8.912171e-4, 7.045788e-3, -1.5866896e-2, 3.6429625e-2, -6.664343e-2, 9.381453e-2, -0.10099056,
    6.8094e-2, 1.5377387e-2, -0.13962108, 1.2329951,
))
# sqrt(pi) x erfcx(x), in 1 / x^2: the asymptotic series.
ERFCX_FAR = table(f32, (105 / 16, -15 / 8, 3 / 4, -1 / 2, 1))
# erfinv(x) / x, in w = -log2(1 - x^2).
INVERSE_CENTRE = table(f32, (
    -2.5172708e-10, 9.427429e-9, -1.2054752e-7, 2.1697005e-7, 8.0621484e-6, -3.1675492e-5,
    -7.743631e-4, 5.546588e-3, 0.16082023, 0.8862269,
))
# erfinv(x) / sqrt(w), in 1 / sqrt(w).
ERFINV_TAIL = table(f32, (-0.5899144, -0.6630042, 1.5970111, -0.67521554, -0.09522479, 0.83535343))
# erfcinv(x) / sqrt(w), in 1 / sqrt(w), with w = -log2(x).
ERFCINV_TAIL = table(f32, (
    -63.113224, 127.48469, -114.10568, 60.325786, -21.789892, 6.467409, -1.8329474, -0.030327774,
    0.83287745,
))
# fmt: on

ERFC_UNDERFLOW = f32(10.055)
ERFCX_OVERFLOW = f32(-9.43)
LN2_EXCESS = f32(1.9046542e-9)  # LN2 - ln 2
ROOT_TWO = f32(math.sqrt(2))
ROOT_HALF_LOW = f32(1.21016175e-8)  # sqrt(1/2) - ROOT_HALF
INVERSE_ROOT_PI = f32(1 / math.sqrt(math.pi))
BIASED_ROUNDER = ROUNDER + BIAS


@routine(function="erf")
def erff(x: f32) -> f32:
    """An odd polynomial below 1.00296; above, 1 - 2^p with a polynomial p.

    Exhaustive: max error at most 1.138 ULP. Witness: 1.138 at (1.0084884).
    """
    size = abs(x)
    if size >= 1.00296:
        return merge_sign(1.0 - exp2f(fma(horner(size, ERF_FAR), -size, -size)), x)
    return fma(horner(x * x, ERF_NEAR), x, x)


@helper
def power_of_two(shifted: f32) -> f32:
    """2^k, from k + BIASED_ROUNDER, whose low bits are the exponent field."""
    return from_bits(bits(shifted) << FRACTION_BITS)


@helper
def moderate_erfcx(x: f32) -> f32:
    """e^(x^2) erfc(x) on [0, 10.055]. Both quotients are corrected by their residuals."""
    inverse = reciprocal(x + 4.0)
    ratio = (x - 4.0) * inverse
    residual = fma(-ratio, x, fma(-4.0, ratio + 1.0, x))
    numerator = horner(fma(inverse, residual, ratio), ERFCX_NEAR)

    inverse = reciprocal(fma(2.0, x, 1.0))
    quotient = numerator * inverse
    residual = fma(x, quotient * -2.0, numerator) - quotient
    return fma(residual, inverse, quotient)


@routine(function="erfc")
def erfcf(x: f32) -> f32:
    """A polynomial for erfcx, times e^(-x^2) with the square's rounding made good.

    Defect: the power of two that is split off the exponential is 2^ceil(x), where it should be
    near e^(-x^2). What remains is large, and rounding it costs over 100 ULP near x = 7.7.

    Exhaustive: max error at most 124.9 ULP. Witness: 124.9 at (7.6858907).
    """
    size = abs(x)
    if size > ERFC_UNDERFLOW:
        return TWO if x < 0.0 else ZERO
    square = size * size
    split = ceil(x)
    rest = fma(split, LN2_EXCESS, fma(split, -LN2, -square))
    gaussian = exp2f(rest * LOG2_E) * power_of_two(split + BIASED_ROUNDER)
    tail = moderate_erfcx(size) * fma(gaussian, fma(-size, size, square), gaussian)
    return 2.0 - tail if x < 0.0 else tail


@helper
def twice_exp_of_square(x: f32) -> f32:
    """2 e^(x^2) on [0, 9.43], with the square's rounding made good."""
    square = x * x
    # 252 * 0.00572498 is log2(e), so this is x^2 log2(e) + BIASED_ROUNDER, rounded to an integer.
    shifted = fma(fma(square, 0.00572498, 0.5), 252.0, ROUNDER + 1)
    rest = fma(square, LOG2_E_LOW, fma(square, LOG2_E, -(shifted - BIASED_ROUNDER)))
    fraction, scale = exp2f(rest), power_of_two(shifted)
    twice = fma(fraction, scale, fraction * scale)
    return twice if isinf(twice) else fma(twice, fma(x, x, -square), twice)


@routine(function="erfcx")
def erfcxf(x: f32) -> f32:
    """A polynomial to 10.055 and the asymptotic series above; 2 e^(x^2) - erfcx(-x) below 0.

    Exhaustive: max error at most 3.389 ULP, mismatches aside. Witness: 3.389 at (0.03531638).
    """
    if x < ERFCX_OVERFLOW:
        return INFINITY
    if x < ERFC_UNDERFLOW:
        size = abs(x)
        value = moderate_erfcx(size)
        return value if x > 0.0 else twice_exp_of_square(size) - value
    inverse = hw.divide(f32(0.25), x * 0.25)
    return inverse * INVERSE_ROOT_PI * horner(inverse * inverse, ERFCX_FAR)


@helper
def inverse_tail(depth: f32, coefficients: tuple[f32, ...], negative: bool) -> f32:
    """sqrt(depth) P(1 / sqrt(depth)), or its negative."""
    inverse_root = rsqrtf(depth)
    root = reciprocal(inverse_root)
    return horner(inverse_root, coefficients) * (-root if negative else root)


@routine(function="erfinv")
def erfinvf(x: f32) -> f32:
    """A polynomial in w = -log2(1 - x^2) up to w = 8.2, then one in 1 / sqrt(w).

    Exhaustive: max error at most 2.913 ULP. Witness: 2.913 at (0.9952394).
    """
    depth = -log2f(fma(x, -x, 1.0))
    if depth > 8.2:
        return merge_sign(inverse_tail(depth, ERFINV_TAIL, False), x)
    return horner(depth, INVERSE_CENTRE) * x


@routine(function="erfcinv")
def erfcinvf(x: f32) -> f32:
    """erfinvf's central polynomial at 1 - x, and a longer one within 0.0034 of either end.

    Exhaustive: max error at most 3.266 ULP. Witness: 3.266 at (0.00487151).
    """
    mirrored = 2.0 - x
    if x >= 0.0034 and x <= 1.9966:
        slope = horner(-log2f(mirrored * x), INVERSE_CENTRE)
        return fma(slope, -x, slope)
    upper = bool(x > 1.0)
    return inverse_tail(-log2f(mirrored if upper else x), ERFCINV_TAIL, upper)


@routine(function="normcdf")
def normcdff(x: f32) -> f32:
    """erfcf(-x / sqrt(2)) / 2. From -1 down, the argument's rounding is made good.

    Defect: erfcf's error, over 100 ULP near x = -11.

    Exhaustive: max error at most 124.8 ULP. Witness: 124.8 at (-10.869491).
    """
    if abs(x) > 14.5:
        x = copysign(14.5, x)
    head = x * -ROOT_HALF
    tail = fma(x, -ROOT_HALF_LOW, fma(x, -ROOT_HALF, -head))
    z = head + tail
    value = erfcf(z)
    if x <= -1.0:
        # For a large z, the slope of erfc is about -2z erfc(z).
        value = fma(-2.0 * z * value, head - z + tail, value)
    return 0.5 * value


@routine(function="normcdfinv")
def normcdfinvf(x: f32) -> f32:
    """-sqrt(2) erfcinvf(2x).

    Exhaustive: max error at most 4.744 ULP. Witness: 4.744 at (1.8529729e-15).
    """
    return fma(erfcinvf(x + x), -ROOT_TWO, 0.0)
