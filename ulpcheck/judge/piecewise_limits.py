"""Limits that depend on the input, or that use another source's measure, as published ones do.

The compiled rules know one limit, so they are given a floor that passes in every zone. `excuse`
then looks again at the results that missed the floor, and leaves each close call to mpmath.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import FloatFormat, Format, floor_log2
from ulpcheck.judge.verdict import DOUBT, OUTCOME, OVER_LIMIT, Thresholds
from ulpcheck.options.zones import Zone

Floats: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]


def floor_of(zones: tuple[Zone, ...]) -> Thresholds:
    """Thresholds that carry the zones, and within which a result passes in any of them."""
    bounded = [zone for zone in zones if zone.measure != "none"]
    measures = {zone.measure for zone in bounded}
    least = min((Fraction(zone.limit) for zone in bounded), default=Fraction(0))
    if measures == {"ulp"}:
        return Thresholds(ulp=least / 2, zones=zones)
    return Thresholds(steps=int(least) if measures == {"steps"} else 0, zones=zones)


def zone_at(zones: Sequence[Zone], args: Sequence[float]) -> Zone:
    holding = (zone for zone in zones if all(span.holds(args) for span in zone.spans))
    return next(holding, Zone("none"))


def has_limit(zones: Sequence[Zone], args: Sequence[Floats]) -> Mask:
    """For an array of each argument, which inputs are held to any limit."""
    limited = np.zeros(len(args[0]), bool)
    for zone in reversed(zones):
        inside = np.logical_and.reduce([span.holds(args) for span in zone.spans])
        limited = np.where(inside, zone.measure != "none", limited)
    return limited


def thresholds_at(zones: Sequence[Zone], args: Sequence[float]) -> Thresholds:
    """The limits at one input."""
    zone = zone_at(zones, args)
    limit, growth = Fraction(zone.limit), Fraction(zone.growth)
    if growth and math.isfinite(args[0]):
        limit += growth * abs(Fraction(args[0]))
    return {
        "steps": Thresholds(steps=int(limit)),
        "ulp": Thresholds(ulp=limit, gap_below=True),
        "neighbour": Thresholds(steps=0, either_neighbour=True),
        "absolute": Thresholds(steps=0, absolute=limit),
        "none": Thresholds(),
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


def excuse(
    zones: Sequence[Zone],
    formats: Sequence[Format],
    values: Sequence[NDArray[np.uint64]],
    estimates: Floats,
    verdicts: tuple[NDArray[np.int64], Floats, NDArray[np.uint64]],
) -> int:
    """Hold the screened results that missed the floor to their own zones. Returns the doubts.

    `formats` and `values` have an entry for each argument, then one for this result. `estimates`
    has the rows high, low, radius and scale.
    """
    codes, errors, steps = verdicts
    lanes = np.flatnonzero(((codes & OVER_LIMIT) != 0) & ((codes & OUTCOME) != DOUBT))
    if not lanes.size:
        return 0
    *args, got = (
        fmt.decode(row[lanes].astype(fmt.dtype)).astype(np.float64)
        for fmt, row in zip(formats, values, strict=True)
    )
    result, unclaimed, doubts = formats[-1], np.ones(lanes.size, bool), 0
    codes[lanes] &= ~OVER_LIMIT
    for zone in zones:
        inside = unclaimed.copy()
        for span in zone.spans:
            inside &= span.holds(args)
        unclaimed &= ~inside
        if zone.measure == "none":
            continue
        own, size = lanes[inside], np.abs(args[0][inside])
        with np.errstate(all="ignore"):
            limit = float(zone.limit) + float(zone.growth) * np.where(size < math.inf, size, 0)
            figures = np.abs(errors[own]), steps[own], got[inside], estimates[:, own]
            over, sure = _beyond(zone, limit, result, *figures)
        codes[own[over]] |= OVER_LIMIT
        codes[own[~sure]] = DOUBT
        doubts += int((~sure).sum())
    return doubts


def _beyond(
    zone: Zone,
    limit: Floats,
    fmt: Format,
    errors: Floats,
    steps: NDArray[np.uint64],
    got: Floats,
    estimates: Floats,
) -> tuple[Mask, Mask]:
    """Where a result is over its limit, and where that answer is sure."""
    if zone.measure == "steps" or not isinstance(fmt, FloatFormat):
        # Only a product can have been rounded.
        blur = limit * 2.0**-50 * (zone.growth != "0")
        return steps > limit, np.abs(steps - limit) >= blur
    high, low, radius, scale = estimates
    blur = 2.0**-15 + errors * 2.0**-35  # Twice what a screen promises of an error.
    if zone.measure == "ulp":
        # The screen has already doubted any inexact estimate that may be a power of two.
        is_power = (radius == 0) & (np.abs(np.frexp(high + low)[0]) == 0.5)
        return errors > limit, (np.abs(errors - limit) > blur) & (~is_power | (errors > limit))
    if zone.measure == "neighbour":
        # Just below a power of two, a result can be under 1 ULP off and yet no neighbour.
        at_edge = np.abs(np.frexp(got)[0]) >= 1 - 2.0**-fmt.precision
        return (steps > 1) | (errors > 1), (steps > 1) | ((np.abs(errors - 1) > blur) & ~at_edge)
    exponent = np.ascontiguousarray(scale).view(np.int64).clip(-5000, 5000)
    high, low, radius = (np.ldexp(part, exponent) for part in (high, low, radius))
    gap = np.abs((got - high) - low)
    return gap > limit, np.abs(gap - limit) > 2 * radius + (gap + limit + np.abs(low)) * 2.0**-50
