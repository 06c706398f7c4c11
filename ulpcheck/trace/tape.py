"""The record of one run of a routine: each float operation, and the values that it was given."""

from dataclasses import dataclass, field
from typing import Any

from ulpcheck.language.tree import Place


@dataclass(eq=False)
class Entry:
    """A float that the routine computed. Without an `operation`, the shadow takes it as it is."""

    value: Any
    operation: str = ""  # A key of `shadow.OPERATIONS`, or "carry".
    operands: tuple["Entry", ...] = ()
    places: tuple[Place, ...] = ()  # Where it stands, and then the calls that led there.
    varies: bool = True  # It depends on the input.
    is_step: bool = False  # It is shown. A part of a hardware instruction is not.
    is_shifted: bool = False  # A sum that rounds on purpose.
    # For "carry": a called routine's function, and which of its results this is. The operands are
    # that result, and then the call's arguments.
    carried: tuple[Any, int] | None = None


@dataclass
class Tape:
    entries: list[Entry] = field(default_factory=list)  # In the order of the run.
    results: list[Any] = field(default_factory=list)  # An entry for each float.
    # Where the bits of a float went into another, with the name of a routine that was carried over.
    stops: dict[Place, str] = field(default_factory=dict)


class Untraceable(Exception):
    """Why a run has no trace."""
