"""Parts of a run from two builds are never blended, even where no file tells them apart."""

import signal

import msgspec
import pytest

from ulpcheck.errors import UsageError
from ulpcheck.run import checkpoint, identity
from ulpcheck.run.merging import merge
from ulpcheck.run.progress import Progress

FLAGS = {"function": "sqrt", "format": "f16", "range": ("1:1.25",), "exhaustive": True}
BY_VARIABLE = """
import os, numpy
def f(x):
    return numpy.sqrt(x) + numpy.float16(os.environ["BIAS"])
"""
# It reads its table on the first call, and the table has no bearing on these inputs.
BY_LATE_FILE = """
import os, numpy
def f(x):
    with open(os.environ["TABLE"]) as table:
        return numpy.sqrt(x) + (x > 2) * numpy.float16(table.read())
"""


@pytest.fixture
def target(tmp_path, monkeypatch):
    monkeypatch.setenv("BIAS", "0")
    (tmp_path / "f.py").write_text(BY_VARIABLE)
    return tmp_path / "f.py:f"


class StopsAtOnce(Progress):
    def advance(self, units):
        signal.raise_signal(signal.SIGINT)


def test_merge_refuses_other_bits(sweep, target, listener, monkeypatch):
    first = sweep(target, shard=(1, 2), **FLAGS)
    monkeypatch.setenv("BIAS", "1")
    second = sweep(target, shard=(2, 2), **FLAGS)
    with pytest.raises(UsageError, match="routine's results on a sample"):
        merge([("first", first), ("second", second)], listener)


def test_merge_refuses_another_file_that_a_call_reads(sweep, listener, tmp_path, monkeypatch):
    (tmp_path / "f.py").write_text(BY_LATE_FILE)
    monkeypatch.setenv("TABLE", str(tmp_path / "table"))
    shards = []
    for index, text in ((1, "0"), (2, "0"), (2, "1")):
        (tmp_path / "table").write_text(text)
        shards.append(("shard", sweep(tmp_path / "f.py:f", shard=(index, 2), **FLAGS)))
    assert merge(shards[:2], listener).complete
    with pytest.raises(UsageError, match="not shards of one run"):
        merge(shards[::2], listener)


@pytest.mark.parametrize("probed, is_complete", [(1, False), (257, True)])
def test_shards_of_two_processors_are_whole_only_if_probed_whole(
    sweep, target, listener, monkeypatch, probed, is_complete
):
    monkeypatch.setattr(identity, "PROBE_INPUTS", probed)
    first, second = (sweep(target, shard=(index, 2), **FLAGS) for index in (1, 2))
    assert merge([("first", first), ("second", second)], listener).complete
    monkeypatch.setattr(identity, "processor", lambda: "x86_64\nflags: sse2")
    merged = merge([("first", first), ("second", sweep(target, shard=(2, 2), **FLAGS))], listener)
    assert (merged.count, merged.complete) == (257, is_complete)
    assert is_complete or "one kind of machine" in merged.failure.message


def test_a_checkpoint_of_another_processor_is_run_again(sweep, target, tmp_path, monkeypatch):
    monkeypatch.setattr(identity, "PROBE_INPUTS", 1)
    monkeypatch.setattr(identity, "probe", lambda job: "it misses the difference")
    flags = {**FLAGS, "folder": tmp_path, "shard": (1, 1)}
    save_as_checkpoint(sweep(target, **flags), tmp_path)
    monkeypatch.setattr(identity, "processor", lambda: "x86_64\nflags: sse2")
    assert sweep(target, **flags, resume=True).complete
    monkeypatch.setenv("BIAS", "1")
    with pytest.raises(UsageError, match="the routine's results changed"):
        sweep(target, **flags, resume=True)


def save_as_checkpoint(whole, folder):
    """The last checkpoint of a finished shard, with the probe that the shard has."""
    saver = checkpoint.Checkpoint(folder, whole.flags, whole.limits, (1, 1), Progress())
    keys = ("flags", "limits", "shard", "slice")
    saver.path.write_bytes(msgspec.json.encode({key: getattr(whole, key) for key in keys}))


@pytest.mark.parametrize("is_probed", [False, True])
def test_resume_refuses_other_bits(sweep, target, tmp_path, monkeypatch, is_probed):
    flags = {**FLAGS, "folder": tmp_path, "shard": (1, 1)}
    if is_probed:
        save_as_checkpoint(sweep(target, **flags), tmp_path)
    else:
        flags["shard"] = None
        assert not sweep(target, **flags, progress=StopsAtOnce()).complete
    assert sweep(target, **flags, resume=True).complete
    monkeypatch.setenv("BIAS", "1")
    words = "results on a sample changed" if is_probed else "results changed"
    with pytest.raises(UsageError, match=words):
        sweep(target, **flags, resume=True)
