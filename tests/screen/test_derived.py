"""A screen that is derived from a definition of several arguments keeps its radius's promise."""

import math
import operator
import random
from fractions import Fraction

import numpy as np
import pytest

from ulpcheck.formats import F32
from ulpcheck.functions.model import ANY_ZERO
from ulpcheck.language import Array, default_backend, f64, helper, i64, native
from ulpcheck.screen.enclosure import Ball, Enclosure
from ulpcheck.screen.formulas import find_formula
from ulpcheck.screen.formulas.derived import arithmetic
from ulpcheck.screen.formulas.estimate import SATURATING_SCALE, TINY_SCALE
from ulpcheck.targets import function_named

# With the share of pairs of any size that each may leave to the exact judge.
DEFINITIONS = {
    "log(exp(x) + exp(y))": 0,
    "x * y / (x + y) + 0.1": 0,
    "x * tanh(y) + sinh(y / 2**70) / cosh(x / 2**100)": 0.03,
    "sin(x) * cos(y)": 0,
    "(1 - cospi(x)) * sinpi(y / 4)": 0,
    "x / (1 + exp(-y / 3))": 0,
    "x**y": 0,
    "x**3 * y**-1.5 + sqrt(abs(x * y))": 0,
    "atan2(x, y) + asin(x / hypot(x, 2 * y))": 0.3,
    "acos(x) * atanh(y) + asinh(y)": 0,
    "acosh(x) / log(y, 2)": 0.3,
    "log1p(exp(x)) * expm1(-abs(y))": 0,
    "max(x, 0) * y if y > pi else inf if x > 1 else x - y": 0,
}


def definition_of(tmp_path, text, decorator=""):
    head = "import math\nfrom mpmath import *\nfrom ulpcheck import declare\n"
    (tmp_path / "f.py").write_text(f"{head}{decorator}\ndef f(x, y):\n    return {text}\n")
    return function_named(f"{tmp_path}/f.py:f").results[0]


