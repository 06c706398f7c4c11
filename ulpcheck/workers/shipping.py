"""A job as it travels to another machine: with the user's files, and a test that it runs alike."""

import dataclasses
import io
import os
import pickle
import platform
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any, TypeVar

import cloudpickle

from ulpcheck.errors import RunError
from ulpcheck.judge.tallying.digest import Digester
from ulpcheck.run.job import USUAL_BLOCK, Job
from ulpcheck.run.sweeper import sweeper_for
from ulpcheck.user_code import is_users
from ulpcheck.version import VERSION

T = TypeVar("T")

MAX_CARRIED_BYTES = 256 << 20  # A larger file must be at the same path on every worker.
SAMPLE_INPUTS = 1 << 20
_SAMPLE_RUNS = 256  # Of consecutive inputs, spread evenly over a run that is larger than that.
_SAMPLE_SECONDS = 2.0  # For a kind of routine that is known to be slow.
_RESULTS = "results"


class Unlike(RunError):
    """A worker does not compute as the machine that leads the run does."""


@dataclass(frozen=True)
class Survey:
    """What the leading machine finds when it runs a job."""

    traits: dict[str, str]  # Versions, and a digest of a sample's results.
    modules: list[str]  # The files of the user's own modules.


def survey(job: Job) -> Survey:
    """Runs in a worker. The sample comes first, since a routine may import as it runs."""
    traits = _traits(job)
    specs = (getattr(module, "__dict__", {}).get("__spec__") for module in [*sys.modules.values()])
    return Survey(traits, [spec.origin for spec in specs if spec and is_users(spec)])


def _traits(job: Job) -> dict[str, str]:
    sweeper, count, each = sweeper_for(job), job.inputs.count, job.target.seconds_per_input
    most = min(int(_SAMPLE_SECONDS / each), SAMPLE_INPUTS) if each else SAMPLE_INPUTS
    starts, size = range(0, count, USUAL_BLOCK), USUAL_BLOCK
    if count > most:
        starts, size = range(0, count, count // _SAMPLE_RUNS or 1), most // _SAMPLE_RUNS or 1
    digester, digests = Digester(job.signature, sweeper.backend), []
    for start in starts:
        args = job.inputs.block(start, min(start + size, count))
        digests.append(digester([*args, *sweeper.run(args, start)]))
    libc, libc_version = platform.libc_ver()
    versions = {
        name: libc_version if name == libc else getattr(sys.modules.get(name), "__version__", "")
        for name in job.target.libraries
    }
    versions["ulpcheck"] = VERSION
    return {_RESULTS: repr(digests), **{name: str(text) for name, text in versions.items()}}


_approved: set[str] = set()


def run_if_alike(job: Job, traits: dict[str, str], task: Callable[..., T], *args: Any) -> T:
    """Runs in a cluster's worker, which takes no task of a job before it has passed the test."""
    if job.key not in _approved:
        here = _traits(job)
        if here[_RESULTS] != traits[_RESULTS]:
            raise Unlike(f"gives different bits for {job.target.name} than this machine does")
        for name, version in traits.items():
            if here[name] != version:
                raise Unlike(f"has {name} {here[name] or '(none)'}, and this machine {version}")
        _approved.add(job.key)
    return task(job, *args)


def _copy_of(path: str) -> Path:
    """Where a worker keeps its copy of a file. It runs in a scratch folder."""
    return Path.cwd() / path.lstrip("/")


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    """Takes along the files that a job names, and makes its paths lead to their copies."""

    def __init__(self, stream: io.BytesIO, modules: Iterable[str]) -> None:
        super().__init__(stream)
        self.files = {name: Path(name).read_bytes() for name in modules if Path(name).is_file()}
        self.folders: set[str] = set()

    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, PurePath):
            return super().reducer_override(value)
        path = Path(os.path.normpath(Path(value).absolute()))
        if path.is_dir():
            self.folders.add(str(path))
        elif _travels(path):
            self.files[str(path)] = path.read_bytes()
        else:
            return Path, (str(path),)
        return _copy_of, (str(path),)


def _travels(path: Path) -> bool:
    # A shared library brings its own bytes, and is best loaded in place, beside its neighbours.
    is_library = bool({".so", ".dylib"} & set(path.suffixes))
    return path.is_file() and not is_library and path.stat().st_size <= MAX_CARRIED_BYTES


@dataclass(frozen=True)
class _Trunk:
    contents: tuple[Any, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, self.contents


def pack(job: Job, modules: Iterable[str]) -> bytes:
    """A pickle that lays out the job's files where it is loaded, and gives the job."""
    file, colon, name = job.target.function.rpartition(":")
    stream = io.BytesIO()
    packer = _Packer(stream, map(os.path.normpath, modules))
    packer.dump((job, Path(file) if colon else None, name))
    return pickle.dumps(_Trunk((packer.files, packer.folders, stream.getvalue())))


def _unpack(files: dict[str, bytes], folders: set[str], content: bytes) -> Job:
    for folder in folders | {str(Path(name).parent) for name in files}:
        _copy_of(folder).mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        _copy_of(name).write_bytes(text)
    unpacked: tuple[Job, Path | None, str] = pickle.loads(content)
    job, definitions, name = unpacked
    function = f"{definitions}:{name}" if definitions else name
    return dataclasses.replace(job, target=dataclasses.replace(job.target, function=function))
