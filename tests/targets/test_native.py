"""C and C++ source, shared libraries, and their calling conventions."""

import ctypes.util
import json
import math
import platform
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from ulpcheck.errors import RunError, UsageError
from ulpcheck.formats import F32, LONG_DOUBLE, Signature
from ulpcheck.targets import Isolated, Request, abi, resolve
from ulpcheck.targets.calling import Convention, loop_source

SIN = {"function": "sin", "format": "f32"}
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 instruction sets")
with_cplusplus = pytest.mark.skipif(not shutil.which("c++"), reason="needs a C++ compiler")


def needs(instruction_set):
    if not abi.processor_features().get(instruction_set):
        pytest.skip(f"this processor lacks {instruction_set}")


@pytest.mark.parametrize("storage", ["", "static", "static inline", "inline"])
def test_any_function_of_the_file_is_found(load, write, storage):
    write(
        "a.c", f"{storage} float f(float x) {{ return 2 * x; }}\nint main(void) {{ return 0; }}\n"
    )
    assert load("a.c:f", **SIN, cflags="-Wall -Wextra -Werror -pedantic")([1, 2]) == [2, 4]


@with_cplusplus
def test_format_picks_a_cplusplus_overload(load, write):
    write(
        "a.cpp",
        """namespace n {
        float f(float x) noexcept { return x + 1; }
        double f(double x) { return x + 2; }
        template <class T> void both(T x, T &s, T &c) { s = x; c = -x; }
        }""",
    )
    assert load("a.cpp:n::f", **SIN)([1]) == [2]
    assert load("a.cpp:n::f", function="sin", format="f64")([1]) == [3]
    assert load("a.cpp:n::both", function="sincos", format="f32")([1]) == [[1], [-1]]
    with pytest.raises(UsageError, match="NAMESPACE::NAME"):
        load("a.cpp:f", **SIN)
    with pytest.raises(UsageError, match=r"has `float n::f\(float\)`"):
        load("a.cpp:n::f", function="pow", format="f32")


def test_a_name_from_libm_is_the_users_own(load, write, build_library):
    own = "float expf(float x) { return 42; }\n"
    caller = "float expf(float);\nfloat sinhf(float x) { return expf(x) + 1; }\n"
    assert load(f"{write('own.c', own)}:expf")([1]) == [42]
    assert load(f"{write('caller.c', caller)}:sinhf", source=("own.c",))([1]) == [43]
    assert load(f"{build_library('own.so', own + caller)}:sinhf")([1]) == [43]


def test_a_borrowed_name_is_not_tested_by_mistake(load, write, build_library):
    text = "#include <math.h>\nfloat mine(float x) { return expf(x); }\n"
    with pytest.raises(UsageError, match="does not define it"):
        load(f"{write('a.c', text)}:expf")
    with pytest.raises(UsageError, match="only borrows expf"):
        load(f"{build_library('a.so', text, '-lm')}:expf")


@pytest.mark.parametrize(
    "text, flags, message",
    [
        ("double f(double x) { return x; }", {}, r"`double f\(double\)`; use --format f64"),
        ("float f(float x, float y) { return x; }", {}, "--function of 2"),
        ("double f(float x) { return x; }", {}, "another prototype"),
        ("float f(float x) { return x; }", {"format": "bf16"}, "use --format f32"),
        ("float f(float x) { return x; }", {"lanes": 4}, "use --format f32"),
        ("unsigned f(unsigned x) { return x; }", {}, "--abi bits"),
        ("void f(const float *x, float *y, int n) {}", {}, "--abi array"),
        (
            "typedef float v __attribute__((vector_size(16))); v f(v x) { return x; }",
            {},
            "--lanes 4",
        ),
        ("unsigned char f(float x) { return 0; }", {}, "f32:u8, or in place of an integer"),
        ("float f = 1;", {}, "another prototype"),
        ("float ff(float x) { return x; }", {}, "Did you mean ff"),
        ("", {"function": None, "format": None}, "add --function .* and --format"),
        ("", {"lanes": 3}, "no vector register"),
        ("", {"lanes": 0}, "no vector register"),
        ("", {"lanes": 4, "abi": "array"}, "does not go with"),
        ("", {"cc": "no-such-cc"}, "no compiler 'no-such-cc'"),
        ("", {"cflags": "-D'x"}, "check its quotes"),
    ],
)
def test_flags_are_held_to_the_source(load, write, text, flags, message):
    with pytest.raises(UsageError, match=message):
        load(f"{write('a.c', text)}:f", **(SIN | flags))


