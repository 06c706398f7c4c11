"""Arithmetic on a + bi and c + di, each as NAME_f16 and NAME_f32. Nothing is fused."""

from typing import Any

from ulpcheck.language import Routine, f16, f32, routine
from ulpcheck.routines import hw


def _in_format(part: Any, suffix: str) -> tuple[Routine, ...]:
    @routine(function="cadd", name=f"cadd_{suffix}")
    def add(a: part, b: part, c: part, d: part) -> tuple[part, part]:
        """One rounded sum for each part.

        cadd_f16: Sampled: max error at least 0.5 ULP. Witness: 0.5 at (0, 1.5, 0, 1.0009765625).
        cadd_f32: Sampled: max error at least 0.5 ULP. Witness: 0.5 at (0, 1.5, 0, 1.0000001).
        """
        return a + c, b + d

    @routine(function="csub", name=f"csub_{suffix}")
    def subtract(a: part, b: part, c: part, d: part) -> tuple[part, part]:
        """One rounded difference for each part.

        csub_f16: Sampled: max error at least 0.5 ULP.
        Witness: 0.5 at (5.960464477539063e-08, 5.960464477539063e-08, 1.7523765563964844e-05,
        0.00017309188842773438).
        csub_f32: Sampled: max error at least 0.5 ULP.
        Witness: 0.5 at (1e-45, 3e-45, 3.8636744e-38, -3.5246496e-38).
        """
        return a - c, b - d

    @routine(function="cmul", name=f"cmul_{suffix}")
    def multiply(a: part, b: part, c: part, d: part) -> tuple[part, part]:
        """Four rounded products and two sums, so a part that cancels loses its accuracy.

        Defects: a product may overflow where the part would not. An infinite operand can give NaN
        in both parts.

        cmul_f16: Sampled: max error at least 15.95 ULP, mismatches aside.
        Witness: 16 at (-1, 32768, -512, 2).
        cmul_f32: Sampled: max error at least 1.62 ULP, mismatches aside.
        Witness: 1.625 at (5.660288, -9.380119, 3.5353658, 0.9175159).
        """
        return a * c - b * d, b * c + a * d

    @routine(function="cdiv", name=f"cdiv_{suffix}")
    def divide(a: part, b: part, c: part, d: part) -> tuple[part, part]:
        """Smith's method, by the ratio of the divisor's parts, with a reciprocal for the divisions.

        Defects: the denominator overflows for a huge divisor, and its reciprocal for a tiny one.
        Infinities are not recovered: a finite value over inf + inf i is NaN, not zero.

        cdiv_f16: Sampled: max error at least 2048 ULP, mismatches aside.
        Witness: 2048 at (-41152, -13328, 36672, 56352).
        cdiv_f32: Sampled: max error at least 1.678e+7 ULP, mismatches aside.
        Witness: 1.678e+7 at (1839360.1, 574341.06, -1.8425354e+38, 2.2345978e+38).
        """
        if c == 0 and d == 0:
            return hw.divide(a, abs(c)), hw.divide(b, abs(d))
        if abs(c) >= abs(d):
            ratio = hw.divide(d, c)
            scale = hw.divide(part(1.0), c + d * ratio)
            return (a + b * ratio) * scale, (b - a * ratio) * scale
        ratio = hw.divide(c, d)
        scale = hw.divide(part(1.0), d + c * ratio)
        return (a * ratio + b) * scale, (b * ratio - a) * scale

    return add, subtract, multiply, divide


ROUTINES = (_in_format(f16, "f16"), _in_format(f32, "f32"))
