"""Limits that depend on the input, or that use another source's measure, as published ones do.

`kernels/limits.py` is the compiled twin.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import FloatFormat, Format, floor_log2
from ulpcheck.judge.inherited import inherited_error
from ulpcheck.judge.verdict import Thresholds
from ulpcheck.options.zones import Zone

Floats: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]


def floor_of(zones: tuple[Zone, ...]) -> Thresholds:
    """Thresholds that carry the zones, and within which a result passes in any of them."""
    bounded = [zone for zone in zones if zone.is_limit]
    measures = {zone.measure for zone in bounded}
    least = min((Fraction(zone.limit) for zone in bounded), default=Fraction(0))
    if measures == {"ulp"}:
        return Thresholds(ulp=least / 2, zones=zones)
    # Even a correctly rounded result may miss a limit below 1 ULP.
    ulps = (Fraction(zone.limit) for zone in bounded if zone.measure == "ulp")
    ulp = min((limit for limit in ulps if limit < 1), default=None)
    return Thresholds(ulp=ulp, steps=int(least) if measures == {"steps"} else 0, zones=zones)


def zone_at(zones: Sequence[Zone], args: Sequence[float]) -> Zone:
    holding = (zone for zone in zones if all(span.holds(args) for span in zone.spans))
    return next(holding, Zone("none"))


def has_limit(zones: Sequence[Zone], args: Sequence[Floats]) -> Mask:
    """For an array of each argument, which inputs are held to any limit."""
    limited = np.zeros(len(args[0]), bool)
    for zone in reversed(zones):
        inside = np.logical_and.reduce([span.holds(args) for span in zone.spans])
        limited = np.where(inside, zone.is_limit, limited)
    return limited


def thresholds_at(zones: Sequence[Zone], args: Sequence[float], fmt: Format) -> Thresholds:
    """The limits at one input, for a result in this format."""
    zone = zone_at(zones, args)
    if not zone.inherits:
        return thresholds_of_zone(zone, args[0] if math.isfinite(args[0]) else 0)
    error = float(inherited_error(zone.inherits, fmt)(tuple(map(np.float64, args))))
    if math.isnan(error):
        return Thresholds(undefined=True)
    return Thresholds(steps=0, absolute=max(Fraction(zone.limit), Fraction(error)))


def thresholds_of_zone(zone: Zone, first_argument: float = 0) -> Thresholds:
    limit = Fraction(zone.limit) + Fraction(zone.growth) * abs(Fraction(first_argument))
    return {
        "steps": Thresholds(steps=int(limit)),
        "ulp": Thresholds(ulp=limit, gap_below=True),
        "neighbour": Thresholds(steps=0, either_neighbour=True),
        "absolute": Thresholds(steps=0, absolute=limit),
        "none": Thresholds(),
        "any": Thresholds(undefined=True),
    }[zone.measure]


def thresholds_for(
    limits: Thresholds, exact: Fraction, got: int, want: int, fmt: FloatFormat
) -> Thresholds:
    """Restate limits in the plain measure, for one result whose exact value is known."""
    if limits.gap_below and limits.ulp is not None and abs(exact) > Fraction(2) ** fmt.emin:
        is_power = abs(exact) == Fraction(2) ** floor_log2(abs(exact))
        return Thresholds(ulp=limits.ulp / 2) if is_power else limits
    if limits.either_neighbour:
        low, high = sorted((fmt.value(got), fmt.value(want)))
        return Thresholds(steps=int(low < exact < high))
    return limits
