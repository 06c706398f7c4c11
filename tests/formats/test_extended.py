"""f80 and f128 as formats: against NumPy's long double, and MPFR."""

import math
import random
from fractions import Fraction

import gmpy2 as mp
import mpmath
import numpy as np
import pytest

from trust.extended import pattern_of, value_of
from ulpcheck.errors import UsageError
from ulpcheck.formats import (
    F80,
    F128,
    LONG_DOUBLE,
    ROUNDINGS,
    find_format,
    floats,
    parse_number,
    round_exact,
    show_bits,
    show_decimal,
    show_hex,
)

both = pytest.mark.parametrize("fmt", [F80, F128], ids=str)


def finite_patterns(fmt, count=60):
    low, high, draw = fmt.key(fmt.lowest_bits), fmt.key(fmt.max_bits), random.Random(1)
    keys = [low, high, *(fmt.key(0) + step for step in (1, -2, 1 << fmt.fraction_bits))]
    return [fmt.from_key(key) for key in keys + [draw.randint(low, high) for _ in range(count)]]


def test_known_patterns():
    assert show_bits(parse_number("0.1", F80), F80) == "0x3ffbcccccccccccccccd"
    assert show_bits(parse_number("-0.1q", F128), F128) == "0xbffb999999999999999999999999999a"
    assert show_decimal(F80.max_bits, F80) == "1.189731495357231765e+4932"
    assert show_hex(1, F128) == "0x1p-16494"


@both
def test_values_and_text_are_exact(fmt):
    for bits in finite_patterns(fmt):
        assert mp.mpq(*fmt.value(bits).as_integer_ratio()) == value_of(bits, fmt)
        for show in (show_bits, show_decimal, show_hex):
            assert parse_number(show(bits, fmt), fmt) == bits


@both
@pytest.mark.parametrize("rounding", ROUNDINGS)
def test_rounding_is_mpfrs(fmt, rounding):
    for bits in finite_patterns(fmt, 20):
        for factor in (Fraction(4, 3), Fraction(1, 2), 1 + Fraction(1, 1 << fmt.precision)):
            value = Fraction(fmt.value(bits)) * factor
            assert round_exact(fmt, value, rounding) == pattern_of(mp.mpq(value), fmt, rounding)


@pytest.mark.skipif(not LONG_DOUBLE.is_extended, reason="long double is a double here")
def test_arrays_are_numpys_long_doubles():
    fmt = find_format("longdouble")
    patterns = sorted(finite_patterns(fmt), key=fmt.key)
    values = fmt.pack(patterns).view(np.longdouble)
    assert [Fraction(*x.as_integer_ratio()) for x in values] == list(map(fmt.value, patterns))
    assert (values[1:] > values[:-1]).all()
    assert fmt.unpack((-values).view(fmt.dtype)) == [bits ^ fmt.sign_bit for bits in patterns]


def test_f80_ignores_its_padding_and_refuses_an_unnormal():
    padded = np.frombuffer((0xDEAD << 80 | F80.max_bits).to_bytes(16, "little"), F80.dtype)
    assert F80.unpack(padded) == [F80.max_bits]
    with pytest.raises(UsageError, match="integer bit"):
        parse_number("0x3fff4000000000000000", F80)


@both
def test_a_value_is_never_rounded_to_a_double(fmt):
    tenth = fmt.value(parse_number("0.1", fmt))
    for value in (tenth, fmt.least, fmt.largest, tenth * 2.0, 1.0 + fmt.least):
        for rounds in (float, math.sin, np.float64, lambda x: x**0.5):
            with pytest.raises(UsageError, match="would be rounded"):
                rounds(value)
    assert float(fmt.value(parse_number("1.5", fmt))) == 1.5
    assert repr((fmt.least * -0.0, -fmt.least * math.inf, fmt.largest - math.inf)) == (
        "(-0.0, -inf, -inf)"
    )
    assert floats.frexp(-fmt.least) == (-0.5, fmt.emin - fmt.precision + 2)
    with mpmath.workprec(113):
        assert mpmath.mpf(fmt.largest).man == 2**fmt.precision - 1


def test_numpys_float128_is_no_name():
    with pytest.raises(UsageError, match="unknown format"):
        find_format("float128")
