"""On a GPU, or for some an emulated one: a sweep there gives the CPU's tally, bit for bit."""

import dataclasses

import numpy as np
import pytest
from gpu.faulty_jobs import CASES, FEW_CASES, FEW_SHORTCUTS, SHORTCUTS, Case
from judge.tallies import assert_alike

from ulpcheck.errors import RunError
from ulpcheck.functions import find_function
from ulpcheck.language.cuda_build import DeviceMap
from ulpcheck.options import Flags
from ulpcheck.run.cpu_sweeper import Sweeper
from ulpcheck.run.gpu import GpuSweeper, device
from ulpcheck.run.gpu.inputs import input_maker
from ulpcheck.run.planning import inputs_of
from ulpcheck.run.search.candidates import errors_of
from ulpcheck.run.search.runs import runs_beyond
from ulpcheck.run.search.space import keys_of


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


def plant(monkeypatch, right, wrong):
    source = device.tally_source
    monkeypatch.setattr(device, "tally_source", lambda *job: source(*job).replace(right, wrong))


def assert_same(ours, theirs, scores_differ=False):
    assert ours.audited == theirs.audited
    assert_alike(ours, theirs, scores_differ=scores_differ)


def assert_tallied_as_on_the_cpu(case):
    job = case.job()
    blocks, sweeper = range(job.blocks), GpuSweeper(moved_to_gpu(job))
    tally = sweeper.sweep(blocks)
    assert "device" in vars(sweeper)  # It did not leave the judging to the CPU.
    assert tally.count == job.inputs.count
    consecutive_doubles = case.format == "f64" and case.samples is None
    assert_same(tally, Sweeper(job).sweep(blocks), consecutive_doubles)


@pytest.fixture
def long_tiles(monkeypatch):
    """As in a sweep of every f32, whose cells hold many."""
    monkeypatch.setattr("ulpcheck.judge.tallying.tally.PROFILE_BINS", 4)
    monkeypatch.setattr(device, "_LEAST_TILES", 1)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_gpu_tallies_as_the_cpu_does(real_gpu_unless_asked, case):
    assert_tallied_as_on_the_cpu(case)


@pytest.mark.parametrize("name", SHORTCUTS)
def test_no_shortcut_hides_a_fault(real_gpu_unless_asked, long_tiles, name):
    assert_tallied_as_on_the_cpu(SHORTCUTS[name])


@pytest.mark.slow
@pytest.mark.parametrize("case", (FEW_CASES[0], FEW_CASES[-1], *FEW_SHORTCUTS.values()), ids=str)
def test_any_gpu_tallies_as_the_cpu_does(any_gpu, long_tiles, case):
    assert_tallied_as_on_the_cpu(case)


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("constant", "alike &= is_alike", "is_alike"),
        ("line", "alike &= is_alike", "is_alike"),
        ("integer", "alike &= is_alike", "is_alike"),
        ("growing limit", "alike &= is_alike", "is_alike"),
        ("plateau", "own.misrounded += min", "min"),
        ("polynomial", "own.misrounded += min", "min"),
        ("formula", "own.misrounded += min", "min"),
        ("two formulas", "own.misrounded += min", "min"),
        ("plateau", "passed_over = start + k;", ""),
        ("polynomial", "records[0], records[1], errors", "1e300, 1e300, errors"),
        ("negated overflow", "leads && (codes[0] & (OUTCOME | OVER_LIMIT)) <= COMPARED", "leads"),
        ("fullest sums", "bin_sums[threadIdx.x % 2]", "bin_sums[0]"),
        ("formula", " && passes_at(end - 1)", ""),
        ("narrow zone", "TABLES(job.tables))) return;", "TABLES(job.tables)));"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_shortcut_shows(
    real_gpu_unless_asked, long_tiles, monkeypatch, name, right, wrong
):
    plant(monkeypatch, right, wrong)
    with pytest.raises(AssertionError):
        assert_tallied_as_on_the_cpu(SHORTCUTS[name])


@pytest.mark.parametrize("case", FEW_CASES, ids=str)
def test_chunks_and_tasks_change_no_figure(real_gpu_unless_asked, case, monkeypatch):
    job = moved_to_gpu(case.job())
    whole = GpuSweeper(job).sweep(range(job.blocks))
    monkeypatch.setattr(device, "_MAX_CHUNK", 3 * job.block)
    sweeper = GpuSweeper(job)
    pieces = sweeper.sweep(range(7, job.blocks))
    pieces.merge(sweeper.sweep(range(7)))
    assert_same(pieces, whole)


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize(
    "case", [Case("log", "f64", ("0.5:2",), 999), Case("atan2", "f32", (), 999)], ids=str
)
def test_strided_runs_are_tallied_as_on_the_cpu(real_gpu_unless_asked, case):
    job = case.job()
    flags = Flags(target="", search=1 << 24, range=case.ranges)
    space = inputs_of(flags, job.target, find_function(case.function))
    job, indices = dataclasses.replace(job, inputs=space), np.arange(2000, dtype=np.uint64)
    centres = keys_of(space.formats, space.explore(indices))
    runs = runs_beyond(space, keys_of(space.formats, space.near(centres, indices)), centres, 128)
    ours, theirs, doubts = GpuSweeper(moved_to_gpu(job)), Sweeper(job), []
    found = ours.sweep_runs(runs, 0.6, [], doubts)
    for columns in doubts:
        arity = len(space.formats)
        found.append((columns, ours.recorder.counted_verdicts(columns[:arity], columns[arity:])))
    got = theirs.run(args := runs.columns())
    theirs.recorder.add(args, got)
    worst = errors_of(theirs.judge.verdicts(args, got)).reshape(-1, 128).max(axis=1)
    tally, due = ours.recorder.take(), theirs.recorder.take()
    assert_same(tally, due)
    named = np.hstack([errors_of(verdicts) for _, verdicts in found]).astype(np.float32)
    assert np.isin(worst[worst > 0.6].astype(np.float32), named).all()


@pytest.mark.parametrize("name", ["pow", "hypot", "fma", "ldexp"])
def test_samplers_run_on_the_device(cupy, name):
    assert input_maker(Case(name, "f32", (), 99_999).job().inputs).__name__ == "make"


def test_a_gpu_that_judges_otherwise_fails_the_audit(real_gpu_unless_asked, monkeypatch):
    plant(monkeypatch, "rank_of(errors[channel])", "rank_of(errors[channel] / 2)")
    job = moved_to_gpu(FEW_CASES[0].job())
    with pytest.raises(RunError, match="the GPU and the CPU judge the same result differently"):
        GpuSweeper(job).sweep(range(job.blocks))
