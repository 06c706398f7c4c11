"""The quick path of an exhaustive f32 sweep: one kernel hashes, scores and counts a block.

It works a span at a time, so that a result is fetched into the L1 cache once. It keeps no witness:
for each cell it names the first lane with the largest error, its champion. Champions, and the
lanes scored TROUBLE, go on to the full rules.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import F32, Bits, IntFormat
from ulpcheck.inputs import aligned_empty
from ulpcheck.judge.arrays import Judge
from ulpcheck.judge.compiled import address
from ulpcheck.judge.kernels import quick
from ulpcheck.judge.tallying.counting import Figures, Span, cell_from, tuple_of
from ulpcheck.judge.tallying.digest import pair_hasher
from ulpcheck.judge.tallying.rough_path import can_count_roughly
from ulpcheck.judge.tallying.score_counting import list_trouble, span_counter, survey
from ulpcheck.judge.tallying.tally import PROFILE_BINS, Tally
from ulpcheck.language import Array, helper, i32, i64, native, u32, u64
from ulpcheck.run.job import MAX_BLOCK
from ulpcheck.screen.formulas.model import Kernel

SPAN = 4096
# The kernel's notes: how many lanes it took and how many are troubled, its last score, champions.
_TAKEN, _TROUBLED, _LAST_SCORE, _CHAMPION_COUNT, _CHAMPIONS_AT = range(5)
_MOST_TROUBLE = SPAN // 8  # From a span with more, the rough path takes the rest of the block.


def can_score(judge: Judge) -> bool:
    results_fit = all(fmt == F32 or isinstance(fmt, IntFormat) for fmt in judge.signature.results)
    return judge.screened and judge.signature.args == (F32,) and results_fit


def _channel_scorer(judge: Judge) -> Kernel:
    """Channel 0 is the headline; if there are several results, each has its own after that."""
    several = len(judge.screens) > 1
    scorers = tuple(
        (index, index + several, quick.span_scorer(screen))
        for index, screen in enumerate(judge.screens)
    )
    combine_scores = quick.score_combiner(judge.rules.rounding == "nearest")

    @helper
    def score_channels(
        first: u64, span: Span, got: Any, scores: Any, limits: quick.QuickLimits, tables: Any
    ) -> None:
        for index, channel, score_span in scorers:
            score_span(first, *span, got[index], scores[channel], limits, tables[index])
        if several:
            combine_scores(span[1], scores[0], scores[1:])

    return score_channels


def _block_kernel(judge: Judge, channel_count: int) -> Kernel:
    channels, may_stop = tuple(range(channel_count)), can_count_roughly(judge)
    hash_pair, score_channels = pair_hasher(judge.signature), _channel_scorer(judge)
    count_span = span_counter(judge.rules.rounding == "nearest")
    formats = judge.signature.results
    results_type: Any = tuple_of(Array[u64] if fmt.width == 64 else Array[u32] for fmt in formats)
    tables_type: Any = tuple_of(quick.Table for _ in formats)
    scores_type: Any = tuple_of(Array[i32] for _ in channels)
    figures_type: Any = tuple_of(Figures for _ in channels)

    @helper
    def hash_span(first: u64, span: Span, got: Any, sums: tuple[u32, u32]) -> tuple[u32, u32]:
        (sum_a, sum_b), pattern = sums, u32(first) + u32(span[0])
        for i in range(span[0], span[0] + span[1]):
            terms = hash_pair((pattern, *(column[i] for column in got)))
            sum_a += terms[0]
            sum_b += terms[1]
            pattern += 1
        return sum_a, sum_b

    @helper
    def sweep_block(
        first: u64,
        count: i64,
        got: results_type,
        figures: figures_type,
        axes: Array[u64],
        tables: tables_type,
        limits: quick.QuickLimits,
        scores: scores_type,
        best: Array[i64],
        lanes: Array[i64],
        notes: Array[i64],
    ) -> u64:
        """Returns the digest. `best` holds, by channel, a cell's largest score and its lane."""
        begin, taken, troubled, named = i64(0), count, i64(0), i64(0)
        digest = (u32(0), u32(0))
        while begin < count:
            cell, length = cell_from(first + u64(begin), axes)
            end = min(count, begin + length)
            for channel in channels:
                best[2 * channel] = -1
            while begin < end:
                span = (begin, min(end - begin, i64(SPAN)))
                begin += span[1]
                digest = hash_span(first, span, got, digest)
                if taken < count:
                    continue
                score_channels(first, span, got, scores, limits, tables)
                notes[_LAST_SCORE] = i64(scores[0][span[1] - 1])
                found = survey(scores[0], span[1])
                if may_stop and span[1] - found[0] > _MOST_TROUBLE:
                    taken = span[0]
                    continue
                count_span(scores[0], span, found, cell, figures[0], best, 0)
                for part in channels[1:]:
                    own = survey(scores[part], span[1])
                    count_span(scores[part], span, own, i64(0), figures[part], best, 2 * part)
                if found[0] < span[1]:
                    troubled = list_trouble(scores[0], *span, lanes, troubled)
            for channel in channels:
                notes[_CHAMPIONS_AT + named] = best[2 * channel + 1]
                named += i64(best[2 * channel] >= 0)
        notes[_TAKEN] = taken
        notes[_TROUBLED] = troubled
        notes[_CHAMPION_COUNT] = named
        return u64(digest[0]) << 32 | u64(digest[1])

    return sweep_block


