"""Long sampled runs with one worker, beside the bare calls on the same inputs.

Name some routines to run only those. ULPCHECK_MARCH=haswell holds the kernels to AVX2.
"""

import sys
import time

import numpy as np
from timing import describe_machine, heading, row, run

from ulpcheck.inputs.compiled_draws import uniform_draws
from ulpcheck.inputs.ranges import parse_ranges
from ulpcheck.targets import Request, resolve

SAMPLES = dict.fromkeys(("exp", "log", "sin", "powf", "atan2f", "hypotf"), "2e8") | {"pow": "1e8"}
SPAN, BLOCK, BLOCKS = "0.0625:16", 1 << 16, 200


def bare_nanoseconds(target):
    signature, routine, seconds = target.signature, target.load(), 0.0
    args, got = ([np.zeros(BLOCK, f.dtype) for f in s] for s in (signature.args, signature.results))
    ranges = parse_ranges([SPAN] * len(args), signature.args)
    for block in range(BLOCKS):
        for place, (fmt, keys) in enumerate(zip(signature.args, ranges, strict=True)):
            uniform_draws(fmt, keys, str(place)).fill(args[place], block * BLOCK)
        before = time.process_time()
        routine(0, args, got)
        seconds += time.process_time() - before
    return seconds / (BLOCKS * BLOCK) * 1e9


if __name__ == "__main__":
    describe_machine()
    heading("CPU ns an input", "samples", "routine alone", "ulpcheck", "ratio")
    for name in sys.argv[1:] or SAMPLES:
        target = resolve(Request(target=f"libm:{name}"))
        command = (target.name, *("--range", SPAN) * len(target.signature.args), "--jobs", "1")
        run(*command, "--samples", "5e6")  # Long enough to compile every kernel.
        before = bare_nanoseconds(target)
        cost = run(*command, "--samples", SAMPLES[name])
        ours, bare = cost.cpu / cost.count * 1e9, (before + bare_nanoseconds(target)) / 2
        row(target.name, SAMPLES[name], bare, ours, ours / bare)
