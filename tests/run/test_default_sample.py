"""Whole runs against a user's definition: their size, and what they call proved."""

import pytest

from ulpcheck.options import Limits
from ulpcheck.report import wording
from ulpcheck.run import default_sample
from ulpcheck.run.default_sample import Cost, affordable, affordable_edges

DEFINITIONS = """import mpmath as mp
from ulpcheck import declare

def plain(x):
    return mp.exp(x)

def summed(x):
    return mp.hyper([], [], x)

@declare(smooth=True)
def vouched(x):
    return mp.hyper([], [], x)

def wild(x):
    return mp.sin(mp.exp(x))
"""


@pytest.fixture
def run(sweep, tmp_path):
    (tmp_path / "defs.py").write_text(DEFINITIONS)

    def against(name, **flags):
        return sweep("libm:expf", function=f"{tmp_path / 'defs.py'}:{name}", jobs=1, **flags)

    return against


@pytest.mark.slow
def test_only_a_run_with_nothing_unproved_is_called_proved(run):
    flags = {"exhaustive": True, "range": ("1:1.001",)}
    plain, vouched = run("plain", **flags), run("vouched", **flags)
    assert plain.max_ulp == vouched.max_ulp
    assert (plain.unproved, vouched.unproved) == (0, vouched.count)
    assert "(proved)" in wording.largest(plain) and "proved" not in wording.largest(vouched)


@pytest.mark.slow
def test_a_run_names_the_call_that_has_no_screen(run):
    result = run("summed", range=("1:2",), samples=1100)
    assert result.unproved == result.count == result.escalated
    assert "balls cannot follow mpmath.hyper" in " ".join(result.notes)


@pytest.mark.slow
def test_an_undecided_input_comes_with_its_cause(run):
    result = run("wild", range=("1e30:1e31",), samples=1)
    assert result.undecided == result.count and not result.skipped
    assert "too large to compute with. Give the value" in result.undecided_examples[0].cause


@pytest.mark.parametrize("seconds", [3.5e-4, 2e-3, 0.03, 1.0])
@pytest.mark.parametrize("share", [0.2, 1.0])
def test_a_shrunken_sample_fits_its_time(seconds, share):
    cost = Cost(seconds, "")
    draws = affordable(1_000_000, share, cost)
    edges = affordable_edges(4096, draws, share, cost) or 4096
    assert draws == 10 or (draws + edges) * share * seconds < 1.2 * default_sample._SECONDS
    assert affordable(1_000_000, 1e-5, cost) is None


@pytest.mark.slow
def test_a_slow_definition_loses_edge_values_only_where_there_is_no_verdict(run, monkeypatch):
    monkeypatch.setattr(default_sample, "_EDGE_SECONDS", 0)
    flags = {"range": ("1:1e10",), "samples": 10}
    free, gated = run("summed", **flags), run("summed", limits=Limits(max_ulp=1), **flags)
    assert free.count == 74 < gated.count
    assert f"64 of the {gated.count - 10} edge values" in " ".join(free.notes)
    assert "edge values" not in " ".join(gated.notes)


def test_a_small_sample_finds_a_fault_at_any_edge_value(sweep, tmp_path):
    (tmp_path / "odd.c").write_text(
        "#include <math.h>\nfloat f(float x) { return x == 0x1p-77f ? 0 : sqrtf(x); }\n"
    )
    result = sweep(f"{tmp_path}/odd.c:f", function="sqrt", format="f32", samples=10, jobs=1)
    assert result.max_ulp > 1e6
