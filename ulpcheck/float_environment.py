"""The processor's rounding mode and flush-to-zero. ulpcheck's own arithmetic needs the defaults."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

LIBM = ctypes.CDLL("libm.dylib" if sys.platform == "darwin" else "libm.so.6")
# FE_DFL_ENV.
if sys.platform == "darwin":
    DEFAULT = ctypes.cast(LIBM["_FE_DFL_ENV"], ctypes.c_void_p)
else:
    DEFAULT = ctypes.c_void_p(-1)
_ENVIRONMENT_BYTES = 128  # Larger than any platform's fenv_t.
set_environment = LIBM.fesetenv

# A variable, so that the probe below is computed when called, not when compiled.
_SMALLEST_NORMAL = sys.float_info.min

# The environment of the Python program that called ulpcheck, if that flushes subnormals.
flushing_caller = ContextVar("flushing_caller", default=b"")


def flushes_to_zero() -> bool:
    """Whether subnormal results, or subnormal operands, are taken as zero."""
    return _SMALLEST_NORMAL / 2 == 0


def snapshot() -> bytes:
    environment = ctypes.create_string_buffer(_ENVIRONMENT_BYTES)
    LIBM.fegetenv(environment)
    return environment.raw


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
    token = flushing_caller.set(callers if flushes_to_zero() else flushing_caller.get())
    try:
        set_environment(DEFAULT)
        yield
    finally:
        flushing_caller.reset(token)
        set_environment(callers)
