"""Reading a gate file. Every mistake in it is refused here, before any check runs."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeAlias

from ulpcheck.errors import UsageError, unknown_name
from ulpcheck.gate.profiles import profile_named
from ulpcheck.options import (
    OPTIONS,
    OWN_LIMITS,
    Flags,
    Limits,
    flags_and_limits,
    read_options,
    readers,
)

Table: TypeAlias = dict[str, Any]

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
_QUOTED_OR_COMMENT = re.compile(r"""\"[^"\n]*"|'[^'\n]*'|#.*""")
_BARE_HEX_IN_RANGE = re.compile(r"\brange\s*=[\s\[\],\w.+-]*?\b(0x\w+)")
OUTPUT_FILES = ("index.html", "index.md", "index.csv", "junit.xml", "summary.md")


@dataclass(frozen=True)
class Entry:
    """One check: one run."""

    name: str
    flags: Flags
    limits: Limits
    timeout: float | None
    excuses: Mapping[str, str]  # Why each kind in `limits.allow` is waived, where the file says.
    waiver: str | None  # Why missing the limits does not fail the gate.
    shares_waiver: bool = False  # Other checks have the same one.


@dataclass(frozen=True)
class GateFile:
    path: Path
    title: str
    description: str
    baseline: Path
    baseline_required: bool  # The file names it.
    jobs: int | None
    entries: list[Entry]


@dataclass(frozen=True)
class _Place:
    """A table's place in the file. tomllib keeps no positions, so they are found in the text."""

    path: Path
    text: str
    start: int = 0

    def nth(self, header: str, index: int) -> "_Place":
        pattern = rf"^[ \t]*\[\[?[ \t]*{re.escape(header)}[ \t]*\]"
        found = list(re.compile(pattern, re.MULTILINE).finditer(self.text, self.start))
        return replace(self, start=found[index].start()) if index < len(found) else self

    def refuse(self, message: object, key: str | None = None) -> UsageError:
        pattern = rf"""(?:^|[\[{{,.])[ \t]*["']?{re.escape(key or "")}["']?[ \t]*[=\].]"""
        found = key and re.compile(pattern, re.MULTILINE).search(self.text, self.start)
        line = self.text.count("\n", 0, found.end() if found else self.start) + 1
        return UsageError(f"{self.path}, line {line}: {message}")


def read_gate_file(path: Path) -> GateFile:
    try:
        text = path.read_text(encoding="utf-8-sig")
        top = tomllib.loads(text, parse_float=Decimal)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}; name a gate file") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (ValueError, ArithmeticError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from None
    place = _Place(path, text)
    _refuse_bare_bit_patterns(place)
    for key, value in top.items():
        if key not in _TOP_KEYS:
            advice = "A flag's name goes under [defaults] or [[check]]."
            raise place.refuse(unknown_name("key", key, _TOP_KEYS, advice), key)
        if key not in ("defaults", "check") and not isinstance(value, str):
            raise place.refuse(f"{key} must be text; put it in quotes", key)
    if not isinstance(given := top.get("defaults", {}), dict):
        raise place.refuse("write the defaults as one table, [defaults]", "defaults")
    try:
        jobs = read_options({"jobs": given.pop("jobs", None)})["jobs"]
    except UsageError as error:
        raise place.refuse(error, "jobs") from None
    if "name" in given:
        raise place.refuse("each check needs its own name; move it to a [[check]]", "name")
    defaults = _checked(given, place.nth("defaults", 0))
    checks = _tables(top.get("check", []), "check", place)
    if not checks:
        raise UsageError(f'{path} has no checks; add [[check]] with a target = "..." below it')
    entries = [pair for check, at in checks for pair in _entries(defaults, check, at)]
    return GateFile(
        path=path,
        title=top.get("title", f"ulpcheck gate {path.name}"),
        description=top.get("description", "").strip(),
        baseline=path.parent / top.get("baseline", f"{path.stem}.baseline.json"),
        baseline_required="baseline" in top,
        jobs=jobs,
        entries=_named(entries),
    )


