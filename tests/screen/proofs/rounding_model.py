"""Runs the text of a helper on doubles that are unknown, with an unknown for each rounding error.

An operation gives its exact result times 1 + e, for some |e| <= 2^-53, plus 2^-1075 where it may
underflow. These facts about rounding to nearest are used too, and not derived:

- A multiple of 2^k that is at most 2^(k+53) in size is a double. So is a double's distance from
  the nearest integer.
- two_sum and two_product are exact, and so is fast_two_sum when |a| >= |b| (Knuth, Dekker).
- Otherwise fast_two_sum is off by under 2^-52 |b|, and its low part is under 2^-51 of its sum.

A branch that the ranges leave open is taken both ways, in separate runs.
"""

import math
from contextvars import ContextVar
from functools import cached_property, wraps
from types import FunctionType
from unittest.mock import patch

import flint
import numpy as np
from screen.proofs.polynomials import (
    Polynomial,
    between,
    exact,
    inverse,
    off_by,
    power_of_two,
    require,
    span,
    up_to,
    within,
)

from ulpcheck import language
from ulpcheck.language.subroutines import Subroutine
from ulpcheck.screen.formulas import doubledouble as dd
from ulpcheck.screen.formulas import elementary, periodic

U = 2.0**-53
LARGEST = np.finfo(float).max
_MANY_TERMS = 60

_case = ContextVar("case")


class Case:
    """One path through the choices of a proof."""

    def __init__(self, trail):
        self.trail, self.counts = trail, []
        self.integers = []  # Each that a value was rounded to, in order.
        self.unequal = False  # Set where the proof takes the cases of equality separately.


def this_case():
    return _case.get()


def choose(*options):
    case = this_case()
    if len(case.counts) == len(case.trail):
        case.trail.append(0)
    case.counts.append(len(options))
    return options[case.trail[len(case.counts) - 1]]


def worst_case(proof):
    """Runs a proof along every path through its choices, and gives its largest result."""

    @wraps(proof)
    def run_all(*args):
        trail, results = [], []
        while True:
            token = _case.set(case := Case(trail))
            try:
                with flint.ctx.workprec(400):
                    results.append(proof(*args))
            finally:
                _case.reset(token)
            while trail and trail[-1] + 1 == case.counts[len(trail) - 1]:
                trail.pop()
            if not trail:
                return results[0] if len(results) == 1 else max(results)
            trail[-1] += 1

    return run_all


def noise(size=U):
    return within(size, noise=True)


def underflow():
    return noise(power_of_two(-1075))


def grain(x):
    """k such that the double is a multiple of 2^k."""
    if not isinstance(x, Double):
        top, bottom = float(x).as_integer_ratio()
        return (top & -top).bit_length() - bottom.bit_length() if top else 2000
    if x.least_grain is None:
        least = x.value.least_size()
        x.least_grain = (
            math.frexp(float(least) * (1 - 4 * U))[1] - 53 if least > 2.0**-1000 else -1074
        )
    return x.least_grain


def double(value, multiple_of=None):
    """A value that is known to be a double, and perhaps a multiple of 2^`multiple_of`."""
    constant = exact(value).constant()
    if constant is not None and constant == float(constant):
        return np.float64(float(constant))
    return Double(exact(value), multiple_of)


def rounded(value, multiple_of=-3000):
    value = _shortened(value)
    low, high = value.bounds()
    require(max(-low, high) <= LARGEST, "an operation may overflow")
    if not value.terms or (
        multiple_of >= -1074 and max(-low, high) <= power_of_two(multiple_of + 53)
    ):
        return double(value, multiple_of)
    if _is_rest(value):
        return double(value)
    if 2.0**52 <= low <= high <= 2.0**53:
        return nearest(value)
    result = value * (1 + noise())
    if multiple_of < -1074 and value.least_size() < 2.0**-1022:
        result += underflow()
    return Double(_shortened(result))


def _shortened(value):
    return value.folded(2) if len(value.terms) > _MANY_TERMS else value


