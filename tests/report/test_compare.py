"""What `ulpcheck compare` calls better, worse, or not comparable."""

import json

import pytest
from click.testing import CliRunner
from report.made_results import EXAMPLES, bits, make, widest, with_mismatches

from ulpcheck.cli.compare import command
from ulpcheck.errors import UsageError
from ulpcheck.formats import F32
from ulpcheck.judge.tallying.checks import Check
from ulpcheck.options import Flags, Limits
from ulpcheck.outputs import write_files
from ulpcheck.report.compare.changes import compare
from ulpcheck.result import Failure, Gate, Machine


def holds(region, x):
    return F32.value(int(region.low, 16)) <= x <= F32.value(int(region.high, 16))


@pytest.mark.parametrize(
    ("old", "new", "outcome"),
    [
        (make(), make(), "identical"),
        (make(), make(digest="other"), "same"),
        (make(0.7), make(0.7 + 2**-18), "same"),
        (make(0.7), make(0.6), "better"),
        (make(0.6), make(0.7), "worse"),
        (make(0.7), with_mismatches(make(0.6)), "mixed"),
        (
            make(checks={"range": Check(checked=9, faults=0)}),
            make(checks={"range": Check(checked=9, faults=1)}),
            "worse",
        ),
    ],
)
def test_outcome(old, new, outcome):
    assert compare(old, new).outcome == outcome


def test_a_regression_shows_although_the_maximum_fell():
    comparison = compare(make(3.0, at="100"), make(2.0, at="-0.25"))
    worse, better = comparison.regions
    assert (worse.change, better.change, comparison.outcome) == ("worse", "better", "mixed")
    assert holds(worse, -0.25)
    assert holds(better, 100)
    assert (worse.old.max_ulp, worse.new.max_ulp) == (0.5, 2.0)


@pytest.mark.parametrize(
    "other",
    [
        make(function="cos"),
        make(args=("f64",), results=("f64",)),
        make(flags=Flags(target="demo:sinf", rounding="up")),
    ],
)
def test_different_right_answers_are_refused(other):
    with pytest.raises(UsageError, match="cannot be compared"):
        compare(make(), other)


@pytest.mark.parametrize(
    ("changes", "caveat"),
    [
        ({"mode": "exhaustive"}, "the inputs differ"),
        ({"flags": Flags(target="demo:sinf", seed=1)}, "seed 1"),
        ({"ranges": [(bits("0"), bits("1"))]}, "x from 0 to 1"),
        ({"complete": False}, "the new run is incomplete"),
        ({"flags": Flags(target="demo:sinf", ftz=True)}, "--ftz differs"),
        ({"limits": Limits(profile="vulkan")}, "--profile differs"),
    ],
)
def test_different_runs_get_a_caveat_and_no_verdict(changes, caveat):
    comparison = compare(make(0.9, mode="sampled"), make(0.6, **{"mode": "sampled"} | changes))
    assert comparison.outcome == "not like for like"
    assert caveat in comparison.caveats[0]
    assert not comparison.regions
    assert all(measure.change is None for measure in comparison.measures)


def test_two_searches_show_only_clear_changes():
    comparison = compare(make(0.6, mode="search"), make(50.0, mode="search"))
    assert not comparison.comparable
    assert [region.change for region in comparison.regions] == ["worse"]


@pytest.mark.parametrize(
    ("old", "new", "told", "plots"),
    [
        (make(), make(1e40), "max error 0.56 -> 1e+40", 2),
        (make(1.0, ("f64",) * 5, ("f64",) * 2), widest(), "inf mismatches", 2),
        (EXAMPLES["nothing"](), make(), "the old run is incomplete", 1),
    ],
)
def test_command_prints_and_writes_the_overlay(tmp_path, old, new, told, plots):
    old.save(tmp_path / "old.json")
    new.save(tmp_path / "new" / "result.json")
    words = [str(tmp_path / "old.json"), str(tmp_path / "new"), "--out", str(tmp_path)]
    text = CliRunner().invoke(command, words, catch_exceptions=False).stdout
    assert told in text
    assert max(map(len, text.splitlines())) <= 80
    assert (tmp_path / "compare.html").read_text(encoding="utf-8").count("<img") == plots
    printed = json.loads(CliRunner().invoke(command, [*words, "--json"]).stdout)
    assert printed["measures"][0]["new"] == new.max_ulp


def built(peak=0.56, target="demo:sinf", cflags=None, version="2.39", **changes):
    flags, machine = Flags(target=target, cflags=cflags), Machine(libraries={"glibc": version})
    return make(peak, target=target, flags=flags, machine=machine, **changes)


@pytest.mark.parametrize(
    ("new", "labels"),
    [
        (built(), ("old", "new")),
        (built(target="other:sinf", cflags="-O3"), ("demo:sinf", "other:sinf")),
        (built(cflags="-ffast-math"), ("default", "--cflags -ffast-math")),
        (built(version="2.41"), ("glibc 2.39", "glibc 2.41")),
    ],
)
def test_sides_are_labelled_by_what_differs(new, labels):
    assert compare(built(), new).labels == labels


