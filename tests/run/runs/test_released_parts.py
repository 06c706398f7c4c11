"""Shards and checkpoints that commit f945216 wrote still merge and resume. Never remake them."""

import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from ulpcheck.cli import main

PARTS = Path(__file__).parents[2] / "fixtures" / "released" / "parts"
CUBE = "routines.py:cube --function definitions.py:cube --format f32"
COMMANDS = {
    "cube": f"{CUBE} --range 1.5:0x1.8001fep+0 --exhaustive --max-ulp 2",
    "modf": "modff --range 1:4 --samples 200 --seed 3",
    "sqrt": "numpy:sqrt --format f16 --range 1:1.25 --exhaustive --correctly-rounded "
    "--check monotonic",
}
# Count, max_ulp, misrounded and digest, as that commit's own `merge` gave them.
FIGURES = {
    "cube": (256, pytest.approx(1.1249932944765746), 96, "88399d0f41fbcc87"),
    "modf": (226, 0.0, 0, "542cd36fb4072f89"),
    "sqrt": (257, pytest.approx(0.49987798925578986), 0, "183aa6151a285325"),
}


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(PARTS, tmp_path / "parts"))

    def run(words, exit_code=0):
        done = CliRunner().invoke(main, [*words.split(), "--json", "--no-report"])
        assert done.exit_code == exit_code, done.stderr
        return json.loads(done.stdout or "{}"), done.stderr

    return run


def headline(result):
    assert result["complete"]
    return tuple(result[key] for key in ("count", "max_ulp", "misrounded", "digest"))


@pytest.mark.parametrize("name", COMMANDS)
def test_shards_merge(command, name):
    merged, _ = command(f"merge shards/{name}")
    assert headline(merged) == FIGURES[name]
    assert merged["max_abs_error"] is merged["mean_ulp"] is None  # They did not record these.


def test_shards_of_two_processors_give_their_figures_but_no_pass(command):
    file = Path("shards/cube/shard-1-of-2/result.json")
    shard = json.loads(file.read_text())
    shard["machine"]["cpu"] = "Another"
    file.write_text(json.dumps(shard))
    merged, said = command("merge shards/cube", exit_code=3)
    assert (merged["count"], merged["digest"]) == FIGURES["cube"][::3]
    assert not (merged["complete"] or merged["gate"]["passed"])
    assert "different processors (Another and " in said


@pytest.mark.parametrize("name", ["cube", "sqrt"])
def test_checkpoints_resume(command, name):
    resumed, said = command(f"run {COMMANDS[name]} --resume --out checkpoints/{name}")
    assert "resuming after 64 inputs" in said
    assert headline(resumed) == FIGURES[name]
    assert not [*Path("checkpoints", name).glob("checkpoint-*")]


def test_a_sample_that_is_now_drawn_otherwise_is_not_blended(command):
    resumed, _ = command(f"run {COMMANDS['modf']} --resume --out checkpoints/modf")
    assert headline(resumed) == headline(command(f"run {COMMANDS['modf']}")[0])


def test_a_checkpoint_of_another_routine_is_refused(command):
    Path("routines.py").write_text("def cube(x): return x * x * x * 1.000001")
    _, said = command(f"run {COMMANDS['cube']} --resume --out checkpoints/cube", exit_code=2)
    assert "the routine's results changed" in said
