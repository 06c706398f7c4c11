"""The stages of a run, and what is kept when one of them is cut short."""

import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import wait
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime
from typing import Any

from ulpcheck.errors import RunError
from ulpcheck.formats import Bits
from ulpcheck.judge.tallying.tally import Tally
from ulpcheck.options import Flags, Limits
from ulpcheck.options.schema import MOST_SWEPT_UNASKED
from ulpcheck.result import Failure, Result, Timing
from ulpcheck.run import dump
from ulpcheck.run.checkpoint import Checkpoint
from ulpcheck.run.close_ups import centre_of, close_ups
from ulpcheck.run.dispatch import dispatch
from ulpcheck.run.execution import Execution
from ulpcheck.run.failures import Stopped, stopped_by
from ulpcheck.run.identity import PROBE, Identity
from ulpcheck.run.job import Job, shard_blocks
from ulpcheck.run.planning import plan
from ulpcheck.run.pool import TargetPool
from ulpcheck.run.record import Subject, make_result
from ulpcheck.run.resuming import resumed
from ulpcheck.run.swept_blocks import SweptBlocks, to_slice
from ulpcheck.run.tracing import trace_if_any
from ulpcheck.targets import Target
from ulpcheck.workers.tasks import INTERRUPT


@contextmanager
def handling(numbers: Sequence[int], handler: Callable[[int, Any], object]) -> Iterator[None]:
    """Handle these signals within, if this is the main thread."""
    is_main = threading.current_thread() is threading.main_thread()
    previous = {number: signal.signal(number, handler) for number in numbers if is_main}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, signal.SIG_DFL if earlier is None else earlier)


