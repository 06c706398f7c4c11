"""The inputs of a run, as a sequence that can be read at any index."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from ulpcheck.formats import Bits


class KeyRange(NamedTuple):
    """An inclusive range of one argument, as keys of its format's total order."""

    low: int
    high: int

    @property
    def size(self) -> int:
        return self.high - self.low + 1


class Inputs(Protocol):
    """Input i depends on i alone, whatever block it is read in. Instances pickle small."""

    @property
    def mode(self) -> str:
        """exhaustive, sampled, listed or search."""

    @property
    def count(self) -> int: ...

    @property
    def ranges(self) -> tuple[KeyRange, ...]:
        """For each argument, a range that holds all its values."""

    @property
    def identity(self) -> str:
        """Equal for equal sequences, so that a resume or a merge can refuse another."""

    def block(self, start: int, stop: int) -> tuple[Bits, ...]:
        """A fresh, contiguous array of bit patterns for each argument."""


@dataclass(frozen=True, eq=False)
class RowsInMemory:
    """A column of bit patterns for each argument, or for each result."""

    columns: tuple[Bits, ...]

    @property
    def count(self) -> int:
        return len(self.columns[0])

    def block(self, start: int, stop: int) -> tuple[Bits, ...]:
        return tuple(column[start:stop].copy() for column in self.columns)
