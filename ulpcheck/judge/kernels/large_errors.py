"""A shortcut past the rules for f32 results with errors of any size.

It serves exact values that are finite and clear of every boundary, at a fifth of the cost of the
rules, and leaves all else to them as DOUBT.
"""

from ulpcheck.formats import F32
from ulpcheck.judge.kernels.limits import ABSOLUTE, MOST_STEPS, RELATIVE, STEPS, ULP, KernelLimits
from ulpcheck.judge.kernels.rules import Verdict
from ulpcheck.judge.kernels.scores import MAX_RADIUS, binade_of, per_ulp_in
from ulpcheck.judge.kernels.sizes import rank
from ulpcheck.judge.verdict import (
    COMPARED,
    DOUBT,
    INF,
    MISROUNDED,
    NAN,
    OVER_LIMIT,
    ZERO_SIGN,
    Rules,
    Thresholds,
)
from ulpcheck.language import Bool, bits, f32, f64, from_bits, helper, i32, i64, rint, u32, u64
from ulpcheck.screen.formulas.estimate import Estimate
from ulpcheck.screen.formulas.model import Kernel
from ulpcheck.screen.values import SCORE_RANGE, SCORE_SHIFTER

_MAX_RADIUS = MAX_RADIUS[F32]
_MARGIN = 2 * _MAX_RADIUS
_BOTTOM = 2.0**F32.fraction_bits
_MAGNITUDE = F32.sign_bit - 1
_CLEAR_OF_OVERFLOW = F32.max_bits - 64


def _limit_tester(thresholds: Thresholds) -> Kernel:
    tolerant = not thresholds.follow_error

    @helper
    def hold_to(
        limits: KernelLimits, error: f64, steps: u32, size: f64, per_ulp: f64
    ) -> tuple[Bool, Bool]:
        """Whether a result surely passes, and whether it surely fails."""
        least, most = error * (1 - 2.0**-40) - _MARGIN, error * (1 + 2.0**-40) + _MARGIN
        passes = most < limits[ULP] and u64(steps) <= limits[STEPS]
        fails = least > limits[ULP] or u64(steps) > limits[MOST_STEPS]
        if tolerant:
            tolerance = max(limits[ABSOLUTE] * per_ulp, limits[RELATIVE] * max(size, f64(_BOTTOM)))
            passes, fails = passes or most < tolerance, fails and least > tolerance
        return passes, fails

    return hold_to


def short_rule(rules: Rules) -> Kernel:
    """It takes what `rules.float_rule` takes."""
    nearest, up, down = (rules.rounding == mode for mode in ("nearest", "up", "down"))
    gated, ftz, hold_to = (
        rules.thresholds != Thresholds(),
        rules.ftz,
        _limit_tester(rules.thresholds),
    )
    measures = {zone.measure for zone in rules.thresholds.zones}
    has_neighbour, gap_below = "neighbour" in measures, "ulp" in measures

    @helper
    def rule(word: u64, estimate: Estimate, least_binade: i64, limits: KernelLimits) -> Verdict:
        (high, low, radius, scale), got = estimate, u32(word)
        exact = high - (0.0 - low)
        per_ulp = per_ulp_in(binade_of(exact))
        size, gap = abs(exact) * per_ulp, (f64(from_bits(got)) - high) - low
        fraction, rounded = size - rint(size), bits(f32(exact))
        want, magnitude = i32(rounded & _MAGNITUDE), i32(got & _MAGNITUDE)
        at_power = want & (F32.min_normal_bits - 1) == 0 and abs(fraction) < _MARGIN

        inexact = radius != 0 or low != 0
        doubt = (
            radius * per_ulp > _MAX_RADIUS
            or (scale != 0 and high != 0)
            or want > _CLEAR_OF_OVERFLOW
        )
        if nearest:
            near = at_power or abs(fraction) > 0.5 - _MARGIN
        else:
            near = abs(fraction) < _MARGIN
            outward = (up and i32(rounded) >= 0) or (down and i32(rounded) < 0)
            want += i32(fraction > 0 and outward) - i32(fraction < 0 and not outward)
        doubt = doubt or (near and inexact) or (gap_below and at_power)
        opposite = i32(got ^ rounded) < 0
        steps = u32(magnitude + want if opposite else abs(magnitude - want))

        error, code = gap * per_ulp, i32(COMPARED) if steps == 0 else i32(COMPARED | MISROUNDED)
        measured = magnitude <= F32.max_bits and not (steps == 0 and opposite)
        if gated:
            passes, fails = hold_to(limits, abs(error), steps, size, per_ulp)
            code |= i32(OVER_LIMIT) if fails else i32(0)
            doubt = doubt or (measured and not (passes or fails)) or (has_neighbour and steps == 1)
        doubt = doubt or (ftz and magnitude == 0 and 0 < want <= F32.min_normal_bits)
        mismatch = i32(NAN) if magnitude > F32.overflow_bits else i32(INF)
        code = code if measured else i32(ZERO_SIGN) if magnitude == 0 else mismatch

        error = (error + SCORE_SHIFTER) - SCORE_SHIFTER if abs(error) < SCORE_RANGE else error
        error = error if measured else f64(0.0)
        absolute = rank(abs(error), 1023 - i64(bits(per_ulp) >> 52))
        relative = rank(abs(error) / size, 0) if size >= _BOTTOM else i64(0)
        return (
            i64(i32(DOUBT) if doubt else code),
            error,
            u64(steps if measured else u32(0)),
            i64(0) if error == 0 else absolute,
            i64(0) if error == 0 else relative,
        )

    return rule
