"""The Bessel functions J and Y of any integer order n.

Products of n are formed in 32-bit integers, and wrap.
"""

from ulpcheck.language import f32, helper, i32, isinf, isnan, routine
from ulpcheck.routines import hw
from ulpcheck.routines.ascend.bessel import j0f, j1f, y0f, y1f
from ulpcheck.routines.ascend.common import (
    INFINITY,
    NAN,
    ONE,
    PI,
    QUARTER_PI,
    TWO,
    ZERO,
    reciprocal,
)
from ulpcheck.routines.ascend.exponential import expf, logf, powf
from ulpcheck.routines.ascend.gamma import lgammaf
from ulpcheck.routines.ascend.trigonometric import sincosf, sincospif

SERIES_TERMS = 14
MILLER_HEAD_START = 30
MILLER_CEILING = f32(2.0**60)


@helper
def hankel_amplitude(n: i32, x: f32, third_term: bool) -> f32:
    """sqrt(J^2 + Y^2) for x far above n, by its asymptotic series."""
    mu = f32(4 * n * n)
    square = (2.0 * x) * (2.0 * x)
    total = 1.0 + hw.divide(mu - 1.0, 2.0 * square)
    total = total + hw.divide(3.0 * (mu - 1.0) * (mu - 9.0), square * square * 8.0)
    if third_term:
        numerator = 15.0 * (mu - 1.0) * (mu - 9.0) * (mu - 25.0)
        total = total + hw.divide(numerator, square * square * square * 8.0 * 6.0)
    return hw.sqrt(hw.divide(total * 2.0, PI * x))


@helper
def hankel_drift(n: i32, x: f32) -> f32:
    """How far the phase is ahead of x - (n/2 + 1/4) pi."""
    mu = f32(4 * n * n)
    first = 4.0 * x
    third = first * (first * first)
    fifth = third * (first * first)
    total = hw.divide(mu - 1.0, 2.0 * first)
    total = total + hw.divide((mu - 1.0) * (mu - 25.0), 6.0 * third)
    return total + hw.divide((mu - 1.0) * (mu * mu - 114.0 * mu + 1073.0), 5.0 * fifth)


@helper
def j_asymptotic(n: i32, x: f32) -> f32:
    """The amplitude times cos(x - lag + drift), by the addition formulas."""
    sin_x, cos_x = sincosf(x)
    sin_lag, cos_lag = sincospif(hw.divide(f32(n), TWO) + 0.25)
    sin_drift, cos_drift = sincosf(hankel_drift(n, x))
    cosine = cos_x * cos_lag + sin_x * sin_lag
    sine = sin_x * cos_lag - cos_x * sin_lag
    return (cos_drift * cosine - sin_drift * sine) * hankel_amplitude(n, x, False)


@helper
def j_upwards(n: i32, x: f32) -> f32:
    """The recurrence from J0 and J1, which is stable while the order is below x."""
    previous, current = j0f(x), j1f(x)
    for k in range(1, n):
        previous, current = current, hw.divide(f32(2 * i32(k)) * current, x) - previous
    return current


@helper
def j_series(n: i32, x: f32) -> f32:
    """The power series, with its first term (x/2)^n / n! built up as a logarithm."""
    half = hw.divide(x, TWO)
    log_first = f32(n) * logf(half)
    for k in range(2, n + 1):
        log_first = log_first - logf(f32(i32(k)))
    term, total = ONE, ZERO
    for j in range(1, SERIES_TERMS + 1):
        total = total + term
        term = term * hw.divide(half * -half, f32(j * (n + j)))
    return expf(log_first) * total


