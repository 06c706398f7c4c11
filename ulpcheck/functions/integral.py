"""Rounding to a whole number: floor, round, rint, their integer forms, and modf."""

import math
from collections.abc import Callable
from functools import cache
from typing import TypeAlias

from ulpcheck.formats import IntFormat, Signature, floats
from ulpcheck.functions.exactness import exact_definition, float_format, if_it_fits, integer_result
from ulpcheck.functions.model import SKIP, Answer, Context, Definition, Either, Function
from ulpcheck.functions.samplers import Draw, Values, mixture

ToInteger: TypeAlias = Callable[[float], int]


def _ties_away(x: float) -> int:
    top, bottom = abs(x).as_integer_ratio()
    whole = (2 * top + bottom) // (2 * bottom)
    return -whole if x < 0 else whole


DIRECTIONS: dict[str, ToInteger] = {
    "nearest": round,
    "up": math.ceil,
    "down": math.floor,
    "zero": math.trunc,
    "away": _ties_away,
}


@cache
def _as_float(direction: str) -> Definition:
    to_integer = DIRECTIONS[direction]

    def answer(x: float) -> float:
        return floats.copysign(to_integer(x), x) if floats.isfinite(x) else x

    return exact_definition(answer, "whole float", direction)


def _either_way(x: float) -> Answer:
    """GLSL leaves the direction of a tie to the implementation."""
    if x % 1 == 0.5 and x * 2 % 1 == 0:
        return Either((floats.copysign(round(x), x), floats.copysign(2 * x - round(x), x)))
    return floats.copysign(round(x), x) if floats.isfinite(x) else x


def _whole(direction: str | None, context: Context) -> Definition:
    if direction == "away" and context.dialect == "vulkan":
        return exact_definition(_either_way, "whole float, tie either way")
    if (direction, context.dialect) in (("away", "wgsl"), (None, "opencl")):
        return _as_float("nearest")
    return _as_float(direction or context.rounding)


@cache
def _as_integer(direction: str, fmt: IntFormat) -> Definition:
    to_integer = DIRECTIONS[direction]

    def answer(x: float) -> Answer:
        return if_it_fits(to_integer(x), fmt) if floats.isfinite(x) else SKIP

    return exact_definition(answer, "whole integer", direction, fmt)


def _fraction(x: float) -> Answer:
    return floats.copysign(0.0 if floats.isinf(x) else x if x != x else x - math.trunc(x), x)


def _landmarks(signature: Signature) -> list[tuple[float]]:
    fmt = float_format(signature)
    last_tie = fmt.power(fmt.fraction_bits) - 0.5
    sizes = (0.5, 1.0, 1.5, 2.5, 3.5, last_tie - 1, last_tie, 2 * last_tie, 2.0**31, 2.0**63)
    return [(sign * size,) for size in sizes for sign in (1, -1)]


def _with_a_fraction(x: Draw) -> list[Values]:
    return [x.within(-2, x.fmt.precision)]


def _ties(x: Draw) -> list[Values]:
    return [_with_a_fraction(x)[0] // 1 + 0.5]


def _up_to_64_bits(x: Draw) -> list[Values]:
    return [x.within(0, 64)]


_SAMPLER = mixture((12, _with_a_fraction), (2, _ties), (4, _up_to_64_bits))


def _rounding(
    name: str, direction: str | None, summary: str, aliases: tuple[str, ...] = ()
) -> Function:
    """With no direction, it follows the rounding mode."""
    return Function(
        name,
        "f:f",
        lambda context: (_whole(direction, context),),
        summary,
        aliases,
        landmarks=_landmarks,
        sampler=_SAMPLER,
        symmetry="odd" if direction in ("zero", "away") else None,
        rising=((-math.inf, math.inf),),
    )


def _conversion(name: str, direction: str | None, summary: str) -> Function:
    def results(context: Context) -> tuple[Definition]:
        return (_as_integer(direction or context.rounding, integer_result(context.signature)),)

    return Function(name, "f:i64", results, summary, landmarks=_landmarks, sampler=_SAMPLER)


FUNCTIONS = (
    _rounding("floor", "down", "the whole number at or below x"),
    _rounding("ceil", "up", "the whole number at or above x"),
    _rounding("trunc", "zero", "x without its fraction", aliases=("fix",)),
    _rounding("round", "away", "the nearest whole number, ties away from zero as in C"),
    _rounding("roundeven", "nearest", "the nearest whole number, ties to even", ("around",)),
    _rounding("rint", None, "a whole number, by the rounding mode"),
    _rounding("nearbyint", None, "a whole number, by the rounding mode"),
    _conversion("lround", "away", "round, as an integer"),
    _conversion("llround", "away", "round, as an integer"),
    _conversion("lrint", None, "rint, as an integer"),
    _conversion("llrint", None, "rint, as an integer"),
    Function(
        "modf",
        "f:f,f",
        (exact_definition(_fraction, "modf fraction"), _as_float("zero")),
        "the fraction and the whole part, each with the sign of x",
        landmarks=_landmarks,
        sampler=_SAMPLER,
        symmetry="odd",
    ),
)
