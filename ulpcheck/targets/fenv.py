"""A routine has a floating-point environment of its own, and the judge always has the default."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ulpcheck.float_environment import (
    DEFAULT,
    LIBM,
    flushes_to_zero,
    restoring_defaults,
    set_environment,
    snapshot,
)
from ulpcheck.formats import Bits, Rounding
from ulpcheck.targets.model import Target

_NUDGE = 2.0**-60  # A variable, so that sums with it are computed when called, not when compiled.

_left_by_loading: dict[str, bytes] = {}


def current_rounding() -> Rounding:
    """Found by arithmetic: on x86, fegetround misses a mode set in the SSE unit alone."""
    if 1.0 + _NUDGE > 1.0:
        return "up"
    if 1.0 - _NUDGE == 1.0:
        return "nearest"
    return "down" if -1.0 - _NUDGE < -1.0 else "zero"


def _set_rounding(rounding: Rounding) -> None:
    # The constants of <fenv.h> are a two-bit field: at bit 10 on x86, 22 on Arm, 0 elsewhere.
    for constant in (mode << shift for shift in (10, 22, 0) for mode in range(4)):
        if LIBM.fesetround(constant) == 0 and current_rounding() == rounding:
            return
    raise NotImplementedError(f"this processor cannot round {rounding}")


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Load a library or module so that every load leaves the environment that the first did.

    Initialisers run once in a process. Without this, a library built with -ffast-math would
    flush subnormals in some workers and not in the one that had already looked at it.
    """
    if name in _left_by_loading:
        set_environment(_left_by_loading[name])
    yield
    _left_by_loading[name] = snapshot()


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
                self.notes.add(
                    "Loading the routine, or its caller, turned on flush-to-zero; it ran that way."
                )
            if current_rounding() != "nearest":
                self.notes.add(
                    f"Loading the routine changed the rounding mode to {current_rounding()}; "
                    f"it ran with {rounding}, as asked."
                )
            _set_rounding(rounding)
            self._environment = snapshot()

    @contextmanager
    def environment(self) -> Iterator[None]:
        """The routine's own environment, for calling it in other ways than by blocks."""
        try:
            set_environment(self._environment)
            yield
        finally:
            set_environment(DEFAULT)

    def __call__(self, start: int, args: Sequence[Bits], results: Sequence[Bits]) -> None:
        try:
            set_environment(self._environment)
            self.map(start, args, results)
        finally:
            rounding, flushes = current_rounding(), flushes_to_zero()
            set_environment(DEFAULT)
            if rounding != self._rounding:
                self.notes.add(
                    f"The routine changed the rounding mode to {rounding}; "
                    "it was reset after each block of inputs."
                )
            if flushes and not self._flushes:
                self.notes.add(
                    "The routine turned on flush-to-zero; it was reset after each block of inputs."
                )
