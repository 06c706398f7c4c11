"""The screen's verdicts on one input, composed from the helpers that the CPU's loops call.

A thread keeps `words`, which holds each argument and then each result as a pair: as given, and as
--ftz may read it. Its `memory` holds the piece of each table that it last used.
"""

from typing import Any, TypeAlias

from ulpcheck.formats import F32, FloatFormat, IntFormat
from ulpcheck.judge.arrays import Judge
from ulpcheck.judge.compiled import Screen
from ulpcheck.judge.kernels import quick, rules
from ulpcheck.judge.kernels.quick import HALF, ONE, TROUBLE
from ulpcheck.judge.kernels.rules import Verdict, locate
from ulpcheck.judge.verdict import (
    COMPARED,
    DOUBT,
    FLUSHED,
    MISROUNDED,
    OUTCOME,
    OVER_LIMIT,
)
from ulpcheck.language import Array, Bool, f64, helper, i32, i64, isfinite, u32, u64
from ulpcheck.run.gpu.zones import zone_rule
from ulpcheck.screen.estimates import piece_evaluator, piece_finder, table_pattern
from ulpcheck.screen.formulas.estimate import Estimate
from ulpcheck.screen.formulas.model import Kernel
from ulpcheck.screen.pieces import CONSTANT, FORMULA, LINE, PLATEAU, POLYNOMIAL, tier_of
from ulpcheck.screen.values import SCORE_BITS, clamp, formula_caller

Table: TypeAlias = tuple[Array[u64], i64, Array[f64]]  # Starts, their count, and rows.

READINGS = 2
_GIVEN, _ZEROED = range(READINGS)
# What is remembered of a piece: it covers REACH patterns from LOWEST on. GOT is the last result.
_KIND, _ROW, _MIDDLE, _LOWEST, _REACH, _GOT, _SLOTS = range(7)


def memory_size(judge: Judge) -> int:
    return len(judge.screens) * READINGS * _SLOTS


def memory_word(judge: Judge) -> Any:
    return u64 if tier_of(judge.signature).is_wide else u32


def _by_table(screen: Screen, place: int, word: Any) -> tuple[Kernel, Kernel]:
    """Helpers that give a result's estimate, and say if its last verdict holds again."""
    tier, first = tier_of(screen.signature), screen.signature.args[0]
    assert isinstance(first, FloatFormat)
    find_piece, evaluate = piece_finder(tier), piece_evaluator(tier, screen.formula)
    widen, got_at = table_pattern(first, tier), (1 + place) * READINGS
    varying = (POLYNOMIAL, LINE, PLATEAU, *([FORMULA] if screen.formula else []))
    home = place * READINGS * _SLOTS

    @helper
    def estimate(words: Array[u64], reading: int, memory: Any, table: Table) -> Any:
        pattern, at = widen(words[reading]), home + reading * _SLOTS
        starts, pieces, rows = table
        if word(pattern) - memory[at + _LOWEST] >= memory[at + _REACH]:
            found, row, middle, last = find_piece(pattern, starts, pieces, rows)
            memory[at + _KIND] = word(found)
            memory[at + _ROW] = word(row)
            memory[at + _MIDDLE] = word(middle)
            memory[at + _LOWEST] = word(pattern)
            memory[at + _REACH] = word(last - pattern + 1)
        memory[at + _GOT] = word(words[got_at])
        middle, row = u64(memory[at + _MIDDLE]), i64(memory[at + _ROW])
        for kind in varying:
            if memory[at + _KIND] == kind:
                return evaluate(kind, pattern, middle, rows, row)
        return evaluate(CONSTANT, pattern, middle, rows, row)

    @helper
    def repeats(words: Array[u64], memory: Any) -> Bool:
        within = word(widen(words[_GIVEN])) - memory[home + _LOWEST] < memory[home + _REACH]
        same = memory[home + _GOT] == word(words[got_at])
        return bool(within and same and memory[home + _KIND] == CONSTANT)

    return estimate, repeats


def _by_formula(screen: Screen) -> tuple[Kernel, Kernel]:
    assert screen.formula is not None
    apply = formula_caller(screen.formula.kernel, screen.signature.args)

    @helper
    def estimate(words: Array[u64], reading: int, memory: Any, table: Table) -> Any:
        return apply(words, READINGS, reading)

    @helper
    def repeats(words: Array[u64], memory: Any) -> Bool:
        return False

    return estimate, repeats


def _decider(screen: Screen, shared_ulp: bool = False) -> Kernel:
    """A helper that judges a result by its estimate, and by its sibling's if they share a ULP."""
    fmt, thresholds = screen.format, screen.rules.thresholds
    if isinstance(fmt, IntFormat):
        integer_rule = rules.integer_rule(fmt, screen.definition.modulus)
        limit = u64(rules.integer_limit(thresholds))

        @helper
        def decide_integer(got: u64, estimate: Any, sibling: Any) -> Any:
            return integer_rule(got, u64(estimate[0]), estimate[1], limit)

        return decide_integer

    rule, limits = rules.float_rule(fmt, screen.rules, shared_ulp), rules.float_limits(thresholds)
    scored = fmt == F32 and screen.rules.rounding == "nearest" and not shared_ulp
    score, (ceiling, step_limit) = quick.scorer(screen.rules), quick.quick_limits(thresholds, True)

    @helper
    def decide(got: u64, estimate: Estimate, sibling: Any) -> Verdict:
        if scored:
            # A formula's is the score that takes least for granted, so it serves every piece.
            points = score(FORMULA, u32(got), estimate, f64(ceiling), i32(step_limit))
            if points != TROUBLE:
                steps = u32(abs(points) + HALF) >> SCORE_BITS
                code = i64(COMPARED) if steps == 0 else i64(COMPARED | MISROUNDED)
                return code, f64(points) * (1 / ONE), u64(steps)
        least_binade = i64(0)
        if shared_ulp:
            exponent = locate(sibling)[2] if isfinite(sibling[0]) else i64(fmt.emin)
            least_binade = clamp(max(exponent, locate(estimate)[2]), fmt.emin, fmt.emax)
        verdict: Verdict = rule(got, estimate, least_binade, limits)
        return verdict

    return decide


