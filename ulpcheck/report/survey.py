"""A survey's tables: for each format, a row for each function and a column for each source."""

import csv
import io
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, zip_longest
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from ulpcheck.errors import UsageError
from ulpcheck.formats import show_decimal, show_ulp
from ulpcheck.options import words_for
from ulpcheck.outputs import write_files
from ulpcheck.phrases import counted
from ulpcheck.report import wording
from ulpcheck.report.cells import markdown_text
from ulpcheck.report.console import STYLES, Terminal, grid
from ulpcheck.report.folder import REPORT_PAGE
from ulpcheck.report.table import Table
from ulpcheck.report.templating import render
from ulpcheck.result import RESULT_FILE, patterns
from ulpcheck.run.survey import Cell, symbol_of
from ulpcheck.whole_files import read_text

SURVEY_PAGE = "survey.html"
_SURVEY_CSV = "survey.csv"
SURVEY_FILES = (_SURVEY_CSV, "survey.md", SURVEY_PAGE)
_LEGEND = (
    "Each figure is the largest error in ULP, rounded up. One that stands alone is proved for "
    "every input in range; ~ marks a sweep of every input in which some verdicts are not proved, "
    "and >= a lower bound, from a sample or a search. The sign ! marks mismatches, which are wrong "
    "NaNs, infinities or zeros, and which the figure leaves out. An empty cell has no such routine."
)


def record(cell: Cell, folder: Path | None) -> dict[str, Any]:
    """A cell for programs: a row of the CSV file and of the frame, and an entry of the JSON."""
    result = cell.result if cell.status == "measured" else None
    worst = result.worst[0].args if result and result.worst else None
    figures = ("mode", "max_ulp", "misrounded", "count", "undecided", "unproved", "skipped")
    errors = ("max_abs_error", "max_rel_error", "mean_ulp")
    return {
        "source": cell.source,
        "function": cell.function,
        "format": cell.format,
        "status": cell.status,
        "target": cell.flags and cell.flags.target,
        **{name: result and getattr(result, name) for name in figures},
        "lower_bound": result and wording.is_lower_bound(result),
        "mismatches": result and sum(result.mismatches.values()),
        **{name: result and getattr(result, name) for name in errors},
        "conforms": cell.conforms,
        "worst_input": worst and " ".join(worst),
        "result": str(folder / cell.name / RESULT_FILE) if folder and cell.result else None,
        "reason": cell.reason or None,
    }


def flat_table(cells: Sequence[Cell], folder: Path | None) -> Table:
    records = [record(cell, folder) for cell in cells]
    return Table(
        "survey",
        "Survey",
        {key: key for key in records[0]},
        [list(each.values()) for each in records],
    )


def begin_survey(cells: Sequence[Cell], folder: Path, spared: Collection[Path]) -> None:
    """Replace an earlier survey's tables. Its results stay for --resume, and are not this one's."""
    planned = [replace(cell, status="unfinished") if cell.flags else cell for cell in cells]
    files = dict.fromkeys(SURVEY_FILES) | {_SURVEY_CSV: flat_table(planned, None).to_csv()}
    write_files(folder, files, spared)


def earlier_cells(folder: Path) -> list[str] | None:
    """The names of the cells with a result, of any survey that last wrote in this folder."""
    path = folder / _SURVEY_CSV
    try:
        text = read_text(path, "remove it, and repeat the survey with --resume")
        rows = [(row["status"], row["result"]) for row in csv.DictReader(io.StringIO(text))]
    except FileNotFoundError:
        return None
    except (OSError, KeyError, csv.Error):
        rows = []
    if not rows:
        raise UsageError(
            f"{path} says which results are its survey's, but is no longer UTF-8 with commas and "
            "the columns status and result; repeat the survey with --resume, after removing it"
        )
    if any(status == "unfinished" for status, _ in rows):
        raise UsageError(
            f"the survey in {folder} is unfinished, so some results there may be an earlier "
            "one's; repeat its command with --resume"
        )
    return [Path(result).parent.name for _, result in rows if result]


@dataclass(frozen=True)
class _Entry:
    """A cell as people read it."""

    figure: str = ""
    mismatches: int = 0
    worst: str = ""
    variant: str = ""  # The routine's name, where its source has several for one function.
    link: str = ""
    is_best: bool = False
    has_failed: bool = False
    verdict: str = ""  # Under a profile.


class _Row(NamedTuple):
    function: str
    entries: list[_Entry]


