"""`ulpcheck gate`, on routines with planted errors and too few inputs to need a screen."""

import json
from xml.etree import ElementTree

import pytest

# A square root that is `steps` floats too high at each listed argument, or NaN there for None.
ROUTINE = """
import numpy as np

def root(x):
    y = np.sqrt(x)
    for at, steps in {faults}.items():
        y[x == at] = np.nan if steps is None else (y[x == at].view("i2") + steps).view("f2")
    return y
"""
DEFAULTS = """
[defaults]
target = "src/lib.py:root"
function = "sqrt"
format = "f16"
range = "1:1.75"
jobs = 1
"""


@pytest.fixture
def project(tmp_path, ulpcheck):
    """Writes a routine and a gate file in a folder of their own, and runs the gate from above."""
    home = tmp_path / "my project"
    (home / "src").mkdir(parents=True)

    def gate(checks, faults, *flags):
        (home / "src/lib.py").write_text(ROUTINE.format(faults=faults))
        (home / "gate.toml").write_text(DEFAULTS + checks)
        return ulpcheck("gate", "my project/gate.toml", *flags)

    return gate


def by_name(done):
    whole = json.loads(done.stdout)
    assert whole["exit_code"] == done.returncode and whole["passed"] == (done.returncode == 0)
    return {check["name"]: check for check in whole["checks"]}


def test_every_check_runs_and_the_highest_code_wins(project, tmp_path):
    (tmp_path / "my project/bad.py").write_text("import os\ndef f(x): os.abort()")
    checks = """
    [[check]]
    name = "crash"
    target = "bad.py:f"
    max_ulp = 1
    [[check]]
    name = "root"
    region = [
        { name = "low", range = "1:1.4", correctly_rounded = true },
        { name = "at", range = "1.5625", max_ulp = 2 },
        { name = "under", range = "1.5625", max_ulp = 1.99999999999999999999 },
        { name = "abs", range = "1.5625", max_steps = 1, abs_tol = 0.001953125 },
        { name = "nan", range = "1.7:1.75", max_ulp = 1 },
        { name = "allowed", range = "1.7:1.75", max_ulp = 1, allow = { nan = "a <b> | c" } },
    ]
    [[check]]
    name = "known"
    max_steps = 1
    waiver = "until 2.0"
    [[check]]
    name = "cured"
    max_steps = 2
    allow = "nan"
    waiver = "until 1.0"
    [[check]]
    name = "typo"
    target = "snf"
    max_ulp = 1
    [[check]]
    name = "bare"
    [[check]]
    name = "unbounded"
    function = "cbrt"
    profile = "vulkan"
    """
    done = project(checks, {1.5625: 2, 1.75: None}, "--json", "--no-report", "--out", "out")
    found = by_name(done)
    assert done.returncode == 3
    assert {name: (c["verdict"], c["exit_code"]) for name, c in found.items()} == {
        "crash": ("BROKEN", 3),
        "root-low": ("PASSED", 0),
        "root-at": ("PASSED", 0),
        "root-under": ("FAILED", 1),
        "root-abs": ("PASSED", 0),
        "root-nan": ("FAILED", 1),
        "root-allowed": ("PASSED", 0),
        "known": ("NO LIMIT", 2),
        "cured": ("NO LIMIT", 2),
        "typo": ("REFUSED", 2),
        "bare": ("NO LIMIT", 2),
        "unbounded": ("NO LIMIT", 2),
    }
    assert found["cured"]["remarks"] == ["it meets its limits, so its waiver can go"]
    out = tmp_path / "out"
    assert json.loads((out / "root-at/result.json").read_text())["max_ulp"] == 2
    assert not list(out.rglob("*.html"))

    suite = ElementTree.parse(out / "junit.xml").find("testsuite")
    counts = [suite.get(name) for name in ("tests", "failures", "errors", "skipped")]
    assert counts == ["12", "2", "6", "0"]
    assert "1.5625" in suite.find("testcase[@name='root-under']/failure").get("message")
    assert "a <b> | c" in suite.find("testcase[@name='root-allowed']/system-out").text
    summary = (out / "summary.md").read_text()
    (row,) = (line for line in summary.splitlines() if line.startswith("| root-at |"))
    assert row.startswith("| root-at | PASSED | f16 | 2 | 1.5625 | ")
    assert row.endswith(" | 1 | 0 | 1 | exhaustive | 2 ULP | yes |")
    assert r"nan waived at 1 input: a &lt;b> \| c" in summary and "until 2.0" in summary