def _is_rest(value):
    """Whether it is a double's distance from an integer, perhaps doubled or halved."""
    if len(value.terms) != 1:
        return False
    ((monomial, c),) = value.terms.items()
    is_rest = [power == 1 and hasattr(unknown, "is_rest") for unknown, power in monomial]
    return is_rest == [True] and any(abs(c) == size for size in (0.5, 1, 2))


def nearest(value, is_double=False):
    """The nearest integer: found where the ranges tell, and else named by its distance."""
    whole = value.where(
        lambda m: (
            len(m) == 1
            and all(power == 1 and hasattr(unknown, "is_whole") for unknown, power in m)
            and value.terms[m].is_integer()
        )
    )
    low, high = (value - whole).bounds()
    first, last = (low - 0.5).lower().ceil(), (high + 0.5).upper().floor()
    if first == last or (low == high and last - first == 1):
        integer = whole + (first if first == last else choose(first, last))
    else:
        doubt = (value - value.middle()).size()
        rest = within(0.5 + doubt)
        if is_double and doubt == 0:
            unknown_of(rest).is_rest = True
        integer = value.middle() - rest
    this_case().integers.append(result := double(integer, 0))
    return result


def unknown_of(value):
    (((unknown, _),),) = value.terms
    return unknown


def whole_number(low, high):
    value = between(low, high)
    unknown_of(value).is_whole = True
    return value


def residue(integer, modulus=4):
    """Any one: the text may then use the integer only modulo this."""
    if not isinstance(integer, Double):
        return int(integer) % modulus
    if integer.residue is None:
        integer.residue = choose(*range(modulus))
    return integer.residue


class Double:
    """A double that depends on the input. Other doubles stay NumPy's own."""

    __array_ufunc__ = None

    def __init__(self, value, least_grain=None):
        self.value, self.least_grain = exact(value), least_grain
        self.residue = None
        self.high = self.bound = None  # For a pair's low part: the high one, and their ratio.

    def __neg__(self):
        return Double(-self.value, self.least_grain)

    def __add__(self, other):
        if not exact(other).terms:
            return self
        return rounded(self.value + other, min(grain(self), grain(other)))

    def __sub__(self, other):
        return self + -other

    def __rsub__(self, other):
        return -self + other

    def __mul__(self, other):
        product = self.value * other
        if isinstance(other, Double) or abs(math.frexp(other)[0]) not in (0, 0.5):
            return rounded(product, grain(self) + grain(other))
        require(product.size() <= LARGEST, "an operation may overflow")
        if abs(other) < 1 and grain(self) + grain(other) < -1074:
            return Double(product + underflow())
        return double(product, grain(self) + grain(other))

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other):
        return rounded(self.value * inverse(exact(other)))

    def __rtruediv__(self, other):
        return rounded(inverse(self.value) * other)

    def __abs__(self):
        low, high = self.value.bounds()
        if low >= 0 or high <= 0:
            return self if low >= 0 else -self
        # For any sign s, |v| exceeds s v by at most twice the terms of s v that may be negative.
        value = (self.value if high >= -low else -self.value).folded()
        doubtful = value.where(lambda m: not (value.terms[m] > 0 and span(m)[0] >= 0))
        return Double(value + doubtful * up_to(2))

    def __lt__(self, other):
        low, high = (self.value - other).bounds()
        return high < 0 if high < 0 or low >= 0 else choose(True, False)

    def __gt__(self, other):
        return -self < -other

    def __eq__(self, other):
        low, high = (self.value - other).bounds()
        if low == high == 0:
            return True
        return not (low > 0 or high < 0 or this_case().unequal) and choose(True, False)

    def __ne__(self, other):
        return not self == other

    __hash__ = None

    @cached_property
    def sign(self):
        low, high = self.value.bounds()
        require(low > 0 or high < 0, "a sign is not known")
        return 1.0 if low > 0 else -1.0


def pair(total, low_bound=U, multiple_of=None):
    return split_in_two(_shortened(total), low_bound, multiple_of)


