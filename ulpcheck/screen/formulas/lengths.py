"""Formulas for the length of a vector of up to 64 legs, in any format.

The sum of squares is held in three parts, so that its residual against the rounded root keeps its
sign however small the lesser legs are, and is zero where the root is exact.
"""

import math

from ulpcheck.language import Bool, bits, f64, fma, from_bits, helper, i64, isinf, isnan, sqrt
from ulpcheck.screen.formulas import doubledouble as dd
from ulpcheck.screen.formulas.estimate import Estimate, exactly, not_a_number, unknown
from ulpcheck.screen.formulas.model import Formula, Formulas, Kernel, in_tiers
from ulpcheck.screen.formulas.scaling import DROPPED_BELOW, aligned, with_dropped

# Of the terms that are rounded: 128 additions, and a Newton step from an error of 2^-52.
_ROUNDING = 2.0**-45
# Less the bits of 2^e (1 + f), this gives those of 2^-e (1 - f/2) / 2.
_HALF_RECIPROCAL = (2 * 1023 - 1) << 52


@helper
def root_of_squares(legs: tuple[f64, ...], wide: bool) -> tuple[f64, f64, f64]:
    """High, low and radius. Unless the legs are `wide`, their squares are exact."""
    total, middle, tail, doubt = f64(0.0), f64(0.0), f64(0.0), f64(0.0)
    for place, leg in enumerate(legs):
        square, square_error = dd.two_product(leg, leg)
        if place == 0:
            total, middle = square, square_error if wide else f64(0.0)
        else:
            total, carry = dd.two_sum(total, square)
            middle, first_error = dd.two_sum(middle, carry)
            second_error = f64(0.0)
            if wide:
                middle, second_error = dd.two_sum(middle, square_error)
            tail += first_error + second_error
            doubt += abs(first_error) + abs(second_error)
    total, middle = dd.fast_two_sum(total, middle)
    root = sqrt(total)
    residual = fma(-root, root, total) + middle  # The fma is exact for a rounded root.
    slope = 0.5 / root
    return root, (residual + tail) * slope, (abs(residual) + doubt) * slope * _ROUNDING


@helper
def narrow_hypotenuse(x: f64, y: f64) -> Estimate:
    """The rest beside the rounded root is under 2^-52 of it, so three bits of that will do.

    The squares, the carry and the fma are exact, so the residual is rounded once. The rest is the
    residual over twice the root, within 2^-51. The slope is 1 to 9/8 times that factor, so the rest
    is within 1/9 of `low`, and a little.
    """
    first, second = x * x, y * y
    total = first + second
    root, carry = sqrt(total), min(first, second) - (total - max(first, second))
    low = (fma(-root, root, total) + carry) * from_bits(_HALF_RECIPROCAL - bits(root))
    return root, low, abs(low) * 0.125, i64(0)


@helper
def scaled_leg(leg: f64, scale: i64) -> f64:
    """Zero if it is negligible beside 2^scale."""
    significand, exponent = dd.split(leg)
    negligible = exponent - scale < DROPPED_BELOW // 2
    return f64(0.0) if negligible or leg == 0 else aligned(significand, exponent - scale)


@helper
def finite_length(legs: tuple[f64, ...], longest: f64, wide: bool) -> tuple[Estimate, Bool]:
    """The length, and whether a negligible leg was left out. Only wide legs need scaling."""
    if not wide:
        return (*root_of_squares(legs, wide), i64(0)), False
    _, scale = dd.split(longest)
    parts = tuple(scaled_leg(leg, scale) for leg in legs)
    dropped: Bool = False
    for leg, part in zip(legs, parts, strict=True):
        dropped = dropped or (part == 0 and leg != 0)
    return (*root_of_squares(parts, wide), scale), dropped


@helper
def inverted(estimate: Estimate) -> Estimate:
    high, low, radius, scale = estimate
    inverse = 1.0 / high
    residual, share = fma(-inverse, high, 1.0), inverse * low
    spread = 2.0 * inverse * radius + (abs(residual) + abs(share)) * 2.0**-46
    return inverse, inverse * (residual - share), inverse * spread, -scale


@helper
def any_length(legs: tuple[f64, ...], reciprocal: bool, wide: bool) -> Estimate:
    longest = f64(0.0)
    has_nan: Bool = False
    for leg in legs:
        longest = abs(leg) if abs(leg) > longest else longest
        has_nan = has_nan or isnan(leg)
    plain, dropped = finite_length(legs, longest, wide)
    if len(legs) == 2 and not wide and not reciprocal:
        plain = narrow_hypotenuse(legs[0], legs[1])
    side = f64(-1.0) if reciprocal else f64(1.0)
    finite = with_dropped(inverted(plain) if reciprocal else plain, dropped, side)
    extreme = exactly((f64(math.inf) if longest == 0 else f64(0.0)) if reciprocal else longest)
    undefined = unknown() if isinf(longest) else not_a_number()
    return undefined if has_nan else extreme if longest == 0 or isinf(longest) else finite


def _length(reciprocal: bool, wide: bool) -> Kernel:
    @helper
    def length(legs: tuple[f64, ...]) -> Estimate:
        return any_length(legs, reciprocal, wide)

    return length


@helper
def usual_narrow_length(legs: tuple[f64, ...]) -> Estimate:
    if len(legs) != 2:
        return any_length(legs, False, False)
    high, low, radius, scale = narrow_hypotenuse(legs[0], legs[1])
    return high, low, radius if 0 < high < math.inf else f64(math.inf), scale


FORMULAS: Formulas = {
    "norm": (
        Formula(_length(False, wide=False), usual=usual_narrow_length),
        Formula(_length(False, wide=True)),
    ),
    "rnorm": in_tiers(_length(True, wide=False), _length(True, wide=True)),
}
