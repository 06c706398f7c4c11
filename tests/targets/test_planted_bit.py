"""Whole runs through programs, runners, archives, Rust and arrays: one wrong bit, and failures."""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import ulpcheck as api
from ulpcheck.errors import UsageError
from ulpcheck.options import Limits

CC = "aarch64-linux-gnu-gcc"
ARM = {"cc": CC, "runner": "qemu-aarch64 -cpu max", "cflags": "-march=armv8-a+sve"}
FABS = {"function": "fabs", "format": "f32", "range": ("1.5:1.5001",), "exhaustive": True}
EXACT = Limits(correctly_rounded=True)
PLANTED = "0x3fc00123"

SCALAR = f"""float f(float x) {{
    union {{ float value; unsigned bits; }} y = {{x}};
    y.bits ^= y.bits == {PLANTED};
    return y.value;
}}
"""
FILTER = """#include <stdio.h>
int main(void) { float x; while (fread(&x, 4, 1, stdin)) x = f(x), fwrite(&x, 4, 1, stdout); }
"""
NEON = f"""#include <arm_neon.h>
float32x4_t f(float32x4_t x) {{
    uint32x4_t bits = (uint32x4_t)x;
    return (float32x4_t)(bits ^ vceqq_u32(bits, vdupq_n_u32({PLANTED})) >> 31);
}}
"""
SVE = f"""#include <arm_sve.h>
svfloat32_t f(svfloat32_t x, svbool_t p) {{
    svuint32_t bits = svreinterpret_u32(x);
    return svreinterpret_f32(sveor_m(svcmpeq(p, bits, {PLANTED}), bits, 1));
}}
"""
RUST = f"fn f(x: f32) -> f32 {{ f32::from_bits(x.to_bits() ^ (x.to_bits() == {PLANTED}) as u32) }}"


def needs(*programs):
    if missing := [name for name in programs if not shutil.which(name)]:
        pytest.skip(f"needs {missing[0]}")


@pytest.mark.parametrize(
    "target, file, text, build, flags",
    [
        ("exec:./a.out", "a.c", SCALAR + FILTER, "cc a.c", {}),
        ("a.a:f", "a.c", SCALAR, "cc -c a.c && ar rcs a.a a.o", {}),
        ("a.rs:f", "a.rs", RUST, "", {"cc": "rustc"}),
        ("a.c:f", "a.c", SCALAR, "", ARM),
        ("a.c:f", "a.c", NEON, "", ARM | {"lanes": 4}),
        ("a.c:f", "a.c", SVE, "", ARM),
    ],
    ids=["exec", "static", "rust", "aarch64", "neon", "sve"],
)
def test_one_wrong_bit_is_found_and_named(sweep, write, target, file, text, build, flags):
    needs(flags.get("cc", "cc"), flags.get("runner", "cc").split()[0])
    write(file, text)
    subprocess.run(build, shell=True, check=True)
    result = sweep(target, limits=EXACT, **FABS, **flags)
    assert (result.complete, result.misrounded) == (True, 1)
    assert result.first_over_limit.args == result.worst[0].args == [PLANTED]


def test_one_wrong_bit_is_found_in_arrays():
    x = np.arange(0x3FC00000, 0x3FC00200, dtype=np.uint32).view(np.float32).reshape(2, -1)
    y = x.copy()
    y.view(np.uint32)[1, 0x23] ^= 1
    result = api.check(y, inputs=x, function="fabs", correctly_rounded=True)
    assert (result.count, result.misrounded, result.worst[0].args) == (512, 1, [PLANTED])


