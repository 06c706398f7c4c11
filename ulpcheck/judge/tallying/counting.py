"""The kernels that add verdicts to a tally's arrays, one at a time."""

from typing import Any, TypeAlias

from ulpcheck.judge.kernels.rules import Verdict
from ulpcheck.judge.kernels.verdicts import (
    ABSOLUTE,
    CODE,
    ERROR,
    RELATIVE,
    STEPS,
    load_verdict,
    tuple_of,
)
from ulpcheck.judge.tallying.tally import (
    BIN_SUMS_AT,
    CELL_HIGHS,
    CELL_PEAKS,
    CELL_SUMS,
    CELL_WITNESSES,
    CELL_WITNESSES_AT,
    CELLS_AT,
    FIRST_OVER_LIMIT,
    FIRST_UNDECIDED,
    HISTOGRAM_AT,
    MAX_ABSOLUTE,
    MAX_RELATIVE,
    SCORED_BINS,
    SCORES_HIGH,
    SCORES_LOW,
    SHARE_BITS,
    SIZES,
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
from ulpcheck.language import Array, Bool, Index, bits, ceil, f64, from_bits, helper, i64, u64
from ulpcheck.screen.values import SCORE_RANGE, SCORE_SHIFTER, STRIDE, small_to_integer

# A channel's sums, peaks, highs and witnesses.
Counters: TypeAlias = tuple[Array[i64], Array[f64], Array[u64], Array[u64]]
# Which of some channels that lie side by side, and which of its cells. They then have one each.
Place: TypeAlias = tuple[i64, i64]
# An input and its results: a matrix, its count of rows, the words from row to row, and the column.
Sample: TypeAlias = tuple[Array[u64], Index, Index, Index]

# `axes` has these words for the profile's axis, for the one across it, and for the first argument.
# Then come the count of segments, and the key at which each starts.
ARGUMENT, PADDING, SIGN_PLACE, FLIP, FLIP_MORE, CARRY, KEY_MASK = range(7)
SHIFT, FIRST_BIN, AXIS_BINS, AXIS_WORDS = range(7, 11)
ACROSS, FIRST_ARGUMENT, SEGMENTS = AXIS_WORDS, 2 * AXIS_WORDS, 3 * AXIS_WORDS


@helper
def key_on(pattern: u64, axes: Array[u64], at: Index) -> u64:
    """The compiled form of a format's `key`."""
    code = pattern >> (axes[at + PADDING] & 63) & axes[at + KEY_MASK]
    negative = -(code >> (axes[at + SIGN_PLACE] & 63))
    key = code ^ axes[at + FLIP] ^ (axes[at + FLIP_MORE] & negative)
    # Where a NaN has the place of -0, negative values move up by one, and it wraps round to 0.
    carry = axes[at + CARRY] & negative
    return (key + carry) & ~(axes[at + FLIP] & -carry)


@helper
def bin_on(key: u64, axes: Array[u64], at: Index) -> u64:
    return min((key >> (axes[at + SHIFT] & 63)) - axes[at + FIRST_BIN], axes[at + AXIS_BINS] - 1)


@helper
def segment_of(first_argument: u64, axes: Array[u64]) -> i64:
    key, segment, left = key_on(first_argument, axes, FIRST_ARGUMENT), i64(0), i64(axes[SEGMENTS])
    while left > 1:
        half = left >> 1
        start = axes[SEGMENTS + 1 + segment + half]
        segment += half if start <= key else 0
        left -= half
    return segment


@helper
def histogram_bin(size: f64) -> i64:
    eighths = i64(small_to_integer(ceil(min(max(size * 8.0, f64(1.0)), f64(8.0))))) - 1
    above_one = bits(size) - ((1023 << 52) + 1)
    quarters, binades = i64(above_one >> 50), i64(above_one >> 52)
    return eighths if size <= 1 else 8 + quarters if size <= 4 else 14 + binades


@helper
def share_of(size: f64) -> i64:
    """What an error adds to a tally's sums: its score, or its share of its bin's upper edge."""
    edge_less_one = (bits(size) - 1) & (0x7FF << 52)
    share = from_bits(bits(size) - edge_less_one + ((1022 + SHARE_BITS) << 52)) + 2.0**52
    return i64(bits(size + SCORE_SHIFTER if size <= SCORE_RANGE else share) & 0xFFFFFFFF)


@helper
def add_shares(sizes: Array[i64], segment: i64, histogram_place: i64, shares: i64) -> None:
    at = segment * SIZES
    if histogram_place < SCORED_BINS:
        low = sizes[at + SCORES_LOW] + shares
        sizes[at + SCORES_HIGH] += low >> 32
        sizes[at + SCORES_LOW] = low & 0xFFFFFFFF
    else:
        sizes[at + BIN_SUMS_AT + histogram_place] += shares


@helper
def raise_sizes(sizes: Array[i64], segment: i64, absolute: i64, relative: i64) -> None:
    at = segment * SIZES
    sizes[at + MAX_ABSOLUTE] = max(sizes[at + MAX_ABSOLUTE], absolute)
    sizes[at + MAX_RELATIVE] = max(sizes[at + MAX_RELATIVE], relative)


@helper
def count_code(counters: Counters, place: Place, code: i64, count: i64) -> None:
    sums, outcome = counters[0], code & OUTCOME
    first = place[0] * (CELLS_AT + CELL_SUMS)
    cell = first + CELLS_AT + place[1] * CELL_SUMS
    sums[first + code] += count
    if COMPARED <= outcome <= NAN:
        sums[cell] += count if code & MISROUNDED else 0
        sums[cell + outcome] += count


@helper
def count_bin(counters: Counters, place: Place, histogram_place: Index, count: i64) -> None:
    counters[0][place[0] * (CELLS_AT + CELL_SUMS) + HISTOGRAM_AT + histogram_place] += count


@helper
def raise_peaks(counters: Counters, place: Place, least: f64, greatest: f64, steps: u64) -> None:
    peaks, highs, at = counters[1], counters[2], (place[0] + place[1]) * CELL_PEAKS
    # Adding 0 turns -0 into +0, so that the order of arrival cannot show.
    peaks[at] = max(peaks[at], -least + 0.0)
    peaks[at + 1] = max(peaks[at + 1], greatest + 0.0)
    highs[place[0] * (1 + CELL_HIGHS)] = max(highs[place[0] * (1 + CELL_HIGHS)], steps)


@helper
def worst_error(counters: Counters, place: Place) -> f64:
    """The size of the error of a cell's witness."""
    return counters[1][(place[0] + place[1]) * CELL_PEAKS + 2]


@helper
def _offer(sample: Sample, witnesses: Array[u64], row: i64, better: Bool) -> None:
    """Make an input a witness if it is `better`, or else if its bit pattern is lower."""
    values, columns, stride, i = sample
    at = row * columns
    if not better:
        column = i64(0)
        while column < columns - 1 and values[column * stride + i] == witnesses[at + column]:
            column += 1
        if values[column * stride + i] > witnesses[at + column]:
            return
    for place in range(columns):
        witnesses[at + place] = values[place * stride + i]


@helper
def offer_witness(
    counters: Counters, place: Place, sample: Sample, key: u64, code: i64, size: f64
) -> None:
    """Let an input stand for its kind. `key` is its place on the profile's axis."""
    (_, peaks, highs, witnesses), (slot, cell), outcome = counters, place, code & OUTCOME
    first = slot * (CELL_WITNESSES_AT + CELL_WITNESSES)
    row = first + CELL_WITNESSES_AT + cell * CELL_WITNESSES + (outcome - COMPARED)
    if outcome == COMPARED:
        if size >= worst_error(counters, place):
            _offer(sample, witnesses, row, size > worst_error(counters, place))
            peaks[(slot + cell) * CELL_PEAKS + 2] = size
    elif ZERO_SIGN <= outcome <= NAN:
        at = slot + (slot + cell) * CELL_HIGHS + 2 * (outcome - ZERO_SIGN)
        highs[at + 1] = max(highs[at + 1], ~key)
        highs[at + 2] = max(highs[at + 2], key)
        _offer(sample, witnesses, row, False)
    elif outcome == UNDECIDED:
        _offer(sample, witnesses, first + FIRST_UNDECIDED, False)
    if code & OVER_LIMIT:
        _offer(sample, witnesses, first + FIRST_OVER_LIMIT, False)


@helper
def count_verdict(
    counters: Counters, place: Place, sample: Sample, key: u64, verdict: Verdict, weight: i64
) -> None:
    """Count an input as `weight` inputs. With 0 it was counted already, and only is a witness."""
    code, error = verdict[CODE], verdict[ERROR]
    count_code(counters, place, code, weight)
    if (code & OUTCOME) == COMPARED:
        count_bin(counters, place, histogram_bin(abs(error)), weight)
        raise_peaks(counters, place, error, error, verdict[STEPS])
    offer_witness(counters, place, sample, key, code, abs(error))


@helper
def count_sizes(sizes: Array[i64], segment: i64, headline: Verdict, weight: i64) -> None:
    size = abs(headline[ERROR])
    add_shares(sizes, segment, histogram_bin(size), share_of(size) * weight)
    raise_sizes(sizes, segment, headline[ABSOLUTE], headline[RELATIVE])


@helper
def place_on(route: Any, segment: i64, cell: i64) -> Place:
    return (segment if route.by_segment else i64(0)), (cell if route.by_cell else i64(0))


@helper
def place_batch(values: Array[u64], count: i64, axes: Array[u64], places: Array[i64]) -> None:
    """Fill three rows: each input's segment, its cell, and its key on the profile's axis."""
    along, across = i64(axes[ARGUMENT]) * STRIDE, i64(axes[ACROSS + ARGUMENT]) * STRIDE
    for i in range(count):
        key = key_on(values[along + i], axes, 0)
        column = bin_on(key_on(values[across + i], axes, ACROSS), axes, ACROSS)
        places[STRIDE + i] = i64(bin_on(key, axes, 0) * axes[ACROSS + AXIS_BINS] + column)
        places[2 * STRIDE + i] = i64(key)
    if axes[SEGMENTS] > 1:
        for i in range(count):
            places[i] = segment_of(values[i], axes)


def batch_counter(routes: tuple[Any, ...], channels: int) -> Any:
    """A kernel that tallies a batch along each route."""
    verdicts_type: Any = tuple_of([Array[u64]] * channels)
    counters_type: Any = tuple_of([Counters] * len(routes))

    @helper
    def count_batch(
        values: Array[u64],
        count: i64,
        columns: i64,
        weight: i64,
        verdicts: verdicts_type,
        places: Array[i64],
        axes: Array[u64],
        sizes: Array[i64],
        counters: counters_type,
    ) -> None:
        place_batch(values, count, axes, places)
        for i in range(count):
            segment, cell, key = places[i], places[STRIDE + i], u64(places[2 * STRIDE + i])
            found = tuple(load_verdict(channel, i) for channel in verdicts)
            sample = (values, columns, STRIDE, i)
            if weight > 0:
                count_sizes(sizes, segment, found[0], weight)
            for route, own in zip(routes, counters, strict=True):
                if found[route.verdict][CODE] & route.flag == route.flag:
                    place = place_on(route, segment, cell)
                    count_verdict(own, place, sample, key, found[route.verdict], weight)

    return count_batch
