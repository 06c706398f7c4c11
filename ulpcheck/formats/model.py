"""What a bit pattern means in a format.

Values travel as bit patterns: Python ints one at a time, unsigned arrays in bulk. A *key* is a
pattern's rank in the format's total order, so that a range of values is a range of keys.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray

Bits: TypeAlias = NDArray[np.unsignedinteger[Any]]


class SignallingNaN(float):
    """A NaN whose quiet bit was clear, which a plain float would forget."""


@dataclass(frozen=True)
class _Patterns:
    name: str
    width: int  # Of the word that stores a pattern.
    is_extended: ClassVar[bool] = False  # Wider than a double: see `extended.py`.

    @cached_property
    def dtype(self) -> np.dtype[np.unsignedinteger[Any]]:
        """The type of an array of bit patterns."""
        return np.dtype(f"u{self.width // 8}")

    @cached_property
    def key_dtype(self) -> np.dtype[Any]:
        return self.dtype

    def pack(self, patterns: Iterable[int]) -> Bits:
        return np.array(list(patterns), self.dtype)

    def unpack(self, bits: Bits) -> list[int]:
        patterns: list[int] = bits.tolist()
        return patterns

    @cached_property
    def length(self) -> int:
        """The bits of the word that a pattern uses."""
        return self.width

    @cached_property
    def spacing(self) -> int:
        """From one pattern to the next. It is more than 1 where a word's low bits are unused."""
        return 1

    @cached_property
    def mask(self) -> int:
        """The last key. Where a pattern fills its word, that is all ones."""
        return (1 << self.length) - 1

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class IntFormat(_Patterns):
    """A two's complement or unsigned integer type."""

    signed: bool

    @cached_property
    def sign_bit(self) -> int:
        return 1 << (self.width - 1)

    @property
    def native(self) -> np.dtype[Any]:
        """NumPy's type for the values."""
        return np.dtype(f"{'i' if self.signed else 'u'}{self.width // 8}")

    @property
    def lowest(self) -> int:
        return -self.sign_bit if self.signed else 0

    @property
    def highest(self) -> int:
        return self.lowest + self.mask

    def value(self, bits: int) -> int:
        return self.key(bits) + self.lowest

    def key(self, bits: int) -> int:
        return bits ^ self.sign_bit if self.signed else bits

    def from_key(self, key: int) -> int:
        return self.key(key)

    def keys(self, bits: Bits) -> Bits:
        return bits ^ self.dtype.type(self.key(0))

    def from_keys(self, keys: Bits) -> Bits:
        return self.keys(keys.astype(self.dtype))

    def decode(self, bits: Bits) -> NDArray[Any]:
        """The values, as int64 or uint64."""
        narrow = bits.astype(self.dtype, copy=False).view(self.native)
        return narrow.astype(np.int64 if self.signed else np.uint64)

    def encode(self, values: NDArray[Any]) -> Bits:
        """The patterns of integers, wrapped to this width."""
        return values.astype(self.native).view(self.dtype)


