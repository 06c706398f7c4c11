"""From a Taylor model to the screen's polynomial, with a proved bound on how far apart they are."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from typing import Any

from flint import arb, arb_mat, arb_poly, ctx, fmpq_mat, fmpz_poly

from ulpcheck.balls.taylor import Arb, Model
from ulpcheck.screen.pieces import COMPENSATED, SPREAD

_MATRIX_BITS = 192


@cache
def _matrices(length: int, degree: int) -> tuple[Any, Any]:
    """One takes a polynomial's terms to its Chebyshev coefficients. The other economises them."""
    rows = [fmpz_poly.chebyshev_t(k).coeffs() + [0] * (length - k - 1) for k in range(length)]
    to_terms = fmpq_mat(rows).transpose()
    to_chebyshev = to_terms.inv()
    kept = fmpq_mat([[int(i == j <= degree) for j in range(length)] for i in range(length)])
    economising = (to_terms * kept * to_chebyshev).tolist()[: degree + 1]
    with ctx.workprec(_MATRIX_BITS):
        return arb_mat(to_chebyshev), arb_mat(economising)


def _column(model: Model, length: int) -> Any:
    terms = model.coeffs()
    return arb_mat(length, 1, terms + [0] * (length - len(terms)))


def economised(model: Model, degree: int, length: int) -> list[Arb]:
    """The terms of the Chebyshev series of a model of `length` terms, cut at this degree."""
    return list((_matrices(length, degree)[1] * _column(model, length)).entries())


def distance(model: Model, terms: Sequence[Arb], length: int) -> Arb:
    """A bound on |model - polynomial| in [-1, 1]. No Chebyshev polynomial passes 1 there."""
    gap = _column(model - arb_poly(list(terms)), length)
    chebyshev = _matrices(length, len(terms) - 1)[0] * gap
    return sum(map(abs, chebyshev.entries()), arb(0)).upper()


def rounding_error(terms: Sequence[float]) -> float:
    """A bound on what Horner's rule in doubles loses, for |t| <= 1.

    The fused step k rounds once, by at most u = 2^-53 times the sum of the terms from k up. So term
    d is rounded d + 1 times; one more covers its low half, which is left out. The last factor
    covers the higher orders in u. Underflow loses at most 2^-1074 in each operation.
    """
    weight = sum((degree + 2) * abs(term) for degree, term in enumerate(terms))
    return weight * 2.0**-53 * (1 + 2.0**-40) + 2.0**-1060


def is_level(terms: Sequence[float]) -> bool:
    """Whether the compensated rule of `screen.estimates` may take these terms."""
    return sum(map(abs, terms)) <= SPREAD * abs(terms[0])


def compensated_error(terms: Sequence[float]) -> float:
    """The same for that rule, or infinity if the terms are not level.

    Its `grid` is 32 times the first term, and has an ULP g of at most 2^-47 of that term. No
    partial sum is much over a quarter of it. So subtracting it is exact (Sterbenz), and leaves a
    product or a term within g of itself, as a multiple of g/2. The sum of two such is exact. What a
    step adds to `low` is under 3g, and is found in three roundings that lose under 6ug together.
    After k steps `low` is under 3kg, so in 12 steps its own roundings lose under 234ug. All this is
    under 2^-91 of the first term. The later terms are summed in doubles.
    """
    if not is_level(terms):
        return math.inf
    return abs(terms[0]) * 2.0**-91 + rounding_error(terms[COMPENSATED:])


def is_exact_in_doubles(terms: Sequence[Fraction], step: Fraction) -> bool:
    """Whether Horner's rule rounds nothing, for |t| <= 1 and t a multiple of `step`.

    Every value on the way is a multiple of one power of two, and at most the sum of the terms. That
    holds for both parts of the compensated rule too.
    """
    if any(term.denominator & (term.denominator - 1) for term in terms):
        return False
    unit = min(
        Fraction(term.numerator & -term.numerator, term.denominator) * step**degree
        for degree, term in enumerate(terms)
        if term
    )
    return sum(map(abs, terms)) <= unit * (1 << 53)
