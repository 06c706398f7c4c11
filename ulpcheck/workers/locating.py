"""Finding the input at fault: a fresh worker runs a failed call's inputs one at a time."""

import numpy as np

from ulpcheck.formats import Bits, Signature
from ulpcheck.run.job import MAX_BLOCK, Job
from ulpcheck.workers.watch import Mark

# An array routine may have one loop for whole vectors and another for the rest.
_VECTOR_COPIES = 64


def columns_of(content: bytes, signature: Signature) -> list[Bits]:
    """The arguments that a watch holds."""
    count = len(content) // sum(fmt.dtype.itemsize for fmt in signature.args)
    columns, offset = [], 0
    for fmt in signature.args:
        columns.append(np.frombuffer(content, fmt.dtype, count, offset))
        offset += columns[-1].nbytes
    return columns


def is_coarse(mark: Mark) -> bool:
    return mark.size > MAX_BLOCK and not mark.copied


def retrace(job: Job, mark: Mark, copied: bytes, singly: bool) -> None:
    """Runs in a worker. If it fails, the worker's watch holds the one input, or the one block."""
    from ulpcheck.run.sweeper import sweeper_for

    sweeper, stop = sweeper_for(job), mark.start + mark.size
    if is_coarse(mark):
        for start in range(mark.start, stop, MAX_BLOCK):
            sweeper.run(job.inputs.block(start, min(start + MAX_BLOCK, stop)), start)
        return
    given = columns_of(copied, job.signature) if copied else None
    columns = given or job.inputs.block(mark.start, stop)
    has_vectors = not job.target.seconds_per_input
    for copies in [1] * singly + [_VECTOR_COPIES] * has_vectors:
        for lane in range(mark.size):
            args = [column[lane : lane + 1].repeat(copies) for column in columns]
            sweeper.run(args, mark.start + lane)
