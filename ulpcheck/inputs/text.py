"""Text files of numbers: lists, CSV, NumPy's validation sets and CORE-MATH's `.wc` files."""

import io
import itertools
import logging
import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from ulpcheck.errors import UsageError
from ulpcheck.formats import F64, FloatFormat, Format, find_format, parse_number
from ulpcheck.functions import Function
from ulpcheck.inputs.columns import Side, column_name, is_familiar, pick_columns, titles_arguments
from ulpcheck.inputs.digits import DecimalColumn
from ulpcheck.inputs.expected import ends_in_results
from ulpcheck.inputs.layout import Layout, find_layout, is_number, split_cells
from ulpcheck.inputs.model import RowsInMemory
from ulpcheck.inputs.suites import COMMENT_MARKS, Wanted, suite_of
from ulpcheck.phrases import counted
from ulpcheck.whole_files import MAX_TEXT_BYTES

MAX_TEXT_LINES = 5_000_000
MAX_LINE_LENGTH = 200_000

Line: TypeAlias = tuple[int, str]
# From a numbered line to its bit patterns, or to None for a row of another format.
RowParser: TypeAlias = Callable[[int, str], list[int] | None]

_log = logging.getLogger(__name__)

_MOST_HEADING_LINES = 20
_MOST_TRIED_ROWS = 9  # Those on which a last column is held against the function.
# Only separators, or a comment. A spreadsheet's #NUM! or #N/A is a bad value and no comment.
_NO_CONTENT = re.compile(r'[\s;|,"]*(#(?![A-Z/0]+[!?]|N/A)|$)')
_COMMENT_START = re.compile(r"\s#")
_SUMMARY = re.compile(r"((grand |sub-?)?totals?|sum|average|mean):?", re.IGNORECASE)
_COMMA_IN_NUMBER = re.compile(r"\d,\d(?!x)")
_COMMA_ADVICE = "if that is a decimal comma or a thousands separator, write 1234.5, not 1.234,5"


def read_wc(path: Path, formats: Sequence[Format]) -> RowsInMemory:
    return _collect(path, _lines(path), formats, lambda _, line: _parse_wc(line, formats))


def read_text(
    path: Path, formats: Sequence[Format], side: Side, function: Function | None
) -> RowsInMemory:
    """A table; or, for the arguments of a known function, a file of some library's tests."""
    lines = _lines(path)
    if function is None:
        return _read_table(path, lines, formats, side, None)
    lines, ahead = itertools.tee(lines)
    first = next((line for _, line in ahead if not line.lstrip().startswith(COMMENT_MARKS)), "")
    del ahead  # Or it would hold every line that is read.
    wanted = Wanted(function, formats)
    if (suite := suite_of(path, first, wanted)) is None:
        return _read_table(path, lines, formats, side, function)
    body = (line for line in lines if not suite.is_comment(line[1]))
    rows = _collect(path, body, formats, lambda _, line: suite.read(line, wanted))
    if not rows.count:
        raise UsageError(
            f"{path} reads as {suite.name}, and has no row for {function.name} in "
            f"{', '.join(map(str, formats))}; check --function and --format"
        )
    return rows


