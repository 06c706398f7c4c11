"""Polygamma, zeta, and the multivariate, incomplete gamma and incomplete beta functions."""

import math
from fractions import Fraction
from functools import partial
from itertools import product

import mpmath
import numpy as np

from ulpcheck.balls import expansions
from ulpcheck.balls.working import Unsettled
from ulpcheck.functions.exponential import exp
from ulpcheck.functions.gamma import LISTED_POLES, is_pole
from ulpcheck.functions.model import (
    ANY_ZERO,
    FAR,
    SKIP,
    Answer,
    Either,
    Function,
    Mpf,
    Near,
    enormous,
    negligible,
    stands_for,
)
from ulpcheck.functions.parameters import parametric, whole
from ulpcheck.functions.power import rational_power
from ulpcheck.functions.samplers import SHARES, Draw, Values, mixture
from ulpcheck.functions.several import several
from ulpcheck.functions.unary import INF, POSITIVE, unary

SAMPLES = 10_000  # No screen serves several arguments here, so balls judge every sample.
# Past these, a shape takes FLINT too long, so only the far tails are known.
_LARGEST_GAMMA_SHAPE, _LARGEST_BETA_SHAPE = 2.0**20, 2.0**12
_FAR_LOGARITHM = FAR * 7 // 10  # Its exponential is past 2^FAR.
_MOST_TERMS = 1024  # Of Hurwitz's sum, that are added one by one.
_ANY_POLE = Either((math.nan, INF, -INF))


def _polygamma(n: Fraction = Fraction(1)) -> Function:
    """At a pole, an odd order is +inf from both sides. An even one has no limit."""
    order = whole("n", n, 0, 32)

    def at_a_pole(x: float) -> Answer | None:
        return None if not is_pole(x) else INF if order & 1 else _ANY_POLE

    at_infinity = INF if order == 0 else 0.0 if order & 1 else -0.0
    return unary(
        "polygamma",
        "the derivative of order n of digamma",
        partial(_psi, order),
        {-INF: _ANY_POLE, INF: at_infinity},
        exact=at_a_pole,
        poles=[-float(k) for k in range(1, LISTED_POLES + 1)],
        rising=POSITIVE * (1 - order % 2),
        falling=POSITIVE * (order % 2),
        hard=lambda fmt: [k / 2 for k in range(-8, 24)],
        variant=(order,),
    )


@stands_for(mpmath.psi)
def _psi(order: int, x: Mpf) -> Mpf:
    """mpmath would step up from a negative x one at a time, so reflect it."""
    if x > 0:
        return mpmath.psi(order, x)
    if x > -0.5:  # A difference quotient would step over the pole.
        return mpmath.psi(order, 1 + x) + math.factorial(order) / (-x) ** (order + 1)
    wave = mpmath.diff(lambda t: mpmath.cospi(t) / mpmath.sinpi(t), x - mpmath.nint(x), order)
    return (-1) ** order * mpmath.psi(order, 1 - x) - mpmath.pi * wave


def _multigammaln(p: Fraction = Fraction(2)) -> Function:
    count = whole("p", p, 1, 32)
    start = (count - 1) / 2

    def value(x: Mpf) -> Answer:
        if x <= start:
            return SKIP
        terms = (mpmath.loggamma(x - k / 2) for k in range(count))
        return sum(terms) + mpmath.ln(mpmath.pi) * (count * (count - 1)) / 4

    return unary(
        "multigammaln",
        "log of the gamma function in p dimensions, for x > (p - 1) / 2",
        value,
        {INF: INF, **({1: 0, 2: 0} if count == 1 else {})},
        exact=lambda x: SKIP if x <= start else None,
        poles=(start,),
        rising=((start + 1.5, INF),),
    )


@stands_for(expansions.zeta)
def _zeta(x: Mpf) -> Mpf:
    if mpmath.mag(x) < -mpmath.mp.prec:  # mpmath would reflect it onto the pole.
        return mpmath.mpf(-0.5)
    return mpmath.zeta(x) if x < 2 * mpmath.mp.prec else 1 + exp(-x * mpmath.ln2)


def _riemann_zeta(x: Mpf) -> Answer:
    if x >= -0.5:
        return _zeta(x)
    if mpmath.isint(x / 2):
        return ANY_ZERO
    size = exp(mpmath.loggamma(1 - x) + (x - 1) * mpmath.ln(2 * mpmath.pi))
    return 2 * size * mpmath.sinpi(x / 2) * _zeta(1 - x)


