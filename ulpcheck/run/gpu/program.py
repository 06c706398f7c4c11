"""The CUDA source that judges and tallies a job: the rules, emitted, and then the .cu files."""

from importlib.resources import files
from typing import Any

from ulpcheck.inputs import Inputs
from ulpcheck.judge import verdict
from ulpcheck.judge.arrays import Judge
from ulpcheck.judge.kernels.scores import ONE
from ulpcheck.judge.kernels.single import (
    GIVEN,
    KIND,
    LOWEST,
    REACH,
    READINGS,
    SLOTS,
    Table,
    input_judge,
    memory_word,
)
from ulpcheck.judge.kernels.verdicts import ABSOLUTE, CODE, ERROR, RELATIVE, STEPS, tuple_of
from ulpcheck.judge.tallying import counting, tally
from ulpcheck.judge.tallying.counting import (
    ACROSS,
    AXIS_BINS,
    FIRST_ARGUMENT,
    SEGMENTS,
    bin_on,
    key_on,
)
from ulpcheck.judge.tallying.digest import pair_hasher
from ulpcheck.judge.tallying.tally import Grid
from ulpcheck.language import Array, Bool, emit_functions, f64, helper, i32, i64, u32, u64
from ulpcheck.language.cuda_build import THREADS
from ulpcheck.language.cuda_text import CudaText
from ulpcheck.run.gpu import shortcuts
from ulpcheck.run.gpu.inputs import is_counted
from ulpcheck.screen import pieces
from ulpcheck.screen.formulas.model import Kernel
from ulpcheck.screen.pieces import CONSTANT, tier_of
from ulpcheck.screen.values import SCORE_RANGE

_VERDICT_NAMES = ("SKIPPED", "COMPARED", "DOUBT", "OUTCOME", "MISROUNDED", "OVER_LIMIT")
_TALLY_NAMES = ("HISTOGRAM_AT", "CELLS_AT", "CELL_WITNESSES", "BINS", "SCORED_BINS")
_SIZE_NAMES = ("MAX_ABSOLUTE", "MAX_RELATIVE", "SCORES_LOW", "BIN_SUMS_AT")
_PIECE_NAMES = ("CONSTANT", "LINE", "POLYNOMIAL", "PLATEAU", "FORMULA")
_FILES = ("totals.cu", "shortcuts.cu", "tally.cu")


def memory_size(judge: Judge) -> int:
    """A thread remembers each table's piece, then each result, then whether they may repeat."""
    return len(judge.screens) * (SLOTS + 1) + 1


def thread_judge(judge: Judge) -> Kernel:
    """A kernel that sets each channel's verdict, or leaves them be if they hold again.

    They do while the exact values are constants and the results are the same.
    """
    judge_input, limits = input_judge(judge.setup, judge.formulas), judge.setup.limits
    word, count = memory_word(judge.signature), len(judge.screens)
    same_patterns = judge.signature.args == (tier_of(judge.signature).format,)
    tabled = all(screen.table is not None for screen in judge.screens)
    may_repeat = same_patterns and tabled and not judge.rules.thresholds.zones
    results, got_at, repeats_at = tuple(range(count)), count * SLOTS, memory_size(judge) - 1
    fitted: Any = tuple_of([Table] * count)

    @helper
    def repeats(words: Array[u64], memory: Any) -> Bool:
        same = True
        for n in results:
            within = word(words[GIVEN]) - memory[n * SLOTS + LOWEST] < memory[n * SLOTS + REACH]
            same = same and within and memory[n * SLOTS + KIND] == CONSTANT
            same = same and memory[got_at + n] == word(words[(1 + n) * READINGS])
        return same

    @helper
    def judge_on_thread(
        words: Array[u64],
        memory: Array[word],  # type: ignore[valid-type]
        codes: Array[i64],
        errors: Array[f64],
        steps: Array[u64],
        ranks: Array[i32],
        tables: fitted,
    ) -> None:
        if may_repeat and memory[repeats_at] != 0 and repeats(words, memory):
            return
        found = judge_input(words, memory, tables, limits)
        for channel, own in enumerate(found):
            codes[channel], errors[channel], steps[channel] = own[CODE], own[ERROR], own[STEPS]
        ranks[0], ranks[1] = i32(found[0][ABSOLUTE]), i32(found[0][RELATIVE])
        if may_repeat:
            for n in results:
                memory[got_at + n] = word(words[(1 + n) * READINGS])
            # Under ftz, the pieces last read may be those of a zero.
            memory[repeats_at] = word(repeats(words, memory))

    return judge_on_thread