@pytest.mark.parametrize(
    "text, message",
    [
        ("\nfloat f(float x) { return oops; }", r"(?s)a\.c did not compile.*a\.c:2.*oops"),
        ("float g(float); float f(float x) { return g(x); }", "g.*--source"),
    ],
)
def test_a_failed_build_shows_why(load, write, text, message):
    with pytest.raises(RunError, match=message):
        load(f"{write('a.c', text)}:f", **SIN)


def test_an_edited_header_is_seen_and_an_old_target_keeps_its_code(load, write):
    write("src/a.c", '#include "k.h"\nfloat f(float x) { return K; }')
    write("src/k.h", "#define K 1")
    old = load("src/a.c:f", **SIN, cflags="-g")
    assert load("src/a.c:f", **SIN, cflags="-g").target.identity == old.target.identity
    write("src/k.h", "#define K 2")
    new = load("src/a.c:f", **SIN, cflags="-g")
    shutil.rmtree("src")
    old.map = Isolated(old.target)
    assert (old([0]), new([0])) == ([1], [2])
    assert new.target.identity != old.target.identity


@pytest.mark.parametrize("name", ["-o x.c", "@a.c", "my dir/it's $(a);b:c.c"])
def test_paths_stay_text(load, write, name):
    write(name, "\ufefffloat g(float);\r\nfloat f(float x) { return g(x); } // no newline")
    other = write("-E g.c", "float g(float x) { return x + K; }")
    assert load(f"{name}:f", **SIN, source=(other,), cflags="'-DK=1 + 2'")([1]) == [4]


@pytest.mark.parametrize(
    "fmt, kind",
    [("bf16", "uint16_t"), ("f16", "uint16_t"), ("e4m3", "uint8_t"), ("e5m2", "uint8_t")],
)
def test_small_formats_as_integers(load, write, build_library, fmt, kind):
    text = f"#include <stdint.h>\n{kind} f({kind} x) {{ return x / 2; }}"
    source = load(f"{write('a.c', text)}:f", function="sin", format=fmt)
    built = load(f"{build_library('a.so', text)}:f", function="sin", format=fmt, abi="bits")
    assert source.bits([0xFE, 2])[0].tolist() == built.bits([0xFE, 2])[0].tolist() == [0x7F, 1]


@pytest.mark.parametrize("fmt, kind", [("f16", "_Float16"), ("bf16", "__bf16")])
def test_small_formats_as_floats(load, write, build_library, fmt, kind):
    text = f"{kind} f({kind} x, {kind} y) {{ return y; }}"
    if subprocess.run(["cc", "-fsyntax-only", write("a.c", text)], capture_output=True).returncode:
        pytest.skip(f"the C compiler has no {kind}")
    patterns = list(range(1 << 16))
    for target in ("a.c:f", f"{build_library('a.so', text)}:f"):
        routine = load(target, function="pow", format=fmt)
        assert routine.bits(patterns[::-1], patterns)[0].tolist() == patterns


def test_mixed_signature_and_an_unwritten_result(load, write):
    write("a.c", "double f(float x, int *e) { if (x) *e = 7; return x / 3.0; }")
    routine = load("a.c:f", function="frexp", format="f32:f64,i32")
    assert routine([1, 0]) == [[1 / 3, 0], [7, 0x7B7B7B7B]]


@pytest.mark.parametrize(
    "text, flags",
    [
        ("float f(float x, float *n) { return x < 1 ? x : modff(x, n); }", {"function": "modf"}),
        (
            "long double f(long double x, int *e) { return x ? frexpl(x, e) : x; }",
            {"function": "frexp", "format": LONG_DOUBLE.name, "range": ("0",)},
        ),
        (
            "void f(float *x, float *y, int n) { while (n--) if (x[n] > 0) y[n] = sqrtf(x[n]); }",
            {"function": "sqrt", "abi": "array", "range": ("-1",)},
        ),
    ],
)
def test_an_unwritten_result_is_wrong_even_where_zero_or_nan_is_due(sweep, write, text, flags):
    write("a.c", f"#include <math.h>\n{text}")
    result = sweep("a.c:f", **{"format": "f32", "range": ("0.5",), "exhaustive": True, **flags})
    assert result.misrounded + result.mismatches["nan"] == result.count == 1
    assert any("left the result unwritten" in note for note in result.notes)


