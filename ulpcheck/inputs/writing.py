"""Writing inputs to a file, for a device that cannot run the checker."""

import io
import shutil
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy

from ulpcheck.errors import UsageError
from ulpcheck.formats import Bits, Format
from ulpcheck.inputs.binary import packed_record
from ulpcheck.inputs.listed import Rows, blocks
from ulpcheck.inputs.text import MAX_TEXT_LINES
from ulpcheck.outputs import reserve_named, writing_named
from ulpcheck.whole_files import MAX_TEXT_BYTES

_HEX_DIGITS = np.frombuffer(b"0123456789abcdef", np.uint8)


@dataclass(frozen=True)
class Part:
    """Some consecutive rows."""

    whole: Rows
    span: range

    @property
    def count(self) -> int:
        return len(self.span)

    def block(self, start: int, stop: int) -> tuple[Bits, ...]:
        return self.whole.block(self.span.start + start, self.span.start + stop)


def write_inputs(
    inputs: Rows, formats: Sequence[Format], path: Path, spared: Collection[Path] = ()
) -> None:
    """Stream to a `.bin`, `.npy` or `.csv` file. A failure leaves any older file as it was."""
    encode: Callable[[Sequence[Bits], Sequence[Format]], bytes] = _packed_rows
    match path.suffix.lower():
        case ".bin":
            header = b""
        case ".npy":
            header = _npy_header(inputs.count, formats)
        case ".csv":
            titles = (f"arg{place + 1}" for place in range(len(formats)))
            header, encode = f"{','.join(titles)}\n".encode(), _csv_rows
        case _:
            raise UsageError(f"cannot tell how to write {path}; end it in .bin, .npy or .csv")
    size = len(header) + inputs.count * len(encode(inputs.block(0, 1), formats))
    if encode is _csv_rows and (size > MAX_TEXT_BYTES or inputs.count >= MAX_TEXT_LINES):
        raise UsageError(
            f"{inputs.count:,} inputs are past the limit for text, {MAX_TEXT_BYTES >> 20} MiB or "
            f"{MAX_TEXT_LINES:,} lines; write .bin or .npy"
        )

    def chunks() -> Iterator[bytes]:
        yield header
        yield from (encode(block, formats) for block in blocks(inputs))

    def holds_the_same(existing: Path) -> bool:
        with existing.open("rb") as file:
            return existing.stat().st_size == size and all(file.read(len(c)) == c for c in chunks())

    reserve_named(path, "-o", holds_the_same, spared)
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    if size > (free := shutil.disk_usage(folder).free):
        raise UsageError(
            f"{path} would take {size:,} bytes and its disk has {free:,} free; "
            "narrow --range or write it elsewhere"
        )
    with writing_named(path, "-o", holds_the_same) as file:
        file.writelines(chunks())


def stream_inputs(inputs: Rows, formats: Sequence[Format], stream: BinaryIO) -> None:
    """Write to a pipe, in the layout of a `.bin` file."""
    stream.writelines(_packed_rows(block, formats) for block in blocks(inputs))
    stream.flush()


def _packed_rows(columns: Sequence[Bits], formats: Sequence[Format]) -> bytes:
    rows = np.empty(len(columns[0]), packed_record(formats))
    for name, column in zip(rows.dtype.names or (), columns, strict=True):
        rows[name] = column
    return rows.tobytes()


def _csv_rows(columns: Sequence[Bits], formats: Sequence[Format]) -> bytes:
    cells = []
    for column, fmt in zip(columns, formats, strict=True):
        octets = np.require(column, fmt.dtype.newbyteorder("<"), ["C"]).view(np.uint8)
        octets = octets.reshape(len(column), -1)[:, fmt.width // 8 - 1 :: -1]
        cell = np.empty((len(column), fmt.width // 4 + 3), np.uint8)
        cell[:, :2], cell[:, -1] = list(b"0x"), ord(",")
        cell[:, 2:-1:2], cell[:, 3:-1:2] = _HEX_DIGITS[octets >> 4], _HEX_DIGITS[octets & 15]
        cells.append(cell)
    cells[-1][:, -1] = ord("\n")
    return np.hstack(cells).tobytes()


def _npy_header(count: int, formats: Sequence[Format]) -> bytes:
    """Values where NumPy itself has the type, and else bit patterns."""
    types = [
        (fmt.native if hasattr(np, fmt.native.name) else fmt.dtype).newbyteorder("<").str
        for fmt in formats
    ]
    fields: dict[str, Any] = {"descr": types[0], "fortran_order": False, "shape": (count,)}
    if len(set(types)) > 1:
        fields["descr"] = [(f"arg{place + 1}", name) for place, name in enumerate(types)]
    elif len(types) > 1:
        fields["shape"] = (count, len(types))
    header = io.BytesIO()
    npy.write_array_header_1_0(header, fields)
    return header.getvalue()
