"""Polynomial interpolation at Chebyshev nodes on [-1, 1], in integer arithmetic."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from operator import mul

from ulpcheck.formats import floor_log2

# Points are multiples of 1/GRID, so that in a piece of 2 * GRID floats or more, each is a float.
GRID = 1024
_FIXED_BITS = 160  # Of the values and of the matrix; far beyond the 106 that a double-double keeps.


@cache
def nodes(degree: int) -> tuple[int, ...]:
    """Where the polynomial is fitted, in units of 1/GRID."""
    count = degree + 1
    return tuple(round(GRID * math.cos(math.pi * (k + 0.5) / count)) for k in range(count))


@cache
def check_points(degree: int) -> tuple[int, ...]:
    """Points between the nodes, where the error of a smooth function's interpolant peaks."""
    count = degree + 1
    return tuple(round(GRID * math.cos(math.pi * k / count)) for k in (2, count // 2, count - 1))


@cache
def _matrix(degree: int) -> list[tuple[int, ...]]:
    """Row d turns values at the nodes into the coefficient of t^d: Lagrange's basis, transposed."""
    basis = []
    for node in nodes(degree):
        terms, divisor = [1], 1
        for other in nodes(degree):
            if other != node:
                terms = [
                    GRID * a - other * b for a, b in zip([0, *terms], [*terms, 0], strict=True)
                ]
                divisor *= node - other
        basis.append([(term << _FIXED_BITS) // divisor for term in terms])
    return list(zip(*basis, strict=True))


class Interpolant:
    """The polynomial through values at the nodes. Its figures are in units of 2^exponent."""

    def __init__(self, values: Sequence[Fraction]) -> None:
        self.exponent = max(floor_log2(value) for value in values if value)
        fixed = [self._fixed(value) for value in values]
        self._terms = [sum(map(mul, row, fixed)) >> _FIXED_BITS for row in _matrix(len(values) - 1)]

    def _fixed(self, value: Fraction) -> int:
        shift = _FIXED_BITS - self.exponent
        return (value.numerator << max(shift, 0)) // (value.denominator << max(-shift, 0))

    def miss(self, t: Fraction, value: Fraction) -> float:
        """How far the polynomial is from `value` at t."""
        total = 0
        for term in reversed(self._terms):
            total = total * t.numerator // t.denominator + term
        return math.ldexp(min(abs(total - self._fixed(value)), 1 << 1000), -_FIXED_BITS)

    def terms(self) -> tuple[list[float], list[float]]:
        """The coefficients, by rising degree, as the high and low halves of double-doubles."""
        high = [float(term) for term in self._terms]
        low = [float(term - int(head)) for term, head in zip(self._terms, high, strict=True)]
        unit = 2.0**-_FIXED_BITS
        return [term * unit for term in high], [term * unit for term in low]
