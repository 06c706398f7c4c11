"""The test files of other math libraries, as inputs. Their expected results are not used.

A file is known by the shape of its lines. It may hold many functions and formats, and gives the
rows of the run's own.
"""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import TypeAlias

from ulpcheck.errors import UsageError
from ulpcheck.formats import F32, F64, F128, FloatFormat, Format, nearest_bits, parse_number
from ulpcheck.functions import Function, lookup_function
from ulpcheck.phrases import counted


@dataclass(frozen=True)
class Wanted:
    function: Function
    formats: Sequence[Format]

    def is_named(self, name: str) -> bool:
        return name == self.function.name or name in self.function.aliases

    def is_named_in_c(self, symbol: str) -> bool:
        """Whether it is this function in some format, as `expf` is `exp`."""
        stem = symbol if lookup_function(symbol) else re.sub("[fl]$", "", symbol)
        return self.is_named(stem)

    def take(self, cells: Sequence[str]) -> list[tuple[str, Format]]:
        if len(cells) < len(self.formats):
            raise UsageError(
                f"it has {counted(len(cells), 'argument')}, and "
                f"{self.function.name} takes {len(self.formats)}"
            )
        return list(zip(cells, self.formats, strict=False))


# From a line to its bit patterns, or to None for a row of another function or format.
Reader: TypeAlias = Callable[[str, Wanted], list[int] | None]


_ARM_FORMATS = {8: F32, 16: F64}  # By their count of hex digits.


def _arm(line: str, wanted: Wanted) -> list[int] | None:
    """func=exp op1=3ff00000.00000000 result=... Operands are bit patterns, in words of 32 bits."""
    fields = dict(word.partition("=")[::2] for word in line.split())
    # sincosf_sinf tests the sine that sincosf gives.
    if not wanted.is_named_in_c(fields["func"].partition("_")[0]):
        return None
    operands = [text.replace(".", "") for key, text in fields.items() if key.startswith("op")]
    pairs = wanted.take(operands)
    stated = ((_ARM_FORMATS.get(len(text), fmt), fmt) for text, fmt in pairs)
    if any(isinstance(fmt, FloatFormat) and fmt != theirs for theirs, fmt in stated):
        return None
    return [parse_number(f"0x{text}", fmt) for text, fmt in pairs]


def _libc_test(line: str, wanted: Wanted) -> list[int] | None:
    """T(RN, x, y, dy, INEXACT). A hex float that the format cannot hold is of a wider one."""
    _, *cells, _ = (cell.strip() for cell in line.partition("//")[0].split(","))
    if not isinstance(wanted.formats[0], FloatFormat):
        cells[:2] = reversed(cells[:2])  # The order of jn comes after its x.
    row = []
    for text, fmt in wanted.take(cells):
        row.append(parse_number(text, fmt, bare_hex_is_value=True))
        if "x" in text and isinstance(fmt, FloatFormat) and not _is_exact(text, fmt, row[-1]):
            return None
    return row


def _is_exact(text: str, fmt: FloatFormat, bits: int) -> bool:
    if fmt.is_extended:
        whole = F128.value(parse_number(text, F128, bare_hex_is_value=True))
        return bool(fmt.value(bits) == whole)
    is_long_double = text.endswith("L")
    return not is_long_double and fmt.value(bits) == F64.value(
        parse_number(text, F64, bare_hex_is_value=True)
    )


_PYTHON_NAMES = {"gamma": ("tgamma",), "polar": ("cabs", "carg")}


def _cpython(line: str, wanted: Wanted) -> list[int] | None:
    """exp0001 exp 1.0 -> 2.718 flags. In cmath's file each number has two parts."""
    (_, name, *args), results = (side.split() for side in line.split("->", 1))
    if len(args) == 2 and name != "polar" and len(wanted.formats) == 1:
        # As in CPython's own tests, a real function takes the rows that stay on the real axis.
        if any(not re.fullmatch(r"-?0\.?0*", parts[1]) for parts in (args, [*results, ""])):
            return None
    elif len(args) == 2 and name != "polar":
        name = f"c{name}"
    if not any(map(wanted.is_named, _PYTHON_NAMES.get(name, (name,)))):
        return None
    return [parse_number(text, fmt, bare_hex_is_value=True) for text, fmt in wanted.take(args)]


