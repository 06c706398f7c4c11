"""Memory that a routine may write to, kept from block to block to save page faults."""

from collections.abc import Iterator, Sequence

import numpy as np

from ulpcheck.errors import RunError
from ulpcheck.formats import Bits, Format

_ALIGNMENT = 64  # Bytes: enough for any aligned vector load.
_MARGIN = 512  # Bytes on each side of an array, in which a stray write is harmless and is seen.
GUARD_BYTE = 0xA5


def overrun(where: str, count: int) -> RunError:
    return RunError(
        f"the routine wrote {where} of an array of {count:,} item(s); "
        "check the bounds of its loop, and how it treats a last, partial vector"
    )


class Scratch:
    """An aligned array for each of some formats. Each call reuses the memory of the last."""

    def __init__(self, formats: Sequence[Format]) -> None:
        self._dtypes = [fmt.dtype for fmt in formats]
        self._buffers = [_aligned(0) for _ in formats]

    def arrays(self, count: int) -> list[Bits]:
        sizes = [count * dtype.itemsize for dtype in self._dtypes]
        if sizes[0] + 2 * _MARGIN > len(self._buffers[0]):
            self._buffers = list(map(_aligned, sizes))
        parts = zip(self._buffers, sizes, self._dtypes, strict=True)
        return [buffer[_MARGIN:][:size].view(dtype) for buffer, size, dtype in parts]

    def mark_margins(self, count: int, byte: int) -> None:
        for _, margin in self._margins(count):
            margin.fill(byte)

    def check_margins(self, count: int, byte: int) -> None:
        for where, margin in self._margins(count):
            if margin.tobytes().count(byte) != _MARGIN:
                raise overrun(where, count)

    def _margins(self, count: int) -> Iterator[tuple[str, Bits]]:
        for buffer, dtype in zip(self._buffers, self._dtypes, strict=True):
            yield "past the end", buffer[_MARGIN + count * dtype.itemsize :][:_MARGIN]
            yield "before the start", buffer[:_MARGIN]

    def copies(self, originals: Sequence[Bits]) -> list[Bits]:
        copies = self.arrays(len(originals[0]))
        for copy, original in zip(copies, originals, strict=True):
            copy[:] = original
        return copies


def _aligned(size: int) -> Bits:
    raw = np.zeros(_ALIGNMENT + size + 2 * _MARGIN, np.uint8)
    return raw[-raw.ctypes.data % _ALIGNMENT :][: size + 2 * _MARGIN]
