"""Arrays for a routine that takes pointers, laid out so that any write outside them is seen.

Each array has a margin of marked bytes on both sides, which is checked after a call. Beyond the
margins lie fences: wide ranges of addresses at which any access faults.
"""

import ctypes
import mmap
import resource
import tempfile
import weakref
from collections.abc import Sequence

import numpy as np

from ulpcheck.errors import RunError
from ulpcheck.formats import Bits, Format, Signature

# The marks differ, so that copying one margin to the other shows.
ARGUMENT_MARK = 0x3F  # As any float, a harmless number near 1.
RESULT_MARK = 0xA5
FENCE_BYTES = 1 << 32
# The least margin, within which a read is harmless. As a multiple of 64, it aligns the array.
_MARGIN = 512

_MAP_FIXED = 0x10
_LIBC = ctypes.CDLL(None)
_LIBC.mmap.restype = ctypes.c_ssize_t
_LIBC.mmap.argtypes = (ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long)
_LIBC.munmap.argtypes = (ctypes.c_void_p, ctypes.c_size_t)


def overrun(where: str, count: int) -> RunError:
    return RunError(
        f"the routine wrote {where} of an array of {count:,} item(s); "
        "check the bounds of its loop, and how it treats a last, partial vector"
    )


def marked_formats(signature: Signature) -> list[tuple[Format, int]]:
    """The format and the mark of each argument, and then of each result."""
    args = [(fmt, ARGUMENT_MARK) for fmt in signature.args]
    return args + [(fmt, RESULT_MARK) for fmt in signature.results]


def _map(address: int | None, size: int, flags: int, file: int = -1) -> int:
    flags |= _MAP_FIXED if address else 0
    mapped: int = _LIBC.mmap(address, size, mmap.PROT_READ | mmap.PROT_WRITE, flags, file, 0)
    if mapped == -1:
        raise RunError("there is no memory left for the routine's arrays; raise `ulimit -v`")
    return mapped


def _map_fence(address: int | None, size: int) -> int:
    """A fence maps an empty file. So it raises SIGBUS, which tells it from any other crash."""
    with tempfile.TemporaryFile() as empty:
        return _map(address, size, mmap.MAP_SHARED, empty.fileno())


class _Fenced:
    """One array, which is valid until the next `resize`. Only a new length costs anything."""

    def __init__(self, fmt: Format, mark: int) -> None:
        limit = resource.getrlimit(resource.RLIMIT_AS)[0]
        fence = FENCE_BYTES if limit == resource.RLIM_INFINITY else min(FENCE_BYTES, limit >> 8)
        self._fence = fence - fence % mmap.PAGESIZE
        self._dtype, self._mark = fmt.dtype, mark
        self._room = self._open = 0  # Bytes between the fences, and of those the accessible ones.
        self._count = -1

    def resize(self, count: int) -> Bits:
        if count != self._count:
            end = _MARGIN + count * self._dtype.itemsize
            memory = self._opened(-(-(end + _MARGIN) // mmap.PAGESIZE) * mmap.PAGESIZE)
            self._margins = {"past the end": memory[end:], "before the start": memory[:_MARGIN]}
            for margin in self._margins.values():
                margin.fill(self._mark)
            self._array, self._count = memory[_MARGIN:end].view(self._dtype), count
        return self._array

    def _opened(self, size: int) -> Bits:
        """Make just this many bytes accessible."""
        if size > self._room:
            if self._room:
                self._unmap()
            whole = size + 2 * self._fence
            first = _map_fence(None, whole)
            self._unmap: weakref.finalize[..., _Fenced] = weakref.finalize(
                self, _LIBC.munmap, first, whole
            )
            self._start, self._room, self._open = first + self._fence, size, 0
        if size > self._open:
            _map(self._start + self._open, size - self._open, mmap.MAP_PRIVATE | mmap.MAP_ANON)
        elif size < self._open:
            _map_fence(self._start + size, self._open - size)
        self._open = size
        return np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(self._start))

    def check(self) -> None:
        for where, margin in self._margins.items():
            if margin.tobytes() != bytes([self._mark]) * len(margin):
                margin.fill(self._mark)
                raise overrun(where, self._count)


class FencedArrays:
    """An array for each argument and result. Each call reuses the memory of the last."""

    def __init__(self, signature: Signature) -> None:
        self._each = [_Fenced(*pair) for pair in marked_formats(signature)]
        self._arity = len(signature.args)

    def arrays(self, count: int) -> tuple[Sequence[Bits], Sequence[Bits]]:
        """The arguments' and the results'. Earlier ones must no longer be used."""
        arrays = [each.resize(count) for each in self._each]
        return arrays[: self._arity], arrays[self._arity :]

    def check(self) -> None:
        """Raise `RunError` if a margin has been written to."""
        for each in self._each:
            each.check()
