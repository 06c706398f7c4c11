"""Every bit pattern in the ranges, ascending, with the first argument changing slowest."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from ulpcheck.formats import Bits, ExtendedFormat, Format
from ulpcheck.inputs.model import KeyRange
from ulpcheck.language import Array, default_backend, helper, i64, native
from ulpcheck.language.backends import address
from ulpcheck.storage import fingerprint

_CACHE_LINE = 64
_RAMP_LENGTH = 1 << 16


def aligned_empty(length: int, dtype: np.dtype[Any]) -> Bits:
    """An array that starts on a cache line, so that no vector load or store straddles two."""
    size = length * dtype.itemsize
    room = np.empty(size + _CACHE_LINE, np.uint8)
    skip = -room.ctypes.data % _CACHE_LINE
    return room[skip : skip + size].view(dtype)


@cache
def _ramp(dtype: np.dtype[Any]) -> Bits:
    ramp = aligned_empty(_RAMP_LENGTH, dtype)
    ramp[:] = np.arange(_RAMP_LENGTH)
    return ramp


@cache
def _counter(dtype: np.dtype[Any]) -> Callable[..., Any]:
    """It takes half the time of adding to a ramp, which repays its compile in a long sweep."""
    word: Any = dtype.type

    @helper
    def count_up(pattern: word, count: i64, into: Array[word]) -> None:
        for i in range(count):
            into[i] = pattern
            pattern += 1

    return native(count_up, default_backend())


class _Axis:
    """One argument's patterns: a run with the sign bit clear, then a run with it set.

    Runs count in steps of the format's spacing.
    """

    def __init__(self, fmt: Format, keys: KeyRange) -> None:
        middle = (fmt.mask + 1) // 2
        halves = (
            KeyRange(keys.low, min(keys.high, middle - 1)),
            KeyRange(max(keys.low, middle), keys.high),
        )
        # The patterns of f80 are not consecutive, so they are counted as its twin's.
        self._extended = fmt if isinstance(fmt, ExtendedFormat) else None
        fmt = self._extended.plain if self._extended else fmt
        self.runs = sorted(
            (min(map(fmt.from_key, half)) // fmt.spacing, half.size)
            for half in halves
            if half.size > 0
        )
        self.size = keys.size
        self.dtype, self.spacing = fmt.dtype, fmt.spacing

    def next_run(self, position: int) -> tuple[int, int]:
        """The pattern at a position, and how many consecutive patterns start there."""
        first, length = self.runs[0]
        if position >= length:
            position -= length
            first, length = self.runs[1]
        return first + position, length - position

    def cycle(self, start: int, length: int, into: Bits | None = None) -> Bits:
        """Patterns from position `start` on, going round again after the last."""
        if length > self.size:
            return np.tile(self.cycle(start, self.size), -(-length // self.size))[:length]
        patterns, done = aligned_empty(length, self.dtype) if into is None else into, 0
        while done < length:
            first, left = self.next_run((start + done) % self.size)
            step = min(left, length - done, _RAMP_LENGTH)
            if fmt := self._extended:
                patterns[done:][:step] = fmt.pack(map(fmt.from_plain, range(first, first + step)))
            else:
                np.add(_ramp(self.dtype)[:step], first, out=patterns[done : done + step])
            done += step
        if self.spacing > 1:
            patterns *= self.spacing
        return patterns

    def held(self, start: int, stop: int, stride: int) -> Bits:
        """Inputs `start` to `stop` of an argument that moves on once in `stride` inputs."""
        if stride == 1 or start == stop:
            return self.cycle(start, stop - start)
        first, last = start // stride, (stop - 1) // stride
        borders = (np.arange(first, last + 2) * stride).clip(start, stop)
        return self.cycle(first, last - first + 1).repeat(np.diff(borders))


@dataclass(frozen=True)
class Exhaustive:
    formats: tuple[Format, ...]
    ranges: tuple[KeyRange, ...]
    mode = "exhaustive"

    @cached_property
    def count(self) -> int:
        return math.prod(keys.size for keys in self.ranges)

    @property
    def identity(self) -> str:
        return fingerprint(self.mode, *map(str, self.formats + self.ranges))

    @cached_property
    def axes(self) -> list[tuple[_Axis, int]]:
        return [
            (_Axis(fmt, keys), math.prod(later.size for later in self.ranges[place + 1 :]))
            for place, (fmt, keys) in enumerate(zip(self.formats, self.ranges, strict=True))
        ]

    def block(self, start: int, stop: int) -> tuple[Bits, ...]:
        return tuple(axis.held(start, stop, stride) for axis, stride in self.axes)

    def fill(self, start: int, into: Bits) -> None:
        """A lone argument's patterns from `start` on. A reused array stays in the cache."""
        axis = self.axes[0][0]
        first, left = axis.next_run(start)
        if _RAMP_LENGTH < len(into) <= left and axis.spacing == 1:
            _counter(axis.dtype)(first, len(into), address(into))
        else:
            axis.cycle(start, len(into), into)
