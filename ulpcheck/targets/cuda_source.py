"""`FILE.cu:SYMBOL`: a `__device__` function, or with `--abi array` a `__global__` kernel.

nvcc compiles it afresh for every run, so no edit to it, or to a header, can be missed.
"""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from ulpcheck.errors import RunError, UsageError
from ulpcheck.formats import Signature
from ulpcheck.language.compilers import require_compiler, split_words
from ulpcheck.language.cuda_build import (
    MAP_ENTRY,
    THREADS,
    DeviceArray,
    DeviceMap,
    architecture,
    describe_gpu,
    load_kernel,
    map_source,
)
from ulpcheck.language.cuda_text import CudaText
from ulpcheck.storage import fingerprint
from ulpcheck.targets import abi, prototypes
from ulpcheck.targets.calling import Convention
from ulpcheck.targets.cuda import HEADERS
from ulpcheck.targets.gpu_fences import GpuFencedArrays
from ulpcheck.targets.model import Request, Target
from ulpcheck.targets.offering import Offer
from ulpcheck.targets.prototypes import Prototype
from ulpcheck.targets.source import undeclared
from ulpcheck.targets.symbols import of_source_file
from ulpcheck.targets.unwritten import UNWRITTEN_BYTE

_ARCHITECTURE_FLAG = re.compile(r"--?(arch|gpu-architecture|gencode|generate-code)\b")
_MISFIT = "ulpcheck: no prototype fits"


@dataclass(frozen=True)
class Build:
    compiler: tuple[str, ...]
    flags: tuple[str, ...]
    files: tuple[str, ...]  # The main one last.

    def cubin(self, text: str) -> tuple[bytes | None, str]:
        """The files and then `text`, as one translation unit; and the compiler's message."""
        includes = [word for name in self.files for word in ("-include", name)]
        with tempfile.TemporaryDirectory() as folder:
            # One name for every build, since a static function's symbol may hold it.
            source, output = Path(folder, "ulpcheck_entry.cu"), Path(folder, "target.cubin")
            source.write_text(text, encoding="utf-8")
            command = [
                *self.compiler,
                "-cubin",
                *self.flags,
                *includes,
                str(source),
                f"-o={output}",
            ]
            built = subprocess.run(command, capture_output=True, errors="replace", check=False)
            return (None if built.returncode else output.read_bytes()), built.stdout + built.stderr


def resolve(request: Request) -> Target:
    path, symbol = abi.split_symbol(request.target)
    function, convention = abi.settle_call(request, symbol, typed=True)
    convention = replace(convention, pairs=(False, False), whole="")
    for name in (path, *request.source):
        if not Path(name).is_file():
            raise UsageError(f"there is no file {name}; check the path")
    libraries = describe_gpu()
    build = plan_build(request, path, architecture())
    cubin, entry = compile_symbol(build, symbol, convention)
    version = subprocess.run([*build.compiler, "--version"], capture_output=True, text=True).stdout
    return Target(
        name=request.target,
        function=function,
        signature=convention.signature,
        backend="cuda",
        load=partial(_load_kernel, cubin, entry, convention.signature)
        if convention.array
        else partial(DeviceMap.of_cubin, cubin),
        identity=fingerprint(cubin),
        libraries={**libraries, "compiler": " ".join(["nvcc", *re.findall(r"V\d[\d.]+", version)])},
        on_gpu=True,
        rounds_as_asked=True,
    )


def plan_build(request: Request, path: str, own_architecture: str) -> Build:
    compiler = require_compiler("cuda", request.cc)
    flags = split_words("--cflags", request.cflags)
    if not any(map(_ARCHITECTURE_FLAG.match, flags)):
        flags.append(f"-arch={own_architecture}")
    others = (name for name in request.source if not Path(name).samefile(path))
    files = dict.fromkeys(str(Path(name).absolute()) for name in (*others, path))
    # nvcc splits its options at commas, and hands them to a shell.
    if odd := [name for name in files if re.search(r"[,\"`$\\\n]", name)]:
        raise UsageError(f'nvcc cannot take {odd[0]!r}; move it to a path without , " ` $ or \\')
    return Build(tuple(compiler), tuple(flags), tuple(files))


def _in_cuda(text: str) -> str:
    return text.replace("_Float16", "__half").replace("__bf16", "__nv_bfloat16")


