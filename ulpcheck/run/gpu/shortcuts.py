"""The judges that `shortcuts.cu` calls, for a tile of consecutive f32 inputs within one piece.

Each gives what `input_judge` would, or declines. They take these arrays, which the compiler keeps
in registers:

- `words` has an input's pattern, and then each result.
- `pieces` has the kind and the middle of each result's piece, and the tile's first pattern.
- `rows` has a copy of each piece's row.

`records` are the `sizes_of_ranks` of an absolute and a relative error that were met already.
"""

import math
from typing import Any

from ulpcheck.formats import F32, IntFormat
from ulpcheck.judge.arrays import Judge
from ulpcheck.judge.kernels.large_errors import LEAST_NORMAL_SIZE, short_judge
from ulpcheck.judge.kernels.limits import limit_finder
from ulpcheck.judge.kernels.rules import integer_rule
from ulpcheck.judge.kernels.scores import TROUBLE, score_ranker, single_scorer
from ulpcheck.judge.kernels.single import Table
from ulpcheck.judge.kernels.sizes import bound_of, rank
from ulpcheck.judge.kernels.verdicts import (
    ABSOLUTE,
    CODE,
    ERROR,
    RELATIVE,
    STEPS,
    tuple_of,
    worst_of,
)
from ulpcheck.judge.tallying.digest import canonical
from ulpcheck.judge.tallying.tally import EDGE_OFFSET
from ulpcheck.judge.verdict import COMPARED, DOUBT, MISROUNDED
from ulpcheck.language import Array, Bool, bits, f64, fma, from_bits, helper, i32, i64, u32, u64
from ulpcheck.screen.estimates import piece_evaluator, piece_finder
from ulpcheck.screen.formulas.model import Kernel
from ulpcheck.screen.pieces import CONSTANT, FORMULA, LINE, NARROW, PLATEAU, POLYNOMIAL
from ulpcheck.screen.values import SCORE_RANGE, formula_caller

_KIND, _MIDDLE, _FIRST, PIECE_WORDS = range(4)


def has_shortcuts(judge: Judge) -> bool:
    signature = judge.signature
    results_fit = all(fmt == F32 or isinstance(fmt, IntFormat) for fmt in signature.results)
    return judge.takes_shortcuts and signature.args == (F32,) and results_fit


def shortcut_helpers(judge: Judge) -> dict[str, Kernel]:
    """By the names that `shortcuts.cu` gives them."""
    judges = tuple(
        (_float_judge if fmt == F32 else _integer_judge)(judge, n, _estimator(judge, n))
        for n, fmt in enumerate(judge.signature.results)
    )
    helpers = (_piece_copier(judge), *_comparers(judge, judges), _plain_judge(judges))
    return {each.__name__: each for each in (*helpers, sizes_of_ranks, far_bin)}


def _places(judge: Judge, whole: bool) -> tuple[int, ...]:
    """Of the integer results, or of the others."""
    formats = enumerate(judge.signature.results)
    return tuple(n for n, fmt in formats if isinstance(fmt, IntFormat) == whole)


def _has_uneven_limits(judge: Judge) -> bool:
    """Whether they may change within a zone, or a zone has more ends than its spans state."""
    zones = judge.rules.thresholds.zones
    spans = [span for zone in zones for span in zone.spans]
    has_formula = any(zone.inherits or float(zone.growth) for zone in zones)
    return has_formula or any(span.relative or span.fraction is not None for span in spans)


def _piece_copier(judge: Judge) -> Kernel:
    find_piece, floats = piece_finder(NARROW), _places(judge, whole=False)
    fitted: Any = tuple_of(Table for _ in judge.formulas)
    places = tuple(range(NARROW.row_length))
    spans = [span for zone in judge.rules.thresholds.zones for span in zone.spans]
    ends = {abs(end) for span in spans for end in (span.low, span.high) if end is not None}
    zone_ends = tuple(sorted({*ends, math.inf})) if spans else ()

    @helper
    def copy_pieces(
        first: u32, last: u32, pieces: Array[u32], rows: Array[f64], tables: fitted
    ) -> Bool:
        """Returns whether they hold all from `first` to `last`, and no zone ends on the way."""
        holds, pieces[_FIRST] = True, first
        least, greatest = f64(abs(from_bits(first))), f64(abs(from_bits(last)))
        for zone_end in zone_ends:
            holds = holds and not (least <= zone_end and not greatest < zone_end)
        for n in floats:
            kind, at, middle, end = find_piece(u64(first), *tables[n])
            pieces[n * PIECE_WORDS + _KIND] = u32(kind)
            pieces[n * PIECE_WORDS + _MIDDLE] = u32(middle)
            for place in places:
                rows[n * NARROW.row_length + place] = tables[n][2][at + place]
            holds = holds and u64(last) <= end
        return holds

    return copy_pieces


