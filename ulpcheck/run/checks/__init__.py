"""Optional checks, for faults that the error in ULP does not show. docs/checks.md describes them.

A check's verdict on a block depends on the job and the block alone, so no split of a run changes
what is found.
"""

from collections.abc import Sequence

from ulpcheck.errors import UsageError
from ulpcheck.formats import Bits
from ulpcheck.functions import Function
from ulpcheck.judge.tallying.tally import Tally
from ulpcheck.run.checks.findings import record
from ulpcheck.run.checks.flags import FlagsCheck
from ulpcheck.run.checks.lanes import LanesCheck
from ulpcheck.run.checks.model import BlockCheck
from ulpcheck.run.checks.monotonic import MonotonicCheck
from ulpcheck.run.checks.range import RangeCheck
from ulpcheck.run.checks.symmetry import SymmetryCheck
from ulpcheck.run.job import Job
from ulpcheck.run.watched import Watched

_CHECKS: dict[str, type[BlockCheck]] = {
    "flags": FlagsCheck,
    "range": RangeCheck,
    "monotonic": MonotonicCheck,
    "symmetry": SymmetryCheck,
    "lanes": LanesCheck,
}


def refuse_unsuitable(job: Job, function: Function) -> None:
    """A check that could find nothing here is an error, since it would pass in silence."""
    for name in job.checks:
        if obstacle := _CHECKS[name].obstacle(job, function):
            raise UsageError(f"--check {name} does not apply: {obstacle}")


class Checks:
    """A job's checks, in one worker."""

    def __init__(self, job: Job, function: Function, routine: Watched) -> None:
        self._signature = job.signature
        self._checks = {name: _CHECKS[name](job, function, routine) for name in job.checks}

    def inspect(self, start: int, args: Sequence[Bits], got: Sequence[Bits], tally: Tally) -> None:
        """Check the block whose first input has index `start`."""
        for name, check in self._checks.items():
            record(name, check.inspect(start, args, got), self._signature, tally)
            tally.notes |= check.notes
