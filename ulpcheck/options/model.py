"""What the declaration of an option says, and what follows from the type of its field."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from msgspec import Struct

from ulpcheck.options import readers


class Group(Enum):
    """What an option decides. Commands take whole groups, and the manual has a table for each."""

    INPUTS = "The inputs"
    LIMITS = "Limits and checks"
    MEANING = "What is right"
    ROUTINE = "The routine"  # Each applies only to the kinds of target that list it.
    EXECUTION = "How the run is carried out"


@dataclass(frozen=True)
class Option:
    """Annotates a field of a record in `schema`, which makes that field an option."""

    group: Group
    help: str
    metavar: str = ""  # FILE or DIR in it makes the shell offer paths.
    reader: readers.Reader | None = None  # Where the field's type does not say how to read it.
    choices: tuple[str, ...] = ()  # Of a repeatable option; a Literal gives those of any other.
    in_api: bool = True
    in_gate_file: bool = True
    # The rest comes from the field.
    name: str = ""
    default: Any = None
    repeatable: bool = False

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def is_switch(self) -> bool:
        return self.default is False

    def read(self, value: object) -> Any:
        return (self.reader or readers.text)(value)


_READERS: dict[object, readers.Reader] = {
    bool: readers.switch,
    int: readers.count,
    Path: readers.path,
    tuple[str, ...]: readers.texts,
}


def options_of(record: Struct) -> Iterator[Option]:
    """The options that a record declares. `record` holds their defaults."""
    for name, hint in get_type_hints(type(record), include_extras=True).items():
        if not hasattr(hint, "__metadata__"):
            continue
        kind, option = get_args(hint)
        if get_origin(kind) in (Union, type(int | None)):
            kind = get_args(kind)[0]
        choices, reader = option.choices, _READERS.get(kind)
        if choices:
            reader = readers.some_of(choices)
        elif get_origin(kind) is Literal:
            reader = readers.one_of(choices := get_args(kind))
        yield replace(
            option,
            name=name,
            default=(default := getattr(record, name)),
            repeatable=default == (),
            metavar=option.metavar or "|".join(choices),
            reader=option.reader or reader,
            choices=choices,
        )
