"""Exact rounding of a rational to a format, and the size of a ULP."""

import math
from fractions import Fraction
from typing import Literal, TypeAlias, get_args

from ulpcheck.formats.model import FloatFormat

Rounding: TypeAlias = Literal["nearest", "up", "down", "zero"]
Overflow: TypeAlias = Literal["default", "saturate"]
ROUNDINGS: tuple[Rounding, ...] = get_args(Rounding)
OVERFLOWS: tuple[Overflow, ...] = get_args(Overflow)


def floor_log2(value: Fraction) -> int:
    """The exponent of a nonzero value."""
    top, bottom = abs(value.numerator), value.denominator
    guess = top.bit_length() - bottom.bit_length()
    return guess - (top << max(-guess, 0) < bottom << max(guess, 0))


def ulp_exponent(fmt: FloatFormat, value: Fraction) -> int:
    """log2 of the ULP at an exact value; the lowest and the top binade extend outward."""
    exponent = floor_log2(value) if value else fmt.emin
    return min(max(exponent, fmt.emin), fmt.emax) - fmt.fraction_bits


def _rounds_away(value: Fraction, rounding: Rounding) -> bool:
    return rounding == ("down" if value.numerator < 0 else "up")


def _unbounded_magnitude(fmt: FloatFormat, value: Fraction, rounding: Rounding) -> int:
    """The rounded magnitude's pattern. It passes `max_bits` exactly when the value overflows."""
    unit = ulp_exponent(fmt, value)
    bottom = value.denominator << max(unit, 0)
    units, rest = divmod(abs(value.numerator) << max(-unit, 0), bottom)
    if rounding == "nearest":
        units += 2 * rest + (units & 1) > bottom
    elif rest and _rounds_away(value, rounding):
        units += 1
    return ((unit + fmt.fraction_bits - fmt.emin) << fmt.fraction_bits) + units


def overflows(fmt: FloatFormat, value: Fraction, rounding: Rounding = "nearest") -> bool:
    """IEEE 754's overflow: rounded with no limit on the exponent, the value would not fit."""
    return _unbounded_magnitude(fmt, value, rounding) > fmt.plain.max_bits


def round_exact(
    fmt: FloatFormat,
    value: Fraction,
    rounding: Rounding = "nearest",
    overflow: Overflow = "default",
) -> int:
    """The bit pattern of a value rounded once. Zero gives +0."""
    plain, magnitude = fmt.plain, _unbounded_magnitude(fmt, value, rounding)
    if magnitude > plain.max_bits:
        outward = rounding == "nearest" or _rounds_away(value, rounding)
        magnitude = plain.overflow_bits if outward and overflow == "default" else plain.max_bits
    return int(fmt.from_plain(magnitude | (plain.sign_bit if value.numerator < 0 else 0)))


def nearest_bits(fmt: FloatFormat, value: float | Fraction) -> int:
    """The pattern for any float, NaN and signed zeros included, or for a rational."""
    plain = fmt.plain
    if value != value:
        return int(fmt.from_plain(plain.nan_bits))
    is_infinite = value in (-math.inf, math.inf)
    magnitude = plain.overflow_bits if is_infinite else round_exact(plain, abs(Fraction(value)))
    negative = value < 0 if value else math.copysign(1, value) < 0
    return int(fmt.from_plain(magnitude | negative * plain.sign_bit))
