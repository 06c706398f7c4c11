"""The stages of a run, and what is kept when one of them is cut short."""

import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from ulpcheck.errors import RunError, UsageError
from ulpcheck.formats import Bits
from ulpcheck.judge.tallying.tally import Tally
from ulpcheck.options import Flags, Limits
from ulpcheck.result import Failure, Result, Timing
from ulpcheck.run import dump
from ulpcheck.run.checkpoint import Checkpoint
from ulpcheck.run.close_ups import centre_of, close_ups
from ulpcheck.run.dispatch import dispatch
from ulpcheck.run.job import Job
from ulpcheck.run.planning import plan
from ulpcheck.run.record import Subject, make_result
from ulpcheck.run.swept_blocks import Ledger, blocks_of, origin_of, to_slice
from ulpcheck.workers.faults import INTERRUPT, Stopped
from ulpcheck.workers.pool import Pool

if TYPE_CHECKING:
    from ulpcheck.run.runner import Execution


class Run:
    # Set by `_admit`.
    _ledger: Ledger
    _origin: dict[str, str]

    def __init__(
        self, pool: Pool, flags: Flags, limits: Limits, execution: "Execution", routine: Any
    ) -> None:
        if flags.search is not None and execution.shard:
            raise UsageError(
                "--search follows its own leads, so --shard cannot split it; "
                "give each machine another --seed or --range"
            )
        if execution.dump:
            dump.check_path(execution.dump, flags)
        self._pool, self._flags, self._limits, self._routine = pool, flags, limits, routine
        self._execution, self._progress = execution, execution.progress
        self._job: Job | None = None
        self._failure: Failure | None = None
        self._searched: list[Sequence[Bits]] = []
        self._checkpoint = execution.folder and Checkpoint(
            execution.folder, flags, limits, execution.shard, execution.progress
        )

    def carry_out(self) -> Result:
        started, clock = datetime.now(UTC), time.monotonic()
        with self._hearing_signals():
            with self._stage():
                self._job = plan(
                    self._flags,
                    self._limits,
                    self._pool,
                    self._progress,
                    self._routine,
                    self._admit,
                )
                self._measure(self._job)
            assert self._job is not None  # A failure before there was one has been raised.
            result = self._conclude(self._job)
        seconds = round(time.monotonic() - clock, 3)
        result.timing = Timing(
            started=started.isoformat(timespec="seconds"), seconds=seconds, jobs=self._pool.size
        )
        return result

    @contextmanager
    def _hearing_signals(self) -> Iterator[None]:
        """Ctrl-C and SIGTERM end the workers' tasks, so they never land in the middle of a merge.

        Before there is anything to keep, and the second time, they interrupt at once.
        """

        def on_signal(number: int, frame: object) -> None:
            if self._job is None or (self._pool.interrupted and time.monotonic() > heard[0] + 1):
                raise KeyboardInterrupt
            if not self._pool.interrupted:
                heard[0], self._pool.interrupted = time.monotonic(), True

        heard = [0.0]  # `timeout`, and some terminals, send a signal twice in quick succession.
        is_main = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
        previous = {number: signal.signal(number, on_signal) for number in numbers}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, signal.SIG_DFL if handler is None else handler)

    @contextmanager
    def _stage(self) -> Iterator[None]:
        """Keep the first failure for the result, if there is enough to make one."""
        try:
            yield
        except Stopped as stopped:
            if self._job is None:
                raise
            self._failure = self._failure or stopped.failure

    def _admit(self, job: Job) -> None:
        if self._execution.dump:
            dump.check_size(len(job.span(blocks_of(job, self._execution.shard))))
        self._ledger = Ledger(Tally.empty(job.signature, job.inputs.ranges))
        self._origin = {} if self._flags.search is not None else origin_of(job)
        if self._checkpoint and self._execution.resume:
            self._ledger = self._checkpoint.load(self._origin, self._ledger.tally)
        self._job = job

    def _measure(self, job: Job) -> None:
        pool, ledger = self._pool, self._ledger
        if self._flags.search is not None:
            from ulpcheck.run.search import hunt

            seen = self._searched.append if self._execution.dump else None
            hunt(job, pool, self._progress, ledger.tally, seen)
            return
        blocks = blocks_of(job, self._execution.shard)
        try:
            dispatch(job, blocks, pool, self._progress, ledger, self._after_task)
        except Stopped:
            self._save_for_resume()
            raise

    def _after_task(self) -> None:
        if self._checkpoint:
            self._checkpoint.save_if_due(self._ledger, self._origin)

    def _save_for_resume(self) -> None:
        if self._checkpoint and self._ledger.done:
            saved = self._checkpoint.save(self._ledger, self._origin)
            if saved and self._pool.interrupted:
                self._progress.warn("add --resume to the same command to go on from here")

    def _conclude(self, job: Job) -> Result:
        tally, pool = self._ledger.tally, self._pool
        # A listed run's routine may accept no other inputs, and a capture has no others.
        has_neighbours = job.target.captured is None and job.inputs.mode != "listed"
        centre = centre_of(tally) if has_neighbours and not self._failure else None
        pending = centre and pool.submit_first(close_ups, job, centre)
        result = make_result(Subject.of(job, self._flags, self._limits), tally)
        swept = self._failure is None
        with self._stage():
            result.close_ups = pending.result() if pending else []
        if swept and self._failure and self._failure.kind != "interrupt":
            self._failure.message += " (a neighbour of the worst case, tried for its close-up)"
        with self._stage():
            self._dump(job, result)
        if pool.interrupted:
            self._failure = self._failure or INTERRUPT.stopped(None).failure
        if swept and self._failure:
            self._save_for_resume()
        result.failure, result.shard = self._failure, self._execution.shard
        result.complete &= self._failure is None
        if result.shard:
            result.slice = to_slice(self._ledger, self._origin)
        return result

    def _dump(self, job: Job, result: Result) -> None:
        path, tally = self._execution.dump, self._ledger.tally
        if path is None or self._pool.interrupted:
            return
        rows = dump.blocks_as_rows(job, self._ledger.done)
        if self._flags.search is not None:
            rows = ((0, args) for args in self._searched)
        try:
            digest = dump.write_dump(path, job, rows, tally.count, self._pool, self._progress)
        except Stopped:
            raise
        except RunError as error:  # The figures are still good.
            raise Stopped(Failure(kind="error", message=str(error))) from None
        if digest != tally.digest:
            self._progress.warn(
                f"the routine gave other results when it was run again for {path}, so its rows "
                "are not those that were measured; look for state that it keeps between calls"
            )
