"""Limits that Vulkan and WGSL inherit from an expression, held to plain intervals in MPFR."""

import math
from functools import partial
from itertools import product

import gmpy2
import numpy as np
import pytest
from gmpy2 import mpfr

from ulpcheck.formats import F16, F32
from ulpcheck.functions import Context, find_function, resolve_signature
from ulpcheck.gate.profiles import published_limit
from ulpcheck.inputs import parse_ranges
from ulpcheck.judge.arrays import Judge
from ulpcheck.judge.inherited import EXPRESSIONS, inherited_error
from ulpcheck.judge.verdict import COMPARED, OUTCOME, OVER_LIMIT, Rules
from ulpcheck.language import default_backend
from ulpcheck.run.planning import thresholds_of
from ulpcheck.screen.tables import prepare_screens


def permitted(name, fmt, args):
    """The least and the greatest value of an expression, from Vulkan's table of precisions."""
    half = fmt == F16

    def gap(y):
        return mpfr(2) ** (
            max(gmpy2.get_exp(y) - 1 if y else fmt.emin, fmt.emin) - fmt.fraction_bits
        )

    def ends(f, *ranges):
        values = [f(*corner) for corner in product(*ranges)]
        return min(values), max(values)

    def rounded(f, *ranges):
        low, high = ends(f, *ranges)
        return gmpy2.floor(low / gap(low)) * gap(low), gmpy2.ceil(high / gap(high)) * gap(high)

    def near(f, *ranges, ulps=0, absolute=0):
        low, high = ends(f, *ranges)
        error = max(ulps * gap(max(-low, high) * (1 - mpfr(2) ** -100)), absolute)
        return low - error, high + error

    add, sub, mul = (partial(rounded, f) for f in (gmpy2.add, gmpy2.sub, gmpy2.mul))
    div, one = partial(near, gmpy2.div, ulps=2.5), [mpfr(1)]
    circle = partial(near, absolute=2.0 ** (-7 if half else -11))
    atan2 = partial(near, gmpy2.atan2, ulps=5 if half else 4096)

    def exp(a, f=gmpy2.exp):
        return near(f, a, ulps=(1 if half else 3) + 2 * max(map(abs, a)))

    def log(a, f=gmpy2.log):
        inside, outside = max(a) >= 0.5 and min(a) <= 2, min(a) < 0.5 or max(a) > 2
        return near(f, a, ulps=3 * outside, absolute=inside * 2.0 ** (-7 if half else -21))

    def sqrt(a):
        return div(one, near(gmpy2.rec_sqrt, a, ulps=2))

    def hyperbolic(combine):
        return mul(combine(exp(x), exp([-x[0]])), [mpfr(0.5)])

    x, y, z, *_ = [[mpfr(arg)] for arg in args] + [None] * 2
    return {
        "acos": lambda: atan2(sqrt(sub(one, mul(x, x))), x),
        "acosh": lambda: log(add(x, sqrt(sub(mul(x, x), one)))),
        "asin": lambda: atan2(x, sqrt(sub(one, mul(x, x)))),
        "asinh": lambda: log(add(x, sqrt(add(mul(x, x), one)))),
        "atanh": lambda: mul(log(div(add(one, x), sub(one, x))), [mpfr(0.5)]),
        "cosh": lambda: hyperbolic(add),
        "fma": lambda: add(mul(x, y), z),
        "fmod": lambda: sub(x, mul(y, ends(gmpy2.trunc, div(x, y)))),
        "pow": lambda: exp(mul(y, log(x, gmpy2.log2)), gmpy2.exp2),
        "sinh": lambda: hyperbolic(sub),
        "sqrt": lambda: sqrt(x),
        "tan": lambda: div(circle(gmpy2.sin, x), circle(gmpy2.cos, x)),
        "tanh": lambda: div(hyperbolic(sub), hyperbolic(add)),
    }[name]()


def exact_and_limit(name, fmt, args):
    exact = (pow if name == "pow" else getattr(gmpy2, name))(*map(mpfr, args))
    low, high = permitted(name, fmt, args)
    return exact, max(exact - low, high - exact)