_E = sum((Fraction(1, math.factorial(n)) for n in range(40)), Fraction(0))
_PI = Fraction("3.14159265358979323846264338327950288419716939937510")
_MULTIPLE_OF_PI = re.compile(r"(\d?)pi(?:/(\d))?")


def _glibc_constant(name: str, fmt: FloatFormat) -> float | Fraction | None:
    if match := _MULTIPLE_OF_PI.fullmatch(name):
        return _PI * int(match[1] or 1) / int(match[2] or 1)
    constants: dict[str, float | Fraction] = {
        "max": fmt.largest,
        "min": fmt.power(fmt.emin),
        "min_subnorm": fmt.least,
        "min_subnorm_p120": Fraction(fmt.least) * 2**120,
        "e": _E,
        "1/e": 1 / _E,
        "e-1": _E - 1,
    }
    return constants.get(name)


def _glibc(line: str, wanted: Wanted) -> list[int] | None:
    """exp -min_subnorm flags. As in glibc, a value too large for the format makes no row."""
    name, *cells = line.split()
    if not wanted.is_named(name):
        return None
    row = []
    for text, fmt in wanted.take(cells):
        if not isinstance(fmt, FloatFormat):
            row.append(parse_number(text, fmt, bare_hex_is_value=True))
            continue
        value = _glibc_constant(text.lstrip("-"), fmt)
        if value is None:
            row.append(parse_number(text, fmt, bare_hex_is_value=True))
        else:
            row.append(nearest_bits(fmt, -value if text.startswith("-") else value))
        if not fmt.is_finite(row[-1]):
            return None
    return row


@dataclass(frozen=True)
class Suite:
    name: str
    row: re.Pattern[str]  # How each of its rows starts.
    comment: str  # What starts a comment, beside #.
    reader: Reader

    def is_comment(self, line: str) -> bool:
        return line.lstrip().startswith(self.comment)

    def read(self, line: str, wanted: Wanted) -> list[int] | None:
        if not self.row.match(line):
            raise UsageError(f"it is no row of {self.name}, as the file's others are")
        return self.reader(line, wanted)


_LIBC_TEST = Suite("libc-test", re.compile(r"\s*T\(\s*R[NZUD]\s*,.*,"), "//", _libc_test)
_GLIBC = Suite("glibc's auto-libm-test-in", re.compile(r"\s*[a-z]\w*\s+\S"), "#", _glibc)
_SUITES = (
    Suite("Arm's test cases", re.compile(r"\s*func=\w"), ";", _arm),
    _LIBC_TEST,
    Suite("CPython's test cases", re.compile(r"\s*\w+\s+\w+(\s+\S+){1,2}\s+->\s"), "--", _cpython),
)
COMMENT_MARKS = tuple(suite.comment for suite in _SUITES)


def suite_of(path: Path, first_row: str, wanted: Wanted) -> Suite | None:
    """The suite whose rows look like this one, the first line of a file that is no comment."""
    suite = next((suite for suite in _SUITES if suite.row.match(first_row)), None)
    if suite is _LIBC_TEST:
        # Its rows name no function, but its files are named for theirs.
        is_symbol = lookup_function(path.stem) or lookup_function(re.sub("[fl]$", "", path.stem))
        if is_symbol and not wanted.function.source and not wanted.is_named_in_c(path.stem):
            raise UsageError(
                f"{path} is named for {path.stem}, and the run is of {wanted.function.name}; "
                "give that function's file, or rename this one"
            )
    if suite is None and _GLIBC.row.match(first_row):
        name, argument, *_ = first_row.split()
        is_call = lookup_function(name) and re.match(r"-?(\.?\d|min|max|pi|e$)", argument)
        return _GLIBC if is_call or path.name.startswith("auto-libm-test-in") else None
    return suite
