"""Every formula that says that it is proved is, and a wrong one is not."""

import math
import random
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from screen.proofs import lemmas
from screen.proofs.claims import PROOFS
from screen.proofs.polynomials import Unproved

from ulpcheck.functions import Definition
from ulpcheck.language import f64, helper
from ulpcheck.screen import formulas
from ulpcheck.screen.formulas import doubledouble as dd
from ulpcheck.screen.formulas import (
    elementary,
    find_formula,
    gamma,
    periodic,
    periodic_wide,
)
from ulpcheck.screen.formulas.derived import elementary as derived
from ulpcheck.screen.formulas.estimate import Estimate

SLOW = ("j0", "j1", "y0", "y1", "tgamma", "lgamma", "digamma")


def formula_of(name, wide):
    return find_formula(Definition(abs, key=(name,)), wide)


def is_proved(name, wide, formula=None):
    try:
        return PROOFS[name][wide](name, formula or formula_of(name, wide)) < 1
    except Unproved:
        return False


@pytest.mark.slow
@pytest.mark.parametrize("wide", [False, True], ids=["narrow", "wide"])
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name in SLOW)) for name in PROOFS]
)
def test_the_error_is_within_the_radius(name, wide):
    assert PROOFS[name][wide](name, formula_of(name, wide)) < 1


def test_no_formula_claims_a_proof_that_it_lacks():
    listed = {
        name: tiers for name, tiers in formulas.listed_formulas().items() if not callable(tiers)
    }
    assert {name for name, tiers in listed.items() if any(f.proved for f in tiers)} == set(PROOFS)


@pytest.mark.slow
def test_the_stated_bounds_of_exp_and_log():
    assert lemmas.exp_error() < elementary.EXP_ERROR
    assert lemmas.log_error() < elementary.LOG_ERROR
    assert lemmas.exp_pair_error() < elementary.EXP_PAIR_ERROR
    assert lemmas.log_pair_error(False) < elementary.LOG_PAIR_ERROR


@pytest.mark.slow
def test_the_bounds_that_derived_screens_rest_on():
    assert lemmas.expm1_small_relative_error() < derived.SERIES_ERROR
    assert lemmas.log1p_series_error() < derived.SERIES_ERROR / 2
    assert lemmas.log_pair_error(True) + lemmas.LOG_PAIR_ABSOLUTE < derived.LOG_ERROR / 2
    assert lemmas.wide_sine_error() < periodic_wide.SINE_ERROR
    assert lemmas.wide_tangent_error() < 2 * periodic_wide.SINE_ERROR


@pytest.mark.parametrize(
    ("name", "wide"), [("sinpi", False), ("cospi", True), ("sqrt", False), ("mish", True)]
)
def test_half_the_radius_is_not_proved(name, wide):
    formula = formula_of(name, wide)
    kernel = formula.kernel

    @helper
    def halved(x: f64) -> Estimate:
        high, low, radius, scale = kernel(x)
        return high, low, 0.5 * radius, scale

    assert not is_proved(name, wide, replace(formula, kernel=halved))


def nudged(value, factor):
    """A table with its last coefficient times the factor."""
    if isinstance(value, tuple):
        return (*value[:-1], nudged(value[-1], factor))
    return value * factor


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "wide", "module", "constant", "factor", "lemma"),
    [
        ("sin", False, periodic, "_SINPI", 1 + 2.0**-49, "narrow_sine_error"),
        ("sin", False, periodic, "SINE_ERROR", 0.5, None),
        ("cos", False, periodic, "REDUCTION_ERROR", 0.25, None),
        ("tan", False, periodic, "_TAN_TOP", 1 + 2.0**-47, "narrow_tangent_error"),
        ("sin", True, periodic_wide, "_COSPI", 1 + 2.0**-44, "wide_sine_error"),
        ("digamma", True, gamma, "_WIDE_DIGAMMA", 1 + 2.0**-40, None),
    ],
)
def test_a_wrong_constant_is_not_proved(monkeypatch, name, wide, module, constant, factor, lemma):
    assert is_proved(name, wide)
    monkeypatch.setattr(module, constant, nudged(getattr(module, constant), factor))
    if lemma:
        monkeypatch.setattr(lemmas, lemma, cache(getattr(lemmas, lemma).__wrapped__))
    assert not is_proved(name, wide)


def test_a_wrong_reduction_in_one_binade_is_not_proved():
    def constants(exponent):
        first, second, *rest = periodic.narrow_constants(exponent)
        return first, second * (1 + 2.0**-50 * (exponent == 97)), *rest

    assert not is_proved("sin", False, replace(formula_of("sin", False), constants=constants))


def test_another_function_is_not_proved():
    assert not is_proved("cos", False, formula_of("sin", False))
    assert not is_proved("cos", True, formula_of("sin", True))
    assert not is_proved("j0", False, formula_of("y0", False))
    assert not is_proved("sinpi", True, formula_of("cospi", True))


def test_the_helpers_on_bits_do_what_the_proofs_take_them_to():
    rng = random.Random(0)
    for _ in range(200):
        k, x = rng.randrange(-(2**40), 2**40), rng.choice((-1, 1)) * 2 ** rng.uniform(-1074, 1023)
        assert periodic.is_odd(k + periodic.ROUNDER) == k % 2
        assert periodic.flipped(x, k + periodic.ROUNDER) == x * (-1) ** (k % 2)
        assert elementary.nearest_integer(k + rng.uniform(-0.49, 0.49)) == (k, k)
        significand, exponent = dd.split(x)
        assert 1 <= abs(significand) < 2 and math.ldexp(significand, int(exponent)) == x
        assert dd.scaled(x, -exponent) == significand
        significand, exponent = elementary.split_about_one(abs(x))
        assert 0.707 < significand < 1.4143 and math.ldexp(significand, int(exponent)) == abs(x)
        if abs(x) >= 2.0**-6:
            assert periodic_wide.whole_significand(x) == np.frexp(x)[0] * 2**53
