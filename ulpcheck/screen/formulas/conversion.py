"""Formulas for `cast`. All are exact."""

from typing import Any

from ulpcheck.formats import IntFormat
from ulpcheck.language import f64, helper, i64, u64
from ulpcheck.screen.formulas.doubledouble import two_sum
from ulpcheck.screen.formulas.estimate import KNOWN, Estimate, Status, exactly
from ulpcheck.screen.formulas.model import Formulas, Tiers, in_tiers


@helper
def identity(x: f64) -> Estimate:
    return exactly(x)


@helper
def from_integer(args: tuple[Any]) -> Estimate:
    """Each half has at most 32 bits, so a double holds it."""
    (n,) = args
    high, low = two_sum(f64(n >> 32) * 2.0**32, f64(n & 0xFFFFFFFF))
    return high, low, f64(0.0), i64(0)


def _between_integers(source: IntFormat, result: IntFormat, saturates: bool) -> Tiers:
    lowest, highest = max(source.lowest, result.lowest), min(source.highest, result.highest)
    spare, is_signed = 64 - result.width, result.signed

    @helper
    def converted(args: tuple[Any]) -> tuple[i64, Status]:
        (n,) = args
        if saturates:
            return i64(min(max(n, type(n)(lowest)), type(n)(highest))), KNOWN
        top = u64(n) << spare
        return i64(top) >> spare if is_signed else i64(top >> spare), KNOWN

    return in_tiers(converted)


FORMULAS: Formulas = {
    "identity": in_tiers(identity),
    "cast from integer": in_tiers(from_integer),
    "cast integer": _between_integers,
}
