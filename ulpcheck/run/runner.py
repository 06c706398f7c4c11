"""One run, from its flags to its result. This module imports little, so workers start early."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import field

from ulpcheck.options import ExecutionOptions, Flags, Limits
from ulpcheck.run.progress import Progress
from ulpcheck.workers.pool import Pool

if TYPE_CHECKING:
    from ulpcheck.result import Result


class Execution(ExecutionOptions, frozen=True, kw_only=True):
    """Those options, with what only the caller knows."""

    folder: Path | None = None  # Where checkpoints go.
    progress: Progress = field(default_factory=Progress)


def open_pool(execution: Execution) -> Pool:
    """Workers for one run, or for several in turn."""
    if execution.scheduler is None:
        return Pool(execution.jobs, execution.timeout)
    from ulpcheck.workers.cluster import ClusterPool

    return ClusterPool(execution.scheduler, execution.jobs, execution.timeout, execution.progress)


def run(flags: Flags, limits: Limits, execution: Execution, routine: Any = None) -> "Result":
    """Measure a target, or a Python `routine` that `flags.target` labels. No gate is set."""
    with open_pool(execution) as pool:
        return run_on(pool, flags, limits, execution, routine)


def run_on(
    pool: Pool, flags: Flags, limits: Limits, execution: Execution, routine: Any = None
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
