"""The arrays of `fences.py` in a GPU's memory, for a kernel that takes pointers.

CuPy's pool packs arrays side by side. So these come from the driver's virtual memory calls, and a
fence is a reserved range that is never mapped: a kernel that reaches it has an illegal address.
"""

import ctypes
import weakref
from collections.abc import Callable, Sequence
from ctypes import byref, c_int, c_size_t, c_uint64
from functools import cache

import numpy as np

from ulpcheck.errors import RunError
from ulpcheck.formats import Format, Signature
from ulpcheck.language.cuda_build import DeviceArray, blocks_for, compile_cubin, gpu, load_kernel
from ulpcheck.targets.fences import FENCE_BYTES, marked_formats, overrun

_MARGIN = 4096  # The least, in bytes: all that the idle threads of a last block could read.
_PINNED, _ON_DEVICE, _READ_WRITE = 1, 1, 3  # Values of cuda.h's enumerations.
_NO_FLAGS = c_uint64(0)

_CHECK = """
extern "C" __global__ void check(const unsigned char *memory, unsigned long long start,
        unsigned long long end, unsigned long long size, unsigned char mark, unsigned char *seen) {
    const unsigned long long step = 1ull * gridDim.x * blockDim.x, margins = size - (end - start);
    for (auto i = 1ull * blockIdx.x * blockDim.x + threadIdx.x; i < margins; i += step)
        if (memory[i < start ? i : i - start + end] != mark) seen[i < start] = 1;
}
"""


@cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


@cache
def _check_kernel() -> Callable[..., None]:
    return load_kernel(compile_cubin(_CHECK), "check")


def _call(name: str, *args: object) -> None:
    if status := getattr(_driver(), name)(*args):
        raise RunError(
            f"the GPU has no memory for the kernel's arrays ({name} gave error {status}); "
            "check it with nvidia-smi"
        )


def _release(first: int, size: int) -> None:
    """These fail after a kernel's fault, when there is nothing left to release."""
    _driver().cuCtxSynchronize()  # A copy from the array may still be under way.
    _driver().cuMemUnmap(c_uint64(first + FENCE_BYTES), c_size_t(size))
    _driver().cuMemAddressFree(c_uint64(first), c_size_t(size + 2 * FENCE_BYTES))


class _Fenced:
    """One array, which is valid until the next `resize`. Only a new length costs anything."""

    def __init__(self, fmt: Format, mark: int) -> None:
        self._dtype, self._mark, self._count, self._size = fmt.dtype, mark, -1, 0
        self._device = gpu().cuda.Device().id
        # A CUmemAllocationProp: the kind, no handle to share, the place, and 16 unused bytes.
        self._properties = (c_int * 8)(_PINNED, 0, _ON_DEVICE, self._device)
        page = c_size_t()
        _call("cuMemGetAllocationGranularity", byref(page), self._properties, 0)
        self._page = page.value

    def resize(self, count: int) -> DeviceArray:
        if count != self._count:
            self._end = _MARGIN + count * self._dtype.itemsize
            if (size := -(-(self._end + _MARGIN) // self._page) * self._page) != self._size:
                self._allocate(size)
            self._memory.data.memset_async(self._mark, size)
            self._array = gpu().ndarray((count,), self._dtype, self._memory.data + _MARGIN)
            self._count = count
        return self._array

    def _allocate(self, size: int) -> None:
        if self._size:
            self._free()
        first, handle, length = c_uint64(), c_uint64(), c_size_t(size)
        whole, anywhere = c_size_t(size + 2 * FENCE_BYTES), c_uint64(0)
        _call("cuMemAddressReserve", byref(first), whole, c_size_t(self._page), anywhere, _NO_FLAGS)
        self._free: weakref.finalize[..., _Fenced] = weakref.finalize(
            self, _release, first.value, size
        )
        start = c_uint64(first.value + FENCE_BYTES)
        _call("cuMemCreate", byref(handle), length, self._properties, _NO_FLAGS)
        _call("cuMemMap", start, length, c_size_t(0), handle, _NO_FLAGS)
        _call("cuMemRelease", handle)  # The mapping keeps the memory.
        access = (c_int * 3)(_ON_DEVICE, self._device, _READ_WRITE)  # A CUmemAccessDesc.
        _call("cuMemSetAccess", start, length, access, c_size_t(1))
        cuda = gpu().cuda
        pointer = cuda.MemoryPointer(cuda.UnownedMemory(start.value, size, None, self._device), 0)
        self._memory, self._size = gpu().ndarray((size,), np.uint8, pointer), size

    def check(self, seen: DeviceArray) -> None:
        """Start a kernel that sets `seen[0]` for a write past the end, or `seen[1]` before it."""
        places = map(np.uint64, (_MARGIN, self._end, self._size))
        blocks = blocks_for(self._size - self._end)
        _check_kernel()(blocks, self._memory, *places, np.uint8(self._mark), seen)


class GpuFencedArrays:
    """As `FencedArrays`."""

    def __init__(self, signature: Signature) -> None:
        self._seen = gpu().zeros(2, np.uint8)  # This also gives the thread its context.
        self._each = [_Fenced(*pair) for pair in marked_formats(signature)]
        self._arity, self._count = len(signature.args), 0

    def arrays(self, count: int) -> tuple[Sequence[DeviceArray], Sequence[DeviceArray]]:
        arrays, self._count = [each.resize(count) for each in self._each], count
        return arrays[: self._arity], arrays[self._arity :]

    def check(self) -> None:
        for each in self._each:
            each.check(self._seen)
        for where, seen in zip(("past the end", "before the start"), self._seen.get(), strict=True):
            if seen:
                raise overrun(where, self._count)
