"""The exact judge: one input at a time, narrowing a ball until the verdict is settled."""

import copy
import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from ulpcheck.formats import FloatFormat, Format, IntFormat, Signature, ulp_exponent
from ulpcheck.functions import Function
from ulpcheck.functions.model import ANY_ZERO, SHADERS, Between, Congruent, Either, Skip
from ulpcheck.judge.piecewise_limits import thresholds_at
from ulpcheck.judge.rules import Ruling, flushed_readings, rule_float, rule_integer
from ulpcheck.judge.verdict import (
    COMPARED,
    FLUSHED,
    MISROUNDED,
    OUTCOME,
    OVER_LIMIT,
    SKIPPED,
    UNDECIDED,
    Rules,
)
from ulpcheck.screen.enclosure import (
    EXTENDED,
    EXTENDED_PRECISIONS,
    PRECISIONS,
    USUAL,
    Ball,
    Certain,
    Enclosure,
    certain,
)

# An error is settled when it is known to the last bit of a double.
_ERROR_BITS = 56
_MAX_ERROR = int(sys.float_info.max)
_ON_A_BOUNDARY = "no precision tells the value from zero, a float, a tie or a limit"


def round_outward(error: Fraction) -> float:
    """The nearest double that is no smaller in size, or the largest there is."""
    top, bottom = abs(error.numerator), error.denominator
    size = min(top, _MAX_ERROR * bottom) / bottom
    above, below = size.as_integer_ratio()
    if above * bottom < top * below and size < _MAX_ERROR:
        size = math.nextafter(size, math.inf)
    return -size if error.numerator < 0 else size


@dataclass(frozen=True)
class Judgement:
    """The verdict on one input: on each result, and on them all."""

    headline: Ruling
    parts: tuple[Ruling, ...]
    exact: tuple[Certain | None, ...]  # Of each result; None where nothing is known.
    enclosures: tuple[Enclosure, ...]

    @property
    def proved(self) -> bool:
        return all(enclosure.proved for enclosure in self.enclosures)

    @property
    def cause(self) -> str:
        """Why the input is undecided, and what would settle it."""
        pairs = zip(self.enclosures, self.parts, strict=True)
        causes = [each.cause or _ON_A_BOUNDARY for each, part in pairs if part.outcome == UNDECIDED]
        return f"{causes[0]}. {self.enclosures[0].definition.remedy}" if causes else ""

    def mpmath_agrees(self) -> bool:
        """Whether a second library bears out the values that balls gave."""
        pairs = zip(self.enclosures, self.exact, strict=True)
        return all(known is None or enclosure.is_borne_out(known) for enclosure, known in pairs)


