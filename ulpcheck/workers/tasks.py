"""What passes between a pool and its workers: tasks one way, and answers or faults the other."""

import io
import pickle
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import cloudpickle

from ulpcheck.errors import RunError
from ulpcheck.workers.watch import CallRaised, Mark

# An answer's first byte. A pickle follows, or after CALL_RAISED the rest of a sentence.
RETURNED, FAILED, CALL_RAISED = b"R", b"F", b"X"


@dataclass(frozen=True)
class Parcel:
    """A pickled value that many tasks take as their first argument. Each process gets it once."""

    key: str
    content: bytes
    # Called as (the value, a call's mark, its arguments, whether singly), it repeats that call an
    # input at a time, or in parts of `largest` inputs if it was larger.
    retrace: Callable[[Any, Mark, bytes, bool], None]
    largest: int


@dataclass(frozen=True)
class Task:
    content: bytes  # A pickle of (function, whether it takes the parcel, its other arguments).
    parcel: Parcel | None
    timeout: float


@dataclass(frozen=True)
class Fault:
    """Why a task has no answer. It holds plain values only, so it can cross a cluster."""

    kind: Literal["crash", "hang", "exception", "interrupt", "error"]
    what: str  # The rest of a sentence: "aborted (SIGABRT)".
    stage: Literal["loading", "calling", "other"] = "other"
    start: int | None = None  # The index of the failing call's first input.
    size: int = 0  # How many inputs that call had.
    culprit: bytes = b""  # Each argument's column, in a call that failed on one input alone.


INTERRUPT = Fault("interrupt", "interrupted")

_inherited: dict[int, list[Any]] = {}  # By id, once for each block that is open.


@contextmanager
def inheriting(value: Any) -> Iterator[None]:
    """Within this, `value` is pickled as a reference, which processes forked since can follow."""
    _inherited.setdefault(id(value), []).append(value)
    try:
        yield
    finally:
        _inherited[id(value)].pop()
        if not _inherited[id(value)]:
            del _inherited[id(value)]


def _follow(reference: int) -> Any:
    return _inherited[reference][0]


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if id(value) in _inherited:
            return _follow, (id(value),)
        return super().reducer_override(value)


def pickled(value: Any) -> bytes:
    stream = io.BytesIO()
    _Pickler(stream).dump(value)
    return stream.getvalue()


def answer(parcel: bytes, task: bytes, kept: list[Any]) -> bytes:
    """Run a task. A parcel comes only when it changes, and its value is then `kept`."""
    try:
        if parcel:
            kept.clear()
            kept.append(pickle.loads(parcel))
        function, takes_parcel, args = pickle.loads(task)
        return RETURNED + pickled(function(*kept[:takes_parcel], *args))
    except CallRaised as error:
        return CALL_RAISED + str(error).encode(errors="replace")
    except KeyboardInterrupt:
        raise
    except Exception as error:
        error.add_note(f"In a worker:\n{traceback.format_exc()}")
        return FAILED + _pickled_error(error)
    except BaseException as error:
        stopped = RunError(f"a worker was stopped by {error!r} in the user's code")
        return FAILED + _pickled_error(stopped)


def _pickled_error(error: Exception) -> bytes:
    try:
        content = pickle.dumps(error)
        pickle.loads(content)
    except Exception:  # A user's own class need not survive the trip.
        return pickle.dumps(RunError(f"{type(error).__name__}: {error}"))
    return content
