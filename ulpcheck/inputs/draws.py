"""Random draws in which number i depends only on the seed, the stream's name and i."""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import Bits, FloatFormat
from ulpcheck.inputs.model import KeyRange
from ulpcheck.storage import fingerprint

Words: TypeAlias = NDArray[np.uint64]

GOLDEN = 0x9E3779B97F4A7C15
MIXING = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))  # Each step's shift and factor.


def stream_seed(stream: str) -> int:
    return int(fingerprint(stream)[:16], 16)


def random_words(stream: str, indices: Words, out: Words | None = None) -> Words:
    """Uniform 64-bit words: Steele, Lea and Flood's SplitMix64, read at any index."""
    words: Words = np.multiply(indices, np.uint64(GOLDEN), out=out)
    words += np.uint64(stream_seed(stream))
    shifted = np.empty_like(words)
    for shift, factor in MIXING:
        words ^= np.right_shift(words, shift, out=shifted)
        words *= np.uint64(factor)
    words ^= np.right_shift(words, 31, out=shifted)
    return words


def uniform_below(size: int, stream: str, indices: Words) -> Words:
    """Integers from 0 to `size` - 1, each exactly as likely as the next."""
    words = random_words(stream, indices)
    if size & (size - 1) == 0:
        words &= np.uint64(size - 1)
        return words
    # Each integer owns an equal share of the words. The rest, under half, are drawn again.
    words //= np.uint64((1 << 64) // size)
    if words.max(initial=0) >= size:
        again = np.flatnonzero(words >= size)
        words[again] = uniform_below(size, stream + "+", indices[again])
    return words


def uniform_values(fmt: FloatFormat, keys: KeyRange, stream: str, indices: Words) -> Bits:
    """Reals drawn evenly between a range's finite ends, rounded to the format."""
    low, high = (fmt.value(fmt.from_key(key)) for key in keys)
    scale = 1.0 if math.isfinite(high - low) else 2.0
    span = high / scale - low / scale

    def fractions(name: str) -> NDArray[np.float64]:
        top_bits = (random_words(name, indices) >> np.uint64(11)).view(np.int64)
        return top_bits.astype(np.float64) * 2.0**-53

    values = low / scale + span * fractions(stream)
    if fmt.width == 64:
        # Without this, doubles much nearer zero than the ends would all end in zero bits.
        values += span * 2.0**-53 * fractions(stream + ".")
    patterns = fmt.encode(values.clip(low / scale, high / scale) * scale)
    # A zero may have come out with the sign that the range leaves out.
    return fmt.from_keys(fmt.keys(patterns).clip(keys.low, keys.high))
