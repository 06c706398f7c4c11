"""OpenCL and WGSL targets. Each test uses workers, so that this process never loads a driver."""

import importlib.util
import json
import os

import pytest

from ulpcheck.errors import RunError, UsageError
from ulpcheck.formats import F32
from ulpcheck.functions import find_function, resolve_signature
from ulpcheck.gate.profiles import Unbounded, published_limit
from ulpcheck.options import Flags, Limits
from ulpcheck.run.engine import Engine
from ulpcheck.run.execution import Execution
from ulpcheck.targets import shaders

PLANTED = "0x3fc00123"
FABS = {"function": "fabs", "range": ("1.5:1.5001",), "exhaustive": True}
OPENCL, WGSL = (
    pytest.mark.skipif(not importlib.util.find_spec(name), reason=f"needs {name}")
    for name in ("pyopencl", "wgpu")
)


def opencl(*values):
    return pytest.param(*values, marks=OPENCL, id=values[0])


def wgsl(*values):
    return pytest.param(*values, marks=WGSL, id=values[0])


def explain(target, *numbers, **flags):
    with Engine(Execution(jobs=1)) as engine, engine.harness(Flags(target=target, **flags)) as one:
        return one.explain(numbers)


@pytest.mark.parametrize(
    "file, text",
    [
        opencl("a b.cl", "float f(float x) { return as_float(as_uint(x) ^ (as_uint(x) == @)); }"),
        wgsl(
            "a b.wgsl",
            "fn f(x: f32) -> f32 { let b = bitcast<u32>(x);\n"
            "return bitcast<f32>(b ^ u32(b == @)); }",
        ),
    ],
)
def test_one_wrong_bit_is_found_and_named(sweep, write, file, text):
    write(file, "\N{BYTE ORDER MARK}// Planted.\r\n" + text.replace("@", PLANTED) + " // The end.")
    result = sweep(f"{file}:f", limits=Limits(correctly_rounded=True), **FABS)
    assert (result.complete, result.count, result.misrounded) == (True, 840, 1)
    assert result.first_over_limit.args == result.worst[0].args == [PLANTED]


@pytest.mark.parametrize(
    "target, flags, numbers",
    [
        opencl("opencl:remquo", {"format": "f64"}, ["7", "2"]),
        wgsl("wgsl:modf", {"format": "f16"}, ["1.25"]),
        wgsl("wgsl:rem", {"device": "cpu"}, ["7", "4"]),
    ],
)
def test_several_arguments_and_results(target, flags, numbers):
    assert explain(target, *numbers, **flags).verdict == "correct"


@pytest.mark.parametrize(
    "file, text",
    [
        opencl("a.cl", "float f(float x, float *whole) { return x; }"),
        wgsl("a.wgsl", "fn f(x: f32, whole: ptr<function, f32>) -> f32 { return x; }"),
    ],
)
def test_an_unwritten_result_is_not_zero(write, file, text):
    found = explain(f"{write(file, text)}:f", "0.5", function="modf")
    assert found.got == ["0x3f000000", "0x7b7b7b7b"]


@pytest.mark.parametrize(
    "file, text, error, words",
    [
        opencl("wide.cl", "float f(double x) { return x; }", UsageError, r"`float f\(float\)`"),
        opencl("other.cl", "float g(float x) { return x; }", UsageError, r"`float f\(float\)`"),
        opencl("broken.cl", "\nfloat f(float x) { return y; }", RunError, "broken.cl:2"),
        wgsl("other.wgsl", "fn f(x: i32) -> f32 { return 1; }", UsageError, r"`fn f\(x0: f32\)"),
        wgsl("broken.wgsl", "\nfn f(x: f32) -> f32 { return y; }", RunError, "wgsl:2"),
    ],
)
def test_a_file_that_does_not_fit(write, file, text, error, words):
    with pytest.raises(error, match=words):
        explain(f"{write(file, text)}:f", "1", function="fabs")


@OPENCL
def test_a_header_is_found_beside_the_file_and_is_part_of_its_identity(write):
    write("src dir/a.cl", '#include "b.h"\nfloat f(float x) { return x * SCALE; }')
    identities = set()
    for scale, verdict in (("1", "correct"), ("2", "misrounded")):
        write("src dir/b.h", f"#define SCALE {scale}")
        flags = Flags(target="src dir/a.cl:f", function="fabs")
        with Engine(Execution(jobs=1)) as engine, engine.harness(flags) as harness:
            assert harness.explain(["3"]).verdict == verdict
            identities.add(harness.target.identity)
    assert len(identities) == 2


@pytest.mark.parametrize(
    "target, flags, words",
    [
        ("opencl:expf", {}, "Did you mean opencl:exp"),
        ("opencl:native_exp", {"format": "f64"}, "in f32 alone"),
        ("wgsl:exp", {"format": "f32:f16"}, "give one format"),
        ("none.wgsl:f", {"function": "exp"}, "cannot read none.wgsl"),
    ],
)
def test_bad_names_and_formats(load, target, flags, words):
    with pytest.raises(UsageError, match=words):
        load(target, **flags)


def test_a_device_is_chosen_by_kind_number_or_name():
    cpu, gpu = (shaders.Device(name, "", "H" in name, {}, None) for name in ("pipe 1", "Big H100"))
    for wanted, device in {None: gpu, "CPU": cpu, "gpu": gpu, "1": gpu, "h100": gpu}.items():
        assert shaders.choose_device([cpu, gpu], wanted) is device
    with pytest.raises(UsageError, match="There are 0: pipe 1"):
        shaders.choose_device([cpu], "gpu")


@pytest.mark.parametrize(
    "target, variable, words",
    [
        opencl("opencl:exp", "OCL_ICD_VENDORS", "pocl-opencl-icd"),
        wgsl("wgsl:exp", "VK_ICD_FILENAMES", "mesa-vulkan-drivers"),
    ],
)
def test_a_missing_driver_says_what_to_install(ulpcheck, tmp_path, target, variable, words):
    done = ulpcheck("explain", target, 1, env=os.environ | {variable: str(tmp_path)})
    assert done.returncode == 2 and words in done.stderr


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    with pytest.raises(UsageError, match=r"pip install no_such_module$"):
        shaders.import_extra("no_such_module.part", "wgsl")


def test_the_fast_forms_of_opencl_have_their_own_limits():
    signature = resolve_signature(find_function("exp"), F32.name)
    assert published_limit("opencl", "exp", signature, "opencl:half_exp").text == "8192 ULP"
    with pytest.raises(Unbounded, match="to the implementation"):
        published_limit("opencl", "exp", signature, "opencl:native_exp")


@WGSL
@pytest.mark.slow
def test_a_survey_under_a_profile_is_a_conformance_table(ulpcheck, tmp_path):
    (tmp_path / "a.wgsl").write_text(
        "fn sqrtf(x: f32) -> f32 { return sqrt(x) * 1.000001; }\n"
        "fn cbrtf(x: f32) -> f32 { return x; }"
    )
    flags = "--function sqrt --function cbrt --format f32 --range 1:1.001 --profile wgsl --json"
    done = ulpcheck("survey", "wgsl", "a.wgsl", "--no-report", *flags.split())
    cells = [cell for cell in json.loads(done.stdout)["cells"] if cell["status"] == "measured"]
    verdicts = {cell["target"]: cell["conforms"] for cell in cells}
    assert verdicts == {"wgsl:sqrt": True, "a.wgsl:sqrtf": False, "a.wgsl:cbrtf": None}
    assert done.returncode == 1
    assert "FAILS" in (tmp_path / "reports/survey/survey.md").read_text()
