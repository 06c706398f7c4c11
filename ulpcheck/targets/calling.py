"""Calling machine code on blocks of inputs, through a loop over its address.

The loop sees only a pointer, so nothing can be folded, inlined or replaced by a vector version.
"""

import ctypes
import platform
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ulpcheck.errors import UsageError
from ulpcheck.formats import BF16, F16, F32, F64, F80, F128, TF32, Bits, Format, Signature
from ulpcheck.functions import Function
from ulpcheck.functions.complex_arithmetic import OPERATORS
from ulpcheck.language import backends
from ulpcheck.targets.fences import FencedArrays
from ulpcheck.targets.loops import cached_loop
from ulpcheck.targets.model import BlockMap
from ulpcheck.targets.unwritten import UNWRITTEN_BYTE

C_FLOATS: dict[Format, str] = {
    F16: "_Float16",
    BF16: "__bf16",
    TF32: "float",
    F32: "float",
    F64: "double",
    F80: "long double",
    F128: "_Float128",
}
# bfloat16 travels in the same registers as half, and the loop only moves bits.
_FLOAT_TYPES = {16: "half", 32: "float", 64: "double", 80: "x86_fp80", 128: "fp128"}
_KNOWN_COMPLEX_ABIS = ("x86_64", "amd64", "aarch64", "arm64")


@dataclass(frozen=True)
class Convention:
    """How a routine takes its arguments and gives its results."""

    signature: Signature
    lanes: int = 1
    returns_first: bool = True  # Other results are written through pointers after the arguments.
    as_bits: tuple[Format, ...] = ()  # Floats that C has, but that travel as unsigned integers.
    array: bool = False  # void f(const T *arguments..., T *results..., size_t count)
    scalable: bool = False  # In SVE's vectors, with or without a last, predicate argument.
    # Whether its arguments, and its results, are the parts of values that C has a complex type for,
    pairs: tuple[bool, bool] = (False, False)
    whole: Literal["", "value", "reference"] = ""  # and how such a value is passed, if in one.

    @property
    def formats(self) -> tuple[Format, ...]:
        return (*self.signature.args, *self.signature.results)

    def is_float(self, fmt: Format) -> bool:
        """Whether a format travels as one of C's floats. Any other does as an integer."""
        return fmt in C_FLOATS and fmt not in self.as_bits

    @property
    def joins(self) -> tuple[bool, bool]:
        """Whether the arguments, and the results, travel as complex values."""
        return self.pairs if self.whole else (False, False)

    def for_complex(self, function: Function) -> "Convention":
        """The same, with the function's complex values as C's, if C has such a type."""
        pairs = function.takes_complex, function.is_complex
        is_returned = function.is_complex or len(self.signature.results) == 1
        is_scalar = self.lanes == 1 and not (self.array or self.scalable or self.as_bits)
        if not (any(pairs) and is_returned and is_scalar and set(self.formats) in ({F32}, {F64})):
            return self
        return replace(self, pairs=pairs, whole="" if function.name in OPERATORS else "value")

    def with_bits(self, *widths: int) -> "Convention":
        """The same, with the floats of these widths as integers."""
        chosen = (fmt for fmt in C_FLOATS if fmt in self.formats and fmt.width in widths)
        return replace(self, as_bits=tuple(chosen))


class MachineCode:
    """A `BlockMap` over blocks of any length, which also tells how its routine is called."""

    def __init__(self, address: int, convention: Convention) -> None:
        self.address, self.convention = address, convention
        self._run = (_array_map if convention.array else _looped_map)(address, convention)

    def __call__(self, start: int, args: Sequence[Bits], results: Sequence[Bits]) -> None:
        self._run(start, args, results)


def _looped_map(address: int, convention: Convention) -> BlockMap:
    signature, lanes = convention.signature, convention.lanes
    pointers = [ctypes.c_void_p] * (len(signature.args) + len(signature.results))
    prototype = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, *pointers)
    loop = prototype(cached_loop(loop_source(convention), wide=lanes > 1))

    def run(start: int, args: Sequence[Bits], results: Sequence[Bits]) -> None:
        vectors, spare = divmod(len(args[0]), lanes)
        if vectors:
            loop(address, vectors, *map(backends.address, (*args, *results)))
        if spare:
            # Idle lanes repeat the last input, so they bring in no value of their own.
            padded = [np.pad(array[-spare:], (0, lanes - spare), "edge") for array in args]
            answers = [np.zeros(lanes, array.dtype) for array in results]
            run(start, padded, answers)
            for result, answer in zip(results, answers, strict=True):
                result[-spare:] = answer[:spare]

    return run