@helper
def j_downwards(n: i32, x: f32) -> f32:
    """Miller's recurrence from 30 orders above n, normalised by J0 + 2 J2 + 2 J4 + ... = 1."""
    above, current = f32(1e-30), ZERO
    total, scale = ZERO, ONE
    wanted = ZERO  # The original leaves this unset when n + 29 wraps and the loop is skipped.
    k = n + (MILLER_HEAD_START - 1)
    while k >= 0:
        factor = hw.divide(f32(2 * (k + 1)), x)
        if factor > 1.0 and abs(current) > MILLER_CEILING:
            above, current = hw.divide(above, MILLER_CEILING), hw.divide(current, MILLER_CEILING)
            total, scale = hw.divide(total, MILLER_CEILING), hw.divide(scale, MILLER_CEILING)
        above, current = current, factor * current - above
        if k & 1 == 0:
            total = total + 2.0 * current
        if k == n:
            wanted = hw.divide(current, scale)
        k = k - 1
    return hw.divide(wanted, total - current) * scale


@routine(function="jn")
def jnf(n: i32, x: f32) -> f32:
    """Hankel's form above 10n, upward recurrence above n, else a series or Miller's recurrence.

    The time grows with n unless |x| > 10n.

    Defects: 4n^2 wraps from n = 23171. Miller's recurrence starts too close to a large n. A
    negative n gives NaN, -0 gives +0, and pi x overflows to a result of 0 above 1.08e38.

    Sampled: max error at least 6.025e+44 ULP, mismatches aside.
    Witness: 6.025e+44 at (1, 3.4746655e+12).
    """
    if n == 0:
        return j0f(x)
    if n == 1:
        return j1f(x)
    if n < 0 or isnan(x):
        return NAN
    if x == 0.0 or isinf(x):
        return ZERO
    size, order = abs(x), f32(n)
    if order < size * 0.1:
        value = j_asymptotic(n, size)
    elif order < size:
        value = j_upwards(n, size)
    elif order > hw.divide(size * size, f32(10.0)):
        value = j_series(n, size)
    else:
        value = j_downwards(n, size)
    return -value if x < 0.0 and n & 1 == 1 else value


@helper
def y_asymptotic(n: i32, x: f32) -> f32:
    """The amplitude times sin(x - lag), with the drift taken out of the lag."""
    sin_x, cos_x = sincosf(x)
    sin_lag, cos_lag = sincosf(hw.divide(f32(n) * PI, TWO) + QUARTER_PI - hankel_drift(n, x))
    return (sin_x * cos_lag - cos_x * sin_lag) * hankel_amplitude(n, x, True)


@helper
def y_upwards(n: i32, x: f32) -> f32:
    """The recurrence from Y0 and Y1. Every third step scales a growing value back to 1."""
    previous, current = y0f(x), y1f(x)
    step = hw.divide(TWO, x)
    value, scale = ZERO, ONE
    for k in range(1, n):
        factor = f32(i32(k)) * step
        value = factor * current - previous
        previous, current = current, value
        if k % 3 == 0 and factor > 1.0 and abs(current) > 1.0:
            inverse = reciprocal(current)
            previous, current = previous * inverse, ONE
            value, scale = value * inverse, scale * inverse
    return hw.divide(value, scale)


@routine(function="yn")
def ynf(n: i32, x: f32) -> f32:
    """-(n - 1)! (2 / x)^n / pi below 1e-8, Hankel's form above 10n, upward recurrence between.

    The time of the recurrence grows with n.

    Defects: 4n^2 wraps from n = 23171, and 10n from 214748365. A negative n gives NaN, and pi x
    overflows to a result of 0 above 1.08e38.

    Sampled: max error at least 8.269e+40 ULP, mismatches aside.
    Witness: 8.269e+40 at (1, 3.4746655e+12).
    """
    if n < 0 or x < 0.0 or isnan(x):
        return NAN
    if x == 0.0:
        return -INFINITY
    if isinf(x):
        return ZERO
    if n == 0:
        return y0f(x)
    if n == 1:
        return y1f(x)
    if x < 1e-8:
        return hw.divide(-expf(lgammaf(f32(n))), PI) * powf(hw.divide(TWO, x), f32(n))
    if x > f32(10 * n):
        return y_asymptotic(n, x)
    return y_upwards(n, x)
