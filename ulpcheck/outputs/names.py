"""Names for output folders: safe on any file system, and distinct where letter case is ignored."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path


def slug(text: str) -> str:
    return re.sub(r"[^\w.+]+", "-", text).strip("-.")


def name_of_target(target: str) -> str:
    """Empty if it has no letter or digit."""
    return slug(Path(target).name.removeprefix("ascend:"))[:100]


def distinct(
    names: Sequence[str], reserved: Collection[str] = (), first: Collection[int] = ()
) -> list[str]:
    """Add -2, -3 and so on to equal names. Those at the indices in `first` have first pick."""
    taken, unique = set(reserved), list(names)
    copies: Counter[str] = Counter()
    for index in sorted(range(len(names)), key=lambda index: index not in first):
        while unique[index].lower() in taken:
            copies[names[index]] += 1
            unique[index] = f"{names[index]}-{copies[names[index]] + 1}"
        taken.add(unique[index].lower())
    return unique
