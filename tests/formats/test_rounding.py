"""Rounding, decoding and ordering, held to MPFR and gfloat."""

import math
from fractions import Fraction

import gfloat
import gfloat.formats
import gmpy2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ulpcheck.formats import (
    FORMATS,
    ROUNDINGS,
    FloatFormat,
    IntFormat,
    SignallingNaN,
    floor_log2,
    overflows,
    round_exact,
    ulp_exponent,
)

GFLOAT_FORMATS = {
    "f16": gfloat.formats.format_info_binary16,
    "bf16": gfloat.formats.format_info_bfloat16,
    "f32": gfloat.formats.format_info_binary32,
    "f64": gfloat.formats.format_info_binary64,
    "e4m3": gfloat.formats.format_info_ocp_e4m3,
    "e5m2": gfloat.formats.format_info_ocp_e5m2,
}
GFLOAT_MODES = {
    "nearest": gfloat.RoundMode.TiesToEven,
    "up": gfloat.RoundMode.TowardPositive,
    "down": gfloat.RoundMode.TowardNegative,
    "zero": gfloat.RoundMode.TowardZero,
}
MPFR_MODES = {
    "nearest": gmpy2.RoundToNearest,
    "up": gmpy2.RoundUp,
    "down": gmpy2.RoundDown,
    "zero": gmpy2.RoundToZero,
}
FLOATS = [FORMATS[name] for name in GFLOAT_FORMATS]
INTEGERS = [fmt for fmt in FORMATS.values() if isinstance(fmt, IntFormat)]
NARROW = [fmt for fmt in FLOATS if fmt.width < 64]
IEEE = [fmt for fmt in FLOATS if fmt.has_infinity]
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)


def each(formats):
    return pytest.mark.parametrize("fmt", formats, ids=str)


def spelled(values):
    """Text that tells the zeros apart and makes all NaNs alike."""
    return [float(value).hex() for value in values]


def patterns(fmt, count=600):
    """Every pattern of a small format; else those at each border, and a sample."""
    if fmt.width == 8:
        return np.arange(256).astype(fmt.dtype)
    borders = [0, fmt.sign_bit]
    if isinstance(fmt, FloatFormat):
        borders += [fmt.min_normal_bits, fmt.overflow_bits, fmt.nan_bits, fmt.sign_bit >> 1]
    near = [
        (bits + step + sign) & fmt.mask
        for bits in borders
        for step in range(-2, 3)
        for sign in (0, fmt.sign_bit)
    ]
    drawn = np.random.default_rng(1).integers(fmt.mask, size=count, dtype=fmt.dtype, endpoint=True)
    return np.unique(np.concatenate([np.array(near, fmt.dtype), drawn]))


def hard_values(fmt, nudge):
    """Nonzero floats and midpoints, and values `nudge` ULP to either side; then far overflow."""
    values = [Fraction(2) ** (fmt.emax + power) for power in (1, 2, 40)]
    for bits in filter(fmt.is_finite, patterns(fmt, 100).tolist()):
        units, exponent = fmt.split(bits)
        half, sign = Fraction(1, 2), -1 if bits & fmt.sign_bit else 1
        offsets = (0, nudge, half - nudge, half, half + nudge, 1 - nudge)
        values += [sign * (units + offset) * Fraction(2) ** exponent for offset in offsets]
    return [value for value in values if value]


def mpfr_round(fmt, value, rounding):
    info = GFLOAT_FORMATS[fmt.name]
    context = gmpy2.context(
        precision=info.precision,
        emin=3 - info.bias - info.precision,
        emax=math.frexp(info.max)[1],
        subnormalize=True,
        round=MPFR_MODES[rounding],
    )
    with context as active:
        return float(gmpy2.mpfr(gmpy2.mpq(value))), active.overflow


@each(FLOATS)
def test_parameters_agree_with_gfloat(fmt):
    info = GFLOAT_FORMATS[fmt.name]
    assert (fmt.width, fmt.precision) == (info.k, info.precision)
    assert 1 <= info.max / 2.0**fmt.emax < 2
    assert 2.0**fmt.emin == fmt.value(fmt.min_normal_bits) == info.smallest_normal
    assert fmt.value(fmt.max_bits) == info.max


@each(FLOATS)
def test_decoding_agrees_with_gfloat(fmt):
    bits = patterns(fmt)
    want = [gfloat.decode_float(GFLOAT_FORMATS[fmt.name], code).fval for code in bits.tolist()]
    assert spelled(map(fmt.value, bits.tolist())) == spelled(want)
    assert spelled(fmt.decode(bits)) == spelled(want)
    assert np.array_equal(np.signbit(fmt.decode(bits)), bits >= fmt.sign_bit)
    for code, value in zip(bits.tolist(), want, strict=True):
        assert fmt.is_nan(code) == math.isnan(value)
        assert fmt.is_finite(code) == math.isfinite(value)
        assert fmt.is_subnormal(code) == (0 < abs(value) < 2.0**fmt.emin)


