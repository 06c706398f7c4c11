"""Running a filter: a program that reads inputs on stdin and writes results on stdout.

A filter need not flush, so only the end of its input makes it answer. Each batch of inputs
therefore gets a process of its own, and its results count only if that ends well with the right
number of bytes. Both streams are files in memory, which cost half as much as pipes.
"""

import mmap
import os
import select
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ulpcheck.errors import RunError, UsageError
from ulpcheck.formats import Bits
from ulpcheck.phrases import death_by_signal
from ulpcheck.targets import elf

BATCH = 1 << 22  # Inputs for one process, at most. Starting it then costs about 0.2 ns each.
_FIRST_BATCH = 1 << 12  # It may be slow, and must be seen to finish within the timeout.
_POLL_SECONDS = 0.05
_STDERR_BYTES = 2000


class FilterFault(NamedTuple):
    kind: Literal["crash", "hang"]
    what: str  # The rest of a sentence: "exited with status 1".
    stderr: str


class FilterFailed(RunError):
    """`args` are the fewest inputs on which it was seen to fail, the first with index `start`."""

    def __init__(self, fault: FilterFault, start: int, args: Sequence[Bits]) -> None:
        super().__init__(f"the program {fault.what}{fault.stderr}")
        self.fault, self.start, self.inputs = fault, start, args


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    timeout: float  # Seconds in which it neither reads nor writes, after which it has hung.
    environment: Mapping[str, str] = field(default_factory=dict)  # Unless already set.


class _Stream:
    """A file in memory. Through a mapping, a copy costs a third of what `read` or `write` does."""

    def __init__(self) -> None:
        self.file: IO[bytes]
        if hasattr(os, "memfd_create"):
            self.file = os.fdopen(os.memfd_create("ulpcheck"), "r+b", buffering=0)
        else:
            self.file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._mapped: mmap.mmap | bytearray = bytearray()

    def columns(self, like: Sequence[NDArray[Any]], count: int) -> list[NDArray[Any]]:
        """Views of the first `count` rows, which the file must hold, by the types of `like`."""
        row = np.dtype([("", column.dtype) for column in like])
        if count * row.itemsize > len(self._mapped):
            self._mapped = mmap.mmap(self.file.fileno(), count * row.itemsize)
        rows = np.frombuffer(self._mapped, row, count)
        return [rows[name] for name in row.names or ()]


