"""The rules of docs/what-is-measured.md once more, on values, with MPFR doing the rounding.

This shares only the names of the verdicts with the product.
"""

import math
from functools import cache
from typing import NamedTuple

import gmpy2 as mp

from tests.functions.mpfr_judge import MODES
from trust.truth import Residue
from ulpcheck.formats import IntFormat
from ulpcheck.judge import verdict as codes


class Verdict(NamedTuple):
    outcome: int
    flags: int = 0
    error: object = 0  # Its size, as an mpq.
    steps: int = 0

    @property
    def code(self):
        return self.outcome | self.flags

    @property
    def badness(self):
        return self.outcome > codes.COMPARED, self.steps, self.flags & codes.OVER_LIMIT


@cache
def _context(fmt, rounding):
    """With no limit on the exponent above, so that overflow shows as a value past the largest."""
    least = fmt.emin - fmt.precision + 2
    return mp.context(precision=fmt.precision, round=MODES[rounding], emin=least, subnormalize=True)


@cache
def _largest(fmt):
    return fmt.value(fmt.max_bits)


@cache
def _power(exponent):
    return mp.mpq(2) ** exponent


def _negative(value):
    return math.copysign(1, value) < 0 if isinstance(value, float) else value < 0


def wanted(y, fmt, rules):
    """The correctly rounded value, and whether y overflows."""
    rounded = y if isinstance(y, float) else mp.mpfr(y, 0, _context(fmt, rules.rounding))
    if not abs(rounded) > _largest(fmt):
        return float(rounded), False
    inward = rules.rounding in ("zero", "up" if y < 0 else "down") and not isinstance(y, float)
    size = _largest(fmt) if inward or rules.overflow == "saturate" else math.inf
    size = size if fmt.has_infinity or size < math.inf else math.nan
    return (-size if y < 0 else size), True


def binade(y, fmt):
    if not y:
        return fmt.emin
    exponent = y.numerator.bit_length() - y.denominator.bit_length()
    exponent = min(max(exponent, fmt.emin), fmt.emax + 1)
    return min(max(exponent - (abs(y) < _power(exponent)), fmt.emin), fmt.emax)


def _place(value, fmt):
    """How many floats from zero a float is."""
    if math.isinf(value):
        return _place(math.copysign(_largest(fmt), value), fmt) + (1 if value > 0 else -1)
    exponent = max(math.frexp(value)[1] - 1, fmt.emin) if value else fmt.emin
    units = int(math.ldexp(abs(value), fmt.precision - 1 - exponent))
    count = units + (exponent - fmt.emin) * 2 ** (fmt.precision - 1)
    return -count if value < 0 else count


def _compared(gap, ulp, steps, limits, size):
    """`size` is what a relative tolerance is taken of."""
    error = gap / ulp
    held = [
        size <= limit
        for size, limit in ((error, limits.ulp), (steps, limits.steps))
        if limit is not None
    ]
    tolerated = [
        gap <= tolerance * unit
        for tolerance, unit in ((limits.absolute, 1), (limits.relative, size))
        if tolerance is not None
    ]
    passes = any(tolerated) or (all(held) and bool(held or not tolerated))
    flags = (codes.MISROUNDED if steps else 0) | (0 if passes else codes.OVER_LIMIT)
    return Verdict(codes.COMPARED, flags, error, steps)


def _integer_verdict(y, g, fmt, rules):
    if isinstance(y, Residue):
        right = abs(g) % 8 == abs(y) % 8 and g * y >= 0
        y = g if right else abs(y) % 8 * (-1 if y < 0 else 1)
    if not fmt.lowest <= y <= fmt.highest:
        return Verdict(codes.SKIPPED)
    return _compared(mp.mpq(abs(g - y)), 1, abs(g - y), rules.thresholds, max(abs(y), 1))


def _float_verdict(y, g, fmt, rules, exponent):
    if y != y:
        return Verdict(codes.COMPARED if g != g else codes.NAN)
    want, overflows = wanted(y, fmt, rules)
    if overflows and (g == want or (g != g and want != want)):
        return Verdict(codes.COMPARED)
    if overflows and not fmt.has_infinity:
        return Verdict(codes.INF)
    if g != g:
        return Verdict(codes.NAN)
    if overflows and rules.overflow == "saturate":
        return Verdict(codes.INF)
    top = _power(fmt.emax + 1)
    if math.isinf(g) or math.isinf(want):
        close = abs(y) < top and top - abs(y) <= 16 * top / 2**fmt.precision
        if fmt.precision < 11:
            close = _largest(fmt) < abs(y) < top
        if not (close and _negative(y) == _negative(g)):
            return Verdict(codes.INF)
    if g == want == 0 and _negative(g) != _negative(want):
        return Verdict(codes.ZERO_SIGN)
    if rules.ftz and g == 0 != want and abs(y) < _power(fmt.emin):
        return Verdict(codes.COMPARED, codes.FLUSHED)
    y = mp.mpq(y)
    gap = abs((mp.mpq(g) if math.isfinite(g) else top if g > 0 else -top) - y)
    ulp = _power((binade(y, fmt) if exponent is None else exponent) - fmt.precision + 1)
    steps = abs(_place(g, fmt) - _place(want, fmt))
    return _compared(gap, ulp, steps, rules.thresholds, max(abs(y), _power(fmt.emin)))


def _part_verdict(answers, g, fmt, rules, exponent):
    if not answers:
        return Verdict(codes.SKIPPED)
    if isinstance(fmt, IntFormat):
        verdicts = [_integer_verdict(y, g, fmt, rules) for y in answers]
    else:
        verdicts = [_float_verdict(y, g, fmt, rules, exponent) for y in answers]
    return min(verdicts, key=lambda verdict: verdict.badness)


def verdict(truths, got, formats, rules, is_complex=False):
    """The headline verdict on the values `got`, given `true_results`."""
    exponent = None
    if is_complex and all(truths):  # Otherwise the input is skipped.
        sizes = [abs(answers[0]) for answers in truths if not isinstance(answers[0], float)]
        exponent = binade(max(sizes, default=0), formats[0])
    parts = [
        _part_verdict(*result, rules, exponent) for result in zip(truths, got, formats, strict=True)
    ]
    if len(parts) == 1:
        return parts[0]
    outcome, flags = max(part.outcome for part in parts), 0
    for part in parts:
        flags |= part.flags
    if outcome != codes.COMPARED:
        return Verdict(outcome, flags & ~codes.MISROUNDED)
    return Verdict(outcome, flags, max(p.error for p in parts), max(p.steps for p in parts))
