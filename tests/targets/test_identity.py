"""A routine's identity follows all that it loads, and nothing else."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from ulpcheck.identity import recording

SIN = {"function": "sin", "format": "f32"}
EXTENSION = """#include <Python.h>
float core(float);
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "extension"};
PyObject *PyInit_extension(void) { core(0); return PyModule_Create(&module); }
"""


def identity_in_a_new_process(target):
    script = (
        "from ulpcheck.targets import Request, resolve\n"
        f"print(resolve(Request(target={target!r}, **{SIN})).identity)"
    )
    return subprocess.check_output([sys.executable, "-c", script])


@pytest.mark.parametrize(
    "line",
    ["open('ta' + 'ble.txt').read()", "np.loadtxt('ta' + 'ble.txt')", "MODEL = 'table.txt'"],
)
def test_a_data_file_counts(load, write, line):
    write("a.py", f"import numpy as np\n{line}\ndef f(x): return x")
    found = []
    for value in "112":
        write("table.txt", value)
        found.append(load("a.py:f", **SIN).target.identity)
    assert found[0] == found[1] != found[2]


def test_a_file_that_c_names_counts(load, write):
    write("a.c", '#include <stdio.h>\nfloat f(float x) { return x ? x : !fopen("t.bin", "r"); }')
    found = {write("t.bin", value) and load("a.c:f", **SIN).target.identity for value in "112"}
    assert len(found) == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    "line", ["import ctypes; ctypes.CDLL('./ext' + 'ension.so')", "import extension"]
)
def test_a_library_counts_with_all_that_it_links_to(write, build_library, line):
    write("a.py", f"{line}\ndef f(x): return x")
    flags = ("-L.", "-lcore", "-Wl,-rpath,$ORIGIN", f"-I{sysconfig.get_path('include')}")
    found = []
    for value in "12":
        build_library("libcore.so", f"float core(float x) {{ return {value}; }}")
        build_library("extension.so", EXTENSION, *flags)
        found.append(identity_in_a_new_process("a.py:f"))
    assert found[0] != found[1]


def test_the_folder_and_earlier_imports_do_not_count(load, write, monkeypatch):
    for folder in ("one", "two"):
        write(f"{folder}/a.py", "import numpy.random\nopen('t.txt').read()\ndef f(x): return x")
        write(f"{folder}/t.txt", "1")
    monkeypatch.chdir("one")
    here = load("a.py:f", **SIN).target.identity
    monkeypatch.chdir("../two")
    assert identity_in_a_new_process("a.py:f").decode().strip() == here


def test_a_file_that_the_code_writes_does_not_count(write):
    write("read.txt", "1")
    with recording() as loaded:
        Path("log.txt").write_text(Path("read.txt").read_text())
        Path("log.txt").read_text()
    assert loaded.files == {Path("read.txt").resolve()}


def test_each_library_that_a_routine_imports_is_recorded(load, write):
    import scipy

    write("a.py", "def f(x):\n    from scipy import special\n    return special.erf(x)")
    assert load("a.py:f", **SIN).target.libraries["scipy"] == scipy.__version__
