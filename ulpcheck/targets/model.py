"""What every kind of target comes down to: something that maps a block of inputs to outputs."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from ulpcheck.formats import Bits, Signature
from ulpcheck.options import Flags, Group, names_in

if TYPE_CHECKING:
    from ulpcheck.language import Routine

# Called as (index of the block's first input, arguments, results). The arrays are contiguous, of
# one length, and hold bit patterns. It fills the results and leaves the arguments as they were.
BlockMap: TypeAlias = Callable[[int, Sequence[Bits], Sequence[Bits]], None]


class Request(Flags, frozen=True, kw_only=True):
    """A target's text, and those of a run's flags that bear on it."""

    callable: Any = None  # The routine itself, from the Python API; `target` is then its label.
    hang_seconds: float = math.inf  # --timeout, for a program, which no supervisor watches.

    @classmethod
    def of(cls, flags: Flags, routine: Any = None, timeout: float = math.inf) -> Self:
        names = ("target", *names_in(Group.MEANING, Group.ROUTINE))
        return cls(
            callable=routine, hang_seconds=timeout, **{name: getattr(flags, name) for name in names}
        )


@dataclass(frozen=True, kw_only=True)
class Target:
    """A resolved target. It pickles, and `load` works in any process."""

    name: str  # In full: "ascend:sinf".
    function: str  # A built-in function's name, or FILE.py:NAME.
    signature: Signature
    backend: str
    load: Callable[[], BlockMap]
    identity: str  # Changes when the routine does: a hash of its source, library or version.
    files: frozenset[Path] = frozenset()  # Those of the user's that were read to resolve it.
    libraries: Mapping[str, str] = field(default_factory=dict)  # Name to version.
    notes: tuple[str, ...] = ()  # What else is measured with it, or was assumed of it.
    native: bool = False  # Machine code that obeys the rounding mode and raises the flags.
    on_gpu: bool = False  # `load` gives a DeviceMap; one worker should drive it, in large tasks.
    is_program: bool = False  # Each call starts a process, so calls should be few and long.
    rounds_as_asked: bool = False  # It has no rounding mode to set: its code chooses how to round.
    routine: "Callable[[], Routine] | None" = None  # If it is written in the routine language.
    request: Request | None = None  # What it was resolved from.
    captured: int | None = None  # How many results a capture holds. It answers by index alone.
    seconds_per_input: float = 0.0  # Roughly, for a slow kind, so that a long run is announced.
    faster: str = ""  # For a slow kind, the faster way, as advice.
