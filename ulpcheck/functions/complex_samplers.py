"""Where complex functions go wrong: on the cuts, on the unit circle, and with unequal parts."""

import math
from collections.abc import Callable

import numpy as np

from ulpcheck.formats import Signature
from ulpcheck.functions.exactness import extremes, float_format
from ulpcheck.functions.model import Sampler
from ulpcheck.functions.samplers import Draw, Recipe, Values, alike, everyday, mixture


def _either_way(recipe: Recipe) -> Recipe:
    """Half of the time the parts change places, since cuts lie along both axes."""

    def turned(x: Draw, y: Draw) -> list[Values]:
        (first, second), swap = recipe(x, y), y.word(2) & 1 == 1
        return [np.where(swap, second, first), np.where(swap, first, second)]

    return turned


def _small(draw: Draw) -> Values:
    """Below 1: as often within twice the precision as anywhere down to the subnormals."""
    least = np.where(draw.word(1) & 1, -2 * draw.fmt.precision, draw.least_exponent)
    return draw.with_exponent((draw.real(0, 1) * least).astype(np.int32) - 1)


def _on_an_axis(x: Draw, y: Draw) -> list[Values]:
    along = np.where(x.word(1) & 3, x.within(-3, 6), x.with_exponent(x.any_exponent()))
    return [along, 0.0 * y.significand()]


def _beside_an_axis(x: Draw, y: Draw) -> list[Values]:
    return [x.within(-3, 6), _small(y)]


def _at_a_branch_point(x: Draw, y: Draw) -> list[Values]:
    return [np.sign(x.real(-1, 1)) + x.within(-x.fmt.precision + 6, -1), _small(y)]


def _on_the_unit_circle(x: Draw, y: Draw) -> list[Values]:
    """From the tangent of half the angle, then moved along the radius by a ULP or more."""
    slope = x.within(-x.fmt.precision // 4, -1)
    scale = np.sign(y.real(-1, 1)) * (1 + y.within(-x.fmt.precision - 2, -4)) / (1 + slope * slope)
    return [(1 - slope * slope) * scale, 2 * slope * scale]


def _near_a_root(x: Draw, y: Draw) -> list[Values]:
    """At multiples of pi/2, where sines and cosines vanish and tangents have their poles."""
    return [np.copysign(math.pi / 2, x.significand()) * x.integer(1, 64), y.within(-30, 3)]


def _about_to_overflow(x: Draw, y: Draw) -> list[Values]:
    """e^x is just outside the format, while a part of the result may be inside it."""
    edge = (x.fmt.emax + 1) * 0.6931471805599453
    return [np.copysign(edge * x.real(0.9, 1.25), x.significand()), y.within(-8, 3)]


def plane_sampler(centre: float = 0.0) -> Sampler:
    """`centre` is that of the unit circle."""

    def on_the_circle(x: Draw, y: Draw) -> list[Values]:
        real, imaginary = _either_way(_on_the_unit_circle)(x, y)
        return [real + centre, imaginary]

    return mixture(
        (6, everyday),
        (4, alike(lambda _: 3)),
        (3, _either_way(_on_an_axis)),
        (4, _either_way(_beside_an_axis)),
        (2, _either_way(_at_a_branch_point)),
        (4, on_the_circle),
        (1, _either_way(_near_a_root)),
        (1, _either_way(_about_to_overflow)),
    )


def power_sampler() -> Sampler:
    """Exponents are modest: with any others, nearly every result would overflow or underflow."""

    def raised(base: Recipe, exponent: Callable[[Draw, Draw], list[Values]]) -> Recipe:
        return lambda x, y, c, d: [*base(x, y), *exponent(c, d)]

    def real(c: Draw, d: Draw) -> list[Values]:
        return [c.real(-10, 10), 0.0 * d.significand()]

    def whole(c: Draw, d: Draw) -> list[Values]:
        return [np.copysign(c.integer(3, 12), c.significand()), 0.0 * d.significand()]

    def within(lowest: int, highest: int) -> Callable[[Draw, Draw], list[Values]]:
        return lambda c, d: [c.within(lowest, highest), d.within(lowest, highest)]

    return mixture(
        (8, everyday),
        (4, raised(everyday, real)),
        (2, raised(everyday, whole)),
        (6, raised(alike(lambda _: 30), within(-12, -1))),
        (4, raised(_either_way(_on_an_axis), within(-4, 0))),
        (4, raised(_either_way(_beside_an_axis), within(-4, 1))),
        (4, raised(_either_way(_on_the_unit_circle), within(-2, 5))),
    )


def plane_landmarks(signature: Signature) -> list[tuple[float, float]]:
    least, _, largest = extremes(signature)
    edge, small = math.log(largest), 2.0 ** -(float_format(signature).precision // 2 + 2)
    points = [
        (0.6, 0.8),
        (0.5**0.5, 0.5**0.5),
        (3.0, 4.0),
        (1.0, small),
        (small * small / 2, small),
    ]
    points += [(math.pi / 2, least), (math.pi, small), (0.4, 0.8), (1.6, 0.8)]
    points += [(edge + step, turn) for step in (0.25, 1.0) for turn in (math.pi / 4, least)]
    mirrored = [(x * right, y * up) for x, y in points for right in (1, -1) for up in (1, -1)]
    return [*mirrored, *((y, x) for x, y in mirrored)]
