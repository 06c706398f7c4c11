"""Sine, cosine and tangent, of x and of pi * x."""

from ulpcheck.language import f32, fma, helper, routine, table
from ulpcheck.routines import hw
from ulpcheck.routines.ascend.common import ONE, PI
from ulpcheck.routines.ascend.reduction import reduce_angle
from ulpcheck.routines.polynomial import horner

# Where Payne-Hanek reduction takes over from Cody-Waite.
SINE_LIMIT = f32(71476.0625)
TANGENT_LIMIT = f32(252.898206)

# In r^2, for |r| <= pi/4: cos r, (sin r - r) / r^3 and (tan r - r) / r^3.
COSINE = table(f32, (2.44677067e-5, -1.38877297e-3, 4.16666567e-2, -0.5, 1.0))
SINE = table(f32, (2.86567956e-6, -1.98559923e-4, 8.33338592e-3, -1.66666672e-1))
TANGENT = table(f32, (
    4.38117981e-3, 8.94600598e-5, 1.08341556e-2, 2.12811474e-2, 5.40602170e-2, 1.33326918e-1,
    3.33333433e-1,
))  # fmt: skip


@helper
def small_sine(r: f32, coefficients: tuple[f32, ...]) -> f32:
    """r + r^3 P(r^2)."""
    square = r * r
    return fma(horner(square, coefficients), fma(r, square, 0.0), r)


@helper
def small_sincos(r: f32) -> tuple[f32, f32]:
    """The sine and cosine of a reduced angle."""
    return small_sine(r, SINE), horner(r * r, COSINE)


@routine(function="sincos")
def sincosf(x: f32) -> tuple[f32, f32]:
    """Reduce by pi/2, evaluate both polynomials, and swap and negate them by quadrant.

    Exhaustive: max error at most 2.7 ULP. Witness: 2.7 at (1.8950318e+31).
    """
    r, quadrant = reduce_angle(x, SINE_LIMIT)
    sine, cosine = small_sincos(r)
    if quadrant & 2 != 0:
        sine, cosine = -sine, -cosine
    if quadrant & 1 != 0:
        return cosine, -sine
    return sine, cosine


@routine(function="sin")
def sinf(x: f32) -> f32:
    """Reduce by pi/2 (Cody-Waite to 71476.0625, Payne-Hanek above), then a polynomial.

    Exhaustive: max error at most 2.7 ULP. Witness: 2.7 at (1.8950318e+31).
    """
    sine, _ = sincosf(x)
    return sine


@routine(function="cos")
def cosf(x: f32) -> f32:
    """The reduction and polynomials of sinf, a quadrant further on.

    Exhaustive: max error at most 2.697 ULP. Witness: 2.697 at (6249798).
    """
    _, cosine = sincosf(x)
    return cosine


@routine(function="tan")
def tanf(x: f32) -> f32:
    """Reduce by pi/2, then a polynomial; in odd quadrants, its refined negative reciprocal.

    Exhaustive: max error at most 3.38 ULP. Witness: 3.38 at (6.4548278e+16).
    """
    r, quadrant = reduce_angle(x, TANGENT_LIMIT)
    square = r * r
    excess = square * horner(square, TANGENT)
    tangent = fma(excess, r, r)
    if quadrant & 1 == 0:
        return tangent
    # One Newton step on the reciprocal, which also counts what rounding took from the tangent.
    lost = fma(excess, r, r - tangent)
    estimate = hw.divide(-ONE, tangent)
    residual = fma(lost, estimate, fma(tangent, estimate, 1.0))
    return fma(residual, estimate, estimate)


@routine(function="sinpi")
def sinpif(x: f32) -> f32:
    """sinf of the rounded pi * x.

    Defects: integers do not give 0, a large x keeps no correct digit, and the product overflows
    to NaN above 1.08e38.

    Exhaustive: max error at most 7.137e+44 ULP, mismatches aside. Witness: 7.137e+44 at (6550922).
    """
    return sinf(x * PI)


@routine(function="cospi")
def cospif(x: f32) -> f32:
    """cosf of the rounded pi * x.

    Defects: those of sinpif, with the missed zeros at half-integers.

    Exhaustive: max error at most 7.137e+44 ULP, mismatches aside.
    Witness: 7.137e+44 at (6534314.5).
    """
    return cosf(x * PI)


@routine(function="sincospi")
def sincospif(x: f32) -> tuple[f32, f32]:
    """sincosf of the rounded pi * x.

    Defects: those of sinpif and cospif.

    Exhaustive: max error at most 7.137e+44 ULP, mismatches aside.
    Witness: 7.137e+44 at (6534314.5).
    """
    return sincosf(x * PI)


@routine(function="tanpi")
def tanpif(x: f32) -> f32:
    """tanf of the rounded pi * x.

    Defects: those of sinpif, and finite values at the poles.

    Exhaustive: max error at most 3.546e+53 ULP, mismatches aside.
    Witness: 3.546e+53 at (7.0026214e+09).
    """
    return tanf(x * PI)
