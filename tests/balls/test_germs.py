"""A germ's terms are those of the function, and its error bounds what they leave out."""

import mpmath
import pytest

from ulpcheck.balls import germ_library  # noqa: F401
from ulpcheck.balls.germs import Germ, T
from ulpcheck.balls.real import ONE
from ulpcheck.balls.stand_in import MPMATH
from ulpcheck.balls.working import Working, evaluation

ANALYTIC = """exp expm1 ln log1p sqrt cbrt sin cos tan sinpi cospi sinc sincpi sinh cosh tanh asin
    acos atan asinh atanh erf erfc erfi erfinv fresnels gamma rgamma loggamma digamma j0 j1 ei li si
    ci shi chi lambertw airyai airybi"""
# With a t at which the next term is plainly smaller than the last that is kept.
FORMULAS = [
    *((f"{name}(mpf(3) / 8 - 1 / t)", 1e6) for name in ANALYTIC.split()),
    *((f"{name}(1 / t)", 1e6) for name in "gamma loggamma digamma ei ci sinc asinh".split()),  # noqa: SIM905
    *((f"{name}(t)", 1e4) for name in "gamma loggamma digamma erfc ei airyai airybi".split()),  # noqa: SIM905
    *((f"{name}(-t)", 1e8) for name in "erf ei atan asinh tanh cosh ellipk ellipe".split()),  # noqa: SIM905
    *((f"bessel{kind}({n}, 1 / t)", 1e12) for kind in "jyik" for n in ("0", "1", "mpf(1) / 3")),
    *((f"bessel{kind}(2, t)", 1e4) for kind in "ik"),
    *((f"{name}(-3 + 1 / t)", 1e6) for name in ("gamma", "rgamma", "digamma", "j1")),
    *((f"{name}(1 - 1 / t)", 1e6) for name in "asin acos atanh ellipk ellipe zeta".split()),  # noqa: SIM905
    ("psi(2, t) * psi(3, -1 / t)", 1e6),
    ("zeta(t) - 1", 100),
    ("acosh(1 + 1 / t) + acosh(t)", 1e6),
    ("atan2(1 / t, -t) + hypot(t, 3)", 1e6),
    ("(1 + 1 / t) ** t + (1 / t) ** (1 / t)", 1e9),
    ("log(1 + exp(t)) - t", 30),
    ("exp(-exp(t)) * (2 ** t + t ** 2)", 100),
    ("(t - 1) ** -3 + abs(1 - t) ** (mpf(-7) / 2)", 1e6),
]


def as_mpf(real):
    significand, exponent = real.model().mid().man_exp()
    return mpmath.ldexp(int(significand), int(exponent))


def size_of(scale, t):
    power, logs = (mpmath.fdiv(int(part.p), int(part.q)) for part in scale[:2])
    return t**power * mpmath.log(t) ** logs * mpmath.exp(sum_of(scale.growth, t))


def sum_of(terms, t):
    return mpmath.fsum(as_mpf(weight) * size_of(scale, t) for scale, weight in terms)


def expanded(formula):
    names = set(compile(formula, "", "eval").co_names) - {"t", "abs"}
    return eval(formula, {"t": Germ([(T, ONE)]), **{name: getattr(MPMATH, name) for name in names}})


@pytest.mark.parametrize(("formula", "t"), FORMULAS)
def test_the_terms_are_right_to_within_the_error(formula, t):
    with evaluation(300, Working(terms=4, has_forms=True)), mpmath.workprec(300):
        germ, t = expanded(formula), mpmath.mpf(t)
        value = eval(formula, {**vars(mpmath), "t": t})
        bound = size_of(germ.error, t) if germ.error else abs(value) * 2.0**-120
        assert abs(value - sum_of(germ.terms, t)) < 500 * bound < abs(value)


@pytest.mark.parametrize("formula", ["j0(t)", "bessely(1, t)", "airyai(-t)", "airybi(-t)", "ci(t)"])
def test_the_ball_of_a_wave_holds_its_height(formula):
    with evaluation(128, Working(terms=4, has_forms=True)):
        ((scale, weight),) = expanded(formula).terms
        places = (mpmath.mpf(400) + step / mpmath.mpf(7) for step in range(24))
        heights = [abs(eval(formula, {**vars(mpmath), "t": t})) / size_of(scale, t) for t in places]
        assert 0.9 < max(heights) / float(weight.bounds()[1]) < 1.01
