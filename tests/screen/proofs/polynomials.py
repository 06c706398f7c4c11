"""Exact quantities, as polynomials in bounded unknowns with FLINT's balls for coefficients.

A ball stands for some value within it, which may differ from input to input. Powers may be
negative. Every bound here holds for all values of the unknowns, or `Unproved` is raised.
"""

from fractions import Fraction
from functools import cached_property, lru_cache

import numpy as np
from flint import arb, fmpq

ONE = frozenset()  # A monomial is a set of (unknown, power).


class Unproved(AssertionError):
    pass


def require(condition, what):
    if not condition:
        raise Unproved(what)


def ball(number):
    if isinstance(number, Fraction):
        return arb(fmpq(number.numerator, number.denominator))
    return arb(number.item() if isinstance(number, np.generic) else number)


def power_of_two(exponent):
    return arb(2) ** exponent


def up_to(size):
    """The ball of all numbers of at most this size."""
    return arb(0, abs(ball(size)).upper())


class Unknown:
    """Either never negative, or within ±high. `noise` marks a rounding error."""

    def __init__(self, low, high, noise=False):
        self.low, self.high, self.noise = ball(low).lower(), ball(high).upper(), noise


def between(low, high):
    assert low >= 0
    return Polynomial({frozenset({(Unknown(low, high), 1)}): arb(1)})


def within(size, noise=False):
    return Polynomial({frozenset({(Unknown(-ball(size), size, noise), 1)}): arb(1)})


def times(first, second, sign=1):
    """The product of two monomials, or with a sign of -1 their quotient."""
    if not second:
        return first
    powers = dict(first)
    for unknown, power in second:
        powers[unknown] = powers.get(unknown, 0) + sign * power
    return frozenset(item for item in powers.items() if item[1])


@lru_cache(maxsize=1 << 14)
def span(monomial):
    """Its least and greatest value, or None if it has no bound."""
    low, high, signed = arb(1), arb(1), False
    for unknown, power in monomial:
        if power < 0 and unknown.low <= 0:
            return None
        signed = signed or unknown.low < 0
        ends = (unknown.low, unknown.high) if power > 0 else (unknown.high, unknown.low)
        low, high = low * ends[0] ** power, high * ends[1] ** power
    return (-high.upper() if signed else low.lower()), high.upper()


@lru_cache(maxsize=1 << 14)
def noise_in(monomial):
    return frozenset(item for item in monomial if item[0].noise)


def exact(value):
    """A number, a ball or a double of the rounding model, as a polynomial."""
    value = getattr(value, "value", value)
    return value if isinstance(value, Polynomial) else Polynomial({ONE: ball(value)})


def _gathered(terms):
    total = {}
    for monomial, coefficient in terms:
        total[monomial] = total[monomial] + coefficient if monomial in total else coefficient
    return Polynomial(total)


class Polynomial:
    __array_ufunc__ = None  # So that NumPy's scalars leave mixed operations to this class.

    def __init__(self, terms):
        self.terms = {monomial: c for monomial, c in terms.items() if not c.is_zero()}

    def __add__(self, other):
        return _gathered([*self.terms.items(), *exact(other).terms.items()])

    def __mul__(self, other):
        right = exact(other).terms.items()
        return _gathered((times(m, n), c * d) for m, c in self.terms.items() for n, d in right)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self):
        return Polynomial({monomial: -c for monomial, c in self.terms.items()})

    def __sub__(self, other):
        return self + -exact(other)

    def __rsub__(self, other):
        return -self + other

    def __pow__(self, count):
        return self * self ** (count - 1) if count else exact(1)

    def __truediv__(self, other):
        """By a single term."""
        ((divisor, size),) = exact(other).terms.items()
        return Polynomial({times(m, divisor, -1): c / size for m, c in self.terms.items()})

    def __rtruediv__(self, other):
        return exact(other) / self

    def constant(self):
        """Its value as a ball, or None if it has unknowns."""
        return self.terms.get(ONE, arb(0)) if self.terms.keys() <= {ONE} else None

    def where(self, test):
        return Polynomial({m: c for m, c in self.terms.items() if test(m)})

    def middle(self):
        return Polynomial({monomial: c.mid() for monomial, c in self.terms.items()})

    def named(self):
        """With an unknown for each ball's radius, so that it cancels when subtracted again."""
        spread = (
            Polynomial({m: arb(1)}) * within(c.rad(), noise=True)
            for m, c in self.terms.items()
            if not c.is_exact()
        )
        return sum(spread, self.middle())

    def folded(self, order=1):
        """With every product of `order` rounding errors or more moved into the balls."""

        def fold(monomial, coefficient):
            noise = noise_in(monomial)
            if sum(power for _, power in noise) < order:
                return monomial, coefficient
            return monomial - noise, coefficient * up_to(span(noise)[1])

        return _gathered(fold(*term) for term in self.terms.items())

    def substituted(self, values):
        """`values` maps each of its unknowns to a polynomial."""
        total = exact(0)
        for monomial, coefficient in self.terms.items():
            term = exact(coefficient)
            for unknown, power in monomial:
                term *= (
                    values[unknown] ** power if power > 0 else inverse(values[unknown]) ** -power
                )
            total += term
        return total

    def bounds(self):
        """Its least and greatest value."""
        return self._bounds

    @cached_property
    def _bounds(self):
        folded = self.folded()
        low, high = folded._term_by_term()
        if low < 0 < high and len(folded.terms) > 1:
            # Over wide ranges, the leading term may still outweigh the others at each point.
            lead = folded.lead() if folded.middle().terms else exact(1)
            share = folded / lead
            if all(map(span, share.terms)) and (least := share._term_by_term()[0]) > 0:
                inner = (lead * least)._term_by_term()
                return inner[0] if inner[0] >= 0 else low, inner[1] if inner[1] <= 0 else high
        return low, high

    def _term_by_term(self):
        low = high = arb(0)
        for monomial, c in self.terms.items():
            require(span(monomial), "a divisor may be zero")
            corners = [end * side for end in span(monomial) for side in (c.lower(), c.upper())]
            low += min(corner.lower() for corner in corners)
            high += max(corner.upper() for corner in corners)
        require(low.is_finite() and high.is_finite(), "a coefficient is not finite")
        return low.lower(), high.upper()

    def size(self):
        """A bound on its magnitude."""
        return max(map(abs, self.bounds()))

    def least_size(self):
        low, high = self.bounds()
        return max(low, -high, arb(0))

    def lead(self):
        """The term that can be largest, rounding errors aside."""
        terms = self.where(lambda monomial: not noise_in(monomial)).middle().terms.items()
        return Polynomial(dict([max(terms, key=lambda t: (abs(t[1]) * span(t[0])[1]).upper())]))