class Run:
    # Set by `_admit`.
    _swept: SweptBlocks
    _identity: Identity

    def __init__(
        self, pool: TargetPool, target: Target, flags: Flags, limits: Limits, execution: Execution
    ) -> None:
        if execution.dump:
            dump.check_path(execution.dump, [*flags.files, *target.files])
        self._pool, self._target, self._flags, self._limits = pool, target, flags, limits
        self._execution, self._progress = execution, execution.progress
        self._job: Job | None = None
        self._failure: Failure | None = None
        self._searched: list[Sequence[Bits]] = []
        self._checkpoint = execution.folder and Checkpoint(
            execution.folder, flags, limits, execution.shard, execution.progress
        )

    def carry_out(self, has_baseline: bool = False) -> Result:
        started, clock = datetime.now(UTC), time.monotonic()
        with self._hearing_signals():
            with self._stage():
                most = dump.MAX_ROWS if self._execution.dump else MOST_SWEPT_UNASKED
                asked = self._target, self._flags, self._limits
                self._job = plan(
                    *asked,
                    self._pool,
                    self._progress,
                    self._admit,
                    most,
                    self._execution.shard,
                    has_baseline,
                )
                self._measure(self._job)
            assert self._job is not None  # A failure before there was one has been raised.
            result = self._conclude(self._job)
        seconds = round(time.monotonic() - clock, 3)
        result.timing = Timing(
            started=started.isoformat(timespec="seconds"), seconds=seconds, jobs=self._pool.size
        )
        return result

    def _hearing_signals(self) -> AbstractContextManager[None]:
        """Ctrl-C and SIGTERM end the workers' tasks, so they never land in the middle of a merge.

        Before there is anything to keep, and the second time, they interrupt at once.
        """

        def on_signal(number: int, frame: object) -> None:
            if self._job is None or (self._pool.interrupted and time.monotonic() > heard[0] + 1):
                raise KeyboardInterrupt
            if not self._pool.interrupted:
                heard[0], self._pool.interrupted = time.monotonic(), True

        heard = [0.0]  # `timeout`, and some terminals, send a signal twice in quick succession.
        return handling((signal.SIGINT, signal.SIGTERM), on_signal)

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
            dump.check_size(len(job.span(shard_blocks(job.blocks, self._execution.shard))))
            dump.check_unread(self._execution.dump, job, self._pool)
        self._swept = SweptBlocks(Tally.empty(job.signature, job.inputs.ranges))
        pool = self._pool
        # A program starts afresh anyway, and must not run in more copies than there are workers.
        self._identity = Identity(job, pool.submit if job.target.is_program else pool.submit_apart)
        if self._execution.resume and self._execution.dump and self._flags.search is not None:
            self._progress.warn("--dump needs every input of the search; starting afresh")
        elif self._checkpoint and self._execution.resume and (saved := self._checkpoint.load()):
            self._swept = resumed(*saved, job, self._identity, pool, self._progress) or self._swept
        if self._execution.shard:
            self._identity.probe()
        self._job = job

    def _measure(self, job: Job) -> None:
        pool, swept = self._pool, self._swept
        if self._execution.scheduler and job.target.on_gpu:
            self._progress.warn(f"{job.target.name} runs on this machine's GPU, not on the cluster")
        blocks = shard_blocks(job.blocks, self._execution.shard)
        try:
            if self._flags.search is None:
                dispatch(job, blocks, pool, self._progress, swept, self._after_task)
            else:
                from ulpcheck.run.search import hunt

                seen = self._searched.append if self._execution.dump else None
                hunt(job, blocks, pool, self._progress, swept, self._after_task, seen)
        except Stopped:
            self._save_for_resume()
            raise

    def _after_task(self) -> None:
        if self._checkpoint and self._checkpoint.is_due:
            self._identity.probe()
            self._checkpoint.save(self._swept, self._identity.origin)

    def _save_for_resume(self) -> None:
        if self._checkpoint and self._swept.done:
            saved = self._checkpoint.save(self._swept, self._identity.origin)
            if saved and self._pool.interrupted:
                self._progress.warn("add --resume to the same command to go on from here")

    def _conclude(self, job: Job) -> Result:
        tally, pool = self._swept.tally, self._pool
        # A listed run's routine may accept no other inputs, and a capture has no others.
        has_neighbours = job.target.captured is None and job.inputs.mode != "listed"
        centre = centre_of(tally) if has_neighbours and not self._failure else None
        pending = centre and pool.submit_first(close_ups, job, centre)
        result = make_result(Subject.of(job, self._flags, self._limits), tally)
        ran_whole = self._failure is None
        with self._stage():
            result.close_ups, result.overview = pending.result() if pending else ([], None)
        if ran_whole and self._failure and self._failure.kind != "interrupt":
            self._failure.message += " (an input that was tried for a close-up)"
        worst = next(iter(result.cases_to_show), None)
        if worst and worst.ulp and job.target.routine and not self._failure:
            with self._stage():
                result.worst_trace = pool.call(trace_if_any, job.target, self._flags, worst)
        with self._stage():
            self._dump(job, result)
        if self._execution.shard and not self._failure:
            wait([self._identity.probe()])
        if pool.interrupted:
            self._failure = self._failure or stopped_by(INTERRUPT).failure
        if ran_whole and self._failure:
            self._save_for_resume()
        result.failure, result.shard = self._failure, self._execution.shard
        result.complete &= self._failure is None
        if result.shard:
            # Where the probe failed and the sweep did not, that too tells two builds apart.
            probed = {} if self._failure else {PROBE: "failed"}
            result.slice = to_slice(self._swept, probed | self._identity.origin)
        return result

    def _dump(self, job: Job, result: Result) -> None:
        path, tally = self._execution.dump, self._swept.tally
        if path is None or self._pool.interrupted:
            return
        rows = dump.blocks_as_rows(job, self._swept.done)
        if self._flags.search is not None:
            rows = ((0, args) for args in self._searched)
        try:
            digest = dump.write_dump(path, job, rows, tally.count, self._pool, self._progress)
        except Stopped:
            raise
        except RunError as error:  # The figures are still good.
            raise Stopped(Failure(kind="error", message=str(error))) from None
        if digest != tally.digest:
            message = (
                f"the routine gave other results when it was run again for {path}, so its rows "
                "are not those that were measured; look for state that it keeps between calls"
            )
            raise Stopped(Failure(kind="error", message=message))
