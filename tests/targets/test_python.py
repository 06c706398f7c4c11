import math
import os
import py_compile
import sys
from pathlib import Path

import numpy as np
import pytest

from ulpcheck.errors import RunError, UsageError
from ulpcheck.language import BACKENDS, f32, f64, routine
from ulpcheck.targets import Isolated

SIN = {"function": "sin", "format": "f32"}


@pytest.mark.slow
@pytest.mark.parametrize("fmt", ["f16", "bf16", "f32", "f64", "e4m3", "e5m2"])
@pytest.mark.parametrize("module", ["numpy", "torch", "jax.numpy"])
def test_frameworks_take_every_format(load, module, fmt):
    pytest.importorskip(module)
    routine = load(f"{module}:abs", format=fmt)
    assert routine([-1.5, 0.25, -3]) == [1.5, 0.25, 3]
    assert module.partition(".")[0] in routine.target.libraries


@pytest.mark.parametrize(
    "target, function",
    [("numpy:arctan2", "atan2"), ("py:numpy:sin", "sin"), ("scipy.special:gamma", "tgamma")],
)
def test_names_that_settle_the_function(load, target, function):
    assert load(target, format="f32").target.function == function


def test_several_results_integers_and_truths(load):
    assert load("numpy:frexp", format="f32")([48]) == [[0.75], [6]]
    assert load("numpy:ldexp", format="f64")([3], [-1]) == [1.5]
    assert load("numpy:isnan", format="f32")([math.nan, 1]) == [1, 0]
    assert load("math:frexp")([48, 1]) == [[0.75, 0.5], [6, 1]]
    assert load("math:isinf")([-math.inf, 1]) == [1, 0]


@pytest.mark.parametrize(
    "target, flags, message",
    [
        ("numpy:sin", {"format": None}, "add --format"),
        ("numpy:remainder", {}, "add --function"),
        ("numpy:round", {}, "add --function"),
        ("numpy:sin", {"kwarg": ("a=1",)}, "add --function"),
        ("numpy:sinn", {}, "Did you mean sin"),
        ("numpy:pi", {}, "is a float"),
        ("numpy:sin", {"function": "pow"}, "cannot be called with 2"),
        ("math:sin", {"function": "sin", "kwarg": ("a=1",)}, "cannot be called"),
        ("numpy:sin", {"function": "sin", "kwarg": ("a",)}, "not KEY=VALUE"),
        ("numpy:sin", {"device": "cuda"}, "needs --array torch"),
    ],
)
def test_bad_requests(load, target, flags, message):
    with pytest.raises(UsageError, match=message):
        load(target, **({"format": "f32"} | flags))


@pytest.mark.parametrize(
    "call, array, message",
    [
        (lambda x: x.astype(np.float64), None, "returned float64"),
        (lambda x: x.view(np.int32), None, "returned int32"),
        (lambda x: x > 0, None, "returned bool"),
        (lambda x: x[:1], None, r"shape \(1,\)"),
        (lambda x: x[:, None], None, r"shape \(2, 1\)"),
        (lambda x: list(x), None, "list"),
        (lambda x: None, None, "NoneType"),
        (lambda x: math.sin(x), None, "add --array scalar"),
        (lambda x: x if x > 0 else -x, None, "add --array scalar"),
        (lambda x: math.sin(x), "scalar", "the float64 0.84"),
        (lambda x: 1e300, "scalar", "the float64 1e"),
        (lambda x: np.float64(x), "scalar", "returned float64"),
        (lambda x: 1, "scalar", "returned int"),
        (lambda x: "1", "scalar", "returned str"),
    ],
)
def test_results_are_never_cast(load, call, array, message):
    with pytest.raises(UsageError, match=message):
        load("f", callable=call, array=array, **SIN)([1, 2])


def test_a_callable_may_overwrite_its_argument(load):
    assert load("f", callable=lambda x: np.negative(x, out=x), **SIN)([1, 2]) == [-1, -2]


def test_a_callables_exception_is_its_own(load):
    with pytest.raises(ValueError, match=r"math domain error|expected a positive"):
        load("f", callable=lambda x: math.log(x), function="log", format="f64", array="scalar")([0])


def test_scalars_of_a_narrow_format(load):
    routine = load("f", callable=lambda x: x / 3 if x else math.inf, array="scalar", **SIN)
    assert routine([1, 0]) == [np.float32(1) / 3, math.inf]


def test_maths_exceptions_stand_for_special_values(load):
    assert str(load("math:log")([0, -1, 1])) == "[-inf, nan, 0.0]"
    assert load("math:sinh")([-1000, 1000]) == [-math.inf, math.inf]
    assert str(load("math:gamma")([-0.0, -1, 200])) == "[-inf, nan, inf]"
    assert load("math:ldexp")([-1], [5000]) == [-math.inf]
    assert load("math:pow")([-0.0], [-1]) == [-math.inf]


def test_torch(load):
    torch = pytest.importorskip("torch")
    gelu = {"function": "gelu_tanh", "format": "f64", "kwarg": ("approximate=tanh",)}
    assert load("torch.nn.functional:gelu", **gelu)([1]) == pytest.approx([0.8411919906], 1e-9)
    assert load("f", callable=torch.nn.ReLU(inplace=True), **SIN)([-1, 2]) == [0, 2]
    assert torch.get_num_threads() == 1
    with pytest.raises(UsageError, match=r"returned torch\.float64"):
        load("f", callable=lambda x: x.double(), array="torch", **SIN)([1])
    with pytest.raises(UsageError, match="add --array torch"):
        load("f", callable=lambda x: torch.sin(x), **SIN)([1])
    with pytest.raises(UsageError, match="--device nowhere"):
        load("torch:sin", format="f32", device="nowhere")


