"""A shortcut past the rules for f32 results with errors of any size.

It serves exact values that are finite and clear of every boundary, at a fifth of the cost of the
rules, and leaves all else to them as DOUBT.

The exact value's offset from the nearest float is known to 2^-20 ULP by the radius, 2^-29 by the
sum high + low, and 2^-25 by the score that carries it. So a margin of 2^-19 holds all three. An
error has the radius and two roundings, for which 2^-40 of itself is added to the margin.
"""

from typing import Any, TypeAlias

from ulpcheck.formats import F32
from ulpcheck.judge.kernels.limits import ABSOLUTE, MOST_STEPS, RELATIVE, STEPS, ULP, KernelLimits
from ulpcheck.judge.kernels.scores import HALF, MAX_RADIUS, ONE, binade_of, per_ulp_in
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
from ulpcheck.language import Bool, bits, f32, f64, fma, from_bits, helper, i32, rint, u32, u64
from ulpcheck.screen.formulas.estimate import Estimate
from ulpcheck.screen.formulas.model import Kernel
from ulpcheck.screen.values import SCORE_RANGE, SCORE_SHIFTER

# The code, the signed error and the steps; then 1 / ULP, and the exact value's size in ULPs. The
# error and the steps mean something only if the outcome is COMPARED.
ShortVerdict: TypeAlias = tuple[i32, f64, u32, f64, f64]

_MAX_RADIUS = MAX_RADIUS[F32]
_MARGIN = 2 * _MAX_RADIUS
_NEAR = int(_MARGIN * ONE)  # The same, as a score.
LEAST_NORMAL_SIZE = 2.0**F32.fraction_bits
_MAGNITUDE = F32.sign_bit - 1
_CLEAR_OF_OVERFLOW = F32.max_bits - 64
# What doubles find is summed in one of them, as narrowing each vector is slow. As a score, that sum
# has these flags, and below them 1 plus the exact value's offset from the nearest float.
_VAGUE, _INEXACT, _MAY_EXCEED, _EXCEEDS, _MAY_STRAY, _STRAYS = (2 * ONE << n for n in range(6))


@helper
def _flagged(found: Any, flag: int, holds: Bool) -> Any:
    if type(found) is u32:
        return found | (u32(flag) if holds else u32(0))
    return found + (f64(flag / ONE) if holds else f64(0.0))


def _limit_tester(thresholds: Thresholds) -> tuple[Kernel, Kernel]:
    measures = {zone.measure for zone in thresholds.zones}
    has_ulp = "ulp" in measures if measures else thresholds.effective_ulp is not None
    has_relative = thresholds.relative is not None
    tolerant = has_relative or "absolute" in measures or thresholds.absolute is not None

    @helper
    def flag_limits(found: Any, limits: KernelLimits, error: f64, size: f64, per_ulp: f64) -> Any:
        """Whether an error exceeds the limit in ULP, and whether it strays from the tolerance."""
        least, most = fma(error, 1 - 2.0**-40, -_MARGIN), fma(error, 1 + 2.0**-40, _MARGIN)
        tolerance = limits[ABSOLUTE] * per_ulp
        if has_ulp:
            found = _flagged(found, _MAY_EXCEED, most >= limits[ULP])
            found = _flagged(found, _EXCEEDS, least > limits[ULP])
        if has_relative:
            tolerance = max(tolerance, limits[RELATIVE] * max(size, f64(LEAST_NORMAL_SIZE)))
        found = _flagged(found, _MAY_STRAY, not tolerant or most >= tolerance)
        return _flagged(found, _STRAYS, not tolerant or least > tolerance)

    @helper
    def hold_to(limits: KernelLimits, flags: u32, steps: u32) -> tuple[Bool, Bool]:
        """Whether a result may fail, and whether it surely does."""
        flags |= u32(_MAY_EXCEED) if steps > u32(min(limits[STEPS], u64(F32.mask))) else u32(0)
        flags |= u32(_EXCEEDS) if steps > u32(min(limits[MOST_STEPS], u64(F32.mask))) else u32(0)
        return ~flags & (_MAY_EXCEED | _MAY_STRAY) == 0, ~flags & (_EXCEEDS | _STRAYS) == 0

    return flag_limits, hold_to


