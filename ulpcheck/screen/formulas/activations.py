"""The stretches of activation functions where a fit could not tell which side of a float y is."""

import math

from ulpcheck.language import f64, fma, helper, i64
from ulpcheck.screen.formulas import doubledouble as dd
from ulpcheck.screen.formulas.estimate import Estimate, exactly
from ulpcheck.screen.formulas.model import Formula, Formulas


@helper
def three_fifths(x: f64) -> tuple[f64, f64]:
    """(high, excess), where 3x = 5 high + excess exactly. If 0.6 x is a double, excess is zero."""
    high = x - x / 2.5
    return high, fma(4.0, x - high, -x) - high


@helper
def _small_mish(x: f64, scaled: f64, scale: i64) -> Estimate:
    """mish(x) = 0.6 x + 0.32 x^2 - 0.016 x^3 - ..., where x is `scaled` * 2^scale.

    For one float in five, 0.6 x is a float too. `high` is then exact.
    """
    high, excess = three_fifths(scaled)
    square = scaled * x
    radius = abs(excess) * 2.0**-52 + abs(square) * (abs(x) * 2.0**-5 + 2.0**-52)
    return high, fma(0.32, square, 0.2 * excess), radius, scale


@helper
def narrow_mish(x: f64) -> Estimate:
    return _small_mish(x, x, i64(0))


@helper
def wide_mish(x: f64) -> Estimate:
    """Scaled up, so that the second term does not underflow."""
    significand, exponent = dd.split(x)
    return _small_mish(x, significand * 2.0**400, exponent - 400)


_POSITIVE_IDENTITY = Formula(exactly, ((0.0, math.inf),), proved=True)

FORMULAS: Formulas = {
    "mish": (
        Formula(narrow_mish, ((-(2.0**-24), 2.0**-24),), proved=True),
        Formula(wide_mish, ((-(2.0**-40), 2.0**-40),), proved=True),
    ),
    "elu": (_POSITIVE_IDENTITY, _POSITIVE_IDENTITY),
}
