"""A comparison of two folders, told in the terminal, in Markdown and on a page."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ulpcheck.outputs import write_files
from ulpcheck.phrases import counted
from ulpcheck.report import wording
from ulpcheck.report.cells import Cell, largest_error, markdown_table, markdown_text, shown
from ulpcheck.report.compare.folders import CheckChange, FolderComparison, Pair
from ulpcheck.report.compare.showing import (
    COMPARE_FILES,
    COMPARE_MARKDOWN,
    COMPARE_PAGE,
    badge,
    main_changes,
    markdown_opening,
)
from ulpcheck.report.console import STYLES, Terminal, grid
from ulpcheck.report.table import Table
from ulpcheck.report.templating import render
from ulpcheck.report.wording import Verdict

_MOST_ROWS = 20  # In the terminal and in Markdown. The page has them all.
_SUMS = {
    "identical": "with the same bits",
    "same": "with other bits but the same figures",
    "not like for like": "not like for like, with no clear change",
}


def _columns(labels: tuple[str, str]) -> dict[str, str]:
    return {
        "name": "Check",
        "format": "Format",
        "old": f"Max ULP: {labels[0]}",
        "new": f"Max ULP: {labels[1]}",
        "change": "Change",
        "details": "What changed",
    }


def _row(pair: Pair, check: CheckChange) -> list[Cell]:
    result = pair.new or pair.old
    assert result is not None
    details = main_changes(result, check.comparison) if check.comparison else []
    figures = (largest_error(side) if side else None for side in (pair.old, pair.new))
    return [pair.name, wording.formats(result), *figures, badge(check.outcome), "; ".join(details)]


def _short_table(pairs: Sequence[Pair], whole: FolderComparison) -> list[list[Cell]]:
    rows = zip(pairs[:_MOST_ROWS], whole.checks, strict=False)
    return [_row(pair, check) for pair, check in rows if check.matters]


def _summary(whole: FolderComparison, is_short: bool = True) -> str:
    """A sentence that accounts for every check."""
    mattering = sum(check.matters for check in whole.checks)
    rest = Counter(
        _SUMS.get(check.outcome, f"slightly {check.outcome}")
        for check in whole.checks
        if not check.matters
    )
    parts = [f"{mattering or 'none'} with a change that matters"]
    parts += [f"{count:,} {words}" for words, count in rest.items()]
    cut = f" {COMPARE_PAGE} lists those past the first {_MOST_ROWS}."
    return f"{counted(len(whole.checks), 'check')}: {'; '.join(parts)}." + cut * (
        is_short and mattering > _MOST_ROWS
    )


def print_folder_comparison(pairs: Sequence[Pair], whole: FolderComparison) -> None:
    terminal = Terminal()
    for side, label in zip(("Old", "New"), whole.labels, strict=True):
        if label != side.lower():
            terminal.fact(side, label)
    terminal.fact("Verdict", whole.outcome.upper(), STYLES[badge(whole.outcome).tone])
    terminal.fact("", _summary(whole))
    if rows := [list(map(shown, row)) for row in _short_table(pairs, whole)]:
        terminal.heading("Max ULP")
        headings = ["check", "format", "old", "new", ""]
        header, *lines = grid([headings, *(row[:-1] for row in rows)], right=(2, 3))
        terminal.table([header])
        for line, row in zip(lines, rows, strict=True):
            terminal.line(line)
            terminal.paragraph(row[-1], " " * 6, "dim")


def write_folder_comparison(pairs: Sequence[Pair], whole: FolderComparison, folder: Path) -> Path:
    """Write compare.md and compare.html. Returns the path of the page."""
    columns, rows = _columns(whole.labels), _short_table(pairs, whole)
    opening = markdown_opening(whole.labels, whole.outcome)
    short = f"\n{markdown_table(columns.values(), rows)}" if rows else ""
    page = render(
        "compare.html",
        title="From {} to {}".format(*whole.labels),
        verdict=Verdict(whole.outcome.upper(), badge(whole.outcome).tone),
        scope=_summary(whole, is_short=False),
        facts=[],
        figures=Table("checks", "Every check", columns, list(map(_row, pairs, whole.checks))),
        plots=[],
        regions=None,
    )
    files = {COMPARE_MARKDOWN: f"{opening} {markdown_text(_summary(whole))}\n{short}"}
    write_files(folder, {**dict.fromkeys(COMPARE_FILES), **files, COMPARE_PAGE: page})
    return folder / COMPARE_PAGE
