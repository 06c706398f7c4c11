"""A parameter reaches a function from --param, from --kwarg or from its library's defaults."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

from ulpcheck.errors import UsageError
from ulpcheck.options.readers import parameters
from ulpcheck.screen.enclosure import enclose
from ulpcheck.targets import Request, function_named, resolve
from ulpcheck.targets.python_names import fixed_arguments

DEFINITIONS = """
from mpmath import exp, log1p
from ulpcheck import declare

def softplus(x, beta=1):
    return log1p(exp(beta * x)) / beta

@declare(special=lambda x, slope: slope if x == 0 else None)
def line(offset, x, *, slope):
    return slope * x + offset
"""
ROUTINE = """
import numpy as np

def softplus(x, beta=1.0):
    return (np.logaddexp(0, beta * x.astype("f8")) / beta).astype(x.dtype)
"""


@pytest.fixture
def files(tmp_path, monkeypatch):
    (tmp_path / "defs.py").write_text(DEFINITIONS)
    (tmp_path / "r.py").write_text(ROUTINE)
    monkeypatch.chdir(tmp_path)


def exact_value(text, *args):
    *_, (_, known) = enclose(function_named(text).results[0], args)
    assert known.radius == 0
    return known.center


@pytest.mark.parametrize("function", [None, "defs.py:softplus"])
def test_a_keyword_sets_the_parameter_and_each_value_has_its_own_screen(files, sweep, function):
    flags = {"function": function, "format": "f16", "range": ("1:8",), "jobs": 1}
    for beta in ("0.5", "0.3"):
        result = sweep("r.py:softplus", kwarg=(f"beta={beta}",), **flags)
        assert (result.function, result.params) == (function or "softplus", {"beta": beta})
        assert result.max_ulp < 0.501
    assert sweep("r.py:softplus", kwarg=("beta=0.3",), param=("beta=1",), **flags).max_ulp > 100


def test_a_value_means_exactly_what_was_typed(files):
    assert exact_value("leaky_relu(negative_slope=0.1)", -1.0) == Fraction(-1, 10)
    assert exact_value("leaky_relu(negative_slope=1/3)", -1.0) == Fraction(-1, 3)
    digits = "0.1000000000000000000000001"
    line = f"defs.py:line(offset=1e-3, slope={digits})"
    assert exact_value(line, 2.0) == 2 * Fraction(digits) + Fraction(1, 1000)
    assert exact_value(line, 0.0) == Fraction(digits)
    assert parameters({"a": Decimal(digits), "b": Fraction(1, 3)}) == (f"a={digits}", "b=1/3")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("softplus(bet=2)", "no parameter 'bet'; it has beta, threshold"),
        ("exp(beta=2)", "it has none"),
        ("softplus(beta=two)", "needs a number for beta"),
        ("softplus(beta=0)", "beta must be"),
        ("softplus(beta=1e99999999)", "cannot be '1e99999999'"),
        ("softplus(beta=1/0)", "cannot be '1/0'"),
        ("softplus(beta)", "is not KEY=VALUE"),
        ("polygamma(n=1.5)", "whole number from 0 to 32"),
        ("hardtanh(min_val=2)", "at least min_val"),
        ("leaky_relu(negative_slope=1e400)", "needs a number for negative_slope"),
        ("defs.py:softplus(alpha=2)", "no parameter 'alpha'"),
        ("defs.py:line(offset=2)", "add --param slope=VALUE"),
    ],
)
def test_a_bad_parameter_is_named(files, text, message):
    with pytest.raises(UsageError, match=message):
        function_named(text)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "flags", "function"),
    [
        ("torch.nn.functional:softplus", {}, "softplus(threshold=20)"),
        ("torch.nn.functional:softplus", {"param": ("threshold=inf",)}, "softplus"),
        ("torch.nn.functional:gelu", {}, "gelu"),
        ("torch.nn.functional:gelu", {"kwarg": ("approximate=tanh",)}, "gelu_tanh"),
        ("torch.nn.functional:elu", {"kwarg": ("alpha=0.1",)}, "elu(alpha=0.1)"),
        ("torch.nn.functional:leaky_relu_", {}, "leaky_relu"),
        ("torch.special:polygamma", {"kwarg": ("n=2",)}, "polygamma(n=2)"),
        ("jax.nn:softplus", {}, "softplus"),
        ("jax.nn:gelu", {}, "gelu_tanh"),
        ("jax.nn:gelu", {"kwarg": ("approximate=False",)}, "gelu"),
        ("jax.nn:hard_swish", {}, "hardswish"),
    ],
)
def test_each_framework_has_its_own_defaults(target, flags, function):
    pytest.importorskip(target.partition(".")[0])
    assert resolve(Request(target=target, format="f32", **flags)).function == function


@pytest.mark.parametrize(
    ("target", "param"), [("numpy:power", "exponent=2.5"), ("scipy.special:polygamma", "n=2")]
)
def test_a_library_gets_a_parameter_that_it_takes_by_position(sweep, target, param):
    assert (
        sweep(target, format="f64", param=(param,), range=("1:2",), samples=100, jobs=1).max_ulp < 9
    )


def test_a_parameter_goes_by_position_for_a_derivative_too():
    slope = function_named("pow'(exponent=3)")
    assert fixed_arguments(np.power, slope, {}).bind(np.power)(2.0) == 8
    assert fixed_arguments(np.power, slope, {"exponent": 2}).bind(np.power)(3.0) == 9
