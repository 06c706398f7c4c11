"""The CUDA source that judges and tallies a job: the rules, emitted, and then `tally.cu`."""

from importlib.resources import files

from ulpcheck.judge import verdict
from ulpcheck.judge.arrays import Judge
from ulpcheck.judge.tallying import counting, tally
from ulpcheck.judge.tallying.counting import AXIS_WORDS, BINS, bin_on, key_on
from ulpcheck.judge.tallying.digest import pair_hasher
from ulpcheck.judge.tallying.tally import Grid
from ulpcheck.language import Array, emit_functions, helper, i32, u32, u64
from ulpcheck.language.cuda_build import THREADS
from ulpcheck.language.cuda_text import CudaText
from ulpcheck.run.gpu import verdicts
from ulpcheck.run.gpu.verdicts import READINGS
from ulpcheck.screen.formulas.model import Kernel
from ulpcheck.screen.pieces import tier_of

_VERDICT_NAMES = ("SKIPPED", "COMPARED", "DOUBT", "OUTCOME", "MISROUNDED", "OVER_LIMIT")
_TALLY_NAMES = ("HISTOGRAM_AT", "CELLS_AT", "CELL_WITNESSES")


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
        column = bin_on(key_on(words[across], axes, AXIS_WORDS), axes, AXIS_WORDS)
        return i32(row * axes[AXIS_WORDS + BINS] + column)

    return {
        "judge_input": verdicts.input_judge(judge),
        "add_to_digest": add_to_digest,
        "key_of": key_of,
        "cell_of": cell_of,
        "histogram_bin": counting.histogram_bin,
    }


def tally_source(judge: Judge, grid: Grid, ascending: bool) -> str:
    """`ascending` says that a later input always has a higher pattern."""
    helpers, signature = _helpers(judge, grid), judge.signature
    emitted, names = emit_functions(list(helpers.values()), "cuda")
    formats, results = (*signature.args, *signature.results), len(signature.results)
    constants = {
        **{name: getattr(verdict, name) for name in _VERDICT_NAMES},
        **{name: getattr(tally, name) for name in _TALLY_NAMES},
        "AXIS_WORDS": AXIS_WORDS,
        "THREADS": THREADS,
        # More blocks hide more latency, but leave each thread fewer registers.
        "RESIDENT_BLOCKS": 2 if tier_of(signature).is_wide else 3 if results > 1 else 4,
        "READINGS": READINGS,
        "MEMORY": verdicts.memory_size(judge),
        "COLUMNS": len(formats),
        "RESULTS": results,
        "CHANNELS": results + (results > 1),
        "GATED": int(judge.rules.thresholds != verdict.Thresholds()),
        "ASCENDING": int(ascending),
    }
    widths = "".join(f"column == {n} ? {fmt.width} : " for n, fmt in enumerate(formats))
    tables = (f"(u64 *)t[{n}][0], t[{n}][1], (double *)t[{n}][2]" for n in range(results))
    lines = [
        emitted,
        "typedef unsigned u32;",
        "typedef unsigned long long u64;",
        "typedef long long i64;",
        f"typedef {CudaText.types[verdicts.memory_word(judge)]} MemoryWord;",
        *(f"constexpr int {name} = {value};" for name, value in constants.items()),
        *(f"#define {ours} {theirs}" for ours, theirs in zip(helpers, names, strict=True)),
        f"#define width_of(column) ({widths}0)",
        f"#define TABLES(t) {', '.join(tables)}",
        files(__package__).joinpath("tally.cu").read_text(encoding="utf-8"),
    ]
    return "\n".join(lines)
