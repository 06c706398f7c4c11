"""Edge values, then random draws."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ulpcheck.formats import F64, Bits, ExtendedFormat, FloatFormat, RecodedFormat, Signature
from ulpcheck.functions.model import WORDS_PER_ARGUMENT, Sampler
from ulpcheck.inputs.draws import Words, random_words, uniform_below, uniform_values
from ulpcheck.inputs.extended import draw_patterns, draw_values
from ulpcheck.inputs.model import KeyRange
from ulpcheck.inputs.ranges import whole_range
from ulpcheck.storage import fingerprint

# Draws are made this many at a time, so that their temporaries stay in the processor's cache.
_BATCH = 1 << 15
_MANY = 1 << 22  # So many draws repay loading a kernel for them.


@dataclass(frozen=True, eq=False, kw_only=True)
class Sampled:
    signature: Signature
    ranges: tuple[KeyRange, ...]
    edges: tuple[Bits, ...]
    draws: int
    seed: int
    linear: bool
    sampler: Sampler | None
    mode = "sampled"

    @property
    def count(self) -> int:
        return len(self.edges[0]) + self.draws

    @property
    def identity(self) -> str:
        # The first draws stand for the sampler, which has no name that holds between processes.
        opening = self.block(0, len(self.edges[0]) + min(self.draws, 256))
        settings = (self.mode, self.signature, self.ranges, self.draws, self.seed, self.linear)
        return fingerprint(*map(str, settings), *(column.tobytes() for column in opening))

    @property
    def is_uniform(self) -> bool:
        """Whether every draw is uniform over the bit patterns of its range."""
        pairs = zip(self.signature.args, self.ranges, strict=True)
        supplied = self.sampler and any(keys == whole_range(fmt) for fmt, keys in pairs)
        return not (self.linear or supplied or self.signature.is_extended)

    @cached_property
    def _is_worth_compiling(self) -> bool:
        is_plain = not any(isinstance(fmt, RecodedFormat) for fmt in self.signature.args)
        return self.draws > _MANY and self.is_uniform and is_plain

    def stream(self, place: int) -> str:
        return f"{self.seed} argument {place}"

    def sampler_stream(self, row: int) -> str:
        return f"{self.seed} sampler {row}"

    def block(self, start: int, stop: int) -> tuple[Bits, ...]:
        columns = tuple(np.empty(stop - start, fmt.dtype) for fmt in self.signature.args)
        edge_count = len(self.edges[0])
        for column, edges in zip(columns, self.edges, strict=True):
            column[: max(edge_count - start, 0)] = edges[start:stop]
        begin = max(start, edge_count)
        if stop - begin > _BATCH and self._is_worth_compiling:
            from ulpcheck.inputs.compiled_draws import uniform_draws

            for place, (fmt, keys) in enumerate(zip(self.signature.args, self.ranges, strict=True)):
                draws = uniform_draws(fmt, keys, self.stream(place))
                draws.fill(columns[place][begin - start :], begin - edge_count)
            return columns
        for first in range(begin, stop, _BATCH):
            last = min(first + _BATCH, stop)
            drawn = self.draw(np.arange(first - edge_count, last - edge_count, dtype=np.uint64))
            for column, patterns in zip(columns, drawn, strict=True):
                column[first - start : last - start] = patterns
        return columns

    def draw(self, indices: Words) -> list[Bits]:
        """The random draws with these numbers, a column for each argument."""
        formats = self.signature.args
        free = [keys == whole_range(fmt) for fmt, keys in zip(formats, self.ranges, strict=True)]
        supplied = None
        if self.sampler and not self.linear and any(free):
            words = np.empty((WORDS_PER_ARGUMENT * len(formats), len(indices)), np.uint64)
            for row, into in enumerate(words):
                random_words(self.sampler_stream(row), indices, into)
            # Samplers compute in doubles. And one may fill a whole word, of which some formats use
            # only a part.
            sides = (formats, self.signature.results)
            usual = Signature(*(tuple(F64 if f.is_extended else f for f in side) for side in sides))
            supplied = [
                column if fmt.length == fmt.width else fmt.from_keys(fmt.keys(column))
                for fmt, column in zip(usual.args, self.sampler(usual, words), strict=True)
            ]
        return [
            self._draw_argument(place, indices, supplied[place] if supplied and is_free else None)
            for place, is_free in enumerate(free)
        ]

    def _draw_argument(self, place: int, indices: Words, supplied: Bits | None) -> Bits:
        fmt, keys, stream = self.signature.args[place], self.ranges[place], self.stream(place)
        if isinstance(fmt, ExtendedFormat) and not self.linear:
            return draw_patterns(fmt, keys, stream, indices, supplied)
        if supplied is not None:
            return supplied
        if self.linear and isinstance(fmt, FloatFormat):
            if keys == whole_range(fmt):
                keys = KeyRange(fmt.key(fmt.lowest_bits), fmt.key(fmt.max_bits))
            return (draw_values if fmt.is_extended else uniform_values)(fmt, keys, stream, indices)
        return fmt.from_keys(uniform_below(keys.size, stream, indices) + np.uint64(keys.low))
