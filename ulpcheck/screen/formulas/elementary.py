"""Branch-free exp and log, in doubles and in pairs, from Taylor series and small tables.

An argument outside the stated domain gives a meaningless value, but never a fault, so a formula
may compute first and select afterwards.
"""

import math
from collections.abc import Iterable
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any

from flint import arb, ctx

from ulpcheck.language import bits, f64, fma, from_bits, helper, horner, i32, i64, table, u64
from ulpcheck.screen.formulas import doubledouble as dd
from ulpcheck.screen.formulas.doubledouble import Pair

# Bounds on the relative error, each with a margin.
EXP_ERROR = LOG_ERROR = 2.0**-51
EXP_PAIR_ERROR = LOG_PAIR_ERROR = 2.0**-95

_LN2 = Fraction(Context(prec=60).ln(Decimal(2)))
LN2 = dd.pair(_LN2)
_LN2_THIRD = float(_LN2 - Fraction(LN2[0]) - Fraction(LN2[1]))
PI = dd.pair("3.14159265358979323846264338327950288419716939937511")

# Adding this rounds a small number to an integer, and leaves that in the low bits.
_SHIFTER = 1.5 * 2.0**52
_SHIFTER_BITS = 0x4338000000000000
_STEPS = 128
_BELOW_TWO = int(bits(f64(2.0)) - bits(f64(2.0**0.5))) - 1  # Doubles between sqrt(2) and 2.

# The tables hold 2^(j/128) for j from 0 up, and log(128/j) for 128 values of j from here up.
_FIRST_RECIPROCAL = 64


def _tables(balls: Iterable[Any]) -> tuple[Any, Any]:
    """The high and the low halves of the nearest pairs. Decimals would slow every start."""
    with ctx.workprec(192):
        pairs = [(float(ball), float(ball - float(ball))) for ball in balls]
    return table(f64, (high for high, _ in pairs)), table(f64, (low for _, low in pairs))


_POWER_HIGH, _POWER_LOW = _tables(2 ** (arb(step) / _STEPS) for step in range(_STEPS))
_LOG_HIGH, _LOG_LOW = _tables(
    (arb(_STEPS) / (_FIRST_RECIPROCAL + step)).log() for step in range(_STEPS)
)

# Highest power first. A series in pairs has a tail that doubles are good enough for.
_EXP_SERIES = table(f64, (1 / math.factorial(n) for n in range(13, -1, -1)))
_ATANH_SERIES = table(f64, (2 / n for n in range(21, 1, -2)))
_EXPM1_TAIL = table(f64, (1 / math.factorial(n) for n in range(10, 5, -1)))
_EXPM1_HEAD = tuple(dd.pair(Fraction(1, math.factorial(n))) for n in range(5, 0, -1))
_LOG1P_TAIL = table(f64, (-((-1) ** n) / n for n in range(13, 6, -1)))
_LOG1P_HEAD = tuple(dd.pair(Fraction(-((-1) ** n), n)) for n in range(6, 0, -1))


@helper
def nearest_integer(x: f64) -> tuple[f64, i64]:
    """As a double and as an integer, for |x| < 2^51. Unlike a conversion, it vectorises."""
    shifted = x + _SHIFTER
    return shifted - _SHIFTER, i64(bits(shifted) - _SHIFTER_BITS)


@helper
def exp_small(x: f64) -> f64:
    """e^x, for |x| <= 0.35."""
    return horner(x, _EXP_SERIES)


@helper
def exp_scaled(x: f64) -> tuple[f64, i64]:
    """(m, e) with e^x = m * 2^e and 0.7 < m < 1.42, within EXP_ERROR, for |x| < 2^40."""
    count, exponent = nearest_integer(x * (1.0 / LN2[0]))
    reduced = fma(-count, LN2[1], fma(-count, LN2[0], x))
    return exp_small(reduced), exponent


@helper
def exp(x: f64) -> f64:
    """e^x within EXP_ERROR, for |x| <= 708."""
    significand, exponent = exp_scaled(x)
    return significand * dd.power_of_two(exponent)