class _Grid(NamedTuple):
    format: str
    sources: list[str]
    rows: list[_Row]


def _rank(cell: Cell) -> tuple[bool, float] | None:
    """Lower is better. A figure leaves out mismatches, so one without any comes first."""
    if cell.status != "measured" or cell.result is None or cell.result.max_ulp is None:
        return None
    return any(cell.result.mismatches.values()), float(show_ulp(cell.result.max_ulp))


def _entry(cell: Cell | None, rivals: Sequence[Cell], pages: bool) -> _Entry:
    if cell is None:
        return _Entry()
    variant = symbol_of(cell) * (sum(each.source == cell.source for each in rivals) > 1)
    link = f"{quote(cell.name)}/{REPORT_PAGE if pages else RESULT_FILE}" if cell.result else ""
    if cell.status == "failed" or (result := cell.result) is None:
        return _Entry("failed", variant=variant, link=link, has_failed=True)
    figure, worst = "none", ""
    if result.max_ulp is not None:
        sign = ">= " if wording.is_lower_bound(result) else "~ " if result.unproved else ""
        figure = sign + show_ulp(result.max_ulp)
    if result.max_ulp:
        values = zip(patterns(result.worst[0].args), result.signature.args, strict=True)
        worst = ", ".join(show_decimal(bits, fmt) for bits, fmt in values)
    ranks = list(filter(None, map(_rank, rivals)))
    is_best = len(ranks) > 1 and _rank(cell) == min(ranks)
    verdict = {True: "passes", False: "FAILS", None: "no limit" * bool(cell.profile)}[cell.conforms]
    mismatches, misses = sum(result.mismatches.values()), cell.conforms is False
    return _Entry(figure, mismatches, worst, variant, link, is_best, misses, verdict)


def _grids(cells: Sequence[Cell], pages: bool = False) -> list[_Grid]:
    """A function has as many rows as any one source has routines for it."""
    sources, grids = list(dict.fromkeys(cell.source for cell in cells)), []
    present = [cell for cell in cells if cell.status != "absent"]
    for fmt, in_format in groupby(present, lambda cell: cell.format):
        rows = []
        for function, group in groupby(in_format, lambda cell: cell.function):
            rivals = list(group)
            columns = ([cell for cell in rivals if cell.source == name] for name in sources)
            for row in zip_longest(*columns):
                rows.append(_Row(function, [_entry(cell, rivals, pages) for cell in row]))
        grids.append(_Grid(fmt, sources, rows))
    return grids


def _tally(cells: Sequence[Cell]) -> str:
    statuses = Counter(cell.status for cell in cells)
    counts = ", ".join(
        f"{statuses[word]:,} {word}" for word in ("measured", "absent", "failed") if statuses[word]
    )
    sentences = [f"{counted(len(cells), 'cell')}: {counts}."]
    if profile := next((cell.profile for cell in cells if cell.profile), ""):
        verdicts = Counter(cell.conforms for cell in cells if cell.status == "measured")
        sentences.append(
            f"Against {profile}'s limits, on the inputs tried: {verdicts[True]:,} passed, "
            f"{verdicts[False]:,} failed, {verdicts[None]:,} with no limit."
        )
    if kept := sum(cell.is_kept for cell in cells):
        sentences.append(f"{kept:,} kept from before.")
    flags = next(cell.flags for cell in cells if cell.flags)
    shared = {name: getattr(flags, name) for name in ("rounding", "overflow")}
    shared["ftz"] = all(cell.flags.ftz for cell in cells if cell.flags)
    if words := words_for({"range": tuple({*flags.range} - {"all"}), **shared}):
        sentences.append(f"All are for {' '.join(words)}.")
    return " ".join(sentences)


def _remarks(cells: Sequence[Cell]) -> dict[str, list[tuple[str, str]]]:
    """Under each heading, cells and what there is to say of them."""
    absent: dict[str, list[str]] = {}
    for cell in cells:
        if cell.status == "absent" and cell.flags:
            reason = cell.reason.replace(
                symbol_of(cell), "it", cell.reason.startswith(symbol_of(cell))
            )
            absent.setdefault(reason, []).append(cell.name)
    undecided = [
        (c.name, f"{c.result.undecided:,}") for c in cells if c.result and c.result.undecided
    ]
    remarks = {
        "Not measured": [(", ".join(names), reason) for reason, names in absent.items()],
        "Undecided inputs": undecided,
        "Outside the profile": [
            (cell.name, "; ".join(cell.result.gate.reasons))
            for cell in cells
            if cell.conforms is False and cell.result and cell.result.gate
        ],
        "Failed": [(cell.name, cell.reason) for cell in cells if cell.status == "failed"],
    }
    return {heading: items for heading, items in remarks.items() if items}


