"""Inputs whose exact result is a tie, or all but one, in every range of results.

A routine that rounds twice, or drops a sticky bit, is wrong only there. Random draws do not come
near: a double holds 29 bits past an f32 tie. Each recipe aims at one `Tie`. Its rows are rounded to
the arguments' formats and tried with their neighbours, so a recipe need not say when it misses.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeAlias

from ulpcheck.formats import FloatFormat, Signature, floor_log2
from ulpcheck.storage import fingerprint

Rows: TypeAlias = list[tuple[Fraction | int, ...]]

_MOST_BINADES = 24  # Of the subnormal results, and again of the normal ones.
_TWO = Fraction(2)


@dataclass(frozen=True)
class Tie:
    """The midpoint `odd` * 2^`exponent` between two results, so 2^`exponent` is half an ULP."""

    odd: int
    exponent: int
    signature: Signature

    @property
    def precision(self) -> int:
        """Of the arguments."""
        return _argument_precision(self.signature)

    @property
    def half(self) -> Fraction:
        return _TWO**self.exponent

    @property
    def value(self) -> Fraction:
        return self.odd * self.half

    @property
    def below(self) -> Fraction:
        """The result next to it, towards zero."""
        return self.value - self.half

    def odd_number(self, length: int, attempt: int = 0) -> int:
        """A random odd number of this many bits, the same on any machine."""
        word = int(fingerprint(f"{self.odd} {self.exponent} {attempt}"), 16)
        return word % (1 << length) | 1 << (length - 1) | 1


def ties_of(signature: Signature) -> Iterator[Tie]:
    """Two in each of a spread of binades: one that rounds down to even, and one that rounds up."""
    fmt = signature.results[0]
    if not isinstance(fmt, FloatFormat):
        return
    precision = _argument_precision(signature)
    least = fmt.emin - fmt.precision
    subnormal = [(length, least) for length in range(1, fmt.precision + 1)]
    # Results may span far more binades than the arguments do, so those near 1 are kept apart.
    usual = (e for e in range(-2, precision + 1, 4) if fmt.emin <= e <= fmt.emax)
    binades = sorted({*_spread(range(fmt.emin, fmt.emax + 1)), *usual})
    normal = [(fmt.precision + 1, binade - fmt.precision) for binade in binades]
    for length, exponent in (*(subnormal[n] for n in _spread(range(len(subnormal)))), *normal):
        odd = Tie(length, exponent, signature).odd_number(length)
        for each in sorted({odd, odd ^ 2} if length > 2 else {odd}):
            yield Tie(each, exponent, signature)
    # Into the least normal value, and past the largest.
    yield Tie((1 << fmt.precision) - 1, least, signature)
    largest, exponent = fmt.split(fmt.max_bits)
    yield Tie(2 * largest + 1, exponent - 1, signature)


def _argument_precision(signature: Signature) -> int:
    first = signature.args[0]
    return first.precision if isinstance(first, FloatFormat) else first.width


def _spread(numbers: range) -> list[int]:
    """At most _MOST_BINADES of them, evenly spaced, with both ends."""
    last, gaps = len(numbers) - 1, _MOST_BINADES - 1
    return sorted({numbers[place * last // gaps] for place in range(_MOST_BINADES) if numbers})


def _factors(x: int, y: int, exponent: int) -> tuple[Fraction, Fraction]:
    """Factors of about one size with the product x * y * 2^exponent."""
    share = (exponent + y.bit_length() - x.bit_length()) // 2
    return x * _TWO**share, y * _TWO ** (exponent - share)


def _root(square: Fraction) -> Fraction:
    """To 128 bits."""
    scale = _TWO ** (128 - floor_log2(square) // 2) if square else Fraction(1)
    return math.isqrt(int(square * scale * scale)) / scale


def identities(tie: Tie) -> Rows:
    return [(tie.value,), (-tie.value,)]


def reciprocals(tie: Tie) -> Rows:
    return [(1 / tie.value,), (-1 / tie.value,)]


def sums(tie: Tie) -> Rows:
    """Of the two signs, one makes the tie in a sum, and the other in a difference."""
    return [(tie.below, tie.half), (tie.below, -tie.half), (-tie.below, -tie.half)]


def products(tie: Tie) -> Rows:
    precision, length = tie.precision, tie.odd.bit_length()
    # An odd multiple of 3 beside the tie is a tie too, and its factors fit the format.
    exact = (tie.odd // 3 | 1, 3) if length > 3 else (tie.odd, 1)
    rows: Rows = [_factors(*exact, tie.exponent)]
    # One factor at random, and the other as near as it can come: within 2^-precision of the tie.
    factor = tie.odd_number(precision) * _TWO ** ((tie.exponent + length) // 2 - precision)
    rows.append((-tie.value / factor, factor))
    # A product of full length: solve xy = 2^(p-1) +- 1 modulo 2^p, to leave only its last bit.
    for attempt in range(32 if length > precision else 0):
        y, miss = tie.odd_number(precision, attempt), 1 if tie.odd & 2 else -1
        x = ((1 << precision - 1) + miss) * pow(y, -1, 1 << precision) % (1 << precision)
        if (x * y).bit_length() == 2 * precision:
            return [*rows, _factors(x, y, tie.exponent + length - 2 * precision)]
    return rows


def quotients(tie: Tie) -> Rows:
    """An exact tie, and x/y with y * odd = x * 2^k +- 1, which is as near as any can be."""
    length = tie.odd.bit_length()
    rows: Rows = []
    pairs = [(3 * tie.odd, 3, 0)]
    for miss in (1, -1):
        y = tie.odd_number(tie.precision) >> length << length
        y |= miss * pow(tie.odd, -1, 1 << length) % (1 << length)
        if y.bit_length() <= tie.precision:
            pairs.append(((y * tie.odd - miss) >> length, y, length))
    for x, y, shift in pairs:
        # The divisor is about 1 / sqrt(tie), which keeps both operands in range.
        scale = _TWO ** (-(tie.exponent + length) // 2 - y.bit_length())
        rows.append((x * _TWO ** (shift + tie.exponent) * scale, y * scale))
    return rows


def fused_sums(tie: Tie) -> Rows:
    """The product is half an ULP, exactly or but for its last bit; or it is the tie itself."""
    one = 1 << tie.precision - 1
    x, y = _factors(one + 1, one - 1, tie.exponent + 2 - 2 * tie.precision)
    return [
        (x, y, tie.below),
        (x, y, -tie.value - tie.half),
        (*_factors(1, 1, tie.exponent), tie.below),
        (*products(tie)[0], 0),
    ]


def complex_sums(tie: Tie) -> Rows:
    return [(x, x, y, -y) for x, y in sums(tie)[:1]]


def complex_products(tie: Tie) -> Rows:
    """The real part of (z + xi)(1 - yi) is xy + z."""
    return [(z, x, 1, -y) for x, y, z in fused_sums(tie)[:2]]


def complex_quotients(tie: Tie) -> Rows:
    return [(x, -x, y, 0) for x, y in quotients(tie)[:2]]


def scalings(tie: Tie) -> Rows:
    length = tie.odd.bit_length()
    return [(tie.odd / _TWO**length, tie.exponent + length)]


def legs(reciprocal: bool, tie: Tie) -> Rows:
    """A long leg just short of the length, and a short one that makes up the rest."""
    length, count = 1 / tie.value if reciprocal else tie.value, len(tie.signature.args)
    unit = max(_TWO ** (floor_log2(length) + 1 - tie.precision), 0 if reciprocal else 2 * tie.half)
    long = length // unit * unit
    row = (long, _root(length * length - long * long), *[0] * (count - 2))
    return [row if count > 1 else (length,)]


def powers(tie: Tie) -> Rows:
    """Squares and reciprocals. An odd square as long as the tie is a tie itself."""
    rows: Rows = [(_root(tie.value), 2), (1 / tie.value, -1)]
    if tie.exponent % 2 == 0:
        rows.append(((math.isqrt(tie.odd) | 1) * _TWO ** (tie.exponent // 2), 2))
    return rows
