"""The inputs with the largest errors so far, which the next round draws around.

The space is cut into niches, and only a niche's worst input is a lead, so that leads do not all
come from one spot.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import FloatFormat, Format
from ulpcheck.inputs import KeyRange
from ulpcheck.inputs.draws import Words

# Any result may be off by half an ULP, and the screen's errors are good to 2^-16. Following less
# would only lead to hard cases of rounding, which cost mpmath's time and say nothing new.
LEAST_ERROR = 0.5 + 2.0**-16

_ODD = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Quota:
    """At most `size` leads, from niches of 2^shift keys in each argument."""

    size: int
    shifts: tuple[int, ...]
    banded: tuple[Format, ...] = ()  # The arguments' formats, if their bands part niches too.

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
            niches = niches * _ODD + (row >> np.uint64(shift))
        for row, fmt in zip(keys, self.banded, strict=False):
            niches = niches * _ODD + _bands(fmt, row)
        return niches


def _bands(fmt: Format, keys: Words) -> Words:
    """A number for each key's band: a binade near 1, and ever more binades away from it."""
    sizes = (keys - np.uint64(fmt.key(0))).view(np.int64)
    if isinstance(fmt, FloatFormat):
        sizes = (np.where(sizes < 0, ~sizes, sizes) >> fmt.fraction_bits) - (1 - fmt.emin)
    return sizes.astype(np.float64).view(np.uint64) >> np.uint64(51)  # The leading two bits.


@dataclass(frozen=True)
class Leads:
    """Largest error first, and ties by key, so that the order of arrival cannot show."""

    quota: Quota
    keys: Words
    errors: NDArray[np.float64]

    @classmethod
    def best(cls, quota: Quota, keys: Words, errors: NDArray[np.float64]) -> "Leads":
        order = np.lexsort((*keys[::-1], -errors))
        firsts = np.unique(quota.niches(keys)[order], return_index=True)[1]
        kept = order[np.sort(firsts)[: quota.size]]
        return cls(quota, keys[:, kept], errors[kept])

    @classmethod
    def none(cls, quota: Quota) -> "Leads":
        return cls(quota, np.zeros((len(quota.shifts), 0), np.uint64), np.zeros(0))

    def __len__(self) -> int:
        return len(self.errors)

    @property
    def floor(self) -> float:
        """No smaller error can become a lead."""
        return float(self.errors[-1]) if len(self) == self.quota.size else LEAST_ERROR

    def joined(self, keys: Words, errors: NDArray[np.float64]) -> "Leads":
        """The best of these leads and some more inputs."""
        # Sorting is dear, and most inputs lose to the last lead, or to that of their niche.
        lanes = np.flatnonzero(errors >= self.floor)
        keys, errors = keys.take(lanes, axis=1), errors[lanes]
        if len(self):
            known, bars = self._by_niche
            niches = self.quota.niches(keys)
            places = np.searchsorted(known, niches).clip(max=len(self) - 1)
            fresh = (known[places] != niches) | (errors >= bars[places])
            keys, errors = keys[:, fresh], errors[fresh]
        if not errors.size:
            return self
        return Leads.best(self.quota, np.hstack([self.keys, keys]), np.append(self.errors, errors))

    @cached_property
    def _by_niche(self) -> tuple[Words, NDArray[np.float64]]:
        niches = self.quota.niches(self.keys)
        order = np.argsort(niches)
        return niches[order], self.errors[order]
