"""What release f945216 stored opens whole. It made the fixtures; never make them again."""

import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from ulpcheck.cli import main
from ulpcheck.report.reading import read_result

RELEASED = Path(__file__).parent / "fixtures/released"
RESULTS = ("exhaustive", "sampled", "listed", "search", "two-arguments", "crashed")


def kept(old, new):
    """`new`, without the keys that later releases added."""
    if isinstance(old, dict):
        return {key: kept(old[key], new[key]) for key in old}
    if isinstance(old, list):
        return [kept(*pair) for pair in zip(old, new, strict=True)]
    return new


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_opens_whole(name):
    path = RELEASED / f"results/{name}.json"
    stored = json.loads(path.read_bytes())
    assert kept(stored, json.loads(read_result(path).to_json())) == stored


@pytest.mark.slow
def test_results_are_reported_and_compared(tmp_path):
    paths = [str(RELEASED / f"results/{name}.json") for name in RESULTS]
    done = CliRunner().invoke(main, ["report", *paths, "--out", str(tmp_path / "site")])
    assert done.exit_code == 0, done.output
    assert len(list(tmp_path.glob("site/*/report.html"))) == len(RESULTS)
    assert "3.5" in (tmp_path / "site/exhaustive/mismatches.csv").read_text()
    done = CliRunner().invoke(main, ["compare", paths[0], paths[5], "--out", str(tmp_path / "c")])
    assert done.exit_code == 0 and "lib.c:root" in done.stdout, done.output


@pytest.mark.slow
def test_a_baseline_still_holds(ulpcheck, tmp_path):
    shutil.copytree(RELEASED / "gate", tmp_path, dirs_exist_ok=True)
    done = ulpcheck("gate", "gate.toml", "--no-report", "--json")
    assert done.returncode == 0, done.stderr
    counts = [check["result"]["count"] for check in json.loads(done.stdout)["checks"]]
    assert counts == [4752, 4100, 2865, 1_001_869, 513, 43, 419, 839, 20_000]

    source = tmp_path / "lib.c"
    source.write_text(source.read_text().replace("x == 3.5f", "x >= 3.5f"))
    done = ulpcheck("gate", "gate.toml", "--no-report", "--only", "root-2")
    assert done.returncode == 1 and "nan mismatches rose from 1 to 420" in done.stdout
