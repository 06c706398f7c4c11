"""A run's ledger on disk, so that `--resume` can go on from it.

The file is named by the run's flags, so another run into the same folder does not destroy it.
"""

import time
from contextlib import suppress
from pathlib import Path

import msgspec

from ulpcheck.errors import UsageError
from ulpcheck.judge.tallying.tally import Tally
from ulpcheck.options import Flags, Limits
from ulpcheck.result import Result, Slice
from ulpcheck.run.progress import Progress
from ulpcheck.run.swept_blocks import (
    Ledger,
    differing_flags,
    differing_origins,
    from_slice,
    to_slice,
)
from ulpcheck.storage import fingerprint, write_atomically

INTERVAL_SECONDS = 2.0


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
        with suppress(OSError):
            _path(folder, result.flags, result.limits, result.shard).unlink()


def _read(path: Path) -> _Saved:
    try:
        return msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=_Saved)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise UsageError(
            f"{path} is damaged, or from another release ({error}); "
            "leave out --resume to start afresh"
        ) from None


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

    def load(self, origin: dict[str, str], empty: Tally) -> Ledger:
        """Where this run left off. A checkpoint of anything else is refused."""
        if not self.path.exists():
            self._refuse_others()
            self._progress.warn(f"no checkpoint in {self.path.parent}; starting from the beginning")
            return Ledger(empty)
        saved = _read(self.path).slice
        if changes := differing_origins(saved.origin, origin):
            raise self._refusal(self.path, changes)
        ledger = from_slice(saved, empty, str(self.path))
        self._progress.warn(f"resuming after {ledger.tally.count:,} inputs")
        return ledger

    def _refuse_others(self) -> None:
        for path in sorted(self.path.parent.glob("checkpoint-*.json")):
            saved = _read(path)
            changes = differing_flags((saved.flags, saved.limits), (self._flags, self._limits))
            # Another shard of the same split may share the folder.
            sibling = saved.shard and self._shard and saved.shard[1] == self._shard[1]
            if changes or not sibling:
                raise self._refusal(path, changes or ["--shard, or the profile's limits,"])

    @staticmethod
    def _refusal(path: Path, changes: list[str]) -> UsageError:
        return UsageError(
            f"cannot resume from {path}: {' and '.join(changes)} changed since it was written; "
            "undo that, or leave out --resume to start afresh"
        )

    def save_if_due(self, ledger: Ledger, origin: dict[str, str]) -> None:
        if time.monotonic() >= self._due:
            self.save(ledger, origin)

    def save(self, ledger: Ledger, origin: dict[str, str]) -> bool:
        """Returns whether it was written. A failure is told once, and the run goes on."""
        part = to_slice(ledger, origin)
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
