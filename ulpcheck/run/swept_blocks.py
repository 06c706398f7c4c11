"""Which blocks of a run have been swept, with their tally; and that pair as plain, sealed data."""

import json
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from ulpcheck.errors import UsageError
from ulpcheck.formats import F128
from ulpcheck.judge.tallying.checks import Check
from ulpcheck.judge.tallying.tally import Tally
from ulpcheck.options import Flags, Limits
from ulpcheck.result import Slice
from ulpcheck.storage import fingerprint
from ulpcheck.targets.fenv import require_same_modes

FORMAT = 1  # Raise it when a tally's layout, or the cutting of blocks, changes.


@dataclass
class SweptBlocks:
    """The tally is always that of exactly the blocks in `done`, which ascend and do not touch."""

    tally: Tally
    done: list[range] = field(default_factory=list)
    # Of a search that has not ended: its candidates as its latest round began, and as they are now.
    candidates: list[Any] = field(default_factory=list)

    def add(self, blocks: Iterable[range], tally: Tally) -> None:
        if self.tally.count and tally.count:
            require_same_modes(self.tally.notes, tally.notes)
        self.tally.merge(tally)
        joined: list[range] = []
        for span in sorted(filter(None, [*self.done, *blocks]), key=lambda span: span.start):
            touches = joined and joined[-1].stop == span.start
            joined.append(range(joined.pop().start, span.stop) if touches else span)
        self.done = joined

    def missing(self, blocks: range) -> list[range]:
        return without(blocks, self.done)


def without(blocks: range, taken: Iterable[range]) -> list[range]:
    """What is left of some blocks, ascending."""
    left, first = [], blocks.start
    for span in sorted(taken, key=lambda span: span.start):
        left.append(range(first, min(span.start, blocks.stop)))
        first = max(first, span.stop)
    return [span for span in (*left, range(first, blocks.stop)) if span]


def differing_flags(ours: tuple[Flags, Limits], theirs: tuple[Flags, Limits]) -> list[str]:
    """Each flag that differs, as "--seed (1 against 2)"."""
    return [
        f"{'the target' if name == 'target' else '--' + name.replace('_', '-')} "
        f"({_shown(getattr(one, name))} against {_shown(getattr(other, name))})"
        for one, other in zip(ours, theirs, strict=True)
        for name in one.__struct_fields__
        if name != "zones" and getattr(one, name) != getattr(other, name)
    ]


def _shown(value: Any) -> str:
    if value is None or value is False or value == ():
        return "not given"
    if isinstance(value, tuple):
        return " ".join(value)
    return "given" if value is True else str(value)


class _Stored(msgspec.Struct):
    arrays: list[bytes]  # Little-endian, in the order of `Tally.arrays`.
    digest: tuple[int, int]
    escalated: int
    audited: int
    notes: list[str]
    checks: dict[str, Check]
    # The first release stored none of these.
    has_sizes: bool = False
    cuts: int = 0
    has_failures: bool = False
    unproved: int | None = None
    candidates: str = "[]"  # As JSON, whose integers may be longer than 64 bits.


def _seal(origin: Mapping[str, str], blocks: Sequence[tuple[int, int]], tally: bytes) -> str:
    return fingerprint(msgspec.json.encode((origin, blocks), order="sorted"), tally)


def _to_bytes(array: NDArray[Any]) -> bytes:
    """Python's ints take 16 bytes each."""
    if array.dtype.hasobject:
        return F128.pack(map(int, array.ravel())).tobytes()
    return array.astype(array.dtype.newbyteorder("<")).tobytes()


def _from_bytes(content: bytes, dtype: np.dtype[Any]) -> NDArray[Any]:
    if dtype.hasobject:
        return np.array(F128.unpack(np.frombuffer(content, F128.dtype)), object)
    return np.frombuffer(content, dtype.newbyteorder("<"))


def to_slice(swept: SweptBlocks, origin: dict[str, str]) -> Slice:
    tally = swept.tally
    arrays = list(map(_to_bytes, tally.arrays()))
    stored = _Stored(
        arrays,
        tally.digest,
        tally.escalated,
        tally.audited,
        sorted(tally.notes),
        tally.checks,
        tally.has_sizes,
        len(tally.sizes) - 1,
        tally.failures is not None,
        tally.unproved,
        json.dumps(swept.candidates),
    )
    content = zlib.compress(msgspec.msgpack.encode(stored))
    blocks = [(span.start, span.stop) for span in swept.done]
    seal = _seal(origin, blocks, content)
    return Slice(version=FORMAT, origin=origin, blocks=blocks, tally=content, seal=seal)


def from_slice(saved: Slice, empty: Tally, name: str) -> SweptBlocks:
    """Read a slice, from the file of this name, into an empty tally of its run."""
    if saved.version != FORMAT:
        raise UsageError(
            f"{name} has format {saved.version}, and this release reads {FORMAT}; "
            "use the release that wrote it, or run again"
        )
    try:
        if saved.seal != _seal(saved.origin, saved.blocks, saved.tally):
            raise ValueError("its seal does not match")
        stored = msgspec.msgpack.decode(zlib.decompress(saved.tally), type=_Stored)
        empty.extend(stored.cuts, stored.has_failures)
        empty.has_sizes = stored.has_sizes
        for array, content in zip(empty.arrays(), stored.arrays, strict=True):
            array[...] = _from_bytes(content, array.dtype).reshape(array.shape)
    except (ValueError, zlib.error, msgspec.DecodeError) as error:
        raise UsageError(f"{name} is damaged ({error}); make it again") from None
    empty.digest, empty.escalated, empty.audited = stored.digest, stored.escalated, stored.audited
    empty.unproved = empty.count if stored.unproved is None else stored.unproved
    empty.notes, empty.checks = set(stored.notes), stored.checks
    return SweptBlocks(
        empty, [range(*span) for span in saved.blocks], json.loads(stored.candidates)
    )
