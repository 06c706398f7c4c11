"""Each rule of measurement at its edge. Every verdict here follows from the definitions alone.

A case is put to the exact judge, to the compiled screen, and to the trust command's own judge.
"""

import math
import sys
from dataclasses import dataclass, field
from fractions import Fraction

import mpmath
import numpy as np
import pytest

from trust import measure, truth
from ulpcheck.balls.working import NoBall
from ulpcheck.formats import IntFormat
from ulpcheck.functions import Context, Definition, Function, find_function, resolve_signature
from ulpcheck.judge.arrays import Judge, is_close
from ulpcheck.judge.exact import ExactJudge, round_outward
from ulpcheck.judge.verdict import (
    COMPARED,
    FLUSHED,
    INF,
    MISROUNDED,
    NAN,
    OVER_LIMIT,
    SKIPPED,
    UNDECIDED,
    ZERO_SIGN,
    Rules,
    Thresholds,
)
from ulpcheck.screen.tables import prepare_screens

RIGHT, OFF, OVER = COMPARED, COMPARED | MISROUNDED, COMPARED | MISROUNDED | OVER_LIMIT
inf, nan, SATURATED = math.inf, math.nan, sys.float_info.max
STEP = 2.0**-23  # From 1 up to the next f32.
LEAST, LARGEST, TOP_ULP = 2.0**-149, 2.0**128 - 2.0**104, 2.0**104
SIGNALLING = "0x7f800001"


@dataclass
class Case:
    """Values, or bit patterns as text. Unless `limits` says otherwise, the limit is 1 ULP."""

    function: str
    args: list
    got: list
    code: int
    error: float = 0.0
    steps: int = 0
    fmt: str = "f32"
    rules: dict = field(default_factory=dict)
    limits: dict = field(default_factory=lambda: {"ulp": 1})


def under(cases, **changes):
    return {name: Case(**vars(case) | changes) for name, case in cases.items()}


