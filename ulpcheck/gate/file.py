"""Reading a gate file. Every mistake in it is refused here, before any check runs."""

import contextlib
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

from ulpcheck.errors import UsageError, unknown_name
from ulpcheck.gate.document import Place, Table, Variables, read_document
from ulpcheck.gate.entry import LISTED, OUTPUT_FILES, Entry, distinguished
from ulpcheck.gate.profiles import profile_named
from ulpcheck.options import (
    OPTIONS,
    OWN_LIMITS,
    Group,
    flags_and_limits,
    names_in,
    read_options,
    readers,
)
from ulpcheck.outputs.names import name_of_target, slug

MAX_CHECKS = 30_000  # Lists and regions multiply. The baseline of so many is within its limit.
_TOP_KEYS = ("title", "description", "baseline", "defaults", "check")
_KEYS = ("target", "name", "waiver", *(n for n, option in OPTIONS.items() if option.in_gate_file))
_COMMAND_LINE_ONLY = {*OPTIONS, "out", "no_report", "json"}.difference(_KEYS)
_MODES = ("exhaustive", "samples", "search", "inputs")
# Where a table sets a key on the left, it inherits none of those on the right.
_DISPLACES = (
    (_MODES, _MODES),
    (("inputs",), ("range",)),
    (("profile",), OWN_LIMITS),
    (OWN_LIMITS, ("profile",)),
)
_NAME = re.compile(r"[^/\\\x00-\x1f]{1,100}")
# A region that changes one of these tests something else, so it takes no inputs from its check.
_SUBJECT = [
    name for name in names_in(Group.MEANING, Group.ROUTINE) if name not in ("ftz", "overflow")
]


@dataclass(frozen=True)
class GateFile:
    path: Path
    title: str
    description: str
    baseline: Path
    baseline_required: bool  # The file names it.
    jobs: int | None
    entries: list[Entry]

    @property
    def files(self) -> list[Path]:
        """Those that the gate reads."""
        with contextlib.chdir(self.path.parent):
            named = {file for entry in self.entries for file in entry.flags.files}
        return [self.path.absolute(), self.baseline.absolute(), *named]


def read_gate_file(path: Path, settings: Mapping[str, str] | None = None) -> GateFile:
    """`settings` are values for ${NAME}, which come before the environment's."""
    top, place = read_document(path)
    variables = Variables(settings or {})
    for key, value in top.items():
        if key not in _TOP_KEYS:
            advice = "A flag's name goes under [defaults] or [[check]]."
            raise place.refuse(unknown_name("key", key, _TOP_KEYS, advice), key)
        if key not in ("defaults", "check") and not isinstance(value, str):
            raise place.refuse(f"{key} must be text; put it in quotes", key)
    if not isinstance(given := top.get("defaults", {}), dict):
        raise place.refuse("write the defaults as one table, [defaults]", "defaults")
    jobs = (
        _checked({"jobs": given.pop("jobs")}, place, variables, ("jobs",))
        if "jobs" in given
        else {}
    )
    if "name" in given:
        raise place.refuse("each check needs its own name; move it to a [[check]]", "name")
    defaults = _checked(given, place.nth("defaults", 0), variables)
    checks = _tables(top.get("check", []), "check", place)
    if not checks:
        raise UsageError(f'{path} has no checks; add [[check]] with a target = "..." below it')
    entries: list[Entry] = []
    taken: set[str] = set()
    for number, (check, at) in enumerate(checks, 1):
        room = MAX_CHECKS - len(entries) - (len(checks) - number)
        own = list(_entries(defaults, check, at, variables, room))
        for name in (entry.name for entry in own if entry.is_named):
            if name.lower() in taken:
                raise at.refuse(f"two checks are named {name!r}; rename one", "name")
            taken.add(name.lower())
        entries += own
    try:
        baseline = variables.fill(top.get("baseline")) or f"{path.stem}.baseline.json"
    except UsageError as error:
        raise place.refuse(error, "baseline") from None
    for name in variables.unused:
        raise UsageError(f"--set {name} is not used, as {path} has no ${{{name}}}; leave it out")
    return GateFile(
        path=path,
        title=top.get("title", f"ulpcheck gate {path.name}"),
        description=top.get("description", "").strip(),
        baseline=path.parent / baseline,
        baseline_required="baseline" in top,
        jobs=read_options(jobs).get("jobs"),
        entries=distinguished(entries),
    )


def _tables(value: Any, header: str, place: Place) -> list[tuple[Table, Place]]:
    if not (isinstance(value, list) and all(isinstance(item, dict) for item in value)):
        key = header.rpartition(".")[2]
        raise place.refuse(f"start each {key} with [[{header}]], in double brackets", key)
    return [(table, place.nth(header, index)) for index, table in enumerate(value)]


