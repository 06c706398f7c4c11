"""The verdict on one result. The compiled and the exact judge answer in the same terms."""

from dataclasses import dataclass
from fractions import Fraction
from typing import get_args

from ulpcheck.formats import Overflow, Rounding, Signature
from ulpcheck.functions.model import SHADERS, Context, Dialect
from ulpcheck.options.zones import Zone

# A verdict's code is one outcome, plus flags. Of several results, the highest outcome stands.
SKIPPED = 0
COMPARED = 1
ZERO_SIGN = 2
INF = 3
NAN = 4
UNDECIDED = 5
DOUBT = 6  # The screen cannot say; the exact judge replaces this.
OUTCOME = 7  # The mask for the above.
MISROUNDED = 8
OVER_LIMIT = 16
FLUSHED = 32

MISMATCH_OUTCOMES = {"nan": NAN, "inf": INF, "zero_sign": ZERO_SIGN}

# An exact value within this many ULP of 2^(emax+1) may be answered by infinity, or the reverse.
OVERFLOW_BAND = 16


@dataclass(frozen=True)
class Thresholds:
    """Inclusive limits. Within either tolerance an input passes, whatever `ulp` and `steps` say."""

    ulp: Fraction | None = None
    steps: int | None = None
    absolute: Fraction | None = None
    relative: Fraction | None = None  # Of the exact value, or of the least normal one if more.
    zones: tuple[Zone, ...] = ()  # If given, these decide, and the above is only their floor.
    gap_below: bool = False  # At an exact power of two, the ULP is the smaller gap.
    either_neighbour: bool = False  # Both floats around an inexact value pass.
    undefined: bool = False  # Any result passes.

    @property
    def effective_ulp(self) -> Fraction | None:
        """With tolerances alone, nothing beyond them passes."""
        tolerant = self.absolute is not None or self.relative is not None
        return Fraction(0) if tolerant and self.ulp is None and self.steps is None else self.ulp

    @property
    def follow_error(self) -> bool:
        """Whether the inputs that miss these limits are simply those with the largest errors."""
        return self.absolute is None and self.relative is None and not self.zones


@dataclass(frozen=True)
class Rules:
    """Everything beside the function and the formats that decides a verdict."""

    rounding: Rounding = "nearest"
    overflow: Overflow = "default"
    ftz: bool = False
    thresholds: Thresholds = Thresholds()
    dialect: Dialect = "c"

    @property
    def ignores_flushed_sign(self) -> bool:
        """Khronos leaves the sign of a flushed zero undefined."""
        return self.ftz and self.dialect in ("opencl", *SHADERS)

    def context(self, signature: Signature) -> Context:
        return Context(signature, self.rounding, self.overflow, self.ftz, self.dialect)


def dialect_of(profile: str | None) -> Dialect:
    return next((name for name in get_args(Dialect) if (profile or "").split("-")[0] == name), "c")
