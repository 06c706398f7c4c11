"""The state of one evaluation on balls, and the ways in which it can fail.

But for `Pole`, the failures derive from BaseException, so that no `except Exception` in a
definition hides one.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from flint import ctx, fmpq


class Unsettled(BaseException):
    """A ball is too wide for what is asked of it. More precision or a shorter piece may do."""


class NoBall(BaseException):
    """The definition does something that balls cannot follow. The argument names it."""


class InexactDouble(BaseException):
    """A number of 53 bits, whose meaning is not known, met a ball. The argument shows it."""


class Pole(Exception):
    """The function has no value at exactly this argument.

    A definition may catch what mpmath raises there, so each kind is one of those.
    """


class DivisionByZero(Pole, ZeroDivisionError):
    pass


class NoValue(Pole, ValueError):
    pass


@dataclass
class Working:
    """On a piece, the input is a line in t, which runs from -1 to `last`."""

    order: int = 0  # The terms that a Taylor model keeps; 0 at a single input.
    last: fmpq = field(default_factory=lambda: fmpq(1))
    estimated: str = ""  # The call, if any, whose value rests on two precisions of mpmath.
    reach: float = 0.0  # The largest |log| of an exponential that was kept apart.
    doubles_are_exact: bool = False
    has_minus_zero: bool = False  # Among the arguments.
    has_forms: bool = False  # Whether numbers keep their `forms`, at a single input.
    is_symbolic: bool = False  # Whether a form or a limit gave a value, which mpmath cannot follow.
    terms: int = 0  # Those that a germ keeps; 0 unless a limit is being taken.
    has_wave: bool = False  # Whether a germ has had a coefficient that swings, as sin t has.
    has_sampled_limit: bool = False  # One that rests on a few of the paths, or of a wave's values.


# FLINT's precision and mpmath's are shared between threads, so one lock guards both.
lock = threading.RLock()
_stack = [Working()]


def working() -> Working:
    return _stack[-1]


@contextmanager
def evaluation(precision: int, state: Working | None = None) -> Iterator[Working]:
    state = state or Working()
    with lock:
        before = ctx.prec, ctx.cap
        ctx.prec, ctx.cap = precision, max(state.order + 2, 4)
        _stack.append(state)
        try:
            yield state
        finally:
            _stack.pop()
            ctx.prec, ctx.cap = before
