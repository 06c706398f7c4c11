"""What the benchmarks share: the cost of a whole command, and of a routine alone."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ulpcheck.inputs import aligned_empty
from ulpcheck.run.record import this_machine
from ulpcheck.targets import Request, resolve

EVERY_F32 = 1 << 32
SCRATCH = tempfile.TemporaryDirectory(prefix="ulpcheck-benchmark-")
_BLOCK = 1 << 16


@dataclass(frozen=True)
class Cost:
    cpu: float  # User and system seconds, of the process and its workers.
    wall: float
    megabytes: float  # The peak of the largest process.
    output: str

    @property
    def count(self):
        return json.loads(self.output)["count"]


def cost_of(*command, may_fail=False, **variables):
    """With `may_fail`, exit code 1 is a verdict like any other."""
    started = time.monotonic()
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as messages:
        process = subprocess.Popen(command, stdout=out, stderr=messages, env=os.environ | variables)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.monotonic() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        messages.seek(0)
        if process.returncode not in (0, may_fail):
            sys.exit(f"{command} exited with {process.returncode}:\n{messages.read()}")
        return Cost(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / 1024, out.read())


def ulpcheck(*args, **variables):
    return cost_of(sys.executable, "-m", "ulpcheck", *args, **variables)


def run(*args, report=False, **variables):
    quiet = () if report else ("--no-report",)
    return ulpcheck("run", *args, *quiet, "--json", "--out", SCRATCH.name, **variables)


def warm_sweep(*args):
    """An exhaustive f32 sweep, after small runs that fit every binade and compile its kernels."""
    run(*args, "--samples", "2000")
    run(*args, "--exhaustive", "--range", "1:1.01")
    return run(*args, "--exhaustive")


def bare_seconds(target, stride=16, **flags):
    """CPU seconds for the routine alone over every f32, from one block in `stride`."""
    resolved = resolve(Request(target=target, **flags))
    routine, seconds = resolved.load(), 0.0
    given = aligned_empty(_BLOCK, np.dtype(np.uint32))
    results = [aligned_empty(_BLOCK, fmt.dtype) for fmt in resolved.signature.results]
    starts = range(stride // 2 * _BLOCK, EVERY_F32, stride * _BLOCK)
    routine(0, [given], results)
    for start in starts:
        given[:] = np.arange(start, start + _BLOCK)
        before = time.process_time()
        routine(start, [given], results)
        seconds += time.process_time() - before
    return seconds * EVERY_F32 / (len(starts) * _BLOCK)


@cache
def _loops(name):
    program = Path(SCRATCH.name, f"loops-{name}")
    source = Path(__file__).with_name("loops.c")
    flags = ("-O2", f"-DNAME={name}", "-lmpfr", "-lm")
    subprocess.run(["cc", "-o", program, source, *flags], check=True)
    return program


def c_loop_seconds(name, mode, stride=1):
    """CPU seconds for a loop of loops.c, scaled up to 2^32 inputs."""
    return cost_of(_loops(name), mode, str(stride)).cpu * stride


def nanoseconds(seconds):
    """For each input of an exhaustive f32 sweep."""
    return seconds / EVERY_F32 * 1e9


def heading(*titles):
    print(f"\n| {' | '.join(titles)} |\n{'|---' * len(titles)}|")


def row(*cells):
    texts = (f"{cell:,.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)


def describe_machine():
    print(f"{this_machine({}).cpu}, {os.cpu_count()} cores")
