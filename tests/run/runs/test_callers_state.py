"""`check` measures a callable as its caller has it."""

import math
import os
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