def _estimator(judge: Judge, result: int) -> Kernel:
    formula, at = judge.formulas[result], result * NARROW.row_length
    if result in _places(judge, whole=True):
        assert formula is not None
        apply = formula_caller(formula.kernel, (F32,))

        @helper
        def estimate_whole(words: Array[u64], pieces: Array[u32], rows: Array[f64]) -> Any:
            value, status = apply(words, 1, 0)
            return u64(value), status

        return estimate_whole

    evaluate = piece_evaluator(NARROW, formula)
    varying = (POLYNOMIAL, PLATEAU, LINE, *([FORMULA] if formula else []))

    @helper
    def estimate_float(words: Array[u64], pieces: Array[u32], rows: Array[f64]) -> Any:
        middle = u64(pieces[result * PIECE_WORDS + _MIDDLE])
        for kind in varying:
            if pieces[result * PIECE_WORDS + _KIND] == kind:
                return evaluate(kind, words[0], middle, rows, i64(at))
        return evaluate(CONSTANT, words[0], middle, rows, i64(at))

    return estimate_float


def _comparers(judge: Judge, judges: tuple[Kernel, ...]) -> tuple[Kernel, ...]:
    """Helpers that tell whether later inputs have the verdict of a first one."""
    rules, given, integers = judge.rules, judge.setup.limits, _places(judge, whole=True)
    floats, evaluate = _places(judge, whole=False), piece_evaluator(NARROW, None)
    uneven, nearest = _has_uneven_limits(judge), rules.rounding == "nearest"
    limits_at = limit_finder(rules.thresholds.zones, (F32,), F32)

    @helper
    def is_on_line(words: Array[u64], n: int, pieces: Array[u32], rows: Array[f64]) -> Bool:
        middle = u64(pieces[n * PIECE_WORDS + _MIDDLE])
        lead, _, _, scale = evaluate(LINE, words[0], middle, rows, i64(n * NARROW.row_length))
        return bool(scale == 0 and lead == f64(from_bits(u32(words[1 + n]))))

    @helper
    def may_be_alike(
        first: Array[u64], last: Array[u64], pieces: Array[u32], rows: Array[f64]
    ) -> Bool:
        """Whether each float's piece is constant, or a line that both results lie on.

        A line's rest is too faint to show in an error. Within a binade, and past the power of two
        that starts it, all the results on the line are then right alike.
        """
        may: Bool = True
        for n in floats:
            one, other = u32(first[1 + n]), u32(last[1 + n])
            inside = ((one - 1) ^ other) >> F32.fraction_bits == 0
            ends = is_on_line(first, n, pieces, rows) and is_on_line(last, n, pieces, rows)
            kind = pieces[n * PIECE_WORDS + _KIND]
            may = may and (kind == CONSTANT or (nearest and kind == LINE and inside and ends))
        return may

    @helper
    def is_alike(
        words: Array[u64], first: Array[u64], pieces: Array[u32], rows: Array[f64]
    ) -> Bool:
        """Floats must stay as they are, or on a line rise with the input, under the same limits.

        Integers must both be right, or both be skipped.
        """
        same = True
        for n in floats:
            slope = u32(pieces[n * PIECE_WORDS + _KIND] == LINE)
            due = canonical(u32(first[1 + n]), F32) + slope * (u32(words[0]) - u32(first[0]))
            same = same and canonical(u32(words[1 + n]), F32) == due
            if uneven:
                ours, theirs = limits_at((words[0],), given[n]), limits_at((first[0],), given[n])
                for one, other in zip(ours, theirs, strict=True):
                    same = same and one == other
        for n in integers:
            code, due_code = tuple(judges[n](own, pieces, rows, ())[CODE] for own in (words, first))
            same = same and code == due_code and due_code != DOUBT
        return bool(same)

    return may_be_alike, is_alike


