"""Watches the calls that a user's definition makes, for what its value cannot show.

exp(exp(1e10)) asks for an integer of 14 billion bits in a single step, which no timer could
interrupt. A trace function sees the call before it starts, and decides alike on every machine.
It also sees a term cancel whole, as 1 + erf(-20) does at every precision below 580 bits.
"""

import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

MAX_CALLS = 2_000_000  # A few seconds of mpmath.
MAX_EXPONENT = 1 << 14

# mpmath's kernels whose cost grows with the size of an argument, and the name of that argument.
_COSTLY = {
    "mpf_exp": "x",
    "mpf_cos_sin": "x",
    "mpf_cosh_sinh": "x",
    "mpf_gamma": "x",
    "mpf_pow": "t",
    "mpf_zeta": "s",
    "to_fixed": "s",
    "to_int": "s",
}


class TooLarge(BaseException):
    """An intermediate value is past 2^MAX_EXPONENT. No `except Exception` hides this."""


class TooSlow(BaseException):
    """One evaluation made over MAX_CALLS calls."""


def _is_mpmath(frame: FrameType | None) -> bool:
    return frame is not None and str(frame.f_globals.get("__name__")).startswith("mpmath.")


def within_budget(function: Callable[..., Any], *args: Any) -> tuple[Any, bool]:
    """What the function returns, and whether mpmath handed it a computed zero on the way."""
    calls, saw_zero = 0, False

    def on_return(frame: FrameType, event: str, value: Any) -> None:
        nonlocal saw_zero
        if event == "return" and hasattr(value, "_mpf_") and not value:
            saw_zero = True

    def on_call(frame: FrameType, event: str, _: Any) -> Any:
        nonlocal calls
        calls += 1
        if calls > MAX_CALLS:
            raise TooSlow
        if frame.f_code.co_name in _COSTLY:
            raw = frame.f_locals.get(_COSTLY[frame.f_code.co_name])
            # mpmath's raw form is (sign, significand, exponent, bits).
            if isinstance(raw, tuple) and len(raw) == 4 and raw[2] + raw[3] > MAX_EXPONENT:
                raise TooLarge
        if _is_mpmath(frame.f_back) or not _is_mpmath(frame) or frame.f_code.co_name == "__new__":
            return None
        frame.f_trace_lines = False
        return on_return

    previous = sys.gettrace()
    sys.settrace(on_call)
    try:
        return function(*args), saw_zero
    finally:
        sys.settrace(previous)
