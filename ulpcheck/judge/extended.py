"""Judging arrays of f80 and f128: by one ball and a short rule in integers, or else exactly.

The short rule takes the ordinary cases of `rules.py`, and only where no value in the ball could
get another verdict.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from flint import arb

from ulpcheck.balls.working import evaluation
from ulpcheck.formats import Bits, FloatFormat, Signature, floor_log2, round_exact
from ulpcheck.functions import Definition, Function
from ulpcheck.judge.arrays import Judge
from ulpcheck.judge.exact import Judgement
from ulpcheck.judge.kernels.sizes import ranks_of
from ulpcheck.judge.kernels.verdicts import ABSOLUTE, RELATIVE
from ulpcheck.judge.verdict import (
    COMPARED,
    DOUBT,
    MISROUNDED,
    OVER_LIMIT,
    OVERFLOW_BAND,
    Rules,
    Thresholds,
)
from ulpcheck.screen.direct import direct_formula
from ulpcheck.screen.values import BATCH, STRIDE

# A value is counted in units of 2^-_GUARD ULP. Its ball's radius is under 1 of them, and so is
# what truncation drops, so the true value is well within _MARGIN.
_GUARD, _MARGIN = 64, 4
_ULP, _HALF = 1 << _GUARD, 1 << _GUARD - 1
_SPARE_BITS = 32  # For what a formula loses: exp(y log x) loses 16.
_FURTHEST = 900  # Binades from a value to a result. Beyond that, the error may fit no double.

# The code, the error in ULP, the steps, the relative error, and log2 of the ULP.
_Verdict: TypeAlias = tuple[int, float, int, float, int]
_RIGHT: _Verdict = (COMPARED, 0.0, 0, 0.0, 0)
_IN_DOUBT: _Verdict = (DOUBT, 0.0, 0, 0.0, 0)


def has_short_rule(definitions: Sequence[Definition], signature: Signature, rules: Rules) -> bool:
    formats = (*signature.args, *signature.results)
    is_plain = not (rules.ftz or rules.thresholds.zones) and rules.dialect == "c"
    return (
        is_plain and all(f.is_extended for f in formats) and all(map(direct_formula, definitions))
    )


def _rows_of_balls(columns: list[list[int]], formats: Sequence[FloatFormat]) -> list[Any]:
    """The arguments of each input, exactly; None if one is a zero, an infinity or a NaN."""
    balls, special = [], []
    for patterns, fmt in zip(columns, formats, strict=False):
        plain = fmt.plain
        own: list[Any] = []
        sign_bit, largest, places = plain.sign_bit, plain.max_bits, plain.fraction_bits
        magnitude, least = sign_bit - 1, plain.emin - places
        for bits in map(fmt.to_plain, patterns):
            size = bits & magnitude
            if not 0 < size <= largest:
                special.append(len(own))
            binade = (size >> places or 1) - 1
            significand = size - (binade << places)
            own.append(arb((significand if bits == size else -significand, binade + least)))
        balls.append(own)
    rows: list[Any] = list(zip(*balls, strict=True))
    for lane in special:
        rows[lane] = None
    return rows


def _limits_rule(rules: Rules, fmt: FloatFormat) -> Callable[[int, int, int, int], int]:
    """From a gap, its steps, the value's size and log2 of the ULP: 0, OVER_LIMIT or DOUBT."""
    limits = rules.thresholds
    ulp = math.inf if limits.effective_ulp is None else int(limits.effective_ulp * _ULP)
    most_steps = math.inf if limits.steps is None else limits.steps
    relative, absolute = limits.relative or Fraction(0), limits.absolute
    absolute_bits = floor_log2(absolute) + _GUARD if absolute else -math.inf
    normal = _ULP << fmt.fraction_bits

    def rule(gap: int, steps: int, size: int, unit: int) -> int:
        most = gap + _MARGIN
        if (most <= ulp and steps <= most_steps) or most.bit_length() + unit <= absolute_bits:
            return 0
        if limits.follow_error:
            return OVER_LIMIT if gap - _MARGIN > ulp or steps > most_steps else DOUBT
        allowed = relative.numerator * max(size - _MARGIN, normal)
        return 0 if most * relative.denominator <= allowed else DOUBT

    return rule


