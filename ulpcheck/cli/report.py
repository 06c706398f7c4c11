"""`ulpcheck report`: make the pages, plots and tables of saved results."""

import os
import re
from pathlib import Path

import click

from ulpcheck.cli.messages import say


def _own_folder(path: Path) -> Path:
    """Where a result's report goes by default: run/result.json gives run/, a.json gives a/."""
    from ulpcheck.result import RESULT_FILE

    if path.is_dir():
        return path
    if path.name == RESULT_FILE:
        return path.parent
    return path.with_suffix("") if path.suffix else path.with_name(f"{path.name}-report")


@click.command(
    "report",
    short_help="Make the pages, plots and tables of saved results.",
    epilog="""\b
Examples:
  ulpcheck report reports/sinf
  ulpcheck report reports/*/result.json --out site""",
)
@click.argument(
    "paths", metavar="RESULT...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option(
    "--out",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where to write.  [default: beside each result; the index in reports/]",
)
def command(paths: tuple[Path, ...], out: Path | None) -> None:
    """Write the report of each RESULT, a result.json or its folder.

    Several results also get one sortable index page. The path of the page to open is printed.
    """
    from ulpcheck.outputs import reserve
    from ulpcheck.outputs.names import distinct
    from ulpcheck.report import IndexEntry, write_index, write_report
    from ulpcheck.report.folder import REPORT_FILES
    from ulpcheck.report.index import INDEX_FILES
    from ulpcheck.report.reading import read_result

    # Every file is read before any is written, so that a bad one leaves nothing half made.
    results = [read_result(path) for path in paths]
    folders = [_own_folder(path) for path in paths]
    if len(paths) == 1:
        reserve({out or folders[0]: REPORT_FILES}, paths)
        click.echo(click.format_filename(write_report(results[0], out or folders[0])))
        return
    home, entries = out or Path("reports"), []
    names = distinct(
        [re.sub(r"[^\w+-]+", "_", each.resolve().name) or "result" for each in folders]
    )
    folders = [out / name for name in names] if out else folders
    reserve(dict.fromkeys(folders, REPORT_FILES), paths)
    reserve({home: INDEX_FILES}, paths)
    targets = [result.target for result in results]
    for result, folder, name in zip(results, folders, names, strict=True):
        page = write_report(result, folder)
        say(f"wrote {click.format_filename(page)}")
        link = Path(os.path.relpath(page.resolve(), home.resolve())).as_posix()
        label = f"{result.target} ({name})" if targets.count(result.target) > 1 else ""
        entries.append(IndexEntry(result, link, label))
    click.echo(click.format_filename(write_index(entries, home, "ulpcheck results")))
