"""Square and cube roots, and reciprocals."""

from collections.abc import Callable
from fractions import Fraction

import mpmath
from flint import fmpz

from ulpcheck.formats import FloatFormat, floats
from ulpcheck.functions import ties
from ulpcheck.functions.model import Answer
from ulpcheck.functions.unary import EVERYWHERE, INF, NEGATIVE, POSITIVE, unary

_BITS = 113  # The longest significand.


def _root(x: float, degree: int) -> Fraction | None:
    """The root of a positive value, if it is rational."""
    fraction, exponent = floats.frexp(x)
    scale, spare = divmod(exponent - _BITS, degree)
    whole = int(fraction * 2.0 ** (_BITS + spare))
    guess = int(fmpz(whole).root(degree))
    return guess * Fraction(2) ** scale if guess**degree == whole else None


def _reciprocal_root(x: float, degree: int) -> Answer | None:
    if x == 0:
        return floats.copysign(INF, x)
    root = _root(x, degree)
    return None if root is None else 1 / root


def _powers(degree: int) -> Callable[[FloatFormat], list[int]]:
    return lambda fmt: [n**degree for n in range(1, 13)]


FUNCTIONS = (
    unary(
        "sqrt",
        "square root",
        mpmath.sqrt,
        {0: 0, INF: INF},
        exact=lambda x: _root(x, 2),
        domain=(0.0, INF),
        bounds=(-0.0, INF),
        rising=POSITIVE,
        hard=_powers(2),
    ),
    unary(
        "rsqrt",
        "1 / sqrt(x)",
        lambda x: 1 / mpmath.sqrt(x),
        {INF: 0},
        exact=lambda x: _reciprocal_root(x, 2),
        domain=(0.0, INF),
        falling=POSITIVE,  # No bounds: IEEE 754 makes rsqrt(-0) minus infinity.
        hard=_powers(2),
        aliases="invsqrt",
    ),
    unary(
        "cbrt",
        "cube root",
        mpmath.cbrt,
        {0: 0, INF: INF},
        exact=lambda x: _root(x, 3),
        symmetry="odd",
        rising=EVERYWHERE,
        hard=_powers(3),
    ),
    unary(
        "rcbrt",
        "1 / cbrt(x)",
        lambda x: 1 / mpmath.cbrt(x),
        {INF: 0.0},
        exact=lambda x: _reciprocal_root(x, 3),
        symmetry="odd",
        falling=NEGATIVE + POSITIVE,
        hard=_powers(3),
        aliases="invcbrt",
    ),
    unary(
        "recip",
        "1 / x",
        lambda x: 1 / x,
        {0: INF, INF: 0.0},
        exact=lambda x: 1 / Fraction(x),
        symmetry="odd",
        falling=NEGATIVE + POSITIVE,
        ties=ties.reciprocals,
        aliases="reciprocal rcp",
    ),
)