class ExactJudge:
    def __init__(self, function: Function, signature: Signature, rules: Rules) -> None:
        self.function = function
        self.signature = signature
        self.rules = rules
        self.definitions = function.definitions(rules.context(signature))
        self.clamps = EXTENDED if signature.is_extended else USUAL
        self._precisions = EXTENDED_PRECISIONS if signature.is_extended else PRECISIONS

    def judge(self, args: Sequence[int], got: Sequence[int]) -> Judgement:
        """Judge an input, given as bit patterns."""
        return self.kindest(self.judge_as_given(args, got), args, got)

    def kindest(self, plain: Judgement, args: Sequence[int], got: Sequence[int]) -> Judgement:
        """Under ftz, a reading of subnormal arguments as zeros replaces `plain` if it is kinder."""
        if not self.rules.ftz or plain.headline.outcome == UNDECIDED:
            return plain
        best = plain
        for reading in flushed_readings(args, self.signature.args, self.rules):
            if not any(best.headline.badness):
                break
            flushed = self.judge_as_given(reading, got)
            if flushed.headline.badness < best.headline.badness:
                headline = replace(flushed.headline, code=flushed.headline.code | FLUSHED)
                best = replace(flushed, headline=headline)
        return best

    def judge_as_given(self, args: Sequence[int], got: Sequence[int]) -> Judgement:
        values = [fmt.value(bits) for bits, fmt in zip(args, self.signature.args, strict=True)]
        if zones := self.rules.thresholds.zones:
            local = copy.copy(self)
            thresholds = thresholds_at(zones, values, self.signature.results[0])
            local.rules = replace(self.rules, thresholds=thresholds)
            return local.judge_as_given(args, got)
        enclosures = tuple(
            Enclosure(definition, values, self._precisions, self.clamps)
            for definition in self.definitions
        )
        results = zip(enclosures, got, self.signature.results, strict=True)
        parts, exact = zip(*(self._settle(*result) for result in results), strict=True)
        measured = self._in_shared_ulps(parts, exact, got) if self.function.is_complex else parts
        return Judgement(_worst_of(measured), parts, exact, enclosures)

    def _settle(self, enclosure: Enclosure, got: int, fmt: Format) -> tuple[Ruling, Certain | None]:
        ruling, known = None, None
        for _, known in enclosure:
            if isinstance(known, Between):
                known = _nearest_within(known, fmt.value(got))
            if not (isinstance(known, Ball) and known.radius):
                return self._rule(known, got, fmt), known
            ruling, spread = self._rule_ball(known, got, fmt)
            if ruling is not None and spread * (1 << _ERROR_BITS) <= abs(ruling.error):
                break
        return ruling or Ruling(UNDECIDED), known

    def _rule(self, exact: Certain, got: int, fmt: Format, unit: int | None = None) -> Ruling:
        if isinstance(exact, Skip):
            return Ruling(SKIPPED)
        if isinstance(exact, Either):
            rulings = (self._rule(certain(answer), got, fmt, unit) for answer in exact.answers)
            return min(rulings, key=lambda ruling: ruling.badness)
        if isinstance(exact, Congruent):
            return self._rule(certain(_congruent_to(exact, int(fmt.value(got)))), got, fmt)
        assert not isinstance(exact, Between)  # `_settle` has chosen among those.
        value = exact.center if isinstance(exact, Ball) else exact
        if isinstance(fmt, IntFormat):
            return rule_integer(int(value), got, fmt, self.rules)
        return rule_float(value, got, fmt, self.rules, unit)

    def _rule_ball(self, ball: Ball, got: int, fmt: Format) -> tuple[Ruling | None, Fraction]:
        """The ruling that holds throughout a ball, if any, and how far its error may be off."""
        center = self._rule(ball if ball.center else 0.0, got, fmt)
        if ball.center and (spread := self._spread_if_clear(ball, center, fmt)) is not None:
            return center, spread
        points = ball.center - ball.radius, ball.center + ball.radius
        ends = [self._rule(certain(point), got, fmt) for point in points]
        spread = max(abs(end.error - center.error) for end in ends)
        # About zero, `want` may be either zero, which changes no verdict on a result that is none.
        agreed = all(
            (end.code, end.steps) == (center.code, center.steps)
            and (end.want == center.want or (abs(ball.center) <= ball.radius and end.steps))
            for end in ends
        )
        # An error is least where the result itself lies in the ball, so the ends cannot prove it.
        unproved = center.code & OVER_LIMIT and abs(center.error) <= 2 * spread
        # The ends' errors differ twofold if a power of two lies between them.
        close = spread * (1 << 40) <= max(Fraction(1), abs(center.error))
        return (center if agreed and close and not unproved else None), spread

    def _spread_if_clear(self, ball: Ball, center: Ruling, fmt: Format) -> Fraction | None:
        """How far the error may be off, if a narrow ball plainly holds no boundary of the rules.

        With no tolerance, a ruling changes only at multiples of half an ULP and at the limit. So
        the usual ball needs no rulings at its ends, which cost more than the ball itself.
        """
        limits = self.rules.thresholds
        is_plain = isinstance(fmt, FloatFormat) and fmt.plain is fmt and limits.follow_error
        if not (is_plain and center.error) or self.rules.dialect in SHADERS:
            return None
        assert isinstance(fmt, FloatFormat)
        # Everything in integers, where a ULP is `whole`.
        exponent, radius = ulp_exponent(fmt, ball.center), ball.radius
        up, down = max(-exponent, 0), max(exponent, 0)
        whole = ball.center.denominator * radius.denominator << down + 1
        place = ball.center.numerator * radius.denominator << up + 1
        reach = radius.numerator * ball.center.denominator << up + 1
        if reach << 41 > whole or not reach < place % (whole >> 1) < (whole >> 1) - reach:
            return None
        spread, error = Fraction(radius.numerator << up, radius.denominator << down), center.error
        for limit in (0,) if limits.ulp is None else (0, limits.ulp):
            excess = abs(error.numerator) * limit.denominator - limit.numerator * error.denominator
            if abs(excess) * whole <= 2 * reach * error.denominator * limit.denominator:
                return None
        return spread

    def _in_shared_ulps(
        self, parts: Sequence[Ruling], exact: Sequence[Certain | None], got: Sequence[int]
    ) -> Sequence[Ruling]:
        """The parts of a complex value, measured in ULPs of the larger."""
        sizes = [abs(value.center) for value in exact if isinstance(value, Ball)]
        fmt = self.signature.results[0]
        if not sizes or not isinstance(fmt, FloatFormat):
            return parts
        unit = ulp_exponent(fmt, max(sizes))
        return [
            part if value is None or part.outcome != COMPARED else self._rule(value, g, fmt, unit)
            for part, value, g in zip(parts, exact, got, strict=True)
        ]


def _nearest_within(slopes: Between, got: float) -> Certain:
    """`got` if it surely lies between the two, else the one that it is nearer to."""
    balls = (end if isinstance(end, Ball) else Ball(Fraction(0)) for end in vars(slopes).values())
    low, high = sorted(balls, key=lambda ball: ball.center)
    if low.center + low.radius <= got <= high.center - high.radius:
        return certain(got)
    end = high if got > (low.center + high.center) / 2 else low
    return end if end.center or end.radius else ANY_ZERO


def _congruent_to(answer: Congruent, got: int) -> int:
    """`got` if it is right, else the least right value."""
    residue = abs(answer.value) % answer.modulus
    if abs(got) % answer.modulus == residue and got * answer.value >= 0:
        return got
    return -residue if answer.value < 0 else residue


def _worst_of(parts: Sequence[Ruling]) -> Ruling:
    if len(parts) == 1:
        return parts[0]
    outcome = max(part.outcome for part in parts)
    flags = 0
    for part in parts:
        flags |= part.code & ~OUTCOME
    if outcome != COMPARED:
        return Ruling(outcome | (flags & ~MISROUNDED))
    error = max((part.error for part in parts), key=abs)
    return Ruling(outcome | flags, None, error, max(part.steps for part in parts))