def _array_map(address: int, convention: Convention) -> BlockMap:
    """The routine works on aligned copies, so it cannot change the arguments."""
    signature = convention.signature
    pointers = [ctypes.c_void_p] * (len(signature.args) + len(signature.results))
    routine = ctypes.CFUNCTYPE(None, *pointers, ctypes.c_size_t)(address)
    fenced = FencedArrays(signature)

    def run(start: int, args: Sequence[Bits], results: Sequence[Bits]) -> None:
        count = len(args[0])
        inputs, outputs = fenced.arrays(count)
        for copy, original in zip(inputs, args, strict=True):
            copy[:] = original
        for output in outputs:
            output.view(np.uint8).fill(UNWRITTEN_BYTE)
        routine(*[array.ctypes.data for array in (*inputs, *outputs)], count)
        fenced.check()
        for result, output in zip(results, outputs, strict=True):
            result[:] = output

    return run


def _llvm_type(fmt: Format, convention: Convention) -> str:
    scalar = _FLOAT_TYPES[fmt.width] if convention.is_float(fmt) else f"i{8 * fmt.dtype.itemsize}"
    return scalar if convention.lanes == 1 else f"<{convention.lanes} x {scalar}>"


def loop_source(convention: Convention, watch: Sequence[str] = ()) -> str:
    """LLVM IR for `loop(routine, count, arguments..., results...)`, with a count of 1 or more.

    The lines of `watch` follow each call, and get a last parameter of their own.
    """
    if convention.whole:
        return _complex_loop_source(convention, watch)
    signature = convention.signature
    kinds = [_llvm_type(fmt, convention) for fmt in (*signature.args, *signature.results)]
    first = len(signature.args)
    before, after, parameters = [], [], []
    for n, kind in enumerate(kinds):
        before.append(f"%at{n} = getelementptr {kind}, {kind}* %array{n}, i64 %i")
        if n < first:
            before.append(f"%value{n} = load {kind}, {kind}* %at{n}, align 1")
            sign = "sign" if getattr(signature.args[n], "signed", False) else "zero"
            extend = f" {sign}ext" if kind in ("i8", "i16") else ""
            parameters.append((kind, f"{extend} %value{n}"))
        elif n == first and convention.returns_first:
            after.append(f"store {kind} %returned, {kind}* %at{n}, align 1")
        else:
            # Through a slot, since a vector routine may need its pointer to be aligned.
            size = convention.lanes * convention.formats[n].dtype.itemsize
            octets, filling = f"<{size} x i8>", ", ".join([f"i8 {UNWRITTEN_BYTE}"] * size)
            before.append(f"%octets{n} = bitcast {kind}* %slot{n} to {octets}*")
            before.append(f"store {octets} <{filling}>, {octets}* %octets{n}, align 1")
            parameters.append((f"{kind}*", f" %slot{n}"))
            after.append(f"%value{n} = load {kind}, {kind}* %slot{n}")
            after.append(f"store {kind} %value{n}, {kind}* %at{n}, align 1")
    returned = kinds[first] if convention.returns_first else "void"
    pointer = f"{returned} ({', '.join(kind for kind, _ in parameters)})*"
    arrays = ", ".join(f"{kind}* %array{n}" for n, kind in enumerate(kinds))
    call = f"call {returned} %routine({', '.join(map(''.join, parameters))})"
    slots = [f"%slot{n} = alloca {kinds[n]}" for n in range(first, len(kinds))]
    body = [*before, f"%returned = {call}" if convention.returns_first else call, *after]
    return _repeated(f"{pointer} %routine, i64 %count, {arrays}", slots, body, watch)


