"""Signs, classes and order: fabs, isnan, copysign, fmax, nextafter and their like."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from ulpcheck.formats import Signature, floats, nearest_bits
from ulpcheck.functions import ties
from ulpcheck.functions.exactness import (
    despite_nan,
    exact_definition,
    extremes,
    float_format,
    is_negative,
)
from ulpcheck.functions.model import Answer, Context, Definition, Either, Function
from ulpcheck.functions.samplers import Draw, Values, alike, mixture


def _predicate(name: str, answer: Callable[[float], bool], summary: str) -> Function:
    return Function(name, "f:i32", (exact_definition(lambda x: int(answer(x)), name),), summary)


def _isinf(x: float) -> Answer:
    """C asks only for a nonzero value, and glibc's has the sign of the infinity."""
    return Either((1, -1)) if x == -math.inf else int(x == math.inf)


def _extreme(sign: float, context: Context) -> tuple[Definition]:
    """The larger of two values, or for a negative sign, the smaller."""
    # WGSL lets a device compare subnormals as zeros, and return either.
    fmt = float_format(context.signature)
    alike_below = fmt.power(fmt.emin) if context.dialect == "wgsl" else 0.0

    def answer(x: float, y: float) -> Answer:
        if x != x or y != y:
            other = y if x != x else x
            return math.nan if other != other else despite_nan(other, x, y)
        if x == y and is_negative(x) != is_negative(y):
            return Either((sign * 0.0, -sign * 0.0))
        chosen, other = (x, y) if sign * x > sign * y else (y, x)
        return Either((chosen, other)) if max(abs(x), abs(y)) < alike_below else chosen

    return (exact_definition(answer, "extreme", sign, alike_below),)


def _nextafter(context: Context) -> tuple[Definition]:
    fmt = float_format(context.signature).plain
    # An OpenCL device that flushes may step from zero straight to the least normal value.
    may_leap = context.ftz and context.dialect == "opencl"

    def answer(x: float, y: float) -> Answer:
        if x != x or y != y:
            return math.nan
        if x == y:
            return y
        if x == 0:
            step, leap = floats.copysign(fmt.least, y), floats.copysign(fmt.power(fmt.emin), y)
            return Either((step, leap)) if may_leap else step
        pattern = nearest_bits(fmt, x) + (1 if (y > x) == (x > 0) else -1)
        return fmt.value(pattern) if fmt.is_finite(pattern) else floats.copysign(math.inf, x)

    return (exact_definition(answer, "nextafter", fmt, may_leap),)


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
        (exact_definition(abs, "fabs"),),
        "|x|",
        aliases=("abs", "absolute"),
        ties=ties.identities,
        symmetry="even",
        bounds=(0.0, math.inf),
        rising=((0.0, math.inf),),
        falling=((-math.inf, 0.0),),
    ),
    _predicate("isfinite", floats.isfinite, "1 if x is finite, else 0"),
    _predicate("isnan", floats.isnan, "1 if x is NaN, else 0"),
    _predicate("signbit", is_negative, "the sign bit, of zeros and NaNs too"),
    Function("isinf", "f:i32", (exact_definition(_isinf, "isinf"),), "1 if x is infinite, else 0"),
    Function(
        "copysign",
        "f,f:f",
        (exact_definition(floats.copysign, "copysign"),),
        "|x| with the sign of y",
    ),
    Function("fmax", "f,f:f", partial(_extreme, 1.0), "the larger, ignoring a NaN", sampler=_CLOSE),
    Function(
        "fmin", "f,f:f", partial(_extreme, -1.0), "the smaller, ignoring a NaN", sampler=_CLOSE
    ),
    Function(
        "nextafter",
        "f,f:f",
        _nextafter,
        "the float next to x, towards y",
        landmarks=_steps,
        sampler=_CLOSE,
    ),
)
