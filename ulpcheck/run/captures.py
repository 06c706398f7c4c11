"""Matching a file of results to a run's inputs: to all of them, or to those of one shard."""

import dataclasses
from collections.abc import Callable, Sequence
from functools import partial

from ulpcheck.errors import UsageError
from ulpcheck.formats import Bits
from ulpcheck.run.job import Job, shard_span
from ulpcheck.targets import BlockMap

# The backend of a capture that holds one shard. Each shard has its own file, as `merge` expects.
CAPTURED_SHARD = "captured shard"


def fit_capture(job: Job, shard: tuple[int, int] | None) -> Job:
    target, count = job.target, job.inputs.count
    if target.captured in (None, count):
        return job
    span = shard_span(job.inputs, shard)
    if target.captured != len(span):
        part = f", of which this shard has {len(span):,}" if shard else ""
        raise UsageError(
            f"{target.name} holds {target.captured:,} results, but these flags name {count:,} "
            f"inputs{part}; give the --inputs, or the flags, that it was captured with"
        )
    if job.checks:
        raise UsageError(f"{target.name} holds only one shard's results; leave out --check")
    load = partial(_from_index, span.start, target.load)
    partial_target = dataclasses.replace(target, load=load, backend=CAPTURED_SHARD)
    return dataclasses.replace(job, target=partial_target)


def _from_index(first: int, load: Callable[[], BlockMap]) -> BlockMap:
    fill = load()

    def shifted(start: int, args: Sequence[Bits], results: Sequence[Bits]) -> None:
        fill(start - first, args, results)

    return shifted
