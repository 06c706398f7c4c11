"""`ulpcheck survey`, on routines with planted errors and too few inputs to need a screen."""

import csv
import json
import shutil
import subprocess
import sys
import time

import pytest

import ulpcheck as package
from ulpcheck.errors import UsageError
from ulpcheck.formats import LONG_DOUBLE
from ulpcheck.gate.from_survey import check_portable
from ulpcheck.options import Flags
from ulpcheck.run.survey import Cell, labelled
from ulpcheck.targets import Request, offers
from ulpcheck.targets.symbols import defined_functions

# sqrt is `steps` floats too high at 1.5625, where it is exactly 1.25.
KERNELS = """
import os
import numpy as np

def sqrt(x):
    y = np.sqrt(x)
    y[x == 1.5625] += {steps} * np.spacing(x.dtype.type(1))
    return y

def cbrt(x):
    raise NotImplementedError("no such dtype")

def floor(x):
    return np.floor(x).astype("f8")

def helper(x):
    return x
"""
SMALL = ("--format", "f16", "--range", "1.5:1.625", "--jobs", 1)


def cells_of(done):
    return {(c["source"], c["function"]): c for c in json.loads(done.stdout)["cells"]}


@pytest.mark.slow
def test_a_crash_or_a_hang_costs_its_own_cell_only(ulpcheck, tmp_path):
    broken = "def ceil(x): os.abort()\ndef trunc(x):\n    while True: pass"
    (tmp_path / "k.py").write_text(KERNELS.format(steps=3) + broken)
    functions = [f"--function={name}" for name in ["sqrt", "cbrt", "floor", "ceil", "trunc", "erf"]]
    done = ulpcheck("survey", "<b>|k=k.py", "numpy", *SMALL, *functions, "--timeout", 1, "--json")
    assert done.returncode == 3
    cells = cells_of(done)
    assert {
        name: cell["status"] for (source, name), cell in cells.items() if source != "numpy"
    } == {
        **dict.fromkeys(("cbrt", "floor", "erf"), "absent"),
        **dict.fromkeys(("ceil", "trunc"), "failed"),
        "sqrt": "measured",
    }
    sqrt = cells["<b>|k", "sqrt"]
    assert (sqrt["max_ulp"], sqrt["misrounded"], sqrt["mode"]) == (3, 1, "exhaustive")
    assert json.loads((tmp_path / sqrt["result"]).read_text())["worst"][0]["args"] == ["0x3e40"]

    out = tmp_path / "reports/survey"
    rows = list(csv.DictReader((out / "survey.csv").read_text().splitlines()))
    assert [row["status"] for row in rows] == [cell["status"] for cell in cells.values()]
    markdown = (out / "survey.md").read_text()
    assert r"| Function | &lt;b>\|k | numpy |" in markdown
    assert "| sqrt | [3](b-k-sqrt-f16/report.html)<br><sub>at 1.5625</sub> | **[0.49" in markdown
    assert 'id="worst-table"' in (out / "b-k-sqrt-f16/report.html").read_text()


@pytest.mark.slow
def test_resume_keeps_only_cells_of_the_same_code_and_the_gate_holds_them(ulpcheck, tmp_path):
    def survey(steps, *flags):
        (tmp_path / "k.py").write_text(KERNELS.format(steps=steps))
        done = ulpcheck("survey", "k.py", "numpy", *SMALL, "--function=sqrt", "--no-report", *flags)
        assert done.returncode == 0, done.stderr
        return " ".join(done.stdout.split())

    assert "sqrt 2 0.49" in survey(2, "--write-gate", "ci/gate.toml")
    assert ulpcheck("gate", "ci/gate.toml", "--no-report").returncode == 0
    assert "sqrt 5 0.49" in (shown := survey(5, "--resume")) and "1 kept from before" in shown
    done = ulpcheck("gate", "ci/gate.toml", "--no-report")
    assert done.returncode == 1 and "max ULP rose from 2 to 5" in done.stdout

    (tmp_path / "mine.toml").write_text("# mine")
    done = ulpcheck("survey", "numpy", *SMALL, "--write-gate", "mine.toml")
    assert (done.returncode, (tmp_path / "mine.toml").read_text()) == (2, "# mine")


@pytest.mark.slow
def test_an_interrupted_survey_is_not_compared_as_the_earlier_one(ulpcheck, tmp_path):
    flags = "survey", "k.py", *SMALL, "--function=sqrt", "--no-report", "--out=new"
    (tmp_path / "k.py").write_text(KERNELS.format(steps=0))
    assert ulpcheck(*flags).returncode == 0
    shutil.copytree(tmp_path / "new", tmp_path / "old")
    (tmp_path / "k.py").write_text("import time\ndef sqrt(x): open('begun', 'w'); time.sleep(99)")
    with subprocess.Popen(
        [sys.executable, "-m", "ulpcheck", *map(str, flags)], cwd=tmp_path
    ) as run:
        while not (tmp_path / "begun").exists() and run.poll() is None:
            time.sleep(0.05)
        run.kill()
    done = ulpcheck("compare", "old", "new")
    assert done.returncode == 2 and "is unfinished" in done.stderr


@pytest.mark.slow
def test_resume_measures_again_what_gives_other_bits(ulpcheck, tmp_path, monkeypatch):
    (tmp_path / "k.py").write_text(KERNELS.format(steps="int(os.environ['STEPS'])"))
    for steps in (2, 5):
        monkeypatch.setenv("STEPS", str(steps))
        done = ulpcheck("survey", "k.py", *SMALL, "--function=sqrt", "--no-report", "--resume")
        assert f"sqrt {steps} " in " ".join(done.stdout.split())


