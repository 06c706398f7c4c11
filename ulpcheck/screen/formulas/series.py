"""Power series whose first terms are summed in pairs of doubles, and the rest in doubles."""

from collections.abc import Sequence
from fractions import Fraction
from typing import TypeAlias

from ulpcheck.language import f64, fma, helper, horner, table
from ulpcheck.screen.formulas import doubledouble as dd
from ulpcheck.screen.formulas.doubledouble import Pair

Series: TypeAlias = tuple[tuple[Pair, ...], tuple[f64, ...]]


def in_doubles(coefficients: Sequence[Fraction]) -> tuple[f64, ...]:
    """From coefficients with the constant term first, a table for `horner`."""
    return table(f64, map(float, reversed(coefficients)))


def in_pairs(coefficients: Sequence[Fraction], count: int) -> Series:
    """The same for `evaluate`, with the first `count` held as pairs."""
    return tuple(map(dd.pair, reversed(coefficients[:count]))), in_doubles(coefficients[count:])


@helper
def evaluate(x: Pair, series: Series) -> Pair:
    """Within 2^-100 of the sum, plus 2^-51 of the part in doubles.

    Each term must be under half of the one before.
    """
    head, tail = series
    total = horner(x[0], tail), f64(0.0)
    for coefficient in head:
        total = dd.horner_step(total, x[0], (coefficient[0], fma(total[0], x[1], coefficient[1])))
    return dd.fast_two_sum(total[0], total[1])
