"""Gamma, lgamma and digamma far below zero, by reflection and Stirling's series.

With a = -x and L = log(pi / gamma(a + 1)):

    gamma(x) = e^L / sin(pi x)        digamma(x) = digamma(a + 1) - pi cot(pi x)
"""

import math
from fractions import Fraction

import mpmath

from ulpcheck.functions.gamma import LISTED_POLES
from ulpcheck.language import f64, fma, helper, horner, i64, rint
from ulpcheck.screen.formulas import doubledouble as dd
from ulpcheck.screen.formulas import elementary, periodic, periodic_wide
from ulpcheck.screen.formulas.doubledouble import Pair
from ulpcheck.screen.formulas.estimate import Estimate, about, tiny
from ulpcheck.screen.formulas.model import Formula, Formulas
from ulpcheck.screen.formulas.series import evaluate, in_doubles, in_pairs

# Further down every float is a pole, and a fitted constant is quicker than any formula.
_NARROW_SPANS = ((-(2.0**24), -float(LISTED_POLES)),)
_WIDE_SPANS = ((-(2.0**53), -float(LISTED_POLES)),)

# From these sizes on, gamma is below 2^-270 in f32 and 2^-1300 in f64, even beside a pole.
_NARROW_UNDERFLOW, _WIDE_UNDERFLOW = 64.0, 216.0

# In powers of 1/a^2. At a = 16, six terms leave 2^-59 and fifteen leave 2^-98.
_BERNOULLI = {n: Fraction(*map(int, mpmath.bernfrac(n))) for n in range(2, 32, 2)}
_STIRLING = [number / (n * (n - 1)) for n, number in _BERNOULLI.items()]
_DIGAMMA = [number / n for n, number in _BERNOULLI.items()]
_NARROW_STIRLING, _WIDE_STIRLING = in_doubles(_STIRLING[:6]), in_pairs(_STIRLING, 3)
_NARROW_DIGAMMA, _WIDE_DIGAMMA = in_doubles(_DIGAMMA[:6]), in_pairs(_DIGAMMA, 3)
_HALF_LOG_HALF_PI = dd.pair("0.2257913526447274323630976149474410717859")


@helper
def _pole(value: f64) -> Estimate:
    return value, f64(0.0), f64(0.0), i64(0)


@helper
def narrow_log_scale(a: f64) -> f64:
    """L, within 2^-50 of its size, which is above 29."""
    inverse = 1.0 / a
    small = fma(-inverse, horner(inverse * inverse, _NARROW_STIRLING), _HALF_LOG_HALF_PI[0])
    return fma(-0.5 - a, elementary.log(a), a) + small


@helper
def narrow_gamma(x: f64) -> Estimate:
    sine = periodic.sinpi(x)
    log_scale = narrow_log_scale(min(-x, f64(_NARROW_UNDERFLOW)))
    near = about(elementary.exp(log_scale) / sine, (4.0 - log_scale) * 2.0**-50)
    return _pole(f64(math.nan)) if sine == 0 else tiny(sine) if -x > _NARROW_UNDERFLOW else near


@helper
def narrow_lgamma(x: f64) -> Estimate:
    """No float this far down is near enough to a pole for the terms to cancel."""
    sine = periodic.sinpi(x)
    log_scale = narrow_log_scale(-x)
    near = log_scale - elementary.log(abs(sine)), f64(0.0), log_scale * -(2.0**-49), i64(0)
    return _pole(f64(math.inf)) if sine == 0 else near


@helper
def _inverse(a: f64) -> Pair:
    return dd.div((f64(1.0), f64(0.0)), (a, f64(0.0)))


@helper
def wide_log_scale(a: f64) -> Pair:
    """L, within 2^-93 of its size."""
    inverse = _inverse(a)
    series = dd.mul(inverse, evaluate(dd.mul(inverse, inverse), _WIDE_STIRLING))
    large = dd.mul(dd.two_sum(-a, f64(-0.5)), elementary.log_pair((a, f64(0.0))))
    return dd.add(dd.add_double(large, a), dd.add(_HALF_LOG_HALF_PI, dd.negate(series)))


@helper
def wide_gamma(x: f64) -> Estimate:
    if rint(x) == x:
        return _pole(f64(math.nan))
    if -x > _WIDE_UNDERFLOW:
        return tiny(periodic.sinpi(x))
    r, quarters = periodic_wide.reduce_half_turns(x)
    top_high, top_low, scale = elementary.exp_pair(wide_log_scale(-x))
    high, low = dd.div((top_high, top_low), periodic_wide.sine(r, quarters))
    return high, low, abs(high) * (2.0 * periodic_wide.SINE_ERROR), scale


@helper
def wide_lgamma(x: f64) -> Estimate:
    if rint(x) == x:
        return _pole(f64(math.inf))
    r, quarters = periodic_wide.reduce_half_turns(x)
    size = periodic_wide.sine(r, quarters)
    log_sine = elementary.log_pair(dd.negate(size) if size[0] < 0 else size)
    log_scale = wide_log_scale(-x)
    high, low = dd.add(log_scale, dd.negate(log_sine))
    return high, low, fma(log_scale[0], -(2.0**-91), periodic_wide.SINE_ERROR), i64(0)


@helper
def wide_digamma(x: f64) -> Estimate:
    if rint(x) == x:
        return _pole(f64(math.nan))
    inverse = _inverse(-x)
    square = dd.mul(inverse, inverse)
    series = dd.mul(square, evaluate(square, _WIDE_DIGAMMA))
    small = dd.add(dd.mul_double(inverse, f64(0.5)), dd.negate(series))
    smooth = dd.add(elementary.log_pair((-x, f64(0.0))), small)
    # -cot t = tan(t + pi/2).
    r, quarters = periodic_wide.reduce_half_turns(x)
    wave = dd.mul(elementary.PI, periodic_wide.tangent(r, quarters + 1))
    high, low = dd.add(smooth, wave)
    return high, low, fma(abs(wave[0]), 2.0 * periodic_wide.SINE_ERROR, 2.0**-87), i64(0)


@helper
def narrow_digamma(x: f64) -> Estimate:
    """A root lies between every two poles, so cancellation is common: pairs then take over."""
    if rint(x) == x:
        return _pole(f64(math.nan))
    inverse = -1.0 / x
    small = inverse * fma(-inverse, horner(inverse * inverse, _NARROW_DIGAMMA), 0.5)
    smooth = elementary.log(-x) + small
    wave = -math.pi * periodic.cospi(x) / periodic.sinpi(x)
    y = smooth + wave
    if abs(y) < 0.125 * smooth:
        return wide_digamma(x)
    return y, f64(0.0), fma(abs(wave), 2.5 * periodic.SINE_ERROR, smooth * 2.0**-50), i64(0)


FORMULAS: Formulas = {
    name: (Formula(narrow, _NARROW_SPANS, proved=True), Formula(wide, _WIDE_SPANS, proved=True))
    for name, narrow, wide in (
        ("tgamma", narrow_gamma, wide_gamma),
        ("lgamma", narrow_lgamma, wide_lgamma),
        ("digamma", narrow_digamma, wide_digamma),
    )
}
