"""The limits that hold over a whole span of consecutive inputs."""

from typing import Any, cast

from ulpcheck.formats import FloatFormat, Format
from ulpcheck.judge.kernels.limits import (
    ABSOLUTE,
    NO_STEP_LIMIT,
    RELATIVE,
    STEPS,
    ULP,
    KernelLimits,
    limit_finder,
)
from ulpcheck.judge.kernels.scores import CLEARANCE
from ulpcheck.judge.kernels.verdicts import Setup
from ulpcheck.language import Bool, f64, helper, i64, u32, u64
from ulpcheck.screen.formulas.model import Kernel
from ulpcheck.screen.values import decoder, power_of_two


def zone_tester(setup: Setup) -> Kernel:
    """A helper that says whether no zone ends between two patterns of one sign and binade."""
    spans = [span for zone in setup.rules.thresholds.zones for span in zone.spans]
    zone_ends = tuple(sorted({abs(end) for span in spans for end in (span.low, span.high) if end}))
    decode = decoder(setup.signature.args[0])

    @helper
    def in_one_zone(first: u64, last: u64) -> Bool:
        alike = True
        for zone_end in zone_ends:
            alike = alike and not abs(decode(first)) <= zone_end <= abs(decode(last))
        return alike

    return in_one_zone


def has_uneven_limits(setup: Setup) -> bool:
    """A zone of fractions may hold any input, and an inherited limit rises and falls like a saw."""
    zones = setup.rules.thresholds.zones
    return any(own.inherits or any(s.fraction is not None for s in own.spans) for own in zones)


def _tolerance_finder(fmt: FloatFormat) -> Kernel:
    places, word = fmt.fraction_bits, u32 if fmt.width == 32 else u64

    @helper
    def tolerance_in_ulps(span: Any, got: Any, limits: KernelLimits) -> f64:
        """At most the tolerance of any lane that has a score.

        Such a lane's exact value is within CLEARANCE floats of its result, which bounds its ULP. A
        relative tolerance is that share of at least 2^places ULP. A score's ceiling leaves room for
        the rounding of a tolerance to a double.
        """
        (_, begin, count), largest = span, word(0)
        for i in range(begin, begin + count):
            largest = max(largest, got[i] & (fmt.sign_bit - 1))
        field = i64(min(largest + CLEARANCE, word(fmt.max_bits)) >> places)
        exponent = max(max(field, i64(1)) + (fmt.emin - 1 - places), i64(-1022))
        return max(limits[ABSOLUTE] * power_of_two(-exponent), limits[RELATIVE] * 2.0**places)

    return tolerance_in_ulps


def score_limiter(setup: Setup, fmt: Format) -> Kernel:
    """A helper that gives the widest limits in ULP and steps that one result's scores may use.

    The given limits are the floor of all zones, and scores ignore a tolerance. With those alone,
    every misrounded result under a profile's absolute clause would be left to slower ways.
    """
    thresholds, in_one_zone = setup.rules.thresholds, zone_tester(setup)
    find_limits = limit_finder(thresholds.zones, setup.signature.args, fmt)
    by_zone = bool(thresholds.zones) and not has_uneven_limits(setup)
    is_tolerant = thresholds.absolute is not None or thresholds.relative is not None
    is_tolerant |= by_zone and any(zone.measure == "absolute" for zone in thresholds.zones)
    tolerance_of = _tolerance_finder(fmt) if is_tolerant and isinstance(fmt, FloatFormat) else None

    @helper
    def limits_of_scores(span: Any, got: Any, given: KernelLimits) -> KernelLimits:
        (first, begin, count), limits = span, given
        least = first + u64(begin)
        if by_zone and in_one_zone(least, least + u64(count - 1)):
            limits = find_limits((least,), given)  # A limit that grows is least at the first input.
        if tolerance_of is not None:
            tolerance, unlimited = tolerance_of(span, got, limits), u64(NO_STEP_LIMIT)
            if tolerance > min(limits[ULP], f64(limits[STEPS]) + 1.0):
                widened = tolerance, f64(0.0), unlimited, unlimited, *limits[ABSOLUTE:]
                limits = cast(KernelLimits, widened)
        return limits

    return limits_of_scores
