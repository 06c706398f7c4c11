"""What a routine or a definition is made of: the files and packages that it loads.

The fingerprint depends on contents alone. So it is the same in another folder, on another machine
with the same software, and whatever the process had imported before.
"""

import ast
import hashlib
import os
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from ulpcheck.loader import already_loaded, dependencies, library_file, mapped_files
from ulpcheck.storage import cache_folder, fingerprint, read_sealed, write_sealed
from ulpcheck.user_code import Source, site_folders

_SYSTEM_FOLDERS = (
    *("/dev", "/proc", "/sys", "/run", "/etc", "/lib", "/lib64", "/System"),
    *("/usr/bin", "/usr/lib", "/usr/lib64", "/usr/share", "/usr/local/lib", "/usr/local/cuda"),
)
# What compilers and frameworks derive from the code, and make again where it is missing.
_DERIVED = re.compile(
    r"/(__pycache__|\.cache|\.cupy|\.nv|\.triton|torchinductor_[^/]*|[^/]*\.(dist|egg)-info)/"
)
_LARGE_BYTES = 4 << 20  # The hash of a larger file is cached.


class Loaded:
    """The files that some code has read, and the installed packages that it names."""

    def __init__(self) -> None:
        self._read: set[Path] = set()
        self._written: set[Path] = set()
        self._libraries: set[Path] = set()  # These count wherever they are installed.
        self._texts: dict[Path, bytes] = {}
        self._packages: set[str] = set()

    def add_sources(self, sources: Iterable[Source]) -> None:
        """Add users' Python, the packages that it imports, and the files that it names.

        Compiled code, such as a runtime that reads a model, opens files where Python cannot see
        it. So any text in the source that is the path of a file counts as one that was read.
        """
        for source in sources:
            self._texts[source.path] = source.text
            for node in ast.walk(ast.parse(source.text)):
                if output := _opened_for_writing(node):
                    self._written.add(Path.cwd() / output)
                elif isinstance(node, ast.Import):
                    self.add_packages(alias.name for alias in node.names)
                elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                    self.add_packages([node.module])
                elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                    self.add_named([node.value], source.path.parent)

    def add_named(self, words: Iterable[str], folder: Path) -> None:
        """Add those of these words that name a file, in `folder` or in the working folder."""
        for word in words:
            self._read.update(filter(os.path.isfile, (folder / word, Path.cwd() / word)))

    def add_packages(self, modules: Iterable[str]) -> None:
        self._packages.update(name.partition(".")[0] for name in modules)

    def add_library(self, name: str) -> None:
        """Add a shared library that is loaded, with all that it links to."""
        if library := already_loaded(name):
            self._libraries.update([library_file(library), *dependencies(library)])

    @property
    def files(self) -> set[Path]:
        """Those that were read, beside the sources. One that the code writes is its output."""
        own = {path for path in self._read - self._written if _is_users(path)} | self._libraries
        present = filter(os.path.isfile, own - self._texts.keys())
        return {path.resolve() for path in present if path.stat().st_size}

    @property
    def versions(self) -> dict[str, str]:
        """Of each installed package that the code names, and of the compiled ones beneath it."""
        return {found.name: found.version for found in self._distributions()}

    def fingerprint(self) -> str:
        packages = (found.contents for found in self._distributions())
        hashes = [*map(fingerprint, self._texts.values()), *map(file_hash, self.files), *packages]
        return fingerprint(*sorted(hashes))

    def _distributions(self) -> list["_Distribution"]:
        named = self._packages - {"ulpcheck"}
        installed = _installed() if named else {}
        found = [each for each in installed.values() if any(map(each.gives, named))]
        direct = len(found)
        for each in found:  # The list grows as it is read.
            required = (installed.get(name) for name in each.requirements())
            found += [other for other in dict.fromkeys(required) if other and other not in found]
        return found[:direct] + [each for each in found[direct:] if each.is_compiled]


def _opened_for_writing(node: ast.AST) -> str | None:
    """The name in a call such as `open("log.txt", "a")`."""
    match node:
        case ast.Call(ast.Name("open"), [ast.Constant(str(name)), ast.Constant(str(mode)), *_]):
            return None if "r" in mode else name
    return None


@contextmanager
def recording() -> Iterator[Loaded]:
    """See what the code within loads: data files, extensions, and libraries by ctypes or cffi."""
    _install_hook()
    loaded, opened, before = Loaded(), list[str](), mapped_files()
    _recordings.append((loaded, opened))
    try:
        yield loaded
    finally:
        _recordings.remove((loaded, opened))
        mapped = [path for path in map(Path, mapped_files() - before) if _is_users(path)]
        loaded._read.update(mapped)
        for name in (*opened, *(str(path) for path in mapped if ".so" in path.suffixes)):
            loaded.add_library(name)


