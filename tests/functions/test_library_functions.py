"""The functions of PyTorch, JAX and SciPy that C lacks, and parameters, held to their judges."""

import math
import random
from fractions import Fraction
from itertools import islice

import numpy as np
import pytest

from trust.library_functions import JUDGES, true_answers
from ulpcheck.formats import F32, F64
from ulpcheck.functions import Context, resolve_signature
from ulpcheck.functions.model import SKIP, WORDS_PER_ARGUMENT, Either
from ulpcheck.functions.parameters import split_call
from ulpcheck.screen.enclosure import CEILING, FLOOR, Ball, Enclosure
from ulpcheck.screen.fit import Fitter
from ulpcheck.screen.pieces import KIND, LEAD, NARROW, RADIUS, SCALE, SLOPE, TERMS, WIDE
from ulpcheck.targets import function_named

WITH_PARAMETERS = [
    "softplus(beta=0.3, threshold=20)",
    "softplus(beta=-2)",
    "elu(alpha=0.1)",
    "celu(alpha=3)",
    "leaky_relu(negative_slope=-0.2)",
    "hardtanh(max_val=0.7, min_val=0.1)",
    "threshold(threshold=-0.1, value=20)",
    "softshrink(lambd=0.3)",
    "squareplus(b=0.1)",
    "logit(eps=1e-6)",
    "polygamma(n=0)",
    "polygamma(n=4)",
    "multigammaln(p=5)",
    "legendre_polynomial_p(n=8)",
    "pow(exponent=-3)",
    "pow(exponent=2.4)",
]
SIZES = (0.0, 2.0**-149, 0.5, 1.0, 3.0, 20.0, 100.5, 2.0**127, math.inf)


def judged(text, args):
    name, texts = split_call(text)
    return true_answers(name, args, **{key: Fraction(value) for key, value in texts.items()})


def inputs_of(function, signature):
    rng = random.Random(function.name)
    rows = list(function.landmarks(signature))
    rows = rng.sample(rows, min(len(rows), 6))
    if len(signature.args) == 1:
        draws = [2 ** rng.uniform(-reach, reach) for reach in (2, 2, 6, 40)]
        return [*rows, (math.nan,), *((s * x,) for x in (*SIZES, *draws) for s in (1, -1))]
    count = len(signature.args)
    words = np.random.default_rng(3).integers(0, 2**64, (count * WORDS_PER_ARGUMENT, 12), np.uint64)
    rows += F32.decode(np.array(function.sampler(signature, words))).T.tolist()
    signed = [*SIZES, *(-x for x in SIZES), math.nan]
    return rows + [rng.choices(signed, k=count) for _ in range(12)]


def clamped(value):
    value = Fraction(*map(int, value.as_integer_ratio()))
    return max(FLOOR, min(abs(value), CEILING)) * ((value > 0) - (value < 0))


def is_narrow(known):
    return not isinstance(known, Ball) or known.radius <= abs(known.center) / 2**90


@pytest.mark.parametrize("text", [*JUDGES, *WITH_PARAMETERS])
def test_balls_and_mpmath_agree_with_the_judge(text):
    function = function_named(text)
    signature = resolve_signature(function, "f32")
    (definition,) = function.definitions(Context(signature))
    for row in inputs_of(function, signature):
        args = F32.decode(F32.encode(np.array(row, float))).tolist()
        enclosure, right = Enclosure(definition, args), judged(text, args)
        if right is None:  # The test below holds those that only the product knows.
            continue
        known = next(known for _, known in enclosure if is_narrow(known))
        assert not enclosure.estimated and enclosure.is_borne_out(known), args
        if isinstance(known, Ball):
            assert abs(known.center - clamped(right[0])) <= abs(known.center) / 2**88, args
        else:
            own = () if known is SKIP else known.answers if isinstance(known, Either) else (known,)
            assert set(map(repr, own)) == set(map(repr, right)), args


def first_known(name, args):
    function = function_named(name)
    (definition,) = function.definitions(Context(resolve_signature(function, "f64")))
    return next(iter(Enclosure(definition, args)))[1]


@pytest.mark.parametrize(
    "args", [(65.0, 65.0), (2048.5, 1500.0), (32768.0, 32000.0), (2.0**20, 2.0**20), (300.0, 0.25)]
)
def test_the_lower_gamma_of_a_large_shape_is_known_at_the_first_precision(args):
    known, (right,) = first_known("gammainc", args), judged("gammainc", args)
    assert is_narrow(known) and abs(known.center - clamped(right)) <= known.center / 2**88


