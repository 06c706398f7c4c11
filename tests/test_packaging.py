"""A built wheel, installed away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def files_under(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder) for path in found if "__pycache__" not in path.parts}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site with spaces")
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    shutil.copytree(ROOT / "ulpcheck", source / "ulpcheck")
    # pip builds the wheel, then installs it.
    offline = ("--no-deps", "--no-index", "--no-build-isolation", "--no-compile")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", *offline]
    subprocess.run([*pip, "--target", site, source], check=True)
    return site


def test_the_wheel_holds_every_file_and_only_the_package(installed):
    assert files_under(installed / "ulpcheck") == files_under(ROOT / "ulpcheck")
    tops = {path.name for path in installed.iterdir() if path.suffix != ".dist-info"}
    assert tops == {"bin", "ulpcheck"}


@pytest.mark.slow
def test_it_runs_elsewhere_and_falls_to_numba_without_a_compiler(installed, tmp_path):
    bare = {key: value for key, value in os.environ.items() if key != "CC"}
    bare |= {"PATH": str(installed / "bin"), "PYTHONPATH": str(installed)}

    def run(*command):
        return subprocess.run(command, cwd=tmp_path, env=bare, capture_output=True, text=True)

    home = run(sys.executable, "-c", "import ulpcheck; print(ulpcheck.__file__)").stdout
    assert Path(home.strip()).is_relative_to(installed)

    flags = ("--range", "1:2", "--samples", "2000", "--profile", "opencl", "--jobs", "1", "--json")
    done = run("ulpcheck", "run", "sqrtf", *flags)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert (result["backend"], result["misrounded"]) == ("numba", 0)
    assert "PASSED" in (tmp_path / "reports/sqrtf/report.html").read_text(encoding="utf-8")

    done = run("ulpcheck", "run", "sqrtf", "--backend", "c")
    assert done.returncode == 2
    assert "needs a C compiler" in done.stderr


def test_a_source_whose_package_is_missing_is_no_unknown_topic(tmp_path):
    (tmp_path / "pyopencl.py").write_text("raise ImportError('absent')\n")
    command = [sys.executable, "-m", "ulpcheck", "list", "opencl"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2
    assert done.stderr == "ulpcheck: opencl: targets need pyopencl (absent); pip install pyopencl\n"