def test_the_table_the_index_and_an_optional_check(project, tmp_path):
    checks = '[[check]]\nname = "a b"\ncheck = ["monotonic"]\n'
    checks += '[[check]]\nname = "other"\ntarget = "sqrtf"\nformat = "f32"\nrange = 4\nmax_ulp = 0'
    done = project(checks, {1.5625: 3}, "--only", "a*")
    assert done.returncode == 1
    assert done.stdout.splitlines()[1].split() == [
        "a",
        "b",
        "FAILED",
        "f16",
        "3",
        "1.5625",
        "1",
        "0",
        "769",
    ]
    assert "the monotonic check found" in done.stdout
    assert 'href="a%20b/report.html"' in (tmp_path / "reports/index.html").read_text()
    assert (tmp_path / "reports/a b/report.html").exists()

    waived = checks.replace("check = [", 'max_ulp = 3\nallow = "monotonic"\ncheck = [')
    found = by_name(project(waived, {1.5625: 3}, "--json", "--no-report", "--backend", "pure"))
    assert [check["verdict"] for check in found.values()] == ["PASSED", "PASSED"]
    assert [check["result"]["backend"] for check in found.values()] == ["numpy", "pure"]


@pytest.mark.slow
def test_a_baseline_over_its_life(project, tmp_path):
    def gate(checks, faults, *flags):
        return by_name(project(checks, faults, "--json", "--no-report", *flags))

    check, faults = '[[check]]\nname = "root"\n', {1.5625: 5, 1.265625: 3}
    file = tmp_path / "my project/gate.baseline.json"
    assert gate(check, faults, "--update")["root"]["exit_code"] == 0
    text = file.read_text()
    record = json.loads(text)["checks"]["root"]
    assert record["max_ulp"] == 5 and record["counts"] == {"misrounded": 2, "max steps": 5}
    assert list(record["worst"].items())[:2] == [("0x3e40", 5), ("0x3d10", 3)]

    changed = f'{check}range = "1:1.5"\n[[check]]\nname = "new"\n'
    found = gate(changed, faults)
    assert "the sweep has changed" in found["root"]["reasons"][0]
    assert "not in the baseline" in found["new"]["reasons"][0]

    # No headline figure moves, but the replay sees this.
    found = gate(check, {1.5625: 5, 1.265625: 4})["root"]
    assert found["exit_code"] == 1 and not found["result"]["gate"]["passed"]
    assert "(0x3d10) rose from 3 to 4" in found["reasons"][0]

    found = gate(check + 'waiver = "no excuse for this"', faults | {1.5: 1, 1.75: None})["root"]
    assert found["exit_code"] == 1
    assert "misrounded rose from 2 to 3" in found["reasons"][0]
    assert "nan mismatches rose from 0 to 1" in found["reasons"][1]

    found = gate(check, {1.265625: 3})["root"]
    assert found["exit_code"] == 0
    assert "better than the baseline: max ULP fell from 5 to 3" in found["remarks"]
    assert file.read_text() == text

    # A check that cannot run keeps its record.
    broken = f'{check}target = "gone.py:f"\n[[check]]\nname = "new"\n'
    assert gate(broken, faults, "--update")["root"]["exit_code"] == 2
    assert json.loads(file.read_text())["checks"] == {"root": record, "new": record}


