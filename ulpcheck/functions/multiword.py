"""The single-word steps of multiple-precision division and square root. Every value is a u32.

`hi:lo` stands for hi * 2^32 + lo. A divisor d must be *normalised*, with its top bit set, and an
`approx` beside it must be approx32(d); other inputs are skipped.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ulpcheck.errors import UsageError
from ulpcheck.formats import U32, Bits, Signature
from ulpcheck.functions.model import (
    SKIP,
    Answer,
    Context,
    Definition,
    Function,
    Sampler,
)
from ulpcheck.functions.samplers import Words

WORD = 1 << 32
LARGEST = WORD - 1
NORMAL = 1 << 31  # The least normalised divisor.
LARGEST_PAIR = WORD * WORD - 1


def _reciprocal(d: int) -> int:
    return min(-(-WORD * WORD // d) - WORD, LARGEST)


def _approx32(d: int) -> Answer:
    return _reciprocal(d) if d >= NORMAL else SKIP


def _div32(hi: int, lo: int, d: int, approx: int) -> Answer:
    return min((hi * WORD + lo) // d, LARGEST) if approx == _approx32(d) else SKIP


def _sqrtq32(hi: int, lo: int, d: int, approx: int) -> Answer:
    if approx != _approx32(d) or hi == lo == LARGEST:
        return SKIP
    return min((hi * WORD + lo + 1) * NORMAL // d, LARGEST)


def _root(hi: int, lo: int) -> int:
    return math.isqrt(hi * WORD + lo)


def _remainder(hi: int, lo: int) -> int:
    return hi * WORD + lo - _root(hi, lo) ** 2


def _below(limit: Words | int, word: Words) -> Words:
    """A draw from [0, limit), for limit <= 2^33. Half of the draws crowd towards the two ends."""
    uniform = (word >> 8) % np.asarray(limit, np.uint64)
    near_end = uniform >> (word & 31) + 2
    crowded = np.where(word & 64 == 0, near_end, limit - 1 - near_end)
    drawn: Words = np.where(word & 32 == 0, uniform, crowded)
    return drawn


def _halves(x: Words) -> list[Bits]:
    return [U32.encode(x >> 32), U32.encode(x)]


def _draw_divisor(word: Words) -> Words:
    return _below(NORMAL, word) + NORMAL


def _with_reciprocal(d: Words) -> list[Bits]:
    return [U32.encode(d), U32.encode(np.minimum(LARGEST_PAIR // d - LARGEST, LARGEST))]


def _draw_square_and_rest(root_limit: int, words: Words) -> Words:
    root = _below(root_limit, words[0])
    return root * root + _below(2 * root + 1, words[1])


def _sample_div32(signature: Signature, words: Words) -> list[Bits]:
    """Dividends built from a quotient and a remainder; one in eight is uniform instead."""
    d = _draw_divisor(words[0])
    built = _below(WORD, words[1]) * d + _below(d, words[2])
    return _halves(np.where(words[3] & 7 == 0, words[4], built)) + _with_reciprocal(d)


def _sample_sqrtq32(signature: Signature, words: Words) -> list[Bits]:
    """The quotient saturates from hi:lo = 2d - 1, so only one draw in eight may go further."""
    d = _draw_divisor(words[0])
    any_length = np.minimum(words[2] >> (words[3] & 31), LARGEST_PAIR - 1)
    x = np.where(words[4] & 7 == 0, any_length, _below(2 * d, words[1]))
    return _halves(x) + _with_reciprocal(d)


_DIVISORS = (NORMAL, NORMAL + 1, 3 << 30, LARGEST - 1, LARGEST)


def _division_landmarks(dividends: Callable[[int], Sequence[int]]) -> list[tuple[int, ...]]:
    return [(*divmod(x, WORD), d, _reciprocal(d)) for d in _DIVISORS for x in dividends(d)]


def _function(
    name: str,
    summary: str,
    arg_count: int,
    results: Sequence[tuple[Callable[..., Answer], str]],
    landmarks: Sequence[Sequence[int]],
    sampler: Sampler,
) -> Function:
    signature = Signature((U32,) * arg_count, (U32,) * len(results))

    def definitions(context: Context) -> tuple[Definition, ...]:
        if context.signature != signature:
            raise UsageError(f"{name} has no {context.signature} form; use --format {signature}")
        return tuple(Definition(value, key=(key,)) for value, key in results)

    return Function(
        name, str(signature), definitions, summary, landmarks=lambda _: landmarks, sampler=sampler
    )


FUNCTIONS = (
    _function(
        "approx32",
        "min(ceil(2^64 / d) - 2^32, 2^32 - 1), for d >= 2^31",
        1,
        [(_approx32, "approx32")],
        [(d,) for d in _DIVISORS],
        lambda _, words: [U32.encode(_draw_divisor(words[0]))],
    ),
    _function(
        "div32",
        "min(floor(hi:lo / d), 2^32 - 1), for d >= 2^31 and its approx32",
        4,
        [(_div32, "div32")],
        _division_landmarks(lambda d: (0, d, d * LARGEST, d * WORD - 1, d * WORD, LARGEST_PAIR)),
        _sample_div32,
    ),
    _function(
        "sqrt32",
        "floor(sqrt(x))",
        1,
        [(math.isqrt, "sqrt32")],
        [(root * root,) for root in (1, 2, 255, 256, 1 << 15, 46341, 0xFFFF)],
        lambda _, words: [U32.encode(_draw_square_and_rest(1 << 16, words))],
    ),
    _function(
        "sqrt64",
        "floor(sqrt(hi:lo)), and the high and low words of the remainder",
        2,
        [
            (_root, "sqrt64 root"),
            (lambda hi, lo: _remainder(hi, lo) // WORD, "sqrt64 high"),
            (lambda hi, lo: _remainder(hi, lo) % WORD, "sqrt64 low"),
        ],
        [
            divmod(root * root + rest, WORD)
            for root in (1, 0xFFFF, 1 << 16, NORMAL - 1, NORMAL, LARGEST)
            for rest in (0, 2 * root)
        ],
        lambda _, words: _halves(_draw_square_and_rest(WORD, words)),
    ),
    _function(
        "sqrtq32",
        "min(floor((hi:lo + 1) * 2^31 / d), 2^32 - 1), for d >= 2^31 and its approx32",
        4,
        [(_sqrtq32, "sqrtq32")],
        _division_landmarks(lambda d: (0, d - 1, 2 * d - 1, WORD, 2 * WORD - 1, LARGEST_PAIR - 1)),
        _sample_sqrtq32,
    ),
)
