"""A job as it travels to another machine: with the user's files, and a test that it runs alike."""

import dataclasses
import io
import os
import pickle
import platform
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any, TypeVar

import cloudpickle

from ulpcheck.errors import UsageError
from ulpcheck.identity import file_hash, recording
from ulpcheck.run.identity import PROBE, PROCESSOR, probe, processor_for
from ulpcheck.run.job import Job
from ulpcheck.targets import function_named
from ulpcheck.user_code import is_users
from ulpcheck.version import VERSION
from ulpcheck.workers.cluster import Unfit

T = TypeVar("T")

MAX_CARRIED_BYTES = 256 << 20  # A larger file must be at the same path on every worker.


def traits_and_modules(job: Job) -> tuple[dict[str, str], list[str]]:
    """Runs in a worker. The probe comes first, since a routine may import as it runs."""
    traits = _traits(job)
    with recording() as definition:
        function_named(job.target.function)
    specs = (getattr(module, "__dict__", {}).get("__spec__") for module in [*sys.modules.values()])
    modules = [spec.origin for spec in specs if spec and is_users(spec)]
    return traits, modules + [str(path) for path in definition.files if path.suffix == ".py"]


def _traits(job: Job) -> dict[str, str]:
    """The probe, the processor, versions of libraries by name, and hashes of files by path."""
    from importlib import metadata

    with recording() as loaded:
        bits = probe(job)
    files = {str(path): file_hash(path) for path in loaded.files}
    libc, libc_version = platform.libc_ver()
    versions = {"ulpcheck": VERSION}
    for name in filter(None, job.target.libraries):
        with suppress(metadata.PackageNotFoundError):  # A compiler, or a package that it can lack.
            versions[name] = libc_version if name == libc else metadata.version(name)
    return {PROBE: bits, PROCESSOR: processor_for(job), **files, **versions}


_approved: set[str] = set()


def run_if_alike(job: Job, traits: dict[str, str], task: Callable[..., T], *args: Any) -> T:
    """Runs in a cluster's worker, which takes no task of a job before it has passed the test."""
    if job.key not in _approved:
        here = _traits(job)
        advice = "give all the same libraries and processor type, or remove it"
        if here[PROBE] != traits[PROBE]:
            name = job.target.name
            raise Unfit(f"gives different bits for {name}, or reads other files; {advice}")
        if here[PROCESSOR] != traits[PROCESSOR]:
            raise Unfit(
                "has another processor than this machine, or other settings of its features, so "
                "the routine may run other code there; give the command on a machine like the "
                "workers, and remove any worker that differs"
            )
        for name, ours in traits.items():
            if here.get(name, ours) != ours and name.startswith("/"):
                raise Unfit(f"has another {name} than this machine; copy it there")
            if here.get(name, ours) != ours:
                raise Unfit(f"has {name} {here[name]}, and this machine {ours}; {advice}")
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
    try:
        packer.dump((job, Path(file) if colon else None, name))
    except (pickle.PicklingError, TypeError) as error:
        raise UsageError(
            f"{job.target.name} cannot be sent to a cluster ({error}); "
            'put it in a file, and name it as "FILE.py:NAME"'
        ) from None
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
