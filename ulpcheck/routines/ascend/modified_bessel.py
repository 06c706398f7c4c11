"""The modified Bessel functions I0 and I1."""

from ulpcheck.language import copysign, f32, helper, isinf, routine, table
from ulpcheck.routines.ascend.common import reciprocal
from ulpcheck.routines.ascend.exponential import expf
from ulpcheck.routines.ascend.roots import rsqrtf
from ulpcheck.routines.polynomial import horner

# fmt: off
# I0(x) and I1(x) / x, in x^2.
I0_NEAR = table(f32, (
    1.551427e-19, 1.4492505e-17, 1.0687647e-14, 2.3349575e-12, 4.7306625e-10, 6.7778003e-8,
    6.7820783e-6, 4.3402583e-4, 0.015625, 0.25, 1.0,
))
I1_NEAR = table(f32, (
    2.7848253e-18, 3.4224707e-16, 1.6258002e-13, 3.3142173e-11, 5.6632734e-9, 6.780027e-7,
    5.425474e-5, 2.604162e-3, 0.0625, 0.5,
))
# I(x) sqrt(x) / e^x, in 1 / x.
I0_FAR = table(f32, (0.34872168, -0.0054563344, 0.033347155, 0.027889195, 0.04987063, 0.39894226))
I1_FAR = table(f32, (-0.5028813, 0.028471555, -0.04873671, -0.04641596, -0.14960973, 0.39894232))
# fmt: on


@helper
def asymptotic_growth(x: f32, coefficients: tuple[f32, ...]) -> f32:
    """P(1 / x) e^x / sqrt(x), for a positive x."""
    if isinf(x):
        return x
    factor = horner(reciprocal(x), coefficients) * rsqrtf(x)
    # e^x is (h - 1)(h + 1) + 1, taken in pieces because it overflows before the result does.
    h = expf(x * 0.5)
    return factor * (h - 1.0) * (h + 1.0) + factor


@routine(function="i0")
def cyl_bessel_i0f(x: f32) -> f32:
    """An even polynomial below 9, and the asymptotic form from there.

    Exhaustive: max error at most 5.962 ULP. Witness: 5.962 at (8.884024).
    """
    if abs(x) >= 9.0:
        return asymptotic_growth(abs(x), I0_FAR)
    return horner(x * x, I0_NEAR)


@routine(function="i1")
def cyl_bessel_i1f(x: f32) -> f32:
    """An odd polynomial below 8.085, and the asymptotic form from there.

    Exhaustive: max error at most 4.987 ULP. Witness: 4.987 at (15.437062).
    """
    if abs(x) >= 8.085:
        return copysign(asymptotic_growth(abs(x), I1_FAR), x)
    return horner(x * x, I1_NEAR) * x
