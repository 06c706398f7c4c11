"""`opencl:NAME` and `FILE.cl:SYMBOL`: OpenCL C's own functions and a user's, through pyopencl."""

import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ulpcheck.errors import RunError, UsageError
from ulpcheck.formats import F16, F32, F64, Bits, Format, find_format
from ulpcheck.language.compilers import split_words
from ulpcheck.storage import fingerprint
from ulpcheck.targets import shaders
from ulpcheck.targets.building import compile_error
from ulpcheck.targets.model import BlockMap, Request, Target
from ulpcheck.targets.naming import Implied
from ulpcheck.targets.offering import Offer
from ulpcheck.targets.predicates import read_as_c
from ulpcheck.targets.shaders import Device, Subject
from ulpcheck.targets.symbols import of_source_file
from ulpcheck.targets.unwritten import unwritten_bits

_LIBRARY = """
    acos acosh acospi asin asinh asinpi atan atan2 atanh atanpi cbrt ceil copysign cos cosh cospi
    erf erfc exp exp10 exp2 expm1 fabs fdim floor fma fmax fmin fmod frexp hypot ilogb ldexp lgamma
    log log10 log1p log2 logb modf nextafter pow remainder remquo rint round rsqrt sin sincos sinh
    sinpi sqrt tan tanh tanpi tgamma trunc
"""
_FAST_STEMS = "cos exp exp10 exp2 log log10 log2 recip rsqrt sin sqrt tan"
# These are in f32 alone. powr is pow only for x > 0, so it needs --function and a --range.
_FAST: dict[str, str | None] = {
    f"{prefix}_{stem}": function
    for prefix in ("half", "native")
    for stem, function in [
        *((s, s) for s in _FAST_STEMS.split()),
        ("divide", "div"),
        ("powr", None),
    ]
}
_OWN = {name: name for name in (*_LIBRARY.split(), *shaders.OPERATORS)} | {"powr": None} | _FAST

_INTEGERS = {"8": "char", "16": "short", "32": "int", "64": "long"}
_EXTENSIONS = {"half": "cl_khr_fp16", "double": "cl_khr_fp64"}
_KERNEL = "ulpcheck_map"
_GROUP = 64  # One size of work-group, since a driver may compile again for each.


def _pyopencl() -> Any:
    return shaders.import_extra("pyopencl", "opencl")


@cache
def _device(wanted: str | None) -> Device:
    cl = _pyopencl()
    try:
        found = [device for platform in cl.get_platforms() for device in platform.get_devices()]
    except cl.Error:
        found = []
    if not found:
        raise UsageError(
            "no OpenCL device was found; install your GPU's OpenCL driver, or one for the CPU, "
            "such as Debian's pocl-opencl-icd"
        )
    return shaders.choose_device(list(map(_described, found)), wanted)


def _described(device: Any) -> Device:
    floats: dict[Format, str] = {F16: "half", F32: "float", F64: "double"}
    types = {f: t for f, t in floats.items() if _EXTENSIONS.get(t, "") in device.extensions}
    integers = {
        find_format(letter + width): prefix + name
        for letter, prefix in (("i", ""), ("u", "u"))
        for width, name in _INTEGERS.items()
    }
    is_gpu = bool(device.type & _pyopencl().device_type.GPU)
    driver = f"{device.platform.name} {device.driver_version}"
    return Device(device.name.strip(), driver, is_gpu, {**types, **integers}, device)


def resolve(request: Request) -> Target:
    subject = shaders.subject_of(request, "opencl", _OWN)
    if not subject.path and subject.symbol in _FAST and subject.signature.args[0] != F32:
        raise UsageError(f"{subject.symbol} is in f32 alone; leave out --format")
    device = _device(request.device)
    types = shaders.types_of(subject.signature, device)
    options = tuple(split_words("--cflags", request.cflags))
    included = _included(subject.text, [Path(subject.path).parent, *_folders(options)])
    source = _heading(subject, types) + _kernel(subject, types)
    try:
        _program(request.device, source, options)
    except RunError as error:
        raise _diagnose(request, subject, types, options, str(error)) from None
    return Target(
        name=subject.name,
        function=subject.function,
        signature=subject.signature,
        backend="opencl",
        load=partial(_load, request.device, source, options, subject.function),
        identity=fingerprint(source, *options, *included, device.name, device.driver),
        libraries={
            "device": device.name,
            "driver": device.driver,
            "pyopencl": _pyopencl().VERSION_TEXT,
        },
        notes=(f"It ran on {device.name} ({device.driver}).",),
    )


def _folders(options: Sequence[str]) -> list[Path]:
    return [Path(name) for name in re.findall(r"^-I\n?(.+)", "\n".join(options), re.MULTILINE)]


def _included(text: str, folders: Sequence[Path]) -> list[str]:
    """The text of each header that `text` may include, at any depth."""
    headers: dict[Path, str] = {}
    pending = [(text, folders[0])]
    while pending:
        text, beside = pending.pop()
        for name in re.findall(r'#\s*include\s*["<](.+?)[">]', text):
            for path in ((folder / name).resolve() for folder in (beside, *folders)):
                if path.is_file() and path not in headers:
                    headers[path] = shaders.read_source(str(path))
                    pending.append((headers[path], path.parent))
    return list(headers.values())


