"""OCML's J1 and Y1, held to mpmath and to the published accuracy."""

import math

import mpmath
import numpy as np
import pytest

from ulpcheck.language import BACKENDS, array_map, default_backend, f32
from ulpcheck.routines import library
from ulpcheck.routines.ocml.bessel import J1_ENDS, Y1_ENDS
from ulpcheck.routines.ocml.reduction import reduce_angle

ROUTINES = library("ocml")
EXACT = {"j1f": mpmath.besselj, "y1f": mpmath.bessely}


def run(name, x, backend):
    got = np.empty_like(x)
    array_map(ROUTINES[name], backend)([x], [got])
    return got


def spread(low, high, count):
    return np.exp(np.random.default_rng(6).uniform(np.log(low), np.log(high), count)).astype(f32)


def with_neighbours(points):
    return (np.array(points, f32).view(np.int32)[:, None] + np.int32([-1, 0, 1])).view(f32).ravel()


def errors(name, x):
    """The absolute errors, and the exact values."""
    with mpmath.workprec(80):
        exact = np.array([float(EXACT[name](1, float(point))) for point in x])
    return np.abs(run(name, x, default_backend()) - exact), exact


@pytest.mark.parametrize(
    ("name", "ends", "zeros"),
    [
        ("y1f", Y1_ENDS, (2.197141326, 5.429681041, 8.596005868, 11.74915483)),
        ("j1f", J1_ENDS, (3.831705970, 7.015586670, 10.17346814)),
    ],
)
def test_the_polynomial_pieces_stay_within_a_few_ulp(name, ends, zeros):
    evenly = np.linspace(0.5, ends[-1], 250, dtype=f32)
    x = np.concatenate([spread(1e-8, 0.5, 60), evenly, with_neighbours([*ends[:-1], *zeros])])
    error, exact = errors(name, x)
    assert np.max(error / 2.0 ** (np.floor(np.log2(np.abs(exact))) - 23)) <= 3


@pytest.mark.parametrize("name", EXACT)
@pytest.mark.parametrize(("low", "high"), [(12.6, 2.0**17), (2.0**17, 3e38)])
def test_large_arguments_keep_absolute_accuracy(name, low, high):
    x = spread(low, high, 150)
    assert np.max(errors(name, x)[0] * np.sqrt(x)) <= 1.5e-7


def test_relative_accuracy_is_lost_at_the_first_zero_past_the_pieces():
    error, exact = errors("y1f", np.array([14.89744213], f32))
    assert error[0] > 1e-3 * abs(exact[0])


def test_reduction_is_accurate_in_every_binade_and_at_the_hardest_float():
    hardest = 16367173 * 2.0**72  # The nearest f32 to a multiple of pi/2.
    with mpmath.workprec(300):
        for x in map(f32, [hardest, *(math.ldexp(1.7182818, power) for power in range(17, 128))]):
            turns = mpmath.nint(float(x) / (mpmath.pi / 2))
            quadrant, rest = reduce_angle(x)
            assert quadrant % 4 == turns % 4
            assert abs(float(rest) / (float(x) - turns * mpmath.pi / 2) - 1) < 2**-23


@pytest.mark.parametrize(
    ("name", "x", "got"),
    [
        ("y1f", 0.0, -math.inf),
        ("y1f", -0.0, math.inf),
        ("y1f", -1.0, math.nan),
        ("y1f", -math.inf, math.nan),
        ("y1f", math.inf, 0.0),
        ("y1f", math.nan, math.nan),
        ("j1f", -0.0, 0.0),
        ("j1f", -(2.0**-100), -(2.0**-101)),
        ("j1f", -math.inf, -0.0),
        ("j1f", math.nan, math.nan),
    ],
)
def test_special_values_and_the_defects_at_negative_zero(name, x, got):
    assert float(ROUTINES[name](x)).hex() == got.hex()


@pytest.mark.slow
@pytest.mark.parametrize("name", EXACT)
def test_the_backends_agree(name):
    x = np.concatenate([spread(1e-40, 3e38, 300), spread(0.1, 30, 300), with_neighbours(Y1_ENDS)])
    assert len({run(name, x, backend).tobytes() for backend in BACKENDS}) == 1
