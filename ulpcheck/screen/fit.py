"""Deriving a screen from a definition: each binade is halved until every piece has a proved row.

A comparison that could go either way, a pole, or a feature that the polynomial cannot follow each
split the piece. So none has to be declared, and none can hide.
"""

import math
import time
from collections import deque
from contextlib import suppress
from fractions import Fraction

import numpy as np
from flint import arb, arb_poly, fmpq

from ulpcheck.balls.real import Real, argument, number
from ulpcheck.balls.taylor import SPARE_BITS, around_zero
from ulpcheck.balls.time_limit import TooSlow, time_limit
from ulpcheck.balls.working import NoBall, Pole, Unsettled, evaluation
from ulpcheck.formats import floor_log2
from ulpcheck.functions import Definition
from ulpcheck.functions.model import Answer, Either
from ulpcheck.screen.enclosure import PRECISIONS, Ball, Enclosure, on_balls
from ulpcheck.screen.pieces import CONSTANT, TERMS, WIDE, Pieces, Tier
from ulpcheck.screen.proof import Piece, Row, nearby_leads

_MAX_TRIES = 8000  # For one binade. What is left over goes to the exact judge.
_PROBE_AFTER = 31  # Tries without a row, after which a binade is tested for being hopeless.
_PROBE_DEPTH = 11
_SAFETY = 4  # The radius of an audited fit, over the largest miss seen.


def obstacle_at(definition: Definition, x: float) -> str:
    """The call, if any, that balls cannot follow over a short piece at x."""
    if not (x and math.isfinite(x) and abs(x) > 2.0**-1000) or definition.smooth:
        return ""
    start = int(WIDE.format.encode(np.array([x]))[0]) & -WIDE.least_piece
    piece = Piece(WIDE, start, WIDE.least_piece)
    with evaluation(PRECISIONS[0], piece.working()) as state, suppress(Unsettled, TooSlow, Pole):
        try:
            with time_limit(definition.seconds):
                on_balls(definition, piece.x)
        except NoBall as obstacle:
            return str(obstacle)
    return state.estimated


