"""Absolute, relative and mean errors, percentiles and segments, against MPFR."""

import math
from fractions import Fraction

import gmpy2
import numpy as np
import pytest

from ulpcheck.errors import UsageError
from ulpcheck.formats import F16, F32
from ulpcheck.options import Limits, readers
from ulpcheck.run.merging import merge
from ulpcheck.run.progress import Progress
from ulpcheck.run.segments import cuts_of

ROUTINES = """
import numpy as np

def series(x):
    return 1 + x * (1 + x * (x.dtype.type(0.5) + x / 6))
"""
FIGURES = ("max_abs_error", "max_rel_error", "mean_ulp", "percentiles")


@pytest.fixture
def series(sweep, tmp_path):
    """Four terms of exp's series: right near 0, and far off by 2."""
    (tmp_path / "routines.py").write_text(ROUTINES)
    target = f"{tmp_path / 'routines.py'}:series"
    return lambda **flags: sweep(target, function="exp", jobs=1, **flags)


def true_errors(fmt, low, high):
    """Rows of the error in ULP, the absolute one and the relative one, for a range of patterns."""
    keys = np.arange(fmt.key(int(low, 16)), fmt.key(int(high, 16)) + 1, dtype=fmt.dtype)
    x, scope = fmt.from_keys(keys).view(fmt.native), {}
    exec(ROUTINES, scope)
    rows = []
    with gmpy2.context(precision=120):
        for given, got in zip(x.tolist(), scope["series"](x).tolist(), strict=True):
            exact = gmpy2.exp(given)
            ulp = 2.0 ** (gmpy2.get_exp(exact) - fmt.precision)
            gap = abs(got - exact)
            rows.append((float(gap / ulp), float(gap), float(gap / exact)))
    return np.array(rows).T


def assert_true(figures, fmt, low, high):
    ulps, absolute, relative = true_errors(fmt, low, high)
    assert figures.count == len(ulps)
    assert figures.max_ulp == pytest.approx(ulps.max())
    assert figures.misrounded == (ulps > 0.5).sum()
    assert figures.max_abs_error == pytest.approx(absolute.max(), rel=2e-4)
    assert figures.max_rel_error == pytest.approx(relative.max(), rel=2e-4)
    assert figures.mean_ulp == pytest.approx(ulps.mean(), rel=1e-4)
    assert list(figures.percentiles) == ["50", "99", "99.9"]
    for name, bound in figures.percentiles.items():
        true = np.sort(ulps)[math.ceil(len(ulps) * Fraction(name) / 100) - 1]
        assert true * (1 - 1e-9) <= bound <= max(2 * true, true + 1 / 8)


@pytest.mark.parametrize(
    ("fmt", "span", "cuts"),
    [
        (F16, "-2:2", ("1", "-0.5", "0", "100")),
        pytest.param(F32, "-0.01001:-0.01", ("-0.010004",), marks=pytest.mark.slow),
        pytest.param(F32, "1.999:2.002", ("2.001",), marks=pytest.mark.slow),
    ],
    ids=["one at a time", "small errors", "large errors"],
)
def test_the_run_and_each_segment_have_the_true_figures(series, fmt, span, cuts):
    result = series(format=fmt.name, exhaustive=True, range=(span,), segments=cuts)
    assert_true(result, fmt, *result.ranges[0])
    assert sum(segment.count for segment in result.segments) == result.count
    for segment in result.segments:
        assert_true(segment, fmt, segment.low, segment.high)
    if fmt == F16:  # A cut starts a segment, with both zeros; one outside the range cuts nothing.
        assert [each.low for each in result.segments] == ["0xc000", "0xb800", "0x8000", "0x3c00"]


def test_a_tolerance_names_the_inputs_that_fail_and_shards_change_nothing(series):
    flags = {"format": "f16", "exhaustive": True, "range": ("-2:2",), "segments": ("-1", "1")}
    flags["limits"] = Limits(abs_tol="0.25", rel_tol="0.125")
    whole = series(**flags)
    ulps, absolute, relative = true_errors(F16, *whole.ranges[0])
    failing = (absolute > 0.25) & (relative > 0.125)
    assert whole.over_limit == sum(whole.profile.over_limit) == failing.sum() > 0
    assert whole.worst_over_limit[0].ulp == pytest.approx(ulps[failing].max())
    assert whole.segments[1].over_limit == 0 < whole.segments[2].over_limit

    merged = merge([(str(n), series(**flags, shard=(n, 3))) for n in (3, 1, 2)], Progress())
    for name in (*FIGURES, "segments", "worst_over_limit", "profile"):
        assert getattr(merged, name) == getattr(whole, name), name


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,,2", "not a list of values"),
        ("1,one", "--segments: .*one"),
        ("nan", "cut at numbers"),
        (",".join(map(str, range(300))), "the limit is 256"),
    ],
    ids=["gap", "word", "nan", "many"],
)
def test_bad_cuts_are_refused(text, message):
    with pytest.raises(UsageError, match=message):
        cuts_of(readers.cuts(text), F32, (0, F32.mask))
