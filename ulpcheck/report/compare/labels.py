"""Names for the two sides of a comparison, from what differs between them."""

from collections.abc import Sequence

from msgspec import structs

from ulpcheck.options import OPTIONS
from ulpcheck.result import Result

_MOST_NAMED = 2


def _circumstances(result: Result) -> dict[str, str]:
    """What may tell two runs apart, the most telling first, each as a label would say it."""
    library, _, _ = result.target.rpartition(":")
    found = {"target": result.target, "library": library}
    for name, value in structs.asdict(result.flags).items():
        if (option := OPTIONS.get(name)) and name not in ("function", "format"):
            words = value if option.repeatable else () if option.is_switch else [value]
            is_set = value != option.default
            found[name] = " ".join(map(str, [option.flag, *words])) if is_set else ""
    machine = result.machine
    found |= {name: f"{name} {version}" for name, version in machine.libraries.items()}
    return found | {"cpu": machine.cpu}


def side_labels(pairs: Sequence[tuple[Result, Result]]) -> tuple[str, str]:
    """What differs in the same way wherever it differs; `old` and `new` if nothing does."""
    differences: dict[str, set[tuple[str, str]]] = {}
    for before, after in (map(_circumstances, pair) for pair in pairs):
        for name in before | after:
            if (texts := (before.get(name, ""), after.get(name, "")))[0] != texts[1]:
                differences.setdefault(name, set()).add(texts)
    steady = {name: found.pop() for name, found in differences.items() if len(found) == 1}
    # Another routine has other flags and libraries as a matter of course.
    target, library = steady.pop("target", None), steady.pop("library", None)
    is_throughout = all(old.target != new.target for old, new in pairs)
    routine = (target or library) if is_throughout else None
    named = [routine] if routine else list(steady.values())[:_MOST_NAMED]
    if not named:
        return "old", "new"
    old, new = (", ".join(filter(None, side)) or "default" for side in zip(*named, strict=True))
    return old, new
