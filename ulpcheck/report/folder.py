"""The output folder of one run: its result, the result before it, and its report."""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from ulpcheck.errors import UlpcheckError
from ulpcheck.outputs import is_replaceable, write_files, writing_in
from ulpcheck.result import RESULT_FILE, Result, load_result

PREVIOUS_FILE = "result.previous.json"
REPORT_PAGE = "report.html"
_PLOTS = ("profile", "linear", "heat-map", "close-up", "histogram")
_TABLES = (
    *("mismatches", "checks", "findings", "undecided", "parts"),
    *("worst", "trace", "segments", "ranges", "histogram", "run"),
)
REPORT_FILES = (
    *(f"{name}.png" for name in _PLOTS),
    *(f"{name}.csv" for name in _TABLES),
    *("report.md", REPORT_PAGE),
)


def run_files(*, report: bool) -> tuple[str, ...]:
    """The names that a run may write, for `outputs.reserve`."""
    return (RESULT_FILE, PREVIOUS_FILE, *(REPORT_FILES if report else ()))


def shard_folder(shard: tuple[int, int]) -> str:
    return "shard-{}-of-{}".format(*shard)


def _retiring(folder: Path, spared: Collection[Path]) -> dict[str, bytes | None]:
    """The changes that keep the folder's result as the previous one, and remove its report."""
    changes: dict[str, bytes | None] = dict.fromkeys(REPORT_FILES)
    if (folder / RESULT_FILE).exists() and is_replaceable(folder / RESULT_FILE, spared):
        changes[PREVIOUS_FILE] = (folder / RESULT_FILE).read_bytes()
    return changes


def save_result(result: Result, folder: Path, spared: Collection[Path] = ()) -> None:
    """Write result.json. No earlier report stays beside it, to be taken for its own."""
    with writing_in(folder):
        if result.shard:
            _keep_other_shard(result.shard, folder)
        files = {**_retiring(folder, spared), RESULT_FILE: result.to_json()}
        write_files(folder, files, spared, durable=True)


def _keep_other_shard(shard: tuple[int, int], folder: Path) -> None:
    """Where shards share a folder, each but the latest moves to where `merge` also looks."""
    try:
        other = load_result(folder / RESULT_FILE)
    except UlpcheckError:
        return
    if other.shard and other.shard != shard:
        save_result(other, folder / shard_folder(other.shard))


def withdraw_pass(folder: Path, spared: Collection[Path] = ()) -> None:
    """A run that is to give a verdict may be refused or killed. No earlier pass stands for it."""
    with suppress(UlpcheckError):
        if (gate := load_result(folder / RESULT_FILE).gate) and gate.passed:
            set_aside(folder, spared)


def withdraw_shard(shard: tuple[int, int], folder: Path, spared: Collection[Path] = ()) -> None:
    """Nor may an earlier result of the same shard, which `merge` would take."""
    for place in filter(os.path.isdir, (folder, folder / shard_folder(shard))):
        with suppress(UlpcheckError), writing_in(place):
            if load_result(place / RESULT_FILE).shard == shard:
                set_aside(place, spared)


def set_aside(folder: Path, spared: Collection[Path] = ()) -> None:
    """After a run that broke before it had a result, an earlier one must not pass for its own."""
    with suppress(UlpcheckError, OSError):  # The error that broke the run is the one to show.
        write_files(folder, {**_retiring(folder, spared), RESULT_FILE: None}, spared)
