"""Logarithms in bases e, 2 and 10, of x and of 1 + x."""

import math
from collections.abc import Callable
from fractions import Fraction

import mpmath

from ulpcheck.formats import FloatFormat
from ulpcheck.functions.model import Function, Mpf, stands_for
from ulpcheck.functions.unary import INF, POSITIVE, unary


@stands_for(mpmath.log1p)
def log1p(x: Mpf) -> Mpf:
    """ln(1 + x). The sum is exact, unless x is so small that the result is x."""
    if mpmath.mag(x) < -mpmath.mp.prec:
        return x - x * x / 2
    return mpmath.ln(mpmath.fadd(1, x, exact=True))


def _exponent(base: int, value: Fraction) -> int | None:
    """n, if the value is base^n. No other rational has a rational logarithm."""
    guess = round(math.log(value.numerator, base) - math.log(value.denominator, base))
    return guess if Fraction(base) ** guess == value else None


def _family(base: int, aliases: str) -> tuple[Function, Function]:
    def scaled(function: Callable[[Mpf], Mpf]) -> Callable[[Mpf], Mpf]:
        return lambda x: function(x) / (mpmath.ln2 if base == 2 else mpmath.ln10)

    def powers(fmt: FloatFormat) -> list[float]:
        return [fmt.power(0) * base**n for n in range(fmt.precision + 2) if base**n < 2**fmt.emax]

    plain = unary(
        f"log{base}",
        f"logarithm in base {base}",
        scaled(mpmath.ln),
        {0: -INF, 1: 0, INF: INF},
        exact=lambda x: _exponent(base, Fraction(x)),
        domain=(0.0, INF),
        rising=POSITIVE,
        hard=powers,
    )
    shifted = unary(
        f"log{base}p1",
        f"log{base}(1 + x)",
        scaled(log1p),
        {-1: -INF, 0: 0, INF: INF},
        exact=lambda x: _exponent(base, 1 + Fraction(x)),
        domain=(-1.0, INF),
        rising=((-1.0, INF),),
        hard=lambda fmt: [power - 1 for power in powers(fmt)],
        aliases=aliases,
    )
    return plain, shifted


FUNCTIONS = (
    unary(
        "log",
        "natural logarithm",
        mpmath.ln,
        {0: -INF, 1: 0, INF: INF},
        domain=(0.0, INF),
        rising=POSITIVE,
        aliases="ln",
    ),
    unary(
        "log1p",
        "log(1 + x)",
        log1p,
        {-1: -INF, 0: 0, INF: INF},
        domain=(-1.0, INF),
        rising=((-1.0, INF),),
        aliases="logp1",
    ),
    *_family(2, aliases="log21p"),
    *_family(10, aliases="log101p"),
)