def test_outliers_hide_no_growth_from_a_baseline(project):
    def reasons(steps, *flags):
        faults = {1.5625: 100, 1.265625: 99, 1.125: 98, 1.12890625: steps}
        check = '[[check]]\nname = "root"\nmax_ulp = 3\nwaiver = "three bad inputs"'
        return by_name(project(check, faults, "--json", "--no-report", *flags))["root"]["reasons"]

    assert reasons(3, "--update") == []
    assert reasons(20)[:2] == [
        "worse than the baseline: inputs over the limit of 3 ULP rose from 3 to 4",
        "worse than the baseline: errors above 4 ULP rose from 3 to 4",
    ]


@pytest.mark.slow
def test_a_waiver_lets_no_first_input_pass_a_limit_that_the_baseline_met(project):
    check = '[[check]]\nname = "r"\nrange = "3.9:4.1"\nmax_ulp = 1\nabs_tol = 0.005\nwaiver = "w"'
    assert project(check, {3.998046875: -3}, "--no-report", "--update").returncode == 0
    found = by_name(project(check, {4: 3}, "--json", "--no-report"))["r"]
    assert "an absolute 0.005 rose from 0 to 1" in found["reasons"][0]


@pytest.mark.slow
def test_a_search_is_held_to_its_limit_at_what_an_earlier_one_found(project, tmp_path):
    def gate(keys, *flags):
        check = f'[[check]]\nname = "r"\nrange = "1:60000"\nsearch = 100\n{keys}'
        return by_name(project(check, {1629: 5}, "--json", "--no-report", *flags))["r"]

    (tmp_path / "my project/seeds.txt").write_text("1629")
    assert gate('inputs = "seeds.txt"', "--update")["result"]["max_ulp"] > 4
    assert gate("seed = 1\nmax_ulp = 6", "--update")["verdict"] == "PASSED"
    found = gate("seed = 1\nmax_ulp = 1")
    assert found["result"]["max_ulp"] <= 0.5 and found["verdict"] == "FAILED"
    assert found["reasons"][0].startswith("over the limit of 1 ULP at 1629 ")


ONE_RECORD = '{"schema": 2, "checks": {"a": {"sweep": {}, "max_ulp": 1, %s}}}'


@pytest.mark.parametrize(
    "baseline, words",
    [
        ("<<<<<<< HEAD", "is not a baseline"),
        ('{"schema": 9}', "has schema 9"),
        (ONE_RECORD % '"max_ulp": 9', 'it has "max_ulp" more than once'),
        (ONE_RECORD % '"worst": {"0X3F800000": 1}', "matching regex"),
        (ONE_RECORD % '"above": {"1": -1}', "Expected `int` >= 0"),
    ],
)
def test_a_bad_baseline_is_refused_and_kept(project, tmp_path, baseline, words):
    (file := tmp_path / "my project/gate.baseline.json").write_text(baseline)
    done = project("[[check]]\nmax_ulp = 1", {}, "--update")
    assert done.returncode == 2 and words in done.stderr
    assert file.read_text() == baseline


def test_a_misspelt_key_stops_the_gate_before_any_check(project, tmp_path):
    done = project("[[check]]\nmax_ulp = 1\n[[check]]\nmax_ulps = 1", {})
    assert done.returncode == 2 and "line 11: unknown key 'max_ulps'" in done.stderr
    assert not (tmp_path / "reports").exists()


def test_a_checks_limit_holds_wherever_no_region_does(project):
    check = '[[check]]\nname = "r"\nmax_ulp = 1\n[[check.region]]\nrange = "1.5:1.625"\nmax_ulp = 3'
    found = by_name(project(check, {1.5625: 2, 1.6259765625: 2}, "--json", "--no-report"))
    assert {name: (c["verdict"], c["result"]["count"]) for name, c in found.items()} == {
        "r-1": ("PASSED", 129),
        "r-rest-1": ("PASSED", 512),
        "r-rest-2": ("FAILED", 128),
    }


