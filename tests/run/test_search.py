"""Guided search: what it finds, what it tries, and what it refuses."""

import csv
import ctypes
import json
import math
import os
import platform
import re
import signal
import struct
import subprocess
import time

import gmpy2
import numpy as np
import pytest

from ulpcheck.errors import UsageError
from ulpcheck.inputs import KeyRange, edge_values
from ulpcheck.options import Flags
from ulpcheck.run import checkpoint
from ulpcheck.run.merging import merge
from ulpcheck.run.planning import inputs_of
from ulpcheck.run.progress import Progress
from ulpcheck.run.search.candidates import Candidates, Quota
from ulpcheck.run.search.elite import among
from ulpcheck.run.search.runs import opposite, runs_beyond
from ulpcheck.run.search.space import keys_of
from ulpcheck.targets import Request, function_named, resolve

# Each routine is exact but for a peak, which gains a step each time the distance to it halves.
PLANTED = """
#include <math.h>
#include <stdint.h>
#include <string.h>

static int height(double distance, int foot, int top) {
    if (!(distance < ldexp(1, -foot))) return 0;
    return distance < ldexp(1, -top) ? top - foot : -foot - ilogb(distance);
}
static double raised(double y, int steps) {
    int64_t bits;
    memcpy(&bits, &y, 8);
    bits += steps;
    memcpy(&y, &bits, 8);
    return y;
}
double peak(double x) { return raised(sqrt(x), height(fabs(x - 2.7182), 6, 46)); }
/* A plateau that is higher than the foot of the peak, and a thousand times as wide. */
double decoyed(double x) { return x > 100 && x < 1e6 ? raised(sqrt(x), 12) : peak(x); }
double needle(double x) { return raised(sqrt(x), height(fabs(x - 2.7182), 30, 46)); }
double gap(double x) { return x >= 2.7182 && x <= 2.7183 ? NAN : sqrt(x); }
/* A gap of 2^-16 of each binade, and errors elsewhere that draw the search away. */
double gaps(double x) {
    int exponent;
    if (fabs(frexp(x, &exponent) - 0.7 - exponent / 99.0) < 0x1p-18) return NAN;
    return raised(sqrt(x), x > 100 && x < 101 ? 3 : 0);
}
/* Eight sawteeth of 3.5 ULP, and a rounding. One input in 8e8 is within 1.3 ULP of their sum. */
double teeth(double x) {
    uint64_t bits, factor = 0x9E3779B97F4A7C15;
    double sum = 0, y = sqrt(x);
    memcpy(&bits, &x, 8);
    for (int i = 0; i < 8; i++, factor *= 0xD1342543DE82EF95) sum += bits * factor >> 11;
    return y + (fma(-y, y, x) / (2 * y) + sum * 3.5 * 0x1p-105);
}
double fenced(double x, double y) {
    return x < 1 || x > 1.000000001 || y > -3 || y < -3.00000001 ? NAN : hypot(x, y);
}
double pair(double x, double y) {
    return raised(x * y, height(fmax(fabs(x - 1.234), fabs(y + 5.678)), 1, 21));
}
int64_t whole(int64_t a, int64_t b) {
    return (a > b ? a : b) + height(fabs(a - 123456789.0) / 0x1p40, 16, 40);
}
"""


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    (folder / "planted.c").write_text(PLANTED)
    build = ["cc", "-O2", "-shared", "-fPIC", "planted.c", "-o", "planted.so", "-lm"]
    subprocess.run(build, cwd=folder, check=True)
    return folder / "planted.so"


@pytest.fixture(scope="module")
def run(sweep):
    return sweep


def double(text):
    return struct.unpack(">d", bytes.fromhex(text[2:]))[0]


def space_of(target, **flags):
    flags = Flags(target=target, **flags)
    resolved = resolve(Request.of(flags))
    return inputs_of(flags, resolved, function_named(resolved.function))


SQRT = {"function": "sqrt", "format": "f64"}


@pytest.mark.slow
@pytest.mark.parametrize("symbol", ["peak", "decoyed"])
def test_climbs_a_narrow_peak_that_sampling_misses(run, planted, symbol):
    found = run(f"{planted}:{symbol}", search=300_000, **SQRT)
    assert (found.mode, found.count, found.complete) == ("search", 300_000, True)
    assert found.max_steps == 40
    assert double(found.worst[0].args[0]) == pytest.approx(2.7182, abs=2**-45)
    assert found.audited >= 256
    assert run(f"{planted}:{symbol}", samples=300_000, **SQRT).max_steps < 20


