"""The swept blocks of a run, on disk, so that `--resume` can go on from them.

The file is named by the run's flags, so another run into the same folder does not destroy it.
"""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from ulpcheck.errors import UsageError
from ulpcheck.options import Flags, Limits
from ulpcheck.result import Result, Slice
from ulpcheck.run.progress import Progress
from ulpcheck.run.swept_blocks import (
    SweptBlocks,
    differing_flags,
    to_slice,
)
from ulpcheck.storage import fingerprint, write_atomically
from ulpcheck.whole_files import read_text

INTERVAL_SECONDS = 2.0
_NAMES = f"checkpoint-{'[0-9a-f]' * 12}.json"  # Under any other name, it is the user's file.
_AFRESH = "leave out --resume to start afresh"


class _Saved(msgspec.Struct, kw_only=True):
    flags: Flags
    limits: Limits
    shard: tuple[int, int] | None
    slice: Slice


def _path(folder: Path, flags: Flags, limits: Limits, shard: tuple[int, int] | None) -> Path:
    name = fingerprint(msgspec.json.encode((flags, limits, shard)))[:12]
    return folder / f"checkpoint-{name}.json"


def discard(folder: Path, result: Result) -> None:
    """Remove the checkpoint of a run that has ended well, once its result is safe."""
    if result.failure is None:
        for path in _paths_of(folder, result.flags, result.limits, result.shard):
            with suppress(OSError):
                path.unlink()


def _paths_of(folder: Path, *run: Any) -> Iterator[Path]:
    """This run's checkpoints. Another release, with other options, gives its own another name."""
    if (path := _path(folder, *run)).exists():
        yield path
    for other in sorted({*folder.glob(_NAMES)} - {path}):
        with suppress(UsageError, OSError):
            saved = _read(other)
            if (saved.flags, saved.limits, saved.shard) == run:
                yield other


def _read(path: Path) -> _Saved:
    try:
        return msgspec.json.decode(read_text(path, _AFRESH), type=_Saved)
    except (msgspec.DecodeError, RecursionError) as error:
        raise UsageError(
            f"{path} is damaged, or from another release ({error}); {_AFRESH}"
        ) from None


def refusal(path: Path, changes: list[str]) -> UsageError:
    return UsageError(
        f"cannot resume from {path}: {' and '.join(changes)} changed since it was written; "
        f"undo that, or {_AFRESH}"
    )


class Checkpoint:
    def __init__(
        self,
        folder: Path,
        flags: Flags,
        limits: Limits,
        shard: tuple[int, int] | None,
        progress: Progress,
    ) -> None:
        self.path = _path(folder, flags, limits, shard)
        self._flags, self._limits, self._shard = flags, limits, shard
        self._progress = progress
        self._due = time.monotonic() + INTERVAL_SECONDS
        self._is_failing = False

    def load(self) -> tuple[Path, Slice] | None:
        """Where a run with these flags left off. A checkpoint of other flags is refused."""
        for path in _paths_of(self.path.parent, self._flags, self._limits, self._shard):
            return path, _read(path).slice
        self._refuse_others()
        self._progress.warn(f"no checkpoint in {self.path.parent}; starting from the beginning")
        return None

    def _refuse_others(self) -> None:
        for path in sorted(self.path.parent.glob(_NAMES)):
            saved = _read(path)
            changes = differing_flags((saved.flags, saved.limits), (self._flags, self._limits))
            # Another shard of the same split may share the folder.
            sibling = saved.shard and self._shard and saved.shard[1] == self._shard[1]
            if changes or not sibling:
                raise refusal(path, changes or ["--shard, or the profile's limits,"])

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def save(self, swept: SweptBlocks, origin: dict[str, str]) -> bool:
        """Returns whether it was written. A failure is told once, and the run goes on."""
        part = to_slice(swept, origin)
        saved = _Saved(flags=self._flags, limits=self._limits, shard=self._shard, slice=part)
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self.path, msgspec.json.encode(saved), durable=True)
        except OSError as error:
            if not self._is_failing:
                self._progress.warn(
                    f"cannot write {self.path}: {error.strerror}. Any earlier checkpoint is "
                    "whole and the run goes on; make room before it ends"
                )
            self._is_failing = True
        else:
            self._is_failing = False
        self._due = time.monotonic() + INTERVAL_SECONDS
        return not self._is_failing
