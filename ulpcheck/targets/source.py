"""`FILE.c:SYMBOL`: a function in C or C++ source.

It is compiled afresh for every run, so no edit to it, or to a header, can be missed. The machine
code travels in the target.
"""

import platform
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from ulpcheck.errors import RunError, UsageError
from ulpcheck.targets import abi, elf, prototypes
from ulpcheck.targets.building import SHARED, Build, compile_error
from ulpcheck.targets.calling import Convention
from ulpcheck.targets.libraries import borrowing_notes
from ulpcheck.targets.linked import linked_target, undefined
from ulpcheck.targets.model import Request, Target
from ulpcheck.targets.offering import Offer
from ulpcheck.targets.prototypes import Prototype
from ulpcheck.targets.runner import driven_target
from ulpcheck.targets.symbols import defined_functions, of_symbols, own_text
from ulpcheck.user_code import Source


def resolve(request: Request) -> Target:
    path, symbol = abi.split_symbol(request.target)
    build = Build.plan(request, path)
    function, convention = abi.settle_call(request, symbol, typed=True)
    if not request.runner:
        _check_instruction_sets(build, convention)
    wanted = prototypes.fitting(convention, cplusplus=build.cplusplus)
    if "__aarch64__" in build.macros and not convention.array and abi.has_one_width(convention):
        wanted += prototypes.fitting(replace(convention, scalable=True), cplusplus=build.cplusplus)
    content, found = _compile(build, symbol, wanted)
    if found is None:
        raise _wrong_prototype(build, symbol, function, wanted[0])
    if not abi.needs_driver(request, found.convention):
        return linked_target(request, function, found.convention, content, build.versions())
    if symbol in (borrowed := elf.imported_functions(content)):
        raise undefined(path, symbol, f"libm:{symbol}")
    entry = prototypes.entry_source(symbol, [found], cplusplus=build.cplusplus)
    notes = borrowing_notes(path, {"the system's libraries": borrowed})
    return driven_target(request, function, found.convention, build, entry, content, notes)


def _check_instruction_sets(build: Build, convention: Convention) -> None:
    if f"__{platform.machine()}__" not in build.macros:
        return  # A cross compiler, whose code is refused with the runner that it needs.
    used = build.instruction_sets
    known = [name for name in used if name in abi.processor_features()] if build.cflags else []
    abi.require_instruction_sets(f"--cflags {shlex.join(build.cflags)}", known)
    # Unlike GCC, Clang gives no warning when it passes a wide vector in memory.
    wide = abi.vector_bits(convention.signature, convention.lanes) > 128
    if (
        wide
        and not convention.scalable
        and "__clang__" in build.macros
        and _wide_set(convention) not in used
    ):
        raise _needs_wide_registers(convention)


def _wide_set(convention: Convention) -> str:
    return "avx512f" if abi.vector_bits(convention.signature, convention.lanes) > 256 else "avx"


def _needs_wide_registers(convention: Convention) -> UsageError:
    return UsageError(
        f"--lanes {convention.lanes} passes vectors in registers that the compiler was not told "
        f"to use; add --cflags=-m{_wide_set(convention)}"
    )


def _compile(
    build: Build, symbol: str, options: Sequence[Prototype]
) -> tuple[bytes, Prototype | None]:
    """The library, and the first of the prototypes that the symbol has."""
    entry = prototypes.entry_source(symbol, options, cplusplus=build.cplusplus)
    convention = options[0].convention
    content, message = build.link(entry, *SHARED, *["-Wpsabi"] * (convention.lanes > 1))
    if content is None:
        raise _diagnose(build, symbol)
    found = prototypes.chosen(content, options)
    if found and convention.lanes > 1 and re.search(r"AVX\w* vector.*psabi", message):
        raise _needs_wide_registers(convention)
    return content, found


def _diagnose(build: Build, symbol: str) -> RunError | UsageError:
    """Why a build failed: the user's code alone does not compile, or it has no such function."""
    assert build.main
    Source.read(Path(build.main))  # Of UTF-16, a compiler only lists the stray bytes.
    content, message = build.link("extern int ulpcheck_nothing;\n", *SHARED, "-Wno-unused-function")
    if content is None:
        return compile_error(build.main, message)
    return undeclared(build.main.removeprefix("./"), symbol)


def undeclared(path: str, symbol: str) -> UsageError:
    text = Path(path).read_text(encoding="utf-8-sig", errors="replace")
    name = symbol.rpartition("::")[2]
    nearest = get_close_matches(name, sorted(set(re.findall(r"(\w+)\s*\(", text))))
    if name in nearest:
        hint = "If it is in a namespace, write NAMESPACE::NAME; if under an #if, see --cflags."
    else:
        hint = f"Did you mean {' or '.join(nearest)}?" if nearest else "Check the name."
    return UsageError(f"{path} declares no function {symbol}. {hint}")


def _wrong_prototype(build: Build, symbol: str, function: str, usual: Prototype) -> UsageError:
    others = prototypes.likely_mistakes(usual.convention)
    options = [p for other in others for p in prototypes.fitting(other, cplusplus=build.cplusplus)]
    found = None
    with suppress(RunError, UsageError):  # A template may not compile for another type.
        found = _compile(build, symbol, options)[1]
    if found is None:
        return prototypes.misfit(function, symbol, usual, f"{symbol} has another prototype", None)
    has = f"the source has `{found.shown(symbol)}`"
    return prototypes.misfit(function, symbol, usual, has, found.convention)


def offers(request: Request) -> Iterator[Offer]:
    build = Build.plan(request, request.target.removesuffix(":"))
    assert build.main
    done = build.run(*build.cflags, "-E", "-x", "c++" if build.cplusplus else "c", build.main)
    if done.returncode:
        raise compile_error(build.main, done.stderr)
    return of_symbols(request.target, defined_functions(own_text(done.stdout)))