@each(IEEE)
def test_a_signalling_nan_is_told_from_a_quiet_one(fmt):
    assert isinstance(fmt.value(fmt.first_nan_bits), SignallingNaN)
    assert not isinstance(fmt.value(fmt.nan_bits), SignallingNaN)


@each(IEEE)
@pytest.mark.parametrize("rounding", ROUNDINGS)
def test_rounding_at_every_kind_of_border_agrees_with_mpfr(fmt, rounding):
    for value in hard_values(fmt, Fraction(1, 3 << 200)):
        want, overflowed = mpfr_round(fmt, value, rounding)
        assert fmt.value(round_exact(fmt, value, rounding)).hex() == want.hex(), value
        assert overflows(fmt, value, rounding) == overflowed, value


@seeded
@given(st.fractions().filter(bool), st.floats(-1.2, 1.2), st.sampled_from(ROUNDINGS))
def test_rounding_any_rational_agrees_with_mpfr(fraction, reach, rounding):
    for fmt in IEEE:
        value = fraction * Fraction(2) ** round(reach * fmt.emax)
        want, _ = mpfr_round(fmt, value, rounding)
        assert fmt.value(round_exact(fmt, value, rounding)).hex() == want.hex()


@each(NARROW)
@pytest.mark.parametrize("rounding", ROUNDINGS)
@pytest.mark.parametrize("overflow", ["default", "saturate"])
def test_rounding_and_saturation_agree_with_gfloat(fmt, rounding, overflow):
    info, mode = GFLOAT_FORMATS[fmt.name], GFLOAT_MODES[rounding]
    values = hard_values(fmt, Fraction(1, 1 << 28))
    want = [gfloat.round_float(info, float(x), mode, overflow == "saturate") for x in values]
    got = [fmt.value(round_exact(fmt, value, rounding, overflow)) for value in values]
    assert spelled(got) == spelled(want)


@each(NARROW)
def test_encoding_doubles_rounds_once(fmt):
    values = [*map(float, hard_values(fmt, Fraction(1, 1 << 28)))]
    values += [0.0, -0.0, 5e-324, -1.7e308, math.inf, -math.inf, math.nan]
    want = [gfloat.round_float(GFLOAT_FORMATS[fmt.name], value) for value in values]
    assert spelled(fmt.decode(fmt.encode(np.array(values)))) == spelled(want)


@each(FLOATS + INTEGERS)
def test_keys_rank_patterns_in_total_order(fmt):
    bits = patterns(fmt)
    keys = fmt.keys(bits)
    assert keys.dtype == fmt.dtype
    assert keys.tolist() == [fmt.key(code) for code in bits.tolist()]
    assert fmt.from_keys(keys).tolist() == [*map(fmt.from_key, keys.tolist())] == bits.tolist()

    def total_order(code):
        value, negative = fmt.value(code), code >= fmt.sign_bit
        if value != value:
            return (-1, -code) if negative else (1, code)
        return 0, value, not negative

    assert sorted(bits.tolist(), key=fmt.key) == sorted(bits.tolist(), key=total_order)


@each(INTEGERS)
def test_integers_are_twos_complement(fmt):
    bits = patterns(fmt)
    size = fmt.width // 8
    want = [int.from_bytes(code.to_bytes(size), signed=fmt.signed) for code in bits.tolist()]
    assert fmt.decode(bits).tolist() == [*map(fmt.value, bits.tolist())] == want
    assert np.array_equal(fmt.encode(fmt.decode(bits)), bits)
    assert (fmt.lowest, fmt.highest) == (min(want), max(want))


@each(FLOATS)
def test_a_ulp_is_the_gap_to_the_next_float_outward(fmt):
    for bits in (code for code in patterns(fmt).tolist() if code < fmt.max_bits):
        here, above = Fraction(fmt.value(bits)), Fraction(fmt.value(bits + 1))
        for value in (here, -here, above - (above - here) / 3**50):
            assert Fraction(2) ** ulp_exponent(fmt, value) == above - here
    assert ulp_exponent(fmt, Fraction(2) ** 5000) == fmt.emax - fmt.precision + 1


@seeded
@given(st.fractions().filter(bool))
def test_floor_log2_brackets_its_argument(value):
    assert 1 <= abs(value) / Fraction(2) ** floor_log2(value) < 2