def _read_table(
    path: Path,
    lines: Iterator[Line],
    formats: Sequence[Format],
    side: Side,
    function: Function | None,
) -> RowsInMemory:
    opening = list(itertools.islice(lines, _MOST_HEADING_LINES + 1))
    layout = find_layout([line for _, line in opening])
    if layout is None:
        first = f" (line {opening[0][0]} is {_excerpt(opening[0][1])})" if opening else ""
        raise UsageError(f"{path} has no rows of numbers{first}; list one row on each line")
    heading, titles = opening[: layout.first_row], layout.titles
    try:
        places = pick_columns(titles, formats, side) if titles else range(len(formats))
    except UsageError as error:
        raise UsageError(f"{path}, line {heading[-1][0]}: {error}") from None
    body = itertools.chain(opening[layout.first_row :], lines)
    table = _Table(layout, places, formats, side)
    cells = [split_cells(line, layout.separator) for _, line in opening[layout.first_row :]]
    has_more = not titles and len(cells[0]) > len(formats)
    if function and has_more and ends_in_results(cells[:_MOST_TRIED_ROWS], function, formats):
        table.most = max(map(len, cells))
    rows = _collect(path, _without_summary(path, body, layout.separator), formats, table.parse)
    if table.dtype_place is not None and not rows.count:
        raise UsageError(f"no row of {path} has the dtype {formats[0]}; check --format")
    try:
        for column in table.decimals.values():
            column.check()
    except UsageError as error:
        raise UsageError(f"{path}, {error}") from None
    # A mistyped first row looks like a title, so say what was passed over.
    if unread := heading[:-1] if any(map(is_familiar, titles)) else heading:
        passed = ", ".join(f"line {number} ({_excerpt(line)})" for number, line in unread)
        _log.warning("%s: took %s as a heading", path, passed)
    names = [column_name(titles[place]) for place in places if titles]
    if all(len(name) == 1 for name in names) and names != sorted(names):
        _log.warning("%s: took the %ss in the file's order, %s", path, side, ", ".join(names))
    return rows


def _without_summary(path: Path, lines: Iterator[Line], separator: str) -> Iterator[Line]:
    """The lines but for a spreadsheet's closing rows, such as "Total"."""
    closing: list[Line] = []
    for number, line in lines:
        if _SUMMARY.search(line) and any(map(_SUMMARY.fullmatch, split_cells(line, separator))):
            closing.append((number, line))
        else:
            yield from (*closing, (number, line))
            closing = []
    for number, line in closing:
        _log.warning("%s: took line %d (%s) as a summary, not a row", path, number, _excerpt(line))


def lists_arguments(path: Path, count: int) -> bool:
    """Whether a table of results has columns for this many arguments too."""
    layout = find_layout(
        [line for _, line in itertools.islice(_lines(path), _MOST_HEADING_LINES + 1)]
    )
    return layout is not None and titles_arguments(layout.titles, count)


def _lines(path: Path) -> Iterator[Line]:
    """The numbered lines that hold more than separators or a comment."""
    with path.open("rb") as file:
        content = file.read(MAX_TEXT_BYTES + 1)
    if len(content) > MAX_TEXT_BYTES or max(map(content.count, b"\n\r")) > MAX_TEXT_LINES:
        raise UsageError(
            f"{path} is past the limit for text, {MAX_TEXT_BYTES >> 20} MiB or "
            f"{MAX_TEXT_LINES:,} lines; use .bin or .npy"
        )
    if b"\0" in content:
        raise UsageError(
            f"{path} holds zero bytes, as UTF-16 and binary files do; save it as UTF-8 text, "
            "or name it .bin or .npy if it is one"
        )
    text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig", errors="replace")
    is_validation_set = b"ulperrortol" in content  # There, $ starts a comment too.
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_LENGTH + 1), ""), 1):
        if len(line) > MAX_LINE_LENGTH:
            raise UsageError(
                f"{path}, line {number} has over {MAX_LINE_LENGTH:,} characters; "
                "list one row on each line"
            )
        if not (_NO_CONTENT.match(line) or (is_validation_set and line.startswith("$"))):
            yield number, _without_comment(line) if "#" in line else line


def _without_comment(line: str) -> str:
    """A mark with a quote after it may be within a quoted cell, so it starts no comment."""
    comment = _COMMENT_START.search(line, line.rfind('"') + 1)
    return line[: comment.start()] if comment else line


