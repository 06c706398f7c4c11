"""The processor's rounding mode and flush-to-zero. ulpcheck's own arithmetic needs the defaults."""

import ctypes
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar, Token
from typing import NamedTuple

LIBM = ctypes.CDLL("libm.dylib" if sys.platform == "darwin" else "libm.so.6")
# FE_DFL_ENV.
if sys.platform == "darwin":
    DEFAULT = ctypes.cast(LIBM["_FE_DFL_ENV"], ctypes.c_void_p)
else:
    DEFAULT = ctypes.c_void_p(-1)
_ENVIRONMENT_BYTES = 128  # Larger than any platform's fenv_t.
set_environment = LIBM.fesetenv

# Variables, so that the probes below are computed when called, not when compiled.
_SMALLEST_NORMAL, _SUBNORMAL, _NUDGE = sys.float_info.min, 5e-324, 2.0**-60

# The environment of the Python program that called ulpcheck, unless that is the default.
callers_environment = ContextVar("callers_environment", default=b"")
# The same, as importing a framework left it in the process from which this one was forked.
frameworks_environment = ContextVar("frameworks_environment", default=b"")


class Modes(NamedTuple):
    """The settings that change results."""

    rounding: str = "nearest"
    x87_rounding: int = 0  # As fegetround has it, which on x86 reads that unit alone.
    flushes_results: bool = False
    flushes_operands: bool = False

    @classmethod
    def current(cls) -> "Modes":
        """Found by arithmetic, which works on any processor."""
        if 1.0 + _NUDGE > 1.0:
            rounding = "up"
        elif 1.0 - _NUDGE == 1.0:
            rounding = "nearest"
        else:
            rounding = "down" if -1.0 - _NUDGE < -1.0 else "zero"
        # By its bits, since a comparison would take a subnormal operand for zero too.
        is_flushed = not any(struct.pack("d", _SMALLEST_NORMAL / 2))
        return cls(rounding, LIBM.fegetround(), is_flushed, _SUBNORMAL / _NUDGE == 0)

    @property
    def flushes(self) -> bool:
        return self.flushes_results or self.flushes_operands


def snapshot() -> bytes:
    environment = ctypes.create_string_buffer(_ENVIRONMENT_BYTES)
    LIBM.fegetenv(environment)
    return environment.raw


def keep_in(variable: ContextVar[bytes]) -> Token[bytes]:
    """Go over to the default environment. Any other is kept for the routine."""
    token = variable.set(variable.get() if Modes.current() == Modes() else snapshot())
    set_environment(DEFAULT)
    return token


@contextmanager
def restoring_defaults() -> Iterator[None]:
    """Start from the default environment, and return to it whatever happens."""
    set_environment(DEFAULT)
    try:
        yield
    finally:
        set_environment(DEFAULT)


@contextmanager
def called_from_python() -> Iterator[None]:
    """Work in the default environment, and give the caller's back, with all that it had set."""
    callers = snapshot()
    token = keep_in(callers_environment)
    try:
        yield
    finally:
        callers_environment.reset(token)
        set_environment(callers)
