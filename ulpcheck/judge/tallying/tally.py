"""What a sweep has seen so far. Tallies merge, in any order, to the same bits.

Sums are integers, extremes merge by their maximum, and among equals the witness with the lowest
bit pattern stays. The size of a tally does not depend on the count of inputs.
"""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import FloatFormat, Format, IntFormat, Signature
from ulpcheck.inputs import KeyRange
from ulpcheck.result import Check

# Bin i of the histogram holds errors above edge i, up to edge i + 1.
HISTOGRAM_EDGES = (
    *(eighth / 8 for eighth in range(8)),
    *(whole * (1 + quarter / 4) for whole in (1, 2) for quarter in range(4)),
    *(2.0**power for power in range(2, 1024)),
    sys.float_info.max,
)
PROFILE_BINS = 1024
HEAT_MAP_BINS = 64
MAX_CHECK_EXAMPLES = 10

# `sums`: a count for each verdict code, the histogram, then for each cell its counts.
HISTOGRAM_AT = 64
CELLS_AT = HISTOGRAM_AT + len(HISTOGRAM_EDGES) - 1
CELL_SUMS = 5  # Misrounded, and then by outcome: compared, zero_sign, inf, nan.
# `peaks`, for each cell: minus the least error, the greatest, and the size of its witness's.
CELL_PEAKS = 3
# `highs`: the most steps, then for each cell and kind of mismatch, ~lowest key and highest key.
CELL_HIGHS = 6
# `witnesses`: rows of arguments and results. Two for the whole run; then for each cell, by outcome.
FIRST_OVER_LIMIT, FIRST_UNDECIDED, CELL_WITNESSES_AT = range(3)
CELL_WITNESSES = 4
NOBODY = (1 << 64) - 1


@dataclass(frozen=True)
class Axis:
    """One argument's range, cut into aligned bins of 2^shift keys."""

    argument: int
    format: Format
    range: KeyRange
    shift: int

    @classmethod
    def cut(cls, argument: int, fmt: Format, keys: KeyRange, most: int) -> "Axis":
        shift = next(s for s in range(65) if (keys.high >> s) - (keys.low >> s) < most)
        return cls(argument, fmt, keys, shift)

    @property
    def bins(self) -> int:
        return (self.range.high >> self.shift) - (self.range.low >> self.shift) + 1

    def ends(self, index: int) -> KeyRange:
        first = ((self.range.low >> self.shift) + index) << self.shift
        return KeyRange(
            max(first, self.range.low), min(first + (1 << self.shift) - 1, self.range.high)
        )

    def words(self) -> list[int]:
        """As the counting kernels read an axis. A key is pattern ^ flip, ^ more if negative."""
        fmt = self.format
        more = fmt.sign_bit - 1 if isinstance(fmt, FloatFormat) else 0
        first = self.range.low >> self.shift
        return [
            self.argument,
            fmt.width - 1,
            fmt.key(0),
            more,
            min(self.shift, 63),
            first,
            self.bins,
        ]


@dataclass(frozen=True)
class Grid:
    """Cells over the first two arguments. `along` is the profile's axis: a float if either is."""

    along: Axis
    across: Axis

    @classmethod
    def over(cls, signature: Signature, ranges: Sequence[KeyRange], whole: bool = False) -> "Grid":
        """With `whole`, one cell holds everything."""
        args = signature.args
        most = 1 if whole else PROFILE_BINS if len(args) == 1 else HEAT_MAP_BINS
        swap = len(args) > 1 and isinstance(args[0], IntFormat) and isinstance(args[1], FloatFormat)
        along, across = (1, 0) if swap else (0, min(1, len(args) - 1))
        return cls(
            Axis.cut(along, args[along], ranges[along], most),
            Axis.cut(across, args[across], ranges[across], most if len(args) > 1 else 1),
        )

    @property
    def cells(self) -> int:
        return self.along.bins * self.across.bins


@dataclass
class Channel:
    """The figures of the headline, or of one result. The layout is given above."""

    sums: NDArray[np.int64]
    peaks: NDArray[np.float64]
    highs: NDArray[np.uint64]
    witnesses: NDArray[np.uint64]

    @classmethod
    def empty(cls, cells: int, columns: int) -> "Channel":
        return cls(
            np.zeros(CELLS_AT + cells * CELL_SUMS, np.int64),
            np.full((cells, CELL_PEAKS), -math.inf),
            np.zeros(1 + cells * CELL_HIGHS, np.uint64),
            np.full((CELL_WITNESSES_AT + cells * CELL_WITNESSES, columns), NOBODY, np.uint64),
        )

    def merge(self, other: "Channel") -> None:
        lower = np.zeros(len(self.witnesses), bool)
        for ours, theirs in zip(self.witnesses.T[::-1], other.witnesses.T[::-1], strict=True):
            lower = np.where(ours == theirs, lower, theirs < ours)
        ours, theirs = self.peaks[:, 2], other.peaks[:, 2]
        worst = lower[CELL_WITNESSES_AT::CELL_WITNESSES]
        worst[:] = np.where(ours == theirs, worst, theirs > ours)
        self.witnesses[lower] = other.witnesses[lower]
        self.sums += other.sums
        np.maximum(self.peaks, other.peaks, out=self.peaks)
        np.maximum(self.highs, other.highs, out=self.highs)


@dataclass
class Tally:
    channels: list[Channel]  # The headline; then, if there are several, each result.
    digest: tuple[int, int] = (0, 0)
    escalated: int = 0
    audited: int = 0
    notes: set[str] = field(default_factory=set)
    checks: dict[str, Check] = field(default_factory=dict)

    @staticmethod
    def grids(signature: Signature, ranges: Sequence[KeyRange]) -> list[Grid]:
        parts = len(signature.results) if len(signature.results) > 1 else 0
        return [Grid.over(signature, ranges), *[Grid.over(signature, ranges, whole=True)] * parts]

    @classmethod
    def empty(cls, signature: Signature, ranges: Sequence[KeyRange]) -> "Tally":
        columns = len(signature.args) + len(signature.results)
        return cls([Channel.empty(grid.cells, columns) for grid in cls.grids(signature, ranges)])

    @property
    def count(self) -> int:
        return int(self.channels[0].sums[:HISTOGRAM_AT].sum())

    def add_digest(self, digest: tuple[int, int]) -> None:
        self.digest = (self.digest[0] + digest[0]) % 2**32, (self.digest[1] + digest[1]) % 2**32

    def add_check(self, name: str, found: Check) -> None:
        known = self.checks.get(name, Check(checked=0, faults=0))
        kinds = sorted({*known.kinds, *found.kinds})
        examples = sorted([*known.examples, *found.examples], key=lambda e: (e.args, e.detail))
        # Each kind's lowest example comes first, so that a common kind cannot hide a rare one.
        firsts = {example.kind: example for example in reversed(examples)}
        examples.sort(key=lambda example: example is not firsts[example.kind])
        self.checks[name] = Check(
            checked=known.checked + found.checked,
            faults=known.faults + found.faults,
            kinds={kind: known.kinds.get(kind, 0) + found.kinds.get(kind, 0) for kind in kinds},
            examples=examples[:MAX_CHECK_EXAMPLES],
        )

    def merge(self, other: "Tally") -> None:
        for ours, theirs in zip(self.channels, other.channels, strict=True):
            ours.merge(theirs)
        self.add_digest(other.digest)
        self.escalated += other.escalated
        self.audited += other.audited
        self.notes |= other.notes
        for name, found in other.checks.items():
            self.add_check(name, found)
