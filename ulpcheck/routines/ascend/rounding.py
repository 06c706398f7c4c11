"""Rounding to an integer. Every result is exact."""

from ulpcheck.language import (
    ceil,
    copysign,
    f32,
    floor,
    i64,
    isinf,
    rint,
    round_away,
    routine,
    to_i64,
    trunc,
)
from ulpcheck.routines.ascend.common import ZERO, merge_sign


@routine(function="floor")
def floorf(x: f32) -> f32:
    """The instruction that rounds down.

    Exhaustive: no error.
    """
    return floor(x)


@routine(function="ceil")
def ceilf(x: f32) -> f32:
    """The instruction that rounds up.

    Exhaustive: no error.
    """
    return ceil(x)


@routine(function="trunc")
def truncf(x: f32) -> f32:
    """Round towards zero.

    Exhaustive: no error.
    """
    return trunc(x)


@routine(function="round")
def roundf(x: f32) -> f32:
    """The instruction that rounds to nearest, ties away from zero.

    Exhaustive: no error.
    """
    return round_away(x)


@routine(function="rint")
def rintf(x: f32) -> f32:
    """The instruction that rounds to nearest, ties to even.

    Exhaustive: no error.
    """
    return rint(x)


@routine(function="nearbyint")
def nearbyintf(x: f32) -> f32:
    """The same as rintf.

    Exhaustive: no error.
    """
    return rintf(x)


@routine(function="lround")
def lroundf(x: f32) -> i64:
    """roundf, then a conversion that saturates and turns NaN into 0.

    Exhaustive: no error.
    """
    return to_i64(roundf(x))


@routine(function="llround")
def llroundf(x: f32) -> i64:
    """The same as lroundf, as long has 64 bits.

    Exhaustive: no error.
    """
    return lroundf(x)


@routine(function="lrint")
def lrintf(x: f32) -> i64:
    """rintf, then a conversion that saturates and turns NaN into 0.

    Exhaustive: no error.
    """
    return to_i64(rintf(x))


@routine(function="llrint")
def llrintf(x: f32) -> i64:
    """The same as lrintf, as long has 64 bits.

    Exhaustive: no error.
    """
    return lrintf(x)


@routine(function="modf")
def modff(x: f32) -> tuple[f32, f32]:
    """The fraction and the whole part, by truncating and subtracting. Both keep x's sign.

    Exhaustive: no error.
    """
    if isinf(x):
        return copysign(ZERO, x), x
    whole = truncf(x)
    return merge_sign(x - whole, x), whole
