"""The inputs with the largest errors so far, and the mismatches, which the next round draws around.

The space is cut into niches, and only a niche's worst input is a candidate, so that candidates do
not all come from one spot.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import Bits, FloatFormat, Format
from ulpcheck.inputs import KeyRange
from ulpcheck.inputs.draws import Words
from ulpcheck.judge.compiled import Verdicts
from ulpcheck.judge.verdict import COMPARED, MISROUNDED, NAN, OUTCOME, ZERO_SIGN
from ulpcheck.run.search.space import keys_of

Rows: TypeAlias = list[tuple[list[list[int]], list[float]]]  # A board, as a checkpoint holds it.

# Any result may be off by half an ULP, and the screen's errors are good to 2^-16. Following less
# would only lead to hard cases of rounding, which cost the exact judge's time and say nothing new.
LEAST_ERROR = 0.5 + 2.0**-16

_ODD = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Quota:
    """At most `size` candidates, from niches of 2^shift keys in each argument."""

    size: int
    shifts: tuple[int, ...]
    banded: tuple[Format, ...] = ()  # The arguments' formats, if their bands part niches too.
    descending: bool = False  # Whether the highest key wins a tie, and not the lowest.

    @classmethod
    def of(
        cls, size: int, ranges: Sequence[KeyRange], bits: int, banded: tuple[Format, ...] = ()
    ) -> "Quota":
        """With about 2^bits niches along each argument."""
        shifts = tuple(max((keys.size - 1).bit_length() - bits, 0) for keys in ranges)
        return cls(size, shifts, banded)

    def niches(self, keys: Words) -> Words:
        """A hash of each input's niche."""
        niches = np.zeros(keys.shape[1], np.uint64)
        for row, shift in zip(keys, self.shifts, strict=True):
            niches = niches * _ODD + _low_words(row >> shift)
        for row, fmt in zip(keys, self.banded, strict=False):
            niches = niches * _ODD + _bands(fmt, row)
        return niches


def _low_words(keys: Words) -> Words:
    return (keys % (1 << 64)).astype(np.uint64) if keys.dtype.hasobject else keys


def _bands(fmt: Format, keys: Words) -> Words:
    """A number for each key's band: a binade near 1, and ever more binades away from it."""
    keys = keys.astype(object, copy=False) if fmt.is_extended else keys
    sizes: NDArray[Any] = keys - fmt.key(0)
    sizes = sizes if keys.dtype.hasobject else sizes.view(np.int64)
    if isinstance(fmt, FloatFormat):
        sizes = (np.where(sizes < 0, ~sizes, sizes) >> fmt.fraction_bits) - (1 - fmt.emin)
    return sizes.astype(np.float64).view(np.uint64) >> np.uint64(51)  # The leading two bits.


@dataclass(frozen=True)
class Candidates:
    """Largest error first, and ties by key, so that the order of arrival cannot show."""

    quota: Quota
    keys: Words
    errors: NDArray[np.float64]

    @classmethod
    def best(cls, quota: Quota, keys: Words, errors: NDArray[np.float64]) -> "Candidates":
        order = np.lexsort((*(~keys if quota.descending else keys)[::-1], -errors))
        firsts = np.unique(quota.niches(keys)[order], return_index=True)[1]
        kept = order[np.sort(firsts)[: quota.size]]
        return cls(quota, keys[:, kept], errors[kept])

    @classmethod
    def none(cls, quota: Quota) -> "Candidates":
        return cls(quota, np.zeros((len(quota.shifts), 0), np.uint64), np.zeros(0))

    def __len__(self) -> int:
        return len(self.errors)

    @cached_property
    def floor(self) -> float:
        """No smaller error can become a candidate."""
        return float(self.errors[-1]) if len(self) == self.quota.size else LEAST_ERROR

    def joined(self, keys: Words, errors: NDArray[np.float64]) -> "Candidates":
        """The best of these candidates and some more inputs."""
        # Sorting is dear, and most inputs lose to the last candidate, or to that of their niche.
        lanes = np.flatnonzero(errors >= self.floor)
        if not len(lanes):
            return self
        keys, errors = keys.take(lanes, axis=1), errors[lanes]
        if len(self):
            known, bars = self._by_niche
            niches = self.quota.niches(keys)
            places = np.searchsorted(known, niches).clip(max=len(self) - 1)
            fresh = (known[places] != niches) | (errors >= bars[places])
            keys, errors = keys[:, fresh], errors[fresh]
        if not errors.size:
            return self
        return Candidates.best(
            self.quota, np.hstack([self.keys, keys]), np.append(self.errors, errors)
        )

    @cached_property
    def _by_niche(self) -> tuple[Words, NDArray[np.float64]]:
        niches = self.quota.niches(self.keys)
        order = np.argsort(niches)
        return niches[order], self.errors[order]


