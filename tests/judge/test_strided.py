"""The quick path for a search's runs tallies as the full rules do, whatever is planted in them."""

from fractions import Fraction

import numpy as np
import pytest
from gpu.faulty_jobs import GATED, NEAR_ENOUGH, Case, faulty_results
from judge.tallies import assert_alike

from ulpcheck.errors import RunError
from ulpcheck.formats import F64
from ulpcheck.judge.verdict import Rules, Thresholds
from ulpcheck.run.cpu_sweeper import Sweeper
from ulpcheck.run.strided import Runs
from ulpcheck.screen.pieces import TERMS

RUNS, LENGTH = 1200, 128
RELATIVE = Thresholds(relative=Fraction(1, 10**16))
ONE_BINADE = np.uint64(F64.min_normal_bits)
FAULTS = (
    lambda y: y + np.uint64(1),
    lambda y: y - np.uint64(2),
    lambda y: y + np.uint64(40),
    lambda y: y + np.uint64(1 << 8),  # As a 32-bit score, this would wrap round to no error.
    lambda y: y + np.uint64(1 << 32),
    lambda y: y ^ ONE_BINADE,
    lambda y: y ^ np.uint64(F64.sign_bit),
    lambda y: y & np.uint64(F64.sign_bit),
    lambda y: y & np.uint64(F64.sign_bit) | np.uint64(F64.overflow_bits),
    lambda y: y | np.uint64(F64.nan_bits),
)


def runs_of(job, random):
    """Of every width, up to a binade. A tenth are shuffled, a tenth descend, and some repeat."""
    (firsts,) = job.inputs.draw(np.arange(RUNS, dtype=np.uint64))
    strides = (2.0 ** random.uniform(-2, 45, RUNS)).astype(np.uint64)
    (patterns,) = Runs((firsts,), (strides,), LENGTH).columns()
    rows = F64.from_keys(F64.keys(patterns).clip(*job.inputs.ranges[0])).reshape(RUNS, LENGTH)
    rows[::10], rows[1::10] = random.permuted(rows[::10], axis=1), rows[1::10, ::-1]
    return rows.ravel()


def planted_results(case, job, patterns, random):
    """Most runs have one wrong lane, often at an end. Some have none, and some have many."""
    right = NEAR_ENOUGH[case.function](patterns.view(np.float64))
    got = [own.view(np.uint64) for own in (right if type(right) is tuple else [right])]
    for run in range(RUNS * 3 // 4):
        lane = run * LENGTH + random.choice([0, 1, 2, LENGTH - 2, LENGTH - 1, run % LENGTH])
        column = got[random.integers(len(got))]
        column[lane : lane + 1] = FAULTS[random.integers(len(FAULTS))](column[lane : lane + 1])
    many = slice(-RUNS // 16 * LENGTH, None)
    spoilt = faulty_results(case.function, job.signature, [patterns[many]])
    for column, own in zip(got, spoilt, strict=True):
        column[many] = own
    return got


@pytest.mark.parametrize(
    "case",
    [
        Case("exp", "f64", ("1:2000",), RUNS),
        Case("exp", "f64", ("-800:-500",), RUNS, Rules(ftz=True)),
        Case("exp", "f64", ("-1:-1e-40",), RUNS, Rules(thresholds=GATED), segments=("-1e-9",)),
        Case("log", "f64", ("0.5:2",), RUNS, Rules(rounding="up")),
        Case("tanh", "f64", ("-64:-0.1",), RUNS, Rules(rounding="zero", thresholds=GATED)),
        Case("sin", "f64", ("1e-30:1e-3",), RUNS, Rules(rounding="down", thresholds=RELATIVE)),
        Case("sincos", "f64", ("1e-3:4",), RUNS, Rules(thresholds=Thresholds(ulp=Fraction(3, 2)))),
    ],
    ids=str,
)
@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:overflow")
def test_runs_are_tallied_as_their_inputs_are(case):
    job, random = case.job(), np.random.default_rng(0)
    recorder, patterns = Sweeper(job).recorder, runs_of(job, random)
    got = planted_results(case, job, patterns, random)

    errors = np.abs(recorder.counted_verdicts([patterns], got).errors)
    singly = recorder.take()
    rest = recorder.count_runs(patterns, got, LENGTH, floor=0.0)
    recorder.judge_and_count([patterns[rest.lanes]], [own[rest.lanes] for own in got])
    assert_alike(recorder.take(), singly, scores_differ=True)

    assert len(rest.lanes) < len(patterns) * 0.9  # A flat run with a fault is left whole.
    is_scored = rest.errors != 0
    np.testing.assert_allclose(rest.errors[is_scored], errors[is_scored], rtol=0, atol=2.0**-24)
    # Each run's worst input reaches the search, by one list or the other.
    named = np.zeros_like(errors)
    for lanes in (rest.lanes, rest.notable):
        named[lanes] = errors[lanes]
    worst = (own.reshape(RUNS, LENGTH).max(axis=1) for own in (named, errors))
    np.testing.assert_allclose(*worst, rtol=0, atol=2.0**-24)


def test_the_audit_notices_a_wrong_piece():
    job = Case("exp", "f64", ("1:2",), RUNS).job()
    recorder, patterns = Sweeper(job).recorder, np.array([1.25, 1.5]).view(np.uint64)
    got = [np.exp(patterns.view(np.float64)).view(np.uint64)]
    recorder.audit_run(patterns, got, 1)
    rows = job.screens[0].rows
    kept = rows.copy()
    try:
        rows[:, TERMS] *= 1 + 2.0**-51
        with pytest.raises(RunError, match="the audit failed"):
            recorder.audit_run(patterns, got, 1)
    finally:
        rows[:] = kept
