"""`--check symmetry`: an odd or even function's results at x and at -x."""

import math
from collections.abc import Sequence

import numpy as np

from ulpcheck.formats import Bits, FloatFormat
from ulpcheck.functions import Function
from ulpcheck.functions.model import Either
from ulpcheck.inputs import KeyRange
from ulpcheck.run.checks.findings import Faults, Mask, shown, which_result
from ulpcheck.run.checks.model import (
    BlockCheck,
    are_nan,
    float_results,
    is_plain,
    lone_float,
    magnitudes,
    way_out,
)
from ulpcheck.run.job import Job
from ulpcheck.run.watched import Watched


def _index_of(bits: int, fmt: FloatFormat, keys: KeyRange) -> int:
    """Where a pattern of the range stands in an exhaustive sweep, whose positives come first."""
    first_positive = max(keys.low, fmt.sign_bit)
    if not bits & fmt.sign_bit:
        return fmt.key(bits) - first_positive
    positives = max(keys.high - first_positive + 1, 0)
    return positives + min(keys.high, fmt.sign_bit - 1) - fmt.key(bits)


class SymmetryCheck(BlockCheck):
    def __init__(self, job: Job, function: Function, routine: Watched) -> None:
        super().__init__(job, function, routine)
        fmt = lone_float(job)
        assert fmt is not None
        self._format = fmt
        self._parts = [
            (place, own, part.symmetry == "odd")
            for place, own, part in float_results(job, function)
            if part.symmetry
        ]

    @staticmethod
    def obstacle(job: Job, function: Function) -> str | None:
        fmt = lone_float(job)
        if fmt is None or not any(part.symmetry for _, _, part in float_results(job, function)):
            return (
                f"{function.name} is not known as an odd or even function of one float; "
                f"{way_out(function, 'symmetry')}"
            )
        for each in (fmt, *(own for _, own, _ in float_results(job, function))):
            negative_zero = each.from_plain(each.plain.sign_bit)
            if not negative_zero or (job.target.captured and not is_plain(each)):
                return f"it cannot pair each value of {each} with its negative; leave it out"
        keys = job.inputs.ranges[0]
        both_signs = job.inputs.mode == "exhaustive" and keys.low < fmt.sign_bit <= keys.high
        if job.target.captured is not None and not both_signs:
            return (
                f"{job.target.name} need not hold a result for -x; "
                "capture an --exhaustive sweep of a range that has both signs"
            )
        return None

    def inspect(self, start: int, args: Sequence[Bits], got: Sequence[Bits]) -> Faults:
        fmt = self._format
        opposite = args[0] ^ fmt.dtype.type(fmt.sign_bit)
        checked = self.unambiguous(args) & ~are_nan(opposite, fmt)
        if self.job.target.captured is None:
            mirrored = self.run([opposite])
        else:
            low, high = self.job.inputs.ranges[0]
            checked &= (low <= fmt.keys(opposite)) & (fmt.keys(opposite) <= high)
            mirrored = self._look_up(opposite, checked)

        wrong = [
            self._wrong(got[at], mirrored[at], own, odd) & checked for at, own, odd in self._parts
        ]
        kinds = {kind: np.zeros(len(opposite), bool) for kind in ("value", "zero_sign", "nan")}
        for (place, own, _), mask in zip(self._parts, wrong, strict=True):
            if mask.any():
                nan = are_nan(got[place], own) | are_nan(mirrored[place], own)
                zeros = magnitudes(got[place] | mirrored[place], own) == 0
                at_infinity = mask & zeros & (magnitudes(opposite, fmt) > fmt.max_bits)
                if at_infinity.any() and self._has_unsigned_limit(place):
                    mask &= ~at_infinity
                kinds["nan"] |= mask & nan
                kinds["zero_sign"] |= mask & zeros
                kinds["value"] |= mask & ~(nan | zeros)

        def describe(lane: int) -> tuple[str, str]:
            return "; ".join(
                f"{which_result(place, self.job.signature)} is {shown(got[place][lane], own)}, but "
                f"{shown(mirrored[place][lane], own)} at -x, and the function is "
                f"{'odd' if odd else 'even'}"
                for (place, own, odd), mask in zip(self._parts, wrong, strict=True)
                if mask[lane]
            ), ""

        return Faults(args, got, int(np.count_nonzero(checked)), kinds, describe)

    def _has_unsigned_limit(self, place: int) -> bool:
        """Where no standard signs the limit, as for J1, either zero is right at -inf."""
        context = self.job.rules.context(self.job.signature)
        special = self.function.definitions(context)[place].special
        return special is not None and isinstance(special(-math.inf), Either)

    def _look_up(self, patterns: Bits, held: Mask) -> list[Bits]:
        """A capture's results for the patterns that it holds, which come in consecutive runs."""
        results = [np.zeros(len(patterns), fmt.dtype) for fmt in self.job.signature.results]
        lanes = np.flatnonzero(held)
        for run in np.split(lanes, np.flatnonzero(np.diff(patterns[lanes]) != 1) + 1):
            if len(run):
                first = _index_of(int(patterns[run[0]]), self._format, self.job.inputs.ranges[0])
                for result, found in zip(results, self.run([patterns[run]], first), strict=True):
                    result[run] = found
        return results

    def _wrong(self, own: Bits, mirrored: Bits, fmt: FloatFormat, odd: bool) -> Mask:
        other = mirrored ^ fmt.dtype.type(fmt.sign_bit) if odd else mirrored
        wrong = self.differ(own, other, fmt)
        rounding = self.job.rules.rounding
        if odd and rounding in ("up", "down") and wrong.any():
            # Rounded up, -f(-x) is f(x) rounded down: the same float, or the one before it.
            upper, lower = (own, other) if rounding == "up" else (other, own)
            one_step = fmt.keys(upper) - fmt.keys(lower) == 1
            sizes = magnitudes(own, fmt), magnitudes(other, fmt)
            largest = np.maximum(*sizes)
            wrong &= ~(one_step & (largest > 0) & (largest <= fmt.overflow_bits))
            if not fmt.has_infinity:  # Overflow gives a NaN of either sign.
                wrong &= np.minimum(*sizes) != fmt.max_bits
            if self.job.rules.ftz:  # The largest subnormal, flushed, beside the least normal.
                wrong &= (np.minimum(*sizes) > 0) | (largest > fmt.min_normal_bits)
        return wrong