RANGES = {
    **{name: ["-0.99:-0.01"] for name in ("acos", "asin", "atanh")},
    **{name: ["0.01:8"] for name in ("asinh", "cosh", "sinh", "sqrt", "tanh")},
    "acosh": ["1.01:100"],
    "fma": ["0.5:4", "0.5:4", "-64:-17"],
    "fmod": ["1:1000", "0.5:3"],
    "pow": ["0.25:6", "-3:-0.25"],
    "tan": ["1.6:3.1"],
}


def drawn(name, fmt, count):
    random, signature = np.random.default_rng(1), resolve_signature(find_function(name), fmt.name)
    ranges = parse_ranges(RANGES[name], signature.args)
    args = [fmt.from_keys(random.integers(*ends, count).astype(fmt.dtype)) for ends in ranges]
    return signature, ranges, args, list(zip(*(fmt.decode(a).tolist() for a in args), strict=True))


@pytest.mark.parametrize("fmt", [F16, F32], ids=str)
@pytest.mark.parametrize("name", EXPRESSIONS)
def test_the_limit_is_that_of_the_expression(name, fmt):
    with gmpy2.context(precision=200):
        for row in drawn(name, fmt, 12)[-1]:
            limit = exact_and_limit(name, fmt, row)[1]
            found = inherited_error(name, fmt)(tuple(map(np.float64, row)))
            assert limit <= found <= limit * (1 + 2**-22) + 2.0**-40, row


@pytest.mark.parametrize(
    "name, args",
    [
        ("sqrt", [0]),
        ("tan", [math.pi / 2]),  # The cosine may be zero.
        ("tan", [4]),
        ("sinh", [88.8]),
        ("tanh", [88.5]),  # The divisor is above 2^126.
        ("asinh", [-1e4]),  # The sum may be negative.
        ("asin", [1]),
        ("pow", [-2, 2]),
        ("pow", [1e-45, 0.03]),  # The base may be read as zero.
        ("pow", [10, 39]),
        ("fma", [1e38, 4, -3e38]),
    ],
)
def test_where_a_part_has_no_limit_any_result_is_permitted(name, args):
    assert math.isnan(inherited_error(name, F32)(tuple(map(np.float64, np.float32(args)))))


def test_a_sum_may_round_away_from_a_term_that_doubles_lose():
    assert inherited_error("fma", F32)(tuple(np.float64([1, 1, 2.0**-100]))) >= 2.0**-23


@pytest.mark.parametrize("name, fmt", [("sqrt", F32), ("asin", F16), ("pow", F32)], ids=str)
def test_the_compiled_judge_holds_each_input_to_it(name, fmt):
    signature, ranges, args, rows = drawn(name, fmt, 400)
    factors = np.random.default_rng(2).uniform(-2, 2, len(rows))
    with gmpy2.context(precision=200):
        exact, limits = zip(*(exact_and_limit(name, fmt, row) for row in rows), strict=True)
        got = fmt.encode(np.array(exact, float) + factors * np.array(limits, float))
        results = zip(fmt.decode(got).tolist(), exact, limits, strict=True)
        over = np.array([abs(g - y) > limit for g, y, limit in results])
    thresholds = thresholds_of(published_limit("vulkan", name, signature).limits)
    load = partial(find_function, name)
    screens = prepare_screens(load, Context(signature), ranges[0], map)
    rules = Rules(thresholds=thresholds, dialect="vulkan")
    judge = Judge(load(), signature, rules, screens, default_backend())
    codes = judge.verdicts(args, [got]).codes
    assert (codes & OUTCOME == COMPARED).all() and 0.3 < over.mean() < 0.7
    assert ((codes & OVER_LIMIT != 0) == over).all()
    assert judge.escalated < 20
    for n in range(10):
        alone = judge.exact.judge([int(column[n]) for column in args], [int(got[n])])
        assert bool(alone.headline.code & OVER_LIMIT) == over[n]
