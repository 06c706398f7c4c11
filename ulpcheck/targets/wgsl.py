"""`wgsl:NAME` and `FILE.wgsl:SYMBOL`: WGSL's own functions and a user's, through wgpu."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from ulpcheck.errors import RunError, UsageError
from ulpcheck.formats import F16, F32, Bits, find_format, show_decimal
from ulpcheck.storage import fingerprint
from ulpcheck.targets import abi, shaders
from ulpcheck.targets.building import compile_error
from ulpcheck.targets.model import BlockMap, Request, Target
from ulpcheck.targets.naming import Implied
from ulpcheck.targets.offering import Offer
from ulpcheck.targets.shaders import Device, Subject
from ulpcheck.targets.unwritten import unwritten_bits

_LIBRARY = """
    acos acosh asin asinh atan atan2 atanh ceil cos cosh exp exp2 floor fma frexp ldexp log log2
    modf pow sin sinh sqrt tan tanh trunc
"""
_OWN = {name: name for name in (*_LIBRARY.split(), *shaders.OPERATORS)} | {
    "abs": "fabs",
    "inverseSqrt": "rsqrt",
    "max": "fmax",
    "min": "fmin",
    "rem": "fmod",
    "round": "roundeven",
}
_MEMBERS = {"frexp": ("fract", "exp"), "modf": ("fract", "whole")}  # These return a structure.
_HALF = "shader-f16"
_ENTRY = "ulpcheck_map"
_GROUP = 64


@cache
def _wgpu() -> Any:
    wgpu = shaders.import_extra("wgpu", "wgsl")
    # Vulkan, Metal and Direct3D 12. OpenGL would list each device again, and has no f16.
    extras = shaders.import_extra("wgpu.backends.wgpu_native.extras", "wgsl")
    extras.set_instance_extras(backends=["Primary"])
    return wgpu


@cache
def _device(wanted: str | None) -> Device:
    if not (adapters := _wgpu().gpu.enumerate_adapters_sync()):
        raise UsageError(
            "wgpu found no device; install your GPU's Vulkan driver, or one for the CPU, such as "
            "Debian's mesa-vulkan-drivers"
        )
    return shaders.choose_device(list(map(_described, adapters)), wanted)


def _described(adapter: Any) -> Device:
    info = adapter.info
    names = [*["f16"] * (_HALF in adapter.features), "f32", "i32", "u32"]
    driver = f"{info['backend_type']}, {info['description'] or info['vendor']}"
    types = {find_format(name): name for name in names}
    return Device(info["device"], driver, info["adapter_type"] != "CPU", types, adapter)


@cache
def _opened(wanted: str | None) -> Any:
    adapter = _device(wanted).handle
    return adapter.request_device_sync(required_features=list(adapter.features & {_HALF}))


def resolve(request: Request) -> Target:
    subject = shaders.subject_of(request, "wgsl", _OWN)
    device = _device(request.device)
    types = shaders.types_of(subject.signature, device)
    heading = "enable f16; " * ("f16" in types) + subject.text  # Its line numbers are kept.
    source = f"{heading}\n{_entry(subject, types)}"
    try:
        _module(request.device, heading)
    except RunError as error:
        raise compile_error(subject.path, str(error)) from None
    try:
        _pipeline(request.device, source)
    except RunError as error:
        if subject.path:
            raise shaders.misfit(subject, _prototype(subject, types), str(error)) from None
        raise UsageError(f"wgpu cannot build {subject.name} in {types[0]}: {error}") from None
    version = _wgpu().__version__
    return Target(
        name=subject.name,
        function=subject.function,
        signature=subject.signature,
        backend="wgsl",
        load=partial(_load, request.device, source),
        identity=fingerprint(source, device.name, device.driver, version),
        libraries={"device": device.name, "driver": device.driver, "wgpu": version},
        notes=(f"It ran on {device.name} ({device.driver}).",),
    )


def _prototype(subject: Subject, types: Sequence[str]) -> str:
    arity = len(subject.signature.args)
    kinds = [*types[:arity], *(f"ptr<function, {name}>" for name in types[arity + 1 :])]
    parameters = ", ".join(f"x{n}: {kind}" for n, kind in enumerate(kinds))
    return f"fn {subject.symbol}({parameters}) -> {types[arity]}"


def _entry(subject: Subject, types: Sequence[str]) -> str:
    arity = len(subject.signature.args)
    args = [f"ulpcheck_{n}[ulpcheck_id.x]" for n in range(arity)]
    results = {n: f"ulpcheck_result{n}" for n in range(arity, len(types))}
    unwritten = [show_decimal(unwritten_bits(fmt), fmt) for fmt in subject.formats]
    call = shaders.call_text(
        subject, args, list(results.values()), shaders.OPERATORS | {"rem": "%"}
    )
    if not subject.path and subject.symbol in _MEMBERS:
        call = " ".join(
            f"{results[n]} = {subject.symbol}({args[0]}).{member};"
            for n, member in enumerate(_MEMBERS[subject.symbol], arity)
        )
    lines = [
        *(
            f"@group(0) @binding({n}) var<storage, read_write> ulpcheck_{n}: array<{name}>;"
            for n, name in enumerate(types)
        ),
        f"@compute @workgroup_size({_GROUP})",
        f"fn {_ENTRY}(@builtin(global_invocation_id) ulpcheck_id: vec3<u32>) {{",
        *(f"var {name}: {types[n]} = {unwritten[n]};" for n, name in results.items()),
        call,
        *(f"ulpcheck_{n}[ulpcheck_id.x] = {name};" for n, name in results.items()),
        "}\n",
    ]
    return "\n".join(lines)


def _module(wanted: str | None, source: str) -> Any:
    try:
        return _opened(wanted).create_shader_module(code=source)
    except _wgpu().GPUError as error:
        raise RunError(str(error).strip()) from None


@cache
def _pipeline(wanted: str | None, source: str) -> Any:
    stage = {"module": _module(wanted, source), "entry_point": _ENTRY}
    try:
        return _opened(wanted).create_compute_pipeline(layout="auto", compute=stage)
    except _wgpu().GPUError as error:
        raise RunError(str(error).strip()) from None


def _load(wanted: str | None, source: str) -> BlockMap:
    device, pipeline, usage = _opened(wanted), _pipeline(wanted, source), _wgpu().BufferUsage

    @cache
    def bound(widths: tuple[int, ...]) -> tuple[list[Any], Any]:
        flags = usage.STORAGE | usage.COPY_SRC | usage.COPY_DST
        buffers = [device.create_buffer(size=shaders.MOST_AT_ONCE * w, usage=flags) for w in widths]
        entries = [{"binding": n, "resource": {"buffer": b}} for n, b in enumerate(buffers)]
        layout = pipeline.get_bind_group_layout(0)
        return buffers, device.create_bind_group(layout=layout, entries=entries)

    def dispatch(args: list[Bits], results: list[Bits]) -> None:
        buffers, group = bound(tuple(column.itemsize for column in (*args, *results)))
        # The last input is repeated to fill a work-group, so that no other is ever tried.
        count = len(args[0])
        padded = -(-count // _GROUP) * _GROUP
        for buffer, column in zip(buffers, args, strict=False):
            device.queue.write_buffer(buffer, 0, np.pad(column, (0, padded - count), "edge"))
        encoder = device.create_command_encoder()
        work = encoder.begin_compute_pass()
        work.set_pipeline(pipeline)
        work.set_bind_group(0, group)
        work.dispatch_workgroups(padded // _GROUP)
        work.end()
        device.queue.submit([encoder.finish()])
        for buffer, column in zip(buffers[len(args) :], results, strict=True):
            content = device.queue.read_buffer(buffer, 0, padded * column.itemsize)
            column[:] = np.frombuffer(content, column.dtype, count)

    return shaders.in_parts(dispatch)


def offers(request: Request) -> Iterator[Offer]:
    formats = tuple(fmt.name for fmt in (F16, F32) if fmt in _device(request.device).types)
    if request.target.lower() == "wgsl:":
        return (Offer.of(f"wgsl:{name}", Implied(_OWN[name]), formats) for name in _OWN)
    text = shaders.read_source(request.target.removesuffix(":"))
    code = re.sub(r"//.*|/\*[\s\S]*?\*/", "", text)
    return (
        Offer.of(request.target + name, Implied(abi.implied_by_symbol(name).function, fmt))
        for name, fmt in re.findall(r"\bfn\s+(\w+)\s*\((?:[^)]*?:\s*(f16|f32)\b)?", code)
    )
