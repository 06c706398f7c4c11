"""`MPMATH`, which stands in for the module mpmath: its types, its context and the library."""

import abc
import inspect
from contextlib import nullcontext
from functools import cache, partial
from types import ModuleType
from typing import Any

import mpmath

from ulpcheck.balls.complexes import Complex, as_complex
from ulpcheck.balls.estimated import estimate
from ulpcheck.balls.library import CONSTANTS, FUNCTIONS, Call, precision_shows
from ulpcheck.balls.real import Constant, Infinite, Real, number
from ulpcheck.balls.symbols import Symbol


class _Kind(abc.ABCMeta):
    def __instancecheck__(cls, value: Any) -> bool:
        """A symbol may be complex at some inputs. Taking its real part sets those aside."""
        return super().__instancecheck__(value.real if isinstance(value, Symbol) else value)


class _Mpf(metaclass=_Kind):
    def __new__(cls, value: Any = 0) -> Any:
        return number(value)


class _Mpc(metaclass=_Kind):
    def __new__(cls, real: Any = 0, imag: Any = None) -> Any:
        return as_complex(real) if imag is None else Complex(number(real), number(imag))


_Mpf.register(Real)
_Mpf.register(Symbol)
_Mpf.register(Infinite)
_Mpc.register(Complex)


class _AnyPrecision(nullcontext[None]):
    """`workprec` and its like. The judge chooses the precision of balls."""

    def __init__(self, *_: Any, **__: Any) -> None:
        super().__init__()

    def __call__(self, function: Call) -> Call:
        return function


_NAMES: dict[str, Any] = {
    **FUNCTIONS,
    **CONSTANTS,
    **dict.fromkeys(("workprec", "workdps", "extraprec", "extradps"), _AnyPrecision),
    "mpf": _Mpf,
    "mpc": _Mpc,
}


@cache
def _named(name: str) -> Any:
    if name in _NAMES:
        return _NAMES[name]
    own = getattr(mpmath if hasattr(mpmath, name) else mpmath.mp, name)
    if isinstance(own, mpmath.mp.constant):
        return Constant(lambda: estimate(name).core())
    return partial(estimate, name) if inspect.isroutine(own) and name[0] != "_" else own


class _Library(ModuleType):
    """The module, and its context `mp` too."""

    __all__ = [name for name in vars(mpmath) if not name.startswith("_")]  # noqa: RUF012

    def __getattr__(self, name: str) -> Any:
        if name in ("prec", "dps"):
            precision_shows(f"mp.{name}")
        return self if name == "mp" else _named(name)

    def __setattr__(self, name: str, value: Any) -> None:
        """Settings such as the precision are mpmath's own."""


MPMATH = _Library("mpmath")
