"""Running a task in a worker process, and finding out what went wrong if it does not answer.

A routine has hung when one input alone takes longer than the timeout. A long call of many inputs
only raises suspicion: a second process then runs them one at a time, while the first goes on.
"""

import math
import pickle
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from ulpcheck.workers.child import FAILED, ROUTINE_RAISED
from ulpcheck.workers.faults import INTERRUPT, Fault
from ulpcheck.workers.process import Parcel, Process

if TYPE_CHECKING:
    from ulpcheck.workers.watch import Mark

DEFAULT_TIMEOUT = 30.0
LEAST_LOADING_TIMEOUT = 45.0  # Loading may compile, however quick each input is.
_SUSPICION_SECONDS = 8.0
_POLL_SECONDS, _LONGEST_POLL_SECONDS = 0.05, 0.5


@dataclass(frozen=True)
class Task:
    content: bytes  # A pickle of (function, whether it takes the job, its other arguments).
    job: Parcel | None
    timeout: float


class _Attempt:
    """A task in a process, and how long that process has shown no progress."""

    def __init__(self, process: Process, task: Task) -> None:
        from ulpcheck.workers.watch import read_mark

        self.process, self.task = process, task
        self.seconds = self.stalled = 0.0
        self._polled = time.monotonic()
        self.mark = read_mark(process.watch)
        process.send(task.job, task.content)

    def poll(self) -> bytes | Fault | None:
        from ulpcheck.workers.watch import read_mark

        before = self.mark
        try:
            answer = self.process.receive(_POLL_SECONDS)
        except EOFError:
            what = self.process.ending()
            self.mark = read_mark(self.process.watch)
            return self.fault("crash", what)
        self.mark = read_mark(self.process.watch)
        if answer is not None and answer[:1] == ROUTINE_RAISED:
            return replace(self.fault("exception", answer[1:].decode()), stage="calling")
        # Capped, so that time for which the whole machine was asleep does not count.
        now = time.monotonic()
        waited, self._polled = min(now - self._polled, _LONGEST_POLL_SECONDS), now
        self.seconds += waited
        self.stalled = self.stalled + waited if self.mark == before and self.mark.state else 0.0
        return answer

    @property
    def stage(self) -> Literal["loading", "calling", "other"]:
        from ulpcheck.workers.watch import State

        if self.mark.state == State.JUDGING:
            return "other"
        return "loading" if self.mark.state == State.LOADING else "calling"

    def fault(self, kind: Literal["crash", "hang", "exception"], what: str) -> Fault:
        return Fault(kind, what, self.stage, self.mark.start, self.mark.size)

    def hang(self, allowance: float = 0.0) -> Fault | None:
        least = LEAST_LOADING_TIMEOUT if self.stage == "loading" else 0.0
        limit = max(self.task.timeout, least)
        if self.stalled <= limit + allowance:
            return None
        return self.fault("hang", f"hung (no answer in {limit:g} s)")

    def arguments(self) -> bytes:
        from ulpcheck.workers.watch import read_arguments

        return read_arguments(self.process.watch, self.mark)


class _Retrace:
    """A second process, which runs the inputs of another's current call one at a time.

    A call of many blocks, as on a GPU, is first narrowed to one block.
    """

    def __init__(self, suspect: _Attempt, folder: str) -> None:
        self.mark: Mark = suspect.mark
        self.is_over = False
        self._task, self._folder = suspect.task, folder
        self._doubted: Fault | None = None
        self._follow(suspect.mark, suspect.arguments())

    def _follow(self, mark: "Mark", arguments: bytes) -> None:
        from ulpcheck.workers.locating import is_coarse, retrace

        self._call, self._is_coarse = (mark, arguments), is_coarse(mark)
        content = pickle.dumps((retrace, True, (mark, arguments, self._doubted is None)))
        timeout = min(self._task.timeout, _SUSPICION_SECONDS if self._is_coarse else math.inf)
        self._attempt = _Attempt(Process(self._folder), Task(content, self._task.job, timeout))

    def poll(self) -> Fault | None:
        """The fault of one input, once it is found."""
        attempt, call = self._attempt, self._call[0]
        if self.is_over or (outcome := attempt.poll() or attempt.hang()) is None:
            return None
        if not (isinstance(outcome, Fault) and outcome.stage == "calling"):
            self.is_over = True
            return self._doubted
        fault = replace(outcome, start=call.start, culprit=attempt.arguments())
        at_once = (attempt.mark.start, attempt.mark.size) == (call.start, 1) and call.size > 1
        if self._is_coarse:
            self._follow(attempt.mark, fault.culprit)
        elif at_once and fault.kind != "hang":
            self._doubted = fault  # It may be the array's length, 1, that the routine cannot take.
            self._follow(*self._call)
        else:
            self.is_over = True
            return fault
        attempt.process.kill()
        return None

    @property
    def seconds(self) -> float:
        return self._attempt.seconds

    def close(self) -> None:
        self._attempt.process.kill()


