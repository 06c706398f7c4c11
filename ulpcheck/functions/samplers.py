"""Samplers that mix uniform bit patterns with recipes for ordinary and hard inputs.

Recipes use only correctly rounded operations, so a seed gives the same inputs on any machine.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import Bits, FloatFormat, Format, Signature
from ulpcheck.functions.model import Sampler

Words: TypeAlias = NDArray[np.uint64]
Values: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int32]

SHARES = 32


@dataclass(frozen=True)
class Draw:
    """One argument's randomness. `significand`, `integer` and `real` each have their own word."""

    fmt: Any  # A FloatFormat, but for ldexp's exponent.
    words: Words
    chosen: NDArray[np.intp]  # The columns that this recipe makes.

    def word(self, row: int) -> Words:
        return np.take(self.words[row], self.chosen)

    def significand(self, precision: int | Integers | None = None) -> Values:
        """Of either sign, in [1, 2), with at most `precision` bits; by default, the format's."""
        unused = np.subtract(53, self.fmt.precision if precision is None else precision)
        unused = unused.astype(np.uint64)
        pattern = self.word(0) >> unused << unused & 0x800FFFFFFFFFFFFF | 0x3FF0000000000000
        values: Values = pattern.view(np.float64)
        return values

    def integer(self, lowest: int, highest: int) -> Integers:
        """Uniform, both ends included."""
        offsets: Integers = ((self.word(1) >> 32) * max(highest - lowest + 1, 1) >> 32).astype(
            np.int32
        )
        return offsets + lowest

    def real(self, lowest: float, highest: float) -> Values:
        """Uniform over values. The word's low bits are left to choose the recipe."""
        units = (self.word(2) >> 11).view(np.int64).astype(np.float64)
        return units * ((highest - lowest) * 2.0**-53) + lowest

    def within(self, lowest: int, highest: int) -> Values:
        """A float with an exponent in this range."""
        return self.with_exponent(self.integer(lowest, highest))

    def with_exponent(self, exponent: Integers) -> Values:
        """A float with this exponent, or the nearest one that the format has."""
        inside = np.minimum(np.maximum(exponent, self.least_exponent), self.fmt.emax)
        values: Values = np.ldexp(self.significand(), inside)
        return values

    def any_exponent(self) -> Integers:
        """Uniform over the binades, each one of the subnormals too."""
        return self.integer(self.least_exponent, self.fmt.emax)

    def short(self) -> Values:
        """A significand of few bits, which makes exact results and ties."""
        return self.significand(self.real(1, self.fmt.precision // 2 + 3).astype(np.int32))

    @property
    def least_exponent(self) -> int:
        return int(self.fmt.emin - self.fmt.fraction_bits)


# Takes a Draw for each argument, and gives each argument's values, which are then rounded.
Recipe: TypeAlias = Callable[..., Sequence[NDArray[Any]]]


def mixture(*recipes: tuple[int, Recipe]) -> Sampler:
    """Each recipe makes its stated share out of SHARES; the rest are uniform bit patterns."""

    def sampler(signature: Signature, words: Words) -> Sequence[Bits]:
        owned = list(zip(signature.args, np.split(words, len(signature.args)), strict=True))
        columns = [rows[0].astype(fmt.dtype) for fmt, rows in owned]
        lot, first = words[2].astype(np.uint8) % SHARES, 0
        for share, recipe in recipes:
            chosen = np.flatnonzero((lot >= first) & (lot < first + share))
            first += share
            with np.errstate(all="ignore"):
                made = recipe(*(Draw(fmt, rows, chosen) for fmt, rows in owned))
            for column, fmt, values in zip(columns, signature.args, made, strict=True):
                column[chosen] = _encode(fmt, values)
        return columns

    return sampler


def _encode(fmt: Format, values: NDArray[Any]) -> Bits:
    if isinstance(fmt, FloatFormat):
        values = (values if fmt.sign_bit else abs(values)).clip(-fmt.largest, fmt.largest)
    return fmt.encode(values)


def everyday(*draws: Draw) -> list[Values]:
    return [draw.real(-10, 10) for draw in draws]


def alike(spread: Callable[[FloatFormat], int]) -> Recipe:
    """Arguments of any size, with exponents within `spread` of the first one's."""

    def recipe(first: Draw, *others: Draw) -> list[Values]:
        exponent, reach = first.any_exponent(), spread(first.fmt)
        nearby = (draw.with_exponent(exponent + draw.integer(-reach, reach)) for draw in others)
        return [first.with_exponent(exponent), *nearby]

    return recipe


def few_bits(*draws: Draw) -> list[Values]:
    """Ordinary arguments with short significands."""
    return [np.ldexp(draw.short(), draw.integer(-4, 4)) for draw in draws]


def edge_exponent(draw: Draw) -> Integers:
    """An exponent where results are subnormal or, one time in four, about to overflow."""
    low = draw.integer(draw.least_exponent - 2, draw.fmt.emin + 1)
    return np.where(draw.word(1) & 3, low, draw.fmt.emax - 1 + low % 3)


def paired_exponents(draw: Draw, total: Integers, sign: int = 1) -> tuple[Integers, Integers]:
    """(a, b), both in the format's range where that can be, with a + sign * b = total."""
    ends = total - sign * draw.least_exponent, total - sign * draw.fmt.emax
    lowest = np.maximum(np.minimum(*ends), draw.least_exponent)
    highest = np.minimum(np.maximum(*ends), draw.fmt.emax)
    first = lowest + (draw.real(0, 1) * (highest - lowest + 1)).astype(np.int32)
    return first, sign * (total - first)