def _short_rule(fmt: FloatFormat, rules: Rules) -> Callable[[Any, int], _Verdict]:
    """From a ball around the exact value, and a result in the plain layout, to the verdict."""
    plain, limits_rule = fmt.plain, _limits_rule(rules, fmt)
    sign_bit, places, emin, emax = plain.sign_bit, plain.fraction_bits, plain.emin, plain.emax
    accuracy, normal = plain.precision + _GUARD + 1, _ULP << places
    below_band = plain.max_bits - 2 * OVERFLOW_BAND
    is_nearest, has_limits = rules.rounding == "nearest", rules.thresholds != Thresholds()
    away = {0: rules.rounding == "up", sign_bit: rules.rounding == "down"}
    overflowed = {
        sign: round_exact(plain, Fraction(side << emax + 2), rules.rounding, rules.overflow)
        for sign, side in ((0, 1), (sign_bit, -1))
    }

    def rule(ball: Any, got: int) -> _Verdict:
        if ball.rel_accuracy_bits() < accuracy or not ball.is_finite():
            return _IN_DOUBT
        significand, exponent = ball.mid().man_exp()
        significand, exponent = int(significand), int(exponent)
        sign = sign_bit if significand < 0 else 0
        top = exponent + significand.bit_length() - 1
        if not significand or got & sign_bit != sign:
            return _IN_DOUBT
        if top > emax:
            return _RIGHT if top > emax + 1 and got == overflowed[sign] else _IN_DOUBT
        binade = top - emin if top > emin else 0
        unit = binade + emin - places
        shift = exponent - unit + _GUARD
        size = abs(significand) << shift if shift >= 0 else abs(significand) >> -shift
        rest, got = size & _ULP - 1, got ^ sign
        want = (binade << places) + (size >> _GUARD) + (rest > _HALF if is_nearest else away[sign])
        if want > below_band or got > below_band or abs(rest - _HALF) < _MARGIN:
            return _IN_DOUBT
        # Beside a float, the ball tells neither the side nor, at a power of two, the ULP.
        if not _MARGIN < rest < _ULP - _MARGIN and not (is_nearest and got == want):
            return _IN_DOUBT
        own = (got >> places or 1) - 1
        if not -_GUARD <= own - binade <= _FURTHEST or (not got and want):
            return _IN_DOUBT
        gap = (got - (own << places) << _GUARD + own - binade) - size
        steps = abs(got - want)
        over = limits_rule(abs(gap), steps, size, unit) if has_limits else 0
        if over == DOUBT:
            return _IN_DOUBT
        code = COMPARED | over | (MISROUNDED if steps else 0)
        relative = abs(gap) / size if size >= normal else 0.0
        return code, (-gap if sign else gap) / _ULP, steps, relative, unit

    return rule


class ExtendedJudge(Judge):
    """Its patterns and its steps are Python's ints, in arrays of objects."""

    def __init__(
        self, function: Function, signature: Signature, rules: Rules, backend: str
    ) -> None:
        super().__init__(function, signature, rules, None, backend)
        self.screened = has_short_rule(self.exact.definitions, signature, rules)
        self.values = np.zeros(self.values.shape, object)
        for channel in self.channels:
            channel.steps = np.zeros(STRIDE, object)

    def _load(self, columns: Sequence[Bits]) -> Iterator[tuple[int, int]]:
        formats = (*self.signature.args, *self.signature.results)
        for start in range(0, len(columns[0]), BATCH):
            size = min(BATCH, len(columns[0]) - start)
            for row, column, fmt in zip(self.values, columns, formats, strict=True):
                row[:size] = fmt.unpack(column[start : start + size])
            yield start, size

    def _confirm(self, lane: int) -> Judgement:
        column, arity = self.values[:, lane].tolist(), len(self.signature.args)
        return self.exact.judge(column[:arity], column[arity:])

    def _screen(self, size: int) -> bool:
        formats: Any = (*self.signature.args, *self.signature.results)
        columns, arity = self.values[:, :size].tolist(), len(self.signature.args)
        with evaluation(max(fmt.precision for fmt in formats) + _GUARD + _SPARE_BITS):
            rows = _rows_of_balls(columns[:arity], formats)
            results = zip(self.exact.definitions, columns[arity:], formats[arity:], strict=True)
            self._fill([list(self._judge_result(rows, *result)) for result in results])
        return bool((self.channels[0].codes[:size] == DOUBT).any())

    def _judge_result(
        self, rows: list[Any], definition: Definition, results: list[int], fmt: FloatFormat
    ) -> Iterator[_Verdict]:
        formula, rule = direct_formula(definition), _short_rule(fmt, self.rules)
        assert formula is not None
        low, high = map(arb, definition.domain)
        is_bounded, to_plain = low.is_finite() or high.is_finite(), fmt.to_plain
        for args, got in zip(rows, results, strict=True):
            if not args:
                yield _IN_DOUBT
            elif is_bounded and not low <= args[0] <= high:
                yield _RIGHT if fmt.is_pattern(got) and fmt.is_nan(got) else _IN_DOUBT
            else:
                yield rule(formula(*args), to_plain(got))

    def _fill(self, parts: list[list[_Verdict]]) -> None:
        """Each result's channel, and the headline, which has the worst of them."""
        size = len(parts[0])
        codes, errors, steps, relative, units = (
            np.array(field, kind)
            for field, kind in zip(
                zip(*(zip(*part, strict=True) for part in parts), strict=True),
                (np.int64, np.float64, object, np.float64, np.int64),
                strict=True,
            )
        )
        for channel, *own in zip(self.channels[1:], codes, errors, steps, strict=False):
            channel.codes[:size], channel.errors[:size], channel.steps[:size] = own
        headline, in_doubt = self.channels[0], (codes == DOUBT).any(axis=0)
        headline.codes[:size] = np.where(in_doubt, DOUBT, np.bitwise_or.reduce(codes))
        headline.errors[:size] = errors[abs(errors).argmax(axis=0), np.arange(size)]
        headline.steps[:size] = steps.max(axis=0)
        headline.rows[ABSOLUTE, :size] = ranks_of(abs(errors), units).max(axis=0)
        headline.rows[RELATIVE, :size] = ranks_of(relative, 0).max(axis=0)
