"""CUDA's one-argument f32 library on every input, and what that costs. Needs a GPU.

python benchmarks/gpu.py > docs/cuda-library.md
"""

import os
import statistics
import time
import tomllib
from pathlib import Path

from timing import SCRATCH, heading, row, run, ulpcheck

from ulpcheck.formats import show_ulp
from ulpcheck.gate.profiles import published_limit
from ulpcheck.options import Flags, Limits
from ulpcheck.result import RESULT_FILE, load_result
from ulpcheck.run.engine import Engine
from ulpcheck.run.execution import Execution
from ulpcheck.run.gpu import GpuSweeper
from ulpcheck.run.planning import plan
from ulpcheck.run.progress import Progress
from ulpcheck.storage import CACHE_VARIABLE

GATE_FILE = Path(__file__).parents[1] / "configs" / "cuda-library.toml"
OTHERS = ("sinf", "tanhf", "j0f", "asinhf", "cuda:__sinf")
REPEATS = 3


def flags_of(target):
    return Flags(target=target, exhaustive=True, backend=None if ":" in target else "cuda")


def gpu_milliseconds(target, engine):
    """The GPU's part of a sweep alone, after one chunk that loads its kernels."""
    with engine.harness(flags := flags_of(target)) as harness:
        job = plan(harness.target, flags, Limits(), harness.pool, Progress())
    device = GpuSweeper(job).device
    spans = [job.span(range(b, b + device.blocks)) for b in range(0, job.blocks, device.blocks)]
    device.sweep(spans[0])
    started = time.perf_counter()
    for span in spans:
        device.sweep(span)
    return round((time.perf_counter() - started) * 1e3)


def warm_command(target):
    flags = (target, "--exhaustive", *([] if ":" in target else ["--backend", "cuda"]))
    run(*flags, report=True)
    return statistics.median(run(*flags, report=True).wall for _ in range(REPEATS))


def library(engine):
    (check,) = tomllib.loads(GATE_FILE.read_text(encoding="utf-8"))["check"]
    seconds = ulpcheck("gate", GATE_FILE, "--no-report", "--out", SCRATCH.name).wall
    folders = (Path(SCRATCH.name, target.replace(":", "-")) for target in check["target"])
    results = [load_result(folder / RESULT_FILE) for folder in folders]
    machine = results[0].machine
    print(
        f"# CUDA {machine.libraries['cuda']}'s one-argument f32 library\n\n"
        f"Made by `python benchmarks/gpu.py` on an {machine.libraries['gpu']}, beside an\n"
        f"{machine.cpu} with {os.cpu_count()} cores. [gpu.md](gpu.md) explains the "
        f"columns.\n\nAll 2^32 inputs of each of {len(results)} functions took {seconds:.0f} s in\n"
        "one `ulpcheck gate`, from an empty cache. Every function met its limit, with no mismatch."
    )
    heading("Function", "Max ULP", "At", "Max steps", "Documented limit", "Misrounded", "GPU ms")
    for result in results:
        limit = published_limit("cuda", result.function, result.signature, result.target).text
        limit = limit.replace("|", "\\|")
        at = f"`{result.worst[0].args[0]}`" if result.max_ulp else ""
        figures = (
            show_ulp(result.max_ulp, 6),
            at,
            f"{result.max_steps:,}",
            limit,
            f"{result.misrounded:,}",
        )
        row(result.target.removeprefix("cuda:"), *figures, gpu_milliseconds(result.target, engine))


def other_costs(engine):
    print(f"\nThe whole warm command with its HTML report, as the median of {REPEATS}:")
    heading("Target", "Seconds")
    for target in ("cuda:sinf", "sinf"):
        row(target, warm_command(target))
    print(
        "\nBuilt-in routines on `--backend cuda`, and an intrinsic that is far off on most inputs:"
    )
    heading("Target", "GPU ms")
    for target in OTHERS:
        row(target, gpu_milliseconds(target, engine))


if __name__ == "__main__":
    os.environ[CACHE_VARIABLE] = str(Path(SCRATCH.name, "cache"))
    with Engine(Execution(jobs=1)) as engine:
        library(engine)
        other_costs(engine)