def _complex_loop_source(convention: Convention, watch: Sequence[str]) -> str:
    """C's complex types and std::complex travel alike: as two floats, each in its own register.

    But x86-64 packs two f32 into one register.
    """
    if platform.machine().lower() not in _KNOWN_COMPLEX_ABIS:
        raise UsageError(
            f"ulpcheck cannot pass complex values on {platform.machine()}; add --runner env"
        )
    kind, count = _llvm_type(convention.formats[0], convention), len(convention.formats)
    first, (joins_args, joins_results) = len(convention.signature.args), convention.joins
    is_packed = kind == "float" and platform.machine().lower() in ("x86_64", "amd64")
    vector = f"<2 x {kind}>"
    body = [f"%at{n} = getelementptr {kind}, {kind}* %array{n}, i64 %i" for n in range(count)]
    body += [f"%value{n} = load {kind}, {kind}* %at{n}, align 1" for n in range(first)]
    slots, parameters = [], [(kind, f"%value{n}") for n in range(first)]
    if joins_args and (is_packed or convention.whole == "reference"):
        parameters = []
        for n in range(0, first, 2):
            body.append(f"%half{n} = insertelement {vector} undef, {kind} %value{n}, i32 0")
            body.append(f"%pair{n} = insertelement {vector} %half{n}, {kind} %value{n + 1}, i32 1")
            if convention.whole == "reference":
                slots.append(f"%slot{n} = alloca {vector}")
                body.append(f"store {vector} %pair{n}, {vector}* %slot{n}")
                parameters.append((f"{vector}*", f"%slot{n}"))
            else:
                parameters.append((vector, f"%pair{n}"))
    returned = kind if not joins_results else vector if is_packed else f"{{{kind}, {kind}}}"
    body.append(f"%returned = call {returned} %routine({', '.join(map(' '.join, parameters))})")
    for part, n in enumerate(range(first, count)):
        if joins_results:
            take, place = ("extractelement", "i32 ") if is_packed else ("extractvalue", "")
            body.append(f"%value{n} = {take} {returned} %returned, {place}{part}")
        value = f"%value{n}" if joins_results else "%returned"
        body.append(f"store {kind} {value}, {kind}* %at{n}, align 1")
    pointer = f"{returned} ({', '.join(each for each, _ in parameters)})*"
    arrays = ", ".join(f"{kind}* %array{n}" for n in range(count))
    return _repeated(f"{pointer} %routine, i64 %count, {arrays}", slots, body, watch)


def rows_source(signature: Signature, watch: Sequence[str] = ()) -> str:
    """The same for an array routine, which is called once for each row of some matrices.

    `pitch` and `length` follow the arrays: the items from row to row, and those of each call.
    """
    kinds = [f"i{8 * fmt.dtype.itemsize}" for fmt in (*signature.args, *signature.results)]
    pointer = f"void ({''.join(f'{kind}*, ' for kind in kinds)}i64)*"
    arrays, rows = (
        "".join(f"{kind}* %{name}{n}, " for n, kind in enumerate(kinds)) for name in ("array", "at")
    )
    body = ["%first = mul i64 %i, %pitch"]
    body += [f"%at{n} = getelementptr {k}, {k}* %array{n}, i64 %first" for n, k in enumerate(kinds)]
    body.append(f"call void %routine({rows}i64 %length)")
    parameters = f"{pointer} %routine, i64 %count, {arrays}i64 %pitch, i64 %length"
    return _repeated(parameters, [], body, watch)


def _repeated(parameters: str, entry: list[str], body: list[str], watch: Sequence[str]) -> str:
    return "\n".join(
        [
            f"define void @loop({parameters}{', i8* %seen' if watch else ''}) {{",
            "entry:",
            *entry,
            "br label %body",
            "body:",
            "%i = phi i64 [0, %entry], [%next, %step]",
            *body,
            *watch,
            "br label %step",
            "step:",
            "%next = add i64 %i, 1",
            "%more = icmp ult i64 %next, %count",
            "br i1 %more, label %body, label %done",
            "done:",
            "ret void",
            "}",
        ]
    )


def returns_first(function: str) -> bool:
    """C's custom: modf and frexp return their first result, while sincos returns nothing."""
    return not function.startswith("sincos")
