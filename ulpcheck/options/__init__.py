"""The options of a run: one schema for the command line, the API, gate files and the manual."""

import shlex
from collections.abc import Mapping
from typing import Any, TypeVar

from msgspec import Struct, structs

from ulpcheck.errors import UsageError
from ulpcheck.options.model import Group, Option, options_of
from ulpcheck.options.schema import CHECKS, OWN_LIMITS, ExecutionOptions, Flags, Limits

__all__ = [
    "CHECKS",
    "OPTIONS",
    "OWN_LIMITS",
    "SURVEY_OPTIONS",
    "ExecutionOptions",
    "Flags",
    "Group",
    "Limits",
    "Option",
    "command_for",
    "flags_and_limits",
    "names_in",
    "read_options",
    "take",
    "words_for",
]

_Record = TypeVar("_Record", bound=Struct)

OPTIONS = {
    option.name: option
    for record in (Limits(), Flags(target=""), ExecutionOptions())
    for option in options_of(record)
}


def names_in(*groups: Group) -> list[str]:
    return [name for group in groups for name, option in OPTIONS.items() if option.group is group]


# Those that mean the same for every routine of a survey.
SURVEY_OPTIONS = (
    *("exhaustive", "samples", "search", "seed", "spacing", "range", "rounding", "overflow", "ftz"),
    *(name for name in names_in(Group.ROUTINE) if name != "kwarg"),
    *("profile", "jobs", "timeout", "scheduler"),
)


def read_options(given: Mapping[str, object]) -> dict[str, Any]:
    """Read each option among `given`, as Python or TOML spells it. Other keys pass unchanged."""
    values = dict(given)
    for name, value in given.items():
        if name in OPTIONS and value is not None:
            try:
                values[name] = OPTIONS[name].read(value)
            except UsageError as error:
                raise UsageError(f"{name}: {error}") from None
    return values


def take(record: type[_Record], values: Mapping[str, Any], **more: Any) -> _Record:
    """A record of those values, already read, that are its fields. None leaves the default."""
    fields = (name for name in record.__struct_fields__ if values.get(name) is not None)
    return record(**{name: values[name] for name in fields} | more)


def flags_and_limits(values: Mapping[str, Any]) -> tuple[Flags, Limits]:
    limits = take(Limits, values)
    if limits.profile and limits.is_gate:
        own = ", ".join(OPTIONS[name].flag for name in OWN_LIMITS)
        raise UsageError(
            f"--profile {limits.profile} sets the limits; leave out the profile, or all of {own}"
        )
    return take(Flags, values), limits


def command_for(flags: Flags, limits: Limits) -> str:
    """The shell command that repeats a run."""
    typed = Limits(profile=limits.profile, allow=limits.allow) if limits.profile else limits
    words = words_for(structs.asdict(flags) | structs.asdict(typed))
    return shlex.join(["ulpcheck", "run", flags.target, *words])


def words_for(values: Mapping[str, Any]) -> list[str]:
    """The flags that give these values, apart from defaults."""
    words = []
    for name, value in values.items():
        if (option := OPTIONS.get(name)) and value != option.default:
            for each in value if option.repeatable else [value]:
                words += [option.flag] if option.is_switch else [option.flag, str(each)]
    return words
