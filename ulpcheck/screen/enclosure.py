"""From a definition to exact values, or to ever narrower balls around the true one."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache, partial
from typing import Any, TypeAlias

import mpmath
from flint import ctx
from mpmath.libmp import NoConvergence

from ulpcheck.balls import expansions
from ulpcheck.balls.binding import Binder
from ulpcheck.balls.duals import on_symbols
from ulpcheck.balls.limits import right_answers
from ulpcheck.balls.real import Faint, Infinite, Real, argument, number
from ulpcheck.balls.taylor import Arb, binary_exponent
from ulpcheck.balls.time_limit import TooSlow, time_limit
from ulpcheck.balls.working import NoBall, Pole, Unsettled, Working, evaluation, lock, working
from ulpcheck.functions.exactness import is_ordinary
from ulpcheck.functions.model import (
    ANY_ZERO,
    Answer,
    Between,
    Congruent,
    Definition,
    Either,
    Mpf,
    Near,
    Skip,
)

EXTENDED_PRECISIONS = (256, 1024, 4096, 16384, 36864)  # The last sees x^2 beside 1.
PRECISIONS = (128, 384, 1152, 3456, 10368)
# mpmath's own, for the few inputs that balls cannot reach. A definition may lose some 50 bits near
# a zero, so the value used has _GUARD_BITS more than the one that it is compared with.
_MPMATH_PRECISIONS = (96, 256, 768, 2560, 8192)
_GUARD_BITS = 64
_AGREED_BITS = 72  # To which mpmath must bear a ball out; for f80 and f128, twice as many.
# mpmath is not asked to follow a user's definition through an exponential of more than this.
_MPMATH_REACH = 1400

_NOUGHT = Fraction(0)
_NO_LIMIT = "the definition has no value here, and its limit is not known"


class Clamps:
    """Magnitudes are clamped to these, which changes no figure: an error past the largest double
    saturates, and the least limit, 1e-400 ULP of the least value, is far above the floor.
    """

    def __init__(self, least: int, greatest: int) -> None:
        self.least, self.greatest = least, greatest  # Exponents.
        self.floor, self.ceiling = Fraction(1, 1 << -least), Fraction(1 << greatest)


USUAL, EXTENDED = Clamps(-4000, 2400), Clamps(-19_000, 17_800)
FLOOR, CEILING = USUAL.floor, USUAL.ceiling


@dataclass(frozen=True)
class Ball:
    """The true value lies within `radius` of `center`. A radius of 0 means that it is known."""

    center: Fraction
    radius: Fraction = _NOUGHT


# A float here is NaN, an infinity or a signed zero. Every other number is a ball.
Certain: TypeAlias = Ball | float | Either | Between | Congruent | Skip
Argument: TypeAlias = float | int


def certain(number: float | int | Fraction) -> Ball | float:
    if isinstance(number, float) and (number == 0 or not math.isfinite(number)):
        return number
    return Ball(Fraction(number)) if number else 0.0


class _BuiltInBinder(Binder):
    def copy(self, value: Any, name: str = "", used: frozenset[str] = frozenset()) -> Any:
        value = getattr(value, "stands_for", value)
        if getattr(value, "__module__", None) == expansions.__name__:
            return on_symbols(value)
        return super().copy(value, name, used)


@lru_cache(maxsize=1024)
def _bound(text: Callable[..., Any]) -> Any:
    return _BuiltInBinder(lambda module: str(module).startswith("ulpcheck.functions")).copy(text)


def on_balls(definition: Definition, *args: Any) -> Answer:
    """The definition's value within an `evaluation`. Any number but an exact one is a `Real`."""
    return _as_real((definition.on_balls or _bound(definition.value))(*args))


def _on_paths(definition: Definition, *args: Any) -> Answer:
    """As `on_balls`, for a limit, to which a zero of either sign is a number like any other."""
    answer = on_balls(definition, *args)
    return 0 if answer is ANY_ZERO else answer


