"""Builds a function of several floats, whose screen is derived from its text."""

import math
from collections.abc import Callable, Sequence

from ulpcheck.formats import floats
from ulpcheck.functions.model import Answer, Definition, Function, Sampler


def several(
    name: str,
    summary: str,
    value: Callable[..., Answer],
    special: Callable[..., Answer | None],
    landmarks: Sequence[Sequence[float]],
    sampler: Sampler,
    *,
    default_samples: int = Function.default_samples,
    aliases: str = "",
) -> Function:
    """A NaN argument gives NaN. `special` is asked about the rest, and `value` gets what it leaves.

    Where all arguments are finite and nonzero, `value` must be right by itself.
    """

    def special_or_nan(*args: float) -> Answer | None:
        return math.nan if any(map(floats.isnan, args)) else special(*args)

    places = ",".join("f" * len(landmarks[0]))
    return Function(
        name,
        f"{places}:f",
        (Definition(value, special_or_nan, traced=places, passes_nan_on=True),),
        summary,
        tuple(aliases.split()),
        landmarks=lambda _: landmarks,
        sampler=sampler,
        default_samples=default_samples,
    )
