"""Quotient words from a reciprocal. Outside their preconditions the results mean nothing."""

from ulpcheck.language import helper, mul_high, routine, u32, u64

ALL_ONES = u32(0xFFFFFFFF)


@helper
def join(hi: u32, lo: u32) -> u64:
    return u64(hi) << 32 | u64(lo)


@helper
def quotient_word(dividend: u64, d: u32, approx: u32) -> u32:
    hi, lo = u32(dividend >> 32), u32(dividend)
    guess = mul_high(hi, approx) + (u32(1) if lo < d else u32(2)) + hi
    if guess < hi:  # The sum wrapped.
        guess = ALL_ONES
    product = u64(guess) * u64(d)
    for _ in range(2):
        if product > dividend:
            guess, product = guess - 1, product - u64(d)
    return guess


@routine(function="approx32")
def approx32(d: u32) -> u32:
    """ceil(2^64 / d) - 2^32 for a normalised d, by one 64-bit division; all ones for d = 2^31.

    The original divides by zero at d = 0, where this model returns 2.

    Exhaustive: no error.
    """
    if d == 0x80000000:
        return ALL_ONES
    return u32(-u64(d) // u64(d)) + 2


@routine(function="div32")
def div32(hi: u32, lo: u32, d: u32, approx: u32) -> u32:
    """floor(hi:lo / d), saturated to a word, for a normalised d and approx = approx32(d).

    The reciprocal gives an overestimate, which is lowered at most twice.

    Sampled: no error.
    """
    return quotient_word(join(hi, lo), d, approx)


@routine(function="sqrtq32")
def sqrtq32(hi: u32, lo: u32, d: u32, approx: u32) -> u32:
    """floor((hi:lo + 1) * 2^31 / d), saturated to a word, by the method of div32.

    It needs hi:lo < 2^64 - 1 as well: there the increment wraps, and the result is 0.

    Sampled: no error.
    """
    successor = join(hi, lo) + 1
    if successor >= 1 << 33:
        return ALL_ONES
    return quotient_word(successor << 31, d, approx)
