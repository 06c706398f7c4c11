"""A sampler's CUDA text, compiled for the CPU, draws what its NumPy code does."""

import ctypes
import subprocess

import numpy as np
import pytest

from ulpcheck.functions import all_functions, find_function
from ulpcheck.functions.model import WORDS_PER_ARGUMENT
from ulpcheck.functions.signatures import resolve_signature
from ulpcheck.inputs import choose
from ulpcheck.inputs.draws import stream_seed
from ulpcheck.run.gpu.inputs import sampler_source

ONE_THREAD = """
#include <math.h>
#include <string.h>
#define __global__
#define __device__
static const struct { unsigned x; } blockIdx{0}, threadIdx{0}, blockDim{1}, gridDim{1};
"""
DRAWS = 20_000
NAMES = "pow atan2 hypot fma div fmod ldexp jn rint csqrt"


def sample_of(name, fmt):
    function = find_function(name)
    return choose(function, resolve_signature(function, fmt), samples=DRAWS, seed=3)


@pytest.mark.parametrize(
    ("name", "fmt"),
    [*zip(NAMES.split(), ["f32", "f64"] * 5, strict=True), ("pow", "f64"), ("idiv", "i64")],
)
def test_the_text_draws_the_same_bits(name, fmt, tmp_path):
    assert all_functions()[name].sampler
    sample = sample_of(name, fmt)
    (tmp_path / "sample.cc").write_text(ONE_THREAD + sampler_source(sample))
    build = ["c++", "-ffp-contract=off", "-shared", "-fPIC", "sample.cc", "-o", "sample.so"]
    subprocess.run(build, cwd=tmp_path, check=True)
    columns = [np.zeros(DRAWS, own.dtype) for own in sample.signature.args]
    streams = map(sample.sampler_stream, range(WORDS_PER_ARGUMENT * len(columns)))
    seeds = np.array(list(map(stream_seed, streams)), np.uint64)
    ctypes.CDLL(str(tmp_path / "sample.so")).sample(
        *(column.ctypes for column in columns), DRAWS, ctypes.c_uint64(7), seeds.ctypes
    )
    np.testing.assert_array_equal(columns, sample.draw(np.arange(7, DRAWS + 7, dtype=np.uint64)))


def test_a_format_that_c_lacks_is_left_to_numpy():
    assert sampler_source(sample_of("pow", "bf16")) is None
