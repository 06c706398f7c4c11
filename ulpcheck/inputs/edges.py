"""The inputs that a sampled run tries first, because random draws would all but never hit them.

Values are keys here, so that a neighbour is one more or one less.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import TypeAlias

import numpy as np

from ulpcheck.formats import (
    Bits,
    FloatFormat,
    Format,
    IntFormat,
    Signature,
    nearest_bits,
    round_exact,
)
from ulpcheck.functions import Context, Function
from ulpcheck.functions.ties import ties_of
from ulpcheck.inputs.draws import uniform_below
from ulpcheck.inputs.model import KeyRange
from ulpcheck.inputs.ranges import whole_range

Row: TypeAlias = tuple[int, ...]

# Limits on the rows that come from the formats alone. A function's landmarks come on top.
MOST_ROWS = 4096
FEWEST_ROWS = 256
# A function with fewer default samples than this has no screen, so each input is dear.
FEW_SAMPLES = 100_000
# Bessel functions of a larger order take too long, in the routine and in mpmath.
MODEST_INTEGER = 128
_NEAR_POWERS, _POWER_STRIDE = 256, 161


def edge_values(
    function: Function,
    signature: Signature,
    ranges: Sequence[KeyRange],
    *,
    most: int | None = None,
    with_ties: bool = True,
) -> tuple[Bits, ...]:
    """A column of bit patterns for each argument. Rows are distinct and lie within the ranges.

    Where there are more than `most`, each kind of row gets an equal share.
    """
    formats = signature.args
    most_rows = min(max(function.default_samples // 8, FEWEST_ROWS), MOST_ROWS)
    breaks, modest = _breaks(function, signature), needs_modest_integers(function, signature)
    specials = [
        _special_keys(fmt, keys, breaks, modest) for fmt, keys in zip(formats, ranges, strict=True)
    ]
    special: list[Row] = [(key,) for key in specials[0]]
    ladder: list[Row] = []
    if len(formats) == 1:
        ladder = [(key,) for key in _ladder(formats[0], ranges[0], most_rows)]
    else:
        special = list(_combinations(specials, most_rows))
    near = _neighbourhoods(landmarks(function, signature), formats)
    aimed = (
        [row for tie in ties_of(signature) for row in function.ties(tie)]
        if with_ties and function.ties
        else []
    )
    kinds = [
        _inside(rows, ranges) for rows in (special, ladder, near, _neighbourhoods(aimed, formats))
    ]
    rows = list(dict.fromkeys(itertools.chain(*kinds)))
    if most is not None and len(rows) > most:
        # One argument's special values already come with the most telling first.
        first = kinds[0] if len(formats) == 1 else _most_telling_first(kinds[0], specials)
        turns = itertools.zip_longest(first, *map(_scattered, kinds[1:]))
        kept = set(list(dict.fromkeys(row for turn in turns for row in turn if row))[:most])
        rows = [row for row in rows if row in kept]
    return _columns(rows, formats)


def _most_telling_first(rows: list[Row], specials: list[list[int]]) -> list[Row]:
    ranks = [{key: rank for rank, key in enumerate(keys)} for keys in specials]
    return sorted(rows, key=lambda row: max(own[key] for own, key in zip(ranks, row, strict=True)))


def _scattered(rows: list[Row]) -> list[Row]:
    """In an order whose every opening is spread over them all: by steps of the golden ratio."""
    return [rows[n] for n in sorted(range(len(rows)), key=lambda n: n * 0x9E3779B9 % (1 << 32))]


def landmarks(function: Function, signature: Signature) -> list[Sequence[float]]:
    """The function's roots, poles, thresholds and hard cases."""
    breaks = _breaks(function, signature) if len(signature.args) == 1 else []
    own = function.landmarks(signature) if function.landmarks else ()
    return [*((point,) for point in breaks), *own]


def values_near(
    points: Iterable[Sequence[float]], formats: Sequence[Format], ranges: Sequence[KeyRange]
) -> tuple[Bits, ...]:
    """The inputs nearest to some points, and their neighbours, as `edge_values` gives its own."""
    return _columns(_inside(_neighbourhoods(points, formats), ranges), formats)


def needs_modest_integers(function: Function, signature: Signature) -> bool:
    """Whether an integer argument past MODEST_INTEGER would take too long."""
    return (
        function.sampler is not None
        and function.default_samples < FEW_SAMPLES
        and any(isinstance(fmt, FloatFormat) for fmt in signature.args)
    )


def _breaks(function: Function, signature: Signature) -> list[float]:
    return [point for part in function.definitions(Context(signature)) for point in part.breaks]


def _inside(rows: Iterable[Row], ranges: Sequence[KeyRange]) -> list[Row]:
    return [
        row
        for row in dict.fromkeys(rows)
        if all(keys.low <= key <= keys.high for key, keys in zip(row, ranges, strict=True))
    ]


def _columns(rows: Sequence[Row], formats: Sequence[Format]) -> tuple[Bits, ...]:
    return tuple(
        fmt.from_keys(np.array([row[place] for row in rows], fmt.key_dtype))
        for place, fmt in enumerate(formats)
    )


def _key(fmt: Format, value: float | Fraction) -> int:
    """The key of the format's nearest value."""
    if isinstance(fmt, IntFormat):
        return round(min(max(value, fmt.lowest), fmt.highest)) - fmt.lowest
    return fmt.key(nearest_bits(fmt, value))


