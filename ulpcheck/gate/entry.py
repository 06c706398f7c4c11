"""One check of a gate file, and the names that tell checks apart."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ulpcheck.options import Flags, Limits

OUTPUT_FILES = ("index.html", "index.md", "index.csv", "junit.xml", "summary.md")
LISTED = ("format", "rounding")  # Like `target`, these may be lists, for a check of each.


@dataclass(frozen=True)
class Entry:
    """One check: one run."""

    name: str
    flags: Flags
    limits: Limits
    timeout: float | None = None
    excuses: Mapping[str, str] = field(default_factory=dict)  # Why each `allow` is there.
    waiver: str | None = None  # Why missing the limits does not fail the gate.
    shares_waiver: bool = False  # Other checks have the same one.
    is_named: bool = False  # The file gives its name.
    numbered_name: str = ""  # Its name without a format or rounding, which a baseline may have.
    # Set for what is left of a check beside its regions: the ranges that those take out of it.
    regions: tuple[tuple[str, ...], ...] | None = None


def slug(text: str) -> str:
    return re.sub(r"[^\w.+]+", "-", text).strip("-.")


def name_of_target(target: str) -> str:
    return slug(Path(target).name.removeprefix("ascend:"))[:100] or "check"


def distinguished(entries: Sequence[Entry]) -> list[Entry]:
    """Entries whose names differ, letter case aside: by format and rounding, else by a number."""
    namesakes = defaultdict(list)
    for entry in entries:
        namesakes[entry.name.lower()].append(entry)
    differing = {
        name: [key for key in LISTED if len({getattr(each.flags, key) for each in group}) > 1]
        for name, group in namesakes.items()
    }

    def told(entry: Entry) -> str:
        keys = [] if entry.is_named else differing[entry.name.lower()]
        return "-".join(
            [entry.name, *filter(None, (slug(getattr(entry.flags, k) or "") for k in keys))]
        )

    fixed = [entry.is_named for entry in entries]
    names = _numbered(list(map(told, entries)), fixed)
    numbered = _numbered([entry.numbered_name for entry in entries], fixed)
    waivers = Counter(entry.waiver for entry in entries)
    return [
        replace(entry, name=name, numbered_name=old, shares_waiver=waivers[entry.waiver] > 1)
        for entry, name, old in zip(entries, names, numbered, strict=True)
    ]


def _numbered(names: list[str], fixed: list[bool]) -> list[str]:
    """Add -2, -3 and so on to equal names. Those that the file gives have first pick."""
    taken, unique = set(OUTPUT_FILES), list(names)
    copies: Counter[str] = Counter()
    for index in sorted(range(len(names)), key=lambda index: not fixed[index]):
        while unique[index].lower() in taken:
            copies[names[index]] += 1
            unique[index] = f"{names[index]}-{copies[names[index]] + 1}"
        taken.add(unique[index].lower())
    return unique
