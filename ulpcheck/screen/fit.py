"""Deriving a screen from a definition: each binade is halved until every piece has a model.

A model is checked at both ends of its piece and at points that it was not fitted to, and its
radius is several times the largest miss. That is evidence, not proof, so every run audits it.
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from ulpcheck.formats import floor_log2
from ulpcheck.functions import Definition
from ulpcheck.functions.model import SKIP
from ulpcheck.screen.enclosure import GUARD_BITS, Approximation, Ball, enclose, evaluate
from ulpcheck.screen.formulas.estimate import HUGE_SCALE, SATURATING_SCALE, TINY_SCALE
from ulpcheck.screen.interpolation import GRID, Interpolant, check_points, nodes
from ulpcheck.screen.pieces import (
    CONSTANT,
    LINE,
    PLATEAU,
    POLYNOMIAL,
    TERMS,
    Pieces,
    Tier,
)

Row = list[float]

_SAFETY = 4  # The radius, over the largest miss seen.
_PLATEAU_BITS = 22  # A value this close to a lead is fitted as the lead and a rest.
_LEAD_BITS = 8  # A constant lead has at most this many significant bits.
_MAX_TRIES = 8000  # For one binade. What is left over goes to mpmath.
_PROBE_AFTER = 63  # Tries without a model, after which a binade is tested for being hopeless.
_PROBE_DEPTH = 11


@dataclass(frozen=True)
class _Lead:
    """An exact leading term: constant + slope * x, with one of the two zero."""

    constant: Fraction = Fraction(0)
    slope: Fraction = Fraction(0)

    def at(self, x: float) -> Fraction:
        return self.slope * Fraction(x) if self.slope else self.constant


@dataclass(frozen=True)
class _Sample:
    x: float
    value: Fraction | float | None  # A float is NaN, infinite or zero; None is no single answer.
    exact: bool = False
    precision: int = 0  # At which an end settled.
    leads: tuple[_Lead, ...] = ()  # Those that an end lies on or beside.


def _nearby_leads(x: float, value: Fraction) -> tuple[_Lead, ...]:
    unit = Fraction(2) ** (floor_log2(value) + 1 - _LEAD_BITS)
    ratio = value / Fraction(x)
    power = Fraction(2) ** floor_log2(ratio * 3 / 2)
    line = _Lead(slope=power if ratio > 0 else -power)
    leads = (line, _Lead(constant=round(value / unit) * unit))
    return tuple(lead for lead in leads if _is_near(value, lead.at(x), _PLATEAU_BITS))


def _is_near(value: Fraction, lead: Fraction, bits: int) -> bool:
    return abs(value - lead) * (1 << bits) <= abs(lead)


def _scaled(value: Fraction, exponent: int) -> float:
    """value / 2^exponent."""
    top, bottom = value.as_integer_ratio()
    return (top << max(-exponent, 0)) / (bottom << max(exponent, 0))


class Fitter:
    """Fits the binades of one definition.

    Directed rounding gives finite results for values that overflow, and their errors count. With
    `past_overflow`, the fit therefore goes on up to where any such error saturates.
    """

    def __init__(
        self, definition: Definition, tier: Tier, past_overflow: bool, least_piece: int
    ) -> None:
        self.least_piece = least_piece
        self.definition = definition
        self.tier = tier
        fmt = tier.format
        self.floor = Fraction(2) ** (fmt.emin - fmt.precision - 100)
        self.ceiling = Fraction(2) ** (fmt.emax + (1026 if past_overflow else 2))
        self.huge_scale = SATURATING_SCALE if past_overflow else HUGE_SCALE
        self.faint_bits = fmt.precision + 26  # A rest below this shows only by its sign.
        self._ends: dict[int, _Sample] = {}
        self._bisected: dict[int, Pieces] = {}

    def fit_binade(self, first: int, size: int) -> Pieces:
        self._ends.clear()
        whole = self._whole_binade(first, size)
        if whole:
            return Pieces.of({first: whole})
        positive = self.tier.format.magnitude(first) if self.definition.parity else first
        if positive not in self._bisected:
            self._bisected[positive] = Pieces.of(self._bisect(positive, size))
        pieces = self._bisected[positive]
        return pieces if positive == first else pieces.mirrored(self.tier, self.definition.parity)

    def _whole_binade(self, first: int, size: int) -> Row | None:
        fmt = self.tier.format
        ends = fmt.value(first), fmt.value(first + size - 1)
        if fmt.is_nan(first):
            answers = {repr(self._sample(end, self.tier.precisions[0]).value) for end in ends}
            if answers == {"nan"}:
                return self.tier.row(CONSTANT, size, lead=math.nan)
            return self.tier.unknown_row(size)
        if not (ends[0] and fmt.is_finite(first)):
            return self._lone(self._sample(ends[0], self.tier.precisions[0]))
        return None

    def _lone(self, sample: _Sample) -> Row:
        """The row of a zero or an infinity. Under ftz, every subnormal asks for the first."""
        value = sample.value
        if isinstance(value, float):
            return self.tier.row(CONSTANT, 1, lead=value)
        if not value or not sample.exact or abs(floor_log2(value)) > 300 or value != float(value):
            return self.tier.unknown_row(1)
        return self.tier.row(CONSTANT, 1, lead=float(value))

    def _bisect(self, first: int, whole_size: int) -> dict[int, Row]:
        rows: dict[int, Row] = {}
        waiting = deque([(first, whole_size)])
        tries = 0
        while waiting:
            start, size = waiting.popleft()
            tries += 1
            if tries == _PROBE_AFTER and not rows and self._is_hopeless(first, whole_size):
                return {first: self.tier.unknown_row(whole_size)}
            if size < self.least_piece or tries > _MAX_TRIES:
                rows[start] = self.tier.unknown_row(size)
            elif row := self._model(start, size):
                rows[start] = row
            else:
                waiting += [(start, size // 2), (start + size // 2, size // 2)]
        return rows

    def _is_hopeless(self, first: int, size: int) -> bool:
        """Whether even short pieces fail all over, as for a sine at 1e20."""
        short = max(size >> _PROBE_DEPTH, self.least_piece)
        places = (first + (size // short * seventh // 7) * short for seventh in range(1, 7))
        return not any(self._model(start, short) for start in places)

    def _end(self, pattern: int) -> _Sample:
        """The value at a piece's end, at a precision that also shows its rest beside any lead."""
        if pattern not in self._ends:
            self._ends[pattern] = self._settle(self.tier.format.value(pattern))
        return self._ends[pattern]

    def _settle(self, x: float) -> _Sample:
        sample = _Sample(x, None)
        for precision, known in enclose(self.definition, [x], self.tier.precisions):
            if not isinstance(known, Ball):
                return _Sample(x, known if isinstance(known, float) else None, True, precision)
            value, radius = known.center, known.radius
            if not value:
                return _Sample(x, value, False, precision)
            if radius * (1 << (self.tier.accuracy + 8)) > abs(value):
                continue
            if not self.floor < abs(value) < self.ceiling:
                return _Sample(x, value, False, precision)
            leads = _nearby_leads(x, value)
            sample = _Sample(x, value, not radius, precision, leads)
            if all(radius * (1 << 16) <= abs(value - lead.at(x)) for lead in leads):
                break
        return sample

    def _sample(self, x: float, precision: int) -> _Sample:
        known = evaluate(self.definition, [x], precision + GUARD_BITS)
        if isinstance(known, Approximation):
            return _Sample(x, known.lead + known.rest if known.lead else known.rest)
        if isinstance(known, Ball):
            return _Sample(x, known.center, exact=True)
        return _Sample(x, known if isinstance(known, float) else None, exact=known is not SKIP)

    def _model(self, start: int, size: int) -> Row | None:
        """A row for this piece, or None if it has to be split."""
        fmt = self.tier.format
        first, middle = fmt.value(start), fmt.value(start + size // 2)
        half = middle - first
        if any(0 <= (point - first) / half < 2 for point in self.definition.breaks):
            return None
        ends = self._end(start), self._end(start + size - 1)
        return _Piece(self, size, middle, half, ends).model()


@dataclass
class _Piece:
    """One attempt at a model. x = middle + half * t."""

    fitter: Fitter
    size: int
    middle: float
    half: float
    ends: tuple[_Sample, _Sample]

    @property
    def tier(self) -> Tier:
        return self.fitter.tier

    def samples(self, points: Sequence[int]) -> list[_Sample]:
        precision = max(self.tier.precisions[0], *(end.precision for end in self.ends))
        places = (self.middle + self.half * (point / GRID) for point in points)
        return [self.fitter._sample(x, precision) for x in places]

    def checks(self) -> list[_Sample]:
        return [*self.ends, *self.samples(check_points(self.tier.degree))]

    def model(self) -> Row | None:
        first, last = (end.value for end in self.ends)
        if not (isinstance(first, Fraction) and isinstance(last, Fraction) and first and last):
            return self._special() if repr(first) == repr(last) else None
        if (first > 0) != (last > 0):
            return None
        least, greatest = sorted((abs(first), abs(last)))
        if greatest <= self.fitter.floor or least >= self.fitter.ceiling:
            return self._out_of_range(first)
        if greatest > least * (1 << (24 if self.tier.is_wide else 7)):
            return None  # Rounding errors at the large end would swamp the small end.
        for lead in self.ends[0].leads:
            rests = [first - lead.at(self.ends[0].x), last - lead.at(self.ends[1].x)]
            near = all(abs(rest) * (1 << _PLATEAU_BITS) <= least for rest in rests)
            if near and (rests[0] * rests[1] > 0 or not any(rests)):
                return self._beside(lead)
        if any(self._starts_plateau(end) for end in self.ends):
            return None
        return self._polynomial(_Lead(), self.checks())

    def _starts_plateau(self, end: _Sample) -> bool:
        """Whether a plain polynomial would lose the side of a lead on many inputs at this end."""
        if not end.leads or self.size <= 2 * GRID:
            return False
        # A curve that only crosses the lead, as 1/x does at 2, has left it a little way in.
        (inner,) = self.samples([1 - GRID if end is self.ends[0] else GRID - 1])
        close = self.tier.accuracy - 12
        return isinstance(inner.value, Fraction) and any(
            _is_near(inner.value, lead.at(inner.x), close) for lead in end.leads
        )

    def _special(self) -> Row | None:
        """A piece that is all NaN, all one infinity or zero, or without answers."""
        value = self.ends[0].value
        if any(repr(sample.value) != repr(value) for sample in self.samples(nodes(9))):
            return None
        if value is None:
            return self.tier.unknown_row(self.size)
        radius = 0.0 if isinstance(value, float) else 2.0**-1000  # A zero that was only computed.
        return self.tier.row(CONSTANT, self.size, lead=float(value), radius=radius)

    def _out_of_range(self, first: Fraction) -> Row | None:
        sign = 1 if first > 0 else -1
        tiny = abs(first) <= self.fitter.floor
        for sample in self.checks():
            if not isinstance(sample.value, Fraction):
                return None
            size = sign * sample.value
            if not (0 < size <= self.fitter.floor if tiny else size >= self.fitter.ceiling):
                return None
        scale = TINY_SCALE if tiny else self.fitter.huge_scale
        return self.tier.row(CONSTANT, self.size, lead=sign * 1.5, radius=2.0**-80, scale=scale)

    def _scale(self) -> int:
        exponent = floor_log2(Fraction(self.ends[0].value or 1))
        return exponent if abs(exponent) > 300 else 0

    def _row(self, kind: int, lead: _Lead, radius: float) -> Row:
        scale = self._scale()
        return self.tier.row(
            kind,
            self.size,
            lead=_scaled(lead.at(self.middle), scale),
            slope=_scaled(lead.slope * Fraction(self.half), scale),
            radius=radius,
            scale=scale,
        )

    def _beside(self, lead: _Lead) -> Row | None:
        """A model that keeps the lead exact, so that the side of it is known."""
        checks = self.checks()
        rests = _rests(checks, lead)
        if rests is None:
            return None
        size = abs(lead.at(self.middle))
        largest = max(map(abs, rests))
        if largest * (1 << self.fitter.faint_bits) > size:
            return self._polynomial(lead, checks)
        bound = _scaled(max(2 * largest, size / (1 << 400)), self._scale())
        kind = LINE if lead.slope else CONSTANT
        if not largest:
            inner = self.samples(nodes(9))
            if _rests(inner, lead) != [Fraction(0)] * len(inner):
                return None
            return self._row(kind, lead, 0.0 if all(s.exact for s in inner + checks) else bound)
        if len({(rest > 0, rest < 0) for rest in rests}) > 1:
            return None
        row = self._row(kind, lead, bound / 2 * (1 - 2.0**-40))
        row[TERMS] = bound / 2 if rests[0] > 0 else -bound / 2
        return row

    def _polynomial(self, lead: _Lead, checks: list[_Sample]) -> Row | None:
        fitted = _rests(self.samples(nodes(self.tier.degree)), lead)
        checked = _rests(checks, lead)
        if fitted is None or checked is None or not all(fitted + checked):
            return None
        if len({rest > 0 for rest in fitted + checked}) > 1:
            return None
        fit = Interpolant(fitted)
        places = [Fraction((sample.x - self.middle) / self.half) for sample in checks]
        high, low = fit.terms()
        # Horner's rule rounds term d at most d + 1 times, and the term itself once. The wide
        # tier's double-double is cut to one double only beside a lead.
        beside = lead != _Lead()
        weight = sum((degree + 2) * abs(term) for degree, term in enumerate(high))
        rounding = weight * (2.0**-96 if self.tier.is_wide and not beside else 2.0**-53)
        radius = _SAFETY * max(map(fit.miss, places, checked)) + rounding

        least_rest = _scaled(min(map(abs, fitted + checked)), fit.exponent)
        leads = (abs(lead.at(end.x)) for end in self.ends)
        least = _scaled(min(leads), fit.exponent) if beside else least_rest
        if radius > least * 2.0**-self.tier.accuracy or radius > least_rest / 64:
            return None
        shift = fit.exponent - self._scale()
        row = self._row(PLATEAU if beside else POLYNOMIAL, lead, math.ldexp(radius, shift))
        row[TERMS:] = [math.ldexp(term, shift) for term in (high + low)[: len(row) - TERMS]]
        return row


def _rests(samples: Sequence[_Sample], lead: _Lead) -> list[Fraction] | None:
    """What is left of each sample beside the lead; None if one is not a number."""
    if not all(isinstance(sample.value, Fraction) for sample in samples):
        return None
    values = [Fraction(sample.value or 0) for sample in samples]
    if lead == _Lead():
        return values
    return [value - lead.at(sample.x) for value, sample in zip(values, samples, strict=True)]
