"""Absolute and relative errors as ranks: integers that order as the errors do.

A rank is a double's exponent and its first 13 bits of fraction, rounded up. The exponent is offset
so that no error is out of range, and an error of 0 has rank 0. The largest of some ranks does not
depend on their order, and is within 2^-13 of the largest error.
"""

import math
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ulpcheck.formats import floor_log2
from ulpcheck.language import Index, bits, f32, f64, from_bits, helper, i32, i64, u64

_PLACES = 13
_OFFSET = 2048
_BIAS = 1023 + _OFFSET


@helper
def rank(size: f64, exponent: Index) -> i64:
    """Of size * 2^exponent, for a positive, normal size."""
    leading = (bits(size) + ((1 << (52 - _PLACES)) - 1)) >> (52 - _PLACES)
    return i64(leading) + ((i64(exponent) + _OFFSET) << _PLACES)


@helper
def single_rank(size: f32, exponent: i32) -> i32:
    """The same in 32 bits."""
    leading = (bits(size) + ((1 << (23 - _PLACES)) - 1)) >> (23 - _PLACES)
    return i32(leading) + ((exponent + (_BIAS - 127)) << _PLACES)


@helper
def bound_of(ranked: i64) -> f64:
    """The size that a rank stands for. Outside the range of normal doubles, it is less."""
    leading = min(max(ranked - (_OFFSET << _PLACES), i64(0)), i64(2046 << _PLACES))
    return from_bits(u64(leading) << (52 - _PLACES))


def rank_of(size: Fraction) -> int:
    if not size:
        return 0
    exponent = max(floor_log2(size), 1 - _BIAS)
    significand = math.ceil(size / Fraction(2) ** (exponent - _PLACES))
    return ((exponent + _BIAS - 1) << _PLACES) + max(significand, 1 << _PLACES)


def ranks_of(sizes: NDArray[np.float64], exponents: ArrayLike) -> NDArray[np.int64]:
    """As `rank_of`, of sizes * 2^exponents."""
    fractions, own = np.frexp(sizes)
    leading = np.ceil(np.ldexp(fractions, _PLACES + 1)).astype(np.int64)
    ranks = (own.astype(np.int64) + np.asarray(exponents) + _BIAS - 2 << _PLACES) + leading
    return np.where(sizes > 0, np.maximum(ranks, 1 << _PLACES), 0)


def size_of(ranked: int) -> Fraction:
    field, fraction = divmod(ranked, 1 << _PLACES)
    size: Fraction = (fraction + (1 << _PLACES)) * Fraction(2) ** (field - _BIAS - _PLACES)
    return size if ranked else Fraction(0)
