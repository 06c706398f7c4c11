"""`--runner`: AArch64 code under qemu."""

import shutil
import subprocess

import numpy as np
import pytest

from ulpcheck.errors import RunError, UsageError
from ulpcheck.targets.filters import FilterFailed
from ulpcheck.targets.native_flags import DIVIDE_BY_ZERO, INVALID
from ulpcheck.targets.runner import DrivenOneByOne

CC = "aarch64-linux-gnu-gcc"
ARM = {"cc": CC, "runner": "qemu-aarch64 -cpu max"}
SIN = {"function": "sin", "format": "f32"}
SVE_FLAG = "-march=armv8-a+sve"
NEON, SVE = "#include <arm_neon.h>\n", "#include <arm_sve.h>\n"
SVE_TWICE = SVE + "svfloat32_t {}(svfloat32_t x, svbool_t p) {{ return svadd_z(p, x, x); }}\n"

pytestmark = pytest.mark.skipif(
    not (shutil.which(CC) and shutil.which("qemu-aarch64")), reason="needs qemu and a cross gcc"
)


@pytest.mark.parametrize(
    "text, flags",
    [
        (
            '#include <stdio.h>\nfloat f(float x) { puts(""); return x + x; } int main(){}',
            {},
        ),
        (
            "void f(const float *x, float *y, int n) { while (n--) y[n] = 2 * x[n]; }",
            {"abi": "array"},
        ),
        (NEON + "float32x4_t f(float32x4_t x) { return x + x; }", {"lanes": 4}),
        (
            NEON
            + "__attribute__((aarch64_vector_pcs)) float32x4_t f(float32x4_t x) { return x + x; }",
            {"lanes": 4},
        ),
        (NEON + "float16_t f(float16_t x) { return x + x; }", {"format": "f16"}),
        (
            "typedef unsigned short bfloat16_t; bfloat16_t f(bfloat16_t x) { return x + 128; }",
            {"format": "bf16", "cflags": "-Wall -Wextra -Werror -std=c99 -pedantic"},
        ),
        (SVE_TWICE.format("f"), {"cflags": SVE_FLAG}),
        (
            SVE + "svfloat64_t f(svfloat64_t x) { return svadd_x(svptrue_b64(), x, x); }",
            {"cflags": SVE_FLAG, "format": "f64"},
        ),
    ],
)
def test_every_convention_takes_any_length(load, write, text, flags):
    routine = load(f"{write('a.c', text)}:f", **(ARM | SIN | flags))
    assert routine(np.arange(1, 38)) == list(range(2, 76, 2))


def test_an_unwritten_result_is_not_zero(load, write):
    write("a.c", "float f(float x, int *e) { return x; }")
    assert load("a.c:f", **ARM, function="frexp", format="f32")([0]) == [[0], [0x7B7B7B7B]]


def test_lanes_sets_the_length_of_scalable_vectors(load, write):
    write("a.c", SVE + "svfloat32_t f(svfloat32_t x) { return svdup_f32(svcntw()); }")
    flags = ARM | SIN | {"cflags": SVE_FLAG}
    routine = load("a.c:f", **flags, lanes=8)
    assert (routine([0]), routine.target.libraries["lanes"]) == ([8], "8")
    with pytest.raises(RunError, match="cannot give its vectors the length"):
        load("a.c:f", **(flags | {"runner": "qemu-aarch64 -cpu max,sve128=on"}), lanes=8)


def test_libm_rounds_as_asked_and_raises_its_flags(load):
    up = load("libm:rintf", **ARM, rounding="up")
    assert up([1.25, -1.75]) == [2, -1]
    assert up.target.libraries["instruction set"].startswith("aarch64")
    log = load("libm:log", **ARM)
    args = [np.array([1, 0, -1, 1], np.float64).view(np.uint64)]
    assert DrivenOneByOne(log.map.map, 64)(args)[1].tolist() == [0, DIVIDE_BY_ZERO, INVALID, 0]
    assert load("libm:frexpf", **ARM)([48]) == [[0.75], [6]]


def test_libraries_and_the_message_without_a_runner(load, write):
    text = SVE_TWICE.format("_ZGVsMxv_expf") + SVE_TWICE.format("g")
    write("a.c", text + "float f(float x) { return x + x; }")
    subprocess.run([CC, "-g", "-O2", "-fPIC", SVE_FLAG, "-c", "a.c"], check=True)
    subprocess.run([CC, "-shared", "a.o", "-o", 'a "1".so'], check=True)
    subprocess.run(["ar", "rcs", "a.a", "a.o"], check=True)
    for file in ('a "1".so', "a.a"):
        assert load(f"{file}:f", **ARM, **SIN)([3]) == [6]
        assert load(f"{file}:_ZGVsMxv_expf", **ARM)([3, 4]) == [6, 8]
        with pytest.raises(UsageError, match="--abi sve"):
            load(f"{file}:g", **ARM, **SIN)
        for flags in ({}, {"runner": ARM["runner"]}):
            with pytest.raises(UsageError, match=f"for aarch64.*--cc {CC} --runner qemu-aarch64"):
                load(f"{file}:f", **SIN, **flags)
    with pytest.raises(UsageError, match="for aarch64"):
        load("a.c:f", **SIN, cc=CC, cflags=SVE_FLAG)


@pytest.mark.parametrize(
    "body, what",
    [
        ("*(volatile int *)0 = 0", "SIGSEGV"),
        ("y[n + 500] = 0", "wrote past the end"),
        ("y[n + 20000] = 0", "outside an array"),
        ("x[-200] = 0", "outside an array"),
        ("__builtin_aarch64_set_fpcr(1 << 24)", "flush-to-zero changed"),
        ("__builtin_aarch64_set_fpcr(1 << 22)", "rounding mode"),
    ],
)
def test_a_fault_names_its_input(load, write, body, what):
    loop = f"for (int i = 0; i < n; i++) if (x[i] == 5) {body};"
    text = f"void f(float *x, float *y, int n) {{ {loop} }}"
    with pytest.raises(FilterFailed, match=what) as failed:
        load(f"{write('a.c', text)}:f", **ARM, **SIN, abi="array")(range(8))
    assert failed.value.start == 5


@pytest.mark.parametrize(
    "flags, error, message",
    [
        ({"runner": "qemu-nothing"}, UsageError, "install qemu-user"),
        ({"cc": "nothing-linux-gnu-gcc"}, UsageError, "install the cross compiler for nothing"),
        ({"runner": "true"}, RunError, "its own stdin and stdout"),
    ],
)
def test_what_is_missing_is_named(load, flags, error, message):
    with pytest.raises(error, match=message):
        load("libm:expf", **(ARM | flags))