def polynomial(x, coefficients):
    """With the constant term first."""
    total = exact(0)
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def off_by(relative):
    """The factor of a value that has at most this relative error."""
    return 1 + up_to(relative)


_reciprocals = {}


def inverse(value):
    """1 / value. A sum gets an unknown of its own, which is the same whenever that sum recurs."""
    lead = value.lead()
    error = (value - lead) / lead
    if error.where(lambda monomial: span(monomial) is None).terms or error.size() > 2.0**-20:
        key = frozenset((m, float(c)) for m, c in value.terms.items() if not noise_in(m))
        lead = Polynomial({monomial: arb(c) for monomial, c in key})
        if key not in _reciprocals:
            require(lead.bounds()[0] > 0, "a divisor may not be positive")
            _reciprocals[key] = between(1 / lead.size(), 1 / lead.least_size())
        slip = up_to((value - lead).size() / lead.least_size())
        return _reciprocals[key] * (1 / (1 + slip))
    return (1 / off_by(error.size())) / lead


def miss(value, truth):
    """(relative, absolute), with |value - truth| <= relative |truth| + |absolute|.

    `absolute` is a polynomial. It has the terms that do not shrink along with the truth.
    """
    lead, error = truth.lead(), exact(value) - truth
    (unit,) = lead.terms

    def under(limit):
        def test(monomial):
            ratio = span(times(monomial, unit, -1))
            return bool(ratio) and ratio[1] * abs(source.terms[monomial]) < limit * scale

        return test

    scale, source = abs(lead.terms[unit]), truth
    main = truth.where(under(2))
    aside = truth.where(lambda monomial: monomial not in main.terms)
    least, source = (main / lead).bounds()[0], error
    require(least > 0, "the true value cancels")
    small = error.where(under(2.0**-30))
    # A rounding error multiplies a whole sum, in which terms of opposite signs offset each other.
    groups = {}
    for monomial, c in (small / lead).terms.items():
        groups.setdefault(noise_in(monomial), {})[monomial - noise_in(monomial)] = c
    sizes = (span(noise)[1] * Polynomial(terms).size() for noise, terms in groups.items())
    relative = (sum(sizes, arb(0)) / least).upper()
    absolute = error.where(lambda monomial: monomial not in small.terms) + aside * relative
    return relative, Polynomial({m: up_to(c) for m, c in absolute.folded().terms.items()})


def relative_miss(value, truth):
    """A bound on |value / truth - 1|."""
    relative, absolute = miss(value, truth)
    if absolute.terms:
        lead = truth.lead()
        least = (truth / lead).bounds()[0]
        require(least > 0, "the true value cancels")
        relative += (absolute / lead).size() / least
    return relative.upper()


def share_used(error, allowed):
    """A bound on |error| / allowed. Each term of the error is charged to one that is allowed."""
    terms = allowed.folded().terms
    funds = {m: c.lower() for m, c in terms.items() if c > 0 and span(m)[0] >= 0}
    debts = [*error.folded().terms.items(), *(t for t in terms.items() if t[0] not in funds)]
    used = dict.fromkeys(funds, arb(0))
    for monomial, c in debts:
        ratios = {fund: span(times(monomial, fund, -1)) for fund in funds}
        shares = {f: (abs(c) * r[1] / funds[f]).upper() for f, r in ratios.items() if r}
        require(shares, "the radius has no term for a part of the error")
        fund = min(shares, key=shares.get)
        used[fund] += shares[fund]
    return max((share.upper() for share in used.values()), default=arb(0))