def _refuse_bare_bit_patterns(place: _Place) -> None:
    """TOML reads 0x3f800000 as an integer, which would silently select another range."""
    bare = _QUOTED_OR_COMMENT.sub(lambda match: " " * len(match[0]), place.text)
    if found := _BARE_HEX_IN_RANGE.search(bare):
        message = f'TOML reads {found[1]} as a plain integer; write a bit pattern as "{found[1]}"'
        raise replace(place, start=found.start(1)).refuse(message)


def _tables(value: Any, header: str, place: _Place) -> list[tuple[Table, _Place]]:
    if not (isinstance(value, list) and all(isinstance(item, dict) for item in value)):
        key = header.rpartition(".")[2]
        raise place.refuse(f"start each {key} with [[{header}]], in double brackets", key)
    return [(table, place.nth(header, index)) for index, table in enumerate(value)]


def _checked(table: Table, place: _Place, also: tuple[str, ...] = ()) -> Table:
    """The table with underscores in its keys, once each key and value is known to be sound."""
    checked: Table = {}
    for typed, value in table.items():
        key = typed.replace("-", "_")
        if key in _COMMAND_LINE_ONLY:
            flag = "--" + key.replace("_", "-")
            raise place.refuse(f"{typed} cannot be set here; {flag} is for the command line", typed)
        if key not in _KEYS + also:
            advice = "The keys are the flags of `ulpcheck run`."
            raise place.refuse(unknown_name("key", typed, _KEYS + also, advice), typed)
        if key in checked:
            raise place.refuse(f"{key} is set twice; keep one", typed)
        try:
            _check_value(key, value)
        except UsageError as error:
            raise place.refuse(f"{typed}: {error}", typed) from None
        checked[key] = value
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
    elif key == "target":
        if not readers.texts(value):
            raise UsageError("the list is empty; name a target")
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


def _entries(defaults: Table, check: Table, place: _Place) -> Iterator[tuple[Entry, _Place | None]]:
    """A check's runs, one for each target and region. One that the file names has its place."""
    own = _checked(check, place, ("region",))
    regions = _tables(own.pop("region", []), "check.region", place)
    table = _inherit(defaults, own)
    if "target" not in table:
        raise place.refuse('this check has no target; add one, such as target = "libm:expf"')
    targets = readers.texts(table["target"])
    for target in targets:
        stem = _folder_name(target)
        if "name" in own:
            stem = own["name"] if len(targets) == 1 else f"{own['name']}-{stem}"
        if not regions:
            yield _entry(stem, table | {"target": target}, place), place if "name" in own else None
        for number, (given, at) in enumerate(regions, 1):
            region = _checked(given, at)
            if "target" in region or not {"range", "inputs"} & region.keys():
                raise at.refuse("a region takes its check's target, and needs a range or inputs")
            name = f"{stem}-{region.get('name', number)}"
            whole = _inherit(table, region) | {"target": target}
            yield _entry(name, whole, at), at if "name" in own else None


def _folder_name(target: str) -> str:
    name = re.sub(r"[^\w.+]+", "-", Path(target).name.removeprefix("ascend:")).strip("-.")
    return name[:100] or "check"


def _entry(name: str, table: Table, place: _Place) -> Entry:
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


def _named(entries: list[tuple[Entry, _Place | None]]) -> list[Entry]:
    """Names that differ, letter case aside. Those that the file gives are never changed."""
    taken = set(OUTPUT_FILES)
    for entry, place in entries:
        if place and entry.name.lower() in taken:
            raise place.refuse(f"two checks are named {entry.name!r}; rename one", "name")
        taken |= {entry.name.lower()} if place else set()
    named, waivers = [], Counter(entry.waiver for entry, _ in entries)
    for entry, place in entries:
        name, copies = entry.name, 1
        while not place and name.lower() in taken:
            copies += 1
            name = f"{entry.name}-{copies}"
        taken.add(name.lower())
        named.append(replace(entry, name=name, shares_waiver=waivers[entry.waiver] > 1))
    return named
