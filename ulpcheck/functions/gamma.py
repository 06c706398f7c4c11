"""The gamma function, its logarithm and its logarithmic derivative."""

import math
from fractions import Fraction
from functools import cache

import mpmath

from ulpcheck.formats import FloatFormat, floats
from ulpcheck.functions.model import Answer, Mpf, enormous, negligible, stands_for
from ulpcheck.functions.unary import GUARD_BITS, INF, unary

# From here on, gamma(x) and 1 / gamma(-x) are past 2^FAR, even one double away from a pole.
_FAR_ARGUMENT = 2200
# Gamma has its positive minimum between these.
_BEFORE_MINIMUM, _AFTER_MINIMUM = 1.4616321449683, 1.4616321449684
# Only so many poles are listed as breaks. Below them, the screen reflects the argument.
LISTED_POLES = 16
_POLES = tuple(-float(n) for n in range(1, LISTED_POLES + 1))


def is_pole(x: float) -> bool:
    return x <= 0 and x % 1 == 0


def _exact_gamma(x: float) -> Answer | None:
    if is_pole(x):
        return math.nan if x else floats.copysign(INF, x)
    return math.factorial(int(x) - 1) if x % 1 == 0 and x < _FAR_ARGUMENT else None


@stands_for(mpmath.gamma)
def _gamma(x: Mpf) -> Mpf:
    if abs(x) < _FAR_ARGUMENT:
        return mpmath.gamma(x)
    return enormous(1) if x > 0 else negligible(mpmath.sinpi(x))


def _lgamma(x: Mpf) -> Mpf:
    if x > 0:
        return mpmath.loggamma(x)
    with mpmath.extraprec(GUARD_BITS):
        return mpmath.ln(abs(mpmath.gamma(x)))


def _exact_digamma(x: float) -> float | None:
    if is_pole(x):
        return math.nan if x else -floats.copysign(INF, x)
    return None


@stands_for(mpmath.digamma)
def _digamma(x: Mpf) -> Mpf:
    with mpmath.extraprec(GUARD_BITS):
        if x < 0:
            return _digamma_of_positive(1 - x) - mpmath.pi * mpmath.cospi(x) / mpmath.sinpi(x)
        return _digamma_of_positive(x)


@cache
def _bernoulli_ratio(order: int) -> tuple[int, int]:
    """|B(order + 2) / B(order)|, as a numerator and a denominator."""
    ratio = abs(Fraction(*mpmath.bernfrac(order + 2)) / Fraction(*mpmath.bernfrac(order)))
    return int(ratio.numerator), int(ratio.denominator)


def _digamma_of_positive(x: Mpf) -> Mpf:
    """To the working precision in absolute terms, and faster than mpmath's own.

    In fixed point: step up until the asymptotic series converges quickly, then sum it.
    """
    if x < 1:
        return _digamma_of_positive(x + 1) - 1 / x
    bits = mpmath.mp.prec + 16
    one = 1 << bits
    start = int(mpmath.ldexp(x, bits))
    far = start + max(bits // 4 - int(x), 0) * one
    total = sum((one << bits) // step for step in range(start, far, one))
    total += (one << bits) // (2 * far)
    square = far * far >> bits
    term, order = (one << bits) // (6 * square), 2  # |B(order)| / far^order
    while term:
        total += term // order if order % 4 else -(term // order)
        top, bottom = _bernoulli_ratio(order)
        term, order = (term * top << bits) // (bottom * square), order + 2
    return mpmath.ln(mpmath.ldexp(far, -bits)) - mpmath.ldexp(total, -bits)


def _hard(fmt: FloatFormat) -> list[float]:
    """Small integers and half-integers, and the last argument that is not a pole."""
    return [k / 2 for k in range(-100, 72)] + [0.5 - fmt.power(fmt.fraction_bits)]


FUNCTIONS = (
    unary(
        "tgamma",
        "gamma function",
        _gamma,
        {-INF: math.nan, INF: INF},
        exact=_exact_gamma,
        poles=_POLES,
        rising=((_AFTER_MINIMUM, INF),),
        falling=((0.0, _BEFORE_MINIMUM),),
        hard=lambda fmt: [*_hard(fmt), _AFTER_MINIMUM, -170.5, -177.5, -178.5, -183.5],
        aliases="gamma",
    ),
    unary(
        "lgamma",
        "log |gamma(x)|",
        _lgamma,
        {-INF: INF, 1: 0, 2: 0, INF: INF},
        exact=lambda x: INF if is_pole(x) else None,
        poles=_POLES,
        rising=((_AFTER_MINIMUM, INF),),
        falling=((0.0, _BEFORE_MINIMUM),),
        roots=[(-(k + 1) / 2, -k / 2) for k in range(4, 20)],
        hard=_hard,
        aliases="gammaln",
    ),
    unary(
        "digamma",
        "gamma'(x) / gamma(x)",
        _digamma,
        {-INF: math.nan, INF: INF},
        exact=_exact_digamma,
        poles=_POLES,
        rising=((0.0, INF),),
        roots=[(1.0, 2.0), *((-k - 0.875, -k - 0.25) for k in range(8))],
        hard=_hard,
        aliases="psi",
    ),
)
