"""On a GPU: each kind of target, mostly through the real command."""

import shutil

import numpy as np
import pytest
from routines import test_vectors

from ulpcheck.language import array_map, i32, i64, routine
from ulpcheck.routines import library

pytestmark = pytest.mark.usefixtures("cupy")
needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")

# Every f32 input against CUDA's double function, on an H100; V. Innocente's logs agree to 3 digits.
WORST_IN_CUDA_13_0 = {
    "sinf": (1.49939, "0x4a47ae3b"),
    "expf": (1.93099, "0xc15e6398"),
    "logf": (0.86416, "0x3f23b4ab"),
    "tanhf": (1.81484, "0x3f202ba4"),
}
SUBNORMAL_RESULTS = ("--function", "exp", "--format", "f32", "--range", "-104:-80", "--exhaustive")

DEVICE_CODE = """
#include <cmath>
__device__ float plain(float x) { return expf(x); }
__device__ float unfused(float a, float b, float c) { return a * b + c; }
__device__ void both(float x, float *s, float *c) { sincosf(x, s, c); }
__device__ float traps(float x) { if (x == 1.5f) __trap(); return expf(x); }
__global__ void kernel(const float *x, float *y, int count) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) y[i] = expf(x[i]);
}
__global__ void unbounded(const float *x, float *y, int count) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] = expf(x[i]);
}
#define STRAY(name, place) __global__ void name(float *x, float *y, int count) { \\
    const int i = blockIdx.x * blockDim.x + threadIdx.x; \\
    if (i < count) y[i] = expf(x[i]); \\
    if (i == 0) place = 0; \\
}
STRAY(later, y[count + 100000])
STRAY(earlier, y[-1])
STRAY(in_arguments, x[count])
STRAY(far_later, y[count + (1 << 28)])
STRAY(far_earlier, y[-2000])
"""
TORCH_CODE = """
import torch, triton
import triton.language as tl
from triton.language.extra import libdevice

@triton.jit
def kernel(x, y, count, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + i, libdevice.tanh(tl.load(x + i, mask=i < count)), mask=i < count)

def launched(x):
    y = torch.empty_like(x)
    kernel[(triton.cdiv(len(x), 1024),)](x, y, len(x), BLOCK=1024)
    return y

def in_place(x):
    return x.tanh_()

def widened(x):
    return x.double().tanh()
"""
ROUTINE = """
from ulpcheck.language import f32, routine

@routine(function="sin")
def cubic(x: f32) -> f32:
    return x - x * x * x * (1 / 6)

@routine(function="sin", lanes=2)
def swapped(x: tuple[f32, ...]) -> tuple[f32, ...]:
    return x[1], x[0]
"""


@pytest.fixture
def measure(measure):
    """One worker drives the GPU, so more would mostly cost their start."""
    return lambda *args, **options: measure(*args, "--jobs", 3, **options)


def results_of(prefix, name, args, backend):
    results = np.zeros_like(args[0])
    array_map(library(prefix)[name], backend)(args, [results])
    return results


def figures(result):
    """All but what says how and where the routine ran."""
    rest = ("target", "backend", "identity", "flags", "command", "machine", "timing")
    return {key: value for key, value in result.items() if key not in rest}


@pytest.mark.parametrize(
    "path", test_vectors.FILES, ids=lambda path: f"{path.parent.name}:{path.stem}"
)
def test_routine_matches_its_vectors(path):
    test_vectors.test_routine_matches_its_vectors(path, "cuda")


def test_exact_powers_round_as_they_do_on_the_cpu():
    """Many of these lie midway between two floats."""
    bases = np.concatenate([np.arange(-4200, 4200), 2.0 ** np.arange(-149, 128), [np.inf, -0.0]])
    exponents = np.array([-150, -75, -1, 0, 0.25, 0.5, 1, 1.25, 1.5, 2, 2.5, 3, 5, 15, 64])
    args = [grid.ravel().astype(np.float32) for grid in np.meshgrid(bases, exponents)]
    on_gpu, on_cpu = (results_of("ascend", "powf", args, backend) for backend in ("cuda", "c"))
    np.testing.assert_array_equal(on_gpu, on_cpu)


