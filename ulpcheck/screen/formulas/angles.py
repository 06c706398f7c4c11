"""Formulas for atan2.

The point folds into the first octant, with a slope t in [0, 1]. For the nearest c = j/64,
atan t = atan c + atan u, where u = (t - c) / (1 + ct) is at most 2^-7, and a series does the rest.
"""

import math
from fractions import Fraction
from itertools import accumulate

from ulpcheck.language import copysign, f64, fma, helper, horner, i64, isinf, isnan, signbit, table
from ulpcheck.screen.formulas import doubledouble as dd
from ulpcheck.screen.formulas.elementary import PI, nearest_integer
from ulpcheck.screen.formulas.estimate import Estimate, exactly, not_a_number
from ulpcheck.screen.formulas.model import Formulas, in_tiers
from ulpcheck.screen.formulas.scaling import aligned, with_dropped

_STEPS = 64
_UNIT = 1 << 140


def _step_angle(j: int) -> int:
    """atan(j/64) - atan((j-1)/64) in fixed point: the arctangent of a ratio of at most 1/64."""
    top, bottom = _STEPS, _STEPS**2 + j * (j - 1)
    return sum((-1) ** (n // 2) * _UNIT * top**n // (n * bottom**n) for n in range(1, 24, 2))


_ANGLES = [
    dd.pair(Fraction(angle, _UNIT))
    for angle in accumulate(map(_step_angle, range(1, _STEPS + 1)), initial=0)
]
_ANGLE_HIGH = table(f64, (high for high, _ in _ANGLES))
_ANGLE_LOW = table(f64, (low for _, low in _ANGLES))
_MINUS_THIRD = dd.pair(Fraction(-1, 3))
# (atan u - u) / u^3 and (atan u - u + u^3/3) / u^5, in powers of u^2, highest first.
_CUBIC_TAIL = table(f64, (-1 / 7, 1 / 5, -1 / 3))
_QUINTIC_TAIL = table(f64, (1 / 13, -1 / 11, 1 / 9, -1 / 7, 1 / 5))


@helper
def fold(y: f64, x: f64) -> tuple[f64, f64, f64, f64]:
    """(rise, run, turns, direction): |angle| = turns * pi + direction * atan(rise / run).

    The rise is at most the run, which is finite and positive, whatever the arguments.
    """
    steep, left = abs(y) > abs(x), signbit(x)
    rise, run = abs(x) if steep else abs(y), abs(y) if steep else abs(x)
    regular = rise > 0 and run < math.inf
    rise = rise if regular else f64(1.0) if isinf(rise) else f64(0.0)
    turns = f64(0.5) if steep else f64(1.0) if left else f64(0.0)
    return rise, run if regular else f64(1.0), turns, f64(1.0) if steep == left else f64(-1.0)


@helper
def small_angle(rise: f64, run: f64, slope: f64, square: f64) -> tuple[f64, f64]:
    """The low part and the radius beside `slope`, for an angle whose `square` is below 2^-26."""
    correction = fma(-slope, run, rise) / run
    curve = slope * square * horner(square, _CUBIC_TAIL)
    return correction + curve, (abs(correction) - curve) * 2.0**-49


@helper
def narrow_angle(y: f64, x: f64) -> Estimate:
    rise, run, turns, direction = fold(y, x)
    slope = rise / run
    sign = copysign(1.0, y)
    count, index = nearest_integer(slope * _STEPS)
    centre = count * (1.0 / _STEPS)
    offset = fma(-centre, run, rise) / fma(centre, rise, run)
    square = offset * offset
    octant = _ANGLE_HIGH[index] + fma(offset * square, horner(square, _CUBIC_TAIL), offset)
    angle = fma(direction, octant, turns * PI[0])
    # Both are computed, so that a loop over this has no branch.
    low, radius = small_angle(rise, run, slope, slope * slope)
    small = sign * slope, sign * low, radius, i64(0)
    usual = sign * angle, f64(0.0), angle * 2.0**-50, i64(0)
    estimate = small if turns == 0 and slope < 2.0**-13 else usual
    return not_a_number() if isnan(x) or isnan(y) else estimate


@helper
def octant_angle(rise: f64, run: f64) -> dd.Pair:
    """atan(rise / run) within 2^-81."""
    count, index = nearest_integer(rise / run * _STEPS)
    centre = count * (1.0 / _STEPS)
    offset = dd.div(
        dd.add_double(dd.two_product(-centre, run), rise),
        dd.add_double(dd.two_product(centre, rise), run),
    )
    square = dd.mul(offset, offset)
    tail = dd.add_double(_MINUS_THIRD, square[0] * horner(square[0], _QUINTIC_TAIL))
    small = dd.add(offset, dd.mul(dd.mul(offset, square), tail))
    return dd.add((_ANGLE_HIGH[index], _ANGLE_LOW[index]), small)


@helper
def wide_angle(y: f64, x: f64) -> Estimate:
    if isnan(x) or isnan(y):
        return exactly(f64(math.nan))
    sign = copysign(1.0, y)
    whole_rise, whole_run, turns, direction = fold(y, x)
    if turns == 0 and whole_rise == 0:
        return exactly(sign * 0.0)
    rise, rise_scale = dd.split(whole_rise)
    run, run_scale = dd.split(whole_run)
    gap = rise_scale - run_scale
    if turns == 0 and gap < -16:
        slope = rise / run
        square = aligned(slope * slope, 2 * gap)
        low, radius = small_angle(rise, run, slope, square)
        return with_dropped((sign * slope, sign * low, radius, gap), square == 0, -sign)
    # Beside a multiple of pi/2, a slope under 2^-100 is lost in the radius.
    octant = octant_angle(f64(0.0) if whole_rise == 0 or gap < -100 else aligned(rise, gap), run)
    high, low = dd.add(
        (turns * PI[0], turns * PI[1]), (direction * octant[0], direction * octant[1])
    )
    return sign * high, sign * low, high * 2.0**-79, i64(0)


FORMULAS: Formulas = {"atan2": in_tiers(narrow_angle, wide_angle)}
