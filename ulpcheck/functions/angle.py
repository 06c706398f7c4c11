"""atan2: the angle of the point (x, y)."""

import math

from ulpcheck.formats import Signature, floats
from ulpcheck.functions import ties
from ulpcheck.functions.exactness import extremes, is_negative, is_ordinary, to_fraction
from ulpcheck.functions.model import Answer, Definition, Function, Mpf, Near
from ulpcheck.functions.samplers import (
    Draw,
    Values,
    alike,
    edge_exponent,
    everyday,
    mixture,
    paired_exponents,
)

_PI_UP = math.nextafter(math.pi, math.inf)


def _special(y: float, x: float) -> Answer | None:
    if x != x or y != y:
        return math.nan
    if is_ordinary(x, y):
        return None
    if floats.isinf(x) and floats.isinf(y):
        eighths = 3 if x < 0 else 1
    elif abs(y) > abs(x):
        eighths = 2
    elif is_negative(x):
        eighths = 4
    else:
        return floats.copysign(0.0, y)
    import mpmath

    # Answered here, since an mpf cannot be -0; the spare bits outlast any rise in precision.
    with mpmath.extraprec(512):
        return mpmath.pi * floats.copysign(eighths / 4, y)


def _value(y: Mpf, x: Mpf) -> Answer:
    import mpmath

    ratio = y / x
    if x > 0 and abs(ratio) < 2.0**-30:
        # atan t - t, by a series that does not cancel.
        rest = -(ratio**3) / 3 * mpmath.hyp2f1(1, 1.5, 2.5, -(ratio**2))
        return Near(to_fraction(y) / to_fraction(x), rest)
    return mpmath.atan2(y, x)


def _landmarks(signature: Signature) -> list[tuple[float, float]]:
    least, least_normal, largest = extremes(signature)
    points = [(1.0, 1.0), (largest, largest), (least, least), (least, largest), (largest, least)]
    # Angles that are powers of two, and quotients that are ties between subnormals.
    points += [(math.tan(angle), 1.0) for angle in (0.25, 0.5, 1.0, math.pi - 2, math.pi / 8)]
    points += [(least, 2.0), (3 * least, 2.0), (least_normal, 1.0), (0.0, 1.0), (1.0, 0.0)]
    return [(up * y, right * x) for y, x in points for up in (1, -1) for right in (1, -1)]


def _underflowing(y: Draw, x: Draw) -> list[Values]:
    rise, run = paired_exponents(x, edge_exponent(y), -1)
    return [y.with_exponent(rise), abs(x.with_exponent(run))]


FUNCTIONS = (
    Function(
        "atan2",
        "f,f:f",
        (Definition(_value, _special, key=("atan2",)),),
        "the angle of the point (x, y); y comes first",
        aliases=("arctan2",),
        landmarks=_landmarks,
        ties=ties.quotients,  # A small angle is all but y / x.
        bounds=(-_PI_UP, _PI_UP),
        sampler=mixture(
            (6, everyday),
            (10, alike(lambda fmt: 4)),
            (6, alike(lambda fmt: fmt.precision + 2)),
            (2, _underflowing),
        ),
    ),
)
