"""The rounding model, for text that measures its own rounding errors and adds them to a radius.

A result whose sign is open gets an unknown of its own, so that the text can take its magnitude. One
more fact is used and not derived: the remainder of a rounded quotient or root is a double.

A scale is a sum of unknown integers. A comparison of one narrows its range on that path.
"""

import math
from functools import cache

from flint import arb
from screen.proofs import rounding_model
from screen.proofs.polynomials import (
    Polynomial,
    Unknown,
    Unproved,
    between,
    exact,
    inverse,
    power_of_two,
    require,
    share_used,
    up_to,
    within,
)
from screen.proofs.rounding_model import (
    LARGEST,
    Double,
    U,
    choose,
    grain,
    noise,
    this_case,
    underflow,
    unknown_of,
)

from ulpcheck import language
from ulpcheck.screen.formulas import doubledouble as dd


def _equations():
    """For each named result of this path: its exact value, and what underflow may add."""
    return vars(this_case()).setdefault("equations", {})


def _rounded(value, multiple_of):
    low, high = magnitudes(value).bounds()  # These know that a square is not negative.
    require(max(-low, high) <= LARGEST, "an operation may overflow")
    lost = underflow() if multiple_of < -1074 and value.least_size() < 2.0**-1022 else exact(0)
    if low >= 0 or high <= 0 or (len(value.folded().terms) == 1 and not lost.terms):
        return Measured(value * (1 + noise()) + lost, multiple_of)
    name = within(value.size() * (1 + 2 * U) + lost.size())
    _equations()[unknown_of(name)] = value, lost
    return Measured(name, multiple_of)


@cache
def _magnitude(unknown):
    return Unknown(0, unknown.high) if unknown.low < 0 else unknown


def magnitudes(value):
    """With each unknown replaced by its magnitude. A term whose sign that may change is a ball."""
    total = exact(0)
    for monomial, c in value.folded().terms.items():
        is_signed = any(unknown.low < 0 and power % 2 for unknown, power in monomial)
        powers = {}
        for unknown, power in monomial:
            powers[_magnitude(unknown)] = powers.get(_magnitude(unknown), 0) + power
        total += Polynomial({frozenset(powers.items()): up_to(c) if is_signed else c})
    return total


class Measured(Double):
    remainder_with = None  # For a quotient or a root: its cofactor, and what their product nears.

    def __init__(self, value, multiple_of=-1074):
        super().__init__(value)
        self.least_grain = max(grain(self), multiple_of)
        self.at_least, self.at_most = self.value.bounds()  # Comparisons narrow these.

    def __neg__(self):
        negated = Measured(-self.value, self.least_grain)
        negated.remainder_with = self.remainder_with and (*self.remainder_with, self)
        return negated

    def __add__(self, other):
        if not exact(other).terms:
            return self
        return _rounded(self.value + other, min(grain(self), grain(other)))

    def __mul__(self, other):
        multiple_of = grain(self) + grain(other)
        if not (isinstance(other, Power) or (_is_number(other) and math.frexp(other)[0] == 0.5)):
            return _rounded(self.value * other, multiple_of)
        product = self.value * other
        require(product.size() <= LARGEST, "an operation may overflow")
        require(multiple_of >= -1074 or product.least_size() >= 2.0**-1022, "it may underflow")
        return Measured(product, multiple_of)

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other):
        least = grain(self) - math.frexp(float(exact(other).size()))[1]
        quotient = _rounded(self.value * inverse(exact(other)), least - 53)
        quotient.remainder_with = other, self.value
        return quotient

    def __abs__(self):
        low, high = self.value.bounds()
        if low >= 0 or high <= 0:
            return self if low >= 0 else -self
        ((monomial, c),) = self.value.folded().terms.items()
        require(c > 0 or c < 0, "a magnitude is not known")
        sizes = frozenset((_magnitude(unknown), power) for unknown, power in monomial)
        return Measured(Polynomial({sizes: abs(c)}), self.least_grain)

    def _note(self, is_above, other):
        if _is_number(other) and is_above:
            self.at_least = max(self.at_least, arb(float(other)))
        elif _is_number(other):
            self.at_most = min(self.at_most, arb(float(other)))
        return is_above

    def __lt__(self, other):
        return not self._note(not Double.__lt__(self, other), other)

    def __gt__(self, other):
        return self._note(Double.__lt__(-self, -other), other)


def _is_number(value):
    return not isinstance(value, Double)


class Power(Measured):
    """Of two."""


class _Whole:
    def __init__(self, low, high):
        self.low, self.high, self._power = low, high, None

    def power(self):
        """2 to this, as an unknown. Its range is that of the time when it was first needed."""
        self._power = self._power or between(power_of_two(self.low), power_of_two(self.high))
        return self._power


