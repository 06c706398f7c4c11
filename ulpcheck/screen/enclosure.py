"""From a definition to exact values, or to ever narrower intervals around the true one."""

import math
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeAlias

import mpmath
from mpmath.libmp import NoConvergence

from ulpcheck.functions.model import Congruent, Definition, Either, Mpf, Near, Skip

PRECISIONS = (96, 256, 768, 2560, 8192)
# A definition may lose some 50 bits near a zero, so the value used has this many more than the
# one that it is compared with.
GUARD_BITS = 64

# Magnitudes are clamped to these, which changes no figure: an error past the largest double
# saturates, and the least limit, 1e-400 ULP of the least double, is far above the floor.
FLOOR = Fraction(1, 1 << 4000)
CEILING = Fraction(1 << 2400)

_precision_lock = threading.RLock()  # mpmath's working precision is shared between threads.


@dataclass(frozen=True)
class Approximation:
    """lead + rest, where only the rest depends on the working precision."""

    lead: Fraction
    rest: Fraction


@dataclass(frozen=True)
class Ball:
    """The true value lies within `radius` of `center`. A radius of 0 means that it is known."""

    center: Fraction
    radius: Fraction = Fraction(0)


# A float here is NaN, an infinity or a signed zero. Every other number is a ball.
Certain: TypeAlias = Ball | float | Either | Congruent | Skip
Argument: TypeAlias = float | int


def certain(number: float | int | Fraction) -> Ball | float:
    if isinstance(number, float) and (number == 0 or not math.isfinite(number)):
        return number
    return Ball(Fraction(number)) if number else 0.0


def _fraction(number: Mpf) -> Fraction:
    negative, significand, exponent, length = number._mpf_
    if not significand:
        return Fraction(0)
    if exponent + length <= -4000:
        size = FLOOR
    elif exponent + length > 2400:
        size = CEILING
    else:
        size = Fraction(int(significand) << max(exponent, 0), 1 << max(-exponent, 0))
    return -size if negative else size


def evaluate(
    definition: Definition, args: Sequence[Argument], precision: int
) -> Certain | Approximation | None:
    """One evaluation. None if mpmath gives up at this precision."""
    with _precision_lock, mpmath.workprec(precision):
        answer = definition.special(*args) if definition.special else None
        if answer is None:
            if any(isinstance(arg, float) and math.isnan(arg) for arg in args):
                return math.nan
            try:
                answer = definition.value(
                    *(mpmath.mpf(arg) if isinstance(arg, float) else arg for arg in args)
                )
            except NoConvergence:
                return None
        if isinstance(answer, Either | Congruent | Skip):
            return answer
        if isinstance(answer, float | int | Fraction):
            return certain(answer)
        if isinstance(answer, Near):
            lead = _fraction(answer.lead) if hasattr(answer.lead, "_mpf_") else answer.lead
            return Approximation(Fraction(lead), _fraction(mpmath.mpf(answer.rest)))
        if not mpmath.isfinite(answer):
            return float(answer)
        return Approximation(Fraction(0), _fraction(+answer))


def enclose(
    definition: Definition, args: Sequence[Argument], precisions: Sequence[int] = PRECISIONS
) -> Iterator[tuple[int, Certain]]:
    """Yield (precision, what is known at it), narrower each time, until it is exact.

    Two evaluations that agree give a narrow ball, never an exact value. A zero may be total
    cancellation, so it says nothing until the last precision, where it gives a ball around 0.
    """
    for precision in precisions:
        fine = evaluate(definition, args, precision + GUARD_BITS)
        if fine is None:
            continue
        if not isinstance(fine, Approximation):
            yield precision, fine
            return
        if not fine.rest:
            if precision == precisions[-1]:
                yield precision, Ball(fine.lead, FLOOR)
            continue
        coarse = evaluate(definition, args, precision)
        if isinstance(coarse, Approximation):
            gap = abs(fine.lead - coarse.lead + fine.rest - coarse.rest)
            yield precision, Ball(fine.lead + fine.rest, gap + abs(fine.rest) / (1 << precision))
