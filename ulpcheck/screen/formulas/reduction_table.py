"""The constants of `periodic_wide.reduce` as a table, for formulas that are given no binade's."""

from functools import cache

from ulpcheck.language import bits, f64, helper, i64, table
from ulpcheck.screen.formulas.model import Kernel
from ulpcheck.screen.formulas.periodic_wide import wide_constants

FIRST_EXPONENT = -6


@cache
def constants_finder() -> Kernel:
    """Made when it is first needed, since the table takes some time."""
    rows = map(wide_constants, range(FIRST_EXPONENT, 1024))
    first, second, third, fourth = (table(f64, column) for column in zip(*rows, strict=True))

    @helper
    def constants_of(x: f64) -> tuple[f64, f64, f64, f64]:
        """For a finite x of at least 2^FIRST_EXPONENT in size."""
        at = i64(bits(abs(x)) >> 52) - (1023 + FIRST_EXPONENT)
        return first[at], second[at], third[at], fourth[at]

    return constants_of
