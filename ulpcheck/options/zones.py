"""A limit that depends on the input, as results store it."""

import math
from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct


class ArgumentRange(Struct, frozen=True, omit_defaults=True):
    """A closed interval of one argument. An end that is None is open; no span holds a NaN."""

    argument: int = 0
    low: float | None = None
    high: float | None = None
    magnitude: bool = False  # The interval is of the argument's absolute value.
    relative: bool = False  # The ends are multiples of the first argument's absolute value.
    fraction: float | None = None  # If given, the absolute value is a whole number plus this.

    def holds(self, args: Sequence[Any]) -> Any:
        """For a number, or an array, for each argument."""
        value = abs(args[self.argument]) if self.magnitude else args[self.argument]
        unit = abs(args[0]) if self.relative else 1
        low = -math.inf if self.low is None else self.low * unit
        high = math.inf if self.high is None else self.high * unit
        inside = (low <= value) & (value <= high)
        return inside if self.fraction is None else inside & (abs(value) % 1 == self.fraction)


class Zone(Struct, frozen=True, omit_defaults=True):
    """The limit for the inputs within all of `spans`. The first zone that holds an input applies.

    steps      floats from the correctly rounded result
    ulp        from the exact value; where that is a power of two, the ULP is the gap below it
    neighbour  either float next to the exact value, or the value itself if it is a float
    absolute   |got - exact|; a correctly rounded result passes too
    none       no limit, as for an input in no zone
    any        no limit, and no mismatch either: the source leaves the result undefined
    """

    measure: Literal["steps", "ulp", "neighbour", "absolute", "none", "any"]
    limit: str = "0"
    growth: str = "0"  # Added to the limit for each unit of the first argument's absolute value.
    spans: tuple[ArgumentRange, ...] = ()
    # A function's name. An absolute limit then rises to the error that it inherits at each input.
    inherits: str = ""

    @property
    def is_limit(self) -> bool:
        return self.measure not in ("none", "any")
