"""A function's first derivative, as a function that is screened and proved like any other.

On balls, the definition's own text runs on a value and its slope. mpmath's check is a difference
quotient, which shares none of those rules.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import mpmath

from ulpcheck.balls.complexes import Complex
from ulpcheck.balls.duals import Approach, Dual
from ulpcheck.balls.real import ONE, ZERO, Infinite, Real
from ulpcheck.balls.working import NoBall, Pole, Unsettled, working
from ulpcheck.errors import UsageError
from ulpcheck.formats import floats
from ulpcheck.functions import Context, Definition, Function
from ulpcheck.functions.exactness import exact_definition
from ulpcheck.functions.model import ANY_ZERO, SKIP, Answer, Between, Either, Mpf, Near
from ulpcheck.screen.enclosure import on_balls
from ulpcheck.storage import fingerprint

# These definitions work on Python floats, which have no slope. Here is one with the same slopes.
_STEPS = "floor ceil trunc round roundeven rint nearbyint logb".split()  # noqa: SIM905
_STAND_INS: dict[str, Callable[[Any], Any]] = {
    "fabs": abs,
    "cast": lambda x: x,
    **dict.fromkeys(_STEPS, lambda x: 0),
}
# The keys of formulas that serve a derivative where it oscillates too fast for a table.
_FORMULAS: dict[str, tuple[str, ...]] = {
    "sin": ("cos",),
    "cos": ("negated", "sin"),
    "j0": ("negated", "j1"),
    "y0": ("negated", "y1"),
}
_OTHER_SYMMETRY = {"odd": "even", "even": "odd", None: None}


def derivative_of(function: Function) -> Function:
    if function.name.endswith("'"):
        raise UsageError(f"{function.name} is a derivative already, and only the first is known")
    if function.shape != "f:f":
        raise UsageError(
            f"--derivative needs a function of one real argument with one result, and "
            f"{function.name} is {function.shape}; define the part that you want with --function"
        )

    def results(context: Context) -> tuple[Definition]:
        (base,) = function.definitions(context)
        if function.name in _STAND_INS:
            base = Definition(_STAND_INS[function.name])
        elif base.value.__module__ == exact_definition.__module__:
            raise UsageError(f"{function.name} has no derivative; leave --derivative out")
        return (_derivative(base, _FORMULAS.get(function.name, ())),)

    return Function(
        f"{function.name}'",
        function.shape,
        results,
        f"the derivative of {function.name}",
        landmarks=function.landmarks,
        sampler=function.sampler,
        default_samples=function.default_samples,
        symmetry=_OTHER_SYMMETRY[function.symmetry],
        source=function.source,
        constants=fingerprint(function.constants, Path(__file__).read_bytes()),
        parameters=function.parameters,
    )


def _derivative(base: Definition, key: tuple[str, ...]) -> Definition:
    return replace(
        base,
        value=partial(_difference_quotient, base),
        special=partial(_special, base),
        on_balls=partial(_slope, base),
        key=key,
        traced="",
        parity=-base.parity,
    )


def _special(base: Definition, x: float) -> Answer | None:
    """Where the function is NaN, or has a pole inside its domain, the derivative is NaN."""
    given = base.special(x) if base.special else None
    if not isinstance(given, float) or math.isfinite(given):
        return None
    if math.isnan(given):
        return given
    return None if floats.isinf(x) else SKIP if x == 0 or x in base.domain else math.nan


def _slope(base: Definition, x: Any) -> Answer:
    approach = Approach(1)
    above = _one_sided(base, x, approach)
    if approach.mattered and not working().order:
        below = _one_sided(base, x, Approach(-1))
        if isinstance(above, Real) and isinstance(below, Real):
            return Between(below, above)
        above = below if isinstance(below, Real) else above
    return ANY_ZERO if isinstance(above, Real) and above.is_zero() else above


def _one_sided(base: Definition, x: Any, approach: Approach) -> Answer:
    try:
        y: Any = on_balls(base, Dual(x, ONE, approach))
    except Pole:
        if working().order:
            raise
        return SKIP
    except (Unsettled, NoBall, AttributeError, TypeError) as error:
        if isinstance(x, Infinite):  # The text need not reach the limit.
            return SKIP
        raise error if isinstance(error, Unsettled | NoBall) else NoBall(str(error)) from None
    if isinstance(y, Complex) or (isinstance(y, float) and not math.isfinite(y)):
        return math.nan
    if not isinstance(y, Dual):
        return ZERO if isinstance(y, Real | Either | Fraction | int | float) else SKIP
    if isinstance(y.slope, Infinite):
        return SKIP if math.isnan(y.slope.value) else y.slope.value
    return y.slope


def _difference_quotient(base: Definition, x: Mpf) -> Answer:
    """Central. The step is the root of the last place, and extra bits make up for it."""
    if not mpmath.isfinite(x):
        return SKIP
    exponent = mpmath.mag(x) if x else 0
    step = mpmath.ldexp(1, min(exponent, 0) - mpmath.mp.prec // 2)
    with mpmath.extraprec(mpmath.mp.prec // 2 + abs(exponent)):
        low, middle, high = (_number(base, x + side * step) for side in (-1, 0, 1))
        if not all(map(mpmath.isfinite, (low, middle, high))):
            if mpmath.isnan(low) and mpmath.isnan(high):
                return math.nan
            raise Unsettled("the function is not finite on both sides")
        if abs(high + low - 2 * middle) > abs(high - low) * 2.0**-16:
            raise Unsettled("the slopes on the two sides differ")
        return (high - low) / (2 * step)


def _number(base: Definition, x: Mpf) -> Mpf:
    y: Mpf = base.value(x) if base.domain[0] <= x <= base.domain[1] else math.nan
    if y is SKIP or isinstance(y, mpmath.mpc):
        raise Unsettled("the function has no value on one side")
    if isinstance(y, Near):
        return mpmath.convert(y.lead) + y.rest
    return mpmath.convert(y.answers[0] if isinstance(y, Either) else y)
