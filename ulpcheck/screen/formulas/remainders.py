"""Formulas for fmod, remainder and remquo, by exact long division."""

import math

from ulpcheck.language import (
    Bool,
    copysign,
    f64,
    fma,
    helper,
    i64,
    isfinite,
    signbit,
)
from ulpcheck.screen.formulas.doubledouble import power_of_two, split
from ulpcheck.screen.formulas.elementary import nearest_integer
from ulpcheck.screen.formulas.estimate import (
    ASK_MPMATH,
    KNOWN,
    UNDEFINED,
    Estimate,
    Status,
    exactly,
)
from ulpcheck.screen.formulas.model import Formulas, Tiers, in_tiers
from ulpcheck.screen.formulas.scaling import ordinary

# So many quotient bits at a time leave the rounded estimate of them within 0.7 of the truth.
_DIGIT_BITS = 48


@helper
def long_division(x: f64, y: f64, nearest: Bool) -> tuple[f64, i64, i64]:
    """(r, e, q) with |x| = q|y| + r * 2^e, for finite, nonzero operands. q wraps."""
    rest, scale = split(abs(x))
    divisor, divisor_scale = split(abs(y))
    quotient = i64(0)
    if scale < divisor_scale:
        divisor *= power_of_two(min(divisor_scale - scale, i64(2)))
    else:
        reciprocal = 1.0 / divisor
        # The first digit is the one of weight 1, so start a place above it.
        rest *= 0.5
        scale += 1
        while scale > divisor_scale:
            step = min(scale - divisor_scale, i64(_DIGIT_BITS))
            rest *= power_of_two(step)
            digit, whole_digit = nearest_integer(rest * reciprocal)
            rest = fma(-digit, divisor, rest)  # Exact: a multiple of 2^-52, and below 2.
            quotient = (quotient << step) + whole_digit
            scale -= step
        if rest < 0:
            rest += divisor
            quotient -= 1
    if nearest and (rest + rest > divisor or (rest + rest == divisor and quotient & 1 == 1)):
        rest -= divisor
        quotient += 1
    return rest, scale, quotient


@helper
def rest_of_division(x: f64, y: f64, nearest: Bool) -> Estimate:
    if not (ordinary(x) and ordinary(y)):
        return exactly(x if isfinite(x) and abs(y) > 0 else f64(math.nan))
    rest, scale, _ = long_division(x, y, nearest)
    return rest * copysign(1.0, x), f64(0.0), f64(0.0), scale


@helper
def truncated_rest(x: f64, y: f64) -> Estimate:
    return rest_of_division(x, y, False)


@helper
def nearest_rest(x: f64, y: f64) -> Estimate:
    return rest_of_division(x, y, True)


def _quotient(modulus: int, is_total: bool) -> Tiers:
    # The rule compares residues, and where the remainder is NaN only 0 itself will do.
    otherwise = ASK_MPMATH if is_total else UNDEFINED

    @helper
    def low_quotient(x: f64, y: f64) -> tuple[i64, Status]:
        if not (ordinary(x) and ordinary(y)):
            return i64(0), KNOWN if isfinite(x) and abs(y) > 0 else otherwise
        _, _, quotient = long_division(x, y, True)
        # A bit above the residue keeps the sign of a quotient that is not zero.
        residue = quotient & (modulus - 1) | (modulus if 2.0 * abs(x) > abs(y) else 0)
        return -residue if signbit(x) != signbit(y) else residue, KNOWN

    return in_tiers(low_quotient)


FORMULAS: Formulas = {
    "fmod": in_tiers(truncated_rest),
    "remainder": in_tiers(nearest_rest),
    "remquo quotient": _quotient,
}