def print_survey(cells: Sequence[Cell]) -> None:
    terminal = Terminal()
    for fmt, sources, rows in _grids(cells):
        lines = [[fmt]]
        for source in sources:
            lines[0] += ["", source, "", ""]
        for function, entries in rows:
            lines.append([function])
            for each in entries:
                marks = "*" * each.is_best + "!" * bool(each.mismatches)
                lines[-1] += [each.variant, each.figure, marks, each.verdict]
        if len(sources) == 1:
            worst = ["worst input", *(row.entries[0].worst for row in rows)]
            lines = [[*line, text] for line, text in zip(lines, worst, strict=True)]
        terminal.table(grid(lines, right=range(2, 4 * len(sources), 4)))
        terminal.line()
    terminal.paragraph(f"{_LEGEND} The sign * marks the best for a function.", style="dim")
    remarks = _remarks(cells)
    if remarks.pop("Not measured", None):
        terminal.paragraph(
            "survey.md says why a routine that exists was not measured.", style="dim"
        )
    for heading, items in remarks.items():
        terminal.heading(heading)
        for name, text in items:
            terminal.paragraph(f"{name}: {text}", "  - ")
    terminal.line()
    is_bad = any(cell.status == "failed" or cell.conforms is False for cell in cells)
    terminal.paragraph(_tally(cells), style=STYLES["bad" if is_bad else "plain"])


def _markdown_entry(entry: _Entry) -> str:
    text = f"[{entry.figure}]({entry.link})" if entry.link else entry.figure
    text = f"**{text}**" if entry.is_best else text
    notes = [
        entry.verdict,
        f"! {entry.mismatches:,}" * bool(entry.mismatches),
        f"at {entry.worst}" * bool(entry.worst),
        entry.variant,
    ]
    return "<br>".join([text, *(f"<sub>{markdown_text(note)}</sub>" for note in notes if note)])


def _markdown(cells: Sequence[Cell], grids: Sequence[_Grid], method: str, command: str) -> str:
    parts = [
        "# Survey",
        markdown_text(_tally(cells)),
        f"{_LEGEND} The best for a function is in bold.",
    ]
    for fmt, sources, rows in grids:
        lines = [["Function", *map(markdown_text, sources)], ["---", *["---:"] * len(sources)]]
        lines += [[markdown_text(row.function), *map(_markdown_entry, row.entries)] for row in rows]
        parts += [f"## {fmt}", "\n".join(f"| {' | '.join(line)} |" for line in lines)]
    for heading, items in _remarks(cells).items():
        bullets = (f"- {markdown_text(name)}: {markdown_text(text)}" for name, text in items)
        parts += [f"## {heading}", "\n".join(bullets)]
    parts += [markdown_text(method), "    " + wording.printable(command).replace("\n", "\n    ")]
    return "\n\n".join(parts) + "\n"


def _method(cells: Sequence[Cell]) -> str:
    versions: dict[str, dict[str, str]] = {}
    machines: dict[str, None] = {}
    for cell in cells:
        if cell.result:
            machine = cell.result.machine
            machines[f"ulpcheck {machine.ulpcheck} on {machine.cpu}"] = None
            versions.setdefault(cell.source, {}).update(machine.libraries)
    used = (
        f"{source}: {', '.join(f'{name} {version}' for name, version in libraries.items())}. "
        for source, libraries in versions.items()
    )
    return f"{''.join(used)}Measured by {'; '.join(machines) or 'ulpcheck'}, with:"


def write_survey(
    cells: Sequence[Cell], folder: Path, command: str, spared: Collection[Path], *, pages: bool
) -> Path:
    """Write the page, the Markdown and the CSV. With `pages`, each cell has a report."""
    grids, method = _grids(cells, pages), _method(cells)
    content = {"title": "Survey", "summary": _tally(cells), "legend": _LEGEND, "grids": grids}
    page = render(
        "survey.html",
        **content,
        remarks=_remarks(cells),
        method=method,
        command=command,
        pages=pages,
    )
    texts = flat_table(cells, Path()).to_csv(), _markdown(cells, grids, method, command), page
    write_files(folder, dict(zip(SURVEY_FILES, texts, strict=True)), spared)
    return folder / SURVEY_PAGE
