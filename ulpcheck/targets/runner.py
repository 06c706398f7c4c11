"""`--runner`: a compiled routine as a filter, which an emulator or a board can run."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ulpcheck.errors import CannotStart, RunError
from ulpcheck.formats import Bits
from ulpcheck.identity import file_hash
from ulpcheck.storage import cached_file, fingerprint
from ulpcheck.targets import abi, elf, prototypes
from ulpcheck.targets.building import Build
from ulpcheck.targets.calling import C_FLOATS, Convention
from ulpcheck.targets.filters import Command, Filter
from ulpcheck.targets.model import BlockMap, Request, Target
from ulpcheck.targets.predicates import read_as_c
from ulpcheck.targets.program import command_identity, command_words
from ulpcheck.targets.unwritten import UNWRITTEN_BYTE

_X86_SETS = {256: "avx", 512: "avx512f"}


def needs_runner(path: str, processor: str) -> CannotStart:
    return CannotStart(
        f"{path} is machine code for {processor}, which this processor cannot run; give "
        f"--cc {processor}-linux-gnu-gcc --runner qemu-{processor}, or a board's runner"
    )


@dataclass(frozen=True)
class _Program:
    content: bytes
    runner: Command
    rounding: str

    def filter(self, mode: str, length: int = 0) -> Filter:
        path = cached_file("targets", f"{fingerprint(self.content)}.exe", lambda: self.content)
        path.chmod(0o755)
        words = (*self.runner.words, str(path), self.rounding, mode, str(length))
        return Filter(replace(self.runner, words=words))


class Driven:
    """A `BlockMap` whose routine runs in the driver, and which tells how it is called."""

    def __init__(self, program: _Program, convention: Convention) -> None:
        self.program, self.convention = program, convention
        self._filter = program.filter("s")

    def __call__(self, start: int, args: Sequence[Bits], results: Sequence[Bits]) -> None:
        self._filter(start, args, results)


class DrivenOneByOne:
    """As `OneByOne`, in the driver."""

    def __init__(self, code: Driven, length: int) -> None:
        self._filter = code.program.filter("o", length)
        self._formats = code.convention.signature.results

    def __call__(self, args: Sequence[Bits]) -> tuple[list[Bits], NDArray[np.uint8]]:
        results = [np.empty(len(args[0]), fmt.dtype) for fmt in self._formats]
        flags = np.empty(len(args[0]), np.uint8)
        self._filter(0, args, [*results, flags])
        return results, flags

    def together(self, args: Sequence[Bits]) -> int:
        """Every flag may have been raised: a second process would cost more than it saves."""
        return 0xF


def driven_target(
    request: Request,
    function: str,
    convention: Convention,
    build: Build,
    entry: str,
    made_of: bytes,
    notes: Sequence[str] = (),
) -> Target:
    """`entry` follows the build's main file, and defines `ENTRY`. `made_of` is its machine code."""
    runner = command_words("--runner", request.runner) if request.runner else ()
    flags = ("-Wl,--wrap=main", "-no-pie", "-ldl")
    content, message = build.link(entry, *flags, extra=[driver_source(convention)])
    if content is None:
        raise RunError(
            f"{request.target} could not be linked into a program. Add what it lacks with "
            f"--source or --cflags. The linker said:\n{message.strip()[:2000]}"
        )
    processor = elf.foreign_processor(content)
    if (wanted := elf.foreign_processor(made_of) or processor) and not (runner and processor):
        raise needs_runner(request.target, wanted)
    libm = Path(build.run("-print-file-name=libm.so.6").stdout.strip()).resolve()
    # qemu looks for the loader and the libraries of the other processor under this folder.
    prefix = {"QEMU_LD_PREFIX": str(libm.parents[1])} if processor and libm.is_file() else {}
    program = _Program(content, Command(runner, request.hang_seconds, prefix), request.rounding)
    found = _described(program, convention)
    libraries = {**build.versions(), **found, **({"runner": shlex.join(runner)} if runner else {})}
    symbol = request.target.rpartition(":")[2]
    parts = (command_identity(runner) if runner else "", file_hash(libm) if prefix else "")
    return Target(
        name=request.target,
        function=function,
        signature=convention.signature,
        backend="c",
        load=partial(_load, program, function, convention),
        identity=fingerprint(made_of, symbol, *parts, repr((convention, found))),
        libraries=libraries,
        notes=tuple(notes),
        native=True,
        is_program=True,
    )


def _described(program: _Program, convention: Convention) -> dict[str, str]:
    """What the driver says of the machine that it runs on. This also shows that it runs."""
    text = np.zeros(64, np.uint8)
    if fault := program.filter("d").attempt([text[:0]], [text], program.runner.timeout):
        runner = shlex.join(program.runner.words)
        raise RunError(
            f"before any call of the routine, `{runner} PROGRAM ARGS...` {fault.what}. It must run "
            f"that program with its own stdin and stdout{fault.stderr}"
        )
    lanes, *libc = text.tobytes().rstrip(b"\0").decode(errors="replace").split()
    found = {libc[0]: libc[1]} if len(libc) == 2 else {}
    return found | ({"lanes": lanes} if convention.scalable else {})


