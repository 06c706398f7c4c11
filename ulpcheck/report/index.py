"""One sortable page for many results."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from ulpcheck.outputs import write_files
from ulpcheck.phrases import counted
from ulpcheck.report import wording
from ulpcheck.report.cells import Cell, Link, other_error_cells, portion
from ulpcheck.report.table import Table
from ulpcheck.report.templating import render
from ulpcheck.report.wording import Verdict
from ulpcheck.result import Result

INDEX_PAGE = "index.html"
INDEX_FILES = (INDEX_PAGE, "index.md", "index.csv")

_COLUMNS = {
    "name": "Name",
    "verdict": "Verdict",
    "max_ulp": "Max ULP",
    "bound": "Which is",
    "misrounded_share": "Misrounded",
    "mismatches": "Mismatches",
    "inputs": "Inputs",
    "skipped": "Skipped",
    "mode": "Mode",
    **wording.OTHER_ERRORS,
    "function": "Function",
    "remarks": "Remarks",
}


class IndexEntry(NamedTuple):
    """A row of the index."""

    result: Result | None  # None for a check that broke before it measured anything.
    link: str | None = None  # The path of its report from the index's folder, with slashes.
    name: str = ""  # By default, the target.
    verdict: Verdict | None = None  # By default, the result's own.


def _figures(result: Result) -> dict[str, Cell]:
    figures: dict[str, Cell] = {
        **other_error_cells(result),
        "function": f"{result.full_function} in {wording.formats(result)}",
        "max_ulp": result.max_ulp,
        "mismatches": sum(result.mismatches.values()),
        "inputs": result.count,
        "skipped": result.skipped,
        "mode": result.mode,
    }
    if result.max_ulp is not None:
        figures["bound"] = "lower bound" if wording.is_lower_bound(result) else "exact"
    if wording.shows_shares(result):
        figures["misrounded_share"] = portion(result.misrounded, result.compared)
    return figures


def _row(entry: IndexEntry) -> list[Cell]:
    result = entry.result
    name = entry.name or (result.target if result else "")
    verdict = entry.verdict or (wording.verdict(result) if result else Verdict("BROKEN", "bad"))
    remarks = [*verdict.reasons, *(_remarks(result) if result else ())]
    cells = (_figures(result) if result else {}) | {
        "name": Link(name, quote(entry.link, errors="surrogateescape")) if entry.link else name,
        "verdict": verdict,
        "remarks": "; ".join(remarks),
    }
    return [cells.get(column) for column in _COLUMNS]


def _remarks(result: Result) -> list[str]:
    """What tells a row from another of the same target, and faults that no column shows."""
    faults = [f"{name}: {wording.check(c)}" for name, c in result.checks.items() if c.faults]
    return [*wording.settings(result), *wording.narrowed_ranges(result), *faults]


def write_index(
    results_with_links: Iterable[IndexEntry | tuple[Result, str | None]], folder: Path, title: str
) -> Path:
    """Write index.html, index.md and index.csv. Returns the path of the HTML page."""
    rows = [_row(IndexEntry(*entry)) for entry in results_with_links]
    table = Table("index", "Results", _COLUMNS, rows)
    words = [cell.word.lower() for row in rows for cell in row if isinstance(cell, Verdict)]
    tally = ", ".join(f"{words.count(word):,} {word}" for word in dict.fromkeys(words))
    summary = counted(len(words), "result") + (f": {tally}." if words else ".")
    content = {"title": title, "summary": summary, "table": table}
    files = {
        "index.csv": table.to_csv(),
        "index.md": render("index.md.j2", **content),
        INDEX_PAGE: render("index.html", **content),
    }
    write_files(folder, files)
    return folder / INDEX_PAGE
