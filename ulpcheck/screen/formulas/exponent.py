"""Formulas that read and change a float's exponent. All are exact."""

import math

from ulpcheck.functions.model import FAR
from ulpcheck.language import (
    Integer,
    f64,
    helper,
    i32,
    i64,
    isfinite,
    to_i64,
)
from ulpcheck.screen.formulas.doubledouble import split
from ulpcheck.screen.formulas.estimate import (
    KNOWN,
    UNDEFINED,
    Estimate,
    Status,
    exactly,
)
from ulpcheck.screen.formulas.model import Formulas, in_tiers
from ulpcheck.screen.formulas.scaling import ordinary, rescaled


@helper
def frexp_fraction(x: f64) -> Estimate:
    significand, _ = split(x)
    return exactly(0.5 * significand if ordinary(x) else x)


@helper
def frexp_exponent(x: f64) -> tuple[i64, Status]:
    _, exponent = split(x)
    return i64(0) if x == 0 else exponent + 1, KNOWN if isfinite(x) else UNDEFINED


@helper
def integer_exponent(x: f64) -> tuple[i64, Status]:
    _, exponent = split(x)
    return exponent, KNOWN if ordinary(x) else UNDEFINED


@helper
def float_exponent(x: f64) -> Estimate:
    _, exponent = split(x)
    return exactly(f64(i32(exponent)) if ordinary(x) else f64(-math.inf) if x == 0 else abs(x))


@helper
def times_power_of_two(x: f64, n: Integer) -> Estimate:
    significand, exponent = split(x)
    shift = to_i64(min(max(f64(n), f64(-FAR)), f64(FAR)))
    moved = rescaled((significand, f64(0.0), f64(0.0), exponent), shift)
    return moved if ordinary(x) else exactly(x)


FORMULAS: Formulas = {
    "frexp fraction": in_tiers(frexp_fraction),
    "frexp exponent": in_tiers(frexp_exponent),
    "logb": in_tiers(float_exponent),
    "ilogb": in_tiers(integer_exponent),
    "ldexp": in_tiers(times_power_of_two),
}
