"""Sums of exponentials and products with logarithms, as statistics uses them."""

import math
from collections.abc import Callable

import mpmath

from ulpcheck.formats import floats
from ulpcheck.functions.exponential import exp
from ulpcheck.functions.logarithmic import log1p
from ulpcheck.functions.model import ANY_ZERO, Answer, Function, Mpf
from ulpcheck.functions.samplers import Draw, Values, alike, everyday, mixture
from ulpcheck.functions.several import several
from ulpcheck.functions.unary import INF, POSITIVE, unary


def _logaddexp(x: Mpf, y: Mpf) -> Mpf:
    return x + log1p(exp(y - x)) if x > y else y + log1p(exp(x - y))


def _logaddexp2(x: Mpf, y: Mpf) -> Answer:
    if x == y:
        return ANY_ZERO if x == -1 else x + 1
    larger, gap = (x, y - x) if x > y else (y, x - y)
    return larger + log1p(exp(gap * mpmath.ln2)) / mpmath.ln2


def _larger_infinity(x: float, y: float) -> Answer | None:
    return max(x, y) or ANY_ZERO if floats.isinf(x) or floats.isinf(y) else None


def _near_the_root(x: Draw, y: Draw) -> list[Values]:
    """About where the powers sum to 1, or for the base 2 to some power of it."""
    first = x.real(-1.2, -0.4)
    return [first, y.real(-0.05, 0.05) - 1.4 - first]


def _sum_of_powers(name: str, summary: str, value: Callable[[Mpf, Mpf], Answer]) -> Function:
    sizes = (0.0, 1.0, math.log(2), 17.0, 37.0, 89.0, 104.0, 710.0, 746.0)
    landmarks = [(sign * x, y) for x in sizes for sign in (1, -1) for y in (0.0, sign * x)]
    sampler = mixture((12, everyday), (8, alike(lambda fmt: 2)), (4, _near_the_root))
    return several(name, summary, value, _larger_infinity, landmarks, sampler)


def _times_logarithm(
    name: str, summary: str, logarithm: Callable[[Mpf], Mpf], pole: int
) -> Function:
    """The logarithm is -inf at `pole`, and 0 one further on. A zero x wins over any y but NaN."""

    def value(x: Mpf, y: Mpf) -> Answer:
        if y <= pole:
            return math.nan if y < pole else -INF if x > 0 else INF
        return ANY_ZERO if y == pole + 1 else x * logarithm(y)

    def special(x: float, y: float) -> Answer | None:
        if x == 0:
            return ANY_ZERO
        if floats.isinf(x) or y == INF:
            return math.nan if y < pole or y == pole + 1 else x * (INF if y > pole + 1 else -INF)
        return math.nan if y == -INF else None

    def in_the_domain(x: Draw, y: Draw) -> list[Values]:
        return [x.real(-10, 10), abs(y.within(-12, 4)) + pole]

    def near_the_root(x: Draw, y: Draw) -> list[Values]:
        return [x.within(-8, 8), y.within(-y.fmt.precision, -1) + (pole + 1)]

    landmarks = [(x, pole + y) for x in (0.0, 1.0, -3.0) for y in (0.0, 1.0, 2.0, math.e)]
    sampler = mixture((14, in_the_domain), (6, near_the_root))
    return several(name, summary, value, special, landmarks, sampler)


def _log1mexp(x: Mpf) -> Mpf:
    return log1p(-exp(-x)) if x > 1 else mpmath.ln(-mpmath.expm1(-x))


FUNCTIONS = (
    _sum_of_powers("logaddexp", "log(e^x + e^y)", _logaddexp),
    _sum_of_powers("logaddexp2", "log2(2^x + 2^y)", _logaddexp2),
    _times_logarithm("xlogy", "x log y, or 0 if x is", mpmath.ln, 0),
    _times_logarithm("xlog1py", "x log(1 + y), or 0 if x is", log1p, -1),
    unary(
        "entr",
        "-x log x, or -inf if x is negative",
        lambda x: -x * mpmath.ln(x) if x > 0 else -INF,
        {-INF: -INF, 0: ANY_ZERO, 1: ANY_ZERO, INF: -INF},
        poles=(1.0,),
        rising=((0.0, 0.3678794411),),
        falling=((0.3678794412, INF),),
    ),
    unary(
        "log1mexp",
        "log(1 - e^-x)",
        _log1mexp,
        {0: -INF, INF: ANY_ZERO},
        domain=(0.0, INF),
        bounds=(-INF, 0.0),
        rising=POSITIVE,
        hard=lambda fmt: [math.log(2)],
    ),
)
