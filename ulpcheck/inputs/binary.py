"""`.bin` and `.npy` files, read by offset so that memory does not grow with their size."""

import io
import math
import re
import tokenize
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy

from ulpcheck.errors import RunError, UsageError
from ulpcheck.formats import Bits, Format
from ulpcheck.inputs.columns import in_numbered_order

_LONGEST_HEADER = 1 << 16  # NumPy takes 10,000 bytes, but first reads as many as a header claims.
_PRINTABLE_LINES = re.compile(rb"(?:[ -~\t]*+\r?\n)++[ -~\t]*\r?")
_WRITTEN_NUMBER = re.compile(rb"\d\.\d|0x[0-9a-fA-F]{2}")


@dataclass(frozen=True)
class BinaryRows:
    path: Path
    count: int
    offset: int
    record: np.dtype[np.void]  # An unsigned field for each column, in the file's byte order.
    formats: Sequence[Format]
    by_column: bool = False  # Each column is stored whole, before the next.

    def block(self, start: int, stop: int) -> tuple[Bits, ...]:
        names = self.record.names or ()
        if self.by_column:
            columns = [
                self._read(self.record[name], place * self.count + start, stop - start)
                for place, name in enumerate(names)
            ]
        else:
            rows = self._read(self.record, start, stop - start)
            columns = [rows[name] for name in names]
        return tuple(map(_tidied, columns, self.formats))

    def _read(self, dtype: np.dtype[Any], first: int, count: int) -> np.ndarray[Any, Any]:
        items = np.empty(count, dtype)
        try:
            with self.path.open("rb") as file:
                file.seek(self.offset + first * dtype.itemsize)
                size = file.readinto(items.view(np.uint8).data)
        except OSError as error:
            raise RunError(f"cannot read {self.path}: {error.strerror}") from None
        if size != items.nbytes:
            raise RunError(f"{self.path} became shorter during the run; run again")
        return items


def _tidied(column: Bits, fmt: Format) -> Bits:
    """Aligned, in this machine's byte order, and with f80's padding cleared."""
    if fmt.is_extended:
        return fmt.pack(fmt.unpack(column))
    return np.require(column, fmt.dtype, ["C", "A"])


def packed_record(formats: Sequence[Format]) -> np.dtype[np.void]:
    """A row of a `.bin` file: little-endian patterns with no padding between them."""
    return np.dtype([("", fmt.dtype.newbyteorder("<")) for fmt in formats])


def read_bin(path: Path, formats: Sequence[Format]) -> BinaryRows:
    record = packed_record(formats)
    if mistake := _other_kind(path):
        raise UsageError(f"{path} {mistake}")
    size = path.stat().st_size
    count, extra = divmod(size, record.itemsize)
    if extra:
        raise UsageError(
            f"{path} has {size:,} bytes, which is not a whole number of {record.itemsize}-byte "
            f"rows ({', '.join(map(str, formats))}); check --format, and that the file is complete"
        )
    return BinaryRows(path.absolute(), count, 0, record, formats)


def _other_kind(path: Path) -> str | None:
    """Any bytes read as bit patterns, so a misnamed file would be judged, and might pass."""
    with path.open("rb") as file:
        opening = file.read(4096)
    if opening.startswith(npy.MAGIC_PREFIX):
        return "has NumPy's header; rename it to end in .npy"
    if opening.startswith(b"PK\3\4") and zipfile.is_zipfile(path):
        return "is a zip archive, as torch.save and numpy.savez write; use numpy.save, to .npy"
    if opening.startswith(b"version https://git-lfs"):
        return "is a Git LFS pointer, not the data; run `git lfs pull`"
    if _PRINTABLE_LINES.fullmatch(opening) and _WRITTEN_NUMBER.search(opening):
        return "is text, not bit patterns; rename it to end in .csv"
    return None


def read_npy(path: Path, formats: Sequence[Format]) -> BinaryRows:
    with path.open("rb") as file:
        opening = io.BytesIO(file.read(_LONGEST_HEADER))
    shape, fortran, dtype = _read_header(path, opening)
    offset = opening.tell()
    cells = _cells(dtype)
    per_row = shape[1] if len(shape) == 2 else 1
    if len(shape) not in (1, 2) or per_row * len(cells) != len(formats):
        wanted = "(N,)" if len(formats) == 1 else f"(N, {len(formats)})"
        raise UsageError(
            f"{path} holds {dtype} in the shape {shape}; save it in the shape {wanted}, "
            f"with a row for each input ({', '.join(map(str, formats))})"
        )
    by_column = fortran and per_row > 1
    if by_column and len(cells) > 1:
        raise UsageError(f"{path} is in Fortran order; save numpy.ascontiguousarray of it")
    cells = [
        (cell, place * dtype.itemsize + start) for place in range(per_row) for cell, start in cells
    ]
    for (cell, _), fmt in zip(cells, formats, strict=True):
        _check_type(path, cell, fmt)
    size, promised = path.stat().st_size - offset, math.prod(shape) * dtype.itemsize
    if size != promised:
        raise UsageError(
            f"{path} has {size:,} bytes of data where its header promises {promised:,}; "
            "copy or save it again"
        )
    record = np.dtype(
        {
            "names": [f"f{place}" for place in range(len(cells))],
            "formats": [
                fmt.dtype.newbyteorder(cell.byteorder)
                for (cell, _), fmt in zip(cells, formats, strict=True)
            ],
            "offsets": [start for _, start in cells],
            "itemsize": per_row * dtype.itemsize,
        }
    )
    return BinaryRows(path.absolute(), shape[0], offset, record, formats, by_column)


def _read_header(path: Path, file: BinaryIO) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    try:
        if npy.read_magic(file) == (1, 0):
            return npy.read_array_header_1_0(file)
        return npy.read_array_header_2_0(file)
    except (ValueError, TypeError, SyntaxError, tokenize.TokenError) as error:
        raise UsageError(
            f"NumPy cannot read {path} ({error}); write it with numpy.save, FP8 values as uint8 "
            "bit patterns, or name it .bin if it has no header"
        ) from None


def _cells(dtype: np.dtype[Any]) -> list[tuple[np.dtype[Any], int]]:
    """The type and offset of each real number in one element of an array."""
    if dtype.names and dtype.fields:
        fields = (dtype.fields[name] for name in in_numbered_order(dtype.names))
        return [(cell, field[1] + start) for field in fields for cell, start in _cells(field[0])]
    if dtype.kind == "c":
        part = np.empty(0, dtype).real.dtype
        return [(part, 0), (part, part.itemsize)]
    return [(dtype, 0)]


def _check_type(path: Path, cell: np.dtype[Any], fmt: Format) -> None:
    # NumPy saves the types of ml_dtypes as raw bytes, of kind V.
    fits = cell.kind in ("u", fmt.native.kind) and not cell.shape
    if fmt.is_extended:  # Another machine's long double has the same name in a header.
        fits = cell in (fmt.native, fmt.dtype)
    if not fits or cell.itemsize != fmt.dtype.itemsize:
        raise UsageError(
            f"{path} holds {cell.name}, not {fmt}, and a cast could change its values; correct "
            f"--format, or save {fmt.native.name} values or {fmt.dtype.name} bit patterns"
        )
