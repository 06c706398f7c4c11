"""What a sweep has seen so far. Tallies merge, in any order, to the same bits.

Sums are integers, extremes merge by their maximum, and among equals the witness with the lowest
bit pattern stays. The size of a tally does not depend on the count of inputs.
"""

import math
import sys
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import FloatFormat, Format, IntFormat, Signature
from ulpcheck.judge.tallying.checks import Check
from ulpcheck.judge.verdict import OVER_LIMIT
from ulpcheck.screen.values import SCORE_BITS, SCORE_RANGE

Keys: TypeAlias = tuple[int, int]  # The lowest and the highest key of a range.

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
BINS = len(HISTOGRAM_EDGES) - 1
CELLS_AT = HISTOGRAM_AT + BINS
CELL_SUMS = 5  # Misrounded, and then by outcome: compared, zero_sign, inf, nan.
# `peaks`, for each cell: minus the least error, the greatest, and the size of its witness's.
CELL_PEAKS = 3
# `highs`: the most steps, then for each cell and kind of mismatch, ~lowest key and highest key.
CELL_HIGHS = 6
# `witnesses`: rows of arguments and results. Two for the whole run; then for each cell, by outcome.
FIRST_OVER_LIMIT, FIRST_UNDECIDED, CELL_WITNESSES_AT = range(3)
CELL_WITNESSES = 4
NOBODY = (1 << 64) - 1
# In f80 and f128, `highs` and `witnesses` are arrays of Python's ints.
_EXTENDED_NOBODY = (1 << 128) - 1
# `sizes` has a row for each segment: the ranks of the largest absolute and relative error, and the
# sum of the errors. Those up to SCORE_RANGE are summed as scores, in a high and a low half. Each
# later bin of the histogram has its own sum, in units of 2^-SHARE_BITS of its upper edge.
MAX_ABSOLUTE, MAX_RELATIVE, SCORES_HIGH, SCORES_LOW, BIN_SUMS_AT = range(5)
SCORED_BINS = HISTOGRAM_EDGES.index(SCORE_RANGE)
EDGE_OFFSET = SCORED_BINS - 6  # From there on, the upper edge of bin i is 2^(i - EDGE_OFFSET).
SHARE_BITS = 16
SIZES = BIN_SUMS_AT + BINS


