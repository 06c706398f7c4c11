"""The table that a one-argument screen is: runs of consecutive floats, and a row of doubles each.

A piece holds 2^k consecutive bit patterns of one binade. Within it, t = (pattern - middle) * STEP
runs from -1 to just under 1, and is exact.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import F32, F64, FloatFormat, Signature

# Kinds of piece, by the (high, low) that they give. With lead = LEAD + SLOPE * t, which is exact:
CONSTANT = 0  # (LEAD, the first term). An infinite radius leaves the piece to mpmath.
LINE = 1  # (lead, the first term)
POLYNOMIAL = 2  # The polynomial in t.
PLATEAU = 3  # (lead, the polynomial)
FORMULA = 4  # What the definition's formula gives. The first four terms are its constants.

# Places in a row. Terms rise in degree; in the wide tier, their low halves follow.
KIND, STEP, LEAD, SLOPE, RADIUS, SCALE, TERMS = range(7)

# A wide POLYNOMIAL takes this many of its first terms in double-double. The sizes of all its terms
# add up to at most SPREAD times that of the first.
COMPENSATED, SPREAD = 12, 8.0

# A piece is fitted once, but its inputs would be judged singly in every run. So this many will do.
_WORTH_FITTING = 2


@dataclass(frozen=True)
class Tier:
    """How finely a screen is fitted. One narrow table serves every format that f32 holds."""

    name: str
    format: FloatFormat
    degree: int
    accuracy: int  # The radius is at most 2^-accuracy of the value.
    least_piece: int  # Fewer inputs than this go to mpmath. Nodes must be doubles.
    precisions: tuple[int, ...]  # Enough to see x^5 beside the least x; for wide, x^3.

    @cached_property
    def is_wide(self) -> bool:
        return self.format.width == 64

    @cached_property
    def row_length(self) -> int:
        return TERMS + (self.degree + 1) * (2 if self.is_wide else 1)

    @cached_property
    def binades(self) -> tuple[tuple[int, int], ...]:
        """(first pattern, size) of every binade. Subnormals count by their own exponents."""
        fmt = self.format
        starts = [0, *(1 << shift for shift in range(fmt.fraction_bits))]
        starts += range(fmt.min_normal_bits, fmt.overflow_bits + 1, fmt.min_normal_bits)
        starts.append(fmt.first_nan_bits)
        ends = [*starts[1:], fmt.sign_bit]
        half = [(start, end - start) for start, end in zip(starts, ends, strict=True)]
        return (*half, *((start | fmt.sign_bit, size) for start, size in half))

    def least_piece_for(self, fmt: FloatFormat) -> int:
        """A coarser format has fewer inputs in a piece, so mpmath is the cheaper way sooner."""
        coarse = _WORTH_FITTING << (self.format.precision - fmt.precision)
        return min(max(self.least_piece, coarse), self.format.min_normal_bits >> 2)

    def row(self, kind: int, size: int, **places: float) -> list[float]:
        """A row with the named places set: lead, slope, radius, scale."""
        named = [places.get(name, 0.0) for name in ("lead", "slope", "radius", "scale")]
        return [kind, 2 / size, *named, *[0.0] * (self.row_length - TERMS)]

    def unknown_row(self, size: int) -> list[float]:
        return self.row(CONSTANT, size, lead=1.0, radius=np.inf)


NARROW = Tier("narrow", F32, degree=9, accuracy=44, least_piece=32, precisions=(96, 256, 768))
WIDE = Tier("wide", F64, degree=20, accuracy=72, least_piece=2048, precisions=(128, 768, 2560))


def tier_of(signature: Signature) -> Tier:
    floats = (fmt for fmt in (*signature.args, *signature.results) if isinstance(fmt, FloatFormat))
    return NARROW if all(map(F32.holds, floats)) else WIDE


@dataclass(frozen=True)
class Pieces:
    """Pieces in order of bit pattern. Each ends where the next starts."""

    starts: NDArray[np.uint64]
    rows: NDArray[np.float64]

    @classmethod
    def of(cls, rows: dict[int, list[float]]) -> "Pieces":
        starts = sorted(rows)
        return cls(np.array(starts, np.uint64), np.array([rows[start] for start in starts]))

    def mirrored(self, tier: Tier, parity: int) -> "Pieces":
        """The fitted pieces for -x. Their t is the same, since it follows the magnitude."""
        rows = self.rows.copy()
        rows[:, [LEAD, SLOPE, *range(TERMS, tier.row_length)]] *= parity
        return Pieces(self.starts | np.uint64(tier.format.sign_bit), rows)

    @classmethod
    def joined(cls, parts: list["Pieces"]) -> "Pieces":
        starts = np.concatenate([part.starts for part in parts])
        return cls(starts, np.concatenate([part.rows for part in parts]))
