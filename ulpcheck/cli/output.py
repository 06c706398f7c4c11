"""What the commands that make a result share: progress, and putting the result out."""

import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import click

from ulpcheck.cli.messages import say
from ulpcheck.outputs.names import name_of_target
from ulpcheck.report import write_report
from ulpcheck.report.folder import REPORT_PAGE, save_result, shard_folder
from ulpcheck.result import RESULT_FILE, Result
from ulpcheck.run.progress import Progress


class _Messages(Progress):
    def warn(self, message: str) -> None:
        say(f"ulpcheck: {message}")


class _Bar(Progress):
    def __init__(self, display: Any) -> None:
        self._display = display
        self._task = display.add_task("Starting", total=None, rate="")

    def __reduce__(self) -> tuple[Any, ...]:
        """Other processes leave the bar to this one."""
        return _Messages, ()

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
    """Where a run writes."""
    usual = Path("reports", name_of_target(target) or "run", shard_folder(shard) if shard else "")
    return usual if out is None else Path(out)


def deliver(
    result: Result, folder: Path, spared: Collection[Path], *, report: bool, as_json: bool
) -> None:
    """Print the result and save it. It is printed first, so that a full disk loses nothing."""
    from ulpcheck.run import checkpoint

    try:
        if as_json:
            click.echo(result.to_json(), nl=False)
        else:
            from ulpcheck.report.summary import print_summary

            print_summary(result)
    finally:
        if result.failure:
            say(f"ulpcheck: {result.failure.message}")
        save_result(result, folder, spared)
    checkpoint.discard(folder, result)
    if report:
        write_report(result, folder, spared)
    say(f"Wrote {folder / (REPORT_PAGE if report else RESULT_FILE)}")
