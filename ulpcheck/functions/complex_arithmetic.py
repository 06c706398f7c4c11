"""Arithmetic on a + bi and c + di, with infinities as in Annex G of C23.

There a value is *an infinity* if either part is infinite, even beside a NaN. Parts are judged one
at a time, so where the result must be an infinity, one part is held to that: the one that every
usual method makes infinite. The other may be NaN.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import TypeAlias, cast

import numpy as np

from ulpcheck.formats import FloatFormat, Signature
from ulpcheck.functions import ties
from ulpcheck.functions.exactness import exact_definition, extremes, float_format
from ulpcheck.functions.model import (
    ANY_ZERO,
    Answer,
    Context,
    Definition,
    Either,
    Function,
    Sampler,
)
from ulpcheck.functions.samplers import Draw, Values, alike, everyday, mixture

Parts: TypeAlias = tuple[Answer, Answer]
# From a, b, c and a coin, the d that cancels a part of the result. The coin's sign picks the part.
Cancelling: TypeAlias = Callable[[Values, Values, Values, Values], Values]

# In C these are operators and have no prototype, so a routine usually takes their parts.
OPERATORS = ("cadd", "csub", "cmul", "cdiv")
INF, NAN = math.inf, math.nan
NOT_FINITE = Either((NAN, INF, -INF))
# Beside an infinite part, where the limit depends on how the operands approach their values.
INDETERMINATE = Either((NAN, INF, -INF, 0.0, -0.0))


def _largest(context: Context) -> float:
    fmt = cast(FloatFormat, context.signature.results[0])
    return fmt.value(fmt.max_bits)


def _is_finite(*parts: float) -> bool:
    return all(map(math.isfinite, parts))


def _is_infinity(*parts: float) -> bool:
    return any(map(math.isinf, parts))


def _dot(a: float, c: float, b: float, d: float) -> Fraction:
    return Fraction(a) * Fraction(c) + Fraction(b) * Fraction(d)


def _signs(a: float, c: float, b: float, d: float) -> set[float]:
    """The signs of the terms of a*c + b*d."""
    return {math.copysign(1, a * c), math.copysign(1, b * d)}


def _signed_dot(a: float, c: float, b: float, d: float, context: Context) -> Answer:
    """a*c + b*d for finite values, with the zero that IEEE 754 gives a sum."""
    pick = min if context.rounding == "down" else max
    return _dot(a, c, b, d) or 0.0 * pick(_signs(a, c, b, d))


def _direction(real: float, imaginary: float) -> tuple[float, float]:
    """An infinity as a point on the unit square. A finite value stays as it is."""
    if _is_infinity(real, imaginary):
        return math.copysign(math.isinf(real), real), math.copysign(
            math.isinf(imaginary), imaginary
        )
    return real, imaginary


def _infinite_product(a: float, b: float, c: float, d: float, context: Context) -> Parts:
    """An infinity times another, or times a finite value that is not zero."""
    largest = _largest(context)
    terms = [x * INF if abs(x) > largest else x for x in (a * c, b * d, b * c, a * d)]
    textbook = (terms[0] - terms[1], terms[2] + terms[3])
    (a, b), (c, d) = _direction(a, b), _direction(c, d)
    direction = (_dot(a, c, -b, d), _dot(b, c, a, d))
    held = max((0, 1), key=lambda part: (math.isinf(textbook[part]), abs(direction[part])))
    limits = [INF if (direction[part] or textbook[part]) > 0 else -INF for part in (0, 1)]
    other = Either((limits[1 - held], NAN)) if direction[1 - held] else INDETERMINATE
    return (limits[0], other) if held == 0 else (other, limits[1])


def _sum(x: float, y: float, context: Context) -> Answer:
    return _signed_dot(x, 1.0, y, 1.0, context) if _is_finite(x, y) else x + y


def _add(a: float, b: float, c: float, d: float, context: Context) -> Parts:
    return _sum(a, c, context), _sum(b, d, context)


def _subtract(a: float, b: float, c: float, d: float, context: Context) -> Parts:
    return _add(a, b, -c, -d, context)


def _multiply(a: float, b: float, c: float, d: float, context: Context) -> Parts:
    if _is_finite(a, b, c, d):
        return _signed_dot(a, c, -b, d, context), _signed_dot(b, c, a, d, context)
    if a == b == 0 or c == d == 0:
        return NAN, NAN
    if all(_is_infinity(*operand) or _is_finite(*operand) for operand in ((a, b), (c, d))):
        return _infinite_product(a, b, c, d, context)
    # One operand is a NaN. Annex G's own multiplication makes an infinity of it if a term is one.
    overflows = any(abs(x * y) > _largest(context) for x in (a, b) for y in (c, d))
    return (NOT_FINITE, NOT_FINITE) if overflows else (NAN, NAN)


def _quotient_part(a: float, c: float, b: float, d: float) -> Answer:
    if numerator := _dot(a, c, b, d):
        return numerator / _dot(c, c, d, d)
    # Where terms cancel, the zero's sign depends on the method, and C prescribes none.
    signs = _signs(a, c, b, d)
    return ANY_ZERO if len(signs) == 2 else 0.0 * signs.pop()


def _over_zero(a: float, b: float) -> Parts:
    """An infinity, in no particular direction, unless the dividend is zero or a NaN."""
    if a == b == 0:
        return NAN, NAN
    if not (_is_finite(a, b) or _is_infinity(a, b)):
        return NOT_FINITE, NOT_FINITE
    if math.isinf(a) or abs(a) >= abs(b):
        return Either((a * INF, -a * INF)), INDETERMINATE
    return INDETERMINATE, Either((b * INF, -b * INF))


def _divide(a: float, b: float, c: float, d: float, context: Context) -> Parts:
    if c == d == 0:
        return _over_zero(a, b)
    if _is_finite(a, b, c, d):
        return _quotient_part(a, c, b, d), _quotient_part(b, c, -a, d)
    if _is_infinity(a, b) and _is_finite(c, d):
        return _infinite_product(a, b, c, -d, context)
    if _is_finite(a, b) and _is_infinity(c, d):
        return ANY_ZERO, ANY_ZERO
    return NAN, NAN


def _landmarks(signature: Signature) -> list[tuple[float, ...]]:
    least, _, largest = extremes(signature)
    root = math.sqrt(largest)
    operands = [
        (1.0, 2.0),
        (2.0, -1.0),
        (1.0, 0.0),
        (0.0, 0.0),
        (1.02 * root, 0.4 * root),  # The real part's square overflows, but not the operand's.
        (0.6 * largest, 0.6 * largest),  # The sum of the parts overflows.
        (4 * least, 0.0),  # The reciprocal overflows.
        (NAN, 1.0),
    ]
    if float_format(signature).has_infinity:
        operands += [(INF, INF), (INF, 0.0), (NAN, -INF)]
    return [(*first, *second) for first in operands for second in operands]


def _unrelated(*draws: Draw) -> list[Values]:
    """Finite and nonzero, unlike uniform patterns: the edge values cover the rest."""
    return [draw.with_exponent(draw.any_exponent()) for draw in draws]


def _balanced(a: Draw, b: Draw, c: Draw, d: Draw) -> list[Values]:
    """Operands of any size, each with parts of about one size."""
    recipe = alike(lambda _: 3)
    return [*recipe(a, b), *recipe(c, d)]


def _sampler(cancelling: Cancelling) -> Sampler:
    def nearly_cancelling(*draws: Draw) -> list[Values]:
        """A few ULP off at least, for an exact zero says little and may have either sign."""
        a, b, c = (draw.within(-2, 2) for draw in draws[:3])
        last = draws[3]
        miss = last.within(min(3 - last.fmt.precision, -2), -2)
        return [a, b, c, cancelling(a, b, c, last.real(-1, 1)) * (1 + miss)]

    return mixture((10, _unrelated), (6, _balanced), (8, everyday), (8, nearly_cancelling))


def _function(
    name: str,
    summary: str,
    exact: Callable[[float, float, float, float, Context], Parts],
    cancelling: Cancelling,
    at_ties: Callable[[ties.Tie], ties.Rows],
) -> Function:
    def definition(part: int, context: Context) -> Definition:
        def answer(a: float, b: float, c: float, d: float) -> Answer:
            return exact(a, b, c, d, context)[part]

        return exact_definition(answer, name, part, _largest(context), context.rounding == "down")

    return Function(
        name,
        "f,f,f,f:f,f",
        lambda context: (definition(0, context), definition(1, context)),
        summary,
        is_complex=True,
        takes_complex=True,
        landmarks=_landmarks,
        ties=at_ties,
        sampler=_sampler(cancelling),
    )


FUNCTIONS = (
    _function("cadd", "(a + bi) + (c + di)", _add, lambda a, b, c, coin: -b, ties.complex_sums),
    _function("csub", "(a + bi) - (c + di)", _subtract, lambda a, b, c, coin: b, ties.complex_sums),
    _function(
        "cmul",
        "(a + bi) * (c + di)",
        _multiply,
        lambda a, b, c, coin: np.where(coin < 0, a / b, -b / a) * c,
        ties.complex_products,
    ),
    _function(
        "cdiv",
        "(a + bi) / (c + di)",
        _divide,
        lambda a, b, c, coin: np.where(coin < 0, -a / b, b / a) * c,
        ties.complex_quotients,
    ),
)