@dataclass(frozen=True)
class FloatFormat(_Patterns):
    """A binary format for reals: a sign and a magnitude, with subnormals, signed zeros and a NaN.

    A format that lacks one of these, or lays them out otherwise, is a `RecodedFormat`.
    """

    precision: int  # Counts the hidden bit.
    emin: int  # The exponent of the least normal value: 1 less the bias.
    sign_bit: int
    max_bits: int  # The largest finite value.
    has_infinity: bool  # If so it follows `max_bits`. Every later magnitude is NaN.
    native_name: str = ""  # In NumPy, or else in ml_dtypes. With none, arrays hold bit patterns.
    is_fixed: bool = False  # Fixed point. Its values are those of the lowest binade, and below.

    @cached_property
    def length(self) -> int:
        return self.sign_bit.bit_length()

    @property
    def plain(self) -> "FloatFormat":
        """A format with these values in this class's own layout, in which the rules work."""
        return self

    def is_pattern(self, words: Any) -> Any:
        return True

    def to_plain(self, bits: Any) -> Any:
        """For an int, or an array of them."""
        return bits

    def from_plain(self, bits: Any) -> Any:
        return bits

    @property
    def native(self) -> np.dtype[Any]:
        """NumPy's type for the values."""
        if not self.native_name or hasattr(np, self.native_name):
            return np.dtype(self.native_name or self.dtype)
        import ml_dtypes

        native: np.dtype[Any] = np.dtype(getattr(ml_dtypes, self.native_name))
        return native

    @cached_property
    def has_nan(self) -> bool:
        return True

    @cached_property
    def has_negative_zero(self) -> bool:
        return True

    @cached_property
    def fraction_bits(self) -> int:
        return self.precision - 1

    @cached_property
    def emax(self) -> int:
        return self.emin + max((self.plain.max_bits >> self.fraction_bits) - 1, 0)

    def power(self, exponent: int) -> float:
        """2^exponent, as a number of the type that this format's values have."""
        return 2.0**exponent

    @cached_property
    def least(self) -> float:
        """The least positive value."""
        return self.power(self.emin - self.fraction_bits)

    @cached_property
    def least_normal(self) -> float:
        """The least size that has a relative error. Fixed point has no subnormals."""
        return self.least if self.is_fixed else self.power(self.emin)

    @cached_property
    def largest(self) -> float:
        return self.value(self.max_bits)

    @cached_property
    def lowest_bits(self) -> int:
        """The finite value that is below all others."""
        return self.max_bits | self.sign_bit

    @cached_property
    def min_normal_bits(self) -> int:
        return 1 << self.fraction_bits

    @cached_property
    def overflow_bits(self) -> int:
        """Infinity, or NaN where there is none."""
        return self.max_bits + 1

    @cached_property
    def nan_bits(self) -> int:
        """The usual quiet NaN."""
        return self.overflow_bits | (self.min_normal_bits >> 1) * self.has_infinity

    @cached_property
    def first_nan_bits(self) -> int:
        """Magnitudes from here up are NaN."""
        return self.overflow_bits + self.has_infinity

    def holds(self, other: "FloatFormat") -> bool:
        """Whether every finite value of the other format is one of this."""
        finer = self.precision >= other.precision and self.least <= other.least
        return finer and self.emax >= other.emax

    def magnitude(self, bits: int) -> int:
        return bits & (self.sign_bit - 1)

    def is_nan(self, bits: int) -> bool:
        return self.magnitude(bits) >= self.first_nan_bits

    def is_finite(self, bits: int) -> bool:
        return self.magnitude(bits) <= self.max_bits

    def is_subnormal(self, bits: int) -> bool:
        return 0 < self.magnitude(bits) < self.min_normal_bits

    def ordinal(self, bits: int) -> int:
        """The signed count of floats from zero; both zeros are 0."""
        return -self.magnitude(bits) if bits & self.sign_bit else bits

    def split(self, bits: int) -> tuple[int, int]:
        """(m, e) such that the magnitude is m * 2^e. Infinity reads as 2^(emax+1)."""
        binade = max((self.magnitude(bits) >> self.fraction_bits) - 1, 0)
        significand = self.magnitude(bits) - (binade << self.fraction_bits)
        return significand, binade + self.emin - self.fraction_bits

    def value(self, bits: int) -> float:
        """The value, exactly: a double holds every format but the extended ones."""
        sign = -1.0 if bits & self.sign_bit else 1.0
        if self.is_nan(bits):
            nan = math.copysign(math.nan, sign)
            return SignallingNaN(nan) if self.magnitude(bits) < self.nan_bits else nan
        return sign * (math.ldexp(*self.split(bits)) if self.is_finite(bits) else math.inf)

    def key(self, bits: int) -> int:
        return bits ^ (self.mask if bits & self.sign_bit else self.sign_bit)

    def from_key(self, key: int) -> int:
        return key ^ (self.sign_bit if key & self.sign_bit else self.mask)

    def keys(self, bits: Bits) -> Bits:
        negative = bits >> (self.length - 1)
        keys: Bits = bits ^ (negative * (self.sign_bit - 1) + self.sign_bit)
        return keys

    def from_keys(self, keys: Bits) -> Bits:
        keys = keys.astype(self.dtype)
        positive = keys >> (self.length - 1)
        bits: Bits = keys ^ (self.mask - positive * (self.sign_bit - 1))
        return bits

    @cached_property
    def _is_numpys(self) -> bool:
        return hasattr(np, self.native_name)

    def decode(self, bits: Bits) -> NDArray[np.float64]:
        """The values, as float64. A NaN keeps its sign."""
        with np.errstate(all="ignore"):
            if self._is_numpys:
                return bits.astype(self.dtype, copy=False).view(self.native).astype(np.float64)
            magnitude = bits.astype(np.int64) & (self.sign_bit - 1)
            binade = np.maximum((magnitude >> self.fraction_bits) - 1, 0)
            significand = (magnitude - (binade << self.fraction_bits)).astype(np.float64)
            size = np.ldexp(significand, binade + (self.emin - self.fraction_bits))
        size = np.where(magnitude > self.max_bits, math.inf, size)
        size = np.where(magnitude >= self.first_nan_bits, math.nan, size)
        return np.where(bits & self.sign_bit, -size, size)

    def encode(self, values: NDArray[Any]) -> Bits:
        """The patterns of float64 values, rounded once, to nearest."""
        values = np.asarray(values, np.float64)
        with np.errstate(all="ignore"):
            if self._is_numpys:
                return values.astype(self.native).view(self.dtype)
            size = np.nan_to_num(np.abs(values))
            exponent = np.frexp(np.maximum(size, 2.0**self.emin))[1].astype(np.int64) - 1
            significand = np.rint(np.ldexp(size, self.fraction_bits - exponent)).astype(np.int64)
        magnitude = significand + ((exponent - self.emin) << self.fraction_bits)
        magnitude = np.where(np.isinf(values), self.overflow_bits, magnitude)
        magnitude = np.where(np.isnan(values), self.nan_bits, magnitude.clip(0, self.overflow_bits))
        bits: Bits = (magnitude + np.signbit(values) * self.sign_bit).astype(self.dtype)
        return bits


Format: TypeAlias = FloatFormat | IntFormat


def row_at(columns: Sequence[Bits], formats: Sequence[Format], lane: int) -> list[int]:
    pairs = zip(columns, formats, strict=True)
    return [fmt.unpack(column[lane : lane + 1])[0] for column, fmt in pairs]
