"""Screens for the parts of complex results. Each part is built on a dot product, a*c + b*d.

An input whose part may be several things goes to the exact judge: an estimate holds one answer.
"""

import math
from functools import partial
from typing import Final, TypeAlias

from ulpcheck.language import Bool, f64, helper, i64, isfinite, isinf, isnan, signbit
from ulpcheck.screen.formulas import doubledouble as dd
from ulpcheck.screen.formulas.doubledouble import Pair, two_product, two_sum
from ulpcheck.screen.formulas.estimate import Estimate, beside, exactly, unknown
from ulpcheck.screen.formulas.model import Formulas, Kernel, Tiers, in_tiers

Parts: TypeAlias = tuple[Estimate, Estimate]
# The result format's largest value, whether it rounds down, and whether the operands need f64.
Rules: TypeAlias = tuple[f64, bool, bool]
LARGEST: Final = 0
DOWNWARD: Final = 1
WIDE: Final = 2

Terms: TypeAlias = tuple[f64, f64, f64, f64, f64, f64]

# Exponents further apart than this are taken to be this far apart.
LARGEST_GAP = 200
ZERO_EXPONENT = -10_000  # Puts a zero below every other term.


@helper
def _zero_sum(first: f64, second: f64, downward: bool) -> Estimate:
    """The zero that IEEE 754 gives for two terms that sum to zero, from their signs."""
    either, both = signbit(first) or signbit(second), signbit(first) and signbit(second)
    return exactly(f64(-0.0) if (either if downward else both) else f64(0.0))


@helper
def _all_finite(a: f64, c: f64, b: f64, d: f64) -> Bool:
    return isfinite(a) and isfinite(c) and isfinite(b) and isfinite(d)


@helper
def _any_infinite(a: f64, c: f64, b: f64, d: f64) -> Bool:
    return isinf(a) or isinf(c) or isinf(b) or isinf(d)


@helper
def _unit(x: f64) -> tuple[f64, i64]:
    return (x, i64(ZERO_EXPONENT)) if x == 0 else dd.split(x)


@helper
def _wide_dot(a: f64, c: f64, b: f64, d: f64) -> Estimate:
    """For any finite doubles. The pair is within 2^-103; a zero is exact, but not its sign."""
    a_unit, a_exponent = _unit(a)
    b_unit, b_exponent = _unit(b)
    c_unit, c_exponent = _unit(c)
    d_unit, d_exponent = _unit(d)
    large, small = two_product(a_unit, c_unit), two_product(b_unit, d_unit)
    gap = a_exponent + c_exponent - b_exponent - d_exponent
    if gap < 0:
        large, small = small, large
    scale = max(a_exponent + c_exponent, b_exponent + d_exponent)
    factor = dd.power_of_two(-min(abs(gap), i64(LARGEST_GAP)))
    high, low = dd.add(large, (small[0] * factor, small[1] * factor))
    if small[0] == 0 or high == 0:
        return high, low, f64(0.0), scale
    if large[1] == 0 and abs(gap) >= LARGEST_GAP:
        high, low, radius, _ = beside(large[0], small[0], 4 * factor)
        return high, low, radius, scale
    exact = large[1] == 0 and small[1] == 0
    return high, low, f64(0.0) if exact else abs(high) * 2.0**-103, scale


@helper
def _dot(a: f64, c: f64, b: f64, d: f64, wide: bool) -> Estimate:
    if wide:
        return _wide_dot(a, c, b, d)
    high, low = two_sum(a * c, b * d)  # Products of narrow values are exact.
    return high, low, f64(0.0), i64(0)


@helper
def _signed_dot(a: f64, c: f64, b: f64, d: f64, rules: Rules) -> Estimate:
    estimate = _dot(a, c, b, d, rules[WIDE])
    return _zero_sum(a * c, b * d, rules[DOWNWARD]) if estimate[0] == 0 else estimate


@helper
def _sum(x: f64, y: f64, rules: Rules) -> Estimate:
    if isfinite(x) and isfinite(y):
        return _signed_dot(x, f64(1.0), y, f64(1.0), rules)
    return exactly(x + y)


@helper
def add(a: f64, b: f64, c: f64, d: f64, rules: Rules) -> Parts:
    return _sum(a, c, rules), _sum(b, d, rules)


