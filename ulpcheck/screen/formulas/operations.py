"""Formulas for sums, products and quotients. Wherever two doubles hold a result, they are exact.

A narrow operand has at most 24 bits and lies within 2^±149, so a product of two is an exact double.
"""

from functools import cache, partial

from ulpcheck.language import f64, fma, helper, i64, isfinite, signbit
from ulpcheck.screen.formulas.doubledouble import split, two_product, two_sum
from ulpcheck.screen.formulas.estimate import Estimate, exactly, unknown
from ulpcheck.screen.formulas.model import Formulas, Kernel, Tiers, in_tiers
from ulpcheck.screen.formulas.scaling import aligned, ordinary, with_dropped


@helper
def narrow_sum(x: f64, y: f64) -> Estimate:
    high, low = two_sum(x, y)
    return high, low if isfinite(high) else f64(0.0), f64(0.0), i64(0)


@helper
def narrow_fused(x: f64, y: f64, z: f64) -> Estimate:
    return narrow_sum(x * y, z)


@helper
def wide_sum(x: f64, y: f64) -> Estimate:
    in_order = abs(x) >= abs(y)
    larger, scale = split(x if in_order else y)
    smaller, exponent = split(y if in_order else x)
    term = aligned(smaller, exponent - scale)
    high, low = two_sum(larger, term)
    total = with_dropped((high, low, f64(0.0), scale), term == 0, smaller)
    return total if ordinary(x) and ordinary(y) else exactly(x + y)


@helper
def wide_fused(x: f64, y: f64, z: f64) -> Estimate:
    if not (ordinary(x) and ordinary(y)):
        return exactly(x * y + z)
    if z == 0:
        return wide_product(x, y)
    if not isfinite(z):
        return exactly(z)
    product, error, _, product_scale = wide_product(x, y)
    addend, addend_scale = split(z)
    scale = max(product_scale, addend_scale)
    first, second = aligned(product, product_scale - scale), aligned(addend, addend_scale - scale)
    # Every step is exact, so the sum is high + low + rest.
    leading, carry = two_sum(first, second)
    middle, last = two_sum(carry, aligned(error, product_scale - scale))
    high, below = two_sum(leading, middle)
    low, rest = two_sum(below, last)
    total = high, low, 2.0 * abs(rest), scale
    return with_dropped(total, first == 0 or second == 0, product if first == 0 else addend)


@cache
def sum_kernels(down: bool, wide: bool) -> dict[str, Kernel]:
    """By function name. Rounding down, -(-x - y) gives a zero sum the sign that it should have."""
    plain, fused = (wide_sum, wide_fused) if wide else (narrow_sum, narrow_fused)
    flip = -1.0 if down else 1.0

    @helper
    def exact_sum(x: f64, y: f64) -> Estimate:
        high, low, radius, scale = plain(flip * x, flip * y)
        return flip * high, flip * low, radius, scale

    @helper
    def exact_difference(x: f64, y: f64) -> Estimate:
        return exact_sum(x, -y)

    @helper
    def positive_difference(x: f64, y: f64) -> Estimate:
        difference = plain(x, -y)
        return exactly(f64(0.0)) if x <= y else difference

    @helper
    def fused_sum(x: f64, y: f64, z: f64) -> Estimate:
        high, low, radius, scale = fused(flip * x, y, flip * z)
        return flip * high, flip * low, radius, scale

    return {
        "add": exact_sum,
        "sub": exact_difference,
        "fdim": positive_difference,
        "fma": fused_sum,
    }


@helper
def narrow_product(x: f64, y: f64) -> Estimate:
    return x * y, f64(0.0), f64(0.0), i64(0)


@helper
def wide_product(x: f64, y: f64) -> Estimate:
    first, first_scale = split(x)
    second, second_scale = split(y)
    high, low = two_product(first, second)
    product = high, low, f64(0.0), first_scale + second_scale
    return product if ordinary(x) and ordinary(y) else exactly(x * y)


@helper
def narrow_quotient(x: f64, y: f64) -> Estimate:
    """An inexact quotient of narrow values is over 2^-50 of itself from any float or midpoint."""
    quotient = x / y
    # With a zero, infinite or NaN operand the remainder is 0 or NaN, and the quotient is exact.
    inexact = abs(fma(-quotient, y, x)) > 0
    return quotient, f64(0.0), abs(quotient) * 2.0**-53 if inexact else f64(0.0), i64(0)


@helper
def wide_quotient(x: f64, y: f64) -> Estimate:
    top, top_scale = split(x)
    bottom, bottom_scale = split(y)
    high = top / bottom
    low = fma(-high, bottom, top) / bottom
    quotient = high, low, abs(low) * 2.0**-52, top_scale - bottom_scale
    return quotient if ordinary(x) and ordinary(y) else exactly(x / y)


@helper
def prelu(x: f64, slope: f64, product: Estimate) -> Estimate:
    several = x == 0 and (signbit(slope) or not isfinite(slope))
    return unknown() if several else exactly(x) if x > 0 else product


@helper
def narrow_prelu(x: f64, slope: f64) -> Estimate:
    return prelu(x, slope, narrow_product(x, slope))


@helper
def wide_prelu(x: f64, slope: f64) -> Estimate:
    return prelu(x, slope, wide_product(x, slope))


def _sum(name: str, down: bool) -> Tiers:
    return in_tiers(sum_kernels(down, False)[name], sum_kernels(down, True)[name])


FORMULAS: Formulas = {
    **{name: partial(_sum, name) for name in ("add", "sub", "fdim", "fma")},
    "mul": in_tiers(narrow_product, wide_product),
    "div": in_tiers(narrow_quotient, wide_quotient),
    "prelu": in_tiers(narrow_prelu, wide_prelu),
}
