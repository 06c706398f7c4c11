"""What the checks share: their interface, and ways to run the routine and to read its results."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import Bits, FloatFormat, Format
from ulpcheck.functions import Function, find_function
from ulpcheck.inputs import aligned_empty
from ulpcheck.run.checks.findings import Faults, Mask
from ulpcheck.run.job import USUAL_BLOCK, Job
from ulpcheck.run.watched import Watched

# Functions whose results are other functions, which declare the properties.
_PAIRS = {"sincos": ("sin", "cos"), "sincospi": ("sinpi", "cospi")}


class BlockCheck(ABC):
    def __init__(self, job: Job, function: Function, routine: Watched) -> None:
        self.job, self.function, self.routine = job, function, routine
        self.notes: set[str] = set()  # For the report: what the check could not try.

    @staticmethod
    @abstractmethod
    def obstacle(job: Job, function: Function) -> str | None:
        """Why the check cannot apply, and what to do about it; None if it can."""

    @abstractmethod
    def inspect(self, start: int, args: Sequence[Bits], got: Sequence[Bits]) -> Faults: ...

    def run(self, args: Sequence[Bits], start: int = 0) -> list[Bits]:
        """The routine's results, in fresh arrays. A capture answers by `start` alone."""
        count = len(args[0])
        results = [aligned_empty(count, fmt.dtype) for fmt in self.job.signature.results]
        for first in range(0, count, USUAL_BLOCK):
            part = slice(first, first + USUAL_BLOCK)
            self.routine(start + first, [a[part] for a in args], [r[part] for r in results])
        return results

    def unambiguous(self, args: Sequence[Bits]) -> Mask:
        """All but the inputs that --ftz lets a routine read in two ways, afresh at each call."""
        plain = np.ones(len(args[0]), bool)
        for column, fmt in zip(args, self.job.signature.args, strict=True):
            if self.job.rules.ftz:
                plain &= flushed(column, fmt) == column
        return plain

    def differ(self, ours: Bits, theirs: Bits, fmt: Format) -> Mask:
        """Where results differ. NaNs are alike, and under --ftz a zero is like any tiny value."""
        unequal: Mask = ours != theirs
        if isinstance(fmt, FloatFormat) and unequal.any():
            sizes = [magnitudes(fmt.to_plain(bits), fmt.plain) for bits in (ours, theirs)]
            least, greatest = np.minimum(*sizes), np.maximum(*sizes)
            unequal &= least < fmt.plain.first_nan_bits
            if self.job.rules.ftz and fmt.min_normal_bits:
                unequal &= (least > 0) | (greatest >= fmt.plain.min_normal_bits)
        return unequal


def float_results(job: Job, function: Function) -> list[tuple[int, FloatFormat, Function]]:
    """Each float result's place and format, and the function that declares its properties."""
    pair = () if function.source else _PAIRS.get(function.name, ())
    return [
        (place, fmt, find_function(pair[place]) if pair else function)
        for place, fmt in enumerate(job.signature.results)
        if isinstance(fmt, FloatFormat)
    ]


def lone_float(job: Job) -> FloatFormat | None:
    """The format of the argument, if there is just one and it is a float."""
    first, *others = job.signature.args
    return first if isinstance(first, FloatFormat) and not others else None


def is_plain(fmt: Format) -> bool:
    """Whether its patterns are laid out as IEEE 754's, unlike those of fixed point or fnuz."""
    return not isinstance(fmt, FloatFormat) or fmt.plain is fmt


def way_out(function: Function, keyword: str) -> str:
    """The next step, for a function that lacks the property which `declare` calls `keyword`."""
    declaring = f"give it with @declare({keyword}=...), or " if function.source else ""
    return f"{declaring}leave this check out"


def magnitudes(bits: Bits, fmt: FloatFormat) -> Bits:
    sizes: Bits = bits & fmt.dtype.type(fmt.sign_bit - 1)
    return sizes


def are_nan(bits: Bits, fmt: FloatFormat) -> Mask:
    return magnitudes(fmt.to_plain(bits), fmt.plain) >= fmt.plain.first_nan_bits


def flushed(bits: Bits, fmt: Format) -> Bits:
    """With zeros in place of subnormals."""
    if not isinstance(fmt, FloatFormat) or not fmt.min_normal_bits:
        return bits
    plain, words = fmt.plain, fmt.to_plain(bits)
    zeros = fmt.from_plain(words & plain.dtype.type(plain.sign_bit))
    return np.where(magnitudes(words, plain) < plain.min_normal_bits, zeros, bits)


def comparable(bits: Bits, fmt: FloatFormat) -> NDArray[Any]:
    """The values, in a type that the processor compares quickly."""
    return bits.view(fmt.native) if fmt.width >= 32 and is_plain(fmt) else fmt.decode(bits)
