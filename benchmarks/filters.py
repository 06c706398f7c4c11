"""What `exec:` adds to a sweep: expf in a compiled filter, beside the same routine in the worker.

The filter's own reading and writing is timed apart, as a filter that only copies.
"""

import os
import subprocess
from pathlib import Path

import numpy as np
from timing import SCRATCH, describe_machine, heading, row, run

FILTER = Path(__file__).parents[1] / "examples" / "filter.c"
EXP = ("--function", "exp", "--format", "f32", "--jobs", "1", "--exhaustive", "--range")
SHORT, LONG = "1:2", "0x1p-58:64"  # 2^23 and 2^29 inputs.
BATCH = 1 << 22


def built(name, *flags):
    program = Path(SCRATCH.name, name)
    subprocess.run(["cc", "-O2", *flags, FILTER, "-o", program, "-lm"], check=True)
    return program


def sweep_nanoseconds(target):
    """For each further input, so that starting the command does not count."""
    short, long = (run(target, *EXP, span) for span in (SHORT, LONG))
    return (long.cpu - short.cpu) / (long.count - short.count) * 1e9


def copying_nanoseconds(repeats=32):
    header = Path(SCRATCH.name, "copy.h")
    header.write_text("#include <math.h>\n#define expf(x) (x)\n")
    program, seconds = built("copy", "-include", header), 0.0
    files = [os.memfd_create(name) for name in ("stdin", "stdout")]
    for file in files:
        os.write(file, np.ones(BATCH, np.float32))
    for _ in range(repeats):
        for file in files:
            os.lseek(file, 0, os.SEEK_SET)
        usage = os.wait4(subprocess.Popen([program], stdin=files[0], stdout=files[1]).pid, 0)[2]
        seconds += usage.ru_utime + usage.ru_stime
    return seconds / (repeats * BATCH) * 1e9


if __name__ == "__main__":
    describe_machine()
    run("libm:expf", *EXP, LONG)  # Fits the screen, and compiles the kernels.
    filter_target = f"exec:{built('expf')}"
    rounds = [
        (sweep_nanoseconds("libm:expf"), sweep_nanoseconds(filter_target), copying_nanoseconds())
        for _ in range(3)
    ]
    direct, filtered, own = map(float, np.median(rounds, axis=0))
    heading("CPU ns an input", "libm:expf", "exec:", "the filter's own I/O", "added by ulpcheck")
    row("expf", direct, filtered, own, filtered - direct - own)
