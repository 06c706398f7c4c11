"""On a GPU: a sweep there gives the CPU's tally, bit for bit."""

import dataclasses

import numpy as np
import pytest
from gpu.faulty_jobs import CASES, FEW_CASES
from judge.tallies import assert_alike

from ulpcheck.errors import RunError
from ulpcheck.language.cuda_build import DeviceMap
from ulpcheck.run.cpu_sweeper import Sweeper
from ulpcheck.run.gpu import GpuSweeper, device


def moved_to_gpu(job):
    """The same job, with its results put into the GPU's memory."""
    run = job.target.load()

    def fill(args, results):
        made = [np.empty(len(result), result.dtype) for result in results]
        run(0, [column.get() for column in args], made)
        for result, column in zip(results, made, strict=True):
            result.set(column)

    target = dataclasses.replace(job.target, load=lambda: DeviceMap(fill), on_gpu=True)
    return dataclasses.replace(job, target=target)


def assert_same(ours, theirs, scores_differ=False):
    assert ours.audited == theirs.audited
    assert_alike(ours, theirs, scores_differ=scores_differ)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_gpu_tallies_as_the_cpu_does(cupy, case):
    job = case.job()
    blocks, sweeper = range(job.blocks), GpuSweeper(moved_to_gpu(job))
    tally = sweeper.sweep(blocks)
    assert "device" in vars(sweeper)  # It did not leave the judging to the CPU.
    assert tally.count == job.inputs.count
    consecutive_doubles = case.format == "f64" and case.samples is None
    assert_same(tally, Sweeper(job).sweep(blocks), consecutive_doubles)


@pytest.mark.parametrize("case", FEW_CASES, ids=str)
def test_chunks_and_tasks_change_no_figure(cupy, case, monkeypatch):
    job = moved_to_gpu(case.job())
    whole = GpuSweeper(job).sweep(range(job.blocks))
    monkeypatch.setattr(device, "_MAX_CHUNK", 3 * job.block)
    sweeper = GpuSweeper(job)
    pieces = sweeper.sweep(range(7, job.blocks))
    pieces.merge(sweeper.sweep(range(7)))
    assert_same(pieces, whole)


def test_a_gpu_that_judges_otherwise_fails_the_audit(cupy, monkeypatch):
    source = device.tally_source
    halved = "__double_as_longlong(errors[channel] / 2)"
    monkeypatch.setattr(
        device,
        "tally_source",
        lambda *job: source(*job).replace("__double_as_longlong(errors[channel])", halved),
    )
    job = moved_to_gpu(FEW_CASES[0].job())
    with pytest.raises(RunError, match="the GPU and the CPU judge the same result differently"):
        GpuSweeper(job).sweep(range(job.blocks))
