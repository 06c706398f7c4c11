"""What a rewritten definition calls in place of Python's operators.

Each function takes the library in use first: mpmath, or its stand-in for balls.
"""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from functools import cache, partial
from typing import Any

import mpmath

from ulpcheck.balls.binding import mpmath_name
from ulpcheck.balls.duals import Dual
from ulpcheck.balls.real import Infinite, Real, meaning_of
from ulpcheck.balls.symbols import Symbol
from ulpcheck.balls.working import Unsettled

# mpmath may need as many bits as an argument is large, in one step that nothing can interrupt.
_MAX_EXPONENT = 1 << 14
_LONGEST_POWER = 4096
_MPMATH_NUMBERS = (mpmath.mpf, mpmath.mpc, mpmath.mp.constant)


class Typed(float):
    """The double that Python would have, which also knows the number that was meant."""

    exact: Fraction

    def __new__(cls, double: float, exact: Fraction) -> "Typed":
        self = super().__new__(cls, double)
        self.exact = exact
        return self

    def __neg__(self) -> "Typed":
        return Typed(-float(self), -self.exact)

    def __pos__(self) -> "Typed":
        return self

    def __abs__(self) -> "Typed":
        return Typed(abs(float(self)), abs(self.exact))

    def __reduce__(self) -> tuple[Any, ...]:
        return Typed, (float(self), self.exact)


@cache
def decimal(text: str) -> float:
    exact = Fraction(text)
    return Typed(float(text), exact) if exact else 0.0


def _exact(value: Any) -> Any:
    if isinstance(value, Typed):
        return value.exact
    if isinstance(value, float):
        return Fraction(0) if value == 0 else None
    return Fraction(value) if isinstance(value, int | Fraction) else None


def _for_mpmath(value: Any) -> Any:
    if isinstance(value, float) and (isinstance(value, Typed) or (value and math.isfinite(value))):
        value = meaning_of(value)
    if isinstance(value, Fraction):
        return mpmath.fdiv(value.numerator, value.denominator)
    if type(value) in (list, tuple):
        return type(value)(map(_for_mpmath, value))
    return value


def _refuse_huge(value: Any) -> None:
    is_number = isinstance(value, _MPMATH_NUMBERS) and mpmath.isfinite(value)
    if is_number and mpmath.mag(value) > _MAX_EXPONENT:
        raise Unsettled("a value is too large for mpmath to compute with")


def binary(library: Any, name: str, a: Any, b: Any) -> Any:
    operation = getattr(operator, name)
    if type(a) is Real or type(b) is Real:
        return operation(a, b)
    if isinstance(a, _MPMATH_NUMBERS) or isinstance(b, _MPMATH_NUMBERS):
        return _in_mpmath(operation, a, b)
    left, right = _exact(a), _exact(b)
    if left is None or right is None:
        return operation(a, b)
    if operation is operator.pow and (right.denominator != 1 or abs(right) > _LONGEST_POWER):
        return binary(library, name, library.mpf(_for_library(library, left)), right)
    if name in ("lt", "le", "gt", "ge", "eq", "ne") or Fraction in (type(a), type(b)):
        return operation(left if isinstance(a, float) else a, right if isinstance(b, float) else b)
    try:
        plain = operation(a, b)
    except OverflowError:
        return operation(left, right)
    if not isinstance(plain, float):
        return plain
    exact = Fraction(operation(left, right))
    return Typed(plain, exact) if exact or plain else plain


def _for_library(library: Any, value: Any) -> Any:
    return _for_mpmath(value) if library is mpmath else value


