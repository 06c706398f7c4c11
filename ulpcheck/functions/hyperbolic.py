"""Hyperbolic functions and their inverses."""

import mpmath

from ulpcheck.functions.exponential import exp
from ulpcheck.functions.logarithmic import log1p
from ulpcheck.functions.model import FAR, Answer, Mpf, Near, enormous, stands_for
from ulpcheck.functions.unary import EVERYWHERE, INF, NEGATIVE, POSITIVE, unary


@stands_for(mpmath.tanh)
def _tanh(x: Mpf) -> Answer:
    return Near(1, -2 / (exp(2 * x) + 1)) if x > 8 else mpmath.tanh(x)


@stands_for(mpmath.sinh)
def _sinh(x: Mpf) -> Mpf:
    return enormous(1) if x > FAR else mpmath.sinh(x)


@stands_for(mpmath.cosh)
def _cosh(x: Mpf) -> Mpf:
    return enormous(1) if x > FAR else mpmath.cosh(x)


def _acosh(x: Mpf) -> Mpf:
    return log1p(x - 1 + mpmath.sqrt((x - 1) * (x + 1)))


FUNCTIONS = (
    unary(
        "sinh",
        "hyperbolic sine",
        _sinh,
        {0: 0, INF: INF},
        symmetry="odd",
        rising=EVERYWHERE,
    ),
    unary(
        "cosh",
        "hyperbolic cosine",
        _cosh,
        {0: 1, INF: INF},
        symmetry="even",
        bounds=(1.0, INF),
        rising=POSITIVE,
        falling=NEGATIVE,
    ),
    unary(
        "tanh",
        "hyperbolic tangent",
        _tanh,
        {0: 0, INF: 1},
        symmetry="odd",
        bounds=(-1.0, 1.0),
        rising=EVERYWHERE,
    ),
    unary(
        "asinh",
        "inverse hyperbolic sine",
        mpmath.asinh,
        {0: 0, INF: INF},
        symmetry="odd",
        rising=EVERYWHERE,
        aliases="arcsinh",
    ),
    unary(
        "acosh",
        "inverse hyperbolic cosine",
        _acosh,
        {1: 0, INF: INF},
        domain=(1.0, INF),
        bounds=(0.0, INF),
        rising=((1.0, INF),),
        aliases="arccosh",
    ),
    unary(
        "atanh",
        "inverse hyperbolic tangent",
        lambda x: log1p(2 * x / (1 - x)) / 2,
        {0: 0, 1: INF},
        domain=(-1.0, 1.0),
        symmetry="odd",
        rising=((-1.0, 1.0),),
        aliases="arctanh",
    ),
)