def _keys(fmt: Format, values: list[float]) -> list[int]:
    """As `_key`, but quick enough for the thousands of powers of two in f64."""
    if isinstance(fmt, IntFormat) or fmt.is_extended:
        return [_key(fmt, value) for value in values]
    keys: list[int] = fmt.keys(fmt.encode(np.array(values))).tolist()
    return keys


def _within(keys: KeyRange, candidates: Iterable[int]) -> list[int]:
    return [key for key in dict.fromkeys(candidates) if keys.low <= key <= keys.high]


def _special_keys(fmt: Format, keys: KeyRange, breaks: list[float], modest: bool) -> list[int]:
    """One argument's special values, the most telling first."""
    if isinstance(fmt, IntFormat):
        values = [n for n in _special_integers(fmt) if not modest or abs(n) <= MODEST_INTEGER]
        usual = [value - fmt.lowest for value in values]
    else:
        patterns = map(fmt.from_plain, _special_floats(fmt.plain))
        usual = [*map(fmt.key, patterns), *(_key(fmt, point) for point in breaks)]
    if keys == whole_range(fmt):
        return _within(keys, usual)
    return _within(keys, (*keys, *usual, keys.low + 1, keys.high - 1))


def _special_integers(fmt: IntFormat) -> list[int]:
    half = fmt.width // 2
    sizes = [2, 3, 5, 10, 31, 32, 33, 63, 64, 65, 127, 128, 150]
    sizes += [(1 << power) + step for power in (half - 1, half) for step in (-1, 0, 1)]
    sizes += [fmt.sign_bit >> 1, fmt.sign_bit - 1, fmt.sign_bit, fmt.sign_bit + 1, fmt.mask // 3]
    extremes = [0, 1, fmt.highest, -1, fmt.lowest, fmt.highest - 1]
    return extremes + [sign * size for size in sizes for sign in (1, -1)]


def _special_floats(fmt: FloatFormat) -> list[int]:
    def nearest(value: float) -> int:
        return min(round_exact(fmt, Fraction(value)), fmt.max_bits)

    one, whole = nearest(1), fmt.power(fmt.precision)
    sizes = [0, one, fmt.overflow_bits, fmt.nan_bits, fmt.max_bits, 1, fmt.min_normal_bits]
    sizes += [*map(nearest, (2, 0.5, 3)), fmt.min_normal_bits - 1, one - 1, one + 1]
    sizes += [fmt.first_nan_bits, fmt.sign_bit - 1, *map(nearest, (1.5, 2.5, 10, 0.1))]
    # The last odd integer and the last half; then where squares and reciprocals leave the format.
    sizes += map(nearest, (whole - 1, whole, whole / 2 - 0.5))
    powers = ((fmt.emax + 1) // 2, (fmt.emin - fmt.precision) // 2, fmt.emax)
    sizes += (nearest(fmt.power(power)) for power in powers)
    signed = [size | sign for size in sizes for sign in (0, fmt.sign_bit)]
    return [*sizes[:5], *signed]


def _ladder(fmt: Format, keys: KeyRange, most_rows: int) -> list[int]:
    """Small integers and halves, and powers of two, with both signs and both neighbours."""
    if isinstance(fmt, IntFormat):
        sizes: list[float] = [*range(17), *(1 << power for power in range(fmt.width + 1))]
    else:
        powers = sorted(range(fmt.emin - fmt.fraction_bits, fmt.emax + 1), key=abs)
        if fmt.is_extended:  # Too many to make, and then thin out. The last are the subnormals.
            powers = powers[:_NEAR_POWERS] + powers[: _NEAR_POWERS - 1 : -_POWER_STRIDE][::-1]
        sizes = [*(halves / 2 for halves in range(33)), *map(fmt.power, powers)]
    centres = _within(keys, _keys(fmt, [sign * size for size in sizes for sign in (1, -1)]))
    room = most_rows // 3
    if len(centres) > room:  # Keep those nearest 1, and thin out the rest.
        rest = centres[room // 2 :]
        centres = centres[: room // 2] + rest[:: math.ceil(2 * len(rest) / room) | 1]
    return [centre + step for centre in centres for step in (0, -1, 1)]


def _combinations(specials: list[list[int]], most_rows: int) -> Iterator[Row]:
    """The product of the special values; if that is too large, of the first few, and a mix."""
    if math.prod(map(len, specials)) <= most_rows:
        yield from itertools.product(*specials)
        return
    depth = 1
    while math.prod(len(keys[: depth + 1]) for keys in specials) <= most_rows * 3 // 4:
        depth += 1
    yield from itertools.product(*(keys[:depth] for keys in specials))
    longest = max(map(len, specials))
    for rank in range(longest):
        yield tuple(keys[rank % len(keys)] for keys in specials)
    indices = np.arange(max(most_rows // 4 - longest, 0), dtype=np.uint64)
    picks = [
        [keys[rank] for rank in uniform_below(len(keys), f"edges {place}", indices)]
        for place, keys in enumerate(specials)
    ]
    yield from zip(*picks, strict=True)


def _neighbourhoods(
    points: Iterable[Sequence[float | Fraction]], formats: Sequence[Format]
) -> Iterator[Row]:
    """Each point rounded to the formats, and then with each argument in turn moved a little."""
    for point in points:
        centre = tuple(_key(fmt, value) for fmt, value in zip(formats, point, strict=True))
        yield centre
        for place, key in enumerate(centre):
            for step in (-1, 1, -2, 2) if len(formats) == 1 else (-1, 1):
                yield (*centre[:place], key + step, *centre[place + 1 :])
