"""Limits that depend on the input, for the plain cases. The exact judge has the last word."""

import math
from collections.abc import Sequence

from ulpcheck.formats import FloatFormat, Format
from ulpcheck.judge.kernels.rules import Verdict
from ulpcheck.judge.verdict import DOUBT, OVER_LIMIT
from ulpcheck.language import Array, Bool, bits, f64, helper, i64, isfinite, u64
from ulpcheck.options.zones import Zone
from ulpcheck.screen.formulas.estimate import Estimate
from ulpcheck.screen.formulas.model import Kernel
from ulpcheck.screen.values import decoder

_BLUR = 2.0**-14  # Of a limit, and of one ULP. Nearer than this, the CPU decides.


def _holder(zone: Zone) -> Kernel:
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
        return inside

    return holds


def _measurer(zone: Zone, fmt: FloatFormat) -> Kernel:
    decode, measure = decoder(fmt), zone.measure
    base, growth = float(zone.limit), float(zone.growth)

    @helper
    def compare(first: f64, got: u64, estimate: Estimate, verdict: Verdict) -> tuple[Bool, Bool]:
        """Whether the result is surely within its limit, and whether it is surely beyond it."""
        high, low, radius, scale = estimate
        limit = base + growth * (abs(first) if isfinite(first) else f64(0.0))
        error, steps = abs(verdict[1]), f64(verdict[2])
        if measure == "none":
            return True, False
        if measure == "steps":
            blur = limit * _BLUR if growth else f64(0.0)
            return steps <= limit - blur, steps > limit + blur
        if measure == "ulp":
            blur, is_power = (limit + 1.0) * _BLUR, bits(high + low) << 12 == 0
            return error < limit - blur and not is_power, error > limit + blur
        if measure == "neighbour":
            below_power = (got + 1) & (fmt.min_normal_bits - 1) == 0
            return steps <= 1 and error < 1 - _BLUR and not below_power, steps > 1
        gap = abs((decode(got) - high) - low)
        blur = 2.0 * radius + (limit + abs(low)) * _BLUR
        return scale == 0 and gap < limit - blur, scale == 0 and gap > limit + blur

    return compare


def zone_rule(zones: Sequence[Zone], args: Sequence[Format], fmt: Format, stride: int) -> Kernel:
    """A helper that gives a new code to a result which missed the zones' common floor."""
    decoders = tuple(enumerate(map(decoder, args)))
    is_float = isinstance(fmt, FloatFormat)
    tests = tuple((_holder(z), _measurer(z, fmt)) for z in zones if isinstance(fmt, FloatFormat))

    @helper
    def recode(
        words: Array[u64], reading: int, got: u64, estimate: object, verdict: Verdict
    ) -> i64:
        if not is_float:
            return i64(DOUBT)
        values = tuple(f64(decode(words[n * stride + reading])) for n, decode in decoders)
        for holds, compare in tests:
            if holds(values):
                within, beyond = compare(values[0], got, estimate, verdict)
                return verdict[0] & ~OVER_LIMIT if within else verdict[0] if beyond else i64(DOUBT)
        return verdict[0] & ~OVER_LIMIT

    return recode
