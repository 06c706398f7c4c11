"""Formulas for the length of a vector of up to 64 legs, in any format.

The sum of squares is held in three parts, so that its residual against the rounded root keeps its
sign however small the lesser legs are, and is zero where the root is exact.
"""

import math

from ulpcheck.language import Bool, f64, fma, helper, isinf, isnan, sqrt
from ulpcheck.screen.formulas import doubledouble as dd
from ulpcheck.screen.formulas.estimate import Estimate, exactly, unknown
from ulpcheck.screen.formulas.model import Formulas, in_tiers
from ulpcheck.screen.formulas.scaling import DROPPED_BELOW, aligned, with_dropped

# Of the terms that are rounded: 128 additions, and a Newton step from an error of 2^-52.
_ROUNDING = 2.0**-45


@helper
def finite_length(legs: tuple[f64, ...], longest: f64) -> tuple[Estimate, Bool]:
    """The length, between 1 and 16 before scaling, and whether a negligible leg was left out."""
    _, scale = dd.split(longest)
    total, middle, tail, doubt = f64(0.0), f64(0.0), f64(0.0), f64(0.0)
    dropped: Bool = False
    for leg in legs:
        significand, exponent = dd.split(leg)
        negligible = exponent - scale < DROPPED_BELOW // 2
        dropped = dropped or (negligible and leg != 0)
        part = f64(0.0) if negligible or leg == 0 else aligned(significand, exponent - scale)
        square, square_error = dd.two_product(part, part)
        total, carry = dd.two_sum(total, square)
        middle, first_error = dd.two_sum(middle, carry)
        middle, second_error = dd.two_sum(middle, square_error)
        tail += first_error + second_error
        doubt += abs(first_error) + abs(second_error)
    total, middle = dd.fast_two_sum(total, middle)
    root = sqrt(total)
    residual = fma(-root, root, total) + middle  # The fma is exact for a rounded root.
    slope = 0.5 / root
    radius = (abs(residual) + doubt) * slope * _ROUNDING
    return (root, (residual + tail) * slope, radius, scale), dropped


@helper
def inverted(estimate: Estimate) -> Estimate:
    high, low, radius, scale = estimate
    inverse = 1.0 / high
    residual, share = fma(-inverse, high, 1.0), inverse * low
    spread = 2.0 * inverse * radius + (abs(residual) + abs(share)) * 2.0**-46
    return inverse, inverse * (residual - share), inverse * spread, -scale


@helper
def any_length(legs: tuple[f64, ...], reciprocal: bool) -> Estimate:
    longest = f64(0.0)
    has_nan: Bool = False
    for leg in legs:
        longest = abs(leg) if abs(leg) > longest else longest
        has_nan = has_nan or isnan(leg)
    plain, dropped = finite_length(legs, longest)
    side = f64(-1.0) if reciprocal else f64(1.0)
    finite = with_dropped(inverted(plain) if reciprocal else plain, dropped, side)
    if has_nan:
        return unknown() if isinf(longest) else exactly(f64(math.nan))
    if longest == 0 or isinf(longest):
        return exactly(1.0 / longest if reciprocal else longest)
    return finite


@helper
def length(legs: tuple[f64, ...]) -> Estimate:
    return any_length(legs, False)


@helper
def reciprocal_length(legs: tuple[f64, ...]) -> Estimate:
    return any_length(legs, True)


FORMULAS: Formulas = {"norm": in_tiers(length), "rnorm": in_tiers(reciprocal_length)}
