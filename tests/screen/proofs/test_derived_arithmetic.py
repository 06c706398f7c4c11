"""The bounds that the numbers of a derived screen carry are proved, and a wrong one is not."""

import inspect
import math
import textwrap

import numpy as np
import pytest
from flint import arb, ctx
from screen.proofs.derived_claims import CLAIMS
from screen.proofs.polynomials import Unproved

from ulpcheck.screen.formulas import find_formula, periodic_wide
from ulpcheck.screen.formulas.derived import arithmetic, circular, elementary
from ulpcheck.screen.formulas.reduction_table import FIRST_EXPONENT
from ulpcheck.targets import function_named


@pytest.mark.parametrize("name", CLAIMS)
def test_the_error_is_within_the_radius(name):
    assert CLAIMS[name]() < 1


@pytest.mark.parametrize(
    ("name", "helper", "right", "wrong"),
    [
        ("normalised", arithmetic.normalised, "spread + abs(low) * 2.0", "spread"),
        ("normalised", arithmetic.normalised, "factor * _UPWARD", "factor"),
        ("add", arithmetic.add, " + abs(second_error)", ""),
        ("add", arithmetic.add, "2 * LEAST", "LEAST / 2"),
        ("multiply", arithmetic.multiply, "2.0**-51", "2.0**-53"),
        ("divide", arithmetic.divide, "abs(lows) + abs(left)", "abs(left)"),
        ("sqrt", arithmetic.sqrt, "2.0**-50", "2.0**-53"),
        ("sqrt", arithmetic.sqrt, "a[3] & 1 == 1", "a[3] & 1 == 0"),
        ("tiny expm1", elementary._small_expm1, "< -48", "< -40"),
        ("tiny tanh", elementary.tanh, "-1 / 3", "-1 / 6"),
        ("small_log1p", elementary._small_log1p, "1.01 * radius", "radius"),
        ("exp", elementary._exp, " or radius > WIDEST", ""),
        ("log", elementary.log, "2 - 2.0**-8", "2 - 2.0**-6"),
        ("faded_sum", elementary.faded_sum, "< _MODERATE", "< 8 * _MODERATE"),
        ("far_expm1", elementary.expm1, ">= _FAR", ">= 8"),
        ("faint", elementary.faint, "< 4096", "< 6000"),
        ("wave", circular.wave, "math.pi * radius", "radius"),
        ("wave", circular.wave, "_ANGLE_ERROR", "_ANGLE_ERROR / 64"),
        ("atan", circular._atan_up_to_one, "fma(step, step, 2.0**-44)", "2.0**-44"),
    ],
)
def test_a_wrong_bound_is_not_proved(monkeypatch, name, helper, right, wrong):
    text = textwrap.dedent(inspect.getsource(helper.python)).removeprefix("@helper")
    assert text.count(right) == 1
    exec(text.replace(right, wrong), names := dict(helper.python.__globals__))
    monkeypatch.setattr(helper.python, "__code__", names[helper.python.__name__].__code__)
    with pytest.raises(Unproved):
        if not CLAIMS[name]() < 1:
            raise Unproved


def test_the_constants_are_what_the_proofs_take_them_to_be():
    with ctx.workprec(200):
        high, low, radius, scale = map(float, circular._PI)
        assert abs(arb(high) + low - arb.pi() / 2**scale) < radius
    for exponent in range(FIRST_EXPONENT, 1024):
        for x in (math.ldexp(1, exponent), -math.ldexp(2 - 2.0**-52, exponent)):
            assert circular._constants_of(np.float64(x)) == periodic_wide.wide_constants(exponent)


def test_only_a_screen_that_keeps_to_the_proved_operations_is_called_proved():
    real_part, _ = function_named("cexp").results
    assert find_formula(real_part, True).proved and not find_formula(real_part, False).proved