def _caller(index: int, prototype: Prototype, symbol: str) -> str:
    """A template that calls the symbol by one prototype. Only the one that fits is compiled."""
    kinds, convention = list(prototype.parameters), prototype.convention
    arity = len(convention.signature.args)
    if convention.returns_first:
        kinds.insert(arity, f"{prototype.returned} &")
    items = [
        f"{'&' * kind.endswith('*')}(({_in_cuda(kind).rstrip('*&')} *)columns[{n}])[0]"
        for n, kind in enumerate(kinds)
    ]
    outputs = (item.lstrip("&") for item in items[arity:])
    filling = "".join(f"memset(&{each}, {UNWRITTEN_BYTE}, sizeof({each})); " for each in outputs)
    assignment = f"{items.pop(arity)} = " if convention.returns_first else ""
    return (
        f"template <class Type = ulpcheck_type{index}> __device__ __forceinline__ void "
        f"ulpcheck_call(ulpcheck_choice<{index}>, void *const *columns) {{ "
        f"{filling}{assignment}static_cast<Type *>(&{symbol})({', '.join(items)}); }}"
    )


def _entry_source(symbol: str, options: Sequence[Prototype]) -> str:
    signature = options[0].convention.signature
    formats = (*signature.args, *signature.results)
    lines = [f"#include <{header}>" for fmt, header in HEADERS.items() if fmt in formats]
    lines += [prototypes.FITS.format(symbol=symbol), "template <int> struct ulpcheck_choice {};"]
    lines += [
        _in_cuda(f"typedef {p.declaring(f'ulpcheck_type{n}')};") for n, p in enumerate(options)
    ]
    first = "".join(f"ulpcheck_fits<ulpcheck_type{n}>::value ? {n} : " for n in range(len(options)))
    lines += [f"enum {{ ulpcheck_first = {first}-1 }};"]
    lines += [f'static_assert(ulpcheck_first >= 0, "{_MISFIT}");']
    if not options[0].convention.array:
        lines += [_caller(n, prototype, symbol) for n, prototype in enumerate(options)]
        columns = ", ".join(f"column{n}" for n in range(len(formats)))
        call = "ulpcheck_call(ulpcheck_choice<ulpcheck_first>(), all);"
        body = f"void *all[] = {{{columns}}}; {call}"
        lines.append(map_source([CudaText.types[fmt.dtype.type] for fmt in formats], body))
    return "\n".join(lines)


def compile_symbol(build: Build, symbol: str, convention: Convention) -> tuple[bytes, str]:
    """The machine code, and the name of the kernel in it that applies the symbol."""
    fitting = prototypes.fitting(convention, cplusplus=True)
    options = [prototype for prototype in fitting if "__fp16" not in prototype.declaring("")]
    cubin, message = build.cubin(_entry_source(symbol, options))
    if cubin is None:
        raise _diagnose(build, symbol, options[0], message)
    if not convention.array:
        return cubin, MAP_ENTRY
    name = symbol.rpartition("::")[2]
    pattern = rf"\.nv\.constant0\.({name}|\w*_Z\w*?(?<!\d){len(name)}{name}\w+)\0".encode()
    kernels = set(re.findall(pattern, cubin))
    if len(kernels) != 1:
        raise UsageError(
            f"--abi array needs one __global__ kernel named {symbol}, and {len(kernels)} were "
            "compiled; for a template or an overload, wrap the one to test"
        )
    return cubin, kernels.pop().decode()


def _diagnose(build: Build, symbol: str, usual: Prototype, message: str) -> RunError | UsageError:
    """Why a build failed: the user's code does not compile, or it has no such function."""
    path = os.path.relpath(build.files[-1])
    cubin, alone = build.cubin("")
    if cubin is None:
        return RunError(f"{path} did not compile:\n{alone.rstrip()}")
    if re.search("is undefined(?! in device)|has no member|must be a class or namespace", message):
        return undeclared(path, symbol)
    kind = "__global__" if usual.convention.array else "__device__"
    needs = f"{usual.convention.signature} needs `{kind} {_in_cuda(usual.shown(symbol))}`"
    if _MISFIT in message:
        advice = "check --function and --format; a __global__ kernel needs --abi array"
        return UsageError(f"{needs}, and {symbol} has another prototype; {advice}")
    return UsageError(f"{needs}, and {symbol} cannot be called so:\n{message.strip()[:2000]}")


def _load_kernel(cubin: bytes, name: str, signature: Signature) -> DeviceMap:
    launch, fenced = load_kernel(cubin, name), GpuFencedArrays(signature)

    def fill(args: Sequence[DeviceArray], results: Sequence[DeviceArray]) -> None:
        count = len(args[0])
        inputs, outputs = fenced.arrays(count)
        for copy, original in zip(inputs, args, strict=True):
            copy[:] = original
        for output in outputs:
            output.data.memset_async(UNWRITTEN_BYTE, output.nbytes)
        # A thread for each input. The count's low half serves where the kernel takes an int.
        launch(-(-count // THREADS), *inputs, *outputs, np.uint64(count))
        fenced.check()
        for result, output in zip(results, outputs, strict=True):
            result[:] = output

    return DeviceMap(fill)


def offers(request: Request) -> Iterator[Offer]:
    return of_source_file(request.target)
