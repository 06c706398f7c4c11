"""Random draws of f80 and f128.

Only one of their bit patterns in 250 is between 2^-64 and 2^64 in size, where routines do their
work. So half of the draws are of ordinary size, and half are uniform over the patterns.
"""

from fractions import Fraction

import numpy as np

from ulpcheck.formats import F64, Bits, FloatFormat, nearest_bits
from ulpcheck.inputs.draws import Words, random_words
from ulpcheck.inputs.model import KeyRange

# An ordinary draw is within one of these many binades of 1.
_REACHES = np.array([2, 4, 4, 8, 8, 16, 32, 128], np.uint64)
_SHORT = 1 << 20  # A sampler's double whose pattern is a multiple of this was meant to be short.


def random_integers(stream: str, indices: Words, words: int) -> list[int]:
    """Uniform, of 64 bits for each word."""
    rows = np.stack([random_words(f"{stream} word {n}", indices) for n in range(words)], axis=1)
    return [
        int.from_bytes(row, "little")
        for row in rows.astype("<u8").view(f"V{8 * words}").ravel().tolist()
    ]


def ordinary_keys(fmt: FloatFormat, choices: Words, numbers: list[int]) -> list[int]:
    """Of either sign. The fractions are the low bits of `numbers`."""
    reaches = _REACHES[choices & np.uint64(7)]
    fields = (choices >> np.uint64(8)) % (2 * reaches) + np.uint64(1 - fmt.emin) - reaches
    places, zero, negative = fmt.fraction_bits, fmt.key(0), (choices & np.uint64(8)).tolist()
    fraction = (1 << places) - 1
    sizes = [f << places | n & fraction for f, n in zip(fields.tolist(), numbers, strict=True)]
    return [zero + (~size if sign else size) for size, sign in zip(sizes, negative, strict=True)]


def _lengthened(fmt: FloatFormat, doubles: Bits, numbers: list[int]) -> list[int]:
    """The keys of a sampler's doubles, with random bits after those that they have."""
    extra, zero, keys = fmt.precision - F64.precision, fmt.key(0), []
    rebias = F64.emin - fmt.emin << F64.fraction_bits
    for double, number in zip(doubles.tolist(), numbers, strict=True):
        size = F64.magnitude(double)
        if F64.min_normal_bits <= size <= F64.max_bits:
            size = size + rebias << extra | (number % (1 << extra) if size % _SHORT else 0)
            keys.append(zero + (~size if double & F64.sign_bit else size))
        else:
            keys.append(fmt.key(nearest_bits(fmt, F64.value(double))))
    return keys


def draw_patterns(
    fmt: FloatFormat, keys: KeyRange, stream: str, indices: Words, doubles: Bits | None
) -> Bits:
    """`doubles`, from the function's sampler, stand for the ordinary values if there are any."""
    (low, high), size = keys, keys.size
    # With 64 bits to spare, no key is likelier than another by more than 2^-64.
    numbers = random_integers(stream, indices, 3)
    drawn = [low + number % size for number in numbers]
    lanes = np.flatnonzero(indices & np.uint64(1))
    own = [numbers[lane] for lane in lanes.tolist()]
    if doubles is None:
        usual = ordinary_keys(fmt, random_words(f"{stream} size", indices[lanes]), own)
    else:
        usual = _lengthened(fmt, doubles[lanes], own)
    for lane, key in zip(lanes.tolist(), usual, strict=True):
        if low <= key <= high:
            drawn[lane] = key
    return fmt.pack(map(fmt.from_key, drawn))


def draw_values(fmt: FloatFormat, keys: KeyRange, stream: str, indices: Words) -> Bits:
    """Reals drawn evenly between a range's finite ends, rounded to the format."""
    low, high = (Fraction(fmt.value(fmt.from_key(key))) for key in keys)
    step = (high - low) / (1 << 192)
    drawn = (
        fmt.key(nearest_bits(fmt, low + n * step)) for n in random_integers(stream, indices, 3)
    )
    return fmt.pack(fmt.from_key(min(max(key, keys.low), keys.high)) for key in drawn)
