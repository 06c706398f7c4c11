"""The parts of C's complex functions at x + iy, with the special values of Annex G of C23.

Each is a definition that `sees_all`: it gets a zero, an infinity or a NaN as a float. The formulas
do not cancel, and near zero they keep their leading term exact, so their screens can be derived.
Those of the inverse functions follow Kahan, "Branch cuts for complex elementary functions" (1987).
"""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any, TypeAlias

from ulpcheck.balls.symbols import Symbol
from ulpcheck.functions.exactness import is_negative
from ulpcheck.functions.model import ANY_ZERO, Answer, Either, Mpf

Part: TypeAlias = Callable[[Mpf, Mpf], Answer]

INF, NAN = math.inf, math.nan
_ANY_INFINITY = Either((INF, -INF))
# Far more digits than any format has, for the one answer that is irrational and has either sign.
_HALF_PI = Fraction("1.57079632679489661923132169163975144209858469968755291048747229615390820314")
_TINY = 2.0**-100


def signed(answer: Answer, by: Mpf) -> Answer:
    """The answer, negated if `by` is negative or -0."""
    if isinstance(answer, Either):
        return answer
    if isinstance(by, Symbol):
        return by.call("signed", answer, by)
    number: Any = answer
    return -number if (is_negative(by) if isinstance(by, float) else by < 0) else number


def swapped(part: Part) -> Part:
    return lambda x, y: part(y, x)


def _in_quadrant(odd_in: str = "") -> Callable[[Part], Part]:
    """From a text for x, y >= 0. The part is odd in the arguments named, and even in the rest."""

    def extend(text: Part) -> Part:
        def part(x: Mpf, y: Mpf) -> Answer:
            answer = text(abs(x), abs(y))
            answer = signed(answer, x) if "x" in odd_in else answer
            return signed(answer, y) if "y" in odd_in else answer

        return part

    return extend


def _has_nan(x: Mpf, y: Mpf) -> bool:
    return bool(x != x or y != y)


def _has_infinity(x: Mpf, y: Mpf) -> bool:
    return bool(abs(x) == INF or abs(y) == INF)


def _angle(y: Mpf, x: Mpf) -> Answer:
    """atan2, for y >= 0."""
    import mpmath

    if _has_nan(x, y):
        return NAN
    if y == INF:
        return mpmath.pi * (0.25 if x == INF else 0.75 if x == -INF else 0.5)
    if y == 0 or abs(x) == INF:
        is_left = x.call("signbit", x) if isinstance(x, Symbol) else is_negative(float(x))
        return +mpmath.pi if is_left else 0.0
    return mpmath.atan2(y, x)


def argument(x: Mpf, y: Mpf) -> Answer:
    return signed(_angle(abs(y), x), y)


@_in_quadrant()
def modulus(x: Mpf, y: Mpf) -> Answer:
    import mpmath

    if _has_infinity(x, y):
        return INF
    if _has_nan(x, y):
        return NAN
    x, y = (x, y) if x > y else (y, x)
    return x if y == 0 else x + y * y / (mpmath.hypot(x, y) + x)


def _root_part(x: Mpf, y: Mpf, is_larger: bool) -> Mpf:
    """A part of the root of |x| + iy, where y >= 0 and the two are not both zero."""
    import mpmath

    larger = mpmath.sqrt((mpmath.hypot(x, y) + abs(x)) / 2)
    return larger if is_larger else y / larger / 2


def sqrt_real(x: Mpf, y: Mpf) -> Answer:
    if abs(y) == INF or x == INF:
        return INF
    if _has_nan(x, y):
        return NAN
    return 0.0 if x == -INF or (y == 0 and x <= 0) else _root_part(x, abs(y), x >= 0)


def sqrt_imaginary(x: Mpf, y: Mpf) -> Answer:
    return _ANY_INFINITY if y != y and x == -INF else signed(sqrt_real(-x, y), y)


@_in_quadrant()
def log_real(x: Mpf, y: Mpf) -> Answer:
    import mpmath

    if _has_infinity(x, y):
        return INF
    if _has_nan(x, y):
        return NAN
    x, y = (x, y) if x > y else (y, x)
    if x == 0:
        return -INF
    return mpmath.log1p(x * x - 1 + y * y) / 2 if 0.5 < x < 2 else mpmath.log(x * x + y * y) / 2


