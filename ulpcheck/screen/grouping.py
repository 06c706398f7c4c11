"""Estimating a batch of inputs that come in any order, a vector at a time.

Each estimator copies a batch's arguments and result into `values`, in an order that suits it, and
notes in `lanes` where each came from. Its estimates are those of `estimates.py` to the bit, or
else unknown.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import FloatFormat, Signature
from ulpcheck.language import Array, f64, helper, i64, u32, u64
from ulpcheck.screen.estimates import piece_evaluator, piece_reader, store, table_pattern
from ulpcheck.screen.formulas.model import Formula, Kernel
from ulpcheck.screen.pieces import (
    CONSTANT,
    FORMULA,
    LINE,
    PLATEAU,
    POLYNOMIAL,
    Pieces,
    Tier,
    tier_of,
)
from ulpcheck.screen.values import BATCH, STRIDE, formula_caller

# The first piece for each prefix of a pattern, and the last pattern of each piece. Then room to
# work in: a zero for each piece, the piece of each lane, and a list of pieces.
Index: TypeAlias = tuple[Array[u32], Array[u64], Array[u32], Array[u32], Array[u32]]

_PREFIX_BITS = 16
_VECTOR = 16  # No vector has more lanes, and a row has so many to spare.


def index_of(table: Pieces | None, tier: Tier) -> tuple[NDArray[Any], ...]:
    """The arrays of an `Index`. With no table, they are not read."""
    starts, fmt = table.starts if table else np.zeros(1, np.uint64), tier.format
    prefixes = np.arange(1 << _PREFIX_BITS, dtype=np.uint64) << np.uint64(fmt.width - _PREFIX_BITS)
    firsts = np.append(np.searchsorted(starts, prefixes, "right"), len(starts)) - 1
    lasts = np.append(starts[1:] - np.uint64(1), np.uint64(fmt.mask))
    room = (np.zeros(size, np.uint32) for size in (len(starts), BATCH, BATCH + 1))
    return firsts.astype(np.uint32), lasts, *room


def grouped_estimator(signature: Signature, formula: Formula | None) -> Kernel:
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
        values: Array[u64],
        lanes: Array[u32],
        estimates: Array[f64],
    ) -> None:
        (given, got), (firsts, lasts, places, owners, seen) = columns, index
        distinct = i64(0)
        for i in range(count):
            pattern = widen(u64(given[first + i]))
            piece = i64(firsts[i64(pattern >> shift)])
            if pattern > lasts[piece]:
                last = i64(firsts[i64(pattern >> shift) + 1])
                while piece < last:
                    half = (piece + last) >> 1
                    piece, last = (half + 1, last) if pattern > lasts[half] else (piece, half)
            owners[i] = u32(piece)
            if places[piece] == 0:
                seen[distinct] = u32(piece)
                distinct += 1
            places[piece] += 1
        taken = u32(0)
        for number in range(distinct):  # Each piece's count becomes its first place.
            size = places[i64(seen[number])]
            places[i64(seen[number])] = taken
            taken += size
        for i in range(count):
            place = places[i64(owners[i])]
            places[i64(owners[i])] = place + 1
            lanes[i64(place)] = u32(i)
            values[i64(place)] = u64(given[first + i])
            values[STRIDE + i64(place)] = u64(got[first + i])

        begin = i64(0)
        for number in range(distinct):
            piece = i64(seen[number])
            size_of_group = i64(places[piece]) - begin
            places[piece] = u32(0)
            found, at, middle, _ = piece_at(piece, *table)
            for kind in kinds:
                if found == kind:
                    # A lone lane of a polynomial costs as much as a whole vector, so the last
                    # vector runs on into the next group, which is written later.
                    spare = -size_of_group & (_VECTOR - 1) if kind in (POLYNOMIAL, PLATEAU) else 0
                    for i in range(begin, begin + size_of_group + spare):
                        estimate = evaluate(kind, widen(values[i]), middle, table[2], at)
                        store(estimates, i, estimate)
            begin += size_of_group

    return estimate_grouped


def usual_estimator(signature: Signature, formula: Formula) -> Kernel:
    """Applies a formula, or its part that has no branches."""
    apply = formula_caller(formula.usual or formula.kernel, signature.args)

    @helper
    def estimate_usual(
        columns: Any,
        first: i64,
        count: i64,
        table: Any,
        index: Index,
        values: Array[u64],
        lanes: Array[u32],
        estimates: Array[f64],
    ) -> None:
        for i in range(count):
            lanes[i] = u32(i)
            for row, column in enumerate(columns):
                values[row * STRIDE + i] = u64(column[first + i])
        for i in range(count):
            store(estimates, i, apply(values, STRIDE, i))

    return estimate_usual