def test_climbs_a_peak_in_two_arguments(run, planted):
    found = run(f"{planted}:pair", function="mul", format="f64", search=300_000)
    assert found.max_steps == 20
    assert [*map(double, found.worst[0].args)] == pytest.approx([1.234, -5.678], abs=2**-20)


def test_climbs_a_peak_in_integers(run, planted):
    found = run(f"{planted}:whole", function="imax", format="i64", search=300_000)
    assert found.max_ulp == 24
    assert abs(int(found.worst[0].args[0], 16) - 123456789) <= 1


def test_follows_a_mismatch_to_both_ends_of_its_range(run, planted):
    found = run(f"{planted}:gap", search=300_000, range=("2:3",), **SQRT)
    (gap,) = found.mismatch_ranges
    assert (double(gap.low), double(gap.high)) == pytest.approx((2.7182, 2.7183), abs=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("budget", [5_000_001, 70_000_001])
def test_a_search_in_runs_climbs_too_and_spends_its_budget(run, planted, budget):
    found = run(f"{planted}:decoyed", search=budget, **SQRT)
    assert (found.count, found.max_steps, found.unproved) == (budget, 40, 0)
    assert found.audited >= 256


@pytest.mark.slow
def test_a_search_in_runs_comes_upon_narrow_faults(run, planted):
    """So many single draws would meet each gap about nine times."""
    found = run(f"{planted}:gaps", search=70_000_000, range=("0x1p-8:0x1p8",), **SQRT)
    assert [math.frexp(double(gap.low))[1] for gap in found.mismatch_ranges] == [*range(-7, 9)]


@pytest.mark.parametrize("near", [False, True])
def test_runs_cover_as_much_ground_as_single_draws(near):
    space, indices = space_of("libm:exp", search=10**8), np.arange(1 << 21, dtype=np.uint64)
    centres = keys_of(space.formats, [np.full(len(indices), 3.0).view(np.uint64)])
    singles = space.near(centres, indices) if near else space.explore(indices)
    draws = keys_of(space.formats, singles)[:, : len(indices) // 32]
    centres = centres[:, : draws.shape[1]] if near else opposite(space, draws)
    in_runs = runs_beyond(space, draws, centres, 32).columns()
    in_order = np.sort(in_runs[0]), np.sort(singles[0])
    for width in (46, 40, 34):  # Of a fault, in bits.
        covered, due = (np.count_nonzero(np.diff(own >> np.uint64(width))) for own in in_order)
        assert covered > 0.9 * due


@pytest.mark.slow
def test_evolution_lines_up_roundings_whatever_the_workers(run, planted):
    flags = {"target": f"{planted}:teeth", "search": 17_000_000, "range": ("1:2",), **SQRT}
    alone, shared = (run(**flags, jobs=jobs) for jobs in (1, 2))
    assert alone.count == 17_000_000
    assert 28.5 - 1.3 < alone.max_ulp <= 28.5
    shared.timing = alone.timing
    assert shared == alone


@pytest.mark.slow
def test_evolution_stays_in_range(run, planted):
    ranges = ("1:1.000000001", "-3.00000001:-3")
    found = run(f"{planted}:fenced", function="hypot", format="f64", search=1 << 24, range=ranges)
    assert (found.count, sum(found.mismatches.values())) == (1 << 24, 0)
    assert found.misrounded > 0


def test_each_shard_climbs_on_draws_of_its_own(run, planted):
    flags = {"target": f"{planted}:peak", "search": 400_000, **SQRT}
    shards = [run(**flags, shard=(index, 2)) for index in (1, 2)]
    assert [shard.max_steps for shard in shards] == [40, 40]
    assert shards[0].digest != shards[1].digest
    whole = merge([("shard", shard) for shard in shards], Progress())
    assert (whole.mode, whole.count, whole.complete) == ("search", 400_000, True)
    assert whole.max_ulp == max(shard.max_ulp for shard in shards)


class Interrupting(Progress):
    def __init__(self, after):
        self.left, self.warnings = after, []

    def advance(self, units):
        self.left -= units
        if self.left <= 0 < self.left + units:
            time.sleep(1.5)  # For the probe.
            os.kill(os.getpid(), signal.SIGINT)

    def warn(self, message):
        self.warnings.append(message)


@pytest.mark.slow
@pytest.mark.parametrize("jobs", [1, 2])  # It stops between two rounds, or within one.
def test_a_resumed_search_ends_as_an_unbroken_one(run, planted, tmp_path, monkeypatch, jobs):
    monkeypatch.setattr(checkpoint, "INTERVAL_SECONDS", 0)
    flags = {"target": f"{planted}:decoyed", "search": 100_000, "jobs": jobs, **SQRT}
    whole = run(**flags)
    assert not run(**flags, folder=tmp_path, progress=Interrupting(50_000)).complete
    resumed = run(**flags, folder=tmp_path, resume=True, progress=(told := Interrupting(0)))
    assert "resuming after" in told.warnings[0]
    resumed.timing = whole.timing
    assert resumed == whole


def test_looks_around_listed_inputs(run, planted, tmp_path):
    """The listed input has no error of its own: it lies just outside the needle."""
    (tmp_path / "hint.txt").write_text("2.718200001\n")
    needle = {"target": f"{planted}:needle", "search": 100_000, **SQRT}
    assert run(**needle).misrounded == 0
    assert run(**needle, inputs=str(tmp_path / "hint.txt")).max_steps == 16


def test_a_correct_routine_gets_no_false_alarm_and_little_of_mpmath(run):
    found = run("libm:sqrt", search=1_000_000)
    assert (found.misrounded, found.undecided, sum(found.mismatches.values())) == (0, 0, 0)
    assert 0.4999 < found.max_ulp <= 0.5
    assert found.escalated < found.count // 50


@pytest.mark.skipif(
    platform.libc_ver() != ("glibc", "2.36") or platform.machine() != "x86_64",
    reason="the figure is that of glibc 2.36 on x86-64",
)
def test_finds_the_slivers_of_glibcs_log(run):
    found = run("libm:log", search=1_000_000, range=("1e-3:1e3",))
    x, log = double(found.worst[0].args[0]), ctypes.CDLL("libm.so.6").log
    log.restype, log.argtypes = ctypes.c_double, [ctypes.c_double]
    with gmpy2.context(precision=200):
        error = abs(log(x) - gmpy2.log(x)) / math.ulp(log(x))
    assert found.max_ulp == pytest.approx(float(error), abs=1e-9)
    assert found.max_ulp > 0.515  # The largest known is 0.5190.


@pytest.mark.slow
def test_depends_on_the_seed_and_not_on_the_workers(run, measure, planted):
    target, budget = f"{planted}:decoyed", 70_001
    alone = json.loads(run(target, search=budget, seed=5, **SQRT).to_json())
    flags = ("--function", "sqrt", "--format", "f64", "--search", budget, "--seed", 5)
    shared = measure(target, *flags, "--jobs", 3)
    assert shared["count"] == budget
    assert shared | {"timing": None} == alone | {"timing": None}
    assert run(target, search=budget, seed=6, **SQRT).digest != alone["digest"]


def test_stays_in_range_and_dumps_every_evaluation(run, planted, tmp_path):
    ranges, dump = ("1.234:2", "-6:-5.7"), tmp_path / "tried.csv"
    run(f"{planted}:pair", dump=dump, function="mul", format="f64", search=20_003, range=ranges)
    with dump.open() as file:
        rows = [(double(row["arg1"]), double(row["arg2"])) for row in csv.DictReader(file)]
    assert len(rows) == 20_003
    assert tuple(np.min(rows, axis=0)) == (1.234, -6)
    assert tuple(np.max(rows, axis=0)) == (2, -5.7)


def test_a_space_within_the_budget_is_tried_whole(run):
    flags = {"target": "tanhf", "range": ("0.5:0.50001",)}
    found, swept = run(search=500, **flags), run(exhaustive=True, **flags)
    assert (found.count, found.max_ulp) == (500, swept.max_ulp)
    assert f"all {swept.count} inputs" in " ".join(found.notes)
    assert run("tanhf", search=100, range=("0.5",)).count == 100


def test_starts_from_every_binade_edge_value_and_landmark():
    space = space_of("libm:j0", search=10**6)
    (patterns,) = space.block(0, space.seed_count)
    values = patterns.view(np.float64)
    for side in (values[values > 0], -values[values < 0]):
        assert set(np.frexp(side[np.isfinite(side)])[1].tolist()) == set(range(-1073, 1025))
    (edges,) = edge_values(function_named("j0"), space.sample.signature, space.ranges)
    assert np.isin(edges, patterns).all()
    first_root, nearest_to_a_quarter_turn = 2.404825557695773, math.ldexp(6381956970095103, 797)
    assert np.isin([first_root, math.pi / 2, nearest_to_a_quarter_turn], values).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("target", "ranges"),
    [
        ("xmp:div32", ("all", "5:1000", "all", "7")),
        ("ascend_vec:div_s64", ("all", "-9223372036854775808:-3")),
        ("ascend_vec:div_1ulp_f16", ("-0:0", "60000:inf")),
        ("libm:ldexp", ("-inf:-1e300", "-3:3")),
    ],
)
def test_draws_stay_in_range_in_any_format(target, ranges):
    space, indices = space_of(target, search=100_000, range=ranges), np.arange(6000, dtype="u8")
    centres = space.anchors[:, indices % space.anchors.shape[1]]
    near = space.near(centres, indices)
    runs = runs_beyond(space, keys_of(space.formats, near), centres, 64)
    close = among(space, keys_of(space.formats, near), np.arange(6000), indices)
    for columns in (space.block(0, 30_000), near, close, runs.columns()):
        for fmt, keys, column in zip(space.formats, space.ranges, columns, strict=True):
            assert column.dtype == fmt.dtype
            assert keys.low <= fmt.keys(column).min() <= fmt.keys(column).max() <= keys.high
            assert len(np.unique(column)) >= min(keys.size, 100)


def test_says_when_the_budget_is_too_small_for_the_seeds():
    space = space_of("libm:sqrt", search=1000)
    assert space.seed_count == 500
    assert "raise --search" in space.notes[-1]


def test_keeps_to_bessel_orders_that_end_in_good_time():
    space, indices = space_of("jnf", search=100_000), np.arange(50_000, dtype=np.uint64)
    explored = space.block(space.seed_count, 100_000)[0].view(np.int32)
    centres = space.anchors[:, indices % space.anchors.shape[1]]
    moved = space.near(centres, indices)[0].view(np.int32).astype(np.int64)
    assert np.abs(explored).max() == np.abs(moved).max() == 128


def test_candidates_are_the_best_of_each_niche_in_any_order_of_arrival():
    random = np.random.default_rng(0)
    keys = random.integers(0, 256, (2, 3000), np.uint64)
    errors = 1.0 + (keys[0] * keys[1] % 97)  # With many ties.
    quota, best = Quota.of(20, [KeyRange(0, 255)] * 2, bits=3), {}
    for error, x, y in sorted(zip((-errors).tolist(), *keys.tolist(), strict=True)):
        best.setdefault((x // 32, y // 32), (error, x, y))
    for parts in (1, 7, 100):
        candidates = Candidates.none(quota)
        for lanes in np.array_split(random.permutation(3000), parts):
            candidates = candidates.joined(keys[:, lanes], errors[lanes])
        assert [*zip(-candidates.errors, *candidates.keys, strict=True)] == [*best.values()][:20]


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ({"exhaustive": True}, "--search and --exhaustive"),
        ({"samples": 10}, "--search and --samples"),
        ({"search": 0}, "--search 0 is out of range"),
        ({"search": 2**40 + 1}, "is out of range"),
        ({"check": ("range",)}, "--check range does not go with --search"),
        ({"spacing": "linear", "range": ("0:inf",)}, "needs finite ends"),
        ({"inputs": "seeds.txt", "search": 100}, "has 200 inputs, more than --search 100"),
        ({"inputs": "seeds.txt", "range": ("0:50",)}, "holds 199.*outside --range"),
    ],
)
def test_refuses(flags, complaint, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "seeds.txt").write_text("".join(f"{n}\n" for n in range(200)))
    with pytest.raises(UsageError, match=complaint):
        space_of("libm:sqrt", **{"search": 1000, **flags})


def test_refuses_a_capture(tmp_path):
    np.save(tmp_path / "out.npy", np.ones(1000))
    with pytest.raises(UsageError, match="holds captured results"):
        space_of(str(tmp_path / "out.npy"), search=1000, **SQRT)


@pytest.mark.slow
def test_reports_a_lower_bound_and_no_shares(ulpcheck, planted, tmp_path):
    flags = ("--function", "sqrt", "--format", "f64", "--search", "5e4", "--jobs", 1)
    done = ulpcheck("run", f"{planted}:peak", *flags, "--max-ulp", 2, "--out", "out")
    assert done.returncode == 1
    page = (tmp_path / "out" / "report.html").read_text()
    page = re.sub(r"<(style|script|svg).*?</\1>|<[^>]*>", " ", page, flags=re.DOTALL)
    for text in (done.stdout, page):
        assert "lower bound" in text
        assert "%" not in text
    result = json.loads((tmp_path / "out" / "result.json").read_text())
    assert result["histogram"]["counts"] == []
    assert "lower bound" in " ".join(result["notes"])
