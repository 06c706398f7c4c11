"""The failures that a user is told about in a sentence, each with its exit code."""

from collections.abc import Iterable
from difflib import get_close_matches

EXIT_GATE_MISSED = 1
EXIT_USAGE = 2
EXIT_BROKEN = 3
EXIT_INTERRUPTED = 130


class UlpcheckError(Exception):
    """An expected failure. Its message names the value at fault and the next step."""

    exit_code = EXIT_BROKEN


class UsageError(UlpcheckError):
    """Bad usage or bad input."""

    exit_code = EXIT_USAGE


class CannotStart(UsageError):
    """A tool is missing, or a library cannot be loaded: no routine of that source can run."""


class RunError(UlpcheckError):
    """The routine or the run broke."""


def unknown_name(kind: str, name: str, known: Iterable[str], otherwise: str) -> UsageError:
    """The error for a misspelt name: it offers the nearest names, then `otherwise`."""
    nearest = get_close_matches(name.lower(), sorted(set(known)), n=3)
    hint = f" Did you mean {' or '.join(nearest)}?" if nearest else ""
    return UsageError(f"unknown {kind} {name!r}.{hint} {otherwise}")
