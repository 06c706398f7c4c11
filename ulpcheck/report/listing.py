"""A table of names, as `ulpcheck list` prints it."""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from ulpcheck.report.console import Terminal, grid

_LEAST_ROOM = 40  # For a summary beside its row; with less, it goes below.


def print_listing(rows: Sequence[Mapping[str, Any]]) -> None:
    """Piped, each row is one line, for grep. On a terminal, summaries wrap."""
    terminal = Terminal()
    keys = [key for key in rows[0] if key not in ("summary", "aliases")]
    header, *lines = grid([keys, *([_cell(key, row[key]) for key in keys] for row in rows)])
    width = max(map(len, (header, *lines))) + 2
    terminal.line(header, "dim")
    for line, row in zip(lines, rows, strict=True):
        also = f" (also {', '.join(row['aliases'])})" if row.get("aliases") else ""
        summary = row.get("summary", "") + also
        if not (terminal.is_terminal and summary):
            terminal.line((line.ljust(width) + summary).rstrip())
        elif terminal.width - width >= _LEAST_ROOM:
            terminal.paragraph(summary, line.ljust(width))
        else:
            terminal.line(line)
            terminal.paragraph(summary, " " * 6, "dim")


def print_unrecognised(rows: Sequence[Mapping[str, Any]]) -> None:
    """A source's other names, under the reason that each is no routine."""
    terminal = Terminal()
    for reason in dict.fromkeys(row["reason"] for row in rows):
        targets = (row["target"] for row in rows if row["reason"] == reason)
        terminal.heading(f"Not recognised ({reason}):")
        terminal.paragraph(
            " ".join(re.split(r"(?<!:):(?!:)", target)[-1] for target in targets), "  "
        )


def _cell(key: str, value: object) -> str:
    if key == "signature":
        return " -> ".join(map(_shortened, str(value).split(":")))
    return "" if value is None else str(value)


def _shortened(formats: str) -> str:
    """f32,f32,f32 becomes f32 x3."""
    runs = [(name, len(list(copies))) for name, copies in groupby(formats.split(","))]
    return ",".join(f"{name} x{n}" if n > 2 else ",".join([name] * n) for name, n in runs)
