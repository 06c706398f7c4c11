"""Planted exceptions, and the corners of Annex F."""

import platform
from pathlib import Path

import numpy as np
import pytest

from ulpcheck.run.checks import reference
from ulpcheck.screen.enclosure import enclose
from ulpcheck.targets import native_flags

HEAD = """
#include <fenv.h>
#include <math.h>
#include <stddef.h>
/* The library's value, with just these flags. */
#define ONLY(value, flags) \\
    volatile float y = value; feclearexcept(FE_ALL_EXCEPT); feraiseexcept(flags); return y
"""
SNAN = "0x7fa00000"


def plant(text):
    Path("planted.c").write_text(HEAD + text)


@pytest.mark.slow
@pytest.mark.parametrize(
    "function, row, flags, kind",
    [
        ("log", "-1", "0", "missing_invalid"),
        ("log", "-0", "0", "missing_divide_by_zero"),
        ("log", "inf", "FE_DIVBYZERO", "spurious_divide_by_zero"),
        ("log", "nan", "FE_INVALID", "spurious_invalid"),
        ("log", SNAN, "FE_INVALID", None),
        ("log", SNAN, "0", None),
        ("fabs", SNAN, "FE_INVALID", "spurious_invalid"),
        ("exp", "1", "FE_INEXACT", None),
        ("exp", "100", "0", "missing_overflow"),
        ("exp", "88.5", "FE_OVERFLOW", "spurious_overflow"),
        ("exp", "inf", "FE_OVERFLOW", "spurious_overflow"),
        ("exp", "-100", "0", "missing_underflow"),
        ("exp", "-1e30", "0", "missing_underflow"),
        ("exp", "-inf", "FE_UNDERFLOW", "spurious_underflow"),
        ("exp", "-87", "FE_UNDERFLOW", "spurious_underflow"),
        ("sin", "1e-45", "0", "missing_underflow"),  # Inexact, by 2^-298 of itself.
        ("sin", "0x1p-126", "FE_UNDERFLOW", None),  # Tiny before rounding, and not after.
        ("sin", "0x1p-126", "0", None),
        ("exp2", "-140", "0", None),  # An exact subnormal.
        ("exp2", "-140", "FE_UNDERFLOW", None),
        ("ldexp", "1,-140", "0", None),
        ("ldexp", "1,-140", "FE_UNDERFLOW", "spurious_underflow"),
        ("ldexp", "0x1.fffffep0,-127", "0", "missing_underflow"),  # Tiny, yet rounds to normal.
        ("fma", "0x1.000002p-126,0x1.fffffcp-1,0", "0", None),  # Tiny before rounding alone.
        ("fma", "0x1.000002p-126,0x1.fffffcp-1,0", "FE_UNDERFLOW", None),
        ("fma", "0x1.fffffep127,1,0x1p103", "0", "missing_overflow"),  # The tie.
        ("fma", "0x1.fffffep127,1,0x1.fffffep102", "FE_OVERFLOW", "spurious_overflow"),
        ("fma", "inf,0,1", "0", "missing_invalid"),
        ("fma", "inf,0,nan", "FE_INVALID", None),
        ("fma", "inf,1,nan", "FE_INVALID", "spurious_invalid"),
        ("pow", "0,-inf", "FE_DIVBYZERO", None),
        ("pow", "0,-1", "0", "missing_divide_by_zero"),
        ("nextafter", "0,1", "0", "missing_underflow"),
        ("nextafter", "0x1.fffffep127,inf", "0", "missing_overflow"),
    ],
)
def test_one_input(check, function, row, flags, kind):
    names = "abc"[: row.count(",") + 1]
    kinds = ("float", "int") if function == "ldexp" else ("float",) * len(names)
    parameters = ", ".join(map(" ".join, zip(kinds, names, strict=True)))
    plant(f"float f({parameters}) {{ ONLY({function}f({', '.join(names)}), {flags}); }}")
    found = check("flags", "planted.c:f", row, function=function, format="f32")
    assert (found.checked, found.kinds) == (1, {kind: 1} if kind else {})


