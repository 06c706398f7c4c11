"""From single draws to the strided runs that stand for many more draws of their kind.

A run spreads evenly, from a random start, over an interval in which its draw was as likely to land
anywhere. So its inputs fall where so many single draws would, and meet a narrow fault as often.
"""

import numpy as np

from ulpcheck.formats import FloatFormat, RecodedFormat
from ulpcheck.inputs.draws import Words
from ulpcheck.judge.tallying.tally import PROFILE_BINS
from ulpcheck.run.job import Job
from ulpcheck.run.search.moves import Moves
from ulpcheck.run.search.space import Space
from ulpcheck.run.strided import Runs

_LEAST_DRAWS = 1 << 19  # A search makes about so many single draws at least, if it has the budget.
_SHORTEST, _LONGEST, _LONGEST_ON_GPU = 8, 1024, 16384
_JITTER = 16  # Strides vary by so little that a run's end moves by a 16th of one.


def has_plain_keys(job: Job) -> bool:
    """Whether its keys fit a word, and evenly spaced keys have evenly spaced patterns."""
    formats = job.signature.args
    return not (job.signature.is_extended or any(isinstance(f, RecodedFormat) for f in formats))


def run_length(job: Job) -> int:
    """How many inputs follow each single draw.

    A run is a line, so it covers less of a plane than draws do, and it leaves the ties and
    cancellations that a function's own sampler aims at. There, only a GPU's speed is worth that.
    """
    space, on_gpu = job.inputs, job.target.on_gpu
    assert isinstance(space, Space)
    suits = on_gpu or (len(space.formats) == 1 and space.sample.sampler is None)
    if space.count < _SHORTEST * _LEAST_DRAWS or not (suits and has_plain_keys(job)):
        return 0
    longest = _LONGEST_ON_GPU if on_gpu else _LONGEST
    return min(1 << (space.count // _LEAST_DRAWS).bit_length() - 1, longest)


def opposite(space: Space, draws: Words) -> Words:
    """Centres for draws that have none: so far off that they set no bound on a run."""
    signs = np.array([fmt.sign_bit for fmt in space.formats], np.uint64)
    return draws ^ signs[:, None]


def _binades(moves: Moves, draws: Words) -> Words:
    """The size of each draw's binade in keys, or that of a cell of the tally if it is less."""
    fmt = moves.format
    most = max((moves.keys.size - 1).bit_length() - (PROFILE_BINS - 1).bit_length(), 0)
    most = min(most, fmt.fraction_bits) if isinstance(fmt, FloatFormat) else most
    zero = np.uint64(fmt.key(0))
    sizes = np.where(draws < zero, zero - draws, draws - zero) | np.uint64(1)
    bits = np.minimum(np.frexp(sizes.astype(np.float64))[1] - 1, most)
    binades: Words = np.uint64(1) << bits.astype(np.uint64)
    return binades


def runs_beyond(
    space: Space, draws: Words, centres: Words, length: int, widest: Words | None = None
) -> Runs:
    """Each run goes from its draw's centre to twice as far, within the draw's binade.

    `widest` is a power of two for each run, which may part the binade. A run stays in range and
    keeps its signs. An argument that lies at its centre stays there, unless all do.
    """
    firsts, strides, still = [], [], (draws == centres).all(axis=0)
    count = np.uint64(length)
    for place, (moves, draw, centre) in enumerate(zip(space.moves, draws, centres, strict=True)):
        fmt, (low, high) = moves.format, moves.keys
        # The few floats beside a zero have no screen, so a zero stays too.
        is_held = (draw == centre) & ~still | (fmt.from_keys(draw) << 1 == 0)
        draw = draw.clip(low, high)
        sizes = _binades(moves, draw)
        within = np.maximum(sizes if widest is None else np.minimum(sizes, widest), count) - 1
        within = np.minimum(within, np.uint64(fmt.mask >> 1))
        reach = np.maximum(np.where(draw >= centre, draw - centre, centre - draw), count)
        below = np.minimum(np.minimum(draw & within, draw - np.uint64(low)), reach)
        above = np.minimum(np.minimum(~draw & within, np.uint64(high) - draw), reach)
        size = below + above + np.uint64(1)

        stride = size // count
        words = space.words(f"run {place}", np.bitwise_xor.reduce(draws) + centre * np.uint64(3))
        stride -= words % (stride // (count * np.uint64(_JITTER)) + np.uint64(1))
        stride -= (~stride & np.uint64(1)) * (stride > 0)  # Odd, so the low bits take every value.
        stride[is_held] = 0
        span = stride * (count - np.uint64(1))
        start = np.where(stride == 0, draw, draw - below + words % (size - span))
        firsts.append(np.minimum(fmt.from_keys(start), fmt.from_keys(start + span)))
        strides.append(stride.astype(fmt.dtype))
    return Runs(tuple(firsts), tuple(strides), length)
