"""A process that only forks workers, so that each starts at once with its imports already made.

It runs no task itself, so no worker inherits anything from another. It ends a worker, with all
that the worker started, when the socket of whoever asked for it closes; and it ends them all when
its own owner goes, however that goes.
"""

import atexit
import ctypes
import faulthandler
import gc
import json
import os
import pkgutil
import resource
import signal
import socket
import struct
import subprocess
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from multiprocessing.connection import wait
from pathlib import Path
from typing import Self

from ulpcheck.float_environment import frameworks_environment, keep_in
from ulpcheck.workers.child import serve

NUMBER = struct.Struct("i")  # On a worker's status socket: its pid, and later its exit code.
EXIT_SECONDS = 2  # For a process to flush what it printed.

# A worker is one core's worth of work, so libraries must not start threads of their own.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_M_TOP_PAD, _M_MMAP_THRESHOLD = -2, -3  # From glibc's <malloc.h>.
_MAIN = """\
import json, sys
arguments, sys.path[:] = json.loads(sys.argv.pop())
from ulpcheck.workers.parent import _run_spawned
_run_spawned(*arguments)
"""


class Parent:
    """A handle on such a process."""

    # Whether it is a copy of a process with other threads. A fork has none of those, so a worker
    # that hands work to one of them waits for ever.
    lost_threads = False

    def __init__(self, requests: socket.socket, lifeline: socket.socket) -> None:
        self._requests, self._lifeline = requests, lifeline
        self._owner, self._pid = os.getpid(), 0
        self._reap: Callable[[], object] = lambda: os.waitpid(self._pid, 0)

    @classmethod
    def fork(cls, preload: str = "", closing: Callable[[], None] = lambda: None) -> Self:
        """A copy of this process as it is now, which then calls `closing` and loads `preload`."""
        requests, far_requests, lifeline, far_lifeline = _socket_pairs()

        def run() -> None:
            closing()
            lifeline.close()
            _Forker(requests, far_requests, far_lifeline).run(preload)

        parent = cls(requests, lifeline)
        with far_requests, far_lifeline:
            parent._pid = _fork(run)
        # Counted afterwards, since OpenBLAS ends its threads at a fork and starts new ones later.
        threads = len([*Path("/proc/self/task").glob("*")]) or threading.active_count()
        parent.lost_threads = threads > 1
        return parent

    @classmethod
    def spawn(cls, preload: str) -> Self:
        """A new interpreter, which holds `preload` and nothing of this process."""
        requests, far_requests, lifeline, far_lifeline = _socket_pairs()
        files = [end.fileno() for end in (requests, far_requests, far_lifeline)]
        given = json.dumps([[files, preload], [*map(str, sys.path)]])
        with far_requests, far_lifeline:
            process = subprocess.Popen(
                [sys.executable, "-P", "-c", _MAIN, given],
                stdin=subprocess.DEVNULL,
                stdout=2,
                env=os.environ | _ONE_THREAD,
                pass_fds=files,
                start_new_session=True,
            )
        parent = cls(requests, lifeline)
        parent._pid, parent._reap = process.pid, process.wait
        return parent

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    @property
    def is_alive(self) -> bool:
        return self._lifeline.fileno() >= 0 and not wait([self._lifeline], 0)

    def request(self, folder: str, framework: str, files: Sequence[int]) -> None:
        """Ask for a worker. `files` are its status socket, and then those that `serve` takes.

        With a `framework`, it comes from a second parent, which has imported that module too.
        """
        with suppress(ConnectionError):  # The status socket then closes unanswered.
            socket.send_fds(self._requests, [os.fsencode(f"{framework}\0{folder}")], files)

    def forget(self) -> None:
        """Close the handle, and leave the process alone."""
        self._requests.close()
        self._lifeline.close()

    def close(self) -> None:
        if self._pid and self._owner == os.getpid():
            with suppress(OSError):
                self._lifeline.shutdown(socket.SHUT_WR)
            if not wait([self._lifeline], 2 * EXIT_SECONDS):
                kill_group(self._pid)
            with suppress(ChildProcessError):
                self._reap()
            self._pid = 0
        self.forget()


_own: Parent | None = None  # In a worker, the parent that forked it.
_lasting: list[tuple[object, Parent]] = []
_lock = threading.Lock()


def lasting_parent(preload: str) -> Parent:
    """A clean parent that serves this process until it exits, or its environment changes."""
    if _own:
        return _own
    # pytest sets this variable anew for each test.
    settings = {**os.environ, "PYTEST_CURRENT_TEST": ""}, [*sys.path], preload
    with _lock:
        if not (_lasting and _lasting[-1][0] == settings and _lasting[-1][1].is_alive):
            for _, stale in _lasting[:-1]:  # The latest may still be in use on another thread.
                stale.close()
            _lasting[:] = [*_lasting[-1:], (settings, Parent.spawn(preload))]
            atexit.register(_lasting[-1][1].close)
        return _lasting[-1][1]


