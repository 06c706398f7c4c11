"""Each formula's promise: the truth lies within its radius, and the radius is small."""

import math
import random
from fractions import Fraction

import numpy as np
import pytest
from functions import mpfr_judge
from functions.mpfr_judge import true_value

from ulpcheck.formats import F32, F64, Signature
from ulpcheck.functions import find_function
from ulpcheck.language import Array, default_backend, f64, helper, native, to_i64
from ulpcheck.screen.fit import Fitter
from ulpcheck.screen.formulas import find_formula
from ulpcheck.screen.formulas.estimate import SATURATING_SCALE, TINY_SCALE
from ulpcheck.screen.pieces import CONSTANT, KIND, NARROW, RADIUS, WIDE

DRAWS = 300
NAMES = "sin cos tan sinpi cospi tanpi j0 j1 y0 y1 tgamma lgamma digamma sqrt mish elu"


def random_inputs(formula, fmt, rng):
    """Across each span's binades, and crowded at its inner end."""
    for span in formula.spans:
        smallest = 0.0 if span[0] < 0 < span[1] else min(map(abs, span))
        bottom = math.log2(max(smallest, fmt.value(1)))
        top = min(math.log2(max(map(abs, span))), fmt.emax + 0.99)
        for _ in range(DRAWS):
            sign = rng.choice([math.copysign(1, end) for end in span])
            for reach in (2, 8, 50, top - bottom):
                yield sign * 2 ** rng.uniform(bottom, min(bottom + reach, top))
            yield sign * 2 ** rng.uniform(top - 4, top)


def hard_inputs(name, fmt):
    """Landmarks; both sides of poles and quarters; and the floats beside some far roots."""
    points = [x for (x,) in find_function(name).landmarks(Signature((fmt,), (fmt,)))]
    points += [-k / 4 for k in (*range(64, 80), 255, 256, 257, 863, 864, 865)]
    if name in ("j0", "j1", "y0", "y1"):
        points += [root(name, k * math.pi, (k + 1) * math.pi) for k in (11, 12, 21, 22, 23, 1000)]
    if name == "digamma":
        points += [root(name, -k - 0.99, -k - 0.01) for k in (16, 17, 100, 5000)]
    patterns = fmt.encode(np.array(points))
    return fmt.decode(np.concatenate([patterns - 1, patterns, patterns + 1]))


def root(name, low, high):
    starts_positive = true_value(name, low) > 0
    while low < (middle := (low + high) / 2) < high:
        same = (true_value(name, middle) > 0) == starts_positive
        low, high = (middle, high) if same else (low, middle)
    return low


def compiled(formula):
    """The formula as a sweep runs it, taking x alone."""
    kernel, count = formula.kernel, 5 if formula.constants else 1

    @helper
    def in_place(cells: Array[f64]) -> None:
        high, low, radius, scale = kernel(
            *(cells[0], cells[1], cells[2], cells[3], cells[4])[:count]
        )
        cells[0], cells[1], cells[2], cells[3] = high, low, radius, f64(scale)

    run = native(in_place, default_backend())

    def estimate(x):
        constants = formula.constants(math.frexp(x)[1] - 1) if formula.constants else (0,) * 4
        cells = np.array([x, *constants])
        run(cells.ctypes.data)
        return cells[:4].tolist()

    return estimate


def check(name, estimate, fmt, x):
    """Hold the estimate to the truth, and return its radius relative to the value."""
    high, low, radius, scale = estimate(x)
    want = true_value(name, x, bits=300)
    if isinstance(want, float):
        assert (repr(float(high)), low, radius) == (repr(want), 0, 0), x.hex()
        return 0.0
    if scale == TINY_SCALE:
        assert 0 < want / Fraction(high) < Fraction(fmt.value(1)) / 2**101, x.hex()
        return 0.0
    assert 2.0**-800 < abs(high) < 2.0**800 and abs(low) <= abs(high) * 2.0**-20, x.hex()
    error = abs(want / Fraction(2) ** int(scale) - Fraction(high) - Fraction(low))
    assert error < radius or error == radius == 0, x.hex()
    assert radius == 0 or want != high, f"{x.hex()} is an exact case"
    return radius / abs(high)


@pytest.mark.slow
@pytest.mark.parametrize("fmt", [F32, F64], ids=str)
@pytest.mark.parametrize("name", NAMES.split())
def test_the_radius_is_honest_and_small(name, fmt):
    (definition,) = find_function(name).results
    formula = find_formula(definition, fmt is F64)
    estimate = compiled(formula)

    def served(values):
        values = fmt.decode(fmt.encode(np.array(list(values)))).tolist()
        return [x for x in values if x and any(low < x < high for low, high in formula.spans)]

    for x in served(hard_inputs(name, fmt)):
        check(name, estimate, fmt, x)
    inputs = served(random_inputs(formula, fmt, random.Random(name)))
    radii = [check(name, estimate, fmt, x) for x in inputs]
    assert max(radii) < 2.0 ** -(fmt.precision + 18)


def test_every_formula_is_covered():
    definitions = {name: find_function(name).results for name in mpfr_judge.NAMES}
    with_formulas = {
        name for name, (first, *_) in definitions.items() if find_formula(first, False)
    }
    assert with_formulas == {*NAMES.split(), *mpfr_judge.PAIRS, "jn", "yn"}


@pytest.mark.parametrize("tier", [NARROW, WIDE], ids=lambda tier: tier.name)
@pytest.mark.parametrize("name", ["tgamma", "lgamma", "digamma"])
def test_binades_of_poles_past_the_formula_are_constants(name, tier):
    fmt, fitter = tier.format, Fitter(find_function(name).results[0], tier, False, tier.least_piece)
    first = int(fmt.encode(np.array([-(2.0**fmt.precision)]))[0])
    (row,) = fitter.fit_binade(first, fmt.min_normal_bits).rows
    assert (row[KIND], row[RADIUS]) == (CONSTANT, 0)


@pytest.mark.parametrize("name", ["jn", "yn"])
def test_bessel_functions_of_any_order(name):
    kernel, rng = find_formula(find_function(name).results[0], True).kernel, random.Random(name)

    @helper
    def in_place(cells: Array[f64]) -> None:
        high, low, radius, scale = kernel(to_i64(cells[0]), cells[1])
        cells[0], cells[1], cells[2], cells[3] = high, low, radius, f64(scale)

    run = native(in_place, default_backend())
    cases = [(n, x) for n in (0, 1, 2, 9) for x in (5e-324, 2.0**-48, 63.9, 64.0, 1e308)]
    cases += [(2048, 2040.5), (2048, 2049.0), (-3, 2.0), (300, 0.01)]
    for n in rng.choices(range(129), k=25):
        cases += [(n, rng.uniform(0, 3 * n + 16)), (n % 4, 2 ** rng.uniform(-60, 20))]
    for n, x in cases + [(n, -2.5) for n in (-3, 2, 3) if name == "jn"]:
        cells = np.array([n, x, 0, 0])
        run(cells.ctypes.data)
        (high, low, radius, scale), want = cells.tolist(), true_value(name, n, x)
        if scale in (TINY_SCALE, SATURATING_SCALE):
            assert (want / Fraction(high)) ** int(math.copysign(1, scale)) > 2**2100
        else:
            error = abs(want / Fraction(2) ** int(scale) - Fraction(high) - Fraction(low))
            assert 16 * error < radius < 2.0**-64, (n, x)
