import ctypes
import math

import numpy as np
import pytest

from ulpcheck.errors import UsageError
from ulpcheck.float_environment import LIBM
from ulpcheck.formats import ROUNDINGS
from ulpcheck.language import BACKENDS
from ulpcheck.targets import Request, libm, resolve


@pytest.mark.parametrize(
    "target, flags, message",
    [
        ("sinff", {}, r"Did you mean .*\bsinf"),
        ("div_u64", {}, "Did you mean ascend_vec:div_u64"),
        ("sin", {}, "Did you mean libm:sin"),
        ("ocml:sinf", {}, "Did you mean sinf or libm:sinf"),
        ("libm:expff", {}, "Did you mean libm:expf"),
        ("libm:printf", {"function": "sin", "format": "f32"}, "unknown routine"),
        ("libn:sinf", {}, "no library or Python module 'libn'"),
        ("", {}, "unknown routine"),
        ("notes.txt", {}, "is no target"),
        ("fast.c", {}, "FILE:SYMBOL"),
        ("fast.c:f(); g", {}, "FILE:SYMBOL"),
        ("absent.c:expf", {}, "no file absent.c"),
        ("absent.py:exp", {}, "cannot read absent.py"),
        ("libabsent.so.1:expf", {}, "cannot load libabsent.so.1"),
        ("libm:sin", {"format": "f32"}, "libm:sinf is f32"),
        ("libm:sinf", {"function": "pow"}, "libm:sinf is f32:f32"),
        ("libm:sinf", {"function": "mine.py"}, "mine.py:NAME"),
        ("sinf", {"format": "f64"}, "written for f32:f32"),
        ("sinf", {"function": "pow"}, "does not fit pow"),
        ("sinf", {"lanes": 4}, "--lanes does not apply"),
        ("libm:sinf", {"hardware": "ftz"}, "--hardware does not apply"),
        ("numpy:sin", {"cflags": "-O3"}, "--cflags does not apply"),
        ("numpy:sin", {"format": "f32", "backend": "c"}, "--backend does not apply"),
        ("numpy:sin", {"format": "f32", "rounding": "up"}, "cannot switch"),
        ("sinf", {"backend": "numba", "rounding": "up"}, "cannot switch"),
    ],
)
def test_bad_requests_say_what_to_do(target, flags, message):
    with pytest.raises(UsageError, match=message):
        resolve(Request(target=target, **flags))


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_bare_name_is_a_built_in_routine(load, backend):
    routine = load("floorf", backend=backend, format="float32")
    assert (routine.target.name, routine.target.function) == ("ascend:floorf", "floor")
    assert routine([1.5, -1.5]) == [1, -2]


def test_format_gives_a_norm_its_length(load):
    assert len(load("normf", backend="pure", format="f32").signature.args) == 5
    assert load("normf", backend="pure", format="f32,f32:f32")([3], [4]) == [5]


def test_hardware_reaches_the_routine(load):
    assert load("expf", backend="pure")([-100])[0] > 0
    assert load("expf", backend="pure", hardware="ftz")([-100]) == [0]


def test_a_built_in_routine_obeys_the_rounding_mode(load):
    up, down = (load("fmaf", backend="c", rounding=mode) for mode in ("up", "down"))
    assert (up([1], [1], [1e-30]), down([1], [1], [1e-30])) == ([1 + 2**-23], [1])


@pytest.mark.parametrize(
    "name, args, expected",
    [
        ("sincosf", [0], [0, 1]),
        ("modf", [-2.25], [-0.25, -2]),
        ("frexpf", [48], [0.75, 6]),
        ("remquof", [7, 2], [-1, 4]),
        ("ldexpf", [3, -1], [1.5]),
        ("scalblnf", [1, -(1 << 32)], [0]),
        ("jnf", [2, 0], [0]),
        ("yn", [1, 0], [-math.inf]),
        ("lroundf", [-(2.0**40)], [-(1 << 40)]),
        ("ilogb", [0.25], [-2]),
        ("lgammaf", [2], [0]),
        ("gamma", [2], [0]),
        ("fma", [2, 3, 4], [10]),
        ("isinff", [-math.inf], [1]),
        ("signbitf", [-0.0], [1]),
        ("llabs", [-(1 << 40)], [1 << 40]),
    ],
)
def test_libm_signatures(load, name, args, expected):
    results = load(f"libm:{name}")(*([arg] for arg in args))
    assert np.ravel(results).tolist() == expected


def test_libm_needs_no_compiler_and_matches_direct_calls(load, monkeypatch):
    monkeypatch.setenv("PATH", "")
    direct = ctypes.cast(LIBM.tanf, ctypes.CFUNCTYPE(ctypes.c_float, ctypes.c_float))
    xs = np.random.default_rng(1).uniform(-99, 99, 1001).astype(np.float32).tolist()
    assert load("libm:tanf")(xs) == list(map(direct, xs))


def test_every_libm_name_resolves():
    targets = [resolve(Request(target=f"libm:{name}")) for name in libm.names()]
    assert len(targets) > 100
    assert {"erf": "f64", "erff": "f32", "modf": "f64", "modff": "f32"}.items() <= {
        (target.name.removeprefix("libm:"), target.signature.args[0].name) for target in targets
    }


@pytest.mark.parametrize(
    "mode, expected", [*zip(ROUNDINGS, ([2, -2], [2, -1], [1, -2], [1, -1]), strict=True)]
)
def test_libm_runs_in_the_asked_mode(load, mode, expected):
    routine = load("libm:rint", rounding=mode)
    assert routine([1.5, -1.5]) == expected
    assert not routine.map.notes
