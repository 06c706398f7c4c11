"""A routine that has just been linked into a shared library, which `ENTRY` gives the address of."""

import ctypes
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from ulpcheck.errors import RunError, UsageError
from ulpcheck.loader import file_holding, holds
from ulpcheck.storage import fingerprint
from ulpcheck.targets.abi import split_symbol
from ulpcheck.targets.calling import Convention, MachineCode
from ulpcheck.targets.elf import foreign_processor
from ulpcheck.targets.libraries import (
    borrowed_symbols,
    borrowing_notes,
    library_identity,
    library_versions,
    open_content,
)
from ulpcheck.targets.model import BlockMap, Request, Target
from ulpcheck.targets.predicates import read_as_c
from ulpcheck.targets.prototypes import ENTRY
from ulpcheck.targets.runner import needs_runner


def linked_target(
    request: Request,
    function: str,
    convention: Convention,
    content: bytes,
    versions: Mapping[str, str],
    notes: tuple[str, ...] = (),
    runtime: tuple[str, ...] = (),
) -> Target:
    """What it takes from libraries whose names begin as one in `runtime` gets no note."""
    path, symbol = split_symbol(request.target)
    if processor := foreign_processor(content):
        raise needs_runner(path, processor)
    try:
        library = open_content(content)
    except OSError as error:
        reason = str(error).partition(".so: ")[2] or error
        raise RunError(
            f"{path} was built but does not load: {reason}. Add the file that defines it "
            "with --source, or its library with --cflags."
        ) from None
    if not holds(library, address := _address(library)):
        raise undefined(path, symbol, f"{file_holding(address)}:{symbol}")
    borrowed = borrowed_symbols(library, content)
    homes = {
        file.name: names for file, names in borrowed.items() if not file.name.startswith(runtime)
    }
    return Target(
        name=request.target,
        function=function,
        signature=convention.signature,
        backend="c",
        load=partial(_load, content, function, convention),
        identity=fingerprint(
            library_identity(library, content, Path(path).parent), repr(convention)
        ),
        libraries={**versions, **library_versions(borrowed)},
        notes=(*notes, *borrowing_notes(path, homes)),
        native=True,
    )


def undefined(path: str, symbol: str, borrowed: str) -> UsageError:
    return UsageError(
        f"{path} declares {symbol} but does not define it; add the file that does with "
        f"--source, or test the one that it would borrow: {borrowed}"
    )


def _address(library: ctypes.CDLL) -> int:
    entry = library[ENTRY]
    entry.restype = ctypes.c_void_p
    return int(entry())


def _load(content: bytes, function: str, convention: Convention) -> BlockMap:
    return read_as_c(function, MachineCode(_address(open_content(content)), convention))
