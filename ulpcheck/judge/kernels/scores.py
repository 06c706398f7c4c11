"""Scores: a shortcut past the rules for results that are plainly ordinary.

A score is the signed error in units of 2^-SCORE_BITS ULP, in 32 bits. A result that is near a
rounding boundary, a power of two or a limit, or that is special or far off, is scored TROUBLE.
"""

from typing import Any

from ulpcheck.formats import F32, F64, FloatFormat
from ulpcheck.judge.kernels.limits import STEPS, ULP, KernelLimits
from ulpcheck.judge.kernels.rules import Verdict
from ulpcheck.judge.kernels.sizes import single_rank
from ulpcheck.judge.verdict import COMPARED, MISROUNDED, Rules
from ulpcheck.language import Index, bits, f32, f64, fma, from_bits, helper, i32, i64, u32, u64
from ulpcheck.screen.formulas.estimate import Estimate
from ulpcheck.screen.formulas.model import Kernel
from ulpcheck.screen.values import SCORE_BITS, SCORE_RANGE, SCORE_SHIFTER

TROUBLE = -(1 << 31)
ONE = 1 << SCORE_BITS
HALF = ONE >> 1
CLEARANCE = 2 * int(SCORE_RANGE)  # In floats. An error that a score can hold crosses fewer.

# In ULP. With the rounding of a score, such a radius is well within the margin.
MAX_RADIUS = {F32: 2.0**-20, F64: 3 * 2.0**-19}
_MARGINS = {F32: ONE >> 19, F64: ONE >> 17}

_EXPONENT_MASK = 0x7FF << 52
_LEAST_BINADE = (1023 + F32.emin) << 52
_RECIPROCAL_ULP = (2 * 1023 + F32.fraction_bits) << 52  # Less the bits of 2^e, gives 2^(23 - e).
_MAX_RADIUS_BITS = int(bits(f64(MAX_RADIUS[F32])))
_SIGN = 1 << 31
# Added to an error that a score can hold, this leaves the sum's upper 32 bits as they were.
_CENTRED_SHIFTER = SCORE_SHIFTER + _SIGN / ONE
_SHIFTER_TOP = int(bits(f64(_CENTRED_SHIFTER))) >> 32


@helper
def binade_of(exact: f64) -> i64:
    """The power of two that sets an f32's ULP, as a double's bits."""
    return i64(bits(max(abs(exact), f64(2.0**F32.emin))) & _EXPONENT_MASK)


@helper
def per_ulp_in(binade: Index) -> f64:
    return from_bits(_RECIPROCAL_ULP - u64(binade))


def ceiling_finder(rules: Rules) -> Kernel:
    slack = 0.5 if rules.rounding == "nearest" else 1.0

    @helper
    def score_ceiling(limits: KernelLimits) -> u32:
        """A result passes these limits if the size of its score is below this."""
        steps = f64(u32(min(limits[STEPS], u64(CLEARANCE))))
        # Under directed rounding, each score's steps are held to the limit as well.
        error = min(limits[ULP] - 2.0**-16, steps + slack, f64(SCORE_RANGE - 1))
        return u32(bits(f64(max(error, f64(0.0)) + SCORE_SHIFTER)))

    return score_ceiling


def step_counter(fmt: FloatFormat, rules: Rules) -> Kernel:
    nearest, up, down = (rules.rounding == mode for mode in ("nearest", "up", "down"))

    @helper
    def steps_of(score: i32, got: Any) -> tuple[i32, i32]:
        """The steps, and a position that is a multiple of ONE wherever they change."""
        if nearest:
            return (abs(score) + HALF) >> SCORE_BITS, abs(score) + HALF
        position = score if up or (not down and got >= fmt.sign_bit) else -score
        return abs(position >> SCORE_BITS), position

    return steps_of