def test_a_conversion_out_of_range_must_raise_invalid(check):
    plant("long f(float x) { return isless(fabsf(x), 0x1p63f) ? lrintf(x) : 0; }")
    found = check("flags", "planted.c:f", "1.5 1e30 nan -inf", function="lrint", format="f32")
    assert found.kinds == {"missing_invalid": 3}
    assert check("flags", "libm:lrintf", "1.5 1e30 nan -inf").faults == 0


ONE_BAD_INPUT = """
static volatile float big = 1e30f, sink;
static float one(float x) { if (x == 0x1.0008p0f) sink = big * big; return x; }
float scalar(float x) { return one(x); }
void array(const float *x, float *y, size_t n) { for (size_t i = 0; i < n; i++) y[i] = one(x[i]); }
typedef float four __attribute__((vector_size(16)));
four vector(four x) { return (four){one(x[0]), one(x[1]), one(x[2]), one(x[3])}; }
"""


@pytest.mark.parametrize("by_library", [False, True])
@pytest.mark.parametrize(
    "symbol, abi", [("scalar", {}), ("array", {"abi": "array"}), ("vector", {"lanes": 4})]
)
def test_a_flag_is_pinned_on_its_input_alone(check, monkeypatch, symbol, abi, by_library):
    if by_library:
        monkeypatch.delitem(native_flags._WATCHES, platform.machine(), raising=False)
    plant(ONE_BAD_INPUT)
    given = {"function": "fabs", "format": "f32", "range": "1:0x1.001p0", "exhaustive": True}
    found = check("flags", f"planted.c:{symbol}", **given, **abi)
    assert (found.checked, found.kinds) == (2049, {"spurious_overflow": 1})
    assert [example.args for example in found.examples] == [["0x3f800400"]]


def test_a_routine_raises_only_what_its_taken_branches_raise(check):
    Path("mine.py").write_text(
        "from ulpcheck.language import f32, helper, routine\n"
        "@helper\n"
        "def squares(x: f32) -> tuple[f32, f32]:\n"
        "    return x * x, x * 1e30\n"
        "@routine(function='fabs')\n"
        "def guarded(x: f32) -> f32:\n"
        "    return x if x > 1e5 else x + 0 * squares(x)[0]\n"
    )
    assert check("flags", "mine.py:guarded", "1 1e30 3e38").faults == 0
    assert check("flags", "mine.py:guarded", "1 1e-30").kinds == {"spurious_underflow": 1}


def test_a_built_in_routine_overflows_on_its_way(check):
    assert check("flags", "tanhf", "1 50").kinds == {"spurious_overflow": 1}


def test_ftz_accepts_the_flags_of_an_argument_read_as_zero(check):
    plant("float f(float x) { return logf(isless(x, 0x1p-126f) ? x - x : x); }")
    given = {"function": "log", "format": "f32"}
    assert check("flags", "planted.c:f", "1e-40 1", **given).kinds == {"spurious_divide_by_zero": 1}
    assert check("flags", "planted.c:f", "1e-40 1", **given, ftz=True).faults == 0


@pytest.mark.parametrize("ends", ["-0x1p-130:0x1p-130", "0x1.fp-127:0x1.1p-126"])
def test_the_screen_finds_every_tiny_sine_inexact(check, monkeypatch, ends):
    asked = []
    monkeypatch.setattr(reference, "enclose", lambda *given: asked.append(given) or enclose(*given))
    plant("float f(float x) { return x; }")
    given = {"function": "sin", "format": "f32", "exhaustive": True, "screened": True}
    found = check("flags", "planted.c:f", range=ends, **given)
    subnormals = 1 << 20 if ends.startswith("-") else 1 << 18
    assert found.kinds == {"missing_underflow": subnormals}
    assert len(asked) < 100  # The lowest binades are too small to fit.


def test_numpys_warnings_are_a_callables_flags(check):
    def expm1(x):
        np.sqrt(np.where(np.isnan(x), -1.0, 1.0))
        with np.errstate(over="ignore"):
            return np.expm1(x)

    found = check("flags", expm1, "nan 1 1000", function="expm1", format="f64")
    assert found.kinds == {"spurious_invalid": 1, "missing_overflow": 1}
    assert check("flags", "numpy:log", "-1 0 1 nan inf", format="f64").faults == 0


def test_scipys_errors_are_its_flags(check):
    assert check("flags", "scipy.special:y0", "-1 0 1", format="f64").faults == 0
