"""Arithmetic on pairs (high, low) of doubles, which stand for their unrounded sum.

Everything here is branch-free, and assumes rounding to nearest. In a pair, |low| is at most an ULP
of `high`. The bounds are relative, and hold while nothing overflows and every nonzero `high` stays
above 2^-900. The algorithms are those of Dekker and Knuth, as arranged by Joldes, Muller and
Popescu.
"""

from fractions import Fraction
from typing import TypeAlias

from ulpcheck.language import bits, f64, fma, from_bits, helper, i64, u64
from ulpcheck.language import sqrt as rounded_sqrt

Pair: TypeAlias = tuple[f64, f64]


def pair(value: Fraction | int | str) -> Pair:
    """The pair nearest to a constant. For use outside kernels."""
    exact = Fraction(value)
    return f64(float(exact)), f64(float(exact - Fraction(float(exact))))


@helper
def two_sum(a: f64, b: f64) -> Pair:
    """a + b, exactly."""
    total = a + b
    b_part = total - a
    return total, (a - (total - b_part)) + (b - b_part)


@helper
def fast_two_sum(a: f64, b: f64) -> Pair:
    """a + b, exactly, where a is zero or |a| >= |b|."""
    total = a + b
    return total, b - (total - a)


@helper
def two_product(a: f64, b: f64) -> Pair:
    """a * b, exactly."""
    product = a * b
    return product, fma(a, b, -product)


@helper
def negate(a: Pair) -> Pair:
    return -a[0], -a[1]


@helper
def add(a: Pair, b: Pair) -> Pair:
    """Within 2^-104 of the sum, however much cancels."""
    high, high_error = two_sum(a[0], b[0])
    low, low_error = two_sum(a[1], b[1])
    total, rest = fast_two_sum(high, high_error + low)
    return fast_two_sum(total, rest + low_error)


@helper
def add_double(a: Pair, b: f64) -> Pair:
    """Within 2^-104."""
    high, error = two_sum(a[0], b)
    return fast_two_sum(high, error + a[1])


@helper
def mul(a: Pair, b: Pair) -> Pair:
    """Within 2^-103."""
    high, error = two_product(a[0], b[0])
    return fast_two_sum(high, error + fma(a[1], b[0], a[0] * b[1]))


@helper
def mul_double(a: Pair, b: f64) -> Pair:
    """Within 2^-104."""
    high, error = two_product(a[0], b)
    return fast_two_sum(high, fma(a[1], b, error))


@helper
def div(a: Pair, b: Pair) -> Pair:
    """Within 2^-102."""
    high = a[0] / b[0]
    remainder = fma(-high, b[1], fma(-high, b[0], a[0]) + a[1])
    return fast_two_sum(high, remainder / b[0])


@helper
def sqrt(a: Pair) -> Pair:
    """Within 2^-103, for a positive value."""
    high = rounded_sqrt(a[0])
    return fast_two_sum(high, (fma(-high, high, a[0]) + a[1]) / (high + high))


@helper
def horner_step(total: Pair, x: f64, coefficient: Pair) -> Pair:
    """total * x + coefficient, within 2^-103, where the product is under half the coefficient.

    The result is not renormalised: its low part may reach a few ULP.
    """
    product, product_error = two_product(total[0], x)
    high, sum_error = fast_two_sum(coefficient[0], product)
    return high, fma(total[1], x, product_error + coefficient[1]) + sum_error


@helper
def power_of_two(exponent: i64) -> f64:
    """For an exponent from -1022 to 1023."""
    return from_bits(u64(exponent + 1023) << 52)


@helper
def scaled(x: f64, exponent: i64) -> f64:
    """x * 2^exponent, for |exponent| <= 2044. Exact unless it underflows or overflows."""
    half = exponent >> 1
    return x * power_of_two(half) * power_of_two(exponent - half)


@helper
def split(x: f64) -> tuple[f64, i64]:
    """(m, e) with x = m * 2^e and 1 <= |m| < 2, for a finite, nonzero x, subnormals too."""
    subnormal = abs(x) < 2.0**-1022
    pattern = bits(x * 2.0**64 if subnormal else x)
    exponent = i64((pattern >> 52) & 0x7FF) - (i64(1023 + 64) if subnormal else i64(1023))
    return from_bits(pattern & 0x800FFFFFFFFFFFFF | 0x3FF0000000000000), exponent
