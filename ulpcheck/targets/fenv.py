"""A routine has a floating-point environment of its own, and the judge always has the default."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from ulpcheck.errors import RunError
from ulpcheck.float_environment import (
    DEFAULT,
    LIBM,
    Modes,
    restoring_defaults,
    set_environment,
    snapshot,
)
from ulpcheck.formats import Bits, Rounding, row_at, show_bits, show_decimal
from ulpcheck.targets.model import Target

_ADVICE = (
    "so its results depend on earlier calls; restore the setting on every path that returns, "
    "or make it when the routine is loaded"
)
_TRIED_ALONE = 64  # Inputs that must each change the modes, for a routine to do so at every call.

_left_by_loading: dict[str, bytes] = {}
# By a target's name and identity, and the modes that it began with. As with loading, a routine
# may make its settings only once in a process.
_left_by_first_call: dict[tuple[str, str, Modes], tuple[bytes, Modes]] = {}


def _set_rounding(rounding: Rounding) -> None:
    # The constants of <fenv.h> are a two-bit field: at bit 10 on x86, 22 on Arm, 0 elsewhere.
    for constant in (mode << shift for shift in (10, 22, 0) for mode in range(4)):
        if LIBM.fesetround(constant) == 0 and Modes.current().rounding == rounding:
            return
    raise NotImplementedError(f"this processor cannot round {rounding}")


def _change(before: Modes, after: Modes) -> str:
    """As the rest of a sentence."""
    changes = []
    if before.rounding != after.rounding:
        changes.append(f"changed the rounding mode to {after.rounding}")
    elif before.x87_rounding != after.x87_rounding:
        changes.append("changed the rounding mode of long double")
    flushing = {(modes.flushes_results, modes.flushes_operands) for modes in (before, after)}
    if len(flushing) > 1:
        changes.append(f"turned {'on' if after.flushes else 'off'} flush-to-zero")
    return " and ".join(changes)


def require_same_modes(ours: Iterable[str], theirs: Iterable[str]) -> None:
    """Refuse to join two parts of a run, by their notes, if the routine set its modes in one."""
    changed = [
        [note for note in notes if note.startswith(("The routine turned", "The routine changed"))]
        for notes in (ours, theirs)
    ]
    if sum(map(bool, changed)) == 1:
        raise RunError(
            "the routine left the rounding mode or flush-to-zero changed for only some inputs, "
            f"{_ADVICE}"
        )


@contextmanager
def loading(name: str, inherited: bytes = b"") -> Iterator[None]:
    """Load a library or module so that every load leaves the environment that the first did.

    Initialisers run once in a process. Without this, a library built with -ffast-math would
    flush subnormals in some workers and not in the one that had already looked at it. The first
    load starts from the `inherited` environment, if there is one.
    """
    if environment := _left_by_loading.get(name, inherited):
        set_environment(environment)
    yield
    _left_by_loading[name] = snapshot()


class Isolated:
    """A loaded target, as a `BlockMap` that cannot disturb its caller's arithmetic.

    It runs as it does in a user's program: in the environment that loading it and its first call
    leave, which `notes` tell of. A directed rounding mode is set between the two. If only some
    inputs change the modes, no one environment is the routine's, and that is a `RunError`.
    """

    def __init__(self, target: Target, rounding: Rounding = "nearest") -> None:
        self.notes, self._formats = set(target.notes), target.signature.args
        with restoring_defaults():
            self.map = target.load()
            if rounding != "nearest":
                _set_rounding(rounding)
            self._environment, self._modes = snapshot(), Modes.current()
        asked = Modes(rounding, self._modes.x87_rounding * (rounding != "nearest"))
        if change := _change(asked, self._modes):
            self.notes.add(f"Loading the routine, or its caller, {change}; it ran that way.")
        self._key = target.name, target.identity, self._modes
        self._is_settled = False
        if self._key in _left_by_first_call:
            self._settle(*_left_by_first_call[self._key])

    def _settle(self, environment: bytes, modes: Modes) -> None:
        if change := _change(self._modes, modes):
            self.notes.add(f"The routine {change} and left it so; every input ran that way.")
            _left_by_first_call[self._key] = environment, modes
        self._environment, self._modes, self._is_settled = environment, modes, True

    @contextmanager
    def environment(self) -> Iterator[None]:
        """The routine's own environment, for calling it in other ways than by blocks."""
        try:
            set_environment(self._environment)
            yield
        finally:
            set_environment(DEFAULT)

    def __call__(self, start: int, args: Sequence[Bits], results: Sequence[Bits]) -> None:
        environment, modes = self._left_by(start, args, results)
        if modes == self._modes:
            if not self._is_settled:
                self._settle(environment, modes)
            return
        lane = self._first_to_change(start, args, results)
        lanes = np.unique(np.linspace(0, len(args[0]) - 1, _TRIED_ALONE).astype(int)).tolist()
        is_for_some = lane is not None and not all(
            self._changes(range(each, each + 1), start, args, results) for each in lanes
        )
        if self._is_settled or is_for_some:
            place = "in a later call" if lane is None else f"at input {self._shown(args, lane)}"
            change = _change(self._modes, modes)
            raise RunError(f"the routine {change} {place} and did not undo that, {_ADVICE}")
        self._settle(environment, modes)
        Isolated.__call__(self, start, args, results)

    def _left_by(
        self, start: int, args: Sequence[Bits], results: Sequence[Bits]
    ) -> tuple[bytes, Modes]:
        """Call the routine. The environment that it leaves is taken only until one is settled."""
        try:
            set_environment(self._environment)
            self.map(start, args, results)
            return b"" if self._is_settled else snapshot(), Modes.current()
        finally:
            set_environment(DEFAULT)

    def _changes(
        self, lanes: range, start: int, args: Sequence[Bits], results: Sequence[Bits]
    ) -> bool:
        part = slice(lanes.start, lanes.stop)
        columns = [a[part] for a in args], [r[part] for r in results]
        return self._left_by(start + lanes.start, *columns)[1] != self._modes

    def _first_to_change(
        self, start: int, args: Sequence[Bits], results: Sequence[Bits]
    ) -> int | None:
        """A lane whose input changes the modes. None if that happened once and does not again."""
        lanes = range(len(args[0]))
        while len(lanes) > 1:
            low, high = lanes[: len(lanes) // 2], lanes[len(lanes) // 2 :]
            lanes = low if self._changes(low, start, args, results) else high
        return lanes[0] if self._changes(lanes, start, args, results) else None

    def _shown(self, args: Sequence[Bits], lane: int) -> str:
        pairs = zip(row_at(args, self._formats, lane), self._formats, strict=True)
        return ", ".join(f"{show_decimal(*each)} ({show_bits(*each)})" for each in pairs)
