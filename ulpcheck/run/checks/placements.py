"""Small arrays in which one input gives two results."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from ulpcheck.formats import FloatFormat, Format, show_decimal

Row: TypeAlias = tuple[int, ...]  # One input: a pattern for each argument.

LONGEST = 64  # A run of up to this many listed inputs hands them to the routine as one array.


@dataclass(frozen=True)
class Placement:
    rows: tuple[Row, ...]
    index: int
    company: str  # What the other rows hold.
    stride: int = 1

    def __str__(self) -> str:
        if len(self.rows) == 1:
            return "alone"
        stride = f", with stride {self.stride}" if self.stride != 1 else ""
        return f"at index {self.index} of {len(self.rows)} {self.company}{stride}"


def fillers(formats: Sequence[Format]) -> list[tuple[int | None, ...]]:
    """Neighbours that send a kernel down its other paths. None leaves an integer as it is."""

    def patterns(fmt: Format) -> Sequence[int | None]:
        if not isinstance(fmt, FloatFormat):
            return [None] * 7
        large, minus_one = fmt.encode(np.array([min(1e20, fmt.value(fmt.max_bits)), -1.0])).tolist()
        negative_end = fmt.sign_bit | fmt.overflow_bits if fmt.has_infinity else fmt.lowest_bits
        return [0, large, fmt.nan_bits, fmt.max_bits, fmt.spacing, minus_one, negative_end]

    floats = any(isinstance(fmt, FloatFormat) for fmt in formats)
    return list(zip(*map(patterns, formats), strict=True)) if floats else []


def copies(row: Row, length: int, index: int = 0, stride: int = 1) -> Placement:
    return Placement((row,) * length, index, "copies", stride)


def among_fillers(
    row: Row, formats: Sequence[Format], length: int, index: int
) -> Iterator[Placement]:
    for filler in fillers(formats):
        other = tuple(own if new is None else new for own, new in zip(row, filler, strict=True))
        rows = tuple(row if place == index else other for place in range(length))
        values = ", ".join(map(show_decimal, other, formats))
        yield Placement(rows, index, f"with {values} in the others")
