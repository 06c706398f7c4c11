"""From single draws to the strided runs that go on from them."""

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import RecodedFormat
from ulpcheck.inputs.draws import Words
from ulpcheck.run.job import Job
from ulpcheck.run.search.space import Space
from ulpcheck.run.strided import Runs

_LEAST_DRAWS = 1 << 20  # A search makes at least so many single draws, if it has the budget.
_SHORTEST, _LONGEST, _LONGEST_ON_GPU = 4, 256, 16384
# In 64 bits. Runs of closer inputs would repeat each other, and single draws cover those.
_LEAST_STRIDE = 1024


def run_length(job: Job) -> int:
    """How many inputs follow each single draw. A format whose patterns have gaps takes none."""
    formats, count = job.signature.args, job.inputs.count
    is_plain = not (job.signature.is_extended or any(isinstance(f, RecodedFormat) for f in formats))
    if count < _SHORTEST * _LEAST_DRAWS or not is_plain:
        return 0
    longest = _LONGEST_ON_GPU if job.target.on_gpu else _LONGEST
    return min(1 << (count // _LEAST_DRAWS).bit_length() - 1, longest)


def runs_beyond(
    space: Space, draws: Words, centres: Words, length: int, widest: NDArray[np.float64] | None
) -> Runs:
    """Each run goes away from its draw's centre, as far again, or else at most `widest` keys.

    So it has the scale of its draw, and keeps clear of a root at the centre, where the exact
    judge would be needed. It stays in range, and keeps its signs.
    """
    firsts, strides, still = [], [], (draws == centres).all(axis=0)
    for moves, draw, centre in zip(space.moves, draws, centres, strict=True):
        fmt, (low, high), upward = moves.format, moves.keys, draw >= centre
        reach = np.where(upward, draw - centre, centre - draw)
        stride = reach // np.uint64(length)
        if fmt.width == 64:
            some = _LEAST_STRIDE + np.arange(len(draw), dtype=np.uint64) % _LEAST_STRIDE
            stride = np.where((stride < _LEAST_STRIDE) & ((reach != 0) | still), some, stride)
        if widest is not None:  # Where no stride is so short as to suit, any will do.
            half = np.where(widest < 2 * length, np.inf, widest / (2 * length))
            half = np.minimum(half, 2.0**62).astype(np.uint64)
            stride = np.where(stride >= 2 * half, half + stride % half, stride)
        stride |= (reach != 0) | still  # Odd, so that the low bits take every value.

        draw, within = draw.clip(low, high), np.uint64(fmt.mask >> 1)
        lows, highs = np.maximum(draw & ~within, low), np.minimum(draw | within, high)
        stride = np.minimum(stride, (highs - lows) // np.uint64(length))
        span = stride * np.uint64(length)
        start = np.where(
            upward, np.minimum(draw, highs - span) + stride, np.maximum(draw, lows + span) - span
        )
        firsts.append(np.minimum(fmt.from_keys(start), fmt.from_keys(start + span - stride)))
        strides.append(stride.astype(fmt.dtype))
    return Runs(tuple(firsts), tuple(strides), length)
