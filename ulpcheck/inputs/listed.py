"""Rows of bit patterns from a file of any kind, and the inputs that such a file lists."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from ulpcheck.errors import UsageError
from ulpcheck.formats import Bits, Format, not_a_pattern
from ulpcheck.functions import Function
from ulpcheck.inputs.binary import read_bin, read_npy
from ulpcheck.inputs.columns import Side
from ulpcheck.inputs.model import KeyRange
from ulpcheck.inputs.text import lists_arguments, read_text, read_wc
from ulpcheck.storage import fingerprint

_BINARY_READERS = {".bin": read_bin, ".npy": read_npy}
_BLOCK = 1 << 16


class Rows(Protocol):
    @property
    def count(self) -> int: ...

    def block(self, start: int, stop: int) -> tuple[Bits, ...]:
        """A fresh, contiguous array for each column."""


def read_rows(
    path: Path, formats: Sequence[Format], side: Side, function: Function | None = None
) -> Rows:
    """The arguments or the results in a file, whose suffix tells its kind. It has at least one.

    The function picks the rows of a file that holds the arguments of several.
    """
    suffix = path.suffix.lower()
    rows: Rows
    try:
        if suffix in _BINARY_READERS:
            if path.exists() and not path.is_file():
                raise UsageError(f"{path} is not a regular file; save the data to one first")
            rows = _BINARY_READERS[suffix](path, formats)
        elif suffix == ".wc":
            rows = read_wc(path, formats)
        else:
            rows = read_text(path, formats, side, function)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}; check the path") from None
    if not rows.count:
        raise UsageError(f"{path} has no rows; give a file that holds at least one")
    return rows


def arguments_beside(path: Path, formats: Sequence[Format]) -> Rows | None:
    """The arguments that a file of results lists with them, if it does."""
    is_table = path.suffix.lower() not in (*_BINARY_READERS, ".wc")
    return (
        read_rows(path, formats, "argument")
        if is_table and lists_arguments(path, len(formats))
        else None
    )


def blocks(rows: Rows) -> Iterator[tuple[Bits, ...]]:
    """All the rows in order, a block at a time."""
    count = rows.count
    return (rows.block(start, min(start + _BLOCK, count)) for start in range(0, count, _BLOCK))


def content_hash(rows: Rows) -> str:
    """Equal for equal rows, whatever kind of file holds them."""
    digest = hashlib.sha256()
    for block in blocks(rows):
        for column in block:
            digest.update(column.data)
    return digest.hexdigest()


@dataclass(frozen=True)
class Listed:
    rows: Rows
    ranges: tuple[KeyRange, ...]
    identity: str
    mode = "listed"

    @property
    def count(self) -> int:
        return self.rows.count

    def block(self, start: int, stop: int) -> tuple[Bits, ...]:
        return self.rows.block(start, stop)


def read_inputs(path: Path, formats: Sequence[Format], function: Function | None = None) -> Listed:
    rows = read_rows(path, formats, "argument", function)
    ranges = [KeyRange(fmt.mask, 0) for fmt in formats]
    for block in blocks(rows):
        for place, (fmt, column) in enumerate(zip(formats, block, strict=True)):
            keys, (low, high) = fmt.keys(column), ranges[place]
            if (strays := column[fmt.from_keys(keys) != column]).size:
                raise UsageError(f"{path}: {not_a_pattern(fmt.unpack(strays)[0], fmt)}")
            ranges[place] = KeyRange(min(low, int(keys.min())), max(high, int(keys.max())))
    return Listed(rows, tuple(ranges), fingerprint(*map(str, formats), content_hash(rows)))
