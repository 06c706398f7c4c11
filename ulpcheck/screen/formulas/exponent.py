"""Formulas that read and change a float's exponent. All are exact."""

import math

from ulpcheck.functions.exponent import INT_MAX
from ulpcheck.functions.model import FAR, Dialect
from ulpcheck.language import (
    Integer,
    f64,
    helper,
    i32,
    i64,
    isfinite,
    isnan,
    to_i64,
)
from ulpcheck.screen.formulas.doubledouble import split
from ulpcheck.screen.formulas.estimate import (
    ASK_MPMATH,
    KNOWN,
    UNDEFINED,
    Estimate,
    Status,
    exactly,
    unknown,
)
from ulpcheck.screen.formulas.model import Formulas, Tiers, in_tiers
from ulpcheck.screen.formulas.scaling import ordinary, rescaled


@helper
def frexp_fraction(x: f64) -> Estimate:
    significand, _ = split(x)
    return exactly(0.5 * significand if ordinary(x) else x)


def _frexp_exponent(is_total: bool) -> Tiers:
    otherwise = KNOWN if is_total else UNDEFINED

    @helper
    def frexp_exponent(x: f64) -> tuple[i64, Status]:
        _, exponent = split(x)
        return exponent + 1 if ordinary(x) else i64(0), KNOWN if isfinite(x) else otherwise

    return in_tiers(frexp_exponent)


def _ilogb(dialect: Dialect) -> Tiers:
    at_nan = KNOWN if dialect == "cuda" else UNDEFINED
    at_zero = ASK_MPMATH if dialect == "opencl" else at_nan

    @helper
    def integer_exponent(x: f64) -> tuple[i64, Status]:
        if isnan(x) or x == 0:
            return i64(-INT_MAX - 1), at_zero if x == 0 else at_nan
        _, exponent = split(x)
        return exponent if isfinite(x) else i64(INT_MAX), KNOWN

    return in_tiers(integer_exponent)


@helper
def float_exponent(x: f64) -> Estimate:
    _, exponent = split(x)
    return exactly(f64(i32(exponent)) if ordinary(x) else f64(-math.inf) if x == 0 else abs(x))


def _ldexp(emin: int | None) -> Tiers:
    may_flush, least = emin is not None, emin or 0

    @helper
    def times_power_of_two(x: f64, n: Integer) -> Estimate:
        significand, exponent = split(x)
        shift = to_i64(min(max(f64(n), f64(-FAR)), f64(FAR)))
        if may_flush and shift < least and exponent + shift >= least:
            return unknown()
        moved = rescaled((significand, f64(0.0), f64(0.0), exponent), shift)
        return moved if ordinary(x) else exactly(x)

    return in_tiers(times_power_of_two)


FORMULAS: Formulas = {
    "frexp fraction": in_tiers(frexp_fraction),
    "frexp exponent": _frexp_exponent,
    "logb": in_tiers(float_exponent),
    "ilogb": _ilogb,
    "ldexp": _ldexp,
}
