"""The number that stands in for an mpf: (lead + rest) * exp(growth).

The lead is exact: a rational, or on a piece a polynomial in t with rational coefficients. So x^3
and x / 6 are known exactly, and so is the side of 1 that tanh(1e4) lies on. The rest is a Taylor
model. An exponential of a large argument is kept apart, as the growth or within a `Faint` rest,
since no polynomial follows it and no precision sees past it.

A comparison holds at every input of the piece, or raises `Unsettled`.
"""

import math
import numbers
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any, ClassVar, NamedTuple, TypeAlias

import mpmath
from flint import arb, arb_poly, ctx, fmpq, fmpq_poly, fmpz

from ulpcheck.balls import forms, taylor
from ulpcheck.balls.meanings import SHORT_BITS, meaning_of
from ulpcheck.balls.symbols import Symbol
from ulpcheck.balls.taylor import EXP, INVERSE, Arb, Model, product
from ulpcheck.balls.working import (
    DivisionByZero,
    NoBall,
    NoValue,
    Unsettled,
    working,
)
from ulpcheck.formats.floats import Extended

Lead: TypeAlias = Any  # An fmpq, or an fmpq_poly of degree 1 or more.

# A lead that outgrows these joins the rest.
_LEAD_DEGREE = 12
_LEAD_BITS = 40_000
# exp is not taken of more than this. No format comes near, and FLINT stays quick.
_FAR = arb(1 << 24)
_WIDE = 16  # No polynomial of a model's order follows exp over a longer interval.

_NOUGHT, _ZERO = fmpq(0), arb(0)


class Faint(NamedTuple):
    """factor * exp(exponent), as the rest beside a lead that is not zero."""

    factor: Model
    exponent: "Real"

    def __neg__(self) -> "Faint":
        return Faint(-self.factor, self.exponent)


Rest: TypeAlias = Model | Faint | None


def _model(lead: Lead) -> Model:
    return arb(lead) if type(lead) is fmpq else arb_poly(lead)


def exp_model(exponent: "Real") -> Model:
    low, high = exponent.bounds()
    if high < -_FAR:
        return taylor.around_zero((-_FAR).exp())
    if not high < _FAR:
        raise Unsettled("a value is too large to compute with")
    if high - low > _WIDE:
        return _ZERO.union(high.exp())
    return EXP(exponent.model())


def _flat(rest: Rest) -> Model:
    return product(rest.factor, exp_model(rest.exponent)) if type(rest) is Faint else rest


def _times(rest: Rest, factor: Model) -> Rest:
    if rest is None:
        return None
    if type(rest) is Faint:
        return Faint(product(rest.factor, factor), rest.exponent)
    return product(rest, factor)


def _sum(a: Rest, b: Rest) -> Rest:
    if a is None or b is None:
        return b if a is None else a
    if type(a) is not Faint or type(b) is not Faint:
        return _flat(a) + _flat(b)
    gap = b.exponent - a.exponent
    if gap.is_zero():
        return Faint(a.factor + b.factor, a.exponent)
    if _is_mostly_positive(gap):
        a, b, gap = b, a, -gap
    return Faint(a.factor + _flat(Faint(b.factor, gap)), a.exponent)


def _is_mostly_positive(number: "Real") -> bool:
    low, high = number.bounds()
    return bool(high > -low)


def _sum_of_growths(a: "Real | None", b: "Real | None") -> "Real | None":
    if a is None or b is None:
        return b if a is None else a
    total = a + b
    return None if total.is_zero() else total


def _make(lead: Lead, rest: Rest, growth: "Real | None") -> "Real":
    if type(lead) is fmpq_poly and lead.degree() < 1:
        lead = lead[0]
    if type(lead) is fmpq:
        too_long = lead.height_bits() > _LEAD_BITS
    else:
        too_long = lead.degree() > _LEAD_DEGREE or lead[0].height_bits() > _LEAD_BITS
    if too_long:
        lead, rest = _NOUGHT, _sum(product(_model(lead), arb(1)), rest)
    if not lead:
        if type(rest) is Faint:
            rest, growth = rest.factor, _sum_of_growths(growth, rest.exponent)
        elif rest is None:
            growth = None
    return Real(lead, rest, growth)


Operator: TypeAlias = Callable[["Real", Any], "Real"]  # Or an `Infinite`, beside one.


