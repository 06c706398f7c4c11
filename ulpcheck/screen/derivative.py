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
from ulpcheck.balls.germs import Germ
from ulpcheck.balls.limits import on_both_sides
from ulpcheck.balls.real import ONE, ZERO, Infinite, Real
from ulpcheck.balls.working import NoBall, NoValue, Pole, Unsettled, working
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
        remedy=Definition.remedy,  # A declared value has no slope.
        parity=-base.parity,
    )


def _special(base: Definition, x: float) -> Answer | None:
    """Where the function is NaN, or has a pole inside its domain, the derivative is NaN.

    Zero and the domain's ends are approached from one side. No built-in function oscillates beside
    a pole, so its slope there is infinite. That of a user's is left to its limit.
    """
    given = base.special(x) if base.special else None
    if not isinstance(given, float) or math.isfinite(given):
        return None
    if math.isnan(given):
        return given
    if not (x == 0 or x in base.domain or floats.isinf(x)):
        return math.nan
    if floats.isinf(x) or base.on_balls:
        return None
    low, high = base.domain
    side = 1 if x == low else -1 if x == high else math.copysign(1, x)
    is_outside = x == 0 and side != math.copysign(1, x)  # As -0 is for log.
    return Either((-side * given, side * given)) if is_outside else -side * given


def _slope(base: Definition, x: Any) -> Answer:
    approach = Approach(1)
    try:
        above = _one_sided(base, x, approach)
        has_sides = approach.mattered and not working().order
        below = _one_sided(base, x, Approach(-1)) if has_sides else None
    except Pole:
        if working().order or working().terms or (kink := _at_a_kink(base, x)) is None:
            raise
        return kink
    if isinstance(above, Real) and isinstance(below, Real):
        return Between(below, above)
    above = below if isinstance(below, Real) else above
    return ANY_ZERO if isinstance(above, Real) and above.is_zero() else above


def _at_a_kink(base: Definition, x: Any) -> Answer | None:
    """The slopes on two sides, where they differ and are known only as limits: sqrt(x * x) at 0."""
    if not (isinstance(x, Real) and base.on_balls):  # A built-in function compares at its kinks.
        return None
    try:
        slopes = on_both_sides(lambda near: _one_sided(base, near, Approach(1)), x)
        if len(slopes) < 2 or slopes[0] == slopes[1]:
            return None
        finite = [slope for slope in slopes if isinstance(slope, Real)]
        if len(finite) == 2:
            return Between(*finite)
        # One side is upright, as in sqrt(max(x, 0)). A function with no value here has a pole.
        infinite = [slope for slope in slopes if isinstance(slope, float) and math.isinf(slope)]
        if not (finite and infinite) or on_balls(base, x) in (math.inf, -math.inf):
            return None
    except (Pole, NoBall):
        return None
    if finite[0].is_zero():
        return Either((*infinite, *ANY_ZERO.answers))
    return Either((*infinite, *(slope.fraction() for slope in finite if slope.is_exact())))


def _one_sided(base: Definition, x: Any, approach: Approach) -> Answer:
    """It raises `Pole` where the slope is only known as a limit."""
    if isinstance(x, Infinite):
        raise NoValue("the input is infinite")
    if isinstance(x, Germ) and not base.domain[0] <= x <= base.domain[1]:
        return math.nan
    try:
        y: Any = on_balls(base, Dual(x, ONE, approach))
    except (AttributeError, TypeError) as error:
        raise NoBall(str(error)) from None
    is_infinite = isinstance(y, Dual) and Infinite in (type(y.value), type(y.slope))
    if is_infinite:
        raise NoValue("the slope is infinite")
    if isinstance(y, Complex) or (isinstance(y, float) and not math.isfinite(y)):
        return math.nan
    if not isinstance(y, Dual):
        return ZERO if isinstance(y, Real | Either | Fraction | int | float) else SKIP
    return y.slope


def _difference_quotient(base: Definition, x: Mpf) -> Answer:
    """Central. The step is the root of the last place, and extra bits make up for it."""
    if not mpmath.isfinite(x):
        raise Unsettled("the input is infinite")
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
    y: Mpf = base.special(0.0) if base.special and not x else None  # `value` may not serve there.
    if y is None:
        y = base.value(x) if base.domain[0] <= x <= base.domain[1] else math.nan
    if y is SKIP or isinstance(y, mpmath.mpc):
        raise Unsettled("the function has no value on one side")
    if isinstance(y, Near):
        return mpmath.convert(y.lead) + y.rest
    return mpmath.convert(y.answers[0] if isinstance(y, Either) else y)
