"""The shortcut for samples gives the very tally that the compiled rules give."""

from fractions import Fraction
from functools import partial

import numpy as np
import pytest

from ulpcheck.errors import RunError
from ulpcheck.inputs.draws import uniform_below
from ulpcheck.inputs.ranges import parse_ranges
from ulpcheck.judge.arrays import Judge
from ulpcheck.judge.kernels.scores import ONE, TROUBLE
from ulpcheck.judge.kernels.verdicts import ABSOLUTE, RELATIVE, STEPS
from ulpcheck.judge.piecewise_limits import floor_of
from ulpcheck.judge.tallying import recorder as recording
from ulpcheck.judge.tallying.recorder import Recorder
from ulpcheck.judge.tallying.tally import MAX_ABSOLUTE, MAX_RELATIVE
from ulpcheck.judge.verdict import Rules, Thresholds
from ulpcheck.options.zones import Zone
from ulpcheck.screen.formulas.elementary import split_about_one, split_normal_about_one
from ulpcheck.screen.tables import prepare_screens
from ulpcheck.targets import Request, function_named, resolve

pytestmark = pytest.mark.slow

BLOCK = 30001  # No multiple of a vector.
MIDDLE = "0.0625:16"
WILD = -1  # A spoilt result keeps its fraction, but has any sign and exponent.


class Subject:
    def __init__(self, name, spans, rules, backend="c"):
        target = resolve(Request(target=f"libm:{name}"))
        self.signature, self.routine = target.signature, target.load()
        self.ranges = parse_ranges(spans, self.signature.args)
        find = partial(function_named, target.function)
        screens = prepare_screens(find, rules.context(self.signature), self.ranges[0])
        self.judge = Judge(find(), self.signature, rules, screens, backend)
        self.backend = backend

    def block(self, number, spoil):
        """One result in 64 is `spoil` floats off, at most. Some arguments have few bits."""
        indices = np.arange(number * BLOCK, (number + 1) * BLOCK, dtype=np.uint64)
        args = []
        for place, (fmt, keys) in enumerate(zip(self.signature.args, self.ranges, strict=True)):
            drawn = uniform_below(keys.size, f"test {place}", indices) + np.uint64(keys.low)
            drawn[::509] &= ~np.uint64((1 << fmt.width - 14) - 1)
            args.append(fmt.from_keys(drawn.clip(keys.low, keys.high)))
        got = [np.zeros(BLOCK, fmt.dtype) for fmt in self.signature.results]
        self.routine(0, args, got)
        random, spoilt = np.random.default_rng(number), got[0][::64]
        if spoil == WILD:
            fmt = self.signature.results[0]
            flips = random.integers(0, 1 << fmt.width - fmt.fraction_bits, len(spoilt))
            spoilt ^= flips.astype(fmt.dtype) << fmt.fraction_bits
        else:
            spoilt += random.integers(-spoil, spoil + 1, len(spoilt)).astype(spoilt.dtype)
        return args, got

    def recorder(self, monkeypatch, shortcut):
        monkeypatch.setattr(recording, "_PAUSE", 0)
        return Recorder(self.judge, self.ranges, self.backend, is_long=shortcut)


