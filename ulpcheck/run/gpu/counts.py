"""What `tally.cu` leaves of a chunk, and how that joins a tally."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ulpcheck.errors import RunError
from ulpcheck.judge.arrays import is_close
from ulpcheck.judge.compiled import Verdicts
from ulpcheck.judge.tallying.tally import (
    CELL_HIGHS,
    CELL_SUMS,
    CELL_WITNESSES,
    CELLS_AT,
    Channel,
    Tally,
)
from ulpcheck.judge.verdict import COMPARED, OUTCOME

_SIGN = np.uint64(1 << 63)
_GROUP = np.dtype(
    [("not_low", "u8"), ("high", "u8"), ("count", "u4"), ("misrounded", "u4"), ("champion", "u4")],
    align=True,
)
_CHANNEL = np.dtype(
    [("most_steps", "u8"), ("first_over_limit", "u4"), ("unused", "u4"), ("sums", "u4", CELLS_AT)],
    align=True,
)


def totals_type(channels: int, cells: int) -> np.dtype[Any]:
    """The layout of `struct Totals`, with room for every cell of the headline."""
    return np.dtype(
        [
            ("digest", "u4", 2),
            ("doubts", "u4"),
            ("channels", _CHANNEL, (channels,)),
            ("groups", _GROUP, (channels - 1 + cells, CELL_WITNESSES)),
        ],
        align=True,
    )


def champions(totals: np.void) -> NDArray[np.uint32]:
    """The indices of the inputs that may be witnesses. The CPU judges them again, and picks."""
    named = np.append(totals["groups"]["champion"], totals["channels"]["first_over_limit"])
    indices: NDArray[np.uint32] = np.sort(named[named != 0]) - np.uint32(1)
    return indices


def add_totals(tally: Tally, totals: np.void, segment: int) -> None:
    """Add all but the witnesses, from a pass over one segment."""
    tally.add_digest(tuple(totals["digest"].tolist()))
    for index, channel in enumerate(tally.channels):
        add_channel(channel, totals, index)
    if tally.segments:
        add_channel(tally.segments[segment], totals, 0)


def add_channel(channel: Channel, totals: np.void, index: int) -> None:
    """A channel of one cell takes the sum of all the headline's."""
    own, parts = totals["channels"][index], len(totals["channels"]) - 1
    channel.sums[:CELLS_AT] += own["sums"]
    channel.highs[0] = max(channel.highs[0], own["most_steps"])
    groups = totals["groups"][[parts - index]] if index else totals["groups"][parts:]
    if len(channel.peaks) < len(groups):
        cells, groups = groups, groups[:1].copy()
        for name in ("count", "misrounded"):
            groups[name] = cells[name].sum(axis=0)
        for name in ("not_low", "high"):
            groups[name] = cells[name].max(axis=0)

    compared, mismatched = groups[:, 0], groups[:, 1:]
    sums = channel.sums[CELLS_AT:].reshape(-1, CELL_SUMS)
    sums[:, 0] += compared["misrounded"]
    sums[:, COMPARED:] += groups["count"]
    highs = channel.highs[1:].reshape(-1, CELL_HIGHS)
    used = np.flatnonzero(compared["count"])
    for side, name in enumerate(("not_low", "high")):
        np.maximum(highs[:, side::2], mismatched[name], out=highs[:, side::2])
        errors = _errors(compared[name][used])
        channel.peaks[used, side] = np.maximum(channel.peaks[used, side], errors)


def _errors(ranks: NDArray[np.uint64]) -> NDArray[np.float64]:
    """Inverting a rank's bits negates its error, so `not_low` gives minus the least error."""
    return np.where(ranks & _SIGN, ranks ^ _SIGN, ~ranks).view(np.float64) + 0.0


def audit_champions(totals: np.void, named: NDArray[np.uint32], verdicts: Verdicts) -> None:
    """Hold the GPU's figures for each cell to the CPU's headline verdicts on those `named`."""
    groups = totals["groups"][len(totals["channels"]) - 1 :]
    cells, slots = np.nonzero(groups["count"])
    used = groups[cells, slots]
    places, compared = np.searchsorted(named, used["champion"] - 1), slots == 0
    sizes = _errors(np.maximum(used["not_low"], used["high"])[compared])
    theirs = np.abs(verdicts.errors[places[compared]])
    close = map(is_close, sizes[sizes != theirs].tolist(), theirs[sizes != theirs].tolist())
    if ((verdicts.codes[places] & OUTCOME) != COMPARED + slots).any() or not all(close):
        raise RunError(
            "the audit failed: the GPU and the CPU judge the same result differently, so no "
            "figure of this run can be trusted. This is a fault of ulpcheck or of the GPU; please "
            "report it"
        )
