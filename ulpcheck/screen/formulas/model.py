"""What a formula is, and how a module lists its own."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

Kernel: TypeAlias = Any  # A `@helper` of the routine language.


@dataclass(frozen=True)
class Formula:
    """A float64 screen, written in the routine language, for what a fit cannot cover.

    `kernel` takes the arguments (floats as f64, integers as i64, or u64 if unsigned). For a float
    result it returns an `Estimate`; for an integer result, (value as i64 or u64, `Status`).

    With one float argument, the formula serves the finite, nonzero inputs of the binades that lie
    wholly within `spans`, and the rest is fitted. If `constants` is given, it is called with each
    binade's exponent, and the kernel gets its four doubles after the argument. With any other
    arguments, the formula sees every input, NaNs included.
    """

    kernel: Kernel
    spans: tuple[tuple[float, float], ...] = ((-math.inf, math.inf),)
    constants: Callable[[int], tuple[float, float, float, float]] | None = None
    # Whether its radius is proved for every input, or else rests on the audit. A test holds each
    # hand-written formula that says so to a proof.
    proved: bool = False
    # If `kernel` has branches that keep it from vectorising: its usual case, with none. It gives
    # the very same estimate, or one with an infinite radius.
    usual: Kernel = None


# One for formats that fit in f32 and for integer results, and one for f64.
Tiers: TypeAlias = tuple[Formula, Formula]
# By the name in a definition's key. A function is called with the rest of the key.
Formulas: TypeAlias = dict[str, Tiers | Callable[..., Tiers]]


def in_tiers(narrow: Kernel, wide: Kernel | None = None) -> Tiers:
    """Formulas for every input. One kernel may serve both tiers."""
    return Formula(narrow), Formula(wide or narrow)
