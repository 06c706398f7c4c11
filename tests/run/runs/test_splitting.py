"""Workers, shards and interruptions change no figure of a run."""

import errno
import json
import os
import signal

import msgspec
import pytest
from click.testing import CliRunner

from ulpcheck.cli import main
from ulpcheck.errors import RunError, UsageError
from ulpcheck.options import Limits
from ulpcheck.result import load_result
from ulpcheck.run import checkpoint, pool
from ulpcheck.run.merging import merge
from ulpcheck.run.progress import Progress

SWEPT = {"range": ("1:2",), "exhaustive": True, "limits": Limits(max_ulp="0.5")}
RUNS = {
    "exhaustive": ("libm:expf", SWEPT),
    "sampled": ("libm:expf", {"range": ("1:2",), "samples": 100_000, "seed": 3}),
    "two results": ("libm:sincosf", {"range": ("1:2",), "samples": 300}),
    "two arguments": ("libm:hypotf", {"samples": 200, "range": ("1:2", "1:2")}),
}
FEW = {"range": ("1:2",), "samples": 300}


@pytest.fixture
def shards(sweep, tmp_path):
    """Runs some shards, and reads each back from its file."""

    def run(target, numbers, **flags):
        for index, total in numbers:
            path = tmp_path / f"shard-{index}-of-{total}" / "result.json"
            sweep(target, shard=(index, total), **flags).save(path)
            yield str(path), load_result(path)

    return lambda *args, **flags: list(run(*args, **flags))


@pytest.mark.slow
@pytest.mark.parametrize("target, flags", RUNS.values(), ids=RUNS)
def test_merged_shards_equal_the_single_run(sweep, shards, figures, listener, target, flags):
    whole = sweep(target, **flags)
    parts = shards(target, [(4, 4), (1, 2), (3, 4)], **flags)
    assert not any(part.complete for _, part in parts)
    assert whole.close_ups
    assert figures(merge(parts, listener)) == figures(whole)
    assert not listener.warnings


def test_any_count_of_workers_gives_the_same_result(sweep, figures, monkeypatch):
    monkeypatch.setattr(pool, "SOLO_SECONDS", 0)
    assert figures(sweep("libm:expf", jobs=3, **SWEPT)) == figures(sweep("libm:expf", **SWEPT))


def test_merge_command_gates_the_whole_and_not_a_gap(shards, tmp_path):
    def merged(*paths):
        args = ["merge", *map(str, paths), "--json", "--no-report", "--out", str(tmp_path)]
        done = CliRunner().invoke(main, args)
        return done.exit_code, json.loads(done.stdout), done.stderr

    # More shards than blocks, so one is empty.
    parts = shards("libm:expf", [(i, 6) for i in range(1, 7)], **FEW, limits=Limits(max_ulp="1"))
    code, result, _ = merged(tmp_path)
    assert (code, result["complete"], result["gate"]["passed"]) == (0, True, True)
    code, result, said = merged(*(path for path, _ in parts[:-1]))
    assert (code, result["complete"], result["gate"]["passed"]) == (3, False, False)
    assert "add 6/6" in said


def test_merge_refuses_what_does_not_fit(sweep, shards, listener, tmp_path):
    source, listed = tmp_path / "f.py", tmp_path / "inputs.txt"
    source.write_text("from numpy import exp")
    listed.write_text("\n".join(map(str, range(200))))
    target, flags = f"{source}:exp", {"format": "f32", "inputs": str(listed)}
    first, second = shards(target, [(1, 2), (2, 2)], **flags)

    def refused(words, other):
        with pytest.raises(UsageError, match=words):
            merge([first, *other], listener)

    refused("overlap", [first])
    refused("overlap", shards(target, [(2, 3)], **flags))
    refused("not a shard", [("whole", sweep(target, **flags))])
    refused("--ftz", shards(target, [(2, 2)], **flags, ftz=True))
    refused("--max-ulp", shards(target, [(2, 2)], **flags, limits=Limits(max_ulp="1")))
    for change, words in (({"blocks": [(2, 3)]}, "damaged"), ({"version": 99}, "format 99")):
        edited = msgspec.structs.replace(second[1].slice, **change)
        refused(words, [("edited", msgspec.structs.replace(second[1], slice=edited))])
    listed.write_text("\n".join(map(str, range(1, 201))))
    refused("the inputs", shards(target, [(2, 2)], **flags))
    source.write_text("from numpy import exp2\ndef exp(x): return exp2(x)")
    refused("the routine", shards(target, [(2, 2)], **flags))
    source.unlink()
    assert merge([first, second], listener).complete


