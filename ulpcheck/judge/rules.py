"""The rules of measurement for one result whose exact value is known, in rational arithmetic.

`kernels/rules.py` is the compiled twin, which works on a screen's estimate.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache

from ulpcheck.formats import (
    F16,
    FloatFormat,
    Format,
    IntFormat,
    RecodedFormat,
    overflows,
    round_exact,
    ulp_exponent,
)
from ulpcheck.functions.model import SHADERS
from ulpcheck.judge.piecewise_limits import thresholds_for
from ulpcheck.judge.verdict import (
    COMPARED,
    FLUSHED,
    INF,
    MISROUNDED,
    NAN,
    OUTCOME,
    OVER_LIMIT,
    OVERFLOW_BAND,
    SKIPPED,
    ZERO_SIGN,
    Rules,
    Thresholds,
)

# With more subnormal arguments than this, --ftz reads all of them as zeros, or none.
MOST_FLUSHED_APART = 6


@dataclass(frozen=True)
class Ruling:
    """The verdict on one result."""

    code: int
    want: int | None = None
    error: Fraction = Fraction(0)  # (got - exact) / ULP.
    steps: int = 0
    absolute: Fraction = Fraction(0)  # |got - exact|
    relative: Fraction = Fraction(0)  # The same over |exact|; 0 if that is zero or subnormal.

    @property
    def outcome(self) -> int:
        return self.code & OUTCOME

    @property
    def badness(self) -> tuple[bool, int, int]:
        """Orders rulings on the same result by exact criteria; the least is the kindest."""
        return self.outcome > COMPARED, self.steps, self.code & OVER_LIMIT


@lru_cache(maxsize=1024)
def _power(exponent: int) -> Fraction:
    power: Fraction = Fraction(2) ** exponent
    return power


def _measured(
    excess: Fraction,
    size: Fraction,
    ulp: Fraction,
    normal: Fraction,
    want: int,
    steps: int,
    limits: Thresholds,
) -> Ruling:
    """Of got - exact and |exact|. `normal` is the least size of which a relative error is taken."""
    error, gap = excess / ulp, abs(excess)
    limit = limits.effective_ulp
    missed = (limit is not None and abs(error) > limit) or (
        limits.steps is not None and steps > limits.steps
    )
    tolerated = (limits.absolute is not None and gap <= limits.absolute) or (
        limits.relative is not None and gap <= limits.relative * max(size, normal)
    )
    flags = (MISROUNDED if steps else 0) | (OVER_LIMIT if missed and not tolerated else 0)
    relative = gap / size if size >= normal else Fraction(0)
    return Ruling(COMPARED | flags, want, error, steps, gap, relative)


def rule_integer(exact: int, got: int, fmt: IntFormat, rules: Rules) -> Ruling:
    if not fmt.lowest <= exact <= fmt.highest:
        return Ruling(SKIPPED)
    excess, one, want = fmt.value(got) - exact, Fraction(1), exact & fmt.mask
    return _measured(excess * one, abs(exact) * one, one, one, want, abs(excess), rules.thresholds)


def _wanted(exact: Fraction | float, fmt: FloatFormat, rules: Rules) -> tuple[int, bool]:
    """The correctly rounded pattern, and whether the value is too large for the format."""
    if isinstance(exact, Fraction):
        want = round_exact(fmt, exact, rules.rounding, rules.overflow)
        return want, fmt.magnitude(want) >= fmt.max_bits and overflows(fmt, exact, rules.rounding)
    sign = fmt.sign_bit if math.copysign(1, exact) < 0 else 0
    if exact == 0:
        return sign, False
    return sign | (fmt.max_bits if rules.overflow == "saturate" else fmt.overflow_bits), True


def has_wide_band(fmt: FloatFormat) -> bool:
    """Below f16's precision, OVERFLOW_BAND would cover much of the top binade, or all of it."""
    return fmt.precision >= F16.precision


def _in_overflow_band(exact: Fraction | float, got: int, fmt: FloatFormat) -> bool:
    size, top = max(exact, -exact), 2 << fmt.emax
    ulp = Fraction(2) ** (fmt.emax - fmt.fraction_bits)
    reached = size >= top - OVERFLOW_BAND * ulp if has_wide_band(fmt) else size > top - ulp
    return (exact < 0) == bool(got & fmt.sign_bit) and reached and size < top


def rule_float(
    exact: Fraction | float, got: int, fmt: FloatFormat, rules: Rules, unit: int | None = None
) -> Ruling:
    """A float `exact` is NaN, infinite or zero. `unit` overrides log2 of the ULP."""
    if isinstance(fmt, RecodedFormat):
        return rule_recoded(exact, got, fmt, rules, unit)
    ruling = _rule_strictly(exact, got, fmt, rules, unit)
    if not is_excused(ruling, exact, got, fmt, rules):
        return ruling
    code = ruling.code & ~OVER_LIMIT if ruling.outcome == COMPARED else COMPARED
    return replace(ruling, code=code)


