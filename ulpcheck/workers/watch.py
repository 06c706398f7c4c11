"""What a worker is doing right now, in a file that outlives it.

A worker marks each call of a user's routine here. Its supervisor reads the marks to tell a hang
from slow judging, and after a crash to learn which inputs were being run.
"""

import mmap
import os
import struct
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from ulpcheck.errors import RunError, UlpcheckError
from ulpcheck.formats import Bits, Rounding
from ulpcheck.targets import Isolated, Target

_HEADER = struct.Struct("5q")
_STATE, _BEATS, _START, _COUNT, _COPIED = range(5)
_CALL_SECONDS = 0.1  # A kind of routine that is known to be slow gets about this much at a time.


class State(IntEnum):
    JUDGING = 0  # Or anything else that is ulpcheck's own work, which is never timed.
    LOADING = 1
    CALLING = 2


class Mark(NamedTuple):
    state: int
    beats: int  # Grows with every sign of progress.
    start: int  # The index of the call's first input.
    size: int
    copied: int  # Bytes of arguments after the header; 0 if they are the job's, from `start` on.


class RoutineRaised(RunError):
    """A user's routine raised an exception."""

    def __init__(self, what: str) -> None:
        super().__init__(f"the routine {what}")
        self.what = what


def raised_by_routine(error: BaseException) -> RoutineRaised:
    frames = traceback.extract_tb(error.__traceback__)
    ours = Path(__file__).parents[1]
    theirs = [frame for frame in frames if not Path(frame.filename).is_relative_to(ours)]
    place = f", {Path(theirs[-1].filename).name} line {theirs[-1].lineno}" if theirs else ""
    return RoutineRaised(f"raised {type(error).__name__} ({str(error)[:500]}{place})")


class Watch:
    """Until `attach` is called the marks go nowhere, so a sweeper also works outside a pool."""

    def __init__(self) -> None:
        self._file: int | None = None
        self._words = memoryview(bytearray(_HEADER.size)).cast("q")

    def attach(self, file: int) -> None:
        self._file = file
        self._words = memoryview(mmap.mmap(file, _HEADER.size)).cast("q")

    @property
    def is_loading(self) -> bool:
        return self._words[_STATE] == State.LOADING

    def beat(self) -> None:
        self._words[_BEATS] += 1

    def enter(self, start: int, args: Sequence[Bits], listed: bool) -> None:
        """A call begins. With `listed`, its arguments are the job's inputs from `start` on."""
        words = self._words
        words[_START], words[_COUNT], words[_COPIED] = start, len(args[0]), 0
        if not listed and self._file is not None:
            words[_COUNT] = 0  # If the disk is full, the inputs stay unknown.
            with suppress(OSError):
                content = b"".join(column.tobytes() for column in args)
                if os.pwrite(self._file, content, _HEADER.size) == len(content):
                    words[_COUNT], words[_COPIED] = len(args[0]), len(content)
        words[_BEATS] += 1
        words[_STATE] = _CALLING

    def leave(self) -> None:
        self._words[_STATE] = _JUDGING

    @contextmanager
    def calling(self, start: int, args: Sequence[Bits]) -> Iterator[None]:
        """Around a call of a routine that does not go through `Watched`."""
        self.enter(start, args, listed=False)
        try:
            yield
        finally:
            self.leave()

    @contextmanager
    def loading(self) -> Iterator[None]:
        self.beat()
        self._words[_STATE] = State.LOADING
        try:
            yield
        finally:
            self.leave()


_JUDGING, _CALLING = int(State.JUDGING), int(State.CALLING)
WATCH = Watch()


def read_mark(file: int) -> Mark:
    return Mark(*_HEADER.unpack(os.pread(file, _HEADER.size, 0)))


def read_arguments(file: int, mark: Mark) -> bytes:
    """Each argument's column, one after another."""
    return os.pread(file, mark.copied, _HEADER.size)


class Watched(Isolated):
    """A loaded target whose every call is marked."""

    def __init__(self, target: Target, rounding: Rounding = "nearest") -> None:
        with WATCH.loading():
            super().__init__(target, rounding)
        each = target.seconds_per_input
        self._most = max(int(_CALL_SECONDS / each), 1) if each else 1 << 62

    def __call__(
        self, start: int, args: Sequence[Bits], results: Sequence[Bits], listed: bool = False
    ) -> None:
        if len(args[0]) > self._most:
            for first in range(0, len(args[0]), self._most):
                part = slice(first, first + self._most)
                self(start + first, [a[part] for a in args], [r[part] for r in results], listed)
            return
        WATCH.enter(start, args, listed)
        try:
            super().__call__(start, args, results)
        except UlpcheckError:
            raise
        except BaseException as error:  # Also sys.exit().
            raise raised_by_routine(error) from error
        finally:
            WATCH.leave()
