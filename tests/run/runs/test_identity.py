"""Parts of a run from two builds are never blended, even where no file tells them apart."""

import signal

import msgspec
import pytest

from ulpcheck.errors import UsageError
from ulpcheck.run import checkpoint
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


@pytest.mark.parametrize("is_probed", [False, True])
def test_resume_refuses_other_bits(sweep, target, tmp_path, monkeypatch, is_probed):
    flags = {**FLAGS, "folder": tmp_path, "shard": (1, 1)}
    if is_probed:  # The last checkpoint of a finished shard, with the probe that the shard has.
        whole = sweep(target, **flags)
        saver = checkpoint.Checkpoint(tmp_path, whole.flags, whole.limits, (1, 1), Progress())
        keys = ("flags", "limits", "shard", "slice")
        saver.path.write_bytes(msgspec.json.encode({key: getattr(whole, key) for key in keys}))
    else:
        flags["shard"] = None
        assert not sweep(target, **flags, progress=StopsAtOnce()).complete
    assert sweep(target, **flags, resume=True).complete
    monkeypatch.setenv("BIAS", "1")
    words = "results on a sample changed" if is_probed else "results changed"
    with pytest.raises(UsageError, match=words):
        sweep(target, **flags, resume=True)