def _exact_zeta(x: float) -> Answer | None:
    if x % 1 or not -64 < x < 0:
        return None
    return -Fraction(*map(int, mpmath.bernfrac(1 - int(x)))) / (1 - int(x)) or ANY_ZERO


def _hurwitz_or_less(x: Mpf, q: Mpf) -> Mpf:
    """The sum is at most its first term and the integral from there on."""
    is_faint = x * mpmath.ln(q) - mpmath.ln(1 + q / (x - 1)) > _FAR_LOGARITHM
    return negligible(1) if is_faint else mpmath.zeta(x, q)


def _reflected_hurwitz(x: Mpf, q: Mpf) -> Mpf:
    """For a whole x. The terms with k + q < 0 are the difference of two more such sums."""
    below, sign = -q % 1, 1 - 2 * (x % 2)
    if below == 0.5 and sign < 0:
        return _hurwitz_or_less(x, 1 - q)
    if x > 2 * FAR:
        return enormous(1 if below > 0.5 else sign)
    return mpmath.zeta(x, 1 - below) + sign * (mpmath.zeta(x, below) - _hurwitz_or_less(x, 1 - q))


def _hurwitz(x: Mpf, q: Mpf) -> Answer:
    """Where the first term dwarfs the rest, it may be a float, so the rest is kept apart."""
    if q < 0:
        if max(x, -q) > _MOST_TERMS:
            return _reflected_hurwitz(x, q)
        count = int(mpmath.ceil(-q))
        return sum((q + k) ** -x for k in range(count)) + mpmath.zeta(x, q + count)
    if -x * mpmath.ln(q) > _FAR_LOGARITHM:
        return enormous(1)
    if x > 8 * q + 8:
        return Near(1, _hurwitz_or_less(x, 2)) if q == 1 else q**-x + _hurwitz_or_less(x, q + 1)
    return _hurwitz_or_less(x, q)


def _special_hurwitz(x: float, q: float) -> Answer | None:
    """As in Cephes, which PyTorch and SciPy both follow: the sum itself, not its continuation."""
    if x <= 1:
        return INF if x == 1 else math.nan
    if q == -INF or (x == INF and q < 0 and q % 1):  # There is no limit.
        return _ANY_POLE
    if q <= 0 and (q % 1 == 0 or x % 1):
        return INF if q % 1 == 0 else math.nan
    if x == INF:
        return 0.0 if q > 1 else 1 if q == 1 else INF
    return 0.0 if q == INF else None


def _zeta_arguments(x: Draw, q: Draw) -> list[Values]:
    return [1 + abs(x.within(-8, 5)), abs(q.within(-8, 12))]


def _far_tail(logarithm: Mpf) -> Mpf:
    """A tail that is at most e^-logarithm, by Chernoff's bound."""
    if logarithm < _FAR_LOGARITHM:
        raise Unsettled("for so large a shape, only the far tails are known")
    return negligible(1)


