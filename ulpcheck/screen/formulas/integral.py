"""Formulas that round to a whole number. All are exact."""

from ulpcheck.formats import IntFormat
from ulpcheck.language import (
    ceil,
    copysign,
    f64,
    floor,
    fma,
    helper,
    i64,
    isinf,
    rint,
    round_away,
    trunc,
    u64,
)
from ulpcheck.screen.estimates import small_whole
from ulpcheck.screen.formulas.estimate import (
    ASK_MPMATH,
    KNOWN,
    UNDEFINED,
    Estimate,
    Status,
    exactly,
    unknown,
)
from ulpcheck.screen.formulas.model import Formulas, Kernel, Tiers, in_tiers

_DIRECTIONS: dict[str, Kernel] = {
    "nearest": rint,
    "up": ceil,
    "down": floor,
    "zero": trunc,
    "away": round_away,
}


def _as_float(direction: str) -> Tiers:
    to_whole = _DIRECTIONS[direction]

    @helper
    def whole_number(x: f64) -> Estimate:
        return exactly(to_whole(x))

    return in_tiers(whole_number)


def _as_integer(direction: str, fmt: IntFormat, saturates: bool = False) -> Tiers:
    to_whole = _DIRECTIONS[direction]
    lowest, past_highest = float(fmt.lowest), float(fmt.highest + 1)

    @helper
    def whole_integer(x: f64) -> tuple[i64, Status]:
        whole = to_whole(x)
        if saturates and (whole < lowest or whole >= past_highest):
            return i64(fmt.lowest) if whole < 0 else i64(u64(fmt.highest)), KNOWN
        status = KNOWN if whole < 2.0**63 else ASK_MPMATH
        # In halves, as AVX2 cannot convert a vector. Out of range, the value is not read.
        upper = floor(whole * 2.0**-32)
        value = (small_whole(upper) << 32) + small_whole(fma(upper, -(2.0**32), whole))
        return value, status if whole >= lowest and whole < past_highest else UNDEFINED

    return in_tiers(whole_integer)


@helper
def nearest_unless_tied(x: f64) -> Estimate:
    return unknown() if abs(x - trunc(x)) == 0.5 else exactly(rint(x))


@helper
def fraction_part(x: f64) -> Estimate:
    return exactly(copysign(f64(0.0) if isinf(x) else x - trunc(x), x))


FORMULAS: Formulas = {
    "whole float": _as_float,
    "whole float, tie either way": in_tiers(nearest_unless_tied),
    "whole integer": _as_integer,
    "modf fraction": in_tiers(fraction_part),
}