@pytest.mark.parametrize(
    ("name", "args", "right"),
    [
        ("betainc", (0.5, 1.0, 2.0**-1074), Fraction(1, 2**537)),
        ("betaincc", (0.5, 1.0, 0.5625), Fraction(1, 4)),
        ("betainc", (1.0, 0.5, 0.75), Fraction(1, 2)),
        ("betainc", (0.5, 2.0, 0.25), Fraction(11, 16)),  # (3 - x) sqrt(x) / 2
        ("betaincc", (2.0, 3.0, 0.5), Fraction(5, 16)),
    ],
)
def test_a_rational_incomplete_beta_is_exact(name, args, right):
    assert first_known(name, args) == Ball(right)


@pytest.mark.parametrize(
    ("name", "args", "right"),
    [
        ("zeta", (2.0, -2000.5), lambda: math.pi**2 - 1 / 2001),
        ("zeta", (3.0, -2000.5), lambda: 1 / (2 * 2001**2)),
        ("zeta", (1025.0, -1.5), lambda: Fraction(2, 5) ** 1025),
        ("zeta", (1101.0, -0.375), lambda: -(Fraction(8, 3) ** 1101)),
        ("zeta", (2.0**30, 1 + 2.0**-23), lambda: math.exp(-(2.0**30) * math.log1p(2.0**-23))),
        ("gammainc", (2.0**100, 2.0**100 + 2.0**77), lambda: 1),
        ("betaincc", (2.0**127, 0.5, 1 - 2.0**-24), lambda: 1),
        ("gammainc", (2.0**30, 2.0**30), None),
        ("betainc", (8192.0, 8193.0, 0.5), None),
    ],
)
def test_large_arguments_are_answered_or_undecided(name, args, right):
    found = [known for _, known in islice(Enclosure(function_named(name).results[0], args), 1)]
    assert len(found) == (right is not None)
    assert all(abs(known.center / Fraction(right()) - 1) < 1e-6 for known in found)


@pytest.mark.parametrize(
    "tier", [NARROW, pytest.param(WIDE, marks=pytest.mark.slow)], ids=["f32", "f64"]
)
@pytest.mark.parametrize(
    ("name", "x"),
    [
        *((name, x) for name in ("i0e", "scaled_modified_bessel_k1") for x in (5.0, 64.0, 1e20)),
        *((name, x) for name in ("ellipk", "ellipe") for x in (0.9, -1e10)),
        *(("expi", x) for x in (-3.0, 40.0)),
        *(("airy_ai", x) for x in (-5.0, 9.0)),
        ("airy_bi_prime", -5.0),
        *(("riemann_zeta", x) for x in (-5.0, 0.3, 3.0, 41.0)),
    ],
)
def test_the_expansions_give_true_pieces(name, x, tier):
    check_piece(name, x, tier)


@pytest.mark.parametrize(
    ("name", "x"), [("expi", -200.0), ("expi", 200.0), ("airy_ai_prime", 40.0), ("airy_bi", 40.0)]
)
def test_the_expansions_serve_past_the_range_of_f32(name, x):
    check_piece(name, x, WIDE)


def check_piece(name, x, tier):
    fmt, size = tier.format, tier.format.min_normal_bits >> 9
    start = int(fmt.encode(np.array([x]))[0]) // size * size
    fitter = Fitter(function_named(name).results[0], tier, False, tier.least_piece)
    row = fitter._row(start, size, fitter._precision(start, size))
    assert row[KIND] and row[RADIUS] < math.inf
    count = tier.degree + 1
    for step in (0, size // 3, size - 1):
        t = Fraction(2 * step - size, size)
        value = Fraction(row[LEAD]) + Fraction(row[SLOPE]) * t
        value += sum(Fraction(term) * t ** (k % count) for k, term in enumerate(row[TERMS:]))
        (right,) = judged(name, [fmt.value(start + step)])
        assert abs(value - clamped(right) / Fraction(2) ** int(row[SCALE])) <= row[RADIUS]


def test_the_largest_double_takes_no_judge_too_long():
    for name in ("airy_ai", "expi", "i0e", "riemann_zeta", "log_ndtr", "ellipe"):
        for x in (F64.largest, -F64.largest, F64.least):
            enclosure = Enclosure(function_named(name).results[0], [x])
            assert enclosure.is_borne_out(next(k for _, k in enclosure if is_narrow(k))), (name, x)
