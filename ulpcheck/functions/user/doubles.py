"""Python's floats within a definition: each means an exact number, or is refused.

A double that was rounded may look short, as math.tanh(20) and 1 + 1e-20 do. So whatever makes one
says which kind it is, and only a double from elsewhere is judged by its looks.
"""

import math
import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from fractions import Fraction
from functools import cache, partial
from types import BuiltinFunctionType
from typing import Any, Literal, TypeAlias

import mpmath
import numpy as np

from ulpcheck.balls.duals import Dual
from ulpcheck.balls.elementary import zero_sign
from ulpcheck.balls.germs import Germ
from ulpcheck.balls.meanings import read_double
from ulpcheck.balls.real import Infinite, Real
from ulpcheck.balls.stand_in import MPMATH
from ulpcheck.balls.symbols import Symbol
from ulpcheck.balls.working import InexactDouble, NoBall, Unsettled, evaluation, working

Call: TypeAlias = Callable[..., Any]
# Which of the user's code is running. A declared `special` computes in doubles, as Python does.
Part: TypeAlias = Literal["file", "definition", "special"]
_part: ContextVar[Part] = ContextVar("part", default="file")


@contextmanager
def running(part: Part) -> Iterator[None]:
    token = _part.set(part)
    try:
        yield
    finally:
        _part.reset(token)


def is_defining() -> bool:
    return _part.get() == "definition"


def _comparison(test: Callable[[Any, Any], bool]) -> Call:
    """Beside a plain double it is one too, as a key of `special` must be."""

    def compare(self: "Typed", other: Any) -> Any:
        if isinstance(other, Typed | int | Fraction):
            return test(self.exact, other.exact if isinstance(other, Typed) else other)
        return test(float(self), other) if isinstance(other, float) else NotImplemented

    return compare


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

    __lt__, __le__, __gt__ = map(_comparison, (operator.lt, operator.le, operator.gt))
    __ge__, __eq__, __ne__ = map(_comparison, (operator.ge, operator.eq, operator.ne))
    __hash__ = float.__hash__

    def __bool__(self) -> bool:
        return bool(self.exact)

    def __floor__(self) -> int:
        return math.floor(self.exact)

    def __ceil__(self) -> int:
        return math.ceil(self.exact)

    def __trunc__(self) -> int:
        return math.trunc(self.exact)

    __int__ = __trunc__

    def __round__(self, digits: Any = None) -> Any:
        exact = round(self.exact, digits)
        return exact if digits is None else Typed(float(exact), exact) if exact else 0.0

    def __reduce__(self) -> tuple[Any, ...]:
        return Typed, (float(self), self.exact)


class Rounded(float):
    """The rounding of a number that is no longer known. It is refused if it meets a ball."""

    exact = None

    def __neg__(self) -> "Rounded":
        return Rounded(-float(self))

    def __pos__(self) -> "Rounded":
        return self

    def __abs__(self) -> "Rounded":
        return Rounded(abs(float(self)))


@cache
def decimal(text: str) -> float:
    exact = Fraction(text)
    return Typed(float(text), exact) if exact else 0.0


def meant(value: Any) -> Any:
    """The Fraction that a plain number means; None if it is not known, or no such number."""
    if isinstance(value, Typed | Rounded):
        return value.exact
    if not isinstance(value, float):
        return Fraction(value) if isinstance(value, int | Fraction) else None
    is_read = value == 0 or (math.isfinite(value) and _part.get() != "special")
    return read_double(value) if is_read else None


def rounded(result: Any, *operands: Any) -> Any:
    """The result of arithmetic on a double whose meaning is not known."""
    if not isinstance(result, float) or _part.get() == "special":
        return result
    floats = (x for x in (result, *operands) if isinstance(x, float))
    return Rounded(result) if all(map(math.isfinite, floats)) else result


def _as_it_stands(value: Any) -> Any:
    """A double that lost nothing, so that one near a short decimal is not read as that."""
    if type(value) is tuple:
        return tuple(map(_as_it_stands, value))
    is_ordinary = isinstance(value, float) and value and math.isfinite(value)
    return Typed(value, Fraction(value)) if is_ordinary else value


def _is_double(value: Any) -> bool:
    """On a piece this raises `NoBall`, so that each input is judged singly."""
    if isinstance(value, Real):
        double = float(value)
        return math.isfinite(double) and value.is_exact() and value.fraction() == double
    if isinstance(value, mpmath.mpf):
        return bool(value == float(value))
    return not isinstance(value, Typed | Rounded) or value.exact == float(value)


def _refuse_within_definition(name: str, args: tuple[Any, ...]) -> None:
    """What is made of an input is refused at once: a comparison or a floor would hide it."""
    if is_defining() and any(isinstance(arg, Real | Symbol) for arg in args):
        raise InexactDouble(f"the double that {name} gives")


