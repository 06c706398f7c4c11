"""J0, J1, Y0 and Y1 of a large argument, by amplitude and phase.

J = A cos t and Y = A sin t. With S an asymptotic series in 1/x^2, A^2 = 2 S / (pi x), and by the
Wronskian t' = 1/S. So t = x - (2n + 1) pi/4 + drift, where the drift is about (4n^2 - 1) / 8x.
"""

import math
from fractions import Fraction
from functools import cache

from ulpcheck.language import copysign, f64, fma, helper, horner, i64, sqrt
from ulpcheck.screen.formulas import doubledouble as dd
from ulpcheck.screen.formulas import periodic, periodic_wide
from ulpcheck.screen.formulas.elementary import PI
from ulpcheck.screen.formulas.estimate import Estimate
from ulpcheck.screen.formulas.model import Formula, Formulas
from ulpcheck.screen.formulas.periodic import ROUNDER
from ulpcheck.screen.formulas.series import evaluate, in_doubles, in_pairs

_NARROW_FROM, _WIDE_FROM = 32.0, 64.0
# From here on, which is most floats, each series rounds to its first term. A GPU skips the rest.
FIRST_TERMS_FROM = 2.0**28
_TERMS = 14  # At x = 64, the next is below 2^-94.


@cache
def _expansions(order: int) -> tuple[list[Fraction], list[Fraction]]:
    """x A^2, and x times the drift in half-turns, in powers of 1/x^2."""
    series, inverse = [Fraction(1)], [Fraction(1)]
    for k in range(1, _TERMS + 1):
        odd = 2 * k - 1
        series.append(series[-1] * odd * (4 * order**2 - odd**2) / (8 * k))
        inverse.append(-sum((series[j] * inverse[k - j] for j in range(1, k + 1)), Fraction(0)))
    pi = Fraction(PI[0]) + Fraction(PI[1])
    drift = [-inverse[k] / (2 * k - 1) / pi for k in range(1, _TERMS + 1)]
    return [2 * term / pi for term in series], drift


def _spans(size: float, is_j: bool) -> tuple[tuple[float, float], ...]:
    return periodic.from_size(size) if is_j else ((size, math.inf),)


def _lead(order: int, is_j: bool) -> float:
    """In half-turns, what makes the function a sine of x + lead + drift."""
    return (0.25 if is_j else -0.25) - order / 2


def narrow(order: int, is_j: bool) -> Formula:
    squares, drifts = _expansions(order)
    # At x = 32, the next terms are below 2^-54 of the amplitude and 2^-64 half-turns.
    square_table, drift_table = in_doubles(squares[:8]), in_doubles(drifts[:10])
    lead = _lead(order, is_j)

    @helper
    def narrow_bessel(x: f64, c1: f64, c2: f64, c3: f64, c4: f64) -> Estimate:
        size = abs(x)
        inverse = 1.0 / size
        square, drift = square_table[-1], drift_table[-1]
        if size < FIRST_TERMS_FROM:
            square = horner(inverse * inverse, square_table)
            drift = horner(inverse * inverse, drift_table)
        amplitude, drift = sqrt(inverse * square), inverse * drift
        rounded = fma(size, c1, lead + drift) + ROUNDER
        r = fma(size, c1, (ROUNDER - rounded) + lead) + fma(size, c2, drift)
        y = periodic.signed_sinpi(r, rounded) * (copysign(amplitude, x) if order else amplitude)
        # Up to eight roundings of the drift's size, times the sine's slope.
        absolute = amplitude * fma(abs(drift), 2.0**-48, periodic.REDUCTION_ERROR)
        return y, f64(0.0), fma(abs(y), 1.5 * periodic.SINE_ERROR, absolute), i64(0)

    return Formula(
        narrow_bessel, _spans(_NARROW_FROM, is_j), periodic.narrow_constants, proved=True
    )


def wide(order: int, is_j: bool) -> Formula:
    squares, drifts = _expansions(order)
    square_series, drift_series = in_pairs(squares, 3), in_pairs(drifts, 4)
    lead = _lead(order, is_j)

    @helper
    def wide_bessel(x: f64, c1: f64, c2: f64, c3: f64, c4: f64) -> Estimate:
        size = abs(x)
        # The limit keeps the powers from underflowing, and moves the drift by under 2^-200.
        inverse = dd.div((f64(1.0), f64(0.0)), (min(size, f64(2.0**200)), f64(0.0)))
        square = dd.mul(inverse, inverse)
        # Scaled by 2^200, so that the quotient does not underflow.
        energy = dd.div(evaluate(square, square_series), (size * 2.0**-200, f64(0.0)))
        amplitude = dd.sqrt(energy)
        drift = dd.mul(inverse, evaluate(square, drift_series))
        angle, quarters = periodic_wide.reduce(size, c1, c2, c3, c4)
        phase = dd.add(dd.add_double(angle, f64(lead)), drift)
        r, more = periodic_wide.split_quarters(phase[0])
        flip = i64(2 * order) if x < 0 else i64(0)
        wave = periodic_wide.sine(dd.fast_two_sum(r, phase[1]), quarters + more + flip)
        high, low = dd.mul(amplitude, wave)
        absolute = amplitude[0] * fma(inverse[0], 2.0**-85, 2.0**-98)
        radius = fma(abs(high), 2.0 * periodic_wide.SINE_ERROR, absolute)
        return high * 2.0**-100, low * 2.0**-100, radius * 2.0**-100, i64(0)

    return Formula(wide_bessel, _spans(_WIDE_FROM, is_j), periodic_wide.wide_constants, proved=True)


_KINDS = {"j0": (0, True), "j1": (1, True), "y0": (0, False), "y1": (1, False)}
FORMULAS: Formulas = {name: (narrow(*kind), wide(*kind)) for name, kind in _KINDS.items()}
