"""J1 and Y1: polynomial pieces up to about 12.5, and an amplitude and a phase beyond."""

import math

from ulpcheck.language import f32, f64, fma, helper, isfinite, log64, routine, u32
from ulpcheck.routines import hw
from ulpcheck.routines.ocml.coefficients import (
    AMPLITUDE,
    CENTRE,
    CENTRE_TAIL,
    COSINE,
    END,
    J1_PIECES,
    PHASE,
    POLYNOMIAL,
    ROW,
    SINE,
    Y1_PIECES,
    hex_floats,
)
from ulpcheck.routines.ocml.reduction import TWO_OVER_PI, reduce_angle
from ulpcheck.routines.polynomial import horner

QUARTER_PI, ROOT_TWO_OVER_PI = hex_floats("0x1.921fb6p-1 0x1.988454p-1")
LN2, LN2_TAIL = hex_floats("0x1.62e42ep-1 0x1.efa39ep-25")
LOG2_E = 1 / math.log(2)

J1_ENDS, Y1_ENDS = J1_PIECES[END::ROW], Y1_PIECES[END::ROW]
Y1_NEAR_ZERO = Y1_PIECES[POLYNOMIAL:ROW]


@helper
def log(x: f32) -> f32:
    """For a normal x: the device's base-2 logarithm, times ln 2 in two parts."""
    log2 = hw.deliver(log64(f64(x)) * LOG2_E, x, x)
    product = log2 * LN2
    return product + fma(log2, LN2_TAIL, fma(log2, LN2, -product))


@helper
def evaluate_piece(x: f32, pieces: tuple[f32, ...], index: u32) -> f32:
    row = index * ROW
    offset = (x - pieces[row + CENTRE]) - pieces[row + CENTRE_TAIL]
    return horner(offset, tuple(pieces[row + column] for column in range(POLYNOMIAL, ROW)))


@helper
def wave(x: f32, quarter_turns: int) -> f32:
    """The large-x form: amplitude * sin(x - phase - 3 pi/4 + quarter_turns * pi/2).

    The reduced angle is a single float, so only absolute accuracy is left near the zeros.
    """
    if not isfinite(x):
        return f32(0.0) if x == math.inf else x
    inverse = hw.divide(f32(1.0), x)
    inverse_square = inverse * inverse
    phase = horner(inverse_square, PHASE) * inverse
    quadrant, rest = reduce_angle(x)
    # Take the pi/4 from whichever side keeps the angle within pi/4 of zero.
    behind = rest < phase
    angle = (rest - phase) + (QUARTER_PI if behind else -QUARTER_PI)
    quadrant = quadrant + quarter_turns - (u32(2) if behind else u32(1))
    square = angle * angle
    sine = fma(angle, square * horner(square, SINE), angle)
    value = horner(square, COSINE) if quadrant & 1 != 0 else sine
    amplitude = ROOT_TWO_OVER_PI * hw.rsqrt(x) * horner(inverse_square, AMPLITUDE)
    return amplitude * (-value if quadrant & 2 != 0 else value)


@routine(function="j1")
def j1f(x: f32) -> f32:
    """Eight polynomials of degree 8 for |x| up to 12.515625, then amplitude and phase.

    Defects: beyond the polynomials the error is small only in absolute terms, and -0 gives +0.

    Exhaustive: max error at most 7.529e+7 ULP, mismatches aside.
    Witness: 7.529e+7 at (1.8977854e+30).
    """
    size = abs(x)
    if size <= J1_ENDS[-1]:
        index = u32(0)
        for end in J1_ENDS[:-1]:
            index = index + 1 if size > end else index
        value = evaluate_piece(size, J1_PIECES, index)
    else:
        value = wave(size, 1)
    return -value if x < 0 else value


@routine(function="y1")
def y1f(x: f32) -> f32:
    """The pole, a logarithm and j1f below 0.5; 17 polynomials to 12.5625; then amplitude and phase.

    Defects: beyond the polynomials the error is small only in absolute terms, and -0 gives +inf.

    Exhaustive: max error at most 9.344e+7 ULP, mismatches aside. Witness: 9.344e+7 at (15971451).
    """
    if x < 0:
        return f32(math.nan)
    if x < 2.0**-20:
        return hw.divide(-TWO_OVER_PI, x)
    if x < Y1_ENDS[0]:
        singular = TWO_OVER_PI * (j1f(x) * log(x) - hw.divide(f32(1.0), x))
        return fma(horner(x * x, Y1_NEAR_ZERO), x, singular)
    if x <= Y1_ENDS[-1]:
        index = u32(0)
        for end in Y1_ENDS[:-1]:
            index = index + 1 if x >= end else index
        return evaluate_piece(x, Y1_PIECES, index)
    return wave(x, 0)
