"""The rest of a check: the inputs of its range that none of its regions holds."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeAlias

from msgspec import structs

from ulpcheck.errors import UlpcheckError, UsageError
from ulpcheck.formats import FloatFormat, Format, Signature, show_bits, show_decimal
from ulpcheck.gate.entry import Entry
from ulpcheck.inputs import KeyRange, parse_ranges
from ulpcheck.inputs.modes import check_linear
from ulpcheck.options import Flags

Box: TypeAlias = tuple[KeyRange, ...]  # A range for each argument.


def without(box: Box, hole: Box) -> Iterator[Box]:
    """Boxes that do not overlap, and hold exactly the inputs of `box` that `hole` does not."""
    pairs = list(zip(box, hole, strict=True))
    shared = tuple(KeyRange(max(a.low, b.low), min(a.high, b.high)) for a, b in pairs)
    if any(keys.size <= 0 for keys in shared):
        yield box
        return
    for place, (outer, inner) in enumerate(zip(box, shared, strict=True)):
        for side in KeyRange(outer.low, inner.low - 1), KeyRange(inner.high + 1, outer.high):
            if side.size > 0:
                yield (*shared[:place], side, *box[place + 1 :])


def show_range(keys: KeyRange, fmt: Format) -> str:
    """As --range reads it."""
    if keys.size > fmt.mask:
        return "all"
    ends = (fmt.from_key(key) for key in keys)
    return ":".join(
        show_bits(end, fmt)
        if isinstance(fmt, FloatFormat) and fmt.is_nan(end)
        else show_decimal(end, fmt)
        for end in ends
    )


def with_rests(entries: Sequence[Entry], signature_of: Callable[[Flags], Signature]) -> list[Entry]:
    """The checks, with each rest cut into the ranges that it covers."""
    cut = []
    for entry in entries:
        try:
            cut += _rest_of(entry, signature_of(entry.flags).args) if entry.regions else [entry]
        except UlpcheckError:  # Running it will meet this again, and fail that check alone.
            cut.append(entry)
    for name, copies in Counter(entry.name.lower() for entry in cut).items():
        if copies > 1:
            raise UsageError(f"{name} is the name for the rest of a check; rename the other check")
    return cut


def _rest_of(entry: Entry, formats: Sequence[Format]) -> list[Entry]:
    """A check for each range that the regions leave, given the formats of the arguments."""
    boxes = [parse_ranges(entry.flags.range, formats)]
    for texts in entry.regions or ():
        with suppress(UsageError):  # That region is refused as a check of its own.
            hole = parse_ranges(texts, formats)
            boxes = [left for box in boxes for left in without(box, hole)]
    entries = []
    for number, box in enumerate(sorted(boxes), 1):
        flags = structs.replace(entry.flags, range=tuple(map(show_range, box, formats)))
        try:
            check_linear(flags.range, formats, box)
        except UsageError:  # It runs to an infinity, so no draw can be uniform over its values.
            flags = structs.replace(flags, spacing="bits")
        name = entry.name if len(boxes) == 1 else f"{entry.name}-{number}"
        entries.append(replace(entry, name=name, numbered_name=name, flags=flags, regions=()))
    return entries