@pytest.mark.parametrize(
    ("old", "new", "matters"),
    [
        (make(0.56), make(0.57), False),
        (make(0.56), make(0.7), True),
        (make(100.0), make(101.0), False),
        (make(0.5), make(0.5001), True),  # It is no longer correctly rounded.
        (make(), with_mismatches(make()), True),
        (make(3.0, at="100"), make(3.0, at="-0.25"), True),
        (make(0.6, mode="search"), make(0.9, mode="search"), False),
        (make(gate=Gate(passed=True, reasons=[])), make(gate=Gate(passed=False, reasons=[])), True),
    ],
)
def test_what_matters(old, new, matters):
    assert compare(old, new).matters == matters


def compare_folders(tmp_path, old, new, *flags, label=""):
    for side, results in (("old", old), ("new", new)):
        for name, result in results.items():
            result.save(tmp_path / side / name / "result.json")
    words = [f"{label}{tmp_path / 'old'}", str(tmp_path / "new"), "--out", str(tmp_path), *flags]
    return CliRunner().invoke(command, words, catch_exceptions=False).stdout


def test_two_folders_give_what_matters_first_and_sum_up_the_rest(tmp_path):
    old = {name: built() for name in ("a|b", "same", "slight", "bad", "worst")}
    old |= {"fixed": built(9.0), "gone": built(function="cos")}
    peaks = {"a|b": 0.7, "same": 0.56, "slight": 0.57, "bad": 2.0, "worst": 90.0, "fixed": 0.56}
    new = {name: built(peak, version="2.41") for name, peak in peaks.items()}
    printed = compare_folders(tmp_path, old, new)
    assert "glibc 2.39" in printed
    assert max(map(len, printed.splitlines())) <= 80
    title, _, summary, _, headings, _, *rows = (tmp_path / "compare.md").read_text().splitlines()
    assert title == "### Accuracy, from glibc 2.39 to glibc 2.41"
    assert summary == (
        "**Mixed.** 7 checks: 5 with a change that matters; 1 slightly worse; 1 with the same bits."
    )
    assert "| Max ULP: glibc 2.39 | Max ULP: glibc 2.41 |" in headings
    assert [row.split(" | ")[0][2:] for row in rows] == ["worst", "bad", "a\\|b", "fixed", "gone"]
    assert rows[0].startswith("| worst | f32 | 0.56 | 90 | worse | worse for x from ")
    assert (tmp_path / "compare.html").read_text(encoding="utf-8").count("<tr>") == 8


def test_two_libraries_pair_by_function(tmp_path):
    def survey(library):
        return {
            f"{library}/{f}": built(target=f"{library}:{f}", function=f) for f in ("sin", "cos")
        }

    whole = json.loads(compare_folders(tmp_path, survey("a"), survey("b"), "--json", label="A="))
    assert (whole["labels"], whole["outcome"]) == (["A", "b"], "identical")
    assert [check["name"] for check in whole["checks"]] == ["b/cos", "b/sin"]


def test_folders_with_nothing_in_common_are_refused(tmp_path):
    with pytest.raises(UsageError, match="no check in common"):
        compare_folders(tmp_path, {"f": built()}, {"f": built(function="cos")})


@pytest.mark.parametrize(
    ("index", "text"),
    [
        ("survey.csv", "status,result\nmeasured,kept/result.json\nabsent,\n"),
        ("junit.xml", '<testsuites><testcase name="kept" classname="gate"/></testsuites>'),
    ],
)
def test_a_result_that_an_earlier_run_left_is_not_compared(tmp_path, index, text):
    write_files(tmp_path / "new", {index: text})
    old = {"kept": built(9.0), "left": built(function="cos")}
    whole = json.loads(compare_folders(tmp_path, old, old | {"kept": built()}, "--json"))
    outcomes = {check["name"]: check["outcome"] for check in whole["checks"]}
    assert outcomes == {"kept": "better", "left": "removed"}
    assert whole["outcome"] == "not like for like"


@pytest.mark.parametrize("place", ["new", "new/inner"])
@pytest.mark.parametrize(
    ("index", "text", "message"),
    [
        ("survey.csv", "status,result\nunfinished,\n", "is unfinished"),
        ("survey.csv", "status;result\nmeasured;a/result.json\n", "no longer UTF-8 with commas"),
        ("junit.xml", '<a><testcase name="Refused" classname="ulpcheck gate"/></a>', "was refused"),
    ],
)
def test_a_folder_with_no_sure_list_is_refused(tmp_path, place, index, text, message):
    write_files(tmp_path / place, {index: text})
    with pytest.raises(UsageError, match=message):
        compare_folders(tmp_path, {"inner/a": built()}, {"inner/a": built()})


def test_two_lists_of_one_name_and_length_are_not_like_for_like(sweep, tmp_path):
    def run(text):
        (tmp_path / "in.txt").write_text(text)
        return sweep("libm:sqrtf", inputs=str(tmp_path / "in.txt"))

    assert compare(run("1\n2.000001\n4"), run("1\n2\n4")).outcome == "not like for like"


def test_a_routine_that_now_crashes_is_worse():
    broken = built()
    broken.complete, broken.failure = False, Failure(kind="crash", message="it crashed at 1")
    comparison = compare(built(), broken)
    assert (comparison.outcome, comparison.matters) == ("worse", True)
    assert comparison.caveats == ["the new run is incomplete: it crashed at 1"]
