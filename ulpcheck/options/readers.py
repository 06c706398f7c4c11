"""From a value as the command line, a gate file or Python gives it, to the value that is recorded.

A refusal starts with the value at fault, so that the caller can put the option's name before it.
"""

import math
import os
import re
from collections.abc import Callable, Mapping
from decimal import Decimal, InvalidOperation
from difflib import get_close_matches
from fractions import Fraction
from numbers import Real
from pathlib import Path
from typing import Any, TypeAlias

from ulpcheck.errors import UsageError

Reader: TypeAlias = Callable[[object], Any]

_MOST_CUTS = 256  # Each segment adds 17 kB to every tally.


def _is_number(value: object) -> bool:
    return isinstance(value, Real | Decimal) and not isinstance(value, bool)


def _wrong(value: object, wanted: str) -> UsageError:
    return UsageError(f"{value if _is_number(value) else repr(value)} is not {wanted}")


def items(value: object) -> list[Any]:
    """One value stands for a list of one."""
    return list(value) if isinstance(value, list | tuple) else [value]


def text(value: object) -> str:
    if not isinstance(value, str | os.PathLike):
        raise _wrong(value, "text; put it in quotes")
    return os.fsdecode(value)


def texts(value: object) -> tuple[str, ...]:
    return tuple(map(text, items(value)))


def path(value: object) -> Path:
    return Path(text(value))


def name(value: object) -> str:
    return text(value).strip().lower().replace("_", "-")


def switch(value: object) -> bool:
    if not isinstance(value, bool):
        raise _wrong(value, "true or false")
    return value


def number(value: object) -> str:
    """A number as typed: the float 0.502 stands for that decimal."""
    if not (_is_number(value) or isinstance(value, str)):
        raise _wrong(value, "a number")
    return str(value)


def _decimal(typed: str) -> Fraction | None:
    """The exact value of a finite decimal from 0, unless its exponent is absurd."""
    try:
        value = Decimal(typed)
    except InvalidOperation:
        return None
    if not value.is_finite() or value < 0 or (value and abs(value.adjusted()) > 400):
        return None
    return Fraction(value) if value else Fraction(0)


def limit(value: object) -> str:
    """A limit stays text, so that it is the decimal as typed and not the double nearest to it."""
    exact_limit(typed := number(value))
    return typed


def exact_limit(typed: str) -> Fraction:
    if (value := _decimal(typed)) is None:
        raise UsageError(f"{typed} is not a limit; give a finite decimal from 0, such as 1.5")
    return value


def count(value: object) -> int:
    """A whole count, which may be typed 1000000, 1_000_000, 1,000,000 or 1e6."""
    typed = number(value).strip()
    whole = _decimal(typed.replace(",", "") if re.fullmatch(r"\d{1,3}(,\d{3})+", typed) else typed)
    if whole is None or whole.denominator != 1 or whole >= 1 << 128:
        raise _wrong(value, "a count; write a whole number such as 20000 or 1e6")
    return whole.numerator


def count_up_to(most: int, what: str) -> Reader:
    def read(value: object) -> int:
        if not 1 <= (whole := count(value)) <= most:
            raise _wrong(whole, f"a count of {what} from 1 to {most}")
        return whole

    return read


def seconds(value: object) -> float:
    try:
        time = float(number(value))
    except (ValueError, OverflowError):
        time = math.nan
    if not 0 < time < math.inf:
        raise _wrong(value, "a length of time; give seconds above 0, such as 30")
    return time


def shard(value: object) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,6})\s*/\s*(\d{1,6})\s*", text(value))
    if not (match and 1 <= int(match[1]) <= int(match[2])):
        raise UsageError(f"{value} is no slice; write I/N with I from 1 to N, such as 2/8")
    return int(match[1]), int(match[2])


def one_of(choices: tuple[str, ...]) -> Reader:
    def read(value: object) -> str:
        if (word := text(value).strip().lower()) not in choices:
            nearest = get_close_matches(word, choices, n=1)
            hint = f" Did you mean {nearest[0]}?" if nearest else ""
            raise UsageError(f"{value!r} is unknown.{hint} Use {', '.join(choices)}.")
        return choices[choices.index(word)]  # msgspec knows a default by its identity.

    return read


def some_of(choices: tuple[str, ...]) -> Reader:
    """Repeated or comma-separated names, once each."""

    def read(value: object) -> tuple[str, ...]:
        words = (word.replace("-", "_") for each in texts(value) for word in each.split(","))
        return tuple(sorted(set(map(one_of(choices), words))))

    return read


def ranges(value: object) -> tuple[str, ...]:
    """A range for each argument. Two bare numbers are the ends of one."""
    given = items(value)
    if len(given) == 2 and all(map(_is_number, given)):
        given = [given]
    return tuple(":".join(map(number, items(each))) for each in given)


def cuts(value: object) -> tuple[str, ...]:
    """Repeated or comma-separated numbers. The format, once it is known, gives them a meaning."""
    given = tuple(word.strip() for each in items(value) for word in number(each).split(","))
    if not all(given):
        raise _wrong(value, "a list of values; write them with commas between, such as -1,0,0.5")
    if len(given) > _MOST_CUTS:
        raise UsageError(f"has {len(given):,} values; the limit is {_MOST_CUTS}")
    return given


def keywords(value: object) -> tuple[str, ...]:
    """K=V for each, from such text or from a mapping."""
    if not isinstance(value, Mapping):
        return texts(value)
    return tuple(f"{key}={_literal(item)!r}" for key, item in value.items())


def parameters(value: object) -> tuple[str, ...]:
    """The same, but a decimal keeps all its digits and a Fraction is a ratio."""
    if not isinstance(value, Mapping):
        return texts(value)
    return tuple(f"{key}={item}" for key, item in value.items())


def _literal(value: object) -> object:
    literal = float(value) if isinstance(value, Decimal) else value
    if not (literal is None or type(literal) in (str, int, float, bool)):
        raise _wrong(value, "text, a number, a truth value or None; wrap the call in a function")
    return literal
