"""Errors that others have reported in real libraries, found again through the command line.

The f64 inputs are the worst known for glibc, from Gladman, Innocente, Mather and Zimmermann,
"Accuracy of Mathematical Functions in Single, Double, Double Extended, and Quadruple Precision".
NumPy's source states 3.83 for its f32 log. Every figure was worked out separately with mpmath.
"""

import ctypes.util
import json
import platform
import subprocess
import sys
from importlib import metadata

import pytest

from ulpcheck.targets import Request, resolve
from ulpcheck.targets.abi import processor_features


def needs(library, version, instruction_set):
    """Skip unless this is the library and the code path that a figure was measured on."""
    found = None
    if library == "glibc":
        found = platform.libc_ver()[1]
    elif library == "libsleef":
        if name := ctypes.util.find_library("sleef"):
            found = resolve(Request(target=f"{name}:Sleef_sinf_u10")).libraries.get(library)
    elif any(metadata.distributions(name=library)):
        found = metadata.version(library).partition("+")[0]
    if found != version or not processor_features().get(instruction_set):
        pytest.skip(f"needs {library} {version} and {instruction_set}; found version {found}")


@pytest.fixture
def run(tmp_path):
    def run_on(inputs, *flags, exit_code=0):
        if inputs is not None:
            (tmp_path / "inputs.txt").write_text(inputs)
            flags = (*flags, "--inputs", "inputs.txt")
        command = [sys.executable, "-m", "ulpcheck", "run", *flags, "--json", "--no-report"]
        done = subprocess.run(
            [*command, "--jobs", "1"], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == exit_code, done.stderr
        return json.loads(done.stdout)

    return run_on


@pytest.mark.slow
@pytest.mark.parametrize(
    "name, inputs, error",
    [
        ("cbrt", "0x1.7a337e1ba1ec2p-257", 3.66714),
        ("exp", "-0x1.49f33ad2c1c58p+9", 0.510358),
        ("j0", "0x1.33d152e971b4p+1", 4.50179e14),
        ("log", "0x1.1211bef8f68e9p+0", 0.519023),
        ("log10", "0x1.de02157073b31p-1", 1.61828),
        ("sin", "-0x1.f8b791cafcdefp+4", 0.515623),
        ("tan", "-0x1.317cd745dd37cp+9", 0.618366),
        ("pow", "0x1.010e2e7ee71aep+0, 0x1.44bf0047427f6p+17", 0.522908),
    ],
)
def test_glibcs_worst_doubles(run, name, inputs, error):
    needs("glibc", "2.36", "fma")
    assert run(inputs, f"libm:{name}")["max_ulp"] == pytest.approx(error, rel=3e-6)


def test_glibcs_cos_misrounds_by_a_hair(run):
    needs("glibc", "2.36", "fma")
    result = run("0x1.94822ef9f1b5p-7", "libm:cos", "--correctly-rounded", exit_code=1)
    assert result["misrounded"] == 1
    assert result["max_ulp"] == pytest.approx(0.5000000000000543, abs=3e-16)


def test_numpys_log(run):
    needs("numpy", "2.4.6", "avx512f")
    result = run("0x1.90d28ap-1", "numpy:log", "--format", "f32")
    assert result["max_ulp"] == pytest.approx(3.83176, rel=3e-6)


def test_sleefs_tanh_passes_one_ulp(run):
    needs("libsleef", "3.5.1", "fma")
    result = run("0x1.000002p-24", "libsleef.so.3:Sleef_tanhf_u10", "--max-ulp", "1", exit_code=1)
    assert result["max_ulp"] == pytest.approx(1.0000000099, abs=1e-10)


def test_sleefs_cosh_overflows_early(run):
    needs("libsleef", "3.5.1", "fma")
    result = run("-0x1.634ceep+6", "libsleef.so.3:Sleef_coshf_u10")
    assert result["mismatches"] == {"nan": 0, "inf": 1, "zero_sign": 0}


def test_pytorchs_bfloat16_erf_gives_zero(run):
    needs("torch", "2.13.0", "avx512f")
    result = run("0x1.aep-24", "torch:erf", "--format", "bf16")
    assert result["worst"][0]["got"] == ["0x0000"]
    assert result["max_ulp"] == pytest.approx(243, abs=0.5)


@pytest.mark.slow
@pytest.mark.parametrize("name, inputs", [("log", "1e-40"), ("exp", "-100")])
def test_jax_flushes_subnormals(run, name, inputs):
    needs("jax", "0.10.2", "sse2")
    flags = (f"jax.numpy:{name}", "--format", "f32", "--max-ulp", "1")
    run(inputs, *flags, exit_code=1)
    assert run(inputs, *flags, "--ftz")["flushed"] == 1


@pytest.mark.slow
def test_one_planted_bit_is_found_and_named(run, tmp_path):
    (tmp_path / "planted.c").write_text(
        "#include <math.h>\n"
        "float f(float x) { return x == 0x1.2468acp+1f ? nextafterf(sqrtf(x), 9) : sqrtf(x); }\n"
    )
    flags = ("--function", "sqrt", "--format", "f32", "--range", "1:4", "--exhaustive")
    result = run(None, "planted.c:f", *flags, "--correctly-rounded", exit_code=1)
    assert (result["count"], result["misrounded"]) == ((1 << 24) + 1, 1)
    assert result["worst"][0]["args"] == ["0x40123456"]
