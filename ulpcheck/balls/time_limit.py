"""A limit on the processor time of one evaluation of a user's definition."""

import itertools
import math
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

_WATCHED_SLOWER = 4  # Watching its calls slows an evaluation by up to about this much.
_CALLS_UNWATCHED = 256


class TooSlow(BaseException):
    """No `except Exception` in a definition hides this."""


def _expire(*_: object) -> None:
    raise TooSlow


@contextmanager
def _watched(seconds: float) -> Iterator[None]:
    """Only a main thread gets signals. Another reads its clock as it calls functions."""
    end, calls = time.thread_time() + _WATCHED_SLOWER * seconds, itertools.count(1)

    def watch(*_: object) -> None:
        if not next(calls) % _CALLS_UNWATCHED and time.thread_time() > end:
            raise TooSlow

    before = sys.getprofile()
    sys.setprofile(watch)
    try:
        yield
    finally:
        sys.setprofile(before)


@contextmanager
def _timed(seconds: float) -> Iterator[None]:
    handler = signal.signal(signal.SIGVTALRM, _expire)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, max(seconds, 0.01))
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, handler or signal.SIG_DFL)


def time_limit(seconds: float) -> AbstractContextManager[None]:
    """It counts CPU time, so a busy machine changes nothing."""
    if seconds == math.inf:
        return nullcontext()
    return (_timed if threading.current_thread() is threading.main_thread() else _watched)(seconds)
