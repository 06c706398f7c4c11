"""A value with its slope, so that a definition's text gives its derivative too.

Where a comparison ties, the input is taken to be just to one side. Running from each side in turn
gives the two slopes at a kink. No piece may hold such a tie, unless every input of it does.
"""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ulpcheck.balls import expansions
from ulpcheck.balls.complexes import NOT_REAL, Complex
from ulpcheck.balls.real import HALF, ONE, ZERO, Infinite, Real, number
from ulpcheck.balls.stand_in import MPMATH as mp
from ulpcheck.balls.symbols import Symbol
from ulpcheck.balls.working import NoBall, NoValue, working

Call = Callable[..., Any]


@dataclass
class Approach:
    """The side that the input is approached from, and whether that has made a difference."""

    side: int
    mattered: bool = False


def _operator(rule: Call) -> tuple[Call, Call]:
    """`rule` takes each operand's value and slope. A constant's slope is None."""

    def apply(a: Any, b: Any) -> Any:
        if isinstance(a, Complex | complex) or isinstance(b, Complex | complex):
            raise NoBall("the derivative of a complex value")
        approach = (a if isinstance(a, Dual) else b).approach
        value, slope = rule(*_parts(a), *_parts(b))
        return Dual(value, slope, approach)

    return apply, lambda self, other: apply(other, self)


def _parts(x: Any) -> tuple[Any, Any]:
    return (x.value, x.slope) if isinstance(x, Dual) else (number(x), None)


def _total(*products: tuple[Any, Any]) -> Any:
    """The sum of factor * slope. Leaving constants out keeps an infinite factor from making NaN."""
    return sum((factor * slope for factor, slope in products if slope is not None), ZERO)


def _quotient(a: Any, da: Any, b: Any, db: Any) -> tuple[Any, Any]:
    quotient = a / b
    return quotient, _total((ONE, da), (-quotient, db)) / b


def _comparison(test: Callable[[int, int], bool]) -> Call:
    return lambda self, other: test((self - other).sign(), 0)


class Dual(Symbol):
    def __init__(self, value: Any, slope: Any, approach: Approach) -> None:
        self.value, self.slope, self.approach = value, slope, approach
        self.imag = ZERO

    __add__, __radd__ = _operator(lambda a, da, b, db: (a + b, _total((ONE, da), (ONE, db))))
    __sub__, __rsub__ = _operator(lambda a, da, b, db: (a - b, _total((ONE, da), (-ONE, db))))
    __mul__, __rmul__ = _operator(lambda a, da, b, db: (a * b, _total((b, da), (a, db))))
    __truediv__, __rtruediv__ = _operator(_quotient)

    def __pow__(self, other: Any) -> Any:
        return mp.power(self, other)

    def __rpow__(self, other: Any) -> Any:
        return mp.power(other, self)

    def __mod__(self, other: Any) -> Any:
        return self - other * math.floor(self / other)

    def __floordiv__(self, other: Any) -> Any:
        return number(math.floor(self / other))

    def __pos__(self) -> "Dual":
        return self

    def __neg__(self) -> "Dual":
        return Dual(-self.value, -self.slope, self.approach)

    def __abs__(self) -> "Dual":
        is_flat = all(isinstance(x, Real) and x.is_zero() for x in (self.value, self.slope))
        return -self if not is_flat and self.sign() < 0 else self

    def sign(self) -> int:
        if isinstance(self.value, Infinite):
            if math.isnan(self.value.value):
                raise NoValue("a value is NaN")
            return 1 if self.value.value > 0 else -1
        if sign := self.value.sign():
            return int(sign)
        self.approach.mattered = True
        if not (working().order or self.slope.sign()):
            working().estimated = "a comparison of two values that have the same slope too"
        return int(self.approach.side * self.slope.sign())

    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)
    __eq__ = _comparison(operator.eq)

    def __bool__(self) -> bool:
        return bool(self.sign())

    def __hash__(self) -> int:
        raise NoBall("a look-up by value")

    def __floor__(self) -> int:
        whole = math.floor(self.value)
        return int(whole - (self < whole))

    def __ceil__(self) -> int:
        return -math.floor(-self)

    def __trunc__(self) -> int:
        return math.floor(self) if self.sign() >= 0 else math.ceil(self)

    __int__ = __trunc__

    def __round__(self) -> int:
        whole: int = math.floor(self + HALF)
        return whole

    def is_integer(self) -> bool:
        return bool(self.value.is_integer() and self == math.floor(self))

    def __float__(self) -> float:
        raise NoBall("a conversion to a Python float")

    def call(self, name: str, *args: Any, **keywords: Any) -> Any:
        if name in _STEPS:
            return number(_STEPS[name](self))
        if name == "hypot":
            return mp.sqrt(args[0] * args[0] + args[1] * args[1])
        if name == "log":
            return mp.ln(args[0]) / mp.ln(args[1])
        varying = [place for place, arg in enumerate(args) if isinstance(arg, Dual)]
        slopes = {place: slope_of(name, place, len(args)) for place in varying}
        if keywords or not all(slopes.values()):
            raise NoBall(f"the derivative of {name}")
        values = [arg.value if isinstance(arg, Dual) else arg for arg in args]
        y = function_named(name)(*values)
        if isinstance(y, Complex):
            return NOT_REAL  # Its parts have slopes, which are not known.
        parts = ((slopes[place](y, *values), args[place].slope) for place in varying)
        return Dual(y, _total(*parts), self.approach)


