"""The kernels that add verdicts to a tally's arrays."""

from collections.abc import Iterable
from types import GenericAlias
from typing import Any, TypeAlias

from ulpcheck.judge.tallying.tally import (
    CELL_HIGHS,
    CELL_PEAKS,
    CELL_SUMS,
    CELL_WITNESSES,
    CELL_WITNESSES_AT,
    CELLS_AT,
    FIRST_OVER_LIMIT,
    FIRST_UNDECIDED,
    HISTOGRAM_AT,
)
from ulpcheck.judge.verdict import (
    COMPARED,
    MISROUNDED,
    NAN,
    OUTCOME,
    OVER_LIMIT,
    UNDECIDED,
    ZERO_SIGN,
)
from ulpcheck.language import Array, Bool, Index, bits, ceil, f64, helper, i64, u64
from ulpcheck.screen.values import STRIDE, small_to_integer

# A channel's sums, peaks and highs.
Figures: TypeAlias = tuple[Array[i64], Array[f64], Array[u64]]

Span: TypeAlias = tuple[i64, i64]  # Lanes of a block: the first, and the count.

ARGUMENT, SIGN_PLACE, FLIP, FLIP_MORE, SHIFT, FIRST_BIN, BINS, AXIS_WORDS = range(8)


def tuple_of(kinds: Iterable[Any]) -> Any:
    """The annotation of a kernel's parameter whose length depends on the signature."""
    return GenericAlias(tuple, tuple(kinds))


@helper
def key_on(pattern: u64, axes: Array[u64], at: Index) -> u64:
    negative = pattern >> (axes[at + SIGN_PLACE] & 63)
    return pattern ^ axes[at + FLIP] ^ (axes[at + FLIP_MORE] & -negative)


@helper
def bin_on(key: u64, axes: Array[u64], at: Index) -> u64:
    return min((key >> (axes[at + SHIFT] & 63)) - axes[at + FIRST_BIN], axes[at + BINS] - 1)


@helper
def cell_from(pattern: u64, axes: Array[u64]) -> tuple[i64, i64]:
    """For a lone argument: a pattern's cell, and how many patterns of the cell start there."""
    last = pattern | ((u64(1) << axes[SHIFT]) - 1)
    return i64(bin_on(key_on(pattern, axes, 0), axes, 0)), i64(last - pattern) + 1


@helper
def histogram_bin(size: f64) -> i64:
    eighths = max(i64(small_to_integer(ceil(min(size, f64(1.0)) * 8.0))) - 1, i64(0))
    above_one = i64(bits(size)) - (1023 << 52) - 1
    return eighths if size <= 1 else 8 + (above_one >> 50) if size <= 4 else 14 + (above_one >> 52)


@helper
def place_inputs(
    values: Array[u64], count: i64, errors: Array[f64], axes: Array[u64], places: Array[i64]
) -> None:
    """Fill three rows: each input's cell, its bin of the histogram, and its key on the profile."""
    along, across = i64(axes[ARGUMENT]) * STRIDE, i64(axes[AXIS_WORDS + ARGUMENT]) * STRIDE
    for i in range(count):
        key = key_on(values[along + i], axes, 0)
        column = bin_on(key_on(values[across + i], axes, AXIS_WORDS), axes, AXIS_WORDS)
        places[i] = i64(bin_on(key, axes, 0) * axes[AXIS_WORDS + BINS] + column)
        places[STRIDE + i] = histogram_bin(abs(errors[i]))
        places[2 * STRIDE + i] = i64(key)


@helper
def offer(
    values: Array[u64], i: Index, witnesses: Array[u64], row: Index, columns: i64, better: Bool
) -> None:
    """Make input i a witness if it is `better`, or else if its bit pattern is lower."""
    at = row * columns
    if not better:
        column = i64(0)
        while column < columns - 1 and values[column * STRIDE + i] == witnesses[at + column]:
            column += 1
        if values[column * STRIDE + i] > witnesses[at + column]:
            return
    for place in range(columns):
        witnesses[at + place] = values[place * STRIDE + i]


@helper
def count_verdicts(
    values: Array[u64],
    count: i64,
    columns: i64,
    weight: i64,
    codes: Array[i64],
    errors: Array[f64],
    steps: Array[u64],
    axes: Array[u64],
    places: Array[i64],
    sums: Array[i64],
    peaks: Array[f64],
    highs: Array[u64],
    witnesses: Array[u64],
) -> None:
    """Tally a batch. With weight 0 its inputs, counted already, only stand as witnesses."""
    place_inputs(values, count, errors, axes, places)
    most_steps = highs[0]
    for i in range(count):
        code, cell = codes[i], places[i]
        outcome = code & OUTCOME
        sums[code] += weight
        witness = CELL_WITNESSES_AT + cell * CELL_WITNESSES + (outcome - COMPARED)
        if outcome == COMPARED:
            error, peak = errors[i], cell * CELL_PEAKS
            sums[HISTOGRAM_AT + places[STRIDE + i]] += weight
            sums[CELLS_AT + cell * CELL_SUMS] += weight if code & MISROUNDED else 0
            sums[CELLS_AT + cell * CELL_SUMS + COMPARED] += weight
            most_steps = max(most_steps, steps[i])
            # Adding 0 turns -0 into +0, so that the order of arrival cannot show.
            if -error > peaks[peak]:
                peaks[peak] = -error + 0.0
            if error > peaks[peak + 1]:
                peaks[peak + 1] = error + 0.0
            if abs(error) >= peaks[peak + 2]:
                offer(values, i, witnesses, witness, columns, abs(error) > peaks[peak + 2])
                peaks[peak + 2] = abs(error)
        elif ZERO_SIGN <= outcome <= NAN:
            sums[CELLS_AT + cell * CELL_SUMS + outcome] += weight
            key, high = u64(places[2 * STRIDE + i]), cell * CELL_HIGHS + 2 * (outcome - ZERO_SIGN)
            highs[high + 1] = max(highs[high + 1], ~key)
            highs[high + 2] = max(highs[high + 2], key)
            offer(values, i, witnesses, witness, columns, False)
        elif outcome == UNDECIDED:
            offer(values, i, witnesses, FIRST_UNDECIDED, columns, False)
        if code & OVER_LIMIT:
            offer(values, i, witnesses, FIRST_OVER_LIMIT, columns, False)
    highs[0] = most_steps
