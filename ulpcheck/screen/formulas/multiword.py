"""Formulas for the single-word steps of division and square root. All are exact."""

from typing import TypeAlias

from ulpcheck.functions.multiword import LARGEST, LARGEST_PAIR, NORMAL, WORD
from ulpcheck.language import Bool, f64, helper, i64, sqrt, to_i32, to_u64, u64
from ulpcheck.screen.formulas.estimate import KNOWN, UNDEFINED, Status
from ulpcheck.screen.formulas.model import Formulas, in_tiers

Outcome: TypeAlias = tuple[u64, Status]


@helper
def _outcome(value: u64, defined: Bool) -> Outcome:
    """The value, saturated to a word."""
    return min(value, u64(LARGEST)), KNOWN if defined else UNDEFINED


@helper
def _approx32_kernel(d: u64) -> Outcome:
    if d < NORMAL:
        return u64(0), UNDEFINED
    return _outcome(u64(LARGEST_PAIR) // d - LARGEST, True)


@helper
def _is_divisor(d: u64, approx: u64) -> Bool:
    return d >= NORMAL and approx == _approx32_kernel(d)[0]


@helper
def _div32_kernel(hi: u64, lo: u64, d: u64, approx: u64) -> Outcome:
    return _outcome((hi << 32 | lo) // d, _is_divisor(d, approx))


@helper
def _sqrtq32_kernel(hi: u64, lo: u64, d: u64, approx: u64) -> Outcome:
    x = hi << 32 | lo
    # The quotient has saturated by x + 1 = 2^33 - 1, where the shift still fits.
    dividend = (min(x, u64(2 * WORD - 2)) + 1) << 31
    return _outcome(dividend // d, _is_divisor(d, approx) and x != LARGEST_PAIR)


@helper
def _sqrt32_kernel(x: u64) -> Outcome:
    """A root below 2^16 is whole or at least 2^-17 from it, so rounding cannot make it whole."""
    return u64(to_i32(sqrt(f64(i64(x))))), KNOWN


@helper
def _root_kernel(hi: u64, lo: u64) -> Outcome:
    x = hi << 32 | lo
    # Rounding is monotonic and gives back the root of a square, so this is right or one too large.
    root = min(to_u64(sqrt(f64(x))), u64(LARGEST))
    return root - 1 if root * root > x else root, KNOWN


@helper
def _remainder_of(hi: u64, lo: u64) -> u64:
    root = _root_kernel(hi, lo)[0]
    return (hi << 32 | lo) - root * root


@helper
def _high_remainder_kernel(hi: u64, lo: u64) -> Outcome:
    return _remainder_of(hi, lo) >> 32, KNOWN


@helper
def _low_remainder_kernel(hi: u64, lo: u64) -> Outcome:
    return _remainder_of(hi, lo) & LARGEST, KNOWN


FORMULAS: Formulas = {
    "approx32": in_tiers(_approx32_kernel),
    "div32": in_tiers(_div32_kernel),
    "sqrt32": in_tiers(_sqrt32_kernel),
    "sqrt64 root": in_tiers(_root_kernel),
    "sqrt64 high": in_tiers(_high_remainder_kernel),
    "sqrt64 low": in_tiers(_low_remainder_kernel),
    "sqrtq32": in_tiers(_sqrtq32_kernel),
}
