"""A gate file as TOML: its tables, where each stands in the text, and its ${NAME} variables."""

import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeAlias

from ulpcheck.errors import UsageError
from ulpcheck.whole_files import read_text

Table: TypeAlias = dict[str, Any]

MAX_BYTES = 1 << 22
MAX_DEPTH = 32
_QUOTED_OR_COMMENT = re.compile(r"""\"[^"\n]*"|'[^'\n]*'|#.*""")
_BARE_HEX_IN_RANGE = re.compile(r"\brange\s*=[\s\[\],\w.+-]*?\b(0x\w+)")
_DEEP_KEY = re.compile(rf"(?:\.[\w \t-]++){{{MAX_DEPTH}}}")
_VARIABLE = re.compile(r"\$(\$?)\{(\w+)\}")


@dataclass(frozen=True)
class Place:
    """A table's place in the file. tomllib keeps no positions, so they are found in the text."""

    path: Path
    text: str
    headers: tuple[tuple[str, int], ...] = ()  # Each with its index after the one before.

    def nth(self, header: str, index: int) -> "Place":
        return replace(self, headers=(*self.headers, (header, index)))

    def refuse(self, message: object, key: str | None = None) -> UsageError:
        start = 0
        for header, index in self.headers:
            pattern = rf"^[ \t]*\[\[?[ \t]*{re.escape(header)}[ \t]*\]"
            tables = list(re.compile(pattern, re.MULTILINE).finditer(self.text, start))
            start = tables[index].start() if index < len(tables) else start
        pattern = rf"""(?:^|[\[{{,.])[ \t]*["']?{re.escape(key or "")}["']?[ \t]*[=\].]"""
        found = key and re.compile(pattern, re.MULTILINE).search(self.text, start)
        return self.refuse_at(found.end() if found else start, message)

    def refuse_at(self, offset: int, message: object) -> UsageError:
        line = self.text.count("\n", 0, offset) + 1
        return UsageError(f"{self.path}, line {line}: {message}")


def read_document(path: Path) -> tuple[Table, Place]:
    too_deep = f"tables and lists nest over {MAX_DEPTH} deep; a gate file needs no more than 6"
    try:
        place = Place(path, read_text(path, "split it, or name a gate file", MAX_BYTES))
        bare = _QUOTED_OR_COMMENT.sub(lambda match: " " * len(match[0]), place.text)
        if found := _DEEP_KEY.search(bare):  # tomllib's time grows as the square of its length.
            raise place.refuse_at(found.start(), too_deep)
        top = tomllib.loads(place.text, parse_float=Decimal)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}; name a gate file") from None
    except RecursionError:
        raise UsageError(f"{path}: {too_deep}") from None
    except (ValueError, ArithmeticError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from None
    if not _nests_within(top, MAX_DEPTH):
        raise UsageError(f"{path}: {too_deep}")
    # TOML reads 0x3f800000 as an integer, which would silently select another range.
    if found := _BARE_HEX_IN_RANGE.search(bare):
        message = f'TOML reads {found[1]} as a plain integer; write a bit pattern as "{found[1]}"'
        raise place.refuse_at(found.start(1), message)
    return top, place


def _nests_within(value: object, depth: int) -> bool:
    if not isinstance(value, dict | list):
        return True
    inner = value.values() if isinstance(value, dict) else value
    return depth > 0 and all(_nests_within(item, depth - 1) for item in inner)


class Variables:
    """The values of ${NAME}: those of --set, and otherwise the environment's."""

    def __init__(self, given: Mapping[str, str]) -> None:
        self._values = {**os.environ, **given}
        self.unused = set(given)

    def fill(self, value: Any) -> Any:
        """Only parsed text is filled, so a value needs no quoting and cannot add a key."""
        if isinstance(value, list):
            return list(map(self.fill, value))
        if isinstance(value, dict):
            return {key: self.fill(item) for key, item in value.items()}
        return _VARIABLE.sub(self._value_of, value) if isinstance(value, str) else value

    def _value_of(self, match: re.Match[str]) -> str:
        escaped, name = match.groups()
        if escaped:
            return match[0][1:]
        if name not in self._values:
            raise UsageError(
                f"{match[0]} has no value; give --set {name}=VALUE, set it in the environment, "
                f"or write ${match[0]} for the text itself"
            )
        self.unused.discard(name)
        return self._values[name]
