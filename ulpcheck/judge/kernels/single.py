"""Judging one input at a time, from its bit patterns: all of a GPU thread's work, and a CPU's rest.

`words` holds each argument and then each result as a pair: as given, and as --ftz may read it.
`memory` holds the piece of each table that was last used.
"""

from typing import Any, TypeAlias

from ulpcheck.formats import FloatFormat, IntFormat, Signature
from ulpcheck.judge.kernels.rules import Verdict
from ulpcheck.judge.kernels.verdicts import (
    CODE,
    STEPS,
    Setup,
    input_rule,
    store_verdict,
    tuple_of,
)
from ulpcheck.judge.rules import MOST_FLUSHED_APART
from ulpcheck.judge.verdict import COMPARED, DOUBT, FLUSHED, OUTCOME, OVER_LIMIT
from ulpcheck.language import Array, Bool, f64, helper, i64, u32, u64
from ulpcheck.screen.estimates import piece_evaluator, piece_finder, table_pattern
from ulpcheck.screen.formulas.model import Formula, Kernel
from ulpcheck.screen.pieces import CONSTANT, FORMULA, LINE, PLATEAU, POLYNOMIAL, tier_of
from ulpcheck.screen.tables import has_table
from ulpcheck.screen.values import STRIDE, formula_caller

Table: TypeAlias = tuple[Array[u64], i64, Array[f64]]  # The pieces' starts, their count, the rows.
Formulas: TypeAlias = tuple[Formula | None, ...]  # Of each result.

READINGS = 2
GIVEN, _READ = range(READINGS)
# What is remembered of a piece. It covers REACH patterns from LOWEST on.
KIND, _ROW, _MIDDLE, LOWEST, REACH, SLOTS = range(6)


def memory_word(signature: Signature) -> Any:
    return u64 if tier_of(signature).is_wide else u32


def _table_reader(signature: Signature, result: int, formula: Formula | None) -> Kernel:
    tier, first, word = tier_of(signature), signature.args[0], memory_word(signature)
    assert isinstance(first, FloatFormat)
    find_piece, evaluate = piece_finder(tier), piece_evaluator(tier, formula)
    widen, at = table_pattern(first, tier), result * SLOTS
    varying = (POLYNOMIAL, LINE, PLATEAU, *([FORMULA] if formula else []))

    @helper
    def estimate_one(words: Array[u64], memory: Any, table: Table) -> Any:
        pattern, (starts, pieces, rows) = widen(words[_READ]), table
        if word(pattern) - memory[at + LOWEST] >= memory[at + REACH]:
            found, row, middle, last = find_piece(pattern, starts, pieces, rows)
            memory[at + KIND] = word(found)
            memory[at + _ROW] = word(row)
            memory[at + _MIDDLE] = word(middle)
            memory[at + LOWEST] = word(pattern)
            memory[at + REACH] = word(last - pattern + 1)
        middle, row = u64(memory[at + _MIDDLE]), i64(memory[at + _ROW])
        for kind in varying:
            if memory[at + KIND] == kind:
                return evaluate(kind, pattern, middle, rows, row)
        return evaluate(CONSTANT, pattern, middle, rows, row)

    return estimate_one


def _formula_reader(signature: Signature, result: int, formula: Formula | None) -> Kernel:
    assert formula is not None
    apply = formula_caller(formula.kernel, signature.args)
    whole = isinstance(signature.results[result], IntFormat)

    @helper
    def estimate_one(words: Array[u64], memory: Any, table: Table) -> Any:
        estimate = apply(words, READINGS, _READ)
        return (u64(estimate[0]), estimate[1]) if whole else estimate

    return estimate_one


@helper
def is_kinder(new: Verdict, old: Verdict) -> Bool:
    """The compiled form of `Ruling.badness`."""
    new_mismatch, old_mismatch = (new[CODE] & OUTCOME) > COMPARED, (old[CODE] & OUTCOME) > COMPARED
    if new_mismatch != old_mismatch:
        return old_mismatch
    if new[STEPS] != old[STEPS]:
        return new[STEPS] < old[STEPS]
    return (new[CODE] & OVER_LIMIT) < (old[CODE] & OVER_LIMIT)


