"""x to the power y."""

import math
from dataclasses import replace
from fractions import Fraction

import mpmath
import numpy as np

from ulpcheck.formats import Signature, floats
from ulpcheck.functions import ties
from ulpcheck.functions.exactness import despite_nan, extremes, float_format, is_negative
from ulpcheck.functions.model import (
    FAR,
    Answer,
    Definition,
    Function,
    Mpf,
    Near,
    enormous,
    negligible,
)
from ulpcheck.functions.parameters import parametric, real, require
from ulpcheck.functions.samplers import Draw, Values, mixture
from ulpcheck.functions.unary import POSITIVE, unary

# A power whose odd part has more bits is no float or midpoint, nor a round number of ULP from one.
_LONGEST_EXACT = 4000
_GUARD_BITS = 24  # y log x reaches 2^14, and its error is the result's relative error.


def _special(x: float, y: float) -> Answer | None:
    if y == 0 or x == 1:
        return despite_nan(1.0, x, y)
    if x != x or y != y:
        return math.nan
    if floats.isinf(y):
        return 1.0 if x == -1 else math.inf if (abs(x) > 1) == (y > 0) else 0.0
    sign = -1 if is_negative(x) and abs(y) % 2 == 1 else 1
    if x == 0 or floats.isinf(x):
        return floats.copysign(math.inf if (x == 0) == (y < 0) else 0.0, sign)
    if x < 0 and not y.is_integer():
        return math.nan
    exponent = y * floats.log2(abs(x))
    if abs(exponent) > FAR:
        return enormous(sign) if exponent > 0 else negligible(sign)
    exact = rational_power(Fraction(abs(x)), Fraction(y))
    return None if exact is None else sign * exact


def rational_power(base: Fraction, exponent: Fraction) -> Fraction | None:
    """base^(n / 2^k) is rational only if k square roots in a row are."""
    if base == 1:
        return base
    while exponent.denominator > 1:
        root = Fraction(math.isqrt(base.numerator), math.isqrt(base.denominator))
        if root * root != base:
            return None
        base, exponent = root, 2 * exponent
    odd_part = base.numerator // (base.numerator & -base.numerator)
    if abs(exponent) * (odd_part.bit_length() - 1) > _LONGEST_EXACT:
        return None
    return base**exponent.numerator


def _value(x: Mpf, y: Mpf) -> Answer:
    sign = -1 if x < 0 and y % 2 == 1 else 1
    with mpmath.extraprec(_GUARD_BITS):
        logarithm = y * mpmath.log(abs(x))
        if abs(logarithm) < 2.0**-20:
            return Near(sign, sign * mpmath.expm1(logarithm))
        return sign * mpmath.exp(logarithm)


def _landmarks(signature: Signature) -> list[tuple[float, float]]:
    fmt = float_format(signature)
    least, _, largest = extremes(signature)
    step = fmt.power(-fmt.fraction_bits)
    # Where powers underflow to zero, turn subnormal and overflow.
    edges = (fmt.emin - fmt.precision, fmt.emin, fmt.emax + 1)
    bases = (2.0, 0.5, 10.0, 1 + step, 1 - step / 2, least, largest)
    points = [(x, edge / floats.log2(x)) for x in bases for edge in edges]
    # Parity: the last odd exponent, and the last with a fraction.
    points += [(x, y) for x in (-1.0, -1 - step, -0.0) for y in (2 / step - 1, 1 / step - 0.5)]
    points += [(x, y) for x in (-2.0, 3.0, 9.0, 10.0) for y in (-2.0, -1.0, 0.5, 1.5, 2.0, 3.0)]
    # Odd squares and cubes one bit too long for the format are midpoints: 66049^1.5 in f32.
    square, cube = (math.ceil(2 ** (fmt.precision / n)) | 1 for n in (2, 3))
    return [*points, (square, 2.0), (cube, 3.0), (cube * cube, 1.5), (2.0, least)]


def _rough_log2(x: Values) -> Values:
    """Within 0.02%, from basic operations alone."""
    exponent = np.frexp(x * 2.0**-0.5)[1]
    significand = np.ldexp(x, -exponent)
    ratio = (significand - 1) / (significand + 1)
    logarithm: Values = exponent + ratio * (2.88539 + 0.97 * ratio * ratio)
    return logarithm


def _in_range(base: Values, y: Draw) -> list[Values]:
    """With an exponent that puts the power anywhere from underflow to overflow."""
    logarithm = _rough_log2(base)
    target = y.real(y.least_exponent - 2, y.fmt.emax + 2)
    return [base, target / np.where(logarithm == 0, 1.0, logarithm)]


def _any_base(x: Draw, y: Draw) -> list[Values]:
    return _in_range(abs(x.with_exponent(x.any_exponent())), y)


def _base_near_one(x: Draw, y: Draw) -> list[Values]:
    """The exponent is then large, and magnifies any error in the logarithm."""
    base = 1 + np.ldexp(x.real(-0.5, 1), -(x.integer(0, x.fmt.precision) ** 2 // x.fmt.precision))
    return _in_range(x.fmt.decode(x.fmt.encode(base)), y)


def _everyday(x: Draw, y: Draw) -> list[Values]:
    return [x.real(0, 10), y.real(-10, 10)]


def _whole_exponent(x: Draw, y: Draw) -> list[Values]:
    return [x.within(-3, 3), y.integer(-32, 32).astype(np.float64)]


def _exact_powers(x: Draw, y: Draw) -> list[Values]:
    root = np.ldexp(x.significand(x.fmt.precision // 3 + 1), x.integer(-3, 3))
    return [root * root, 0.5 * y.integer(1, 6)]


_OF_TWO = Function(
    "pow",
    "f,f:f",
    (Definition(_value, _special, key=("pow",)),),
    "x^y, or x^exponent if that is given",
    aliases=("power", "float_power"),
    landmarks=_landmarks,
    ties=ties.powers,
    sampler=mixture(
        (8, _any_base),
        (9, _base_near_one),
        (6, _everyday),
        (2, _whole_exponent),
        (1, _exact_powers),
    ),
)


def _pow(exponent: Fraction | None = None) -> Function:
    """With a fixed exponent it is a function of x alone, whose special values are still C's."""
    if exponent is None:
        return _OF_TWO
    require(2**-60 < abs(exponent) <= 1024, "exponent", exponent, "from 1e-18 to 1024 in size")
    is_whole, is_odd = exponent.denominator == 1, exponent % 2 == 1
    small, large = (0.0, math.inf) if exponent > 0 else (math.inf, 0.0)

    def value(x: Mpf) -> Answer:
        if x < 0 and not is_whole:
            return math.nan
        return mpmath.power(x, int(exponent) if is_whole else real(exponent))

    def special(x: float) -> Answer | None:
        if x == 0 or floats.isinf(x):
            size = large if x else small
            return floats.copysign(size, x) if is_odd else size
        return None

    fixed = unary(
        "pow",
        _OF_TWO.summary,
        value,
        {0.0: small, 1.0: 1, math.inf: large},
        symmetry="odd" if is_odd else "even" if is_whole else None,
        rising=POSITIVE * (exponent > 0),
        falling=POSITIVE * (exponent < 0),
    )
    assert isinstance(fixed.results, tuple)
    return replace(fixed, results=(replace(fixed.results[0], special=special, key=()),))


FUNCTIONS = (parametric(_pow),)
