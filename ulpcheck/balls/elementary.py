"""Elementary functions of a real number.

Each keeps an exact lead where the function has a plateau, and raises `OutsideDomain` where the
value is complex. At a pole each does as mpmath does: it gives an infinity, or raises.
"""

import math
from collections.abc import Callable
from typing import Any

from flint import arb, arb_series, ctx, fmpq, fmpq_poly

from ulpcheck.balls import forms, taylor
from ulpcheck.balls.real import HALF, ONE, ZERO, Constant, Infinite, Real, from_ball, number
from ulpcheck.balls.taylor import (
    EXP,
    Arb,
    Majorant,
    Smooth,
    bounded_derivatives,
    from_derivative,
    positive,
)
from ulpcheck.balls.working import Unsettled, working

PI = Constant(arb.pi, forms.PI)
_LARGE = 32  # From here on, an exponential is kept apart.
_SMALL = 2.0**-16
_LONGEST_POWER = 1 << 12  # A whole power beyond this is exp(n log x).


class OutsideDomain(Exception):
    """At every input, the argument is one at which the function has no real value."""


def through(smooth: Smooth, x: Real) -> Real:
    return from_ball(smooth(x.model()))


def vanishing(smooth: Smooth, x: Real) -> Real:
    """A function that is 0 at 0. A faint x keeps its growth, as f(x) = x f'(y) for some y."""
    if x.growth is not None:
        low, high = x.bounds()
        size = max(-low, high)
        if taylor.binary_exponent(min(size, arb(1))) < -ctx.prec:
            return x * from_ball(
                smooth.series(arb_series([taylor.around_zero(size), 1], prec=2))[1]
            )
    return through(smooth, x)


def require(inside: Any) -> None:
    if not inside:
        raise OutsideDomain


def _logarithm_terms(low: Arb) -> Majorant:
    inverse = 1 / positive(low)
    return lambda k: inverse**k / k


def _root_terms(low: Arb, high: Arb) -> Majorant:
    """|binomial(1/2, k)| is at most 1 / 2k."""
    root, terms = positive(low).sqrt(), _logarithm_terms(low)
    return lambda k: root * terms(k) / 2


def _from_i(low: Arb, high: Arb) -> Arb:
    nearest = max(low, -high, arb(0))
    return (1 + nearest * nearest).sqrt().lower()


def _hyperbolic_terms(low: Arb, high: Arb) -> Majorant:
    return bounded_derivatives(max(-low, high).cosh())


def _waves(rate: Callable[[], Arb]) -> Callable[[Arb, Arb], Majorant]:
    return lambda low, high: bounded_derivatives(arb(1), rate())


def _arcsine_terms(low: Arb, high: Arb) -> Majorant:
    """The series at 0 has no negative term, so each derivative is largest at the outer end."""
    outer = max(-low, high)
    positive(1 - outer)
    terms = arb_series([outer, 1], prec=working().order + 1).asin()
    return lambda k: terms[k].abs_upper()


def _arctangent_terms(low: Arb, high: Arb) -> Majorant:
    return _logarithm_terms(_from_i(low, high))


_EXPM1 = Smooth(arb.expm1, arb_series.exp, EXP.majorant)
_LOG = Smooth(arb.log, arb_series.log, lambda low, high: _logarithm_terms(low))
_LOG1P = Smooth(arb.log1p, lambda s: (1 + s).log(), lambda low, high: _logarithm_terms(1 + low))
_SQRT = Smooth(arb.sqrt, arb_series.sqrt, _root_terms)
_SIN = Smooth(arb.sin, arb_series.sin, _waves(lambda: arb(1)))
_COS = Smooth(arb.cos, arb_series.cos, _waves(lambda: arb(1)))
_SINPI = Smooth(arb.sin_pi, arb_series.sin_pi, _waves(arb.pi))
_COSPI = Smooth(arb.cos_pi, arb_series.cos_pi, _waves(arb.pi))
_SINH = Smooth(arb.sinh, lambda s: (s.exp() - (-s).exp()) / 2, _hyperbolic_terms)
_COSH = Smooth(arb.cosh, lambda s: (s.exp() + (-s).exp()) / 2, _hyperbolic_terms)
_ASIN = Smooth(arb.asin, arb_series.asin, _arcsine_terms)
_ACOS = Smooth(arb.acos, arb_series.acos, _arcsine_terms)
# The k-th term of atan is Im (x - i)^-k / k. The derivative of asinh is the product of two
# factors (x +- i)^-1/2, so its series is dominated by that of 1 / (|x - i| - s).
_ATAN = Smooth(arb.atan, arb_series.atan, _arctangent_terms)
_ASINH = Smooth(arb.asinh, from_derivative(lambda s: (1 + s * s).rsqrt()), _arctangent_terms)


