"""The Python API."""

import os
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction

import msgspec
import numpy as np
import pytest

import ulpcheck
from ulpcheck.gate.verdict import exit_code, gate_of
from ulpcheck.judge.tallying.checks import Check
from ulpcheck.language import f32, routine
from ulpcheck.options import Limits
from ulpcheck.result import load_result

SMALL = {"function": "sqrt", "format": np.float16, "range": (1, 1.75), "jobs": 1}


def high_at_one_input(x):
    """sqrt(1.5625) is 1.25, and 2^-10 is its ULP."""
    return np.sqrt(x) + (x == 1.5625) * np.float16(3 * 2.0**-10)


@pytest.fixture(scope="module")
def measured():
    return ulpcheck.check(high_at_one_input, max_ulp=2.5, **SMALL)


def test_importing_is_light():
    code = "import sys, ulpcheck; print({'numpy', 'mpmath', 'pandas', 'click'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
    assert all(getattr(ulpcheck, name) for name in ulpcheck.__all__)


def test_figures_frames_and_display(measured, tmp_path):
    assert (measured.max_ulp, measured.misrounded, measured.count) == (3, 1, 769)
    assert not measured.passed
    worst = measured.frames["worst"].iloc[0]
    assert (worst["arg1"], worst["want"], worst["ulp"]) == (1.5625, 1.25, 3)
    assert "FAILED" in measured._repr_html_() and "0x3e40" in measured._repr_html_()
    assert measured.report(tmp_path).name == "report.html"
    assert load_result(tmp_path).digest == measured.digest


def test_the_command_line_gives_the_same(measure):
    own = ulpcheck.assert_ulp("libm:expf", range=(1, 1.00005), max_ulp=0.502, jobs=1)
    other = measure(*own.command.split()[2:], "--jobs", 1)
    assert (other["digest"], other["max_ulp"]) == (own.digest, own.max_ulp)
    assert own.command == "ulpcheck run libm:expf --range 1:1.00005 --max-ulp 0.502"


def test_a_measurement_that_missed_its_limit_is_false(measured):
    assert not measured
    assert ulpcheck.check(high_at_one_input, max_ulp=3, **SMALL)
    assert ulpcheck.check(high_at_one_input, **SMALL)


def test_assert_ulp_lists_the_worst_inputs():
    scale = np.float16(1)
    with pytest.raises(AssertionError, match=r"3 ULP: x = 1.5625 gives 1.2529296875, want 1.25 "):
        ulpcheck.assert_ulp(lambda x: scale * high_at_one_input(x), max_steps=2, **SMALL)


def test_your_own_definition_and_inputs():
    @ulpcheck.declare(special={0: 0}, symmetry="odd")
    def cube(x):
        return x**3

    inputs = [-0.0, np.float32(1.1), "0x1.94ffp+0", float("nan")]
    result = ulpcheck.check(lambda x: x * x * x, function=cube, format="f32", inputs=inputs, jobs=1)
    x = np.float32(float.fromhex("0x1.94ffp+0"))
    assert result.max_ulp == pytest.approx(abs(float(x * x * x) - float(x) ** 3) * 2**22)
    assert (result.function, result.compared, result.command) == ("cube", 4, "")
    with pytest.raises(ulpcheck.UsageError, match="no limit"):
        _ = result.passed


@pytest.mark.parametrize("kind", [Decimal, Fraction])
def test_listed_numbers_are_rounded_once(kind):
    just_past_a_tie = kind("1.00000005960464477539062500000001")
    result = ulpcheck.check("libm:expf", inputs=[just_past_a_tie], jobs=1)
    assert result.worst[0].args == ["0x3f800001"]


def test_a_routine_in_the_language():
    @routine(function="sqrt")
    def tangent(x: f32) -> f32:
        return 0.5 * x + 0.5

    assert ulpcheck.check(tangent, inputs=[1, 4], jobs=1).max_ulp == 0.5 * 2**22


def test_a_crash_is_an_error_not_a_result():
    with pytest.raises(ulpcheck.RunError, match="SIGABRT"):
        ulpcheck.check(lambda x: os.abort(), **SMALL)


@pytest.mark.parametrize(
    "options, words",
    [
        ({}, "needs a limit"),
        ({"max_ulp": 1, "sample": 5}, "Did you mean samples"),
        ({"max_ulp": -1}, "not a limit"),
        ({"max_ulp": 1, "exhaustive": "no"}, "exhaustive: 'no' is not true or false"),
        ({"max_ulp": 1, "jobs": 0}, "jobs: 0 is not"),
        ({"max_ulp": 1, "inputs": []}, "a list of numbers"),
        ({"max_ulp": 1, "inputs": [[1, 2], [3]]}, "rows of one length"),
    ],
)
def test_bad_arguments(options, words):
    with pytest.raises(ulpcheck.UsageError, match=words):
        ulpcheck.assert_ulp(np.sqrt, **options)


@pytest.mark.parametrize(
    "changes, code",
    [
        ({}, 0),
        ({"undecided": 1}, 3),
        ({"complete": False}, 3),
        ({"compared": 0}, 1),
        ({"checks": {"range": Check(checked=9, faults=1)}}, 1),
        ({"checks": {"range": Check(checked=0, faults=0)}}, 1),
        ({"checks": {"lanes": Check(checked=9, faults=1)}}, 0),
        ({"checks": {"flags": Check(checked=9, faults=1, kinds={"spurious_underflow": 1})}}, 0),
        ({"checks": {"flags": Check(checked=9, faults=1, kinds={"missing_invalid": 1})}}, 1),
        ({"shard": (1, 2), "complete": False, "undecided": 1}, 0),
    ],
)
def test_verdicts(measured, changes, code):
    limits = Limits(max_ulp="3", allow=("lanes", "spurious_underflow"))
    result = msgspec.structs.replace(measured, limits=limits, first_over_limit=None, **changes)
    result.close_ups, result.overview = [], None
    result.gate = gate_of(result)
    assert exit_code(result) == code
    assert (result.gate is None) == ("shard" in changes)


@pytest.mark.parametrize("allow, passed", [("nan", False), ("inf", False), ("nan,inf", True)])
def test_a_waived_mismatch_of_one_result_hides_none_of_another(allow, passed):
    def sincos(x):
        sine, cosine = np.sin(x), np.cos(x)
        sine[x == 1.5], cosine[x == 1.5] = np.nan, np.inf
        return sine, cosine

    result = ulpcheck.check(sincos, **SMALL | {"function": "sincos"}, max_ulp=9, allow=allow)
    assert result.passed == passed
    if allow == "nan":
        assert result.gate.reasons[0].startswith("inf mismatch of result 2 at 1 input")


@pytest.mark.parametrize(("wrong", "reason"), [(5, "over the limit of 1 ULP"), (np.nan, "nan mis")])
def test_a_fault_that_only_a_plot_meets_fails_a_sample(wrong, reason):
    options = {"function": "sqrt", "format": "f32", "range": (1, 2), "samples": 5, "max_ulp": 1}
    right = ulpcheck.check(np.sqrt, **options)
    neighbour = int(right.close_ups[-1].inputs[20], 16)

    def routine(x):
        return np.where(x.view("u4") == neighbour, np.float32(wrong), np.sqrt(x))

    result = ulpcheck.check(routine, **options)
    assert right.passed and result.digest == right.digest
    (found,) = result.gate.reasons
    assert found.startswith(reason) and f"{neighbour:#x}" in found
    assert ulpcheck.check(routine, allow="nan", **options).passed == np.isnan(wrong)
