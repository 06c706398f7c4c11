"""Reading and printing numbers. Nothing here goes through a double, so nothing rounds twice."""

import re
from bisect import bisect_left
from decimal import ROUND_CEILING, Context, Decimal
from fractions import Fraction

from ulpcheck.errors import UsageError
from ulpcheck.formats.model import FloatFormat, Format, IntFormat
from ulpcheck.formats.recoded import RecodedFormat
from ulpcheck.formats.rounding import round_exact

MAX_NUMBER_LENGTH = 2000  # The longest exact decimal of a double has 1,077 characters.
# Past this exponent every format has overflowed or underflowed, whatever the digits.
_EXPONENT_CLAMP = 15 * MAX_NUMBER_LENGTH

_SUFFIX = r"(?:f|l|q|f16|f32|f64|f128|bf16)?"
_DECIMAL = re.compile(rf"(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?{_SUFFIX}", re.ASCII)
_HEX_FLOAT = re.compile(
    rf"0x(?=\.?[0-9a-f])([0-9a-f]*)(?:\.([0-9a-f]*))?(?:p([+-]?\d+){_SUFFIX})?", re.ASCII
)
_HEX_DIGITS = re.compile(r"0x[0-9a-f]+")
# With no exponent before it, C's suffix cannot be told from the last digits.
_HEX_MAYBE_SUFFIXED = re.compile(r"(0x[0-9a-f]*\.[0-9a-f]*?)(f|f16|f32|f64|bf16)")
_QUIET_NAN = re.compile(r"q?nan|nan\(\w*\)")  # Some C libraries print nan(ind) or nan(0x1).


def parse_number(text: str, fmt: Format, *, bare_hex_is_value: bool = False) -> int:
    """The bit pattern of a decimal, hex float, inf, nan or bit pattern.

    `0x` and exactly the format's count of digits is a bit pattern. Other counts are refused as
    ambiguous, unless `bare_hex_is_value`, under which every `0x` form is a value, as in C.
    """
    if len(text) > MAX_NUMBER_LENGTH:
        raise UsageError(f"{text[:20]}... has over {MAX_NUMBER_LENGTH:,} characters; shorten it")
    word = text.strip().lower().replace("\N{MINUS SIGN}", "-")
    negative = word.startswith("-")
    body = word[1:] if word.startswith(("+", "-")) else word
    if _HEX_DIGITS.fullmatch(body) and not bare_hex_is_value:
        if len(word) == 2 + fmt.width // 4 and body == word:
            if not _is_pattern(bits := int(word, 16), fmt):
                raise not_a_pattern(bits, fmt)
            return bits
        raise _ambiguous_hex(text.strip(), int(word, 16), fmt)
    if not bare_hex_is_value and (match := _HEX_MAYBE_SUFFIXED.fullmatch(body)):
        raise UsageError(
            f"{text.strip()!r} is ambiguous; write {word}p0 if {match[2]} is part of the digits, "
            f"or {word.removesuffix(match[2])}p0 if it is C's suffix"
        )
    if isinstance(fmt, IntFormat):
        return _integer_bits(text, _magnitude(body), negative, fmt)
    plain = fmt.plain
    bits = _float_magnitude(text, body, fmt) | (plain.sign_bit if negative else 0)
    if isinstance(fmt, RecodedFormat) and not fmt.reaches(_magnitude(body), negative):
        low, high = (show_decimal(end, fmt) for end in (fmt.lowest_bits, fmt.max_bits))
        raise UsageError(
            f"{text.strip()!r} is outside {fmt}; write a value from {low} to {high}, or a bit "
            f"pattern such as {show_bits(fmt.max_bits, fmt)}"
        )
    return int(fmt.from_plain(bits))


def _is_pattern(word: int, fmt: Format) -> bool:
    return 0 <= word < 1 << fmt.width and fmt.from_key(fmt.key(word)) == word


def not_a_pattern(word: int, fmt: Format) -> UsageError:
    reason = f"those use only {fmt.length} of its {fmt.width} bits"
    if fmt.is_extended:
        reason = "its integer bit does not go with its exponent"
    return UsageError(f"{show_bits(word, fmt)} is no {fmt} pattern, as {reason}; check --format")


def _magnitude(body: str) -> Fraction | None:
    for pattern, radix, base, weight in ((_HEX_FLOAT, 16, 2, 4), (_DECIMAL, 10, 10, 1)):
        if match := pattern.fullmatch(body):
            whole, fraction, exponent = match.groups(default="")
            power = max(-_EXPONENT_CLAMP, min(int(exponent or 0), _EXPONENT_CLAMP))
            digits, power = int(whole + fraction, radix), power - weight * len(fraction)
            return Fraction(digits * base ** max(power, 0), base ** max(-power, 0))
    return None


