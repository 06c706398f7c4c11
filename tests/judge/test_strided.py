"""The quick path for strided runs tallies as the batches of single inputs do."""

from fractions import Fraction

import numpy as np
import pytest
from gpu.faulty_jobs import GATED, Case, faulty_results
from judge.tallies import assert_alike

from ulpcheck.judge.verdict import Rules, Thresholds
from ulpcheck.run.cpu_sweeper import Sweeper
from ulpcheck.run.strided import Runs

LENGTH = 128
FUNCTIONS = {"exp": np.exp, "log": np.log, "sin": np.sin}


@pytest.mark.parametrize(
    "case",
    [
        Case("exp", "f64", ("1:2000",), 600),
        Case("exp", "f64", ("-1e-3:-1e-13",), 600, Rules(thresholds=GATED), segments=("-1e-9",)),
        Case("log", "f64", ("0.5:2",), 600, Rules(rounding="up")),
        Case(
            "sin",
            "f64",
            ("1e-14:1e-7",),
            600,
            Rules(thresholds=Thresholds(relative=Fraction(1, 10**16))),
        ),
    ],
    ids=str,
)
@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:overflow")
def test_runs_are_tallied_as_their_inputs_are(case):
    job, random = case.job(), np.random.default_rng(0)
    recorder = Sweeper(job).recorder
    (firsts,) = job.inputs.draw(np.arange(600, dtype=np.uint64))
    # Some are far wider than the kernel can take, and it has to notice.
    spans = recorder.strided.widest_spans(firsts) * 2.0 ** random.choice([-9, -1, 0, 3, 12], 600)
    strides = np.clip(spans / LENGTH, 1, 2.0**36).astype(np.uint64)
    (patterns,) = args = Runs((firsts,), (strides,), LENGTH).columns()
    spoilt = random.random(len(patterns)) < np.repeat(random.choice([0, 0, 0.01, 1], 600), LENGTH)
    right = FUNCTIONS[case.function](patterns.view(np.float64)).view(np.uint64)
    got = np.where(spoilt, faulty_results(case.function, job.signature, args)[0], right)

    errors = np.abs(recorder.counted_verdicts(args, [got]).errors)
    singly = recorder.take()
    rest = recorder.count_runs(patterns, [got], LENGTH, floor=0.0)
    left = np.append(rest.lanes, rest.runs[:, None] * LENGTH + np.arange(LENGTH))
    recorder.judge_and_count([patterns[left]], [got[left]])
    # A long stride takes the parabola nearer to its bound than consecutive inputs do.
    assert_alike(recorder.take(), singly, scores_differ=True, apart=2.0**-20)
    assert 150 < len(rest.notable) == 600 - len(rest.runs) < 600
    errors[left] = 0
    worst = errors.reshape(-1, LENGTH).max(axis=1)[rest.notable // LENGTH]
    np.testing.assert_allclose(errors[rest.notable], worst, rtol=0, atol=2.0**-16)