class Filter:
    """A filter as a `BlockMap`, over blocks of any length. Rows are laid out as in `.bin` files."""

    def __init__(self, command: Command) -> None:
        self._command = command
        self._stdin, self._stdout = _Stream(), _Stream()
        self._batch = _FIRST_BATCH
        self._longest = 0.0  # Seconds, of a run that ended well.
        # Whether it is known to write at the offset that it inherits, and not reopen /dev/stdout.
        self._shares_offset = False

    def __call__(self, start: int, args: Sequence[Bits], results: Sequence[NDArray[Any]]) -> None:
        first, timeout = 0, self._command.timeout
        while first < len(args[0]):
            part = slice(first, first + self._batch)
            inputs, outputs = [a[part] for a in args], [r[part] for r in results]
            began = time.monotonic()
            if fault := self.attempt(inputs, outputs, timeout):
                raise self._located(fault, start + first, inputs, outputs)
            first, seconds = first + len(inputs[0]), time.monotonic() - began
            self._longest = max(self._longest, seconds)
            fitting = len(inputs[0]) * timeout / 4 / seconds
            least = self._batch if seconds < timeout / 2 else 1  # Most of it may be the start.
            self._batch = int(min(max(fitting, least), BATCH))

    def _located(
        self, fault: FilterFault, start: int, args: Sequence[Bits], results: Sequence[NDArray[Any]]
    ) -> FilterFailed:
        """Halve the inputs for as long as one half still fails in the same way."""
        timeout = self._command.timeout
        patience = min(timeout, 1 + 2 * self._longest) if fault.kind == "hang" else timeout

        def attempt(span: range, seconds: float) -> FilterFault | None:
            part = slice(span.start, span.stop)
            found = self.attempt([a[part] for a in args], [r[part] for r in results], seconds)
            return found if found and found.kind == fault.kind else None

        span = whole = range(len(args[0]))
        while len(span) > 1:
            halves = (span[: len(span) // 2], span[len(span) // 2 :])
            failing = ((half, found) for half in halves if (found := attempt(half, patience)))
            if (narrowed := next(failing, None)) is None:
                break
            span, fault = narrowed[0], fault if fault.kind == "hang" else narrowed[1]
        # With little patience a slow start looks like a hang, so the suspect gets longer.
        if patience < timeout and span != whole and not attempt(span, min(timeout, 5 * patience)):
            span = whole
        return FilterFailed(fault, start + span.start, [a[span.start : span.stop] for a in args])

    def attempt(
        self, args: Sequence[Bits], results: Sequence[NDArray[Any]], timeout: float
    ) -> FilterFault | None:
        """One process. It fills the results unless there is a fault."""
        count, due = len(args[0]), sum(result.nbytes for result in results)
        self._stdin.file.truncate(sum(column.nbytes for column in args))
        for place, column in zip(self._stdin.columns(args, count), args, strict=True):
            place[:] = column
        self._stdin.file.seek(0)
        self._stdout.file.seek(0)
        if not self._shares_offset:  # Otherwise its pages are kept, as new ones cost more.
            self._stdout.file.truncate()
        if fault := self._run(due, timeout):
            return fault
        self._shares_offset = self._stdout.file.tell() == due
        answers = self._stdout.columns(results, len(results[0]))
        for result, answer in zip(results, answers, strict=True):
            result[:] = answer
        return None

    def _written(self) -> int:
        file = self._stdout.file
        return file.tell() if self._shares_offset else os.fstat(file.fileno()).st_size

    def _run(self, due: int, timeout: float) -> FilterFault | None:
        with self._start() as process:
            assert process.stderr
            said, is_open, stalled, seen = b"", True, 0.0, (0, 0)
            try:
                while process.poll() is None and stalled < timeout and seen[1] <= due:
                    began = time.monotonic()
                    if not is_open:
                        with suppress(subprocess.TimeoutExpired):
                            process.wait(_POLL_SECONDS)
                    elif (more := _read(process.stderr, _POLL_SECONDS)) is not None:
                        said, is_open = (said + more)[-_STDERR_BYTES:], bool(more)
                    before, seen = seen, (self._stdin.file.tell(), self._written())
                    # Capped, so that time for which the machine was asleep does not count.
                    stalled = stalled + min(time.monotonic() - began, 1) if seen == before else 0
            finally:
                if (status := process.poll()) is None:
                    _kill_tree(process.pid)
            said = (said + (_read(process.stderr, 0) or b""))[-_STDERR_BYTES:]
        text = said.decode(errors="replace").strip()
        stderr, written = f". Its stderr:\n{text}" if text else "", self._written()
        if status is None and written <= due:
            return FilterFault("hang", f"hung (no answer in {timeout:g} s)", stderr)
        if status:
            what = f"exited with status {status}" if status > 0 else death_by_signal(-status)
            return FilterFault("crash", what, stderr)
        if written != due:
            many = "many" if written > due else "few"
            return FilterFault(
                "crash", f"wrote too {many} bytes ({written:,} for {due:,} due)", stderr
            )
        return None

    def _start(self) -> "subprocess.Popen[bytes]":
        """It stays in the worker's process group, so it cannot outlive the worker."""
        words = self._command.words
        try:
            return subprocess.Popen(
                words,
                stdin=self._stdin.file,
                stdout=self._stdout.file,
                stderr=subprocess.PIPE,
                env={**self._command.environment, **os.environ},
            )
        except OSError as error:
            path, advice = Path(words[0]), "check the path, and the #! line if it is a script"
            if path.is_file() and (processor := elf.foreign_processor(path.read_bytes())):
                advice = f"it is for {processor}, so put an emulator first: qemu-{processor}"
            raise UsageError(f"cannot start {words[0]}: {error.strerror}; {advice}") from None


def _read(pipe: IO[bytes], seconds: float) -> bytes | None:
    """What has come within this time: None if nothing has, and b"" if nothing will."""
    waiting = select.poll()
    waiting.register(pipe, select.POLLIN)
    return os.read(pipe.fileno(), 1 << 16) if waiting.poll(1000 * seconds) else None


def _kill_tree(root: int) -> None:
    import psutil

    process = psutil.Process(root)
    for member in (process, *process.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            member.kill()
