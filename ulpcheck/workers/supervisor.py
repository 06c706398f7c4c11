"""Running a task in a worker process, and finding out what went wrong if it does not answer.

Code has hung when one input alone takes longer than the timeout. A long call of many inputs
only raises suspicion: a second process then runs them one at a time, while the first goes on.
"""

import math
import pickle
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import Any, Literal

from ulpcheck.errors import RunError
from ulpcheck.workers.process import Process, Recipe, Usage
from ulpcheck.workers.tasks import CALL_RAISED, FAILED, INTERRUPT, Fault, Task, answer
from ulpcheck.workers.watch import WATCH, Mark, State, new_watch_file, read_arguments, read_mark

DEFAULT_TIMEOUT = 30.0
LEAST_LOADING_TIMEOUT = 45.0  # Loading may compile, however quick each input is.
BUSY_FACTOR = 10  # Code that keeps importing or compiling gets this many times as long.
_SUSPICION_SECONDS = 8.0
_POLL_SECONDS, _LONGEST_POLL_SECONDS = 0.05, 0.5
_CPU_POLL_SECONDS = 0.5


class Deadlocked(RunError):
    """A worker waits for a thread that was lost when its parent was forked."""


class _Attempt:
    """A task in a process, and how long that process has shown no progress."""

    def __init__(self, process: Process, task: Task, may_deadlock: bool = False) -> None:
        self.process, self.task = process, task
        self.seconds = self.stalled = self._loading = 0.0
        self._may_deadlock = may_deadlock
        self._polled = time.monotonic()
        self._cpu, self._cpu_polled = Usage(-1, 0, 0), 0.0
        self.mark = read_mark(process.watch)
        process.send(task.parcel, task.content)

    def poll(self) -> bytes | Fault | None:
        before = self.mark
        try:
            reply = self.process.receive(_POLL_SECONDS)
        except EOFError:
            what = self.process.ending()
            self.mark = read_mark(self.process.watch)
            return self.fault("crash", what)
        self.mark = read_mark(self.process.watch)
        if reply is not None and reply[:1] == CALL_RAISED:
            return replace(self.fault("exception", reply[1:].decode()), stage="calling")
        # Capped, so that time for which the whole machine was asleep does not count.
        now = time.monotonic()
        waited, self._polled = min(now - self._polled, _LONGEST_POLL_SECONDS), now
        self.seconds += waited
        self._loading += waited * (self.stage == "loading")
        self.stalled = self.stalled + waited if self.mark == before and self.mark.state else 0.0
        if reply is None and min(self.stalled, self.seconds - self._cpu_polled) > _CPU_POLL_SECONDS:
            self._poll_cpu()
        return reply

    def _poll_cpu(self) -> None:
        """A child at work is progress in a load; in a call, only a compiler is."""
        before, self._cpu, self._cpu_polled = self._cpu, self.process.usage(), self.seconds
        if self.stage == "loading":
            is_busy = self._cpu.children != before.children
        else:
            has_time = self.seconds < BUSY_FACTOR * self.task.timeout
            is_busy = has_time and self._cpu.compilers != before.compilers
        if is_busy:
            self.stalled = 0.0
        if self._may_deadlock and self._cpu == before and self.process.waits_on_lock:
            raise Deadlocked("a worker waits for a thread that only its caller has")

    @property
    def stage(self) -> Literal["loading", "calling", "other"]:
        if self.mark.state == State.WORKING:
            return "other"
        return "loading" if self.mark.state == State.LOADING else "calling"

    def fault(self, kind: Literal["crash", "hang", "exception"], what: str) -> Fault:
        return Fault(kind, what, self.stage, self.mark.start, self.mark.size)

    def hang(self, allowance: float = 0.0) -> Fault | None:
        least = LEAST_LOADING_TIMEOUT if self.stage == "loading" else 0.0
        limit = max(self.task.timeout, least)
        if self.stage == "loading" and self._loading > BUSY_FACTOR * limit:
            return self.fault("hang", f"was still busy after {BUSY_FACTOR * limit:g} s")
        if self.stalled <= limit + allowance:
            return None
        return self.fault("hang", f"hung (no answer in {limit:g} s)")

    def arguments(self) -> bytes:
        return read_arguments(self.process.watch, self.mark)


