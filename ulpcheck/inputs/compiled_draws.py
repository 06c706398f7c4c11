"""The uniform draws of `draws.py`, compiled: in a long run, NumPy's cost more than the routine."""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import numpy as np

from ulpcheck.formats import Bits, Format
from ulpcheck.inputs.draws import GOLDEN, MIXING, stream_seed
from ulpcheck.inputs.model import KeyRange
from ulpcheck.language import (
    Array,
    bits,
    default_backend,
    f64,
    fma,
    from_bits,
    helper,
    i64,
    mul_high,
    native,
    u32,
    u64,
)

_ATTEMPTS = 128  # Over half of the attempts at a draw succeed.
_CHUNK = 1024
_PLACES = 18  # Of a quotient's fraction, where it is found in doubles.


@helper
def _mixed(state: u64) -> u64:
    for shift, factor in MIXING:
        state = (state ^ state >> shift) * factor
    return state ^ state >> 31


@helper
def _divided(word: u64, share: u64, reciprocal: u64) -> u64:
    """With a reciprocal of (2^64 - 1) // share, the first quotient is short by at most 1."""
    quotient = mul_high(word, reciprocal)
    return quotient + u64(word - quotient * share >= share)


@helper
def _divided_in_doubles(word: u64, ratio: f64) -> tuple[u32, u32]:
    """A quotient, in steps that vectorise, and its fraction. If that is 0, it may be one too many.

    `ratio` is 2^64 / share, which is under 2^32, rounded. That loses at most 2^-22, the word's last
    12 bits under 2^-20, and the fma 2^-19. The sum is under one unit of the fraction.
    """
    fixed = bits(fma(from_bits(word >> 12 | 1023 << 52) - 1.0, ratio, 2.0 ** (52 - _PLACES)))
    return u32(fixed >> _PLACES), u32(fixed) & (1 << _PLACES) - 1


@cache
def _kernel(fmt: Format) -> Callable[..., Any]:
    stored: Any = fmt.dtype.type
    is_narrow = fmt.width <= 32
    lane: Any = u32 if is_narrow else u64
    below, above = (fmt.from_key(key) ^ key for key in (0, fmt.sign_bit))
    flips, top = below ^ above, fmt.width - 1

    @helper
    def pattern_of(key: Any) -> Any:
        return stored(key ^ below ^ (-(key >> top) & flips))

    @helper
    def draw(
        patterns: Array[stored],
        count: i64,
        first: u64,
        low: u64,
        last: u64,
        share: u64,
        ratio: f64,
        seeds: Array[u64],
        words: Array[u64],
        misses: Array[i64],
    ) -> None:
        """A share of 0 says that the count of keys is a power of two."""
        reciprocal = ~u64(0) // share
        for start in range(0, count, _CHUNK):
            size, origin = min(count - start, i64(_CHUNK)), (first + u64(start)) * GOLDEN
            state, doubts = origin + seeds[0], u32(0)
            if share == 0:
                for i in range(size):
                    patterns[start + i] = pattern_of(lane(low) + lane(_mixed(state) & last))
                    state += GOLDEN
                continue
            if is_narrow:
                for i in range(size):
                    place, fraction = _divided_in_doubles(_mixed(state), ratio)
                    patterns[start + i] = pattern_of(u32(low) + place)
                    doubts |= u32(fraction == 0) | u32(place > u32(last))
                    state += GOLDEN
                if doubts == 0:
                    continue
            state = origin + seeds[0]
            for i in range(size):
                words[i] = _mixed(state)
                state += GOLDEN
            missed = i64(0)
            for i in range(size):
                words[i] = _divided(words[i], share, reciprocal)
                if words[i] > last:
                    misses[missed] = i64(i)
                    missed += 1
            for number in range(missed):
                miss, attempt = misses[number], i64(1)
                while words[miss] > last:
                    again = _mixed(origin + u64(miss) * GOLDEN + seeds[attempt])
                    words[miss] = _divided(again, share, reciprocal)
                    attempt += 1
            for i in range(size):
                patterns[start + i] = pattern_of(lane(low + words[i]))

    return native(draw, default_backend(), interleave=True)


class _UniformDraws:
    """One argument's, in a format that is neither recoded nor extended."""

    def __init__(self, fmt: Format, keys: KeyRange, stream: str) -> None:
        self._kernel = _kernel(fmt)
        seeds = [stream_seed(stream + "+" * attempt) for attempt in range(_ATTEMPTS)]
        self._arrays = np.array(seeds, np.uint64), *np.empty((2, _CHUNK), np.uint64)
        share = 0 if keys.size.bit_count() == 1 else (1 << 64) // keys.size
        division = share, (1 << 64) / max(share, 1)
        self._rest = keys.low, keys.size - 1, *division, *(a.ctypes.data for a in self._arrays)

    def fill(self, patterns: Bits, first: int) -> None:
        """With the draws from number `first` on."""
        self._kernel(patterns.ctypes.data, len(patterns), first, *self._rest)


uniform_draws = lru_cache(maxsize=64)(_UniformDraws)