@pytest.mark.slow
def test_a_routine_that_cannot_be_built_or_stops_midway_is_not_absent(ulpcheck, tmp_path):
    (tmp_path / "f.c").write_text(
        'float sqrtf(float x) { _Static_assert(0, "not implemented for"); }'
    )
    (tmp_path / "k.py").write_text(
        "def sqrt(x):\n    if (x > 1).any(): raise NotImplementedError\n    return x"
    )
    flags = ("--format", "f32", "--range", "1:1.00001", "--jobs", 1, "--function=sqrt")
    done = ulpcheck("survey", "f.c", "k.py", *flags, "--json", "--no-report")
    assert [cell["status"] for cell in cells_of(done).values()] == ["failed", "failed"]

    done = ulpcheck("survey", "libm", "numpy", *flags, "--runner", "qemu-none")
    assert done.returncode == 2 and "install qemu-user" in done.stderr


@pytest.mark.parametrize(
    "flags",
    [
        {"target": "exec:sh -c 'cat|./Local'"},
        {"target": "libm:expf", "runner": "./Local"},
        {"target": "libm:expf", "cflags": "-ILocal"},
        {"target": "a.rs:expf", "cflags": "--extern mine=Local"},
    ],
)
def test_a_gate_elsewhere_may_not_name_what_is_found_from_here(tmp_path, monkeypatch, flags):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "Local").touch()
    cells = [Cell("source", "exp", "f32", Flags(**flags))]
    check_portable(cells, tmp_path / "gate.toml")
    with pytest.raises(UsageError, match="Local is found from this folder"):
        check_portable(cells, tmp_path / "ci/gate.toml")


@pytest.mark.parametrize("source", ["libm", "./built.so"])
def test_compiler_flags_pass_by_a_library_that_is_already_built(tmp_path, monkeypatch, source):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "f.c").write_text('_Static_assert(ONE, ""); float fabsf(float x) { return x; }')
    subprocess.run(["cc", "-shared", "-DONE=1", "f.c", "-o", "built.so"], check=True)
    options = {"function": "fabs", "format": "f32", "range": "1:1.001", "jobs": 1}
    frame = package.survey(source, "f.c", cc="cc", cflags="-DONE=1", **options)
    assert list(frame.status) == ["measured", "measured"]


def test_a_source_with_nothing_recognised_says_what_was_seen(ulpcheck, tmp_path):
    (tmp_path / "f.c").write_text("#include <stdlib.h>\nfloat wobble(float x) { return x; }")
    done = ulpcheck("survey", "f.c")
    assert done.returncode == 2 and "it has wobble." in done.stderr
    assert not (tmp_path / "reports").exists()


def test_the_frame_has_a_row_for_each_cell():
    import numpy as np

    options = {"format": np.float16, "range": (1, 1.01), "jobs": 1}
    frame = package.survey(np, function=["sqrt", "erf"], **options)
    assert list(frame.function) == ["erf", "sqrt"] and list(frame.status) == ["absent", "measured"]
    assert frame["count"][1] == 11 and 0.4 < frame.max_ulp[1] < 0.5


def recognised(source):
    found = offers(Request(target=f"{source}:"))
    return {
        o.target.removeprefix(f"{source}:"): (o.function, *o.formats) for o in found if o.function
    }


def test_a_librarys_names_are_read_only_where_they_fix_the_types(tmp_path):
    (tmp_path / "l.c").write_text("""
        float sinf(float x) { return x; }
        float sinf32(float x) __attribute__((alias("sinf")));
        double cos(double x) { return x + 1; }
        long double cosl(long double x) { return x; }
        void _ZGVbN4v_expf(void) {}
        float Sleef_logf_u35(float x) { return x + 2; }
        float sigmoid(float x) { return x + 3; }
        long div(int a, int b) { return a / b; }
        float tanf = 1;
    """)
    subprocess.run(["cc", "-w", "-shared", "-fPIC", "l.c", "-o", "l.so"], cwd=tmp_path, check=True)
    assert recognised(tmp_path / "l.so") == {
        "sinf": ("sin", "f32"),
        "cos": ("cos", "f64"),
        "cosl": ("cos", LONG_DOUBLE.name),
        "_ZGVbN4v_expf": ("exp", "f32"),
        "Sleef_logf_u35": ("log", "f32"),
    }


def test_source_offers_what_it_defines_and_not_what_it_includes(tmp_path):
    (tmp_path / "s.cpp").write_text("""
        #include <cmath>
        #define MAKE(name) float name(float x) { return x; }
        namespace k { MAKE(expf) template <class T> T sigmoid(T x) { if (x) { } return x; } }
    """)
    expected = {"k::expf": ("exp", "f32"), "k::sigmoid": ("sigmoid", "f32", "f64")}
    assert recognised(tmp_path / "s.cpp") == expected


def test_only_definitions_at_file_scope_are_found():
    text = """
        float declared(float); // float commented(float x) {
        struct S { float member(float x) { return x; } };
        const char *text = "float quoted() {";
        extern "C" { __attribute__((target("avx2"))) static float a(float x) noexcept { b(x); } }
    """
    assert defined_functions(text) == ["a"]


def test_labels():
    found = labelled(["libm:", "new=b/m.so", "a/k.c", "b/k.c", "c/l.so"])
    assert found == {
        "libm": "libm",
        "new": "b/m.so",
        "a/k.c": "a/k.c",
        "b/k.c": "b/k.c",
        "l.so": "c/l.so",
    }
    with pytest.raises(UsageError, match="two sources are labelled libm"):
        labelled(["libm", "libm=x.so"])
