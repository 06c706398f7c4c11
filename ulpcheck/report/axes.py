"""Where inputs and errors lie in a plot, and their ticks.

Plots draw on plain linear axes, in coordinates from here. matplotlib's own log scales overflow
near the largest double, and a double cannot tell neighbouring 64-bit inputs apart.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ulpcheck.formats import (
    FloatFormat,
    Format,
    IntFormat,
    floats,
    parse_number,
    show_bits,
    show_decimal,
    to_decimal,
)
from ulpcheck.report.bins import key

Tick = tuple[float, str]
_Labelled = tuple[int, str | None]  # A bit pattern, and a label if not its shortest decimal.

_LINEAR_UP_TO = 16  # Errors, in ULP.
_LOG_HEIGHT = 3  # The height of all the decades above 1 ULP, where 0 to 1 ULP has height 1.
_LINEAR_BINADES = 5
_MOST_TICKS = 100
_OVERHANG = 3  # How many characters of a label fit in the margin beside a plot.


def round_step(least: float | Decimal) -> Decimal:
    """The smallest of 1, 2, 5, 10, 20 and so on, or their tenths, that is at least `least`."""
    power = Decimal(least).adjusted()
    return next(step for m in (1, 2, 5, 10) if (step := Decimal(m).scaleb(power)) >= least)


def _multiples(step: Decimal, low: Decimal, high: Decimal) -> list[Decimal]:
    return [step * n for n in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _short(value: Decimal) -> str:
    """A round number, with an exponent where that is shorter and the number is large."""
    plain, scientific = f"{value.normalize():f}", f"{value.normalize():e}".replace("e+", "e")
    return min(plain, scientific, key=len) if abs(value) >= 10**4 else plain


def show_power(power: int) -> str:
    return f"{10**power:g}" if abs(power) < 4 else f"1e{power}"


def spaced(ticks: Iterable[Tick], character: float) -> list[Tick]:
    """Those ticks whose labels clear all earlier ones. `character` is one letter's width."""
    kept: list[Tick] = []
    # Signs come out of the gap, so that both halves of an axis keep the same ticks.
    for at, label in ticks:
        if all(
            abs(at - other) >= character * (len((label + text).replace("-", "")) / 2 + 2)
            for other, text in kept
        ):
            kept.append((at, label))
    return sorted(kept)


@dataclass(frozen=True)
class ErrorAxis:
    """Linear for small errors. For large ones, linear up to 1 ULP and logarithmic beyond."""

    peak: float
    to_scale: bool = False  # Linear at any size.

    @property
    def is_linear(self) -> bool:
        return self.to_scale or self.peak <= _LINEAR_UP_TO

    @property
    def note(self) -> str:
        """A sentence to follow a caption."""
        return "" if self.is_linear else " Errors are to scale up to 1, and logarithmic beyond."

    def place(self, errors: ArrayLike | Sequence[float | None] | None) -> NDArray[np.float64]:
        """Coordinates of signed errors. None becomes NaN, which is not drawn."""
        signed = np.asarray(errors, np.float64)
        if self.is_linear:
            return signed / self.peak
        decades = np.log10(np.maximum(abs(signed), 1)) / math.log10(self.peak)
        return np.asarray(signed.clip(-1, 1) + np.sign(signed) * decades * _LOG_HEIGHT)

    def ticks(self, low: float, high: float, most: int) -> list[Tick]:
        """About `most` ticks between two coordinates."""
        if self.is_linear:
            peak = Decimal(self.peak)
            least, greatest = Decimal(low) * peak, Decimal(high) * peak
            values = _multiples(round_step((greatest - least) / most), least, greatest)
            return [(float(value / peak), _short(value)) for value in values]
        decades = math.log10(self.peak)
        step = math.ceil(decades * (high - low) / _LOG_HEIGHT / most)
        step = step if step < 5 else int(round_step(step))
        ticks = [(0.0, "0")]
        for power in range(0, int(decades) + 1, step):
            at = float(self.place(10.0**power))
            ticks += [(at, show_power(power)), (-at, f"-{show_power(power)}")]
        # A side that ends short of its first power of ten gets the last power that it reaches.
        for sign, end in (("", high), ("-", -low)):
            power = math.floor(min((end - 1) / _LOG_HEIGHT, 1) * decades)
            at = float(self.place(10.0 ** max(power, 0)))
            if power < step and at - 1 > (high - low) / most / 2:
                ticks.append((-at if sign else at, sign + show_power(power)))
        return [tick for tick in ticks if low <= tick[0] <= high]


