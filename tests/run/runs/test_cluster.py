"""`--scheduler`, on a real scheduler and real workers on the loopback interface."""

import os
import socket
import subprocess
import sys

import numpy as np
import pytest

from ulpcheck.errors import UsageError
from ulpcheck.run import shipping, stages
from ulpcheck.run.progress import Progress
from ulpcheck.workers import cluster

distributed = pytest.importorskip("distributed")

LOOPBACK = "127.0.0.1"
ROUTINES = """
import os, time, numpy
from constants import ONE

def exp(x):
    return numpy.exp(x) * ONE

def slow(x):
    time.sleep(0.2 * ("WORKER" in os.environ))
    return numpy.exp(x)

def uneven(x):
    wrong = (x.view("u4") == 0x3FC000C8) & (os.environ.get("WORKER") == "odd")
    return (slow(x).view("u4") ^ wrong).view("f4")

def fragile(x):
    if "WORKER" in os.environ and (x.view("u4") == 0x3FC000C8).any():
        os.abort()
    return numpy.exp(x)
"""
NARROW = {"function": "exp", "format": "f32", "range": ("1.5:1.5001",), "exhaustive": True}


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    """The address of a scheduler with two workers; and those workers' processes, by name."""
    scheduler = distributed.LocalCluster(
        n_workers=0, host=LOOPBACK, protocol="tcp", dashboard_address=f"{LOOPBACK}:0"
    )
    command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
    command += [f"--host={LOOPBACK}", f"--dashboard-address={LOOPBACK}:0", "--no-dashboard"]
    command += ["--no-nanny", "--nthreads=1", "--local-directory=."]
    workers = {
        name: subprocess.Popen(
            command, cwd=tmp_path_factory.mktemp(name), env=os.environ | {"WORKER": name}
        )
        for name in ("even", "odd")
    }
    try:
        scheduler.wait_for_workers(2, timeout=180)
        yield scheduler.scheduler_address, workers
    finally:
        for worker in workers.values():
            worker.kill()
            worker.wait()
        scheduler.close()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "routines.py").write_text(ROUTINES)
    (tmp_path / "constants.py").write_text("ONE = 1")
    return tmp_path


@pytest.mark.slow
def test_users_files_travel(dask, sweep, figures, folder, monkeypatch):
    (folder / "defs.py").write_text("import maths\ndef e(x): return maths.exp(x)")
    (folder / "maths.py").write_text("from mpmath import exp")
    np.save(folder / "inputs.npy", np.linspace(-3, 3, 500, dtype=np.float32))
    flags = {"function": f"{folder}/defs.py:e", "format": "f32", "inputs": f"{folder}/inputs.npy"}
    target = f"{folder}/routines.py:exp"
    local = sweep(target, **flags)

    # The workers share this file system, so the files are hidden from them while they sweep.
    pack, dispatch, hidden = shipping.pack, stages.dispatch, folder.with_name("hidden")

    def pack_and_hide(*args):
        packed = pack(*args)
        folder.rename(hidden)
        return packed

    def dispatch_and_restore(*args):
        dispatch(*args)
        hidden.rename(folder)

    monkeypatch.setattr(shipping, "pack", pack_and_hide)
    monkeypatch.setattr(stages, "dispatch", dispatch_and_restore)
    assert figures(sweep(target, scheduler=dask[0], **flags)) == figures(local)


def test_a_worker_with_other_bits_is_named_not_blended(dask, sweep, folder):
    result = sweep(f"{folder}/routines.py:uneven", scheduler=dask[0], **NARROW)
    assert not result.complete
    assert f"the worker at tcp://{LOOPBACK}:" in result.failure.message
    assert "different bits" in result.failure.message


def test_a_worker_with_another_processor_is_named(dask, sweep, folder, monkeypatch):
    monkeypatch.setenv("ATEN_CPU_CAPABILITY", "default")
    flags = {**NARROW, "range": ("1.5:1.75",)}  # More than the probe has.
    result = sweep(f"{folder}/routines.py:exp", scheduler=dask[0], **flags)
    assert (result.count, result.complete) == (0, False)
    assert "has another processor" in result.failure.message


def test_a_worker_with_another_data_file_is_named(dask, sweep, folder, monkeypatch):
    """The file has no bearing on the bits of these inputs."""
    (table := folder / "table.txt").write_text("1")
    (folder / "constants.py").write_text(f"ONE = len(open({str(table)!r}).read())")
    pack = shipping.pack
    monkeypatch.setattr(shipping, "pack", lambda *args: table.write_text("2") and pack(*args))
    result = sweep(f"{folder}/routines.py:exp", scheduler=dask[0], **NARROW)
    assert f"has another {table}" in result.failure.message
    assert not result.count


def test_a_callable_travels(dask, sweep, figures):
    flags = {**NARROW, "routine": lambda x: np.exp(x)}
    remote, local = sweep("f", scheduler=dask[0], **flags), sweep("f", **flags)
    assert (remote.complete, remote.digest) == (True, local.digest), remote.failure


def test_a_remote_crash_names_its_input_and_spares_the_worker(dask, sweep, folder):
    result = sweep(f"{folder}/routines.py:fragile", scheduler=dask[0], **NARROW)
    assert (result.failure.kind, result.failure.args) == ("crash", ["0x3fc000c8"])
    assert all(worker.poll() is None for worker in dask[1].values())


def test_killing_a_worker_in_mid_sweep_changes_nothing(dask, sweep, figures, folder):
    address, workers = dask

    class Killer(Progress):
        def advance(self, units):
            workers["odd"].kill()

    target = f"{folder}/routines.py:slow"
    result = sweep(target, scheduler=address, **NARROW, progress=Killer())
    assert workers["odd"].wait() == -9
    assert figures(result) == figures(sweep(target, **NARROW))


def test_a_bad_address_is_refused(sweep, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind((LOOPBACK, 0))
        with pytest.raises(UsageError, match="cannot reach"):
            sweep("sinf", scheduler=f"tcp://{LOOPBACK}:{closed.getsockname()[1]}")
    with pytest.raises(UsageError, match="no address"):
        sweep("sinf", scheduler="")
