"""What the optional checks found, as a tally sums it and a result stores it."""

from msgspec import Struct


class Finding(Struct, kw_only=True):
    """One example of a fault that an optional check found."""

    args: list[str]
    got: list[str]
    detail: str  # A sentence: what was expected, and what came.
    replay: str = ""  # How to see it again, where `explain` on the input would not show it.
    kind: str = ""  # Its key in Check.kinds; the first, if it has several.


class Check(Struct, kw_only=True):
    """What one optional check (`--check`) found."""

    checked: int
    faults: int
    kinds: dict[str, int] = {}  # Faults by kind, where the check has several.
    examples: list[Finding] = []
