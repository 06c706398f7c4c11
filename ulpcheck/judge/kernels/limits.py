"""Limits as the compiled rules read them, and the choice of an input's zone."""

import math
import sys
from fractions import Fraction
from typing import Any, Final, TypeAlias, cast

from ulpcheck.formats import Format, IntFormat
from ulpcheck.judge.inherited import inherited_error
from ulpcheck.judge.piecewise_limits import thresholds_of_zone
from ulpcheck.judge.verdict import Thresholds
from ulpcheck.language import Bool, f64, floor, helper, isfinite, u64
from ulpcheck.options.zones import Zone
from ulpcheck.screen.formulas.model import Kernel
from ulpcheck.screen.values import decoder, small_to_integer

KernelLimits: TypeAlias = tuple[f64, f64, u64, u64, f64, f64, Bool, Bool]
ULP: Final = 0
ULP_SLACK: Final = 1  # How far the true limit may be from ULP.
STEPS: Final = 2  # So many steps surely pass,
MOST_STEPS: Final = 3  # and more than these surely do not.
ABSOLUTE: Final = 4
RELATIVE: Final = 5
EITHER_NEIGHBOUR: Final = 6
UNDEFINED: Final = 7

_LARGEST = sys.float_info.max
NO_STEP_LIMIT = (1 << 64) - 1
_ROUNDINGS = 2.0**-50  # Bounds the relative error of limit + growth * |x| in doubles.


def limits_for(thresholds: Thresholds, fmt: Format) -> tuple[Any, ...]:
    """The limits for a result in this format. Anything near an inexact one is left in doubt."""
    ulp, steps, absolute = thresholds.effective_ulp, thresholds.steps, thresholds.absolute
    steps = NO_STEP_LIMIT if steps is None else steps
    if isinstance(fmt, IntFormat):  # Its error, its steps and its absolute error are one number.
        steps = max(steps if ulp is None else min(steps, int(ulp)), int(absolute or 0))
    steps, limit = min(steps, NO_STEP_LIMIT), _double(ulp, math.inf)
    exact = ulp is None or (ulp == limit and (ulp * (1 << 20)).denominator == 1)
    slack = 0.0 if exact else limit * 2.0**-51 + 2.0**-99
    tolerances = (_double(each, -math.inf) for each in (absolute, thresholds.relative))
    return (
        limit,
        slack,
        steps,
        steps,
        *tolerances,
        thresholds.either_neighbour,
        thresholds.undefined,
    )


def _double(limit: Fraction | None, absent: float) -> float:
    return absent if limit is None else float(min(limit, Fraction(_LARGEST)))


@helper
def either(condition: Bool, first: Bool, second: Bool) -> Bool:
    """`first if condition else second`. GCC does not vectorise that between truth values."""
    return (condition and first) or (not condition and second)


def _holder(zone: Zone) -> Kernel:
    """The compiled form of `ArgumentRange.holds`, for all of a zone's spans."""
    spans = tuple(
        (
            span,
            -math.inf if span.low is None else span.low,
            math.inf if span.high is None else span.high,
        )
        for span in zone.spans
    )

    @helper
    def holds(args: tuple[f64, ...]) -> Bool:
        inside = True
        for span, low, high in spans:
            value = abs(args[span.argument]) if span.magnitude else args[span.argument]
            unit = abs(args[0]) if span.relative else f64(1.0)
            least = f64(low) if span.low is None else low * unit
            greatest = f64(high) if span.high is None else high * unit
            inside = inside and bool(least <= value <= greatest)
            if span.fraction is not None:
                inside = inside and bool(abs(value) - floor(abs(value)) == span.fraction)
        return inside

    return holds


def _zone_limits(zone: Zone, fmt: Format) -> Kernel:
    """A helper that gives a zone's limits at the values of an input's arguments."""
    fixed: Any = limits_for(thresholds_of_zone(zone), fmt)
    base, growth = float(zone.limit), float(zone.growth)
    measure = "steps" if isinstance(fmt, IntFormat) else zone.measure
    grows = growth != 0 and zone.measure in ("steps", "ulp", "absolute")
    error_at = inherited_error(zone.inherits, fmt) if zone.inherits else None
    undefined: Any = limits_for(Thresholds(undefined=True), fmt)

    @helper
    def limits_of_zone(args: tuple[f64, ...]) -> KernelLimits:
        if error_at is not None:
            error = error_at(args)
            if error != error:
                return cast(KernelLimits, undefined)
            return cast(KernelLimits, (*fixed[:ABSOLUTE], max(error, f64(base)), *fixed[RELATIVE:]))
        size = abs(args[0]) if isfinite(args[0]) else f64(0.0)
        limit = min(base + growth * size, f64(_LARGEST))
        if grows and measure == "steps":
            least, most = limit * (1 - _ROUNDINGS), limit * (1 + _ROUNDINGS)
            steps = small_to_integer(floor(min(least, f64(2.0**51))))
            most_steps = small_to_integer(floor(most)) if most < 2.0**51 else u64(NO_STEP_LIMIT)
            return cast(KernelLimits, (*fixed[:STEPS], steps, most_steps, *fixed[ABSOLUTE:]))
        if grows and measure == "ulp":
            return cast(KernelLimits, (limit, limit * _ROUNDINGS, *fixed[STEPS:]))
        if grows:
            return cast(KernelLimits, (*fixed[:ABSOLUTE], limit, *fixed[RELATIVE:]))
        return cast(KernelLimits, fixed)

    return limits_of_zone


def limit_finder(zones: tuple[Zone, ...], args: tuple[Format, ...], fmt: Format) -> Kernel:
    """A helper that gives one result's limits at an input. Without zones, they are those given."""
    decoders = tuple(map(decoder, args))
    last_first = tuple((_holder(zone), _zone_limits(zone, fmt)) for zone in reversed(zones))
    elsewhere = _zone_limits(Zone("none"), fmt)

    @helper
    def limits_at(patterns: tuple[u64, ...], given: KernelLimits) -> Any:
        if not zones:
            return given
        values = tuple(f64(decode(word)) for decode, word in zip(decoders, patterns, strict=True))
        limits = elsewhere(values)
        for holds, limits_of_zone in last_first:
            own, inside = limits_of_zone(values), holds(values)
            numbers = own[:EITHER_NEIGHBOUR] if inside else limits[:EITHER_NEIGHBOUR]
            flags = (either(inside, own[n], limits[n]) for n in (EITHER_NEIGHBOUR, UNDEFINED))
            limits = (*numbers, *flags)
        return limits

    return limits_at