def figure_addresses(tally: Tally) -> list[int]:
    return [address(array) for own in tally.channels for array in (own.sums, own.peaks, own.highs)]


class QuickPath:
    """`axes` is the headline's grid, as the counting kernels read it."""

    def __init__(self, judge: Judge, axes: NDArray[np.uint64], spare: Tally, backend: str) -> None:
        channels = len(spare.channels)
        self._kernel = native(_block_kernel(judge, channels), backend, interleave=True)
        self._lanes = np.zeros(MAX_BLOCK + 1, np.int64)
        self._notes = np.zeros(_CHAMPIONS_AT + (PROFILE_BINS + 1) * channels, np.int64)
        scores = [aligned_empty(SPAN, np.dtype(np.int32)) for _ in range(channels)]
        self._scratch = [*scores, np.zeros(2 * channels, np.int64), self._lanes, self._notes]
        self._spare = spare
        self._constants = (
            address(axes),
            *(word for screen in judge.screens for word in screen.table_arguments or (0, 0, 0)),
            *quick.quick_limits(judge.rules.thresholds, judge.rules.rounding == "nearest"),
            *map(address, self._scratch),
        )

    def sweep(self, first: int, got: Sequence[Bits], figures: Sequence[int]) -> tuple[int, int]:
        """Count the ordinary results of consecutive inputs into these figures; give the digest."""
        both: int = self._kernel(first, len(got[0]), *map(address, got), *figures, *self._constants)
        return divmod(both, 1 << 32)

    @property
    def taken(self) -> int:
        """How many lanes of the last block it scored. The rest suit the rough path."""
        return int(self._notes.item(_TAKEN))

    @property
    def troubled(self) -> NDArray[np.int64]:
        """The lanes of the last block that were not counted."""
        return self._lanes[: self._notes.item(_TROUBLED)]

    @property
    def champions(self) -> NDArray[np.int64]:
        return self._notes[_CHAMPIONS_AT : _CHAMPIONS_AT + self._notes.item(_CHAMPION_COUNT)]

    def score_at(self, first: int, got: Sequence[Bits], lane: int) -> int:
        """One lane's score, by running its span again up to there."""
        start = lane - lane % SPAN
        span = [column[start : lane + 1] for column in got]
        self.sweep(first + start, span, figure_addresses(self._spare))
        reached = self.taken == len(span[0])
        return int(self._notes[_LAST_SCORE]) if reached else quick.TROUBLE
