"""The Bessel functions J and Y of orders 0 and 1.

Up to 8, each is a polynomial times (x - z) for the nearby zeros z. Above, it is an amplitude times
a sine or cosine.
"""

from ulpcheck.language import f32, fma, helper, isfinite, isinf, routine, table, to_u64
from ulpcheck.routines import hw
from ulpcheck.routines.ascend.common import (
    HALF_PI,
    INFINITY,
    NAN,
    QUARTER_PI,
    TWO_OVER_PI,
    ZERO,
    reciprocal,
)
from ulpcheck.routines.ascend.exponential import logf
from ulpcheck.routines.ascend.roots import rsqrtf
from ulpcheck.routines.ascend.trigonometric import small_sincos
from ulpcheck.routines.polynomial import horner

# fmt: off
# Each fit is in x - z for the first of its zeros. A zero is the sum of two floats.
J0_ZEROS = ((2.4048254, 1.087059e-7), (5.520078, -7.1934145e-8), (8.653728, 3.8147791e-7))
J0_FIT = table(f32, (
    9.619266247e-13, 5.702105547e-12, -4.398487105e-10, 4.604940853e-10, 5.847321173e-8,
    2.084518856e-9, -5.452075416e-6, -7.342953250e-6, 3.017067874e-4, 7.739535477e-4,
    -7.283463700e-3, -2.666820353e-2,
))
J1_ZEROS = ((3.831706, -7.685059e-8), (7.015587, -1.8321172e-7))
J1_FIT = table(f32, (
    9.206492556e-14, 9.126927192e-13, -2.641634001e-11, -2.014359882e-10, 4.525844770e-9,
    2.701145918e-8, -5.348958058e-7, -2.360248564e-6, 4.121127279e-5, 1.191702295e-4,
    -1.807559530e-3, -2.554892713e-3, 3.301389139e-2,
))
# y0f has a J0 of its own, in which the first zero's low part has the other sign.
J0_FOR_Y0_ZEROS = ((2.4048254, -1.087059e-7), *J0_ZEROS[1:])
J0_FOR_Y0_FIT = table(f32, (
    -1.026110251e-13, 2.926116439e-12, -6.819261288e-12, -4.233725725e-10, 5.903298799e-10,
    5.804848319e-8, 1.808731234e-9, -5.449918970e-6, -7.343399316e-6, 3.017029154e-4,
    7.739547690e-4, -7.283461771e-3, -2.666820378e-2,
))
Y0_LOWER_ZEROS = ((0.893576980, -1.33579787e-8),)
Y0_LOWER_FIT = table(f32, (
    -4.485103697e-3, 3.231012427e-2, -0.1014045593, 0.1847167541, -0.2253558856, 0.2147535120,
    -0.1959638733, 0.1944536283, -0.2040570397, 0.2190628354, -0.2261730477, 0.2205519494,
    -0.4920781667, 0.8794208015,
))
Y0_UPPER_ZEROS = ((7.08605099, 7.30581178e-8), (3.95767832, 1.01291178e-7))
Y0_UPPER_FIT = table(f32, (
    8.146675423e-11, 1.030741112e-9, 1.610027889e-9, 1.063494888e-8, 6.693347461e-7,
    7.816005861e-7, -4.836658731e-5, 1.049324298e-5, 2.142965752e-3, -3.385610246e-3,
    -3.743254148e-2, 9.592770584e-2,
))
Y1_LOWER_ZEROS = ((2.19714141, -8.28892723e-8),)
Y1_LOWER_FIT = table(f32, (
    -7.210192066e-5, 6.665645689e-5, -3.106003176e-5, 2.276838750e-4, -5.566432475e-4,
    1.068050095e-3, -2.582285756e-3, 7.422557063e-3, -4.799279782e-3, -3.285740200e-2,
    -0.1185144993, 0.5207864124,
))
Y1_UPPER_ZEROS = ((5.42968082, 2.16514351e-7), (8.59600544, 4.28572861e-7))
Y1_UPPER_FIT = table(f32, (
    -4.575132868e-10, 4.435273368e-9, 3.963341878e-8, -4.231424306e-7, -4.201841643e-6,
    3.316061621e-5, 2.516106023e-4, -1.369325160e-3, -8.495834725e-3, 2.404736994e-2,
    0.1074804589,
))

# In x: what is left of Y near 0 without its logarithmic term and its pole.
Y0_REGULAR = table(f32, (
    7.977247950890495e-4, -1.6524315326267768e-2, 1.196180186e-4, 0.17759110676, 7.4368805978e-7,
    -7.380430393219066e-2,
))
Y1_REGULAR = table(f32, (
    2.798307076e-4, -3.4028867918e-3, 3.643335439e-4, 5.41922288594e-2, 3.339972037e-5,
    -0.1960600316, 6.24278e-8,
))

# In 1 / x^2, by order: the amplitude over sqrt(2 / (pi x)), and x times the phase's drift.
AMPLITUDE_0 = table(f32, (5.848699569702148, -0.5428466796875, 0.103515625, -0.0625, 1.0))
AMPLITUDE_1 = table(f32, (-7.739953994751, 0.8052978515625, -0.193359375, 0.1875, 1.0))
DRIFT_0 = table(f32, (1.6380658830915178, -0.2095703125, 0.06510416666666666, -0.125))
DRIFT_1 = table(f32, (-2.3693978445870534, 0.3708984375, -0.1640625, 0.375))
# fmt: on

ASYMPTOTIC_FROM = f32(8.0)
CUTOFF = f32(1e13)
ROOT_TWO_OVER_PI = f32(0.7978846)
HALF_PI_EXCESS = f32(float.fromhex("0x1.777a5cp-25"))  # HALF_PI - pi/2


