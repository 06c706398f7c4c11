"""The definitions of the transcendental functions, held to MPFR."""

import math
import random
from fractions import Fraction
from itertools import pairwise

import mpmath
import numpy as np
import pytest
from functions import mpfr_judge
from functions.mpfr_judge import LIMIT, true_value

from ulpcheck.formats import BF16, F16, F32, F64, FORMATS, I32, Signature, round_exact
from ulpcheck.functions import find_function
from ulpcheck.functions.model import WORDS_PER_ARGUMENT, Either, Near

UNARY = [name for name in (*mpfr_judge.DIRECT, *mpfr_judge.COMPOSED) if name not in ("jn", "yn")]
SIZES = (0.0, 5e-324, 1e-300, 0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0, 27.0, 99.0, 100.0, 1e15 + 0.5)
EDGES = [math.nan, *(s * x for x in (*SIZES, 1.7976931348623157e308, math.inf) for s in (1, -1))]
MAY_LOSE_BITS = 40


def fraction(number):
    if not isinstance(number, mpmath.mpf):
        return Fraction(number)
    significand, exponent = number.man_exp
    return int(mpmath.sign(number)) * abs(int(significand)) * Fraction(2) ** exponent


def clamped(value):
    limit = Fraction(2) ** (LIMIT - 1)
    return max(1 / limit, min(abs(value), limit)) * ((value > 0) - (value < 0))


def answer(name, *args, precision=96):
    (definition,) = find_function(name).results
    special = definition.special(*args)
    if special is not None or math.isnan(args[-1]):
        return math.nan if special is None else special
    with mpmath.workprec(precision):
        return definition.value(*args[:-1], mpmath.mpf(args[-1]))


def check(name, *args, precision=96):
    got = answer(name, *args, precision=precision)
    want = true_value(name, *args, bits=precision + 64)
    where = f"{name}{args} at {precision} bits"
    if isinstance(want, float):
        allowed = got.answers if isinstance(got, Either) else [got]
        assert not isinstance(got, mpmath.mpf), f"{where} must be exact"
        assert repr(want) in [repr(float(one)) for one in allowed], where
        return
    if isinstance(got, Near):
        lead, rest = fraction(got.lead), fraction(got.rest)
        assert (want > lead) == (rest > 0) and rest != 0, where
        error = abs(want - lead - rest) - abs(lead) / 2 ** (precision + 62)
        assert error <= abs(rest) / 2 ** (precision - MAY_LOSE_BITS), where
        return
    want, value = clamped(want), clamped(fraction(got))
    good_bits = precision - MAY_LOSE_BITS if isinstance(got, mpmath.mpf) else precision + 60
    assert abs(value - want) <= abs(want) / 2**good_bits, where


def landmarks(name, fmt):
    points = find_function(name).landmarks(Signature((fmt,), (fmt,)))
    return fmt.decode(fmt.encode(np.array(points).ravel())).tolist()


def draws(name, count):
    rng = random.Random(name)
    for _ in range(count):
        sign = rng.choice((-1, 1))
        yield sign * 2 ** rng.uniform(-1074, 1023)
        yield sign * 2 ** rng.uniform(-12, 12)
        yield rng.uniform(-40, 40)
        yield sign * (1 + rng.choice((-1, 1)) * 2 ** rng.uniform(-53, 0))


@pytest.mark.parametrize("name", UNARY)
def test_values_and_special_values(name):
    for x in (*EDGES, *landmarks(name, F64)[::3], *draws(name, 25)):
        check(name, x)


@pytest.mark.parametrize("name", UNARY)
def test_precision_keeps_up(name):
    for x in (5e-324, 0.3, -0.7, 1.3, 9.1, -23.3, 700.1, 1e300):
        check(name, x, precision=768)
    for x in (1e-300, 0.3):
        check(name, x, precision=2560)


@pytest.mark.parametrize("name", UNARY)
def test_no_exact_case_is_left_to_an_approximation(name):
    """No precision could tell such a result from its neighbours."""
    for x in (*(k / 4 for k in range(-16, 40)), 64.0, 99.0, 1000.0, 2.0**-30, 1e22, 208063.0**3):
        got = answer(name, x, precision=400)
        if isinstance(got, mpmath.mpf) and abs(mpmath.mag(got)) < 1000:
            value = fraction(got)
            nearest = Fraction(F64.value(round_exact(F64, value)))
            assert abs(value - nearest) > abs(value) / 2**300, x


