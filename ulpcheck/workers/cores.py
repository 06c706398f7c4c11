"""How many workers to start where the user does not say."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ulpcheck.errors import UsageError

JOBS_VARIABLE = "ULPCHECK_JOBS"


def usable_cores() -> int:
    """Those that this process may run on, or fewer if a container's quota allows no more."""
    if text := os.environ.get(JOBS_VARIABLE):
        if not (text.isdecimal() and int(text) > 0):
            raise UsageError(f"{JOBS_VARIABLE}={text} is no count of workers; give 1 or more")
        return int(text)
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([allowed or 1, *quotas(Path("/proc/self/cgroup"), Path("/sys/fs/cgroup"))])


def quotas(membership: Path, root: Path) -> Iterator[int]:
    """The limit, in cores, of each control group that holds this process and has one."""
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, name = line.split(":", 2)
        # Version 2 has one hierarchy, which lists no controllers.
        files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        group = Path(name.lstrip("/"))
        for folder in (root / controllers / each for each in (group, *group.parents)):
            with suppress(OSError, ValueError):  # "max" and -1 both mean no limit.
                words = " ".join((folder / file).read_text() for file in files).split()
                quota, period = map(int, words)
                if quota > 0:
                    yield math.ceil(quota / period)
