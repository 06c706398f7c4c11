"""The floating-point environment: the routine has its own, and the judge always has the default."""

import ctypes
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ulpcheck.formats import Bits, Rounding
from ulpcheck.targets.model import Target

LIBM = ctypes.CDLL("libm.dylib" if sys.platform == "darwin" else "libm.so.6")
# FE_DFL_ENV.
if sys.platform == "darwin":
    _DEFAULT = ctypes.cast(LIBM["_FE_DFL_ENV"], ctypes.c_void_p)
else:
    _DEFAULT = ctypes.c_void_p(-1)
_Environment = ctypes.c_uint64 * 16  # Larger than any platform's fenv_t.
_set_environment = LIBM.fesetenv

# Variables, so that the probes below are computed when called, not when compiled.
_NUDGE = 2.0**-60
_SMALLEST_NORMAL = sys.float_info.min

_left_by_loading: dict[str, "ctypes.Array[ctypes.c_uint64]"] = {}


def current_rounding() -> Rounding:
    """Found by arithmetic: on x86, fegetround misses a mode set in the SSE unit alone."""
    if 1.0 + _NUDGE > 1.0:
        return "up"
    if 1.0 - _NUDGE == 1.0:
        return "nearest"
    return "down" if -1.0 - _NUDGE < -1.0 else "zero"


def flushes_to_zero() -> bool:
    """Whether subnormal results, or subnormal operands, are taken as zero."""
    return _SMALLEST_NORMAL / 2 == 0


def _set_rounding(rounding: Rounding) -> None:
    # The constants of <fenv.h> are a two-bit field: at bit 10 on x86, 22 on Arm, 0 elsewhere.
    for constant in (mode << shift for shift in (10, 22, 0) for mode in range(4)):
        if LIBM.fesetround(constant) == 0 and current_rounding() == rounding:
            return
    raise NotImplementedError(f"this processor cannot round {rounding}")


def _snapshot() -> "ctypes.Array[ctypes.c_uint64]":
    environment = _Environment()
    LIBM.fegetenv(environment)
    return environment


@contextmanager
def restoring_defaults() -> Iterator[None]:
    """Start from the default environment, and return to it whatever happens."""
    _set_environment(_DEFAULT)
    try:
        yield
    finally:
        _set_environment(_DEFAULT)


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Load a library or module so that every load leaves the environment that the first did.

    Initialisers run once in a process. Without this, a library built with -ffast-math would
    flush subnormals in some workers and not in the one that had already looked at it.
    """
    if name in _left_by_loading:
        _set_environment(_left_by_loading[name])
    yield
    _left_by_loading[name] = _snapshot()


class Isolated:
    """A loaded target, as a `BlockMap` that cannot disturb its caller's arithmetic.

    Every block starts afresh from the asked rounding mode, plus whatever else loading the
    target set. `notes` says what the target changed.
    """

    def __init__(self, target: Target, rounding: Rounding = "nearest") -> None:
        self.notes = set(target.notes)
        self._rounding = rounding
        with restoring_defaults():
            self.map = target.load()
            self._flushes = flushes_to_zero()
            if self._flushes:
                self.notes.add("Loading the routine turned on flush-to-zero; it ran that way.")
            if current_rounding() != "nearest":
                self.notes.add(
                    f"Loading the routine changed the rounding mode to {current_rounding()}; "
                    f"it ran with {rounding}, as asked."
                )
            _set_rounding(rounding)
            self._environment = _snapshot()

    @contextmanager
    def environment(self) -> Iterator[None]:
        """The routine's own environment, for calling it in other ways than by blocks."""
        try:
            _set_environment(self._environment)
            yield
        finally:
            _set_environment(_DEFAULT)

    def __call__(self, start: int, args: Sequence[Bits], results: Sequence[Bits]) -> None:
        try:
            _set_environment(self._environment)
            self.map(start, args, results)
        finally:
            rounding, flushes = current_rounding(), flushes_to_zero()
            _set_environment(_DEFAULT)
            if rounding != self._rounding:
                self.notes.add(
                    f"The routine changed the rounding mode to {rounding}; "
                    "it was reset after each block of inputs."
                )
            if flushes and not self._flushes:
                self.notes.add(
                    "The routine turned on flush-to-zero; it was reset after each block of inputs."
                )