@pytest.mark.parametrize(
    ("name", "x", "lead"),
    [
        *((name, 1, 1) for name in ("tanh", "erf", "normcdf", "sigmoid")),
        *((name, -1, -1) for name in ("tanh", "erf", "expm1", "exp2m1", "exp10m1", "elu")),
        *((name, 1, None) for name in ("softplus", "silu", "gelu", "gelu_tanh", "mish")),
        ("erfc", -1, 2),
        ("log_sigmoid", -1, None),
    ],
)
def test_plateaus_keep_their_rest(name, x, lead):
    for size in (30.5, 1e4 + 0.5, 1e300):
        got = answer(name, x * size)
        assert isinstance(got, Near) and got.lead == (lead or x * size)
    rest = true_value(name, x * 30.5, bits=4000) - Fraction(lead or x * 30.5)
    assert abs(fraction(answer(name, x * 30.5).rest) / rest - 1) < 2.0**-70


@pytest.mark.parametrize("name", UNARY)
def test_declared_properties_hold(name):
    function = find_function(name)
    points = {*landmarks(name, F32), *draws(name, 10), *(k / 7 for k in range(-70, 70))}
    ends = [end for span in function.rising + function.falling for end in span]
    points |= {x for end in ends for x in (end, end - 1e-13, end + 1e-13) if end}
    values = [(x, true_value(name, x)) for x in sorted(points) if x]
    values = [(x, y) for x, y in values if y == y]
    assert all(function.bounds[0] <= y <= function.bounds[1] for _, y in values)
    for spans, sign in ((function.rising, 1), (function.falling, -1)):
        for low, high in spans:
            inside = [(x, sign * y) for x, y in values if low <= x <= high and abs(x) < 1e3]
            assert all(a <= b for (_, a), (_, b) in pairwise(inside)), (low, high)


@pytest.mark.parametrize(
    ("name", "fmt", "x"),
    [
        ("sin", F32, 16367173 * 2.0**72),
        ("cos", F64, 6381956970095103 * 2.0**797),
        ("exp", F32, float.fromhex("0x1.62e42ep+6")),
        ("exp", F64, float.fromhex("0x1.62e42fefa39efp+9")),
        ("cosh", F16, -11.78125),
        ("tgamma", F32, float.fromhex("0x1.18521ep+5")),
        ("lgamma", F32, F32.value(0xC01D3FE5)),
        ("j0", F32, F32.value(0x4019E8A9)),
    ],
)
def test_landmarks_come_within_a_step_of_known_hard_inputs(name, fmt, x):
    step = 2.0 ** (math.frexp(x)[1] - fmt.precision)
    assert min(abs(point - x) for point in landmarks(name, fmt)) <= step


@pytest.mark.parametrize("name", [*UNARY, *mpfr_judge.PAIRS])
def test_landmarks_exist_in_small_formats(name):
    for fmt in (BF16, FORMATS["e4m3"]):
        points = find_function(name).landmarks(Signature((fmt,), (fmt,)))
        assert points and np.isfinite(points).all()


@pytest.mark.parametrize("name", ["jn", "yn"])
def test_bessel_functions_of_any_order(name):
    function, signature = find_function(name), Signature((I32, F32), (F32,))
    words = np.random.default_rng(1).integers(0, 2**64, (2 * WORDS_PER_ARGUMENT, 300), np.uint64)
    orders, patterns = function.sampler(signature, words)
    sampled = list(zip(I32.decode(orders).tolist(), F32.decode(patterns).tolist(), strict=True))
    assert max(abs(n) for n, _ in sampled) <= 128 and min(n for n, _ in sampled) < 0
    edges = [(n, x) for n in (-3, -2, 0, 1, 2, 3) for x in EDGES]
    large = [(1000, 1000.0), (5000, 4500.0), (5000, 5100.0), (23171, 1e9), (-(2**31), 3e38)]
    for n, x in sampled + edges + large:
        check(name, n, x)
    check(name, 40, 35.5, precision=2560)


def test_huge_orders_do_not_hang():
    order = 2**31 - 1
    assert 0 < answer("jn", order, 1e9) < mpmath.ldexp(1, -LIMIT)
    assert answer("yn", order, 1e9) < -mpmath.ldexp(1, LIMIT)
    with pytest.raises(mpmath.libmp.NoConvergence):
        answer("jn", order, 2.0**31)


@pytest.mark.parametrize("rounding", mpfr_judge.MODES)
@pytest.mark.parametrize("fmt", [F16, BF16, F32, F64, FORMATS["e4m3"], FORMATS["e5m2"]], ids=str)
def test_the_judge_rounds_as_the_product_does(fmt, rounding):
    for x in (*draws("exp", 10), 6.15, -16.9, -103.5, -744.9):
        want = round_exact(fmt, true_value("exp", x), rounding)
        assert mpfr_judge.correctly_rounded("exp", [x], fmt, rounding) == (want,), x