class Supervisor:
    """Keeps one worker process, and replaces it after a failure."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._process: Process | None = Process(folder)
        self._slowest = "", 0.0  # A job's key, and its longest call that did end.

    def run(self, task: Task, is_unwanted: Callable[[], bool]) -> bytes | Fault:
        """The worker's answer, or why there is none."""
        if self._process is None or not self._process.is_alive:
            self.kill()
            self._process = Process(self._folder)
        attempt = _Attempt(self._process, task)
        outcome = self._await(attempt, is_unwanted)
        if isinstance(outcome, bytes):
            if outcome[:1] == FAILED and task.job:
                self.kill()  # A failure may leave it unfit, as a fault of a GPU does.
            return outcome
        if outcome.kind != "hang" and outcome.stage == "calling" and self._can_retrace(attempt):
            outcome = self._locate(attempt, is_unwanted) or outcome
        self.kill()
        return outcome

    @staticmethod
    def _can_retrace(attempt: _Attempt) -> bool:
        return attempt.task.job is not None and attempt.mark.size > 0

    def _locate(self, attempt: _Attempt, is_unwanted: Callable[[], bool]) -> Fault | None:
        with closing(_Retrace(attempt, self._folder)) as retrace:
            while not (retrace.is_over or is_unwanted()):
                if fault := retrace.poll():
                    return fault
        return None

    def _await(self, attempt: _Attempt, is_unwanted: Callable[[], bool]) -> bytes | Fault:
        while not is_unwanted():
            outcome = attempt.poll()
            if outcome is None and attempt.stage == "calling" and self._can_retrace(attempt):
                if attempt.stalled > self._patience(attempt.task):
                    outcome = self._investigate(attempt, is_unwanted)
            elif outcome is None:
                outcome = attempt.hang()
            if outcome is not None:
                return outcome
        return INTERRUPT

    def _patience(self, task: Task) -> float:
        key, seconds = self._slowest
        known = seconds if task.job and task.job.key == key else 0.0
        return max(min(task.timeout, _SUSPICION_SECONDS), 3 * known)

    def _investigate(
        self, attempt: _Attempt, is_unwanted: Callable[[], bool]
    ) -> bytes | Fault | None:
        """Follow a long call until it ends, or is shown to hang."""
        began = time.monotonic() - attempt.stalled
        outcome = None
        with closing(_Retrace(attempt, self._folder)) as retrace:
            while outcome is None and attempt.mark == retrace.mark and not is_unwanted():
                # Any other fault of the retrace, if it is real, the call will meet by itself.
                found = retrace.poll()
                outcome = attempt.poll() or (found if found and found.kind == "hang" else None)
                if outcome is None and retrace.is_over:
                    # One at a time is the slower way, so the call has had more than it needs.
                    outcome = attempt.hang(allowance=_SUSPICION_SECONDS + 3 * retrace.seconds)
        if attempt.task.job and not isinstance(outcome, Fault):
            self._slowest = attempt.task.job.key, time.monotonic() - began
        return outcome

    def kill(self) -> None:
        if self._process:
            self._process.kill()
        self._process = None

    def close(self) -> None:
        if self._process:
            self._process.close()
        self._process = None