def errors_of(verdicts: Verdicts) -> NDArray[np.float64]:
    """The size of each misrounded result's error, and 0 for the others."""
    wrong = (verdicts.codes & (OUTCOME | MISROUNDED)) == (COMPARED | MISROUNDED)
    return np.where(wrong, np.abs(verdicts.errors), 0.0)


@dataclass(frozen=True)
class Board:
    """All of a search's candidates. Mismatches have their own, so that they crowd out no error.

    A mismatch ranks by its outcome. Draws around a region's first and last one find where a range
    of them ends, which is also where results tend to be furthest off.

    What evolution breeds is kept apart too. It raises errors in some places and not in others, so
    it would crowd out a better place that only draws can climb.
    """

    formats: tuple[Format, ...]
    best: Candidates
    regions: Candidates
    elite: Candidates  # From niches so narrow that they crowd where large errors are likeliest.
    bred: Candidates  # In the same niches.
    first_mismatches: Candidates
    last_mismatches: Candidates

    @classmethod
    def none(
        cls, formats: tuple[Format, ...], best: Quota, regions: Quota, elite: Quota
    ) -> "Board":
        quotas = best, regions, elite, elite, regions, replace(regions, descending=True)
        return cls(formats, *map(Candidates.none, quotas))

    @property
    def _all(self) -> tuple[Candidates, ...]:
        errors = self.best, self.regions, self.elite, self.bred
        return *errors, self.first_mismatches, self.last_mismatches

    def floor(self, bred: bool = False) -> float:
        if bred:
            return self.bred.floor
        return min(self.best.floor, self.regions.floor, self.elite.floor)

    def narrowed(self, *quotas: Quota) -> "Board":
        return Board.none(self.formats, *quotas).merged(self)

    def merged(self, other: "Board") -> "Board":
        pairs = zip(self._all, other._all, strict=True)
        return Board(self.formats, *(own.joined(more.keys, more.errors) for own, more in pairs))

    def contenders(self, verdicts: Verdicts, bred: bool) -> NDArray[np.intp]:
        """The lanes of all inputs that `joined` might take, and of few others."""
        is_large = np.abs(verdicts.errors) >= self.floor(bred)
        return np.flatnonzero(is_large | (verdicts.codes & OUTCOME >= ZERO_SIGN))

    def joined(self, args: Sequence[Bits], verdicts: Verdicts, bred: bool = False) -> "Board":
        """The best of these candidates and some more inputs."""
        outcomes = verdicts.codes & OUTCOME
        mismatches = np.where((outcomes >= ZERO_SIGN) & (outcomes <= NAN), outcomes, 0.0)
        joined = list(self._all)
        ranked = (3,) if bred else (0, 1, 2)
        kinds = (ranked, errors_of(verdicts), self.floor(bred)), ((4, 5), mismatches, 1)
        for places, merits, floor in kinds:
            if len(lanes := np.flatnonzero(merits >= floor)):
                keys = keys_of(self.formats, [column[lanes] for column in args])
                for place in places:
                    joined[place] = joined[place].joined(keys, merits[lanes])
        return Board(self.formats, *joined)

    def rows(self) -> Rows:
        return [(own.keys.tolist(), own.errors.tolist()) for own in self._all]

    def restored(self, rows: Rows) -> "Board":
        """The candidates of these rows, under this board's quotas."""
        words = object if any(fmt.is_extended for fmt in self.formats) else np.uint64
        saved = (
            Candidates.best(own.quota, np.array(keys, words), np.array(errors, np.float64))
            for own, (keys, errors) in zip(self._all, rows, strict=True)
        )
        return Board(self.formats, *saved)