def _heading(subject: Subject, types: Sequence[str]) -> str:
    """The extensions that the types need, and the user's text under its own line numbers."""
    needed = sorted({_EXTENSIONS[name] for name in types if name in _EXTENSIONS})
    lines = [f"#pragma OPENCL EXTENSION {name} : enable" for name in needed]
    name = re.sub(r"[^\w./ -]", "_", subject.path)

    def in_full(include: re.Match[str]) -> str:
        """A driver has no path to start from, and may split an -I at its spaces."""
        header = Path(subject.path).absolute().parent / include[1]
        return f'#include "{header}"' if header.is_file() else include[0]

    text = re.sub(r'#[ \t]*include[ \t]*"(.+?)"', in_full, subject.text)
    return "\n".join([*lines, f'#line 1 "{name}"', text, '\n#line 1 "ulpcheck"\n'])


def _prototype(subject: Subject, types: Sequence[str]) -> str:
    arity = len(subject.signature.args)
    parameters = [*types[:arity], *(f"{name} *" for name in types[arity + 1 :])]
    return f"{types[arity]} {subject.symbol}({', '.join(parameters)})"


def _declared(result: str, kind: str, fmt: Format) -> str:
    return f"{kind} {result} = as_{kind}((u{_INTEGERS[str(fmt.width)]}){unwritten_bits(fmt):#x});"


def _kernel(subject: Subject, types: Sequence[str]) -> str:
    arity = len(subject.signature.args)
    columns = [f"__global {name} *ulpcheck_{n}" for n, name in enumerate(types)]
    args = [f"ulpcheck_{n}[ulpcheck_i]" for n in range(arity)]
    results = {n: f"ulpcheck_result{n}" for n in range(arity, len(types))}
    # C would convert to other types in silence. Declared again, such a function is refused.
    overloadable = "__attribute__((overloadable)) " * bool(
        re.search(rf"overloadable[^;{{}}]*\b{re.escape(subject.symbol)}\b", subject.text)
    )
    lines = [
        f"{overloadable}{_prototype(subject, types)};" * bool(subject.path),
        f"__kernel void {_KERNEL}(uint ulpcheck_count, {', '.join(columns)}) {{",
        "size_t ulpcheck_i = get_global_id(0);",
        "if (ulpcheck_i >= ulpcheck_count) return;",
        *(_declared(name, types[n], subject.formats[n]) for n, name in results.items()),
        shaders.call_text(subject, args, list(results.values()), shaders.OPERATORS),
        *(f"ulpcheck_{n}[ulpcheck_i] = {name};" for n, name in results.items()),
        "}\n",
    ]
    return "\n".join(lines)


@cache
def _program(wanted: str | None, source: str, options: tuple[str, ...]) -> Any:
    cl, device = _pyopencl(), _device(wanted).handle
    try:
        with warnings.catch_warnings(action="ignore"):  # A compiler's remarks are no failure.
            return cl.Program(cl.Context([device]), source).build(list(options), cache_dir=False)
    except cl.Error as error:
        log = re.search(r"Build on <.*?>:\s*(.*?)\s*\(options:", str(error), re.DOTALL)
        raise RunError(log[1] if log and log[1] else str(error)) from None


def _diagnose(
    request: Request, subject: Subject, types: Sequence[str], options: tuple[str, ...], message: str
) -> RunError | UsageError:
    """Why a build failed: the options, the user's text alone, or the call."""

    def builds(text: str) -> bool:
        try:
            _program(request.device, f"{text}__kernel void {_KERNEL}(void) {{}}\n", options)
        except RunError:
            return False
        return True

    if request.cflags and not builds(""):
        return UsageError(f"the driver refuses --cflags {request.cflags!r}: {message}")
    if not subject.path:
        return UsageError(
            f"the driver cannot build {subject.name} in {subject.signature}: {message}"
        )
    if builds(_heading(subject, types)):
        return shaders.misfit(subject, _prototype(subject, types), message)
    return compile_error(subject.path, message)


def _load(wanted: str | None, source: str, options: tuple[str, ...], function: str) -> BlockMap:
    cl, program = _pyopencl(), _program(wanted, source, options)
    context = program.context
    queue, kernel = cl.CommandQueue(context), cl.Kernel(program, _KERNEL)
    most = kernel.get_work_group_info(cl.kernel_work_group_info.WORK_GROUP_SIZE, queue.device)
    group = min(_GROUP, most)
    buffers: list[Any] = []

    def dispatch(args: list[Bits], results: list[Bits]) -> None:
        count = len(args[0])
        if not buffers:
            sizes = (shaders.MOST_AT_ONCE * column.itemsize for column in (*args, *results))
            buffers.extend(cl.Buffer(context, cl.mem_flags.READ_WRITE, size) for size in sizes)
        for buffer, column in zip(buffers, args, strict=False):
            cl.enqueue_copy(queue, buffer, column)
        kernel.set_args(np.uint32(count), *buffers)
        cl.enqueue_nd_range_kernel(queue, kernel, (-(-count // group) * group,), (group,)).wait()
        for buffer, column in zip(buffers[len(args) :], results, strict=True):
            cl.enqueue_copy(queue, column, buffer)

    return read_as_c(function, shaders.in_parts(dispatch))


def offers(request: Request) -> Iterator[Offer]:
    device = _device(request.device)
    if request.target.lower() != "opencl:":
        yield from of_source_file(request.target)
        return
    formats = tuple(fmt.name for fmt in (F16, F32, F64) if fmt in device.types)
    for name, function in _OWN.items():
        offer = Offer.of(f"opencl:{name}", Implied(function, "f32" * (name in _FAST)), formats)
        # OpenCL lets these flush subnormals on every device.
        yield replace(offer, flags={"ftz": True}) if name.startswith("half_") else offer
