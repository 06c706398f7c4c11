"""The value of a definition where its text has none: at 0 / 0, a pole, or infinity less infinity.

The text runs on germs, along a few paths to the input. A zero is approached from the side of its
sign, and any other finite argument from both. With several arguments, each approaches in turn, and
then all do together.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Any, TypeAlias

from flint import ctx

from ulpcheck.balls import germ_library  # noqa: F401  It gives germs their functions.
from ulpcheck.balls.germs import Germ, Oscillates, Scale, T, is_wave
from ulpcheck.balls.real import ONE, Infinite, Real, argument, number
from ulpcheck.balls.working import Pole, Unsettled, working

Args: TypeAlias = Sequence[float | int]
End: TypeAlias = Real | float  # A float is an infinity, or NaN for a value that oscillates.

_MOST_TERMS = 12
_SWIFT = Scale(growth=((T, ONE),))


def right_answers(text: Callable[..., Any], args: Args, is_part: bool) -> list[Any]:
    """The limit, or NaN where the paths disagree. At a pole an infinity is right too.

    C gives NaN for tgamma(-1), but an infinity for 1 / (1 - 1) and for a part of a complex 1 / 0.
    A path on which the text gives NaN, or no number, is outside the domain. That is the answer only
    if there is no other path.
    """
    state = working()
    state.has_forms = state.is_symbolic = True
    state.terms = min(math.isqrt(ctx.prec) // 3, _MOST_TERMS)
    outside: list[Any] = []
    by_sides = [list(_ends(text, paths, outside)) for paths in _paths(args)]
    ends = [end for sides in by_sides for end in sides]
    if not ends and any(x == 0 and math.copysign(1, x) < 0 for x in args):
        # As sqrt(-0) is a zero. IEEE 754 makes 1 / sqrt(-0) negative, so either infinity will do.
        answers = right_answers(text, [abs(x) if x == 0 else x for x in args], is_part)
        return answers + [-end for end in answers if _is_infinite(end) and -end not in answers]
    if not (ends or outside):
        raise Unsettled("it has none nearby either")
    if is_part and any(map(_is_infinite, ends)):
        return [math.inf, -math.inf, math.nan]
    if _agree(ends):
        return (ends or outside)[:1]
    poles = {end for sides in by_sides if not _agree(sides) for end in sides if _is_infinite(end)}
    return [*sorted(poles, reverse=True), math.nan]


def _is_infinite(end: Any) -> bool:
    return isinstance(end, float) and math.isinf(end)


def _agree(ends: Sequence[End]) -> bool:
    return all(end == ends[0] for end in ends[1:])


def _ends(text: Callable[..., Any], paths: list[list[Any]], outside: list[Any]) -> Iterator[End]:
    for path in paths:
        try:
            value = text(*path)
            if isinstance(value, Germ):
                yield _limit_of(value)
            elif isinstance(value, Real | Fraction | int | float) and value == value:
                known = number(value)
                yield known.value if isinstance(known, Infinite) else known
            else:
                outside.append(value)
        except Oscillates:
            yield math.nan
        except Pole:  # All along the path, as for x / (y - 1) while y stays at 1.
            continue


def _limit_of(value: Germ) -> End:
    if value.is_large():
        return value.sign() * math.inf
    _, constant, _ = value.split()
    return math.nan if is_wave(constant) else constant


def _paths(args: Args) -> Iterator[list[list[Any]]]:
    """For each choice of the arguments that approach, a path from each side."""
    places = [at for at, x in enumerate(args) if not isinstance(x, int)]
    for moving in [[at] for at in places] + [places] * (len(places) > 1):
        sides = (1, -1) if any(0 < abs(args[at]) < math.inf for at in moving) else (1,)
        yield [[_near(x, at, side, at in moving) for at, x in enumerate(args)] for side in sides]


def _near(x: float | int, place: int, side: int, is_moving: bool) -> Any:
    """A zero or an infinity that stays is approached too, but so swiftly that it is there first.

    The rate depends on the place, so that x - y is not zero all along a path.
    """
    if isinstance(x, int):
        return x
    far = Germ([(T if is_moving else _SWIFT, number(place + 1))])
    if 0 < abs(x) < math.inf:
        return argument(x) + side / far if is_moving else argument(x)
    return int(math.copysign(1, x)) * (far if x else 1 / far)
