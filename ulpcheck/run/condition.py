"""A function's condition number at one input: |x f'(x) / f(x)| for each argument.

It says by what factor a relative change in x grows in f(x). No verdict rests on it, so the slope
is a difference quotient, kept only if a step of another size gives the same.
"""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import mpmath

from ulpcheck.functions.model import FAR, Definition, Mpf, Near, negligible

_AGREEMENT = 1e-6
_STEP_BITS = (80, 120)  # How far below 1, and below x, the two steps lie.

Values = list[Mpf]  # Of each result.


def _number(answer: Any) -> Mpf:
    if isinstance(answer, Near):
        return _number(answer.lead) + answer.rest
    if isinstance(answer, Fraction):
        return mpmath.mpf(answer.numerator) / answer.denominator
    return mpmath.mpf(answer) if isinstance(answer, int | float | mpmath.mpf) else mpmath.nan


def _value(definition: Definition, args: Sequence[Any]) -> Mpf:
    """Special values and exact cases are asked only of arguments that are still doubles."""
    try:
        is_plain = all(isinstance(arg, int | float) for arg in args)
        answer = definition.special(*args) if definition.special and is_plain else None
        if answer is None:
            answer = definition.value(*(mpmath.mpf(a) if isinstance(a, float) else a for a in args))
    except Exception:  # Beyond its domain, a definition may raise anything.
        return mpmath.nan
    return _number(answer)


def _slope(at: Callable[[Any], Values], x: float, moved: Sequence[Any]) -> Mpf | None:
    """The size of the slope from x to two nearby points, if they agree on it."""
    here = at(x)
    first, second = (
        mpmath.norm([a - b for a, b in zip(at(y), here, strict=True)]) / abs(mpmath.mpf(y) - x)
        for y in moved
    )
    if second < _AGREEMENT * first:  # It shrinks with the step, so x is a stationary point.
        return negligible(1)
    return first if abs(first - second) <= _AGREEMENT * first else None


def _condition(definitions: Sequence[Definition], args: Sequence[Any], place: int) -> float | None:
    x = args[place]
    if not isinstance(x, float) or not all(map(math.isfinite, args)):
        return None

    def at(y: Any) -> Values:
        return [_value(each, [*args[:place], y, *args[place + 1 :]]) for each in definitions]

    exponent = math.frexp(x)[1]
    with mpmath.workprec(500 + 2 * abs(exponent)):
        size = mpmath.norm(at(x))
        if not mpmath.ldexp(1, -FAR) < size < mpmath.ldexp(1, FAR):  # Past these, stand-ins.
            return None
        slopes: list[Mpf] = []
        for side in (1, -1):
            steps = (mpmath.ldexp(side, min(exponent, 0) - bits) for bits in _STEP_BITS)
            slope = _slope(at, x, [x + step for step in steps])
            doubles = [x + side * count * math.ulp(x) for count in (1, 2)]
            if not mpmath.isfinite(mpmath.norm(at(doubles[0]))):
                slope = None  # Only `special` knows where the domain ends.
            elif not slope:  # A definition in exact arithmetic may round its arguments to doubles.
                slope = _slope(at, x, doubles)
            slopes.append(slope)
        # At a kink the steeper side counts. At a jump, or the end of the domain, one side has none.
        if None in slopes:
            return None
        number = float(max(slopes) * abs(x) / size)
    return number if math.isfinite(number) else None


def condition_numbers(definitions: Sequence[Definition], args: Sequence[Any]) -> list[float | None]:
    """None where there is no finite one, as at a root, or for an integer. Several results count
    as one vector.
    """
    return [_condition(definitions, args, place) for place in range(len(args))]
