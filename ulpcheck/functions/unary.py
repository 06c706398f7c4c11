"""Builds a function of one float from its definition, a table of special values and its shape."""

import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import cache
from typing import Any, TypeAlias

import mpmath

from ulpcheck.formats import FloatFormat, Signature, floats, nearest_bits
from ulpcheck.functions.model import Answer, Definition, Either, Function, Mpf, Near, Skip
from ulpcheck.functions.ties import Rows, Tie

INF = math.inf
Interval: TypeAlias = tuple[float, float]
EVERYWHERE = ((-INF, INF),)
POSITIVE = ((0.0, INF),)
NEGATIVE = ((-INF, -0.0),)

# Extra precision for a sum that cancels near a root: no double comes much nearer to one.
GUARD_BITS = 64


def negated(answer: Answer) -> Answer:
    if isinstance(answer, Near):
        return Near(-answer.lead, -answer.rest)
    if isinstance(answer, Either):
        return Either(tuple(-each for each in answer.answers))
    number: Mpf = answer
    return -number


def unary(
    name: str,
    summary: str,
    value: Callable[[Mpf], Answer],
    at: Mapping[float, Answer],
    *,
    exact: Callable[[float], Answer | None] | None = None,
    domain: Interval = (-INF, INF),
    poles: Sequence[float] = (),
    symmetry: str | None = None,
    bounds: Interval = (-INF, INF),
    rising: tuple[Interval, ...] = (),
    falling: tuple[Interval, ...] = (),
    roots: Sequence[Interval] = (),
    hard: Callable[[FloatFormat], Sequence[float]] | None = None,
    ties: Callable[[Tie], Rows] | None = None,
    aliases: str = "",
    variant: tuple[int, ...] = (),
) -> Function:
    """A function that is NaN outside the closed `domain`.

    `at` lists special values and single exact cases; where it maps zero to zero, the sign is kept.
    `exact` is asked about the other finite arguments, and `value` gets what it passes on. With a
    `symmetry`, all three need serve only x >= 0.

    `variant` is whatever its formula depends on, for the definition's key.

    The landmarks are the arguments in `at`, the `poles`, the root inside each interval of `roots`,
    the `hard` inputs, and the thresholds of overflow, underflow and saturation. Without `ties`,
    those of a narrower result are found by bisection.
    """

    def special(x: float) -> Answer | None:
        if not domain[0] <= x <= domain[1]:
            return math.nan
        if symmetry and floats.copysign(1.0, x) < 0 and (x == 0 or x not in at):
            answer = special(-x)
            return negated(answer) if symmetry == "odd" and answer is not None else answer
        if x in at:
            return x if x == at[x] == 0 else at[x]
        return exact(x) if exact else None

    def mirrored(x: Mpf) -> Answer:
        return negated(value(-x)) if symmetry == "odd" and x < 0 else value(abs(x))

    breaks = tuple(sorted(x for x in {*domain, *poles} if floats.isfinite(x)))
    parity = {"odd": -1, "even": 1, None: 0}[symmetry]
    whole = mirrored if symmetry else value
    definition = Definition(whole, special, breaks, (name, *variant), parity=parity, domain=domain)

    outer = [(low, high) for low, high in rising + falling if _reaches_an_extreme(low, high)]

    @cache
    def landmarks(signature: Signature) -> list[tuple[float]]:
        fmt, result = signature.args[0], signature.results[0]
        assert isinstance(fmt, FloatFormat) and isinstance(result, FloatFormat)
        levels = _levels(result, [at[end] for end in (-INF, INF) if end in at])
        points = {*at, *breaks, *(hard(fmt) if hard else ())}
        with _ample_for(fmt):
            points.update(x for span in outer for x in _crossings(definition, fmt, span, levels))
            points.update(x for span in roots for x in _crossings(definition, fmt, span, [0]))
        if symmetry:
            points |= {-x for x in points}
        return [
            (x if floats.is_float(x) else float(x),) for x in sorted(points) if floats.isfinite(x)
        ]

    @cache
    def bisected(tie: Tie) -> Rows:
        """In one format, results are too far apart for any to be aimed at a tie."""
        fmt, result = tie.signature.args[0], tie.signature.results[0]
        assert isinstance(fmt, FloatFormat) and isinstance(result, FloatFormat)
        if result.precision >= fmt.precision:
            return []
        with _ample_for(fmt):
            levels = [mpmath.ldexp(sign * tie.odd, tie.exponent) for sign in (1, -1)]
            levels = levels[:1] if symmetry else levels
            found = [x for span in outer for x in _crossings(definition, fmt, span, levels)]
        return [(Fraction(x),) for x in found]

    return Function(
        name,
        "f:f",
        (definition,),
        summary,
        tuple(aliases.split()),
        landmarks=landmarks,
        ties=ties or bisected,
        symmetry=symmetry,
        bounds=bounds,
        rising=rising,
        falling=falling,
    )


def _ample_for(fmt: FloatFormat) -> Any:
    return mpmath.workprec(max(fmt.precision + 32, 96))


def _reaches_an_extreme(low: float, high: float) -> bool:
    return low <= 0 <= high or floats.isinf(low) or floats.isinf(high)


def _levels(fmt: FloatFormat, limits: Sequence[Answer]) -> list[Mpf]:
    """The results at which a format overflows, underflows, or rounds to a limit at infinity."""
    exponents = (fmt.emax + 1, fmt.emin, fmt.emin - fmt.precision)
    sizes = [mpmath.ldexp(1, exponent) for exponent in exponents]
    plateaus = [
        abs(_as_mpf(limit)) for limit in limits if isinstance(limit, int | float | Fraction)
    ]
    below = mpmath.fsub(1, mpmath.ldexp(1, -fmt.precision - 1), exact=True)
    sizes += [mpmath.fmul(size, below, exact=True) for size in plateaus if 0 < size < INF]
    return sizes + [mpmath.fneg(size, exact=True) for size in sizes]


def _approximate(definition: Definition, x: float) -> Mpf:
    answer = definition.special(x) if definition.special else None
    if answer is None:
        answer = definition.value(mpmath.mpf(x))
    if isinstance(answer, Either | Skip):
        return answer.answers[0] if isinstance(answer, Either) else math.nan
    return _as_mpf(answer.lead) + answer.rest if isinstance(answer, Near) else _as_mpf(answer)


def _as_mpf(number: Any) -> Mpf:
    """A fraction is rounded to nearest. Stored baselines hold the landmarks that this gives."""
    if isinstance(number, Fraction):
        return mpmath.mpf(number.numerator) / number.denominator
    return mpmath.mpmathify(number)


def _crossings(
    definition: Definition, fmt: FloatFormat, span: Interval, levels: Sequence[Mpf]
) -> list[float]:
    """For each level that the function passes within the span, the float just before it does."""

    @cache
    def height(key: int) -> Mpf:
        return _approximate(definition, fmt.value(fmt.from_key(key)))

    inside = (min(max(end, fmt.value(fmt.lowest_bits)), fmt.largest) for end in span)
    first, last = (fmt.key(nearest_bits(fmt, end)) for end in inside)
    found = []
    for level in levels:
        low, high = first, last
        starts_below = height(low) < level
        if starts_below == (height(high) < level):
            continue
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (
                (middle, high) if (height(middle) < level) == starts_below else (low, middle)
            )
        found.append(fmt.value(fmt.from_key(low)))
    return found
