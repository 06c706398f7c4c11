"""A short form of the rules, for f32 results that are far off, under rounding to nearest.

It takes errors of any size and mismatches, which no quick score can hold, at a third of the cost
of the full rules. It leaves to them, as DOUBT, whatever is near a boundary of any kind.
"""

import math
from fractions import Fraction
from typing import TypeAlias

from ulpcheck.formats import F32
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
from ulpcheck.language import Bool, bits, f32, f64, from_bits, helper, i32, i64, isnan, rint, u32
from ulpcheck.screen.formulas.estimate import Estimate
from ulpcheck.screen.formulas.model import Kernel
from ulpcheck.screen.values import SCORE_RANGE, SCORE_SHIFTER, clamp, power_of_two

# Errors below the first surely pass and those above the second surely fail; then the same in steps.
RoughLimits: TypeAlias = tuple[f64, f64, u32, u32]

_MAX_RADIUS = 2.0**-20  # In ULP.
_MAX_SCALE = i64(900)  # A value near 1 with a scale past this is far outside f32 either way.
_BOTTOM = 2.0**F32.fraction_bits
_OVERFLOW = 2.0 ** (F32.emax + 1)
_MAGNITUDE = F32.sign_bit - 1


def applies(rules: Rules) -> bool:
    return rules.rounding == "nearest" and rules.overflow == "default"


def rough_limits(limits: Thresholds) -> tuple[float, float, int, int]:
    ulp = limits.effective_ulp
    limit = math.inf if ulp is None else float(min(ulp, Fraction(2) ** 400))
    steps = F32.mask if limits.steps is None else min(limits.steps, F32.mask)
    passing, failing = limit * (1 - 2.0**-30) - 2.0**-16, limit * (1 + 2.0**-30) + 2.0**-16
    if limits == Thresholds(limits.ulp, limits.steps):
        return passing, failing, steps, steps
    return passing, math.inf, steps, F32.mask  # Another clause may excuse what misses these.


@helper
def ordinal(pattern: u32) -> i32:
    size = i32(pattern & _MAGNITUDE)
    return -size if i32(pattern) < 0 else size


def rough_rule(rules: Rules) -> Kernel:
    @helper
    def rule(got: u32, estimate: Estimate, limits: RoughLimits) -> tuple[i32, f64, u32]:
        """The code, the error and the steps."""
        high, low, radius, scale = estimate
        factor = power_of_two(clamp(scale, -_MAX_SCALE, _MAX_SCALE))
        total = high - (0.0 - low)
        tail = (low - (total - high)) * factor if abs(high) < math.inf else f64(0.0)
        exact = total * factor
        just_below = (bits(exact) << 12) == 0 and (tail < 0 if exact > 0 else tail > 0)
        field = i64((bits(exact) >> 52) & 0x7FF) - i64(just_below)
        per_ulp = power_of_two((1023 + F32.fraction_bits) - max(field, i64(1023 + F32.emin)))
        size, tail, blur = exact * per_ulp, tail * per_ulp, radius * factor * per_ulp

        error = (f64(from_bits(got)) * per_ulp - size) - tail
        error = (error + SCORE_SHIFTER) - SCORE_SHIFTER if abs(error) < SCORE_RANGE else error
        lean = -tail if exact < 0 else tail
        edge = min(abs((abs(size) - _BOTTOM) + lean), abs((abs(size) - 2 * _BOTTOM) + lean))
        unsure = blur > _MAX_RADIUS or edge < blur or abs(high) < 2 * radius
        unsure = unsure or abs(size - rint(size)) > 0.5 - 2 * _MAX_RADIUS
        unsure = unsure or abs(exact) > _OVERFLOW * (1 - 2.0**-19)  # The overflow band.
        ordinary = abs(exact) < _OVERFLOW * (1 + 2.0**-30)
        doubt = (unsure and ordinary) or radius > abs(high) * 2.0**-31 + 2.0**-1010
        doubt = doubt or (abs(scale) > _MAX_SCALE and (bits(high) >> 52) & 0x7FF != 1023)

        want = bits(f32(exact))
        own, wanted = ordinal(got), ordinal(want)
        steps = u32(max(own, wanted) - min(own, wanted))
        code = i32(COMPARED) if steps == 0 else i32(COMPARED | MISROUNDED)
        over = abs(error) > limits[1] or steps > limits[3]
        passes = abs(error) < limits[0] and steps <= limits[2]
        code = code | OVER_LIMIT if over else code if passes else i32(DOUBT)
        code = i32(ZERO_SIGN) if steps == 0 and got != want else code
        if rules.ftz:
            code = i32(DOUBT) if own == 0 and abs(wanted) <= F32.min_normal_bits else code
        measured: Bool = ordinary and (got & _MAGNITUDE) < F32.overflow_bits
        code = code if measured else i32(COMPARED) if got == want else i32(INF)
        got_nan, want_nan = (got & _MAGNITUDE) > F32.overflow_bits, isnan(exact)
        code = i32(NAN) if got_nan != want_nan else i32(COMPARED) if got_nan else code
        code = i32(DOUBT) if doubt else code
        measured = measured and not doubt and code != DOUBT
        return code, (error if measured else f64(0.0)), (steps if measured else u32(0))

    return rule
