"""The arithmetic that formulas are built on, held to its stated bounds by MPFR."""

import math
import operator
import random

import gmpy2
import pytest

from ulpcheck.language import f64
from ulpcheck.screen.formulas import doubledouble as dd
from ulpcheck.screen.formulas import elementary

DRAWS = 400


@pytest.fixture(autouse=True)
def precise():
    with gmpy2.context(precision=1300):
        yield


@pytest.fixture
def rng():
    return random.Random(1)


def exact(parts):
    return sum(gmpy2.mpfr(float(part)) for part in parts)


def with_low(rng, high):
    return f64(high), f64(math.ulp(high) * rng.uniform(-0.25, 0.25))


def spread(rng, lowest, highest):
    return rng.choice((-1, 1)) * 2.0 ** rng.uniform(lowest, highest)


def positive_arguments(rng):
    yield from (5e-324, 2.0**-1022, 1.7976931348623157e308, 2.0**0.5, 0.5**0.5, 1 + 2.0**-52)
    for _ in range(DRAWS // 3):
        yield from (2.0 ** rng.uniform(-1074, 1023), rng.uniform(0.5, 2), 1 + spread(rng, -52, -6))


@pytest.mark.parametrize(
    ("operation", "reference", "bound"),
    [
        (dd.add, operator.add, 2.0**-104),
        (dd.mul, operator.mul, 2.0**-103),
        (dd.div, operator.truediv, 2.0**-102),
    ],
)
def test_pair_arithmetic(rng, operation, reference, bound):
    for _ in range(DRAWS):
        a = with_low(rng, spread(rng, -30, 30))
        b = with_low(rng, rng.choice((spread(rng, -30, 30), -a[0])))
        assert abs(exact(operation(a, b)) / reference(exact(a), exact(b)) - 1) < bound, (a, b)


def test_pair_sqrt(rng):
    for _ in range(DRAWS):
        a = with_low(rng, abs(spread(rng, -30, 30)))
        assert abs(exact(dd.sqrt(a)) / gmpy2.sqrt(exact(a)) - 1) < 2.0**-103, a


def test_exp(rng):
    for _ in range(DRAWS):
        x = spread(rng, -8, 9.46)
        assert abs(exact([elementary.exp(x)]) / gmpy2.exp(x) - 1) < elementary.EXP_ERROR, x


def test_log(rng):
    for x in positive_arguments(rng):
        assert abs(exact([elementary.log(x)]) / gmpy2.log(x) - 1) < elementary.LOG_ERROR, x


def test_exp_pair(rng):
    for _ in range(DRAWS):
        x = with_low(rng, spread(rng, -12, 29))
        high, low, scale = elementary.exp_pair(x)
        want = gmpy2.exp(exact(x) - int(scale) * gmpy2.log(2))
        assert abs(exact((high, low)) / want - 1) < elementary.EXP_PAIR_ERROR, x


def test_log_pair(rng):
    for high in (1.0, *positive_arguments(rng)):
        x = with_low(rng, high)
        ratio = exact(elementary.log_pair(x)) / gmpy2.log(exact(x))
        assert abs(ratio - 1) < elementary.LOG_PAIR_ERROR, x