def _losing_nothing(function: Call, *args: Any, **keywords: Any) -> Any:
    """A function, such as math.fmod, that is exact if its arguments are doubles."""
    before, result = working().estimated, function(*args, **keywords)
    if _part.get() == "special":
        return result
    is_exact = all(map(_is_double, args))
    working().estimated = before  # A rounding is refused instead, here or where it is used.
    if is_exact:
        is_read = any(type(arg) is float and meant(arg) != arg for arg in args)
        return result if is_read else _as_it_stands(result)
    _refuse_within_definition(function.__name__, args)
    return rounded(result)


def _rounding(function: Call, *args: Any, **keywords: Any) -> Any:
    """A function such as math.sqrt. Balls tell whether it is exact at these constants."""
    name = function.__name__
    _refuse_within_definition(name, args)
    result = function(*args, **keywords)
    if not isinstance(result, float) or rounded(result, *args) is result:
        return result
    with evaluation(64), suppress(Exception, InexactDouble, NoBall, Unsettled):
        value = _ROUNDING[name](*args)
        if isinstance(value, Real) and value.is_exact():
            return Typed(result, value.fraction()) if value else result
    return Rounded(result)


def _float(value: Any = 0.0) -> Any:
    """An argument is a double already, so it stays exact."""
    if isinstance(value, Typed | Rounded | Infinite):
        return value
    if isinstance(value, str):
        return decimal(value.strip()) if math.isfinite(float(value)) else float(value)
    if isinstance(value, Real) and value.is_argument:
        return value
    if isinstance(value, int | Fraction) and value:
        return Typed(float(value), Fraction(value))
    is_computed = isinstance(value, Real | mpmath.mpf)
    return _losing_nothing(float, value) if is_computed else float(value)


def _fraction(*args: Any) -> Any:
    if len(args) == 1 and isinstance(args[0], Real | Typed):
        return args[0].exact if isinstance(args[0], Typed) else args[0]
    return Fraction(*args)


def _copysign(size: Any, sign: Any) -> Any:
    if isinstance(sign, Dual | Germ):
        sign = sign.sign() or 1
    if isinstance(sign, Real):
        sign = sign.sign() or zero_sign(sign)
    if isinstance(size, Real | Dual | Germ | Typed | Rounded | mpmath.mpf):
        magnitude: Any = abs(size)
        return magnitude if math.copysign(1, sign) > 0 else -magnitude
    return math.copysign(size, sign)


def _fabs(x: Any) -> Any:
    keeps_its_type = isinstance(x, Real | Symbol | Typed | Rounded | mpmath.mpf)
    return abs(x) if keeps_its_type else math.fabs(x)


def _whole(whole: Callable[[Any], int]) -> Call:
    """A large argument is whole at every input of a piece, though at each another number."""
    return lambda x: x if isinstance(x, Real) and x.is_whole_line() else whole(x)


def _class_test(test: Callable[[float], bool]) -> Call:
    return lambda x: test(1.0 if isinstance(x, Real | Symbol) else x)


# Python's own functions that lose nothing, in forms that take a ball.
_EXACT: dict[int, Call] = {
    id(float): _float,
    id(Fraction): _fraction,
    **{id(whole): _whole(whole) for whole in (math.floor, math.ceil, math.trunc)},
    id(math.copysign): _copysign,
    id(math.fabs): _fabs,
    **{id(test): _class_test(test) for test in (math.isnan, math.isinf, math.isfinite)},
    **{
        id(own): partial(_losing_nothing, own)
        for own in (math.fmod, math.remainder, math.modf, math.frexp, math.nextafter, math.ulp)
    },
}
_CIRCULAR = [f"{name}{kind}" for name in ("sin", "cos", "tan") for kind in ("", "h")]
_NAMED_ALIKE = "sqrt cbrt exp expm1 log log10 log1p hypot power erf erfc gamma degrees radians"
# Those of math, NumPy and SciPy that round, by name, each as it is on balls.
_ROUNDING: dict[str, Call] = {
    **{name: getattr(MPMATH, name) for name in (*_NAMED_ALIKE.split(), *_CIRCULAR)},
    **{
        f"{prefix}{name}": getattr(MPMATH, f"a{name}")
        for name in (*_CIRCULAR, "tan2")
        for prefix in ("a", "arc")
    },
    "pow": MPMATH.power,
    "exp2": partial(MPMATH.power, 2),
    "log2": lambda x: MPMATH.log(x, 2),
    "lgamma": MPMATH.loggamma,
}


def in_doubles(function: Any) -> Call | None:
    """What stands for a function that computes in doubles; None for any other."""
    if id(function) in _EXACT:
        return _EXACT[id(function)]
    if isinstance(function, np.ufunc):
        if function.__name__ in _ROUNDING:
            return partial(_by_numpy, function)
    elif isinstance(function, BuiltinFunctionType) and function.__self__ is math:
        return partial(_rounding, function) if function.__name__ in _ROUNDING else None
    return None


def _by_numpy(function: np.ufunc, *args: Any, **keywords: Any) -> Any:
    """NumPy hands a ball to its own methods, or fails. It makes no double of it."""
    is_plain = all(isinstance(arg, float | int) for arg in args)
    return _rounding(function, *args, **keywords) if is_plain else function(*args, **keywords)
