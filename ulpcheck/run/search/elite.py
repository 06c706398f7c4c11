"""Draws among the elite, whose own spacing says how wide a place with large errors is."""

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import Bits, FloatFormat
from ulpcheck.inputs.draws import Words
from ulpcheck.run.search.evolution import reach_bits
from ulpcheck.run.search.space import Space, patterns_of

_NEIGHBOURS = 4  # On each side, in the order of keys.
_WIDEST = 5  # No move is longer than 2^-5 of a binade.


def among(space: Space, elite: Words, places: NDArray[np.intp], indices: Words) -> tuple[Bits, ...]:
    """A draw near the member at each place, about as far off as one of its neighbours.

    If that is close, the draw lies on the line through both, and so follows a ridge in several
    arguments. A lone member's draws are at any distance that takes them out of its niche.
    """
    order = np.lexsort(elite[::-1])
    hops = (space.words("neighbour", indices) % np.uint64(2 * _NEIGHBOURS)).view(np.int64)
    hops += (hops >= _NEIGHBOURS) - _NEIGHBOURS
    centres, others = (
        elite[:, places],
        elite[:, order[(order.argsort()[places] + hops) % len(order)]],
    )
    along, scales, *sides = (
        (space.words(f"elite {row}", indices) >> np.uint64(11)).view(np.int64) * 2.0**-53
        for row in range(2 + len(elite))
    )
    gaps = np.where(others > centres, (others - centres) * 1.0, (centres - others) * -1.0)
    limits = np.zeros_like(gaps)
    for row, fmt in zip(limits, space.formats, strict=True):
        if isinstance(fmt, FloatFormat):
            least, most = reach_bits(fmt), fmt.fraction_bits - _WIDEST
            row[:] = np.exp2(least + scales * (most - least))
    is_close = (np.abs(gaps) <= limits).all(axis=0) & gaps.any(axis=0)
    steps = np.where(is_close, gaps * (4 * along - 2), limits * (2 * np.array(sides) - 1))
    moved = []
    for moves, row, step in zip(space.moves, centres, steps, strict=True):
        row, sizes = row.clip(*moves.keys), np.abs(step).astype(np.uint64)
        room = np.where(step > 0, moves.keys.high - row, row - moves.keys.low)
        sizes = np.where(sizes > room, sizes % np.maximum(room, 1), sizes)
        moved.append(np.where(step > 0, row + sizes, row - sizes))
    return patterns_of(space.formats, np.array(moved))
