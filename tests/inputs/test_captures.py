"""`ulpcheck inputs`, and the results that come back from a device."""

import json
import pickle
import shlex
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from ulpcheck.cli.inputs import command
from ulpcheck.errors import UsageError
from ulpcheck.targets import Request, resolve


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(flags):
    """Run `ulpcheck inputs`, and give the arguments of the command that it prints."""
    done = CliRunner().invoke(command, shlex.split(flags), catch_exceptions=False)
    assert (done.exit_code, done.stdout) == (0, "")
    return shlex.split(done.stderr.splitlines()[-1])[1:]


def ulpcheck(*args):
    main = "import sys; from ulpcheck.cli import main; sys.exit(main())"
    return subprocess.run([sys.executable, "-c", main, *args], capture_output=True, text=True)


def test_each_kind_of_file_holds_the_same_inputs():
    for suffix in ("bin", "npy", "csv"):
        judge = write(f"pow --format f32 --samples 1e2 --seed 3 -o 'my in.{suffix}'")
        assert judge[-2:] == ["--inputs", f"my in.{suffix}"]
    array = np.load("my in.npy")
    text = np.loadtxt("my in.csv", "u4", delimiter=",", skiprows=1, converters=lambda x: int(x, 16))
    assert (array.dtype, array.shape[1]) == (np.float32, 2)
    assert array.tobytes() == np.fromfile("my in.bin", "u1").tobytes() == text.tobytes()


def test_mixed_arguments_are_a_structured_array():
    write("ldexp --format f32 --exhaustive --range 1.5 --range -1:1 -o in.npy")
    assert np.load("in.npy").tolist() == [(1.5, 0), (1.5, 1), (1.5, -1)]


@pytest.mark.parametrize(
    ("out", "message"),
    [("in.txt", "end it in"), ("in.csv", "limit for text")],
)
def test_a_refused_file_leaves_nothing_behind(tmp_path, out, message):
    with pytest.raises(UsageError, match=message):
        write(f"exp --format f32 --exhaustive -o {out}")
    assert not list(tmp_path.iterdir())


def test_a_file_that_cannot_be_written_is_refused(tmp_path):
    (tmp_path / "taken").write_text("mine")
    with pytest.raises(UsageError, match="taken"):
        write("exp --format f32 --samples 10 -o taken/in.bin")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_capture_answers_by_index():
    np.array([(0.5, 1), (0.75, -2), (1, 3)], "<f4,<i4").tofile("out.bin")
    request = Request(target="out.bin", function="frexp", format="f32")
    target = pickle.loads(pickle.dumps(resolve(request)))
    fractions, exponents = results = np.zeros((2, 2), np.uint32)
    target.load()(1, [], results)
    assert target.captured == 3
    assert (fractions.view("f4").tolist(), exponents.view("i4").tolist()) == ([0.75, 1], [-2, 3])
    with pytest.raises(UsageError, match="holds 3 results"):
        target.load()(2, [], results)
    np.zeros(6, "u4").tofile("out.bin")
    assert resolve(request).identity != target.identity


def test_a_capture_needs_its_function_and_format():
    with pytest.raises(UsageError, match=r"--function.*--format"):
        resolve(Request(target="out.bin"))


def test_one_wrong_bit_in_a_capture_is_found_and_a_wrong_length_refused():
    judge = write("sqrt --format f16 --exhaustive --range -0:inf -o in.bin")
    inputs = np.fromfile("in.bin", "<f2")
    results = np.sqrt(inputs).view("<u2")
    results[12345] ^= 4
    results.tofile("results.bin")
    done = ulpcheck(*judge, "--correctly-rounded", "--json", "--no-report")
    assert done.returncode == 1, done.stderr
    result = json.loads(done.stdout)
    assert (result["count"], result["misrounded"]) == (len(inputs), 1)
    assert result["worst"][0]["args"] == [f"{12345:#06x}"]

    results[1:].tofile("results.bin")
    done = ulpcheck(*judge)
    assert done.returncode == 2
    assert f"{len(inputs):,}" in done.stderr


@pytest.mark.parametrize("rows, code", [("1,1\n4,2\nnan,nan", 0), ("4,2\n1,1\nnan,nan", 2)])
def test_a_captures_own_arguments_must_be_the_inputs(tmp_path, rows, code):
    (tmp_path / "in.txt").write_text("1\n4\n-nan")
    (tmp_path / "out.csv").write_text(f"arg1,got\n{rows}")
    flags = "--function sqrt --format f32 --inputs in.txt --max-ulp 0 --no-report"
    done = ulpcheck("run", "out.csv", *flags.split())
    assert done.returncode == code
    assert ("row 1 of out.csv is for the argument 4" in done.stderr) == bool(code)
