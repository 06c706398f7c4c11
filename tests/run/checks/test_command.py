"""Checks as the command runs them: the gate, shards, and refusals."""

import json

import numpy as np
import pytest

from ulpcheck.errors import UsageError

FAULTY = """
#include <math.h>
float f(float x) { return x == 0x1.008p0f ? 1.5f : x == 0x1.00ap0f ? logf(x - x) : tanhf(x); }
"""
RUN = ("faulty.c:f", "--function", "tanh", "--format", "f32", "--range", "1:0x1.00fffep0")
EVERY = "flags,range,monotonic,symmetry,lanes"


@pytest.fixture
def faulty(tmp_path):
    (tmp_path / "faulty.c").write_text(FAULTY)
    return (*RUN, "--exhaustive", "--check", EVERY, "--jobs", "1")


@pytest.mark.slow
def test_faults_fail_the_gate_and_shards_agree(measure, ulpcheck, faulty, tmp_path):
    whole = measure(*faulty, exit_code=1)
    faults = {name: found["faults"] for name, found in whole["checks"].items()}
    assert faults == {"flags": 1, "lanes": 0, "monotonic": 2, "range": 2, "symmetry": 2}
    assert sum("check found" in reason for reason in whole["gate"]["reasons"]) == 4
    for shard in "12":
        measure(*faulty, "--shard", f"{shard}/2", "--out", shard)
    assert ulpcheck("merge", "1", "2", "--out", "both", "--no-report").returncode == 1
    assert json.loads((tmp_path / "both/result.json").read_text())["checks"] == whole["checks"]


def test_allow_waives_a_check(measure, faulty):
    result = measure(*faulty, "--allow", "inf,flags,range,monotonic,symmetry")
    assert result["gate"]["passed"]
    assert result["checks"]["range"]["faults"] == 2


def test_an_unknown_check_is_bad_usage(ulpcheck):
    done = ulpcheck("run", "libm:expf", "--check", "monotone")
    assert done.returncode == 2
    assert "monotonic" in done.stderr


@pytest.mark.parametrize(
    "name, target, flags, reason",
    [
        ("flags", "math:sin", {}, "python backend"),
        ("flags", "sinf", {"backend": "pure"}, "pure backend"),
        ("flags", "libm:isnanf", {}, "no floating-point exceptions"),
        ("flags", "ascend_vec:cmul_f32", {}, "complex"),
        ("flags", "ascend_vec:div_1ulp_f16", {}, "emulates f16"),
        ("range", "libm:logf", {}, "no bound"),
        ("monotonic", "libm:powf", {}, "one float"),
        ("monotonic", "libm:expf", {"range": "1"}, "single input"),
        ("symmetry", "libm:expf", {}, "odd or even"),
    ],
)
def test_a_check_that_cannot_apply_is_refused(check, name, target, flags, reason):
    with pytest.raises(UsageError, match=f"--check {name} does not apply: .*{reason}"):
        check(name, target, samples=10, **flags)


@pytest.mark.parametrize("name", ["flags", "symmetry", "lanes"])
def test_a_capture_cannot_be_asked_for_more(check, name):
    np.save("capture.npy", np.zeros(2, np.float32))
    with pytest.raises(UsageError, match=r"does not apply: .*capture\.npy"):
        check(name, "capture.npy", "1 2", function="sin", format="f32")