def log1p_real(x: Mpf, y: Mpf) -> Answer:
    """C has no rule for the sign of the zero at -0: log1p keeps it, and log(1 + z) does not."""
    import mpmath

    if _has_infinity(x, y):
        return INF
    if _has_nan(x, y):
        return NAN
    if y == 0 and (x == 0 or x == -1):
        return ANY_ZERO if x == 0 else -INF
    if -1.5 < x < -0.5 and abs(y) < 0.5:
        return mpmath.log((1 + x) * (1 + x) + y * y) / 2
    return mpmath.log1p(2 * x + x * x + y * y) / 2


def log1p_imaginary(x: Mpf, y: Mpf) -> Answer:
    import mpmath

    if y == 0 and x == x:
        return signed(+mpmath.pi if x < -1 else 0.0, y)
    if abs(x) < INF and abs(y) < INF:
        return signed(mpmath.atan2(abs(y), 1 + x), y)
    return argument(x, y)


def _near_one(excess: Mpf, y: Mpf) -> Mpf:
    """(1 + excess) cos y, as 1 and a rest, so that its side of 1 shows."""
    import mpmath

    return 1 + (excess - 2 * (1 + excess) * mpmath.sin(y / 2) ** 2)


def _exp_times(x: Mpf, wave: Mpf) -> Answer:
    import mpmath

    if abs(x) < INF:
        return mpmath.exp(x) * wave
    return NAN if x != x else signed(INF if x > 0 else 0.0, wave)


def exp_real(x: Mpf, y: Mpf) -> Answer:
    import mpmath

    if not abs(y) < INF:
        return _ANY_INFINITY if x == INF else ANY_ZERO if x == -INF else NAN
    if abs(x) < _TINY and abs(y) < _TINY:
        return _near_one(mpmath.expm1(x), y)
    return _exp_times(x, mpmath.cos(y))


def exp_imaginary(x: Mpf, y: Mpf) -> Answer:
    import mpmath

    if not abs(y) < INF:
        return ANY_ZERO if x == -INF else NAN
    return signed(0.0, y) if y == 0 else _exp_times(x, mpmath.sin(y))


def _hyperbolic_times(function: Callable[[Mpf], Mpf], x: Mpf, wave: Mpf) -> Answer:
    """For x >= 0."""
    return function(x) * wave if x < INF else NAN if x != x else signed(INF, wave)


@_in_quadrant()
def cosh_real(x: Mpf, y: Mpf) -> Answer:
    import mpmath

    if not y < INF:
        return NAN if x != INF else INF if y != y else _ANY_INFINITY
    if x < _TINY and y < _TINY:
        return _near_one(2 * mpmath.sinh(x / 2) ** 2, y)
    return _hyperbolic_times(mpmath.cosh, x, mpmath.cos(y))


@_in_quadrant("xy")
def cosh_imaginary(x: Mpf, y: Mpf) -> Answer:
    import mpmath

    if not y < INF:
        return ANY_ZERO if x == 0 else NAN
    if y == 0:
        return ANY_ZERO if x != x else 0.0
    wave = mpmath.sin(y)
    return signed(0.0, wave) if x == 0 else _hyperbolic_times(mpmath.sinh, x, wave)


@_in_quadrant("x")
def sinh_real(x: Mpf, y: Mpf) -> Answer:
    import mpmath

    if not y < INF:
        return ANY_ZERO if x == 0 else _ANY_INFINITY if x == INF else NAN
    wave = mpmath.cos(y)
    return signed(0.0, wave) if x == 0 else _hyperbolic_times(mpmath.sinh, x, wave)


@_in_quadrant("y")
def sinh_imaginary(x: Mpf, y: Mpf) -> Answer:
    import mpmath

    if y == 0:
        return 0.0
    return _hyperbolic_times(mpmath.cosh, x, mpmath.sin(y)) if y < INF else NAN


