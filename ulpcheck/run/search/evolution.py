"""Differential evolution (Storn and Price) among inputs that lie some millions of floats apart.

An error is mostly a sum of a few roundings, and each is a sawtooth in the input. Over so short a
way, each sawtooth keeps its period. If two inputs both have every rounding near its peak, the
stride between them is therefore nearly a whole number of each period, and leads from a third such
input to a fourth. So a population of the worst inputs so far breeds worse ones, and finds in some
ten thousand evaluations what draws find in ten million or more.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import Bits, FloatFormat, Format
from ulpcheck.inputs.draws import Words
from ulpcheck.judge.compiled import address, compiled
from ulpcheck.language import Array, f64, helper, i64
from ulpcheck.run.search.space import Space
from ulpcheck.screen.formulas.model import Kernel

Errors: TypeAlias = NDArray[np.float64]
# From argument columns and the length of a brood to the size of each error, or None to stop.
Measure: TypeAlias = Callable[[Sequence[Bits], int], Errors | None]

_MEMBERS = 64
# Each stage's generations, and the size of a population's brood. Only the populations with the
# largest mean error go on to the next stage, so few that its generations are no larger.
_STAGES = ((4, 128), (8, 256), (16, 512), (20, 1024))
_GENERATIONS = sum(generations for generations, _ in _STAGES)
_LAST_BROOD = _STAGES[-1][1]
_MOST_LANES = 1 << 16  # In a generation.
# The first brood spreads over so many of the fraction's bits. Past a half, periods drift too much.
_SPREADS = 0.2, 0.45


def reach_bits(fmt: Format) -> int:
    """A population seldom drifts further than 2 to this power, in keys."""
    return fmt.fraction_bits // 2 + 1 if isinstance(fmt, FloatFormat) else 0


def founder_count(budget: int) -> int:
    """How many populations can evolve on so many evaluations."""
    lanes = min(budget // _GENERATIONS, _MOST_LANES) // _LAST_BROOD * _LAST_BROOD
    return lanes // _STAGES[0][1]


def _selector() -> Kernel:
    @helper
    def select(
        populations: i64, brood: i64, errors: Array[f64], kept: Array[f64], origins: Array[i64]
    ) -> None:
        """Each input takes the place of the weakest member, unless some member has its error.

        That keeps out copies. `origins` gets the lane of each new member.
        """
        for population in range(populations):
            first, least = i64(population) * _MEMBERS, f64(-2.0)
            weakest = first
            for lane in range(population * brood, (population + 1) * brood):
                error = errors[lane]
                if error > least:
                    copies = i64(0)
                    for i in range(first, first + _MEMBERS):
                        copies += i64(kept[i] == error)
                    if copies == 0:
                        if least > -2:
                            kept[weakest], origins[weakest] = error, lane
                        least = kept[first]
                        weakest = first
                        for i in range(first, first + _MEMBERS):
                            if kept[i] < least:
                                least, weakest = kept[i], i64(i)

    return select


def evolve(space: Space, founders: Words, index: int, measure: Measure, backend: str) -> None:
    """Breed a population from each founder. `index` numbers the random words."""
    select, formats = compiled(backend, _selector), space.formats
    lanes = founders.shape[1] * _STAGES[0][1]
    words = space.words(
        "evolution", np.arange(index, index + lanes * len(formats), dtype=np.uint64)
    )
    lows, highs, offspring = _first_brood(space, founders, words)
    members = offspring[:, :, :_MEMBERS].copy()
    kept = np.full(members.shape[1:], -1.0)
    picks = iter(np.resize(words, (_GENERATIONS, lanes // _MEMBERS)).view(np.int64) >> 8)
    for stage, (generations, brood) in enumerate(_STAGES):
        best = np.argsort(-kept.sum(axis=1), kind="stable")[: lanes // brood]
        kept, members, lows, highs = kept[best], *(own[:, best] for own in (members, lows, highs))
        members = np.ascontiguousarray(members)
        for generation in range(generations):
            pairs = next(picks).reshape(len(kept), -1)
            if stage or generation:
                offspring = _bred(members, pairs).clip(lows, highs)
            rows = offspring.reshape(len(formats), -1)
            args = [
                row.view(np.uint64).astype(f.dtype, copy=False)
                for f, row in zip(formats, rows, strict=True)
            ]
            if (errors := measure(args, brood)) is None:
                return
            origins = np.full(kept.size, -1)
            select(len(kept), brood, address(errors), address(kept), address(origins))
            new = np.flatnonzero(origins >= 0)
            members.reshape(len(formats), -1)[:, new] = rows[:, origins[new]]


def _first_brood(space: Space, founders: Words, words: Words) -> tuple[NDArray[np.int64], ...]:
    """The least and the greatest pattern of each population, and random patterns between.

    All have the shape (arguments, populations, inputs). A population keeps its founder's signs and
    integers, and may drift as far as the range allows.
    """
    rows, words = [], words.reshape(*founders.shape, -1)
    shares = _SPREADS[0] + (words[0, :, :1] % np.uint64(64)) * ((_SPREADS[1] - _SPREADS[0]) / 63)
    for moves, keys, own in zip(space.moves, founders[:, :, None], words, strict=True):
        fmt, within = moves.format, np.uint64(moves.format.mask >> 1)
        ends, steps = (keys, keys), np.zeros(own.shape, np.int64)
        if isinstance(fmt, FloatFormat):
            ends = (keys & ~within).clip(*moves.keys), (keys | within).clip(*moves.keys)
            steps = own.view(np.int64) >> (63 - shares * fmt.fraction_bits).astype(np.int64)
        founder, *bounds = (
            fmt.from_keys(k).astype(np.uint64).view(np.int64) for k in (keys, *ends)
        )
        low, high = np.minimum(*bounds), np.maximum(*bounds)
        rows.append((low, high, (founder + steps).clip(low, high)))
    return tuple(np.array(each) for each in zip(*rows, strict=True))


def _bred(members: NDArray[np.int64], picks: NDArray[np.int64]) -> NDArray[np.int64]:
    """For each pick, every member moves by the stride between two of them."""
    starts = np.arange(0, members[0].size, _MEMBERS)[:, None]
    one, flat = picks % _MEMBERS, members.reshape(len(members), -1)
    other = (one + 1 + picks // _MEMBERS % (_MEMBERS - 1)) % _MEMBERS
    strides = flat[:, starts + one] - flat[:, starts + other]
    moved: NDArray[np.int64] = members[:, :, None, :] + strides[..., None]
    return moved.reshape(*members.shape[:2], -1)
