"""The activation functions of neural networks, with PyTorch's default parameters.

A limit of zero takes the sign of the values that approach it.
"""

from collections.abc import Callable
from fractions import Fraction

import mpmath

from ulpcheck.functions.error_functions import normal_tail
from ulpcheck.functions.exponential import exp, expm1
from ulpcheck.functions.logarithmic import log1p
from ulpcheck.functions.model import Answer, Function, Mpf, Near
from ulpcheck.functions.unary import EVERYWHERE, INF, negated, unary

_SATURATED = 16  # e^-16 is about 2^-23.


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
    unary(
        "logit",
        "log(x / (1 - x))",
        _logit,
        {0: -INF, 0.5: 0, 1: INF},
        domain=(0.0, 1.0),
        rising=((0.0, 1.0),),
    ),
    unary(
        "log_sigmoid",
        "log(sigmoid(x))",
        lambda x: negated(_softplus(-x)),
        {-INF: -INF, INF: -0.0},
        bounds=(-INF, 0.0),
        rising=EVERYWHERE,
        aliases="logsigmoid log_expit",
    ),
    unary(
        "softplus",
        "log(1 + e^x)",
        _softplus,
        {-INF: 0, INF: INF},
        bounds=(0.0, INF),
        rising=EVERYWHERE,
    ),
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
    unary(
        "elu",
        "x if positive, else e^x - 1",
        lambda x: x if x > 0 else expm1(x),
        {-INF: -1, INF: INF},
        exact=lambda x: x if x >= 0 else None,
        bounds=(-1.0, INF),
        rising=EVERYWHERE,
    ),
)
