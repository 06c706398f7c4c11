"""The compiled form of `rules.is_excused`: what a profile's source allows, and C does not."""

import math
from typing import Any

from ulpcheck.formats import FloatFormat
from ulpcheck.functions.model import SHADERS
from ulpcheck.judge.kernels.limits import ULP, ULP_SLACK, UNDEFINED, KernelLimits
from ulpcheck.judge.verdict import COMPARED, DOUBT, OUTCOME, OVER_LIMIT, ZERO_SIGN, Rules
from ulpcheck.language import f64, helper, i64, u64
from ulpcheck.screen.formulas.estimate import Estimate
from ulpcheck.screen.formulas.model import Kernel


def with_excuses(strict_rule: Kernel, in_ulps: Kernel, fmt: FloatFormat, rules: Rules) -> Kernel:
    if not rules.ignores_flushed_sign:
        return strict_rule
    is_shader, is_wgsl = rules.dialect in SHADERS, rules.dialect == "wgsl"
    largest = float(fmt.split(fmt.max_bits)[0])  # In ULPs.

    @helper
    def rule(got: u64, estimate: Estimate, least_binade: i64, limits: KernelLimits) -> Any:
        verdict = strict_rule(got, estimate, least_binade, limits)
        code, high = verdict[0], estimate[0]
        is_fault = (code & OVER_LIMIT) != 0 or (code & OUTCOME) > COMPARED
        excused = (code & OUTCOME) == ZERO_SIGN and (is_shader or high != 0)
        doubt = (code & OUTCOME) == DOUBT
        if is_shader:
            size, tail, blur, binade, _ = in_ulps(estimate)
            allowance = limits[ULP] if limits[ULP] < math.inf else f64(0.0)
            excess = ((size - largest) + allowance) + tail
            magnitude = got & (fmt.sign_bit - 1)
            at_the_end = magnitude - fmt.max_bits <= 1 and (got != magnitude) == (high < 0)
            may_overflow = binade == fmt.emax and (is_wgsl or at_the_end)
            excused = excused or limits[UNDEFINED] or not abs(high) < math.inf
            unsure = abs(excess) < blur + limits[ULP_SLACK] + allowance * 2.0**-50
            doubt = doubt or (is_fault and may_overflow and unsure and not excused)
            excused = excused or (may_overflow and excess > 0)
        excused_code = code & ~OVER_LIMIT if (code & OUTCOME) == COMPARED else i64(COMPARED)
        code = i64(DOUBT) if doubt else excused_code if is_fault and excused else code
        return (code, *verdict[1:])

    return rule