def slope_of(name: str, place: int, count: int) -> Any:
    """A function's slope in one of its `count` arguments, as `_SLOPES` has it; None if unknown."""
    slopes = _SLOPES.get(name, ())
    return slopes[place] if len(slopes) == count else None


def function_named(name: str) -> Any:
    return on_symbols(getattr(expansions, name)) if name in _EXPANSIONS else getattr(mp, name)


def on_symbols(function: Call) -> Call:
    """One of `expansions`, which takes a `Dual` or a germ too."""

    def call(*args: Any) -> Any:
        symbol = next((arg for arg in args if isinstance(arg, Symbol)), None)
        if symbol is None and any(isinstance(arg, Infinite) for arg in args):
            raise NoValue("an argument is infinite")
        return function(*args) if symbol is None else symbol.call(function.__name__, *args)

    return call


def _gaussian(x: Any) -> Any:
    return 2 / mp.sqrt(mp.pi) * mp.exp(-x * x)


def _sinc_slope(y: Any, x: Any) -> Any:
    return (mp.cos(x) - y) / x if x else ZERO


def _bessel_slope(kind: str) -> Call:
    """From the next order down or up, so that order 0 needs no negative one (DLMF 10.6.2)."""

    def slope(y: Any, order: Any, x: Any) -> Any:
        above = getattr(mp, f"bessel{kind}")(order + 1, x) * (1 if kind == "i" else -1)
        if not order:
            return above
        return above + order * y / x if x or order != 1 or kind in "yk" else HALF

    return slope


def _scaled_bessel_slope(y: Any, kind: str, order: Any, x: Any) -> Any:
    sign = 1 if kind == "i" else -1
    beside = (function_named("scaled_bessel")(kind, abs(order + step), x) for step in (-1, 1))
    return sign * (sum(beside, ZERO) * HALF - y)


def _elliptic_slope(y: Any, second_kind: bool, m: Any) -> Any:
    if not m:
        return mp.pi / (-8 if second_kind else 8)
    if m == 1:
        raise NoValue("the slope is infinite")
    other = function_named("elliptic")(not second_kind, m)
    return (y - other if second_kind else other / (1 - m) - y) / (2 * m)


def _airy_slope(y: Any, index: int, x: Any) -> Any:
    airy = function_named("airy")
    return x * airy(index - 1, x) if index & 1 else airy(index + 1, x)