def _incomplete_gamma(name: str, upper: bool, aliases: str) -> Function:
    def value(a: Mpf, x: Mpf) -> Answer:
        """The smaller of the two is computed, so that the other keeps its side of 1."""
        ends = (x, INF) if x > a else (0, x)
        if a > _LARGEST_GAMMA_SHAPE:
            smaller = _far_tail(x - a - a * mpmath.ln(x / a))
        else:
            smaller = _gammainc(a, *ends)
        return smaller if upper == (x > a) else Near(1, -smaller)

    def special(a: float, x: float) -> Answer | None:
        if a < 0 or x < 0 or a == x == 0 or a == x == INF:
            return math.nan
        if x == 0 or a == INF:
            return int(upper)
        if a == 0 or x == INF:
            return int(not upper)
        return None

    def near_the_mean(a: Draw, x: Draw) -> list[Values]:
        shape = abs(a.within(-2, 9))
        return [shape, abs(shape + np.sqrt(shape) * x.real(-6, 6))]

    def apart(a: Draw, x: Draw) -> list[Values]:
        return [abs(a.within(-10, 7)), abs(x.within(-16, 9))]

    sizes = (0.0, 0.5, 1.0, 1.1, 20.0, 200.0)
    return several(
        name,
        f"the regularised {'upper' if upper else 'lower'} incomplete gamma function of (a, x)",
        value,
        special,
        list(product(sizes, sizes)),
        mixture((SHARES // 2, near_the_mean), (SHARES // 2 - 1, apart)),
        default_samples=SAMPLES,
        aliases=aliases,
    )


@stands_for(lambda a, low, high: mpmath.gammainc(a, low, high, regularized=True))
def _gammainc(a: Mpf, low: Mpf, high: Mpf) -> Mpf:
    if low > 64 * _LARGEST_GAMMA_SHAPE:
        return exp(-low)  # Either is negligible.
    return mpmath.gammainc(a, low, high, regularized=True)


def _ln_near_1(ratio: Mpf, less_one: Mpf) -> Mpf:
    """mpmath would lose a ratio near 1, or one near 0 that is given less 1."""
    return mpmath.log1p(less_one) if less_one > -0.5 else mpmath.ln(ratio)


def _rational_beta(a: Fraction, b: Fraction, x: Fraction) -> Fraction | None:
    """For a whole b, I_x(a, b) is x^a times the first b terms of the series of x^-a about 1."""
    if b.denominator > 1 or (term := rational_power(x, a)) is None:
        return None
    total = Fraction(0)
    for k in range(b.numerator):
        total, term = total + term, term * (a + k) / (k + 1) * (1 - x)
    return total


def _incomplete_beta(name: str, upper: bool) -> Function:
    def value(a: Mpf, b: Mpf, x: Mpf) -> Answer:
        if max(a, b) > _LARGEST_BETA_SHAPE:
            gap = x * b - (1 - x) * a  # (a + b) times the distance from the mean.
            ratios = x * (a + b) / a, (1 - x) * (a + b) / b
            smaller = _far_tail(
                -a * _ln_near_1(ratios[0], gap / a) - b * _ln_near_1(ratios[1], -gap / b)
            )
            return smaller if upper == (gap > 0) else Near(1, -smaller)
        beyond = x * (a + b + 2) > a + 1
        a, b, x = (b, a, mpmath.fsub(1, x, exact=True)) if beyond else (a, b, x)
        nearer = mpmath.betainc(a, b, 0, x, regularized=True)
        return nearer if upper == beyond else Near(1, -nearer)

    def special(a: float, b: float, x: float) -> Answer | None:
        if a < 0 or b < 0 or not 0 <= x <= 1:
            return math.nan
        if not (0 < min(a, b) <= max(a, b) < INF):  # Libraries differ on the limits.
            return SKIP
        if x in (0, 1) or (a == b and x == 0.5):
            return 1 - x if upper else abs(x)
        if a + b > 256:
            return None
        p, q, at = Fraction(a), Fraction(b), Fraction(x)
        is_swapped = q.denominator > 1
        nearer = _rational_beta(q, p, 1 - at) if is_swapped else _rational_beta(p, q, at)
        return nearer if nearer is None or upper == is_swapped else 1 - nearer

    def inside(a: Draw, b: Draw, x: Draw) -> list[Values]:
        return [abs(a.within(-4, 6)), abs(b.within(-4, 6)), x.real(0, 1)]

    def near_an_end(a: Draw, b: Draw, x: Draw) -> list[Values]:
        return [*inside(a, b, x)[:2], x.within(-x.fmt.precision, -2) % 1]

    shapes = (0.5, 1.0, 30.0)
    return several(
        name,
        f"{'1 less ' * upper}the regularised incomplete beta function of (a, b, x)",
        value,
        special,
        list(product(shapes, shapes, (0.0, 0.5, 1.0))),
        mixture((SHARES - 9, inside), (8, near_an_end)),
        default_samples=SAMPLES,
    )


FUNCTIONS = (
    parametric(_polygamma),
    parametric(_multigammaln),
    unary(
        "riemann_zeta",
        "Riemann's zeta function",
        _riemann_zeta,
        {-INF: math.nan, 0: -0.5, 1: INF, INF: 1},
        exact=_exact_zeta,
        poles=(1.0,),
        falling=((math.nextafter(1, 2), INF),),
        hard=lambda fmt: range(-32, 32),
    ),
    several(
        "zeta",
        "Hurwitz's zeta function of (x, q): the sum of (k + q)^-x, for x > 1",
        _hurwitz,
        _special_hurwitz,
        list(product((1.0, 2.0, 3.0, 50.0), (-1.5, 0.0, 0.5, 1.0, 9.0))),
        mixture((SHARES - 1, _zeta_arguments)),
        default_samples=SAMPLES,
    ),
    _incomplete_gamma("gammainc", False, "igamma"),
    _incomplete_gamma("gammaincc", True, "igammac"),
    _incomplete_beta("betainc", False),
    _incomplete_beta("betaincc", True),
)
