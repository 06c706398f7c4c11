"""What a part of a run was measured with, so that parts from two builds are never blended.

`--resume`, `merge` and Dask all compare this: the files that the routine loads, its bits on a
sample, and the processor, by which it may pick its code.
"""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future
from pathlib import Path

from ulpcheck.identity import Loaded, recording
from ulpcheck.inputs import aligned_empty
from ulpcheck.judge.tallying.digest import Digester
from ulpcheck.language import default_backend
from ulpcheck.language.c_build import processor
from ulpcheck.run.job import USUAL_BLOCK, Job
from ulpcheck.run.watched import Watched
from ulpcheck.storage import fingerprint
from ulpcheck.targets import Target, function_named
from ulpcheck.version import VERSION

# The keys of an origin. Each completes "they differ in the ...".
ROUTINE, PROBE = "routine's files", "routine's results on a sample"
DEFINITION, INPUTS, RELEASE = "function's definition", "inputs", "release of ulpcheck"
PROCESSOR = "processor"

PROBE_INPUTS = 1 << 20
_PROBE_RUNS = 256  # Of consecutive inputs, spread evenly over a run that is larger than that.
_PROGRAM_RUNS = 16  # The same, where each run starts a process.
_PROBE_SECONDS = 2.0  # For a kind of routine that is known to be slow.

# Of the flags that Linux lists for an x86, those of its arithmetic. Others vary with the kernel.
_X86_SETS = re.compile(r"\b(?:s?sse|avx|amx|fma|f16c|bmi)\w*")
# What makes glibc, NumPy, PyTorch, MKL, oneDNN and XLA choose as on another processor.
_DISPATCH_VARIABLES = (
    *("GLIBC_TUNABLES", "NPY_DISABLE_CPU_FEATURES", "NPY_ENABLE_CPU_FEATURES"),
    *("ATEN_CPU_CAPABILITY", "MKL_ENABLE_INSTRUCTIONS", "ONEDNN_MAX_CPU_ISA", "XLA_FLAGS"),
)


class Identity:
    """That of a run as it begins. `submit` runs a task in a worker that has made no call yet."""

    def __init__(self, job: Job, submit: Callable[..., Future[str]]) -> None:
        self._job, self._submit = job, submit
        self._probe: Future[str] | None = None
        self._hashes = {
            ROUTINE: job.target.identity,
            "backend": job.target.backend,
            DEFINITION: function_named(job.target.function).source,
            INPUTS: job.inputs.identity,
            RELEASE: VERSION,
            PROCESSOR: processor_for(job),
        }

    def probe(self) -> Future[str]:
        """Start the probe, once. A short run leaves no part behind, and so does not pay for it."""
        self._probe = self._probe or self._submit(probe, self._job)
        return self._probe

    @property
    def origin(self) -> dict[str, str]:
        """As a part stores it: with the probe, if that has ended well."""
        if self._probe and self._probe.done() and not self._probe.exception():
            return {**self._hashes, PROBE: self._probe.result()}
        return self._hashes


def processor_of(target: Target) -> str:
    """A hash of all that a routine may pick its code by here. Its libraries name any GPU."""
    lines = [
        " ".join(sorted(_X86_SETS.findall(line))) if line.startswith("flags") else line
        for line in processor().splitlines()
    ]
    settings = [os.environ.get(name, "") for name in _DISPATCH_VARIABLES]
    return fingerprint(repr((lines, settings, sorted(target.libraries.items()))))


def processor_for(job: Job) -> str:
    """The same; but empty for a capture, and where the probe would show any result that differs."""
    is_probed_whole = job.inputs.mode != "search" and job.inputs.count <= _probe_size(job.target)
    return "" if is_probed_whole or job.target.captured is not None else processor_of(job.target)


def is_same_release(ours: Mapping[str, str], theirs: Mapping[str, str]) -> bool:
    """If not, their hashes of one routine may differ. Commit f945216's origins lack `ROUTINE`."""
    return ours.get(RELEASE) == theirs.get(RELEASE) and (ROUTINE in ours) == (ROUTINE in theirs)


def differing_origins(ours: Mapping[str, str], theirs: Mapping[str, str]) -> list[str]:
    """What shows that they are of two runs. Another processor only leaves that open."""
    if not is_same_release(ours, theirs):
        return [f"the {RELEASE}"]
    shared = [name for name in ours if name in theirs and name != PROCESSOR]
    names = [name for name in shared if ours[name] != theirs[name]]
    explained = {ROUTINE, INPUTS} & {*names}
    return [f"the {name}" for name in names if not (name == PROBE and explained)]


def _probe_size(target: Target) -> int:
    each = target.seconds_per_input
    return min(int(_PROBE_SECONDS / each), PROBE_INPUTS) if each else PROBE_INPUTS


def probe(job: Job) -> str:
    """A hash of the routine's results on a sample, and of the files that it reads to give them.

    Run it in a worker that has not called the routine yet: a first call may load what it needs.
    """
    if job.target.captured not in (None, job.inputs.count):
        return ""  # It answers for one shard alone, and its identity is a hash of all its results.
    digest, loaded = _probed(job)
    return fingerprint(repr(digest), loaded.fingerprint())


def files_read_in_calls(job: Job) -> set[Path]:
    """Those that the probe sees the routine read. This too needs a worker that has made no call."""
    return set() if job.target.captured is not None else _probed(job)[1].files


def _probed(job: Job) -> tuple[tuple[int, int], Loaded]:
    count, most = job.inputs.count, _probe_size(job.target)
    starts, size = range(0, count, USUAL_BLOCK), USUAL_BLOCK
    if count > most:
        runs = _PROGRAM_RUNS if job.target.is_program else _PROBE_RUNS
        starts, size = range(0, count, count // runs or 1), most // runs or 1
    rerun = _Rerun(job)
    with recording() as loaded:
        digest = rerun.digest(range(start, min(start + size, count)) for start in starts)
    return digest, loaded


def digest_of(job: Job, blocks: range) -> tuple[int, int]:
    """Runs in a worker. It is the digest that a sweep of these blocks has, with no judging."""
    return _Rerun(job).digest(job.span(range(block, block + 1)) for block in blocks)


class _Rerun:
    def __init__(self, job: Job) -> None:
        self._job, self._routine = job, Watched(job.target, job.rules.rounding)
        self._digester = Digester(job.signature, default_backend())

    def digest(self, spans: Iterable[range]) -> tuple[int, int]:
        high = low = 0
        for span in spans:
            args = self._job.inputs.block(span.start, span.stop)
            got = [aligned_empty(len(span), fmt.dtype) for fmt in self._job.signature.results]
            self._routine(span.start, args, got, listed=True)
            part = self._digester([*args, *got])
            high, low = high + part[0], low + part[1]
        return high % 2**32, low % 2**32
