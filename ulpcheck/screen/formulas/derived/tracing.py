"""The symbol that a definition is traced with, and mpmath's elementary functions of it.

A symbol is factor * e^growth. Its growth is a sum of recorded values with rational weights, and is
kept apart so that log(e^x + e^y) needs no number of the size of e^1e30.
"""

import math
import operator
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeAlias

from flint import arb

from ulpcheck.balls.elementary import PI
from ulpcheck.balls.real import Infinite, Real, number
from ulpcheck.balls.symbols import Symbol
from ulpcheck.balls.taylor import binary_exponent
from ulpcheck.balls.working import NoBall
from ulpcheck.language import f64, i64
from ulpcheck.screen.formulas.derived import arithmetic
from ulpcheck.screen.formulas.derived.elementary import TINY
from ulpcheck.screen.formulas.derived.program import Path

Growth: TypeAlias = Mapping[str, Fraction]
_Operator: TypeAlias = Callable[["Traced", Any], "Traced"]
_FLAT = 9  # Below this scale, an exponential is computed at once and not kept apart.
_LONGEST_POWER = 32  # A whole power up to this is a product, and so may be exact.


def _constant(value: Real) -> arithmetic.Number:
    if value.is_zero():
        return arithmetic.ZERO
    ball = value.model()
    scale = binary_exponent(ball.mid())
    if not abs(scale) < arithmetic.LARGEST_SCALE:
        raise NoBall("a constant that is too large or too small")
    ball *= arb((1, -int(scale)))
    high = float(ball.mid())
    low = float((ball - high).mid())
    radius = float((ball - high - low).abs_upper())
    made = arithmetic.normalised(f64(high), f64(low), f64(radius), i64(int(scale)))
    if arithmetic.is_unknown(made):
        raise NoBall("a constant that cancels")
    return made


def lifted(path: Path, value: Any) -> "Traced":
    if isinstance(value, Traced):
        return value
    if not isinstance(known := number(value), Real):
        raise NoBall("an infinity")
    return Traced(path, path.program.constant(_constant(known)))


def _combined(first: Growth, second: Growth, weight: Fraction | int = 1) -> Growth:
    names = sorted({*first, *second})
    total = {name: Fraction(first.get(name, 0) + weight * second.get(name, 0)) for name in names}
    return {name: share for name, share in total.items() if share}


def _operator(method: Callable[["Traced", "Traced"], Any]) -> tuple[_Operator, _Operator]:
    def forward(self: "Traced", other: Any) -> Any:
        return method(self, lifted(self.path, other))

    def reflected(self: "Traced", other: Any) -> Any:
        return method(lifted(self.path, other), self)

    return forward, reflected


def _comparison(relation: str, test: Callable[[float, float], bool]) -> Any:
    def compare(self: "Traced", other: Any) -> bool:
        if isinstance(limit := number(other), Infinite):
            return self.real is not None and test(0.0, limit.value)
        return self.path.holds((self - limit).real.factor, relation)

    return compare


def _of_doubles(name: str) -> Any:
    def compare(self: "_Double", other: Any) -> Any:
        if isinstance(other, float) and math.isfinite(other):
            other = Fraction(other)
        return getattr(operator, name)(self.value, getattr(other, "value", other))

    return compare