def _operator(
    method: Callable[[Any, Any], Any], plain: Callable[[Any, Any], Any]
) -> tuple[Operator, Operator]:
    """An operator and its reflection, which take whatever `number` does."""
    name = forms.OPERATORS.get(plain)

    def apply(a: "Real", b: "Real") -> Any:
        result = method(a, b)
        return with_form(result, name, a, b) if name and working().has_forms else result

    def forward(self: "Real", other: Any) -> Any:
        other = other if type(other) is Real else _operand(other)
        if isinstance(other, Real):
            return apply(self, other)
        return other.beside(plain, self, other) if type(other) is Infinite else NotImplemented

    def reflected(self: "Real", other: Any) -> Any:
        other = _operand(other)
        if isinstance(other, Real):
            return apply(other, self)
        return other.beside(plain, other, self) if type(other) is Infinite else NotImplemented

    return forward, reflected


def with_form(result: Any, name: str, *args: "Real") -> Any:
    """The result of a call, with its form. It is exact if that form is a rational."""
    if not isinstance(result, Real) or result.is_exact():
        return result
    if name == "atan2" and args[0].is_zero():  # It is pi or -pi, by a sign that no form holds.
        return result
    form = forms.of_call(name, *(arg.form() for arg in args))
    if (value := form.multiple_of(forms.ONE)) is not None:
        working().is_symbolic = True
        return Real(fmpq(value.numerator, value.denominator))
    return Real(result.lead, result.rest, result.growth, form)


