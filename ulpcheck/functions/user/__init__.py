"""A user's own function, `--function FILE.py:NAME`, as docs/your-own-function.md describes it.

text        rewrites the text, so that a decimal or a ratio means what was typed
operations  what the rewritten text calls
doubles     the Python floats that it makes: exact ones, and those that are refused
modules     runs the file twice: with mpmath, and with balls in its place
contents    a hash of what those modules hold, which names the cached screen
answers     from what a definition returns or raises to answers, in either arithmetic
loading     puts those together as a `Function`
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from ulpcheck.errors import UsageError

Python = TypeVar("Python", bound=Callable[..., Any])
Intervals: TypeAlias = tuple[tuple[float, float], ...]
Special: TypeAlias = Mapping[Any, Any] | Callable[..., Any]


@dataclass(frozen=True)
class Declared:
    special: Special | None = None
    breaks: tuple[float, ...] = ()
    symmetry: str | None = None
    bounds: tuple[float, float] = (-math.inf, math.inf)
    rising: Intervals = ()
    falling: Intervals = ()
    smooth: bool = False


def declared_of(python: Callable[..., Any]) -> Declared:
    return getattr(python, "ulpcheck_declared", Declared())


def declare(
    *,
    special: Special | None = None,
    breaks: Iterable[float] = (),
    symmetry: str | None = None,
    bounds: tuple[float, float] = (-math.inf, math.inf),
    rising: Iterable[tuple[float, float]] = (),
    falling: Iterable[tuple[float, float]] = (),
    smooth: bool = False,
) -> Callable[[Python], Python]:
    """Say of a definition what evaluating it cannot show.

    `special` gives special values: a mapping from an argument (or a tuple of them) to the exact
    result, or a function of Python floats that returns None where it has none. `breaks` are inputs
    worth trying, such as the domain's ends. `symmetry` is "odd" or "even". `bounds` is the closed
    range, and `rising` and `falling` list the monotonic intervals. `smooth` vouches that the
    function has no narrow feature between its breaks, so that it can be fitted without a proof.
    """
    if symmetry not in (None, "odd", "even"):
        raise UsageError(f"declare(symmetry={symmetry!r}) is not known; write 'odd' or 'even'")
    if not (special is None or isinstance(special, Mapping) or callable(special)):
        raise UsageError(f"declare(special={special!r}) must be a dict or a function")
    if not isinstance(smooth, bool):
        raise UsageError(f"declare(smooth={smooth!r}) must be True or False")
    declared = Declared(
        special,
        tuple(map(float, breaks)),
        symmetry,
        (float(bounds[0]), float(bounds[1])),
        tuple((float(low), float(high)) for low, high in rising),
        tuple((float(low), float(high)) for low, high in falling),
        smooth,
    )

    def mark(python: Python) -> Python:
        vars(python)["ulpcheck_declared"] = declared
        return python

    return mark
