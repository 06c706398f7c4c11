"""The inputs that a GPU's screen leaves open, which every CPU core helps to judge."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np

from ulpcheck.formats import Bits
from ulpcheck.judge.arrays import Judge
from ulpcheck.judge.compiled import Verdicts
from ulpcheck.judge.tallying.recorder import Recorder
from ulpcheck.judge.tallying.tally import Tally
from ulpcheck.language import default_backend
from ulpcheck.run.job import Doubts, Job
from ulpcheck.run.pool import TargetPool
from ulpcheck.targets import function_named

Judged: TypeAlias = tuple[Tally, Sequence[Bits], Verdicts]  # With the arguments.

_LEAST_TASK, _MOST_TASK = 64, 4096  # Inputs, of about 0.2 ms each.

_recorders: dict[str, Recorder] = {}


def judge_doubts(job: Job, doubts: Doubts, pool: TargetPool) -> Iterator[Judged]:
    if not doubts:
        return
    columns = [np.concatenate(parts) for parts in zip(*doubts, strict=True)]
    count = len(columns[0])
    size = min(max(-(-count // pool.size), _LEAST_TASK), _MOST_TASK)
    parts = ([column[at : at + size] for column in columns] for at in range(0, count, size))
    for future in [pool.submit_locally(_judge, job, part) for part in parts]:
        yield future.result()


def _judge(job: Job, columns: Sequence[Bits]) -> Judged:
    """Runs in a worker, which loads neither the routine nor CUDA."""
    if job.key not in _recorders:
        _recorders.clear()
        function, backend = function_named(job.target.function), default_backend()
        judge = Judge(function, job.signature, job.rules, job.screens, backend)
        _recorders[job.key] = Recorder(judge, job.inputs.ranges, backend, job.cuts)
    recorder, arity = _recorders[job.key], len(job.signature.args)
    recorder.reset()
    verdicts = recorder.counted_verdicts(columns[:arity], columns[arity:])
    return recorder.take(), columns[:arity], verdicts
