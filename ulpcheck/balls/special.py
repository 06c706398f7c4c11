"""The error function and the gamma function, with their relatives, of a real number."""

import math
from functools import cache
from typing import Any

from flint import acb, arb, arb_series, ctx, fmpq, fmpz_poly

from ulpcheck.balls import taylor
from ulpcheck.balls.elementary import PI, cospi, exp, log, require, sinpi, through, vanishing
from ulpcheck.balls.real import ONE, ZERO, Constant, Infinite, Real, from_ball
from ulpcheck.balls.taylor import Arb, Majorant, Series, Smooth, composed, factorial, positive
from ulpcheck.balls.working import NoValue, working

_ROOT_PI = Constant(arb.const_sqrt_pi)
_ASYMPTOTIC = 64  # From here on, a piece of erfcx takes at most 12 terms of its expansion.
_LARGE_GAMMA = 1000  # From here on, gamma's size is kept apart even at a single input.


def _erf_terms(low: Arb, high: Arb) -> Majorant:
    """By Cramer's inequality: |H_n(x)| <= 1.09 sqrt(2^n n!) e^(x^2 / 2), with n = k - 1.

    That is 22.14.17 of Abramowitz and Stegun. With erf's 2 / sqrt(pi), the factor is under 5 / 4.
    """
    nearest = max(low, -high, arb(0))
    size = (-nearest * nearest / 2).exp() * 5 / 4
    return lambda k: size * (factorial(k - 1) * 2 ** (k - 1)).sqrt() / factorial(k)


def _erfcx_point(x: Arb) -> Arb:
    with ctx.workprec(ctx.prec + 2 * int(max(taylor.binary_exponent(x.abs_upper()), 0)) + 8):
        return (x * x).exp() * x.erfc()


def _erfcx_series(s: Series) -> Series:
    """From y' = 2xy - 2 / sqrt(pi), which loses the bits of x^2 at each step."""
    x = s[0]
    with ctx.workprec(ctx.prec + 16 * s.prec):
        terms = [_erfcx_point(x)]
        terms.append(2 * x * terms[0] - 2 / arb.const_sqrt_pi())
        for k in range(2, s.prec):
            terms.append(2 * (x * terms[-1] + terms[-2]) / k)
    return composed(terms, s)


def _erfcx_terms(low: Arb, high: Arb) -> Majorant:
    """erfcx(x) is 2 / sqrt(pi) times the integral of e^(-t^2 - 2xt). Drop either term."""
    inverse = 1 / positive(low)
    return lambda k: min((inverse ** (k + 1)).upper(), arb(k / 2 + 1).rgamma().upper())


def _inverse_erf_terms(y: Arb, count: int) -> list[Arb]:
    """The series of erfinv about erf(y)."""
    slope = (-(arb_series([y, 1], prec=count - 1) ** 2)).exp() * 2 / arb.const_sqrt_pi()
    return [y, *slope.integral().reversion().coeffs()[1:]]


def _inverse_erf(point: Any, sign: int) -> Smooth:
    """erfinv, or for a sign of -1 erfcinv. Each derivative grows with the value's magnitude."""

    def terms(low: Arb, high: Arb) -> Majorant:
        outer = max(taylor.finite(point(end)).abs_upper() for end in (low, high))
        sizes = _inverse_erf_terms(outer, working().order + 1)
        return lambda k: sizes[k].abs_upper()

    return Smooth(
        point, lambda s: composed(_inverse_erf_terms(point(s[0]), s.prec), sign * s), terms
    )


_ERF = Smooth(arb.erf, arb_series.erf, _erf_terms)
_ERFC = Smooth(arb.erfc, arb_series.erfc, _erf_terms)
_ERFCX = Smooth(_erfcx_point, _erfcx_series, _erfcx_terms)
_ERFINV, _ERFCINV = _inverse_erf(arb.erfinv, 1), _inverse_erf(arb.erfcinv, -1)


def _erfcx(x: Real) -> Real:
    """For x >= 2. The expansion alternates, and errs by under its next term (DLMF 7.12.1)."""
    low, _ = x.bounds()
    bits = 2 * taylor.binary_exponent(low)
    if not (x.within(_ASYMPTOTIC, None) and (working().order or bits > ctx.prec / 8)):
        return through(_ERFCX, x)
    inverse = ONE / x
    step = (inverse * inverse).model() * arb(-0.5)
    total = term = arb(1)
    left_out, odd = 1 / (2 * low * low), 1
    while taylor.binary_exponent(left_out.upper()) > -(100 if working().order else ctx.prec):
        term = taylor.product(term, step) * odd
        total, odd = total + term, odd + 2
        left_out *= odd / (2 * low * low)
    return from_ball(total + taylor.around_zero(left_out)) * inverse / _ROOT_PI


