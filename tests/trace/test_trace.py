"""`explain --trace`: the split of an error, each rounding's share, and what is blamed."""

import json
from fractions import Fraction
from pathlib import Path

import gmpy2
import numpy as np
import pytest

from ulpcheck.errors import UsageError
from ulpcheck.options import Flags
from ulpcheck.report import write_report
from ulpcheck.run import single
from ulpcheck.run.tracing import trace_case
from ulpcheck.targets import Request, resolve


class Here:
    def call(self, task, *args):
        return task(*args)


def traced(name, *numbers, backend="pure", **flags):
    """The trace of an input, whose parts and shares must add up to the error."""
    flags = Flags(target=name, backend=backend, **flags)
    target = resolve(Request.of(flags))
    case = single.explain(Here(), target, flags, numbers)
    trace = trace_case(target, flags, case)
    if trace.rounding_ulp is not None:
        assert sum(step.ulp for step in trace.trace) == pytest.approx(trace.rounding_ulp)
        assert trace.approximation_ulp + trace.rounding_ulp == pytest.approx(
            case.errors[trace.part]
        )
    return trace


def largest(trace):
    return max(trace.trace, key=lambda step: abs(step.ulp))


@pytest.fixture
def written(tmp_path):
    def write(function, *lines, kind="f32"):
        heading = [
            "from ulpcheck.language import *",
            f"@routine(function='{function}')",
            f"def f(x: {kind}) -> {kind}:",
        ]
        path = tmp_path / "mine.py"
        path.write_text("\n".join([*heading, *(f"    {line}" for line in lines)]))
        return f"{path}:f"

    return write


def test_the_cancellation_in_expm1f():
    trace = traced("expm1f", "1e-8")
    assert [step.text for step in trace.trace] == ["hw.exp(x)", "expf(x) - 1.0"]
    assert trace.approximation_ulp == 0 and trace.trace[1].ulp == 0
    assert "Cancellation in `expf(x) - 1.0`" in trace.causes[0]
    for step in trace.trace:
        assert step.text in Path(step.file).read_text().splitlines()[step.line - 1]


def test_the_product_by_pi_in_sinpif_is_followed_past_bit_operations():
    trace = traced("sinpif", "1e7")
    with gmpy2.context(precision=100):
        product = 10**7 * gmpy2.mpfr(float(np.float32(np.pi)))
        share = gmpy2.sin(gmpy2.mpfr(float(np.float32(product)))) - gmpy2.sin(product)
    assert (largest(trace).text, largest(trace).ulp) == ("x * PI", pytest.approx(share * 2**149))
    assert "`x * PI`" in trace.causes[0] and "rounded pi" in trace.causes[0]
    assert "`bits(x)` (reduction.py" in trace.stops[0]


def test_the_polynomial_in_asinf():
    trace = traced("asinf", "0.7071194")
    assert trace.approximation_ulp > 900 and abs(trace.rounding_ulp) < 2
    assert "polynomial" in trace.causes[0] and "8 terms" in trace.causes[0]


def test_a_polynomial_is_not_called_short_for_a_fault_elsewhere(written):
    series = "1.0 + x * (1.0 + x * (0.5 + x * (0.16666667 + x * 0.041666668)))"
    assert "about the last term" in traced(written("exp", f"return {series}"), "0.25").causes[0]
    # Its own error at 1/4 is 8.49e-6, so with this constant it is 3e-7 too high.
    cause = traced(written("exp", f"return {series} + 8.8e-6"), "0.25").causes[0]
    assert "by far less than the last term" in cause


def test_a_rounded_constant_with_no_name(written):
    # The three constants would cancel if they were not rounded. At 2^-9 the products are exact.
    lines = "t = x * x", "p = 1.0 + t * (-0.16666667 + t * (0.008333334 + t * -0.0001984127))"
    routine = written("sin", *lines, "return x * p + (x * 30.3 - x * 20.2 - x * 10.1)")
    (cause,) = traced(routine, "0x1p-9").causes
    assert "rounding of its constants" in cause and "x * 30.3" in cause


