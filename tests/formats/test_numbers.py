"""The number reader and the printers."""

import math
from decimal import Context, Decimal
from fractions import Fraction

import gmpy2
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from ulpcheck.errors import UsageError
from ulpcheck.formats import (
    BF16,
    F16,
    F32,
    F64,
    FORMATS,
    I32,
    U32,
    U64,
    find_format,
    parse_number,
    show_bits,
    show_decimal,
    show_hex,
    show_ulp,
)

E4M3, E5M2 = FORMATS["e4m3"], FORMATS["e5m2"]
IEEE = [F16, BF16, F32, F64, E5M2]
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
words = st.integers(0, 2**64 - 1)


def mpfr_read(text, fmt):
    lowest = fmt.emin - fmt.precision + 2
    with gmpy2.context(precision=fmt.precision, emin=lowest, emax=fmt.emax + 1, subnormalize=True):
        return float(gmpy2.mpfr(text))


def spread(word, fmt):
    """A pattern from a word. Hypothesis favours small integers, which would all be subnormals."""
    return word * 0x9E3779B97F4A7C15 & fmt.mask


@seeded
@given(st.sampled_from("+-"), words, words, st.floats(-1.3, 1.1))
def test_decimals_and_hex_floats_read_as_mpfr_reads_them(sign, whole, fraction, reach):
    for fmt in IEEE:
        power = round(reach * fmt.emax)
        decimal = f"{sign}{whole % 100}.{fraction}e{power * 3 // 10}"
        for text in (decimal, f"{sign}0x{whole % 32:x}.{fraction:x}p{power:+}"):
            want = mpfr_read(text, fmt).hex()
            for spelling in (text, text.upper(), f" {text}f\t"):
                assert fmt.value(parse_number(spelling, fmt)).hex() == want, spelling


@seeded
@given(words)
def test_a_decimal_next_to_a_midpoint_is_rounded_once(word):
    exact = Context(prec=1500)
    for fmt in (*IEEE, E4M3):
        low = spread(word, fmt) % fmt.max_bits
        middle = exact.divide(exact.add(*(Decimal(fmt.value(low + i)) for i in (0, 1))), 2)
        assert parse_number(str(exact.next_minus(middle)), fmt) == low
        assert parse_number(str(middle), fmt) == low + low % 2
        assert parse_number(str(exact.next_plus(middle)), fmt) == low + 1


@seeded
@given(words)
@example(0)
def test_every_printed_form_reads_back(word):
    for fmt in FORMATS.values():
        for key in (word * fmt.mask >> 64, word & fmt.mask, ~word & fmt.mask, fmt.mask // 2):
            bits = fmt.from_key(key)
            assert parse_number(show_bits(bits, fmt), fmt) == bits
            if fmt.value(bits) == fmt.value(bits):
                assert parse_number(show_decimal(bits, fmt), fmt) == bits
                assert parse_number(show_hex(bits, fmt), fmt) == bits


@seeded
@given(words)
def test_mpfr_reads_what_is_printed(word):
    for fmt in IEEE:
        bits = spread(word, fmt)
        for text in (show_decimal(bits, fmt), show_hex(bits, fmt)):
            assert mpfr_read(text, fmt).hex() == fmt.value(bits).hex()


@seeded
@given(st.text("0123456789abefilnpx.+-_, ", max_size=8) | st.text(max_size=8))
def test_any_text_is_a_pattern_or_a_usage_error(text):
    for fmt in FORMATS.values():
        try:
            bits = parse_number(text, fmt)
            assert 0 <= fmt.key(bits) <= fmt.mask and fmt.from_key(fmt.key(bits)) == bits
        except UsageError as error:
            assert any(
                part in str(error) for part in (repr(text.strip()), "no infinity", " is no ")
            )


@pytest.mark.parametrize(
    ("text", "fmt", "bits"),
    [
        ("-0", F32, 0x80000000),
        ("\N{MINUS SIGN}1.5", F32, 0xBFC00000),
        (".5", F16, 0x3800),
        ("5.", F16, 0x4500),
        ("0x1.8", F32, 0x3FC00000),
        ("0x1.8fp0", F32, 0x3FC78000),
        ("0x1.8p0f", F32, 0x3FC00000),
        ("0X3F800000", F32, 0x3F800000),
        ("-Infinity", BF16, 0xFF80),
        ("snan", F32, 0x7F800001),
        ("-nan(ind)", F32, 0xFFC00000),
        ("nan", E4M3, 0x7F),
        ("464", E4M3, 0x7E),
        ("464.0001", E4M3, 0x7F),
        ("1e999999999999", F64, 0x7FF0000000000000),
        ("-1e-999999999999", F64, 0x8000000000000000),
        ("0e999999999999", F64, 0),
        ("-2147483648", I32, 0x80000000),
        ("1e3", I32, 1000),
        ("18446744073709551615", U64, 2**64 - 1),
    ],
)
def test_spellings(text, fmt, bits):
    assert parse_number(text, fmt) == bits


@pytest.mark.parametrize(
    ("text", "fmt", "message"),
    [
        ("0x1", F32, "0x1p0 for the value 1, or 0x00000001 for the bit pattern"),
        ("-0x3f800000", F32, "with no sign"),
        ("0x3ff0000000000000", F32, "exactly 8 hex digits"),
        ("0x1.8f", F32, "0x1.8fp0 if f is part of the digits, or 0x1.8p0 if"),
        ("inf", E4M3, "448"),
        ("1.5", I32, "whole number"),
        ("2147483648", I32, "to 2147483647"),
        ("-1", U32, "from 0"),
        ("1" * 3000, F32, "shorten"),
        *((text, F32, "not a number") for text in ("", ".", "e5", "1e", "--1", "1_0", "1,5", "0x")),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals_say_what_to_write(text, fmt, message):
    with pytest.raises(UsageError, match=message):
        parse_number(text, fmt)


@pytest.mark.parametrize(("text", "value"), [("0x10", 16), ("10", 10), ("0x1.8f", 399 / 256)])
def test_bare_hex_can_be_read_as_c_reads_it(text, value):
    assert F32.value(parse_number(text, F32, bare_hex_is_value=True)) == value


def test_printers_are_brief():
    assert show_decimal(0x3DCCCCCD, F32) == "0.1"
    assert show_decimal(0x7BFF, F16) == "65504"
    assert show_decimal(0x8000, F16) == "-0"
    assert show_hex(0x41400000, F32) == "0x1.8p+3"
    assert show_hex(1, F32) == "0x1p-149"
    assert show_hex(0, F32) == "0x0p+0"


@seeded
@given(st.floats(0, 1e308), st.integers(1, 12))
@example(math.nextafter(0.5, 1), 4)
@example(9999.5, 4)
def test_a_shown_error_never_reads_as_smaller(error, digits):
    shown = show_ulp(error, digits)
    assert float(shown) >= error
    assert Fraction(shown) <= Fraction(repr(error)) * (1 + Fraction(10) ** (1 - digits))


def test_shown_errors():
    errors = (0, 0.5, 0.50004, 0.502, 1200, 12345)
    assert [*map(show_ulp, errors)] == ["0", "0.5", "0.5001", "0.502", "1200", "1.235e+4"]


def test_format_names():
    assert find_format(" Binary32 ") is find_format("float32") is F32
    with pytest.raises(UsageError, match=r"unknown format 'bf61'\. Formats: f16, bf16"):
        find_format("bf61")
