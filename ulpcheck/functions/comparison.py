"""Signs, classes and order: fabs, isnan, copysign, fmax, nextafter and their like."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from ulpcheck.formats import FloatFormat, Signature
from ulpcheck.functions.estimate import (
    ASK_MPMATH,
    KNOWN,
    Estimate,
    Status,
    exactly,
    is_signalling,
    or_nan,
    unknown,
)
from ulpcheck.functions.exactness import (
    despite_nan,
    exact_definition,
    extremes,
    float_format,
    is_negative,
)
from ulpcheck.functions.model import Answer, Definition, Either, Function, Kernel
from ulpcheck.functions.samplers import Draw, Values, alike, mixture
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


@helper
def magnitude(x: f64) -> Estimate:
    return exactly(abs(x))


@helper
def with_sign(x: f64, y: f64) -> Estimate:
    return exactly(copysign(x, y))


def _predicate(name: str, answer: Callable[[float], bool], test: Kernel, summary: str) -> Function:
    @helper
    def truth(x: f64) -> tuple[i64, Status]:
        return i64(1) if test(x) else i64(0), KNOWN

    return Function(name, "f:i32", (exact_definition(lambda x: int(answer(x)), truth),), summary)


def _isinf(x: float) -> Answer:
    """C asks only for a nonzero value, and glibc's has the sign of the infinity."""
    return Either((1, -1)) if x == -math.inf else int(x == math.inf)


@helper
def infinite(x: f64) -> tuple[i64, Status]:
    return i64(1) if isinf(x) else i64(0), ASK_MPMATH if x == -math.inf else KNOWN


def _extreme(sign: float) -> Definition:
    """The larger of two values, or for a negative sign, the smaller."""

    def answer(x: float, y: float) -> Answer:
        if x != x or y != y:
            other = y if x != x else x
            return math.nan if other != other else despite_nan(other, x, y)
        if x == y and is_negative(x) != is_negative(y):
            return Either((sign * 0.0, -sign * 0.0))
        return x if sign * x > sign * y else y

    @helper
    def extreme(x: f64, y: f64) -> Estimate:
        chosen = exactly(x if sign * x > sign * y or isnan(y) else y)
        lenient = or_nan(chosen, isnan(x) != isnan(y) and (is_signalling(x) or is_signalling(y)))
        return unknown() if x == y and bits(x) != bits(y) else lenient

    return exact_definition(answer, extreme)


@cache
def _nextafter(fmt: FloatFormat) -> Definition:
    least, least_normal, largest = fmt.value(1), 2.0**fmt.emin, fmt.value(fmt.max_bits)
    epsilon = 2.0**-fmt.fraction_bits

    def answer(x: float, y: float) -> float:
        if x != x or y != y:
            return math.nan
        if x == y:
            return y
        if x == 0:
            return math.copysign(least, y)
        pattern = int(fmt.encode(np.array([x]))[0]) + (1 if (y > x) == (x > 0) else -1)
        return fmt.value(pattern) if fmt.is_finite(pattern) else math.copysign(math.inf, x)

    @helper
    def neighbour(x: f64, y: f64) -> Estimate:
        size, outward = abs(x), (y > x) == (x > 0)
        # Inward from a power of two, the step is that of the binade below.
        binade = from_bits((bits(size) if outward else bits(size) - 1) & 0x7FF0000000000000)
        step = max(binade, f64(least_normal)) * epsilon
        moved = size + step if outward else min(size - step, f64(largest))
        moved = f64(math.inf) if moved > largest else moved
        result = copysign(f64(least), y) if x == 0 else copysign(moved, x)
        return exactly(x + y if isnan(x) or isnan(y) else y if x == y else result)

    return exact_definition(answer, neighbour)


def _steps(signature: Signature) -> list[tuple[float, float]]:
    starts = (0.0, 1.0, *extremes(signature))
    ends = (0.0, -0.0, extremes(signature)[2])
    return [(sign * x, sign * y) for x in starts for y in ends for sign in (1, -1)]


def _neighbours(x: Draw, y: Draw) -> list[Values]:
    first = x.with_exponent(x.any_exponent())
    return [first, first * (1 + y.integer(-2, 2) * 2.0**-x.fmt.fraction_bits)]


def _powers_of_two(x: Draw, y: Draw) -> list[Values]:
    return [np.ldexp(x.significand(1), x.any_exponent()), y.with_exponent(y.any_exponent())]


_CLOSE = mixture((8, alike(lambda fmt: 1)), (4, _neighbours), (4, _powers_of_two))

FUNCTIONS = (
    Function(
        "fabs",
        "f:f",
        (exact_definition(math.fabs, magnitude),),
        "|x|",
        aliases=("abs", "absolute"),
        symmetry="even",
        bounds=(0.0, math.inf),
        rising=((0.0, math.inf),),
        falling=((-math.inf, 0.0),),
    ),
    _predicate("isfinite", math.isfinite, isfinite, "1 if x is finite, else 0"),
    _predicate("isnan", math.isnan, isnan, "1 if x is NaN, else 0"),
    _predicate("signbit", is_negative, signbit, "the sign bit, of zeros and NaNs too"),
    Function("isinf", "f:i32", (exact_definition(_isinf, infinite),), "1 if x is infinite, else 0"),
    Function(
        "copysign", "f,f:f", (exact_definition(math.copysign, with_sign),), "|x| with the sign of y"
    ),
    Function("fmax", "f,f:f", (_extreme(1.0),), "the larger, ignoring a NaN", sampler=_CLOSE),
    Function("fmin", "f,f:f", (_extreme(-1.0),), "the smaller, ignoring a NaN", sampler=_CLOSE),
    Function(
        "nextafter",
        "f,f:f",
        lambda context: (_nextafter(float_format(context.signature)),),
        "the float next to x, towards y",
        landmarks=_steps,
        sampler=_CLOSE,
    ),
)
