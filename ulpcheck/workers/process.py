"""One worker process, from the outside: starting it, talking to it, and ending it for good."""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Pipe

# A worker is one core's worth of work, so libraries must not start threads of their own.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# glibc would give a block's temporaries back to the system, and fault them in again for the next.
_KEEP_MEMORY = dict.fromkeys(("MALLOC_TOP_PAD_", "MALLOC_MMAP_THRESHOLD_"), str(32 << 20))
_MAIN = """\
import sys
files, sys.path[:], sys.argv[1:] = sys.argv[1:4], sys.argv[4:], []
from ulpcheck.workers.child import serve
serve(*map(int, files))
"""
_WATCH_BYTES = 64
_EXIT_SECONDS = 2  # For a worker to flush what its routine printed.


@dataclass(frozen=True)
class Parcel:
    """A pickled job. A process that already has one with this key is not sent it again."""

    key: str
    content: bytes


class Process:
    """It has a session of its own, so Ctrl-C misses it, and a kill reaches all that it started."""

    def __init__(self, folder: str) -> None:
        self._job_key: str | None = None
        self._has_worked = False
        self._watch = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115  Closed by `kill`.
        self._watch.write(bytes(_WATCH_BYTES))
        self._connection, far_end = Pipe()
        far_lifeline, self._lifeline = Pipe(duplex=False)
        files = (far_end.fileno(), far_lifeline.fileno(), self.watch)
        with far_end, far_lifeline:
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-c", _MAIN, *map(str, files), *map(str, sys.path)],
                stdin=subprocess.DEVNULL,
                stdout=2,  # What a routine prints must not land in --json.
                cwd=folder,
                env=_KEEP_MEMORY | os.environ | _ONE_THREAD,
                pass_fds=files,
                start_new_session=True,
            )

    @property
    def watch(self) -> int:
        """The file in which the worker marks what it is doing."""
        return self._watch.fileno()

    @property
    def is_alive(self) -> bool:
        return self._child.poll() is None

    def send(self, job: Parcel | None, task: bytes) -> None:
        self._has_worked = True
        fresh = job if job and job.key != self._job_key else None
        with suppress(ConnectionError):  # `receive` finds that it died.
            self._connection.send_bytes(fresh.content if fresh else b"")
            self._connection.send_bytes(task)
        if fresh:
            self._job_key = fresh.key

    def receive(self, seconds: float) -> bytes | None:
        """The answer, or None if it has not come yet. Raises EOFError if it never will."""
        try:
            if self._connection.poll(seconds):
                return self._connection.recv_bytes()
        except OSError:
            raise EOFError from None
        if not self.is_alive and not self._connection.poll():  # Its children may hold the pipe.
            raise EOFError
        return None

    def ending(self) -> str:
        """How it died, as the rest of a sentence."""
        try:
            status = self._child.wait(_EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            return "closed its worker's connection"
        if status >= 0:
            return f"called exit({status})"
        if -status == signal.SIGKILL:
            return "was killed (SIGKILL, which may mean that memory ran out)"
        name = next((known.name for known in signal.Signals if known == -status), str(-status))
        if -status == signal.SIGABRT:
            return f"aborted ({name})"
        return f"crashed ({name}, {(signal.strsignal(-status) or 'a signal').lower()})"

    def close(self) -> None:
        """Let an idle worker leave by itself, and then make sure."""
        self._connection.close()
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(_EXIT_SECONDS if self._has_worked else 0)
        self.kill()

    def kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._child.pid, signal.SIGKILL)
        self._child.wait()
        for file in (self._connection, self._lifeline, self._watch):
            file.close()
