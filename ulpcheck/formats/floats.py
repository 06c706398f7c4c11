"""Values that no double holds, and `math`'s functions for them and for floats alike.

In f80 and f128, NaN, the infinities and the zeros are Python's floats, as in any other format.
Every other value is an `Extended`.
"""

import math
import operator
import sys
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from ulpcheck.errors import UsageError


def _exactly(operation: Callable[[Any, Any], Any], step: int) -> Any:
    """An operator, or with a `step` of -1 its reflection, in which a float means its value."""
    is_scaling = operation in (operator.mul, operator.truediv)

    def method(self: "Extended", other: Any) -> Any:
        if not isinstance(other, int | float | Fraction):
            return NotImplemented
        if isinstance(other, float) and not (math.isfinite(other) and (other or not is_scaling)):
            return operation(*(float((self > 0) - (self < 0)), other)[::step])
        return Extended(operation(*(Fraction(self), Fraction(other))[::step]))

    return method


class Extended(Fraction):
    """A rational that stands where a float would. It computes exactly, and is never rounded."""

    __slots__ = ()

    __add__, __radd__ = _exactly(operator.add, 1), _exactly(operator.add, -1)
    __sub__, __rsub__ = _exactly(operator.sub, 1), _exactly(operator.sub, -1)
    __mul__, __rmul__ = _exactly(operator.mul, 1), _exactly(operator.mul, -1)
    __truediv__, __rtruediv__ = _exactly(operator.truediv, 1), _exactly(operator.truediv, -1)
    __mod__, __rmod__ = _exactly(operator.mod, 1), _exactly(operator.mod, -1)

    def __neg__(self) -> "Extended":
        return Extended(-Fraction(self))

    def __abs__(self) -> "Extended":
        return -self if self.numerator < 0 else self

    def __pow__(self, exponent: Any) -> Any:
        if exponent % 1:
            return float(self) ** exponent
        return Extended(Fraction(self) ** int(exponent))

    def is_a_double(self) -> bool:
        return abs(self) <= sys.float_info.max and self.numerator / self.denominator == self

    def __float__(self) -> float:
        if self.is_a_double():
            return self.numerator / self.denominator
        raise UsageError(
            "a value of f80 or f128 would be rounded to a Python float here. In a definition, "
            "use operators and mpmath in place of `math` and `float`; otherwise use --format f64"
        )

    def __repr__(self) -> str:
        return f"Extended({self.numerator:#x}, {self.denominator:#x})"

    def is_integer(self) -> bool:
        return self.denominator == 1

    def _mpmath_(self, precision: int, rounding: str) -> Any:
        """How mpmath reads it. Its denominator is a power of two, if it is a format's value."""
        import mpmath

        return mpmath.fdiv(self.numerator, self.denominator, prec=precision, rounding=rounding)


def scaled(significand: int, exponent: int) -> Any:
    """significand * 2^exponent, as an `Extended`."""
    return Extended(significand << max(exponent, 0), 1 << max(-exponent, 0))


def is_float(value: object) -> bool:
    """Whether an argument is of a float format, and no integer."""
    return isinstance(value, float | Extended)


def isnan(x: Any) -> bool:
    return type(x) is not Extended and math.isnan(x)


def isinf(x: Any) -> bool:
    return type(x) is not Extended and math.isinf(x)


def isfinite(x: Any) -> bool:
    return type(x) is Extended or math.isfinite(x)


def copysign(size: Any, sign: Any) -> Any:
    """An integer beside an `Extended` stays exact."""
    if type(sign) is Extended:
        size, sign = Extended(size) if isinstance(size, int) else size, -1 if sign < 0 else 1
    if type(size) is Extended and size:
        return abs(size) if math.copysign(1, sign) > 0 else -abs(size)
    return math.copysign(size, sign)


def frexp(x: Any) -> tuple[Any, int]:
    """For a float, or an `Extended` whose denominator is a power of two."""
    if type(x) is not Extended:
        return math.frexp(x)
    exponent = x.numerator.bit_length() - x.denominator.bit_length() + 1
    return x * scaled(1, -exponent), exponent


def log2(x: Any) -> float:
    """To about a double's precision, near 1 too."""
    if type(x) is not Extended:
        return math.log2(x)
    if 0.5 < x < 2:
        return math.log1p(Fraction(x) - 1) / math.log(2)
    return math.log2(x.numerator) - math.log2(x.denominator)


def sqrt(x: Any) -> Any:
    """Of an `Extended`, to more bits than any format has."""
    if type(x) is not Extended:
        return x**0.5
    return Extended(math.isqrt(x.numerator * x.denominator << 256), x.denominator << 128)
