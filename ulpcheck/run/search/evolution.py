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
from ulpcheck.language import Array, bits, f64, helper, i64, u64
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


def _selector(arity: int) -> Kernel:
    @helper
    def select(
        populations: i64,
        brood: i64,
        errors: Array[f64],
        offspring: Array[i64],
        merits: Array[i64],
        members: Array[i64],
    ) -> None:
        """Each input takes the place of the weakest member, unless some member has its error.

        That keeps out copies. A merit is an error's bits, with the member's place in the lowest.
        """
        for population in range(populations):
            first = i64(population) * _MEMBERS
            weakest = _least(merits, first)
            for lane in range(population * brood, (population + 1) * brood):
                merit = i64(bits(errors[lane])) | (_MEMBERS - 1)
                if merit > weakest | (_MEMBERS - 1):
                    copies = i64(0)
                    for i in range(first, first + _MEMBERS):
                        copies += i64(merits[i] | (_MEMBERS - 1) == merit)
                    if copies == 0:
                        place = first + (weakest & (_MEMBERS - 1))
                        merits[place] = merit & (weakest | -_MEMBERS)
                        for row in range(arity):
                            own = offspring[row * populations * brood + lane]
                            members[row * populations * _MEMBERS + place] = own
                        weakest = _least(merits, first)

    return select


@helper
def _least(merits: Array[i64], first: i64) -> i64:
    least = merits[first]
    for i in range(first, first + _MEMBERS):
        least = min(least, merits[i])
    return least


def _breeder(arity: int) -> Kernel:
    @helper
    def breed(
        populations: i64,
        brood: i64,
        picks: Array[u64],
        members: Array[i64],
        ends: Array[i64],
        offspring: Array[i64],
    ) -> None:
        """For each pick, every member of a population moves by the stride between two of them."""
        each = brood // _MEMBERS
        for row in range(arity * populations):
            first, low, high = i64(row) * _MEMBERS, ends[2 * row], ends[2 * row + 1]
            for number in range(each):
                pick = picks[row % populations * each + number]
                one = i64(pick % _MEMBERS)
                other = (one + 1 + i64((pick >> 32) * (_MEMBERS - 1) >> 32)) % _MEMBERS
                stride = members[first + one] - members[first + other]
                at = (row * each + number) * _MEMBERS
                for i in range(_MEMBERS):
                    offspring[at + i] = min(max(members[first + i] + stride, low), high)

    return breed


def evolve(space: Space, founders: Words, index: int, measure: Measure, backend: str) -> None:
    """Breed a population from each founder. `index` numbers the random words."""
    arity, lanes = len(founders), founders.shape[1] * _STAGES[0][1]
    select, breed = (compiled(backend, kernel, arity) for kernel in (_selector, _breeder))
    indices = np.arange(index, index + arity * lanes, dtype=np.uint64)
    ends, offspring = _first_brood(space, founders, space.words("founding", indices))
    members = offspring[:, :, :_MEMBERS].copy()
    merits = np.tile(np.arange(_MEMBERS), (members.shape[1], 1))  # Each has the error 0.
    rows = offspring.view(np.uint64).reshape(arity, lanes)
    words = space.words("pick", indices[: _GENERATIONS * lanes // _MEMBERS])
    picks = iter(words.reshape(_GENERATIONS, -1))
    for stage, (generations, brood) in enumerate(_STAGES):
        best = np.argsort(-merits.view(np.float64).sum(axis=1), kind="stable")[: lanes // brood]
        merits, members, ends = merits[best], members.take(best, 1), ends.take(best, 1)
        bred = address(members), address(ends), address(offspring)
        selected = address(offspring), address(merits), address(members)
        for generation in range(generations):
            if stage or generation:
                breed(len(best), brood, address(next(picks)), *bred)
            pairs = zip(space.formats, rows, strict=True)
            errors = measure([row.astype(fmt.dtype, copy=False) for fmt, row in pairs], brood)
            if errors is None:
                return
            select(len(best), brood, address(errors), *selected)


def _first_brood(space: Space, founders: Words, words: Words) -> tuple[NDArray[np.int64], ...]:
    """The least and the greatest pattern of each population, and random ones near its founder.

    Both have the shape (arguments, populations, patterns). A population keeps its founder's signs
    and integers, and may drift as far as the range allows.
    """
    rows, words = [], words.reshape(*founders.shape, -1)
    shares = _SPREADS[0] + (words[0, :, :1] % np.uint64(64)) * ((_SPREADS[1] - _SPREADS[0]) / 63)
    for moves, keys, own in zip(space.moves, founders[:, :, None], words, strict=True):
        fmt, within = moves.format, np.uint64(moves.format.mask >> 1)
        sides, steps = [keys, keys], np.zeros(own.shape, np.int64)
        if isinstance(fmt, FloatFormat):
            sides = [side.clip(*moves.keys) for side in (keys & ~within, keys | within)]
            steps = own.view(np.int64) >> (63 - shares * fmt.fraction_bits).astype(np.int64)
        patterns = fmt.from_keys(np.hstack([keys, *sides])).astype(np.uint64).view(np.int64)
        ends = np.sort(patterns[:, 1:], axis=1)
        rows.append((ends, (patterns[:, :1] + steps).clip(ends[:, :1], ends[:, 1:])))
    return tuple(np.array(each) for each in zip(*rows, strict=True))
