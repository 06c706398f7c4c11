"""Scaled Bessel functions, Airy's, zeta, and the exponential and elliptic integrals.

FLINT encloses each at a single input. On a piece they come from an asymptotic expansion with its
remainder, from a differential equation, or from the arithmetic-geometric mean.
"""

from collections.abc import Callable
from functools import partial

from flint import acb, arb, arb_series, ctx

from ulpcheck.balls import taylor
from ulpcheck.balls.bessel import bessel
from ulpcheck.balls.elementary import PI, exp, log, sqrt, through
from ulpcheck.balls.real import HALF, ONE, Real, from_ball, number
from ulpcheck.balls.taylor import Arb, Majorant, Series, Smooth, binary_exponent, composed
from ulpcheck.balls.working import Unsettled, working

_PIECE_BITS = 100  # No screen holds more.
# Each expansion here is off by less than this many times its first omitted term, if that is among
# its first 64. With chi(n) under 10.2, Ei's factor is 1 + chi(n + 1) (DLMF 6.12.2). That of I and K
# is at most 2 chi(n) e^(|order^2 - 1/4| pi / 2x), which is under 23 (DLMF 10.40.10 to 10.40.12).
_REMAINDER = 32
_MOST_TERMS = 64


def _expansion(x: Real, ratio: Callable[[int], Arb]) -> Real:
    """The sum of a[k] / x^k, where a[0] = 1 and a[k] = a[k-1] ratio(k), for |x| >= 64."""
    least, inverse = taylor.least_magnitude(*x.bounds()), (ONE / x).model()
    total = term = size = arb(1)
    for k in range(1, _MOST_TERMS):
        size = (size * ratio(k) / least).abs_upper()
        if binary_exponent(size) < -_PIECE_BITS:
            return from_ball(total + taylor.around_zero(size * _REMAINDER))
        term = taylor.product(term, inverse) * ratio(k)
        total = total + term
    raise Unsettled("an asymptotic expansion does not reach the precision")


def _at_a_point(function: Callable[[Arb], Arb], x: Real) -> Real:
    """FLINT needs the bits of a large argument for a phase or an exponent."""
    at = x.model()
    with ctx.workprec(ctx.prec + 2 * int(max(binary_exponent(at.abs_upper()), 0))):
        return from_ball(taylor.finite(function(at)))


def scaled_bessel(kind: str, order: Real | int, x: Real) -> Real:
    """e^-x I(x) or e^x K(x), for a positive x and an order of at most 2 in size."""
    nu, sign = number(order).model(), 1 if kind == "k" else -1
    if not working().order:
        return _at_a_point(lambda at: getattr(at, f"bessel_{kind}")(nu, scaled=True), x)
    if not x.within(64, None):
        value: Real = bessel(kind, number(order), x) * exp(sign * x)
        return value
    series = _expansion(x, lambda k: sign * (4 * nu * nu - (2 * k - 1) ** 2) / (8 * k))
    series += from_ball(arb(0, 2.0**-180))  # I has a term in e^-2x too.
    scaled: Real = series * sqrt((PI if kind == "k" else 1 / PI) / (2 * x))
    return scaled


def _ei_terms(low: Arb, high: Arb) -> Majorant:
    """From those of e^x / x, by Leibniz's rule."""
    inverse, size = 1 / taylor.least_magnitude(low, high), high.exp()
    return lambda k: size * sum(inverse ** (k - j) / taylor.factorial(j) for j in range(k)) / k


_EI = Smooth(arb.ei, taylor.from_derivative(lambda s: s.exp() / s), _ei_terms)


def expi(x: Real) -> Real:
    """Far out it is e^x times a factor, so that its size is kept apart."""
    if not abs(x).within(128, None):
        return through(_EI, x)
    if working().order:
        factor = _expansion(x, arb) / x
    else:
        factor = _at_a_point(lambda at: at.ei() * (-at).exp(), x)
    value: Real = factor * exp(x)
    return value


def _airy_series(index: int, s: Series) -> Series:
    """From y'' = x y."""
    x, first = s[0], index & 2
    terms = [arb(0), *x.airy()[first : first + 2]]
    for k in range(s.prec - 1):
        terms.append((x * terms[-2] + terms[-3]) / ((k + 1) * (k + 2)))
    slopes = [k * term for k, term in enumerate(terms[1:])]
    return composed(slopes[1:] if index & 1 else terms[1:-1], s)


