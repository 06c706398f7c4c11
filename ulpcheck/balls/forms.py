"""How a number was made, which can show that it is exactly zero where no ball can.

A form is a sum of rational multiples of products of whole powers of atoms. An atom is pi, a
function of other forms, or a number of which nothing is known but that it equals itself. So
exp(x) - exp(x) has the form 0, and 2 * pi * x has that of a rational multiple of pi.

Two numbers with the same form are equal. Nothing follows from forms that differ.
"""

import operator
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

_LARGEST = 400  # A form of more parts than this is given up, so that a long loop stays cheap.
_LONGEST_POWER = 32
_ODD = {"sin", "sinh", "tanh", "asin", "atan", "asinh", "atanh", "erf", "erfi", "erfinv"}
_EVEN = {"cos", "cosh", "sinc", "sincpi"}
# Every rational sine of a rational angle (Niven), and every such tangent, in half turns.
_SINES = {Fraction(0): Fraction(0), Fraction(1, 6): Fraction(1, 2), Fraction(1, 2): Fraction(1)}
_ARCSINES = {sine: angle for angle, sine in _SINES.items()}
_ARCTANGENTS = {Fraction(1): Fraction(1, 4)}


class Atom(NamedTuple):
    name: Hashable
    args: tuple["Form", ...] = ()


Product: TypeAlias = frozenset[tuple[Atom, int]]


def _collected(pairs: Iterable[tuple[Any, Any]]) -> frozenset[tuple[Any, Any]]:
    """The weights of equal keys are added, and the keys of weight 0 dropped."""
    totals: dict[Any, Any] = {}
    for key, weight in pairs:
        totals[key] = totals.get(key, 0) + weight
    return frozenset(pair for pair in totals.items() if pair[1])


@dataclass(frozen=True)
class Form:
    terms: frozenset[tuple[Product, Fraction]]

    def size(self) -> int:
        atoms = (atom for product, _ in self.terms for atom, _ in product)
        return len(self.terms) + sum(1 + sum(map(Form.size, atom.args)) for atom in atoms)

    def multiple_of(self, other: "Form") -> Fraction | None:
        """q, if this is plainly q times a form that is not 0."""
        if not self.terms:
            return Fraction(0)
        product, weight = next(iter(other.terms))
        ratio = dict(self.terms).get(product, Fraction(0)) / weight
        return ratio if self == other * rational(ratio) else None

    def __neg__(self) -> "Form":
        return self * rational(-1)

    def __add__(self, other: "Form") -> "Form":
        return Form(_collected([*self.terms, *other.terms]))

    def __sub__(self, other: "Form") -> "Form":
        return self + -other

    def __mul__(self, other: "Form") -> "Form":
        terms = ((_collected([*a, *b]), p * q) for a, p in self.terms for b, q in other.terms)
        return Form(_collected(terms))

    def __truediv__(self, other: "Form") -> "Form":
        """For a divisor whose value is not zero."""
        if (ratio := self.multiple_of(other)) is not None:
            return rational(ratio)
        ((product, weight),) = (other if len(other.terms) == 1 else atom("sum", other)).terms
        inverse = frozenset((factor, -power) for factor, power in product)
        return self * Form(frozenset({(inverse, 1 / weight)}))


def rational(value: Fraction | int) -> Form:
    return Form(_collected([(frozenset(), Fraction(value))]))


def atom(name: Hashable, *args: Form) -> Form:
    return Form(frozenset({(frozenset({(Atom(name, args), 1)}), Fraction(1))}))


def unknown() -> Form:
    return atom(object())


ONE, PI = rational(1), atom("pi")
OPERATORS: dict[Callable[[Any, Any], Any], str] = {
    operator.add: "add",
    operator.sub: "sub",
    operator.mul: "mul",
    operator.truediv: "truediv",
}


def of_call(name: str, *args: Form) -> Form:
    """That of one of `OPERATORS`, or of mpmath's function, where its value is real and finite."""
    form = getattr(operator, name)(*args) if name in OPERATORS.values() else _simplified(name, args)
    return form if form.size() <= _LARGEST else unknown()


def _simplified(name: str, args: tuple[Form, ...]) -> Form:
    first, ratio = args[0], args[-1].multiple_of(ONE)
    if name in ("sin", "cos", "sinpi", "cospi"):
        angle = ratio if name.endswith("pi") else first.multiple_of(PI)
        if angle is not None:
            return _sine(angle + Fraction(name.startswith("cos"), 2))
    if name == "log":
        return of_call("ln", first) / of_call("ln", args[1])
    if name == "acos":
        return PI / rational(2) - of_call("asin", first)
    if ratio is None:
        return atom(name, *args)
    if name == "power" and ratio.denominator == 1 and abs(ratio) <= _LONGEST_POWER:
        total = ONE
        for _ in range(abs(ratio.numerator)):
            total = of_call("mul" if ratio > 0 else "truediv", total, first)
        return total
    if ratio < 0 and name in _ODD | _EVEN:
        return of_call(name, -first) * rational(-1 if name in _ODD else 1)
    if name == "ln":
        return _logarithm(ratio.numerator) - _logarithm(ratio.denominator)
    angle = {"asin": _ARCSINES, "atan": _ARCTANGENTS}.get(name, {}).get(ratio)
    return atom(name, *args) if angle is None else PI * rational(angle)


def _sine(half_turns: Fraction) -> Form:
    whole, angle = divmod(half_turns, 1)
    angle = min(angle, 1 - angle)
    size = rational(_SINES[angle]) if angle in _SINES else atom("sinpi", rational(angle))
    return -size if whole & 1 else size


def _logarithm(whole: int) -> Form:
    """Powers of 2 and of 10 are taken out, so that log(1000) / log(10) is 3."""
    total = rational(0)
    for prime in (2, 5):
        count = 0
        while whole % prime == 0:
            whole, count = whole // prime, count + 1
        total += atom("ln", rational(prime)) * rational(count)
    return total if whole == 1 else total + atom("ln", rational(whole))
