"""WGSL on a real GPU."""

import pytest

from ulpcheck.errors import UsageError
from ulpcheck.functions import find_function, resolve_signature
from ulpcheck.gate.profiles import published_limit
from ulpcheck.options import Limits


@pytest.fixture
def on_gpu(sweep):
    def run(target, **flags):
        try:
            return sweep(target, device="gpu", **flags)
        except UsageError as error:
            if not any(words in str(error) for words in ("no device", "pip install")):
                raise
            pytest.skip(str(error).partition(";")[0])

    return run


def test_one_wrong_bit_is_found_and_named(on_gpu, tmp_path):
    (tmp_path / "a.wgsl").write_text(
        "fn f(x: f32) -> f32 { let bits = bitcast<u32>(x);\n"
        "return bitcast<f32>(bits ^ u32(bits == 0x3fc00123u)); }"
    )
    flags = {"function": "fabs", "range": ("1:2",), "exhaustive": True}
    result = on_gpu(f"{tmp_path}/a.wgsl:f", limits=Limits(correctly_rounded=True), **flags)
    assert (result.misrounded, result.first_over_limit.args) == (1, ["0x3fc00123"])


@pytest.mark.parametrize("name", ["exp", "sqrt", "sinh"])
def test_the_languages_functions_are_within_its_limits(on_gpu, name):
    limits = published_limit("wgsl", name, resolve_signature(find_function(name), "f32")).limits
    result = on_gpu(f"wgsl:{name}", limits=limits, range=("1:4",), exhaustive=True)
    assert (result.complete, result.over_limit) == (True, 0) and result.max_ulp > 0.49
