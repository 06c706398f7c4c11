"""Exponentials in bases e, 2 and 10, and the same less one."""

from collections.abc import Callable
from fractions import Fraction

import mpmath

from ulpcheck.formats import FloatFormat
from ulpcheck.functions.model import (
    FAR,
    Answer,
    Function,
    Mpf,
    Near,
    enormous,
    negligible,
    stands_for,
)
from ulpcheck.functions.unary import EVERYWHERE, INF, unary


@stands_for(mpmath.exp)
def exp(x: Mpf) -> Mpf:
    """e^x, with an exponent that stays small enough to compute with."""
    if abs(x) > FAR:
        return enormous(1) if x > 0 else negligible(1)
    return mpmath.exp(x)


@stands_for(mpmath.expm1)
def expm1(x: Mpf) -> Answer:
    if x < -16:
        return Near(-1, exp(x))
    return exp(x) - 1 if abs(x) > 2**-8 else mpmath.expm1(x)


def _family(base: int, aliases: str) -> tuple[Function, Function]:
    """base^x and base^x - 1, which are rational just at the integers."""

    def scaled(function: Callable[[Mpf], Answer]) -> Callable[[Mpf], Answer]:
        return lambda x: function(x * (mpmath.ln2 if base == 2 else mpmath.ln10))

    def exact(less: int) -> Callable[[float], Fraction | None]:
        return lambda x: Fraction(base) ** int(x) - less if x % 1 == 0 and abs(x) <= FAR else None

    def integers(fmt: FloatFormat) -> range:
        return range(-fmt.precision - 2, fmt.precision + 3)

    power = unary(
        f"exp{base}",
        f"{base}^x",
        scaled(exp),
        {-INF: 0, INF: INF},
        exact=exact(0),
        bounds=(0.0, INF),
        rising=EVERYWHERE,
        hard=integers,
        aliases=aliases,
    )
    less_one = unary(
        f"exp{base}m1",
        f"{base}^x - 1",
        scaled(expm1),
        {-INF: -1, 0: 0, INF: INF},
        exact=exact(1),
        bounds=(-1.0, INF),
        rising=EVERYWHERE,
        hard=integers,
    )
    return power, less_one


FUNCTIONS = (
    unary("exp", "e^x", exp, {-INF: 0, 0: 1, INF: INF}, bounds=(0.0, INF), rising=EVERYWHERE),
    unary(
        "expm1", "e^x - 1", expm1, {-INF: -1, 0: 0, INF: INF}, bounds=(-1.0, INF), rising=EVERYWHERE
    ),
    *_family(2, aliases=""),
    *_family(10, aliases="pow10"),
)