def erfc(x: Real) -> Real:
    if x.within(None, -2):
        return 2 - erfc(-x)
    return _erfcx(x) * exp(-x * x) if x.within(4, None) else through(_ERFC, x)


def erf(x: Real) -> Real:
    if x.within(None, -2):
        return -erf(-x)
    return ONE - erfc(x) if x.within(2, None) else vanishing(_ERF, x)


def erfinv(x: Real) -> Any:
    if x.within(-0.5, 0.5):
        return vanishing(_ERFINV, x)
    if not -1 <= x <= 1:
        raise NoValue("erfinv(x) is defined only for -1 <= x <= 1")
    gap = ONE - abs(x)
    return x.sign() * through(_ERFCINV, gap) if gap else Infinite(x.sign() * math.inf)


def _polygamma_terms(order: int) -> Any:
    """For derivative `order` of log gamma. Derivative n >= 2 is (n - 1)! zeta(n, x) in size."""

    def terms(low: Arb, high: Arb) -> Majorant:
        inverse = 1 / positive(low)

        def term(k: int) -> Arb:
            n = order + k
            if n == 1:
                return max(low.digamma().abs_upper(), high.digamma().abs_upper())
            zeta = inverse ** (n - 1) * (inverse + arb(1) / (n - 1))
            return zeta * factorial(n - 1) / factorial(k)

        return term

    return terms


def _polygamma(m: int) -> Smooth:
    def series(s: Series) -> Series:
        cap, ctx.cap = ctx.cap, s.prec + m + 1
        try:
            terms = arb_series([s[0], 1], prec=ctx.cap).lgamma()
            for _ in range(m + 1):
                terms = terms.derivative()
        finally:
            ctx.cap = cap
        return composed(terms.coeffs(), s)

    def point(x: Arb) -> Arb:
        return acb(x).polygamma(m).real if m else x.digamma()

    return Smooth(point, series, _polygamma_terms(m + 1))


_LGAMMA = Smooth(arb.lgamma, arb_series.lgamma, _polygamma_terms(0))


def _is_pole(x: Real) -> bool:
    return x.signs()[1] <= 0 and x.is_integer()


def _refuse_pole(x: Real) -> None:
    if _is_pole(x):
        raise NoValue("gamma function pole")


def gamma(x: Real) -> Real:
    _refuse_pole(x)
    whole = x.rational()
    if whole is not None and whole.q == 1 and whole < _LARGE_GAMMA:
        return Real(fmpq(math.factorial(int(whole.p) - 1)))
    if x.within(-0.5, 1) and x.growth is None and not working().order:
        return from_ball(taylor.finite(x.model().gamma()))
    if x.within(-0.5, 1):
        return exp(through(_LGAMMA, x + ONE)) / x
    if x.sign() < 0:
        return PI * exp(-through(_LGAMMA, ONE - x)) / sinpi(x)
    return exp(through(_LGAMMA, x))


def rgamma(x: Real) -> Real:
    return ZERO if _is_pole(x) else ONE / gamma(x)


def loggamma(x: Real) -> Any:
    _refuse_pole(x)
    require(x.sign() > 0)
    if x.growth is not None:
        return through(_LGAMMA, x + ONE) - log(x)
    return through(_LGAMMA, x)


@cache
def cotangent_derivative(m: int) -> list[int]:
    """The m-th derivative of cot, as a polynomial in cot, by falling degree."""
    terms = fmpz_poly([0, 1])
    for _ in range(m):
        terms = -terms.derivative() * fmpz_poly([1, 0, 1])
    return [int(term) for term in reversed(terms.coeffs())]


def polygamma(order: Real, x: Real) -> Real:
    m = int(order)
    if m < 0 or order.rational() != fmpq(m):
        raise NoValue("polygamma needs a whole order of 0 or more")
    _refuse_pole(x)
    if x.sign() > 0:
        return through(_polygamma(m), x)
    cotangent, total = cospi(x) / sinpi(x), ZERO
    for term in cotangent_derivative(m):
        total = total * cotangent + term
    reflected: Real = (-1) ** m * through(_polygamma(m), ONE - x) - PI ** (m + 1) * total
    return reflected