def pairs(seed, count):
    """Those of any size in f32 come first. Then come doubles, and values that are exact cases."""
    rng = random.Random(seed)

    def draw(reach):
        return rng.choice((1, -1)) * 2 ** rng.uniform(-reach, reach)

    any_size = np.array([(draw(126), draw(126)) for _ in range(count)])
    yield from F32.decode(F32.encode(any_size)).tolist()
    short = (1.0, -1.0, 0.5, 2.0, -3.0, 4.0, 0.25, 1 + 2.0**-52, 2.0**-9, 0.0, math.inf, math.nan)
    for _ in range(count // 2):
        yield from ((draw(reach), draw(reach)) for reach in (1, 6, 30, 1000))
        yield rng.choice(short), rng.choice(short)


def check(definition, args, estimate):
    """Whether the screen answered."""
    high, low, radius, scale = (part.item() for part in estimate)
    if radius == math.inf:
        return False
    for _, known in Enclosure(definition, args):
        if not isinstance(known, Ball) or known.radius <= abs(known.center) / 2**700:
            break
    if not isinstance(known, Ball):
        assert (known == ANY_ZERO) if high == 0 and radius else repr(known) == repr(high), args
    elif scale in (TINY_SCALE, SATURATING_SCALE):
        size = known.center / Fraction(high)
        assert 0 < size < Fraction(1, 2**1200) if scale < 0 else size > 2**2100, args
    else:
        miss = abs(known.center / Fraction(2) ** scale - Fraction(high) - Fraction(low))
        # A rest that is known by its sign alone may lie below its interval.
        allowed = abs(low) if 0 < radius < abs(low) < radius * (1 + 2.0**-38) else radius
        assert miss <= Fraction(allowed) + known.radius / Fraction(2) ** scale * (radius > 0), args
    return True


@pytest.mark.slow
@pytest.mark.parametrize("text", DEFINITIONS)
def test_a_users_definition_is_enclosed(tmp_path, text):
    definition = definition_of(tmp_path, text)
    formula = find_formula(definition, False)
    answered = [check(definition, args, formula.kernel(*args)) for args in pairs(text, 24)]
    assert formula.proved and answered[:24].count(False) <= 24 * DEFINITIONS[text] + 1


@pytest.mark.slow
@pytest.mark.parametrize("name", ["logaddexp", "xlog1py"])
def test_compiled_screens_of_built_in_functions_are_narrow_enough_for_doubles(name):
    (definition,) = function_named(name).results
    kernel = find_formula(definition, True).kernel

    @helper
    def in_place(cells: Array[f64]) -> None:
        high, low, radius, scale = kernel(cells[0], cells[1])
        cells[0], cells[1], cells[2], cells[3] = high, low, radius, f64(scale)

    run, narrow = native(in_place, default_backend()), []
    for args in pairs(name, 100):
        cells = np.array([*args, 0, 0])
        run(cells.ctypes.data)
        answered = check(definition, args, (*cells[:3], i64(cells[3])))
        narrow.append(answered and cells[2] < 2.0**-72)
    assert np.mean(narrow) > 0.9


@pytest.mark.parametrize(
    "text",
    [
        "gamma(x) * y",
        "x % y",
        "floor(x) + y",
        "math.sin(1) * x if x > 1e9 else y",
        "re(x + j * y) ** j",
    ],
)
def test_other_text_gets_no_screen(tmp_path, text):
    assert find_formula(definition_of(tmp_path, text), False) is None


@pytest.mark.parametrize(
    "special", ["{(2, 3): 7}", "lambda x, y: 7 if not math.isnan(x) and abs(x) == 2 < y else None"]
)
def test_declared_values_are_left_to_the_exact_judge(tmp_path, special):
    kernel = find_formula(
        definition_of(tmp_path, "x * y", f"@declare(special={special})"), False
    ).kernel
    assert kernel(2.0, 3.0)[2] == math.inf
    assert kernel(2.0, 0.75) == (1.5, 0, 0, 0)


def test_a_special_that_computes_with_doubles_gets_no_screen(tmp_path):
    decorator = "@declare(special=lambda x, y: 0 if x + y == 1 else None)"
    assert find_formula(definition_of(tmp_path, "x * y", decorator), False) is None


@pytest.mark.parametrize(
    ("operation", "exact"),
    [
        (arithmetic.add, operator.add),
        (arithmetic.multiply, operator.mul),
        (arithmetic.divide, operator.truediv),
    ],
)
def test_an_operation_encloses_the_corners_of_its_operands(operation, exact):
    rng = random.Random(1)

    def draw():
        low, radius = (rng.choice((0, 2.0 ** -rng.uniform(*r))) for r in ((54, 120), (30, 120)))
        high = rng.choice((1.0, -1.0, rng.uniform(1, 2), -rng.uniform(1, 2)))
        return arithmetic.normalised(high, low, radius, rng.choice((0, 0, -40, -449, 500)))

    def ends(number):
        high, low, radius = map(Fraction, number[:3])
        return [(high + low + side * radius) * Fraction(2) ** int(number[3]) for side in (-1, 1)]

    for _ in range(300):
        a, b = draw(), draw()
        if not arithmetic.is_unknown(result := operation(a, b)):
            least, greatest = ends(result) if result[0] else (0, 0)
            assert all(least <= exact(x, y) <= greatest for x in ends(a) for y in ends(b)), (a, b)


@pytest.mark.parametrize(
    "text",
    [
        *("sinc", "spherical_bessel_j0", "airy_ai", "airy_ai_prime", "airy_bi", "airy_bi_prime"),
        *(f"polygamma(n={n})" for n in (0, 1, 3, 32)),
    ],
)
def test_oscillating_functions_are_enclosed_across_their_spans(text):
    (definition,), rng = function_named(text).results, random.Random(text)
    formula = find_formula(definition, True)
    inner, outer = sorted(map(abs, formula.spans[0]))
    draws = [inner * min(outer / inner, 2.0**40) ** rng.random() for _ in range(3)]
    for size in (inner + 2.0**-20, inner + 0.5, *draws):
        estimate = formula.kernel(-size)
        assert check(definition, [-size], estimate) and estimate[2] < 2.0**-44


def test_a_faint_term_keeps_its_sign(tmp_path):
    for text, side in (("log(exp(x) + exp(y))", 1), ("-exp(y) + x", -1)):
        kernel = find_formula(definition_of(tmp_path, text), False).kernel
        for y in (-1000.0, -1e30):
            high, low, radius, scale = kernel(3.0, y)
            assert (high, scale) == (1.5, 1) and side * low > radius
