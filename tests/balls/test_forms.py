"""A form shows a value to be rational only where it is."""

import random

import mpmath
import pytest
from flint import fmpq

from ulpcheck.balls import forms
from ulpcheck.balls.real import argument
from ulpcheck.balls.stand_in import MPMATH
from ulpcheck.balls.working import Pole, Unsettled, Working, evaluation

FUNCTIONS = sorted({*forms._ODD, *forms._EVEN, "exp", "ln", "sqrt", "acos", "sinpi", "cospi"})
LEAVES = "x (-x) (x/6) (2*x) pi (pi*x) (pi*x/6) (-pi/4) e ln2 ln10 degree mpf(10) mpf(0.5)"


def on_balls(formula, x):
    names = set(compile(formula, "", "eval").co_names) - {"x", "abs"}
    return eval(formula, {"x": argument(x), **{name: getattr(MPMATH, name) for name in names}})


@pytest.mark.parametrize(
    ("formula", "x", "exact"),
    [
        ("sin(2 * pi * x)", 1e300, 0),
        ("cos(pi / 180 * x) + sin(radians(x / 3))", 90.0, fmpq(1, 2)),
        ("tan(x * degree)", -225.0, -1),
        ("(exp(x) - e) + (tanh(x) + tanh(-x)) + (cosh(x) - cosh(-x))", 1.0, 0),
        ("(acos(x) + atan(x)) / pi", -1.0, fmpq(3, 4)),
        ("log(x) / log(10) + log(x / 125) / ln2", 1000.0, 6),
        ("(1 + exp(x)) ** 2 / (1 + 2 * exp(x) + exp(x) * exp(x))", 0.3, 1),
        ("sin(x) ** 2 + cos(x) ** 2", 1.0, None),
        ("sin(x + exp(-9000)) - sin(x)", 1.0, None),
    ],
)
def test_what_a_form_shows(formula, x, exact):
    with evaluation(64, Working(has_forms=True)):
        assert on_balls(formula, x).rational() == exact


def drawn(rng, depth):
    if not depth or rng.random() < 0.2:
        return rng.choice(LEAVES.split())
    a, b = drawn(rng, depth - 1), drawn(rng, depth - 1)
    return rng.choice(
        (f"{rng.choice(FUNCTIONS)}({a})",) * 5
        + (f"({a}+{b})", f"({a}-{b})", f"({a}*{b})", f"({a}/{b})", f"({a})**-2", f"abs({a})")
    )


def test_numbers_whose_forms_are_in_a_ratio_are_too():
    rng, seen, pairs = random.Random(0), {}, 0
    with evaluation(128, Working(has_forms=True)), mpmath.workprec(128):
        for _ in range(1000):
            try:
                y = on_balls(formula := drawn(rng, 2), x := rng.choice((1.0, -0.5, 3.0, 8.0)))
                value = eval(formula, {**vars(mpmath), "x": mpmath.mpf(x)})
            except (Pole, Unsettled, ZeroDivisionError):
                continue
            if not hasattr(y, "form") or not abs(value) < 1e9:
                continue
            if not (terms := y.form().terms):
                assert abs(value) < 1e-25, formula
                continue
            key = frozenset(product for product, _ in terms)
            form, first = seen.setdefault(key, (y.form(), value))
            if (ratio := y.form().multiple_of(form)) is not None:
                assert mpmath.almosteq(value, first * ratio, 1e-20), formula
                pairs += form is not y.form() and not y.is_exact()
    assert pairs > 100
