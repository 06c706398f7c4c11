"""Every function on balls holds the value of an independent library, at inputs and on pieces."""

import random

import gmpy2
import mpmath
import pytest
from flint import arb, fmpq

from ulpcheck.balls.real import Real, argument, ball_of
from ulpcheck.balls.stand_in import MPMATH
from ulpcheck.balls.working import Unsettled, evaluation
from ulpcheck.screen.pieces import NARROW, WIDE
from ulpcheck.screen.proof import Piece

BITS = 1500
# A formula, the range of its binary exponents, and whether it takes negative inputs too.
BY_MPFR = [
    *((f"{name}(x)", -60, 8, True) for name in "exp expm1 sinh cosh tanh erf erfc".split()),  # noqa: SIM905
    *((f"{name}(x)", -60, 5, True) for name in "sin cos tan cot sech coth j0 j1".split()),  # noqa: SIM905
    *((f"{name}(x)", -60, 60, True) for name in ("atan", "asinh")),
    *((f"{name}(x)", -60, -1, True) for name in ("asin", "acos", "atanh", "log1p")),
    *((f"{name}(x)", -60, 60, False) for name in ("log", "log10", "sqrt", "cbrt", "digamma")),
    ("acosh(1 + x)", -30, 60, False),
    ("gamma(x)", -8, 7, True),
    ("digamma(x)", -8, 7, True),
    ("atan2(x, -2 + x)", -8, 8, True),
    ("exp(x * x) * erfc(x)", -4, 12, False),
    ("exp(x) / (1 + exp(x))", -4, 9, True),
    ("log(1 + exp(x)) - x", -4, 9, True),
    ("x * (sqrt(x * x + 1) - x)", -20, 60, True),
    ("sin(exp(x / (1 + x * x)) * 3) ** 3", -10, 10, True),
    ("x ** (x / 3)", -8, 6, False),
    ("tanh(exp(-x)) * exp(x)", 0, 9, False),
]
# MPFR lacks these, so mpmath's own algorithms are the judge.
BY_MPMATH = [
    *((f"{name}(x)", -8, 3, True) for name in "sinpi cospi ei si airyai fresnels erfi".split()),  # noqa: SIM905
    *((f"bessel{kind}({n}, x)", -8, 5, False) for kind in "jyik" for n in ("1", "mpf(1) / 3")),
    ("besseli(0, x) * exp(-x)", 4, 9, False),
    ("erfinv(x)", -30, -1, True),
    ("erfinv(1 - x)", -30, -1, False),
    ("psi(2, x)", -4, 5, True),
    ("loggamma(x)", -20, 40, False),
    ("zeta(1 + x)", -4, 5, False),
    ("lambertw(x)", -8, 8, False),
    ("gammainc(mpf(3) / 2, x, regularized=True)", -3, 4, False),
]


def true_value(formula, x, by_mpfr):
    if by_mpfr:
        with gmpy2.context(precision=BITS):
            significand, exponent = eval(
                formula, {**vars(gmpy2), "x": gmpy2.mpfr(x)}
            ).as_mantissa_exp()
        value = arb((int(significand), int(exponent)))
    else:
        with mpmath.workprec(260):
            value = ball_of(eval(formula, {**vars(mpmath), "x": mpmath.mpf(x)}))
    return value * arb(1, 2.0 ** -(600 if by_mpfr else 230))


def on_balls(formula, x):
    names = set(compile(formula, "", "eval").co_names) - {"x", "abs"}
    return eval(formula, {"x": x, **{name: getattr(MPMATH, name) for name in names}})


@pytest.mark.parametrize(("formula", "low", "high", "signed"), BY_MPFR + BY_MPMATH)
def test_models_hold_the_true_value(formula, low, high, signed):
    """On long pieces the remainder is most of the radius, so a bound that is too low shows."""
    draw, by_mpfr, held = random.Random(formula), (formula, low, high, signed) in BY_MPFR, 0
    for trial in range(24 if by_mpfr else 10):
        tier = WIDE if trial % 4 == 3 else NARROW
        fmt = tier.format
        x = draw.uniform(1, 2) * 2.0 ** draw.randint(low, high) * draw.choice((1, 1 - 2 * signed))
        size = fmt.min_normal_bits >> draw.choice((0, 1, 2, 3, 5, 8, 12))
        piece = Piece(tier, int(fmt.encode([x])[0]) & -size, size)
        with evaluation(160, piece.working()):
            try:
                model = on_balls(formula, piece.x).model()
            except Unsettled:
                continue
            for step in (0, draw.randrange(size), size - 1):
                at = fmt.value(piece.start + step)
                ball = model if type(model) is arb else model(arb(fmpq(2 * step, size) - 1))
                assert ball.overlaps(true_value(formula, at, by_mpfr)), (at, size)
            held += ball.rel_accuracy_bits() > 30
        with evaluation(192):
            single = on_balls(formula, argument(at)).model()
            assert single.overlaps(true_value(formula, at, by_mpfr))
            assert single.rel_accuracy_bits() > 50, at
    assert held >= 2


@pytest.mark.parametrize(
    ("formula", "x", "exact"),
    [
        ("x ** 3 / 6", 3.0, fmpq(9, 2)),
        ("cbrt(x) + sqrt(x) + log(x, 4)", 64.0, 15),
        ("log10(x) * 10 ** -x", 1.0, 0),
        ("gamma(x) + sinpi(x) + cospi(x)", 5.0, 23),
        ("hypot(x, 4) + abs(mpc(x, 4))", 3.0, 10),
        ("exp(x) + cos(x) + erfc(x) + sinc(x)", 0.0, 4),
        ("floor(x) + x % 2 + nint(x)", -2.5, fmpq(-7, 2)),
    ],
)
def test_exact_values_are_known_as_such(formula, x, exact):
    with evaluation(64):
        assert on_balls(formula, argument(x)).rational() == exact


@pytest.mark.parametrize(
    "formula",
    [
        "1 - tanh(x)",
        "1 - erf(x)",
        "log(1 + exp(x)) - x",
        "1 - exp(x) / (1 + exp(x))",
        "exp(-exp(x))",
    ],
)
def test_the_side_of_a_plateau_needs_no_precision(formula):
    with evaluation(64):
        value = on_balls(formula, argument(1e300))
        assert isinstance(value, Real) and value.sign() == 1 and value.within(0, 5e-324)
