"""Which exception flags C23's Annex F requires for an input, and which it allows.

Invalid and divide-by-zero follow from the exact value. Overflow and underflow also depend on the
result returned, so that a routine is not blamed twice where its error crosses a threshold.
"""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import Bits, FloatFormat, Rounding, Signature
from ulpcheck.functions import Function
from ulpcheck.judge.compiled import address
from ulpcheck.judge.verdict import OUTCOME, OVERFLOW_BAND, SKIPPED
from ulpcheck.language import (
    Array,
    Bool,
    default_backend,
    f64,
    helper,
    i32,
    i64,
    isnan,
    native,
    rint,
    u64,
)
from ulpcheck.run.checks.findings import Mask
from ulpcheck.run.checks.model import are_nan, comparable, magnitudes
from ulpcheck.run.checks.reference import DOUBT, Reference
from ulpcheck.run.job import Job
from ulpcheck.screen.estimates import load
from ulpcheck.screen.formulas.doubledouble import two_sum
from ulpcheck.screen.formulas.estimate import Estimate
from ulpcheck.screen.values import exponent_of, power_of_two
from ulpcheck.targets.native_flags import DIVIDE_BY_ZERO, INVALID, OVERFLOW, UNDERFLOW

# A demand holds the required flags, then the allowed ones above them. It is negative where
# the exact value is unknown, and then allows anything.
Demands: TypeAlias = NDArray[np.int32]
ALL, ALLOWED_SHIFT = 15, 4
_MUST, _MAY = 1 | 1 << ALLOWED_SHIFT, 1 << ALLOWED_SHIFT  # Multiply a flag by these.

# They raise invalid where the integer is out of range, and nothing else.
CONVERSIONS = ("lrint", "llrint", "lround", "llround", "ilogb")
# F.3 binds these to IEEE 754's operations, which raise no underflow for an exact result.
_OPERATIONS = (
    *("add", "sub", "mul", "div", "fma", "sqrt", "remainder", "remquo"),
    *("ldexp", "scalbn", "scalbln", "fabs", "copysign", "fmax", "fmin"),
)
_QUIET = ("fabs", "copysign")  # Not even a signalling NaN makes them raise invalid.

# Exponents of the least ULP and of the top binade's; the least normal pattern and the largest
# finite one; and the significand of the latter.
_Layout: TypeAlias = tuple[i64, i64, u64, u64, f64]
# Whether rounding is to nearest; if not, whether away from zero; and whether IEEE 754 binds.
_Manner: TypeAlias = tuple[Bool, Bool, Bool]


@helper
def _in_units(estimate: Estimate, exponent: i64) -> tuple[f64, f64, f64]:
    """|y| / 2^exponent as a double, a tail and a radius. Far from 1, only the side is kept."""
    high, low, radius, scale = estimate
    size, tail = two_sum(abs(high), -low if high < 0 else low)
    own = exponent_of(size)
    place = min(max(own + scale - exponent, i64(-100)), i64(100))
    factor = power_of_two(place - own)
    return size * factor, tail * factor, radius * factor


@helper
def _overflow(estimate: Estimate, got: u64, layout: _Layout, manner: _Manner) -> i32:
    _, top_unit, _, largest, significand = layout
    nearest, away, is_operation = manner
    size, tail, blur = _in_units(estimate, top_unit)
    excess = size - significand
    threshold = f64(0.5) if nearest else f64(0.0) if away else f64(1.0)
    past, far_past = (excess - threshold) + tail, (excess - 1.0) + tail
    if min(abs(past), abs(far_past)) < blur:
        return i32(DOUBT)
    # A tie goes to the even neighbour, which only in E4M3 is the finite one.
    tie_overflows = (largest & 1) == 1 if nearest else not away
    overflows = past > 0 or (past == 0 and tie_overflows)
    if far_past >= 0 or (overflows and got > largest):
        return i32(OVERFLOW * _MUST)
    claimed = got > largest or (got == largest and not nearest and not away)
    excused = claimed and excess >= -OVERFLOW_BAND and not is_operation
    return i32(OVERFLOW * _MAY) if overflows or excused else i32(0)


@helper
def _underflow(estimate: Estimate, got: u64, layout: _Layout, manner: _Manner, ftz: Bool) -> i32:
    least_unit, _, least_normal, _, _ = layout
    nearest, away, is_operation = manner
    size, tail, blur = _in_units(estimate, least_unit)
    excess = size - f64(least_normal)
    looks_tiny = got < least_normal or (got == least_normal and not is_operation)
    if abs(excess + tail) < blur:
        return i32(DOUBT)
    if excess + tail >= 0:
        return i32(UNDERFLOW * _MAY) if looks_tiny else i32(0)
    # Tiny before rounding. It is still tiny after, at full precision, if it lies below this.
    margin = f64(0.25) if nearest else f64(0.5) if away else f64(0.0)
    after, fraction = (excess + margin) + tail, (size - rint(size)) + tail
    if min(abs(after), abs(fraction)) < blur:
        return i32(DOUBT)
    if fraction == 0:
        spotless = is_operation and size == f64(got) and not ftz
        return i32(0) if spotless else i32(UNDERFLOW * _MAY)
    tiny_after = after < 0 or (after == 0 and away)
    due = tiny_after and (got < least_normal or (got == least_normal and is_operation))
    return i32(UNDERFLOW * _MUST) if due else i32(UNDERFLOW * _MAY)


