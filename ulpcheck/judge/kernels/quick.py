"""Scoring a span of consecutive inputs that share a piece of the screen."""

from typing import Any

from ulpcheck.formats import F32, F64, IntFormat, Signature
from ulpcheck.judge.kernels.limits import KernelLimits
from ulpcheck.judge.kernels.scores import (
    CLEARANCE,
    MAX_RADIUS,
    TROUBLE,
    gap_scorer,
    single_scorer,
)
from ulpcheck.judge.verdict import Rules
from ulpcheck.language import Array, bits, f64, floor, fma, from_bits, helper, i32, i64, u32, u64
from ulpcheck.screen.estimates import Piece, piece_evaluator, small_whole
from ulpcheck.screen.formulas.doubledouble import two_sum
from ulpcheck.screen.formulas.estimate import KNOWN
from ulpcheck.screen.formulas.model import Formula, Kernel
from ulpcheck.screen.pieces import (
    FORMULA,
    LEAD,
    LINE,
    NARROW,
    PLATEAU,
    POLYNOMIAL,
    RADIUS,
    SCALE,
    SLOPE,
    STEP,
    TERMS,
    WIDE,
)
from ulpcheck.screen.values import decoder, exponent_of, power_of_two

NOT_SCORED, NOT_LEVEL = -1, 0


def span_scorer(signature: Signature, result: int, formula: Formula | None, rules: Rules) -> Kernel:
    """A helper that scores a span and gives its level, or else NOT_SCORED.

    If the exact values of all scored lanes share a binade, and their results do too, the *level*
    is a positive pattern of that binade below those results' sizes. Otherwise it is NOT_LEVEL.

    The span is (the pattern of a block's first input, a lane of the block, a count of lanes).
    """
    fmt = signature.results[result]
    if isinstance(fmt, IntFormat):
        assert formula is not None
        return _integer_scorer(formula, fmt, decoder(signature.args[0]))
    return _single_scorer(formula, rules) if fmt == F32 else _double_scorer(rules)


@helper
def pattern_at(first: Any, lane: i64, strided: Any) -> u64:
    if strided:
        return u64(first[lane])
    return u64(first + u64(lane))


@helper
def _level_of(got: Array[u32], begin: i64, count: i64, piece: Piece, rows: Array[f64]) -> i64:
    """The level of results that all lie well inside one binade.

    An exact value within SCORE_RANGE of such a result has its sign and its ULP. So has one on a
    plateau at a power of two, if every result is that power: the plateau's rest has one sign, and
    is a few ULP at most.
    """
    least, greatest = min(got[begin], got[begin + count - 1]), got[begin]
    if (least ^ max(greatest, got[begin + count - 1])) >> F32.fraction_bits != 0:
        return i64(NOT_LEVEL)
    for i in range(begin, begin + count):
        least, greatest = min(least, got[i]), max(greatest, got[i])
    kind, at, magnitude = piece[0], piece[1], least & (F32.sign_bit - 1)
    is_flat = kind == PLATEAU and rows[at + SLOPE] == 0 and least == greatest
    is_power = magnitude > F32.min_normal_bits and least & (F32.min_normal_bits - 1) == 0
    if is_flat and is_power and f64(from_bits(least)) == rows[at + LEAD]:
        return i64(magnitude) - i64((rows[at + TERMS] < 0) != (rows[at + LEAD] < 0))
    # The ends themselves are compared too, since a zero or a NaN wraps round when it is moved.
    apart = (least ^ greatest) | ((least - CLEARANCE) ^ (greatest + CLEARANCE))
    inside = apart >> F32.fraction_bits == 0
    return i64((least - 1) & (F32.sign_bit - 1)) if inside else i64(NOT_LEVEL)


def _single_scorer(formula: Formula | None, rules: Rules) -> Kernel:
    evaluate = piece_evaluator(NARROW, formula)
    # A fitted piece's radius is small enough by its tier's accuracy; a formula's must be checked.
    assert 2.0 ** (F32.precision - NARROW.accuracy) <= MAX_RADIUS[F32]
    # To spare loops, a line is scored as a plateau whose rest is constant, and a polynomial that is
    # not level as a plateau whose lead is 0.
    ways = [
        (kind, level) for kind in (PLATEAU, *[FORMULA] * bool(formula)) for level in (True, False)
    ]
    scorers = tuple(
        (kind, is_level, single_scorer(rules, is_level, bounded=kind != FORMULA))
        for kind, is_level in ((POLYNOMIAL, True), *ways)
    )

    @helper
    def score_singles(
        span: Any,
        got: Array[u32],
        scores: Any,
        piece: Piece,
        rows: Array[f64],
        limits: KernelLimits,
    ) -> i64:
        (first, begin, count), (found, at, middle, _) = span, piece
        level = _level_of(got, begin, count, piece, rows)
        # Only an exact polynomial may be zero, and adding a lead could then change its sign.
        may_be_zero = found == POLYNOMIAL and rows[at + RADIUS] == 0 and level == NOT_LEVEL
        if rows[at + SCALE] != 0 or may_be_zero:
            return i64(NOT_SCORED)
        if found == LINE or (found == POLYNOMIAL and level == NOT_LEVEL):
            found = i64(PLATEAU)
        binade = (max(level >> F32.fraction_bits, i64(1)) + (1022 + F32.emin)) << 52
        for kind, is_level, score_single in scorers:
            if found == kind and (level != NOT_LEVEL) == is_level:
                pattern = u32(first) + u32(begin)
                for i in range(count):
                    # A formula reads 32 bits of a pattern, and a polynomial 64.
                    own = u64(pattern) if kind == FORMULA else first + u64(begin + i)
                    high, low, radius, scale = evaluate(kind, own, middle, rows, at)
                    # Compilers drop the subtraction of +0, but not of a polynomial's -0.
                    estimate = high, f64(0.0) if kind == POLYNOMIAL else low, radius, scale
                    scores[i] = score_single(got[begin + i], estimate, limits, binade)
                    pattern += 1
                return level
        return i64(NOT_SCORED)

    return score_singles


