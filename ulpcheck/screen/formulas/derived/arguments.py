"""The symbols of a definition that `sees_all`: arguments that may be zeros, infinities or NaNs."""

from fractions import Fraction
from functools import cached_property
from typing import Any

from ulpcheck.screen.formulas.derived.program import Path
from ulpcheck.screen.formulas.derived.tracing import Traced


def _comparison(relation: str, name: str) -> Any:
    def compare(self: "Argument", other: Any) -> Any:
        if isinstance(other, Argument):
            return self.path.decide(f"{self.double} {relation} {other.double}")
        if isinstance(other, int | float | Fraction) and float(other) == other:
            limit = self.path.program.constant(float(other))
            return self.path.decide(f"{self.double} {relation} {limit}")
        return getattr(Traced, name)(self, other)

    return compare


class Argument(Traced):
    """It is compared as the double that it is. Arithmetic on one that is not finite is unknown."""

    def __init__(self, path: Path, double: str) -> None:
        self.path, self.double, self.growth = path, double, {}

    @cached_property
    def factor(self) -> str:  # type: ignore[override]
        name = self.path.apply("arithmetic.of_finite", self.double)
        if self.double.startswith("abs("):
            self.path.assume(name, "<", False)
        return name

    def sign_text(self) -> str:
        return self.double

    @property
    def real(self) -> "Argument":
        return self

    def __neg__(self) -> "Argument":
        return Argument(self.path, f"(-{self.double})")

    def __abs__(self) -> "Argument":
        return (
            self if self.double.startswith("abs(") else Argument(self.path, f"abs({self.double})")
        )

    __lt__ = _comparison("<", "__lt__")
    __le__ = _comparison("<=", "__le__")
    __gt__ = _comparison(">", "__gt__")
    __ge__ = _comparison(">=", "__ge__")
    __eq__ = _comparison("==", "__eq__")
