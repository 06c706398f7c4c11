"""J and Y of any order up to 2048, by their recurrence in pairs of doubles.

Y runs upward from orders 0 and 1, and so does J while the order is below a large x. Otherwise J
runs downward from far above, and is scaled so that J0 + 2 J2 + 2 J4 + ... = 1 (Miller's method).
For an x below 64, that same run gives Y0 and Y1, by Neumann's series (DLMF 10.23.17).

The radius is not proved. It rests on the stability of those directions, and on the audit.
"""

import math
from fractions import Fraction
from typing import TypeAlias

from ulpcheck.language import Bool, Index, Integer, f64, helper, i64, isnan, sqrt, to_i64
from ulpcheck.screen.formulas import bessel, elementary
from ulpcheck.screen.formulas import doubledouble as dd
from ulpcheck.screen.formulas.doubledouble import Pair
from ulpcheck.screen.formulas.estimate import Estimate, not_a_number, unknown
from ulpcheck.screen.formulas.model import Formulas, Kernel, Tiers, in_tiers
from ulpcheck.screen.formulas.reduction_table import constants_finder
from ulpcheck.screen.formulas.scaling import rescaled

# The value, the size of a neighbouring order's, and their scale.
Scaled: TypeAlias = tuple[Pair, f64, i64]

_HIGHEST_ORDER = 2048
_LARGE = 64.0
_TINY = 2.0**-48  # Below this, the first term of a series is within 2^-88.
_ERROR = 2.0**-74  # Relative to the sizes of two neighbouring orders, which are never both small.
_SHIFT = 300  # Values are scaled down by so many binades before they can overflow.

_ONE, _NOUGHT = dd.pair(1), dd.pair(0)
_TWO_OVER_PI = dd.pair(2 / (Fraction(elementary.PI[0]) + Fraction(elementary.PI[1])))
_EULER_LESS_LN2 = dd.pair("-0.11593151565841244881072003137577413703618")


@helper
def _shrunk(a: Pair, factor: f64) -> Pair:
    return a[0] * factor, a[1] * factor


@helper
def _next(k: Index, two_over_x: Pair, current: Pair, before: Pair) -> Pair:
    """The order on the other side of k."""
    return dd.add(dd.mul(dd.mul_double(two_over_x, f64(k)), current), dd.negate(before))


@helper
def _logarithm(x: f64) -> Pair:
    """log(x/2) + gamma."""
    return dd.add(elementary.log_pair((x, f64(0.0))), _EULER_LESS_LN2)


@helper
def _leading_term(n: i64, x: f64, is_j: bool) -> Scaled:
    """(x/2)^n / n! for J. For Y it is -1 / (pi n) over that."""
    significand, exponent = dd.split(x)
    term, scale = _ONE, n * (exponent - 1)
    for k in range(1, n + 1):
        term = dd.div(dd.mul_double(term, significand), (f64(k), f64(0.0)))
        if term[0] < 2.0**-_SHIFT:
            term, scale = _shrunk(term, f64(2.0**_SHIFT)), scale - _SHIFT
    if is_j:
        return term, f64(0.0), scale
    if n == 0:
        return dd.mul(_TWO_OVER_PI, _logarithm(x)), f64(0.0), i64(0)
    return dd.div(_TWO_OVER_PI, dd.mul_double(term, -2.0 * f64(n))), f64(0.0), -scale


@helper
def _upward(n: i64, x: f64, zeroth: Pair, first: Pair) -> Scaled:
    # The limit keeps the pair from underflowing, and changes a term by under 2^-380.
    two_over_x = dd.div((f64(2.0), f64(0.0)), (min(x, f64(2.0**400)), f64(0.0)))
    before, current, scale = first, zeroth, i64(0)
    if n > 0:
        before, current = zeroth, first
    for k in range(1, n):
        before, current = current, _next(k, two_over_x, current, before)
        if abs(current[0]) > 2.0**_SHIFT:
            factor = f64(2.0**-_SHIFT)
            before, current, scale = (
                _shrunk(before, factor),
                _shrunk(current, factor),
                scale + _SHIFT,
            )
    return current, abs(before[0]) * min(x, f64(1.0)), scale


