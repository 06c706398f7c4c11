"""The quick path of an exhaustive f32 sweep: a 32-bit score for each ordinary input.

A score is the signed error in units of 2^-SCORE_BITS ULP. Whatever is not plainly ordinary (near
a rounding boundary or a power of two, a special value, a large error, a missed limit) is scored
TROUBLE, and goes on to the full rules. Under directed rounding the two low bits hold the steps.
"""

from fractions import Fraction
from typing import Any, TypeAlias

from ulpcheck.formats import F32, IntFormat
from ulpcheck.judge.compiled import Screen
from ulpcheck.judge.kernels.rules import float_limits, float_rule
from ulpcheck.judge.verdict import COMPARED, MISROUNDED, Rules, Thresholds
from ulpcheck.language import (
    Array,
    Index,
    bits,
    copysign,
    f64,
    fma,
    from_bits,
    helper,
    i32,
    i64,
    u32,
    u64,
)
from ulpcheck.screen.estimates import piece_evaluator, piece_finder
from ulpcheck.screen.formulas.estimate import KNOWN, Estimate
from ulpcheck.screen.formulas.model import Formula, Kernel
from ulpcheck.screen.pieces import CONSTANT, FORMULA, LINE, NARROW, PLATEAU, POLYNOMIAL, SCALE
from ulpcheck.screen.values import SCORE_BITS, SCORE_RANGE, SCORE_SHIFTER, decoder

Table: TypeAlias = tuple[Array[u64], i64, Array[f64]]  # The pieces' starts, their count, the rows.
QuickLimits: TypeAlias = tuple[f64, i32]

TROUBLE = -(1 << 31)
ONE = 1 << SCORE_BITS
HALF = ONE >> 1
STEP_MASK = 3

# A radius of at most 2^-20 ULP is, with the rounding of a score, well within the margin. A fitted
# piece has that by its tier's accuracy; a formula's radius is checked at each input.
_MAX_RADIUS_BITS = (1023 + F32.precision - NARROW.accuracy) << 52
_MARGIN = ONE >> 19
_NUDGE = 2.0**-18
_CLEARANCE = 2 * int(SCORE_RANGE)

_EXPONENT_MASK = 0x7FF << 52
_LEAST_BINADE = (1023 + F32.emin) << 52
_RECIPROCAL_ULP = (2 * 1023 + F32.fraction_bits) << 52  # Less the bits of 2^e, gives 2^(23 - e).
_SIGN = 1 << 31
# Added to an error that a score can hold, this leaves the sum's upper 32 bits as they were.
_CENTRED_SHIFTER = SCORE_SHIFTER + _SIGN / ONE
_SHIFTER_TOP = int(bits(f64(_CENTRED_SHIFTER))) >> 32


def quick_limits(limits: Thresholds, nearest: bool) -> tuple[float, int]:
    """The error and the steps up to which an input surely passes."""
    ceiling, steps = SCORE_RANGE - 1, STEP_MASK
    if (ulp := limits.effective_ulp) is not None:
        # A nudge never crosses a multiple of 2^-8 ULP, but may cross any other limit.
        margin = 2.0**-19 if (ulp * 256).denominator == 1 else 2.0**-16
        ceiling = min(ceiling, float(min(ulp, Fraction(64))) - margin)
    if limits.steps is not None:
        steps = min(steps, limits.steps)
        ceiling = min(ceiling, min(limits.steps, 64) + 0.5) if nearest else ceiling
    return ceiling, steps


@helper
def level_binade(got: Array[u32], begin: i64, end: i64) -> i64:
    """The binade, as a double's bits, that these results all lie well inside; else 0.

    An exact value within SCORE_RANGE of such a result has its sign and its ULP.
    """
    least, greatest = u32(F32.mask), u32(0)
    for i in range(begin, end):
        least, greatest = min(least, got[i]), max(greatest, got[i])
    inside = (least - _CLEARANCE) >> F32.fraction_bits == (
        greatest + _CLEARANCE
    ) >> F32.fraction_bits
    field = max(i64((least >> F32.fraction_bits) & 0xFF), i64(1))
    return _LEAST_BINADE + ((field - 1) << 52) if inside and least >= _CLEARANCE else i64(0)


