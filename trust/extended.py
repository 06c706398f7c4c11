"""f80 and f128: do both judges give MPFR's result, and its error for a result a few steps off?

Patterns are read and written here afresh, and values are MPFR's.
"""

import math

import gmpy2 as mp
import numpy as np

from tests.functions.mpfr_judge import MODES
from trust import truth
from trust.measure import binade
from ulpcheck.formats import IntFormat
from ulpcheck.inputs.sampled import Sampled
from ulpcheck.judge import verdict as codes
from ulpcheck.judge.extended import ExtendedJudge
from ulpcheck.judge.verdict import Rules, Thresholds

_BITS = 300
# Their judges stop at 2,600 bits, which at a tiny argument cannot tell the side of a float.
_BY_FLINT = ("polygamma", "riemann_zeta", "zeta", "gammainc", "betainc")
_TINY = mp.exp2(-1100)
_OFFSETS = (0, 0, 0, 1, -1, 2, -5, 1 << 40)


def value_of(bits, fmt):
    """Zeros, infinities and NaNs are floats."""
    if not fmt.is_extended or not 0 < fmt.magnitude(bits) <= fmt.plain.max_bits:
        return fmt.value(bits)
    field, significand = divmod(bits % (1 << fmt.width - 1), 1 << fmt.width - 16)
    significand |= bool(field) << fmt.precision - 1
    with mp.context(precision=fmt.precision):
        size = significand * mp.exp2(max(field, 1) - 16383 - fmt.precision + 1)
        return -size if bits >> fmt.width - 1 else size


def pattern_of(y, fmt, rounding):
    """An answer of `truth`, rounded by MPFR."""
    if isinstance(fmt, IntFormat):
        return (abs(y) % 8 * (1, -1)[y < 0] if isinstance(y, truth.Residue) else y) & fmt.mask
    limits = {"emin": fmt.emin - fmt.precision + 2, "emax": fmt.emax + 1, "subnormalize": True}
    with mp.context(precision=fmt.precision, round=MODES[rounding], **limits):
        rounded = mp.mpfr(y)
    if mp.is_nan(rounded):
        return fmt.nan_bits
    if mp.is_finite(rounded):
        size = abs(mp.mpq(rounded))
        exponent = binade(size, fmt)
        significand = int(size * mp.mpq(2) ** (fmt.precision - 1 - exponent))
        field = exponent + 16383 if significand >> fmt.precision - 1 else 0
    else:
        significand, field = 1 << fmt.precision - 1, 0x7FFF
    top = mp.is_signed(rounded) << 15 | field
    return top << fmt.width - 16 | significand % (1 << fmt.width - 16)


def _planted(answers, fmt, rounding, offset):
    """A result, and its error in ULP: None where that is not simply its distance."""
    if not answers:
        return 0, 0, None
    y = answers[0]
    want = pattern_of(y, fmt, rounding)
    if isinstance(fmt, IntFormat) or isinstance(y, float) or len(answers) > 1:
        return want, 0, None
    if not 1 << 41 < fmt.magnitude(want) < fmt.plain.max_bits - (1 << 41):
        return want, 0, None
    got = fmt.from_key(fmt.key(want) + offset)
    ulp = mp.mpq(2) ** (binade(mp.mpq(y), fmt) - fmt.precision + 1)
    if abs(y) == ulp * 2 ** (fmt.precision - 1):  # The truth may have lost which binade it is in.
        return got, abs(offset), None
    return got, abs(offset), abs(mp.mpq(value_of(got, fmt)) - y) / ulp


def check_extended(subject, rows, rounding):
    signature, name = subject.signature, subject.function.name
    rules = Rules(rounding, thresholds=Thresholds(steps=1))
    judge, cases = ExtendedJudge(subject.function, signature, rules, subject.backend), []
    for row in rows:
        args = list(map(value_of, row, signature.args))
        if name in _BY_FLINT and rounding != "nearest" and any(0 < abs(x) < _TINY for x in args):
            continue
        with mp.context(precision=113):
            truths = truth.true_results(name, signature, args, rounding, _BITS)
        if truths is not None and None not in truths:  # Else no judge knows the value.
            offset = _OFFSETS[subject.random.integers(len(_OFFSETS))]
            pairs = zip(truths, signature.results, strict=True)
            cases.append((row, [_planted(*pair, rounding, offset) for pair in pairs]))
    args = [fmt.pack(row[n] for row, _ in cases) for n, fmt in enumerate(signature.args)]
    got = [fmt.pack(own[n][0] for _, own in cases) for n, fmt in enumerate(signature.results)]
    verdicts = judge.verdicts(args, got)
    for lane, (row, planted) in enumerate(cases):
        results, steps, errors = zip(*planted, strict=True)
        exact = judge.exact.judge(row, results)
        flags = codes.MISROUNDED * (max(steps) > 0) | codes.OVER_LIMIT * (max(steps) > 1)
        said = {
            "verdicts on f80 and f128": (verdicts.codes[lane], verdicts.errors[lane]),
            "the same, by the exact judge alone": (exact.headline.code, exact.headline.error),
        }
        for kind, (code, error) in said.items():
            subject.findings.counts[kind] += 1
            is_close = subject.function.is_complex or None in errors
            is_close = is_close or math.isclose(abs(error), max(errors), abs_tol=2**-50)
            if code != codes.SKIPPED and not (code == codes.COMPARED | flags and is_close):
                shown = f"{list(map(hex, results))}, {steps} steps off, rounding {rounding}"
                subject.fault(row, f"{kind}: code {code}, error {float(error)} for {shown}")
        if not exact.mpmath_agrees():
            subject.fault(row, "mpmath does not bear the ball out")


def _rows(formats, columns):
    return list(zip(*(f.unpack(c) for f, c in zip(formats, columns, strict=True)), strict=True))


def drawn_rows(subject, count):
    """A sample's first draws, without the search for its edge values."""
    flags = {"edges": (), "draws": count, "seed": subject.seed, "linear": False}
    sample = Sampled(
        signature=subject.signature,
        ranges=subject.key_ranges,
        sampler=subject.function.sampler,
        **flags,
    )
    return _rows(subject.signature.args, sample.draw(np.arange(count, dtype=np.uint64)))


def examine(subject, count):
    """This many of a sample's edge values and draws, in each rounding mode."""
    inputs = subject.inputs(2 * count)
    rows = _rows(subject.signature.args, inputs.block(0, inputs.count))
    for rounding in MODES:
        chosen = subject.random.permutation(len(rows))[:count].tolist()
        check_extended(subject, [rows[index] for index in chosen], rounding)