def _as_real(answer: Answer) -> Answer:
    if isinstance(answer, Near):
        return number(answer.lead) + answer.rest
    return answer.value if isinstance(answer, Infinite) else answer


def _clamped(significand: int, exponent: int, clamps: Clamps) -> Fraction:
    if not significand:
        return _NOUGHT
    size = exponent + significand.bit_length()
    if clamps.least < size <= clamps.greatest:
        return Fraction(significand << max(exponent, 0), 1 << max(-exponent, 0))
    return (clamps.floor if size < 0 else clamps.ceiling) * (1 if significand > 0 else -1)


def _fraction(exact: Arb, clamps: Clamps) -> Fraction:
    significand, exponent = map(int, exact.man_exp())
    return _clamped(significand, exponent, clamps)


def _ball(value: Real, clamps: Clamps) -> Ball:
    if value.is_exact():
        return Ball(value.fraction())
    if value.growth is None and value.lead and abs(value.lead.height_bits()) < clamps.greatest:
        rest = value.rest
        rest = Real(value.lead * 0, *(rest if type(rest) is Faint else (rest,)))
        beside = _ball(rest, clamps)
        return Ball(value.fraction() + beside.center, beside.radius)
    low, high = value.bounds()
    least, sign = value.signs()
    if least == sign:
        small, large = (low, high) if sign > 0 else (-high, -low)
        if large.is_finite() and binary_exponent(large) < clamps.least:
            return Ball(sign * clamps.floor, clamps.floor / (1 << ctx.prec))
        if binary_exponent(small) >= clamps.greatest:
            return Ball(sign * clamps.ceiling, clamps.ceiling / (1 << ctx.prec))
    ball = value.model()
    if not ball.is_finite() or binary_exponent(ball.abs_upper()) > clamps.greatest + 1:
        raise Unsettled("a term cancels at every precision")
    center, (top, exponent) = _fraction(ball.mid(), clamps), map(int, ball.rad().man_exp())
    if least != sign and binary_exponent(ball.abs_upper()) < clamps.least:
        return Ball(_NOUGHT, clamps.floor)
    least_exponent = clamps.least - ctx.prec
    if exponent < least_exponent or not top:
        top, exponent = 1, least_exponent + top.bit_length()
    radius = Fraction(top << max(exponent, 0), 1 << max(-exponent, 0))
    may_be_clamped = abs(center) == clamps.floor
    return Ball(center, radius + clamps.floor if may_be_clamped else radius)


def _certain(answer: Any, clamps: Clamps) -> Certain:
    if isinstance(answer, Either | Congruent | Skip):
        return answer
    if isinstance(answer, Between):
        return Between(_certain(answer.first, clamps), _certain(answer.second, clamps))
    if isinstance(answer, Real):
        return 0.0 if answer.is_zero() else _ball(answer, clamps)
    return certain(answer)