def _is_faint(x: Real) -> bool:
    return x.growth is not None and x.within(-1, 1)


def exp(x: Real) -> Real:
    if x.within(-_SMALL, _SMALL):
        return ONE + vanishing(_EXPM1, x)
    if x.within(-_LARGE, _LARGE):
        return through(EXP, x)
    low, high = x.bounds()
    state = working()
    state.reach = max(state.reach, float(max(-low, high)))
    return Real(fmpq(1), None, x)


def expm1(x: Real) -> Real:
    return vanishing(_EXPM1, x) if x.within(-1, 1) else exp(x) - ONE


def log(x: Real) -> Any:
    sign = x.sign()
    require(sign >= 0)
    if not sign:
        return Infinite(-math.inf)
    if x.growth is not None:
        return x.growth + log(Real(x.lead, x.rest))
    if x.lead and x.within(0.5, 1.5):
        return vanishing(_LOG1P, x - ONE)
    return through(_LOG, x)


def log1p(x: Real) -> Any:
    return vanishing(_LOG1P, x) if x.within(-0.5, 0.5) else log(ONE + x)


def log_in_base(x: Real, base: Real) -> Any:
    quotient = log(x) / log(base)
    if x.rational() and base.rational() and quotient.within(-_LONGEST_POWER, _LONGEST_POWER):
        guess = round(float(quotient.model()))
        if base.lead**guess == x.lead:
            return number(guess)
    return quotient


def _rational_root(value: Any, degree: int) -> Any:
    """Of a positive fmpq, or None."""
    root = fmpq(value.p.root(degree), value.q.root(degree))
    return root if root**degree == value else None


def sqrt(x: Real) -> Real:
    sign = x.sign()
    require(sign >= 0)
    if not sign:
        return ZERO
    if x.growth is not None:
        return exp(x.growth * HALF) * sqrt(Real(x.lead, x.rest))
    root = _root_of_lead(x.lead)
    if root is not None and root.signs() == (1, 1):
        excess = x - root * root
        if excess.is_zero():
            return root
        if excess.is_small_beside(x):
            return root + excess / (root + through(_SQRT, x))
    return through(_SQRT, x)


def _root_of_lead(lead: Any) -> Real | None:
    """A rational, or a line in t, whose square may be nearly the lead: |x| for x^2 + 1."""
    if type(lead) is fmpq:
        root = _rational_root(lead, 2) if lead > 0 else None
        return None if root is None else Real(root)
    slope = _rational_root(lead[2], 2) if lead.degree() == 2 and lead[2] > 0 else None
    if slope is None:
        return None
    line = fmpq_poly([lead[1] / (2 * slope), slope])
    return Real(line if line[0] > 0 else -line)


