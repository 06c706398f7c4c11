"""Results that depend on their context: planted, and as reported of SLEEF and PyTorch."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from targets.test_known_faults import needs

SQRT = {"function": "sqrt", "format": "f32"}
KERNELS = """
#include <math.h>
#include <stddef.h>
static float root(float x, int off) { return off && x == 0x1.8p0f ? 1.25f : sqrtf(x); }
void tail(const float *x, float *y, size_t n) {
    for (size_t i = 0; i < n; i++) y[i] = root(x[i], i >= n - n % 8);
}
typedef float four __attribute__((vector_size(16)));
four third_lane(four x) {
    return (four){root(x[0], 0), root(x[1], 0), root(x[2], 1), root(x[3], 0)};
}
four any_nan(four x) {
    int slow = isnan(x[0] + x[1] + x[2] + x[3]);
    return (four){root(x[0], slow), root(x[1], slow), root(x[2], slow), root(x[3], slow)};
}
"""


def replayed(finding):
    """What a finding's commands print, when a shell runs them."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        finding.replay, shell=True, capture_output=True, text=True, env=os.environ | {"PATH": path}
    )
    return done.stdout


def assert_replays(finding):
    told = re.findall(r"\((0x[0-9a-f]+)\)", finding.detail)
    rows = [line.split(",")[:2] for line in replayed(finding).splitlines()]
    assert len(set(told)) == 2
    assert rows == [[*finding.args, result] for result in told]


@pytest.mark.parametrize(
    "symbol, abi, kind, contexts",
    [
        ("tail", {"abi": "array"}, "length", "at index 0 of 7 copies, but .* of 8 copies"),
        ("third_lane", {"lanes": 4}, "position", "at index 1 of 4 copies, but .* index 2 of 4"),
        ("any_nan", {"lanes": 4}, "neighbours", "in the others, but .* with nan in the others"),
    ],
)
def test_one_input_in_a_million_is_found(check, symbol, abi, kind, contexts):
    Path("kernels.c").write_text(KERNELS)
    found = check("lanes", f"kernels.c:{symbol}", range="1.45:1.57", exhaustive=True, **SQRT, **abi)
    assert found.checked > 1_000_000
    assert (found.faults, found.kinds) == (1, {kind: 1})
    assert re.search(contexts, found.examples[0].detail)


def test_the_replay_carries_the_flags_that_build_the_routine(check):
    Path("my kernels.c").write_text(KERNELS.replace("% 8", "% STEP"))
    found = check("lanes", "my kernels.c:tail", "1.5", abi="array", cflags="-DSTEP=16 -O1", **SQRT)
    assert_replays(found.examples[0])


def test_a_stride_is_tried_and_replayed(check):
    Path("strided.py").write_text(
        "import numpy as np\n"
        "def f(x):\n"
        "    return np.sqrt(x) + (x == 4) * np.float32(x.strides[0] < 0)\n"
    )
    found = check("lanes", "strided.py:f", "1 4 9", **SQRT)
    assert found.kinds == {"stride": 1}
    assert found.examples[0].detail.endswith("with stride -1")
    assert "stride: 1" in replayed(found.examples[0])


def test_a_callable_that_refuses_strides_is_not_at_fault(check):
    def contiguous_only(x):
        if not x.flags.c_contiguous:
            raise ValueError("not contiguous")
        return np.sqrt(x)

    assert check("lanes", contiguous_only, "1 4 9", **SQRT).faults == 0


def test_a_neighbour_that_only_the_run_has_is_shown(check):
    def beside_seven(x):
        return np.sqrt(x) + np.float32((x == 7).any()) * (x == 4)

    (example,) = check("lanes", beside_seven, "4 7", **SQRT).examples
    assert "alone, but 3 (0x40400000) at index 0 of 2 inputs of this run" in example.detail
    assert example.replay.endswith("[0x40800000], then on [0x40800000 0x40e00000]")


def test_findings_do_not_depend_on_the_split(check):
    def tail(x):
        y = np.sqrt(x)
        y[len(x) - len(x) % 4 :] += 1
        return y

    given = {"function": "sqrt", "format": "f16", "range": "1:2", "exhaustive": True}
    found = check("lanes", tail, **given)
    assert found.kinds == {"length": 1025}
    assert found == check("lanes", tail, **given, apart=True)


def test_nan_payloads_and_ftz(check):
    def tail_flushes(x):
        y = np.where(np.isnan(x), np.float32(np.nan) * (-1) ** len(x), x * x)
        return y * (y > 1e-38) if len(x) < 8 else y

    given = {"function": "exp", "format": "f32"}
    assert check("lanes", tail_flushes, "nan 1e-20", **given).kinds == {"length": 1}
    assert check("lanes", tail_flushes, "nan 1e-20", **given, ftz=True).faults == 0


def test_sleefs_cosine_depends_on_its_neighbours(check):
    needs("libsleef", "3.5.1", "avx2")
    found = check("lanes", "libsleef.so.3:Sleef_cosd4_u10avx2", "0.00024450098000686866")
    assert found.kinds == {"neighbours": 1}
    assert re.search(r"with 0 in the others, but .* with 1e\+20 in", found.examples[0].detail)


@pytest.mark.slow
def test_pytorchs_sinh_depends_on_the_length(check):
    needs("torch", "2.13.0", "avx512f")
    (example,) = check("lanes", "torch:sinh", "89", format="f32").examples
    assert re.search(r"2\.24.* of 31 copies, but inf .* of 32 copies", example.detail)