class Enclosure:
    """What is known of one result at one input: (precision, value) pairs, narrower each time.

    They end with an exact value, or where no more can be learnt. `cause` then says why, and
    `estimated` names the call, if any, for which the last value rests on mpmath alone.
    """

    def __init__(
        self,
        definition: Definition,
        args: Sequence[Argument],
        precisions: Sequence[int] = PRECISIONS,
        clamps: Clamps = USUAL,
    ) -> None:
        self.clamps = clamps
        self.definition, self.args, self.precisions = definition, args, precisions
        self.cause = self.estimated = ""
        self.reach, self._is_symbolic, self._has_sampled_limit = 0.0, False, False
        self._has_minus_zero = any(arg == 0 and math.copysign(1, arg) < 0 for arg in args)

    def __iter__(self) -> Iterator[tuple[int, Certain]]:
        definition, known = self.definition, None
        special = definition.special(*self.args) if definition.special else None
        if special is None and self._gives_nan():
            special = math.nan
        if special is not None and not isinstance(special, mpmath.mpf):
            yield self.precisions[0], _certain(special, self.clamps)
            return
        left = definition.seconds
        try:
            for precision in self.precisions:
                began = time.process_time()
                with time_limit(left):
                    found = self._at(precision, special is not None and not definition.on_balls)
                left -= time.process_time() - began
                if found is None:
                    continue
                known = found
                yield precision, known
                if not (isinstance(known, Between) or (isinstance(known, Ball) and known.radius)):
                    return
        except TooSlow:
            self.cause = f"the definition takes over {definition.seconds:g} s"
            return
        except NoBall as obstacle:
            self.estimated = str(obstacle)
        else:
            bits = 96 << (self.clamps is EXTENDED)
            is_narrow = isinstance(known, Ball) and known.radius * (1 << bits) < abs(known.center)
            if definition.on_balls or is_narrow:
                return
            self.estimated = "an input at which FLINT does not converge"
        yield from self._by_mpmath()

    @property
    def proved(self) -> bool:
        return not (self.estimated or self._has_sampled_limit)

    def _gives_nan(self) -> bool:
        return not self.definition.sees_all and any(arg != arg for arg in self.args)

    def _given(self, convert: Callable[[Any], Any]) -> list[Any]:
        """The arguments as `value` takes them."""
        sees_all = self.definition.sees_all
        return [
            x if isinstance(x, int) or (sees_all and not is_ordinary(x)) else convert(x)
            for x in self.args
        ]

    def _at(self, precision: int, is_special: bool) -> Certain | None:
        # A built-in function lists its exact cases. Most other inputs need no second precision.
        has_forms = bool(self.definition.on_balls) and precision > self.precisions[0]
        state = Working(has_minus_zero=self._has_minus_zero, has_forms=has_forms)
        with evaluation(precision, state):
            try:
                if is_special:
                    answer = _as_real(_bound(self.definition.special)(*self.args))
                else:
                    answer = self._value_or_limit()
                known = _certain(answer, self.clamps)
            except Unsettled as doubt:
                self.cause = str(doubt)
                return None
        self.cause, self.estimated, self.reach = "", state.estimated, state.reach
        self._is_symbolic, self._has_sampled_limit = state.is_symbolic, state.has_sampled_limit
        if isinstance(known, Ball) and known.radius and state.estimated:
            # It may hold a sum that was cut off at this precision.
            return Ball(known.center, known.radius + abs(known.center) / (1 << precision - 16))
        return known

    def _value_or_limit(self) -> Answer:
        definition, estimated = self.definition, working().estimated
        try:
            return on_balls(definition, *self._given(argument))
        except (Pole, NoBall, Unsettled) as error:
            is_open = isinstance(error, Pole) or any(abs(arg) == math.inf for arg in self.args)
            if not (is_open and definition.on_balls):
                raise
        working().estimated = estimated
        try:
            answers = right_answers(partial(_on_paths, definition), self.args, definition.is_part)
        except (NoBall, Unsettled) as obstacle:
            why = f"it uses {obstacle}" if isinstance(obstacle, NoBall) else obstacle
            raise Unsettled(f"{_NO_LIMIT}: {why}") from None
        if len(answers) > 1:
            return Either(tuple(answers))
        return ANY_ZERO if isinstance(answers[0], Real) and answers[0].is_zero() else answers[0]

    def _by_mpmath(self) -> Iterator[tuple[int, Certain]]:
        """Two evaluations that agree give a narrow ball, never an exact value."""
        # Nothing shows a term that both lose, so a user's definition starts with ample bits.
        first = 3 if self.definition.on_balls else int(self.clamps is EXTENDED)
        for precision in _MPMATH_PRECISIONS[first:]:
            fine = self._mpmath_value(precision + _GUARD_BITS)
            if not (fine is None or (isinstance(fine, Ball) and fine.radius)):
                yield precision, fine
                return
            coarse = self._mpmath_value(precision, nudged=True) if fine and fine.center else None
            if isinstance(coarse, Ball) and fine:
                yield precision, Ball(fine.center, abs(fine.center - coarse.center) + coarse.radius)

    def _mpmath_value(
        self, precision: int, nudged: bool = False, seconds: float = math.inf
    ) -> Certain | None:
        """The radius of an mpf is its last place. None if mpmath gives up.

        mpmath has one zero. `nudged` moves -0 just below it, so that a branch cut there shows.
        """
        definition, args = self.definition, self.args
        try:
            with lock, mpmath.workprec(precision), time_limit(min(definition.seconds, seconds)):
                answer: Mpf = definition.special(*args) if definition.special else None
                if answer is None:
                    if self._gives_nan():
                        return math.nan
                    below = -mpmath.ldexp(nudged, -2 * precision)
                    answer = definition.value(*self._given(lambda x: _as_mpf(x, below)))
                lead, rest = (answer.lead, answer.rest) if isinstance(answer, Near) else (0, answer)
                if not hasattr(rest, "_mpf_"):
                    return _certain(answer, self.clamps)
                if not mpmath.isfinite(rest):
                    return float(rest)
                size = _mpf_fraction(+rest, self.clamps)
        except (NoConvergence, TooSlow, Unsettled) as error:
            self.cause = str(error) or f"the definition takes over {definition.seconds:g} s"
            return None
        lead = _mpf_fraction(lead, self.clamps) if hasattr(lead, "_mpf_") else Fraction(lead)
        return Ball(lead + size, max(abs(size), self.clamps.floor) / (1 << precision))

    def is_borne_out(self, known: Certain) -> bool:
        """Whether mpmath agrees at some precision, or else is unable to answer at all."""
        is_beyond = self.reach > _MPMATH_REACH or self._has_minus_zero or self._is_symbolic
        if self.definition.on_balls and is_beyond:
            return True
        # At 1e4000, mpmath's Bessel functions take a minute.
        seconds = 0.2 if self.clamps is EXTENDED else math.inf
        # It gets as many bits as a ball may have had, since x - tanh(x) can cancel nearly all.
        for precision in (*_MPMATH_PRECISIONS[self.clamps is EXTENDED :], max(self.precisions)):
            own = self._mpmath_value(precision + _GUARD_BITS, seconds=seconds)
            if own is None or Skip in (type(own), type(known)) or _agree(own, known, self.clamps):
                return True
        return False