class Traced(Symbol):
    may_be_a_part = True
    terms: "tuple[Traced, Traced] | None" = None  # Of a sum, with the larger growth first.
    addends: tuple[str, str] | None = None  # The factors of any sum's two terms.

    def __init__(self, path: Path, factor: str, growth: Growth | None = None) -> None:
        self.path, self.factor, self.growth = path, factor, growth or {}

    def _made(self, operation: str, *operands: str, growth: Growth | None = None) -> "Traced":
        return Traced(self.path, self.path.apply(operation, *operands), growth)

    def _is(self, constant: int) -> bool:
        return self.factor == lifted(self.path, constant).factor

    def _places(self) -> int | None:
        """n, if its factor is the constant 2^n."""
        known = self.path.program.value_of(self.factor)
        return int(known[3]) if known is not None and known[:3] == (1, 0, 0) else None

    def is_below(self, scale: int) -> bool:
        """Whether it is real, and smaller in size than about 2^scale."""
        return not self.growth and self.path.decide(f"arithmetic.is_below({self.factor}, {scale})")

    def sign_text(self) -> str:
        """A double of its sign."""
        return f"{self.real.factor}[0]"

    def exponent(self, growth: Growth | None = None) -> "Traced":
        """Its growth, or another, as a number."""
        weights = self.growth if growth is None else growth
        terms = (Traced(self.path, name) * weight for name, weight in weights.items())
        return sum(terms, lifted(self.path, 0))

    def parts(self) -> tuple[str, str]:
        return self.factor, self.exponent().factor

    def flat(self) -> str:
        """Its value as one number."""
        return self.path.apply("elementary.grown", *self.parts()) if self.growth else self.factor

    def of(self, operation: str, *constants: str) -> "Traced":
        return self._made(operation, self.flat(), *constants)

    @property
    def real(self) -> "Traced":
        """Inputs at which it is complex are left to the exact judge."""
        self.path.apply("arithmetic.real", self.factor)
        for name in self.growth:
            self.path.apply("arithmetic.real", name)
        return self

    @property
    def imag(self) -> Any:
        return number(0 if self.real is self else math.nan)

    def __pos__(self) -> "Traced":
        return self

    def __neg__(self) -> "Traced":
        return self._made("arithmetic.negate", self.factor, growth=self.growth)

    def __abs__(self) -> "Traced":
        return self._made("arithmetic.magnitude", self.real.factor, growth=self.growth)

    def _is_positive(self, growth: Growth) -> bool:
        if len(growth) > 1:
            return bool(self.exponent(growth) > 0)
        ((name, weight),) = growth.items()
        return self.path.holds(Traced(self.path, name).real.factor, ">" if weight > 0 else "<")

    def _add(self, other: "Traced") -> "Traced":
        if self._is(0) or other._is(0):
            return other if self._is(0) else self
        gap = _combined(other.growth, self.growth, -1)
        if not gap:
            total = self._made("arithmetic.add", self.factor, other.factor, growth=self.growth)
            total.addends = self.factor, other.factor
            return total
        if self._is_positive(gap):
            self, other, gap = other, self, _combined({}, gap, -1)
        operands = self.factor, other.factor, self.exponent(gap).factor
        total = self._made("elementary.faded_sum", *operands, growth=self.growth)
        total.terms, total.addends = (self, other), (self.factor, other.factor)
        return total

    def _multiply(self, other: "Traced") -> "Traced":
        growth = _combined(self.growth, other.growth)
        if self._is(1) or other._is(1):
            return Traced(self.path, other.factor if self._is(1) else self.factor, growth)
        for a, b in ((self, other), (other, self)):
            if (places := b._places()) is not None:
                return self._made("arithmetic.shifted", a.factor, str(places), growth=growth)
        return self._made("arithmetic.multiply", self.factor, other.factor, growth=growth)

    def _divide(self, other: "Traced") -> "Traced":
        growth = _combined(self.growth, other.growth, -1)
        if other._is(1):
            return Traced(self.path, self.factor, growth)
        if (places := other._places()) is not None:
            return self._made("arithmetic.shifted", self.factor, str(-places), growth=growth)
        return self._made("arithmetic.divide", self.factor, other.factor, growth=growth)

    __add__, __radd__ = _operator(_add)
    __sub__, __rsub__ = _operator(lambda a, b: a if b._is(0) else a._add(-b))
    __mul__, __rmul__ = _operator(_multiply)
    __truediv__, __rtruediv__ = _operator(_divide)

    def __pow__(self, exponent: Any) -> "Traced":
        return _power(self, exponent)

    def __rpow__(self, base: Any) -> "Traced":
        return _power(lifted(self.path, base), self)

    __lt__ = _comparison("<", lambda a, b: a < b)
    __le__ = _comparison("<=", lambda a, b: a <= b)
    __gt__ = _comparison(">", lambda a, b: a > b)
    __ge__ = _comparison(">=", lambda a, b: a >= b)
    __eq__ = _comparison("==", lambda a, b: a == b)

    def __bool__(self) -> bool:
        return not self == 0  # noqa: SIM201

    def as_double(self) -> "_Double":
        return _Double(self)

    def call(self, name: str, *args: Any) -> Any:
        if name == "power":
            return _power(lifted(self.path, args[0]), args[1])
        if name == "signed":
            return Signed(self.path, args[0], self.sign_text())
        if name == "signbit":
            return self.path.decide(f"signbit({self.sign_text()})")
        if name not in _FUNCTIONS:
            raise NoBall(f"mpmath.{name}")
        return _FUNCTIONS[name](*(lifted(self.path, arg) for arg in args))


class Signed(Traced):
    """An answer of any kind, negated where the double `by` has its sign bit set."""

    def __init__(self, path: Path, answer: Any, by: str) -> None:
        self.path, self.answer, self.by = path, answer, by
        self.growth = answer.growth if isinstance(answer, Traced) else {}

    @cached_property
    def factor(self) -> str:  # type: ignore[override]
        return self.path.apply("arithmetic.signed", lifted(self.path, self.answer).factor, self.by)


class _Double(Symbol):
    """An argument as a declared `special` gets it: it can be compared, but not computed with."""

    def __init__(self, value: Traced) -> None:
        self.value = value

    def __neg__(self) -> "_Double":
        return _Double(-self.value)

    def __abs__(self) -> "_Double":
        return _Double(abs(self.value))

    def __bool__(self) -> bool:
        return True

    __lt__, __le__, __gt__, __ge__, __eq__ = map(_of_doubles, ("lt", "le", "gt", "ge", "eq"))


