"""Runs of evenly strided inputs. A few words stand for each, and it is cheap to judge."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import Bits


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
        for firsts, strides in zip(self.firsts, self.strides, strict=True):
            patterns = strides[:, None] * np.arange(self.length).astype(strides.dtype)
            patterns += firsts[:, None]
            columns.append(patterns.ravel())
        return columns
