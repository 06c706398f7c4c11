"""The compiled screen of one result: it estimates the exact values of a batch of inputs."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import FloatFormat, Format, IntFormat, Signature
from ulpcheck.functions import Definition
from ulpcheck.judge.kernels.verdicts import VERDICT_ROWS
from ulpcheck.language import native
from ulpcheck.language.backends import address as address
from ulpcheck.screen import estimates
from ulpcheck.screen.enclosure import Ball, Certain
from ulpcheck.screen.formulas import find_formula
from ulpcheck.screen.formulas.estimate import KNOWN, SATURATING_SCALE, TINY_SCALE
from ulpcheck.screen.formulas.model import Formula, Kernel
from ulpcheck.screen.pieces import Pieces, tier_of
from ulpcheck.screen.tables import has_table
from ulpcheck.screen.values import STRIDE


@lru_cache(maxsize=256)
def compiled(backend: str, factory: Callable[..., Kernel], *args: Hashable) -> Callable[..., Any]:
    """Translating a kernel takes longer than a small run, and the checks of a gate share most."""
    return native(factory(*args), backend)


def formula_of(definition: Definition, signature: Signature, fmt: Format) -> Formula | None:
    if signature.is_extended:
        return None
    wide = tier_of(signature).is_wide and isinstance(fmt, FloatFormat)
    return find_formula(definition, wide)


class Verdicts:
    """A row for each part of a `kernels.rules.Verdict`, and a column for each input."""

    def __init__(self, rows: NDArray[np.uint64]) -> None:
        self.rows = rows
        self.codes, self.errors = rows[0].view(np.int64), rows[1].view(np.float64)
        self.steps: NDArray[Any] = rows[2]

    @classmethod
    def empty(cls, size: int) -> "Verdicts":
        return cls(np.zeros((VERDICT_ROWS, size), np.uint64))


def estimator(signature: Signature, result: int, formula: Formula | None) -> Kernel:
    """The kernel that estimates one result of a batch. A table's takes its work and its table."""
    args = signature.args
    if has_table(signature, result):
        assert isinstance(args[0], FloatFormat)
        return estimates.table_estimator(args[0], tier_of(signature), formula)
    assert formula is not None
    whole = isinstance(signature.results[result], IntFormat)
    return (estimates.integer_estimator if whole else estimates.formula_estimator)(formula, args)


@dataclass
class Screen:
    """Kernels compile when they are first used. Estimates have four rows of STRIDE doubles."""

    definition: Definition
    signature: Signature
    result: int  # Which one, from 0.
    table: Pieces | None
    backend: str

    @property
    def format(self) -> Format:
        return self.signature.results[self.result]

    @cached_property
    def formula(self) -> Formula | None:
        return formula_of(self.definition, self.signature, self.format)

    @property
    def exists(self) -> bool:
        return self.table is not None or self.formula is not None

    @cached_property
    def table_arguments(self) -> tuple[int, ...]:
        if self.table is None:
            return 0, 0, 0
        return address(self.table.starts), len(self.table.starts), address(self.table.rows)

    @cached_property
    def _estimate(self) -> Callable[..., Any]:
        return compiled(self.backend, estimator, self.signature, self.result, self.formula)

    @cached_property
    def _estimate_arguments(self) -> tuple[int, ...]:
        return () if self.table is None else (address(self._work), *self.table_arguments)

    @cached_property
    def _work(self) -> NDArray[np.uint64]:
        return np.zeros(3 * STRIDE, np.uint64)

    def estimate(self, values: int, count: int, into: int) -> None:
        self._estimate(values, count, into, *self._estimate_arguments)

    def upholds(self, estimated: NDArray[np.float64], lane: int, exact: Certain | None) -> bool:
        """Whether the estimate in a lane agrees with the exact judge's value, within its radius."""
        if not isinstance(exact, Ball | float):
            return True
        words = estimated.view(np.int64)
        if isinstance(self.format, IntFormat):
            value = int(exact.center if isinstance(exact, Ball) else exact)
            return bool(words[STRIDE + lane] != KNOWN or (value - int(words[lane])) % 2**64 == 0)
        high, low, radius = estimated[lane : 3 * STRIDE : STRIDE].tolist()
        scale = int(words[3 * STRIDE + lane])
        if radius == math.inf:
            return True
        if not math.isfinite(high) or (isinstance(exact, float) and not (exact == 0 and radius)):
            return repr(high) == repr(exact)
        ball = exact if isinstance(exact, Ball) else Ball(Fraction(0))
        if scale == 0 and _is_within(ball.center, high, low, radius):
            return True
        size, fmt = ball.center if high > 0 else -ball.center, self.format
        if scale >= SATURATING_SCALE and size >= 1 << (fmt.emax + 2):
            return True
        if scale <= TINY_SCALE and 0 < size < Fraction(2) ** (fmt.emin - fmt.precision - 98):
            return True
        unit = Fraction(2) ** max(-5000, min(scale, 5000))
        miss = abs(ball.center - (Fraction(high) + Fraction(low)) * unit)
        # A remainder that is known by its sign alone may lie just below its interval.
        allowed = Fraction(radius) * (1 + Fraction(1, 1 << 38)) * unit + ball.radius
        return miss <= allowed or (size > 1 << 2399 and abs(Fraction(high)) * unit > 1 << 2399)


def _is_within(value: Fraction, high: float, low: float, radius: float) -> bool:
    """Whether a value is at most `radius` from high + low. In integers, for speed."""
    if not math.isfinite(low):
        return False
    ratios = [number.as_integer_ratio() for number in (high, low, radius)]
    unit = max(bottom for _, bottom in ratios)  # Each is a power of two.
    first, second, reach = (top * (unit // bottom) * value.denominator for top, bottom in ratios)
    return abs(value.numerator * unit - first - second) <= reach