CASES = {
    # Rule 1.
    "integer division by zero": Case("idiv", [7, 0], [3], SKIPPED, fmt="i32"),
    "quotient too large": Case("idiv", [-(2**31), -1], [0], SKIPPED, fmt="i32"),
    "integer error": Case("idiv", [-7, 2], [-5], OVER, 2, 2, fmt="i32"),
    "least integer fits": Case("lrint", [-(2.0**63)], [-(2**63)], RIGHT),
    "its negation does not": Case("lrint", [2.0**63], [0], SKIPPED),
    # Rules 2 and 3.
    "any NaN will do": Case("log", [-1], ["0xff800001"], RIGHT),
    "same infinity": Case("log", [0], [-inf], RIGHT),
    "overflow": Case("exp", [100], [inf], RIGHT),
    "missing NaN": Case("log", [-1], [-inf], NAN),
    "NaN for infinity": Case("exp", [100], [nan], NAN),
    # Rule 4. The band is the 16 ULP below 2^128.
    "opposite infinity": Case("log", [0], [inf], INF),
    "late overflow": Case("add", [LARGEST, TOP_ULP], [LARGEST], INF),
    "tie overflows": Case("add", [LARGEST, TOP_ULP / 2], [inf], RIGHT),
    "finite within the band": Case("add", [LARGEST, TOP_ULP * 0.75], [LARGEST], OFF, 0.75, 1),
    "edge of the band": Case("add", [LARGEST, -15 * TOP_ULP], [inf], OVER, 16, 16),
    "just outside the band": Case("add", [LARGEST - 15 * TOP_ULP, -LEAST], [inf], INF),
    "band has one sign": Case("add", [LARGEST, 0], [-inf], INF),
    # Below f16's precision, the band is only what lies above the largest finite value.
    "f16 has the band": Case("add", [65504, -32], [inf], OVER, 2, 2, fmt="f16"),
    "bf16 overflows early": Case("add", [2.0**128 - 2.0**120, -1], [inf], INF, fmt="bf16"),
    "e5m2 overflows early": Case("add", [32768, 0], [inf], INF, fmt="e5m2"),
    "e5m2 at the largest": Case("add", [57344, 0], [inf], INF, fmt="e5m2"),
    "e5m2 above the largest": Case("add", [57344, 2048], [inf], OFF, 0.75, 1, fmt="e5m2"),
    # Rule 5.
    "sign of an exact zero": Case("tanh", [-0.0], [0.0], ZERO_SIGN),
    "sign of an underflow": Case("exp", [-1e30], [-0.0], ZERO_SIGN),
    "zero for a subnormal": Case("add", [LEAST, 0], [-0.0], OFF, 1, 1),
    "zeros are one point": Case("add", [LEAST, 0], [-LEAST], OVER, 2, 2),
    "cancelling gives +0": Case("add", [1, -1], [-0.0], ZERO_SIGN),
    # Rule 6.
    "half an ULP below 1": Case("add", [1, 0], [1 - STEP / 2], OFF, 0.5, 1),
    "the ULP is that of y": Case("add", [1, -STEP / 2], [1 + STEP], OVER, 3, 2),
    "limit is inclusive": Case("add", [1, 0], [1 + STEP], OFF, 1, 1),
    "error of 1 + 1e-34": Case("exp", [1e-34 * STEP], [1 - STEP], OVER, 1, 2),
    "error of 1 - 1e-34": Case("exp", [1e-34 * STEP], [1 + STEP], OFF, 1, 1),
    "midpoint, to even": Case("pow", [66049, 1.5], [16974592], RIGHT, 0.5),
    "midpoint, to odd": Case("pow", [66049, 1.5], [16974594], OFF, 0.5, 1),
    "plateau, a step below": Case("tanh", [1e4], [1 - STEP / 2], OFF, 1, 1),
    "plateau, a step above": Case("tanh", [1e4], [1 + STEP], OVER, 2, 1),
    "just over a subnormal tie": Case("gelu", [LEAST], [0.0], OFF, 0.5, 1),
    "just under a subnormal tie": Case("gelu", [-3 * LEAST], [-LEAST], RIGHT, 0.5),
    # Several right answers, and several results.
    "either zero": Case("fmax", [0.0, -0.0], [-0.0], RIGHT),
    "quiet NaN is ignored": Case("fmax", [nan, 2], [nan], NAN),
    "signalling NaN may stay": Case("fmax", [SIGNALLING, 2], [nan], RIGHT),
    "signalling NaN may go": Case("fmax", [2, SIGNALLING], [2 + 2 * STEP], OFF, 1, 1),
    "signalling NaN in pow": Case("pow", [1, SIGNALLING], [nan], RIGHT),
    "quotient modulo 8": Case("remquo", [-34, 2], [-0.0, -9], RIGHT),
    "quotient's sign": Case("remquo", [-32, 2], [-0.0, 8], OVER, 8, 8),
    "worst of two results": Case("remquo", [7, 2], [-1 - 3 * STEP, 5], OVER, 3, 3),
    "mismatch outranks error": Case("remquo", [4, 2], [-0.0, 3], ZERO_SIGN),
    "ULP of the larger part": Case("cadd", [8, 1, 0, 0], [8, 1 + 4 * STEP], OFF, 0.5, 4),
    # Other limits.
    "decimal limit, met": Case("div", [1, 5], [0.2], RIGHT, 0.2, limits={"ulp": Fraction("0.2")}),
    "decimal limit, missed": Case(
        "div", [1, 5], [0.2], RIGHT | OVER_LIMIT, 0.2, limits={"ulp": Fraction("0.1" + "9" * 40)}
    ),
    "steps": Case("add", [1, 0], [1 - STEP], OVER, 1, 2, limits={"ulp": 1, "steps": 1}),
    **under(
        {
            "at the tolerance": Case("add", [0.25, 0], [0.5], OFF, 2**23, 2**23),
            "past the tolerance": Case("add", [0.25, -LEAST], [0.5], OVER, 2**24, 2**23),
        },
        limits={"absolute": Fraction(1, 4)},
    ),
    **under(
        {
            "at the relative tolerance": Case("add", [2, 0], [2.5], OFF, 2**21, 2**21),
            "past the relative tolerance": Case("add", [2, -LEAST], [2.5], OVER, 2**22, 2**21),
            "relative to the least normal": Case("add", [0, 0], [2.0**-128], OFF, 2**21, 2**21),
            "and no further": Case("add", [LEAST, 0], [2.0**-127], OVER, 2**22 - 1, 2**22 - 1),
            "relative, integers": Case("idiv", [8, 1], [10], OFF, 2, 2, fmt="i32"),
            "past it, integers": Case("idiv", [7, 1], [9], OVER, 2, 2, fmt="i32"),
        },
        limits={"relative": Fraction(1, 4)},
    ),
    **under(
        {
            "down from a plateau": Case("tanh", [1e4], [1], OFF, 0, 1),
            "down, cancelling gives -0": Case("add", [1, -1], [-0.0], RIGHT),
            "down, overflow is finite": Case("exp", [1e30], [LARGEST], RIGHT),
            "down, infinity is wrong": Case("exp", [100], [inf], INF),
            "down, error saturates": Case("exp", [1e30], [LARGEST - TOP_ULP], OVER, SATURATED, 1),
            "down, error past overflow": Case(
                "pow", [2, 300.0], [2.0**127], OVER, 2**196, 2**23 - 1
            ),
        },
        rules={"rounding": "down"},
    ),
    **under(
        {
            "flushed result": Case("add", [2.0**-125, -1.5 * 2.0**-126], [0], RIGHT | FLUSHED),
            "flushed argument": Case("log", [LEAST], [-inf], RIGHT | FLUSHED),
            "flushed arguments": Case("div", [LEAST, LEAST], [nan], RIGHT | FLUSHED),
            "flushed argument, the first": Case("div", [LEAST, LEAST], [0], RIGHT | FLUSHED),
            "flushed argument, the second": Case("div", [LEAST, -LEAST], [-inf], RIGHT | FLUSHED),
            "no reading gives it": Case("div", [LEAST, LEAST], [-inf], INF),
            "no need to flush": Case("add", [LEAST, LEAST], [2 * LEAST], RIGHT),
            "a normal may not flush": Case("add", [2.0**-126, 0], [0], OVER, 2**23, 2**23),
            "ftz keeps the sign of zero": Case("exp", [-1e30], [-0.0], ZERO_SIGN),
        },
        rules={"ftz": True},
    ),
    **under(
        {
            "e4m3 tie stays finite": Case("add", [448, 16], [448], RIGHT, 0.5),
            "e4m3 overflows to NaN": Case("add", [448, 18], [nan], RIGHT),
            "e4m3 must not saturate": Case("add", [448, 18], [448], INF),
        },
        fmt="e4m3",
    ),
    **under(
        {
            "e4m3 saturates": Case("add", [448, 448], [448], RIGHT),
            "e4m3 must saturate": Case("add", [448, 448], [nan], INF),
        },
        fmt="e4m3",
        rules={"overflow": "saturate"},
    ),
    **under(
        {
            "f64 zero of huge operands": Case("fmod", [1e308, 1e308], [0], RIGHT),
            "f64 error saturates": Case("fmod", [0, 1], [2], OVER, SATURATED, 2**62),
            "f64 error of 1 + 1e-300": Case("add", [1, -1e-316], [1 - 2.0**-53], OFF, 1, 1),
            "f64 hard case": Case("sqrt", [1 + 2.0**-52], [1 + 2.0**-52], OFF, 0.5, 1),
            "f64 saturated part": Case("cadd", [1, 0, 0, 0], [1, 1], OVER, 2**52, 0x3FF << 52),
        },
        fmt="f64",
    ),
}


