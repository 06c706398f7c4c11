"""What a part of a run was measured with, so that parts from two builds are never blended.

`--resume`, `merge` and Dask all compare this: the files that the routine loads, and its bits.
"""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future

from ulpcheck.identity import recording
from ulpcheck.inputs import aligned_empty
from ulpcheck.judge.tallying.digest import Digester
from ulpcheck.language import default_backend
from ulpcheck.run.job import USUAL_BLOCK, Job
from ulpcheck.run.watched import Watched
from ulpcheck.storage import fingerprint
from ulpcheck.targets import function_named
from ulpcheck.version import VERSION

# The keys of an origin. Each completes "they differ in the ...".
ROUTINE, PROBE = "routine's files", "routine's results on a sample"
DEFINITION, INPUTS, RELEASE = "function's definition", "inputs", "release of ulpcheck"

PROBE_INPUTS = 1 << 20
_PROBE_RUNS = 256  # Of consecutive inputs, spread evenly over a run that is larger than that.
_PROGRAM_RUNS = 16  # The same, where each run starts a process.
_PROBE_SECONDS = 2.0  # For a kind of routine that is known to be slow.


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


def is_same_release(ours: Mapping[str, str], theirs: Mapping[str, str]) -> bool:
    """If not, their hashes of one routine may differ. Commit f945216's origins lack `ROUTINE`."""
    return ours.get(RELEASE) == theirs.get(RELEASE) and (ROUTINE in ours) == (ROUTINE in theirs)


def differing_origins(ours: Mapping[str, str], theirs: Mapping[str, str]) -> list[str]:
    if not is_same_release(ours, theirs):
        return [f"the {RELEASE}"]
    names = [name for name in ours if name in theirs and ours[name] != theirs[name]]
    explained = {ROUTINE, INPUTS} & {*names}
    return [f"the {name}" for name in names if not (name == PROBE and explained)]


def probe(job: Job) -> str:
    """A hash of the routine's results on a sample, and of the files that it reads to give them.

    Run it in a worker that has not called the routine yet: a first call may load what it needs.
    """
    if job.target.captured not in (None, job.inputs.count):
        return ""  # It answers for one shard alone, and its identity is a hash of all its results.
    count, each = job.inputs.count, job.target.seconds_per_input
    most = min(int(_PROBE_SECONDS / each), PROBE_INPUTS) if each else PROBE_INPUTS
    starts, size = range(0, count, USUAL_BLOCK), USUAL_BLOCK
    if count > most:
        runs = _PROGRAM_RUNS if job.target.is_program else _PROBE_RUNS
        starts, size = range(0, count, count // runs or 1), most // runs or 1
    rerun = _Rerun(job)
    with recording() as loaded:
        digest = rerun.digest(range(start, min(start + size, count)) for start in starts)
    return fingerprint(repr(digest), loaded.fingerprint())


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
