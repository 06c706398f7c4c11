"""`FILE.so:SYMBOL`: a function in a shared library, found by path or by name."""

import ctypes
import os
import re
from difflib import get_close_matches
from functools import partial
from pathlib import Path

from ulpcheck.errors import CannotStart, RunError, UsageError
from ulpcheck.loader import dependencies, file_holding, holds, library_file, symbol_address
from ulpcheck.storage import fingerprint
from ulpcheck.targets import elf, prototypes
from ulpcheck.targets.abi import settle_call, split_symbol
from ulpcheck.targets.building import Build
from ulpcheck.targets.calling import Convention, MachineCode
from ulpcheck.targets.debug_info import declaration_of, with_debug_info
from ulpcheck.targets.libraries import (
    library_identity,
    library_versions,
    open_content,
    open_library,
)
from ulpcheck.targets.model import BlockMap, Request, Target
from ulpcheck.targets.naming import refuse_flags
from ulpcheck.targets.offering import Offer, once_each
from ulpcheck.targets.predicates import read_as_c
from ulpcheck.targets.runner import driven_target, needs_runner
from ulpcheck.targets.symbols import of_symbols
from ulpcheck.whole_files import read_library

MAX_CARRIED_BYTES = 8 << 20  # A library up to this size travels inside its target.

_OPENING_ENTRY = """\
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#ifndef RTLD_DEEPBIND
#define RTLD_DEEPBIND 0
#endif
void *{entry}(void) {{
    void *library = dlopen("{path}", RTLD_NOW | RTLD_DEEPBIND);
    void *routine = library ? dlsym(library, "{symbol}") : 0;
    if (!routine) fprintf(stderr, "%s\\n", dlerror()), exit(1);
    return routine;
}}
"""

# The loader keeps the first library that it saw at a path, whatever is there now.
_first_seen: dict[Path, str] = {}


def resolve(request: Request) -> Target:
    name, symbol = split_symbol(request.target)
    if request.runner:
        return _under_runner(request, name, symbol)
    path = _locate(name)
    content = read_library(path)
    if processor := elf.foreign_processor(content):
        raise needs_runner(name, processor)
    digest = fingerprint(content)
    library = _open(path, digest, content)
    if not holds(library, symbol_address(library, symbol)):
        raise _not_its_own(name, library, content, symbol)
    function, convention = settle_call(request, symbol, typed=False)
    if convention.scalable:
        return _under_runner(request, name, symbol)
    refuse_flags(request, ("cc", "cflags"), "already built, unless a --runner needs a driver")
    described = with_debug_info(path, content)
    convention, notes = prototypes.confirm(described, name, symbol, function, convention)
    carried = content if len(content) <= MAX_CARRIED_BYTES else None
    made_of = library_identity(library, content, path.parent)
    return Target(
        name=request.target,
        function=function,
        signature=convention.signature,
        backend="c",
        load=partial(_load, path, digest, carried, symbol, function, convention),
        identity=fingerprint(made_of, symbol, repr(convention)),
        libraries=library_versions([path, *dependencies(library)]),
        notes=notes,
        native=True,
    )


def _under_runner(request: Request, name: str, symbol: str) -> Target:
    build, is_here = Build.plan(request, None), Path(name).is_file()
    path = _locate_for(build, name)
    content = read_library(path)
    if symbol not in (exported := elf.exported_names(content)):
        raise missing_symbol(name, exported, symbol)
    function, asked = settle_call(request, symbol, typed=False)
    described = with_debug_info(path, content)
    convention, notes = prototypes.confirm(described, name, symbol, function, asked)
    # In octal, any path is a safe string for C.
    text = "".join(f"\\{byte:03o}" for byte in os.fsencode(path.absolute() if is_here else name))
    entry = _OPENING_ENTRY.format(entry=prototypes.ENTRY, path=text, symbol=symbol)
    return driven_target(request, function, convention, build, entry, content, notes)


def _locate_for(build: Build, name: str) -> Path:
    """A name with no file is one of the compiler's own libraries, which its processor has too."""
    found = name if Path(name).is_file() else build.run(f"-print-file-name={name}").stdout.strip()
    if not Path(found).is_file():
        raise UsageError(f"there is no file {name}, here or among the compiler's; check the path")
    return Path(found)


def _locate(name: str) -> Path:
    """A file of that name wins over a library of the system's."""
    if Path(name).is_file():
        return Path(name).absolute()
    if "/" in name:
        raise UsageError(f"there is no file {name}; check the path")
    try:
        return library_file(open_library(name)).absolute()
    except OSError as error:
        raise UsageError(
            f"cannot load {name}: {error}. Give its path, or add its folder to LD_LIBRARY_PATH."
        ) from None


def _open(path: Path, digest: str, content: bytes | None) -> ctypes.CDLL:
    """Load the library in place, where it finds its neighbours; failing that, a copy of it."""
    try:
        in_place = path.is_file() and fingerprint(path.read_bytes()) == digest
        if in_place and _first_seen.setdefault(path, digest) == digest:
            return open_library(str(path))
        if content is None:
            raise RunError(f"{path} has changed or gone since the run began; start it again")
        return open_content(content)
    except OSError as error:
        raise CannotStart(
            f"cannot load {error}. It must be a shared library for this machine, linked with "
            "all that it calls."
        ) from None


def _not_its_own(name: str, library: ctypes.CDLL, content: bytes, symbol: str) -> UsageError:
    if address := symbol_address(library, symbol):
        home = file_holding(address)
        return UsageError(f"{name} only borrows {symbol}; to test that one, use {home}:{symbol}")
    return missing_symbol(name, elf.exported_names(content), symbol)


def missing_symbol(name: str, exported: list[str], symbol: str) -> UsageError:
    mangled = [
        text for text in exported if re.match(rf"_Z.*{len(symbol)}{re.escape(symbol)}", text)
    ]
    nearest = mangled[:3] or get_close_matches(symbol, {*exported} - {symbol})
    hint = f" Did you mean {' or '.join(nearest)}?" if nearest else ""
    return UsageError(f"{name} exports no {symbol}.{hint} `nm` lists what it does export.")


def _load(
    path: Path,
    digest: str,
    content: bytes | None,
    symbol: str,
    function: str,
    convention: Convention,
) -> BlockMap:
    address = symbol_address(_open(path, digest, content), symbol)
    assert address is not None  # These are the bytes in which `resolve` found it.
    return read_as_c(function, MachineCode(address, convention))


def offers(request: Request) -> list[Offer]:
    name = request.target.removesuffix(":")
    path = _locate_for(Build.plan(request, None), name) if request.runner else _locate(name)
    content = read_library(path)
    addresses = elf.exported_functions(content)
    found = of_symbols(request.target, addresses, lambda name: bool(declaration_of(content, name)))
    return once_each(zip(found, addresses.values(), strict=True))
