"""Loading a routine's shared library, and saying what it takes from others."""

import ctypes
import os
import platform
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ulpcheck.identity import Loaded, file_hash
from ulpcheck.loader import dependencies, file_holding, symbol_address
from ulpcheck.storage import cached_file, fingerprint
from ulpcheck.targets import elf
from ulpcheck.targets.fenv import loading

# A library's calls to its own expf must reach that one, not the C library's, loaded earlier.
_MODE = os.RTLD_NOW | getattr(os, "RTLD_DEEPBIND", 0)


def open_library(name: str) -> ctypes.CDLL:
    """Load a library by path, or by a name that the system's loader knows. Raises OSError."""
    with loading(name):
        return ctypes.CDLL(name, _MODE)


def open_content(content: bytes) -> ctypes.CDLL:
    """Load a library from its bytes. The file is named by them, so it is never stale."""
    return open_library(str(cached_file("targets", f"{fingerprint(content)}.so", lambda: content)))


def library_identity(library: ctypes.CDLL, content: bytes, folder: Path) -> str:
    """A hash of a library, of those that it links to, and of the data files that it names."""
    named = Loaded()
    named.add_named(elf.constant_strings(content), folder)
    return fingerprint(content, *map(file_hash, dependencies(library)), named.fingerprint())


def borrowed_symbols(library: ctypes.CDLL, content: bytes) -> dict[Path, list[str]]:
    """The functions that a library calls in others, by the file that defines them."""
    homes: dict[Path, list[str]] = {}
    for name in elf.imported_functions(content):
        if (address := symbol_address(library, name)) and (file := file_holding(address)):
            homes.setdefault(file, []).append(name)
    return homes


def borrowing_notes(source: str, homes: Mapping[str, Sequence[str]]) -> tuple[str, ...]:
    return tuple(
        f"{source} takes {', '.join(names)} from {home}, so the figures rest on that code too."
        for home, names in homes.items()
        if names
    )


def library_versions(files: Iterable[Path]) -> dict[str, str]:
    """This process's C library by its version; any other by that in its name, or by its hash."""
    libc, libc_version = platform.libc_ver()
    address = symbol_address(ctypes.CDLL(None), "getpid")
    own = file_holding(address) if address else None
    versions = {}
    for file in map(Path.resolve, files):
        stem, _, version = file.name.partition(".so")
        is_c_library = stem in ("libc", "libm", "libmvec")
        if is_c_library and libc and own and file.parent == own.resolve().parent:
            versions[libc] = libc_version
        elif version and not is_c_library:  # Every release of glibc has libm.so.6.
            versions[stem] = version.lstrip(".")
        else:
            versions[stem] = f"hash {file_hash(file)[:12]}"
    return versions