@_in_quadrant("x")
def tanh_real(x: Mpf, y: Mpf) -> Answer:
    """sinh x cosh x / (sinh(x)^2 + cos(y)^2)."""
    import mpmath

    if x == 0 or x == INF:
        return 0.0 if x == 0 else 1.0
    if not (x < INF and y < INF):
        return NAN
    wave = mpmath.cos(y) ** 2
    if x < 1:
        size = mpmath.sinh(x)
        return size * mpmath.sqrt(1 + size * size) / (size * size + wave)
    growth = mpmath.expm1(2 * x)
    wave *= 4 * (growth + 1)
    return 1 + (2 * growth - wave) / (growth * growth + wave)


@_in_quadrant("y")
def tanh_imaginary(x: Mpf, y: Mpf) -> Answer:
    import mpmath

    if y == 0:
        return 0.0
    if x != x or not y < INF:
        return ANY_ZERO if x == INF else NAN
    cosine = mpmath.cos(y)
    wave = mpmath.sin(y) * cosine
    return signed(0.0, wave) if x == INF else wave / (mpmath.sinh(x) ** 2 + cosine * cosine)


# Where sin(u + iv) = x + iy, the root of x^2 - 1 + y^2 + 2iy is sinh v + i cos u.


def _arcsine_height(x: Mpf, y: Mpf) -> Answer:
    """v, for x, y >= 0."""
    import mpmath

    if _has_infinity(x, y):
        return INF
    if _has_nan(x, y):
        return NAN
    if y == 0 and x <= 1:
        return 0.0
    excess = x * x - 1 + y * y
    return mpmath.asinh(_root_part(excess, 2 * y, excess >= 0))


def _arcsine_run(x: Mpf, y: Mpf) -> Mpf:
    """x / tan u, for a finite x + iy with y >= 0 that is off the cuts."""
    import mpmath

    excess = x * x - 1 + y * y
    larger = (mpmath.hypot(excess, 2 * y) + abs(excess)) / 2
    return mpmath.sqrt(y * y + (larger if excess < 0 else y * y / larger))


@_in_quadrant("x")
def asin_real(x: Mpf, y: Mpf) -> Answer:
    import mpmath

    if x == 0:
        return 0.0
    if not (x < INF and y < INF) or (y == 0 and x >= 1):
        return _angle(x, y)
    return mpmath.atan2(x, _arcsine_run(x, y))


def asin_imaginary(x: Mpf, y: Mpf) -> Answer:
    return _ANY_INFINITY if y != y and abs(x) == INF else signed(acosh_real(x, y), y)


def acos_real(x: Mpf, y: Mpf) -> Answer:
    import mpmath

    if x == 0:
        return mpmath.pi / 2
    if not (abs(x) < INF and abs(y) < INF) or (y == 0 and abs(x) >= 1):
        return _angle(abs(y), x)
    return mpmath.atan2(_arcsine_run(x, abs(y)), x)


def acos_imaginary(x: Mpf, y: Mpf) -> Answer:
    return asin_imaginary(x, -y)


def acosh_real(x: Mpf, y: Mpf) -> Answer:
    return _arcsine_height(abs(x), abs(y))


def acosh_imaginary(x: Mpf, y: Mpf) -> Answer:
    return Either((_HALF_PI, -_HALF_PI)) if y != y and x == 0 else signed(acos_real(x, y), y)


@_in_quadrant("x")
def atanh_real(x: Mpf, y: Mpf) -> Answer:
    import mpmath

    if x == 0 or _has_infinity(x, y):
        return ANY_ZERO if x != x else 0.0
    if _has_nan(x, y):
        return NAN
    if x < 0.25:
        return mpmath.atanh(2 * x / (1 + x * x + y * y)) / 2
    return INF if x == 1 and y == 0 else mpmath.log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4


@_in_quadrant("y")
def atanh_imaginary(x: Mpf, y: Mpf) -> Answer:
    import mpmath

    if y != y or (x != x and y != INF):
        return NAN
    if _has_infinity(x, y) or y == 0:
        return 0.0 if y == 0 and x <= 1 else mpmath.pi / 2
    return mpmath.atan2(2 * y, 1 - x * x - y * y) / 2