def test_jax(load):
    jax = pytest.importorskip("jax")
    assert load("jax.numpy:sqrt", format="f64", device="cpu")([2]) == [math.sqrt(2)]
    assert not jax.config.jax_enable_x64
    assert load("jax.nn:gelu", format="f32").target.function == "gelu_tanh"
    with pytest.raises(UsageError, match="--device nowhere"):
        load("jax.numpy:sin", format="f32", device="nowhere")


def test_numba(load, write):
    write(
        "jitted.py",
        "import numba\n"
        "scalar = numba.njit(lambda x: -x if x > 0 else x)\n"
        "whole = numba.njit(lambda x: x[::-1].copy())\n"
        "ufunc = numba.vectorize(lambda x: x + x)\n"
        "widens = numba.njit(lambda x: x * 0.1)\n",
    )
    scalar = load("jitted.py:scalar", **SIN)
    assert (scalar.target.backend, scalar([1, -2])) == ("numba", [-1, -2])
    assert load("jitted.py:whole", **SIN)([1, 2]) == [2, 1]
    assert load("jitted.py:ufunc", **SIN)([1, 2]) == [2, 4]
    with pytest.raises(UsageError, match="returned float64"):
        load("jitted.py:widens", **SIN)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_users_routine_runs_from_the_text_that_was_resolved(load, write, backend):
    text = (
        "from ulpcheck.language import f32, routine\n"
        "@routine(function='sin')\ndef f(x: f32) -> f32:\n    return x + {}\n"
    )
    old = load(f"{write('mine.py', text.format(1))}:f", backend=backend)
    new = load(f"{write('mine.py', text.format(2))}:f", backend=backend)
    Path("mine.py").unlink()
    old.map = Isolated(old.target)
    assert (old([1]), new([1])) == ([2], [3])
    assert old.target.identity != new.target.identity


@pytest.mark.parametrize("target", ["outer.py:f", "inner.py:f", "inner:f"])
def test_stale_bytecode_is_never_used(load, write, target):
    write("outer.py", "from inner import f")
    inner = Path(write("inner.py", "f = lambda x: x + 1"))
    py_compile.compile(inner, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    old, stamp = load(target, **SIN), inner.stat().st_mtime_ns
    write("inner.py", "f = lambda x: x + 2")
    os.utime(inner, ns=(stamp, stamp))
    new = load(target, **SIN)
    assert (old([0]), new([0])) == ([1], [2])
    assert old.target.identity != new.target.identity


@pytest.mark.parametrize(
    "text, message",
    [
        ("\nimport absent_module", r"ModuleNotFoundError.*mine\.py, line 2"),
        ("def f(:", "SyntaxError.*line 1"),
        ("raise SystemExit(0)", "SystemExit"),
    ],
)
def test_a_file_that_does_not_import(load, write, text, message):
    with pytest.raises(RunError, match=message):
        load(f"{write('mine.py', text)}:f", **SIN)


def test_identity_covers_an_import_within_a_function(load, write):
    write("lazy.py", "def f(x):\n    import gain\n    return gain.K * x\n")

    def identity_and_value(factor):
        write("gain.py", f"K = {factor}")
        routine = load("lazy.py:f", function="sin", format="f32")
        return routine.target.identity, routine([1])

    (old, before), (new, after) = identity_and_value(2), identity_and_value(3)
    assert (before, after) == ([2], [3]) and old != new


@pytest.mark.parametrize(
    "text, function",
    [
        ("from numpy import arcsin as f", "asin"),
        ("from math import remainder as f", "remainder"),
        ("from numpy import remainder as f", None),
        ("from numpy import exp2 as exp", None),
        ("from jax.nn import gelu", "gelu_tanh"),
        ("def gelu(x): return x", "gelu"),
    ],
)
def test_a_reexported_function_keeps_its_meaning(load, write, text, function):
    if "jax" in text:
        pytest.importorskip("jax")
    target = f"{write('again.py', text)}:{'gelu' if 'gelu' in text else text.split()[-1]}"
    if function:
        assert load(target, format="f64").target.function == function
    else:
        with pytest.raises(UsageError, match="add --function"):
            load(target, format="f64")


def test_a_callable_may_use_autograd(load, write):
    pytest.importorskip("torch")
    text = "def f(x): return torch.autograd.grad((x.requires_grad_() ** 2).sum(), x)[0]"
    write("a.py", f"import torch\n{text}")
    routine = load("a.py:f", **SIN, array="torch")
    assert (routine([1, 3]), routine([2, 5])) == ([2, 6], [4, 10])


def test_jax_before_0_8_takes_doubles(load, monkeypatch):
    jax = pytest.importorskip("jax")
    monkeypatch.setitem(vars(jax.experimental), "enable_x64", jax.enable_x64)
    monkeypatch.delattr(jax, "enable_x64")
    assert load("jax.numpy:abs", format="f64")([-0.1]) == [0.1]


def test_annotations_mean_what_they_did_where_the_routine_was_made():
    made = []
    for kind in (f32, f64):

        @routine(function="fabs")
        def same(x: kind) -> kind:
            return x

        made.append(same)
    assert [each.arg_formats for each in made] == [("f32",), ("f64",)]


def test_annotations_need_not_be_defined(load, write):
    future = "from __future__ import annotations\n" * (sys.version_info < (3, 14))
    write("a.py", f"{future}def f(x: Unknown) -> Unknown: return x")
    assert load("a.py:f", **SIN)([2]) == [2]