def _airy_terms(index: int, low: Arb, high: Arb) -> Majorant:
    """Cauchy's bound. By Gronwall's inequality, (y, y' / rate) grows at most as e^(rate |z|)."""
    middle, reach = ((low + high) / 2).mid(), max(-low, high)
    radius = (working().order / (reach + 4).sqrt()).lower()
    rate = (reach + radius).sqrt().upper()
    value, slope = middle.airy()[index & 2 : (index & 2) + 2]
    start = max(value.abs_upper(), (slope / rate).abs_upper()) * rate ** (index & 1)
    size = start * (rate * (radius + (high - low))).exp()
    return lambda k: size / radius**k


def airy(index: int, x: Real) -> Real:
    """Ai, its derivative, Bi or its derivative."""
    if not x.within(32, None):
        if not working().order:
            return _at_a_point(lambda at: at.airy()[index], x)
        parts = partial(_airy_series, index), partial(_airy_terms, index)
        return through(Smooth(lambda at: at.airy()[index], *parts), x)
    zeta, order = 2 * x * sqrt(x) / 3, number(1 + (index & 1)) / 3
    factor = (x if index & 1 else sqrt(x)) / sqrt(number(3))
    if index < 2:
        value: Real = (-1) ** index * factor / PI * scaled_bessel("k", order, zeta) * exp(-zeta)
    else:
        both = scaled_bessel("i", order, zeta) + scaled_bessel("i", -order, zeta)
        value = factor * both * exp(zeta)
    return value


def _zeta_terms(low: Arb, high: Arb) -> Majorant:
    """Cauchy's bound. For Re s >= -1, Euler and Maclaurin's sum to B4 bounds zeta(s) - 1/(s-1)."""
    distance = taylor.least_magnitude(low - 1, high - 1)
    radius = min((distance * 3 / 4).lower(), (low + 1).lower())
    s = max(-low, high) + radius
    size = 1 / (distance - radius) + 0.5 + s / 12 + s * (s + 1) * (s + 2) * (s + 4) / 720
    return lambda k: size / radius**k


_ZETA = Smooth(arb.zeta, arb_series.zeta, _zeta_terms)


def zeta(x: Real) -> Real:
    """Riemann's, for x >= -1/2. Far up it is 1 and a rest, whose size is kept apart."""
    count = 9 if working().order else 2 if x.within(2 * ctx.prec, None) else 0
    if not (count and x.within(40, None)):
        return through(_ZETA, x)
    # The terms left out sum to less than twice the first of them.
    ratios = [exp(-x * log(number(k) / 2)) for k in range(3, count + 2)]
    ratios[-1] = from_ball(taylor.around_zero(2 * ratios[-1].bounds()[1]))
    total = from_ball(sum((ratio.model() for ratio in ratios), arb(1)))
    value: Real = ONE + total * exp(-x * log(number(2)))
    return value


def elliptic(second_kind: bool, m: Real) -> Real:
    """K(m) or E(m), for m < 1."""
    if not working().order:
        method = acb.elliptic_e if second_kind else acb.elliptic_k
        return _at_a_point(lambda at: method(acb(at)).real, m)
    a, b, weight = ONE, sqrt(ONE - m), 1
    total = ONE - m * HALF  # E / K is 1 less the sum of 2^(n-1) c[n]^2, with c[n+1] = (a - b) / 2.
    for _ in range(24):
        a, b = from_ball(a.model()), from_ball(b.model())  # Exact leads would only cost time.
        gap = (a - b) * HALF
        a, b, total = (a + b) * HALF, sqrt(a * b), total - weight * gap * gap
        weight *= 2
        (low, high), least = gap.bounds(), taylor.positive(b.bounds()[0])
        if (size := max(-low, high)) < least * 2.0 ** (-_PIECE_BITS / 2):
            # The mean lies between b and a. They, and each later c, differ by under gap^2 / b.
            left = from_ball(taylor.around_zero(size * size / least))
            first: Real = PI / (2 * (a + left))
            return first * (total + left * left * weight) if second_kind else first
    raise Unsettled("the arithmetic-geometric mean does not settle")
