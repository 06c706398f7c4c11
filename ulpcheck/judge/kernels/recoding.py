"""The compiled form of `rules.rule_recoded`: a recoded result is judged in its plain twin."""

import math
from typing import Any

from ulpcheck.formats import RecodedFormat
from ulpcheck.judge.kernels.limits import KernelLimits
from ulpcheck.judge.verdict import DOUBT, NAN, SKIPPED
from ulpcheck.language import Bool, bits, f64, helper, i64, isnan, u64
from ulpcheck.screen.formulas.estimate import Estimate
from ulpcheck.screen.formulas.model import Kernel
from ulpcheck.screen.values import clamp, pattern_tester, power_of_two, recoder


@helper
def _past(estimate: Estimate, end: f64, outward: f64) -> tuple[Bool, Bool]:
    """Whether the exact value lies beyond an end of a range, and whether that is in doubt."""
    high, low, radius, scale = estimate
    # An end is 0 or within 2^±128, and `high` within 2^±800. So in `high`'s scale, an end that
    # has to be clamped is still far from it, on the same side.
    shift = clamp(-scale, -1700, 1700)
    moved = end * power_of_two(shift >> 1) * power_of_two(shift - (shift >> 1))
    excess = ((high - moved) + (f64(0.0) if isnan(low) else low)) * outward
    return excess > 0, radius > 0 and abs(excess) <= radius * (1 + 2.0**-40)


def recoded_rule(fmt: RecodedFormat, plain_rule: Kernel) -> Kernel:
    to_plain, is_pattern, sign_bit = recoder(fmt), pattern_tester(fmt), fmt.twin.sign_bit
    lowest, highest = fmt.clamps
    has_floor, has_ceiling, is_positive = lowest > -math.inf, highest < math.inf, lowest > 0

    @helper
    def rule(word: u64, estimate: Estimate, least_binade: i64, limits: KernelLimits) -> Any:
        high, _, radius, _ = estimate
        undefined: Bool = not fmt.has_nan and isnan(high)
        doubt: Bool = radius == math.inf
        if is_positive:
            undefined = high <= 0
            doubt = doubt or abs(high + estimate[1]) < radius
        if has_floor:
            below, unsure = _past(estimate, f64(lowest), f64(-1.0))
            estimate = (f64(lowest), f64(0.0), f64(0.0), i64(0)) if below else estimate
            doubt = doubt or unsure
        if has_ceiling:
            above, unsure = _past(estimate, f64(highest), f64(1.0))
            estimate = (f64(highest), f64(0.0), f64(0.0), i64(0)) if above else estimate
            doubt = doubt or unsure
        got = to_plain(word)
        if not fmt.has_negative_zero:
            got = u64(sign_bit) if got == 0 and i64(bits(estimate[0])) < 0 else got
        verdict = plain_rule(got, estimate, least_binade, limits)
        code = i64(DOUBT) if doubt else i64(SKIPPED) if undefined else i64(NAN)
        is_plain = is_pattern(word) and not doubt and not undefined
        return verdict if is_plain else (code, f64(0.0), u64(0), i64(0), i64(0))

    return rule
