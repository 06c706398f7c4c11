"""`FILE.a:SYMBOL`: a function in a static library."""

import re
from collections.abc import Iterator
from pathlib import Path

from ulpcheck.errors import UsageError
from ulpcheck.targets import abi, elf, prototypes
from ulpcheck.targets.building import SHARED, Build, as_operand
from ulpcheck.targets.libraries import borrowing_notes
from ulpcheck.targets.linked import linked_target
from ulpcheck.targets.model import Request, Target
from ulpcheck.targets.offering import Offer
from ulpcheck.targets.runner import driven_target, needs_runner
from ulpcheck.targets.shared import missing_symbol
from ulpcheck.targets.symbols import of_symbols
from ulpcheck.whole_files import read_library

_MAGIC = (b"!<arch>\n", b"!<thin>\n")
_HEADER_BYTES = 68  # The magic, and the header of the first member.


def resolve(request: Request) -> Target:
    path, symbol = abi.split_symbol(request.target)
    build = Build.plan(request, None, path)
    archive = read_library(Path(path))
    if not archive.startswith(_MAGIC):
        raise UsageError(f"{path} is no static library; make one with `ar rcs`")
    if (names := _index(archive)) is not None and symbol not in names:
        raise missing_symbol(path, sorted(names), symbol)
    member = archive[max(archive.find(b"\x7fELF"), 0) :][:64]
    processor = elf.foreign_processor(member)
    if processor and not (request.runner and request.cc):
        raise needs_runner(path, processor)
    function, asked = abi.settle_call(request, symbol, typed=False)
    entry = prototypes.untyped_entry(symbol)
    shared = build.link(entry, *SHARED)[0]
    # Code that was built without -fPIC fits only in a program.
    content = shared or build.link(f"{entry}int main(void) {{ return 0; }}\n", "-no-pie")[0] or b""
    convention, notes = prototypes.confirm(content, path, symbol, function, asked)
    if shared and not abi.needs_driver(request, convention):
        return linked_target(request, function, convention, shared, build.versions(), notes)
    notes += borrowing_notes(path, {"the system's libraries": elf.imported_functions(content)})
    return driven_target(request, function, convention, build, entry, content, notes)


def _index(archive: bytes) -> set[str] | None:
    """The symbols that an archive defines, if it begins with System V's index of them."""
    if not re.match(rb"/ {15}", archive[8:]):
        return None
    count = int.from_bytes(archive[_HEADER_BYTES:][:4], "big")
    names = archive[_HEADER_BYTES + 4 * (count + 1) :].split(b"\0", count)[:count]
    return {name.decode(errors="replace") for name in names}


def offers(request: Request) -> Iterator[Offer]:
    archive = read_library(Path(as_operand(request.target.removesuffix(":"))))
    return of_symbols(request.target, sorted(_index(archive) or ()), is_typed=lambda name: False)
