"""One run, from its flags to its result. This module imports little, so workers start early."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ulpcheck.errors import UsageError
from ulpcheck.run.progress import Progress
from ulpcheck.workers.pool import Pool

if TYPE_CHECKING:
    from ulpcheck.result import Flags, Limits, Result


@dataclass(frozen=True, kw_only=True)
class Execution:
    """How a run is carried out. Nothing here changes the figures of the whole."""

    jobs: int | None = None
    timeout: float | None = None  # Seconds on one input after which a routine has hung.
    shard: tuple[int, int] | None = None  # (I, N), with I from 1.
    resume: bool = False
    scheduler: str | None = None
    folder: Path | None = None  # Where checkpoints go.
    dump: Path | None = None
    progress: Progress = field(default_factory=Progress)

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise UsageError(f"--jobs {self.jobs} leaves no worker; give 1 or more")
        if self.timeout is not None and not 0 < self.timeout < math.inf:
            raise UsageError(
                f"--timeout {self.timeout:g} is no time limit; give seconds above 0, such as 60"
            )
        if self.shard and not 1 <= self.shard[0] <= self.shard[1]:
            raise UsageError("--shard {}/{} is no slice; I runs from 1 to N".format(*self.shard))
        if self.resume and self.folder is None:
            raise UsageError("--resume needs the output folder of the earlier run; name it")


def open_pool(execution: Execution) -> Pool:
    """Workers for one run, or for several in turn."""
    if execution.scheduler is None:
        return Pool(execution.jobs, execution.timeout)
    from ulpcheck.workers.cluster import ClusterPool

    return ClusterPool(execution.scheduler, execution.jobs, execution.timeout, execution.progress)


def run(flags: "Flags", limits: "Limits", execution: Execution, routine: Any = None) -> "Result":
    """Measure a target, or a Python `routine` that `flags.target` labels. No gate is set."""
    with open_pool(execution) as pool:
        return run_on(pool, flags, limits, execution, routine)


def run_on(
    pool: Pool, flags: "Flags", limits: "Limits", execution: Execution, routine: Any = None
) -> "Result":
    """Once the target is known, a failure of its routine, or Ctrl-C, gives an incomplete result.

    However the run ends, the pool is left ready for another.
    """
    from ulpcheck.run.stages import Run

    pool.timeout = execution.timeout
    try:
        return Run(pool, flags, limits, execution, routine).carry_out()
    finally:
        pool.settle()