@helper
def expand(t: f64, reach: f64, rows: Array[f64], at: i64) -> tuple[f64, f64, f64]:
    """A wide piece's slope d and half its curvature e at t, and a bound on what they leave out.

    For |s| <= reach and |t + s| <= 1, p(t + s) - p(t) is within the bound of s (d + s e) as doubles
    give it. With c_k the terms, W1 = sum k |c_k| bounds p', and W3 = sum k^3 |c_k| bounds both p''
    and the third derivative, which gives Taylor's remainder. Leaving out the terms' low halves,
    Horner's rule and the last two steps make under 64 roundings of each sum; 2^-45 allows 256.
    """
    value, slope, curve = f64(0.0), f64(0.0), f64(0.0)
    first_weight, third_weight, degree = abs(rows[at + SLOPE]), f64(0.0), f64(WIDE.degree)
    for place in range(at + TERMS + WIDE.degree, at + TERMS - 1, -1):
        term = rows[place]
        value, slope, curve = fma(value, t, term), fma(slope, t, value), fma(curve, t, slope)
        first_weight += degree * abs(term)
        third_weight += degree * degree * degree * abs(term)
        degree -= 1.0
    bound = (first_weight + third_weight * reach) * 2.0**-45 + third_weight * reach * reach / 5
    return slope + rows[at + SLOPE], curve, bound * reach


def _double_scorer(rules: Rules) -> Kernel:
    """Over a few thousand doubles, a piece of degree 20 in double-double is a parabola."""
    evaluate, score_gap = piece_evaluator(WIDE, None), gap_scorer(F64, rules)
    places, max_radius = F64.fraction_bits, MAX_RADIUS[F64]

    @helper
    def score_doubles(
        span: Any,
        got: Array[u64],
        scores: Any,
        piece: Piece,
        rows: Array[f64],
        limits: KernelLimits,
    ) -> i64:
        (first, begin, count), (kind, at, middle, _) = span, piece
        if kind != POLYNOMIAL and kind != PLATEAU and kind != LINE:
            return i64(NOT_SCORED)
        half = i32(count >> 1)
        centre, step = first + u64(begin + i64(half)), rows[at + STEP]
        high, low, radius, _ = (
            evaluate(POLYNOMIAL, centre, middle, rows, at)
            if kind == POLYNOMIAL
            else evaluate(PLATEAU, centre, middle, rows, at)
        )
        t = f64(i64(centre - middle)) * step
        reach, scale = f64(half) * step, small_whole(rows[at + SCALE])
        slope, curve, bound = expand(t, reach, rows, at)

        # A plateau's leading term is often a power of two, and then in no result's binade.
        bound += abs(low) * 2.0**-51
        high, low = two_sum(high, low)

        exponent = exponent_of(abs(high))
        if not F64.emin <= exponent + scale <= F64.emax:
            return i64(NOT_SCORED)
        per_ulp = power_of_two(places - exponent)
        # The radius counts for the polynomial at each lane, and for its rounding at the centre.
        blur = (2.0 * radius + bound + abs(low) * 2.0**-51) * per_ulp
        swing = (abs(low) + reach * (abs(slope) + reach * abs(curve))) * per_ulp + CLEARANCE
        position = abs(high) * per_ulp - 2.0**places
        if not (blur <= max_radius and swing < min(position, 2.0**places - position, 2.0**24)):
            return i64(NOT_SCORED)

        # The exact values and any result that scores now share a binade, so value - high is exact.
        slope, curve, lane = slope * step, curve * step * step, -half
        for i in range(count):
            result, distance = got[begin + i], f64(lane)
            value = from_bits(result - (u64(scale) << places))
            gap = (value - high) - fma(fma(curve, distance, slope), distance, low)
            scores[i] = score_gap(result, gap, per_ulp, u32(0), limits, True)
            lane += 1
        return i64(bits(abs(high))) + (scale << places) - small_whole(floor(swing))

    return score_doubles


def _integer_scorer(formula: Formula, fmt: IntFormat, read: Kernel) -> Kernel:
    """An integer result scores 0 if it is right."""
    kernel, decode = formula.kernel, decoder(fmt)

    @helper
    def score_integers(
        span: Any, got: Any, scores: Any, piece: Piece, rows: Array[f64], limits: KernelLimits
    ) -> i64:
        first, begin, count = span
        for i in range(count):
            value, status = kernel(read(first + u64(begin + i)))
            same = u64(value) == u64(decode(u64(got[begin + i])))
            scores[i] = i32(0) if same and status == KNOWN else i32(TROUBLE)
        return i64(NOT_LEVEL)

    return score_integers


@helper
def combine_scores(count: i64, headline: Array[i32], parts: tuple[Array[i32], ...]) -> None:
    """The largest error of several results. Trouble with one is trouble with all."""
    for i in range(count):
        worst = parts[0][i]
        for part in parts[1:]:
            score = part[i]
            # abs(TROUBLE) wraps to itself, which as an unsigned number is the largest.
            worst = score if u32(abs(score)) > u32(abs(worst)) else worst
        headline[i] = worst
        for part in parts:
            own = part[i]
            part[i] = i32(TROUBLE) if worst == TROUBLE else own
