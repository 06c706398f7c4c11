"""Functions of one float that oscillate too fast for polynomials, by derived screens.

Each text serves only its span, where an expansion cut short is as good as the function. A factor
that is a ball about 1 stands for the terms left out.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from itertools import count
from typing import Any

from flint import arb, fmpq

from ulpcheck.balls.real import from_ball
from ulpcheck.balls.special import cotangent_derivative
from ulpcheck.balls.stand_in import MPMATH as mp
from ulpcheck.functions import Definition
from ulpcheck.screen.formulas.derived import derived_formula
from ulpcheck.screen.formulas.model import Formula, Formulas, Tiers
from ulpcheck.screen.formulas.periodic import from_size

_LEFT_OUT = Fraction(1, 2**84)
_AIRY_FROM = 32


def _traced(text: Callable[[Any], Any], spans: Callable[[int], Any]) -> Tiers:
    """`spans` is given each tier's precision."""
    formula = derived_formula(Definition(text, on_balls=text, traced="f"))
    assert formula
    narrow, wide = (Formula(formula.kernel, spans(bits), proved=True) for bits in (24, 53))
    return narrow, wide


def _series(t: Any, largest: Fraction, term: Callable[[int], Fraction]) -> Any:
    """A power series that is off by less than its first omitted term, for |t| <= `largest`.

    Its later terms must sum to under half of its first.
    """
    limit = abs(term(0)) * _LEFT_OUT / 2
    length = next(k for k in count(1) if abs(term(k)) * largest**k < limit)
    total = mp.polyval([term(k) for k in reversed(range(length))], t)
    return total * from_ball(arb(1, fmpq(*_LEFT_OUT.as_integer_ratio())))


def _polygamma(order: int) -> Tiers:
    """Reflected, with the expansion of DLMF 5.11.2 and 5.15.8. Further down all are poles."""
    least = 16 if order < 4 else 128

    def term(k: int) -> Fraction:
        bernoulli = Fraction(str(fmpq.bernoulli(2 * k + 2)))
        return bernoulli * math.factorial(2 * k + order + 1) / math.factorial(2 * k + 2)

    def text(x: Any) -> Any:
        inverse = -1 / x
        small = inverse * _series(inverse * inverse, Fraction(1, least**2), term)
        middle = (Fraction(math.factorial(order), 2) - small) * inverse
        first = -math.factorial(order - 1) if order else mp.ln(-x)
        smooth = (first + middle) * inverse**order if order else first + middle
        wave = mp.polyval(cotangent_derivative(order), mp.cospi(x) / mp.sinpi(x))
        return smooth - mp.pi ** (order + 1) * wave

    return _traced(text, lambda precision: ((-(2.0 ** (precision - 1)), -float(least)),))


def _airy(index: int) -> Tiers:
    """By DLMF 9.7.9 to 9.7.12. Below -2^28, the phase needs more than a pair of doubles."""

    def term(k: int) -> Fraction:
        u = Fraction(math.prod(range(2 * k + 1, 6 * k, 2)), 216**k * math.factorial(k))
        return (-u if k & 2 else u) * (Fraction(6 * k + 1, 1 - 6 * k) if index & 1 else 1)

    def text(x: Any) -> Any:
        root = mp.sqrt(-x)
        zeta = -x * root * Fraction(2, 3)
        square, largest = 1 / (zeta * zeta), Fraction(9, 4 * _AIRY_FROM**3)
        even = _series(square, largest, lambda k: term(2 * k))
        odd = _series(square, largest, lambda k: term(2 * k + 1)) / zeta
        phase = zeta + mp.pi * Fraction((-1, -3, 1, -1)[index], 4)
        size = mp.sqrt((root if index & 1 else 1 / root) / mp.pi)
        return size * (mp.cos(phase) * even + mp.sin(phase) * odd)

    return _traced(text, lambda precision: ((-(2.0**28), -float(_AIRY_FROM)),))


def _sinc() -> Tiers:
    return _traced(mp.sincpi, lambda bits: ((-(2.0**bits), -4.0), (4.0, 2.0**bits)))


FORMULAS: Formulas = {
    "sinc": _sinc,
    "spherical_bessel_j0": partial(_traced, mp.sinc, lambda precision: from_size(8.0)),
    "polygamma": _polygamma,
    "airy_ai": partial(_airy, 0),
    "airy_ai_prime": partial(_airy, 1),
    "airy_bi": partial(_airy, 2),
    "airy_bi_prime": partial(_airy, 3),
}