def _float_magnitude(text: str, body: str, fmt: FloatFormat) -> int:
    """In the plain layout."""
    plain = fmt.plain
    if body in ("inf", "infinity"):
        if not fmt.has_infinity:
            largest = show_decimal(fmt.max_bits, fmt)
            advice = f"write {largest}, its largest value{', or nan' * fmt.has_nan}"
            raise UsageError(f"{fmt} has no infinity; {advice}")
        return plain.overflow_bits
    if body in ("snan", "nan(snan)"):
        return plain.first_nan_bits
    if _QUIET_NAN.fullmatch(body):
        return plain.nan_bits
    magnitude = _magnitude(body)
    if magnitude is None:
        raise UsageError(
            f"{text.strip()!r} is not a number; write a decimal (1.5), a hex float (0x1.8p+0), "
            f"inf, nan or a bit pattern ({show_bits(round_exact(fmt, Fraction(3, 2)), fmt)})"
        )
    return round_exact(plain, magnitude)


def _integer_bits(text: str, magnitude: Fraction | None, negative: bool, fmt: IntFormat) -> int:
    if magnitude is not None and magnitude.denominator == 1:
        value = -magnitude.numerator if negative else magnitude.numerator
        if fmt.lowest <= value <= fmt.highest:
            return value & fmt.mask
    raise UsageError(
        f"{text.strip()!r} is not an {fmt} value; write a whole number from {fmt.lowest} to "
        f"{fmt.highest}, or a bit pattern such as {show_bits(42, fmt)}"
    )


def _ambiguous_hex(text: str, value: int, fmt: Format) -> UsageError:
    digits = fmt.width // 4
    as_value = f"{value}" if isinstance(fmt, IntFormat) else f"{text}p0"
    if _is_pattern(value, fmt):
        as_bits = f"{show_bits(value, fmt)} for the bit pattern ({show_decimal(value, fmt)})"
    else:
        as_bits = f"exactly {digits} hex digits, with no sign, for a bit pattern"
    return UsageError(
        f"{text!r} is ambiguous in {fmt}; write {as_value} for the value {value}, or {as_bits}"
    )


def show_bits(bits: int, fmt: Format) -> str:
    return f"0x{bits:0{fmt.width // 4}x}"


def show_decimal(bits: int, fmt: Format) -> str:
    """A decimal that reads back as this pattern (NaNs aside). From f32 up, the shortest.

    Other programs read a narrower value through a double, so it prints as that double does.
    """
    value = fmt.value(bits)
    if isinstance(value, Fraction):
        return _shortest(bits, fmt)
    if isinstance(fmt, IntFormat) or fmt.name != "f32" or not fmt.is_finite(bits):
        return repr(value).removesuffix(".0")
    # Whole numbers print in full: 100000, not 1e+05.
    if float(value).is_integer() and abs(value) < 1e6:
        return f"{value:.0f}"
    candidates = (f"{value:.{digits}g}" for digits in range(1, 18))
    return next(text for text in candidates if parse_number(text, fmt) == bits)


def to_decimal(value: float | Fraction, digits: int = 40) -> Decimal:
    """A finite float exactly, and a rational to so many digits."""
    if not isinstance(value, Fraction):
        return Decimal(value)
    return Context(prec=digits).divide(value.numerator, value.denominator)


def _shortest(bits: int, fmt: Format) -> str:
    ample = to_decimal(fmt.value(bits), 60)

    def spelt(digits: int) -> str:
        number = Context(prec=digits).normalize(ample)
        return f"{number:f}" if -4 <= number.adjusted() <= 20 else f"{number:e}"

    return spelt(bisect_left(range(36), True, 1, key=lambda n: parse_number(spelt(n), fmt) == bits))


def show_hex(bits: int, fmt: Format) -> str:
    """A hex float as C's %a prints it; an integer as a decimal."""
    if isinstance(fmt, IntFormat) or not fmt.is_finite(bits):
        return show_decimal(bits, fmt)
    if not isinstance(value := fmt.value(bits), Fraction):
        return re.sub(r"\.?0*p", "p", value.hex())
    significand, exponent = fmt.split(bits)
    length = significand.bit_length()
    fraction = f"{significand << 113 - length:x}"[1:].rstrip("0")
    return f"{'-' * (value < 0)}0x1{'.' * bool(fraction)}{fraction}p{exponent + length - 1:+}"


def show_ulp(error: float, digits: int = 4) -> str:
    """An error rounded up to `digits` significant figures: 0.50004 must not read as 0.5."""
    shown = Context(prec=digits, rounding=ROUND_CEILING).normalize(Decimal(repr(float(error))))
    return f"{shown:f}" if -4 <= shown.adjusted() < digits else f"{shown:e}"
