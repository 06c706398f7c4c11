"""Complex values reach each kind of routine whole, with their signed zeros and infinities."""

import math
import shutil
import subprocess

import numpy as np
import pytest

import ulpcheck
from ulpcheck.errors import UsageError
from ulpcheck.targets import Request, offers

ARM = {"cc": "aarch64-linux-gnu-gcc", "runner": "qemu-aarch64"}
needs_arm = pytest.mark.skipif(not all(map(shutil.which, ARM.values())), reason="needs qemu")
needs_cplusplus = pytest.mark.skipif(not shutil.which("c++"), reason="needs a C++ compiler")


def assert_is_the_root(routine):
    found = routine([3, -4, -4, 1], [4, 0.0, -0.0, math.inf])
    assert found == [[2, 0, 0, math.inf], [1, 2, -2, math.inf]]


@pytest.mark.parametrize("suffix", ["", "f"])
@pytest.mark.parametrize("library", ["libm", "libm.so.6"])
def test_the_c_library(load, library, suffix):
    assert_is_the_root(load(f"{library}:csqrt{suffix}"))
    assert load(f"{library}:cabs{suffix}")([3], [4]) == [5]
    power = load(f"{library}:cpow{suffix}")([1], [2], [3], [0])
    assert np.allclose(power, [[-11], [-2]], rtol=1e-5)


@pytest.mark.parametrize("library", ["libm", "libm.so.6"])
def test_a_name_tells_the_types_whatever_the_function(load, library):
    assert load(f"{library}:cabsf", function="hypot", format="f32")([3], [4]) == [5]
    assert load(f"{library}:hypotf", function="cabs")([3], [4]) == [5]


@pytest.mark.parametrize("flags", [{}, pytest.param(ARM, marks=needs_arm)])
@pytest.mark.parametrize(
    "text, fmt",
    [
        ("float complex f(float complex z) { return csqrtf(z); }", "complex64"),
        ("double complex f(double complex z) { return csqrt(z); }", "f64"),
        (
            "float f(float x, float y, float *v) { float complex w = csqrtf(CMPLXF(x, y));"
            "*v = cimagf(w); return crealf(w); }",
            "f32",
        ),
    ],
)
def test_c_source(load, write, text, fmt, flags):
    source = write("a.c", f"#include <complex.h>\n{text}")
    assert_is_the_root(load(f"{source}:f", function="csqrt", format=fmt, **flags))


def test_an_operator_may_take_complex_values(load, write):
    source = write("a.c", "float _Complex f(float _Complex z, float _Complex w) { return z * w; }")
    assert load(f"{source}:f", function="cmul", format="f32")([1], [2], [3], [4]) == [[-5], [10]]


@needs_cplusplus
@pytest.mark.slow
@pytest.mark.parametrize("passed, part", [("T", "float"), ("const T &", "double")])
def test_std_complex(load, write, passed, part):
    text = f'using T = std::complex<{part}>; extern "C" T f({passed} z) {{ return std::sqrt(z); }}'
    source = write("a.cpp", f"#include <complex>\n{text}")
    flags = {"function": "csqrt", "format": part}
    assert_is_the_root(load(f"{source}:f", **flags))
    subprocess.run(["c++", "-g", "-w", "-shared", "-fPIC", source, "-o", "a.so"], check=True)
    assert_is_the_root(load("a.so:f", **flags))


@pytest.mark.parametrize(
    "flags, message",
    [
        ({"function": "csqrt", "format": "f32"}, "use --format f64,f64:f64,f64"),
        ({"function": "sqrt", "format": "f64"}, "use a complex --function, such as csqrt"),
    ],
)
def test_a_prototype_that_does_not_fit(load, write, build_library, flags, message):
    text = "double _Complex f(double _Complex z) { return z; }"
    for file in (write("a.c", text), build_library("a.so", text, "-g")):
        with pytest.raises(UsageError, match=message):
            load(f"{file}:f", **flags)


@pytest.mark.parametrize("fmt", ["complex64", "complex128"])
@pytest.mark.parametrize(
    "module", ["numpy", *(pytest.param(m, marks=pytest.mark.slow) for m in ("torch", "jax.numpy"))]
)
def test_complex_arrays(load, module, fmt):
    pytest.importorskip(module)
    routine = load(f"{module}:sqrt", format=fmt)
    assert routine.target.function == "csqrt"
    assert routine([3, 8], [4, -6]) == [[2, 3], [1, -1]]
    assert load(f"{module}:angle", format=fmt)([-1], [-0.0]) == [pytest.approx(-math.pi)]
    assert load(f"{module}:multiply", format=fmt)([1], [2], [3], [4]) == [[-5], [10]]


def test_other_python_callables(load, write):
    text = "import numpy as np\ndef whole(z): return np.sqrt(z)\ndef real(z): return z.real\n"
    file = write("a.py", text + "def parts(x, y): return y, x\n")
    flags = {"function": "csqrt", "format": "f32"}
    assert_is_the_root(load(f"{file}:whole", **flags))
    assert_is_the_root(load(f"{file}:whole", array="scalar", **flags))
    assert load(f"{file}:parts", **flags)([1], [2]) == [[2], [1]]
    with pytest.raises(UsageError, match="float32 where a complex value is due"):
        load(f"{file}:real", **flags)([1], [2])


@pytest.mark.parametrize(
    "flags, message",
    [
        ({"function": "erf", "format": "complex64"}, "erf is a real function"),
        ({"function": "csqrt", "format": "f16"}, "use --format complex64"),
    ],
)
def test_formats_that_do_not_fit(load, flags, message):
    with pytest.raises(UsageError, match=message):
        load("numpy:sqrt", **flags)


@pytest.mark.parametrize("source, target", [("libm:", "libm:ctanhf"), ("numpy:", "numpy:tanh")])
def test_sources_offer_their_complex_functions(source, target):
    assert (target, "ctanh") in {(o.target, o.function) for o in offers(Request(target=source))}


def test_the_python_api_takes_complex_numbers():
    z = np.array([1e-18 + 1e-18j])
    measured = ulpcheck.check(np.log1p(z), function="clog1p", inputs=z)
    assert measured.count == 1
    assert ulpcheck.check(np.sqrt, format=np.complex64, inputs=[3 + 4j, -4 + 0j]).max_ulp == 0
    assert ulpcheck.check(z.imag * 1j, function="clog1p", inputs=z).max_ulp > 5e15
