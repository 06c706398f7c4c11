"""Tallying f80 and f128, whose patterns the kernels of `counting.py` cannot hold: their twin."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ulpcheck.judge.arrays import Batch
from ulpcheck.judge.compiled import Verdicts
from ulpcheck.judge.kernels.verdicts import ABSOLUTE, RELATIVE
from ulpcheck.judge.tallying import tally as layout
from ulpcheck.judge.tallying.recorder import Recorder
from ulpcheck.judge.tallying.tally import Axis, Channel, Grid, Tally, add_sizes
from ulpcheck.judge.verdict import (
    COMPARED,
    MISROUNDED,
    NAN,
    OUTCOME,
    OVER_LIMIT,
    UNDECIDED,
    ZERO_SIGN,
)
from ulpcheck.screen.values import SCORE_BITS

Integers = NDArray[np.int64]

_EDGES = np.array(layout.HISTOGRAM_EDGES)


class ExtendedRecorder(Recorder):
    def _prepare(self) -> None:
        self._grid = Grid.over(self.judge.signature, self._ranges)

    def _addresses(self, tally: Tally) -> list[int]:
        return []

    def count(self, batch: Batch, weight: int = 1) -> None:
        values, tally, grid = batch.values[:, : batch.size], self.tally, self._grid
        keys = _keys(grid.along, values)
        cells = _bins(grid.along, keys) * grid.across.bins
        if grid.across.bins > 1:
            cells += _bins(grid.across, _keys(grid.across, values))
        lanes, headline, one_cell = np.arange(batch.size), batch.channels[0], 0 * cells
        for number, (channel, verdicts) in enumerate(
            zip(tally.channels, batch.channels, strict=True)
        ):
            _count(channel, verdicts, lanes, one_cell if number else cells, keys, values, weight)
        if tally.failures:
            failing = np.flatnonzero(headline.codes[: batch.size] & OVER_LIMIT)
            _count(tally.failures, headline, failing, cells, keys, values, weight)
        segments = np.zeros(batch.size, np.int64)
        if self.cuts:
            firsts = map(self.judge.signature.args[0].key, values[0])
            cuts = np.array(self.cuts, object)
            segments = np.searchsorted(cuts, np.array(list(firsts), object), "right")
        for segment in np.unique(segments).tolist():
            own = lanes[segments == segment]
            add_sizes(tally.sizes[segment], _sizes(headline, own, weight))
            if self.cuts:
                _count(tally.segments[segment], headline, own, one_cell, keys, values, weight)


def _keys(axis: Axis, values: NDArray[Any]) -> list[int]:
    return list(map(axis.format.key, values[axis.argument].tolist()))


def _bins(axis: Axis, keys: list[int]) -> Integers:
    shift, first = axis.shift, axis.range[0] >> axis.shift
    return np.array([(key >> shift) - first for key in keys], np.int64)


def _histogram_bins(sizes: NDArray[np.float64]) -> Integers:
    return np.maximum(np.searchsorted(_EDGES, sizes) - 1, 0)


def _sizes(verdicts: Verdicts, lanes: Integers, weight: int) -> Integers:
    """A row of a tally's `sizes`, for these lanes."""
    row, errors = np.zeros(layout.SIZES, np.int64), abs(verdicts.errors[lanes])
    bins = _histogram_bins(errors)
    is_scored = bins < layout.SCORED_BINS
    scale = np.where(is_scored, SCORE_BITS, layout.SHARE_BITS + layout.EDGE_OFFSET - bins)
    shares = np.rint(np.ldexp(errors, scale)).astype(np.int64) * weight
    np.add.at(row, np.where(is_scored, layout.SCORES_LOW, layout.BIN_SUMS_AT + bins), shares)
    row[layout.MAX_ABSOLUTE] = verdicts.rows[ABSOLUTE, lanes].max() * weight
    row[layout.MAX_RELATIVE] = verdicts.rows[RELATIVE, lanes].max() * weight
    return row


def _count(
    channel: Channel,
    verdicts: Verdicts,
    lanes: Integers,
    cells: Integers,
    keys: list[int],
    values: NDArray[Any],
    weight: int,
) -> None:
    """Count some lanes. `cells`, `keys` and `values` have an entry for every lane."""

    def offer(places: Integers, chosen: Integers) -> None:
        """Each row of witnesses keeps the lowest pattern."""
        lowest: dict[int, list[int]] = {}
        for place, row in zip(places.tolist(), values[:, chosen].T.tolist(), strict=True):
            if place not in lowest or row < lowest[place]:
                lowest[place] = row
        for place, row in lowest.items():
            channel.witnesses[place] = min(channel.witnesses[place].tolist(), row)

    codes, sums, peaks = verdicts.codes[lanes], channel.sums, channel.peaks
    outcomes, firsts = codes & OUTCOME, layout.CELLS_AT + cells[lanes] * layout.CELL_SUMS
    rows = layout.CELL_WITNESSES_AT + cells * layout.CELL_WITNESSES
    judged = (outcomes >= COMPARED) & (outcomes <= NAN)
    np.add.at(sums, codes, weight)
    np.add.at(sums, (firsts + outcomes)[judged], weight)
    np.add.at(sums, firsts[judged & (codes & MISROUNDED != 0)], weight)

    compared = lanes[outcomes == COMPARED]
    errors, own = verdicts.errors[compared], cells[compared]
    np.add.at(sums, layout.HISTOGRAM_AT + _histogram_bins(abs(errors)), weight)
    channel.highs[0] = verdicts.steps[compared].max(initial=channel.highs[0])
    before = peaks[own, 2]
    # Adding 0 turns -0 into +0, so that the order of arrival cannot show.
    for column, heights in enumerate((-errors + 0.0, errors + 0.0, abs(errors))):
        np.maximum.at(peaks[:, column], own, heights)
    channel.witnesses[rows[compared[peaks[own, 2] > before]]] = channel.nobody
    worst = compared[abs(errors) == peaks[own, 2]]
    offer(rows[worst], worst)

    for first, chosen in (
        (layout.FIRST_OVER_LIMIT, lanes[codes & OVER_LIMIT != 0]),
        (layout.FIRST_UNDECIDED, lanes[outcomes == UNDECIDED]),
    ):
        offer(np.full(len(chosen), first), chosen)
    is_wrong = judged & (outcomes > COMPARED)
    wrong, kinds = lanes[is_wrong], outcomes[is_wrong]
    offer(rows[wrong] + kinds - COMPARED, wrong)
    ends = 1 + cells[wrong] * layout.CELL_HIGHS + 2 * (kinds - ZERO_SIGN)
    for at, lane in zip(ends.tolist(), wrong.tolist(), strict=True):
        channel.highs[at] = max(channel.highs[at], channel.nobody - keys[lane])
        channel.highs[at + 1] = max(channel.highs[at + 1], keys[lane])