class _Retrace:
    """A second process, which runs the inputs of another's current call one at a time.

    A call of many blocks, as on a GPU, is first narrowed to one block.
    """

    def __init__(self, suspect: _Attempt, recipe: Recipe) -> None:
        self.mark = suspect.mark
        self.is_over = False
        self._task, self._recipe = suspect.task, recipe
        self._doubted: Fault | None = None
        self._follow(suspect.mark, suspect.arguments())

    def _follow(self, mark: Mark, arguments: bytes) -> None:
        parcel = self._task.parcel
        assert parcel is not None
        self._call = mark, arguments
        self._is_coarse = mark.size > parcel.largest and not mark.copied
        content = pickle.dumps((parcel.retrace, True, (mark, arguments, self._doubted is None)))
        timeout = min(self._task.timeout, _SUSPICION_SECONDS if self._is_coarse else math.inf)
        self._attempt = _Attempt(Process(self._recipe), Task(content, parcel, timeout))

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
            self._doubted = fault  # It may be the array's length, 1, that it cannot take.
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
    """Keeps one worker process, from its first task on, and replaces it after a failure."""

    def __init__(self, recipe: Recipe, reuse: bool = True) -> None:
        self._recipe, self._reuse = recipe, reuse
        self._process: Process | None = None
        self._slowest = "", 0.0  # A parcel's key, and its longest call that did end.

    def run(self, task: Task, is_unwanted: Callable[[], bool]) -> bytes | Fault:
        """The worker's answer, or why there is none."""
        if self._process is None or self._process.has_ended():
            self.kill()
            self._process = Process(self._recipe)
        attempt = _Attempt(self._process, task, self._recipe.may_deadlock)
        try:
            outcome = self._await(attempt, is_unwanted)
        except Deadlocked:
            self.kill()
            raise
        if isinstance(outcome, bytes):
            if outcome[:1] == FAILED and task.parcel:
                self.kill()  # A failure may leave it unfit, as a fault of a GPU does.
            if not self._reuse:
                self.close()
            return outcome
        if outcome.kind != "hang" and outcome.stage == "calling" and self._can_retrace(attempt):
            outcome = self._locate(attempt, is_unwanted) or outcome
        self.kill()
        return outcome

    @staticmethod
    def _can_retrace(attempt: _Attempt) -> bool:
        return attempt.task.parcel is not None and attempt.mark.size > 0

    def _locate(self, attempt: _Attempt, is_unwanted: Callable[[], bool]) -> Fault | None:
        with closing(_Retrace(attempt, self._recipe)) as retrace:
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
        known = seconds if task.parcel and task.parcel.key == key else 0.0
        return max(min(task.timeout, _SUSPICION_SECONDS), 3 * known)

    def _investigate(
        self, attempt: _Attempt, is_unwanted: Callable[[], bool]
    ) -> bytes | Fault | None:
        """Follow a long call until it ends, or is shown to hang."""
        began = time.monotonic() - attempt.stalled
        outcome = None
        with closing(_Retrace(attempt, self._recipe)) as retrace:
            while outcome is None and attempt.mark == retrace.mark and not is_unwanted():
                # Any other fault of the retrace, if it is real, the call will meet by itself.
                found = retrace.poll()
                outcome = attempt.poll() or (found if found and found.kind == "hang" else None)
                if outcome is None and retrace.is_over:
                    # One at a time is the slower way, so the call has had more than it needs.
                    outcome = attempt.hang(allowance=_SUSPICION_SECONDS + 3 * retrace.seconds)
        if attempt.task.parcel and not isinstance(outcome, Fault):
            self._slowest = attempt.task.parcel.key, time.monotonic() - began
        return outcome

    def kill(self) -> None:
        if self._process:
            self._process.kill()
        self._process = None

    def close(self) -> None:
        if self._process:
            self._process.close()
        self._process = None


class Unsupervised:
    """Runs tasks on the calling thread, where nothing can stop a hang or outlive a crash."""

    def __init__(self) -> None:
        self._kept: list[Any] = []
        self._parcel_key = ""

    def run(self, task: Task, is_unwanted: Callable[[], bool]) -> bytes | Fault:
        parcel, content = task.parcel, b""
        if parcel and parcel.key != self._parcel_key:
            self._parcel_key, content = parcel.key, parcel.content
        with new_watch_file() as file:
            WATCH.attach(watch := file.fileno())
            try:
                reply = answer(content, task.content, self._kept)
                if reply[:1] != CALL_RAISED:
                    return reply
                mark = read_mark(watch)
                fault = Fault("exception", reply[1:].decode(), "calling", mark.start, mark.size)
                if not parcel:
                    return fault
                again = parcel.retrace, True, (mark, read_arguments(watch, mark), True)
                if answer(b"", pickle.dumps(again), self._kept)[:1] != CALL_RAISED:
                    return fault
                return replace(fault, culprit=read_arguments(watch, read_mark(watch)))
            finally:
                WATCH.attach(None)

    def close(self) -> None:
        self._kept.clear()
