"""Both judges on the formats that lack IEEE 754's layout, and `cast` between any two formats."""

import math
from fractions import Fraction
from functools import partial

import gfloat
import gfloat.formats
import ml_dtypes
import numpy as np
import pytest

from ulpcheck.formats import ROUNDINGS
from ulpcheck.functions import find_function, resolve_signature
from ulpcheck.inputs import choose
from ulpcheck.judge.arrays import Judge
from ulpcheck.judge.exact import round_outward
from ulpcheck.judge.verdict import (
    COMPARED,
    FLUSHED,
    INF,
    MISROUNDED,
    NAN,
    OUTCOME,
    OVER_LIMIT,
    SKIPPED,
    Rules,
    Thresholds,
)
from ulpcheck.language import default_backend
from ulpcheck.screen.tables import prepare_screens

NEAREST = Rules()
RELATIVE = Rules(thresholds=Thresholds(relative=Fraction(1, 100)))
ONE_ULP = Thresholds(ulp=Fraction(1))


def judge_of(name, text, rules, samples=300):
    function = find_function(name)
    signature = resolve_signature(function, text)
    inputs = choose(function, signature, samples=samples)
    load, context = partial(find_function, name), rules.context(signature)
    screens = prepare_screens(load, context, inputs.ranges[0], map)
    return Judge(function, signature, rules, screens, default_backend()), inputs.block(
        0, inputs.count
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "text", "rules"),
    [
        ("cast", "f32:e2m1", Rules("up", thresholds=ONE_ULP)),
        ("cast", "f64:e8m0", Rules("zero", thresholds=ONE_ULP)),
        ("cast", "f32:tf32", Rules(thresholds=ONE_ULP)),
        ("cast", "i64:q3.8", Rules("down")),
        ("cast", "f32:q15", RELATIVE),
        ("cast", "u64:i8", Rules(overflow="saturate")),
        ("cast", "q0.31:e11m20", Rules()),
        ("mul", "e4m3fnuz", Rules(ftz=True, thresholds=ONE_ULP)),
        ("div", "uq4.4", Rules("up")),
        ("tanh", "q3.12:q15", Rules(thresholds=ONE_ULP)),
    ],
)
def test_the_compiled_rules_agree_with_the_exact_ones(name, text, rules):
    judge, args = judge_of(name, text, rules)
    (fmt,), rows = judge.signature.results, list(zip(*(a.tolist() for a in args), strict=True))
    wants = [judge.exact.judge(row, [0]).parts[0].want or 0 for row in rows]
    random = np.random.default_rng(3)
    keys = fmt.keys(np.array(wants, fmt.dtype)).astype(np.int64) + random.integers(-2, 3, len(rows))
    got = fmt.from_keys(keys.clip(0, fmt.mask).astype(fmt.dtype))
    got[::9] = random.integers(0, 2**fmt.width, len(got[::9]), fmt.dtype)  # Stray bits too.
    verdicts = judge.verdicts(args, [got])
    assert judge.escalated < 0.2 * len(rows)
    for lane, row in enumerate(rows):
        exact = judge.exact.judge(row, [int(got[lane])]).headline
        assert (verdicts.codes[lane], verdicts.steps[lane]) == (exact.code, exact.steps), row
        error = pytest.approx(abs(round_outward(exact.error)), rel=1e-9, abs=1e-4)
        assert abs(verdicts.errors[lane]) == error, row


