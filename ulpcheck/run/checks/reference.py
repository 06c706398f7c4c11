"""Deciding something about exact values: by the screen where it can say, else by balls."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import Bits, floor_log2
from ulpcheck.functions import Function
from ulpcheck.functions.model import Either
from ulpcheck.judge.arrays import Judge
from ulpcheck.judge.compiled import address
from ulpcheck.language import default_backend
from ulpcheck.run.checks.findings import Mask
from ulpcheck.run.job import Job
from ulpcheck.screen.enclosure import CEILING, FLOOR, Ball, Certain, certain, enclose
from ulpcheck.screen.formulas.estimate import HUGE_SCALE, TINY_SCALE
from ulpcheck.screen.values import BATCH, STRIDE

# Gets some lanes, and the address of each side's estimates for them. It fills the array.
Rule: TypeAlias = Callable[[Any, Sequence[int], NDArray[np.int32]], None]
_Numbers: TypeAlias = tuple[float, float, float, int]  # An `Estimate`.

DOUBT = -(1 << 30)  # A rule's answer where the estimates are too coarse.
_UNKNOWN = (1.0, 0.0, math.inf, 0)
_LEAST_LOW = 2.0**-700  # A smaller rest keeps only its sign.


class Reference:
    def __init__(self, job: Job, function: Function) -> None:
        self.judge = Judge(function, job.signature, job.rules, job.screens, default_backend())
        self._formats = job.signature.args
        self._values = np.zeros((len(self._formats), STRIDE), np.uint64)
        self._estimates = np.zeros((2, 4, STRIDE))
        self._addresses = list(map(address, self._estimates))

    def decide(
        self, rule: Rule, place: int, *sides: Sequence[Bits], ignored: Mask | None = None
    ) -> NDArray[np.int32]:
        """Apply a rule to one float result's exact values, at one or two sets of arguments.

        DOUBT remains in `ignored` lanes, and where the exact judge cannot tell either.
        """
        answers = np.full(len(sides[0][0]), DOUBT, np.int32)
        for first in range(0, len(answers) * self.judge.screened, BATCH):
            part = slice(first, first + BATCH)
            size = len(answers[part])
            for args, estimates in zip(sides, self._addresses, strict=False):
                for row, column in zip(self._values, args, strict=True):
                    row[:size] = column[part]
                self.judge.screens[place].estimate(address(self._values), size, estimates)
            rule(part, self._addresses, answers[part])
        doubts = np.flatnonzero(answers == DOUBT)
        doubts = doubts if ignored is None else doubts[~ignored[doubts]]
        for first in range(0, len(doubts), BATCH):
            lanes = doubts[first : first + BATCH]
            for args, rows in zip(sides, self._estimates, strict=False):
                rows[:, : len(lanes)] = self._exact([column[lanes] for column in args], place)
            settled = np.empty(len(lanes), np.int32)
            rule(lanes, self._addresses, settled)
            answers[lanes] = settled
        return answers

    def _exact(self, args: Sequence[Bits], place: int) -> NDArray[np.float64]:
        """Rows of high, low, radius, and the bits of the scale."""
        inputs = list(zip(*(column.tolist() for column in args), strict=True))
        known = {patterns: self._settle(patterns, place) for patterns in set(inputs)}
        estimates = np.array([known[patterns] for patterns in inputs], np.float64).T
        estimates[3] = estimates[3].astype(np.int64).view(np.float64)
        return estimates

    def _settle(self, patterns: Sequence[int], place: int) -> _Numbers:
        values = [fmt.value(word) for word, fmt in zip(patterns, self._formats, strict=True)]
        numbers = _UNKNOWN
        for _, known in enclose(self.judge.exact.definitions[place], values):
            numbers, settled = _as_estimate(known)
            if settled:
                break
        return numbers


def _as_estimate(known: Certain) -> tuple[_Numbers, bool]:
    """The estimate, and whether its low part, and so its side of every float, is certain."""
    if isinstance(known, Either):
        known = certain(known.answers[0])
    if isinstance(known, float):
        return (known, 0.0, 0.0, 0), True
    if not isinstance(known, Ball) or not known.center:
        return _UNKNOWN, False
    size, sign = abs(known.center), 1.0 if known.center > 0 else -1.0
    if not FLOOR < size < CEILING:  # It was clamped, and only its sign counts.
        return (1.5 * sign, 0.0, 0.0, TINY_SCALE if size < 1 else HUGE_SCALE), True
    scale = floor_log2(size)
    unit = Fraction(2) ** scale
    high = float(known.center / unit)
    rest, radius = known.center / unit - Fraction(high), known.radius / unit
    if radius and radius * (1 << 20) >= abs(rest):
        return (high, float(rest), max(float(min(radius, Fraction(1))), _LEAST_LOW), scale), False
    low = max(float(abs(rest)), _LEAST_LOW) if rest else 0.0
    return (high, -low if rest < 0 else low, 0.0, scale), True
