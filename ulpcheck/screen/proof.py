"""A definition over a whole piece, and the row that this proves.

The definition runs once, on a ball that stands for every input of the piece. That gives a Taylor
model, whose economised polynomial is the fit, and whose distance from it is the radius.
"""

import math
import sys
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeAlias

from flint import arb, arb_poly, fmpq, fmpq_poly

from ulpcheck.balls.real import Real
from ulpcheck.balls.taylor import Arb, Model, binary_exponent
from ulpcheck.balls.working import Unsettled, Working
from ulpcheck.screen import polynomials
from ulpcheck.screen.formulas.estimate import HUGE_SCALE, SATURATING_SCALE, TINY_SCALE
from ulpcheck.screen.pieces import CONSTANT, LINE, PLATEAU, POLYNOMIAL, TERMS, Tier

Row: TypeAlias = list[float]

_PLATEAU_BITS = 22  # A value this close to a lead is fitted as the lead and a rest.
_LEAD_BITS = 8  # A constant lead that is found by its value has at most this many bits.
_INWARD = 2.0**-10  # How far into a piece to look for a plateau that starts at its end.


def _power(exponent: int) -> Arb:
    return arb((1, exponent))


def _rational(value: float) -> Any:
    return fmpq(*value.as_integer_ratio())


def _fraction(value: Any) -> Fraction:
    return Fraction(int(value.p), int(value.q))


def _as_polynomial(model: Model) -> Model:
    return arb_poly([model]) if type(model) is arb else model


def _sizes(value: Real) -> tuple[Arb, Arb]:
    """The least and the greatest magnitude."""
    low, high = value.bounds()
    return max(low, -high, arb(0)), max(-low, high)


def nearby_leads(value: Arb, at: float, x: Real) -> list[Real]:
    """A power of two times x, and a short constant, where the value at x = `at` is that close."""
    exponent = binary_exponent(value.mid())
    if not abs(exponent) < 4000:
        return []
    size, (fraction, shift) = float(value * _power(-int(exponent))), math.frexp(at)
    leads, unit, tolerance = [], 1 << (_LEAD_BITS - 1), 2.0**-_PLATEAU_BITS
    ratio = size / fraction
    doublings = round(math.log2(abs(ratio)))
    if abs(abs(ratio) / 2**doublings - 1) <= tolerance:
        slope = fmpq(2) ** (doublings + int(exponent) - shift)
        leads.append(Real(x.lead * (slope if ratio > 0 else -slope)))
    if abs(round(size * unit) / unit / size - 1) <= tolerance:
        leads.append(Real(fmpq(round(size * unit), unit) * fmpq(2) ** int(exponent)))
    return leads


