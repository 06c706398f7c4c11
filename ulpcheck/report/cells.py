"""What a cell of a table may hold, and how people, programs, Markdown and CSV each get it."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

from ulpcheck.formats import show_ulp
from ulpcheck.report import wording
from ulpcheck.report.wording import Value, Verdict
from ulpcheck.result import Result, Segment


class Figure(NamedTuple):
    """A number for programs, and its spelling for people."""

    number: float
    text: str


class Digits(NamedTuple):
    """A decimal with more digits than a double holds."""

    text: str


class Code(NamedTuple):
    """A shell command."""

    text: str


class Link(NamedTuple):
    text: str
    url: str


# A float is an error, which is shown rounded up. A str may hold a user's text.
Cell: TypeAlias = int | float | str | Figure | Digits | Code | Value | Link | Verdict | None
Datum: TypeAlias = int | float | str | None

# A spreadsheet may split a line at any of these separators, whatever our quotes say, and runs
# a cell that then starts with one of these signs.
_FORMULA_START = re.compile(r"""(^|[;\n])(?=[\s"]*[=+\-@])""")
_DECIMAL = re.compile(r"-?[\d.]+(e[+-]?\d+)?")
_MARKDOWN_SIGNS = re.compile(r"[\\`*\[\]|~$#@!]|(?<![^\W_])_|_(?![^\W_])")


def portion(count: int, total: int) -> Figure | None:
    return Figure(count / total, wording.share(count, total)) if total else None


def largest_error(result: Result) -> Figure | None:
    """A result's max error, after `>=` if that is only a lower bound."""
    if result.max_ulp is None:
        return None
    return Figure(result.max_ulp, ">= " * wording.is_lower_bound(result) + show_ulp(result.max_ulp))


def other_error_cells(figures: Result | Segment) -> dict[str, Cell]:
    return {
        name: None if size is None else Figure(size, wording.three_digits(size))
        for name, size in wording.other_errors(figures).items()
    }


def shown(cell: Cell) -> str:
    """A cell as people read it."""
    match cell:
        case None:
            return ""
        case int():
            return f"{cell:,}"
        case float():
            return show_ulp(cell)
        case Value():
            return cell.decimal
        case Verdict():
            return cell.word
        case Figure() | Digits() | Code() | Link():
            return wording.printable(cell.text)
    return wording.printable(cell)


def datum(cell: Cell) -> Datum:
    """A cell as programs read it: unrounded, and a number where it is one."""
    match cell:
        case Value():
            return float.fromhex(cell.hex) if cell.hex else int(cell.decimal)
        case Figure():
            return cell.number
        case Digits() | Code() | Link() | Verdict():
            return shown(cell)
    return cell


def markdown_text(text: str) -> str:
    """Text that stays text in Markdown, inside a table too."""
    escaped = _MARKDOWN_SIGNS.sub(r"\\\g<0>", wording.printable(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace("\n", "<br>")


def _markdown_cell(cell: Cell) -> str:
    if isinstance(cell, Value):
        return "<br>".join(f"`{text}`" for text in cell.spellings)
    text = markdown_text(shown(cell))
    if isinstance(cell, Code) and text:
        return f"<code>{text}</code>"  # Unlike backticks, this lets every sign be escaped.
    return f"[{text}]({cell.url})" if isinstance(cell, Link) else text


def csv_cell(cell: Cell) -> Datum:
    if isinstance(cell, Value):
        return cell.decimal
    if isinstance(cell, Digits) and _DECIMAL.fullmatch(cell.text):
        return cell.text
    plain = datum(cell)
    return _FORMULA_START.sub(r"\1'", shown(plain)) if isinstance(plain, str) else plain


def is_numeric(column: Iterable[Cell]) -> bool:
    """Whether a column aligns right."""
    return any(isinstance(cell, int | float | Figure) for cell in column)


def markdown_table(headings: Iterable[str], rows: Sequence[Sequence[Cell]]) -> str:
    titles = list(map(markdown_text, headings))
    rules = ["---:" if is_numeric(row[i] for row in rows) else "---" for i in range(len(titles))]
    lines = [titles, rules, *(map(_markdown_cell, row) for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)