def _collect(
    path: Path, lines: Iterator[Line], formats: Sequence[Format], parse: RowParser
) -> RowsInMemory:
    columns: list[Any] = [[] if fmt.is_extended else array(fmt.dtype.char) for fmt in formats]
    for number, line in lines:
        try:
            row = parse(number, line)
        except UsageError as error:
            raise UsageError(f"{path}, line {number}: {error}") from None
        if row is None:
            continue
        for column, bits in zip(columns, row, strict=True):
            column.append(bits)
    pairs = zip(columns, formats, strict=True)
    return RowsInMemory(
        tuple(fmt.pack(c) if fmt.is_extended else np.asarray(c) for c, fmt in pairs)
    )


def _excerpt(text: str) -> str:
    text = text.strip()
    return repr(text if len(text) <= 60 else text[:57] + "...")


class _Table:
    def __init__(
        self, layout: Layout, places: Sequence[int], formats: Sequence[Format], side: Side
    ) -> None:
        self.separator = layout.separator
        self.wanted = list(zip(places, formats, strict=True))
        # In a validation set, each row names its format, and hex of any length is a bit pattern.
        names = list(map(column_name, layout.titles))
        self.dtype_place = names.index("dtype") if "dtype" in names else None
        self.most = len(names) or len(formats)
        self.fewest = max(*places, self.dtype_place or 0) + 1
        # An input is whatever its decimal rounds to, but a result has to be the routine's own.
        self.decimals = {
            place: DecimalColumn(fmt)
            for place, fmt in self.wanted
            if side == "result" and isinstance(fmt, FloatFormat)
        }

    def parse(self, number: int, line: str) -> list[int] | None:
        if line.count('"') % 2:
            raise UsageError(f"{_excerpt(line)} leaves a quote open; keep each row on one line")
        cells = split_cells(line, self.separator)
        if not self.fewest <= len(cells) <= self.most:
            raise _wrong_length(line, len(cells), self.most)
        if self.dtype_place is not None:
            if find_format(cells[self.dtype_place].rpartition(".")[2]) != self.wanted[0][1]:
                return None
            for place, fmt in self.wanted:
                cells[place] = _padded(cells[place], fmt)
        row = {place: _parse_cell(cells[place], fmt) for place, fmt in self.wanted}
        for place, column in self.decimals.items():
            column.add(number, cells[place], row[place])
        return list(row.values())


def _wrong_length(line: str, found: int, wanted: int) -> UsageError:
    advice = "give one for each argument or result"
    if found > wanted and _COMMA_IN_NUMBER.search(line):
        advice += f"; {_COMMA_ADVICE}"
    return UsageError(f"{_excerpt(line)} has {counted(found, 'value')}, not {wanted}; {advice}")


def _padded(cell: str, fmt: Format) -> str:
    match = re.fullmatch(r"0x([0-9a-f]+)", cell, re.IGNORECASE)
    return "0x" + match[1].zfill(fmt.width // 4) if match else cell


def _parse_cell(cell: str, fmt: Format) -> int:
    if _COMMA_IN_NUMBER.search(cell):
        raise UsageError(f"{_excerpt(cell)} has a comma; {_COMMA_ADVICE}")
    return parse_number(cell, fmt)


def _parse_wc(line: str, formats: Sequence[Format]) -> list[int]:
    """Values as C's scanf reads them. What follows the last, such as an errno, is ignored."""
    parts = re.split(r"(\s*[,;]\s*|\s+)", line.partition("#")[0].strip())
    cells, marks, count = parts[::2], parts[1::2], len(formats)
    if len(cells) < count:
        raise _wrong_length(line, len(cells), count)
    if len(cells) > count and marks[count - 1].strip() and is_number(cells[count]):
        raise _wrong_length(line, sum(map(is_number, cells)), count)
    return [_parse_wc_value(cell, fmt) for cell, fmt in zip(cells, formats, strict=False)]


def _parse_wc_value(cell: str, fmt: Format) -> int:
    bits = parse_number(cell, fmt, bare_hex_is_value=True)
    if fmt == F64 and cell.lower().endswith("snan"):
        return bits & F64.sign_bit | 0x7FF4_0000_0000_0000  # CORE-MATH's choice of payload.
    return bits
