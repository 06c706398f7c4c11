"""The uniform draws of `draws.py`, compiled: in a long run, NumPy's cost more than the routine."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ulpcheck.formats import Bits, Format
from ulpcheck.inputs.draws import GOLDEN, MIXING, Words, stream_seed
from ulpcheck.inputs.model import KeyRange
from ulpcheck.language import Array, default_backend, helper, i64, mul_high, native, u32, u64

_ATTEMPTS = 128  # Over half of the attempts at a draw succeed.
_CHUNK = 1024


@helper
def _random_word(index: u64, seed: u64) -> u64:
    word = index * GOLDEN + seed
    for shift, factor in MIXING:
        word = (word ^ word >> shift) * factor
    return word ^ word >> 31


@helper
def _divided(word: u64, share: u64, reciprocal: u64) -> u64:
    """With a reciprocal of (2^64 - 1) // share, the first quotient is short by at most 1."""
    quotient = mul_high(word, reciprocal)
    return quotient + u64(word - quotient * share >= share)


@helper
def _divided_narrowly(word: u64, share: u64, reciprocal: u64) -> u64:
    """The same for a reciprocal of 32 bits, in steps that vectorise. It starts short by up to 2."""
    quotient = ((word >> 32) * u64(u32(reciprocal))) >> 32
    rest = word - quotient * share
    return quotient + u64(rest >= share) + u64(rest >= 2 * share)


@cache
def _kernel(fmt: Format) -> Callable[..., Any]:
    word: Any = fmt.dtype.type
    below, above = (fmt.from_key(key) ^ key for key in (0, fmt.sign_bit))
    flips, top = below ^ above, fmt.width - 1
    divided = _divided if fmt.width == 64 else _divided_narrowly

    @helper
    def draw(
        patterns: Array[word],
        count: i64,
        first: u64,
        low: u64,
        last: u64,
        share: u64,
        seeds: Array[u64],
        words: Array[u64],
    ) -> None:
        """A share of 0 says that the count of keys is a power of two."""
        reciprocal = ~u64(0) // share
        for start in range(0, count, _CHUNK):
            size, index = min(count - start, i64(_CHUNK)), first + u64(start)
            for i in range(size):
                words[i] = _random_word(index + u64(i), seeds[0])
            rejected = u64(0)
            if share != 0:
                for i in range(size):
                    words[i] = divided(words[i], share, reciprocal)
                    rejected |= u64(words[i] > last)
            if rejected != 0:
                for i in range(size):
                    attempt = i64(1)
                    while words[i] > last:
                        again = _random_word(index + u64(i), seeds[attempt])
                        words[i], attempt = divided(again, share, reciprocal), attempt + 1
            kept = last if share == 0 else ~u64(0)
            for i in range(size):
                key = low + (words[i] & kept)
                patterns[start + i] = word(key ^ below ^ (-(key >> top) & flips))

    return native(draw, default_backend())


@cache
def _seeds(stream: str) -> Words:
    return np.array([stream_seed(stream + "+" * n) for n in range(_ATTEMPTS)], np.uint64)


def fill_uniformly(patterns: Bits, fmt: Format, keys: KeyRange, stream: str, first: int) -> None:
    """With the draws from number `first` on, in a format that is neither recoded nor extended."""
    share = 0 if keys.size.bit_count() == 1 else (1 << 64) // keys.size
    arrays = _seeds(stream), np.empty(_CHUNK, np.uint64)
    drawn = first, keys.low, keys.size - 1, share
    _kernel(fmt)(patterns.ctypes.data, len(patterns), *drawn, *(a.ctypes.data for a in arrays))