def test_arrays_of_several_arguments_and_of_pytorch():
    x, n = np.float64([3, 5]), np.int32([1, -1])
    assert api.check(np.ldexp(x, n), inputs=(x, n), function="ldexp").max_ulp == 0
    assert api.check(np.float64([5]), inputs=np.float64([[3, 4]]), function="hypot").max_ulp == 0
    torch = pytest.importorskip("torch")
    t = torch.tensor([4, 9], dtype=torch.bfloat16)
    result = api.check(t.sqrt(), inputs=t, function="sqrt")
    assert (result.arg_formats, result.max_ulp) == (["bf16"], 0)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"inputs": None}, "its array of inputs"),
        ({"inputs": np.ones(3, "f4")}, "one shape"),
        ({"format": "f64"}, "never cast"),
        ({"function": "pow", "format": "f32"}, "a tuple with an array for each"),
    ],
)
def test_arrays_that_do_not_fit(options, message):
    ones = np.ones(2, "f4")
    with pytest.raises(UsageError, match=message):
        api.check(ones, **({"inputs": ones, "function": "exp"} | options))


@pytest.mark.parametrize(
    "deed, kind", [("__builtin_trap()", "crash"), ('for (;;) __asm__ volatile("")', "hang")]
)
def test_a_programs_failure_keeps_what_was_measured(sweep, write, deed, kind):
    fails = f'{{ fputs("my last words", stderr); {deed}; }}'
    text = f"#include <stdio.h>\nfloat f(float x) {{ if (x == 0x1.800246p0f) {fails} return x; }}\n"
    subprocess.run(["cc", write("a.c", text + FILTER)], check=True)
    result = sweep("exec:./a.out", **FABS, timeout=0.3)
    assert (result.failure.kind, result.failure.args) == (kind, [PLANTED])
    assert "my last words" in result.failure.message
    assert (result.complete, result.count) == (False, 0x100)


def test_jobs_bounds_the_copies_of_a_program(sweep, write):
    write("a.sh", "mkdir running || exit 9\ncat\nsleep 0.02\nrmdir running")
    result = sweep("exec:sh a.sh", **FABS, jobs=1, shard=(1, 2))
    assert (result.failure, result.misrounded) == (None, 0)


@pytest.mark.slow
def test_a_search_runs_a_program(sweep):
    result = sweep("exec:cat", function="sin", format="f32", range=("0.25:0.5",), search=3000)
    assert result.worst[0].args == ["0x3f000000"]


def test_lanes_and_flags_under_a_runner(sweep, write):
    needs(CC, "qemu-aarch64")
    text = """#include <arm_sve.h>
    svfloat32_t f(svfloat32_t x, svbool_t p) {
        return svcntp_b32(p, p) == 1 ? svdiv_z(p, x, 0.0f) : x;
    }
    float g(float x) { volatile float zero = 0; volatile float y = x / zero; return x; }"""
    flags = FABS | ARM | {"range": ("1.5:1.5",)}
    lanes = sweep(f"{write('a.c', text)}:f", **flags, check=("lanes",)).checks["lanes"]
    assert lanes.kinds == {"length": 1}
    flagged = sweep("a.c:g", **flags, check=("flags",)).checks["flags"]
    assert flagged.kinds == {"spurious_divide_by_zero": 1}


@pytest.mark.slow
@pytest.mark.parametrize("inputs", ["--exhaustive", "--samples 500 --seed 3"])
def test_shards_of_piped_inputs_merge_to_the_whole(ulpcheck, measure, tmp_path, inputs):
    flags = f"--format f32 --range 1.5:1.5001 {inputs}".split()
    for part in "12":
        command = [
            sys.executable,
            "-m",
            "ulpcheck",
            "inputs",
            "sin",
            *flags,
            "--shard",
            f"{part}/2",
        ]
        piped = subprocess.run(command, capture_output=True, check=True)
        Path(tmp_path, "results.bin").write_bytes(piped.stdout)
        judge = shlex.split(piped.stderr.decode().partition("  ulpcheck run")[2])
        measure(*judge, "--out", part)
    merged = ulpcheck("merge", "1/result.json", "2/result.json", "--json", "--no-report")
    assert measure("exec:cat", "--function", "sin", *flags)["digest"] in merged.stdout
