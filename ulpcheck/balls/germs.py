"""A value as t goes to infinity, so that a definition's text gives its limit too.

A germ is a few terms, each a ball times a scale such as t^-2 or e^t log t, and a bound on the
rest. For every t that is large enough, the value is the sum of the terms, with each coefficient
somewhere in its ball, plus at most a constant times the scale `error`. A coefficient may depend on
t: that of sin t is the ball from -1 to 1.
"""

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from functools import cmp_to_key
from typing import Any, ClassVar, NamedTuple, TypeAlias

from flint import fmpq

from ulpcheck.balls.real import HALF, ONE, ZERO, Infinite, Real, number
from ulpcheck.balls.symbols import Symbol
from ulpcheck.balls.taylor import UNIT
from ulpcheck.balls.working import DivisionByZero, NoBall, Unsettled, working

Term: TypeAlias = tuple["Scale", Real]


class Scale(NamedTuple):
    """t^power (log t)^logs e^growth. Each term of the growth outgrows log t."""

    power: Any = fmpq(0)
    logs: Any = fmpq(0)
    growth: tuple[Term, ...] = ()

    def times(self, other: "Scale") -> "Scale":
        growth = _collected([*self.growth, *other.growth])
        return Scale(self.power + other.power, self.logs + other.logs, growth)

    def to_the(self, exponent: Any) -> "Scale":
        """For a rational that is not 0."""
        growth = tuple((scale, weight * Real(fmpq(exponent))) for scale, weight in self.growth)
        return Scale(self.power * exponent, self.logs * exponent, growth)

    def compare(self, other: "Scale") -> int:
        """1 if this outgrows the other, 0 if they are the same, and otherwise -1."""
        if self.growth is not other.growth and (gap := self.times(other.to_the(-1)).growth):
            return gap[0][1].sign()
        own, others = self[:2], other[:2]
        return (own > others) - (own < others)


CONSTANT, T, LOG_T = Scale(), Scale(fmpq(1)), Scale(logs=fmpq(1))
_BY_SIZE = cmp_to_key(Scale.compare)


def _collected(terms: Iterable[Term]) -> tuple[Term, ...]:
    """The largest first, with each scale once, and none whose coefficient is known to be 0."""
    merged: list[Term] = []
    for scale, weight in sorted(terms, key=lambda term: _BY_SIZE(term[0]), reverse=True):
        is_repeated = merged and not scale.compare(merged[-1][0])
        merged.append((scale, merged.pop()[1] + weight if is_repeated else weight))
    return tuple(term for term in merged if not term[1].is_zero())


def wave() -> Real:
    """A coefficient that swings between -1 and 1 for ever."""
    working().has_wave = True
    return Real(fmpq(0), UNIT)


def germ(value: Any) -> "Germ":
    return value if isinstance(value, Germ) else Germ([(CONSTANT, number(value))])


def _operator(method: Callable[["Germ", "Germ"], Any], plain: Callable[[Any, Any], Any]) -> Any:
    def apply(a: Any, b: Any) -> Any:
        if not all(isinstance(x, Germ | Real | Infinite) or _is_plain(x) for x in (a, b)):
            return NotImplemented
        a, b = number(a), number(b)
        if isinstance(a, Infinite) or isinstance(b, Infinite):
            return Infinite.beside(plain, a, b)
        return method(germ(a), germ(b))

    return apply, lambda self, other: apply(other, self)


def _is_plain(value: Any) -> bool:
    return isinstance(value, float) or hasattr(value, "denominator") or hasattr(value, "_mpf_")


def _comparison(test: Callable[[float, float], bool]) -> Any:
    def compare(self: "Germ", other: Any) -> Any:
        gap = self.__sub__(other)
        if gap is NotImplemented:
            return gap
        return test(gap.value if isinstance(gap, Infinite) else gap.sign(), 0)

    return compare


