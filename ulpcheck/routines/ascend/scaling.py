"""Reading and changing a float's power of two."""

from ulpcheck.language import (
    bits,
    copysign,
    f32,
    helper,
    i32,
    i64,
    isfinite,
    isnan,
    routine,
    to_i32,
)
from ulpcheck.routines import hw
from ulpcheck.routines.ascend.common import (
    BIAS,
    FRACTION_BITS,
    FRACTION_MASK,
    INFINITY,
    TWO,
    ZERO,
    exponent_field,
    reciprocal,
)

LDEXP_STEP = 30  # Each factor is made by shifting a 32-bit integer.
LDEXP_REACH = 280  # A larger scale takes every float out of range.
LARGEST_EXPONENT = f32(127)


@routine(function="frexp")
def frexpf(x: f32) -> tuple[f32, i32]:
    """Split the fields. A subnormal is doubled until it reaches a half.

    Exhaustive: no error.
    """
    if x == 0.0 or not isfinite(x):
        return x, i32(0)
    exponent = exponent_field(x)
    fraction = f32(i32(bits(x) & FRACTION_MASK)) * 2.0**-FRACTION_BITS
    if exponent != 0:
        fraction = fraction * 0.5 + 0.5
    while fraction < 0.5:
        fraction = fraction * 2.0
        exponent = exponent - 1
    return copysign(fraction, x), exponent - (BIAS - 1)


@routine(function="ldexp")
def ldexpf(x: f32, n: i32) -> f32:
    """Multiply by up to 2^30 or 2^-30 at a time.

    Defect: a subnormal result can be rounded twice, and end on the wrong neighbour.

    Sampled: max error at least 0.75 ULP. Witness: 0.75 at (6.3946956e-35, -31).
    """
    if x == 0.0 or not isfinite(x):
        return x
    if n > LDEXP_REACH:
        return copysign(INFINITY, x)
    if n < -LDEXP_REACH:
        return copysign(ZERO, x)
    remaining = abs(n)
    while remaining > 0:
        step = min(remaining, i32(LDEXP_STEP))
        factor = f32(i32(1) << step)
        x = x * (factor if n > 0 else reciprocal(factor))
        remaining = remaining - step
    return x


@helper
def apply_power(x: f32, exponent: f32, downwards: bool) -> f32:
    power = hw.pow(TWO, exponent)
    return hw.divide(x, power) if downwards else x * power


@routine(function="scalbn")
def scalbnf(x: f32, n: i32) -> f32:
    """Multiply or divide by 2^|n| from the power instruction, in two factors above 127.

    Defects: from |n| = 255 the first factor overflows, which gives infinity or 0 even where the
    result is in range. n = -2^31 has no magnitude, and gives infinity for 0.

    Sampled: max error at least 4.195e+6 ULP, mismatches aside.
    Witness: 4.195e+6 at (3.4028235e+38, -255).
    """
    if x == 0.0 or not isfinite(x):
        return x
    downwards = bool(n < 0)
    exponent = f32(-n if downwards else n)
    if exponent > LARGEST_EXPONENT:
        x = apply_power(x, exponent - LARGEST_EXPONENT, downwards)
        exponent = LARGEST_EXPONENT
    return apply_power(x, exponent, downwards)


@routine(function="scalbln")
def scalblnf(x: f32, n: i64) -> f32:
    """scalbnf, with its defects.

    Defect: only the low 32 bits of n are read.

    Sampled: max error at least 2.429e+83 ULP, mismatches aside.
    Witness: 2.429e+83 at (3.4028235e+38, -9223372036854775808).
    """
    return scalbnf(x, i32(n))


@routine(function="logb")
def logbf(x: f32) -> f32:
    """The exponent field, less its bias.

    Defect: -127 for every subnormal.

    Exhaustive: max error at most 1.442e+6 ULP. Witness: 1.442e+6 at (1e-45).
    """
    if not isfinite(x):
        return abs(x)
    if x == 0.0:
        return -INFINITY
    return f32(exponent_field(x) - BIAS)


@routine(function="ilogb")
def ilogbf(x: f32) -> i32:
    """logbf, converted with saturation. A NaN gives -2^31, as 0 does.

    Defect: -127 for every subnormal.

    Exhaustive: max error at most 22 ULP. Witness: 22 at (1e-45).
    """
    return i32(-(2**31)) if isnan(x) else to_i32(logbf(x))
