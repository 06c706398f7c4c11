"""Classes, signs, order and neighbours of floats."""

from ulpcheck import language
from ulpcheck.language import Bool, bits, f32, from_bits, routine, u32
from ulpcheck.routines.ascend.common import NAN, ZERO, merge_sign


@routine(function="isfinite")
def isfinite(x: f32) -> Bool:
    """The instruction: 1 unless x is infinite or NaN.

    Exhaustive: no error.
    """
    return language.isfinite(x)


@routine(function="isnan")
def isnan(x: f32) -> Bool:
    """The instruction: 1 for a NaN.

    Exhaustive: no error.
    """
    return language.isnan(x)


@routine(function="isinf")
def isinf(x: f32) -> Bool:
    """The instruction: 1 for either infinity.

    Exhaustive: no error.
    """
    return language.isinf(x)


@routine(function="signbit")
def signbit(x: f32) -> Bool:
    """The instruction: 1 if the sign bit is set.

    Exhaustive: no error.
    """
    return language.signbit(x)


@routine(function="fabs")
def fabsf(x: f32) -> f32:
    """The instruction that clears the sign bit.

    Exhaustive: no error.
    """
    return abs(x)


@routine(function="copysign")
def copysignf(x: f32, y: f32) -> f32:
    """|x| or -|x|, by comparing y with 0.

    Defect: y = -0 counts as positive, and every NaN as negative.

    Sampled: max error at least 3.356e+7 ULP, mismatches aside.
    Witness: 3.356e+7 at (0.99999994, nan).
    """
    return abs(x) if y >= 0.0 else -abs(x)


@routine(function="fdim")
def fdimf(x: f32, y: f32) -> f32:
    """Compare, then subtract.

    Sampled: max error at least 0.5 ULP. Witness: 0.5 at (1e-45, -2.369571e-38).
    """
    return ZERO if x <= y else x - y


@routine(function="fmax")
def fmaxf(x: f32, y: f32) -> f32:
    """The larger operand, with +0 above -0. A single NaN is ignored.

    Sampled: no error.
    """
    if x == y:
        return from_bits(bits(x) & bits(y))
    return y if isnan(x) or y > x else x


@routine(function="fmin")
def fminf(x: f32, y: f32) -> f32:
    """The smaller operand, with -0 below +0. A single NaN is ignored.

    Sampled: no error.
    """
    if x == y:
        return merge_sign(x, y)
    return y if isnan(x) or y < x else x


@routine(function="nextafter")
def nextafterf(x: f32, y: f32) -> f32:
    """Add or subtract 1 in the bit pattern.

    Defect: for zeros of opposite sign it returns x, where C asks for y.

    Sampled: no error, mismatches aside.
    """
    if isnan(x) or isnan(y):
        return NAN
    if x == y:
        return x
    if x == 0.0:
        return merge_sign(from_bits(u32(1)), y)
    outwards = y > x if x > 0.0 else y < x
    return from_bits(bits(x) + 1 if outwards else bits(x) - 1)
