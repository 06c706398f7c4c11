"""One check of a gate file, and the names that tell checks apart."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ulpcheck.options import Flags, Limits
from ulpcheck.outputs.names import distinct, slug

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

    given = {index for index, entry in enumerate(entries) if entry.is_named}
    names = distinct(list(map(told, entries)), OUTPUT_FILES, given)
    numbered = distinct([entry.numbered_name for entry in entries], OUTPUT_FILES, given)
    waivers = Counter(entry.waiver for entry in entries)
    return [
        replace(entry, name=name, numbered_name=old, shares_waiver=waivers[entry.waiver] > 1)
        for entry, name, old in zip(entries, names, numbered, strict=True)
    ]