class CtrlC(Progress):
    """Interrupts this process as soon as some inputs have been swept."""

    sweeping = False

    def stage(self, label, total):
        self.sweeping = label == "Sweeping"

    def advance(self, units):
        if self.sweeping:
            self.sweeping = False
            signal.raise_signal(signal.SIGINT)


def test_resume_after_ctrl_c_equals_the_unbroken_run(sweep, figures, listener, tmp_path):
    whole = sweep("libm:expf", **SWEPT)
    broken = sweep("libm:expf", **SWEPT, folder=tmp_path, progress=CtrlC())
    assert broken.failure.kind == "interrupt"
    assert 0 < broken.count < whole.count
    resumed = sweep("libm:expf", **SWEPT, folder=tmp_path, resume=True, progress=listener)
    assert figures(resumed) == figures(whole)
    assert listener.swept == whole.count - broken.count
    checkpoint.discard(tmp_path, resumed)
    assert not [*tmp_path.iterdir()]


def test_resume_after_kill_equals_the_unbroken_run(
    sweep, launch, figures, until, tmp_path, monkeypatch
):
    # The first call outlasts a checkpoint's interval; the second waits to be killed.
    (tmp_path / "f.py").write_text(
        "import os, time, numpy\n"
        "def exp(x):\n"
        "    if 'SLOW' in os.environ:\n"
        f"        time.sleep({checkpoint.INTERVAL_SECONDS} if x[0] == 1.5 else 20)\n"
        "    return numpy.exp(x)\n"
    )
    monkeypatch.setenv("SLOW", "")
    target, flags = f"{tmp_path / 'f.py'}:exp", {"format": "f32", "range": ("1.5:1.5001",)}
    command = launch(target, "--format=f32", "--range=1.5:1.5001", "--jobs=1", "--out=out")
    until(lambda: any(tmp_path.glob("out/checkpoint-*.json")))
    command.kill()
    command.wait()
    monkeypatch.delenv("SLOW")
    resumed = sweep(target, **flags, folder=tmp_path / "out", resume=True)
    assert figures(resumed) == figures(sweep(target, **flags))


def test_resume_refuses_a_change(sweep, tmp_path):
    source = tmp_path / "f.py"
    source.write_text("from numpy import exp")
    target, flags = f"{source}:exp", {**FEW, "format": "f32", "folder": tmp_path}
    sweep(target, **flags, progress=CtrlC())
    with pytest.raises(UsageError, match=r"--seed \(0 against 1\) changed"):
        sweep(target, **flags, seed=1, resume=True)
    source.write_text("from numpy import exp2\ndef exp(x): return exp2(x)")
    with pytest.raises(UsageError, match="the routine's files changed"):
        sweep(target, **flags, resume=True)
    (saved,) = tmp_path.glob("checkpoint-*.json")
    saved.write_bytes(saved.read_bytes()[:-40])
    with pytest.raises(UsageError, match="damaged"):
        sweep(target, **flags, resume=True)


def test_full_disk_leaves_earlier_files_whole(sweep, listener, monkeypatch, tmp_path):
    def full(file):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    sweep("libm:expf", **FEW, folder=tmp_path, progress=CtrlC()).save(tmp_path / "result.json")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    monkeypatch.setattr(os, "fsync", full)
    monkeypatch.setattr(checkpoint, "INTERVAL_SECONDS", 0)
    result = sweep("libm:expf", **FEW, folder=tmp_path, resume=True, progress=listener)
    assert result.complete
    assert sum("No space left" in warning for warning in listener.warnings) == 1
    with pytest.raises(RunError, match="No space left"):
        result.save(tmp_path / "result.json")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