def test_a_clamp_is_not_blamed_on_a_polynomial():
    assert "polynomial" not in traced("atanf", "1e9").causes[0]


@pytest.mark.parametrize("kind, dtype", [("f16", np.float16), ("f32", np.float32), ("f64", float)])
def test_each_share_against_rational_arithmetic(written, kind, dtype):
    trace = traced(written("recip", "y = x * x", "return x / y", kind=kind), "1.3", backend="c")
    x = dtype(1.3)
    exact, square, got = (Fraction(float(value)) for value in (x, x * x, x / (x * x)))
    unit = Fraction(float(np.spacing(dtype(0.75))))
    shares = [(exact / square - 1 / exact) / unit, (got - exact / square) / unit]
    assert [step.ulp for step in trace.trace] == pytest.approx(list(map(float, shares)))
    assert [(step.line, step.value) for step in trace.trace] == [(4, square), (5, got)]


def test_rounding_by_a_large_constant_and_scaling_by_bits_keep_the_shadow(written):
    target = written(
        "exp2",
        "shifted = x + 12582912.0",
        "r = x - (shifted - 12582912.0)",
        "y = 1.0 + r * 0.6931472",
        "return from_bits(bits(y) + (bits(shifted) << 23))",
    )
    trace = traced(target, "3.00001")
    assert not trace.stops and largest(trace).text == "1.0 + r * 0.6931472"
    assert abs(trace.approximation_ulp) < 0.01 < abs(trace.rounding_ulp) <= 0.51


def test_the_shadow_takes_the_branches_of_the_run(written):
    target = written("fabs", "y = x * x", "while y == 0:", "    return x + x", "return x")
    assert traced(target, "1e-30").approximation_ulp > 8e6


def test_a_hardware_instruction_is_one_rounding_in_each_model():
    (ideal,), (loose,) = (traced("expf", "2.5", hardware=h).trace for h in ("ideal", "1ulp"))
    assert abs(ideal.ulp) <= 0.5 and abs(loose.ulp) < 1


def test_the_rounding_mode_is_that_of_the_run(written):
    target = written("recip", "return 1.0 / x")
    up, down = (traced(target, "3", backend="c", rounding=mode) for mode in ("up", "down"))
    assert (up.rounding_ulp, down.rounding_ulp) == pytest.approx((1 / 3, -2 / 3))


def test_an_overflow_is_named():
    trace = traced("asinhf", "2e19")
    assert trace.rounding_ulp is None and "overflow in `x * x`" in trace.causes[0]


def test_of_several_results_the_worst_is_traced():
    assert {traced("sincosf", x).part for x in ("1.8950318e+31", "-2.9211709e+20")} == {0, 1}


@pytest.mark.parametrize(
    "target, numbers, words",
    [
        ("logf", ["-1"], "exact value is finite"),
        ("ilogbf", ["3"], "no result is a float"),
        ("jnf", ["3000", "5000"], "float operations"),
    ],
)
def test_what_has_no_trace(target, numbers, words):
    with pytest.raises(UsageError, match=words):
        traced(target, *numbers)


def test_only_the_routine_language_is_traced():
    with pytest.raises(UsageError, match="routine language"):
        traced("libm:expf", "1", backend=None)


def test_the_json_of_the_command(ulpcheck):
    found = json.loads(ulpcheck("explain", "expm1f", "1e-8", "--trace", "--json").stdout)
    assert found["approximation_ulp"] + found["rounding_ulp"] == pytest.approx(found["errors"][0])
    assert list(found["trace"][0]) == ["file", "line", "text", "value", "ulp"]


@pytest.mark.slow
def test_a_report_has_the_trace_of_the_worst_case(sweep, tmp_path):
    result = sweep("expm1f", range=("1e-4:1.001e-4",), exhaustive=True)
    assert result.worst_trace.rounding_ulp == pytest.approx(result.worst[0].errors[0])
    page = write_report(result, tmp_path, with_plots=False).read_text()
    assert "Trace of the worst case" in page and "Cancellation in" in page
