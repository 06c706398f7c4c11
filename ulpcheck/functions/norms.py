"""Euclidean lengths and their reciprocals: hypot, norm3d, rnorm and their like."""

import math
from fractions import Fraction
from functools import partial

import numpy as np

from ulpcheck.formats import Signature, floats
from ulpcheck.functions import ties
from ulpcheck.functions.exactness import despite_nan, extremes, float_format, to_fraction, to_mpf
from ulpcheck.functions.model import Answer, Context, Definition, Function, Mpf, Near
from ulpcheck.functions.samplers import Draw, Values, alike, edge_exponent, everyday, mixture

_LEAD_BITS = 120  # Enough for any float or midpoint.


def _special(reciprocal: bool, *legs: float) -> Answer | None:
    if any(map(floats.isinf, legs)):
        return despite_nan(0.0 if reciprocal else math.inf, *legs)
    if any(map(floats.isnan, legs)):
        return math.nan
    if not any(legs):
        return math.inf if reciprocal else 0.0
    square = sum((Fraction(leg) ** 2 for leg in legs), Fraction(0))
    root = Fraction(math.isqrt(square.numerator), math.isqrt(square.denominator))
    if root * root != square:
        return None
    return 1 / root if reciprocal else root


def _value(reciprocal: bool, *legs: Mpf) -> Answer:
    """A short leading term, and a rest from its exact residual: (3, 4, 1e-300) is just over 5."""
    import mpmath

    if len(legs) == 1:
        return 1 / abs(legs[0]) if reciprocal else abs(legs[0])
    square = sum((to_fraction(leg) ** 2 for leg in legs), Fraction(0))
    size = square.numerator.bit_length() - square.denominator.bit_length()
    unit = Fraction(2) ** (size // 2 - _LEAD_BITS)
    lead = (math.isqrt(4 * square // (unit * unit)) + 1) // 2 * unit  # The nearest multiple.
    root = mpmath.sqrt(to_mpf(square))
    rest = to_mpf(square - lead * lead) / (root + to_mpf(lead))
    return Near(1 / lead, -rest / (root * to_mpf(lead))) if reciprocal else Near(lead, rest)


def _landmarks(signature: Signature) -> list[tuple[float, ...]]:
    fmt, count = float_format(signature), len(signature.args)
    least, least_normal, largest = extremes(signature)
    # Where a square, or the length itself, overflows or underflows.
    sizes = (1.0, least, least_normal, largest, largest / count**0.5, 1 / largest)
    points = [
        (size,) * count for size in (*sizes, *map(floats.sqrt, (largest, least, least_normal)))
    ]
    whole = [(3.0, 4.0), (1.0, 2.0, 2.0), (1.0, 2.0, 2.0, 4.0), (3.0, 4.0, least)]
    lopsided = [(largest, least), (1.0, least), (1.0, 2.0 ** (-fmt.fraction_bits / 2))]
    for legs in (*whole, *lopsided, (3 * least, 4 * least)):
        if len(legs) <= count:
            padded = (*legs, *[0.0] * (count - len(legs)))
            points += [padded, padded[::-1]]
    return points


def _at_an_edge(first: Draw, *others: Draw) -> list[Values]:
    exponent = edge_exponent(first)
    lower = (draw.with_exponent(exponent - draw.integer(0, 2)) for draw in others)
    return [first.with_exponent(exponent), *lower]


def _pythagorean(first: Draw, *others: Draw) -> list[Values]:
    """Legs m^2 - s and 2mn for each n, where s is the sum of n^2, have the length m^2 + s."""
    # In f64, a midpoint is past a screen's reach, so there the length stays a float.
    limit = int((2.0 ** min(first.fmt.precision + 1, 53) / (len(others) + 1)) ** 0.5) + 1
    m, *ns = (np.floor(draw.real(1, limit)) for draw in (first, *others))
    legs = [m * m - sum(n * n for n in ns), *(2 * m * n for n in ns)]
    return [np.ldexp(leg, first.integer(-4, 4) - first.fmt.precision) for leg in legs]


_SAMPLER = mixture(
    (6, everyday),
    (9, alike(lambda fmt: 2)),
    (5, alike(lambda fmt: fmt.precision // 2 + 2)),
    (3, _at_an_edge),
    (1, _pythagorean),
)


def _results(reciprocal: bool, context: Context) -> tuple[Definition]:
    # The formulas take a tuple of legs. A single leg is fitted, like any function of one float.
    several = len(context.signature.args) > 1
    key = ("rnorm" if reciprocal else "norm",) if several else ()
    value, special = partial(_value, reciprocal), partial(_special, reciprocal)
    return (Definition(value, special, key=key),)


def _pair_of_functions(name: str, arguments: str, squares: str) -> list[Function]:
    return [
        Function(
            prefix + name,
            f"{arguments}:f",
            partial(_results, bool(prefix)),
            summary,
            landmarks=_landmarks,
            ties=partial(ties.legs, bool(prefix)),
            sampler=_SAMPLER,
            bounds=(0.0, math.inf),
        )
        for prefix, summary in (("", f"sqrt({squares})"), ("r", f"1 / sqrt({squares})"))
    ]


FUNCTIONS = (
    *_pair_of_functions("hypot", "f,f", "x^2 + y^2"),
    *_pair_of_functions("norm3d", "f,f,f", "x^2 + y^2 + z^2"),
    *_pair_of_functions("norm4d", "f,f,f,f", "x^2 + y^2 + z^2 + w^2"),
    *_pair_of_functions("norm", "f...", "the sum of the squares"),
)