def short_judge(rules: Rules, on_gpu: bool = False) -> Kernel:
    """`on_gpu`, a mismatch or a missed limit is left as DOUBT too, which saves steps.

    The flags are then kept in an integer, which a compiler can see through.
    """
    nearest, up, down = (rules.rounding == mode for mode in ("nearest", "up", "down"))
    gated, ftz = rules.thresholds != Thresholds(), rules.ftz
    flag_limits, hold_to = _limit_tester(rules.thresholds)
    measures = {zone.measure for zone in rules.thresholds.zones}
    has_neighbour, gap_below = "neighbour" in measures, "ulp" in measures

    @helper
    def judge_shortly(got: u32, estimate: Estimate, limits: KernelLimits) -> ShortVerdict:
        high, low, radius, scale = estimate
        exact = high - (0.0 - low)
        per_ulp = per_ulp_in(binade_of(exact))
        size, error = abs(exact) * per_ulp, ((f64(from_bits(got)) - high) - low) * per_ulp
        offset, inexact = size - rint(size), radius != 0 or low != 0
        shifted = offset + (SCORE_SHIFTER + 1)
        found: Any = u32(bits(shifted)) & (2 * ONE - 1) if on_gpu else shifted
        if not nearest:  # The side of a float may be lost in a score.
            inexact = inexact or offset != 0
        vague = radius * per_ulp > _MAX_RADIUS or (scale != 0 and high != 0)
        found = _flagged(_flagged(found, _VAGUE, vague), _INEXACT, inexact)
        if gated:
            found = flag_limits(found, limits, abs(error), size, per_ulp)
        error = (error + SCORE_SHIFTER) - SCORE_SHIFTER if abs(error) < SCORE_RANGE else error

        flags, rounded = u32(found if on_gpu else bits(found)), bits(f32(exact))
        want, magnitude = i32(rounded & _MAGNITUDE), i32(got & _MAGNITUDE)
        fraction = i32(flags & (2 * ONE - 1)) - ONE
        at_power = want & (F32.min_normal_bits - 1) == 0 and abs(fraction) <= _NEAR
        doubt = flags & _VAGUE != 0 or want > _CLEAR_OF_OVERFLOW
        if nearest:
            near = at_power or abs(fraction) >= HALF - _NEAR
        else:
            near = abs(fraction) <= _NEAR
            outward = (up and i32(rounded) >= 0) or (down and i32(rounded) < 0)
            want += i32(fraction > 0 and outward) - i32(fraction < 0 and not outward)
        doubt = doubt or (near and flags & _INEXACT != 0) or (gap_below and at_power)
        opposite = i32(got ^ rounded) < 0
        steps = u32(magnitude + want if opposite else abs(magnitude - want))

        code = i32(COMPARED) if steps == 0 else i32(COMPARED | MISROUNDED)
        measured = magnitude <= F32.max_bits and not (steps == 0 and opposite)
        if gated:
            may_fail, fails = hold_to(limits, flags, steps)
            fails = fails and not on_gpu
            code |= i32(OVER_LIMIT) if fails else i32(0)
            doubt = doubt or (measured and may_fail and not fails) or (has_neighbour and steps == 1)
        doubt = doubt or (ftz and magnitude == 0 and 0 < want <= F32.min_normal_bits)
        if on_gpu:
            return i32(DOUBT) if doubt or not measured else code, error, steps, per_ulp, size
        mismatch = i32(NAN) if magnitude > F32.overflow_bits else i32(INF)
        code = code if measured else i32(ZERO_SIGN) if magnitude == 0 else mismatch
        return i32(DOUBT) if doubt else code, error, steps, per_ulp, size

    return judge_shortly
