"""A worker's sweeper, of the kind that its job needs, and the task that sweeps blocks with it."""

import math
import time

from ulpcheck.judge.tallying.tally import Tally
from ulpcheck.run.cpu_sweeper import Sweeper
from ulpcheck.run.job import Doubts, Job

_LONGEST_TASK_SECONDS = 3.0

_current: dict[str, Sweeper] = {}


def sweeper_for(job: Job) -> Sweeper:
    """This process's sweeper for a job. Only the latest is kept, so memory does not grow."""
    if job.key not in _current:
        _current.clear()
        if job.target.on_gpu:
            from ulpcheck.run.gpu import GpuSweeper

            _current[job.key] = GpuSweeper(job)
        else:
            _current[job.key] = Sweeper(job)
    return _current[job.key]


def sweep_blocks(job: Job, blocks: range) -> tuple[Tally, Doubts]:
    """Sweep at least the first block. Where inputs turn slow, the rest go back to be shared out."""
    sweeper = sweeper_for(job)
    sweeper.deadline = time.monotonic() + _LONGEST_TASK_SECONDS
    try:
        if job.target.on_gpu:
            from ulpcheck.run.gpu import GpuSweeper

            assert isinstance(sweeper, GpuSweeper)
            return sweeper.sweep(blocks, doubts := Doubts()), doubts
        return sweeper.sweep(blocks), []
    finally:
        sweeper.deadline = math.inf
