"""The screen and the quick path, against their plain twin and against the independent judge."""

from fractions import Fraction

import numpy as np
import pytest

from trust import escalation, planted, radii, verdicts
from trust.subject import Subject, rows_of
from ulpcheck.formats import F32
from ulpcheck.judge.arrays import is_close
from ulpcheck.judge.exact import round_outward
from ulpcheck.judge.tallying.recorder import Recorder
from ulpcheck.judge.tallying.tally import Tally
from ulpcheck.judge.verdict import Rules, Thresholds
from ulpcheck.run.figures import ChannelFigures
from ulpcheck.screen.pieces import RADIUS, TERMS

NEAREST, UP, DOWN, ZERO, FLUSHING = verdicts.RULES
DECIMAL = Rules(thresholds=Thresholds(ulp=Fraction("0.7"), steps=1))


def drawn(subject, count):
    inputs = subject.inputs(count)
    kept = subject.random.permutation(inputs.count)[: 2 * count]
    return [column[kept] for column in inputs.block(0, inputs.count)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "fmt", "span", "rules", "backend"),
    [
        ("exp", "f32", "-128:-2e-8", DECIMAL, "c"),
        ("exp", "f32", "32:1e4", ZERO, "c"),
        ("tanh", "f32", "0.5:1e3", DOWN, "c"),
        ("tanh", "f32", "0.5:1e3", NEAREST, "numba"),
        ("log", "f32", "-1e-38:2e-38", FLUSHING, "c"),
        ("sin", "f64", "1e-9:1e22", DECIMAL, "c"),
        ("exp", "f64", "-1e4:-512", UP, "c"),
        ("exp", "f16", "all", DOWN, "c"),
        ("tanh", "bf16", "all", ZERO, "c"),
        ("mul", "e4m3", "all all", UP, "c"),
        ("div", "e5m2", "all all", FLUSHING, "c"),
        ("pow", "f32", "all all", DOWN, "c"),
        ("remquo", "f64", "all all", NEAREST, "c"),
        ("cadd", "f64", "all all all all", NEAREST, "c"),
    ],
)
def test_screen_agrees_with_both_slow_judges(name, fmt, span, rules, backend):
    subject = Subject(name, fmt, backend, ranges=span.split())
    judge, args = subject.judge(rules), drawn(subject, 250)
    truths = [subject.truths(row, rules.rounding) for row in rows_of(args)]
    got = [
        planted.perturbed(
            planted.right_results(own, fmt, rules, subject.random), fmt, subject.random
        )
        for fmt, own in zip(subject.signature.results, zip(*truths, strict=True), strict=True)
    ]
    fast = judge.verdicts(args, got)
    assert judge.escalated < len(truths) / 4 and len(set(fast.codes)) > 3
    for lane, case in enumerate(zip(rows_of(args), rows_of(got), strict=True)):
        slow = judge.exact.judge(*case).headline
        assert (fast.codes[lane], fast.steps[lane]) == (slow.code, slow.steps), case
        assert is_close(abs(fast.errors[lane]), abs(round_outward(slow.error))), case
    if rules in verdicts.RULES:
        verdicts.check_verdicts(subject, args, rules)
        assert subject.findings.faults == []


# Underflow, subnormal results, a plateau, a power of two in the result, and overflow.
LANDMARKS = [-103.97208, -100, -87.33655, -1e-9, -(2.0**-24), 1e-30, 0.6931472, 3, 88.72284, 1e9]


@pytest.mark.slow
@pytest.mark.parametrize("rules", [NEAREST, DOWN, ZERO])
def test_quick_path_tallies_runs_of_floats(rules):
    subject = Subject("exp", "f32")
    centres = np.repeat(F32.encode(LANDMARKS), 2).tolist()  # Once each with wild results.
    verdicts.check_runs(subject, verdicts.runs_around(subject, centres, 128), rules)
    verdicts.check_runs(subject, verdicts.runs_around(subject, centres[4:5], 2048), rules)
    assert subject.findings.counts["runs of floats"] == 21 and subject.findings.faults == []


@pytest.mark.parametrize("steps", [1, 2, 3, 4, 5])
def test_quick_path_counts_the_short_steps_below_a_power_of_two(steps):
    """exp(x) is just over 1, and each step below 1 is half an ULP."""
    subject = Subject("exp", "f32")
    judge, inputs = subject.judge(NEAREST), np.arange(256, dtype=np.uint32) + 0x20000000
    recorder = Recorder(judge, subject.key_ranges, "c")
    recorder.add([inputs], [np.full(256, 0x3F800000 - steps, np.uint32)], consecutive=True)
    grid = Tally.grids(subject.signature, subject.key_ranges)[0]
    assert ChannelFigures(recorder.take().channels[0], grid, judge.exact).max_steps() == steps


@pytest.mark.parametrize(
    ("name", "fmt"), [("sinh", "f32"), ("fmax", "f16"), ("remquo", "f64"), ("ldexp", "e4m3")]
)
def test_no_routine_floods_mpmath(name, fmt):
    subject = Subject(name, fmt, ranges=["-1e30:-1e3"] if name == "sinh" else [])
    escalation.check_escalation(subject, 20_000)
    assert subject.findings.slow == []


@pytest.mark.parametrize(("place", "change"), [(None, 0), (TERMS, 2.0**-38), (RADIUS, -0.99999)])
def test_trust_finds_a_radius_that_is_too_small(place, change):
    subject = Subject("exp", "f32", ranges=["1:2"])
    table = subject.judge(NEAREST).screens[0].table
    if place:
        table.rows[np.searchsorted(table.starts, 0x3F800000), place] *= 1 + change
    radii.check_radii(subject, drawn(subject, 1), interior=2)
    assert bool(subject.findings.faults) == bool(place)


def test_trust_finds_a_wrong_verdict(monkeypatch):
    subject = Subject("exp", "f32", ranges=["1:2"])
    judge = subject.judge(Rules(thresholds=Thresholds(ulp=Fraction(2))))
    monkeypatch.setattr(subject, "judge", lambda rules: judge)
    verdicts.check_verdicts(subject, drawn(subject, 1000), NEAREST)
    verdicts.check_runs(subject, verdicts.runs_around(subject, [0x3FC00000], 128), NEAREST)
    said = "".join(subject.findings.faults)
    assert all(kind in said for kind in ("single inputs", "mpmath alone", "wrong counts"))


def test_the_audit_of_a_lane_without_a_score_takes_no_earlier_lanes_score():
    subject = Subject("exp", "f32")
    recorder = Recorder(subject.judge(NEAREST), subject.key_ranges, "c")
    inputs = np.arange(4096, dtype=np.uint32) + 0x3FC00000
    got = F32.encode(np.exp(F32.decode(inputs)))
    got[2048:] += 1000
    recorder.add([inputs], [got], consecutive=True)
    for lane in (511, 512, 2047, 2048, 4095):
        recorder.audit([inputs], [got], lane)
    assert recorder.take().audited == 5
