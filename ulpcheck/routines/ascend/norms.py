"""Euclidean lengths and their reciprocals, scaled by the largest component."""

from ulpcheck.language import Routine, f32, fma, helper, isinf, isnan, routine, variable_length
from ulpcheck.routines import hw
from ulpcheck.routines.ascend.common import INFINITY, NAN, ZERO, reciprocal

DEFAULT_LENGTH = 5


@routine(function="hypot")
def hypotf(x: f32, y: f32) -> f32:
    """larger * sqrt(1 + (smaller / larger)^2).

    Sampled: max error at least 1.974 ULP. Witness: 1.993 at (-3.7830048, -1019.5085).
    """
    if isinf(x) or isinf(y):
        return INFINITY
    if isnan(x) or isnan(y):
        return NAN
    larger, smaller = max(abs(x), abs(y)), min(abs(x), abs(y))
    if smaller == 0.0:
        return larger
    ratio = hw.divide(smaller, larger)
    return larger * hw.sqrt(fma(ratio, ratio, 1.0))


@routine(function="rhypot")
def rhypotf(x: f32, y: f32) -> f32:
    """1 / hypotf.

    Defect: 0 in place of a subnormal where the length overflows.

    Sampled: max error at least 2.098e+6 ULP. Witness: 2.098e+6 at (3.4028235e+38, 1.6595221e+35).
    """
    return reciprocal(hypotf(x, y))


@helper
def scaled_norm(components: tuple[f32, ...]) -> f32:
    """The length of a vector. The search for the largest component passes over NaNs."""
    largest = ZERO
    for component in components:
        largest = abs(component) if abs(component) > largest else largest
    if largest == 0.0 or isinf(largest):
        return largest
    total = ZERO
    for component in components:
        ratio = hw.divide(component, largest)
        total = fma(ratio, ratio, total)
    return largest * hw.sqrt(total)


@routine(function="norm3d")
def norm3df(a: f32, b: f32, c: f32) -> f32:
    """Divide by the largest component, sum the squares with fma, and scale the root back.

    Sampled: max error at least 2.428 ULP. Witness: 2.49 at (127.43727, 0.4254584, -0.2087092).
    """
    length = scaled_norm((a, b, c))
    return NAN if length == 0.0 and isnan(a + b + c) else length


@routine(function="rnorm3d")
def rnorm3df(a: f32, b: f32, c: f32) -> f32:
    """1 / norm3df.

    Defect: 0 in place of a subnormal where the length overflows.

    Sampled: max error at least 2.098e+6 ULP.
    Witness: 2.098e+6 at (1.9646211e+38, 1.9646211e+38, 1.9646213e+38).
    """
    return reciprocal(norm3df(a, b, c))


@routine(function="norm4d")
def norm4df(a: f32, b: f32, c: f32, d: f32) -> f32:
    """The method of norm3df, on four components.

    Sampled: max error at least 2.633 ULP.
    Witness: 2.963 at (0.10143851, -63.361958, -0.35913938, 0.2797322).
    """
    length = scaled_norm((a, b, c, d))
    return NAN if length == 0.0 and isnan(a + b + c + d) else length


@routine(function="rnorm4d")
def rnorm4df(a: f32, b: f32, c: f32, d: f32) -> f32:
    """1 / norm4df.

    Defect: 0 in place of a subnormal where the length overflows.

    Sampled: max error at least 2.098e+6 ULP.
    Witness: 2.098e+6 at (1.7014118e+38, 1.7014118e+38, 1.7014118e+38, 1.7014118e+38).
    """
    return reciprocal(norm4df(a, b, c, d))


def _make_normf(_length: int) -> Routine[[tuple[f32, ...]], f32]:
    @routine(function="norm")
    def normf(components: tuple[f32, ...]) -> f32:
        """The method of norm3df, on any number of components.

        Defect: a NaN among zeros gives 0, on a device whose max instruction ignores NaN.

        Sampled: max error at least 2.726 ULP, mismatches aside.
        Witness: 3.185 at (-0.69511664, 29.602152, 0.28535563, 2.416259, 0.2001525).
        """
        return scaled_norm(components)

    return normf


def _make_rnormf(_length: int) -> Routine[[tuple[f32, ...]], f32]:
    @routine(function="rnorm")
    def rnormf(components: tuple[f32, ...]) -> f32:
        """1 / normf.

        Defects: 0 in place of a subnormal where the length overflows. A NaN among zeros gives
        infinity, on a device whose max instruction ignores NaN.

        Sampled: max error at least 2.098e+6 ULP, mismatches aside.
        Witness: 2.098e+6 at (1.5217889e+38, 1.5217889e+38, 1.5217889e+38, 1.5217889e+38,
        1.521789e+38).
        """
        return reciprocal(scaled_norm(components))

    return rnormf


normf = variable_length(_make_normf, DEFAULT_LENGTH)
rnormf = variable_length(_make_rnormf, DEFAULT_LENGTH)
