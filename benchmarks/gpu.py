"""CUDA's library, swept or searched, and what that costs. Needs a GPU.

docs/cuda-library.md and docs/gpu.md show what it prints. Name `sweeps`, `searches` or `speed`
for that part alone.
"""

import os
import subprocess
import sys
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from timing import SCRATCH, heading, row, run, ulpcheck

from ulpcheck.formats import show_hex, show_ulp
from ulpcheck.gate.profiles import published_limit
from ulpcheck.language.cuda_build import describe_gpu
from ulpcheck.options import Flags, Limits
from ulpcheck.result import RESULT_FILE, load_result
from ulpcheck.run.engine import Engine
from ulpcheck.run.execution import Execution
from ulpcheck.run.gpu import GpuSweeper
from ulpcheck.run.planning import plan
from ulpcheck.run.progress import Progress

GATE_FILE = Path(__file__).parents[1] / "configs" / "cuda-library.toml"
OTHERS = (
    "sinf",
    "tanhf",
    "j0f",
    "cuda:expf",
    "cuda:logf",
    "cuda:sinf",
    "cuda:fabsf",
    "cuda:frexpf",
)
RATES = ("cuda:exp", "--search", "4e10"), ("cuda:powf", "--samples", "4e10")
SEARCHED = """
acos acosh asin asinh atan atanh cbrt cos cosh cospi cyl_bessel_i0 cyl_bessel_i1 erf erfc erfcinv
erfcx erfinv exp exp10 exp2 expm1 j0 j1 lgamma log log10 log1p log2 normcdf normcdfinv rcbrt rsqrt
sin sinh sinpi tan tanh tgamma y0 y1 atan2 hypot pow rhypot atan2f hypotf powf rhypotf
"""
SIDE_BY_SIDE = 8


def flags_of(target):
    return Flags(target=target, exhaustive=True, backend=None if ":" in target else "cuda")


def gpu_milliseconds(target, engine):
    """The GPU's part of a sweep alone, after one chunk that loads its kernels."""
    with engine.harness(flags := flags_of(target)) as harness:
        job = plan(harness.target, flags, Limits(), harness.pool, Progress())
    device = GpuSweeper(job).device
    spans = [job.span(range(b, b + device.blocks)) for b in range(0, job.blocks, device.blocks)]
    for span in (spans[0], *spans):
        if span.start == 0:
            started = time.perf_counter()
        device.run(span)
        device.tally(len(span), (0, (1 << 64) - 1))
    return round((time.perf_counter() - started) * 1e3)


def limit_of(result):
    limit = published_limit("cuda", result.function, result.signature, result.target).text
    return limit.replace("|", "\\|")


def sweeps():
    (check,) = tomllib.loads(GATE_FILE.read_text(encoding="utf-8"))["check"]
    seconds = ulpcheck("gate", GATE_FILE, "--no-report", "--out", SCRATCH.name).wall
    folders = (Path(SCRATCH.name, target.replace(":", "-")) for target in check["target"])
    results = [load_result(folder / RESULT_FILE) for folder in folders]
    print(
        f"\n## One f32 argument, on every input\n\nAll 2^32 inputs of each of {len(results)} "
        f"functions took {seconds:.0f} s in one `ulpcheck gate`.\n"
        "Every function met its limit, with no mismatch."
    )
    heading("Function", "Max ULP", "At", "Max steps", "Documented limit", "Misrounded")
    for result in results:
        at = f"`{result.worst[0].args[0]}`" if result.max_ulp else ""
        figures = (
            show_ulp(result.max_ulp, 6),
            at,
            f"{result.max_steps:,}",
            limit_of(result),
            f"{result.misrounded:,}",
        )
        row(result.target.removeprefix("cuda:"), *figures)


def searched_row(name):
    """One that takes too long is interrupted, and its row has the count that it reached."""
    folder = Path(SCRATCH.name, name)
    flags = ("--search", "1e10", "--profile", "cuda", "--no-report", "--out", folder)
    command = (sys.executable, "-m", "ulpcheck", "run", f"cuda:{name}", *flags)
    done = subprocess.run(["timeout", "-s", "INT", "75", *command], capture_output=True, text=True)
    if (
        not (folder / RESULT_FILE).exists()
        or not (result := load_result(folder / RESULT_FILE)).worst
    ):
        sys.exit(f"cuda:{name} exited with {done.returncode}:\n{done.stderr}")
    pairs = zip(result.worst[0].args, result.signature.args, strict=True)
    at = ", ".join(show_hex(int(bits, 16), fmt) for bits, fmt in pairs)
    mismatches = sum(result.mismatches.values())
    verdict = "mismatch" if mismatches else "**missed**" if result.over_limit else "met"
    errors = show_ulp(result.max_ulp, 6), f"`{at}`", f"{result.max_steps:,}"
    return name, *errors, limit_of(result), f"{result.count:.2g}", verdict


def searches():
    print("\n## f64, and two arguments, by search\n")
    print("Each row is `ulpcheck run cuda:NAME --search 1e10 --profile cuda`, so a lower bound.")
    heading("Function", "Max ULP", "At", "Max steps", "Documented limit", "Evaluations", "Limit")
    with ThreadPoolExecutor(SIDE_BY_SIDE) as threads:
        for cells in threads.map(searched_row, SEARCHED.split()):
            row(*cells)


def speed():
    print("\n## Speed\n\nWhole warm commands, with no report:")
    heading("Command", "Seconds", "Evaluations a second")
    for target, mode, count in RATES:
        run(target, mode, "1e8")
        cost = run(target, mode, count)
        row(f"`{target} {mode} {count}`", cost.wall, f"{cost.count / cost.wall:.2g}")
    print("\nEvery f32, for built-in routines on `--backend cuda` and for some of CUDA's:")
    heading("Target", "GPU ms")
    with Engine(Execution(jobs=1)) as engine:
        for target in OTHERS:
            row(target, gpu_milliseconds(target, engine))


if __name__ == "__main__":
    used = describe_gpu()
    parts = {part.__name__: part for part in (sweeps, searches, speed)}
    print(
        f"# CUDA's library\n\nMade by `python benchmarks/gpu.py` with CUDA {used['cuda']} "
        f"on an {used['gpu']},\nbeside {os.cpu_count()} CPU cores. "
        "[gpu.md](gpu.md) explains the columns."
    )
    for name in sys.argv[1:] or parts:
        parts[name]()
