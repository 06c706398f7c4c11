import dataclasses
import platform
from pathlib import Path

import pytest

from ulpcheck.errors import RunError
from ulpcheck.float_environment import LIBM, Modes
from ulpcheck.options import Limits
from ulpcheck.run import frameworks
from ulpcheck.run.merging import merge
from ulpcheck.run.progress import Progress
from ulpcheck.targets import Isolated, Request, resolve

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="sets x86's MXCSR")
TINY = 2.0**-140
FLUSHING_LIBRARY = """
#include <xmmintrin.h>
__attribute__((constructor)) static void start(void) { _mm_setcsr(_mm_getcsr() | 0x8040); }
float half(float x) { return x / 2; }
"""


def is_default():
    return Modes.current() == Modes()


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


CHANGES = pytest.mark.parametrize(
    "change, words",
    [
        ("fesetround(FE_DOWNWARD)", "rounding mode to down"),
        pytest.param("__builtin_ia32_ldmxcsr(0x7f80)", "rounding mode to zero", marks=on_x86),
        pytest.param("__builtin_ia32_ldmxcsr(0x1fc0)", "flush-to-zero", marks=on_x86),
        pytest.param("__builtin_ia32_ldmxcsr(0x9f80)", "flush-to-zero", marks=on_x86),
    ],
)
SIN = {"function": "sin", "format": "f32"}


def thirds(then, before=""):
    body = f"static int calls; volatile float y = x / 3; {then}; return y;"
    return f"#include <fenv.h>\n{before}\nfloat f(float x) {{ {body} }}"


@CHANGES
@pytest.mark.parametrize("when", ["if (!calls++)", ""])
def test_what_the_first_call_sets_holds_for_every_input(load, write, change, words, when):
    inputs = [1, TINY, 1, TINY]
    plain = load(f"{write('plain.c', thirds(''))}:f", **SIN)(inputs)
    write("a.c", thirds(f"{when} {change}"))
    for _ in range(2):  # The second finds the library loaded, and its first call made.
        routine = load("a.c:f", **SIN)
        first = routine(inputs)
        assert is_default()
        assert first == routine(inputs) == first[:2] * 2 != plain
        assert [words in note for note in routine.changes] == [True]


@CHANGES
@pytest.mark.parametrize("earlier", [[], [[1, 5]]])
def test_a_change_by_some_inputs_stops_the_run(load, write, change, words, earlier):
    routine = load(f"{write('a.c', thirds(f'if (x < 0) {change}'))}:f", **SIN)
    for inputs in earlier:
        routine(inputs)
    with pytest.raises(RunError, match=rf"{words} at input -2 \(0xc0000000\)"):
        routine([1, 5, -2, 7, -3])
    assert is_default()


def test_a_change_made_once_in_a_later_call_stops_the_run(load, write):
    routine = load(f"{write('a.c', thirds('if (calls++ == 1) fesetround(FE_UPWARD)'))}:f", **SIN)
    routine([1])
    with pytest.raises(RunError, match="rounding mode to up in a later call"):
        routine([1])


def test_a_rounding_mode_set_on_loading_holds_unless_another_is_asked(load, write):
    start = "__attribute__((constructor)) static void start(void) { fesetround(FE_DOWNWARD); }"
    write("a.c", thirds("", start))
    routine = load("a.c:f", **SIN)
    assert routine([1])[0] < 1 / 3 < load("a.c:f", **SIN, rounding="up")([1])[0]
    assert ["rounding mode to down" in note for note in routine.changes] == [True]


@on_x86
def test_a_routine_that_flushes_from_its_first_call_on_does_not_pass(sweep, write):
    loop = "for (int i = 0; i < n; i++) y[i] = __builtin_sqrtf(x[i]);"
    once = "static int calls; if (!calls++) __builtin_ia32_ldmxcsr(0x9fc0);"
    write("a.c", f"void f(const float *x, float *y, int n) {{ {loop} {once} }}")
    flags = {"function": "sqrt", "format": "f32", "abi": "array", "range": ("1e-45:1e-42",)}
    result = sweep("a.c:f", **flags, exhaustive=True, limits=Limits(max_ulp="0.5"))
    assert result.over_limit == result.count > 0


def test_parts_that_ran_in_different_modes_are_not_joined(sweep, write):
    write("a.c", thirds("if (x >= 1) fesetround(FE_UPWARD)"))
    flags = {**SIN, "inputs": write("in.txt", "\n".join(str(n / 1024) for n in range(2048)))}
    shards = [("", sweep("a.c:f", **flags, shard=shard)) for shard in ((1, 3), (3, 3))]
    with pytest.raises(RunError, match="changed for only some inputs"):
        merge(shards, Progress())


@on_x86
def test_flushing_set_by_a_framework_that_workers_inherit(sweep, write, build_library, monkeypatch):
    library = str(Path(build_library("flushing.so", FLUSHING_LIBRARY)).resolve())
    write("site/framework.py", f"import ctypes\nctypes.CDLL({library!r})")
    monkeypatch.syspath_prepend("site")
    monkeypatch.setitem(frameworks._FRAMEWORKS, "framework", "framework")
    write("mine.py", "import numpy, framework\nf = numpy.sqrt")
    result = sweep("mine.py:f", format="f32", function="sqrt", range=("1e-45:1e-44",))
    assert result.misrounded == result.count > 0


def test_an_exception_leaves_the_default_environment():
    def broken(start, args, results):
        LIBM.fesetround(0xC00 if platform.machine() == "x86_64" else 0xC00000)
        raise KeyError(Modes.current().rounding)

    target = dataclasses.replace(resolve(Request(target="libm:sin")), load=lambda: broken)
    with pytest.raises(KeyError, match="zero"):
        Isolated(target)(0, [], [])
    assert is_default()