@helper
def subtract(a: f64, b: f64, c: f64, d: f64, rules: Rules) -> Parts:
    return add(a, b, -c, -d, rules)


@helper
def _larger_size(x: f64, y: f64) -> f64:
    return abs(y) if isnan(x) or abs(y) > abs(x) else abs(x)


@helper
def multiply(a: f64, b: f64, c: f64, d: f64, rules: Rules) -> Parts:
    if _all_finite(a, b, c, d):
        return _signed_dot(a, c, -b, d, rules), _signed_dot(b, c, a, d, rules)
    if _any_infinite(a, b, c, d) or _larger_size(a, b) * _larger_size(c, d) > rules[LARGEST]:
        return unknown(), unknown()
    return exactly(f64(math.nan)), exactly(f64(math.nan))


@helper
def _gather(terms: Terms) -> Terms:
    """The same sum exactly, with more of it in the last term."""
    total, first = two_sum(terms[0], terms[1])
    total, second = two_sum(total, terms[2])
    total, third = two_sum(total, terms[3])
    total, fourth = two_sum(total, terms[4])
    total, fifth = two_sum(total, terms[5])
    return first, second, third, fourth, fifth, total


@helper
def _narrow_quotient(numerator: Pair, c: f64, d: f64) -> Estimate:
    """numerator / (c^2 + d^2), as a lead of 26 bits and the rest.

    Any float or midpoint that the quotient is very near becomes the lead. The remainder is an exact
    sum of six doubles, none below 2^-1000, so its sign tells the side, and zero tells exactness.
    """
    norm = c * c + d * d
    rough = numerator[0] / norm
    spread = rough * (2.0**27 + 1)
    lead = spread - (spread - rough)
    by_c, by_d = two_product(-lead, c * c), two_product(-lead, d * d)
    terms = (numerator[0], by_c[0], by_d[0], numerator[1], by_c[1], by_d[1])
    terms = _gather(_gather(_gather(terms)))
    loose = abs(terms[0]) + abs(terms[1]) + abs(terms[2]) + abs(terms[3]) + abs(terms[4])
    if loose == 0 and terms[5] == 0:
        return lead, f64(0.0), f64(0.0), i64(0)
    rest = terms[5] / norm
    # The norm and the division round once each. The last term covers a rest that underflows.
    return lead, rest, abs(rest) * 2.0**-51 + 2 * loose / norm + 2.0**-1000, i64(0)


@helper
def _quotient(a: f64, c: f64, b: f64, d: f64, wide: bool) -> Estimate:
    """(a*c + b*d) / (c^2 + d^2)."""
    high, low, _, scale = _dot(a, c, b, d, wide)
    if high == 0:
        return exactly(a * c) if signbit(a * c) == signbit(b * d) else unknown()
    if not wide:
        return _narrow_quotient((high, low), c, d)
    norm_high, norm_low, _, norm_scale = _wide_dot(c, c, d, d)
    high, low = dd.div((high, low), (norm_high, norm_low))
    return high, low, abs(high) * 2.0**-100, scale - norm_scale


@helper
def divide(a: f64, b: f64, c: f64, d: f64, rules: Rules) -> Parts:
    if _any_infinite(a, b, c, d) or (c == 0 and d == 0):
        return unknown(), unknown()
    if _all_finite(a, b, c, d):
        return _quotient(a, c, b, d, rules[WIDE]), _quotient(b, c, -a, d, rules[WIDE])
    return exactly(f64(math.nan)), exactly(f64(math.nan))


def _part(estimates: Kernel, part: int, largest: float, down: bool) -> Tiers:
    def in_tier(wide: bool) -> Kernel:
        rules = (f64(largest), down, wide)

        @helper
        def kernel(a: f64, b: f64, c: f64, d: f64) -> Estimate:
            both: tuple[Estimate, Estimate] = estimates(a, b, c, d, rules)
            return both[part]

        return kernel

    return in_tiers(in_tier(wide=False), in_tier(wide=True))


FORMULAS: Formulas = {
    "cadd": partial(_part, add),
    "csub": partial(_part, subtract),
    "cmul": partial(_part, multiply),
    "cdiv": partial(_part, divide),
}
