"""The screen of f80 and f128: an elementary function as one or two of FLINT's calls on a ball.

A formula need only be right where its ball is finite and narrow, at finite, nonzero arguments.
Everything else goes to the exact judge, which runs the definition's own text.
"""

import operator
from collections.abc import Callable
from functools import cache
from typing import Any

from flint import arb, ctx

from ulpcheck.functions import Definition

Direct = Callable[..., Any]

# From here on, a saturating function is within 2^-30000 of its limit, or beyond 2^30000.
_HIGH, _LOW = arb(1 << 15), arb(-(1 << 15))
_ONE = arb(1)
_WINDOW, _PLACES = 448, 17_000  # Bits of 1 / pi after the point: for one argument, and for all.
_TWO_HALF_TURNS = 2 << _WINDOW
_WINDOW_ERROR = arb(0, 2.0 ** (114 - _WINDOW))


def _saturating(function: Direct) -> Direct:
    """FLINT gives no finite ball for exp(2^1000), and no format tells that from exp(2^15)."""
    return lambda x: function(_HIGH if x > _HIGH else _LOW if x < _LOW else x)


@cache
def _inverse_pi() -> int:
    """2^_PLACES / pi, to within 2."""
    with ctx.workprec(_PLACES + 32):
        return int((arb((1, _PLACES)) / arb.pi()).mid().floor().unique_fmpz())


def _periodic(in_radians: Direct, in_half_turns: Direct) -> Direct:
    """FLINT would divide by 16,000 bits of pi. As in Payne and Hanek's method, a window does."""

    def function(x: Any) -> Any:
        significand, exponent = x.man_exp()
        if exponent < _WINDOW:
            return in_radians(x)
        # 2^exponent / pi, modulo 2, to within 2 units; times a significand below 2^113.
        window = _inverse_pi() >> _PLACES - _WINDOW - int(exponent) & _TWO_HALF_TURNS - 1
        half_turns = int(significand) * window % _TWO_HALF_TURNS
        return in_half_turns(arb((half_turns, -_WINDOW)) + _WINDOW_ERROR)

    return function


def _power(x: Any, y: Any) -> Any:
    """The logarithm of a negative base is NaN, which leaves those to the exact judge."""
    return _exp(y * x.log())


_exp = _saturating(arb.exp)

# By the name that starts a definition's key.
_FORMULAS: dict[str, Direct] = {
    "exp": _exp,
    "exp2": _saturating(lambda x: (x * arb.const_log2()).exp()),
    "exp10": _saturating(lambda x: (x * arb.const_log10()).exp()),
    "expm1": _saturating(arb.expm1),
    "exp2m1": _saturating(lambda x: (x * arb.const_log2()).expm1()),
    "exp10m1": _saturating(lambda x: (x * arb.const_log10()).expm1()),
    "log": arb.log,
    "log2": lambda x: x.log() / arb.const_log2(),
    "log10": lambda x: x.log() / arb.const_log10(),
    "log1p": arb.log1p,
    "log2p1": lambda x: x.log1p() / arb.const_log2(),
    "log10p1": lambda x: x.log1p() / arb.const_log10(),
    "sqrt": arb.sqrt,
    "rsqrt": arb.rsqrt,
    "cbrt": lambda x: x.root(3) if x > 0 else -(-x).root(3),
    "recip": lambda x: _ONE / x,
    "sin": _periodic(arb.sin, arb.sin_pi),
    "cos": _periodic(arb.cos, arb.cos_pi),
    "tan": _periodic(arb.tan, arb.tan_pi),
    "sinpi": arb.sin_pi,
    "cospi": arb.cos_pi,
    "tanpi": arb.tan_pi,
    "asin": arb.asin,
    "acos": arb.acos,
    "atan": arb.atan,
    "asinpi": lambda x: x.asin() / arb.pi(),
    "acospi": lambda x: x.acos() / arb.pi(),
    "atanpi": lambda x: x.atan() / arb.pi(),
    "sinh": _saturating(arb.sinh),
    "cosh": _saturating(arb.cosh),
    "tanh": _saturating(arb.tanh),
    "asinh": arb.asinh,
    "acosh": arb.acosh,
    "atanh": arb.atanh,
    "erf": _saturating(arb.erf),
    "erfc": _saturating(arb.erfc),
    "atan2": arb.atan2,
    "pow": _power,
    "norm": lambda *legs: sum((leg * leg for leg in legs), arb(0)).sqrt(),
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
}


def direct_formula(definition: Definition) -> Direct | None:
    return _FORMULAS.get(definition.key[0]) if definition.key else None
