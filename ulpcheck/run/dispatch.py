"""Handing blocks to workers, and merging what they bring back."""

import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass

from ulpcheck.judge.tallying.tally import Tally
from ulpcheck.run.doubts import judge_doubts
from ulpcheck.run.failures import Stopped
from ulpcheck.run.job import Doubts, Job
from ulpcheck.run.pool import TargetPool
from ulpcheck.run.progress import Progress
from ulpcheck.run.sweeper import sweep_blocks
from ulpcheck.run.swept_blocks import SweptBlocks, without
from ulpcheck.targets.filters import BATCH

_TASK_SECONDS = 1.0  # Long enough to hide a task's overhead, short enough for a lively bar.


@dataclass(frozen=True)
class _Sizes:
    """How many blocks a task has at first and at most, and how many tasks are out at once."""

    first: int
    most: int
    tasks: int

    @classmethod
    def of(cls, job: Job, pool: TargetPool) -> "_Sizes":
        if job.target.on_gpu:
            return cls(first=4096, most=65536, tasks=1)
        # One task waits behind each running one, so that no worker idles.
        return cls(first=1, most=4096, tasks=2 * pool.size)


def dispatch(
    job: Job,
    blocks: range,
    pool: TargetPool,
    progress: Progress,
    swept: SweptBlocks,
    after_task: Callable[[], None] = lambda: None,
) -> None:
    """Sweep those of these blocks that are not swept yet. Their cut into tasks changes no figure.

    If the routine fails, the blocks before the failing one are still swept. So the failure that
    is raised is the first in the order of the inputs, for any count of workers.
    """
    progress.stage("Sweeping", sum(len(job.span(span)) for span in swept.missing(blocks)))
    running: dict[Future[tuple[Tally, Doubts]], tuple[range, float]] = {}
    size, failure = _Sizes.of(job, pool).first, None
    while running or swept.missing(blocks):
        sizes = _Sizes.of(job, pool)  # The pool may have grown.
        while len(running) < sizes.tasks and (
            left := without(blocks, [*swept.done, *(task for task, _ in running.values())])
        ):
            # The last tasks shrink so that workers end together. A lone one gains nothing by that.
            shares = sizes.tasks if pool.size > 1 else 1
            task = left[0][: min(size, -(-sum(map(len, left)) // shares))]
            if job.target.is_program:  # Batches of one size reuse their memory.
                task = task[: len(task) - len(task) % (BATCH // job.block)] or task
            running[pool.submit(sweep_blocks, job, task)] = task, time.monotonic()
        future = min(wait(running, None, FIRST_COMPLETED).done, key=lambda f: running[f][0].start)
        task, submitted = running.pop(future)
        try:
            tally, doubts = future.result()
        except Stopped as stopped:
            if stopped.failure.kind in ("interrupt", "error"):
                raise failure or stopped from None
            failure, block = stopped, (stopped.start or 0) // job.block
            blocks = range(blocks.start, block if block in task else task.start)
            for later in [other for other, (span, _) in running.items() if span.start > task.start]:
                pool.drop(later)
                del running[later]
            continue
        for judged, _, _ in judge_doubts(job, doubts, pool):
            tally.merge(judged)
        done = task[: -(-tally.count // job.block)]
        swept.add([done], tally)
        progress.advance(tally.count)
        after_task()
        fitting = len(done) * 2 * _TASK_SECONDS / (time.monotonic() - submitted)
        size = max(1, min(int(fitting), 16 * size, sizes.most))
    if failure:
        raise failure
