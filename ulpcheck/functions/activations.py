"""The smooth activation functions of neural networks.

A limit of zero takes the sign of the values that approach it.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import mpmath

from ulpcheck.functions.error_functions import normal_tail
from ulpcheck.functions.exponential import exp
from ulpcheck.functions.logarithmic import log1p
from ulpcheck.functions.model import ANY_ZERO, Answer, Function, Mpf, Near
from ulpcheck.functions.parameters import parametric, real, require
from ulpcheck.functions.unary import EVERYWHERE, INF, POSITIVE, negated, unary

_SATURATED = 16  # e^-16 is about 2^-23.
# Klambauer and others' constants, to the digits that PyTorch and JAX both give.
_SELU_SCALE = Fraction("1.0507009873554804934193349852946")
_SELU = _SELU_SCALE, _SELU_SCALE * Fraction("1.6732632423543772848170429916717")


def _sigmoid(x: Mpf) -> Answer:
    return Near(1, -1 / (1 + exp(x))) if x > _SATURATED else 1 / (1 + exp(-x))


def _logit(x: Mpf) -> Mpf:
    return mpmath.ln(x / (1 - x)) if x < 0.25 else log1p((2 * x - 1) / (1 - x))


def _softplus(x: Mpf) -> Answer:
    return Near(x, log1p(exp(-x))) if x > _SATURATED else log1p(exp(x))


def _gelu(x: Mpf) -> Answer:
    return Near(x, -x * normal_tail(x)) if x > 5 else x * normal_tail(-x)


def _gated(x: Mpf, odds: Mpf) -> Answer:
    """x times odds / (1 + odds)."""
    return Near(x, -x / (1 + odds)) if odds > 2**23 else x * odds / (1 + odds)


def _gelu_tanh(x: Mpf) -> Answer:
    """(1 + tanh u) / 2 has the odds e^2u."""
    return _gated(x, exp(mpmath.sqrt(8 / mpmath.pi) * (x + x**3 * 44715 / 10**6)))


def _mish(x: Mpf) -> Answer:
    """tanh(log(1 + e^x)) has the odds e^x (e^x + 2) / 2."""
    power = exp(x)
    return _gated(x, power * (power + 2) / 2)


def _dipping(
    name: str,
    summary: str,
    value: Callable[[Mpf], Answer],
    dip: tuple[float, float],
    aliases: str = "",
) -> Function:
    """A smooth ramp with one minimum. `dip` is that point, rounded down at the tenth decimal."""
    return unary(
        name,
        summary,
        value,
        {-INF: -0.0, 0: 0, INF: INF},
        bounds=(dip[1], INF),
        falling=((-INF, dip[0]),),
        rising=((dip[0] + 1e-10, INF),),
        hard=lambda fmt: [dip[0]],
        aliases=aliases,
    )


def _clamped_logit(eps: Fraction | None = None) -> Function:
    summary = "log(x / (1 - x)), where x is first held from eps to 1 - eps if that is given"
    if not eps:
        at = {0: -INF, 0.5: 0, 1: INF}
        return unary("logit", summary, _logit, at, domain=(0.0, 1.0), rising=((0.0, 1.0),))
    require(0 < eps < 0.5, "eps", eps, "between 0 and 1/2")

    def value(x: Mpf) -> Mpf:
        return _logit(real(eps) if x < real(eps) else real(1 - eps) if x > real(1 - eps) else x)

    poles = (float(eps), float(1 - eps))
    return unary("logit", summary, value, {0.5: 0}, poles=poles, rising=EVERYWHERE)


def _scaled_softplus(beta: Fraction = Fraction(1), threshold: Any = INF) -> Function:
    require(2**-60 < abs(beta) < 2**60, "beta", beta, "from 1e-18 to 1e18 in size")
    require(
        threshold == INF or abs(threshold) < 2**60, "threshold", threshold, "under 1e18 in size"
    )

    def value(x: Mpf) -> Answer:
        t = x * real(beta)
        if threshold != INF and t > real(threshold):
            return x
        return (
            Near(x, log1p(exp(-t)) / real(beta)) if t > _SATURATED else log1p(exp(t)) / real(beta)
        )

    # At the threshold it steps back to x.
    steps = [] if threshold == INF else [float(threshold / beta)]
    ends = [-INF, *(math.nextafter(x, side) for x in steps for side in (-INF, INF)), INF]
    return unary(
        "softplus",
        "log(1 + e^(beta x)) / beta, or x where beta x is above threshold",
        value,
        {-INF: 0, INF: INF} if beta > 0 else {-INF: -INF, INF: -0.0},
        poles=steps,
        bounds=(-INF, INF) if threshold < 0 else (0.0, INF) if beta > 0 else (-INF, 0.0),
        rising=tuple(zip(ends[::2], ends[1::2], strict=True)),
    )


def _exponential_linear(
    name: str,
    summary: str,
    slope: Fraction,
    depth: Fraction,
    width: Fraction = Fraction(1),
    any_zero: bool = False,
) -> Function:
    """slope x if x is positive, else depth (e^(x / width) - 1)."""

    is_signed = depth > 0 and not any_zero

    def value(x: Mpf) -> Answer:
        if x > 0 or not depth:
            return x * real(slope) if x > 0 else ANY_ZERO
        t = x / real(width)
        return (
            Near(-depth, real(depth) * exp(t)) if t < -_SATURATED else real(depth) * mpmath.expm1(t)
        )

    return unary(
        name,
        summary,
        value,
        {-INF: -depth or ANY_ZERO, INF: INF},
        exact=lambda x: (
            slope * Fraction(x) if x > 0 else None if x else x if is_signed else ANY_ZERO
        ),
        bounds=(-_rounded_up(depth) if depth > 0 else 0.0, INF),
        rising=EVERYWHERE if depth >= 0 else POSITIVE,
    )


def _rounded_up(value: Fraction) -> float:
    return float(value) if float(value) >= value else math.nextafter(float(value), INF)


def _elu(alpha: Fraction = Fraction(1)) -> Function:
    require(abs(alpha) < 2**60, "alpha", alpha, "under 1e18 in size")
    return _exponential_linear("elu", "x if positive, else alpha (e^x - 1)", Fraction(1), alpha)


def _celu(alpha: Fraction = Fraction(1)) -> Function:
    require(2**-60 < alpha < 2**60, "alpha", alpha, "from 1e-18 to 1e18")
    summary = "x if positive, else alpha (e^(x / alpha) - 1)"
    # At -0, PyTorch gives -0, and JAX +0.
    return _exponential_linear("celu", summary, Fraction(1), alpha, alpha, any_zero=True)


def _squareplus(b: Fraction = Fraction(4)) -> Function:
    require(b > 0, "b", b, "positive")

    def value(x: Mpf) -> Mpf:
        root = mpmath.sqrt(x * x + real(b))
        return (x + root) / 2 if x > 0 else real(b) / (2 * (root - x))

    return unary(
        "squareplus",
        "(x + sqrt(x^2 + b)) / 2",
        value,
        {-INF: 0, INF: INF},
        bounds=(0.0, INF),
        rising=EVERYWHERE,
    )


FUNCTIONS = (
    unary(
        "sigmoid",
        "1 / (1 + e^-x)",
        _sigmoid,
        {-INF: 0, 0: Fraction(1, 2), INF: 1},
        bounds=(0.0, 1.0),
        rising=EVERYWHERE,
        aliases="expit logistic",
    ),
    parametric(_clamped_logit),
    unary(
        "log_sigmoid",
        "log(sigmoid(x))",
        lambda x: negated(_softplus(-x)),
        {-INF: -INF, INF: -0.0},
        bounds=(-INF, 0.0),
        rising=EVERYWHERE,
        aliases="logsigmoid log_expit",
    ),
    parametric(_scaled_softplus),
    _dipping(
        "silu", "x sigmoid(x)", lambda x: _gated(x, exp(x)), (-1.2784645428, -0.2784645428), "swish"
    ),
    _dipping("gelu", "x normcdf(x)", _gelu, (-0.7517915247, -0.1699712075), "gelu_erf"),
    _dipping(
        "gelu_tanh",
        "x (1 + tanh(sqrt(2/pi) (x + 0.044715 x^3))) / 2",
        _gelu_tanh,
        (-0.7524614221, -0.1700407506),
        "gelu_new",
    ),
    _dipping("mish", "x tanh(softplus(x))", _mish, (-1.1924312146, -0.3088434131)),
    parametric(_elu),
    parametric(_celu),
    _exponential_linear("selu", "elu, with the constants that keep a variance", *_SELU),
    parametric(_squareplus),
    unary(
        "tanhshrink",
        "x - tanh(x)",
        lambda x: x - mpmath.tanh(x),
        {0: ANY_ZERO, INF: INF},
        symmetry="odd",
        rising=EVERYWHERE,
    ),
)
