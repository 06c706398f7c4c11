"""Bessel functions of a whole order n >= 0 at an mpf x > 0, summed in fixed point.

mpmath reaches Y through a limit of hypergeometric series, which is too slow to fit a screen to.
The errors here are relative to the functions' amplitude, so callers add guard bits for the zeros.
"""

import math

import mpmath
from mpmath.libmp import NoConvergence

from ulpcheck.functions.model import FAR, Mpf, enormous, negligible, stands_for

# Each of these keeps one evaluation to a fraction of a second.
_MAX_HANKEL_GROWTH = 4096
_MAX_SERIES_ARGUMENT = 4096
_MAX_RECURRENCE_STEPS = 1 << 17


def _ratio(x: Mpf) -> tuple[int, int]:
    significand, exponent = x.man_exp
    return int(significand) << max(exponent, 0), 1 << max(-exponent, 0)


def _series(n: int, x: Mpf, sign: int) -> Mpf:
    """J for a sign of -1, and I for +1."""
    bits = mpmath.mp.prec + 9 * int(x) // 4 + 16  # Terms reach e^x, and the sum falls to e^(-x/2).
    top, bottom = _ratio(x)
    top, shift = top * top, 2 * bottom.bit_length()
    term, total, k = 1 << bits, 0, 0
    while term:
        total += sign * term if k & 1 else term
        k += 1
        term = (term * top >> shift) // (k * (n + k))
    return mpmath.ldexp(total, -bits - n) * x**n / mpmath.factorial(n)


def _logarithmic_series(n: int, x: Mpf) -> Mpf:
    """Y for n = 0 or 1."""
    bits = mpmath.mp.prec + 3 * int(x) // 2 + 16
    top, bottom = _ratio(x)
    top, shift = top * top, 2 * bottom.bit_length()
    # `weighted` is the term times the sum of the harmonic numbers H(k) and H(n + k).
    term, weighted, total, weighted_total, k = 1 << bits, n << bits, 0, 0, 0
    while term or weighted:
        total += -term if k & 1 else term
        weighted_total += -weighted if k & 1 else weighted
        k += 1
        divisor = k * (n + k)
        term = (term * top >> shift) // divisor
        weighted = ((weighted * top >> shift) + term * (n + 2 * k)) // divisor
    both = mpmath.ldexp(2 * (mpmath.ln(x / 2) + mpmath.euler) * total - weighted_total, -bits)
    return (both * x / 2 - 2 / x if n else both) / mpmath.pi


def _hankel_sums(n: int, x: Mpf) -> list[Mpf] | None:
    """Hankel's P and Q, and the alternating sum for I; None if the terms do not get small enough.

    The terms first grow to at most e^growth, and then fall to about e^(growth - 2x).
    """
    if x < n:
        return None
    top, bottom = _ratio(x)
    growth = n * n * bottom // (2 * top) + 1
    if growth > _MAX_HANKEL_GROWTH or x < mpmath.mp.prec // 2 + 2 * growth:
        return None
    bits = mpmath.mp.prec + 3 * growth // 2 + 16
    sums, term, k = [0, 0, 0, 0], 1 << bits, 0
    while abs(term) > 1:
        sums[k & 3] += term
        k += 1
        term = term * (4 * n * n - (2 * k - 1) ** 2) * bottom // (8 * k * top)
    # The large terms cancel in these differences, which are therefore taken before rounding.
    parts = (sums[0] - sums[2], sums[1] - sums[3], sums[0] - sums[1] + sums[2] - sums[3])
    return [mpmath.ldexp(part, -bits) for part in parts]


def _oscillation(n: int, x: Mpf, sums: list[Mpf], quarter_turns_late: int) -> Mpf:
    """J, or Y, which is the same a quarter-turn later."""
    cosine, sine = mpmath.cos_sin(x)
    # These are sqrt(2) times the cosine and the sine of x - pi/4.
    cosine, sine = cosine + sine, sine - cosine
    for _ in range((n + quarter_turns_late) % 4):
        cosine, sine = sine, -cosine
    return (sums[0] * cosine - sums[1] * sine) / mpmath.sqrt(mpmath.pi * x)


def _decay_bits(n: int, x: Mpf) -> int:
    """b such that |J_n(x)| <= 2^-b, by Kapteyn's inequality."""
    if x >= n:
        return 0
    root = mpmath.sqrt(1 - (x / n) ** 2)
    return int(n * (mpmath.ln((1 + root) * n / x) - root) / math.log(2) * (1 - 2.0**-40))


def _recur(n: int, x: Mpf, order_0: Mpf, order_1: Mpf) -> Mpf:
    """Order n, from orders 0 and 1."""
    bits = mpmath.mp.prec + 2 * n.bit_length() + 16
    top, bottom = _ratio(x)
    before, current = int(mpmath.ldexp(order_0, bits)), int(mpmath.ldexp(order_1, bits))
    for k in range(1, n):
        before, current = current, 2 * k * bottom * current // top - before
    return mpmath.ldexp(current, -bits)


def _refuse_long_recurrence(n: int) -> None:
    if n > _MAX_RECURRENCE_STEPS:
        raise NoConvergence(f"a Bessel function of order {n} takes too long at this argument")


@stands_for(mpmath.besselj)
def first_kind(n: int, x: Mpf) -> Mpf:
    """J_n(x)."""
    if sums := _hankel_sums(n, x):
        return _oscillation(n, x, sums, 0)
    if n <= 1:
        return _series(n, x, -1)
    decay = _decay_bits(n, x)
    if decay > FAR:
        return negligible(1)
    if x <= _MAX_SERIES_ARGUMENT:
        return _series(n, x, -1)
    _refuse_long_recurrence(n)
    # Past order x, J falls while the recurrence's error grows like Y.
    with mpmath.extraprec(2 * decay + 2 * n.bit_length()):
        return _recur(n, x, first_kind(0, x), first_kind(1, x))


@stands_for(mpmath.bessely)
def second_kind(n: int, x: Mpf) -> Mpf:
    """Y_n(x)."""
    if sums := _hankel_sums(n, x):
        return _oscillation(n, x, sums, 1)
    if n <= 1:
        return _logarithmic_series(n, x)
    # For x < n - 1, the Wronskian gives -Y_n > 2 / (pi x J_(n-1)).
    if _decay_bits(n - 1, x) > FAR + n.bit_length() + 1:
        return enormous(-1)
    _refuse_long_recurrence(n)
    return _recur(n, x, second_kind(0, x), second_kind(1, x))


@stands_for(mpmath.besseli)
def modified(n: int, x: Mpf) -> Mpf:
    """I_n(x), for a small order. The expansion leaves out e^-2x of it."""
    if x > FAR:
        return enormous(1)
    if sums := _hankel_sums(n, x):
        return sums[2] * mpmath.exp(x) / mpmath.sqrt(2 * mpmath.pi * x)
    return _series(n, x, 1)
