"""`check` measures a callable as its caller has it."""

import math
import os
import platform
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import numpy as np
import pytest

import ulpcheck

SMALL = {"function": "sqrt", "format": "f16", "inputs": [1, 4, 9], "max_ulp": 0.5}


def test_a_patched_module_is_measured_as_patched(monkeypatch):
    def routine(x):
        return np.sqrt(x) + np.float16(math.e - 2.718281828459045)

    assert ulpcheck.check(routine, **SMALL).passed
    monkeypatch.setattr(math, "e", 3.0)
    assert not ulpcheck.check(routine, **SMALL).passed


def test_a_callable_need_not_pickle_and_changes_nothing_in_the_caller():
    lock, calls = threading.Lock(), []

    def routine(x):
        with lock:
            calls.append(x)
            return np.sqrt(x)

    assert ulpcheck.check(routine, **SMALL).passed
    assert not calls


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux says what a process waits on")
def test_a_callable_that_needs_the_callers_threads_runs_in_the_caller():
    def fragile(x):
        root = helper.submit(np.sqrt, x).result()
        if (x == 4).any():
            raise ValueError("not four")
        return root

    variables = dict(os.environ)
    with ThreadPoolExecutor(1) as helper:
        helper.submit(int).result()
        assert ulpcheck.check(lambda x: helper.submit(np.sqrt, x).result(), **SMALL).passed
        with pytest.raises(ulpcheck.RunError, match=r"not four.* at input 4 "):
            ulpcheck.check(fragile, **SMALL)
    assert os.environ == variables


FLUSHING_CALLER = """
import ctypes, sys
ctypes.CDLL("./flush.so").flush()
import numpy, ulpcheck
tiny = {"format": "f64", "inputs": ["0x0000000000000400"], "max_ulp": 0.5}
flushed, kept = (ulpcheck.check(routine, **tiny) for routine in (numpy.sqrt, "libm:sqrt"))
assert not flushed.passed and flushed.worst[0].got == ["0x0000000000000000"], flushed
assert "5.06e-321" in repr(flushed) and "flush-to-zero" in flushed.notes[0], flushed
assert kept.passed and kept.worst[0].want == ["0x1eb0000000000000"], kept
assert sys.float_info.min / 2 == 0
"""


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() != "x86_64", reason="it sets x86's control register")
def test_a_callers_flush_to_zero_reaches_the_callable_and_not_the_judge(tmp_path):
    source = "#include <xmmintrin.h>\nvoid flush(void) { _mm_setcsr(_mm_getcsr() | 0x8040); }"
    build = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "flush.so"]
    subprocess.run(build, input=source, text=True, check=True)
    subprocess.run([sys.executable, "-c", FLUSHING_CALLER], cwd=tmp_path, check=True)


USED_BEFORE = {
    "jax": """
import jax, numpy
f = jax.jit(lambda x: jax.numpy.sqrt(x))
f(numpy.ones(1 << 20)).block_until_ready()
routines = [(f, {}), (lambda x: numpy.asarray(jax.numpy.sqrt(x)), {})]
""",
    "torch": """
import torch
torch.set_num_threads(2)
f = torch.compile(lambda x: torch.sqrt(x), backend="eager")
f(torch.ones(1 << 20))
routines = [(f, {"array": "torch"}), (lambda x: torch.tensor(x).sqrt().numpy(), {})]
""",
}


@pytest.mark.slow
@pytest.mark.parametrize("framework", USED_BEFORE)
def test_a_framework_whose_threads_are_running(framework):
    if not find_spec(framework):
        pytest.skip(f"needs {framework}")
    checks = """
import ulpcheck
for routine, more in routines:
    given = {"function": "sqrt", "format": "f32", "range": (1, 1.25), "exhaustive": True}
    print(ulpcheck.assert_ulp(routine, max_ulp=1, **given, **more).count)
"""
    command = [sys.executable, "-c", USED_BEFORE[framework] + checks]
    assert subprocess.check_output(command, text=True).split() == [str(2**21 + 1)] * 2