class Real:
    """`zero_sign` is that of an argument that is a zero, which chooses a branch cut's side."""

    __slots__ = ("_bounds", "_form", "_model", "growth", "is_argument", "lead", "rest", "zero_sign")
    # base ** exponent needs logarithms and complex numbers, so the library fills this in.
    power: ClassVar[Callable[[Any, Any], Any]]

    def __init__(
        self,
        lead: Lead,
        rest: Rest = None,
        growth: "Real | None" = None,
        form: forms.Form | None = None,
    ) -> None:
        self.lead, self.rest, self.growth, self._form = lead, rest, growth, form
        self.zero_sign, self.is_argument = 0, False
        self._model: tuple[int, Model] = 0, None  # With its precision: a constant meets many.
        self._bounds: tuple[Arb, Arb] | None = None

    # What is known of the value.

    def is_exact(self) -> bool:
        return self.rest is None and self.growth is None

    def is_zero(self) -> bool:
        return self.rest is None and not self.lead

    def rational(self) -> Any:
        """The value as an fmpq, if it is one and the same at every input."""
        return self.lead if type(self.lead) is fmpq and self.is_exact() else None

    def form(self) -> forms.Form:
        if self._form is None:
            is_known = self.rational() is not None
            self._form = forms.rational(self.fraction()) if is_known else forms.unknown()
        return self._form

    def core(self) -> Model:
        """lead + rest."""
        if self.rest is None or not self.lead:
            return _model(self.lead) if self.rest is None else self.rest
        if self._model[0] != ctx.prec:
            self._model = ctx.prec, _flat(self.rest) + _model(self.lead)
        return self._model[1]

    def model(self) -> Model:
        return self.core() if self.growth is None else _flat(Faint(self.core(), self.growth))

    def _core_bounds(self) -> tuple[Any, Any]:
        """Rationals where they are known, so that x >= 1 holds on a piece that starts at 1."""
        if self.rest is None and type(self.lead) is fmpq:
            return self.lead, self.lead
        if self.rest is None and self.lead.degree() == 1:
            first, last = self.lead(-1), self.lead(working().last)
            return (first, last) if first < last else (last, first)
        return taylor.bounds(self.core())

    def bounds(self) -> tuple[Arb, Arb]:
        """Exact numbers, or infinities, below and above every value."""
        if self._bounds is None:
            low, high = self._core_bounds()
            low, high = arb(low).lower(), arb(high).upper()
            if self.growth is not None:
                least, greatest = self.growth.bounds()
                small = _ZERO if least < -_FAR else min(least, _FAR).exp().lower()
                large = max(greatest, -_FAR).exp().upper() if greatest < _FAR else arb.pos_inf()
                low = (low * (small if low >= 0 else large)).lower()
                high = (high * (small if high <= 0 else large)).upper()
            self._bounds = low, high
        return self._bounds

    def within(self, low: float | None, high: float | None) -> bool:
        """Whether every value is known to lie between these, ends included."""
        least, greatest = self.bounds()
        return bool((low is None or least >= low) and (high is None or greatest <= high))

    def signs(self) -> tuple[int, int]:
        """The least and the greatest sign that the value may have."""
        low, high = self._core_bounds()
        return (low > 0) - (low < 0), (high > 0) - (high < 0)

    def sign(self) -> int:
        least, greatest = self.signs()
        if least != greatest:
            raise Unsettled("a value may be on either side of zero")
        return least

    # Arithmetic.

    def __pos__(self) -> "Real":
        return self

    def __neg__(self) -> "Real":
        form = -self.form() if working().has_forms and not self.is_exact() else None
        negated = Real(-self.lead, None if self.rest is None else -self.rest, self.growth, form)
        negated.zero_sign, negated.is_argument = -self.zero_sign, self.is_argument
        return negated

    def __abs__(self) -> "Real":
        least, greatest = self.signs()
        if least >= 0 or greatest <= 0:
            return self if least >= 0 and self.zero_sign >= 0 else -self
        if working().order:
            raise Unsettled("a piece holds a kink")
        return Real(_NOUGHT, abs(self.core()), self.growth)

    def _add(self, other: "Real") -> "Real":
        if self.growth is None and other.growth is None:
            return _make(self.lead + other.lead, _sum(self.rest, other.rest), None)
        if self.is_zero() or other.is_zero():
            return other if self.is_zero() else self
        gap = _sum_of_growths(other.growth, None if self.growth is None else -self.growth)
        if gap is None:
            return _make(self.lead + other.lead, _sum(self.rest, other.rest), self.growth)
        if _is_mostly_positive(gap):
            self, other, gap = other, self, -gap
        rest = _sum(self.rest, Faint(other.core(), gap))
        return _make(self.lead, rest, self.growth)

    def _multiply(self, other: "Real") -> "Real":
        rest = None
        if other.rest is not None and self.lead:
            rest = _times(other.rest, _model(self.lead))
        if self.rest is not None and not other.is_zero():
            rest = _sum(rest, _times(self.rest, other.core()))
        return _make(self.lead * other.lead, rest, _sum_of_growths(self.growth, other.growth))

    def _divide(self, other: "Real") -> "Real":
        if not other.sign():
            raise DivisionByZero("division by zero")
        if self.is_zero():
            return ZERO
        growth = _sum_of_growths(self.growth, None if other.growth is None else -other.growth)
        if other.rest is None and type(other.lead) is fmpq:
            rest = None if self.rest is None else _times(self.rest, arb(1 / other.lead))
            return _make(self.lead / other.lead, rest, growth)
        quotient, left = _NOUGHT, Real(self.lead, self.rest)
        if self.lead and other.lead:
            # Keep an exact quotient of the leads, where it is nearly the whole: x / (1 + e^-x).
            guess = _make(fmpq_poly(self.lead) // fmpq_poly(other.lead), None, None)
            remainder = left - guess * Real(other.lead, other.rest)
            if guess.lead and remainder.is_small_beside(left):
                quotient, left = guess.lead, remainder
        if left.is_zero():
            return _make(quotient, None, growth)
        rest = product(left.core(), INVERSE(other.core()))
        return _make(quotient, rest if left.growth is None else Faint(rest, left.growth), growth)

    def is_small_beside(self, other: "Real") -> bool:
        low, high = self.bounds()
        least, greatest = other.bounds()
        return bool(256 * max(-low, high) <= max(least, -greatest))

    def _power(self, other: "Real") -> Any:
        return Real.power(self, other)

    def _modulo(self, other: "Real") -> "Real":
        quotient = self._divide(other)
        return ZERO if quotient.is_whole_line() else self._add(-other * math.floor(quotient))

    __add__, __radd__ = _operator(_add, operator.add)
    __sub__, __rsub__ = _operator(lambda a, b: a._add(-b), operator.sub)
    __mul__, __rmul__ = _operator(_multiply, operator.mul)
    __truediv__, __rtruediv__ = _operator(_divide, operator.truediv)
    __pow__, __rpow__ = _operator(_power, operator.pow)
    __mod__, __rmod__ = _operator(_modulo, operator.mod)
    __floordiv__, __rfloordiv__ = _operator(
        lambda a, b: number(math.floor(a / b)), operator.floordiv
    )

    # Comparisons and whole numbers.

    def _compare(self, other: Any, test: Callable[[Any, Any], bool]) -> Any:
        other = _operand(other)
        if type(other) is Infinite:
            return _in_order(test, 0.0, other.value)
        if not isinstance(other, Real):
            return NotImplemented
        least, greatest = (self - other).signs()
        outcomes = {test(sign, 0) for sign in range(least, greatest + 1)}
        if len(outcomes) > 1:
            raise Unsettled("a comparison could go either way")
        return outcomes.pop()

    def __lt__(self, other: Any) -> Any:
        return self._compare(other, operator.lt)

    def __le__(self, other: Any) -> Any:
        return self._compare(other, operator.le)

    def __gt__(self, other: Any) -> Any:
        return self._compare(other, operator.gt)

    def __ge__(self, other: Any) -> Any:
        return self._compare(other, operator.ge)

    def __eq__(self, other: object) -> Any:
        return self._compare(other, operator.eq)

    def __bool__(self) -> bool:
        return not self == 0  # noqa: SIM201

    def __hash__(self) -> int:
        if self.rational() is None:
            raise NoBall("a look-up by value")
        return hash(self.fraction())

    def __floor__(self) -> int:
        if self.rational() is not None:
            return int(self.lead.floor())
        if self.is_exact() and self.lead.degree() == 1:
            low, high = (int(end.floor()) for end in self._core_bounds())
            if low == high:
                return low
        if not self.within(-(1 << 1100), 1 << 1100):
            raise Unsettled("a value is too large to round")
        model = self.model()
        guess = int((model if type(model) is arb else model[0]).mid().floor().unique_fmpz())
        if self < guess:
            guess -= 1
        if not guess <= self < guess + 1:
            raise Unsettled("a value may be on either side of a whole number")
        return guess

    def __ceil__(self) -> int:
        return -math.floor(-self)

    def __trunc__(self) -> int:
        return math.floor(self) if self.signs()[0] >= 0 else math.ceil(self)

    __int__ = __trunc__

    def __round__(self) -> int:
        if self.rational() is not None:
            return round(self.fraction())
        whole = math.floor(self + HALF)
        if self + HALF == whole:
            raise Unsettled("a value may be a tie")
        return whole

    def is_whole_line(self) -> bool:
        """Whether this is a line that is whole at every input of the piece, as a large x is."""
        if not (self.is_exact() and type(self.lead) is fmpq_poly and self.lead.degree() == 1):
            return False
        return bool(self.lead[0].q == 1 and (self.lead[1] * (1 - working().last)).q == 1)

    def is_integer(self) -> bool:
        return self.is_whole_line() or not (self - math.floor(self)).sign()

    def fraction(self) -> Fraction:
        """Of a value that is rational."""
        return Fraction(int(self.lead.p), int(self.lead.q))

    def __float__(self) -> float:
        """Whatever is made of a value that this has rounded is no longer proved."""
        double = self._nearest_double()
        if not (self.is_exact() and self.fraction() == double):
            working().estimated = "a conversion to a Python float"
        return double

    def _nearest_double(self) -> float:
        if self.rational() is not None:
            # An argument of f80 or f128 is refused, not rounded.
            value = Extended(self.fraction()) if self.is_argument else self.fraction()
            return float(value) if value else math.copysign(0.0, self.zero_sign)
        model = self.model()
        if type(model) is not arb:
            raise NoBall("a conversion to a Python float")
        return float(model)

    @property
    def real(self) -> "Real":
        return self

    @property
    def imag(self) -> "Real":
        return ZERO

    def conjugate(self) -> "Real":
        return self

    def __format__(self, spec: str) -> str:
        return repr(self)

    def __repr__(self) -> str:
        return f"<a ball from {self.bounds()[0]} to {self.bounds()[1]}>"


ZERO, HALF, ONE = Real(_NOUGHT), Real(fmpq(1, 2)), Real(fmpq(1))


class Constant(Real):
    """A constant such as pi, which is computed afresh at each precision."""

    __slots__ = ("_compute",)

    def __init__(self, compute: Callable[[], Arb], form: forms.Form | None = None) -> None:
        self._compute, self._form = compute, form
        self.lead, self.growth, self.zero_sign, self.is_argument = _NOUGHT, None, 0, False

    def core(self) -> Model:
        return self._compute()

    rest = property(core)

    def bounds(self) -> tuple[Arb, Arb]:
        return taylor.bounds(self.core())

    def __call__(self) -> Real:
        return self


class Infinite:
    """An infinity or a NaN, by mpmath's rules."""

    def __init__(self, value: float) -> None:
        self.value, self.real, self.imag = value, self, ZERO

    @staticmethod
    def beside(operation: Callable[[Any, Any], Any], *operands: Any) -> Any:
        """An operation with such an operand. All that counts of a finite one is its class."""
        if operation is operator.pow:
            return Real.power(*operands)
        signed = operation in (operator.mul, operator.truediv)
        left, right = (
            x.value if type(x) is Infinite else float(x.sign()) if signed else 1.0 for x in operands
        )
        if operation is operator.truediv and right == 0:
            raise DivisionByZero("division by zero")
        result = operation(left, right)
        return Infinite(math.nan) if math.isfinite(result) and not signed else number(result)

    def __neg__(self) -> "Infinite":
        return Infinite(-self.value)

    def __pos__(self) -> "Infinite":
        return self

    def __abs__(self) -> "Infinite":
        return Infinite(abs(self.value))

    def __float__(self) -> float:
        return self.value

    def __hash__(self) -> int:
        return hash(self.value)

    def __int__(self) -> int:
        raise NoValue("an infinity is no whole number")

    __floor__ = __ceil__ = __trunc__ = __round__ = __int__


def _in_order(test: Callable[[float, float], bool], a: float, b: float) -> bool:
    """A NaN has no place in the order, or min(1, x / (2 * x)) would be 1 at infinity."""
    if test is not operator.eq and (math.isnan(a) or math.isnan(b)):
        raise NoValue("a comparison with NaN")
    return test(a, b)


def _give_infinite_its_operators() -> None:
    def arithmetic(plain: Callable[[Any, Any], Any], step: int) -> Any:
        return lambda self, other: Infinite.beside(plain, *(self, number(other))[::step])

    def comparison(plain: Callable[[Any, Any], Any]) -> Any:
        def compare(self: Infinite, other: Any) -> Any:
            other = _operand(other)
            return _in_order(plain, self.value, other.value if type(other) is Infinite else 0.0)

        return compare

    for name in ("add", "sub", "mul", "truediv", "pow", "mod"):
        setattr(Infinite, f"__{name}__", arithmetic(getattr(operator, name), 1))
        setattr(Infinite, f"__r{name}__", arithmetic(getattr(operator, name), -1))
    for name in ("lt", "le", "gt", "ge", "eq"):
        setattr(Infinite, f"__{name}__", comparison(getattr(operator, name)))


_give_infinite_its_operators()


def from_ball(ball: Model) -> Real:
    """A ball of radius 0 is an exact value."""
    if type(ball) is arb and ball.is_exact():
        if ball.is_zero():
            return ZERO
        if abs(taylor.binary_exponent(ball)) < _LEAD_BITS // 2:
            return Real(ball.fmpq())
    return Real(_NOUGHT, ball)


def argument(value: float) -> Real | Infinite:
    """An input, which means exactly its value."""
    if isinstance(value, float) and not math.isfinite(value):
        return Infinite(value)
    exact = Real(fmpq(*value.as_integer_ratio()))
    exact.zero_sign = 0 if value else int(math.copysign(1, value))
    exact.is_argument = True
    return exact


def _operand(value: Any) -> Any:
    """As `number`, but anything that is no real number stays as it is."""
    if isinstance(value, Real | Infinite):
        return value
    if isinstance(value, int | fmpz | numbers.Integral):
        return Real(fmpq(int(value)))
    if isinstance(value, float):
        is_special = not (hasattr(value, "exact") or (value and math.isfinite(value)))
        if is_special or working().doubles_are_exact:
            return argument(value)
        value = meaning_of(value)
    if isinstance(value, numbers.Rational):
        return Real(fmpq(int(value.numerator), int(value.denominator)))
    if isinstance(value, mpmath.mpf):
        if not mpmath.isfinite(value):
            return Infinite(float(value))
        if value.bc > SHORT_BITS:
            raise NoBall("a value that mpmath computed elsewhere")
        return from_ball(ball_of(value))
    return value


def ball_of(value: Any) -> Arb:
    """Exactly a finite mpf."""
    significand, exponent = value.man_exp
    return arb((int(significand) * (-1 if value < 0 else 1), int(exponent)))


def number(value: Any) -> Any:
    """What `mpf(value)` is on balls."""
    if isinstance(value, str):
        special = value.strip().lstrip("+-") in ("inf", "nan")
        value = float(value) if special else Fraction(value)
    converted = _operand(value)
    if not isinstance(converted, Real | Infinite | Symbol):
        raise TypeError(f"cannot create mpf from {value!r}")
    return converted
