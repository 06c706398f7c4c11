"""The activation functions that are rational: ReLU and its kin, the shrinks, and softsign.

No standard gives the sign of their zeros, and frameworks differ, so either zero is right.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

from ulpcheck.balls.symbols import Symbol
from ulpcheck.functions.model import ANY_ZERO, Answer, Function, Mpf
from ulpcheck.functions.parameters import parametric, real, require
from ulpcheck.functions.unary import EVERYWHERE, INF, unary


def _or_any_zero(value: Any) -> Answer:
    """A value that carries a slope keeps it."""
    return value if isinstance(value, Symbol) or value else ANY_ZERO


def _piecewise(
    name: str,
    summary: str,
    value: Callable[[Mpf], Any],
    kinks: Sequence[Fraction | int],
    limits: tuple[Fraction | float, Fraction | float],
    at_zero: Fraction | int = 0,
    **properties: Any,
) -> Function:
    """`limits` are those at the two infinities."""
    at: dict[float, Answer] = {-INF: limits[0], 0.0: at_zero, INF: limits[1]}
    return unary(
        name,
        summary,
        lambda x: _or_any_zero(value(x)),
        {x: _or_any_zero(y) for x, y in at.items()},
        poles=[float(kink) for kink in kinks],
        **properties,
    )


def _clamp(name: str, summary: str, low: Fraction, high: Fraction, aliases: str = "") -> Function:
    def value(x: Mpf) -> Any:
        return low if x <= real(low) else high if x >= real(high) else x

    at_zero = min(max(Fraction(0), low), high)
    return _piecewise(
        name, summary, value, (low, high), (low, high), at_zero, rising=EVERYWHERE, aliases=aliases
    )


def _hardtanh(min_val: Fraction = Fraction(-1), max_val: Fraction = Fraction(1)) -> Function:
    require(min_val <= max_val, "max_val", max_val, "at least min_val")
    return _clamp("hardtanh", "x, held from min_val to max_val", min_val, max_val, "hard_tanh")


def _leaky(name: str, summary: str, slope: Fraction) -> Function:
    def value(x: Mpf) -> Mpf:
        return x if x > 0 else x * real(slope)

    limit = -INF if slope > 0 else INF if slope else 0
    return _piecewise(name, summary, value, (), (limit, INF), rising=EVERYWHERE * (slope >= 0))


def _leaky_relu(negative_slope: Fraction = Fraction(1, 100)) -> Function:
    return _leaky("leaky_relu", "x if positive, else negative_slope x", negative_slope)


def _rrelu(lower: Fraction = Fraction(1, 8), upper: Fraction = Fraction(1, 3)) -> Function:
    return _leaky("rrelu", "leaky_relu with the mean of two slopes", (lower + upper) / 2)


def _threshold(threshold: Fraction = Fraction(1), value: Fraction = Fraction(0)) -> Function:
    return _piecewise(
        "threshold",
        "x if above threshold, else value",
        lambda x: x if x > real(threshold) else value,
        (threshold,),
        (value, INF),
        0 if threshold < 0 else value,
    )


def _shrink(name: str, summary: str, lambd: Fraction, shift: Fraction) -> Function:
    require(lambd >= 0, "lambd", lambd, "0 or more")

    def value(x: Mpf) -> Any:
        return x - real(shift) if x > real(lambd) else x + real(shift) if -x > real(lambd) else 0

    return _piecewise(name, summary, value, (-lambd, lambd), (-INF, INF), rising=EVERYWHERE)


def _hardshrink(lambd: Fraction = Fraction(1, 2)) -> Function:
    return _shrink("hardshrink", "x if |x| > lambd, else 0", lambd, Fraction(0))


def _softshrink(lambd: Fraction = Fraction(1, 2)) -> Function:
    return _shrink("softshrink", "x moved towards 0 by lambd, and no further", lambd, lambd)


def _hard_sigmoid(name: str, reach: int, aliases: str = "") -> Function:
    return _piecewise(
        name,
        f"a line from 0 at x = -{reach} to 1 at x = {reach}",
        lambda x: 0 if x <= -reach else 1 if x >= reach else (x + reach) / (2 * reach),
        (-reach, reach),
        (0, 1),
        Fraction(1, 2),
        bounds=(0.0, 1.0),
        rising=EVERYWHERE,
        aliases=aliases,
    )


FUNCTIONS = (
    _piecewise(
        "relu",
        "x if positive, else 0",
        lambda x: x if x > 0 else 0,
        (),
        (0, INF),
        bounds=(0.0, INF),
        rising=EVERYWHERE,
    ),
    _clamp("relu6", "x, held from 0 to 6", Fraction(0), Fraction(6)),
    parametric(_hardtanh),
    parametric(_leaky_relu),
    parametric(_rrelu),
    parametric(_threshold),
    parametric(_hardshrink),
    parametric(_softshrink),
    _hard_sigmoid("hardsigmoid", 3, "hard_sigmoid"),
    _hard_sigmoid("sparse_sigmoid", 1),
    _piecewise(
        "hardswish",
        "x hardsigmoid(x)",
        lambda x: 0 if x <= -3 else x if x >= 3 else x * (x + 3) / 6,
        (-3, 3),
        (0, INF),
        bounds=(-0.375, INF),
        falling=((-INF, -1.5),),
        rising=((-1.5, INF),),
        aliases="hard_swish hard_silu",
    ),
    _piecewise(
        "sparse_plus",
        "(x + 1)^2 / 4 from -1 to 1, and relu outside",
        lambda x: 0 if x <= -1 else x if x >= 1 else (x + 1) ** 2 / 4,
        (-1, 1),
        (0, INF),
        Fraction(1, 4),
        bounds=(0.0, INF),
        rising=EVERYWHERE,
    ),
    unary(
        "softsign",
        "x / (1 + |x|)",
        lambda x: x / (1 + x),
        {0: 0, INF: 1},
        symmetry="odd",
        bounds=(-1.0, 1.0),
        rising=EVERYWHERE,
        aliases="soft_sign",
    ),
)