def _in_mpmath(operation: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    if operation is operator.pow:
        _refuse_huge(b)
    # 10 * 0.1 must be 1, or floor(x * 0.1) would differ from its value on balls.
    if operation is operator.mul and isinstance(a, Typed):
        a, b = b, a
    if operation in (operator.mul, operator.truediv) and isinstance(b, Typed) and b.exact:
        ratio = b.exact if operation is operator.mul else 1 / b.exact
        return a * ratio.numerator / ratio.denominator
    return operation(_for_mpmath(a), _for_mpmath(b))


class Compared:
    """An operand in a chain of comparisons."""

    def __init__(self, library: Any, value: Any) -> None:
        self.library, self.value = library, value

    def _compare(self, name: str, other: Any) -> Any:
        return binary(self.library, name, self.value, other.value)

    def __lt__(self, other: Any) -> Any:
        return self._compare("lt", other)

    def __le__(self, other: Any) -> Any:
        return self._compare("le", other)

    def __gt__(self, other: Any) -> Any:
        return self._compare("gt", other)

    def __ge__(self, other: Any) -> Any:
        return self._compare("ge", other)

    def __eq__(self, other: Any) -> Any:
        return self._compare("eq", other)

    def __ne__(self, other: Any) -> Any:
        return self._compare("ne", other)


def _float(value: Any = 0.0) -> Any:
    """An argument is a double already, so it stays exact."""
    if isinstance(value, Typed | Infinite):
        return value
    if isinstance(value, str):
        return decimal(value.strip()) if math.isfinite(float(value)) else float(value)
    if isinstance(value, Real) and value.is_argument:
        return value
    double = float(value)
    is_exact = isinstance(value, int | mpmath.mpf) or (isinstance(value, Real) and value.rational())
    if is_exact and double and math.isfinite(double) and value == Typed(double, Fraction(double)):
        return Typed(double, Fraction(double))
    return double


def _fraction(*args: Any) -> Any:
    if len(args) == 1 and isinstance(args[0], Real | Typed):
        return args[0].exact if isinstance(args[0], Typed) else args[0]
    return Fraction(*args)


def _copysign(size: Any, sign: Any) -> Any:
    if isinstance(sign, Dual):
        sign = sign.sign() or 1
    if isinstance(sign, Real):
        sign = sign.sign() or sign.zero_sign or 1
    if isinstance(size, Real | Dual | Typed | mpmath.mpf):
        magnitude: Any = abs(size)
        return magnitude if math.copysign(1, sign) > 0 else -magnitude
    return math.copysign(size, sign)


def _fabs(x: Any) -> Any:
    keeps_its_type = isinstance(x, Real | Symbol | Typed)
    return abs(x) if keeps_its_type else math.fabs(x)


def _rounding(whole: Callable[[Any], int]) -> Callable[..., Any]:
    """A large argument is whole at every input of a piece, though at each another number."""
    return lambda x: x if isinstance(x, Real) and x.is_whole_line() else whole(x)


def _class_test(test: Callable[[float], bool]) -> Callable[..., Any]:
    return lambda x: test(1.0 if isinstance(x, Real | Symbol) else x)


# Python's own functions that lose nothing, in forms that take a ball.
_REPLACEMENTS: dict[int, Callable[..., Any]] = {
    id(float): _float,
    id(Fraction): _fraction,
    **{id(whole): _rounding(whole) for whole in (math.floor, math.ceil, math.trunc)},
    id(math.copysign): _copysign,
    id(math.fabs): _fabs,
    **{id(test): _class_test(test) for test in (math.isnan, math.isinf, math.isfinite)},
}


def _holds_mpf(value: Any) -> bool:
    if type(value) in (list, tuple):
        return any(map(_holds_mpf, value))
    return isinstance(value, _MPMATH_NUMBERS)


def _call_mpmath(function: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
    for arg in args:
        _refuse_huge(arg)
    return function(*_for_mpmath(args), **{k: _for_mpmath(v) for k, v in keywords.items()})


def _call_beside_mpf(function: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
    return (_call_mpmath if _holds_mpf(args) else operator.call)(function, *args, **keywords)


def callee(library: Any, function: Any) -> Any:
    if id(function) in _REPLACEMENTS:
        return _REPLACEMENTS[id(function)]
    if library is mpmath and mpmath_name(function):
        return partial(_call_mpmath, function)
    if library is mpmath and any(function is own for own in (min, max, sum, pow, int)):
        return partial(_call_beside_mpf, function)
    return function


def in_place(library: Any, name: str, a: Any, b: Any) -> Any:
    """`a += b` and its like. A list or an array changes; a number is replaced."""
    mutation = getattr(a, f"__i{name}__", None)
    return getattr(operator, f"i{name}")(a, b) if mutation else binary(library, name, a, b)
