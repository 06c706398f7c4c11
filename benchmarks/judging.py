"""What judging adds to a routine's own cost, on consecutive inputs with one worker.

Name some cases to run only those. ULPCHECK_MARCH=haswell holds the kernels and the yardstick to
AVX2. The SLEEF case needs that library.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from timing import (
    EVERY_F32,
    SCRATCH,
    bare_seconds,
    cost_of,
    describe_machine,
    heading,
    nanoseconds,
    row,
    run,
)

from ulpcheck.language.c_build import MARCH_VARIABLE
from ulpcheck.targets import Request, resolve

F32 = {"format": "f32"}
# Each has a target, the flags that say what it is, and the flags of the run.
SWEEPS = {
    "numpy": ("numpy:exp", F32, ()),
    "sleef": ("libsleef.so.3:Sleef_expf8_u10avx2", F32 | {"function": "exp", "lanes": 8}, ()),
    "sine": ("libm:sinf", {}, ()),
    "far-off": ("atanf", {}, ()),
    "skipped": ("lrintf", {}, ()),
    "two-results": ("libm:sincosf", {}, ()),
    "directed": ("libm:expf", {}, ("--rounding", "up")),
    "absolute-clause": ("j0f", {}, ("--profile", "cuda")),
}
# Short sweeps that between them need each kernel, so that the timed one compiles nothing.
WARMING = ("-1e-41:1e-41", "1e10:1.001e10")
DOUBLES, BLOCK = 1 << 29, 1 << 16


def yardstick_nanoseconds():
    program, march = Path(SCRATCH.name, "yardstick"), os.environ.get(MARCH_VARIABLE) or "native"
    source = Path(__file__).with_name("yardstick.c")
    subprocess.run(["cc", "-O3", f"-march={march}", source, "-lm", "-o", program], check=True)
    return float(cost_of(program).output)


def every_f32(names):
    heading("CPU ns an input", "routine alone", "ulpcheck", "judging", "yardstick", "in yardsticks")
    for name in names:
        target, meaning, flags = SWEEPS[name]
        words = [word for key, value in meaning.items() for word in (f"--{key}", str(value))]
        command = (target, *words, *flags, "--jobs", "1")
        run(*command, "--samples", "2000", may_fail=True)
        for span in WARMING:
            run(*command, "--exhaustive", "--range", span, may_fail=True)
        whole = run(*command, "--exhaustive", may_fail=True)
        assert whole.count == EVERY_F32
        ours, bare = nanoseconds(whole.cpu), nanoseconds(bare_seconds(target, **meaning))
        unit = yardstick_nanoseconds()
        row(" ".join((target, *flags)), bare, ours, ours - bare, unit, (ours - bare) / unit)


def consecutive_doubles():
    first = int(np.float64(1).view(np.uint64))
    command = ("libm:exp", "--exhaustive", "--jobs", "1", "--range")
    run(*command, f"{first:#x}:{first + BLOCK:#x}")
    ours = run(*command, f"{first:#x}:{first + DOUBLES - 1:#x}").cpu

    routine = resolve(Request(target="libm:exp")).load()
    given, results = np.arange(first, first + BLOCK, dtype=np.uint64), [np.zeros(BLOCK, np.uint64)]
    started = time.process_time()
    for _ in range(DOUBLES // BLOCK):
        routine(0, [given], results)
    bare = time.process_time() - started
    heading("CPU ns an input", "routine alone", "ulpcheck", "ratio")
    row("libm:exp on 2^29 doubles from 1", bare / DOUBLES * 1e9, ours / DOUBLES * 1e9, ours / bare)


if __name__ == "__main__":
    chosen = sys.argv[1:] or [*SWEEPS, "doubles"]
    describe_machine()
    if "doubles" in chosen:
        consecutive_doubles()
    every_f32([name for name in chosen if name != "doubles"])
