"""Makes a format from its fields, its bias, its special values and its storage."""

from dataclasses import replace
from typing import Any, Literal, TypeAlias

from ulpcheck.formats.model import FloatFormat
from ulpcheck.formats.recoded import RecodedFormat

# ieee    the top exponent holds the infinities and the NaNs
# fn      no infinity; the all-ones magnitude is NaN
# fnuz    no infinity; the one NaN takes the place of -0, and the usual bias is one more
# finite  neither infinity nor NaN, so overflow saturates
Specials: TypeAlias = Literal["ieee", "fn", "fnuz", "finite"]


def _word_for(length: int) -> int:
    return max(1 << (length - 1).bit_length(), 8)


def _plain(name: str, precision: int, emin: int, max_bits: int, infinity: bool) -> FloatFormat:
    """With the sign bit just above the magnitudes, a NaN's among them."""
    length = (max_bits + 1 + infinity).bit_length() + 1
    return FloatFormat(
        name, _word_for(length), precision, emin, 1 << length - 1, max_bits, infinity
    )


def _recoded(plain: FloatFormat, length: int, padding: int = 0, **fields: Any) -> RecodedFormat:
    signed = fields["negatives"] != "none"
    return RecodedFormat(
        name=plain.name,
        width=_word_for(length + padding),
        precision=plain.precision,
        emin=plain.emin,
        sign_bit=signed << (length - 1 + padding),
        has_infinity=plain.has_infinity,
        is_fixed=plain.is_fixed,
        twin=plain,
        code_length=length,
        padding=padding,
        **fields,
    )


def floating_point(
    name: str,
    exponent_bits: int,
    fraction_bits: int,
    specials: Specials = "ieee",
    *,
    bias: int | None = None,
    native: str = "",
    padding: int = 0,
) -> FloatFormat:
    """A pattern lies in the low bits of the least word that holds it, above any `padding`."""
    length = 1 + exponent_bits + fraction_bits
    sign_bit = 1 << length - 1
    bias = (1 << exponent_bits - 1) - (specials != "fnuz") if bias is None else bias
    max_bits = sign_bit - 1 - {"ieee": 1 << fraction_bits, "fn": 1}.get(specials, 0)
    plain = _plain(name, fraction_bits + 1, 1 - bias, max_bits, specials == "ieee")
    if specials in ("ieee", "fn") and length == plain.width:
        return replace(plain, native_name=native)
    return _recoded(
        plain,
        length,
        padding,
        max_bits=max_bits << padding,
        native_name=native,
        negatives="sign",
        lone_nan=sign_bit if specials == "fnuz" else None,
        saturates=specials == "finite",
    )


def power_of_two(name: str, length: int, *, native: str = "") -> FloatFormat:
    """An exponent alone, with no sign and no zero. All ones is NaN."""
    last = (1 << length) - 1
    plain = _plain(name, 1, -(last >> 1), last, infinity=False)
    return _recoded(
        plain,
        length,
        max_bits=last - 1,
        native_name=native,
        negatives="none",
        lone_nan=last,
        first_magnitude=1,
    )


def fixed_point(name: str, whole_bits: int, fraction_bits: int, signed: bool) -> FloatFormat:
    """To the rules, a format whose values are all subnormal, so that its ULP never changes."""
    digits = whole_bits + fraction_bits
    plain = replace(_plain(name, digits + 1, whole_bits, 1 << digits, False), is_fixed=True)
    return _recoded(
        plain,
        digits + signed,
        max_bits=(1 << digits) - 1,
        native_name=f"{'u' * (not signed)}int{_word_for(digits + signed)}",
        negatives="complement" if signed else "none",
        saturates=True,
    )