class Fitter:
    """Fits the binades of one definition. `Piece` explains `past_overflow`."""

    def __init__(
        self,
        definition: Definition,
        tier: Tier,
        past_overflow: bool,
        least_piece: int,
    ) -> None:
        self.definition, self.tier, self.past_overflow = definition, tier, past_overflow
        self.least_piece = least_piece
        self.deadline = math.inf  # In CPU time. What is not fitted by then stays unknown.
        # The last is enough to see x^4 beside 1 for the least x.
        first = tier.accuracy + SPARE_BITS + 20
        self._precisions = [first << doublings for doublings in range(6 if tier.is_wide else 4)]
        self._bisected: dict[int, Pieces] = {}

    def fit_binade(self, first: int, size: int) -> Pieces:
        fmt = self.tier.format
        if not (fmt.magnitude(first) and fmt.is_finite(first)):
            return Pieces.of({first: self._lone(first, size)})
        positive = fmt.magnitude(first) if self.definition.parity else first
        if positive not in self._bisected:
            self._bisected[positive] = Pieces.of(self._bisect(positive, size))
        pieces = self._bisected[positive]
        return pieces if positive == first else pieces.mirrored(self.tier, self.definition.parity)

    def _lone(self, first: int, size: int) -> Row:
        """The row of a zero, an infinity or the NaNs. Under ftz, each subnormal reads the first."""
        enclosure = Enclosure(self.definition, [self.tier.format.value(first)])
        _, known = next(iter(enclosure), (0, None))
        if enclosure.estimated and not self.definition.smooth:
            known = None
        if isinstance(known, Ball) and size == 1 and known.center:
            is_narrow = known.radius * (1 << self.tier.accuracy + 1) < abs(known.center)
            if is_narrow and abs(floor_log2(known.center)) <= 300:
                high = float(known.center)
                low = float(known.center - Fraction(high))
                exact = not known.radius and known.center == high
                radius = 0.0 if exact else 2 * float(known.radius) + abs(high) * 2.0**-104
                row = self.tier.row(CONSTANT, 1, lead=high, radius=radius)
                row[TERMS] = low
                return row
        return self._constant(known if size == 1 or known != known else None, size)

    def _constant(self, answer: Answer, size: int) -> Row:
        if isinstance(answer, float):
            return self.tier.row(CONSTANT, size, lead=answer)
        if isinstance(answer, Either) and sorted(map(repr, answer.answers)) == ["-0.0", "0.0"]:
            return self.tier.row(CONSTANT, size, lead=0.0, radius=2.0**-1000)
        return self.tier.unknown_row(size)

    def _bisect(self, first: int, whole_size: int) -> dict[int, Row]:
        rows: dict[int, Row] = {}
        waiting = deque([(first, whole_size)])
        tries, precision = 0, None
        while waiting:
            start, size = waiting.popleft()
            tries += 1
            if size < self.least_piece or tries > _MAX_TRIES or time.process_time() > self.deadline:
                rows[start] = self.tier.unknown_row(size)
                continue
            try:
                precision = precision or self._precision(first, whole_size)
                if tries == _PROBE_AFTER and not rows and self._is_hopeless(first, whole_size):
                    return {first: self.tier.unknown_row(whole_size)}
                row = self._row(start, size, precision)
                if row is None and size < whole_size >> 6:  # Terms may cancel in one place only.
                    needed = self._precision(start, size)
                    row = self._row(start, size, needed) if needed > precision else None
            except TooSlow:
                return {first: self.tier.unknown_row(whole_size)}
            if row:
                rows[start] = row
            else:
                waiting += [(start, size // 2), (start + size // 2, size // 2)]
        return rows

    def _is_hopeless(self, first: int, size: int) -> bool:
        """Whether even short pieces fail all over, as for a sine at 1e20."""
        short = max(size >> _PROBE_DEPTH, self.least_piece)
        places = (first + (size // short * seventh // 7) * short for seventh in range(1, 7))
        return not any(self._row(at, short, self._precision(at, short)) for at in places)

    def _precision(self, start: int, size: int) -> int:
        """One at which an input of the piece shows its value, and its side of any lead."""
        at = self.tier.format.value(start + (size * 3 // 7 | 1))
        low, high = self.definition.domain
        accurate = []
        for precision in self._precisions if low <= at <= high else ():
            with evaluation(precision), time_limit(self.definition.seconds):
                try:
                    x = argument(at)
                    y = on_balls(self.definition, x)
                    if not isinstance(y, Real) or y.is_exact():
                        return precision
                    if y.core().rel_accuracy_bits() < self.tier.accuracy + SPARE_BITS + 4:
                        continue
                    accurate.append(precision)
                    assert isinstance(x, Real)
                    leads = nearby_leads(y.model(), at, x) if y.growth is None else []
                    if all(
                        (y - lead).core().rel_accuracy_bits() > SPARE_BITS + 8 for lead in leads
                    ):
                        return precision
                except Unsettled:
                    continue
                except (NoBall, Pole):
                    break
        return (accurate or self._precisions)[0]

    def _row(self, start: int, size: int, precision: int) -> Row | None:
        """A row for this piece, or None if it has to be split."""
        piece, definition = Piece(self.tier, start, size, self.past_overflow), self.definition
        if any(map(piece.holds, definition.breaks)):
            return None
        if not definition.domain[0] <= piece.middle <= definition.domain[1]:
            return self._constant(math.nan, size)
        with evaluation(precision, piece.working()) as state, time_limit(definition.seconds):
            try:
                try:
                    y = on_balls(definition, piece.x)
                    if state.estimated:
                        raise NoBall(state.estimated)
                except NoBall:
                    y = self._sampled(piece, precision) if definition.smooth else None
                except Pole:  # Every input is a pole, as for gamma below -2^53.
                    y = definition.special(piece.middle) if definition.special else None
                if isinstance(y, int | Fraction):
                    y = number(y) if y else 0.0
                return piece.row(y) if isinstance(y, Real) else self._constant(y, size)
            except Unsettled:
                return None

    def _sampled(self, piece: Piece, precision: int) -> Answer:
        """For a definition that its author vouches to be smooth: a model that is evidence only.

        It passes through values at Chebyshev's nodes, and is checked at the ends and between.
        """
        count = self.tier.degree + 1
        turns = [k + 0.5 for k in range(count)] + [0, 2, count // 2, count - 1, count]
        last = 1 - 2 / piece.size
        grid = min(piece.size // 2, 1 << 20)  # So that each place is a float.
        places = [min(round(grid * math.cos(math.pi * k / count)) / grid, last) for k in turns]
        values = [self._value(piece.middle + piece.half * t, precision) for t in places]
        if not all(isinstance(value, arb) for value in values):
            if len(set(map(repr, values))) > 1:
                raise Unsettled("the piece holds an end of the domain")
            return values[0]
        if len(set(places[:count])) < count:
            raise Unsettled("the piece is too short for its nodes")
        model = arb_poly.interpolate(places[:count], values[:count])
        checks = zip(places[count:], values[count:], strict=True)
        miss = max((model(arb(t)) - value).abs_upper() for t, value in checks)
        return Real(fmpq(0), model + around_zero(_SAFETY * miss))

    def _value(self, x: float, precision: int) -> Answer:
        _, known = next(iter(Enclosure(self.definition, [x], [precision])), (0, None))
        if not isinstance(known, Ball):
            return known
        center, radius = (arb(fmpq(*part.as_integer_ratio())) for part in vars(known).values())
        return center + around_zero(radius)
