"""`cast`: the identity, from any format to any other. All of its error is the result's rounding."""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import Bits, FloatFormat, IntFormat, Signature
from ulpcheck.functions import ties
from ulpcheck.functions.exactness import exact_definition
from ulpcheck.functions.integral import DIRECTIONS
from ulpcheck.functions.model import SKIP, Answer, Context, Definition, Function
from ulpcheck.functions.samplers import Draw, Words, mixture

_MOST_LISTED = 256  # Results of a format that has every one of its ties among the edge values.


def _to_integer(context: Context, fmt: IntFormat) -> Definition:
    """Out of range, C wraps an integer, and leaves a float undefined."""
    saturates, whole = context.overflow == "saturate", DIRECTIONS[context.rounding]
    source = context.signature.args[0]

    def answer(x: float) -> Answer:
        if x != x:
            return SKIP
        if saturates:
            return whole(min(max(x, fmt.lowest), fmt.highest))
        if isinstance(x, int):
            return fmt.value(x & fmt.mask)
        return whole(x) if fmt.lowest - 1 < x < fmt.highest + 1 else SKIP

    if isinstance(source, IntFormat):
        return exact_definition(answer, "cast integer", source, fmt, saturates)
    return exact_definition(answer, "whole integer", context.rounding, fmt, saturates)


def _results(context: Context) -> tuple[Definition]:
    (source,), (result,) = context.signature.args, context.signature.results
    if isinstance(result, IntFormat):
        return (_to_integer(context, result),)
    key = "cast from integer" if isinstance(source, IntFormat) else "identity"
    return (exact_definition(lambda x: x, key),)


def _landmarks(signature: Signature) -> list[tuple[float]]:
    """The ends of the result's range, and for a small format, each of its values and ties."""
    fmt = signature.results[0]
    if isinstance(fmt, IntFormat):
        sizes = (1 << power for power in range(fmt.width + 1))
        halves = [size + half for size in (0, *sizes) for half in (-0.5, 0, 0.5, 1.5)]
        return [(sign * size,) for size in halves for sign in (1, -1)]
    values = [0.0, fmt.least, fmt.power(fmt.emin), fmt.largest]
    if fmt.mask < _MOST_LISTED:
        finite = range(fmt.plain.max_bits + 1)
        values = [fmt.plain.value(magnitude) for magnitude in finite]
        values += [(low + high) / 2 for low, high in pairwise(values)]
    return [(sign * value,) for value in values for sign in (1, -1)]


def _at_a_tie(tie: ties.Tie) -> ties.Rows:
    """Directed rounding turns at the results themselves."""
    sizes: tuple[Fraction, ...] = (tie.value, tie.below)
    return [(sign * size,) for size in sizes for sign in (1, -1)]


def _sample(signature: Signature, words: Words) -> Sequence[Bits]:
    """Half of the draws lie in the result's range, which may be a speck of the argument's."""
    fmt = signature.results[0]
    if isinstance(fmt, IntFormat):
        lowest, highest = -2, fmt.width
    else:
        lowest, highest = fmt.emin - fmt.precision - 1, fmt.emax + 1

    def in_range(x: Draw) -> list[NDArray[Any]]:
        if isinstance(x.fmt, FloatFormat):
            return [x.within(max(lowest, x.least_exponent), min(highest, x.fmt.emax))]
        return [x.word(0).view(np.int64) >> x.integer(64 - x.fmt.width, 63)]

    return mixture((16, in_range))(signature, words)


FUNCTIONS = (
    Function(
        "cast",
        "any:any",
        _results,
        "x, rounded to the result's format",
        landmarks=_landmarks,
        ties=_at_a_tie,
        sampler=_sample,
        symmetry="odd",
        rising=((-math.inf, math.inf),),
    ),
)
