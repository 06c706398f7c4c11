"""Hyperbolic functions and their inverses, mostly by the textbook formulas."""

from ulpcheck.language import f32, routine, table
from ulpcheck.routines import hw
from ulpcheck.routines.ascend.common import LN2, NAN, TWO
from ulpcheck.routines.ascend.exponential import expf, logf
from ulpcheck.routines.polynomial import odd_series

SERIES_LIMIT = f32(0.1)
SINH = table(f32, (1 / 39916800, 1 / 362880, 1 / 5040, 1 / 120, 1 / 6, 1))
ASINH = table(f32, (-143 / 10240, 231 / 13312, -63 / 2816, 35 / 1152, -5 / 112, 3 / 40, -1 / 6, 1))


@routine(function="sinh")
def sinhf(x: f32) -> f32:
    """Six Taylor terms up to 0.1, then e^(x - ln 2) - e^(-x - ln 2).

    Rounding the exponent costs tens of ULP at large |x|.

    Exhaustive: max error at most 24.91 ULP, mismatches aside. Witness: 24.91 at (67.235275).
    """
    if abs(x) > SERIES_LIMIT:
        return expf(x - LN2) - expf(-x - LN2)
    return odd_series(x, SINH)


@routine(function="cosh")
def coshf(x: f32) -> f32:
    """h + 1 / 4h, with h = e^(|x| - ln 2).

    Rounding the exponent costs tens of ULP at large |x|.

    Exhaustive: max error at most 24.91 ULP, mismatches aside. Witness: 24.91 at (67.235275).
    """
    half = expf(abs(x) - LN2)
    return half + hw.divide(f32(0.25), half)


@routine(function="tanh")
def tanhf(x: f32) -> f32:
    """1 - 2 / (e^2x + 1).

    Defect: the difference cancels near 0, so a tiny x gives +0, and so does -0.

    Exhaustive: max error at most 2.098e+7 ULP, mismatches aside.
    Witness: 2.098e+7 at (-4.4703487e-08).
    """
    return 1.0 - hw.divide(TWO, expf(2.0 * x) + 1.0)


@routine(function="asinh")
def asinhf(x: f32) -> f32:
    """Eight Taylor terms up to 0.1, then ln(|x| + sqrt(x^2 + 1)) with x's sign.

    Defect: the square overflows, so the result is infinite from |x| = 2^64.

    Exhaustive: max error at most 18.35 ULP, mismatches aside. Witness: 18.35 at (0.10179025).
    """
    if abs(x) > SERIES_LIMIT:
        magnitude = logf(abs(x) + hw.sqrt(x * x + 1.0))
        return magnitude if x > 0.0 else -magnitude
    return odd_series(x, ASINH)


@routine(function="acosh")
def acoshf(x: f32) -> f32:
    """ln(x + sqrt(x^2 - 1)).

    Defects: the square overflows, so the result is infinite from x = 2^64. Just above 1 the
    error is hundreds of ULP.

    Exhaustive: max error at most 983.9 ULP, mismatches aside. Witness: 983.9 at (1.0000004).
    """
    if x < 1.0:
        return NAN
    return logf(x + hw.sqrt(x * x - 1.0))


@routine(function="atanh")
def atanhf(x: f32) -> f32:
    """ln((1 + x) / (1 - x)) / 2.

    Defect: the sums drop the low bits of a small x, so a tiny x gives +0, and so does -0.

    Exhaustive: max error at most 1.678e+7 ULP, mismatches aside.
    Witness: 1.678e+7 at (2.980232e-08).
    """
    return hw.divide(logf(hw.divide(1.0 + x, 1.0 - x)), TWO)