@helper
def split_about_one(x: f64) -> tuple[f64, i64]:
    """(m, e) with x = m * 2^e and 1/sqrt(2) < m <= sqrt(2)."""
    significand, exponent = dd.split(x)
    upper = significand > 2.0**0.5
    return significand * 0.5 if upper else significand, exponent + 1 if upper else exponent


@helper
def split_normal_about_one(x: f64) -> tuple[f64, i64]:
    """The same for a positive, normal x. A significand above sqrt(2) carries into the field."""
    exponent = i64((bits(x) + _BELOW_TWO) >> 52) - 1023
    return from_bits(bits(x) - (u64(exponent) << 52)), exponent


@helper
def log(x: f64) -> f64:
    """log x within LOG_ERROR, for a finite, positive x. log 1 is 0."""
    return log_of_split(*split_about_one(x))


@helper
def log_of_split(significand: f64, exponent: i64) -> f64:
    offset = significand - 1.0
    # log(1 + f) = 2 atanh s for s = f / (2 + f), and 2s = f - sf keeps the leading term exact.
    ratio = offset / (2.0 + offset)
    square = ratio * ratio
    small = fma(ratio, fma(square, horner(square, _ATANH_SERIES), -offset), offset)
    count = f64(i32(exponent))
    return fma(count, LN2[0], fma(count, LN2[1], small))


@helper
def pair_series(x: f64, head: tuple[Pair, ...], tail: tuple[f64, ...]) -> Pair:
    """x times a polynomial whose terms fall quickly; `tail` has the higher powers."""
    total = horner(x, tail), f64(0.0)
    for coefficient in head:
        total = dd.horner_step(total, x, coefficient)
    return dd.mul_double(total, x)


@helper
def expm1_small(x: Pair) -> Pair:
    """e^x - 1 within EXP_PAIR_ERROR, for |x| < 2^-8."""
    high, low = pair_series(x[0], _EXPM1_HEAD, _EXPM1_TAIL)
    return dd.fast_two_sum(high, low + fma(x[1], high, x[1]))


@helper
def exp_pair(x: Pair) -> tuple[f64, f64, i64]:
    """(high, low, e) with e^x = (high + low) * 2^e and 0.99 < high < 2.

    Within EXP_PAIR_ERROR, for |x| < 2^30.
    """
    count, steps = nearest_integer(x[0] * (_STEPS / LN2[0]))
    count *= -1.0 / _STEPS
    # The first difference is exact: it is below 2^-8, and a multiple of 2^-61 or x itself.
    reduced = dd.add(dd.two_sum(fma(count, LN2[0], x[0]), x[1]), dd.two_product(count, LN2[1]))
    growth = expm1_small((reduced[0], fma(count, _LN2_THIRD, reduced[1])))
    index = steps & (_STEPS - 1)
    power = _POWER_HIGH[index], _POWER_LOW[index]
    gain = dd.mul(power, growth)
    total, error = dd.fast_two_sum(power[0], gain[0])
    high, low = dd.fast_two_sum(total, error + (gain[1] + power[1]))
    return high, low, steps >> 7


@helper
def log1p_small(x: f64) -> Pair:
    """log(1 + x), for |x| < 2^-7.4."""
    return pair_series(x, _LOG1P_HEAD, _LOG1P_TAIL)


@helper
def log_pair(x: Pair) -> Pair:
    """log x within LOG_PAIR_ERROR, also beside 1, for a finite, positive x."""
    significand, exponent = split_about_one(x[0])
    numerator, step = nearest_integer(_STEPS / significand)
    reciprocal = numerator * (1.0 / _STEPS)
    # The fma is exact: its result is below 2^-7, and a multiple of 2^-60.
    reduced, rest = dd.two_sum(
        fma(significand, reciprocal, -1.0), dd.scaled(x[1], -exponent) * reciprocal
    )
    high, low = log1p_small(reduced)
    index = (step - _FIRST_RECIPROCAL) & (_STEPS - 1)
    whole = dd.add(dd.mul_double(LN2, f64(i32(exponent))), (_LOG_HIGH[index], _LOG_LOW[index]))
    return dd.add(whole, (high, low + rest / (1.0 + reduced)))
