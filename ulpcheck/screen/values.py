"""How kernels hold numbers: a matrix of 64-bit words, a row for each argument and result."""

import math
from typing import Any

from ulpcheck.formats import F32, F64, FloatFormat, Format, IntFormat, RecodedFormat
from ulpcheck.language import Array, Bool, Index, bits, f64, from_bits, helper, i64, u32, u64
from ulpcheck.screen.formulas.model import Kernel

BATCH = 8192  # Inputs judged at a time; their working arrays fit a 1 MB cache.
STRIDE = BATCH + 72  # From row to row. The excess keeps rows out of each other's cache sets.

_TWO_52 = 0x433 << 52  # The bits of 2^52, whose last place is 1.

# Errors below SCORE_RANGE are cut to multiples of 2^-SCORE_BITS ULP, so that every path through
# the screen, on any machine, ranks them alike. Adding SCORE_SHIFTER leaves them in the low bits.
SCORE_BITS = 24
SCORE_RANGE = 32.0
SCORE_SHIFTER = 1.5 * 2.0 ** (52 - SCORE_BITS)


@helper
def power_of_two(exponent: i64) -> f64:
    """For exponents from -1022 to 1023."""
    return from_bits(u64(exponent + 1023) << 52)


@helper
def exponent_of(size: f64) -> i64:
    """Of a positive, normal double; -1023 for zero."""
    return i64(bits(size) >> 52) - 1023


@helper
def clamp(value: i64, low: Index, high: Index) -> i64:
    return min(max(value, i64(low)), i64(high))


@helper
def small_to_float(count: u64) -> f64:
    """For counts below 2^52. AVX2 has no instruction for this conversion, nor for its reverse."""
    return from_bits(count | _TWO_52) - 2.0**52


@helper
def small_to_integer(whole: f64) -> u64:
    return bits(whole + 2.0**52) - _TWO_52


@helper
def significand_to_float(count: u64) -> f64:
    """The same for counts below 2^53."""
    return small_to_float(count) if count < 1 << 52 else from_bits(count + (_TWO_52 - (1 << 52)))


@helper
def significand_to_integer(whole: f64) -> u64:
    """For whole numbers from 0 to 2^53."""
    return small_to_integer(whole) if whole < 2.0**52 else bits(whole) - (_TWO_52 - (1 << 52))


def decoder(fmt: Format) -> Kernel:
    """From a bit pattern to what a formula takes: f64, i64 or u64."""
    if isinstance(fmt, IntFormat):
        spare = 64 - fmt.width

        @helper
        def signed(pattern: u64) -> i64:
            return i64(pattern << spare) >> spare

        @helper
        def unsigned(pattern: u64) -> u64:
            return pattern

        return signed if fmt.signed else unsigned
    return _float_decoder(fmt)


def pattern_tester(fmt: RecodedFormat) -> Kernel:
    """`fmt.is_pattern`, compiled."""
    spare_bits = ~(fmt.mask << fmt.padding) % (1 << 64)

    @helper
    def is_pattern(word: u64) -> Bool:
        spare = u64(fmt.extension) if word & fmt.sign_bit != 0 else u64(0)
        return bool(word & spare_bits == spare)

    return is_pattern


def recoder(fmt: FloatFormat) -> Kernel:
    """`fmt.to_plain`, compiled."""

    @helper
    def unchanged(word: u64) -> u64:
        return word

    if not isinstance(fmt, RecodedFormat):
        return unchanged
    twin, is_complement, has_lone_nan = fmt.twin, fmt.negatives == "complement", bool(fmt.lone_nan)
    is_pattern = pattern_tester(fmt)

    @helper
    def to_plain(word: u64) -> u64:
        code = word >> fmt.padding & fmt.mask
        negative = code & fmt.sign_code != 0
        size = (code ^ fmt.sign_code if negative else code) + fmt.first_magnitude
        if is_complement:
            size = fmt.sign_code - size if negative else size
        is_nan = not is_pattern(word)
        if has_lone_nan:
            is_nan = is_nan or code == fmt.lone_nan
        return u64(twin.nan_bits) if is_nan else size | twin.sign_bit if negative else size

    return to_plain


def _float_decoder(stored: FloatFormat) -> Kernel:
    fmt, to_plain = stored.plain, recoder(stored)
    is_double, is_single = fmt == F64, fmt == F32
    epsilon = 2.0**-fmt.fraction_bits

    @helper
    def decode(word: u64) -> f64:
        pattern: u64 = to_plain(word)
        if is_double:
            return from_bits(pattern)
        if is_single:
            return f64(from_bits(u32(pattern)))
        magnitude = pattern & (fmt.sign_bit - 1)
        binade = max(i64(magnitude >> fmt.fraction_bits) - 1, i64(0))
        significand = small_to_float(magnitude - (u64(binade) << fmt.fraction_bits))
        # In two steps, since with 11 bits of exponent the unit may be a subnormal double.
        size = significand * epsilon * power_of_two(binade + fmt.emin)
        size = f64(math.inf) if magnitude > fmt.max_bits else size
        size = f64(math.nan) if magnitude >= fmt.first_nan_bits else size
        return from_bits(bits(size) | (u64(pattern > magnitude) << 63))

    return decode


def _argument_decoder(fmt: Format) -> Kernel:
    """As `decoder`, but a signalling NaN stays one."""
    decode = decoder(fmt)
    if isinstance(fmt, IntFormat) or fmt == F64 or not fmt.has_infinity:
        return decode
    first, count = fmt.first_nan_bits, fmt.nan_bits - fmt.first_nan_bits

    @helper
    def decode_argument(pattern: u64) -> f64:
        signals = (pattern & (fmt.sign_bit - 1)) - first < count
        value: u64 = bits(decode(pattern))
        return from_bits(u64(value & ~u64(1 << 51) | 1) if signals else value)

    return decode_argument


def takes_tuple(formula: Kernel) -> bool:
    """Whether a formula has one parameter for all of its arguments."""
    shapes = [*formula.parameters.values()]
    return len(shapes) == 1 and not isinstance(shapes[0], type)


def formula_caller(formula: Kernel, formats: tuple[Format, ...]) -> Kernel:
    """A helper that applies a formula to column i of a matrix with the given stride."""
    decoders = tuple(map(_argument_decoder, formats))
    rows = tuple(enumerate(decoders))
    is_packed = takes_tuple(formula)

    @helper
    def apply(values: Array[u64], stride: i64, i: i64) -> Any:
        args = tuple(decode(values[row * stride + i]) for row, decode in rows)
        if is_packed:
            return formula(args)
        return formula(*args)

    return apply
