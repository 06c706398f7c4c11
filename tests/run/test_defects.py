"""A default sampled run holds inputs that show each known defect of the built-in routines.

Each defect is a region of inputs and the fault to expect there. The default sample is drawn in
full, but only its inputs in the region are run, and mpmath judges them, so no screen is fitted.
"""

import numpy as np
import pytest

from ulpcheck.inputs import choose
from ulpcheck.judge.exact import ExactJudge
from ulpcheck.judge.verdict import Rules
from ulpcheck.run.cases import case_of
from ulpcheck.targets import Request, function_named, resolve

TINY = 2.0**-126  # The least normal f32.
TRIES = 400


def subnormal(x):
    return (abs(x) < TINY) & (x != 0)


def minus_zero(x):
    return (x == 0) & np.signbit(x)


def power_of_two(x):
    return np.frexp(abs(x))[0] == 0.5


def between(x, low, high):
    return (low < x) & (x < high)


def finite(*parts):
    return np.isfinite(parts).all(axis=0)


# Name: (routine, region, a kind of mismatch or an error to exceed).
DEFECTS = {
    "bessel leaves [-1, 1]": ("j0f", lambda x: between(x, 1e8, 1e13), 1e20),
    "tanh cancels": ("tanhf", lambda x: between(x, 1e-9, 1e-7), 1e6),
    "pi x is rounded": ("sinpif", lambda x: x == 1, 1e30),
    "a pole is missed": ("tanpif", lambda x: x == 0.5, "inf"),
    "atan is clamped": ("atanf", lambda x: x == np.inf, 800),
    "atan loses its sign factor": ("atanf", subnormal, 1e6),
    "asin's series is short": ("asinf", lambda x: between(x, 0.7, 0.71), 900),
    "asinh's square overflows": ("asinhf", lambda x: between(x, 2e19, np.inf), "inf"),
    "erfc splits x": ("erfcf", lambda x: between(x, 7, 10), 50),
    "cbrt of a subnormal": ("cbrtf", subnormal, 1e6),
    "cbrt stops early": ("cbrtf", lambda x: between(x, 7.9, 8), 30),
    "fmod by a subnormal": ("fmodf", lambda x, y: subnormal(y) & (x == 1), 1000),
    "remquo exits early": ("remquof", lambda x, y: (x == 2) & (y == 1), 1),
    "remainder drops the sign": ("remainderf", lambda x, y: (x == -2) & (y == 1), "zero_sign"),
    "ilogb of a subnormal": ("ilogbf", subnormal, 20),
    "scalbn's factor overflows": ("scalbnf", lambda x, n: subnormal(x) & (n >= 255), "inf"),
    "scalbln cuts n": ("scalblnf", lambda x, n: (x == 1) & (n == 2**32), "inf"),
    "the order's square overflows": ("jnf", lambda n, x: n > 23170, 1e6),
    "the recurrence starts late": ("jnf", lambda n, x: (n == 1000) & (x == 1000), 1000),
    "atan2 compares signs": ("atan2f", lambda y, x: minus_zero(y) & (x == -1), 1e7),
    "log2 is inexact at powers of two": ("log2f", lambda x: power_of_two(x) & (x > 1), 0.9),
    "the norm overflows": ("rhypotf", lambda x, y: between(np.hypot(x, y), 3.5e38, np.inf), 1e6),
    "ldexp rounds twice": ("ldexpf", lambda x, n: (n < -30) & subnormal(x * 2.0**n), 0.5),
    "copysign compares": ("copysignf", lambda x, y: (x == 1) & minus_zero(y), 1e7),
    "the least divisor": ("ascend_vec:div_s64", lambda x, y: y == -(2**63), 1),
    "residuals underflow": ("ascend_vec:div_precise_f32", lambda x, y: (x == TINY) & (y == x), 0.4),
    "the largest subnormal": (
        "ascend_vec:div_0ulp_f32",
        lambda x, y: (x == TINY - 2.0**-149) & (y == 1),
        0.9,
    ),
    "the underflow cut is early": (
        "ascend_vec:div_0ulp_f32",
        lambda x, y: between(x / y, 2.0**-150, 2.0**-149),
        0.5,
    ),
    "the denominator overflows": (
        "ascend_vec:cdiv_f16",
        lambda a, b, c, d: finite(a, b, c, d) & (c > 4e4) & (d > 4e4),
        "nan",
    ),
    "a product overflows": (
        "ascend_vec:cmul_f16",
        lambda a, b, c, d: (a * c > 66000) & (abs(a * c - b * d) < 60000),
        "inf",
    ),
}


def default_cases(name, region):
    """The judged inputs of a routine's default sample that lie in a region."""
    target = resolve(Request(target=name, backend="pure"))
    function, signature = function_named(target.function), target.signature
    inputs = choose(function, signature)
    columns = inputs.block(0, inputs.count)
    with np.errstate(all="ignore"):
        inside = region(*(fmt.decode(c) for fmt, c in zip(signature.args, columns, strict=True)))
    routine, judge = target.load(), ExactJudge(function, signature, Rules())
    found = np.flatnonzero(inside)
    # The edge values come first, and the draws last.
    for index in np.union1d(found[:TRIES], found[-TRIES:]).tolist():
        args = [column[index : index + 1] for column in columns]
        got = [np.empty(1, fmt.dtype) for fmt in signature.results]
        routine(index, args, got)
        args, got = ([column.item() for column in side] for side in (args, got))
        yield case_of(judge, args, got, judge.judge(args, got))


@pytest.mark.parametrize(("name", "region", "fault"), DEFECTS.values(), ids=DEFECTS)
def test_the_default_sample_shows(name, region, fault):
    cases = default_cases(name, region)
    if isinstance(fault, str):
        assert any(case.mismatch == fault for case in cases)
    else:
        assert any(case.ulp and case.ulp > fault and case.steps for case in cases)


def test_the_command_names_a_defect_unprompted(measure):
    result = measure("ilogbf", "--jobs", 1)
    assert result["max_ulp"] == 22
    assert result["worst"][0]["args"] == ["0x00000001"]
