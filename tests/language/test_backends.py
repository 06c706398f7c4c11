"""Kernels, emitted text, and the caches of compiled code."""

import ctypes
import os
import platform
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

from ulpcheck.errors import RunError, UsageError
from ulpcheck.language import (
    Array,
    array_map,
    default_backend,
    emit,
    emit_functions,
    f32,
    f64,
    from_bits,
    helper,
    i64,
    isnan,
    native,
    rint,
    routine,
    u32,
)
from ulpcheck.language.c_build import compiler_flags
from ulpcheck.language.c_text import CText
from ulpcheck.language.compilers import find_compiler
from ulpcheck.language.numba_build import optimised_module
from ulpcheck.language.program import translate
from ulpcheck.routines import LIBRARIES, library

AWKWARD = r'''
    ODD = (1.0, -math.inf, math.nan)

    @routine(function="any", name="sinf")
    def subject(double: f32, π: f32, INT32_MAX: f32) -> f32:
        """Ends */ early, /* or ??/
        splices *\\
        / "a line" with \\"""
        exp, _x, select = double * π, INT32_MAX, f32(exp64(0.0))
        return (exp + _x) * select * ODD[u32(double < 0)]
'''


@helper
def screen(count: i64, patterns: Array[u32], errors: Array[f64], limit: f64) -> i64:
    failures = i64(0)
    for i in range(count):
        x = f64(from_bits(patterns[i]))
        error = abs(x - rint(x))
        failed = error > limit or isnan(x)
        errors[i] += error if failed else 0.0
        failures += i64(failed)
    return failures


@routine(function="any")
def halve(x: f32) -> f32:
    return x / 2


@pytest.mark.parametrize("backend", ["c", "numba"])
def test_kernels_work_on_addresses(backend):
    x, errors = np.tile(f32([1, 2.5, 3.125, 4.75]), 25), np.ones(100)
    assert native(screen, backend)(99, x.ctypes.data, errors.ctypes.data, 0.2) == 49
    assert errors.tolist() == [*([1, 1.5, 1, 1.25] * 25)[:99], 1]


@pytest.mark.parametrize("backend", ["c", "numba"])
def test_loads_and_stores_keep_their_order(backend):
    @helper
    def bump(a: Array[i64]) -> i64:
        a[0] += 1
        return a[0]

    @helper
    def kernel(a: Array[i64]) -> None:
        a[1] = a[0] * 100 + bump(a) * 10 + (bump(a) if a[0] > 5 else a[0])
        a[0], a[1] = a[1], a[0]

    a, twin = np.array([1, 0]), np.array([1, 0])
    native(kernel, backend)(a.ctypes.data)
    kernel(twin)
    assert a.tolist() == twin.tolist() == [122, 2]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names an x86 processor")
def test_kernels_vectorise_with_avx2(monkeypatch):
    monkeypatch.setenv("ULPCHECK_MARCH", "haswell")
    command = [*find_compiler(), *compiler_flags(), "-S", "-xc", "-", "-o", "-"]
    program = translate([screen], {})
    source = CText(program).text(guarded=False)
    assembly = subprocess.check_output(command, input=source, text=True)
    assert re.search(r"vroundp[sd].*%ymm", assembly)
    assert "x double>" in str(optimised_module(program))


def test_emitted_c_stands_alone_and_is_not_contracted(load, tmp_path):
    source, built = emit(load(AWKWARD).subject, "c"), tmp_path / "alone.so"
    assert "early" in source
    assert not re.search(r"\blog\(|bits_of_double", source)
    flags = ["-O2", "-march=native", "-trigraphs", "-Wall", "-Werror", "-shared", "-fPIC"]
    command = [*find_compiler(), *flags, "-xc", "-", "-o", built, "-lm"]
    subprocess.run(command, input=source, encoding="utf-8", check=True)
    compiled = ctypes.CFUNCTYPE(*[ctypes.c_float] * 4)(("ulp_sinf", ctypes.CDLL(built)))
    assert compiled(1 + 2**-23, 1 - 2**-23, -1) == 0  # An fma would give -2^-46.


def test_emitted_numba_runs(load):
    namespace = {"__name__": "emitted"}
    exec(emit(load(AWKWARD).subject, "numba"), namespace)
    assert namespace["ulp_sinf"](-2, 3, 1) == np.inf


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_every_built_in_routine_compiles_as_cuda(load, tmp_path):
    routines = [each for name in LIBRARIES for each in library(name).values()]
    source, names = emit_functions([load(AWKWARD).subject, screen, *routines], "cuda")
    assert "#include" not in source
    (tmp_path / "all.cu").write_text(source, encoding="utf-8")
    subprocess.run(["nvcc", "-ptx", "-rdc=true", "all.cu"], cwd=tmp_path, check=True)
    ptx = (tmp_path / "all.ptx").read_text()
    assert all(name in ptx for name in names)
    assert "mul.rn.f32" in ptx  # Only a multiplication with no stated rounding may be fused.


@pytest.mark.parametrize("backend", ["c", "numba"])
def test_damaged_caches_are_rebuilt(backend, tmp_path):
    script = (
        "from ulpcheck.language import f32, native; from ulpcheck.routines import hw; import sys\n"
        f"print(native(hw.rsqrt, {backend!r})(4.0), 'numba' in sys.modules)"
    )

    def output():
        environment = os.environ | {"ULPCHECK_CACHE": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)

    assert output().startswith("0.5")
    (entry,) = (tmp_path / backend).iterdir()
    entry.write_bytes(entry.read_bytes()[:100])
    assert output().startswith("0.5")
    assert output() == "0.5 False\n"


def test_without_a_compiler(monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("CC", raising=False)
    assert default_backend() == "numba"
    with pytest.raises(UsageError, match="needs a C compiler"):
        array_map(halve, "c")


def test_no_other_compiler_stands_in_for_the_one_named(monkeypatch):
    monkeypatch.setenv("CC", "clang-99 -m64")
    assert default_backend() == "numba"
    with pytest.raises(UsageError, match="CC=clang-99 -m64 names none"):
        array_map(halve, "c")
    monkeypatch.setenv("CC", "'gcc")
    with pytest.raises(UsageError, match="check its quotes"):
        default_backend()


def test_a_broken_compiler_is_reported(monkeypatch):
    monkeypatch.setenv("CC", "false")
    with pytest.raises(RunError, match="could not compile"):
        array_map(halve, "c")


def test_bad_requests_are_refused():
    with pytest.raises(UsageError, match="Did you mean numba"):
        array_map(halve, "numbo")
    with pytest.raises(UsageError, match="only rounds to nearest"):
        array_map(halve, "pure", rounding=True)
    with pytest.raises(ValueError, match="4 contiguous items"):
        array_map(halve, "c")([np.zeros(3, u32)], [np.zeros(4, u32)])