class Germ(Symbol):
    may_be_a_part = True
    # mpmath's functions are made of this arithmetic, so `germ_library` fills this in.
    library: ClassVar[Callable[..., Any]]

    def __init__(self, terms: Iterable[Term], *errors: Scale) -> None:
        """Terms that the largest error hides are dropped, and so are any beyond the first few."""
        error, count = max(errors, key=_BY_SIZE, default=None), working().terms
        kept = _collected(term for term in terms if not error or term[0].compare(error) > 0)
        self.terms, self.error = kept[:count], kept[count][0] if kept[count:] else error
        self.imag = ZERO

    # What is known of the value.

    def errors(self) -> tuple[Scale, ...]:
        return (self.error,) if self.error else ()

    def sizes(self) -> tuple[Scale, ...]:
        """A scale that bounds it, unless it is exactly zero."""
        return (self.terms[0][0],) if self.terms else self.errors()

    def sign(self) -> int:
        if self.terms:
            return self.terms[0][1].sign()
        if self.error:
            raise Unsettled("every term of a series cancels")
        return 0

    def is_large(self) -> bool:
        """Whether it grows without bound. If not, it is bounded."""
        return any(size.compare(CONSTANT) > 0 for size in self.sizes()) and bool(self.sign())

    def factored(self) -> tuple[Real, Scale, "Germ"]:
        """c, s and u, where it is c s (1 + u) and u vanishes. It must not be zero."""
        self.sign()
        scale, weight = self.terms[0]
        inverse = Germ([(scale.to_the(-1), ONE / weight)])
        return weight, scale, Germ(self.terms[1:], *self.errors()) * inverse

    def split(self) -> tuple[tuple[Term, ...], Real, "Germ"]:
        """The terms that grow, the constant, and the rest, which vanishes."""
        if self.error and self.error.compare(CONSTANT) >= 0:
            raise Unsettled("a series is too short to reach its constant")
        large, constant, small = (
            tuple(term for term in self.terms if term[0].compare(CONSTANT) == side)
            for side in (1, 0, -1)
        )
        return large, constant[0][1] if constant else ZERO, Germ(small, *self.errors())

    def in_series(self, weights: Sequence[Any]) -> "Germ":
        """The power series that starts so, at a germ that vanishes."""
        total = Germ([], CONSTANT)
        for weight in reversed(weights):
            total = total * self + weight
        return total

    # Arithmetic.

    def __pos__(self) -> "Germ":
        return self

    def __neg__(self) -> "Germ":
        return Germ(((scale, -weight) for scale, weight in self.terms), *self.errors())

    def __abs__(self) -> "Germ":
        if not self.terms or len(set(self.terms[0][1].signs())) == 1:
            return -self if self.sign() < 0 else self
        (scale, weight), rest = self.terms[0], Germ(self.terms[1:], *self.errors())
        return Germ([(scale, abs(weight))], *rest.sizes())

    def _add(self, other: "Germ") -> "Germ":
        return Germ(self.terms + other.terms, *self.errors(), *other.errors())

    def _multiply(self, other: "Germ") -> "Germ":
        terms = ((a.times(b), p * q) for a, p in self.terms for b, q in other.terms)
        pairs = ((self, other), (other, self))
        return Germ(terms, *(e.times(s) for a, b in pairs for e in a.errors() for s in b.sizes()))

    def _divide(self, other: "Germ") -> "Germ":
        if not other.sign():
            raise DivisionByZero("division by zero")
        return self._multiply(other.to_the(fmpq(-1)))

    def to_the(self, exponent: Any) -> "Germ":
        """For a rational but 0. It must be positive, or else not zero, if the power is whole."""
        weight, scale, rest = self.factored()
        weights = [ONE]
        for k in range(working().terms):
            weights.append(weights[-1] * Real((exponent - k) / (k + 1)))
        lead = Germ([(scale.to_the(exponent), weight ** Real(exponent))])
        return lead._multiply(rest.in_series(weights))

    def _modulo(self, other: "Germ") -> Any:
        return self - other * Germ.library("floor", self / other)

    __add__, __radd__ = _operator(_add, operator.add)
    __sub__, __rsub__ = _operator(lambda a, b: a._add(-b), operator.sub)
    __mul__, __rmul__ = _operator(_multiply, operator.mul)
    __truediv__, __rtruediv__ = _operator(_divide, operator.truediv)
    __mod__, __rmod__ = _operator(_modulo, operator.mod)
    __floordiv__, __rfloordiv__ = _operator(
        lambda a, b: Germ.library("floor", a / b), operator.floordiv
    )

    def __pow__(self, other: Any) -> Any:
        return Real.power(self, other)

    def __rpow__(self, other: Any) -> Any:
        return Real.power(other, self)

    # Comparisons and whole numbers.

    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)
    __eq__ = _comparison(operator.eq)

    def __bool__(self) -> bool:
        return bool(self.sign())

    def __hash__(self) -> int:
        raise NoBall("a look-up by value")

    def __floor__(self) -> int:
        if self.is_large():
            raise NoBall("a Python integer that grows without bound")
        whole = math.floor(self.split()[1])
        if self < whole:  # The input itself is on the step above.
            raise NoBall("a rounding that jumps here")
        return whole

    def __ceil__(self) -> int:
        return -math.floor(-self)

    def __trunc__(self) -> int:
        return math.floor(self) if self.sign() >= 0 else math.ceil(self)

    __int__ = __trunc__

    def __round__(self) -> int:
        if self.is_large() or (self.split()[1] + HALF).is_integer():
            raise NoBall("a rounding that jumps here")
        return round(self.split()[1])

    def is_integer(self) -> bool:
        return not self.is_large() and bool(self == math.floor(self.split()[1]))

    def __float__(self) -> float:
        raise NoBall("a conversion to a Python float")

    def call(self, name: str, *args: Any, **keywords: Any) -> Any:
        return Germ.library(name, *args, **keywords)