def test_a_checks_own_range_is_held_beside_its_regions_or_refused(project):
    check = (
        '[[check]]\nname = "r"\nrange = "1:1.5"\n[[check.region]]\nrange = "1:1.25"\nmax_ulp = 1'
    )
    flags = ("--json", "--no-report")
    assert by_name(project(check, {}, *flags))["r-rest"]["exit_code"] == 2
    assert project(check, {}, *flags, "--update").returncode == 0
    assert by_name(project(check, {1.375: 2}, *flags))["r-rest"]["verdict"] == "FAILED"


def test_a_check_whose_only_test_is_allowed_to_fail_is_refused(project):
    done = project('[[check]]\ncheck = "range"\nallow = "range"', {1.375: 99}, "--no-report")
    assert done.returncode == 2 and "nothing can fail this check" in done.stdout


def test_a_gain_in_one_range_hides_no_loss_in_another(project):
    outliers = {1.0078125: 9, 1.015625: 8, 1.0234375: 7}
    check, flags = '[[check]]\nname = "r"\nmax_ulp = 1\nwaiver = "known"', ("--json", "--no-report")
    found = by_name(project(check, outliers | {1.265625: 3}, *flags, "--update"))
    assert found["r"]["verdict"] == "WAIVED"
    assert by_name(project(check, outliers | {1.5625: 3}, *flags))["r"]["reasons"] == [
        "worse than the baseline: in the range 1.5625:1.5625, max ULP rose from correct rounding "
        "to 3 and misrounded rose from 0 to 1"
    ]


@pytest.mark.slow
def test_a_sample_says_so_and_stays_until_the_baseline_is_updated(project, tmp_path):
    check = '[[check]]\nname = "r"\ntarget = "sqrtf"\nformat = "f32"\nrange = "1:1.25"\n'
    done = project(check, {}, "--no-report", "--update")
    assert "PASSED on a sample" in done.stdout and "exhaustive = true" in done.stdout

    def result(*flags):
        done = project(f"{check}max_ulp = 0.5", {}, "--json", "--no-report", *flags)
        return by_name(done)["r"]["result"]

    assert "--exhaustive tries all 2,097,153" in result()["gate"]["sample"]
    file = tmp_path / "my project/gate.baseline.json"
    file.write_text(file.read_text().replace(" sampled ", " sampled 0"))
    assert "this release of ulpcheck" in result()["gate"]["reasons"][0]
    swept = result("--update")
    assert (swept["count"], swept["gate"]) == (2_097_153, {"passed": True, "reasons": []})


@pytest.mark.parametrize(("line", "flags"), [("max_upl = 1", []), ("", ["--jobs", "0"])])
def test_a_refused_gate_leaves_no_earlier_pass(project, tmp_path, line, flags):
    check = '[[check]]\nname = "r"\nmax_ulp = 1\n'
    assert project(check, {}, "--no-report", "--out", "out").returncode == 0
    assert project(check + line, {}, *flags, "--out", "out").returncode == 2
    out = tmp_path / "out"
    assert "**Refused.**" in (out / "summary.md").read_text()
    assert (
        ElementTree.parse(out / "junit.xml").find(".//error").get("message").startswith("Refused")
    )
    assert [path.name for path in out.glob("r/[!.]*")] == ["result.previous.json"]


def test_a_refused_run_with_a_limit_leaves_no_earlier_pass(ulpcheck, tmp_path):
    def files_after(*flags):
        ulpcheck("run", "libm:sqrtf", *flags, "--no-report", "--out", "out")
        return [path.name for path in (tmp_path / "out").glob("[!.]*")]

    assert files_after("--range", 4, "--max-ulp", 0) == ["result.json"]
    assert files_after("--range", "2:1") == ["result.json"]
    assert files_after("--range", "2:1", "--max-ulp", 0) == ["result.previous.json"]