def gap_scorer(fmt: FloatFormat, rules: Rules) -> Kernel:
    steps_of, margin, nearest = step_counter(fmt, rules), _MARGINS[fmt], rules.rounding == "nearest"
    score_ceiling = ceiling_finder(rules)

    @helper
    def score_gap(
        got: Any, gap: f64, per_ulp: f64, astray: u32, limits: KernelLimits, level: Any
    ) -> i32:
        """`astray` is nonzero to refuse. `level` says that no power of two is near."""
        shifted = bits(fma(gap, per_ulp, _CENTRED_SHIFTER))
        # From here on all is 32 bits wide, so a vector holds twice as many lanes.
        score = i32(u32(shifted) ^ _SIGN)
        astray |= u32(shifted >> 32) ^ _SHIFTER_TOP
        steps, position = steps_of(score, got)
        trouble = astray != 0 or u32(abs(score)) >= score_ceiling(limits)
        trouble = trouble or (position + margin) & (ONE - 2 * margin) == 0
        if not nearest:
            trouble = trouble or steps > i32(min(limits[STEPS], u64(CLEARANCE)))
        if not level:  # Steps below a power of two are half the size, so there are twice as many.
            trouble = trouble or abs(i32(got << 9) >> 9) < 3 * steps
        return i32(TROUBLE) if trouble else score

    return score_gap


def single_scorer(rules: Rules, level: bool, bounded: bool) -> Kernel:
    """A helper that scores an f32 result by its estimate.

    With `level` it is told the binade, as a double's bits. With `bounded`, the estimate is known
    to have no scale, and a radius within MAX_RADIUS.
    """
    score_gap, nearest = gap_scorer(F32, rules), rules.rounding == "nearest"

    @helper
    def score_single(got: u32, estimate: Estimate, limits: KernelLimits, binade: Index = 0) -> i32:
        high, low, radius, scale = estimate
        value, refusal, astray = f64(from_bits(got)), i64(0), u32(0)
        if not level:
            exact = high - (0.0 - low)  # In this form, compilers drop a `low` that is always 0.
            binade, refusal = binade_of(exact), i64(bits(exact) ^ bits(value))
            if not nearest:
                refusal |= (i64(bits(abs(value))) - binade) & (_LEAST_BINADE - binade)
        per_ulp = per_ulp_in(binade)
        if not bounded:
            refusal |= i64(_MAX_RADIUS_BITS - bits(radius * per_ulp))
            astray = u32(0) if high == 0 and scale < 0 else u32(scale)
        # A negative refusal makes the gap a NaN, which is quicker than narrowing it to 32 bits.
        gap = from_bits(bits((value - high) - low) | u64(refusal >> 63))
        return i32(score_gap(got, gap, per_ulp, astray, limits, level))

    return score_single


@helper
def exact_magnitude(score: i32, got: Any, fmt: Any) -> Any:
    """A pattern with the exact value's ULP: the result's, or the one below if that is nearer."""
    signs = u32(score) ^ u32(got >> (fmt.width - 32))
    return (got & (fmt.sign_bit - 1)) - type(got)(~signs >> 31)


def score_ranker(fmt: FloatFormat) -> Kernel:
    places = fmt.fraction_bits

    @helper
    def rank_score(score: i32, got: Any) -> tuple[i32, i32]:
        """The ranks of the absolute and the relative error. Both are 0 for TROUBLE."""
        magnitude = exact_magnitude(score, got, fmt)
        field, size = i32(magnitude >> places), f32(abs(score))
        ulp = max(field, i32(1)) + (fmt.emin - 1 - places)
        absolute = single_rank(size, ulp - SCORE_BITS)
        relative = single_rank(size / significand_of(magnitude), i32(-places - SCORE_BITS))
        wrong = abs(score) > 0
        return (absolute if wrong else i32(0)), (relative if wrong and field > 0 else i32(0))

    return rank_score


@helper
def significand_of(pattern: Any) -> f32:
    """Of a normal f32 or f64, cut to 24 bits: from 1 to under 2."""
    leading = u32(pattern >> 29) if type(pattern) is u64 else u32(pattern)
    return from_bits((leading & 0x7FFFFF) | 0x3F800000)


def score_first(rule: Kernel, rules: Rules) -> Kernel:
    """A helper that gives the same verdict as `rule`, but tries a score first."""
    score_single = single_scorer(rules, level=False, bounded=False)
    steps_of, rank_score = step_counter(F32, rules), score_ranker(F32)

    @helper
    def rule_or_score(got: u64, estimate: Estimate, binade: i64, limits: KernelLimits) -> Verdict:
        score = score_single(u32(got), estimate, limits)
        if score == TROUBLE:
            verdict: Verdict = rule(got, estimate, binade, limits)
            return verdict
        steps, (absolute, relative) = steps_of(score, u32(got))[0], rank_score(score, u32(got))
        code = i64(COMPARED) if steps == 0 else i64(COMPARED | MISROUNDED)
        return code, f64(score) * (1 / ONE), u64(steps), i64(absolute), i64(relative)

    return rule_or_score