def _float_judge(judge: Judge, result: int, estimate_one: Kernel) -> Kernel:
    """The short rule's verdict. Ranks take a division, so they are 0 unless they may be records."""
    rules, given, uneven = judge.rules, judge.setup.limits[result], _has_uneven_limits(judge)
    judge_shortly, rank_score = short_judge(rules, on_gpu=True), score_ranker(F32)
    limits_at = limit_finder(rules.thresholds.zones, (F32,), F32)
    score_single = single_scorer(rules, level=False, bounded=False)

    @helper
    def judge_float(words: Array[u64], pieces: Array[u32], rows: Array[f64], records: Any) -> Any:
        # With the tile's first input, the search for the limits leaves the loop.
        limits = limits_at((words[0] if uneven else u64(pieces[_FIRST]),), given)
        got, estimate = u32(words[1 + result]), estimate_one(words, pieces, rows)
        code, error, steps, per_ulp, size = judge_shortly(got, estimate, limits)
        distance, absolute, relative = abs(error), i32(0), i32(0)
        # A score's relative error is over the result, which is within 2^-18 of the exact value.
        reach = distance * (1 + 2.0**-17) if distance < SCORE_RANGE else distance
        if distance > records[0] * per_ulp or fma(records[1], size, -reach) < 0:
            score = score_single(got, estimate, limits)  # As on the CPU, its ranks come first.
            absolute, relative = rank_score(score, got)
            if score == TROUBLE:
                absolute = i32(rank(distance, 1023 - i64(bits(per_ulp) >> 52)))
                relative = i32(rank(distance / size, 0)) if size >= LEAST_NORMAL_SIZE else i32(0)
        return i64(code), error, u64(steps), i64(absolute), i64(relative)

    return judge_float


def _integer_judge(judge: Judge, result: int, estimate_one: Kernel) -> Kernel:
    """A wrong integer is left to the rules, so no limit matters."""
    fmt, given = judge.signature.results[result], judge.setup.limits[result]
    assert isinstance(fmt, IntFormat)
    rule = integer_rule(fmt, judge.rules, judge.setup.moduli[result])

    @helper
    def judge_integer(words: Array[u64], pieces: Array[u32], rows: Array[f64], records: Any) -> Any:
        code = rule(words[1 + result], estimate_one(words, pieces, rows), i64(0), given)[CODE]
        return (code if code <= COMPARED else i64(DOUBT)), f64(0.0), u64(0), i64(0), i64(0)

    return judge_integer


def _plain_judge(judges: tuple[Kernel, ...]) -> Kernel:
    @helper
    def judge_plainly(
        words: Array[u64],
        pieces: Array[u32],
        rows: Array[f64],
        records: tuple[f64, f64],
        errors: Array[f64],
        steps: Array[u32],
        ranks: Array[i32],
    ) -> Bool:
        """Returns whether every result is compared and passes, and every integer is right."""
        parts, is_plain = tuple(own(words, pieces, rows, records) for own in judges), True
        for part in parts:
            is_plain = is_plain and part[CODE] | MISROUNDED == COMPARED | MISROUNDED
        found = parts if len(parts) == 1 else (worst_of(parts), *parts)
        for channel, verdict in enumerate(found):
            errors[channel], steps[channel] = verdict[ERROR], u32(verdict[STEPS])
        ranks[0], ranks[1] = i32(found[0][ABSOLUTE]), i32(found[0][RELATIVE])
        return bool(is_plain)

    return judge_plainly


@helper
def sizes_of_ranks(absolute: i32, relative: i32) -> tuple[f64, f64]:
    return bound_of(i64(absolute)), bound_of(i64(relative))


@helper
def far_bin(size: f64) -> i32:
    """`histogram_bin`, for an error above SCORE_RANGE."""
    return i32((bits(size) - 1) >> 52) - (1022 - EDGE_OFFSET)
