"""Every pattern of the narrow, padded and fixed-point formats, held to ml_dtypes and gfloat."""

import math
from fractions import Fraction

import gfloat
import gfloat.formats
import numpy as np
import pytest

from ulpcheck.errors import UsageError
from ulpcheck.formats import (
    FORMATS,
    ROUNDINGS,
    FloatFormat,
    find_format,
    parse_number,
    round_exact,
    show_bits,
    show_decimal,
)
from ulpcheck.inputs.exhaustive import Exhaustive
from ulpcheck.inputs.ranges import parse_ranges

IN_ML_DTYPES = [
    name for name, fmt in FORMATS.items() if isinstance(fmt, FloatFormat) and fmt.width == 8
]
OTHERS = ["tf32", "e3m3", "e6m9", "e11m3", "q0.7", "q3.8", "q15", "uq8.8", "uq0.4"]
MODES = dict(
    zip(
        ROUNDINGS,
        map(
            gfloat.RoundMode.__getitem__,
            ("TiesToEven", "TowardPositive", "TowardNegative", "TowardZero"),
        ),
        strict=True,
    )
)


def ieee(exponent_bits, fraction_bits):
    return gfloat.FormatInfo(
        "",
        k=1 + exponent_bits + fraction_bits,
        precision=fraction_bits + 1,
        bias=2 ** (exponent_bits - 1) - 1,
        is_signed=True,
        domain=gfloat.Domain.Extended,
        has_nz=True,
        num_high_nans=2**fraction_bits - 1,
        has_subnormals=True,
        is_twos_complement=False,
    )


IN_GFLOAT = {
    "e2m1": gfloat.formats.format_info_ocp_e2m1,
    "e2m3": gfloat.formats.format_info_ocp_e2m3,
    "e3m2": gfloat.formats.format_info_ocp_e3m2,
    "e8m0": gfloat.formats.format_info_ocp_e8m0,
    "q1.6": gfloat.formats.format_info_ocp_int8,
    "e3m3": ieee(3, 3),
    "e6m9": ieee(6, 9),
    "tf32": ieee(8, 10),
}


def every_pattern(fmt, text="all"):
    space = Exhaustive((fmt,), parse_ranges([text], [fmt]))
    return space.block(0, space.count)[0]


def alike(ours, theirs):
    """Equal, signs of zero included. All NaNs are alike."""
    ours, theirs = (np.where(np.isnan(x), math.nan, x) for x in map(np.float64, (ours, theirs)))
    return ours.tobytes() == theirs.tobytes()


def around_each_tie(fmt):
    """Every value, every tie, and the f32 values beside both."""
    values = np.unique(fmt.decode(every_pattern(fmt)))
    values = values[np.isfinite(values)]
    points = np.float32([*values, *(values[1:] + values[:-1]) / 2])
    return np.concatenate(
        [points, *(np.nextafter(points, np.float32(end)) for end in (-1e38, 3e38))]
    )


@pytest.mark.parametrize("name", IN_ML_DTYPES)
def test_values_and_rounding_are_those_of_ml_dtypes(name):
    fmt = FORMATS[name]
    bits = every_pattern(fmt)
    assert bits.tolist() == list(range(2**fmt.length))
    assert alike(fmt.decode(bits), bits.view(fmt.native))
    assert alike([fmt.value(int(word)) for word in bits], bits.view(fmt.native))
    points = around_each_tie(fmt)
    if name == "e8m0":  # ml_dtypes does not round f32's subnormals to nearest.
        points = points[points >= 2.0**-126]
    points = np.append(points, np.float32([3e38, -3e38, math.inf]))
    with np.errstate(over="ignore"):
        assert alike(fmt.decode(fmt.encode(points)), points.astype(fmt.native))


@pytest.mark.parametrize("name", IN_GFLOAT)
def test_values_are_those_of_gfloat(name):
    fmt = find_format(name)
    bits = every_pattern(fmt)
    codes = bits.astype(np.int64) // fmt.spacing
    assert codes.tolist() == list(range(2**fmt.length))
    assert alike(fmt.decode(bits), gfloat.decode_ndarray(IN_GFLOAT[name], codes))