def patterns(values, formats):
    def pattern(value, fmt):
        if isinstance(value, str):
            return int(value, 16)
        return value & fmt.mask if isinstance(fmt, IntFormat) else int(fmt.encode([value])[0])

    return [pattern(*each) for each in zip(values, formats, strict=True)]


@pytest.fixture(params=CASES)
def posed(request):
    case = CASES[request.param]
    function = find_function(case.function)
    signature = resolve_signature(function, case.fmt)
    rules = Rules(thresholds=Thresholds(**case.limits), **case.rules)
    args, got = patterns(case.args, signature.args), patterns(case.got, signature.results)
    return case, function, signature, rules, args, got


def test_exact_judge(posed):
    case, function, signature, rules, args, got = posed
    ruling = ExactJudge(function, signature, rules).judge(args, got).headline
    assert (ruling.code, ruling.steps) == (case.code, case.steps)
    assert abs(round_outward(ruling.error)) == pytest.approx(case.error, rel=1e-15, abs=1e-15)


def test_screen(posed):
    case, function, signature, rules, args, got = posed
    key, context = signature.args[0].key(args[0]), Context(signature, rules.rounding)
    screens = prepare_screens(lambda: function, context, (key, key))
    columns = [[np.array([word], np.uint64) for word in side] for side in (args, got)]
    verdicts = Judge(function, signature, rules, screens, "c").verdicts(*columns)
    assert (verdicts.codes[0], verdicts.steps[0]) == (case.code, case.steps)
    assert is_close(abs(verdicts.errors[0]), case.error)


@pytest.mark.parametrize(
    "posed", [name for name in CASES if "flushed arg" not in name], indirect=True
)
def test_independent_judge(posed):
    case, function, signature, rules, args, got = posed
    values = [fmt.value(word) for fmt, word in zip(signature.args, args, strict=True)]
    results = [fmt.value(word) for fmt, word in zip(signature.results, got, strict=True)]
    truths = truth.true_results(function.name, signature, values, rules.rounding)
    verdict = measure.verdict(truths, results, signature.results, rules, function.is_complex)
    assert (verdict.code, verdict.steps) == (case.code, case.steps)
    assert is_close(float(min(verdict.error, SATURATED)), case.error)


def test_an_error_just_past_the_limit_rounds_up():
    assert round_outward(1 + Fraction(1, 10**34)) == math.nextafter(1, 2)
    assert round_outward(-(Fraction(10) ** 400)) == -SATURATED


def test_agreement_between_precisions_does_not_settle_a_midpoint():
    def on_balls(x):
        raise NoBall("a call that only mpmath has")

    half = Definition(lambda x: mpmath.ldexp(x, -1), on_balls=on_balls)
    function = Function("half", "f:f", (half,))
    judge = ExactJudge(function, resolve_signature(function, "f32"), Rules())
    assert judge.judge([3], [2]).headline.outcome == UNDECIDED
    assert judge.judge([4], [2]).headline.code == RIGHT