def _socket_pairs() -> tuple[socket.socket, ...]:
    # A socket must not take the number of a standard stream that was closed.
    while (file := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(file, True)
    os.close(file)
    return *socket.socketpair(type=socket.SOCK_DGRAM), *socket.socketpair()


def kill_group(pid: int) -> None:
    for kill in (os.killpg, os.kill):  # Just after a fork, it leads no group yet.
        with suppress(ProcessLookupError, PermissionError):
            kill(pid, signal.SIGKILL)


def _fork(run: Callable[[], None]) -> int:
    """Run this in a new session, which Ctrl-C misses. The copy never returns to its caller."""
    _flush()
    with warnings.catch_warnings(action="ignore"):  # Python and JAX warn of threads.
        if pid := os.fork():
            return pid
    code = 1
    try:
        os.setsid()
        atexit._clear()
        run()
        atexit._run_exitfuncs()
        code = 0
    except BaseException:
        traceback.print_exc()
    finally:
        _flush()
        os._exit(code)


def _flush() -> None:
    """A fork would repeat what is still buffered, and `os._exit` would lose it."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError, ValueError):
            stream.flush()
    _LIBC.fflush(None)


_LIBC = ctypes.CDLL(None)


def _run_spawned(files: list[int], preload: str) -> None:
    ends = [socket.socket(fileno=file) for file in files]
    for end in ends:
        end.set_inheritable(False)
    _Forker(*ends).run(preload)
    os._exit(0)


def _settle_in() -> None:
    """Drop what belonged to the process that this is a copy of."""
    gc.freeze()  # Its garbage may have finalisers, which delete its files.
    faulthandler.disable()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    _replaced.extend((sys.stdout, sys.stderr))  # Freeing them could close their files.
    sys.stdout = sys.stderr = open(1, "w", 1, errors="backslashreplace", closefd=False)  # noqa: SIM115
    os.environ.update(_ONE_THREAD)
    if hasattr(_LIBC, "mallopt"):
        # glibc would give a task's temporaries back to the system, and fault them in for the next.
        _LIBC.mallopt(_M_TOP_PAD, 32 << 20)
        _LIBC.mallopt(_M_MMAP_THRESHOLD, 32 << 20)


_replaced: list[object] = []


class _Forker:
    """The process itself."""

    def __init__(self, near: socket.socket, requests: socket.socket, lifeline: socket.socket):
        self._near, self._requests, self._lifeline = near, requests, lifeline
        self._workers: dict[socket.socket, int] = {}  # Each one's status socket, and its pid.
        self._frameworks: dict[str, Parent] = {}
        self._woken, self._waker = socket.socketpair()

    def run(self, preload: str) -> None:
        """`preload` is a module to import, or a function to call as "MODULE:NAME", or empty."""
        _settle_in()
        gc.disable()  # Imports make many objects and little garbage.
        with suppress(Exception):  # A worker that needs it will fail on it, and say why.
            if preload and callable(loaded := pkgutil.resolve_name(preload)):
                loaded()
        keep_in(frameworks_environment)
        gc.freeze()  # A collection in a worker would otherwise copy every page.
        gc.enable()
        self._waker.setblocking(False)
        signal.set_wakeup_fd(self._waker.fileno())
        signal.signal(signal.SIGCHLD, lambda *_: None)
        try:
            while self._step():
                pass
        finally:
            for status in [*self._workers]:
                self._end(status)
            for parent in self._frameworks.values():
                parent.close()
            self._close_files()
            self._near.close()

    def _step(self) -> bool:
        ready = wait([self._lifeline, self._requests, self._woken, *self._workers])
        if self._woken in ready:
            self._woken.recv(4096)
        for status, pid in [*self._workers.items()]:
            if status in ready:
                self._end(status)
            elif (ended := os.waitpid(pid, os.WNOHANG))[0]:
                self._end(status, ended[1])
        if self._requests in ready:
            self._take_request()
        return self._lifeline not in ready

    def _end(self, status: socket.socket, ended: int | None = None) -> None:
        kill_group(pid := self._workers.pop(status))
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1] if ended is None else ended)
        with status, suppress(OSError):
            status.send(NUMBER.pack(code))

    def _take_request(self) -> None:
        message, files, _, _ = socket.recv_fds(self._requests, 8192, 4)
        framework, folder = os.fsdecode(message).split("\0")
        if framework:
            self._parent_with(framework, files).request(folder, "", files)
        else:
            pid = _fork(partial(self._work, folder, *files))
            status = socket.socket(fileno=files.pop(0))
            self._workers[status] = pid
            with suppress(OSError):
                status.send(NUMBER.pack(pid))
        for file in files:
            os.close(file)

    def _parent_with(self, framework: str, files: Sequence[int]) -> Parent:
        def closing() -> None:
            self._close_files()
            for file in files:
                os.close(file)

        known = self._frameworks.get(framework)
        if not (known and known.is_alive):
            self._frameworks[framework] = Parent.fork(framework, closing)
        return self._frameworks[framework]

    def _work(self, folder: str, status: int, *files: int) -> None:
        global _own
        self._close_files()
        os.close(status)
        for file in files:
            os.set_inheritable(file, False)
        _own = Parent(self._near, self._lifeline)
        serve(folder, *files)

    def _close_files(self) -> None:
        """A socket that a fork kept open would never be seen to close."""
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for end in (self._requests, self._lifeline, self._woken, self._waker, *self._workers):
            end.close()
        for parent in self._frameworks.values():
            parent.forget()
