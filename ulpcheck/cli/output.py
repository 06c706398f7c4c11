"""What the commands that make a result share: progress, and putting the result out."""

import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import Any

import click

from ulpcheck.cli.messages import say
from ulpcheck.errors import UlpcheckError, UsageError
from ulpcheck.result import RESULT_FILE, Result, load_result
from ulpcheck.run.progress import Progress

_EARLIER_FILE = "result.previous.json"


class _Messages(Progress):
    def warn(self, message: str) -> None:
        say(f"ulpcheck: {message}")


class _Bar(Progress):
    def __init__(self, display: Any) -> None:
        self._display = display
        self._task = display.add_task("Starting", total=None, rate="")

    def stage(self, label: str, total: int) -> None:
        self._display.reset(self._task, description=label, total=total, rate="")

    def advance(self, units: int) -> None:
        speed = self._display.tasks[0].speed or 0
        rate = f"{speed / 1e6:,.1f} M/s" if speed >= 1e5 else f"{speed:,.0f}/s"
        self._display.update(self._task, advance=units, rate=rate)

    def warn(self, message: str) -> None:
        self._display.console.print(f"ulpcheck: {message}", markup=False, highlight=False)


@contextmanager
def watching() -> Iterator[Progress]:
    """A progress bar if stderr is a terminal. What a user's definition prints goes there too."""
    with redirect_stdout(sys.stderr):
        if not sys.stderr.isatty():
            yield _Messages()
            return
        from rich import console, progress

        with progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(bar_width=24),
            progress.TaskProgressColumn(),
            progress.TextColumn("{task.fields[rate]}"),
            progress.TimeRemainingColumn(),
            console=console.Console(stderr=True),
            transient=True,
            refresh_per_second=4,
        ) as display:
            yield _Bar(display)


def output_folder(out: str | None, target: str, shard: tuple[int, int] | None = None) -> Path:
    """Where a run writes. A folder that cannot be written is refused before the run, not after."""
    name = re.sub(r"[^\w.+]+", "-", Path(target).name.removeprefix("ascend:")).strip("-.")
    usual = Path("reports", name[:100] or "run", "shard-{}-of-{}".format(*shard) if shard else "")
    folder = usual if out is None else Path(out)
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise UsageError(
            f"cannot write in {folder}: {error.strerror}; choose another folder with --out"
        ) from None
    return folder


def renew_report(result: Result, folder: Path, *, wanted: bool) -> None:
    """Write a result's report, or else leave no earlier one to be taken for it."""
    from ulpcheck.report import remove_report, write_report

    (write_report if wanted else remove_report)(result, folder)


def set_aside(folder: Path) -> None:
    """After a run that broke before it had a result, an earlier one must not pass for its own."""
    with suppress(UlpcheckError, OSError):  # The error that broke the run is the one to show.
        earlier = load_result(folder / RESULT_FILE)
        (folder / RESULT_FILE).replace(folder / _EARLIER_FILE)
        renew_report(earlier, folder, wanted=False)


def deliver(result: Result, folder: Path, *, report: bool, as_json: bool) -> None:
    """Print the result and save it. It is printed first, so that a full disk loses nothing."""
    from ulpcheck.run import checkpoint

    try:
        if as_json:
            click.echo(result.to_json(), nl=False)
        else:
            from ulpcheck.report.terminal import print_summary

            print_summary(result)
    finally:
        if result.failure:
            say(f"ulpcheck: {result.failure.message}")
        result.save(folder / RESULT_FILE)
    checkpoint.discard(folder, result)
    renew_report(result, folder, wanted=report)
    say(f"Wrote {folder / ('report.html' if report else RESULT_FILE)}")