@helper
def _demand(estimate: Estimate, got: u64, layout: _Layout, manner: _Manner, ftz: Bool) -> i32:
    high, _, radius, scale = estimate
    if radius == math.inf or (high == 0 and radius > 0):
        return i32(DOUBT)
    if isnan(high):
        return i32(INVALID * _MUST)
    if abs(high) == math.inf:
        return i32(DIVIDE_BY_ZERO * _MUST)
    if high == 0:
        return i32(0)
    exponent = exponent_of(abs(high)) + scale
    if exponent >= layout[1] - 1:
        return _overflow(estimate, got, layout, manner)
    if exponent <= layout[0] + 54 or got <= layout[2]:
        return _underflow(estimate, got, layout, manner, ftz)
    return i32(0)


@helper
def _demand_all(
    count: i64,
    estimates: Array[f64],
    got: Array[u64],
    demands: Array[i32],
    layout: _Layout,
    directions: tuple[Bool, Bool],
    is_operation: Bool,
    ftz: Bool,
) -> None:
    up, down = directions[0], directions[1]
    for i in range(count):
        estimate = load(estimates, i)
        away = down if estimate[0] < 0 else up
        manner = (up and down, away and not (up and down), is_operation)
        demands[i] = _demand(estimate, got[i], layout, manner, ftz)


# Whether a mode may round a positive value up, and a negative one down.
_DIRECTIONS: dict[Rounding, tuple[bool, bool]] = {
    "nearest": (True, True),
    "up": (True, False),
    "down": (False, True),
    "zero": (False, False),
}


def _where(mask: Mask, demand: int) -> Demands:
    return mask.astype(np.int32) * np.int32(demand)


class AnnexF:
    def __init__(self, job: Job, function: Function) -> None:
        self._signature: Signature = job.signature
        self._rules = job.rules
        self._name = "" if function.source else function.name
        self._reference = Reference(job, function)
        self._kernel: Any = native(_demand_all, default_backend())

    def demands(self, args: Sequence[Bits], got: Sequence[Bits]) -> Demands:
        if self._name in CONVERSIONS:
            codes = self._reference.judge.verdicts(args, got).codes
            return _where((codes & OUTCOME) == SKIPPED, INVALID * _MUST)
        floats = [
            (column, fmt)
            for column, fmt in zip(args, self._signature.args, strict=True)
            if isinstance(fmt, FloatFormat)
        ]
        count = len(args[0])
        has_nan, all_finite = np.zeros(count, bool), np.ones(count, bool)
        for column, fmt in floats:
            has_nan |= are_nan(column, fmt)
            all_finite &= magnitudes(column, fmt) <= fmt.max_bits
        if self._name == "nextafter":
            demands = self._of_nextafter(args, got[0])
        else:
            demands = np.zeros(count, np.int32)
            for place, own in enumerate(self._signature.results):
                if isinstance(own, FloatFormat):
                    demands |= self._of_result(args, got[place], own, place, has_nan)
        if not all_finite.all():
            demands[~all_finite & (demands == DIVIDE_BY_ZERO * _MUST)] = 0
            demands[has_nan] = 0
            demands |= self._left_open(floats)
        return demands

    def _of_result(
        self, args: Sequence[Bits], got: Bits, fmt: FloatFormat, place: int, ignored: Mask
    ) -> Demands:
        sizes = magnitudes(got, fmt)
        significand, top_unit = fmt.split(fmt.max_bits)
        layout = fmt.split(1)[1], top_unit, fmt.min_normal_bits, fmt.max_bits, significand
        manner = *_DIRECTIONS[self._rules.rounding], self._name in _OPERATIONS, self._rules.ftz

        def rule(lanes: Any, estimates: Sequence[int], demands: Demands) -> None:
            wide = sizes[lanes].astype(np.uint64)
            self._kernel(len(wide), estimates[0], address(wide), address(demands), *layout, *manner)

        demands = self._reference.decide(rule, place, args, ignored=ignored)
        demands[demands == DOUBT] |= ALL * _MAY
        return demands

    def _of_nextafter(self, args: Sequence[Bits], got: Bits) -> Demands:
        """F.10.8.3: its results are exact, yet it signals a step to infinity or to a tiny value."""
        fmt = self._signature.results[0]
        assert isinstance(fmt, FloatFormat)
        sizes = magnitudes(got, fmt)
        stepped = comparable(args[0], fmt) != comparable(args[1], fmt)
        overflows = (sizes > fmt.max_bits) & (magnitudes(args[0], fmt) <= fmt.max_bits)
        underflows = stepped & (sizes < fmt.min_normal_bits)
        return _where(overflows, OVERFLOW * _MUST) | _where(underflows, UNDERFLOW * _MUST)

    def _left_open(self, floats: Sequence[tuple[Bits, FloatFormat]]) -> Demands:
        """What Annex F leaves to the implementation where an argument is not finite."""
        optional = np.zeros(len(floats[0][0]), np.int32)
        if self._name not in _QUIET:  # F.2.1 does not require support for signalling NaNs.
            for column, fmt in floats:
                quiet_bit = fmt.dtype.type(fmt.min_normal_bits >> 1)
                optional[are_nan(column, fmt) & (column & quiet_bit == 0)] = INVALID * _MAY
        if self._name in ("fma", "pow"):
            x, y = (comparable(*argument) for argument in floats[:2])
            if self._name == "fma":  # Infinity times zero, with a NaN to add.
                optional[(np.isinf(x) & (y == 0)) | (np.isinf(y) & (x == 0))] |= INVALID * _MAY
            else:  # C17 allows this one, and libraries follow it.
                optional[(x == 0) & (y == -math.inf)] |= DIVIDE_BY_ZERO * _MAY
        return optional
