"""One worker process, from the outside: starting it, talking to it, and ending it for good."""

import re
import socket
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Pipe, wait
from pathlib import Path
from typing import NamedTuple

from ulpcheck.phrases import death_by_signal
from ulpcheck.workers.parent import EXIT_SECONDS, NUMBER, Parent, kill_group
from ulpcheck.workers.tasks import Parcel
from ulpcheck.workers.watch import new_watch_file

_COMPILER = re.compile(r"cc1(plus)?|clang.*|cicc|ptxas|rustc|as|ld(\..+)?")


class Usage(NamedTuple):
    """CPU seconds of a worker, of the processes that it has started, and of the compilers there."""

    own: float
    children: float
    compilers: float


@dataclass(frozen=True)
class Recipe:
    """How to start a worker."""

    parent: Parent
    folder: str
    framework: str = ""  # An installed module that is slow to import, and that it will need.
    may_deadlock: bool = False  # Whether its tasks may want a thread that the parent has lost.


class Process:
    def __init__(self, recipe: Recipe) -> None:
        self._parcel_key: str | None = None
        self._watch = new_watch_file()
        self._connection, far_end = Pipe()
        self._status, far_status = socket.socketpair()
        self._numbers: list[int] = []  # Its pid, and then its exit code, as the parent tells them.
        self._is_over = False
        with far_end, far_status:
            files = far_status.fileno(), far_end.fileno(), self.watch, 2
            recipe.parent.request(recipe.folder, recipe.framework, files)

    @property
    def watch(self) -> int:
        """The file in which the worker marks what it is doing."""
        return self._watch.fileno()

    def has_ended(self, seconds: float = 0) -> bool:
        while not self._is_over and wait([self._status], seconds):
            if told := self._status.recv(NUMBER.size):
                self._numbers += NUMBER.unpack(told)
            self._is_over = not told
        return self._is_over

    def send(self, parcel: Parcel | None, task: bytes) -> None:
        fresh = parcel if parcel and parcel.key != self._parcel_key else None
        with suppress(ConnectionError):  # `receive` finds that it died.
            self._connection.send_bytes(fresh.content if fresh else b"")
            self._connection.send_bytes(task)
        if fresh:
            self._parcel_key = fresh.key

    def receive(self, seconds: float) -> bytes | None:
        """The answer, or None if it has not come yet. Raises EOFError if it never will."""
        try:
            if self._connection.poll(seconds):
                return self._connection.recv_bytes()
        except OSError:
            raise EOFError from None
        if self.has_ended() and not self._connection.poll():  # Its children may hold the pipe.
            raise EOFError
        return None

    def usage(self) -> Usage:
        import psutil

        own = children = compilers = 0.0
        with suppress(psutil.Error, IndexError):
            process = psutil.Process(self._numbers[0])
            own = sum(process.cpu_times()[:2])
            for child in process.children(recursive=True):
                children += (seconds := sum(child.cpu_times()[:2]))
                compilers += seconds * bool(_COMPILER.fullmatch(child.name()))
        return Usage(own, children, compilers)

    @property
    def waits_on_lock(self) -> bool:
        """As far as Linux tells."""
        with suppress(OSError, IndexError):
            return "futex" in Path(f"/proc/{self._numbers[0]}/wchan").read_text()
        return False

    def ending(self) -> str:
        """How it died, as the rest of a sentence."""
        if not self.has_ended(EXIT_SECONDS):
            return "closed its worker's connection"
        if len(self._numbers) < 2:
            return "lost the process that forks the workers"
        status = self._numbers[1]
        return f"called exit({status})" if status >= 0 else death_by_signal(-status)

    def close(self) -> None:
        """Let an idle worker leave by itself, and then make sure."""
        with suppress(OSError):  # Another thread's fork may hold a copy, so closing is not enough.
            self._connection.send_bytes(b"")
            self._connection.send_bytes(b"")
        self.has_ended(EXIT_SECONDS)
        self.kill()

    def kill(self) -> None:
        with suppress(OSError):
            self._status.shutdown(socket.SHUT_WR)
        if self.has_ended(EXIT_SECONDS if self._numbers else 0) and len(self._numbers) == 1:
            kill_group(self._numbers[0])  # Its parent is gone, and cannot.
        for file in (self._connection, self._status, self._watch):
            file.close()