@pytest.mark.parametrize("kind", [i32, i64])
def test_the_magnitude_of_the_least_integer_stays_negative(kind):
    @routine(function="any")
    def clipped(x: kind) -> kind:
        size = -x if x < 0 else x
        return kind(7) if size < 0 else size

    given, results = np.array([np.iinfo(kind).min, -3, 3], kind), np.zeros(3, kind)
    array_map(clipped, "cuda")([given], [results])
    assert results.tolist() == [7, 3, 3]


def test_spare_lanes_repeat_the_inputs():
    args = list(np.random.default_rng(0).random((2, 1003), np.float32))
    on_gpu, on_cpu = (results_of("hsail", "div_f32x4", args, backend) for backend in ("cuda", "c"))
    np.testing.assert_array_equal(on_gpu, on_cpu)


@pytest.mark.parametrize("name", WORST_IN_CUDA_13_0)
def test_the_library_has_its_published_worst_case(measure, name):
    result = measure(f"cuda:{name}", "--exhaustive", "--profile", "cuda")
    assert (result["count"], result["gate"]["passed"]) == (2**32, True)
    if result["machine"]["libraries"]["cuda"] != "13.0":
        pytest.skip("the worst cases are those of CUDA 13.0")
    max_ulp, worst_input = WORST_IN_CUDA_13_0[name]
    assert result["max_ulp"] == pytest.approx(max_ulp, abs=1e-5)
    assert result["worst"][0]["args"] == [worst_input]


@pytest.mark.parametrize(
    "flags",
    [
        "sinf --exhaustive",
        "sincosf --samples 3e6",
        "powf --samples 1e6 --ftz",
        "ascend_vec:div_u64",
        "hsail:div_f32x4 --samples 100003",
        "mine.py:cubic --exhaustive --range 0.01:0.25",
        "mine.py:swapped --exhaustive --range -1e-40:1.4e-40",
        "sinf --exhaustive --range -1e-38:1.4e-40",
        "sinf --search 20000",
        "powf --samples 3e6 --range all --range -9:9",
        "sinf --samples 100",
    ],
)
def test_the_cuda_backend_gives_the_result_of_the_c_backend(measure, tmp_path, flags):
    (tmp_path / "mine.py").write_text(ROUTINE)
    on_gpu, on_cpu = (measure(*flags.split(), "--backend", backend) for backend in ("cuda", "c"))
    assert on_gpu["backend"] == "cuda"
    assert figures(on_gpu) == figures(on_cpu)


@pytest.mark.parametrize(
    "flags",
    [
        "__fadd_ru --rounding up",
        "__ddiv_rz --rounding zero",
        "__fmaf_rn",
        "sqrt",
        "remquof",
        "frexpf",
        "llrintf",
        "hsqrt",
        "hrcp --format bf16",
    ],
)
def test_what_cuda_rounds_correctly_passes(measure, flags):
    result = measure(*f"cuda:{flags}".split(), "--samples", "1e5", "--correctly-rounded")
    assert result["compared"] > 50_000


def test_an_intrinsic_has_its_stated_absolute_error(measure):
    within_pi = ("cuda:__sinf", "--range", "-3.14159:3.14159", "--exhaustive", "--ftz")
    assert measure(*within_pi, "--abs-tol", 2**-21.41 * 1.003)["max_ulp"] > 1000
    measure(*within_pi, "--abs-tol", 2**-22, exit_code=1)


def test_subnormals_are_flushed_only_if_asked(measure):
    assert measure("cuda:expf", *SUBNORMAL_RESULTS)["max_ulp"] < 2
    assert measure("cuda:expf", *SUBNORMAL_RESULTS, "--cflags", "-ftz=true")["max_ulp"] > 8e6