@pytest.mark.parametrize(
    ("text", "x", "got", "rules", "code", "error"),
    [
        ("f32:q15", 3.0, 0x7FFF, Rules(), COMPARED, 0),
        ("f32:q15", 3.0, 0x7FFD, Rules(thresholds=ONE_ULP), COMPARED | MISROUNDED | OVER_LIMIT, -2),
        ("f32:q15", -math.inf, 0x8000, Rules(), COMPARED, 0),
        ("f32:q15", -(2.0**-17), 0x0000, Rules(), COMPARED, 0.25),
        ("f32:q15", 0.25, 0x0000, Rules(ftz=True), COMPARED | MISROUNDED, -8192),
        ("f32:q15", 2.0**-10, 0x0022, RELATIVE, COMPARED | MISROUNDED | OVER_LIMIT, 2),
        ("f32:q15", 0.5, 0x4002, RELATIVE, COMPARED | MISROUNDED, 2),
        ("f32:q15", math.nan, 0x1234, Rules(), SKIPPED, 0),
        ("f32:uq4.4", -1.0, 0x01, Rules(), COMPARED | MISROUNDED, 1),
        ("f32:e2m1", 100.0, 0x07, Rules(), COMPARED, 0),
        ("f32:e2m1", 100.0, 0x06, Rules(), INF, 0),
        ("f32:e2m1", 6.0, 0x17, Rules(), NAN, 0),
        ("f32:e4m3fnuz", -0.0, 0x00, Rules(), COMPARED, 0),
        ("f32:e4m3fnuz", -0.0, 0x80, Rules(), NAN, 0),
        ("f32:e4m3fnuz", -(2.0**-9), 0x00, Rules(ftz=True), COMPARED | FLUSHED, 0),
        ("f32:e4m3fnuz", 300.0, 0x80, Rules(), COMPARED, 0),
        ("f32:e4m3fnuz", 300.0, 0x7F, Rules(overflow="saturate"), COMPARED, 0),
        ("f32:e8m0", 3.0, 0x81, Rules(), COMPARED, 0.5),
        ("f32:e8m0", 2.0**-140, 0x00, Rules(), COMPARED, 0),
        ("f32:e8m0", -1.0, 0x7F, Rules(), SKIPPED, 0),
        ("f32:tf32", 1 + 2.0**-23, 0x3F800001, Rules(), NAN, 0),
        ("f32:i8", 126.5, 0x7E, Rules(), COMPARED, 0),
        ("f32:i8", 127.5, 0x7F, Rules(), SKIPPED, 0),
        ("f32:i8", -1e9, 0x80, Rules(overflow="saturate"), COMPARED, 0),
        ("i32:u8", -2, 0xFE, Rules(), COMPARED, 0),
        ("i32:u8", -2, 0x00, Rules(overflow="saturate"), COMPARED, 0),
    ],
)
def test_what_is_right_where_a_format_lacks_something(text, x, got, rules, code, error):
    signature = resolve_signature(find_function("cast"), text)
    judge = Judge(find_function("cast"), signature, rules, None, default_backend())
    ruling = judge.exact.judge(signature.args[0].encode(np.array([x])).tolist(), [got]).headline
    assert (ruling.code, ruling.error) == (code, error)


def misrounded(text, routine, rules=NEAREST):
    signature = resolve_signature(find_function("cast"), text)
    judge = Judge(find_function("cast"), signature, rules, None, default_backend())
    inputs = choose(find_function("cast"), signature, samples=400)
    (source,), (fmt,), (bits,) = signature.args, signature.results, inputs.block(0, inputs.count)
    with np.errstate(all="ignore"):
        got = routine(bits.view(source.native))
    codes = judge.verdicts([bits], [got.view(fmt.dtype)]).codes
    assert (codes & OUTCOME == COMPARED).mean() > 0.9
    return int(((codes != COMPARED) & (codes != SKIPPED)).sum())


@pytest.mark.parametrize("overflow", ["default", "saturate"])
@pytest.mark.parametrize("rounding", ROUNDINGS)
def test_gfloats_casts_are_correctly_rounded(rounding, overflow):
    info = gfloat.formats.format_info_ocp_e5m2
    names = ("TiesToEven", "TowardPositive", "TowardNegative", "TowardZero")
    mode = gfloat.RoundMode[names[ROUNDINGS.index(rounding)]]

    def cast(values):
        rounded = [
            gfloat.round_float(info, x, mode, overflow == "saturate") for x in values.tolist()
        ]
        return np.array(rounded).astype(ml_dtypes.float8_e5m2)

    assert misrounded("f32:e5m2", cast, Rules(rounding, overflow)) == 0


@pytest.mark.parametrize(
    ("text", "middle", "result"),
    [
        ("f64:f16", np.float32, np.float16),
        ("i64:f32", np.float64, np.float32),
        ("f32:e4m3fnuz", ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fnuz),
    ],
)
def test_a_small_sample_shows_double_rounding(text, middle, result):
    assert misrounded(text, lambda x: x.astype(result)) == 0
    assert misrounded(text, lambda x: x.astype(middle).astype(result)) > 0
