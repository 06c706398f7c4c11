"""Plain lines on stdout that wrap between words, so that no number is ever cut."""

import os
import sys
import textwrap
from collections.abc import Collection, Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from ulpcheck.report.wording import Tone, printable

STYLES: dict[Tone, str] = {
    "good": "bold green",
    "bad": "bold red",
    "warn": "bold yellow",
    "plain": "bold",
}
LABEL_WIDTH = 12
_PIPED_WIDTH = 80


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """After `| head` has had its fill, the command goes on to its files and its exit code."""
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), self.file.fileno())


class Terminal:
    """Stdout. Text is never read as markup, and what the encoding lacks becomes an escape."""

    def __init__(self) -> None:
        self._console = _Console(soft_wrap=True)
        self.is_terminal = self._console.is_terminal
        # Piped output does not depend on the window that it was started from.
        self.width = max(self._console.width, 40) if self.is_terminal else _PIPED_WIDTH
        self.block = "#" if self._console.options.ascii_only else "\N{BLACK SQUARE}"

    def _safe(self, text: str) -> str:
        encoding = self._console.encoding
        return printable(text.expandtabs()).encode(encoding, "backslashreplace").decode(encoding)

    def line(self, text: str = "", style: str = "") -> None:
        """One line, however long."""
        self._console.print(Text(self._safe(text), style))

    def heading(self, text: str) -> None:
        self.line()
        self.paragraph(text, style="bold")

    def paragraph(self, text: str, label: str = "", style: str = "") -> None:
        """Wrapped text, hanging from its label."""
        lead = self._safe(label)
        for part in self._safe(text).splitlines():
            room = max(self.width - len(lead), 20)
            for line in textwrap.wrap(part, room, break_long_words=False, break_on_hyphens=False):
                self._console.print(Text.assemble(lead, (line, style)))
                lead = " " * len(lead)

    def fact(self, label: str, text: str, style: str = "") -> None:
        self.paragraph(text, f"{label} ".ljust(LABEL_WIDTH), style)

    def fits(self, lines: Sequence[str]) -> bool:
        return all(len(line) <= self.width for line in lines)

    def table(self, lines: Sequence[str]) -> None:
        """Lines from `grid`, of which the first is the header."""
        for index, line in enumerate(lines):
            self.line(line, "" if index else "dim")


def grid(rows: Sequence[Sequence[str]], right: Collection[int] = ()) -> list[str]:
    """Rows in aligned, indented columns, a line each. `right` lists the columns that align right.

    rich lays them out as if there were no right margin, as it would otherwise cut numbers short.
    """
    used = [index for index, column in enumerate(zip(*rows, strict=True)) if any(column)]
    table = Table.grid(
        *(Column(justify="right" if index in right else "left") for index in used),
        padding=(0, 0, 0, 2),
        pad_edge=True,
    )
    for row in rows:
        table.add_row(*(Text(printable(row[index]).replace("\n", " ")) for index in used))
    lines = Console(width=sys.maxsize).render_lines(table, pad=False)
    return ["".join(part.text for part in line).rstrip() for line in lines]
