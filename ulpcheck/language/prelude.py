"""Operations that are written in the language itself, on top of the primitives."""

import math
from typing import Any, TypeVar, overload

import numpy as np

from ulpcheck.language import primitives as raw
from ulpcheck.language.primitives import copysign, trunc
from ulpcheck.language.scalars import Bool, Float, Integer, f16, f32, f64, i32, i64, u32, u64
from ulpcheck.language.subroutines import helper

Unsigned = TypeVar("Unsigned", u32, u64)


@helper
def isnan(x: Float) -> Bool:
    return bool(x != x)


@helper
def isinf(x: Float) -> Bool:
    return bool(abs(x) == math.inf)


@helper
def isfinite(x: Float) -> Bool:
    return abs(x) < math.inf


@helper
def signbit(x: Float) -> Bool:
    if isinstance(x, f64):
        return i64(raw.bits_of_f64(x)) < 0
    return i32(raw.bits_of_f32(f32(x))) < 0


@helper
def round_away(x: Float) -> Float:
    """The nearest integer, ties away from zero."""
    whole = trunc(x)
    return whole + copysign(1.0, x) if abs(x - whole) >= 0.5 else whole


@helper
def bits_of_f16(x: f16) -> u32:
    wide = raw.bits_of_f32(f32(x))
    magnitude = wide & 0x7FFFFFFF
    # Adding a half leaves a subnormal's units of 2^-24 in the low bits.
    subnormal = raw.bits_of_f32(abs(f32(x)) + 0.5) & 0x3FF
    rebiased = (magnitude >> 13) - (u32(224 << 10) if magnitude >= 0x7F800000 else u32(112 << 10))
    return (wide >> 16) & 0x8000 | (subnormal if magnitude < 0x38800000 else rebiased)


@helper
def f16_from_bits(pattern: u32) -> f16:
    """The f16 that the low 16 bits encode."""
    magnitude = pattern & 0x7FFF
    subnormal = raw.bits_of_f32(f32(i32(magnitude)) * 2.0**-24)
    rebiased = (magnitude + (u32(224 << 10) if magnitude >= 0x7C00 else u32(112 << 10))) << 13
    wide = (pattern & 0x8000) << 16 | (subnormal if magnitude < 0x400 else rebiased)
    return raw.as_f16(raw.f32_of_bits(wide))


@helper
def round_to_f16(x: f64) -> f16:
    """Round once, in the current rounding mode."""
    binade = raw.f64_of_bits(raw.bits_of_f64(x) & 0x7FF0000000000000)
    # The last place of this number is that of an f16 the size of x.
    shifter = copysign(min(max(binade, f64(2.0**-14)), f64(2.0**16)) * 2.0**42, x)
    rounded = copysign((x + shifter) - shifter, x)
    # Scaled, it overflows f32 just when it would overflow f16.
    clamped = f32(rounded * 2.0**112) * 2.0**-112
    return raw.as_f16(raw.f32_of_bits(raw.bits_of_f32(clamped) & 0xFFFFE000))


@overload
def bits(x: f16) -> u32: ...
@overload
def bits(x: f32) -> u32: ...
@overload
def bits(x: f64) -> u64: ...
@helper
def bits(x: Float) -> Any:
    """The bit pattern: a u64 for an f64, else a u32."""
    if type(x) is f16:
        return bits_of_f16(f16(x))
    if type(x) is f32:
        return raw.bits_of_f32(f32(x))
    return raw.bits_of_f64(f64(x))


@overload
def from_bits(pattern: u32) -> f32: ...  # type: ignore[overload-overlap]
@overload
def from_bits(pattern: u64) -> f64: ...
@helper
def from_bits(pattern: Unsigned) -> Any:
    """The f32 that a u32 encodes, or the f64 that a u64 does."""
    if type(pattern) is u64:
        return raw.f64_of_bits(u64(pattern))
    return raw.f32_of_bits(u32(pattern))


@helper
def saturate(x: Float, truncate: Any, kind: Any) -> Any:
    """Truncate to an integer type; past its ends give the nearest end, and for NaN, 0."""
    lowest, highest = np.iinfo(kind).min, np.iinfo(kind).max
    # Both limits are zero or a power of two, so they are exact as floats.
    wide = f32(x) if type(x) is f16 else x
    too_low, too_high = wide <= float(lowest), wide >= float(highest + 1)
    inside = truncate(type(wide)(0) if too_low or too_high or wide != wide else wide)
    return kind(highest) if too_high else kind(lowest) if too_low else inside


@helper
def to_i32(x: Float) -> i32:
    """Truncate and saturate; NaN gives 0. The same goes for to_u32, to_i64 and to_u64."""
    return i32(saturate(x, raw.truncate_i32, i32))


@helper
def to_u32(x: Float) -> u32:
    return u32(saturate(x, raw.truncate_u32, u32))


@helper
def to_i64(x: Float) -> i64:
    return i64(saturate(x, raw.truncate_i64, i64))


@helper
def to_u64(x: Float) -> u64:
    return u64(saturate(x, raw.truncate_u64, u64))


@helper
def mul_high(a: Unsigned, b: Unsigned | int) -> Unsigned:
    """The upper half of the full product."""
    if type(a) is u64:
        return type(a)(raw.high_product(u64(a), u64(b)))
    return type(a)((u64(a) * u64(b)) >> 32)


@helper
def leading_zeros(x: Unsigned) -> Unsigned:
    """How many zeros stand above the highest set bit; the full width for 0."""
    return type(x)(raw.count_leading_zeros(u64(x))) - (0 if type(x) is u64 else 32)


@helper
def horner(x: Float, coefficients: tuple[Any, ...]) -> Float:
    """A polynomial, highest power first, with one fma for each step."""
    total: Any = type(x)(coefficients[0])
    for coefficient in coefficients[1:]:
        total = raw.fma(total, x, coefficient)
    return type(x)(total)


# What the integer operators compile to, where C's own differ from NumPy's.


@helper
def floor_divide(a: Integer, b: Integer) -> Integer:
    if b == 0:
        return b
    if np.iinfo(type(a)).min == 0:
        return raw.quotient(a, b)
    if b == -1:
        return -a
    whole = raw.quotient(a, b)
    return whole - 1 if whole * b != a and (a ^ b) < 0 else whole


@helper
def modulo(a: Integer, b: Integer) -> Integer:
    return b if b == 0 else a - floor_divide(a, b) * b


@helper
def shift_left(a: Unsigned, count: Unsigned) -> Unsigned:
    last = np.iinfo(type(a)).bits - 1
    return raw.raw_shift_left(a, count & last) if count & last == count else type(a)(0)


@helper
def shift_right(a: Integer, count: Integer) -> Integer:
    last = np.iinfo(type(a)).bits - 1
    return raw.raw_shift_right(a, count & last) if count & last == count else a >> last >> 1


@helper
def from_start(index: i64, length: i64) -> i64:
    """A negative index counts from the end."""
    return index + length if index < 0 else index
