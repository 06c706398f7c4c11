"""Sine, cosine and tangent for f64: the reduction of `periodic`, carried out in pairs."""

import math
from fractions import Fraction
from functools import cache

from ulpcheck.functions.trigonometric import half_turns_in_power
from ulpcheck.language import bits, f64, fma, from_bits, helper, i64, rint
from ulpcheck.screen.formulas import doubledouble as dd
from ulpcheck.screen.formulas import periodic
from ulpcheck.screen.formulas.doubledouble import Pair
from ulpcheck.screen.formulas.elementary import PI, nearest_integer
from ulpcheck.screen.formulas.estimate import Estimate
from ulpcheck.screen.formulas.model import Formula, Formulas, Kernel, Tiers
from ulpcheck.screen.formulas.periodic import from_size, within_a_turn
from ulpcheck.screen.formulas.series import evaluate, in_pairs

# Taylor's series of cos(pi r) and sin(pi r) / r in r^2. For |r| <= 1/4, the terms left out are
# below 2^-87, and those summed in doubles below 2^-32.
_PI = Fraction(PI[0]) + Fraction(PI[1])
_TAYLOR = [(-1) ** (n // 2) * _PI**n / math.factorial(n) for n in range(24)]
_COSPI = in_pairs(_TAYLOR[0::2], 6)
_SINPI = in_pairs(_TAYLOR[1::2], 6)

SINE_ERROR = 2.0**-81
# The reduction's last sums are off by 2^-100 of terms below 2^-51, besides their relative error.
REDUCTION_ERROR = 2.0**-148


@cache
def wide_constants(exponent: int) -> tuple[float, float, float, float]:
    """c such that m c = x / pi modulo 2, where m is x's significand as an integer."""
    return periodic.four_doubles(half_turns_in_power(exponent - 52))


@helper
def split_quarters(half_turns: f64) -> tuple[f64, i64]:
    """(r, k) with half_turns = r + k/2 exactly, and |r| <= 1/4."""
    count, quarters = nearest_integer(2.0 * half_turns)
    return fma(count, -0.5, half_turns), quarters


@helper
def whole_significand(x: f64) -> f64:
    """x with its exponent set to 52."""
    return from_bits(bits(x) & 0x800FFFFFFFFFFFFF | 0x4330000000000000)


@helper
def reduce(x: f64, c1: f64, c2: f64, c3: f64, c4: f64) -> tuple[Pair, i64]:
    """(r, k) with x / pi = r + k/2 modulo 2."""
    whole = whole_significand(x)
    first, second = dd.two_product(whole, c1), dd.two_product(whole, c2)
    third = dd.two_product(whole, c3)
    partial, first_error = dd.two_sum(within_a_turn(first[0]), first[1])
    total, second_error = dd.two_sum(partial, second[0])
    r, quarters = split_quarters(total)
    small = dd.add(dd.two_sum(first_error, second[1]), (third[0], fma(whole, c4, third[1])))
    return dd.add(dd.two_sum(r, second_error), small), quarters


@helper
def sine(r: Pair, quarters: i64) -> Pair:
    """sin(pi (r + quarters/2)) within SINE_ERROR, for |r| <= 1/4."""
    square = dd.mul(r, r)
    # Both are computed, so that a loop over this has no branch.
    odd, even = evaluate(square, _COSPI), dd.mul(r, evaluate(square, _SINPI))
    y = odd if quarters & 1 != 0 else even
    sign = f64(-1.0) if quarters & 2 != 0 else f64(1.0)
    return sign * y[0], sign * y[1]


@helper
def tangent(r: Pair, quarters: i64) -> Pair:
    """tan(pi (r + quarters/2)) within twice SINE_ERROR."""
    square = dd.mul(r, r)
    top, bottom = dd.mul(r, evaluate(square, _SINPI)), evaluate(square, _COSPI)
    odd = quarters & 1 != 0
    return dd.div(dd.negate(bottom) if odd else top, top if odd else bottom)


@helper
def _sine_estimate(r: Pair, quarters: i64) -> Estimate:
    """Beside 1, `low` is the series' second term, with a small relative error of its own."""
    high, low = sine(r, quarters)
    radius = abs(high) * SINE_ERROR
    if abs(high) == 1:
        radius = min(radius, abs(low) * 2.0**-48)
    return high, low, radius + REDUCTION_ERROR, i64(0)


@helper
def _tangent_estimate(r: Pair, quarters: i64) -> Estimate:
    high, low = tangent(r, quarters)
    radius = abs(high) * (2.0 * SINE_ERROR) + fma(high, high, 1.0) * REDUCTION_ERROR
    return high, low, radius, i64(0)


@helper
def wide_sin(x: f64, c1: f64, c2: f64, c3: f64, c4: f64) -> Estimate:
    r, quarters = reduce(x, c1, c2, c3, c4)
    return _sine_estimate(r, quarters)


@helper
def wide_cos(x: f64, c1: f64, c2: f64, c3: f64, c4: f64) -> Estimate:
    r, quarters = reduce(x, c1, c2, c3, c4)
    return _sine_estimate(r, quarters + 1)


@helper
def wide_tan(x: f64, c1: f64, c2: f64, c3: f64, c4: f64) -> Estimate:
    r, quarters = reduce(x, c1, c2, c3, c4)
    return _tangent_estimate(r, quarters)


@helper
def reduce_half_turns(x: f64) -> tuple[Pair, i64]:
    """(r, k) with x = r + k/2 modulo 2, exactly."""
    r, quarters = split_quarters(within_a_turn(x))
    return (r, f64(0.0)), quarters


# Where the result is exact, the narrow formulas give it.


@helper
def wide_sinpi(x: f64) -> Estimate:
    r, quarters = reduce_half_turns(x)
    return periodic.narrow_sinpi(x) if r[0] == 0 else _sine_estimate(r, quarters)


@helper
def wide_cospi(x: f64) -> Estimate:
    r, quarters = reduce_half_turns(x)
    return periodic.narrow_cospi(x) if r[0] == 0 else _sine_estimate(r, quarters + 1)


@helper
def wide_tanpi(x: f64) -> Estimate:
    r, quarters = reduce_half_turns(x)
    return periodic.narrow_tanpi(x) if rint(4.0 * x) == 4.0 * x else _tangent_estimate(r, quarters)


def _in_radians(narrow: Kernel, wide: Kernel) -> Tiers:
    spans = from_size(2.0**-6)
    return (
        Formula(narrow, spans, periodic.narrow_constants, proved=True),
        Formula(wide, spans, wide_constants, proved=True),
    )


def _in_half_turns(narrow: Kernel, wide: Kernel) -> Tiers:
    return Formula(narrow, from_size(0.25), proved=True), Formula(
        wide, from_size(0.25), proved=True
    )


FORMULAS: Formulas = {
    "sin": _in_radians(periodic.narrow_sin, wide_sin),
    "cos": _in_radians(periodic.narrow_cos, wide_cos),
    "tan": _in_radians(periodic.narrow_tan, wide_tan),
    "sinpi": _in_half_turns(periodic.narrow_sinpi, wide_sinpi),
    "cospi": _in_half_turns(periodic.narrow_cospi, wide_cospi),
    "tanpi": _in_half_turns(periodic.narrow_tanpi, wide_tanpi),
}
