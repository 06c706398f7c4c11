"""What the system's loader knows: where a shared library is, and what it links to."""

import ctypes
import os
from itertools import takewhile
from pathlib import Path

_RTLD_DI_LINKMAP = 2
_DT_NEEDED, _DT_STRTAB = 1, 5
_LOADER = ctypes.CDLL(None)


class _SymbolInfo(ctypes.Structure):
    """Dl_info."""

    _fields_ = (("file", ctypes.c_char_p), ("rest", ctypes.c_void_p * 3))


class _DynamicEntry(ctypes.Structure):
    """ElfW(Dyn)."""

    _fields_ = (("tag", ctypes.c_ssize_t), ("value", ctypes.c_size_t))


class _LinkMap(ctypes.Structure):
    """The start of struct link_map."""

    _fields_ = (
        ("base", ctypes.c_size_t),
        ("file", ctypes.c_char_p),
        ("dynamic", ctypes.POINTER(_DynamicEntry)),
    )


def _link_map(library: ctypes.CDLL) -> _LinkMap | None:
    """None on macOS, which has no dlinfo."""
    if not hasattr(_LOADER, "dlinfo"):
        return None
    link_map = ctypes.POINTER(_LinkMap)()
    _LOADER.dlinfo(ctypes.c_void_p(library._handle), _RTLD_DI_LINKMAP, ctypes.byref(link_map))
    return link_map.contents


def library_file(library: ctypes.CDLL) -> Path:
    """Where the loader found a library."""
    link_map = _link_map(library)
    return Path(os.fsdecode(link_map.file) if link_map else library._name)


def _needed_names(library: ctypes.CDLL) -> list[str]:
    if (link_map := _link_map(library)) is None:
        return []
    entries = list(takewhile(lambda entry: entry.tag, link_map.dynamic))
    strings = next(entry.value for entry in entries if entry.tag == _DT_STRTAB)
    strings += link_map.base if strings < link_map.base else 0  # Not every loader relocates it.
    names = (ctypes.string_at(strings + e.value) for e in entries if e.tag == _DT_NEEDED)
    return list(map(os.fsdecode, names))


def already_loaded(name: str) -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL(name, os.RTLD_NOLOAD)
    except OSError:
        return None


def dependencies(library: ctypes.CDLL) -> list[Path]:
    """The libraries that this one links to, at any remove, but for libc and the loader itself."""
    names, files = _needed_names(library), {}
    for name in names:  # The list grows as it is read.
        is_new = name not in files and not name.startswith(("libc.", "ld-"))
        if is_new and (needed := already_loaded(name)):
            files[name] = library_file(needed)
            names += _needed_names(needed)
    return list(files.values())


def file_holding(address: int) -> Path | None:
    info = _SymbolInfo()
    found = _LOADER.dladdr(ctypes.c_void_p(address), ctypes.byref(info))
    return Path(os.fsdecode(info.file)) if found else None


def symbol_address(library: ctypes.CDLL, symbol: str) -> int | None:
    """A symbol's address in a library or, as the loader has it, in one that it depends on."""
    try:
        return ctypes.cast(library[symbol], ctypes.c_void_p).value
    except AttributeError:
        return None


def holds(library: ctypes.CDLL, address: int | None) -> bool:
    """Whether an address lies in this very library."""
    file = None if address is None else file_holding(address)
    return file is not None and file.resolve() == library_file(library).resolve()


def mapped_files() -> set[str]:
    """Every file that is mapped into this process, where the system lists them."""
    listing = Path("/proc/self/maps")
    lines = listing.read_bytes().splitlines() if listing.exists() else []
    names = {line[line.index(b"/") :] for line in lines if b"/" in line}
    return set(map(os.fsdecode, names))
