"""Estimating a batch of inputs that come in any order, a vector at a time.

Each estimator stores `measure(result, estimate)` for each lane. Its estimates are those of
`estimates.py` to the bit, or else unknown.
"""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import FloatFormat, Signature
from ulpcheck.language import Array, f64, helper, i64, isnan, u32, u64
from ulpcheck.screen.estimates import piece_evaluator, piece_reader, table_pattern
from ulpcheck.screen.formulas.model import Formula, Kernel
from ulpcheck.screen.pieces import (
    CONSTANT,
    FORMULA,
    LINE,
    PLATEAU,
    POLYNOMIAL,
    RADIUS,
    Pieces,
    Tier,
    tier_of,
)
from ulpcheck.screen.values import decoder, takes_tuple

# The first piece for each prefix of a pattern, and the last pattern of each piece. Then room to
# work in: a place for each piece and one more, and the piece and the place of each lane.
Index: TypeAlias = tuple[Array[u32], Array[u64], Array[u32], Array[u32], Array[u32]]

_PREFIX_BITS = 16
VECTOR = 16  # No vector has more lanes. `grouped` and `measures` have so many to spare.
_GROUP, _LARGEST_BATCH = 64, 1 << 16


def batch_for(table: Pieces | None, least: int) -> int:
    """How many inputs to sort at a time: few enough for the cache, but many for each piece."""
    fitted = int(np.isfinite(table.rows[:, RADIUS]).sum()) if table else 0
    return least * max(min(fitted * _GROUP, _LARGEST_BATCH) // least, 1)


def index_of(table: Pieces | None, tier: Tier, batch: int) -> tuple[NDArray[Any], ...]:
    """The arrays of an `Index`. With no table, they are not read."""
    starts, fmt = table.starts if table else np.zeros(1, np.uint64), tier.format
    prefixes = np.arange(1 << _PREFIX_BITS, dtype=np.uint64) << np.uint64(fmt.width - _PREFIX_BITS)
    firsts = np.append(np.searchsorted(starts, prefixes, "right"), len(starts)) - 1
    lasts = np.append(starts[1:] - np.uint64(1), np.uint64(fmt.mask))
    room = (np.zeros(size, np.uint32) for size in (len(starts) + 1, batch, batch))
    return firsts.astype(np.uint32), lasts, *room


def grouped_estimator(signature: Signature, formula: Formula | None, measure: Kernel) -> Kernel:
    """Sorts the inputs by their piece of a table, so that a piece's coefficients are scalars."""
    tier, fmt = tier_of(signature), signature.args[0]
    assert isinstance(fmt, FloatFormat)
    piece_at, evaluate = piece_reader(tier), piece_evaluator(tier, formula)
    widen, shift = table_pattern(fmt, tier), tier.format.width - _PREFIX_BITS
    kinds = (CONSTANT, LINE, POLYNOMIAL, PLATEAU, *([FORMULA] if formula else []))

    @helper
    def estimate_grouped(
        columns: Any,
        first: i64,
        count: i64,
        table: Any,
        index: Index,
        grouped: Any,
        measures: Array[f64],
    ) -> None:
        """`grouped` gets the argument and the result, in the order of the measures."""
        (given, got), (firsts, lasts, places, owners, ranks) = columns, index
        # A counting sort. Its short loops are a third quicker apart than joined.
        for i in range(count):
            pattern = widen(u64(given[first + i]))
            piece = i64(firsts[i64(pattern >> shift)])
            if pattern > lasts[piece]:
                last = i64(firsts[i64(pattern >> shift) + 1])
                while piece < last:
                    half = (piece + last) >> 1
                    piece, last = (half + 1, last) if pattern > lasts[half] else (piece, half)
            owners[i] = u32(piece)
        lowest, highest = owners[0], owners[0]
        for i in range(count):
            lowest, highest = min(lowest, owners[i]), max(highest, owners[i])
        for number in range(i64(lowest), i64(highest) + 1):
            places[number] = u32(0)
        for i in range(count):
            rank = places[i64(owners[i])]
            places[i64(owners[i])] = rank + 1
            ranks[i] = rank
        taken = u32(0)
        for number in range(i64(lowest), i64(highest) + 2):  # A count becomes a first place.
            size = places[number]
            places[number] = taken
            taken += size
        for i in range(count):
            ranks[i] += places[i64(owners[i])]
        for i in range(count):
            grouped[0][i64(ranks[i])] = given[first + i]
            grouped[1][i64(ranks[i])] = got[first + i]

        for number in range(i64(lowest), i64(highest) + 1):
            begin = i64(places[number])
            size_of_group = i64(places[number + 1]) - begin
            found, at, middle, _ = piece_at(i64(number), *table)
            for kind in kinds:
                if found == kind:
                    # A lone lane of a polynomial costs as much as a whole vector, so the last
                    # vector runs on into the next group, which is written later.
                    spare = -size_of_group & (VECTOR - 1) if kind in (POLYNOMIAL, PLATEAU) else 0
                    for i in range(begin, begin + size_of_group + spare):
                        pattern = widen(u64(grouped[0][i]))
                        estimate = evaluate(kind, pattern, middle, table[2], at)
                        measures[i] = measure(grouped[1][i], estimate)

    return estimate_grouped


def usual_estimator(signature: Signature, formula: Formula | None, measure: Kernel) -> Kernel:
    """Applies a formula, or its part that has no branches."""
    assert formula is not None
    kernel, arity = formula.usual or formula.kernel, len(signature.args)
    decoders, is_packed = tuple(enumerate(map(decoder, signature.args))), takes_tuple(kernel)
    floats = tuple(row for row, fmt in enumerate(signature.args) if isinstance(fmt, FloatFormat))

    @helper
    def estimate_usual(
        columns: Any,
        first: i64,
        count: i64,
        table: Any,
        index: Index,
        grouped: Any,
        measures: Array[f64],
    ) -> None:
        for i in range(count):
            args = tuple(decode(u64(columns[row][first + i])) for row, decode in decoders)
            high, low, radius, scale = kernel(args) if is_packed else kernel(*args)
            for row in floats:  # These decoders do not keep a NaN's quiet bit.
                radius = f64(math.inf) if isnan(args[row]) else radius
            measures[i] = measure(columns[arity][first + i], (high, low, radius, scale))

    return estimate_usual