def is_excused(
    ruling: Ruling, exact: Fraction | float, got: int, fmt: FloatFormat, rules: Rules
) -> bool:
    """Whether a profile's source allows this result, though C might not."""
    is_shader = rules.dialect in SHADERS
    if ruling.outcome == ZERO_SIGN:
        return is_shader or (rules.ignores_flushed_sign and exact != 0)
    if not is_shader:
        return False
    if rules.thresholds.undefined or (isinstance(exact, float) and not math.isfinite(exact)):
        return True
    value = Fraction(exact)
    allowance = (rules.thresholds.ulp or 0) * Fraction(2) ** ulp_exponent(fmt, value)
    # Where a result may overflow, WGSL allows any. Vulkan allows infinity, and the largest value.
    at_the_end = fmt.magnitude(got) in (fmt.max_bits, fmt.overflow_bits)
    at_the_end = at_the_end and bool(got & fmt.sign_bit) == (value < 0)
    return abs(value) + allowance > fmt.largest and (at_the_end or rules.dialect == "wgsl")


def twin_rules(fmt: RecodedFormat, rules: Rules) -> Rules:
    """The rules as they apply to a format's plain twin."""
    overflow = "saturate" if fmt.saturates else rules.overflow
    return replace(rules, overflow=overflow, ftz=rules.ftz and fmt.min_normal_bits > 0)


def rule_recoded(
    exact: Fraction | float, got: int, fmt: RecodedFormat, rules: Rules, unit: int | None
) -> Ruling:
    """The table of docs/formats.md, and then the usual rules, in the format's plain twin."""
    lowest, highest = fmt.clamps
    if (exact != exact and not fmt.has_nan) or exact <= 0 < lowest:
        return Ruling(SKIPPED)
    if exact < lowest or exact > highest:
        exact = Fraction(lowest if exact < lowest else highest)
    plain = fmt.to_plain(got)
    if (
        not plain
        and not fmt.has_negative_zero
        and math.copysign(1, (exact > 0) - (exact < 0) or exact) < 0
    ):
        plain = fmt.twin.sign_bit
    ruling = rule_float(exact, plain, fmt.twin, twin_rules(fmt, rules), unit)
    want = fmt.from_plain(ruling.want)
    return replace(ruling, want=want) if fmt.is_pattern(got) else Ruling(NAN, want)


def _rule_strictly(
    exact: Fraction | float, got: int, fmt: FloatFormat, rules: Rules, unit: int | None
) -> Ruling:
    if isinstance(exact, float) and math.isnan(exact):
        return Ruling(COMPARED if fmt.is_nan(got) else NAN, fmt.nan_bits)
    want, too_large = _wanted(exact, fmt, rules)
    if too_large and (got == want or (fmt.is_nan(got) and fmt.is_nan(want))):
        return Ruling(COMPARED, want)
    if too_large and (rules.overflow == "saturate" or not fmt.has_infinity):
        return Ruling(NAN if fmt.has_infinity and fmt.is_nan(got) else INF, want)
    if fmt.is_nan(got):
        return Ruling(NAN, want)
    if not (fmt.is_finite(got) and fmt.is_finite(want)) and not _in_overflow_band(exact, got, fmt):
        return Ruling(INF, want)

    value, normal = (
        exact if isinstance(exact, Fraction) else Fraction(exact),
        Fraction(fmt.least_normal),
    )
    if got != want and not fmt.magnitude(got):
        if not fmt.magnitude(want):
            return Ruling(ZERO_SIGN, want)
        if rules.ftz and abs(value) < normal:
            return Ruling(COMPARED | FLUSHED, want)
    significand, exponent = fmt.split(got)
    got_value = (-significand if got & fmt.sign_bit else significand) * _power(exponent)
    ulp = _power(ulp_exponent(fmt, value) if unit is None else unit)
    steps = abs(fmt.ordinal(got) - fmt.ordinal(want))
    limits = thresholds_for(rules.thresholds, value, got, want, fmt)
    return _measured(got_value - value, abs(value), ulp, normal, want, steps, limits)


def flushed_readings(
    args: Sequence[int], formats: Sequence[Format], rules: Rules
) -> Iterator[list[int]]:
    """The arguments with each subset of the subnormal ones read as zeros, the whole set first."""
    signs = {
        place: bits & fmt.sign_bit * fmt.has_negative_zero
        for place, (bits, fmt) in enumerate(zip(args, formats, strict=True))
        if isinstance(fmt, FloatFormat) and fmt.is_subnormal(bits)
    }
    every = (1 << len(signs)) - 1
    for subset in range(every, 0, -1) if len(signs) <= MOST_FLUSHED_APART else [every]:
        zeros = {place: signs[place] for n, place in enumerate(signs) if subset >> n & 1}
        yield [zeros.get(place, bits) for place, bits in enumerate(args)]
        if rules.ignores_flushed_sign and any(zeros.values()):
            yield [0 if place in zeros else bits for place, bits in enumerate(args)]
