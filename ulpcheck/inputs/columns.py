"""Which columns of a text table hold the arguments, or the results."""

import re
from collections.abc import Sequence
from typing import Literal, TypeAlias

from ulpcheck.errors import UsageError
from ulpcheck.formats import Format, find_format

Side: TypeAlias = Literal["argument", "result"]

_ARGUMENT = re.compile(r"(arg(ument)?s?|in|inputs?|[a-dnxyz])[ _]?\d*")
_NUMBERED_ARGUMENT = re.compile(r"arg(\d+)")
_RESULT = re.compile(r"(got|out|outputs?|results?)[ _]?(\d*)")
_NEVER_RESULTS = ("x", "in", "input", "inputs", "arg", "argument")
# Columns that are neither: reference values, errors, and labels. pandas leaves its index unnamed.
_ASIDE = re.compile(r"(want|expected|ulp)\d*|ulperrortol|dtype|index|id|name|label|note|comment|")


def column_name(title: str) -> str:
    """A column's title without its `:format`."""
    return title.partition(":")[0].strip().lower()


def names_values(title: str) -> bool:
    """Whether this is a usual title for an argument or a result."""
    return any(pattern.fullmatch(column_name(title)) for pattern in (_ARGUMENT, _RESULT))


def is_familiar(title: str) -> bool:
    return names_values(title) or bool(_ASIDE.fullmatch(column_name(title)))


def titles_arguments(titles: Sequence[str], count: int) -> bool:
    """Whether the titles name results, and just this many arguments beside them."""
    names = list(map(column_name, titles))
    return (
        any(map(_RESULT.fullmatch, names))
        and sum(bool(_ARGUMENT.fullmatch(name)) for name in names) == count
    )


def pick_columns(titles: Sequence[str], formats: Sequence[Format], side: Side) -> list[int]:
    """The place of each argument or result. Numbered titles set the order; else the file does."""
    names = dict(enumerate(map(column_name, titles)))
    results = _numbered(names, _RESULT)
    others = [
        place
        for place, name in names.items()
        if place not in results and not _ASIDE.fullmatch(name)
    ]
    arguments = _numbered(names, _NUMBERED_ARGUMENT)
    if side == "argument":
        usual = [place for place in others if _ARGUMENT.fullmatch(names[place])]
        places = arguments or (usual if len(usual) == len(formats) else others)
        example = "arg1, arg2"
    else:
        has_arguments = arguments or any(names[place] in _NEVER_RESULTS for place in others)
        places, example = results or ([] if has_arguments else others), "got, got2"
    if len(places) != len(formats):
        raise UsageError(
            f"of the columns {', '.join(map(repr, titles))}, {len(places)} can be {side}s, and the "
            f"routine has {len(formats)}; title the right ones {example} and so on"
        )
    for place, fmt in zip(places, formats, strict=True):
        _, colon, stated = titles[place].partition(":")
        if colon and find_format(stated) != fmt:
            raise UsageError(f"the column {titles[place]!r} is not {fmt}; check --format")
    return places


def in_numbered_order(titles: Sequence[str]) -> list[str]:
    """Titles that are all numbered arguments, or all results, by number. Others as they are."""
    names = dict(enumerate(map(column_name, titles)))
    orders = (_numbered(names, pattern) for pattern in (_NUMBERED_ARGUMENT, _RESULT))
    places = next((order for order in orders if len(order) == len(titles)), list(names))
    return [titles[place] for place in places]


def _numbered(names: dict[int, str], pattern: re.Pattern[str]) -> list[int]:
    """The places of the names that match, in the order of the numbers that end them."""
    matches = {place: match for place, name in names.items() if (match := pattern.fullmatch(name))}
    return sorted(matches, key=lambda place: float(matches[place].groups()[-1] or 0))
