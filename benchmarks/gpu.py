"""CUDA's library, swept or searched, and what that costs. Needs a GPU.

docs/cuda-library.md and docs/gpu.md show what it prints. Name `sweeps`, `searches`, `rates` or
`speed` for that part alone.
"""

import os
import subprocess
import sys
import time
import tomllib
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from timing import SCRATCH, heading, row, run, ulpcheck

from ulpcheck.formats import show_hex, show_ulp
from ulpcheck.gate.profiles import published_limit
from ulpcheck.gate.run_limits import limits_for
from ulpcheck.language.cuda_build import compile_cubin, describe_gpu, gpu
from ulpcheck.options import Flags, Limits
from ulpcheck.result import RESULT_FILE, load_result
from ulpcheck.run.gpu import GpuSweeper
from ulpcheck.run.gpu.program import tally_source
from ulpcheck.run.job import Job
from ulpcheck.run.planning import inputs_of, rules_of
from ulpcheck.screen.tables import prepare_screens
from ulpcheck.targets import Request, function_named, resolve

GATE_FILE = Path(__file__).parents[1] / "configs" / "cuda-library.toml"
OTHERS = ("sinf", "tanhf", "j0f", "cuda:__sinf")
RATES = ("cuda:exp", "--search", "4e10"), ("cuda:powf", "--samples", "4e10")
SEARCHED = """
acos acosh asin asinh atan atanh cbrt cos cosh cospi cyl_bessel_i0 cyl_bessel_i1 erf erfc erfcinv
erfcx erfinv exp exp10 exp2 expm1 j0 j1 lgamma log log10 log1p log2 normcdf normcdfinv rcbrt rsqrt
sin sincos sincospi sinh sinpi tan tanh tgamma y0 y1 atan2 hypot jn pow rhypot yn atan2f hypotf jnf
powf rhypotf ynf
"""
CORRECTLY_ROUNDED = """
ceil fabs floor frexp ilogb llrint llround logb lrint lround modf nearbyint rint round sqrt trunc
copysign fdim fmax fmin fmod ldexp nextafter remainder remquo scalbln scalbn copysignf fdimf
fdividef fmaxf fminf fmodf ldexpf nextafterf remainderf remquof scalblnf scalbnf
"""
# Time grows with the order, and jn has a limit at one order alone. In f64, the exact judge gets
# one large argument in thirty.
OWN_FLAGS = {
    "jn": "--range 128:128 --range all --search 1e5",
    "yn": "--range 2:128 --range all --search 1e5",
    "jnf": "--range 128:128 --range all --exhaustive",
    "ynf": "--range 2:128 --range all --search 1e10",
}
SIDE_BY_SIDE = 8


def library():
    (check,) = tomllib.loads(GATE_FILE.read_text(encoding="utf-8"))["check"]
    return check["target"]


def sweep_job(name, gated):
    """If `gated`, with CUDA's limit."""
    flags = Flags(target=name, exhaustive=True)
    target = resolve(Request(target=name, backend=None if ":" in name else "cuda"))
    rules = rules_of(flags, limits_for(target, flags, Limits(profile="cuda" if gated else None)))
    find = partial(function_named, target.function)
    inputs = inputs_of(flags, target, find())
    screens = prepare_screens(find, rules.context(target.signature), inputs.ranges[0])
    return Job(target, inputs, rules, screens)


def gatings_of(name):
    return (False, True) if name in library() else (False,)


def fill_cache(name):
    for gated in gatings_of(name):
        job = sweep_job(name, gated)
        compile_cubin(tally_source(GpuSweeper(job).judge, job.inputs))


