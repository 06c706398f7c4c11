"""A worker process's main loop: it takes pickled tasks, and answers each in turn."""

import fcntl
import os
import pickle
import resource
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Any

from ulpcheck.errors import RunError

if TYPE_CHECKING:
    from ulpcheck.workers.watch import Watch

# An answer's first byte. A pickle follows, or for an exception of the routine's, a sentence.
RETURNED, FAILED, ROUTINE_RAISED = b"R", b"F", b"X"


def serve(channel: int, lifeline: int, watch: int) -> None:
    for file in (channel, lifeline, watch):
        os.set_inheritable(file, False)
    # When the parent goes, however it goes, the lifeline closes. Linux then sends SIGIO, which
    # ends this process group even if a routine spins with the interpreter's lock held.
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    parent = os.getppid()

    import ulpcheck.run.sweeper  # noqa: F401  The slow imports, while the parent does its own.
    from ulpcheck.workers.watch import WATCH

    WATCH.attach(watch)
    threading.Thread(target=_guard, args=(WATCH, parent), daemon=True).start()
    connection, kept = Connection(channel), list[Any]()
    with suppress(EOFError, ConnectionError):
        while True:
            connection.send_bytes(_answer(connection.recv_bytes(), connection.recv_bytes(), kept))


def _answer(job: bytes, task: bytes, kept: list[Any]) -> bytes:
    """Run a task. A job comes only when it changes, and is then `kept`."""
    import cloudpickle

    from ulpcheck.workers.watch import RoutineRaised

    try:
        if job:
            kept.clear()
            kept.append(pickle.loads(job))
        function, takes_job, args = pickle.loads(task)
        return RETURNED + bytes(cloudpickle.dumps(function(*kept[:takes_job], *args)))
    except RoutineRaised as error:
        return ROUTINE_RAISED + error.what.encode(errors="replace")
    except Exception as error:
        error.add_note(f"In a worker:\n{traceback.format_exc()}")
        return FAILED + _pickled(error)
    except BaseException as error:
        return FAILED + _pickled(RunError(f"a worker was stopped by {error!r} in the user's code"))


def _pickled(error: Exception) -> bytes:
    try:
        content = pickle.dumps(error)
        pickle.loads(content)
    except Exception:  # A user's own class need not survive the trip.
        return pickle.dumps(RunError(f"{type(error).__name__}: {error}"))
    return content


def _guard(watch: "Watch", parent: int) -> None:
    """Vouch for a load that is still importing or compiling; and end with the parent."""
    modules = 0
    while os.getppid() == parent:
        if watch.is_loading and (len(sys.modules) != modules or _has_children()):
            watch.beat()
        modules = len(sys.modules)
        time.sleep(0.5)
    os.killpg(0, signal.SIGKILL)


def _has_children() -> bool:
    try:
        # WNOWAIT leaves a child that has ended to whoever started it.
        return os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None
    except (ChildProcessError, AttributeError):  # macOS has no waitid before Python 3.13.
        return False
