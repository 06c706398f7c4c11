"""What each profile's source says of special values, in both judges."""

import math
from functools import partial

import numpy as np
import pytest

from ulpcheck.functions import find_function, resolve_signature
from ulpcheck.gate.profiles import published_limit
from ulpcheck.judge.arrays import Judge
from ulpcheck.judge.verdict import COMPARED, OUTCOME, OVER_LIMIT, SKIPPED
from ulpcheck.language import default_backend
from ulpcheck.options import Flags
from ulpcheck.run.planning import rules_of
from ulpcheck.screen.tables import prepare_screens

INF, NAN = math.inf, math.nan
MAX, MIN, LEAST = float(np.finfo("f4").max), 2.0**-126, 2.0**-149
ABOVE_ONE, INT_MAX = 1 + 2.0**-23, 2**31 - 1
TINY = 2.0**-130

# The profile, with ftz if it is asked for; the function; and rows of arguments, results, verdict.
CASES = [
    (
        "opencl",
        "exp",
        [([0], [1], True), ([-0.0], [ABOVE_ONE], False), ([TINY], [ABOVE_ONE], True)],
    ),
    ("opencl", "exp", [([-INF], [LEAST], False), ([-200], [LEAST], True), ([100], [MAX], False)]),
    ("opencl", "sinpi", [([3], [0], True), ([3], [LEAST], False)]),
    (
        "opencl",
        "pow",
        [
            ([1, 7], [ABOVE_ONE], False),
            ([-1, INF], [ABOVE_ONE], False),
            ([-1, 2], [ABOVE_ONE], True),
        ],
    ),
    (
        "opencl",
        "remquo",
        [
            ([200, 1], [0, 72], True),
            ([200, 1], [0, 8], False),
            ([INF, 1], [NAN, 128], False),
            ([INF, 1], [NAN, 0], True),
        ],
    ),
    ("opencl", "frexp", [([INF], [INF, 0], True), ([INF], [INF, -1], False)]),
    (
        "opencl",
        "ilogb",
        [
            ([INF], [INT_MAX], True),
            ([INF], [128], False),
            ([0], [-INT_MAX], True),
            ([0], [0], False),
        ],
    ),
    ("opencl", "nextafter", [([0, 1], [MIN], False)]),
    (
        "opencl ftz",
        "nextafter",
        [
            ([0, 1], [MIN], True),
            ([0, 1], [LEAST], True),
            ([MIN, 0], [0], True),
            ([0, 1], [2 * MIN], False),
        ],
    ),
    (
        "opencl ftz",
        "div",
        [
            ([TINY, TINY], [0], True),
            ([1, -TINY], [INF], True),
            ([-MIN, 2.0**40], [0], True),
            ([-0.0, 1], [0], False),
        ],
    ),
    ("cuda", "ilogb", [([0], [-INT_MAX], False), ([NAN], [-INT_MAX - 1], True)]),
    ("wgsl", "round", [([2.5], [2], True), ([2.5], [3], False), ([-0.25], [0], True)]),
    (
        "vulkan",
        "round",
        [([2.5], [2], True), ([2.5], [3], True), ([2.5], [4], False), ([2.25], [3], False)],
    ),
    (
        "vulkan",
        "exp",
        [
            ([100], [MAX], True),
            ([100], [INF], True),
            ([100], [1e38], False),
            ([100], [-MAX], False),
            # exp is 124 ULP short of overflow at the first, within the 180 that it may be off.
            ([float.fromhex("0x1.62e42ep6")], [INF], True),
            ([88.7], [INF], False),
            ([-90], [0], True),
            ([NAN], [1], True),
            ([1], [NAN], False),
        ],
    ),
    ("vulkan", "log", [([-1], [5], True), ([0], [-MAX], True), ([3], [-INF], False)]),
    (
        "vulkan",
        "add",
        [([MAX, MAX], [MAX], True), ([MAX, 1], [INF], True), ([MAX, -1], [INF], False)],
    ),
    (
        "vulkan",
        "fmax",
        [([NAN, 1], [NAN], True), ([1, -INF], [7], True), ([1, 0], [ABOVE_ONE], False)],
    ),
    ("vulkan", "frexp", [([INF], [0, 5], True), ([3], [0.75, 2], True), ([3], [0.75, 3], False)]),
    ("wgsl", "mul", [([MAX, 2], [7], True), ([MAX, 0.5], [7], False), ([INF, 2], [7], True)]),
    (
        "wgsl",
        "fmax",
        [([TINY, 2 * TINY], [TINY], True), ([MIN, 2 * MIN], [MIN], False), ([NAN, 1], [NAN], True)],
    ),
    (
        "wgsl",
        "ldexp",
        [
            ([2.0**30, -127], [0], True),
            ([2.0**30, -126], [0], False),
            ([MIN, 129], [INF], True),
            ([MIN, 128], [INF], False),
        ],
    ),
]


def passes(code):
    return code & OUTCOME in (COMPARED, SKIPPED) and not code & OVER_LIMIT


def columns(formats, rows):
    return [
        fmt.encode(np.array(own, float))
        for fmt, own in zip(formats, zip(*rows, strict=True), strict=True)
    ]


def judges(case, name):
    profile, _, ftz = case.partition(" ")
    signature = resolve_signature(find_function(name), "f32")
    limits = published_limit(profile, name, signature).limits
    return signature, rules_of(Flags(target=name, ftz=bool(ftz)), limits)


@pytest.mark.slow
@pytest.mark.parametrize("screened", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.parametrize(("case", "name", "rows"), CASES, ids=[f"{c[0]} {c[1]}" for c in CASES])
def test_the_verdict_is_the_sources(case, name, rows, screened):
    signature, rules = judges(case, name)
    args, got, verdicts = zip(*rows, strict=True)
    load, everything = partial(find_function, name), (0, signature.args[0].mask)
    screens = prepare_screens(load, rules.context(signature), everything, map) if screened else None
    judge = Judge(load(), signature, rules, screens, default_backend())
    codes = judge.verdicts(columns(signature.args, args), columns(signature.results, got)).codes
    assert tuple(map(passes, codes.tolist())) == verdicts


@pytest.mark.parametrize(
    ("profile", "name", "fmt", "target", "text"),
    [
        ("cuda", "tanh", "f16", "cuda:htanh_approx", "1 step"),
        ("cuda", "tanh", "bf16", "cuda:htanh", "correct rounding"),
        ("cuda", "sub", "f32", "cuda:__fsub_rn", "correct rounding"),
        ("cuda", "ceil", "f16", "cuda:hceil", "correct rounding"),
        ("vulkan", "add", "bf16", "", "either neighbour"),
    ],
)
def test_a_source_bounds_it(profile, name, fmt, target, text):
    signature = resolve_signature(find_function(name), fmt)
    assert published_limit(profile, name, signature, target).text == text