def _zoned_decider(screen: Screen) -> Kernel:
    decide, zones = _decider(screen), screen.rules.thresholds.zones
    recode = zone_rule(zones, screen.signature.args, screen.format, READINGS)

    @helper
    def decide_in_zone(words: Array[u64], reading: int, got: u64, estimate: Any) -> Verdict:
        code, error, steps = decide(got, estimate, estimate)
        if len(zones) > 0 and (code & OVER_LIMIT) != 0:
            code = recode(words, reading, got, estimate, (code, error, steps))
        return code, error, steps

    return decide_in_zone


@helper
def worst_of(verdicts: tuple[Verdict, ...]) -> Verdict:
    code, error, steps = verdicts[0]
    for other in verdicts[1:]:
        code = max(code & OUTCOME, other[0] & OUTCOME) | ((code | other[0]) & ~OUTCOME)
        error = other[1] if abs(other[1]) > abs(error) else error
        steps = max(steps, other[2])
    if (code & OUTCOME) != COMPARED:
        return code & ~MISROUNDED, f64(0.0), u64(0)
    return code, error, steps


@helper
def is_kinder(new: Verdict, old: Verdict) -> Bool:
    new_mismatch, old_mismatch = (new[0] & OUTCOME) > COMPARED, (old[0] & OUTCOME) > COMPARED
    if new_mismatch != old_mismatch:
        return old_mismatch
    if new[2] != old[2]:
        return new[2] < old[2]
    return (new[0] & OVER_LIMIT) < (old[0] & OVER_LIMIT)


def input_judge(judge: Judge) -> Kernel:
    """A kernel that sets each channel's verdict. It leaves them be if they hold again.

    A headline of DOUBT hands the input to the CPU, and the other channels then mean nothing.
    """
    screens, arity, word = judge.screens, len(judge.signature.args), memory_word(judge)
    sources = tuple(
        _by_formula(screen) if screen.table is None else _by_table(screen, place, word)
        for place, screen in enumerate(screens)
    )
    deciders = tuple(enumerate(map(_zoned_decider, screens)))
    is_complex, several = judge.exact.function.is_complex, len(screens) > 1
    sharers = tuple(enumerate(_decider(screen, True) for screen in screens if is_complex))
    flushable = tuple(enumerate(judge.signature.args)) if judge.rules.ftz else ()
    same_limits = not judge.rules.thresholds.zones  # Else a zone may end within a piece.
    tables: Any = tuple[*[Table] * len(screens)]  # type: ignore[misc]

    @helper
    def read(words: Array[u64], reading: int, memory: Any, fitted: Any) -> Any:
        estimates = tuple(
            source[0](words, reading, memory, table)
            for source, table in zip(sources, fitted, strict=True)
        )
        gots = tuple(words[(arity + n) * READINGS] for n, _ in deciders)
        parts = tuple(decide(words, reading, gots[n], estimates[n]) for n, decide in deciders)
        if not several:
            return parts
        if not is_complex:
            return (worst_of(parts), *parts)
        code, error, steps = worst_of(
            tuple(decide(gots[n], estimates[n], estimates[1 - n]) for n, decide in sharers)
        )
        doubt = parts[0][0] == DOUBT or parts[1][0] == DOUBT
        return ((i64(DOUBT) if doubt else code, error, steps), *parts)

    @helper
    def zero_subnormals(words: Array[u64]) -> Bool:
        changed = False
        for place, fmt in flushable:
            given = words[place * READINGS]
            zeroed = given
            if isinstance(fmt, FloatFormat):
                small = (given & (fmt.sign_bit - 1)) < fmt.min_normal_bits
                zeroed = given & fmt.sign_bit if small else given
            words[place * READINGS + _ZEROED] = zeroed
            changed = changed or zeroed != given
        return changed

    @helper
    def judge_input(
        words: Array[u64],
        memory: Array[word],  # type: ignore[valid-type]
        codes: Array[i64],
        errors: Array[f64],
        steps: Array[u64],
        fitted: tables,
    ) -> None:
        repeated = same_limits
        for _, repeats in sources:
            repeated = repeated and repeats(words, memory)
        if repeated:
            return
        verdicts, flags = read(words, _GIVEN, memory, fitted), i64(0)
        if judge.rules.ftz:
            code = verdicts[0][0]
            if (
                (code & ~FLUSHED) > COMPARED
                and (code & OUTCOME) != DOUBT
                and zero_subnormals(words)
            ):
                others = read(words, _ZEROED, memory, fitted)
                if (others[0][0] & OUTCOME) == DOUBT or is_kinder(others[0], verdicts[0]):
                    verdicts, flags = others, i64(FLUSHED)
        for channel, verdict in enumerate(verdicts):
            codes[channel] = verdict[0] | flags if channel == 0 else verdict[0]
            errors[channel] = verdict[1]
            steps[channel] = verdict[2]

    return judge_input
