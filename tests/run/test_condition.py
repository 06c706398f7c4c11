"""Condition numbers, held to their closed forms, and the plot's envelope held to them."""

import math

import gmpy2
import numpy as np
import pytest

from ulpcheck.formats import find_format
from ulpcheck.functions import Context, find_function, resolve_signature
from ulpcheck.report.plots import condition_envelope
from ulpcheck.run.condition import condition_numbers


@pytest.mark.parametrize(
    ("name", "args", "expected"),
    [
        ("sin", [1e22], [float(abs(1e22 / gmpy2.tan(1e22)))]),
        ("cos", [1e-30], [1e-60]),
        ("sinpi", [0.5], [0]),
        ("exp", [80.0], [80]),
        ("exp", [0.0], [0]),
        ("log", [1.0000001], [1 / math.log(1.0000001)]),
        ("sqrt", [4.0], [0.5]),
        ("pow", [2.0, 3.0], [3, 3 * math.log(2)]),
        ("add", [1.0, -0.75], [4, 3]),
        ("ldexp", [1.5, 3], [1, None]),
        ("floor", [1.5], [0]),
        ("fmax", [2.0, 2.0], [1, 1]),  # A kink.
        ("floor", [2.0], [None]),  # A jump.
        ("log", [1.0], [None]),  # A root.
        ("asin", [1.0], [None]),  # The end of the domain.
        ("pow", [-2.0, 3.0], [3, None]),
        ("sqrt", [-4.0], [None]),
        ("exp", [1e30], [None]),  # The definition gives only a stand-in.
        ("exp", [math.nan], [None]),
    ],
)
def test_condition_number(name, args, expected):
    function = find_function(name)
    definitions = function.definitions(Context(resolve_signature(function, "f64")))
    near = [x and pytest.approx(x, rel=1e-9, abs=0) for x in expected]
    assert condition_numbers(definitions, args) == near


def inputs_of(result):
    fmt = find_format(result.arg_formats[0])
    return np.array([fmt.value(int(bits, 16)) for bits in result.overview.inputs])


@pytest.mark.parametrize(("format", "precision"), [("f32", 24), ("bf16", 8)])
def test_the_envelope_of_exp_is_half_of_x(sweep, format, precision):
    def routine(x):
        return np.exp(x.astype(np.float64)).astype(x.dtype)

    flags = {"function": "exp", "format": format, "range": ("-20:20",), "samples": 100}
    result = sweep("exp", routine=routine, **flags)
    xs = inputs_of(result)
    assert (xs[0], xs[-1]) == (-20, 20)
    envelope = condition_envelope(xs, result.overview, precision)
    assert envelope[1:-1] == pytest.approx(np.maximum(abs(xs) / 2, 0.5)[1:-1], rel=0.05)


@pytest.mark.parametrize(
    ("target", "ends"),
    [("libm:tanhf", (-8, 8)), ("libm:sinf", (-16, 16)), ("libm:asinf", (-1, 1))],
)
def test_the_overview_covers_where_the_function_bends(sweep, target, ends):
    xs = inputs_of(sweep(target, samples=100))
    assert (xs[0], xs[-1]) == ends
    assert np.diff(xs) == pytest.approx((ends[1] - ends[0]) / (len(xs) - 1), rel=1e-3)
