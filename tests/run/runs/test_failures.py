"""A routine that misbehaves costs a message that names the input, never the record or the pool."""

import dataclasses
import json
import os
import shutil
import signal
import subprocess
import time

import numpy as np
import psutil
import pytest

from ulpcheck.errors import RunError
from ulpcheck.inputs.exhaustive import Exhaustive
from ulpcheck.options import Flags, Limits
from ulpcheck.run.engine import Engine
from ulpcheck.run.execution import Execution
from ulpcheck.run.failures import Stopped
from ulpcheck.run.planning import plan
from ulpcheck.workers import supervisor

EXP = {"function": "exp", "format": "f32"}
# 840 floats, few enough to need no screen. Blocks have 64, and input 200 is the bad one.
NARROW = {**EXP, "range": ("1.5:1.5001",), "exhaustive": True}
BAD, BAD_BITS, BAD_DECIMAL = "0x1.80019p+0f", "0x3fc000c8", "1.5000238"


@pytest.fixture
def in_c(tmp_path):
    def write(body, before=""):
        headers = "".join(f"#include <{n}.h>\n" for n in ("math", "stdio", "stdlib", "unistd"))
        text = f"{headers}{before}\nfloat f(float x) {{ {body}; return expf(x); }}\n"
        (tmp_path / "f.c").write_text(text)
        return f"{tmp_path / 'f.c'}:f"

    return write


@pytest.mark.parametrize(
    "fault, kind, words",
    [
        ("*(volatile int *)0 = 1", "crash", "SIGSEGV"),
        ("exit(0)", "crash", "exit(0)"),
        ("for (;;) pause()", "hang", "--timeout"),
    ],
)
def test_names_the_first_bad_input_and_keeps_what_came_before(sweep, in_c, fault, kind, words):
    result = sweep(in_c(f"if (x >= {BAD}) {fault}"), **NARROW, timeout=0.5)
    assert (result.failure.kind, result.failure.args) == (kind, [BAD_BITS])
    assert f"{BAD_DECIMAL} ({BAD_BITS})" in result.failure.message
    assert words in result.failure.message
    assert (result.complete, result.count, result.planned) == (False, 192, 840)
    assert 0 < result.max_ulp < 1


@pytest.mark.parametrize("takes_one", [True, False])
def test_exception_in_a_vector_loop_alone_names_its_input(sweep, takes_one):
    def routine(x):
        if len(x) == 1 and not takes_one:
            raise ValueError("too short")
        if len(x) > 1 and (x.view(np.uint32) == 0x3FC000C8).any():
            raise ValueError("no, not this one")
        return np.exp(x)

    failure = sweep("routine", routine=routine, **NARROW).failure
    assert (failure.kind, failure.args) == ("exception", [BAD_BITS])
    assert "ValueError (no, not this one" in failure.message


def test_crash_in_a_close_up_keeps_the_whole_sweep(sweep, in_c):
    body = "if (x == 1.5f) return 4.5f; if (x == 0x1.80000ap+0f) abort()"
    result = sweep(in_c(body), **{**NARROW, "exhaustive": False}, samples=3)
    assert result.failure.args == ["0x3fc00005"]
    assert "close-up" in result.failure.message
    assert result.count == result.planned
    assert not result.complete


def test_crash_in_a_search_names_its_input(sweep, in_c):
    result = sweep(in_c(f"if (x >= {BAD}) abort()"), **EXP, range=("1:2",), search=500)
    assert "SIGABRT" in result.failure.message
    assert int(result.failure.args[0], 16) >= int(BAD_BITS, 16)


def test_crash_in_a_call_of_many_blocks_names_its_input(in_c, listener):
    def as_on_a_gpu(job):
        from ulpcheck.workers.watch import WATCH  # The worker's own.

        WATCH.enter(0, [range(job.inputs.count)], listed=True)
        os.abort()

    target = in_c("if (x == 1.0625f) abort()")
    flags = Flags(target=target, **EXP, range=("1:2",), samples=1)
    with Engine(Execution()) as engine, engine.harness(flags) as harness:
        job = plan(harness.target, flags, Limits(), harness.pool, listener)
        job = dataclasses.replace(job, inputs=Exhaustive(job.signature.args, job.inputs.ranges))
        with pytest.raises(Stopped, match=r"at input 1\.0625 ") as stopped:
            harness.pool.call(as_on_a_gpu, job)
    assert stopped.value.start == 2**19