def _load(program: _Program, function: str, convention: Convention) -> BlockMap:
    return read_as_c(function, Driven(program, convention))


def driver_source(convention: Convention) -> str:
    formats, arity = convention.formats, len(convention.signature.args)
    widths = [fmt.dtype.itemsize for fmt in formats]
    lanes, is_ready, lines = str(convention.lanes), "1", []
    if convention.scalable:
        lanes = f"(svcntb() / {widths[0]})"
        lines += ["#ifndef __ARM_FEATURE_SVE", '#pragma GCC target("+sve")', "#endif"]
        lines += ["#include <arm_sve.h>", "#include <sys/prctl.h>"]
        if convention.lanes > 1:
            size = convention.lanes * widths[0]
            is_ready = f"(prctl(PR_SVE_SET_VL, {size}) & PR_SVE_VL_LEN_MASK) == {size}"
    wide = _X86_SETS.get(abi.vector_bits(convention.signature, convention.lanes))
    lines += [
        "#include <stddef.h>",
        prototypes.PREAMBLE,
        f"#define ARGUMENTS {arity}",
        f"#define COLUMNS {len(formats)}",
        f"#define WIDTHS {', '.join(map(str, widths))}",
        f"#define LANES {lanes}",
        f"#define IS_ARRAY {int(convention.array)}",
        f"#define UNWRITTEN {UNWRITTEN_BYTE}",
        f"static int prepare(void) {{ return {is_ready}; }}",
        *(["#ifdef __x86_64__", f'__attribute__((target("{wide}")))', "#endif"] if wide else []),
        "static void apply(void *routine, unsigned char **columns, size_t count) {",
        _calls(convention, widths),
        "}",
        Path(__file__).with_name("driver.c").read_text(encoding="utf-8"),
    ]
    return "\n".join(["#define _POSIX_C_SOURCE 200809L", "#define _DEFAULT_SOURCE 1", *lines])


def _calls(convention: Convention, widths: Sequence[int]) -> str:
    """C that applies `routine` to `count` items of the columns."""
    if convention.array:
        pointers = "".join(f"columns[{n}], " for n in range(len(widths)))
        return f"((void (*)({'void *, ' * len(widths)}size_t))routine)({pointers}count);"
    if convention.whole:
        return _complex_calls(convention)
    # bfloat16 travels in the same registers as half, which more compilers have.
    spelt = (prototypes.spell(fmt, convention, "long long") for fmt in convention.formats)
    kinds = [re.sub("__bf16", "_Float16", kind).replace("svbfloat", "svfloat") for kind in spelt]
    places = [f"({kind} *)(columns[{n}] + i * {widths[n]})" for n, kind in enumerate(kinds)]
    arity, first = len(convention.signature.args), convention.returns_first
    types = [*kinds[:arity], *["void *"] * (len(kinds) - arity - first)]
    values = [*(f"*{place}" for place in places[:arity]), *places[arity + first :]]
    if convention.scalable:  # The predicate has a register of its own, so any routine may get it.
        types.append("svbool_t")
        values.append(f"svwhilelt_b{8 * widths[0]}_u64(i, count)")
    returned, store = (kinds[arity], f"*{places[arity]} = ") if first else ("void", "")
    call = f"(({returned} (*)({', '.join(types)}))routine)({', '.join(values)})"
    return f"size_t i; for (i = 0; i < count; i += LANES) {store}{call};"


def _complex_calls(convention: Convention) -> str:
    part, arity = C_FLOATS[convention.formats[0]], len(convention.signature.args)
    joins_args, joins_results = convention.joins
    cells = [f"(({part} *)columns[{n}])[i]" for n in range(len(convention.formats))]
    kind, mark = f"{part} _Complex", "&" * (convention.whole == "reference")
    types, values, lines = [part] * arity, cells[:arity], [f"{kind} z[{arity}];"]
    if joins_args:
        types = ["void *" if mark else kind] * (arity // 2)
        values = [f"{mark}z[{n}]" for n in range(arity // 2)]
        lines += [f"(({part} *)z)[{n}] = {cells[n]};" for n in range(arity)]
    returned = kind if joins_results else part
    lines.append(f"z[0] = (({returned} (*)({', '.join(types)}))routine)({', '.join(values)});")
    lines += [f"{cell} = (({part} *)z)[{n}];" for n, cell in enumerate(cells[arity:])]
    return f"size_t i; for (i = 0; i < count; i++) {{ {' '.join(lines)} }}"