@needs_nvcc
def test_source_gives_the_bits_of_the_library_that_it_calls(measure, tmp_path):
    (tmp_path / "mine.cu").write_text(DEVICE_CODE)
    expected = figures(measure("cuda:expf", *SUBNORMAL_RESULTS))
    assert figures(measure("mine.cu:plain", *SUBNORMAL_RESULTS)) == expected
    assert figures(measure("mine.cu:kernel", "--abi", "array", *SUBNORMAL_RESULTS)) == expected
    both = measure("mine.cu:both", "--function", "sincos", "--format", "f32")
    assert both["digest"] == measure("cuda:sincosf")["digest"]


@needs_nvcc
def test_source_is_contracted_as_by_nvcc(measure, tmp_path):
    (tmp_path / "mine.cu").write_text(DEVICE_CODE)
    flags = ("mine.cu:unfused", "--function", "fma", "--format", "f32", "--correctly-rounded")
    assert measure(*flags)["misrounded"] == 0
    assert measure(*flags, "--cflags", "-fmad=false", exit_code=1)["misrounded"] > 0


@needs_nvcc
@pytest.mark.parametrize(
    "kernel, words",
    [
        ("unbounded", "past the end"),
        ("later", "past the end"),
        ("earlier", "before the start"),
        ("in_arguments", "past the end"),
        ("far_later", "illegal"),
        ("far_earlier", "illegal"),
    ],
)
def test_a_kernel_that_writes_outside_an_array_is_stopped(ulpcheck, tmp_path, kernel, words):
    (tmp_path / "mine.cu").write_text(DEVICE_CODE)
    flags = ("--abi", "array", "--function", "exp", "--format", "f32", "--range", "1")
    done = ulpcheck("run", f"mine.cu:{kernel}", *flags, "--no-report")
    assert done.returncode == 3
    assert words in done.stderr.lower()


@needs_nvcc
def test_a_fault_on_the_device_is_traced_to_its_input(ulpcheck, tmp_path):
    (tmp_path / "mine.cu").write_text(DEVICE_CODE)
    flags = ("--function", "exp", "--format", "f32", "--range", "1:2", "--exhaustive")
    done = ulpcheck("run", "mine.cu:traps", *flags, "--no-report")
    assert done.returncode == 3
    assert "0x3fc00000" in done.stderr


@pytest.mark.parametrize(
    ("package", "target"),
    [
        ("torch", "torch:tanh"),
        ("triton", "mine.py:launched"),
        ("triton", "mine.py:in_place"),
        ("cupy", "cupy:tanh"),
    ],
)
def test_a_callable_gives_the_bits_of_the_library_that_it_calls(measure, tmp_path, package, target):
    pytest.importorskip(package)
    (tmp_path / "mine.py").write_text(TORCH_CODE)
    flags = ("--function", "tanh", "--format", "f32", "--range", "0.001:100", "--exhaustive")
    result = measure(target, *flags, "--device", "cuda")
    assert figures(result) == figures(measure("cuda:tanhf", *flags))


@pytest.mark.parametrize("target", ["torch:sqrt", "jax.numpy:sqrt"])
def test_a_callable_takes_formats_that_cupy_lacks(measure, target):
    pytest.importorskip(target.partition(":")[0].partition(".")[0])
    flags = (target, "--format", "bf16", "--range", "1e-30:1e30", "--exhaustive")
    assert measure(*flags, "--device", "cuda")["digest"] == measure(*flags)["digest"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("mine.py:widened --device cuda", "never cast"),
        ("mine.py:kernel --device cuda", "is a Triton function"),
        ("mine.py:in_place --device cuda:99", "does not exist"),
    ],
)
def test_a_callable_that_does_not_fit_is_refused(ulpcheck, tmp_path, flags, message):
    pytest.importorskip("triton")
    (tmp_path / "mine.py").write_text(TORCH_CODE)
    done = ulpcheck("run", *flags.split(), "--function", "tanh", "--format", "f32")
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
