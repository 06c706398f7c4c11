"""Differential evolution (Storn and Price) among inputs that lie some millions of floats apart.

An error is mostly a sum of a few roundings, and each is a sawtooth in the input. Over so short a
way, each sawtooth keeps its period. If two inputs both have every rounding near its peak, the
stride between them is therefore nearly a whole number of each period, and leads from a third such
input to a fourth. So a population of the worst inputs so far breeds worse ones, and finds in some
thousand evaluations what draws may need millions for.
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

_MEMBERS, _BROOD = 32, 256
# The generations of each stage. The half with the largest mean errors goes on to the next.
_STAGES = 12, 12, 16
_FOUNDER_COST = _BROOD * sum(generations >> stage for stage, generations in enumerate(_STAGES))
_FEWEST_FOUNDERS, _MOST_FOUNDERS = 1 << len(_STAGES) - 1, 256
# The first brood spreads over so many of the fraction's bits. The next ones spread ever further,
# and past a half, periods drift too much.
_SPREADS = 0.2, 0.36


def reach_bits(fmt: Format) -> int:
    """A population seldom drifts further than 2 to this power, in keys."""
    return fmt.fraction_bits // 2 + 1 if isinstance(fmt, FloatFormat) else 0


def founder_count(budget: int) -> int:
    """How many populations can evolve on so many evaluations."""
    return min(budget // _FOUNDER_COST // _FEWEST_FOUNDERS * _FEWEST_FOUNDERS, _MOST_FOUNDERS)


def _selector(arity: int) -> Kernel:
    @helper
    def select(
        populations: i64,
        errors: Array[f64],
        offspring: Array[i64],
        merits: Array[f64],
        members: Array[i64],
    ) -> None:
        """Members stand in falling order of error. An input with a member's error is a copy."""
        for population in range(populations):
            first = i64(population) * _MEMBERS
            last = first + _MEMBERS - 1
            for lane in range(population * _BROOD, (population + 1) * _BROOD):
                error = errors[lane]
                if error > merits[last]:
                    place = first
                    for i in range(first, first + _MEMBERS):
                        place += i64(merits[i] > error)
                    if merits[place] != error:
                        for i in range(last, place, -1):
                            merits[i] = merits[i - 1]
                        merits[place] = error
                        for row in range(arity):
                            at = row * populations * _MEMBERS
                            for i in range(at + last, at + place, -1):
                                members[i] = members[i - 1]
                            members[at + place] = offspring[row * populations * _BROOD + lane]

    return select


def _breeder() -> Kernel:
    @helper
    def breed(
        rows: i64, picks: Array[i64], members: Array[i64], ends: Array[i64], offspring: Array[i64]
    ) -> None:
        """For each three picks, one member moves by the stride between the other two."""
        for row in range(rows):
            first, low, high = i64(row) * _MEMBERS, ends[2 * row], ends[2 * row + 1]
            for i in range(_BROOD):
                stride = members[first + picks[3 * i]] - members[first + picks[3 * i + 1]]
                moved = members[first + picks[3 * i + 2]] + stride
                offspring[row * _BROOD + i] = min(max(moved, low), high)

    return breed


def _picks(words: Words) -> NDArray[np.int64]:
    """Three ranks from each word: a high one moves by the stride from any one to a high one.

    Unless a rounding wraps, the errors add as the inputs do, so only such a move can gain much.
    """
    end, other, moved = (words.view(np.int64) >> shift & 0xFFFF for shift in (0, 16, 32))
    end, other, moved = (own * _MEMBERS >> 32 for own in (end * end, other << 16, moved * moved))
    moved += (moved == end) * np.where(end, -1, 1)
    for _ in range(2):
        other = (other + ((other == end) | (other == moved))) & _MEMBERS - 1
    return np.stack([end, other, moved], axis=1)


def evolve(space: Space, founders: Words, index: int, measure: Measure, backend: str) -> None:
    """Breed a population from each founder. `index` numbers the random words."""
    arity, count = founders.shape
    select, breed = compiled(backend, _selector, arity), compiled(backend, _breeder)
    indices = np.arange(index, index + max(founders.size, sum(_STAGES)) * _BROOD, dtype=np.uint64)
    words = space.words("founding", indices[: founders.size * _BROOD])
    ends, offspring = _first_brood(space, founders, words)
    members, merits = offspring[:, :, :_MEMBERS], np.zeros((count, _MEMBERS))
    words = space.words("pick", indices[: sum(_STAGES) * _BROOD])
    picks = iter(_picks(words).reshape(sum(_STAGES), -1))
    for stage, generations in enumerate(_STAGES):
        best = np.argsort(-merits.sum(axis=1), kind="stable")[: count >> stage]
        merits, members, ends = merits[best], members.take(best, 1), ends.take(best, 1)
        rows = offspring.view(np.uint64).ravel()[: arity * len(best) * _BROOD].reshape(arity, -1)
        bred = address(members), address(ends), address(offspring)
        selected = address(offspring), address(merits), address(members)
        for generation in range(generations):
            if stage or generation:
                breed(arity * len(best), address(next(picks)), *bred)
            pairs = zip(space.formats, rows, strict=True)
            errors = measure([row.astype(fmt.dtype, copy=False) for fmt, row in pairs], _BROOD)
            if errors is None:
                return
            select(len(best), address(errors), *selected)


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