def _power(base: Traced, exponent: Any) -> Traced:
    known = number(exponent)
    ratio = known.fraction() if isinstance(known, Real) and known.rational() is not None else None
    if ratio is None or ratio.denominator > 2 or not 0 < abs(ratio) <= _LONGEST_POWER:
        y = lifted(base.path, known)
        sign = base._made("elementary.sign_of_power", base.real.factor, y.flat())
        return sign * _exp(y * _log(abs(base)))
    if ratio < 0:
        return 1 / _power(base, -ratio)
    if ratio.denominator == 2:
        return _power(base, ratio // 1) * _sqrt(base) if ratio > 1 else _sqrt(base)
    if ratio == 1:
        return base
    half = _power(base, ratio // 2)
    return half * half * base if ratio % 2 else half * half


def _sqrt(x: Traced) -> Traced:
    return x._made("arithmetic.sqrt", x.factor, growth=_combined({}, x.growth, Fraction(1, 2)))


def _exp(x: Traced) -> Traced:
    """Its factor is NaN where x is complex."""
    flat = x.flat()
    return x._made("arithmetic.one_if_real", flat, growth={flat: Fraction(1)})


def _log(x: Traced) -> Traced:
    if x.terms:
        larger, smaller = x.terms
        if (smaller / larger).exponent() < -40 and larger > 0:
            return _log(larger) + _log1p_of_less(smaller / larger)
    return x.exponent() + x._made("elementary.log", x.factor)


def _log1p_of_less(x: Traced) -> Traced:
    """For a negative growth. Far down, log(1 + x) is x to more digits than a number has."""
    if x.exponent() < -4096:
        return x._made("elementary.faint", x.factor, growth=x.growth)
    return x.of("elementary.log1p")


def _log1p(x: Traced) -> Traced:
    if not x.growth:
        return x.of("elementary.log1p")
    if x.exponent() > 40 and x > 0:
        return _log(x) + _log1p_of_less(1 / x)
    return _log1p_of_less(x)


def _atan2(y: Traced, x: Traced) -> Traced:
    ratio = Traced(y.path, y.real.factor, _combined(y.growth, x.real.growth, -1))
    return ratio.of("circular.atan2", x.factor)


def _grown_far(size: Traced) -> Traced:
    """e^size, for a size that is known to be positive."""
    size.path.assume(size.flat(), ">", True)
    size.path.assume(size.flat(), "<", False)
    return _exp(size)


def _expm1(x: Traced) -> Traced:
    if x.growth:
        return _exp(x) - 1
    if x.path.decide(f"arithmetic.is_below({x.factor}, {_FLAT}) or {x.factor}[0] < 0"):
        return x.of("elementary.expm1")
    total: Traced = _grown_far(x) - 1
    return total


def _hyperbolic(is_sine: bool) -> Callable[[Traced], Traced]:
    def function(x: Traced) -> Traced:
        flat = Traced(x.path, x.flat())
        if flat.is_below(_FLAT):
            return flat.of("elementary.hyperbolic", str(is_sine))
        return flat.of("elementary.far_hyperbolic", str(is_sine)) * _grown_far(abs(flat))

    return function


def _asinh(x: Traced) -> Traced:
    if x.is_below(TINY):
        return x.of("elementary.tiny_odd", "-1")
    size = abs(x)
    if not (x.growth or x.is_below(-2)):
        return Signed(x.path, _log(size + _sqrt(1 + size * size)), x.sign_text())
    return Signed(x.path, _log1p(size + size * size / (1 + _sqrt(1 + size * size))), x.sign_text())


def _atanh(x: Traced) -> Traced:
    return (
        x.of("elementary.tiny_odd", "2") if x.is_below(TINY) else _log1p(2 * x.real / (1 - x)) / 2
    )


def _acosh(x: Traced) -> Traced:
    return _log1p(x - 1 + _sqrt(x.real - 1) * _sqrt(x + 1))


def _wave(quarters: int, in_half_turns: bool) -> Callable[[Traced], Traced]:
    return lambda x: x.of("circular.wave", str(quarters), str(in_half_turns))


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "sqrt": _sqrt,
    "hypot": lambda x, y: _sqrt(x.real * x + y.real * y),
    "exp": _exp,
    "expm1": _expm1,
    "ln": _log,
    "log": lambda x, base: _log(x) / _log(base),
    "log1p": _log1p,
    "sin": _wave(0, False),
    "cos": _wave(1, False),
    "sinpi": _wave(0, True),
    "cospi": _wave(1, True),
    "sinc": lambda x: _wave(0, False)(x) / x,
    "sincpi": lambda x: _wave(0, True)(x) / (x * PI),
    "sinh": _hyperbolic(True),
    "cosh": _hyperbolic(False),
    "tanh": lambda x: x.real.of("elementary.tanh"),
    "atan": lambda x: x.real.of("circular.atan"),
    "atan2": _atan2,
    "asin": lambda x: (x.real / _sqrt((1 - x) * (1 + x))).of("circular.atan"),
    "acos": lambda x: 2 * _sqrt((1 - x.real) / (1 + x)).of("circular.atan"),
    "asinh": _asinh,
    "acosh": _acosh,
    "atanh": _atanh,
}
