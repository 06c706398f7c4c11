"""Taylor models, and functions of them.

A model is a polynomial in t whose coefficients are balls. At each t in [-1, 1], the true value
lies in the polynomial's ball. Whatever is cut from a series is added to the constant's radius.
A plain ball is the model of a value that does not depend on t.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias

from flint import arb, arb_poly, arb_series, ctx

from ulpcheck.balls.working import Unsettled, working

Model: TypeAlias = Any  # An arb or an arb_poly.
Arb: TypeAlias = Any
Series: TypeAlias = Any
# For k >= 1, a bound on |f^(k)| / k! throughout an interval.
Majorant: TypeAlias = Callable[[int], Arb]

UNIT = arb(0, 1)
_ZERO, _ONE = arb(0), arb(1)
_BOUND_BITS = 30  # A bound needs few digits.
SPARE_BITS = 64  # A series may be cut off this far above the working precision's last place.


def around_zero(size: Arb) -> Arb:
    """The ball that holds every number no larger than `size` in magnitude."""
    return UNIT * size.abs_upper()


def product(a: Model, b: Model) -> Model:
    whole = a * b
    order = working().order
    if type(whole) is arb or whole.length() <= order:
        return whole
    return whole.truncate(order) + around_zero(whole.right_shift(order)(UNIT))


def bounds(model: Model) -> tuple[Arb, Arb]:
    """Exact numbers below and above every value."""
    if type(model) is not arb:
        slope = model.derivative()(UNIT)
        if slope > _ZERO:
            return model(-_ONE).lower(), model(_ONE).upper()
        if slope < _ZERO:
            return model(_ONE).lower(), model(-_ONE).upper()
        model = model(UNIT)
    if not model.is_finite():  # The ends of a NaN would compare as a zero's do.
        return arb.neg_inf(), arb.pos_inf()
    return model.lower(), model.upper()


def finite(ball: Arb) -> Arb:
    if not ball.is_finite():
        raise Unsettled("a value may be at a pole, or past the end of a domain")
    return ball


def binary_exponent(exact: Arb) -> float:
    """floor(log2 |x|) of an exact, finite number, clamped to what a double holds."""
    significand, exponent = exact.man_exp()
    if not significand:
        return -math.inf
    return float(max(-(1 << 1000), min(int(exponent) + significand.bit_length() - 1, 1 << 1000)))


def composed(terms: Sequence[Arb], inner: Series) -> Series:
    """The series with these terms about inner's constant, at `inner`."""
    rest = inner.coeffs()[1:]
    if len(rest) == 1:
        power, scaled = _ONE, []
        for term in terms:
            scaled.append(term * power)
            power *= rest[0]
        return arb_series(scaled, prec=inner.prec)
    return arb_series(list(terms), prec=inner.prec)(arb_series([0, *rest], prec=inner.prec))


@dataclass(frozen=True)
class Smooth:
    """A function as FLINT knows it: at a ball, and at a power series.

    Where it is not analytic, `series` must give terms that are not finite. Without `majorant`,
    the derivatives on an interval come from `series` at the ball that covers it.
    """

    point: Callable[[Arb], Arb]
    series: Callable[[Series], Series]
    majorant: Callable[[Arb, Arb], Majorant] | None = None

    def __call__(self, model: Model) -> Model:
        if type(model) is arb:
            return finite(self.point(model))
        if model.length() < 2:
            return finite(self.point(model[0]))
        try:
            result = self._on_piece(model)
        except (ValueError, ZeroDivisionError):  # FLINT's word for a series at a pole.
            raise Unsettled("a piece reaches a pole") from None
        finite(result(UNIT))
        return result

    def _on_piece(self, model: Model) -> Model:
        """f(p(t)) is its series in t, plus the next term's coefficient at some place in [-1, 1].

        The radius of p's constant enters through the largest |f'|.
        """
        order, precision = working().order, ctx.prec - SPARE_BITS
        terms = model.coeffs()
        constant = terms[0]
        majorant = self._majorant(*bounds(model), order)
        slope = finite(majorant(1))
        # Where the argument hardly moves, a few terms reach the working precision.
        spread = (model - constant)(UNIT).abs_upper()
        few = 3 + int(precision / max(-binary_exponent(spread), 1))
        remainder = _remainder(model, majorant, few) if few < order else None
        if remainder is not None and remainder * arb((1, precision)) < slope * spread:
            order = few
        else:
            remainder = _remainder(model, majorant, order)
        terms[0] = constant.mid()
        at_middle = self.series(arb_series(terms, prec=order)).coeffs()
        return arb_poly([self.point(terms[0]), *at_middle[1:]]) + around_zero(
            finite(remainder) + slope * constant.rad()
        )

    def _majorant(self, low: Arb, high: Arb, order: int) -> Majorant:
        if self.majorant:
            return self.majorant(low, high)
        terms = self.series(arb_series([low.union(high), 1], prec=order + 1))
        return lambda k: terms[k].abs_upper()


def _remainder(model: Model, majorant: Majorant, order: int) -> Arb:
    """A bound on the coefficient of s^order in f(p(t + s)), for every t in [-1, 1]."""
    with ctx.workprec(_BOUND_BITS):
        if model.length() == 2:
            return majorant(order) * model[1].abs_upper() ** order
        sizes = arb_poly([term.abs_upper() for term in model.coeffs()])
        shifted = sizes(arb_poly([1, 1])).coeffs()
        outer = arb_series([0, *map(majorant, range(1, order + 1))], prec=order + 1)
        return outer(arb_series([0, *shifted[1:]], prec=order + 1))[order].abs_upper()


def from_derivative(derivative: Callable[[Series], Series]) -> Callable[[Series], Series]:
    """A function's series but for its constant, which `Smooth` takes from `point`."""
    return lambda s: (derivative(s) * s.derivative()).integral()


@cache
def factorial(k: int) -> Arb:
    return arb(math.factorial(k))


def bounded_derivatives(size: Arb, rate: Arb = _ONE) -> Majorant:
    """For a function whose k-th derivative is at most size * rate^k."""
    return lambda k: size * rate**k / factorial(k)


def least_magnitude(low: Arb, high: Arb) -> Arb:
    """Of an interval that must not hold zero."""
    if low > _ZERO:
        return low
    if high < _ZERO:
        return -high
    raise Unsettled("a value may be zero")


def positive(low: Arb) -> Arb:
    if not low > _ZERO:
        raise Unsettled("a value may be past the end of a domain")
    return low


def _powers_of_inverse(low: Arb, high: Arb) -> Majorant:
    inverse = 1 / least_magnitude(low, high)
    return lambda k: inverse ** (k + 1)


INVERSE = Smooth(lambda x: 1 / x, arb_series.inv, _powers_of_inverse)
EXP = Smooth(arb.exp, arb_series.exp, lambda low, high: bounded_derivatives(high.exp()))
