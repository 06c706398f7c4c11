"""Reading and changing a float's exponent: frexp, logb, ldexp and their like."""

import math
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import IntFormat, Signature, floats, floor_log2
from ulpcheck.functions import ties
from ulpcheck.functions.exactness import exact_definition, extremes, float_format, is_ordinary
from ulpcheck.functions.model import (
    FAR,
    SHADERS,
    SKIP,
    Answer,
    Context,
    Definition,
    Either,
    Function,
    enormous,
    negligible,
)
from ulpcheck.functions.samplers import Draw, edge_exponent, mixture

INT_MAX = 2**31 - 1


def _frexp(context: Context) -> tuple[Definition, Definition]:
    """OpenCL alone gives infinity and NaN an exponent, 0."""
    is_total = context.dialect == "opencl"

    def exponent(x: float) -> Answer:
        return floats.frexp(x)[1] if is_total or floats.isfinite(x) else SKIP

    return (
        exact_definition(lambda x: floats.frexp(x)[0], "frexp fraction"),
        exact_definition(exponent, "frexp exponent", is_total),
    )


def _ilogb(context: Context) -> tuple[Definition]:
    """C leaves the results for zero and NaN to the library. CUDA's are both INT_MIN."""

    def answer(x: float) -> Answer:
        if is_ordinary(x):
            return floor_log2(Fraction(x))
        if floats.isinf(x):
            return INT_MAX
        if x == 0 and context.dialect == "opencl":
            return Either((-INT_MAX - 1, -INT_MAX))
        return -INT_MAX - 1 if context.dialect == "cuda" else SKIP

    return (exact_definition(answer, "ilogb", context.dialect),)


def _logb(x: float) -> Answer:
    return floor_log2(Fraction(x)) if is_ordinary(x) else -math.inf if x == 0 else abs(x)


def _ldexp(context: Context) -> tuple[Definition]:
    """A shader may form 2^n first, and flush it. So from some n down, zero is right too."""
    fmt = float_format(context.signature)
    emin = fmt.emin if context.dialect in SHADERS else None

    def answer(x: float, n: int) -> Answer:
        if not is_ordinary(x):
            return x
        if abs(n + floats.frexp(x)[1]) > FAR:
            return enormous(x) if n > 0 else negligible(x)
        exact = Fraction(x) * Fraction(2) ** n
        may_flush = emin is not None and n < emin <= floor_log2(exact)
        return Either((exact, floats.copysign(0.0, x))) if may_flush else exact

    return (exact_definition(answer, "ldexp", emin),)


def _scaling_landmarks(signature: Signature) -> list[tuple[float, int]]:
    fmt, counts = float_format(signature), signature.args[1]
    assert isinstance(counts, IntFormat)
    span = fmt.emax - fmt.emin + fmt.fraction_bits
    sizes = (1, fmt.precision, fmt.emax, span - fmt.emax, 2 * fmt.emax + 1, span, 2**31, 2**32)
    shifts = (counts.lowest, counts.highest, *sizes, *(-size for size in sizes))
    return [
        (x, n)
        for x in (1.0, -1.5, *extremes(signature))
        for n in shifts
        if counts.lowest <= n <= counts.highest
    ]


def _to_any_binade(x: Draw, n: Draw) -> list[NDArray[Any]]:
    exponent = x.any_exponent()
    return [x.with_exponent(exponent), n.integer(x.least_exponent, x.fmt.emax) - exponent]


def _to_an_edge(x: Draw, n: Draw) -> list[NDArray[Any]]:
    exponent = x.any_exponent()
    return [x.with_exponent(exponent), edge_exponent(replace(n, fmt=x.fmt)) - exponent]


def _subnormal_ties(x: Draw, n: Draw) -> list[NDArray[Any]]:
    exponent = x.integer(x.fmt.emin, x.fmt.emax)
    return [np.ldexp(x.short(), exponent), x.least_exponent + n.integer(-1, 8) - exponent]


def _any_size_of_shift(x: Draw, n: Draw) -> list[NDArray[Any]]:
    shifts = n.word(0).view(np.int64) >> n.integer(64 - n.fmt.width, 63)
    return [x.with_exponent(x.any_exponent()), shifts]


def _scaling(name: str, shape: str) -> Function:
    return Function(
        name,
        shape,
        _ldexp,
        "x * 2^n",
        landmarks=_scaling_landmarks,
        ties=ties.scalings,
        sampler=mixture(
            (10, _to_any_binade), (12, _to_an_edge), (2, _subnormal_ties), (4, _any_size_of_shift)
        ),
    )


FUNCTIONS = (
    Function("frexp", "f:f,i32", _frexp, "m and e with x = m * 2^e and 1/2 <= |m| < 1"),
    Function(
        "logb",
        "f:f",
        (exact_definition(_logb, "logb"),),
        "floor(log2 |x|)",
        symmetry="even",
        rising=((0.0, math.inf),),
        falling=((-math.inf, 0.0),),
    ),
    Function("ilogb", "f:i32", _ilogb, "logb, as an integer"),
    _scaling("ldexp", "f,i32:f"),
    _scaling("scalbn", "f,i32:f"),
    _scaling("scalbln", "f,i64:f"),
)
