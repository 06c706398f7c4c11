"""What the definitions of exactly computable functions share."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from ulpcheck.formats import FloatFormat, IntFormat, SignallingNaN, Signature, floats
from ulpcheck.functions.model import SKIP, Answer, Definition, Either, Mpf


def exact_definition(answer: Callable[..., Answer], *key: Any) -> Definition:
    """A result that `answer` gives outright for any input."""

    def value(*args: Mpf) -> Answer:
        return answer(*(arg if isinstance(arg, int) else float(arg) for arg in args))

    return Definition(value, answer, key=key)


def is_ordinary(*values: float) -> bool:
    """Whether all are finite and nonzero."""
    return all(value != 0 and floats.isfinite(value) for value in values)


def is_negative(value: float) -> bool:
    """The sign bit, which zeros and NaNs have too."""
    return bool(floats.copysign(1.0, value) < 0)


def despite_nan(answer: float, *args: float) -> Answer:
    """An answer that ignores a quiet NaN. C lets a signalling one give NaN as well."""
    signals = any(isinstance(arg, SignallingNaN) for arg in args)
    return Either((answer, math.nan)) if signals else answer


def if_it_fits(value: int, fmt: IntFormat) -> Answer:
    return value if fmt.lowest <= value <= fmt.highest else SKIP


def to_fraction(value: Mpf) -> Fraction:
    """A finite argument of a definition, as an mpf or a ball. It is exact in any format."""
    if not hasattr(value, "_mpf_"):
        return Fraction(value.fraction() if value.rational() is not None else float(value))
    significand, exponent = map(int, value.man_exp)
    return Fraction(floats.scaled(-significand if value < 0 else significand, exponent))


def to_mpf(value: Fraction) -> Mpf:
    """At the working precision."""
    import mpmath

    return mpmath.mpf(value.numerator) / value.denominator


def float_format(signature: Signature) -> FloatFormat:
    """The format of the first float argument."""
    return next(fmt for fmt in signature.args if isinstance(fmt, FloatFormat))


def integer_result(signature: Signature) -> IntFormat:
    return next(fmt for fmt in signature.results if isinstance(fmt, IntFormat))


def extremes(signature: Signature) -> tuple[float, float, float]:
    """The least subnormal, the least normal and the largest value of the first float argument."""
    fmt = float_format(signature)
    return fmt.least, min(fmt.power(fmt.emin), fmt.largest), fmt.largest