def _zeta_slope(y: Any, x: Any) -> Any:
    if working().order:
        raise NoBall("the derivative of zeta")
    return x.call("zeta'", x) if isinstance(x, Symbol) else mp.zeta(x, derivative=1)


_STEPS: dict[str, Call] = {"floor": math.floor, "ceil": math.ceil, "nint": round}
_EXPANSIONS = ("scaled_bessel", "expi", "airy", "elliptic")
# For each argument, the partial derivative from the value y and the arguments; None if unknown.
_SLOPES: dict[str, tuple[Any, ...]] = {
    "power": (lambda y, a, b: b * a ** (b - 1) if b else ZERO, lambda y, a, b: y * mp.ln(a)),
    "sqrt": (lambda y, x: HALF / y,),
    "exp": (lambda y, x: y,),
    "expm1": (lambda y, x: mp.exp(x),),
    "ln": (lambda y, x: 1 / x,),
    "log1p": (lambda y, x: 1 / (1 + x),),
    "sin": (lambda y, x: mp.cos(x),),
    "cos": (lambda y, x: -mp.sin(x),),
    "sinpi": (lambda y, x: mp.pi * mp.cospi(x),),
    "cospi": (lambda y, x: -mp.pi * mp.sinpi(x),),
    "sinc": (_sinc_slope,),
    "sincpi": (lambda y, x: mp.pi * _sinc_slope(y, mp.pi * x),),
    "sinh": (lambda y, x: mp.cosh(x),),
    "cosh": (lambda y, x: mp.sinh(x),),
    "tanh": (lambda y, x: mp.cosh(x) ** -2,),
    "asin": (lambda y, x: 1 / mp.sqrt((1 - x) * (1 + x)),),
    "acos": (lambda y, x: -1 / mp.sqrt((1 - x) * (1 + x)),),
    "atan": (lambda y, x: 1 / (1 + x * x),),
    "atan2": (lambda y, a, b: b / (a * a + b * b), lambda y, a, b: -a / (a * a + b * b)),
    "asinh": (lambda y, x: 1 / mp.sqrt(1 + x * x),),
    "acosh": (lambda y, x: 1 / mp.sqrt((x - 1) * (x + 1)),),
    "atanh": (lambda y, x: 1 / ((1 - x) * (1 + x)),),
    "erf": (lambda y, x: _gaussian(x),),
    "erfc": (lambda y, x: -_gaussian(x),),
    "erfi": (lambda y, x: 2 / mp.sqrt(mp.pi) * mp.exp(x * x),),
    "erfinv": (lambda y, x: 1 / _gaussian(y),),
    "fresnels": (lambda y, x: mp.sinpi(x * x * HALF),),
    "fresnelc": (lambda y, x: mp.cospi(x * x * HALF),),
    "gamma": (lambda y, x: y * mp.digamma(x),),
    "rgamma": (lambda y, x: -y * mp.digamma(x),),
    "loggamma": (lambda y, x: mp.digamma(x),),
    "psi": (None, lambda y, m, x: mp.psi(m + 1, x)),
    **{f"bessel{kind}": (None, _bessel_slope(kind)) for kind in "jyik"},
    "ei": (lambda y, x: mp.exp(x) / x,),
    "li": (lambda y, x: 1 / mp.ln(x),),
    "si": (lambda y, x: mp.sinc(x),),
    "ci": (lambda y, x: mp.cos(x) / x,),
    "shi": (lambda y, x: mp.sinh(x) / x if x else ONE,),
    "chi": (lambda y, x: mp.cosh(x) / x,),
    "lambertw": (lambda y, x: 1 / (x + mp.exp(y)),),
    "airyai": (lambda y, x: _airy_slope(y, 0, x),),
    "airybi": (lambda y, x: _airy_slope(y, 2, x),),
    "zeta": (_zeta_slope,),
    "expi": (lambda y, x: mp.exp(x) / x,),
    "scaled_bessel": (None, None, _scaled_bessel_slope),
    "airy": (None, _airy_slope),
    "elliptic": (None, _elliptic_slope),
}
