"""A search's inputs: its seeds, the exploration that follows them, and draws near given inputs.

Rows of keys are arrays of shape (arguments, inputs). With f80 or f128 they hold Python's ints.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ulpcheck.formats import Bits, Format
from ulpcheck.inputs import KeyRange
from ulpcheck.inputs.draws import Words, random_words
from ulpcheck.inputs.listed import Rows
from ulpcheck.inputs.sampled import Sampled
from ulpcheck.run.search.moves import Moves


def keys_of(formats: Sequence[Format], columns: Sequence[Bits]) -> Words:
    pairs = zip(formats, columns, strict=True)
    is_extended = any(fmt.is_extended for fmt in formats)
    return np.array([fmt.keys(c) for fmt, c in pairs], object if is_extended else np.uint64)


def patterns_of(formats: Sequence[Format], keys: Words) -> tuple[Bits, ...]:
    return tuple(fmt.from_keys(row) for fmt, row in zip(formats, keys, strict=True))


@dataclass(frozen=True, eq=False, kw_only=True)
class Space:
    """As `Inputs`, the seeds and then the exploration: the draws that no candidate guides."""

    count: int
    identity: str
    sample: Sampled  # The draws of a sampled run with the same flags.
    moves: tuple[Moves, ...]
    seeds: tuple[Rows, ...]
    anchors: Words  # Inputs whose surroundings are worth a look, whatever their own error.
    notes: tuple[str, ...]
    mode = "search"

    @property
    def formats(self) -> tuple[Format, ...]:
        return self.sample.signature.args

    @property
    def ranges(self) -> tuple[KeyRange, ...]:
        return self.sample.ranges

    @cached_property
    def seed_count(self) -> int:
        return sum(rows.count for rows in self.seeds)

    def words(self, purpose: str, indices: Words) -> Words:
        return random_words(f"{self.sample.seed} search {purpose}", indices)

    def block(self, start: int, stop: int) -> tuple[Bits, ...]:
        parts: list[Sequence[Bits]] = []
        first = 0
        for rows in self.seeds:
            if (low := max(start - first, 0)) < (high := min(stop - first, rows.count)):
                parts.append(rows.block(low, high))
            first += rows.count
        parts.append(self.explore(np.arange(max(start, first), stop, dtype=np.uint64)))
        return tuple(np.concatenate(column) for column in zip(*parts, strict=True))

    def explore(self, indices: Words) -> list[Bits]:
        """Half are a sample's draws; half are of ordinary size, where routines branch most."""
        columns = self.sample.draw(indices)
        lanes = np.flatnonzero(indices & np.uint64(1))
        for place, (moves, column) in enumerate(zip(self.moves, columns, strict=True)):
            keys = moves.ordinary(*self._two_words(f"ordinary {place}", indices[lanes]))
            inside = (keys >= moves.keys.low) & (keys <= moves.keys.high)
            column[lanes[inside]] = moves.format.from_keys(keys[inside])
        return columns

    def near(self, centres: Words, indices: Words, far: bool = False) -> tuple[Bits, ...]:
        """A draw near each centre. If `far`, only the widest moves are made.

        One argument moves, and each other one may: those that stay keep their own part of the
        error, such as that of the logarithm in a power.
        """
        arity, moved = len(self.moves), []
        for place, (moves, row) in enumerate(zip(self.moves, centres, strict=True)):
            row = row if moves.format.is_extended else row.astype(np.uint64, copy=False)
            held = row.clip(moves.keys.low, moves.keys.high)  # A seed may be of too high an order.
            choices, words = self._two_words(f"move {place}", indices)
            keys = moves.away_from(held, choices, words, far)
            if arity > 1:
                chosen = (indices % np.uint64(arity) == place) | (choices < (1 << 64) // arity)
                keys = np.where(chosen, keys, held)
            moved.append(moves.format.from_keys(keys))
        return tuple(moved)

    def _two_words(self, purpose: str, indices: Words) -> tuple[Words, Words]:
        return self.words(f"{purpose} choice", indices), self.words(purpose, indices)
