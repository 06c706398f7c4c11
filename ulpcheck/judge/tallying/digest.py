"""A hash of (input, output) pairs that does not depend on their order: two sums of mixed words.

Each step of the mix is one-to-one, so a change to one word of one output always shows.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ulpcheck.formats import U64, Bits, ExtendedFormat, FloatFormat, Format, Signature
from ulpcheck.judge.compiled import address
from ulpcheck.judge.kernels.verdicts import tuple_of
from ulpcheck.language import Array, helper, i32, i64, native, u32, u64
from ulpcheck.screen.formulas.model import Kernel

_GOLDEN, _MURMUR = 0x9E3779B1, 0x85EBCA6B  # Odd, with well-spread bits.


@helper
def mix(state: u32, word: u32) -> u32:
    mixed = state ^ word
    mixed = (mixed ^ (mixed >> 16)) * _MURMUR
    return mixed ^ (mixed >> 15)


@helper
def canonical(word: Any, fmt: Any) -> Any:
    """A result as it is hashed: all NaNs are one."""
    if not isinstance(fmt, FloatFormat) or fmt.first_nan_bits > fmt.mask * fmt.spacing:
        return word
    # Compared as signed numbers, since AVX2 has no instruction for unsigned ones.
    magnitude = (i64 if fmt.width == 64 else i32)(word & (fmt.sign_bit - 1))
    return type(word)(fmt.nan_bits) if magnitude >= fmt.first_nan_bits else word


@helper
def absorb(state: u32, word: Any, fmt: Any) -> u32:
    if fmt.width == 64:
        state = mix(state, u32(word >> 32))
    return mix(state, u32(word))


@helper
def hash_first(word: Any, fmt: Any) -> u32:
    """The state after a first argument."""
    return absorb(u32(_GOLDEN), word, fmt) if fmt.width == 64 else u32(word) * _GOLDEN + _MURMUR


@helper
def count_from(word: Any, fmt: Any) -> tuple[u32, u32]:
    """A counter over consecutive first arguments, and its step. They share their upper 32 bits."""
    return (u32(word), u32(1)) if fmt.width == 64 else (hash_first(word, fmt), u32(_GOLDEN))


@helper
def hash_counted(counter: u32, first: Any, fmt: Any) -> u32:
    """As `hash_first`, with one multiplication less."""
    return mix(mix(u32(_GOLDEN), u32(first >> 32)), counter) if fmt.width == 64 else counter


@helper
def hash_canonical(given: u32, words: Any, formats: Any) -> tuple[u32, u32]:
    """A pair's two terms, from the state after its arguments, and its canonical results."""
    state = given
    for word, fmt in zip(words, formats, strict=True):
        state = absorb(state, word, fmt)
    return state, state * (given | 1)


def pair_hasher(signature: Signature) -> Kernel:
    """A helper that gives one pair's two terms, from a tuple of its patterns (u32 or u64)."""
    args, results, arity = signature.args, signature.results, len(signature.args)

    @helper
    def hash_pair(words: Any) -> tuple[u32, u32]:
        given = hash_first(words[0], args[0])
        for word, fmt in zip(words[1:arity], args[1:], strict=True):
            given = absorb(given, word, fmt)
        got = tuple(canonical(word, fmt) for word, fmt in zip(words[arity:], results, strict=True))
        return hash_canonical(given, got, results)

    return hash_pair


def _as_words(fmt: Format) -> tuple[Format, ...]:
    return (U64, U64) if fmt.is_extended else (fmt,)


def _halved(columns: Sequence[Bits], signature: Signature) -> Iterator[Bits]:
    """With each column of f80 or f128 as two of u64."""
    formats = (*signature.args, *signature.results)
    for place, (column, fmt) in enumerate(zip(columns, formats, strict=True)):
        if not isinstance(fmt, ExtendedFormat):
            yield column
            continue
        high, low = fmt.halves(column)
        if place >= len(signature.args):
            size, (top, bottom) = (
                high & (fmt.sign_bit >> 64) - 1,
                divmod(fmt.overflow_bits, 1 << 64),
            )
            is_nan = (size > top) | ((size == top) & (low > bottom))
            high[is_nan], low[is_nan] = divmod(fmt.nan_bits, 1 << 64)
        yield from (high, low)


class Digester:
    def __init__(self, signature: Signature, backend: str) -> None:
        self._signature = signature
        sides = (signature.args, signature.results)
        signature = Signature(*(tuple(f for fmt in side for f in _as_words(fmt)) for side in sides))
        formats = (*signature.args, *signature.results)
        self._words = [np.uint64 if fmt.width == 64 else np.uint32 for fmt in formats]
        hash_pair = pair_hasher(signature)
        pointers: Any = tuple_of(Array[word] for word in self._words)  # type: ignore[valid-type]

        @helper
        def hash_block(count: i64, columns: pointers) -> u64:
            first, second = u32(0), u32(0)
            for i in range(count):
                terms = hash_pair(tuple(column[i] for column in columns))
                first += terms[0]
                second += terms[1]
            return u64(first) << 32 | u64(second)

        self._kernel = native(hash_block, backend)

    def __call__(self, columns: Sequence[Bits]) -> tuple[int, int]:
        """The sums over a block, given its arguments and then its results."""
        if self._signature.is_extended:
            columns = list(_halved(columns, self._signature))
        wide = [c.astype(word, copy=False) for c, word in zip(columns, self._words, strict=True)]
        both: int = self._kernel(len(wide[0]), *map(address, wide))
        return divmod(both, 1 << 32)
