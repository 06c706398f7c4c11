"""What a worker is doing right now, in a file that outlives it.

A worker marks each call of untrusted code here, with the columns of data that it passes. Its
supervisor reads the marks to tell a hang from slow work, and after a crash to learn the inputs.
"""

import mmap
import os
import struct
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from enum import IntEnum
from typing import IO, Any, NamedTuple

from ulpcheck.errors import RunError

_HEADER = struct.Struct("5q")
_STATE, _BEATS, _START, _COUNT, _COPIED = range(5)


class State(IntEnum):
    WORKING = 0  # On ulpcheck's own code, which is never timed.
    LOADING = 1
    CALLING = 2


class Mark(NamedTuple):
    state: int
    beats: int  # Grows with every sign of progress.
    start: int  # The index of the call's first input.
    size: int
    copied: int  # Bytes of arguments after the header; 0 if they can be made again from `start`.


class CallRaised(RunError):
    """A marked call raised an exception. The text is the rest of a sentence: "raised ..."."""


class Watch:
    """Until `attach` is called the marks go nowhere, so marked code also runs outside a worker."""

    def __init__(self) -> None:
        self.attach(None)

    def attach(self, file: int | None) -> None:
        self._file, self._owner = file, os.getpid()
        memory = bytearray(_HEADER.size) if file is None else mmap.mmap(file, _HEADER.size)
        self._words = memoryview(memory).cast("q")

    def find_spec(self, *_: object) -> None:
        """As the first finder on `sys.meta_path`, it takes each import as progress in loading."""
        self._words[_BEATS] += self._words[_STATE] == State.LOADING

    def enter(self, start: int, args: Sequence[Any], listed: bool) -> None:
        """A call begins. With `listed`, its arguments can be made again from `start`."""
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
        # If the call forked, both copies return here, and only one may go on to answer.
        if self._file is not None and os.getpid() != self._owner:
            os._exit(0)
        self._words[_STATE] = _WORKING

    @contextmanager
    def loading(self) -> Iterator[None]:
        self._words[_BEATS] += 1
        self._words[_STATE] = State.LOADING
        try:
            yield
        finally:
            self.leave()


_WORKING, _CALLING = int(State.WORKING), int(State.CALLING)
WATCH = Watch()


def new_watch_file() -> IO[bytes]:
    file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115  The caller closes it.
    file.write(bytes(_HEADER.size))
    return file


def read_mark(file: int) -> Mark:
    return Mark(*_HEADER.unpack(os.pread(file, _HEADER.size, 0)))


def read_arguments(file: int, mark: Mark) -> bytes:
    """Each argument's column, one after another."""
    return os.pread(file, mark.copied, _HEADER.size)
