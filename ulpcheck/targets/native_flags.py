"""The floating-point exceptions of machine code, which is called once for each input."""

import ctypes
import math
import platform
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ulpcheck.float_environment import LIBM, restoring_defaults
from ulpcheck.formats import Bits, Signature
from ulpcheck.language import Routine, array_kernel
from ulpcheck.language.c_build import build_library
from ulpcheck.language.c_text import CText
from ulpcheck.language.program import translate
from ulpcheck.language.subroutines import Subroutine
from ulpcheck.targets.calling import (
    Convention,
    MachineCode,
    loop_source,
    rows_source,
)
from ulpcheck.targets.fences import FencedArrays, marked_formats, overrun
from ulpcheck.targets.fenv import Isolated
from ulpcheck.targets.loops import compile_loop
from ulpcheck.targets.unwritten import unwritten_bits

# Our own numbering; that of <fenv.h> differs from one processor to the next.
INVALID, DIVIDE_BY_ZERO, OVERFLOW, UNDERFLOW = 1, 2, 4, 8

ROW = 64  # Items of an array routine's row: whole vectors of any format, and aligned.
_ITEMS = 1 << 15  # Of each array, for one run of a loop.
_STORE_FLAGS = (
    "%byte = trunc i32 %flags to i8",
    "%place = getelementptr i8, i8* %seen, i64 %i",
    "store i8 %byte, i8* %place",
    "%any = icmp ne i32 %flags, 0",
    "br i1 %any, label %clear, label %step",
    "clear:",
)


def _watch_by_library(mask: int) -> tuple[str, ...]:
    test, clear = (
        f"call i32 inttoptr (i64 {ctypes.cast(entry, ctypes.c_void_p).value} to i32 (i32)*)"
        for entry in (LIBM.fetestexcept, LIBM.feclearexcept)
    )
    return (f"%flags = {test}(i32 {mask})", *_STORE_FLAGS, f"{clear}(i32 {mask})")


def _watch_on_x86(mask: int) -> tuple[str, ...]:
    """feclearexcept rewrites the whole x87 environment, and takes five times as long as this.

    The word lies below the stack pointer, which is free between two calls.
    """
    word = "-8(%rsp)"
    read = f"stmxcsr {word}; fnstsw %ax; or {word}, %eax; and $${mask}, %eax"
    clear = (
        f"fnstsw %ax; test $${mask}, %al; jz 1f; fnclex; 1: andl $${~mask}, {word}; ldmxcsr {word}"
    )
    return (
        f'%flags = call i32 asm sideeffect "{read}", "={{eax}},~{{flags}},~{{memory}}"()',
        *_STORE_FLAGS,
        f'call void asm sideeffect "{clear}", "~{{eax}},~{{flags}},~{{memory}}"()',
    )


_WATCHES = {"x86_64": _watch_on_x86}


@cache
def _flag_constants() -> dict[int, int]:
    """FE_INVALID and the rest, each found by an operation that raises it."""
    log = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(("log", LIBM))
    endless, large, small = math.inf, sys.float_info.max, sys.float_info.min

    def raised_by(operation: Any) -> int:
        with restoring_defaults():
            operation()
            return int(LIBM.fetestexcept(0xFF))

    inexact = raised_by(lambda: large + small)
    operations = {
        INVALID: lambda: endless - endless,
        DIVIDE_BY_ZERO: lambda: log(0.0),
        OVERFLOW: lambda: large * large,
        UNDERFLOW: lambda: small * small,
    }
    return {flag: raised_by(operation) & ~inexact for flag, operation in operations.items()}


def compile_with_flags(routine: Routine, signature: Signature, hardware: str) -> MachineCode:
    """A routine of the language, built to raise the flags of just the operations that it runs."""
    inner: Any = array_kernel(routine)

    def apply(inputs: Any, outputs: Any, count: Any) -> None:
        inner(count, inputs, outputs)

    kernel = Subroutine(apply)
    kernel.parameters = {name: inner.parameters[name] for name in ("inputs", "outputs", "count")}
    program = translate([kernel], {"hardware": hardware, "speculate": "no"})
    strict = ("-ftrapping-math", "-fno-tree-vectorize")
    library = build_library(CText(program).text(guarded=False), True, strict)
    entry = ctypes.CDLL(str(library))[program.entries[0].name]
    address = ctypes.cast(entry, ctypes.c_void_p).value
    assert address is not None
    return MachineCode(address, Convention(signature, array=True))


