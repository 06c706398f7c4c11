"""Compiles CUDA text, and runs it on the GPU.

CuPy gives memory, launches and a binding to NVRTC. Its own way to compile is not used, since that
always flushes subnormals to zero.
"""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ulpcheck.errors import RunError, UsageError
from ulpcheck.storage import cache_folder, fingerprint, read_sealed, write_sealed

DeviceArray: TypeAlias = Any  # A contiguous cupy.ndarray.
DeviceFill: TypeAlias = Callable[[Sequence[DeviceArray], Sequence[DeviceArray]], None]
DeviceCount: TypeAlias = Callable[[int, Sequence[DeviceArray]], None]

THREADS = 256  # In a block.
MAP_ENTRY = "ulpcheck_map"
_NVRTC_CACHES_FROM = (12, 9)
_MAX_BLOCKS = 1 << 16  # Many times what a GPU runs at once; beyond that, each thread loops.

_MAP = """
extern "C" __global__ void {entry}(
    {pointers}, unsigned long long count, unsigned long long first
) {{
    const unsigned long long step = {lanes}ull * gridDim.x * blockDim.x;
    for (auto i = {lanes}ull * (blockIdx.x * blockDim.x + threadIdx.x); i < count; i += step) {{
        {columns}
        {body}
    }}
}}
"""
# Storing and loading counted inputs would take longer than most routines do.
_COUNTING = """
        const unsigned long long pattern = first + i;
        {kind} item, *column0 = &item;
        memcpy(&item, &pattern, sizeof item);
        if (all0) item = all0[i];
"""


@cache
def gpu() -> Any:
    """The cupy module, once a GPU is known to be there."""
    missing = []
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        missing.append("an NVIDIA GPU with its driver (libcuda.so.1 was not found)")
    try:
        import cupy
    except ImportError:
        missing.append("CuPy (pip install cupy-cuda13x)")
    if not missing:
        try:
            cupy.cuda.runtime.getDeviceCount()
        except cupy.cuda.runtime.CUDARuntimeError as error:
            missing.append(f"a usable NVIDIA GPU (CUDA says: {error})")
    if missing:
        raise UsageError(
            f"running on CUDA needs what this machine lacks: {', and '.join(missing)}. Routines "
            "also run on --backend c, and results captured on another machine can be judged here."
        )
    return cupy


@contextmanager
def device_errors() -> Iterator[None]:
    """Report what CUDA raises outside a routine as a broken run."""
    cuda = gpu().cuda
    try:
        yield
    except cuda.memory.OutOfMemoryError as error:
        raise RunError(f"the GPU has too little free memory: {error} Free some of it.") from None
    except (cuda.runtime.CUDARuntimeError, cuda.driver.CUDADriverError) as error:
        raise RunError(f"the GPU stopped with {error}; check it with nvidia-smi") from None


def architecture() -> str:
    return f"sm_{gpu().cuda.Device().compute_capability}"


def nvrtc_version() -> str:
    try:
        return "{}.{}".format(*gpu().cuda.nvrtc.getVersion())
    except RuntimeError:
        raise UsageError(
            "running on CUDA needs NVRTC, which was not found; pip install nvidia-cuda-nvrtc, "
            "or set CUDA_PATH to a CUDA toolkit"
        ) from None


def describe_gpu() -> dict[str, str]:
    """What a result records of the device."""
    cupy, version = gpu(), nvrtc_version()
    name = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)["name"].decode()
    return {"gpu": name, "cuda": version, "cupy": cupy.__version__}


def compile_cubin(source: str, options: Sequence[str] = ()) -> bytes:
    """Machine code for the current GPU, by NVRTC. Subnormals stay on, as they do under nvcc."""
    options = [f"-arch={architecture()}", *options]
    # NVRTC's own cache ignores options such as -ftz, and would give code built under others.
    if tuple(map(int, nvrtc_version().split("."))) >= _NVRTC_CACHES_FROM:
        options.append("--no-cache")
    path = cache_folder("cuda") / f"{fingerprint(source, nvrtc_version(), *options)}.cubin"
    if (cubin := read_sealed(path)) is not None:
        return cubin
    nvrtc = gpu().cuda.nvrtc
    program = nvrtc.createProgram(source, "kernel.cu", [], [])
    try:
        nvrtc.compileProgram(program, options)
        built: bytes = nvrtc.getCUBIN(program)
    except nvrtc.NVRTCError:
        said = nvrtc.getProgramLog(program).strip()[:2000]
        raise RunError(f"NVRTC could not compile a kernel. It said:\n{said}") from None
    finally:
        nvrtc.destroyProgram(program)
    write_sealed(path, built)
    return built


def load_kernel(cubin: bytes, name: str) -> Callable[..., None]:
    """A function `(blocks, *arguments)` that starts a kernel, and does not wait for it."""
    with device_errors():
        module = gpu().cuda.function.Module()
        module.load(cubin)
        kernel = module.get_function(name)
    return lambda blocks, *arguments: kernel((blocks,), (THREADS,), arguments)


def blocks_for(count: int) -> int:
    """The blocks for a kernel whose threads stride over `count` items."""
    return min(-(-count // THREADS), _MAX_BLOCKS)


def map_source(types: Sequence[str], body: str, lanes: int = 1) -> str:
    """The kernel `MAP_ENTRY`. Its body handles the items at column0, column1, ..., of index `i`.

    With one lane and no first array, it counts that argument's patterns up from `first`.
    """
    pointers = ", ".join(f"{kind} *__restrict__ all{n}" for n, kind in enumerate(types))
    places = [f"auto *column{n} = all{n} + i;" for n in range(len(types))]
    if lanes == 1:
        places[0] = _COUNTING.format(kind=types[0])
    columns = " ".join(places)
    return _MAP.format(entry=MAP_ENTRY, pointers=pointers, columns=columns, body=body, lanes=lanes)


class DeviceMap:
    """A routine on the GPU. `fill` takes bit patterns that are there already, and need not wait.

    `count_up` does the same for a lone argument's consecutive patterns, given the first.
    """

    def __init__(self, fill: DeviceFill, count_up: DeviceCount | None = None) -> None:
        self.fill, self.count_up = fill, count_up

    @classmethod
    def of_cubin(cls, cubin: bytes, lanes: int = 1) -> "DeviceMap":
        """Several lanes are never counted up, as a jump between patterns would regroup them."""
        launch = load_kernel(cubin, MAP_ENTRY)

        def fill(args: Sequence[DeviceArray], results: Sequence[DeviceArray]) -> None:
            count = len(results[0])
            launch(blocks_for(count), *args, *results, np.uint64(count), np.uint64(0))

        def count_up(first: int, results: Sequence[DeviceArray]) -> None:
            count = len(results[0])
            launch(blocks_for(count), np.uint64(0), *results, np.uint64(count), np.uint64(first))

        return cls(fill, count_up if lanes == 1 else None)

    def from_host(self, args: Sequence[NDArray[Any]], results: Sequence[NDArray[Any]]) -> None:
        if not len(results[0]):
            return
        cupy = gpu()
        there = [cupy.empty(len(result), result.dtype) for result in results]
        self.fill([cupy.asarray(np.ascontiguousarray(column)) for column in args], there)
        for result, column in zip(results, there, strict=True):
            result[:] = column.get()

    def __call__(
        self, start: int, args: Sequence[NDArray[Any]], results: Sequence[NDArray[Any]]
    ) -> None:
        """As a target's map over a block of inputs."""
        self.from_host(args, results)
