"""Runs of evenly strided inputs. A few words stand for each, and it is cheap to judge."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import Bits
from ulpcheck.judge.compiled import address
from ulpcheck.language import Array, default_backend, helper, i64, native, u64


@dataclass(frozen=True)
class Runs:
    """For each argument, every run's first bit pattern and its stride, which may be 0."""

    firsts: tuple[Bits, ...]
    strides: tuple[Bits, ...]
    length: int  # A power of two.

    def __len__(self) -> int:
        return len(self.firsts[0])

    def __getitem__(self, runs: slice | NDArray[np.bool_]) -> "Runs":
        firsts, strides = (tuple(own[runs] for own in each) for each in (self.firsts, self.strides))
        return Runs(firsts, strides, self.length)

    def columns(self) -> list[Bits]:
        """Every input, run after run."""
        columns = []
        for words in zip(self.firsts, self.strides, strict=True):
            firsts, strides = map(np.ascontiguousarray, words)
            columns.append(np.empty(len(self) * self.length, firsts.dtype))
            expand = _expander(firsts.dtype)
            expand(len(self), self.length, *map(address, (firsts, strides, columns[-1])))
        return columns


@cache
def _expander(dtype: np.dtype[Any]) -> Callable[..., None]:
    word: Any = dtype.type

    @helper
    def expand(
        runs: i64, length: i64, firsts: Array[word], strides: Array[word], patterns: Array[word]
    ) -> None:
        for run in range(runs):
            pattern, stride = u64(firsts[run]), u64(strides[run])
            for i in range(run * length, (run + 1) * length):
                patterns[i] = word(pattern)
                pattern += stride

    return native(expand, default_backend())
