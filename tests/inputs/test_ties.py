"""Edge values hold ties in every range of results, and a small sample has them all."""

from fractions import Fraction

import numpy as np
import pytest

from ulpcheck.formats import floor_log2, ulp_exponent
from ulpcheck.functions import find_function, resolve_signature
from ulpcheck.inputs import choose

EXACT = {
    "add": lambda x, y: x + y,
    "sub": lambda x, y: x - y,
    "mul": lambda x, y: x * y,
    "div": lambda x, y: x / y,
    "fma": lambda x, y, z: x * y + z,
    "ldexp": lambda x, n: x * Fraction(2) ** int(max(min(n, 3000), -3000)),
}


def sample(name, text, **flags):
    function = find_function(name)
    signature = resolve_signature(function, text)
    return signature, choose(function, signature, **flags)


def edges(name, text):
    signature, inputs = sample(name, text)
    return [fmt.decode(bits) for fmt, bits in zip(signature.args, inputs.edges, strict=True)]


@pytest.mark.parametrize(
    ("name", "text", "subnormal", "normal"),
    [
        ("add", "f32", 0, 24),
        ("sub", "f32,f32:f16", 10, 24),
        ("mul", "f32", 23, 24),
        ("mul", "f64", 23, 24),
        ("div", "f32", 23, 24),
        ("fma", "f32", 23, 24),
        ("fma", "f64", 23, 24),
        ("ldexp", "f32", 23, 0),
    ],
)
def test_results_lie_just_beside_ties_in_many_binades(name, text, subnormal, normal):
    fmt, binades = sample(name, text)[0].results[0], set()
    for row in zip(*edges(name, text), strict=True):
        if (
            np.isfinite(row).all()
            and all(row)
            and (y := EXACT[name](*map(Fraction, map(float, row))))
        ):
            units = abs(y) / Fraction(2) ** ulp_exponent(fmt, y)
            # The nearest that a product of few bits can come is its own last bit.
            reach = max(units * 2.0 ** (2 - fmt.precision), 0) if units < 2**12 else 2.0**-8
            if 0 < abs(units % 1 - Fraction(1, 2)) <= reach or units % 1 == Fraction(1, 2):
                binades.add(floor_log2(y))
    assert sum(fmt.emin - fmt.precision <= binade < fmt.emin for binade in binades) >= subnormal
    assert sum(fmt.emin <= binade <= fmt.emax for binade in binades) >= normal


@pytest.mark.parametrize("subnormal", [True, False])
def test_an_fma_that_rounds_twice_is_caught_in_each_range(subnormal):
    x, y, z = edges("fma", "f32")
    with np.errstate(all="ignore"):
        wide = x * y + z
        twice = wide.astype(np.float32)
    wrong = 0
    for lane in np.flatnonzero((abs(twice) < 1e38) & ((abs(wide) < 2.0**-126) == subnormal)):
        exact = Fraction(x[lane]) * Fraction(y[lane]) + Fraction(z[lane])
        half = Fraction(float(abs(np.spacing(twice[lane])))) / 2
        wrong += abs(Fraction(float(twice[lane])) - exact) > half
    assert wrong >= 10


@pytest.mark.parametrize(("name", "routine"), [("exp", np.exp), ("hypot", np.hypot)])
def test_a_narrow_result_that_is_rounded_through_f32_is_caught(name, routine):
    columns = edges(name, "f64:f16")
    with np.errstate(all="ignore"):
        wide = routine(*columns)
        wrong = wide.astype("f2") != wide.astype("f4").astype("f2")
    assert (wrong & (wide < 2.0**-14)).any() and (wrong & (wide > 1)).any()


@pytest.mark.parametrize("name", ["exp", "pow"])
def test_the_smallest_sample_has_every_edge_value_of_the_first_edition(name):
    def rows(**flags):
        return set(zip(*sample(name, "f32", **flags)[1].edges, strict=True))

    assert rows(samples=1) == rows() >= rows(edition=1)


@pytest.mark.parametrize("name", ["exp", "pow"])
def test_a_share_of_the_edge_values_keeps_the_most_telling(name):
    signature, inputs = sample(name, "f32", samples=10, most_edges=200)
    assert inputs.count == 210
    first = signature.args[0].decode(inputs.edges[0])
    assert {0, 1, np.inf} <= set(first) and np.isnan(first).any()


@pytest.mark.parametrize(
    ("name", "count", "identity"),
    [
        ("acos", 51843, "beb568f9"),
        ("fma", 53800, "a9455271"),
        ("elu", 51835, "6ba53716"),
        ("exp2m1", 52002, "7d5aa90d"),
        ("digamma", 52530, "8b6767f7"),
    ],
)
def test_the_first_edition_is_the_sample_that_old_baselines_recorded(name, count, identity):
    _, inputs = sample(name, "f32", samples=50_000, edition=1)
    assert (inputs.count, inputs.identity[:8]) == (count, identity)