def test_array_routines_cannot_harm_arguments_or_show_old_results(load, write):
    write("a.c", "void f(float *x, float *y, int n) { while (--n) y[n] = x[n], x[n] = 0; }")
    routine = load("a.c:f", **SIN, abi="array")
    for count in (3, 1, 1000):
        first, *rest = routine(range(count))
        assert first == F32.value(0x7B7B7B7B)
        assert rest == list(range(1, count))


@on_x86
@pytest.mark.parametrize(
    "kind, fmt, lanes, instruction_set",
    [("__m128", "f32", 4, "sse2"), ("__m256d", "f64", 4, "avx2"), ("__m512", "f32", 16, "avx512f")],
)
def test_vectors_of_any_block_length(load, write, kind, fmt, lanes, instruction_set):
    needs(instruction_set)
    text = f"""typedef {"float" if fmt == "f32" else "double"} {kind}
        __attribute__((vector_size({int(kind[3:6]) // 8}), may_alias));
        __attribute__((target("{instruction_set}")))
        {kind} f({kind} x, {kind} y) {{ return x - y; }}"""
    is_clang = b"clang" in subprocess.check_output(["cc", "--version"])
    cflags = f"-m{instruction_set}" if is_clang else None  # For GCC the attribute is enough.
    routine = load(
        f"{write('a.c', text)}:f", function="pow", format=fmt, lanes=lanes, cflags=cflags
    )
    for count in (1, lanes, 3 * lanes + 2):
        xs = np.arange(count)
        assert routine(3 * xs, xs) == (2 * xs).tolist()


@on_x86
def test_a_wide_vector_needs_its_flag(load, write):
    needs("avx2")
    write("a.c", "typedef float v __attribute__((vector_size(32))); v f(v x) { return x + x; }")
    for cflags in (None, "-w"):
        with pytest.raises(UsageError, match="add --cflags=-mavx"):
            load("a.c:f", **SIN, lanes=8, cflags=cflags)
    assert load("a.c:f", **SIN, lanes=8, cflags="-mavx2")([1, 2]) == [2, 4]


@on_x86
def test_a_missing_instruction_set_gets_a_message(load, write, build_library, monkeypatch):
    older = abi.processor_features() | {"avx512f": False, "avx2": False}
    monkeypatch.setattr(abi, "processor_features", lambda: older)
    build_library("a.so", "void _ZGVdN8v_sinf(void) {} void f(void) {}")
    for target, flags in [
        ("a.so:_ZGVdN8v_sinf", {}),
        ("a.so:f", {"lanes": 16}),
        ("library.c:f", {"cflags": "-march=haswell"}),
    ]:
        with pytest.raises(UsageError, match=r"needs AVX\w+, which this processor lacks"):
            load(target, **SIN, **flags)


def test_on_arm_the_loop_passes_neon_registers():
    import llvmlite.binding as llvm

    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    try:
        machine = llvm.Target.from_triple("aarch64-linux-gnu").create_target_machine()
    except RuntimeError:
        pytest.skip("this LLVM cannot compile for Arm")
    source = loop_source(Convention(Signature((F32,), (F32,)), lanes=4))
    before, _, after = machine.emit_assembly(llvm.parse_assembly(source)).partition("blr")
    assert "ldr\tq0" in before
    assert "str\tq0" in after