@pytest.mark.parametrize("rounding", ROUNDINGS)
@pytest.mark.parametrize("name", ["e2m1", "e2m3", "e3m2", "q1.6", "e3m3"])
def test_each_rounding_is_that_of_gfloat(name, rounding):
    fmt = find_format(name)
    for x in [*around_each_tie(fmt).tolist(), 1e9, -1e9]:
        theirs = gfloat.round_float(IN_GFLOAT[name], x, MODES[rounding], sat=not fmt.has_nan)
        assert fmt.value(round_exact(fmt, Fraction(x), rounding)) == theirs


@pytest.mark.parametrize(("name", "dtype", "scale"), [("q3.8", "i2", 256), ("uq8.8", "u2", 256)])
def test_fixed_point_is_the_integer_of_its_width(name, dtype, scale):
    fmt = find_format(name)
    bits = every_pattern(fmt)
    assert len(set(bits.tolist())) == 2**fmt.length
    assert alike(fmt.decode(bits), bits.view(dtype) / scale)


@pytest.mark.parametrize("name", IN_ML_DTYPES + OTHERS)
def test_keys_follow_the_values_and_text_reads_back(name):
    fmt = find_format(name)
    keys = np.arange(fmt.mask + 1).astype(fmt.dtype)
    bits = fmt.from_keys(keys)
    assert (fmt.keys(bits) == keys).all() and (np.sort(bits) == every_pattern(fmt)).all()
    values, plain = fmt.decode(bits), fmt.to_plain(bits)
    assert (np.diff(fmt.plain.keys(plain[~np.isnan(values)]).astype(int)) > 0).all()
    numbers = np.flatnonzero(~np.isnan(values))
    assert (np.diff(numbers) == 1).all() and (np.diff(values[numbers]) >= 0).all()
    assert (fmt.encode(values[numbers]) == bits[numbers]).all()
    for key in numbers[:: len(numbers) // 200 + 1].tolist():
        word = fmt.from_key(key)
        assert (word, fmt.key(word)) == (bits[key], key)
        assert parse_number(show_decimal(word, fmt), fmt) == word
        assert parse_number(show_bits(word, fmt), fmt) == word


@pytest.mark.parametrize(
    ("spelling", "name", "largest"),
    [
        ("f8E4M3FN", "e4m3", 448),
        ("f8E4M3", "float8_e4m3", 240),
        ("float8_e4m3fnuz", "e4m3fnuz", 240),
        ("f4E2M1FN", "e2m1", 6),
        ("E5M10", "f16", 65504),
        ("e05m03", "e5m3", 61440),
        ("q15", "q0.15", 1 - 2**-15),
        ("float32", "f32", 2.0**128 - 2.0**104),
    ],
)
def test_a_spelling_means_what_it_does_at_home(spelling, name, largest):
    assert (find_format(spelling).name, find_format(spelling).largest) == (name, largest)


@pytest.mark.parametrize(
    ("name", "message"),
    [("e4m3fnz", r"'e4m3fnz'\. Formats:"), ("e12m3", "X from 2 to 11"), ("q16.16", "q15.16")],
)
def test_an_unknown_format_gets_no_guess(name, message):
    with pytest.raises(UsageError, match=message):
        find_format(name)


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("16384", "q15", "outside q0.15; write a value from -1 to"),
        ("-1", "uq8.8", "outside"),
        ("0", "e8m0", "outside"),
        ("nan", "e2m1", "outside"),
        ("inf", "e2m1", "no infinity; write 6"),
        ("0x10", "e2m1", "no e2m1 pattern"),
        ("0x3f800001", "tf32", "no tf32 pattern"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(text, name, message):
    with pytest.raises(UsageError, match=message):
        parse_number(text, find_format(name))
