"""The kernels that add a span of the quick path's scores to a tally's arrays.

abs(TROUBLE) wraps to itself, so a troubled lane's size is negative and passes no edge.
"""

from typing import TypeAlias

from ulpcheck.judge.kernels.quick import HALF, ONE, STEP_MASK, TROUBLE, step_bits
from ulpcheck.judge.tallying.counting import Figures, Span
from ulpcheck.judge.tallying.tally import (
    CELL_PEAKS,
    CELL_SUMS,
    CELLS_AT,
    HISTOGRAM_AT,
    HISTOGRAM_EDGES,
)
from ulpcheck.judge.verdict import COMPARED, MISROUNDED
from ulpcheck.language import Array, Index, f64, helper, i32, i64, table, u64
from ulpcheck.screen.formulas.model import Kernel
from ulpcheck.screen.values import SCORE_BITS, SCORE_RANGE

# How many scores are ordinary, and the least and the greatest of those.
Survey: TypeAlias = tuple[i64, i32, i32]

_GROUP = 128  # Scores are searched for trouble this many at a time.
_LARGEST = -(TROUBLE + 1)
# Padded, as they are read in pairs until one is above every score.
_EDGES = [int(edge * ONE) for edge in HISTOGRAM_EDGES[1:] if edge <= SCORE_RANGE]
_SCORE_EDGES = table(i32, [*_EDGES, _LARGEST, _LARGEST])


@helper
def list_trouble(
    scores: Array[i32], first_lane: i64, count: i64, lanes: Array[i64], listed: i64
) -> i64:
    """List the troubled lanes after those `listed`, and return the new count."""
    for group in range(0, count, _GROUP):
        stop, troubled = min(i64(group) + _GROUP, count), i32(0)
        for i in range(group, stop):
            troubled += i32(scores[i] == TROUBLE)
        if troubled == _GROUP:
            for i in range(_GROUP):
                lanes[listed + i] = first_lane + group + i
            listed += _GROUP
        elif troubled > 0:
            for i in range(group, stop):
                lanes[listed] = first_lane + i
                listed += i64(scores[i] == TROUBLE)
    return listed


@helper
def survey(scores: Array[i32], count: i64) -> Survey:
    least, greatest = i32(_LARGEST), i32(TROUBLE)
    for i in range(count):
        least, greatest = min(least, scores[i]), max(greatest, scores[i])
    troubled = i32(0)
    if least == TROUBLE:
        least = i32(_LARGEST)
        for i in range(count):
            troubled += i32(scores[i] == TROUBLE)
            least = min(least, scores[i] - 1)  # TROUBLE wraps round to the largest.
        least += 1
    return count - i64(troubled), least, greatest


@helper
def count_steps(scores: Array[i32], count: i64) -> tuple[i64, i32]:
    """Under directed rounding: how many are misrounded, and the most steps."""
    wrong, most = i32(0), i32(0)
    for i in range(count):
        wrong += i32((scores[i] & STEP_MASK) != 0)
        most = max(most, scores[i] & STEP_MASK)
    return i64(wrong), most


def span_counter(nearest: bool) -> Kernel:
    error_mask = ~step_bits(nearest)

    @helper
    def size_of(score: i32) -> i32:
        return abs(score & error_mask)

    @helper
    def fill_histogram(
        scores: Array[i32], count: i64, ordinary: i64, top: i32, sums: Array[i64]
    ) -> i64:
        """Each pass counts the sizes above two edges. Returns how many are above 1/2."""
        remaining, past_half, index = ordinary, i64(0), i64(0)
        while top > _SCORE_EDGES[index]:
            lower, upper = _SCORE_EDGES[index], _SCORE_EDGES[index + 1]
            above_lower, above_upper = i32(0), i32(0)
            for i in range(count):
                size = size_of(scores[i])
                above_lower += i32(size > lower)
                above_upper += i32(size > upper)
            sums[HISTOGRAM_AT + index] += remaining - i64(above_lower)
            sums[HISTOGRAM_AT + index + 1] += i64(above_lower - above_upper)
            remaining = i64(above_upper)
            past_half = remaining if upper == HALF else past_half
            index += 2
        sums[HISTOGRAM_AT + index] += remaining
        return past_half

    @helper
    def count_span(
        scores: Array[i32],
        span: Span,
        found: Survey,
        cell: i64,
        figures: Figures,
        best: Array[i64],
        at: Index,
    ) -> None:
        """best[at] is the size to beat, and its lane follows."""
        sums, peaks, highs = figures
        (first_lane, count), (ordinary, least, greatest) = span, found
        if ordinary == 0:
            return
        top = max(size_of(least), size_of(greatest))
        wrong = fill_histogram(scores, count, ordinary, top, sums)
        most = (top + (HALF - 1)) >> SCORE_BITS
        if not nearest:
            wrong, most = count_steps(scores, count)

        sums[COMPARED] += ordinary - wrong
        sums[COMPARED | MISROUNDED] += wrong
        sums[CELLS_AT + cell * CELL_SUMS] += wrong
        sums[CELLS_AT + cell * CELL_SUMS + COMPARED] += ordinary
        highs[0] = max(highs[0], u64(most))
        peak = cell * CELL_PEAKS
        peaks[peak] = max(peaks[peak], f64(-(least & error_mask)) / ONE)
        peaks[peak + 1] = max(peaks[peak + 1], f64(greatest & error_mask) / ONE)
        if i64(top) > best[at]:
            champion, lane = i32(_LARGEST), i32(0)
            for i in range(count):
                champion = min(champion, lane if size_of(scores[i]) == top else i32(_LARGEST))
                lane += 1
            best[at] = i64(top)
            best[at + 1] = first_lane + i64(champion)

    return count_span