def scorer(rules: Rules, level: bool = False) -> Kernel:
    """A helper that scores one result. With `level` it is told the binade, to save work."""
    nearest, up, down = (rules.rounding == mode for mode in ("nearest", "up", "down"))

    @helper
    def score(
        kind: int, got: u32, estimate: Estimate, ceiling: f64, step_limit: i32, binade: Index = 0
    ) -> i32:
        high, low, radius, scale = estimate
        if not nearest and kind != POLYNOMIAL and kind != FORMULA:
            # A rest of known sign is made just large enough to show in a score.
            least = max(abs(high), f64(2.0**F32.emin)) * (_NUDGE * 2.0**-F32.fraction_bits)
            low = copysign(least, low) if radius < abs(low) and abs(low) < least else low
        value = f64(from_bits(got))
        if not level:
            exact = high - (0.0 - low)  # In this form, compilers drop a `low` that is always 0.
            binade = max(i64(bits(exact) & _EXPONENT_MASK), i64(_LEAST_BINADE))
        per_ulp = from_bits(_RECIPROCAL_ULP - u64(binade))
        gap = value - high if kind == POLYNOMIAL else (value - high) - low
        shifted = bits(fma(gap, per_ulp, _CENTRED_SHIFTER))

        # From here on all is 32 bits wide, so a vector holds twice as many lanes.
        scored = i32(u32(shifted) ^ _SIGN)
        astray = u32(shifted >> 32) ^ _SHIFTER_TOP
        if kind == FORMULA:
            astray |= u32((_MAX_RADIUS_BITS - bits(radius * per_ulp)) >> 32) & _SIGN
            astray |= u32(0) if high == 0 and scale < 0 else u32(scale)
        if not level:
            astray |= (u32(bits(high) >> 32) ^ got) & _SIGN
            if not nearest:
                below = (i64(bits(abs(value))) - binade) & (_LEAST_BINADE - binade)
                astray |= u32(below >> 32) & _SIGN
        size = abs(scored)
        trouble = astray != 0 or u32(size) >= u32(bits(max(ceiling, f64(0.0)) + SCORE_SHIFTER))
        if nearest:
            position = size + HALF
        else:
            upward = up or (not down and i32(got) < 0)
            position = scored if upward else -scored
        steps = position >> SCORE_BITS if nearest else abs(position >> SCORE_BITS)
        trouble = trouble or (position + _MARGIN) & (ONE - 2 * _MARGIN) == 0
        if not level:
            # Steps below a power of two are half the size, so there may be twice as many.
            trouble = trouble or abs(i32(got << 9) >> 9) < 3 * steps
        if nearest:
            return i32(TROUBLE) if trouble else scored
        return i32(TROUBLE) if trouble or steps > step_limit else (scored & ~STEP_MASK) | steps

    return score


def span_scorer(screen: Screen) -> Kernel:
    """A helper that scores `count` results, from lane `begin` of a block that starts at `first`."""
    if isinstance(screen.format, IntFormat) and screen.formula:
        return _integer_scorer(screen.formula, screen.format)
    return _float_scorer(screen.formula, screen.rules)


