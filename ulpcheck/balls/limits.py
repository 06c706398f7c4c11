"""The value of a definition where its text has none: at 0 / 0, a pole, or infinity less infinity.

The text runs on germs, along paths to the input. A zero is approached from the side of its sign,
and any other finite argument from both. With several arguments, each approaches in turn, and then
all do together, from every side, along lines and along curves.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cache, partial
from itertools import pairwise, product
from typing import Any, TypeAlias

from flint import ctx, fmpq

from ulpcheck.balls import germ_library  # noqa: F401  It gives germs their functions.
from ulpcheck.balls.germs import Germ, T
from ulpcheck.balls.real import ONE, ZERO, Infinite, Real, argument, number
from ulpcheck.balls.stand_in import MPMATH
from ulpcheck.balls.working import Pole, Unsettled, working

Args: TypeAlias = Sequence[float | int]
Text: TypeAlias = Callable[..., Any]
End: TypeAlias = Real | float  # A float is an infinity, or NaN for a value that oscillates.
# Each of these takes t, as a germ or as a large number.
Rate: TypeAlias = Callable[[Any], Any]  # The inverse of an argument's distance from the input.
Path: TypeAlias = Callable[[Any], list[Any]]  # The arguments.

_MOST_TERMS = 12
# A wave is looked at from each of these t on, in 16 steps of a ratio in tune with no period.
_NEAR, _FAR, _STEP = 1 << 12, 1 << 96, fmpq(1409, 997)
_WAVE_BITS = 2048  # Enough for the sine of t^16.


def right_answers(text: Text, args: Args, is_part: bool) -> list[Any]:
    """The limit, or NaN where the paths disagree. At a pole an infinity is right too.

    C gives NaN for tgamma(-1), but an infinity for 1 / (1 - 1) and for a part of a complex 1 / 0.
    A path on which the text gives NaN, or no number, is outside the domain. That is the answer only
    if there is no other path.
    """
    working().has_sampled_limit |= len(_places(args)) > 1
    outside: list[Any] = []
    by_sides = _ends(text, list(_lines(args)), outside)
    ends = [end for sides in by_sides for end in sides]
    if not ends and any(x == 0 and math.copysign(1, x) < 0 for x in args):
        # As sqrt(-0) is a zero. IEEE 754 makes 1 / sqrt(-0) negative, so either infinity will do.
        answers = right_answers(text, [abs(x) if x == 0 else x for x in args], is_part)
        return answers + [-end for end in answers if _is_infinite(end) and -end not in answers]
    if not (ends or outside):
        raise Unsettled("it has none nearby either")
    if is_part and any(map(_is_infinite, ends)):
        return [math.inf, -math.inf, math.nan]
    if not _agree(ends):
        poles = {e for sides in by_sides if not _agree(sides) for e in sides if _is_infinite(e)}
        return [*sorted(poles, reverse=True), math.nan]
    # x^2 y / (x^4 + y^2) tends to 0 along every line, and to 1/2 along y = x^2.
    if ends and not _agree([ends[0], *_ends(text, [_curves(args)], outside)[0]]):
        return [*filter(_is_infinite, ends[:1]), math.nan]
    return (ends or outside)[:1]


def on_both_sides(text: Text, x: Real) -> list[End]:
    """The limits from below and from above, of those sides that are within the domain."""
    return _ends(text, [[lambda t: [x - 1 / t], lambda t: [x + 1 / t]]], [])[0]


def _is_infinite(end: Any) -> bool:
    return isinstance(end, float) and math.isinf(end)


def _agree(ends: Sequence[End]) -> bool:
    return all(end == ends[0] for end in ends[1:])


def _is_number(value: Any) -> bool:
    return isinstance(value, Real | Fraction | int) or (
        isinstance(value, float) and math.isfinite(value)
    )


def _ends(text: Text, groups: Sequence[Sequence[Path]], outside: list[Any]) -> list[list[End]]:
    """The limits along each group of paths."""
    state = working()
    state.has_forms = state.is_symbolic = True
    state.terms = min(math.isqrt(ctx.prec) // 3, _MOST_TERMS)
    waves: dict[Path, Unsettled] = {}

    def along(path: Path) -> Iterator[End]:
        state.has_wave = False
        try:
            value = text(*path(Germ([(T, ONE)])))
            if isinstance(value, Germ) or _is_number(value) or _is_infinite(value):
                yield _limit_of(number(value))
            else:
                outside.append(value)
        except Pole:  # All along the path, as for x / (y - 1) while y stays at 1.
            return
        except Unsettled as doubt:
            if not state.has_wave:
                raise
            waves[path] = doubt
            yield math.nan

    found = [[end for path in paths for end in along(path)] for paths in groups]
    known = [end for ends in found for end in ends if isinstance(end, Real) or _is_infinite(end)]
    if waves and _agree(known):
        if not any(_has_no_limit(text, path) for path in waves):
            raise next(iter(waves.values()))
        state.has_sampled_limit = True
    return found


def _limit_of(value: Germ | Real | Infinite) -> End:
    if isinstance(value, Infinite):
        return value.value
    if isinstance(value, Germ):
        if value.is_large():
            return value.sign() * math.inf
        _, value, _ = value.split()
    low, high = value.bounds()
    if working().has_wave and (high - low) * (1 << ctx.prec - 24) > max(-low, high):
        raise Unsettled("a wave may not die out")
    return value


def _has_no_limit(text: Text, path: Path) -> bool:
    """Whether a wave is seen to go on, at single values of t.

    A germ knows only the height of a wave, so it cannot tell sin(t) + sin(2 t) from
    sin(t + 1 / t) - sin(t), nor follow max(sin(t), 0) / t. Those that die out are left undecided.
    """

    @cache
    def at(t: Real) -> Any:
        return text(*path(t))

    with ctx.workprec(max(ctx.prec, _WAVE_BITS)), suppress(Pole):
        return _keeps_swinging(at) or _has_a_pole(at)
    return False


def _keeps_swinging(at: Callable[[Real], Any]) -> bool:
    """Whether values far along a path range as widely as nearer ones do, or leave the domain."""
    near, far = ([at(Real(start * _STEP**k)) for k in range(1, 17)] for start in (_NEAR, _FAR))
    if not all(map(_is_number, far)):
        return any(map(_is_number, far))
    if not all(map(_is_number, near)):
        return False
    (low, high), (far_low, far_high) = (sorted(map(number, each))[3::9] for each in (near, far))
    return bool(far_low <= high and low <= far_high and 4 * (far_high - far_low) > high - low)


def _has_a_pole(at: Callable[[Real], Any]) -> bool:
    """Whether the steepest step of one turn grows as it is halved, as for tan(t) - t."""

    def height(step: tuple[Real, Real]) -> Any:
        values = [*map(at, step)]
        return abs(number(values[1]) - values[0]) if all(map(_is_number, values)) else ZERO

    def steepest(start: Real, width: Real, count: int) -> tuple[Real, Real]:
        steps = pairwise(start + width * k for k in range(count + 1))
        return max(steps, key=lambda step: height(step).bounds()[1])

    step = first = steepest(_NEAR + 3 - ONE / 17, ONE / 8, 32)
    for _ in range(24):
        step = steepest(step[0], (step[1] - step[0]) / 2, 2)
    return bool(height(step) > 4096 * height(first))


def _lines(args: Args) -> Iterator[list[Path]]:
    """For each choice of the arguments that approach, a path from each side.

    The rate depends on the place, so that x - y is not zero all along a path.
    """
    places = _places(args)
    for moving in [[at] for at in places] + [places] * (len(places) > 1):
        yield _from_each_side(args, {at: partial(_power, at + 1, 1) for at in moving})


def _curves(args: Args) -> list[Path]:
    """All arguments approach: one as the square of the others, or all at nearly the same rate."""
    places = _places(args)
    choices: list[dict[int, Rate]] = [
        {at: partial(_power, at + 1, 1 + (at == fast)) for at in places} for fast in places
    ]
    choices.append({at: partial(MPMATH.fadd, at) for at in places})
    return [path for rates in choices if len(places) > 1 for path in _from_each_side(args, rates)]


def _places(args: Args) -> list[int]:
    return [at for at, x in enumerate(args) if not isinstance(x, int)]


def _power(factor: int, exponent: int, t: Any) -> Any:
    return factor * t**exponent


def _from_each_side(args: Args, rates: dict[int, Rate]) -> list[Path]:
    def path(sides: Sequence[int], t: Any) -> list[Any]:
        return [_near(x, at, sides[at], rates.get(at), t) for at, x in enumerate(args)]

    choices = (
        (1, -1) if n in rates and 0 < abs(x) < math.inf else (1,) for n, x in enumerate(args)
    )
    return [partial(path, sides) for sides in product(*choices)]


def _near(x: float | int, place: int, side: int, rate: Rate | None, t: Any) -> Any:
    """A zero or an infinity that stays is approached too, but so swiftly that it is there first."""
    if isinstance(x, int):
        return x
    if 0 < abs(x) < math.inf:
        return argument(x) + side / rate(t) if rate else argument(x)
    far = rate(t) if rate else (place + 1) * (MPMATH.exp(t) if isinstance(t, Germ) else t**8)
    return int(math.copysign(1, x)) * (far if x else 1 / far)
