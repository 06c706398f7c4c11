"""Formulas for signs, classes and order. All are exact."""

import math

from ulpcheck.formats import FloatFormat
from ulpcheck.language import (
    bits,
    copysign,
    f64,
    from_bits,
    helper,
    i64,
    isfinite,
    isinf,
    isnan,
    signbit,
)
from ulpcheck.screen.formulas.estimate import (
    ASK_MPMATH,
    KNOWN,
    Estimate,
    Status,
    exactly,
    is_signalling,
    or_nan,
    unknown,
)
from ulpcheck.screen.formulas.model import Formulas, Kernel, Tiers, in_tiers


@helper
def magnitude(x: f64) -> Estimate:
    return exactly(abs(x))


@helper
def with_sign(x: f64, y: f64) -> Estimate:
    return exactly(copysign(x, y))


@helper
def infinite(x: f64) -> tuple[i64, Status]:
    return i64(1) if isinf(x) else i64(0), ASK_MPMATH if x == -math.inf else KNOWN


def _predicate(test: Kernel) -> Tiers:
    @helper
    def truth(x: f64) -> tuple[i64, Status]:
        return i64(1) if test(x) else i64(0), KNOWN

    return in_tiers(truth)


def _extreme(sign: float, alike_below: float) -> Tiers:
    @helper
    def extreme(x: f64, y: f64) -> Estimate:
        chosen = exactly(x if sign * x > sign * y or isnan(y) else y)
        lenient = or_nan(chosen, isnan(x) != isnan(y) and (is_signalling(x) or is_signalling(y)))
        either = x == y or (abs(x) < alike_below and abs(y) < alike_below)
        return unknown() if either and bits(x) != bits(y) else lenient

    return in_tiers(extreme)


def _nextafter(fmt: FloatFormat, may_leap: bool) -> Tiers:
    least, least_normal, largest = fmt.least, 2.0**fmt.emin, fmt.largest
    epsilon = 2.0**-fmt.fraction_bits

    @helper
    def neighbour(x: f64, y: f64) -> Estimate:
        size, outward = abs(x), (y > x) == (x > 0)
        # Inward from a power of two, the step is that of the binade below.
        binade = from_bits((bits(size) if outward else bits(size) - 1) & 0x7FF0000000000000)
        step = max(binade, f64(least_normal)) * epsilon
        moved = size + step if outward else min(size - step, f64(largest))
        moved = f64(math.inf) if moved > largest else moved
        result = copysign(f64(least), y) if x == 0 else copysign(moved, x)
        if may_leap and x == 0:
            return unknown()
        return exactly(x + y if isnan(x) or isnan(y) else y if x == y else result)

    return in_tiers(neighbour)


FORMULAS: Formulas = {
    "fabs": in_tiers(magnitude),
    "copysign": in_tiers(with_sign),
    "isfinite": _predicate(isfinite),
    "isnan": _predicate(isnan),
    "signbit": _predicate(signbit),
    "isinf": in_tiers(infinite),
    "extreme": _extreme,
    "nextafter": _nextafter,
}