@on_x86
@pytest.mark.parametrize(
    "library, symbol, instruction_set, function, fmt",
    [
        ("mvec", "_ZGVbN2v_log", "sse2", "log", "f64"),
        ("mvec", "_ZGVdN8v_sinf", "avx2", "sin", "f32"),
        ("mvec", "_ZGVeN16vv_powf", "avx512f", "pow", "f32"),
        ("sleef", "Sleef_log10f_u10", "sse2", "log10", "f32"),
        ("sleef", "Sleef_erfd2_u10sse2", "sse2", "erf", "f64"),
        ("sleef", "Sleef_exp2f8_u10avx2", "avx2", "exp2", "f32"),
        ("sleef", "Sleef_finz_atan2d8_u10avx512f", "avx512f", "atan2", "f64"),
    ],
)
def test_vector_libraries_by_name(load, library, symbol, instruction_set, function, fmt):
    needs(instruction_set)
    name = ctypes.util.find_library(library) or pytest.skip(f"lib{library} is not installed")
    routine = load(f"{name}:{symbol}")
    assert (routine.target.function, routine.signature.results[0].name) == (function, fmt)
    columns = [np.arange(1, 20) / 8, np.arange(20, 1, -1) / 4][: len(routine.signature.args)]
    assert routine(*columns) == pytest.approx(list(map(getattr(math, function), *columns)), 1e-6)


@pytest.mark.parametrize(
    "symbol, flags, message",
    [
        ("my_exfp", SIN, "Did you mean my_expf"),
        ("cube", SIN, "Did you mean _Z4cubef"),
        ("sigmoid", {}, "add --format"),
        ("gamma", {}, "add --function"),
        ("sinf", {"format": "f64"}, "sinf is in f32"),
        ("_ZGVbN4v_sinf", {"lanes": 8}, "has 4 lanes, not 8"),
        ("_ZGVbN4v_sinf", {"format": "f64"}, "is in f32"),
        ("sinf", {"format": "f32:f64"}, "sinf is in f32"),
        ("_ZGVbN4v_sinf", {"format": "f32:f16"}, "is in f32"),
        ("_ZGVbN4v_gelu", {}, "add --format"),
        ("sinl", {"function": "sin", "format": "f64"}, "not f64:f64"),
        ("_ZGVcN8vv_ldexpf", {}, "splits its i32 lanes"),
        ("_ZGVbN8v_sinf", {}, "splits its f32 lanes"),
        ("_ZGVbM4v_sinf", {}, "masked"),
        ("_ZGVbN4vvv_sincosf", {}, "takes 3 vector"),
    ],
)
def test_flags_are_held_to_a_librarys_names(load, build_library, symbol, flags, message):
    names = {"my_expf", "_Z4cubef", symbol} - {"my_exfp", "cube"}
    build_library("a.so", "".join(f"void {name}(void) {{}}" for name in names), "-w")
    with pytest.raises(UsageError, match=message):
        load(f"a.so:{symbol}", **flags)


def test_a_file_that_is_no_library(write):
    with pytest.raises(UsageError, match="must be a shared library"):
        resolve(Request(target=f"{write('a.so', 'text')}:sinf"))


def test_a_rebuilt_library_is_seen_and_a_target_carries_its_own(load, build_library):
    old = load(f"{build_library('a.so', 'float sinf(float x) { return 1; }')}:sinf")
    new = load(f"{build_library('a.so', 'float sinf(float x) { return 2; }')}:sinf")
    Path("a.so").unlink()
    old.map = Isolated(old.target)
    assert (old([0]), new([0])) == ([1], [2])


@pytest.mark.slow
def test_a_routines_identity_covers_what_it_links_to(write, build_library, ulpcheck):
    linked = ("-L.", "-Wl,-rpath,$ORIGIN")

    def identity(value):
        build_library("libcore.so", f"float core(float x) {{ return {value}; }}")
        flags = "--range", 1, "--jobs", 1, "--no-report", "--json"
        return json.loads(ulpcheck("run", "./top.so:sinf", *flags).stdout)["identity"]

    calls = "float {1}(float); float {0}(float x) {{ return {1}(x); }}".format
    build_library("libcore.so", "float core(float x) { return 0; }")
    build_library("libmid.so", calls("mid", "core"), *linked, "-lcore")
    build_library("top.so", calls("sinf", "mid"), *linked, "-lmid")
    assert identity(1) == identity(1) != identity(2)


def test_any_nonzero_result_of_a_c_predicate_is_true(load, write, build_library):
    text = "int negative(float x) { return __builtin_signbit(x) ? -8 : 0; }"
    flags = {"function": "signbit", "format": "f32"}
    files = (write("sign.c", text), build_library("sign.so", text))
    for routine in (load("libm:signbit"), *(load(f"{file}:negative", **flags) for file in files)):
        assert routine([-0.0, 0.0, -2.0]) == [1, 0, 1]