@helper
def through_zeros(x: f32, zeros: tuple[tuple[float, float], ...], fit: tuple[f32, ...]) -> f32:
    value = horner(x - zeros[0][0] - zeros[0][1], fit)
    for zero in zeros:
        value = (x - zero[0] - zero[1]) * value
    return value


@helper
def lagging_sincos(angle: f32) -> tuple[f32, f32]:
    """The sine and cosine of angle - pi/4, reduced by two truncated counts of quarter turns.

    Above about 1e8 the first count can be too large by several turns. The second is unsigned and
    cannot take them back, which leaves the polynomials far outside their range.
    """
    first = to_u64(angle * TWO_OVER_PI)
    rest = fma(f32(first), HALF_PI_EXCESS, fma(f32(first), -HALF_PI, angle))
    second = to_u64(rest * TWO_OVER_PI)
    sine, cosine = small_sincos(fma(f32(second), -HALF_PI, rest) - QUARTER_PI)
    quadrant = first + second
    # Subtracting from 0, unlike negating, never gives -0.
    if quadrant & 2 != 0:
        sine, cosine = 0.0 - sine, 0.0 - cosine
    if quadrant & 1 != 0:
        return cosine, 0.0 - sine
    return sine, cosine


@helper
def wave(x: f32, amplitude: tuple[f32, ...], drift: tuple[f32, ...]) -> tuple[f32, f32, f32]:
    """Hankel's form for x >= 8: the height, and the sine and cosine of x - pi/4 + drift."""
    inverse = reciprocal(x)
    square = inverse * inverse
    sine, cosine = lagging_sincos(fma(horner(square, drift), inverse, x))
    return horner(square, amplitude) * (rsqrtf(x) * ROOT_TWO_OVER_PI), sine, cosine


@helper
def small_j1(x: f32) -> f32:
    return through_zeros(x, J1_ZEROS, J1_FIT) * x


@routine(function="j0")
def j0f(x: f32) -> f32:
    """A polynomial with three zeros factored out up to 8, then amplitude and phase.

    Defects: the phase is rounded to f32, so the error is absolute near zeros. From about 1e8 its
    reduction can fail, with results far above 1. Past 1e13 the result is 0. j0f(0) is not 1.

    Exhaustive: max error at most 3.673e+47 ULP. Witness: 3.673e+47 at (7.062691e+12).
    """
    size = abs(x)
    if size > CUTOFF:
        return ZERO
    if size > ASYMPTOTIC_FROM:
        height, _, cosine = wave(size, AMPLITUDE_0, DRIFT_0)
        return cosine * height
    return through_zeros(size, J0_ZEROS, J0_FIT)


@routine(function="j1")
def j1f(x: f32) -> f32:
    """A polynomial with three zeros factored out up to 8, then amplitude and phase.

    Defects: those of j0f above 8, where a failed reduction can reach infinity. -0 gives +0.

    Exhaustive: max error at most 1.747e+50 ULP, mismatches aside.
    Witness: 1.747e+50 at (7.7764294e+12).
    """
    size = abs(x)
    if size > CUTOFF and isfinite(size):
        return ZERO
    if isinf(size):
        value = ZERO
    elif size > ASYMPTOTIC_FROM:
        height, sine, _ = wave(size, AMPLITUDE_1, DRIFT_1)
        value = sine * height
    else:
        value = small_j1(size)
    return -value if x < 0.0 else value


@routine(function="y0")
def y0f(x: f32) -> f32:
    """(2 / pi) J0 ln x plus a polynomial below 0.5, two fits up to 8, then amplitude and phase.

    Defects: those of j0f above 8, where a failed reduction can reach infinity.

    Exhaustive: max error at most 1.747e+50 ULP, mismatches aside.
    Witness: 1.747e+50 at (7.7764294e+12).
    """
    if x < 0.0:
        return NAN
    if x > CUTOFF:
        return ZERO
    if x < 0.5:
        j0 = through_zeros(x, J0_FOR_Y0_ZEROS, J0_FOR_Y0_FIT)
        return TWO_OVER_PI * j0 * logf(x) + horner(x, Y0_REGULAR)
    if x < 2.197141326031017:
        return through_zeros(x, Y0_LOWER_ZEROS, Y0_LOWER_FIT)
    if x < ASYMPTOTIC_FROM:
        return through_zeros(x, Y0_UPPER_ZEROS, Y0_UPPER_FIT)
    height, sine, _ = wave(x, AMPLITUDE_0, DRIFT_0)
    return sine * height


@routine(function="y1")
def y1f(x: f32) -> f32:
    """(2 / pi)(J1 ln x - 1 / x) plus a polynomial below 1.2, two fits to 8, amplitude and phase.

    Defects: those of j0f above 8.

    Exhaustive: max error at most 3.673e+47 ULP. Witness: 3.673e+47 at (7.062691e+12).
    """
    if x < 0.0:
        return NAN
    if x > CUTOFF:
        return ZERO
    if x == 0.0:
        return -INFINITY
    if x < 1.2:
        pole = hw.divide(-TWO_OVER_PI, x)
        return TWO_OVER_PI * small_j1(x) * logf(x) + pole + horner(x, Y1_REGULAR)
    if x < 3.0:
        return through_zeros(x, Y1_LOWER_ZEROS, Y1_LOWER_FIT)
    if x < ASYMPTOTIC_FROM:
        return through_zeros(x, Y1_UPPER_ZEROS, Y1_UPPER_FIT)
    height, _, cosine = wave(x, AMPLITUDE_1, DRIFT_1)
    return -cosine * height
