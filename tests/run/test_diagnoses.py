"""Each kind of fault is named where it is planted, and nothing else is."""

import numpy as np
import pytest

import ulpcheck
from ulpcheck.formats import find_format
from ulpcheck.run.diagnoses import diagnose

F = np.float32


def rounded(function):
    """A routine that works in doubles and rounds once."""

    def routine(x):
        with np.errstate(all="ignore"):
            return function(x.astype(np.float64)).astype(x.dtype)

    return routine


def flushed(x):
    return np.where(abs(x) < 2.0**-126, 0 * x, x)


def taylor_exp(x, terms):
    return sum(x**n / np.prod(np.arange(1.0, n + 1)) for n in range(terms))


def noisy_exp(x):
    return (rounded(np.exp)(x).view(np.int32) + x.view(np.int32) * 7919 % 23 - 11).view(F)


def short_exp(x):
    """Cut to bf16's bits, so that the error is a sawtooth."""
    return (rounded(np.exp)(x).view(np.int32) & -(1 << 16)).view(F)


def naive_gelu(x):
    from scipy.special import erf

    return F(0.5) * x * (F(1) + rounded(lambda t: erf(t / np.sqrt(2)))(x))


def one_bad_input(x):
    return np.where(x == 1.5, F(4.5), rounded(np.exp)(x))


# The routine, its function and range, and each kind that it shows, with an input in its range.
PLANTED = {
    "flushed result": (rounded(lambda x: flushed(np.exp(x))), "exp", "all", {"flush": -95}),
    "flushed argument": (rounded(lambda x: np.sqrt(flushed(x))), "sqrt", "all", {"flush": 1e-40}),
    "flushed argument of log": (
        rounded(lambda x: np.log(flushed(x))),
        "log",
        "all",
        {"flush": 1e-40},
    ),
    "early threshold": (
        rounded(lambda x: np.where(x > 80, np.inf, np.exp(x))),
        *("exp", "all", {"early_overflow": 85}),
    ),
    "infinity over infinity": (
        rounded(lambda x: np.where(x > 44, np.nan, np.tanh(x))),
        *("tanh", "all", {"early_overflow": 1e10}),
    ),
    "cancellation at zero": (
        lambda x: rounded(np.exp)(x) - F(1),
        "expm1",
        "-1:1",
        {"near_root": 1e-6},
    ),
    "absolute error at pi": (
        rounded(lambda x: np.sin(x) + 3e-8),
        "sin",
        "2:4",
        {"near_root": np.pi},
    ),
    "one constant for 2 pi": (
        rounded(lambda x: np.sin(np.fmod(x, float(F(2 * np.pi))))),
        *("sin", "0:1e6", {"range_reduction": 1e5}),
    ),
    "rounded exponent": (
        lambda x: rounded(np.exp2)(x * F(1.4426950408889634)),
        *("exp", "all", {"range_reduction": 60}),
    ),
    "short polynomial": (
        rounded(lambda x: taylor_exp(x, 7)),
        "exp",
        "0:0.5",
        {"approximation": 0.49},
    ),
    "short polynomial, then a good branch": (
        rounded(lambda x: np.where(x < 0.6, taylor_exp(x, 7), np.exp(x))),
        *("exp", "0:1", {"approximation": 0.59, "seam": 0.6}),
    ),
    "subnormals kept until an overflow": (
        lambda x: F(1) / (F(1) + rounded(np.exp)(-x)),
        *("sigmoid", "-100:0", {}),
    ),
    "a wrong factor for large arguments": (
        rounded(lambda x: np.sin(x) * np.where(x > 100, 1.00001, 1)),
        *("sin", "0:1000", {}),
    ),
    "an underflow at a root": (rounded(lambda x: np.sin(x) * (x > 1e-20)), "sin", "0:1", {}),
    "a clamp": (rounded(lambda x: np.tanh(x.clip(-9, 5))), "tanh", "all", {"approximation": 1e38}),
    "correctly rounded": (rounded(np.sin), "sin", "all", {}),
    "rounding noise": (noisy_exp, "exp", "0:80", {}),
    "a sawtooth": (short_exp, "exp", "1:2", {}),
    "a tail that cancels": (naive_gelu, "gelu", "-10:10", {}),
    "one bad input": (one_bad_input, "exp", "1:2", {}),
    "x for a small sine": (
        rounded(lambda x: np.where(x < 0.01, x, np.sin(x))),
        *("sin", "0:1", {"approximation": 0.009, "seam": None}),
    ),
}

# The defects that docs/built-in-routines.md lists.
BUILT_IN = {
    "tanhf": {"near_root": 1e-8},
    "log1pf": {"near_root": 1e-8},
    "acosf": {"near_root": 0.9999},
    "asinf": {"approximation": 0.7, "seam": None},
    "asinhf": {"early_overflow": 1e20},
    "sinpif": {"range_reduction": 1e7, "early_overflow": 3e38},
    "erfcf": {"range_reduction": 7.7},
    "sinf": {},
    "cbrtf": {},  # Its subnormal arguments lie beside a root, but that is not the cause.
    "hypotf": {},
}


def assert_shows(result, expected):
    fmt = find_format(result.arg_formats[0])
    diagnoses = diagnose(result)
    assert {found.kind for found in diagnoses} == expected.keys()
    for kind, x in expected.items():
        spans = [(each.low, each.high) for each in diagnoses if each.kind == kind]
        ends = [[fmt.value(int(end, 16)) for end in span] for span in spans]
        assert x is None or any(low <= F(x) <= high for low, high in ends), (kind, ends)


@pytest.mark.slow
@pytest.mark.parametrize("name", PLANTED)
def test_planted(sweep, name):
    routine, function, inputs, expected = PLANTED[name]
    options = {"function": function, "format": "f32", "range": (inputs,)}
    result = sweep("planted", routine=routine, **options, samples=50_000)
    assert_shows(result, expected)


@pytest.mark.slow
@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in(sweep, name):
    assert_shows(sweep(name, samples=200_000), BUILT_IN[name])


@pytest.mark.slow
@pytest.mark.parametrize(("part", "expected"), [(0, {"near_root": 1e-6}), (1, {})])
def test_a_root_counts_only_in_the_result_that_is_wrong(sweep, part, expected):
    def routine(x):
        results = [rounded(np.sin)(x), rounded(np.cos)(x)]
        results[0] = (results[0] + F(1)) - F(1) if part == 0 else results[0]
        results[1] = results[1] - F(1e-4) * (x < 1e-3) * (x > 1e-4) if part else results[1]
        return tuple(results)

    options = {"function": "sincos", "format": "f32", "range": ("1e-7:1",)}
    assert_shows(sweep("planted", routine=routine, **options, samples=20_000), expected)


@pytest.mark.slow
def test_a_flush_that_ftz_accepts_is_no_fault(sweep):
    routine = PLANTED["flushed result"][0]
    assert_shows(sweep("planted", routine=routine, function="exp", format="bf16"), {"flush": -90})
    assert_shows(sweep("planted", routine=routine, function="exp", format="bf16", ftz=True), {})


@pytest.mark.slow
def test_a_failure_says_why():
    routine, function, inputs, _ = PLANTED["early threshold"]
    with pytest.raises(AssertionError, match=r"Why: early overflow\. For x from 80\.5 to 88\.5\."):
        ulpcheck.assert_ulp(routine, function=function, format="bf16", range=inputs, max_ulp=1)