@pytest.mark.slow
def test_a_compiler_that_a_call_starts_stops_the_clock(sweep, tmp_path):
    compiler, calls = shutil.copy("/bin/sh", tmp_path / "cc1plus"), []

    def routine(x):
        if not calls:
            with subprocess.Popen([compiler, "-c", "while :; do :; done"]) as busy:
                time.sleep(3)
                calls.append(busy.kill())
        return np.exp(x)

    assert sweep("routine", routine=routine, **NARROW, timeout=1.5).complete


@pytest.mark.slow
def test_slow_inputs_are_no_hang(sweep):
    def routine(x):
        time.sleep(0.03 * len(x))
        return np.exp(x)

    few = {**NARROW, "range": ("1.5:0x1.80007ep+0",)}
    result = sweep("routine", routine=routine, **few, timeout=1.0)
    assert (result.failure, result.count) == (None, 64)


@pytest.mark.slow
@pytest.mark.parametrize(
    "fault, words",
    [
        ("abort()", "aborted"),
        ("for (;;) pause()", "hung"),
        ('system("sleep 600")', "hung"),
        ('system("while :; do :; done")', "still busy after"),
    ],
)
def test_failure_while_loading(sweep, in_c, monkeypatch, fault, words):
    monkeypatch.setattr(supervisor, "LEAST_LOADING_TIMEOUT", 2.0)
    monkeypatch.setattr(supervisor, "BUSY_FACTOR", 3)
    target = in_c("", f"__attribute__((constructor)) static void load(void) {{ {fault}; }}")
    with pytest.raises(RunError, match=f"{words} .* while it was being loaded"):
        sweep(target, **NARROW, timeout=1.0)


def test_changed_rounding_and_flushing_do_not_reach_the_judge(sweep, in_c):
    tiny = {**EXP, "range": ("-100.001:-100",), "exhaustive": True}  # Subnormal results.
    plain = sweep(in_c(""), **tiny)
    before = """#include <fenv.h>
        #ifdef __SSE__
        #include <xmmintrin.h>
        #define FLUSH _mm_setcsr(_mm_getcsr() | 0x8040)
        #else
        #define FLUSH
        #endif"""
    body = (
        "fesetenv(FE_DFL_ENV); volatile float y = expf(x); fesetround(FE_UPWARD); FLUSH; return y"
    )
    result = sweep(in_c(body, before), **tiny)
    assert (result.digest, result.worst) == (plain.digest, plain.worst)
    assert result.histogram == plain.histogram
    assert any("rounding mode to up" in note for note in result.notes)


def test_command_exits_3_with_clean_json_from_a_routine_that_prints(measure, in_c, tmp_path):
    target = in_c(f'puts("noise"); fflush(stdout); if (x == {BAD}) abort()')
    flags = "--function=exp", "--format=f32", "--range=1.5:1.5001", "--exhaustive", "--jobs=1"
    result = measure(target, *flags, "--out=out", exit_code=3)
    assert result["failure"]["args"] == [BAD_BITS]
    assert result == json.loads((tmp_path / "out" / "result.json").read_text())


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_process_outlives_the_command(launch, in_c, tmp_path, until, is_gone, stop):
    stuck = tmp_path / "stuck"
    body = f'if (x == {BAD}) {{ if (fork()) fclose(fopen("stuck", "w")); for (;;) pause(); }}'
    flags = "--function=exp", "--format=f32", "--range=1.5:1.5001", "--exhaustive", "--jobs=1"
    command = launch(in_c(body), *flags)
    until(stuck.exists)
    children = psutil.Process(command.pid).children(recursive=True)
    assert len(children) >= 2
    os.kill(command.pid, stop)
    printed, _ = command.communicate()
    until(lambda: all(is_gone(child.pid) for child in children))
    if stop != signal.SIGKILL:
        result = json.loads(printed)
        assert command.returncode == 130
        assert (result["failure"]["kind"], result["complete"]) == ("interrupt", False)
        assert 0 < result["count"] <= 192
