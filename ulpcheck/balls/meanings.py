"""The rational that a double in a definition stands for: 0.1 means one tenth."""

import sys
from fractions import Fraction
from functools import lru_cache

from ulpcheck.balls.working import InexactDouble

# A double with no more significant bits, or digits, than these was surely meant as it stands.
SHORT_BITS, _SHORT_DIGITS = 32, 12


@lru_cache(maxsize=4096)
def read_double(double: float) -> Fraction | None:
    """What a finite double that was not typed means, or None if it is some value's rounding."""
    exact = Fraction(double)
    odd_part = exact.numerator // (exact.numerator & -exact.numerator or 1)
    is_whole = exact.denominator == 1 and abs(exact) <= 1 << 53
    if odd_part.bit_length() <= SHORT_BITS or is_whole or abs(double) == sys.float_info.max:
        return exact
    digits, ratio = f"{double:.{_SHORT_DIGITS}g}", exact.limit_denominator(1 << 12)
    if float(digits) == double:
        return Fraction(digits)
    return ratio if float(ratio) == double and abs(ratio.numerator) < 1 << 12 else None


def meaning_of(double: float) -> Fraction:
    """A double that was typed carries its meaning as `exact`."""
    meant: Fraction | None = double.exact if hasattr(double, "exact") else read_double(double)
    if meant is None:
        raise InexactDouble(f"the double {double!r}")
    return meant