class Scale(Double):
    def __init__(self, weights, constant=0):
        self.weights = {whole: weight for whole, weight in weights.items() if weight}
        self.constant = int(constant)

    def ends(self):
        parts = [sorted((n * whole.low, n * whole.high)) for whole, n in self.weights.items()]
        return [self.constant + sum(part[end] for part in parts) for end in (0, 1)]

    def power(self):
        total = exact(power_of_two(self.constant))
        for whole, n in self.weights.items():
            total = total * whole.power() ** n if n > 0 else total / whole.power() ** -n
        return total

    def __add__(self, other):
        other = as_scale(other)
        wholes = {**self.weights, **other.weights}
        weights = {w: self.weights.get(w, 0) + other.weights.get(w, 0) for w in wholes}
        return Scale(weights, self.constant + other.constant)

    def __mul__(self, n):
        return Scale({whole: n * w for whole, w in self.weights.items()}, self.constant * n)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self):
        return self * -1

    def __abs__(self):
        return any_scale(0, max(map(abs, self.ends())))

    def __and__(self, one):
        require(one == 1 and not any(n & 1 for n in self.weights.values()), "an unknown parity")
        return self.constant & 1

    def __rshift__(self, one):
        even = self - (self & one)
        return Scale({whole: n >> 1 for whole, n in even.weights.items()}, even.constant >> 1)

    def __lt__(self, other):
        gap = self - other
        low, high = gap.ends()
        if high < 0 or low >= 0:
            return high < 0
        outcome = choose(True, False)
        if len(gap.weights) == 1:
            bounded = gap + 1 if outcome else -gap  # It is at most 0.
            ((whole, n),) = bounded.weights.items()
            if n > 0:
                whole.high = -bounded.constant // n
            else:
                whole.low = -(bounded.constant // n)
        return outcome

    def __ge__(self, other):
        return not self < other

    def __eq__(self, other):
        return self >= other and not self > other

    __hash__ = None


def any_scale(low, high):
    return Scale({_Whole(int(low), int(high)): 1})


def as_scale(value):
    return value if isinstance(value, Scale) else Scale({}, value)


def _power_of_two(scale):
    low, high = scale.ends()
    require(low >= -1022 and high <= 1023, "a power of two is out of range")
    return Power(scale.power(), low)


def _fma(a, b, c):
    total, multiple_of = exact(a) * b + c, min(grain(a) + grain(b), grain(c))
    cofactor, target, *negated = getattr(a, "remainder_with", None) or (None, None)
    is_product = negated and b is (negated[0] if cofactor is None else cofactor)
    if is_product and not (target - c).terms:
        return Measured(total, multiple_of)
    return _rounded(total, multiple_of) if total.terms else total.constant()


def _in_two(total, multiple_of):
    require(multiple_of >= -1074, "an error may underflow")
    low = within(total.size() * U)
    return Measured(total - low, multiple_of), Measured(low, multiple_of)


def _sqrt(x):
    root = Measured(rounding_model.root_of(x).value)
    root.remainder_with = None, x.value
    return root


MODELS = {
    language.fma: _fma,
    language.sqrt: _sqrt,
    language.isnan: lambda x: False,
    dd.two_sum: lambda a, b: _in_two(exact(a) + b, min(grain(a), grain(b))),
    dd.two_product: lambda a, b: _in_two(exact(a) * b, grain(a) + grain(b)),
    dd.power_of_two: _power_of_two,
}


def share_of_radius(error, radius):
    """A bound on |error| / radius. A named result is written out where the radius lacks it."""
    funds = magnitudes(radius)

    def is_covered(monomial, c):
        try:
            return share_used(magnitudes(Polynomial({monomial: c})), funds) < 1
        except Unproved:
            return False

    measured = {unknown for monomial in funds.terms for unknown, _ in monomial}
    for name, (value, lost) in reversed(_equations().items()):
        # A rounding error is at most U of the result, and also of the exact value.
        own = Polynomial({frozenset({(name, 1)}): arb(1)})
        written = value + (own if _magnitude(name) in measured else value) * noise() + lost
        for monomial, c in list(error.terms.items()):
            if (name, 1) in monomial and not is_covered(monomial, c):
                # Only the leading bits of the coefficient are meant to cancel.
                short = arb(float(f"{float(c):.9g}")) if _magnitude(name) in measured else c
                rest = Polynomial({monomial: c - short} if short is not c else {})
                others = Polynomial({monomial - {(name, 1)}: short})
                error = error.where(lambda m, at=monomial: m != at) + rest + others * written
    return share_used(magnitudes(error), funds)
