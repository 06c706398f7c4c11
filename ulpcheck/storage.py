"""Files that several runs may share: the cache folder, and writes that are all or nothing."""

import atexit
import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

CACHE_VARIABLE = "ULPCHECK_CACHE"


def fingerprint(*parts: str | bytes) -> str:
    """A short name for some content. Parts are hashed apart, so their borders count."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    return digest.hexdigest()[:24]


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """A path beside `path` to write and then rename. After a failure, nothing is left there."""
    draft = path.with_name(f".{path.name[:100]}.{os.urandom(6).hex()}")
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes, durable: bool = False) -> None:
    """After a failure, such as a full disk, the old file is untouched. If `durable`, that also
    holds through a loss of power.
    """
    with drafting(path) as draft:
        with draft.open("wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)


def cache_folder(section: str) -> Path:
    """A writable folder of the cache; one that lasts for this run only if there is no other."""
    from platformdirs import user_cache_path

    folder = Path(os.environ.get(CACHE_VARIABLE) or user_cache_path("ulpcheck")) / section
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        folder = _scratch_folder() / section
        folder.mkdir(parents=True, exist_ok=True)
    return folder.absolute()


@cache
def _scratch_folder() -> Path:
    folder = tempfile.mkdtemp(prefix="ulpcheck-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    os.environ[CACHE_VARIABLE] = folder  # Workers started from here on share it.
    return Path(folder)


def read_sealed(path: Path) -> bytes | None:
    """What `write_sealed` stored, or None if it is missing or damaged."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    content, seal = stored[:-32], stored[-32:]
    return content if hashlib.sha256(content).digest() == seal else None


def _sealed(content: bytes) -> bytes:
    """Content followed by its checksum. Loaders ignore that tail on a shared library."""
    return content + hashlib.sha256(content).digest()


def write_sealed(path: Path, content: bytes) -> bool:
    """Store a cache entry, if that can be done: the disk may be full. Returns whether it was."""
    try:
        write_atomically(path, _sealed(content))
    except OSError:
        return False
    return True


def cached_file(section: str, name: str, build: Callable[[], bytes]) -> Path:
    """The path of a sealed cache entry, built now if it is missing or damaged."""
    path = cache_folder(section) / name
    if read_sealed(path) is None and not write_sealed(path, content := build()):
        path = _scratch_folder() / f"{section}-{name}"
        write_atomically(path, _sealed(content))
    return path
