"""A file that is too large to hold, or is no UTF-8 text, is refused by name and at once."""

import os
import tracemalloc
from pathlib import Path

import pytest
from click.testing import CliRunner

from ulpcheck.cli import main
from ulpcheck.errors import UsageError
from ulpcheck.formats import F32
from ulpcheck.gate.file import read_gate_file
from ulpcheck.inputs.listed import read_rows
from ulpcheck.report.survey import earlier_cells
from ulpcheck.whole_files import MAX_LIBRARY_BYTES, MAX_TEXT_BYTES, read_text

EXP = "--function exp --format f32 --samples 10 --jobs 1"
CHECK = '[[check]]\ntarget = "libm:fabsf"\nmax_ulp = 1\n'
TEXTS = [
    ("big.toml", "gate big.toml"),
    ("g.baseline.json", "gate g.toml"),
    ("r.json", "report r.json"),
    ("r.json", "merge r.json"),
    (".ulpcheck-files.json", f"run libm:expf {EXP} --out ."),
    ("checkpoint-0123456789ab.json", f"run libm:expf {EXP} --out . --resume"),
    ("r.py", f"run r.py:f {EXP}"),
    ("d.py", "explain libm:expf 1 --format f32 --function d.py:f"),
]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("g.toml").write_text(CHECK)


def refusal(line):
    done = CliRunner().invoke(main, line.split())
    assert done.exit_code == 2, done.output
    return done.output


def sparse(name, size, opening=b""):
    Path(name).write_bytes(opening)
    os.truncate(name, size)
    return Path(name)


@pytest.mark.parametrize(("name", "line"), TEXTS)
def test_text_past_the_limit_is_refused(name, line):
    sparse(name, MAX_TEXT_BYTES + 1)
    assert f"{name} has over {4 if name == 'big.toml' else 128} MiB" in refusal(line)


@pytest.mark.parametrize(("name", "line"), [*TEXTS, ("r.c", f"run r.c:f {EXP}")])
def test_utf_16_is_named_as_the_cause(name, line):
    Path(name).write_text("x = 1\n", encoding="utf-16")
    message = refusal(line)
    assert name in message and "save it as UTF-8" in message


@pytest.mark.parametrize("name", ["big.so", "big.a"])
def test_a_library_past_the_limit_is_refused(name):
    sparse(name, MAX_LIBRARY_BYTES + 1)
    assert f"{name} has over 4,096 MiB" in refusal(f"run {name}:f {EXP}")


def test_a_surveys_table_past_the_limit_is_refused():
    sparse("survey.csv", MAX_TEXT_BYTES + 1)
    with pytest.raises(UsageError, match="has over 128 MiB"):
        earlier_cells(Path())


def test_the_limit_is_inclusive_and_holds_for_a_pipe():
    Path("a").write_bytes(b"\xef\xbb\xbfa\r\nb")
    assert read_text(Path("a"), "", most=7) == "a\nb"
    reading, writing = os.pipe()
    with os.fdopen(reading), os.fdopen(writing, "wb", buffering=0) as endless:
        endless.write(b"a" * 100)
        for path in Path("a"), Path(f"/dev/fd/{reading}"):
            with pytest.raises(UsageError, match="has over"):
                read_text(path, "", most=6)


def test_an_npy_header_is_not_read_to_the_length_that_it_claims():
    path = sparse("a.npy", 1 << 26, b"\x93NUMPY\x02\x00" + (1 << 25).to_bytes(4, "little"))
    tracemalloc.start()
    try:
        with pytest.raises(UsageError, match="NumPy cannot read"):
            read_rows(path, [F32], "argument")
        assert tracemalloc.get_traced_memory()[1] < 1 << 22
    finally:
        tracemalloc.stop()


def test_lists_and_regions_count_towards_the_limit_on_checks(monkeypatch):
    region = '[[check.region]]\nrange = ["1:2"]\n'
    Path("g.toml").write_text(f'{CHECK}format = ["f16", "f32"]\n{region * 2}{CHECK}')
    monkeypatch.setattr("ulpcheck.gate.file.MAX_CHECKS", 7)
    assert len(read_gate_file(Path("g.toml")).entries) == 7
    monkeypatch.setattr("ulpcheck.gate.file.MAX_CHECKS", 6)
    with pytest.raises(UsageError, match="over 6 checks"):
        read_gate_file(Path("g.toml"))
