"""The classical orthogonal polynomials, whose degree is the parameter n."""

import math
from collections.abc import Callable
from fractions import Fraction
from itertools import zip_longest
from typing import TypeAlias

from ulpcheck.functions.model import ANY_ZERO, Answer, Function, Mpf
from ulpcheck.functions.parameters import parametric, real, whole
from ulpcheck.functions.unary import INF, unary

MAX_DEGREE = 64
# From k, the (a, b, c, d) of the recurrence d p[k+1] = (a x + b) p[k] - c p[k-1].
Recurrence: TypeAlias = Callable[[int], tuple[int, int, int, int]]


def _coefficients(recurrence: Recurrence, degree: int) -> list[Fraction]:
    """With the constant first."""
    before: list[Fraction] = []
    current = [Fraction(1)]
    for k in range(degree):
        a, b, c, d = recurrence(k)
        rows = zip_longest([Fraction(0), *current], current, before, fillvalue=Fraction(0))
        before, current = current, [(a * p + b * q - c * r) / d for p, q, r in rows]
    return current


def _family(name: str, summary: str, recurrence: Recurrence) -> Function:
    def of_degree(n: Fraction = Fraction(5)) -> Function:
        degree = whole("n", n, 0, MAX_DEGREE)
        terms = _coefficients(recurrence, degree)

        def value(x: Mpf) -> Mpf:
            total = real(terms[-1])
            for term in reversed(terms[:-1]):
                total = total * x + real(term)
            return total

        def root(x: float) -> Answer | None:
            at = Fraction(x)
            return None if sum(term * at**k for k, term in enumerate(terms)) else ANY_ZERO

        limit = math.copysign(INF, terms[-1]) if degree else 1
        at = {-INF: limit * (-1) ** degree, 0.0: terms[0] or ANY_ZERO, INF: limit}
        return unary(name, summary, value, at, exact=root, hard=lambda fmt: [-1, -0.5, 0.5, 1])

    return parametric(of_degree)


def _chebyshev(kind: str, slope: int, constant: int, shifted: bool) -> Function:
    """The four kinds differ only in p[1]. A shifted one is that at 2x - 1."""

    def recurrence(k: int) -> tuple[int, int, int, int]:
        a, b = (2, 0) if k else (slope, constant)
        return (2 * a, b - a, 1, 1) if shifted else (a, b, 1, 1)

    name = f"{'shifted_' * shifted}chebyshev_polynomial_{kind}"
    return _family(name, f"Chebyshev's {kind.upper()}n({'2x - 1' if shifted else 'x'})", recurrence)


FUNCTIONS = (
    *(
        _chebyshev(kind, slope, constant, shifted)
        for shifted in (False, True)
        for kind, slope, constant in (("t", 1, 0), ("u", 2, 0), ("v", 2, -1), ("w", 2, 1))
    ),
    _family("hermite_polynomial_h", "Hermite's Hn(x), of physics", lambda k: (2, 0, 2 * k, 1)),
    _family("hermite_polynomial_he", "Hermite's Hen(x), of statistics", lambda k: (1, 0, k, 1)),
    _family("laguerre_polynomial_l", "Laguerre's Ln(x)", lambda k: (-1, 2 * k + 1, k, k + 1)),
    _family("legendre_polynomial_p", "Legendre's Pn(x)", lambda k: (2 * k + 1, 0, k, k + 1)),
)