def _whole_power(x: Real, n: int) -> Real:
    if n < 0:
        return ONE / _whole_power(x, -n)
    if n < 2:
        return x if n else ONE
    half = _whole_power(x, n // 2)
    return half * half * x if n & 1 else half * half


def power(base: Real, exponent: Real) -> Any:
    ratio = exponent.rational()
    whole = ratio is not None and ratio.q == 1
    if whole and abs(ratio) <= (_LONGEST_POWER if base.rational() is not None else 32):
        return _whole_power(base, int(ratio.p))
    sign = base.sign()
    if not sign:
        return ZERO if exponent.sign() > 0 else ONE / ZERO if exponent.sign() else ONE
    if sign < 0:
        require(whole or exponent.is_integer())
        size = power(-base, exponent)
        return -size if math.floor(exponent) & 1 else size
    if ratio is not None and not whole and ratio.height_bits() <= 12:
        root = _rational_root(base.lead, int(ratio.q)) if base.rational() else None
        if root is not None:
            return _whole_power(Real(root), int(ratio.p))
        if ratio.q == 2:
            return power(sqrt(base), number(int(ratio.p)))
        if base.growth is None:
            return through(_rational_power(ratio), base)
    return exp(exponent * log(base))


def _rational_power(ratio: Any) -> Smooth:
    def terms(low: Arb, high: Arb) -> Majorant:
        ends = [(end ** arb(ratio), end) for end in (positive(low), high)]
        binomial = arb_series([1, 1], prec=working().order + 1) ** arb(ratio)
        return lambda k: abs(binomial[k]) * max((size / end**k).upper() for size, end in ends)

    return Smooth(lambda x: x ** arb(ratio), lambda s: s ** arb(ratio), terms)


def sin(x: Real) -> Real:
    return vanishing(_SIN, x)


def cos(x: Real) -> Real:
    return ONE - 2 * sin(x * HALF) ** 2 if _is_faint(x) else through(_COS, x)


def _reduced(x: Real) -> Real:
    """Less an even number, exactly, so that no precision is spent on the whole turns."""
    constant = x.lead if type(x.lead) is fmpq else x.lead[0]
    return x - 2 * int((constant / 2).round()) if x.growth is None else x


def sinpi(x: Real) -> Real:
    return vanishing(_SINPI, _reduced(x))


def cospi(x: Real) -> Real:
    return through(_COSPI, _reduced(x))


def sinh(x: Real) -> Real:
    return vanishing(_SINH, x) if x.within(-_LARGE, _LARGE) else (exp(x) - exp(-x)) * HALF


def cosh(x: Real) -> Real:
    if x.within(-_LARGE, _LARGE) and not _is_faint(x):
        return through(_COSH, x)
    return (exp(x) + exp(-x)) * HALF


def tanh(x: Real) -> Real:
    if x.within(None, -1):
        return -tanh(-x)
    if x.within(1, None):
        decay = exp(-2 * x)
        return ONE - 2 * decay / (ONE + decay)
    less_one = expm1(2 * x)
    return less_one / (less_one + 2)


def asin(x: Real) -> Real:
    require(-1 <= x <= 1)
    return vanishing(_ASIN, x)


def acos(x: Real) -> Real:
    require(-1 <= x <= 1)
    return through(_ACOS, x)


def atan(x: Real) -> Real:
    if x.growth is not None and not x.within(-1, 1):
        return x.sign() * PI * HALF - vanishing(_ATAN, ONE / x)
    return vanishing(_ATAN, x)


def zero_sign(zero: Real) -> int:
    """The side of a branch cut. mpmath's zero is +0; one computed from -0 could be either."""
    if not zero.zero_sign and working().has_minus_zero:
        raise Unsettled("the sign of a zero would choose the side of a branch cut")
    return zero.zero_sign or 1


def atan2(y: Real, x: Real) -> Real:
    if x.signs() == (1, 1):
        return atan(y / x)
    if y.sign():
        return y.sign() * PI * HALF - atan(x / y)
    return zero_sign(y) * PI if x.sign() or zero_sign(x) < 0 else ZERO


def asinh(x: Real) -> Any:
    if x.growth is not None and not x.within(-1, 1):
        return x.sign() * log(abs(x) + sqrt(x * x + ONE))
    return vanishing(_ASINH, x)


def acosh(x: Real) -> Any:
    require(x >= 1)
    return log1p(x - ONE + sqrt((x - ONE) * (x + ONE)))


def atanh(x: Real) -> Any:
    return (log1p(x) - log1p(-x)) * HALF
