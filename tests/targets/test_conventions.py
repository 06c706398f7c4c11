"""A routine is never called in the wrong way, nor measured with other code, in silence."""

import platform
import subprocess

import numpy as np
import pytest

from ulpcheck import loader
from ulpcheck.errors import RunError, UsageError
from ulpcheck.targets import debug_info
from ulpcheck.targets.single_calls import one_by_one

SIN = {"function": "sin", "format": "f32"}
VECTOR = "typedef float v __attribute__((vector_size(16)));"


@pytest.mark.parametrize(
    "text, flags, message",
    [
        (
            f"{VECTOR} v f(v x) {{ return x; }}",
            {},
            r"has `v f\(v\)`; use --format f32:f32 --lanes 4",
        ),
        ("float f(float x) { return x; }", {"lanes": 4}, "use --format f32:f32$"),
        ("double f(double x) { return x; }", {}, "use --format f64"),
        ("float f(float x, float y) { return x; }", {}, "--function of 2"),
        ("unsigned f(unsigned x) { return x; }", {}, "--abi bits"),
        ("void f(const float *x, float *y, int n) {}", {}, "--abi array"),
        ("float f(float _Complex z) { return 1; }", {"function": "hypot"}, "complex float"),
        ("long double f(long double x) { return x; }", {"format": "f64"}, r"f\(long double\)"),
        ('double g(double x) { return x; } void f() __attribute__((alias("g")));', {}, "f64"),
    ],
)
def test_debug_information_that_disagrees_is_refused(load, build_library, text, flags, message):
    with pytest.raises(UsageError, match=message):
        load(f"{build_library('a.so', text, '-g', '-w')}:f", **(SIN | flags))


@pytest.mark.parametrize(
    "text, flags, want",
    [
        ("typedef float r; r f(const r x) { return 2 * x; } r g(r x) { return f(x); }", {}, [6]),
        (f"{VECTOR} v f(v x) {{ return x + x; }}", {"lanes": 4}, [6]),
        ("void f(const float *x, float *y, int n) { *y = *x; }", {"abi": "array"}, [3]),
        ("float f(float x, float *c) { *c = 1; return x; }", {"function": "sincos"}, [[3], [1]]),
        ("typedef struct { short s; } h; h f(h x) { return x; }", {"format": "bf16"}, [3]),
    ],
)
def test_debug_information_that_agrees_is_followed(load, build_library, text, flags, want):
    routine = load(f"{build_library('a.so', text, '-g')}:f", **(SIN | flags))
    assert (routine([3]), routine.target.notes) == (want, ())


@pytest.mark.parametrize("level", ["-g0", "-g1"])
def test_an_assumed_prototype_is_shown(load, build_library, level):
    routine = load(f"{build_library('a.so', 'float f(float x) { return x; }', level)}:f", **SIN)
    [note] = routine.map.notes
    assert "`float f(float)` was assumed" in note


@pytest.mark.parametrize(
    "name, message",
    [
        ("cexpl", "complex"),
        ("conjf", "complex"),
        ("lgammal_r", "wider than f64"),
        ("nexttowardf", "wider than f64"),
        ("faddl", "wider than f64"),
    ],
)
@pytest.mark.parametrize("library", ["libm", "libm.so.6"])
def test_complex_and_long_double_symbols_are_refused(load, library, name, message):
    with pytest.raises(UsageError, match=message):
        load(f"{library}:{name}", function="hypot", format="f32")


@pytest.mark.parametrize("place", ["a.debug", ".debug/a.debug", "system/.build-id/ab/cdef01.debug"])
def test_a_separate_debug_file_is_read(load, build_library, tmp_path, monkeypatch, place):
    monkeypatch.setattr(debug_info, "_DEBUG_FOLDER", tmp_path / "system")
    text = "float f(float x, int mode) { return x; }"
    build_library("a.so", text, "-g", "-Wl,--build-id=0xabcdef01")
    (tmp_path / place).parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["objcopy", "--only-keep-debug", "a.so", place], check=True)
    subprocess.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={place}", "a.so"], check=True)
    with pytest.raises(UsageError, match=r"has `float f\(float, int\)`"):
        load("a.so:f", **SIN)
    (tmp_path / place).replace("a.debug")
    (tmp_path / "a.debug").write_bytes(b"of another build")
    assert "was assumed" in load("a.so:f", **SIN).target.notes[0]


