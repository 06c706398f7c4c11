"""A trace as people read it: its two parts, its causes, and source lines ranked by their share."""

import math
from pathlib import Path
from typing import NamedTuple

from ulpcheck.report.console import Terminal, grid
from ulpcheck.result import Step, Trace

_MOST_LINES = 8


class Line(NamedTuple):
    place: str
    ulp: float | None  # The sum of its operations' shares.
    operations: int
    text: str  # Of the operation with the largest share.


def signed(ulp: float | None) -> str:
    return "not finite" if ulp is None else f"{ulp:+.4g}" if ulp else "0"


def _size(ulp: float | None) -> float:
    return math.inf if ulp is None else abs(ulp)


def split(trace: Trace) -> str:
    parts = {"approximation": trace.approximation_ulp, "rounding": trace.rounding_ulp}
    return ", ".join(
        f"{name} {signed(ulp)}{' ULP' * (ulp is not None)}" for name, ulp in parts.items()
    )


def ranked_lines(trace: Trace) -> list[Line]:
    """The lines whose roundings matter most."""
    by_line: dict[tuple[str, int], list[Step]] = {}
    for step in trace.trace:
        by_line.setdefault((step.file, step.line), []).append(step)
    lines = [
        Line(
            f"{Path(file).name}:{number}",
            None if any(s.ulp is None for s in steps) else sum(s.ulp or 0.0 for s in steps),
            len(steps),
            max(steps, key=lambda step: _size(step.ulp)).text,
        )
        for (file, number), steps in by_line.items()
    ]
    ranked = sorted(lines, key=lambda line: -_size(line.ulp))
    return [line for line in ranked if line.ulp != 0][:_MOST_LINES]


def print_trace(trace: Trace, several: bool) -> None:
    terminal = Terminal()
    terminal.heading("Trace" + f" of result {trace.part + 1}" * several)
    terminal.fact("Split", split(trace))
    for cause in trace.causes:
        terminal.fact("Cause", cause)
    for stop in trace.stops:
        terminal.fact("Note", stop)
    if lines := ranked_lines(trace):
        rows = [(signed(line.ulp), line.place, str(line.operations), line.text) for line in lines]
        terminal.line()
        terminal.table(grid([("ULP", "line", "operations", "largest share"), *rows], right=(0, 2)))
