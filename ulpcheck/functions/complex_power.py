"""cpow: (x + iy)^(c + id), with the cut of the logarithm.

C gives it no special values, and lets it be cexp(w clog z). So an input with a part that is not
finite is skipped, as is a pole, and a zero may have either sign.
"""

import math
from fractions import Fraction
from typing import TypeAlias

from ulpcheck.formats import Signature
from ulpcheck.functions.complex_samplers import power_sampler
from ulpcheck.functions.complex_values import signed
from ulpcheck.functions.exactness import extremes
from ulpcheck.functions.model import ANY_ZERO, SKIP, Answer, Definition, Function, Mpf

Exact: TypeAlias = tuple[Fraction, Fraction]

# A power with more bits than this is no float or tie of any format, or is far outside them all.
_MOST_BITS = 40_000


def _rational_root(value: Fraction) -> Fraction | None:
    root = Fraction(math.isqrt(value.numerator), math.isqrt(value.denominator))
    return root if root * root == value else None


def _exact_root(x: Fraction, y: Fraction) -> Exact | None:
    """For y >= 0."""
    if (size := _rational_root(x * x + y * y)) is None:
        return None
    real, imaginary = _rational_root((size + x) / 2), _rational_root((size - x) / 2)
    return None if real is None or imaginary is None else (real, imaginary)


def _exact_power(x: Fraction, y: Fraction, exponent: Fraction) -> Exact | None:
    """For y >= 0. A nonzero part is rational only if all the square roots on the way are."""
    for _ in range(exponent.denominator.bit_length() - 1):
        if (root := _exact_root(x, y)) is None:
            return None
        x, y = root
    count, norm = exponent.numerator, x * x + y * y
    if norm == 1:
        count %= 4
    if count < 0:
        x, y, count = x / norm, -y / norm, -count
    if count * max(n.bit_length() for v in (x, y) for n in v.as_integer_ratio()) > _MOST_BITS:
        return None
    real, imaginary = Fraction(1), Fraction(0)
    for bit in bin(count)[2:]:
        real, imaginary = real * real - imaginary * imaginary, 2 * real * imaginary
        if bit == "1":
            real, imaginary = real * x - imaginary * y, real * y + imaginary * x
    return real, imaginary


def _special(part: int, x: float, y: float, c: float, d: float) -> Answer | None:
    """The exact cases, which no ball could tell from their neighbours."""
    if not all(map(math.isfinite, (x, y, c, d))):
        return SKIP
    if x == y == 0:
        return ANY_ZERO if c > 0 else SKIP
    on_an_axis = x == 0 or y == 0
    if (d == 0 and abs(x) == abs(y)) or (on_an_axis and (d == 0 or abs(x + y) == 1)):
        eighths = round(math.atan2(abs(y), x) * 4 / math.pi)
        if Fraction(c) * eighths % 4 == (0 if part else 2):
            return ANY_ZERO
    exact = None if d else _exact_power(Fraction(x), Fraction(abs(y)), Fraction(c))
    if exact is None:
        return None
    return signed(exact[part], y if part else 1.0) or ANY_ZERO


def _definition(part: int) -> Definition:
    def value(x: Mpf, y: Mpf, c: Mpf, d: Mpf) -> Answer:
        import mpmath

        size, angle = mpmath.log(x * x + y * y) / 2, signed(mpmath.atan2(abs(y), x), y)
        wave = (mpmath.sin if part else mpmath.cos)(c * angle + d * size)
        return ANY_ZERO if wave == 0 else mpmath.exp(c * size - d * angle) * wave

    def special(*args: float) -> Answer | None:
        return _special(part, *args)

    return Definition(value, special, traced="f,f,f,f", sees_all=True)


def _landmarks(signature: Signature) -> list[tuple[float, ...]]:
    least, _, largest = extremes(signature)
    bases = [(-4.0, 0.0), (-4.0, -0.0), (1.0, 1.0), (0.0, 1.0), (3.0, -4.0), (0.6, 0.8)]
    bases += [(largest, largest), (least, least), (-1.0, least)]
    exponents = [(0.5, 0.0), (2.0, 0.0), (3.0, 0.0), (-1.0, 0.0), (0.0, 1.0), (100.0, 0.0)]
    return [(*base, *exponent) for base in bases for exponent in exponents]


FUNCTIONS = (
    Function(
        "cpow",
        "f,f,f,f:f,f",
        (_definition(0), _definition(1)),
        "(a + bi) to the power (c + di)",
        is_complex=True,
        takes_complex=True,
        landmarks=_landmarks,
        sampler=power_sampler(),
    ),
)
