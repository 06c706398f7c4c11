"""Bessel's K, scaled Bessel functions, Airy's, and the exponential and elliptic integrals."""

import math
from functools import partial

import mpmath

from ulpcheck.balls import expansions
from ulpcheck.functions.exponential import exp
from ulpcheck.functions.model import (
    ANY_ZERO,
    FAR,
    Function,
    Mpf,
    enormous,
    negligible,
    stands_for,
)
from ulpcheck.functions.unary import INF, NEGATIVE, POSITIVE, Interval, unary

_FAR_AIRY = 1000  # From here on, Ai and 1 / Bi are below 2^-FAR.


@stands_for(expansions.scaled_bessel)
def _scaled_bessel(kind: str, order: int, x: Mpf) -> Mpf:
    if kind == "k":
        return mpmath.besselk(order, x) * mpmath.exp(x)
    return mpmath.besseli(order, x) * mpmath.exp(-x)


@stands_for(expansions.expi)
def _expi(x: Mpf) -> Mpf:
    return mpmath.ei(x) if abs(x) < FAR else enormous(1) if x > 0 else negligible(-1)


@stands_for(expansions.airy)
def _airy(index: int, x: Mpf) -> Mpf:
    if x > _FAR_AIRY:
        return enormous(1) if index > 1 else negligible((-1) ** index)
    return (mpmath.airybi if index > 1 else mpmath.airyai)(x, derivative=index & 1)


@stands_for(expansions.elliptic)
def _elliptic(second_kind: bool, m: Mpf) -> Mpf:
    return mpmath.ellipe(m) if second_kind else mpmath.ellipk(m)


def _bessel_k(order: int) -> tuple[Function, Function]:
    def falling(name: str, summary: str, value: partial[Mpf], aliases: str) -> Function:
        return unary(
            name,
            summary,
            value,
            {0: INF, INF: 0},
            domain=(0.0, INF),
            bounds=(0.0, INF),
            falling=POSITIVE,
            aliases=aliases,
        )

    name = f"modified_bessel_k{order}"
    plain = partial(lambda x: _scaled_bessel("k", order, x) * exp(-x))
    return (
        falling(name, f"modified Bessel function K{order}", plain, f"k{order}"),
        falling(
            f"scaled_{name}", f"e^x K{order}(x)", partial(_scaled_bessel, "k", order), f"k{order}e"
        ),
    )


def _airy_roots(index: int) -> list[Interval]:
    """Around the first, from the leading term of their expansion (DLMF 9.9.6 to 9.9.13)."""
    places = ((3 * math.pi / 8 * (4 * k - (1, 3, 3, 1)[index])) ** (2 / 3) for k in range(1, 7))
    return [(-place - 0.2, -place + 0.2) for place in places]


def _airy_part(name: str, summary: str, index: int, aliases: str = "") -> Function:
    """Far below zero, the derivatives swing ever wider."""
    at = {-INF: math.nan if index & 1 else ANY_ZERO, INF: (0.0, -0.0, INF, INF)[index]}
    return unary(
        name,
        summary,
        partial(_airy, index),
        at,
        falling=POSITIVE * (index == 0),
        rising=POSITIVE * (index > 0),
        roots=_airy_roots(index),
        aliases=aliases,
    )


_AIRY = (
    _airy_part("airy_ai", "Airy function Ai", 0),
    _airy_part("airy_ai_prime", "the derivative of Ai", 1),
    _airy_part("airy_bi", "Airy function Bi", 2),
    _airy_part("airy_bi_prime", "the derivative of Bi", 3),
)

FUNCTIONS = (
    unary(
        "i0e",
        "e^-|x| I0(x)",
        partial(_scaled_bessel, "i", 0),
        {0: 1, INF: 0},
        symmetry="even",
        bounds=(0.0, 1.0),
        rising=NEGATIVE,
        falling=POSITIVE,
        aliases="bessel_i0e",
    ),
    unary(
        "i1e",
        "e^-|x| I1(x)",
        partial(_scaled_bessel, "i", 1),
        {0: 0, INF: 0.0},
        symmetry="odd",
        rising=((-1.5451272579, 1.5451272579),),
        aliases="bessel_i1e",
    ),
    *_bessel_k(0),
    *_bessel_k(1),
    *_AIRY,
    Function(
        "airy",
        "f:f,f,f,f",
        tuple(part.results[0] for part in _AIRY if isinstance(part.results, tuple)),
        "Ai, its derivative, Bi and its derivative",
        landmarks=lambda s: [x for part in _AIRY if part.landmarks for x in part.landmarks(s)],
    ),
    unary(
        "expi",
        "exponential integral Ei",
        _expi,
        {-INF: -0.0, 0: -INF, INF: INF},
        rising=POSITIVE,
        falling=NEGATIVE,
        roots=[(0.25, 0.5)],
    ),
    unary(
        "exp1",
        "exponential integral E1",
        lambda x: -_expi(-x),
        {0: INF, INF: 0},
        domain=(0.0, INF),
        bounds=(0.0, INF),
        falling=POSITIVE,
    ),
    unary(
        "ellipk",
        "complete elliptic integral K, of m = k^2",
        partial(_elliptic, False),
        {-INF: 0, 1: INF},
        domain=(-INF, 1.0),
        bounds=(0.0, INF),
        rising=((-INF, 1.0),),
    ),
    unary(
        "ellipe",
        "complete elliptic integral E, of m = k^2",
        partial(_elliptic, True),
        {-INF: INF, 1: 1},
        domain=(-INF, 1.0),
        bounds=(1.0, INF),
        falling=((-INF, 1.0),),
    ),
)