def _flusher(signature: Signature, ftz: bool) -> Kernel:
    args = tuple(enumerate(signature.args))

    @helper
    def flush(words: Array[u64], subset: u64, keeps_sign: Bool = True) -> i64:
        """Read the subnormal arguments whose bits are set as zeros. Returns how many there are."""
        subnormals = i64(0)
        for place, fmt in args:
            given = words[place * READINGS]
            words[place * READINGS + _READ] = given
            if ftz and isinstance(fmt, FloatFormat) and fmt.min_normal_bits:  # noqa: SIM102 - the first test is constant.
                if 0 < (given & (fmt.sign_bit - 1)) < fmt.min_normal_bits:
                    zeroed = (subset >> u64(subnormals)) & 1 != 0
                    zero = given & fmt.sign_bit if fmt.has_negative_zero and keeps_sign else u64(0)
                    words[place * READINGS + _READ] = zero if zeroed else given
                    subnormals += 1
        return subnormals

    return flush


def input_judge(setup: Setup, formulas: Formulas) -> Kernel:
    """A helper that gives each channel's verdict. Under ftz, that of the kindest reading."""
    signature, ftz = setup.signature, setup.rules.ftz
    readers = tuple(
        (_table_reader if has_table(signature, n) else _formula_reader)(signature, n, formula)
        for n, formula in enumerate(formulas)
    )
    rule_input, flush = input_rule(setup, "score first"), _flusher(signature, ftz)
    places = tuple(range(0, (len(signature.args) + len(formulas)) * READINGS, READINGS))
    arity, either_sign = len(signature.args), setup.rules.ignores_flushed_sign

    @helper
    def judge_reading(words: Array[u64], memory: Any, tables: Any, limits: Any) -> Any:
        return rule_input(
            tuple(words[place + _READ] for place in places[:arity]),
            tuple(words[place] for place in places[arity:]),
            tuple(read(words, memory, own) for read, own in zip(readers, tables, strict=True)),
            limits,
        )

    @helper
    def judge_input(words: Array[u64], memory: Any, tables: Any, limits: Any) -> Any:
        subnormals = flush(words, u64(0))
        best = judge_reading(words, memory, tables, limits)
        if ftz:
            subset = (u64(1) << u64(subnormals)) - 1
            keeps_sign: Bool = True
            while subset > 0 and (best[0][CODE] & ~FLUSHED) > COMPARED and best[0][CODE] != DOUBT:
                flush(words, subset, keeps_sign)
                other = judge_reading(words, memory, tables, limits)
                if other[0][CODE] == DOUBT:
                    best = other
                elif is_kinder(other[0], best[0]):
                    best = ((other[0][CODE] | FLUSHED, *other[0][1:]), *other[1:])
                if either_sign:  # Then each subset is read again, as +0.
                    keeps_sign = not keeps_sign
                if keeps_sign:
                    subset = subset - 1 if subnormals <= MOST_FLUSHED_APART else u64(0)
        return best

    return judge_input


def flush_retrier(setup: Setup, formulas: Formulas) -> Kernel:
    """A kernel that judges again each faulty input of a batch that has a subnormal argument."""
    judge_input, flush = input_judge(setup, formulas), _flusher(setup.signature, ftz=True)
    columns = tuple(range(len(setup.signature.args) + len(formulas)))
    channels: Any = tuple_of([Array[u64]] * setup.channels)
    fitted: Any = tuple_of(Table for _ in formulas)
    word, given = memory_word(setup.signature), setup.limits_type

    @helper
    def retry_flushed(
        values: Array[u64],
        count: i64,
        verdicts: channels,
        limits: given,  # type: ignore[valid-type]
        words: Array[u64],
        memory: Array[word],  # type: ignore[valid-type]
        tables: fitted,
    ) -> i64:
        """Returns how many more inputs are in doubt."""
        doubts = i64(0)
        for i in range(count):
            code = i64(verdicts[0][i])
            if (code & ~FLUSHED) > COMPARED and code != DOUBT:
                for column in columns:
                    words[column * READINGS] = values[column * STRIDE + i]
                if flush(words, u64(0)) > 0:
                    found = judge_input(words, memory, tables, limits)
                    for channel, verdict in zip(verdicts, found, strict=True):
                        store_verdict(channel, i, verdict)
                    doubts += i64(found[0][CODE] == DOUBT)
        return doubts

    return retry_flushed