def gpu_milliseconds(job):
    """The routine's part of a sweep and the whole, after one chunk that loads the kernels."""
    gpu().get_default_memory_pool().free_all_blocks()
    device, routine = GpuSweeper(job).device, 0.0
    spans = [job.span(range(b, b + device.blocks)) for b in range(0, job.blocks, device.blocks)]
    for span in (spans[0], *spans):
        before = time.perf_counter()
        if span.start == 0:
            started, routine = before, 0.0
        device.run(span)
        routine += time.perf_counter() - before
        device.tally(len(span), (0, (1 << 64) - 1))
    return round(routine * 1e3), round((time.perf_counter() - started) * 1e3)


def limit_of(result):
    limit = published_limit("cuda", result.function, result.signature, result.target).text
    return limit.replace("|", "\\|")


def sweeps():
    seconds = ulpcheck("gate", GATE_FILE, "--no-report", "--out", SCRATCH.name).wall
    folders = (Path(SCRATCH.name, target.replace(":", "-")) for target in library())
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


def search(name):
    """One that takes too long is interrupted, and its result has the count that it reached."""
    folder = Path(SCRATCH.name, name)
    flags = f"{OWN_FLAGS.get(name, '--search 1e10')} --profile cuda --no-report".split()
    command = (sys.executable, "-m", "ulpcheck", "run", f"cuda:{name}", *flags, "--out", folder)
    done = subprocess.run(["timeout", "-s", "INT", "75", *command], capture_output=True, text=True)
    file = folder / RESULT_FILE
    if not file.exists() or not (result := load_result(file)).count:
        sys.exit(f"cuda:{name} exited with {done.returncode}:\n{done.stderr}")
    return result


def verdict_of(result):
    if any(result.mismatches.values()):
        return "mismatch"
    return "**missed**" if result.over_limit else "undecided" if result.undecided else "met"


def searched_row(result):
    pairs = zip(result.worst[0].args, result.signature.args, strict=True) if result.max_ulp else ()
    at = ", ".join(f"`{show_hex(int(bits, 16), fmt)}`" for bits, fmt in pairs)
    errors = show_ulp(result.max_ulp, 6), at, f"{result.max_steps:,}"
    name, count = result.target.removeprefix("cuda:"), f"{result.count:.2g}"
    row(name, *errors, limit_of(result), count, verdict_of(result))


def searches():
    print("\n## f64, and two arguments, by search\n")
    print("Each row is `ulpcheck run cuda:NAME --search 1e10 --profile cuda`, so a lower bound.")
    heading("Function", "Max ULP", "At", "Max steps", "Documented limit", "Evaluations", "Limit")
    with ThreadPoolExecutor(SIDE_BY_SIDE) as threads:
        for result in threads.map(search, (SEARCHED + CORRECTLY_ROUNDED).split()):
            searched_row(result)


def rates():
    print("\n## Rates\n\nWhole warm commands, with no report:")
    heading("Command", "Seconds", "Evaluations a second")
    for target, mode, count in RATES:
        run(target, mode, "1e8")
        cost = run(target, mode, count)
        row(f"`{target} {mode} {count}`", cost.wall, f"{cost.count / cost.wall:.2g}")


def speed():
    print("\n## Speed\n\nEvery f32, in GPU ms, for CUDA's library and some built-in routines:")
    heading("Target", "The routine", "In all", "With `--profile cuda`")
    names = (*library(), *OTHERS)
    with ProcessPoolExecutor(SIDE_BY_SIDE, get_context("spawn")) as processes:
        list(processes.map(fill_cache, names))
    for name in names:
        plain, *gated = (gpu_milliseconds(sweep_job(name, each)) for each in gatings_of(name))
        row(f"`{name}`", *plain, gated[0][1] if gated else "")


if __name__ == "__main__":
    used = describe_gpu()
    parts = {part.__name__: part for part in (sweeps, searches, rates, speed)}
    print(
        f"# CUDA's library\n\nMade by `python benchmarks/gpu.py` with CUDA {used['cuda']} "
        f"on an {used['gpu']},\nbeside {os.cpu_count()} CPU cores. "
        "[gpu.md](gpu.md) explains the columns."
    )
    for name in sys.argv[1:] or parts:
        parts[name]()
