"""f80 and f128 against MPFR, and their tally against the compiled one."""

from fractions import Fraction

import numpy as np
import pytest

from trust import extended
from trust.__main__ import formats_of
from trust.subject import Subject
from ulpcheck.formats import F80, F128, ROUNDINGS, parse_number
from ulpcheck.functions import all_functions, find_function, resolve_signature
from ulpcheck.inputs import choose
from ulpcheck.judge import verdict as codes
from ulpcheck.judge.arrays import Judge
from ulpcheck.judge.extended import ExtendedJudge
from ulpcheck.judge.tallying.extended import ExtendedRecorder
from ulpcheck.judge.tallying.recorder import Recorder
from ulpcheck.judge.verdict import Rules, Thresholds
from ulpcheck.language import default_backend

NAMES = [name for name, each in all_functions().items() if "f80" in formats_of(each)]


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("fmt", ["f80", "f128"])
def test_a_few_draws_get_mpfrs_verdict(name, fmt):
    """`make trust` has the edge values, whose search is slow."""
    subject = Subject(name, fmt)
    rows = extended.drawn_rows(subject, 2)
    extended.check_extended(subject, rows, ROUNDINGS[len(name) % 4])
    assert subject.findings.counts and not subject.findings.faults


@pytest.mark.slow
@pytest.mark.parametrize("name", ["exp", "log1p", "sin", "pow", "nextafter", "fma"])
def test_edge_values_get_mpfrs_verdict(name):
    subject = Subject(name, "f80" if len(name) == 3 else "f128")
    extended.examine(subject, 25)
    assert subject.findings.counts and not subject.findings.faults


@pytest.mark.parametrize("fmt", [F80, F128], ids=str)
def test_edge_values_reach_the_whole_range(fmt):
    exp = find_function("exp")
    inputs = choose(exp, resolve_signature(exp, fmt.name), samples=10_000)
    edges = set(fmt.unpack(inputs.edges[0]))
    assert {1, fmt.min_normal_bits, fmt.max_bits, fmt.lowest_bits, fmt.first_nan_bits} <= edges
    # The logarithm of 2^16384, where exp overflows.
    assert parse_number("11356.523406294143949491931077970764891", fmt) in edges


@pytest.mark.parametrize(
    "rules",
    [
        Rules(thresholds=Thresholds(ulp=Fraction(1))),
        Rules("up", thresholds=Thresholds(relative=Fraction(3, 2**64))),
        Rules("zero", "saturate", thresholds=Thresholds(steps=0, absolute=Fraction(1, 2**60))),
    ],
)
@pytest.mark.parametrize("name", ["exp", "sincos"])
def test_the_short_rule_is_the_exact_judges(name, rules):
    subject = Subject(name, "f80")
    judge = ExtendedJudge(subject.function, subject.signature, rules, default_backend())
    cases = []
    for row in extended.drawn_rows(subject, 24):
        wants = [part.want for part in judge.exact.judge(row, [0, 0][: len(judge.screens)]).parts]
        steps = subject.random.choice([0, 0, 1, -1, 2, -3, 1 << 62], len(wants)).tolist()
        cases.append(
            (
                *row,
                *(
                    F80.from_key(F80.key(w) + n & F80.mask)
                    for w, n in zip(wants, steps, strict=True)
                ),
            )
        )
    x, *got = map(F80.pack, zip(*cases, strict=True))
    verdicts = judge.verdicts([x], got)
    assert judge.escalated < len(cases) * 3 // 4
    for lane, (x, *got) in enumerate(cases):
        ruling = judge.exact.judge([x], got).headline
        assert verdicts.codes[lane] == ruling.code
        assert verdicts.errors[lane] == pytest.approx(float(ruling.error), rel=2**-50, abs=2**-60)


def test_an_unnormal_result_is_a_mismatch():
    subject = Subject("exp", "f80")
    judge = ExtendedJudge(subject.function, subject.signature, Rules(), default_backend())
    tiny, one = F80.pack([1, 1]), parse_number("1", F80)
    verdicts = judge.verdicts([tiny], [F80.pack([one, one ^ 1 << 63])])
    assert verdicts.codes.tolist() == [codes.COMPARED, codes.NAN]


@pytest.mark.parametrize("name", ["modf", "div"])
def test_the_tally_is_the_compiled_ones(name, monkeypatch):
    """Both count the same batches of f32."""
    subject, backend = Subject(name, "f32"), default_backend()
    rules = Rules(thresholds=Thresholds(steps=1, relative=Fraction(1, 100)))
    judge = Judge(subject.function, subject.signature, rules, None, backend)
    where = subject.key_ranges, backend, (1 << 30, 1 << 31)
    compiled, twin = Recorder(judge, *where), ExtendedRecorder(judge, *where)
    args = subject.inputs(100).block(0, 300)
    near = args[0] + subject.random.integers(3, size=300).astype(np.uint32)
    for got in ([near, args[-1]], [args[0], near]):
        for batch in judge.batches(args, got[: len(judge.screens)]):
            compiled.count(batch)
            twin.count(batch)
    for ours, theirs in zip(twin.tally.arrays(), compiled.tally.arrays(), strict=True):
        assert np.array_equal(ours, theirs)


def test_mpmath_bears_out_a_value_that_cancels_ten_thousand_bits():
    subject = Subject("tanhshrink", "f80", default_backend(), 0)
    extended.check_extended(subject, [(0x2C36FFFFFFFFFFFFFFFF,)], "nearest")
    assert subject.findings.counts and not subject.findings.faults