def _helpers(judge: Judge, grid: Grid) -> dict[str, Kernel]:
    """The functions that `tally.cu` calls, by the names that it gives them."""
    signature = judge.signature
    formats, hash_pair = (*signature.args, *signature.results), pair_hasher(signature)
    kinds = tuple(enumerate(u64 if fmt.width == 64 else u32 for fmt in formats))
    along, across = grid.along.argument * READINGS, grid.across.argument * READINGS

    @helper
    def add_to_digest(words: Array[u64], digest: Array[u32]) -> None:
        first, second = hash_pair(tuple(kind(words[n * READINGS]) for n, kind in kinds))
        digest[0] += first
        digest[1] += second

    @helper
    def key_of(words: Array[u64], axes: Array[u64]) -> u64:
        return key_on(words[along], axes, 0)

    @helper
    def cell_of(words: Array[u64], axes: Array[u64]) -> i32:
        row = bin_on(key_of(words, axes), axes, 0)
        if along == across:
            return i32(row)
        column = bin_on(key_on(words[across], axes, ACROSS), axes, ACROSS)
        return i32(row * axes[ACROSS + AXIS_BINS] + column)

    @helper
    def first_key_of(words: Array[u64], axes: Array[u64]) -> u64:
        return key_on(words[GIVEN], axes, FIRST_ARGUMENT)

    return {
        "judge_input": thread_judge(judge),
        "first_key_of": first_key_of,
        "share_of": counting.share_of,
        "add_to_digest": add_to_digest,
        "key_of": key_of,
        "cell_of": cell_of,
        "histogram_bin": counting.histogram_bin,
    }


def tally_source(judge: Judge, inputs: Inputs) -> str:
    signature, mode = judge.signature, inputs.mode
    grid = Grid.over(signature, inputs.ranges)
    takes_shortcuts = is_counted(inputs) and shortcuts.has_shortcuts(judge)
    helpers = _helpers(judge, grid) | (shortcuts.shortcut_helpers(judge) if takes_shortcuts else {})
    emitted, names = emit_functions(list(helpers.values()), "cuda")
    formats, results = (*signature.args, *signature.results), len(signature.results)
    constants = {
        **{name: getattr(verdict, name) for name in _VERDICT_NAMES},
        **{name: getattr(tally, name) for name in _TALLY_NAMES + _SIZE_NAMES},
        **{name: getattr(pieces, name) for name in _PIECE_NAMES},
        "ROW_LENGTH": tier_of(signature).row_length,
        "ONE": ONE,
        "SCORE_RANGE": int(SCORE_RANGE),
        "PIECE_WORDS": shortcuts.PIECE_WORDS,
        "AXES_WORDS": SEGMENTS,
        "CELLS": grid.cells,
        "THREADS": THREADS,
        # More blocks hide more latency, but leave each thread fewer registers.
        "RESIDENT_BLOCKS": 2 if tier_of(signature).is_wide else 3 if results > 1 else 4,
        "READINGS": READINGS,
        "MEMORY": memory_size(judge),
        "COLUMNS": len(formats),
        "RESULTS": results,
        "CHANNELS": judge.setup.channels,
        "GATED": int(judge.rules.thresholds != verdict.Thresholds()),
        "ASCENDING": int(mode == "exhaustive"),  # A later input always has a higher pattern.
        "COUNTED": int(is_counted(inputs)),
        "SEARCHING": int(mode == "search"),
        "FTZ": int(judge.rules.ftz),
        "HAS_FLOATS": int(any(screen.table is not None for screen in judge.screens)),
        "HAS_FORMULA": int(judge.formulas[0] is not None),
    }
    widths = "".join(f"column == {n} ? {fmt.width} : " for n, fmt in enumerate(formats))
    tables = (f"(u64 *)t[{n}][0], t[{n}][1], (double *)t[{n}][2]" for n in range(results))
    lines = [
        emitted,
        "typedef unsigned u32;",
        "typedef unsigned long long u64;",
        "typedef long long i64;",
        f"typedef {CudaText.types[memory_word(signature)]} MemoryWord;",
        *(f"constexpr int {name} = {value};" for name, value in constants.items()),
        *(f"#define {ours} {theirs}" for ours, theirs in zip(helpers, names, strict=True)),
        f"#define width_of(column) ({widths}0)",
        f"#define TABLES(t) {', '.join(tables)}",
        f"#define SHORTCUTS {int(takes_shortcuts)}",
        *(files(__package__).joinpath(name).read_text(encoding="utf-8") for name in _FILES),
    ]
    return "\n".join(lines)
