"""How fast a definition of two arguments is judged through the screen that is derived from it.

Each figure is millions of inputs a CPU second with one worker, for the whole warm command.
A built-in function's hand-written formula stands beside it.
"""

from pathlib import Path

from timing import SCRATCH, describe_machine, heading, row, run

SAMPLES = 10_000_000
ROUTINES = """
#include <math.h>
float sum_of_powers(float x, float y) { return fmaxf(x, y) + log1pf(expf(-fabsf(x - y))); }
float damped_wave(float x, float y) { return expf(-fabsf(x)) * sinf(y); }
"""
# The target, its definition, and whether it has a built-in function too.
CASES = (
    (f"{SCRATCH.name}/routines.c:sum_of_powers", "log(exp(x) + exp(y))", False),
    (f"{SCRATCH.name}/routines.c:damped_wave", "exp(-abs(x)) * sin(y)", False),
    ("libm:hypotf", "sqrt(x * x + y * y)", True),
    ("libm:atan2f", "atan2(x, y)", True),
    ("libm:powf", "x**y", True),
)
ORDINARY = ("--range", "0.0625:16") * 2


def rate(*args):
    def cost(count):
        return run(*args, "--format", "f32", "--jobs", "1", "--samples", str(count)).cpu

    cost(SAMPLES // 10)
    return SAMPLES / cost(SAMPLES) / 1e6


if __name__ == "__main__":
    describe_machine()
    Path(SCRATCH.name, "routines.c").write_text(ROUTINES)
    heading("Definition", "any bit patterns", "1/16 to 16", "built in, 1/16 to 16")
    for target, text, is_built_in in CASES:
        file = Path(SCRATCH.name, "definition.py")
        file.write_text(f"from mpmath import *\ndef f(x, y):\n    return {text}\n")
        own = target, "--function", f"{file}:f"
        built_in = rate(target, *ORDINARY) if is_built_in else ""
        row(f"`{text}`", rate(*own), rate(*own, *ORDINARY), built_in)