def _checked(table: Table, place: Place, variables: Variables, also: tuple[str, ...] = ()) -> Table:
    """The table with underscores in its keys and its variables filled, once it is known sound."""
    checked: Table = {}
    for typed, value in table.items():
        key = typed.replace("-", "_")
        if key in _COMMAND_LINE_ONLY and key not in also:
            flag = "--" + key.replace("_", "-")
            raise place.refuse(f"{typed} cannot be set here; {flag} is for the command line", typed)
        if key not in _KEYS + also:
            advice = "The keys are the flags of `ulpcheck run`."
            raise place.refuse(unknown_name("key", typed, _KEYS + also, advice), typed)
        if key in checked:
            raise place.refuse(f"{key} is set twice; keep one", typed)
        try:
            is_prose = key in ("waiver", "region") or (key == "allow" and isinstance(value, dict))
            checked[key] = value if is_prose else variables.fill(value)
            _check_value(key, checked[key])
        except UsageError as error:
            raise place.refuse(f"{typed}: {error}", typed) from None
    if "target" in table:  # Names come from the text as typed, so that they hold for every build.
        checked["target"] = list(
            zip(*(readers.texts(t["target"]) for t in (table, checked)), strict=True)
        )
    return checked


def _check_value(key: str, value: Any) -> None:
    if key == "name":
        plain = isinstance(value, str) and _NAME.fullmatch(value) and value.strip(". ")
        if not plain or value.lower() in OUTPUT_FILES:
            raise UsageError(f"{value!r} cannot name a folder; use a short name with no slash")
    elif key == "waiver" or (key == "allow" and isinstance(value, dict)):
        reasons = [value] if key == "waiver" else value.values()
        if not all(isinstance(reason, str) and reason.strip() for reason in reasons):
            raise UsageError("give the reason, in quotes")
        OPTIONS["allow"].read([] if key == "waiver" else list(value))
    elif key in ("target", *LISTED):
        read = readers.text if key == "target" else OPTIONS[key].read
        if not (values := list(map(read, readers.items(value)))):
            raise UsageError(f"the list is empty; name a {key}")
        if key in LISTED and len(set(values)) < len(values):
            raise UsageError("a value is listed twice; keep one")
    elif key == "profile":
        profile_named(readers.text(value))
    elif key != "region":
        OPTIONS[key].read(value)


def _choices(table: Table) -> set[str]:
    """The keys that a table turns on. Beside `search`, `inputs` only adds seeds."""
    given = {key for key, value in table.items() if value is not False}
    return given - {"inputs"} if "search" in given else given


def _inherit(outer: Table, inner: Table) -> Table:
    given = _choices(inner)
    lost = {key for causes, keys in _DISPLACES if given.intersection(causes) for key in keys}
    return {key: value for key, value in outer.items() if key not in lost} | inner


def _entries(
    defaults: Table, check: Table, place: Place, variables: Variables, room: int
) -> Iterator[Entry]:
    """A check's runs: for each target, format and rounding, its regions and then its rest."""
    own = _checked(check, place, variables, ("region",))
    regions = []
    for given, at in _tables(own.pop("region", []), "check.region", place):
        region = _checked(given, at, variables)
        if "target" in region or not {"range", "inputs"} & region.keys():
            raise at.refuse("a region takes its check's target, and needs a range or inputs")
        if any(isinstance(region.get(key), list) for key in LISTED):
            raise at.refuse("a list of formats or roundings belongs to the check; move it there")
        regions.append((region, at))
    table = _inherit(defaults, own)
    if "target" not in table:
        raise place.refuse('this check has no target; add one, such as target = "libm:expf"')
    lists = {key: table[key] for key in LISTED if isinstance(table.get(key), list)}
    if math.prod(map(len, [table["target"], *lists.values()])) * (len(regions) + 1) > room:
        raise place.refuse(
            f"with its lists and regions, the file has over {MAX_CHECKS:,} checks; split it"
        )
    for (typed, target), *values in product(table["target"], *lists.values()):
        words = [own["name"]] if "name" in own else []
        words += [name_of_target(typed) or "check"] if len(table["target"]) > 1 or not words else []
        one = table | dict(zip(lists, values, strict=True)) | {"target": target}
        for entry in _with_regions(one, regions, place, has_range="range" in own):
            # A list's values are in the name even while there is one, so adding to it renames none.
            name, plain = (
                "-".join(filter(None, [*words, *told, entry.name]))
                for told in (map(slug, values), ())
            )
            yield replace(entry, name=name, numbered_name=plain, is_named="name" in own)


def _with_regions(
    table: Table, regions: list[tuple[Table, Place]], place: Place, *, has_range: bool
) -> Iterator[Entry]:
    """Each is named by what follows its check's name. `has_range`: the check itself gives one."""
    whole = _entry("", table, place)
    if not regions:
        yield whole
        return
    taken = []
    for number, (region, at) in enumerate(regions, 1):
        yield (entry := _entry(str(region.get("name", number)), _inherit(table, region), at))
        is_same = all(getattr(entry.flags, key) == getattr(whole.flags, key) for key in _SUBJECT)
        taken += [entry.flags.range] if is_same and "range" in region else []
    if has_range or whole.limits.is_gate or whole.limits.profile or whole.flags.check:
        is_listed = "inputs" in _choices(table)
        yield replace(whole, name="rest", regions=() if is_listed else tuple(taken))


def _entry(name: str, table: Table, place: Place) -> Entry:
    allow = table.get("allow")
    excuses = allow if isinstance(allow, dict) else {}
    modes = [key for key in _MODES if key in _choices(table)]
    if len(modes) > 1:
        raise place.refuse(f"{' and '.join(modes)} each choose the inputs; keep one of them")
    try:
        values = read_options(table | {"allow": list(excuses) or allow or None})
        flags, limits = flags_and_limits(values)
    except UsageError as error:
        raise place.refuse(error) from None
    return Entry(name, flags, limits, values.get("timeout"), excuses, table.get("waiver"))