def test_libm_needs_no_dlinfo(load, monkeypatch):
    monkeypatch.setattr(loader, "_link_map", lambda library: None)
    assert load("libm:sqrtf")([4]) == [2]


def test_a_float_may_be_mixed_with_bits(load, write, build_library):
    text = "unsigned short f(float x) { union { float f; unsigned u; } v = {x}; return v.u >> 16; }"
    flags = {"function": "fabs", "format": "f32:bf16"}
    assert load(f"{write('a.c', text)}:f", **flags)([1.5]) == [1.5]
    assert load(f"{build_library('a.so', text)}:f", **flags, abi="bits16")([1.5]) == [1.5]


@pytest.mark.parametrize(
    "body, where",
    [
        ("for (int i = 0; i <= n; i++) y[i] = x[i];", "past the end"),
        ("y[n + 100] = 0;", "past the end"),
        ("y[n + 800] = 0;", "past the end"),
        ("x[n] = 0;", "past the end"),
        ("y[-1] = 0;", "before the start"),
    ],
)
def test_a_write_outside_an_array_stops_the_run(load, write, body, where):
    write("a.c", f"void f(float *x, float *y, int n) {{ {body} }}")
    with pytest.raises(RunError, match=f"wrote {where} of an array of 3 "):
        load("a.c:f", **SIN, abi="array")([1, 2, 3])


@pytest.mark.parametrize("place", ["y[n + 20000]", "y[-200]", "x[n + (1 << 29)]", "x[-(1 << 29)]"])
def test_a_write_far_outside_an_array_is_named_with_its_input(sweep, write, place):
    loop = f"for (int i = 0; i < n; i++) {{ y[i] = x[i]; if (x[i] == 3) {place} = 0; }}"
    write("a.c", f"void f(float *x, float *y, int n) {{ {loop} }}")
    result = sweep("a.c:f", function="fabs", format="f32", abi="array", range=("2.99999:3",))
    assert "at input 3 " in result.failure.message
    assert "outside an array" in result.failure.message


def test_fences_follow_an_array_that_grows_and_shrinks(load, write):
    write("a.c", "void f(float *x, float *y, int n) { y[n - 1] = 1; if (*x) y[n + 1] = 0; }")
    routine = load("a.c:f", **SIN, abi="array")
    for count in (5000, 1, 100000, 896, 897, 5000):
        assert routine([0] * count)[-1] == 1
        with pytest.raises(RunError, match=f"past the end of an array of {count:,} "):
            routine([1] * count)


def test_a_write_beside_a_short_array_is_seen_for_any_input(load, write):
    write("a.c", "void f(float *x, float *y, int n) { *y = 0; if (*x == 2000) x[n] = 0; }")
    alone = one_by_one(load("a.c:f", **SIN, abi="array").map, 1)
    alone([np.arange(2000, dtype=np.float32).view(np.uint32)])
    with pytest.raises(RunError, match="past the end of an array of 1 "):
        alone([np.arange(3000, dtype=np.float32).view(np.uint32)])


def test_source_is_built_for_the_rounding_mode(load, write):
    write("a.c", "#include <math.h>\nfloat f(float x) { return rintf(x); }")
    assert load("a.c:f", **SIN, rounding="up")([-1.5, 1.25]) == [-1, 2]


def test_what_source_takes_from_the_system_is_named(load, write):
    write("a.c", "#include <math.h>\nfloat f(float x) { return logf(x) + erff(x); }")
    target = load("a.c:f", **SIN).target
    libc, version = platform.libc_ver()
    assert "takes erff, logf from libm.so.6" in target.notes[0]
    assert target.libraries[libc] == version
    assert target.libraries["instruction set"].startswith(platform.machine())
    assert not load(f"{write('b.c', 'float f(float x) { return x; }')}:f", **SIN).target.notes
