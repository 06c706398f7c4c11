import dataclasses
import platform

import pytest

from ulpcheck.float_environment import LIBM, flushes_to_zero
from ulpcheck.targets import Isolated, Request, resolve
from ulpcheck.targets.fenv import current_rounding

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="sets x86's MXCSR")
TINY = 2.0**-140
FLUSHING_LIBRARY = """
#include <xmmintrin.h>
__attribute__((constructor)) static void start(void) { _mm_setcsr(_mm_getcsr() | 0x8040); }
float half(float x) { return x / 2; }
"""


def is_default():
    return current_rounding() == "nearest" and not flushes_to_zero()


@on_x86
def test_flushing_set_on_loading_holds_for_the_routine_alone(load, build_library):
    name = build_library("flushing.so", FLUSHING_LIBRARY)
    resolve(Request(target=f"{name}:half", function="sin", format="f32"))
    assert is_default()
    for _ in range(2):  # The library's initialiser has already run, and will not again.
        routine = load(f"{name}:half", function="sin", format="f32")
        assert routine([TINY, 1]) == [0, 0.5]
        assert is_default()
        assert ["flush-to-zero" in note for note in routine.changes] == [True]
    assert load("libm:ldexpf")([TINY], [-1]) == [TINY / 2]


@on_x86
def test_a_module_that_loads_such_a_library_is_treated_alike(load, build_library, write):
    build_library("flushing.so", FLUSHING_LIBRARY)
    write(
        "mine.py",
        "import ctypes, os\nctypes.CDLL(os.path.abspath('flushing.so'))\nf = lambda x: x / 2",
    )
    assert load("mine.py:f", function="sin", format="f32")([TINY]) == [0]
    assert is_default()


@pytest.mark.parametrize(
    "change, word",
    [
        ("fesetround(FE_UPWARD)", "rounding mode to up"),
        pytest.param("__builtin_ia32_ldmxcsr(0x7f80)", "rounding mode to zero", marks=on_x86),
        pytest.param("__builtin_ia32_ldmxcsr(0x1fc0)", "flush-to-zero", marks=on_x86),
    ],
)
def test_a_change_does_not_outlive_its_block(load, write, change, word):
    write("a.c", f"#include <fenv.h>\nfloat f(float x) {{ if (x < 0) {change}; return x / 3; }}")
    routine = load("a.c:f", function="sin", format="f32")
    before = routine([1, 5, TINY])
    assert not routine.changes
    routine([-1])
    assert is_default()
    assert routine([1, 5, TINY]) == before
    assert [word in note for note in routine.changes] == [True]


def test_an_exception_leaves_the_default_environment():
    def broken(start, args, results):
        LIBM.fesetround(0xC00 if platform.machine() == "x86_64" else 0xC00000)
        raise KeyError(current_rounding())

    target = dataclasses.replace(resolve(Request(target="libm:sin")), load=lambda: broken)
    with pytest.raises(KeyError, match="zero"):
        Isolated(target)(0, [], [])
    assert is_default()
