"""What needs no GPU: refusals, and the device's sources under nvcc."""

import os
import re
import shutil
import subprocess

import pytest
from gpu.faulty_jobs import FEW_CASES

from ulpcheck.errors import RunError, UsageError
from ulpcheck.formats import F16
from ulpcheck.functions import find_function
from ulpcheck.judge.arrays import Judge
from ulpcheck.language import default_backend
from ulpcheck.language.backends import cuda_map_source
from ulpcheck.language.cuda_build import MAP_ENTRY
from ulpcheck.routines import library
from ulpcheck.run.gpu import counts
from ulpcheck.run.gpu.inputs import inputs_source
from ulpcheck.run.gpu.program import tally_source
from ulpcheck.targets import Request, abi, cuda, cuda_source, resolve
from ulpcheck.targets.naming import settle

needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")

DEVICE_CODE = """
#include <cmath>
#include <cuda_fp16.h>
namespace mine { static __device__ float square(float x) { return x * x + 1; } }
template <class T> __device__ T same(T x) { return x; }
__device__ void both(float x, float &s, float &c) { sincosf(x, &s, &c); }
__device__ float split(float x, int *e) { return frexpf(x, e); }
__device__ double wide(double x) { return x; }
float on_host(float x) { return x; }
__global__ void kernel(const float *x, float *y, int n) { if (threadIdx.x < n) *y = *x; }
int main() { return 0; }
"""


def judge_of(job):
    function = find_function(job.target.function)
    return Judge(function, job.signature, job.rules, job.screens, default_backend())


@pytest.mark.parametrize(
    "target",
    [
        ["sinf", "--backend", "cuda"],
        ["cuda:__sinf"],
        ["mine.cu:sinf"],
        ["cupy:exp", "--format", "f32"],
        ["numpy:exp", "--format", "f32", "--array", "torch", "--device", "cuda"],
    ],
    ids=" ".join,
)
def test_a_missing_gpu_is_named(ulpcheck, tmp_path, target):
    (tmp_path / "mine.cu").touch()
    done = ulpcheck("run", *target, "--jobs", 1, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})
    assert done.returncode == 2
    assert "NVIDIA GPU" in done.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"target": "cuda:sinff"}, "Did you mean cuda:sinf"),
        ({"target": "cuda:sinf", "format": "f64"}, "cuda:sinf is f32"),
        ({"target": "cuda:__fadd_ru"}, "--rounding up"),
        ({"target": "cuda:sinf", "rounding": "up"}, "--rounding nearest"),
        ({"target": "cuda:sinf", "lanes": 4}, "--lanes does not apply"),
        ({"target": "absent.cu:sinf"}, "no file absent.cu"),
        ({"target": "numpy:sin", "format": "f32", "device": "cuda"}, "torch, jax or cupy"),
    ],
)
def test_bad_flags_are_refused_before_a_gpu_is_looked_for(flags, message):
    with pytest.raises(UsageError, match=message):
        resolve(Request(**flags))


def ptx_of(source, folder):
    (folder / "kernel.cu").write_text(source, encoding="utf-8")
    subprocess.run(["nvcc", "-ptx", "kernel.cu"], cwd=folder, check=True)
    return (folder / "kernel.ptx").read_text()


@needs_nvcc
@pytest.mark.parametrize("case", [FEW_CASES[1], FEW_CASES[-1]], ids=str)
def test_the_tally_compiles_with_the_layout_that_the_cpu_reads(case, tmp_path):
    job = case.job()
    results = len(job.signature.results)
    size = counts.totals_type(results + (results > 1), cells=1).itemsize
    source = tally_source(judge_of(job), job.inputs)
    ptx = ptx_of(f"{source}\nstatic_assert(sizeof(Totals) == {size});", tmp_path)
    assert re.findall(r"\.entry (\w+)", ptx) == ["tally", "gather"]
    assert ".ftz" not in ptx


@needs_nvcc
def test_the_other_kernels_compile(tmp_path):
    lanes = cuda_map_source(library("hsail")["div_f32x4"])
    ptx = ptx_of(lanes + inputs_source(F16), tmp_path)
    assert re.findall(r"\.entry (\w+)", ptx) == [MAP_ENTRY, "enumerate", "expand", "draw"]


@needs_nvcc
def test_every_name_of_the_library_is_one_that_cuda_has(tmp_path):
    sources = []
    for name, entry in cuda.entries().items():
        signature = settle(Request(target=name), entry.implied)[1]
        sources.append(cuda.library_source(name, signature).replace(MAP_ENTRY, f"call{name}"))
    (tmp_path / "all.cu").write_text("\n".join(sources), encoding="utf-8")
    command = ["nvcc", "-ptx", "-Xcicc", "-O0", "all.cu"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert (tmp_path / "all.ptx").read_text().count(".entry call") == len(cuda.names())


@pytest.fixture
def compiled(tmp_path):
    (tmp_path / "my code.cu").write_text(DEVICE_CODE, encoding="utf-8")

    def compile_symbol(symbol, function="exp", fmt="f32", **flags):
        request = Request(target=symbol, function=function, format=fmt, **flags)
        build = cuda_source.plan_build(request, str(tmp_path / "my code.cu"), "sm_90")
        return cuda_source.compile_symbol(
            build, symbol, abi.settle_call(request, symbol, typed=True)[1]
        )

    return compile_symbol


@needs_nvcc
def test_source_is_contracted_as_by_nvcc_and_builds_alike_each_time(compiled):
    plain = compiled("mine::square")
    assert plain == compiled("mine::square", cflags="-fmad=true")
    assert plain != compiled("mine::square", cflags="-fmad=false")


@needs_nvcc
@pytest.mark.parametrize(
    ("symbol", "flags", "entry"),
    [
        ("same", {"fmt": "f16"}, MAP_ENTRY),
        ("both", {"function": "sincos"}, MAP_ENTRY),
        ("kernel", {"abi": "array"}, "_Z6kernelPKfPfi"),
    ],
)
def test_source_may_have_any_usual_prototype(compiled, symbol, flags, entry):
    cubin, found = compiled(symbol, **flags)
    assert found == entry
    assert entry.encode() in cubin


@pytest.mark.slow
@needs_nvcc
@pytest.mark.parametrize(
    ("symbol", "flags", "error", "message"),
    [
        ("wide", {}, UsageError, r"needs `__device__ float wide\(float\)`"),
        ("on_host", {}, UsageError, "needs `__device__ .* cannot be called so"),
        ("splat", {}, UsageError, "Did you mean split"),
        ("same", {"cflags": "-Dboth=1"}, RunError, "my code.cu did not compile"),
    ],
)
def test_source_that_does_not_fit_is_refused(compiled, symbol, flags, error, message):
    with pytest.raises(error, match=message):
        compiled(symbol, **flags)
