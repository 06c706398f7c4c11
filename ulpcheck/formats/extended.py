"""f80 and f128, whose patterns fit no NumPy integer, and whose values fit no double.

An array of patterns has 16 raw bytes for each, as C stores them. NumPy cannot compute with those,
so code that does not expect these formats fails at once. Keys are arrays of Python's ints.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import floats
from ulpcheck.formats.model import Bits, FloatFormat
from ulpcheck.formats.recoded import RecodedFormat

_BYTES = 16
_LOW = (1 << 63) - 1  # In f80, the fraction, which lies below the integer bit.


@dataclass(frozen=True)
class ExtendedFormat(FloatFormat):
    is_extended = True

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(f"V{_BYTES}")

    @cached_property
    def key_dtype(self) -> np.dtype[Any]:
        return np.dtype(object)

    def pack(self, patterns: Iterable[int]) -> Bits:
        content = bytearray().join([bits.to_bytes(_BYTES, "little") for bits in patterns])
        return np.frombuffer(content, self.dtype)

    def unpack(self, bits: Bits) -> list[int]:
        high, low = (half.tolist() for half in self.halves(bits))
        return [top << 64 | bottom for top, bottom in zip(high, low, strict=True)]

    def halves(self, bits: Bits) -> tuple[NDArray[np.uint64], NDArray[np.uint64]]:
        """The high and the low 64 bits, without the padding, in which C may leave anything."""
        words = np.require(bits, requirements=["C"]).view("<u8")
        return words[1::2] & (1 << self.width - 64) - 1, words[::2].copy()

    def power(self, exponent: int) -> Any:
        return floats.scaled(1, exponent)

    def value(self, bits: int) -> Any:
        plain, bits = self.plain, self.to_plain(bits)
        if not 0 < plain.magnitude(bits) <= plain.max_bits:
            return FloatFormat.value(plain, bits)
        significand, exponent = plain.split(bits)
        return floats.scaled(-significand if bits & plain.sign_bit else significand, exponent)

    def keys(self, bits: Bits) -> Bits:
        return np.array(list(map(self.key, self.unpack(bits))), object)

    def from_keys(self, keys: Bits) -> Bits:
        return self.pack(map(self.from_key, keys.tolist()))

    def decode(self, bits: Bits) -> NDArray[np.float64]:
        raise TypeError(f"no array of doubles holds the values of {self}")

    def encode(self, values: NDArray[Any]) -> Bits:
        raise TypeError(f"doubles do not reach the values of {self}")


@dataclass(frozen=True, kw_only=True)
class X87Format(ExtendedFormat, RecodedFormat):
    """It stores the integer bit that its twin hides. That is set just where the exponent is not 0.

    The 8087's other encodings, such as unnormals and pseudo-infinities, are no patterns.
    """

    @cached_property
    def mask(self) -> int:
        return self.twin.mask

    @cached_property
    def min_normal_bits(self) -> int:
        return int(self.from_plain(self.twin.min_normal_bits))

    @cached_property
    def first_nan_bits(self) -> int:
        return int(self.from_plain(self.twin.first_nan_bits))

    def is_pattern(self, words: Any) -> Any:
        return (words >> 63 & 1) == (words >> 64 & 0x7FFF != 0)

    def to_plain(self, bits: Any) -> Any:
        return bits >> 64 << 63 | bits & _LOW if self.is_pattern(bits) else self.twin.nan_bits

    def from_plain(self, bits: Any) -> Any:
        top = bits >> 63
        return top << 64 | (top & 0x7FFF != 0) << 63 | bits & _LOW

    def key(self, bits: Any) -> Any:
        return self.twin.key(bits >> 64 << 63 | bits & _LOW)

    def from_key(self, key: Any) -> Any:
        return self.from_plain(self.twin.from_key(key))


def _ieee(name: str, length: int, native: str) -> ExtendedFormat:
    """With 15 bits of exponent."""
    sign_bit, fraction_bits = 1 << length - 1, length - 16
    max_bits = sign_bit - 1 - (1 << fraction_bits)
    return ExtendedFormat(name, 128, fraction_bits + 1, -16382, sign_bit, max_bits, True, native)


def _native(precision: int) -> str:
    return "longdouble" if np.finfo(np.longdouble).nmant + 1 == precision else ""


_TWIN = _ieee("f80", 79, "")
F80 = X87Format(
    name="f80",
    width=80,
    precision=_TWIN.precision,
    emin=_TWIN.emin,
    sign_bit=1 << 79,
    max_bits=0x7FFE_FFFF_FFFF_FFFF_FFFF,
    has_infinity=True,
    native_name=_native(64),
    twin=_TWIN,
    code_length=80,
    padding=0,
    negatives="sign",
)
F128 = _ieee("f128", 128, _native(113))