class OneByOne:
    """Each call gets one input, in every lane of a vector or `length` times in an array."""

    def __init__(self, code: MachineCode, routine: Isolated, length: int = ROW) -> None:
        self._code, self._routine, self._length = code, routine, length
        convention, signature = code.convention, code.convention.signature
        self._pitch = ROW if convention.array else convention.lanes
        self._fenced = FencedArrays(signature)
        constants = _flag_constants()
        self._mask = sum(constants.values())
        self._renumbered = np.array(
            [sum(ours for ours, bit in constants.items() if raw & bit) for raw in range(256)],
            np.uint8,
        )
        watch = _WATCHES.get(platform.machine(), _watch_by_library)(self._mask)
        source = (
            rows_source(signature, watch) if convention.array else loop_source(convention, watch)
        )
        self._sizes = (self._pitch, length) if convention.array else ()
        arrays = len(signature.args) + len(signature.results)
        words = [ctypes.c_size_t] * (3 + arrays + len(self._sizes))
        self._loop = ctypes.CFUNCTYPE(None, *words)(compile_loop(source, convention.lanes > 1))

    def __call__(self, args: Sequence[Bits]) -> tuple[list[Bits], NDArray[np.uint8]]:
        """The results, and the flags that each input raised."""
        count = len(args[0])
        convention = self._code.convention
        results = [np.empty(count, fmt.dtype) for fmt in convention.signature.results]
        seen = np.empty(count, np.uint8)
        inputs, outputs = (
            [array.reshape(-1, self._pitch) for array in arrays]
            for arrays in self._fenced.arrays(min(count, _ITEMS // self._pitch) * self._pitch)
        )
        addresses = [rows.ctypes.data for rows in (*inputs, *outputs)]
        # What follows a short array is the rest of its row, which is marked as a margin is.
        pairs = zip((*inputs, *outputs), marked_formats(convention.signature), strict=True)
        unused = [(rows[:, self._length :], mark) for rows, (_, mark) in pairs if convention.array]
        for margin, mark in unused:
            margin.view(np.uint8).fill(mark)
        for part in self._parts(count):
            size = part.stop - part.start
            for rows, column in zip(inputs, args, strict=True):
                rows[:size, : self._length] = column[part, None]
            for rows, fmt in zip(outputs, convention.signature.results, strict=True):
                rows[:size, 0] = unwritten_bits(fmt)
            with self._routine.environment():
                LIBM.feclearexcept(self._mask)
                self._loop(
                    self._code.address, size, *addresses, *self._sizes, seen[part].ctypes.data
                )
            for result, rows in zip(results, outputs, strict=True):
                result[part] = rows[:size, 0]
        if any((margin.view(np.uint8) != mark).any() for margin, mark in unused):
            raise overrun("past the end", self._length)
        self._fenced.check()
        return results, self._renumbered[seen]

    def _parts(self, count: int) -> Iterator[slice]:
        step = _ITEMS // self._pitch
        return (slice(first, min(first + step, count)) for first in range(0, count, step))

    def together(self, args: Sequence[Bits]) -> int:
        """The flags that some of these inputs raise. It costs no more than running them."""
        spare = -len(args[0]) % self._length if self._code.convention.array else 0
        if spare:
            args = [np.pad(column, (0, spare), "edge") for column in args]
        formats = self._code.convention.signature.results
        results = [np.empty(len(args[0]), fmt.dtype) for fmt in formats]
        with self._routine.environment():
            LIBM.feclearexcept(self._mask)
            self._code(0, args, results)
            raw = LIBM.fetestexcept(self._mask)
        return int(self._renumbered[raw])