@dataclass(frozen=True)
class Axis:
    """One argument's range, cut into aligned bins of 2^shift keys."""

    argument: int
    format: Format
    range: Keys
    shift: int

    @classmethod
    def cut(cls, argument: int, fmt: Format, keys: Keys, most: int) -> "Axis":
        shift = next(s for s in range(129) if (keys[1] >> s) - (keys[0] >> s) < most)
        return cls(argument, fmt, keys, shift)

    @property
    def bins(self) -> int:
        return (self.range[1] >> self.shift) - (self.range[0] >> self.shift) + 1

    def ends(self, index: int) -> Keys:
        first = ((self.range[0] >> self.shift) + index) << self.shift
        return max(first, self.range[0]), min(first + (1 << self.shift) - 1, self.range[1])

    def words(self) -> list[int]:
        """As the counting kernels read an axis. A key is pattern ^ flip, ^ more if negative."""
        fmt = self.format
        is_mirrored = isinstance(fmt, FloatFormat) and getattr(fmt, "negatives", "sign") == "sign"
        more = fmt.mask >> 1 if is_mirrored else 0
        first = self.range[0] >> self.shift
        return [
            self.argument,
            fmt.spacing.bit_length() - 1,
            fmt.length - 1,
            fmt.key(0),
            more,
            int(is_mirrored and not getattr(fmt, "has_negative_zero", True)),
            fmt.mask,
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
    def over(cls, signature: Signature, ranges: Sequence[Keys], whole: bool = False) -> "Grid":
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
    """The figures of some of the verdicts. The layout is given above."""

    sums: NDArray[np.int64]
    peaks: NDArray[np.float64]
    highs: NDArray[Any]
    witnesses: NDArray[Any]

    @classmethod
    def empty(cls, cells: int, columns: int, is_extended: bool) -> "Channel":
        word, nobody = (object, _EXTENDED_NOBODY) if is_extended else (np.uint64, NOBODY)
        return cls(
            np.zeros(CELLS_AT + cells * CELL_SUMS, np.int64),
            np.full((cells, CELL_PEAKS), -math.inf),
            np.zeros(1 + cells * CELL_HIGHS, word),
            np.full((CELL_WITNESSES_AT + cells * CELL_WITNESSES, columns), nobody, word),
        )

    @classmethod
    def side_by_side(cls, count: int, columns: int, is_extended: bool) -> list["Channel"]:
        """Channels of one cell whose arrays follow each other in memory."""
        one = cls.empty(1, columns, is_extended)
        stacks = (np.repeat(own[None], count, axis=0) for own in one.arrays)
        return [cls(*arrays) for arrays in zip(*stacks, strict=True)]

    @property
    def is_extended(self) -> bool:
        return bool(self.witnesses.dtype.hasobject)

    @property
    def nobody(self) -> int:
        """Above every pattern and key."""
        return _EXTENDED_NOBODY if self.is_extended else NOBODY

    @property
    def arrays(self) -> tuple[NDArray[Any], ...]:
        return self.sums, self.peaks, self.highs, self.witnesses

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


@dataclass(frozen=True)
class Route:
    """Which verdicts go to a channel of a tally, and how it divides them."""

    verdict: int  # Which of an input's verdicts; 0 is the headline.
    by_cell: bool = False
    by_segment: bool = False
    flag: int = 0  # It takes only the verdicts that have this flag.


@dataclass
class Tally:
    channels: list[Channel]  # The headline; then, if there are several, each result.
    sizes: NDArray[np.int64] = field(default_factory=lambda: np.zeros((1, SIZES), np.int64))
    segments: list[Channel] = field(default_factory=list)  # Empty if there are no cuts.
    failures: Channel | None = None  # The headline of the inputs over the limits, if it is kept.
    has_sizes: bool = True  # A tally of the first release has neither sizes nor failures.
    digest: tuple[int, int] = (0, 0)
    escalated: int = 0
    unproved: int = 0  # Of those, the inputs whose verdict rests on two precisions agreeing.
    audited: int = 0
    notes: set[str] = field(default_factory=set)
    checks: dict[str, Check] = field(default_factory=dict)

    @staticmethod
    def grids(signature: Signature, ranges: Sequence[Keys]) -> list[Grid]:
        parts = len(signature.results) if len(signature.results) > 1 else 0
        return [Grid.over(signature, ranges), *[Grid.over(signature, ranges, whole=True)] * parts]

    @classmethod
    def empty(cls, signature: Signature, ranges: Sequence[Keys]) -> "Tally":
        """It takes on the segments and the failures of a tally that it merges."""
        columns, grids = len(signature.args) + len(signature.results), cls.grids(signature, ranges)
        return cls([Channel.empty(grid.cells, columns, signature.is_extended) for grid in grids])

    def arrays(self) -> list[NDArray[Any]]:
        """All of them. Those that the first release had come first."""
        later = [*self.segments, *filter(None, [self.failures])]
        first, last = (
            [own for each in group for own in each.arrays] for group in (self.channels, later)
        )
        return [*first, *([self.sizes] if self.has_sizes else []), *last]

    def extend(self, cuts: int, failures: bool) -> None:
        """Give an empty tally channels for segments, and for failures."""
        first = self.channels[0]
        cells, layout = len(first.peaks), (first.witnesses.shape[1], first.is_extended)
        self.sizes = np.zeros((cuts + 1, SIZES), np.int64)
        self.segments = Channel.side_by_side(cuts + 1, *layout) if cuts else []
        self.failures = Channel.empty(cells, *layout) if failures else None

    def routes(self) -> dict[Route, Channel]:
        """The first segment's channel stands for them all."""
        routes = {Route(n, by_cell=n == 0): channel for n, channel in enumerate(self.channels)}
        if self.segments:
            routes[Route(0, by_segment=True)] = self.segments[0]
        if self.failures:
            routes[Route(0, by_cell=True, flag=OVER_LIMIT)] = self.failures
        return routes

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
        if other.segments and not self.segments:
            self.segments, self.sizes = deepcopy(other.segments), other.sizes.copy()
        elif len(other.segments) == len(self.segments):
            for ours, theirs in zip(self.segments, other.segments, strict=True):
                ours.merge(theirs)
            add_sizes(self.sizes, other.sizes)
        for ours, theirs in zip(self.channels, other.channels, strict=True):
            ours.merge(theirs)
        if self.failures and other.failures:
            self.failures.merge(other.failures)
        self.failures = self.failures or deepcopy(other.failures)
        self.has_sizes &= other.has_sizes
        self.add_digest(other.digest)
        self.escalated += other.escalated
        self.unproved += other.unproved
        self.audited += other.audited
        self.notes |= other.notes
        for name, found in other.checks.items():
            self.add_check(name, found)


def add_sizes(ours: NDArray[np.int64], theirs: NDArray[np.int64]) -> None:
    ours[..., :SCORES_HIGH] = np.maximum(ours[..., :SCORES_HIGH], theirs[..., :SCORES_HIGH])
    ours[..., SCORES_HIGH:] += theirs[..., SCORES_HIGH:]
    ours[..., SCORES_HIGH] += ours[..., SCORES_LOW] >> 32
    ours[..., SCORES_LOW] &= (1 << 32) - 1


def sum_of_errors(sizes: NDArray[np.int64]) -> Fraction:
    """In ULP, for one row of sizes."""
    high, low, *shares = sizes[SCORES_HIGH:].tolist()
    large = sum(share << (place - EDGE_OFFSET) for place, share in enumerate(shares) if share)
    return Fraction((high << 32) + low, 1 << SCORE_BITS) + Fraction(large, 1 << SHARE_BITS)
