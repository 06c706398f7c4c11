"""64-bit division with no integer divider: a float reciprocal, refined in 32-bit words."""

from ulpcheck.language import bits, f32, from_bits, helper, i64, routine, to_i64, u64
from ulpcheck.routines import hw
from ulpcheck.routines.ascend_vec.words import (
    ONE,
    Words,
    add,
    at_least,
    join,
    multiply,
    multiply_high,
    negate,
    split,
    subtract,
)

# Added to a float's pattern, this multiplies it by 2^64 and then steps down twice, which keeps the
# reciprocal below its true value.
SCALE_AND_LOWER = (64 << 23) - 2


@helper
def refine(reciprocal: Words, divisor: Words) -> Words:
    """One Newton step towards 2^64 / divisor. The shortfall is taken modulo 2^64."""
    shortfall = negate(multiply(divisor, reciprocal))
    return add(reciprocal, multiply_high(reciprocal, shortfall))


@helper
def divide_magnitudes(dividend: Words, divisor: Words) -> Words:
    """Exact for 1 <= divisor < 2^63: the conversion to float reads the divisor as signed."""
    if join(divisor) == 1:
        return dividend
    inverse = hw.divide(f32(1.0), f32(i64(join(divisor))))
    reciprocal = split(to_i64(from_bits(bits(inverse) + SCALE_AND_LOWER)))
    reciprocal = refine(refine(reciprocal, divisor), divisor)
    quotient = multiply_high(dividend, reciprocal)
    remainder = subtract(dividend, multiply(quotient, divisor))
    for _ in range(2):
        if at_least(remainder, divisor):
            remainder = subtract(remainder, divisor)
            quotient = add(quotient, ONE)
    return quotient


@helper
def magnitude(x: i64) -> Words:
    return negate(split(x)) if x < 0 else split(x)


@routine(function="idiv")
def div_u64(x: u64, y: u64) -> u64:
    """A float reciprocal, two integer Newton steps and up to two corrections of the quotient.

    From y = 2^63 up, a comparison gives the answer. A zero divisor gives all ones.

    Sampled: no error.
    """
    if y == 0:
        return ~y
    if y >= 1 << 63:
        return u64(1) if x >= y else u64(0)
    return join(divide_magnitudes(split(x), split(y)))


@routine(function="idiv")
def div_s64(x: i64, y: i64) -> i64:
    """The method of div_u64 on the magnitudes, so it truncates. A zero divisor gives -1.

    Defect: the magnitude of y = -2^63 still reads as negative, which spoils the reciprocal. The
    result is then about -x / 2.

    Sampled: max error at least 4.612e+18 ULP.
    Witness: 4.612e+18 at (9223372036854775806, -9223372036854775808).
    """
    if y == 0:
        return ~y
    quotient = divide_magnitudes(magnitude(x), magnitude(y))
    return i64(join(negate(quotient) if (x ^ y) < 0 else quotient))
