"""Formulas for x^y, as exp(y log x), with the powers that are floats or midpoints kept exact."""

import math

from ulpcheck.language import (
    Bool,
    bits,
    f64,
    fma,
    helper,
    i64,
    isinf,
    isnan,
    rint,
    signbit,
    sqrt,
    to_i64,
)
from ulpcheck.screen.formulas import doubledouble as dd
from ulpcheck.screen.formulas import elementary
from ulpcheck.screen.formulas.estimate import Estimate, beside, exactly, huge, tiny, unknown
from ulpcheck.screen.formulas.model import Formula, Formulas, Kernel
from ulpcheck.screen.formulas.scaling import ordinary, rescaled

# 3^35 has over 54 bits, and 3^64 is past any double. So unless x is a power of two, x^y can be
# a float or a midpoint only where y is a multiple of 1/32 below 35.
_MOST_FACTORS = 34
_FINEST_ROOT = 32.0


@helper
def is_odd(y: f64) -> Bool:
    return bool(abs(y - 2.0 * rint(0.5 * y)) == 1)


@helper
def special_power(x: f64, y: f64) -> Estimate:
    """Where an argument is zero, infinite or NaN."""
    if y == 0 or x == 1:
        return unknown() if isnan(x) or isnan(y) else exactly(f64(1.0))
    if isnan(x) or isnan(y):
        return exactly(f64(math.nan))
    if isinf(y) and x == -1:
        return exactly(f64(1.0))
    size = f64(math.inf) if (abs(x) > 1) == (y > 0) else f64(0.0)
    return exactly(-size if signbit(x) and is_odd(y) else size)


@helper
def exact_power(x: f64, y: f64) -> Estimate:
    """For a positive x. A high part of zero says that the power is no float or midpoint."""
    inexact = f64(0.0), f64(0.0), f64(0.0), i64(0)
    base, exponent = dd.split(x)
    if base == 1:
        shift, error = dd.two_product(f64(exponent), y)
        if error == 0 and shift == rint(shift) and abs(shift) < 2.0**30:
            return rescaled((base, f64(0.0), f64(0.0), i64(0)), to_i64(shift))
        return inexact
    if y * _FINEST_ROOT != rint(y * _FINEST_ROOT) or y < 0 or y > _MOST_FACTORS:
        return inexact
    while y != rint(y):
        square = base + base if exponent & 1 == 1 else base
        base = sqrt(square)
        if fma(base, base, -square) != 0:
            return inexact
        exponent >>= 1
        y += y
    high, low = base, f64(0.0)
    for _ in range(to_i64(y) - 1):
        if low != 0:
            return inexact
        high, low = dd.two_product(high, base)
    _, excess = dd.split(high)
    unit = dd.power_of_two(-excess)
    return rescaled((high * unit, low * unit, f64(0.0), excess), exponent * to_i64(y))


@helper
def narrow_exp(logarithm: f64) -> Estimate:
    power, scale = elementary.exp_scaled(logarithm)
    # The logarithm's absolute error, with the product's rounding, becomes a relative one.
    error = elementary.EXP_ERROR + abs(logarithm) * (elementary.LOG_ERROR + 2.0**-53)
    return power, f64(0.0), power * error, scale


@helper
def wide_exp(logarithm: dd.Pair) -> Estimate:
    high, low, scale = elementary.exp_pair(logarithm)
    error = elementary.EXP_PAIR_ERROR + abs(logarithm[0]) * elementary.LOG_PAIR_ERROR
    return high, low, high * error, scale


@helper
def narrow_growth(x: f64, y: f64) -> Estimate:
    logarithm = y * elementary.log(x)
    size = abs(logarithm)
    if logarithm > 810 or logarithm < -200:
        return huge(x) if logarithm > 0 else tiny(x)
    if size < 2.0**-22:
        rest = logarithm * fma(logarithm, fma(logarithm, 1 / 6, 0.5), 1.0)
        return f64(1.0), rest, size * 2.0**-49, i64(0)
    return narrow_exp(logarithm)


@helper
def wide_growth(x: f64, y: f64) -> Estimate:
    # The logarithm of x is between 2^-53 and 2^10 in size.
    side = y if x > 1 else -y
    if abs(y) < 2.0**-700:
        return beside(f64(1.0), side, f64(2.0**-680))
    if abs(y) > 2.0**64:
        return huge(x) if side > 0 else tiny(x)
    logarithm = dd.mul_double(elementary.log_pair((x, f64(0.0))), y)
    size = abs(logarithm[0])
    if size > 1430:
        return huge(x) if side > 0 else tiny(x)
    if size < 2.0**-44:
        return f64(1.0), logarithm[0] * fma(logarithm[0], 0.5, 1.0), size * 2.0**-50, i64(0)
    return wide_exp(logarithm)


@helper
def power(x: f64, y: f64, growth: Kernel) -> Estimate:
    if not (ordinary(x) and ordinary(y)):
        return special_power(x, y)
    if x < 0 and y != rint(y):
        return exactly(f64(math.nan))
    high, low, radius, scale = exact_power(abs(x), y)
    if high == 0:
        high, low, radius, scale = growth(abs(x), y)
    sign = f64(-1.0) if x < 0 and is_odd(y) else f64(1.0)
    return sign * high, sign * low, radius, scale


@helper
def narrow_power(x: f64, y: f64) -> Estimate:
    return power(x, y, narrow_growth)


@helper
def wide_power(x: f64, y: f64) -> Estimate:
    return power(x, y, wide_growth)


@helper
def is_usual(x: f64, y: f64) -> Bool:
    """Whether x is positive, normal and no power of two, and y cannot make the power exact."""
    inexact = y * _FINEST_ROOT != rint(y * _FINEST_ROOT) or y < 0 or y > _MOST_FACTORS
    return 2.0**-1022 < x < math.inf and bits(x) << 12 != 0 and inexact


@helper
def usual_narrow_power(x: f64, y: f64) -> Estimate:
    logarithm = y * elementary.log_of_split(*elementary.split_normal_about_one(x))
    estimate = narrow_exp(logarithm)
    return estimate if is_usual(x, y) and 2.0**-22 <= abs(logarithm) <= 200 else unknown()


@helper
def usual_wide_power(x: f64, y: f64) -> Estimate:
    logarithm = dd.mul_double(elementary.log_pair((x, f64(0.0))), y)
    estimate = wide_exp(logarithm)
    return estimate if is_usual(x, y) and 2.0**-44 <= abs(logarithm[0]) <= 1430 else unknown()


FORMULAS: Formulas = {
    "pow": (
        Formula(narrow_power, usual=usual_narrow_power),
        Formula(wide_power, usual=usual_wide_power),
    )
}
