"""Going on from a checkpoint, once it is sure that the same routine gave what it holds."""

from pathlib import Path

from ulpcheck.judge.tallying.tally import Tally
from ulpcheck.result import Slice
from ulpcheck.run import identity
from ulpcheck.run.checkpoint import refusal
from ulpcheck.run.job import Job
from ulpcheck.run.pool import TargetPool
from ulpcheck.run.progress import Progress
from ulpcheck.run.swept_blocks import SweptBlocks, from_slice

_TASK_BLOCKS = 1024


def resumed(
    path: Path,
    saved: Slice,
    job: Job,
    ours: identity.Identity,
    pool: TargetPool,
    progress: Progress,
) -> SweptBlocks | None:
    """What the checkpoint holds, or None if this release has other inputs for the same flags.

    Without a probe to compare, as after a run of moments or one by another release, and also on
    another processor, the routine runs again on what was swept, and has to give the same digest.
    """
    origin = ours.origin
    if identity.is_same_release(saved.origin, origin):
        changes = identity.differing_origins(saved.origin, origin)
        is_alike = saved.origin.get(identity.PROCESSOR) == origin[identity.PROCESSOR]
        is_probed = is_alike and identity.PROBE in saved.origin
    else:
        is_probed, changes = False, []
        if saved.origin.get(identity.DEFINITION) != origin[identity.DEFINITION]:
            changes = [f"the {identity.DEFINITION}"]
        elif saved.origin.get(identity.INPUTS) != origin[identity.INPUTS]:
            progress.warn(f"another release wrote {path}, for other inputs; starting afresh")
            return None
    if changes:
        raise refusal(path, changes)
    if job.inputs.mode == "search" and not is_probed:  # Its draws cannot be made again.
        progress.warn(
            f"{path} is of a search that had only just begun, or ran on another processor; "
            "starting afresh"
        )
        return None
    swept = from_slice(saved, Tally.empty(job.signature, job.inputs.ranges), str(path))
    if is_probed and (
        ours.probe().exception() or identity.differing_origins(saved.origin, ours.origin)
    ):
        raise refusal(path, [f"the {identity.PROBE}"])
    if not is_probed and _digest(job, swept.done, pool, progress) != swept.tally.digest:
        raise refusal(path, ["the routine's results"])
    progress.warn(f"resuming after {swept.tally.count:,} inputs")
    return swept


def _digest(job: Job, spans: list[range], pool: TargetPool, progress: Progress) -> tuple[int, int]:
    parts = [
        span[at : at + _TASK_BLOCKS] for span in spans for at in range(0, len(span), _TASK_BLOCKS)
    ]
    progress.stage("Checking the checkpoint", len(parts))
    total = Tally([])
    for future in [pool.submit(identity.digest_of, job, part) for part in parts]:
        total.add_digest(future.result())
        progress.advance(1)
    return total.digest