@dataclass(frozen=True)
class Piece:
    """`size` consecutive floats of one binade. x = middle + half * t.

    Directed rounding gives finite results for values that overflow, and their errors count. With
    `past_overflow`, the fit therefore goes on up to where any such error saturates.
    """

    tier: Tier
    start: int
    size: int
    past_overflow: bool = False

    @cached_property
    def middle(self) -> float:
        return float(self.tier.format.value(self.start + self.size // 2))

    @cached_property
    def half(self) -> float:
        return self.middle - float(self.tier.format.value(self.start))

    @cached_property
    def x(self) -> Real:
        x = Real(fmpq_poly([_rational(self.middle), _rational(self.half)]))
        x.is_argument = True
        return x

    @property
    def order(self) -> int:
        """The terms of a Taylor model: enough that economising, not cutting, limits the fit."""
        return self.tier.degree * 7 // 4 + 2

    def working(self) -> Working:
        return Working(self.order, 1 - fmpq(2, self.size))

    def holds(self, point: float) -> bool:
        return 0 <= (point - (self.middle - self.half)) / self.half < 2

    def row(self, y: Real) -> Row:
        """The row for these values. It raises `Unsettled` if the piece has to be split."""
        fmt = self.tier.format
        if y.is_zero():  # A zero that was computed may have either sign.
            return self.tier.row(CONSTANT, self.size, lead=0.0, radius=2.0**-1000)
        sign, (least, greatest) = y.sign(), _sizes(y)
        if greatest <= _power(fmt.emin - fmt.precision - 100):
            return self._out_of_range(sign, TINY_SCALE)
        if least >= _power(fmt.emax + (1026 if self.past_overflow else 2)):
            return self._out_of_range(sign, SATURATING_SCALE if self.past_overflow else HUGE_SCALE)
        if not greatest <= least * _power(24 if self.tier.is_wide else 7):
            raise Unsettled("rounding errors at the large end would swamp the small end")
        exponent = int(binary_exponent(least))
        scale = exponent if abs(exponent) > 300 else 0
        if y.is_exact() and (terms := self._exact_terms(y, scale)):
            return self._exact_row(terms, scale)
        model = _as_polynomial(y.model())
        own = [Real(y.lead)] if y.lead and y.rest is not None and y.growth is None else []
        for lead in own + nearby_leads(model[0], self.middle, self.x):
            rest = y - lead
            if _sizes(rest)[1] * _power(_PLATEAU_BITS) <= least:
                terms = self._exact_terms(lead, scale)
                if 0 < len(terms) <= 2 and (row := self._beside(terms, rest, least, scale)):
                    return row
        row = self._polynomial(POLYNOMIAL, model, least * _power(-self.tier.accuracy), scale)
        if self.size * _INWARD > 2 and any(self._starts_plateau(model, end) for end in (-1, 1)):
            raise Unsettled("a plain polynomial would lose the side of a lead on many inputs")
        return row

    def _out_of_range(self, sign: int, scale: int) -> Row:
        return self.tier.row(CONSTANT, self.size, lead=sign * 1.5, radius=2.0**-80, scale=scale)

    def _exact_terms(self, exact: Real, scale: int) -> list[float]:
        """The terms of a polynomial that doubles evaluate with no rounding; else none."""
        terms = [_fraction(term) / Fraction(2) ** scale for term in fmpq_poly(exact.lead).coeffs()]
        fits = len(terms) <= self.tier.degree + 1
        if fits and polynomials.is_exact_in_doubles(terms, Fraction(2, self.size)):
            return [float(term) for term in terms]
        return []

    def _exact_row(self, terms: list[float], scale: int) -> Row:
        if len(terms) <= 2:
            return self._line(terms, 0.0, scale)
        if self.tier.is_wide and not polynomials.is_level(terms):
            raise Unsettled("the first term is too small to set the grid")
        row = self.tier.row(POLYNOMIAL, self.size, scale=scale)
        row[TERMS : TERMS + len(terms)] = terms
        return row

    def _line(self, terms: list[float], radius: float, scale: int) -> Row:
        kind, slope = (LINE, terms[1]) if len(terms) > 1 else (CONSTANT, 0.0)
        return self.tier.row(
            kind, self.size, lead=terms[0], slope=slope, radius=radius, scale=scale
        )

    def _beside(self, lead: list[float], rest: Real, least: Arb, scale: int) -> Row | None:
        """A row that keeps the lead exact, so that the side of it is known."""
        (lowest, highest), (least_rest, largest) = rest.signs(), _sizes(rest)
        # A rest this faint shows only by its sign.
        if largest * _power(self.tier.format.precision + 26) <= least:
            bound = float(max(2 * largest, least * _power(-400)) * _power(-scale))
            if lowest != highest:
                if self.size > self.tier.least_piece and rest.rest is None:
                    raise Unsettled("an exact rest changes sign")
                return self._line(lead, bound, scale)
            row = self._line(lead, bound / 2 * (1 - 2.0**-40), scale)
            row[TERMS] = lowest * bound / 2
            return row
        if lowest != highest:
            return None
        allowed = min((least * _power(-self.tier.accuracy)).lower(), (least_rest / 64).lower())
        row = self._polynomial(PLATEAU, _as_polynomial(rest.model()), allowed, scale)
        return [PLATEAU, *self._line(lead, 0.0, scale)[1:4], *row[4:]]

    def _polynomial(self, kind: int, model: Model, allowed: Arb, scale: int) -> Row:
        if not model[0].rad() < allowed:
            raise Unsettled("the series converges too slowly")
        if scale:
            model, allowed = model * _power(-scale), allowed * _power(-scale)
        terms = polynomials.economised(model, self.tier.degree, self.order)
        doubles = [float(term) for term in terms]
        if self.tier.is_wide:
            doubles += [float(term - high) for term, high in zip(terms, doubles, strict=True)]
        radius = self.radius(kind, doubles, model)
        if not radius <= allowed:
            raise Unsettled("the polynomial misses")
        row = self.tier.row(kind, self.size, radius=radius, scale=scale)
        row[TERMS:] = doubles
        return row

    def radius(self, kind: int, doubles: list[float], model: Model) -> float:
        """A bound on the error of a row's polynomial as it is evaluated, against the model."""
        count, wide = self.tier.degree + 1, self.tier.is_wide
        terms = [arb(high) for high in doubles[:count]]
        if wide:
            terms = [high + low for high, low in zip(terms, doubles[count:], strict=True)]
        is_compensated = wide and kind == POLYNOMIAL
        bound = polynomials.compensated_error if is_compensated else polynomials.rounding_error
        rounding = bound(doubles[:count])
        return (float(polynomials.distance(model, terms, self.order)) + rounding) * (1 + 2.0**-40)

    def _starts_plateau(self, model: Model, end: int) -> bool:
        """A curve that only crosses a lead, as 1/x does at 2, has left it a little way in."""
        inner = arb(end * (1 - _INWARD))
        at = self.middle + end * self.half  # The last binade ends at 2^1024, which overflows.
        at = math.copysign(min(abs(at), sys.float_info.max), at)
        for lead in nearby_leads(model(arb(end)), at, self.x):
            exact = _as_polynomial(lead.model())(inner)
            if abs(model(inner) - exact).mid() * _power(self.tier.accuracy - 12) <= abs(exact):
                return True
        return False