@pytest.mark.parametrize(
    ("name", "spans", "rules", "spoil"),
    [
        ("exp", [MIDDLE], Rules(), 0),
        ("exp", ["-760:-600"], Rules(), 300),
        ("exp", ["-710:-690"], Rules(), WILD),
        ("exp", ["690:710"], Rules(), WILD),
        ("exp", ["-1.0000001:-1"], Rules(), 2),
        ("log", ["0.5:2"], Rules(), 3),
        ("log", ["1e-20:1e20"], Rules(), 1),
        ("log", [MIDDLE], Rules(thresholds=Thresholds(ulp=Fraction(3, 2))), 3),
        ("sin", ["-1e6:-0.001"], Rules(), 2),
        ("expf", ["0.001:100"], Rules(rounding="zero"), 3),
        ("powf", [MIDDLE, "-40:-0.001"], Rules(), 40),
        ("powf", [MIDDLE, "-40:-0.001"], Rules(), WILD),
        ("ldexpf", ["-16:-0.0625", "-20:20"], Rules(), 2),
        ("pow", [MIDDLE, "0.001:400"], Rules(), 1),
        ("atan2f", ["all", "all"], Rules(thresholds=floor_of((Zone("ulp", Fraction(2)),))), 4),
        ("hypotf", ["0:1e-30", "0:1e-30"], Rules(ftz=True), 1),
        ("fmaxf", [MIDDLE, MIDDLE], Rules(), 0),
        ("fmaxf", ["all", "all"], Rules(), 0),
    ],
)
def test_the_tally_is_that_of_the_rules(name, spans, rules, spoil, monkeypatch):
    subject, tallies, judged = Subject(name, spans, rules), [], []
    for shortcut in (False, True):
        recorder = subject.recorder(monkeypatch, shortcut)
        judged.append([])
        count = recorder.count
        recorder.count = lambda batch, weight, count=count: (
            judged[-1].append(batch.size),
            count(batch, weight),
        )
        for number in range(8):
            args, got = subject.block(number, spoil)
            recorder.add(args, got)
            recorder.audit(args, got, number)
        tallies.append(recorder.take())
    plain, quick = tallies
    assert sum(judged[1]) < 0.7 * sum(judged[0])
    assert (quick.count, quick.digest) == (8 * BLOCK, plain.digest)
    assert quick.escalated == plain.escalated
    for ours, theirs in zip(quick.arrays(), plain.arrays(), strict=True):
        assert ours.tobytes() == theirs.tobytes()


@pytest.mark.parametrize("name", ["exp", "expf"])
@pytest.mark.parametrize("row", [ABSOLUTE, RELATIVE, STEPS])
def test_a_lane_that_passes_one_record_alone_is_left(name, row, monkeypatch):
    subject = Subject(name, [MIDDLE], Rules())
    scattered, (args, got) = subject.recorder(monkeypatch, True)._scattered, subject.block(0, 20)
    sizes = subject.judge.verdicts(args, got).rows[row]
    record, spare = np.sort(sizes)[-200], scattered._spare
    if row == STEPS:
        spare.channels[0].highs[0] = record
    else:
        spare.sizes[0, MAX_ABSOLUTE if row == ABSOLUTE else MAX_RELATIVE] = record
    left, _ = scattered.count([*args, *got], scattered._spare_at)
    passing = set(args[0][sizes > record].tolist())
    assert passing and passing <= set(left.tolist()) and len(left) < 400


@pytest.mark.parametrize("name", ["exp", "expf"])
def test_no_score_is_wrong_where_the_ulp_changes(name, monkeypatch):
    subject = Subject(name, ["-760:-0.5"], Rules())
    scattered, (fmt,) = subject.recorder(monkeypatch, True)._scattered, subject.signature.args
    powers = np.array([-1, -2, fmt.emin, fmt.emin - 1.5, fmt.emin - 8.5])
    near = fmt.encode(powers * np.log(2))[:, None] + np.arange(100, dtype=fmt.dtype) - 50
    args = [near.ravel().repeat(3)]
    got = [np.zeros_like(args[0])]
    subject.routine(0, args, got)
    got[0] += np.resize([-20, 0, 20], len(got[0])).astype(fmt.dtype)
    errors = subject.judge.verdicts(args, got).errors
    scores = np.array([scattered.score([*args, *got], lane) for lane in range(len(errors))])
    is_scored = scores != TROUBLE
    assert is_scored.any() and (scores[is_scored] == errors[is_scored] * ONE).all()


def test_the_audit_sees_a_wrong_score(monkeypatch):
    subject = Subject("exp", [MIDDLE], Rules())
    recorder, (args, got) = subject.recorder(monkeypatch, True), subject.block(0, 0)
    recorder.add(args, got)
    recorder.add(args, got)
    recorder.audit(args, got, 1)
    score = recorder._scattered.score
    recorder._scattered.score = lambda *given: score(*given) + (1 << 12)
    with pytest.raises(RunError, match="the audit failed"):
        recorder.audit(args, got, 1)


def test_the_quick_split_is_the_proved_one():
    root = np.float64(2.0**0.5)
    near = [1.0, np.nextafter(root, 0), root, np.nextafter(root, 2), np.nextafter(2, 0)]
    for x in np.outer(near, [2.0**-1022, 0.5, 1.0, 2.0**1023]).ravel():
        assert split_normal_about_one(x) == split_about_one(x)
