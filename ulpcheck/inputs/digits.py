"""Whether the decimals in a column of results are long enough to tell neighbouring floats apart.

One cell cannot say: 0.1 may be a float's shortest spelling, or what %g left of another. So the
column's longest cell is taken as the length at which all were printed.
"""

import math
import re
import sys
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from ulpcheck.errors import UsageError
from ulpcheck.formats import FloatFormat, parse_number, ulp_exponent

_DECIMAL = re.compile(r"[+-]?(?=\.?\d)\d*(\.\d*)?(e[+-]?\d{1,4})?", re.IGNORECASE | re.ASCII)
_HEX_FLOAT = re.compile(
    r"[+-]?0x(?=\.?[0-9a-f])[0-9a-f]*\.?[0-9a-f]*p[+-]?\d+", re.IGNORECASE | re.ASCII
)
# Shortest spellings may all be short by chance. Below this chance, they are taken as cut short.
_LEAST_CHANCE = 1 / 20


class _Cell(NamedTuple):
    line: int
    text: str
    bits: int


class DecimalColumn:
    def __init__(self, fmt: FloatFormat) -> None:
        self.format = fmt
        self.enough = math.ceil(fmt.precision * math.log10(2)) + 1  # Matula's bound.
        self.longest = 0
        self.places: set[int | None] = set()  # Digits after the point; None with an exponent.
        self.short: dict[int, _Cell] = {}  # By bit pattern.

    def add(self, line: int, text: str, bits: int) -> None:
        if _HEX_FLOAT.fullmatch(text):
            self._require_a_value(text, float.fromhex, bits, 0)
        if not (match := _DECIMAL.fullmatch(text)):
            return
        digits = len(Decimal(text).as_tuple().digits)
        significant = len("".join(map(str, Decimal(text).as_tuple().digits)).rstrip("0"))
        # A printer may be off in its last digit, and in any past the 15 that a double is sure of.
        slack = 10.0 ** (2 - min(significant, 15)) if significant > self.enough else 1 / 2
        self._require_a_value(text, float, bits, slack)
        self.longest = max(self.longest, digits)
        self.places.add(None if match[2] or not match[1] else len(match[1]) - 1)
        if digits < self.enough and (self.longest < self.enough or len(self.places) == 1):
            self.short.setdefault(bits, _Cell(line, text, bits))

    def _require_a_value(
        self, text: str, read: Callable[[str], float], bits: int, slack: float
    ) -> None:
        """A cell must be within this share of its float. More is a wider result, never rounded."""
        if self.format.precision >= sys.float_info.mant_dig:
            return
        try:
            number = read(text)
        except OverflowError:
            number = math.inf
        if not (
            math.isfinite(number) and abs(number - self.format.value(bits)) <= slack * abs(number)
        ):
            raise UsageError(
                f"{text} is no {self.format} value, and rounding it would hide the routine's own "
                "error; correct --format, or print the results as the routine gave them"
            )

    def check(self) -> None:
        """Refuse the column if some cell could stand for more than one float."""
        fmt, chance, first = self.format, 1.0, None
        places = next(iter(self.places)) if len(self.places) == 1 else None  # As %f prints.
        is_shortest = True
        for cell in self.short.values():
            number = Decimal(cell.text)
            if not fmt.is_finite(cell.bits) or Fraction(number) == fmt.value(cell.bits):
                continue
            last_place = number.adjusted() + 1 - self.longest if places is None else -places
            ulp = Fraction(2) ** ulp_exponent(fmt, Fraction(fmt.value(cell.bits)))
            if (step := Fraction(10) ** last_place) > ulp:
                chance, first = chance * float(ulp / step), first or cell
            is_shortest = is_shortest and not self._has_a_spare_digit(number, cell.bits)
            if first and (chance < _LEAST_CHANCE or not is_shortest):
                raise UsageError(
                    f"line {first.line}: {first.text} has too few digits to tell neighbouring "
                    f"{fmt} values apart, so the routine's result is not known; print bit "
                    f"patterns, %a or %.{self.enough}g"
                )

    def _has_a_spare_digit(self, number: Decimal, bits: int) -> bool:
        digits = len(number.as_tuple().digits)
        return digits > 1 and parse_number(f"{number:.{digits - 2}e}", self.format) == bits
