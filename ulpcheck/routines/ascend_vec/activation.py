"""The parametric ReLU, which the device does in one instruction."""

from ulpcheck.language import f16, f32, routine


@routine(function="prelu")
def prelu_f32(x: f32, slope: f32) -> f32:
    """x where it is positive, else the rounded product of x and the slope.

    Sampled: max error at least 0.5 ULP. Witness: 0.5 at (-1e-45, 2.5).
    """
    return x if x > 0 else x * slope


@routine(function="prelu")
def prelu_f16(x: f16, slope: f16) -> f16:
    """x where it is positive, else the rounded product of x and the slope.

    Exhaustive: max error at most 0.5 ULP. Witness: 0.5 at (-5.960464477539063e-08, 0.5).
    """
    return x if x > 0 else x * slope