def _float_scorer(formula: Formula | None, rules: Rules) -> Kernel:
    find_piece, evaluate = piece_finder(NARROW), piece_evaluator(NARROW, formula)
    score, score_level = scorer(rules), scorer(rules, level=True)
    rule = float_rule(F32, Rules(rules.rounding, rules.overflow, rules.ftz, Thresholds()))
    no_limits = float_limits(Thresholds())
    nearest = rules.rounding == "nearest"
    kinds = (LINE, POLYNOMIAL, PLATEAU, *([FORMULA] if formula else []))

    @helper
    def score_once(got: u32, estimate: Estimate, limits: QuickLimits) -> i32:
        """The score of a constant piece's result, by the full rules."""
        ceiling, step_limit = limits
        code, error, steps = rule(u64(got), estimate, 0, no_limits)
        allowed = u64(0) if nearest else u64(step_limit)
        ordinary = (code & ~MISROUNDED) == COMPARED and steps <= allowed and abs(error) < ceiling
        scored = i32(bits(error + SCORE_SHIFTER))
        if not nearest:
            scored = (scored & ~STEP_MASK) | i32(steps)
        return scored if ordinary else i32(TROUBLE)

    @helper
    def score_floats(
        first: u64,
        base: i64,
        count: i64,
        got: Array[u32],
        scores: Array[i32],
        limits: QuickLimits,
        table: Table,
    ) -> None:
        starts, pieces, rows = table
        begin = base
        while begin < base + count:
            found, at, middle, last = find_piece(first + u64(begin), starts, pieces, rows)
            end = min(base + count, i64(last - first) + 1)
            if found == CONSTANT:
                usual = got[begin]
                scored = score_once(usual, evaluate(CONSTANT, middle, middle, rows, at), limits)
                if (usual & 0x7FFFFFFF) > F32.overflow_bits:
                    for i in range(begin, end):
                        is_nan = (got[i] & 0x7FFFFFFF) > F32.overflow_bits
                        scores[i - base] = scored if is_nan else i32(TROUBLE)
                else:
                    for i in range(begin, end):
                        scores[i - base] = scored if got[i] == usual else i32(TROUBLE)
            elif rows[at + SCALE] != 0:
                for i in range(begin, end):
                    scores[i - base] = TROUBLE
            else:
                binade = level_binade(got, begin, end)
                for kind in kinds:
                    if found == kind and binade != 0:
                        for i in range(begin, end):
                            estimate = evaluate(kind, first + u64(i), middle, rows, at)
                            scores[i - base] = score_level(kind, got[i], estimate, *limits, binade)
                    elif found == kind:
                        for i in range(begin, end):
                            estimate = evaluate(kind, first + u64(i), middle, rows, at)
                            scores[i - base] = score(kind, got[i], estimate, *limits)
            begin = end

    return score_floats


def _integer_scorer(formula: Formula, fmt: IntFormat) -> Kernel:
    """An integer result scores 0 if it is right."""
    kernel, decode = formula.kernel, decoder(fmt)

    @helper
    def score_integers(
        first: u64,
        base: i64,
        count: i64,
        got: Any,
        scores: Array[i32],
        limits: QuickLimits,
        table: Table,
    ) -> None:
        pattern = u32(first) + u32(base)
        for i in range(count):
            value, status = kernel(f64(from_bits(pattern)))
            same = u64(value) == u64(decode(u64(got[base + i])))
            right = same and status == KNOWN
            scores[i] = i32(0) if right else i32(TROUBLE)
            pattern += 1

    return score_integers


def step_bits(nearest: bool) -> int:
    """The bits of a score that hold its steps; the rest hold its error."""
    return 0 if nearest else STEP_MASK


def score_combiner(nearest: bool) -> Kernel:
    """A helper that scores several results as one; trouble with one is trouble with all.

    It keeps the largest error and the most steps, which under directed rounding may be another
    result's: 0.1 ULP on the wrong side is a step off, and 0.9 ULP on the right side is not.
    """
    step_mask = step_bits(nearest)
    error_mask = ~step_mask

    @helper
    def combine_scores(count: i64, headline: Array[i32], parts: tuple[Array[i32], ...]) -> None:
        for i in range(count):
            worst, steps = parts[0][i] & error_mask, parts[0][i] & step_mask
            for part in parts[1:]:
                error = part[i] & error_mask
                # abs(TROUBLE) wraps to itself, which as an unsigned number is the largest.
                worst = error if u32(abs(error)) > u32(abs(worst)) else worst
                steps = max(steps, part[i] & step_mask)
            headline[i] = worst if worst == TROUBLE else worst | steps
            for part in parts:
                own = part[i]
                part[i] = i32(TROUBLE) if worst == TROUBLE else own

    return combine_scores
