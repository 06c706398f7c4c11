"""The error function, the normal distribution, and their inverses."""

import math
from fractions import Fraction

import mpmath

from ulpcheck.functions.exponential import exp
from ulpcheck.functions.logarithmic import log1p
from ulpcheck.functions.model import ANY_ZERO, FAR, Answer, Mpf, Near, negligible, stands_for
from ulpcheck.functions.unary import EVERYWHERE, INF, unary

_SATURATED = 4  # erfc(4) is about 2^-26.


@stands_for(mpmath.erfc)
def _erfc(x: Mpf) -> Mpf:
    """For x above -_SATURATED."""
    return negligible(1) if x * x > FAR else mpmath.erfc(x)


def _saturating_erf(x: Mpf) -> Answer:
    return Near(1, -_erfc(x)) if x > _SATURATED else mpmath.erf(x)


def _saturating_erfc(x: Mpf) -> Answer:
    return Near(2, -_erfc(-x)) if x < -_SATURATED else _erfc(x)


@stands_for(lambda x: mpmath.exp(x * x) * mpmath.erfc(x))
def _erfcx(x: Mpf) -> Mpf:
    square = x * x
    if x < 0:
        return exp(square) * (2 - _erfc(-x))
    if square < mpmath.mp.prec:
        return exp(square) * _erfc(x)
    # The asymptotic series alternates, and its least term is about e^-square.
    term = total = mpmath.mpf(1)
    odd = 1
    while mpmath.mag(term) > -mpmath.mp.prec:
        term *= -odd / (2 * square)
        total += term
        odd += 2
    return total / (x * mpmath.sqrt(mpmath.pi))


def normal_tail(x: Mpf) -> Mpf:
    """The probability that a standard normal variable exceeds x, for x above -5."""
    return _erfc(x / mpmath.sqrt(2)) / 2


def _normcdf(x: Mpf) -> Answer:
    return Near(1, -normal_tail(x)) if x > 5 else normal_tail(-x)


def _log_ndtr(x: Mpf) -> Mpf:
    if x > 0:
        return log1p(-normal_tail(x))
    return mpmath.ln(_erfcx(-x / mpmath.sqrt(2)) / 2) - x * x / 2


@stands_for(lambda erf, erfc: mpmath.erfinv(erf))
def _solve(erf: Mpf, erfc: Mpf) -> Mpf:
    """The y > 0 with this erf and this erfc, of which the smaller must be exact.

    Halley's method, from a double's guess: one step gives about 150 bits.
    """
    from statistics import NormalDist

    half_root_pi = mpmath.sqrt(mpmath.pi) / 2
    if erf < 2**-17:
        y = erf * half_root_pi
    elif erfc < 1e-300:
        depth = -mpmath.ln(erfc)
        y = mpmath.sqrt(depth - mpmath.ln(mpmath.pi * depth) / 2)
    else:
        y = mpmath.mpf(-NormalDist().inv_cdf(float(erfc / 2)) / math.sqrt(2))
    while True:
        excess = mpmath.erf(y) - erf if erf < erfc else erfc - mpmath.erfc(y)
        step = excess * half_root_pi * mpmath.exp(y * y)
        y -= step / (1 + y * step)
        # The error that remains is about step^3 (y^2 + 1) / 3, and y is below 108.
        if not step or 3 * mpmath.mag(step) + 12 < mpmath.mag(y) - mpmath.mp.prec:
            return y


def _erfcinv(x: Mpf) -> Mpf:
    return _solve(1 - x, x) if x < 1 else -_solve(x - 1, 2 - x)


FUNCTIONS = (
    unary(
        "erf",
        "error function",
        _saturating_erf,
        {0: 0, INF: 1},
        symmetry="odd",
        bounds=(-1.0, 1.0),
        rising=EVERYWHERE,
    ),
    unary(
        "erfc",
        "1 - erf(x)",
        _saturating_erfc,
        {-INF: 2, 0: 1, INF: 0},
        bounds=(0.0, 2.0),
        falling=EVERYWHERE,
    ),
    unary(
        "erfcx",
        "exp(x^2) erfc(x)",
        _erfcx,
        {-INF: INF, 0: 1, INF: 0},
        bounds=(0.0, INF),
        falling=EVERYWHERE,
    ),
    unary(
        "erfinv",
        "inverse of erf",
        lambda x: _solve(x, 1 - x),
        {0: 0, 1: INF},
        domain=(-1.0, 1.0),
        symmetry="odd",
        rising=((-1.0, 1.0),),
        aliases="erf_inv",
    ),
    unary(
        "erfcinv",
        "inverse of erfc",
        _erfcinv,
        {0: INF, 1: 0, 2: -INF},
        domain=(0.0, 2.0),
        falling=((0.0, 2.0),),
    ),
    unary(
        "normcdf",
        "standard normal distribution function",
        _normcdf,
        {-INF: 0, 0: Fraction(1, 2), INF: 1},
        bounds=(0.0, 1.0),
        rising=EVERYWHERE,
        aliases="ndtr cdfnorm",
    ),
    unary(
        "log_ndtr",
        "log(normcdf(x))",
        _log_ndtr,
        {-INF: -INF, INF: ANY_ZERO},
        bounds=(-INF, 0.0),
        rising=EVERYWHERE,
    ),
    unary(
        "normcdfinv",
        "inverse of normcdf",
        lambda x: -mpmath.sqrt(2) * _erfcinv(2 * x),
        {0: -INF, 0.5: 0, 1: INF},
        domain=(0.0, 1.0),
        rising=((0.0, 1.0),),
        aliases="ndtri cdfnorminv probit",
    ),
)
