"""`--check range`: results outside the function's range, such as a tanh above 1."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from ulpcheck.formats import Bits, FloatFormat, Rounding, round_exact
from ulpcheck.functions import Function
from ulpcheck.run.checks.findings import Faults, shown, which_result
from ulpcheck.run.checks.model import BlockCheck, comparable, float_results, way_out
from ulpcheck.run.job import Job
from ulpcheck.run.watched import Watched


def rounded(value: float, fmt: FloatFormat, rounding: Rounding) -> float:
    """The format's next value in a direction, or an infinity if it has none."""
    if value == 0 or math.isinf(value):
        return value
    near = fmt.value(round_exact(fmt, Fraction(value), rounding))
    return math.copysign(math.inf, value) if math.isnan(near) else near


class RangeCheck(BlockCheck):
    """Bounds are rounded outward, since a correctly rounded asin(1) is above pi/2 in f32."""

    def __init__(self, job: Job, function: Function, routine: Watched) -> None:
        super().__init__(job, function, routine)
        self._bounds = []
        for place, fmt, part in float_results(job, function):
            low, high = rounded(part.bounds[0], fmt, "down"), rounded(part.bounds[1], fmt, "up")
            if job.rules.ftz:  # A subnormal result may have become zero.
                least = 2.0**fmt.emin
                low, high = (0.0 if 0 < low < least else low), (0.0 if -least < high < 0 else high)
            self._bounds.append((place, fmt, low, high))

    @staticmethod
    def obstacle(job: Job, function: Function) -> str | None:
        parts = float_results(job, function)
        if any(math.isfinite(bound) for _, _, part in parts for bound in part.bounds):
            return None
        return f"no bound on the results of {function.name} is known; {way_out(function, 'bounds')}"

    def inspect(self, start: int, args: Sequence[Bits], got: Sequence[Bits]) -> Faults:
        count = len(got[0])
        below, above = np.zeros(count, bool), np.zeros(count, bool)
        for place, fmt, low, high in self._bounds:
            values = comparable(got[place], fmt)
            below |= values < low
            above |= values > high

        def describe(lane: int) -> tuple[str, str]:
            return "; ".join(self._excesses([int(column[lane]) for column in got])), ""

        return Faults(args, got, count, {"below": below, "above": above}, describe)

    def _excesses(self, got: Sequence[int]) -> list[str]:
        return [
            f"{which_result(place, self.job.signature)} is {shown(got[place], fmt)}, "
            f"{side} the bound of {shown(fmt.encode(np.array([bound]))[0], fmt)}"
            for place, fmt, low, high in self._bounds
            for side, bound, beyond in (
                ("below", low, fmt.value(got[place]) < low),
                ("above", high, fmt.value(got[place]) > high),
            )
            if beyond
        ]
