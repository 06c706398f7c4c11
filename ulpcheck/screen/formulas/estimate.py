"""What a screen says of an exact value y, and the ways for a formula to say it.

An estimate (high, low, radius, scale) promises |y / 2^scale - (high + low)| < radius, or equality
if the radius is 0. `low` is at most about 2^-20 of `high`, and a nonzero, finite `high` lies
between 2^-800 and 2^800; `scale` carries the rest. A `high` that is NaN, infinite or a signed
zero, with radius 0, is exactly that. An infinite radius sends the input to mpmath.

A radius above 2^-18 ULP also sends it there, so aim for 2^-46 of y in f32 and 2^-74 in f64. The
judge needs the side of y too when it lies very near a float or a midpoint: if that happens on
many inputs, make `high` the exact leading term, and keep the radius below |low|.
"""

import math
from typing import TypeAlias

from ulpcheck.language import Bool, bits, copysign, f64, helper, i64, isnan

Estimate: TypeAlias = tuple[f64, f64, f64, i64]

# What a formula for an integer result returns beside the value.
Status: TypeAlias = i64
KNOWN = i64(0)
UNDEFINED = i64(1)  # The contract says nothing, so the input is skipped.
ASK_MPMATH = i64(2)

# Scales that stand for values outside every format; the magnitude then means nothing.
TINY_SCALE = -4000
SATURATING_SCALE = 3000  # At least 2^(emax+1026), so that any finite result's error saturates.
HUGE_SCALE = 4000  # At least 2^(emax+2), which is all that rounding to nearest needs to know.


@helper
def exactly(value: f64) -> Estimate:
    """Any double: a subnormal, a signed zero, an infinity or NaN too."""
    small = abs(value) < 2.0**-500
    large = abs(value) > 2.0**500
    factor = f64(2.0**600) if small else f64(2.0**-600) if large else f64(1.0)
    scale = i64(-600) if small else i64(600) if large else i64(0)
    return value * factor, f64(0.0), f64(0.0), scale


@helper
def about(value: f64, relative_error: f64) -> Estimate:
    return value, f64(0.0), abs(value) * relative_error, i64(0)


@helper
def unknown() -> Estimate:
    return f64(1.0), f64(0.0), f64(math.inf), i64(0)


@helper
def not_a_number() -> Estimate:
    return f64(math.nan), f64(0.0), f64(0.0), i64(0)


@helper
def any_zero() -> Estimate:
    """A zero of which either sign is right."""
    return f64(0.0), f64(0.0), f64(2.0**-1000), i64(0)


@helper
def tiny(sign: f64) -> Estimate:
    """Nonzero, and under 2^-100 of the least subnormal of every format that the screen serves."""
    return copysign(f64(1.5), sign), f64(0.0), f64(2.0**-80), i64(TINY_SCALE)


@helper
def huge(sign: f64) -> Estimate:
    """Finite, and at least 2^(emax+1026) for every format that the screen serves."""
    return copysign(f64(1.5), sign), f64(0.0), f64(2.0**-80), i64(SATURATING_SCALE)


@helper
def with_sign(estimate: Estimate, by: f64) -> Estimate:
    """Negated if `by` has its sign bit set."""
    side = copysign(f64(1.0), by)
    return estimate[0] * side, estimate[1] * side, estimate[2], estimate[3]


@helper
def or_nan(estimate: Estimate, permitted: Bool) -> Estimate:
    """For an exact double: where `permitted`, NaN is right too. A NaN `low` says so."""
    return estimate[0], f64(math.nan) if permitted else estimate[1], estimate[2], estimate[3]


@helper
def is_signalling(x: f64) -> Bool:
    """A formula of several arguments gets each NaN with its quiet bit as it was."""
    return isnan(x) and bits(x) & (1 << 51) == 0


@helper
def beside(lead: f64, side: f64, bound: f64) -> Estimate:
    """`lead`, plus a nonzero rest with the sign of `side`, known only to be below `bound`."""
    half = 0.5 * bound
    return lead, copysign(half, side), half * (1.0 - 2.0**-40), i64(0)