def _as_mpf(arg: float, minus_zero: Mpf) -> Mpf:
    return mpmath.mpf(arg) if arg or math.copysign(1, arg) > 0 else minus_zero


def _mpf_fraction(value: Mpf, clamps: Clamps) -> Fraction:
    significand, exponent = map(int, value.man_exp)
    return _clamped(-abs(significand) if value < 0 else significand, exponent, clamps)


def _agree(own: Certain, known: Certain, clamps: Clamps) -> bool:
    def as_ball(value: Certain) -> Ball | None:
        value = certain(value.answers[0]) if isinstance(value, Either) else value
        if isinstance(value, Ball):
            return Ball(max(-clamps.ceiling, min(value.center, clamps.ceiling)), value.radius)
        return Ball(_NOUGHT) if value == 0 else None

    a, b = as_ball(own), as_ball(known)
    if a is None or b is None:
        return a is b and repr(own) == repr(known)
    bits = _AGREED_BITS << (clamps is EXTENDED)
    return abs(a.center - b.center) <= b.radius + abs(b.center) / (1 << bits) + 2 * clamps.floor


def enclose(
    definition: Definition, args: Sequence[Argument], precisions: Sequence[int] = PRECISIONS
) -> Iterator[tuple[int, Certain]]:
    return iter(Enclosure(definition, args, precisions))