@helper
def _downward(n: i64, x: f64, is_j: bool) -> Scaled:
    reach = max(f64(n) if is_j else f64(0.0), x)
    start = to_i64(reach + 40.0 + 5.0 * sqrt(reach))  # J is under 2^-100 of its sum from here on.
    two_over_x = dd.div((f64(2.0), f64(0.0)), (x, f64(0.0)))
    above, current, total, even, odd = _NOUGHT, _ONE, _NOUGHT, _NOUGHT, _NOUGHT
    kept, beside, scale = _NOUGHT, f64(0.0), i64(0)
    for k in range(start, 0, -1):
        if k == n:
            kept, beside, scale = current, abs(above[0]), i64(0)
        if k & 1 == 0:
            total = dd.add(total, current)
        if not is_j and k > 1:
            half = f64(k >> 1)
            signed = dd.negate(current) if k & 2 != 0 else current
            if k & 1 == 0:
                even = dd.add(even, dd.div(signed, (half, f64(0.0))))
            else:
                odd = dd.add(
                    odd, dd.div(dd.mul_double(signed, f64(k)), (half * (half + 1.0), f64(0.0)))
                )
        above, current = current, _next(k, two_over_x, current, above)
        if abs(current[0]) > 2.0**_SHIFT:
            factor = f64(2.0**-_SHIFT)
            above, current, total = (
                _shrunk(above, factor),
                _shrunk(current, factor),
                _shrunk(total, factor),
            )
            even, odd, scale = _shrunk(even, factor), _shrunk(odd, factor), scale - _SHIFT
    norm = dd.add(_shrunk(total, f64(2.0)), current)
    if is_j:
        if n == 0:
            kept, beside, scale = current, abs(above[0]), i64(0)
        return dd.div(kept, norm), beside / abs(norm[0]), scale
    weight, logarithm = dd.div(_TWO_OVER_PI, norm), _logarithm(x)
    zeroth = dd.add(dd.mul(logarithm, current), _shrunk(even, f64(-2.0)))
    first = dd.add(dd.mul(dd.add_double(logarithm, f64(-1.0)), above), dd.negate(odd))
    first = dd.add(first, dd.mul(current, _shrunk(two_over_x, f64(-0.5))))
    return _upward(n, x, dd.mul(weight, zeroth), dd.mul(weight, first))


def _of_any_order(kind: str) -> Tiers:
    is_j, constants_of = kind == "j", constants_finder()
    zeroth: Kernel = bessel.wide(0, is_j).kernel
    first: Kernel = bessel.wide(1, is_j).kernel

    @helper
    def positive(n: i64, x: f64) -> Scaled:
        if x < _TINY:
            return _leading_term(n, x, is_j)
        if x < _LARGE or (is_j and f64(n) > x):
            return _downward(n, x, is_j)
        c1, c2, c3, c4 = constants_of(x)
        return _upward(n, x, zeroth(x, c1, c2, c3, c4)[:2], first(x, c1, c2, c3, c4)[:2])

    @helper
    def of_order(n: Integer, x: f64) -> Estimate:
        if isnan(x) or (x < 0 and not is_j):
            return not_a_number()
        if abs(f64(n)) > _HIGHEST_ORDER or not 0 < abs(x) < math.inf:
            return unknown()
        (high, low), beside, scale = positive(abs(i64(n)), abs(x))
        if high == 0:
            return unknown()
        _, exponent = dd.split(high)
        is_mirrored: Bool = n & 1 == 1 and (n < 0) != (x < 0)
        factor = dd.power_of_two(-exponent) * (f64(-1.0) if is_mirrored else f64(1.0))
        radius = (abs(high) + beside) * abs(factor) * _ERROR
        return rescaled((high * factor, low * factor, radius, exponent), scale)

    return in_tiers(of_order)


FORMULAS: Formulas = {"bessel of any order": _of_any_order}