@dataclass(frozen=True)
class InputAxis:
    """Inputs from key `first` to key `last`, from 0 to 1. Every float gets the same width."""

    fmt: Format
    first: int
    last: int

    @classmethod
    def over(cls, fmt: Format, patterns: Iterable[str]) -> "InputAxis":
        keys = [key(pattern, fmt) for pattern in patterns]
        return cls(fmt, min(keys), max(keys))

    def _place(self, rank: int, within: float) -> float:
        return (rank - self.first + within) / (self.last - self.first + 1)

    def place(self, pattern: str, within: float = 0.5) -> float:
        """The middle of an input's width, or with `within` 0 or 1, its edges."""
        return self._place(key(pattern, self.fmt), within)

    def ticks(self, characters: int) -> list[Tick]:
        """Ticks at round inputs, for an axis as long as this many characters."""
        for inputs in self._candidates():
            ticks = self._in_sight(inputs, characters)
            kept = spaced(ticks, 1 / characters)
            # Regular ticks read best, so few may be dropped: those crowding zero or infinity.
            if len(kept) >= max(2, len(ticks) - 4 * self._is_logarithmic):
                return kept
        ranks = (self.first + (self.last - self.first) * quarter // 4 for quarter in (1, 3, 2))
        patterns = [self.fmt.from_key(rank) for rank in ranks]
        decimals = self._in_sight([(bits, None) for bits in patterns], characters)
        # An f128's decimal may be too long for the axis, where its bit pattern is not.
        in_hex = self._in_sight(
            [(bits, show_bits(bits, self.fmt)) for bits in patterns], characters
        )
        return spaced(decimals or in_hex, 1 / characters)

    def _in_sight(self, inputs: list[_Labelled], characters: int) -> list[Tick]:
        ticks = (
            (self._place(rank, 0.5), label or show_decimal(bits, self.fmt))
            for bits, label in inputs
            if self.first <= (rank := self.fmt.key(bits)) <= self.last
        )
        return [
            (at, label)
            for at, label in ticks
            if len(label) / 2 <= min(at, 1 - at) * characters + _OVERHANG
        ]

    @property
    def _is_logarithmic(self) -> bool:
        if isinstance(self.fmt, IntFormat):
            return False
        return self.last - self.first > _LINEAR_BINADES << self.fmt.fraction_bits

    def _candidates(self) -> Iterator[list[_Labelled]]:
        """Sets of round inputs with their labels, finest first."""
        if isinstance(self.fmt, FloatFormat) and self._is_logarithmic:
            steps = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000)
            return (self._decades(self.fmt, step) for step in steps)
        return self._round_values()

    def _decades(self, fmt: FloatFormat, step: int) -> list[_Labelled]:
        lowest, highest = (to_decimal(end).log10() for end in (fmt.least, fmt.largest))
        powers = range(math.ceil(lowest), math.floor(highest) + 1)
        if fmt.is_extended:  # It has ten thousand decades, too many to spell at every step.
            powers = self._decades_in_sight(fmt, powers)
            if len(powers) > _MOST_TICKS * step:
                return []
        sizes = [show_power(power) for power in sorted(powers, key=abs) if power % step == 0]
        sizes[1:1] = ["inf"] * fmt.has_infinity
        signs = ("", "-") if fmt.sign_bit else ("",)
        zero = ["0"] if fmt.value(0) == 0 else []
        texts = [*zero, *(sign + size for size in sizes for sign in signs)]
        return [(parse_number(text, fmt), text) for text in texts]

    def _decades_in_sight(self, fmt: FloatFormat, powers: range) -> range:
        ends = [fmt.value(fmt.from_key(rank)) for rank in (self.first, self.last)]
        low, high = sorted(
            to_decimal(end).adjusted() if end and floats.isfinite(end) else powers[-bool(end)]
            for end in ends
        )
        return range(powers[0] if self.first < fmt.key(0) <= self.last else low, high + 1)

    def _round_values(self) -> Iterator[list[_Labelled]]:
        fmt, first, last = self.fmt, self.first, self.last
        if isinstance(fmt, FloatFormat):
            first = max(first, fmt.key(fmt.lowest_bits))
            last = min(last, fmt.key(fmt.max_bits))
        if last <= first:
            return
        low, high = (to_decimal(fmt.value(fmt.from_key(rank))) for rank in (first, last))
        for most in range(10, 1, -1) if high > low else ():
            step = round_step(max((high - low) / most, Decimal(isinstance(fmt, IntFormat))))
            yield [self._labelled(value) for value in _multiples(step, low, high)]

    def _labelled(self, value: Decimal) -> _Labelled:
        bits = parse_number(str(value), self.fmt)
        # The exact decimal of a 16-bit value is too long for a tick.
        is_near_enough = isinstance(self.fmt, IntFormat) or self.fmt.width <= 16
        return bits, _short(value) if is_near_enough else None


def linear_ticks(low: float, high: float, characters: int) -> list[Tick]:
    """Ticks at round values, for an axis from 0 to 1 on which values are to scale."""
    first, last = Decimal(low), Decimal(high)
    values = _multiples(round_step((last - first) / 10), first, last)
    ticks = ((float((value - first) / (last - first)), _short(value)) for value in values)
    return spaced(ticks, 1 / characters)
