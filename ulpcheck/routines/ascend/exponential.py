"""Exponentials and logarithms: thin layers over the exp, log and pow instructions."""

from ulpcheck.language import f32, routine
from ulpcheck.routines import hw
from ulpcheck.routines.ascend.common import SMALLEST_NORMAL, TWO

TEN = f32(10.0)
SUBNORMAL_LIFT = f32(23.0)  # e^23 times any subnormal is normal.


@routine(function="exp")
def expf(x: f32) -> f32:
    """The exp instruction.

    Exhaustive: max error at most 0.5 ULP. Witness: 0.5 at (-14.56709).
    """
    return hw.exp(x)


@routine(function="pow")
def powf(x: f32, y: f32) -> f32:
    """The power instruction.

    Sampled: max error at least 0.5 ULP. Witness: 0.5 at (2.646978e-23, 2).
    """
    return hw.pow(x, y)


@routine(function="exp2")
def exp2f(x: f32) -> f32:
    """The power instruction, with base 2.

    Exhaustive: max error at most 0.5001 ULP. Witness: 0.5001 at (0.0029695758).
    """
    return hw.pow(TWO, x)


@routine(function="exp10")
def exp10f(x: f32) -> f32:
    """The power instruction, with base 10.

    Exhaustive: max error at most 0.5 ULP. Witness: 0.5 at (-0.0015012729).
    """
    return hw.pow(TEN, x)


@routine(function="expm1")
def expm1f(x: f32) -> f32:
    """The rounded e^x, minus 1.

    Defect: the difference cancels near 0, so a tiny x gives +0, and so does -0.

    Exhaustive: max error at most 1.678e+7 ULP, mismatches aside.
    Witness: 1.678e+7 at (-2.3509887e-38).
    """
    return expf(x) - 1.0


@routine(function="log")
def logf(x: f32) -> f32:
    """The log instruction. A subnormal is first multiplied by e^23.

    Exhaustive: max error at most 0.5129 ULP. Witness: 0.5129 at (6.63275e-40).
    """
    if x > 0.0 and x < SMALLEST_NORMAL:
        return hw.log(expf(SUBNORMAL_LIFT) * x) - SUBNORMAL_LIFT
    return hw.log(x)


@routine(function="log2")
def log2f(x: f32) -> f32:
    """ln x / ln 2.

    Defect: both logarithms are rounded, so some powers of two, such as 8192, give no integer.

    Exhaustive: max error at most 1.282 ULP. Witness: 1.282 at (1.1169684e-38).
    """
    return hw.divide(logf(x), hw.log(TWO))


@routine(function="log10")
def log10f(x: f32) -> f32:
    """ln x / ln 10, with both logarithms rounded.

    Exhaustive: max error at most 1.602 ULP. Witness: 1.602 at (1.0297331e-32).
    """
    return hw.divide(logf(x), hw.log(TEN))


@routine(function="log1p")
def log1pf(x: f32) -> f32:
    """The logarithm of the rounded 1 + x.

    Defect: the sum drops the low bits of a small x, so a tiny x gives +0, and so does -0.

    Exhaustive: max error at most 1.678e+7 ULP, mismatches aside.
    Witness: 1.678e+7 at (2.3509887e-38).
    """
    return logf(1.0 + x)