def split_in_two(total, low_bound, multiple_of=None):
    """Two doubles with this sum. The low one is at most `low_bound` of it."""
    low = Double(total * noise(low_bound), multiple_of)
    low.high, low.bound = Double(total - low.value, multiple_of), low_bound
    return low.high, low


def pair_sum(parts):
    return exact(parts[0]) + parts[1]


def is_normal_pair(parts, low_bound=4 * U):
    high, low = parts
    if isinstance(low, Double):
        return low.high is high and low.bound <= low_bound
    return low == 0 or (not isinstance(high, Double) and abs(low) <= low_bound * abs(high))


def _fma(a, b, c):
    product = exact(a) * b
    return rounded(product + c, min(grain(a) + grain(b), grain(c))) if product.terms else c


def _two_sum(a, b):
    if not (exact(a).terms and exact(b).terms):
        return a + b, np.float64(0)
    return pair(exact(a) + b, U, min(grain(a), grain(b)))


def _fast_two_sum(a, b):
    if not exact(a).terms or exact(b).size() <= exact(a).least_size():
        return _two_sum(a, b)
    return pair(exact(a) + exact(b) * (1 + noise(2 * U)), 4 * U)


def _two_product(a, b):
    product = exact(a) * b
    if not product.terms:
        return np.float64(0), np.float64(0)
    require(product.size() <= LARGEST, "an operation may overflow")
    if grain(a) + grain(b) >= -1074:
        return pair(product, U, grain(a) + grain(b))
    high, low = pair(product)
    return Double(high.value + underflow()), Double(low.value + underflow())


def root_of(x):
    """Of about the square of one term."""
    lead = x.value.lead()
    ((monomial, c),) = lead.terms.items()
    require(all(power % 2 == 0 for _, power in monomial), "a root is not a polynomial")
    root = Polynomial({frozenset((u, power // 2) for u, power in monomial): c.sqrt()})
    return rounded(root * off_by(((x.value - lead) / lead).size()).sqrt())


def _horner(x, coefficients):
    total = coefficients[0]
    for coefficient in coefficients[1:]:
        total = _fma(total, x, coefficient)
    return total


def _nearest_integer(x):
    require(x.value.size() < 2.0**51, "nearest_integer is out of range")
    integer = nearest(x.value, is_double=True)
    return integer, residue(integer)


# The language's primitives, the exact operations above, and the helpers that work on bits.
_MODELS = {
    language.fma: _fma,
    language.sqrt: root_of,
    language.horner: _horner,
    language.rint: lambda x: nearest(x.value, is_double=True),
    language.copysign: lambda x, y: (
        abs(x) * (y.sign if isinstance(y, Double) else np.copysign(1, y))
    ),
    dd.two_sum: _two_sum,
    dd.fast_two_sum: _fast_two_sum,
    dd.two_product: _two_product,
    elementary.nearest_integer: _nearest_integer,
    periodic.is_odd: lambda rounded: residue(rounded) % 2 == 1,
    periodic.flipped: lambda r, rounded: -r if residue(rounded) % 2 else r,
}


def _cast(kind):
    return lambda x: x if isinstance(x, Double) else kind(x)


_CASTS = {name: _cast(getattr(language, name)) for name in ("f64", "i32", "i64")}


def _has_unknowns(value):
    return isinstance(value, Double) or (
        isinstance(value, tuple) and any(map(_has_unknowns, value))
    )


def run(helper, *args, given=None):
    """Run a helper's text. `given` replaces helpers that it calls with what is proved of them."""
    models = _MODELS | (given or {})

    def text(callee, *args):
        python = callee.python
        names = python.__globals__ | _CASTS
        return FunctionType(python.__code__, names, closure=python.__closure__)(*args)

    def call(callee, *args):
        if not _has_unknowns(args):
            with patch.object(Subroutine, "__call__", Subroutine.run):
                return callee.run(*args)
        return models[callee](*args) if callee in models else text(callee, *args)

    with patch.object(Subroutine, "__call__", call), np.errstate(all="ignore"):
        return text(helper, *args) if _has_unknowns(args) else call(helper, *args)