_recordings: list[tuple[Loaded, list[str]]] = []


@cache
def _install_hook() -> None:
    _others_folders()  # It opens files, so its first call must not come from the hook.
    sys.addaudithook(_audit)


def _audit(event: str, args: tuple[Any, ...]) -> None:
    for loaded, opened in _recordings:
        if event == "open" and isinstance(args[0], str | bytes | os.PathLike):
            writes = args[2] & (os.O_WRONLY | os.O_CREAT)
            (loaded._written if writes else loaded._read).add(Path(os.fsdecode(args[0])).absolute())
        elif event == "import" and args[1] and _is_users(Path(args[1])):  # An extension module.
            opened.append(args[1])
        elif event == "ctypes.dlopen" and args[0] and _is_called_by_user():
            opened.append(os.fsdecode(args[0]))


def _is_called_by_user() -> bool:
    """Whether the user's code is at work, and not the import of an installed package."""
    frame = sys._getframe()
    while frame.f_back:
        frame = frame.f_back
        file = frame.f_code.co_filename
        if file.startswith("<frozen importlib"):
            return False
        if not file.startswith("<") and _is_users(Path(file)):
            return True
    return False


@cache
def _others_folders() -> tuple[str, ...]:
    python = (sysconfig.get_path("stdlib"), f"{sys.base_prefix}/lib", f"{sys.prefix}/lib")
    ours = (str(Path(__file__).parent), str(cache_folder("")))
    folders = (*_SYSTEM_FOLDERS, *python, *site_folders(), *ours)
    return tuple(f"{form}/" for folder in folders for form in (folder, os.path.realpath(folder)))


def _is_users(path: Path) -> bool:
    return not (str(path).startswith(_others_folders()) or _DERIVED.search(str(path)))


def file_hash(path: Path) -> str:
    status = path.stat()
    if status.st_size <= _LARGE_BYTES:
        return fingerprint(path.read_bytes())
    # Unlike the time of modification, that of the last change cannot be set back.
    key = fingerprint(repr((str(path), status.st_ino, status.st_size, status.st_ctime_ns)))
    entry = cache_folder("hashes") / key
    with path.open("rb") as file:  # Even if its hash is cached, so that a recording has it.
        if (digest := read_sealed(entry)) is None:
            write_sealed(entry, digest := hashlib.file_digest(file, "sha256").digest())
    return fingerprint(digest)


@dataclass(frozen=True)
class _Distribution:
    """An installed package, known by the hashes that its installer recorded."""

    folder: Path
    name: str
    version: str

    @cached_property
    def _record(self) -> bytes:
        with suppress(OSError):
            return (self.folder / "RECORD").read_bytes()
        return b""

    def gives(self, package: str) -> bool:
        """Whether it has this name to import."""
        name = package.encode()
        row = rb"^%b[/.][^,]*(?<!\.pyc),sha256=[\w-]" % re.escape(name)
        # Searching every package's record by a pattern would take a tenth of a second.
        may_have = self._record.startswith(name) or b"\n" + name in self._record
        return may_have and re.search(row, self._record, re.MULTILINE) is not None

    @cached_property
    def contents(self) -> str:
        # Scripts and the installer's own notes hold the paths of this machine.
        rows = re.findall(rb"^(\w+)([/.][^,]*,sha256=[\w-]+)", self._record, re.MULTILINE)
        return fingerprint(b"".join(map(b"".join, sorted(r for r in rows if b".pyc," not in r[1]))))

    @cached_property
    def is_compiled(self) -> bool:
        return re.search(rb"\.(so|dylib)[.,]", self._record) is not None

    def requirements(self) -> list[str]:
        heading = (self.folder / "METADATA").read_bytes().partition(b"\n\n")[0]
        names = re.findall(rb"^Requires-Dist: ([\w.-]+)(?!.*\bextra\b)", heading, re.MULTILINE)
        return [_normalised(name.decode()) for name in names]


def _normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


@cache
def _installed() -> dict[str, _Distribution]:
    """importlib.metadata takes a second to tell which distribution holds a package."""
    found: dict[str, _Distribution] = {}
    for folder in (each for place in site_folders() for each in Path(place).glob("*.dist-info")):
        name, _, version = folder.stem.partition("-")
        if (folder / "RECORD").is_file():
            found.setdefault(_normalised(name), _Distribution(folder, name, version))
    return found
