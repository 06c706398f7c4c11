"""The report of one result."""

from collections.abc import Collection
from pathlib import Path

from ulpcheck.outputs import write_files
from ulpcheck.report import headline, tracing, wording
from ulpcheck.report.folder import REPORT_FILES, REPORT_PAGE
from ulpcheck.report.result_tables import all_tables, worst_cases
from ulpcheck.report.templating import render
from ulpcheck.result import Result

_NOTEBOOK_CASES = 3


def _opening(result: Result) -> dict[str, object]:
    checks = [(f"Check {name}", wording.check(found)) for name, found in result.checks.items()]
    why = [(f"Why: {name}", text) for name, text in headline.diagnoses(result)]
    if trace := result.worst_trace:
        sentences = [f"The error's parts: {tracing.split(trace)}.", *trace.causes, *trace.stops]
        why.append(("Worst case, traced", " ".join(sentences)))
    notes = [("Note", note) for note in result.notes]
    return {
        "title": wording.title(result),
        "verdict": wording.verdict(result),
        "facts": headline.facts(result) + checks + why + notes,
    }


def write_report(
    result: Result, folder: Path, spared: Collection[Path] = (), with_plots: bool = True
) -> Path:
    """Write report.html, report.md, a PNG for each plot and a CSV for each table.

    Returns the path of the HTML page, which needs none of the other files.
    """
    plots = []
    if with_plots:
        from ulpcheck.report.plots import all_plots

        plots = all_plots(result)
    tables = [table for table in all_tables(result).values() if table.rows]
    content = _opening(result) | {
        "scope": wording.scope(result),
        "command": result.command,
        "plots": plots,
        "tables": tables,
    }
    files: dict[str, str | bytes | None] = dict.fromkeys(REPORT_FILES)
    files |= {f"{plot.name}.png": plot.png for plot in plots}
    files |= {f"{table.name}.csv": table.to_csv() for table in tables}
    files["report.md"] = render("report.md.j2", **content)
    files[REPORT_PAGE] = render("report.html", **content)
    write_files(folder, files, spared)
    return folder / REPORT_PAGE


def notebook_html(result: Result) -> str:
    """The verdict and the worst few cases, as a fragment that takes on the notebook's style."""
    worst = worst_cases(result)
    return render("notebook.html", **_opening(result), worst=worst, most=_NOTEBOOK_CASES)
