"""Users' code of two targets never shares a process, and one target's failure costs only itself."""

import os
import signal
import subprocess
import sys
import time
from functools import partial

import pytest

from ulpcheck.errors import RunError, UsageError
from ulpcheck.options import Flags, Limits
from ulpcheck.run.engine import Engine
from ulpcheck.run.execution import Execution
from ulpcheck.run.frameworks import framework_of
from ulpcheck.workers.cores import quotas

EXP = {"function": "exp", "format": "f32", "range": ("0.125:0.25",), "samples": 100}
# The table is a unique symbol, which the loader binds to the first library that has one.
TAYLOR = """
struct Poly {{ static constexpr float c[] = {{1.f/720, 1.f/120, 1.f/24, {}, 0.5f, 1.f, 1.f}}; }};
float f(float x) {{ float y = 0; for (float k : Poly::c) y = y * x + k; return y; }}
"""


def max_errors(*targets):
    with Engine(Execution()) as engine:
        for target in targets:
            with engine.harness(Flags(target=str(target), **EXP)) as harness:
                yield harness.run(Limits()).max_ulp


def test_a_library_does_not_lend_its_table_to_the_next(tmp_path):
    (tmp_path / "good.cpp").write_text(TAYLOR.format("0.16666667f"))
    (tmp_path / "bad.cpp").write_text(TAYLOR.format("0.2f"))
    good, bad = max_errors(tmp_path / "good.cpp:f", tmp_path / "bad.cpp:f")
    assert good < 1 and bad > 4000


def test_a_module_does_not_patch_the_next(tmp_path):
    patch = "import numpy\nreal, numpy.exp = numpy.exp, numpy.expm1\ndef f(x): return real(x)"
    (tmp_path / "patch.py").write_text(patch)
    assert max(max_errors(tmp_path / "patch.py:f", "numpy:exp")) < 4


@pytest.mark.slow
def test_a_target_is_resolved_once(tmp_path, measure):
    (tmp_path / "f.c").write_text("#include <math.h>\nfloat f(float x) { return expf(x); }")
    (tmp_path / "cc").write_text('#!/bin/sh\necho "$@" >> calls\nexec cc "$@"')
    (tmp_path / "cc").chmod(0o755)
    flags = "f.c:f", "--function=exp", "--format=f32", "--samples=9", "--range=1:2", "--cc=./cc"
    counts = []
    for more in ((), ("--profile=cuda",)):
        measure(*flags, *more)
        counts.append((tmp_path / "calls").read_text().count("f.c"))
        (tmp_path / "calls").unlink()
    assert 0 < counts[1] <= counts[0]


def test_each_item_has_its_own_process_and_outcome(tmp_path):
    def work(engine, item):
        if item == "crash":
            os.kill(os.getpid(), signal.SIGSEGV)
        if item == "refuse":
            raise UsageError("no")
        (tmp_path / item).touch()
        while not ((tmp_path / "a").exists() and (tmp_path / "b").exists()):
            time.sleep(0.01)  # Neither ends unless they run side by side.
        return os.getpid()

    with Engine(Execution(jobs=2)) as engine:
        outcomes = dict(engine.each(work, ["crash", "a", "refuse", "b", "c"]))
    assert isinstance(outcomes["crash"], RunError) and "SIGSEGV" in str(outcomes["crash"])
    assert isinstance(outcomes["refuse"], UsageError)
    assert len({os.getpid(), *(outcomes[name] for name in "abc")}) == 4


def test_the_last_item_gets_every_core():
    def work(engine, waits):
        with engine.harness(Flags(target="libm:expf")) as harness:
            while waits and harness.pool.size < 3:
                time.sleep(0.01)
            return harness.pool.size

    with Engine(Execution(jobs=3)) as engine:
        assert dict(engine.each(work, [True, False])) == {False: 2, True: 3}


@pytest.mark.parametrize("where", ["call", "load"])
def test_a_routine_that_forks_gives_true_counts(sweep, tmp_path, where):
    calls = {"call": ("", "if (x == 0.125f) fork();"), "load": ("fork();", "")}[where]
    (tmp_path / "f.c").write_text(
        "#include <math.h>\n#include <unistd.h>\n"
        "__attribute__((constructor)) static void load(void) {{ {} }}\n"
        "float f(float x) {{ {} return expf(x); }}".format(*calls)
    )
    forking, plain = sweep(tmp_path / "f.c:f", **EXP), sweep("libm:expf", **EXP)
    assert (forking.complete, forking.count, forking.digest) == (True, plain.count, plain.digest)


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_a_gate(tmp_path, until, is_gone, stop):
    (tmp_path / "f.py").write_text(
        "import os, time\ndef f(x):\n    open(f'{os.getpid()}.pid', 'w')\n    time.sleep(600)"
    )
    check = '[[check]]\ntarget = "f.py:f"\nfunction = "exp"\nformat = "f16"\nsamples = 9\n'
    (tmp_path / "g.toml").write_text(f"{check}max_ulp = 1\n{check}max_ulp = 2\n")
    command = [sys.executable, "-m", "ulpcheck", "gate", "g.toml", "--jobs=2", "--no-report"]
    # A shell starts a background job with SIGINT ignored, and its children would inherit that.
    hear = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.PIPE, text=True, preexec_fn=hear
    ) as gate:
        until(lambda: len([*tmp_path.glob("*.pid")]) >= 2)
        gate.send_signal(stop)
        printed = gate.communicate()[0]
    until(lambda: all(is_gone(int(file.stem)) for file in tmp_path.glob("*.pid")))
    assert stop == signal.SIGKILL or (gate.returncode, "INTERRUPTED" in printed) == (130, True)


@pytest.mark.parametrize(
    "target, text, framework",
    [
        ("torch.nn.functional:gelu", "", "torch"),
        ("f.py:f", '"""Doc."""\nimport os\nfrom jax import numpy', "jax"),
        ("f:f", "import torch", "torch"),
        ("f.py:f", "import os\nos.environ['JAX_ENABLE_X64'] = '1'\nimport jax", ""),
        ("f.py:f", "import settings\nimport torch", ""),
        ("f.py:f", "import (", ""),
        ("libm:expf", "", ""),
    ],
)
def test_a_framework_is_inherited_only_where_nothing_could_configure_it(
    tmp_path, monkeypatch, target, text, framework
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "f.py").write_text(text)
    (tmp_path / "settings.py").touch()
    assert framework_of(Flags(target=target)) == framework


def test_a_closed_standard_stream_does_not_become_a_socket(tmp_path):
    command = f"'{sys.executable}' -m ulpcheck explain libm:expf 1 --json <&-"
    assert '"correct"' in subprocess.check_output(command, shell=True, cwd=tmp_path, text=True)


def test_quotas_of_both_versions_of_control_groups(tmp_path):
    files = {
        "self": "2:cpu,cpuacct:/job\n1:memory:/job\n0::/slice/job",
        "cpu,cpuacct/job/cpu.cfs_quota_us": "-1",
        "cpu,cpuacct/job/cpu.cfs_period_us": "100000",
        "cpu,cpuacct/cpu.cfs_quota_us": "400000",
        "cpu,cpuacct/cpu.cfs_period_us": "100000",
        "slice/job/cpu.max": "max 100000",
        "slice/cpu.max": "150000 100000",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert [*quotas(tmp_path / "self", tmp_path)] == [4, 2]
