"""Formats whose patterns are not laid out as IEEE 754's are, or that lack its special values.

Each has a plain twin that holds the same values in the usual layout. Whatever depends on a value
recodes the pattern and asks the twin, so the rules of measurement know one layout only.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats.model import Bits, FloatFormat


def _pick(condition: Any, chosen: Any, otherwise: Any) -> Any:
    if isinstance(condition, np.ndarray):
        return np.where(condition, chosen, otherwise)
    return chosen if condition else otherwise


def _signed(words: Any) -> Any:
    """An array as int64, in which it computes as an int does. No pattern here has 64 bits."""
    return words.astype(np.int64) if isinstance(words, np.ndarray) else words


@dataclass(frozen=True, kw_only=True)
class RecodedFormat(FloatFormat):
    """A *code* is a pattern without its padding. `sign_bit` is 0 where nothing is negative."""

    twin: FloatFormat
    code_length: int
    padding: int  # Low bits of the word, which are zero.
    negatives: Literal["sign", "complement", "none"]
    lone_nan: int | None = None  # The code of the only NaN, if there is just one.
    first_magnitude: int = 0  # The twin's magnitude for code 0; 1 in a format with no zero.
    saturates: bool = False  # It has neither infinity nor NaN.

    @property
    def plain(self) -> FloatFormat:
        return self.twin

    @property
    def signed(self) -> bool:
        """Whether the integer that carries a pattern is."""
        return self.negatives == "complement"

    @cached_property
    def length(self) -> int:
        return self.code_length

    @cached_property
    def spacing(self) -> int:
        return 1 << self.padding

    @cached_property
    def sign_code(self) -> int:
        return self.sign_bit >> self.padding

    @cached_property
    def extension(self) -> int:
        """The spare high bits of the word, which a negative two's complement pattern has set."""
        return (1 << self.width) - 1 - self.mask if self.signed else 0

    @cached_property
    def has_nan(self) -> bool:
        return not self.saturates

    @cached_property
    def has_negative_zero(self) -> bool:
        return self.negatives == "sign" and self.lone_nan is None

    @cached_property
    def lowest_bits(self) -> int:
        return int(self.from_plain(self.twin.lowest_bits)) if self.sign_bit else 0

    @cached_property
    def min_normal_bits(self) -> int:
        """0 where no pattern is subnormal."""
        has_subnormals = not self.is_fixed and not self.first_magnitude
        return has_subnormals * self.twin.min_normal_bits << self.padding

    @cached_property
    def overflow_bits(self) -> int:
        return int(self.from_plain(self.twin.overflow_bits))

    @cached_property
    def nan_bits(self) -> int:
        """The usual quiet NaN; in a format with none, its largest value."""
        return int(self.from_plain(self.twin.nan_bits))

    @cached_property
    def first_nan_bits(self) -> int:
        """Past every magnitude, unless the NaNs follow an infinity."""
        return self.twin.first_nan_bits << self.padding if self.has_infinity else 1 << self.width

    @cached_property
    def clamps(self) -> tuple[float, float]:
        """An exact value beyond these counts as the nearer one, in the measure of error too."""
        if self.is_fixed:
            return self.value(self.lowest_bits), self.largest
        return self.least if self.first_magnitude else -math.inf, math.inf

    def is_pattern(self, words: Any) -> Any:
        words = _signed(words)
        spare = _pick(words & self.sign_bit != 0, self.extension, 0)
        return words & ~(self.mask << self.padding) == spare

    def to_plain(self, bits: Any) -> Any:
        """A word that is no pattern gives NaN."""
        code = _signed(bits) >> self.padding & self.mask
        negative = code & self.sign_code != 0
        size = (code & ~self.sign_code) + self.first_magnitude
        if self.signed:
            size = _pick(negative, self.sign_code - size, size)
        plain = size + negative * self.twin.sign_bit
        if self.lone_nan is not None:
            plain = _pick(code == self.lone_nan, self.twin.nan_bits, plain)
        plain = _pick(self.is_pattern(bits), plain, self.twin.nan_bits)
        return plain.astype(self.twin.dtype) if isinstance(plain, np.ndarray) else plain

    def from_plain(self, bits: Any) -> Any:
        """What the format cannot hold gives its NaN, or else its nearest value."""
        twin, words = self.twin, _signed(bits)
        negative, size = words & twin.sign_bit != 0, words & twin.sign_bit - 1
        if not self.has_negative_zero:
            negative &= size != 0
        is_nan = (size > twin.max_bits) | (negative & (self.negatives == "none"))
        size = _pick(size > 0, size - self.first_magnitude, 0)
        if self.saturates:
            largest = self.max_bits + negative * self.signed
            size = _pick(size > largest, largest, size)
        opposite = {
            "sign": size | self.sign_code,
            "complement": -size & (1 << self.width) - 1,
            "none": 0,
        }[self.negatives]
        code = _pick(negative, opposite, size)
        if self.lone_nan is not None:
            code = _pick(is_nan, self.lone_nan, code)
        words = code << self.padding
        return words.astype(self.dtype) if isinstance(words, np.ndarray) else words

    def reaches(self, size: Fraction | None, negative: bool) -> bool:
        """Whether a typed value has a meaning here. None stands for an infinity or a NaN."""
        if size is None:
            return self.has_nan
        if self.negatives == "none" and (
            (negative and size) or (self.first_magnitude and not size)
        ):
            return False
        # The power of two past the largest value counts, so that -1:1 is a range of q0.15.
        return not self.saturates or size <= 2 ** (self.emax + (not self.is_fixed))

    def magnitude(self, bits: int) -> int:
        return self.twin.magnitude(self.to_plain(bits))

    def is_nan(self, bits: int) -> bool:
        return self.twin.is_nan(self.to_plain(bits))

    def is_finite(self, bits: int) -> bool:
        return self.twin.is_finite(self.to_plain(bits))

    def is_subnormal(self, bits: int) -> bool:
        return bool(self.min_normal_bits) and self.twin.is_subnormal(self.to_plain(bits))

    def ordinal(self, bits: int) -> int:
        return self.twin.ordinal(self.to_plain(bits))

    def split(self, bits: int) -> tuple[int, int]:
        return self.twin.split(self.to_plain(bits))

    def value(self, bits: int) -> float:
        return self.twin.value(self.to_plain(bits))

    def key(self, bits: Any) -> Any:
        """The one NaN of a signed format comes first, so that no range of numbers holds it."""
        code, sign = _signed(bits) >> self.padding & self.mask, self.sign_code
        return self._mirrored(code ^ sign)

    def from_key(self, key: Any) -> Any:
        code = self._mirrored(_signed(key)) ^ self.sign_code
        return code << self.padding | _pick(code & self.sign_code != 0, self.extension, 0)

    def _mirrored(self, rank: Any) -> Any:
        """With the lower half reversed, where it holds negative magnitudes. Its own inverse."""
        if self.negatives != "sign":
            return rank
        return _pick(
            rank < self.sign_code, -rank - self.has_negative_zero & self.sign_code - 1, rank
        )

    def keys(self, bits: Bits) -> Bits:
        keys: Bits = self.key(bits).astype(self.dtype)
        return keys

    def from_keys(self, keys: Bits) -> Bits:
        bits: Bits = self.from_key(keys).astype(self.dtype)
        return bits

    def decode(self, bits: Bits) -> NDArray[np.float64]:
        return self.twin.decode(self.to_plain(bits))

    def encode(self, values: NDArray[Any]) -> Bits:
        bits: Bits = self.from_plain(self.twin.encode(values))
        return bits
