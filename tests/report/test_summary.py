"""The summary as users see it: piped, in ASCII, and at 80 columns."""

import os
import subprocess
import sys

import pytest
from report.made_results import EXAMPLES, LARGEST, bits, make, replace, widest

from ulpcheck.options import Flags
from ulpcheck.report import wording
from ulpcheck.report.summary import print_summary
from ulpcheck.result import Gate, Histogram


@pytest.fixture
def summary(capsys, monkeypatch):
    monkeypatch.delenv("FORCE_COLOR", raising=False)

    def printed(result):
        print_summary(result)
        return capsys.readouterr().out

    return printed


@pytest.mark.parametrize("name", EXAMPLES)
def test_piped_output_is_plain_and_fits_80_columns(summary, name):
    text = summary(EXAMPLES[name]())
    assert max(map(len, text.splitlines())) <= 80
    assert "\x1b" not in text


def test_first_line_says_what_was_compared(summary):
    result = make(flags=Flags(target="demo:sinf", rounding="down", ftz=True))
    first = summary(result).splitlines()[0]
    assert first == "demo:sinf against exact sin in f32, backend c, rounding down, ftz"


def test_longest_numbers_stay_whole(summary):
    words = summary(widest()).split()
    for spelling in ("-2.225073858507201e-308", "-0x0.fffffffffffffp-1022", "0x800fffffffffffff"):
        assert spelling in words
    assert "1.798e+308" in words


def test_every_optional_figure_is_told(summary):
    text = " ".join(summary(widest()).split())
    for expected in (
        "Verdict FAILED 1 input is over the limit",
        "Limits --max-ulp 1.5",
        "7 with arg1 from 1e+30 to 2e+30",
        "Skipped 2",
        "Undecided 1",
        "Flushed 4",
        "result 2 1.798e+308 ULP",
        "range 3 faults in 64,000 checked",
        "To see the first again: ulpcheck run again",
        "Note A note.",
    ):
        assert expected in text


def test_errors_round_up(summary):
    assert "Max error   0.5001 ULP at x = 1.5\n" in summary(make(0.500001))


@pytest.mark.parametrize(
    "changes",
    [
        {"mode": "sampled"},
        {"mode": "listed"},
        {"mode": "search"},
        {"complete": False},
        {"undecided": 1},
    ],
)
def test_only_a_whole_sweep_is_no_lower_bound(summary, changes):
    assert "lower bound" not in summary(make())
    assert "lower bound" in summary(make(**changes))


def test_a_search_shows_no_share_and_no_histogram(summary):
    text = summary(EXAMPLES["search"]())
    assert "%" not in text
    assert "Errors in" not in text


def test_a_broken_run_names_its_input_and_never_reads_as_passed(summary):
    text = summary(replace(EXAMPLES["nothing"](), gate=Gate(passed=True, reasons=[])))
    assert "INCOMPLETE" in text
    assert "the routine died of SIGSEGV at 1 (0x3f800000)" in text
    assert "PASSED" not in text


def test_a_narrowed_range_is_named(summary):
    assert "exhaustive, x from -0 to 88" in summary(make(ranges=[(bits("-0"), bits("88"))]))


@pytest.mark.parametrize(
    ("count", "total", "shown"),
    [
        (0, 5, "0%"),
        (5, 5, "100%"),
        (1, 2**32, "2.33e-8%"),
        (2**32 - 1, 2**32, ">99.9%"),
        (1, 10, "10%"),
        (999, 1000, "99.9%"),
    ],
)
def test_shares_never_flatter(count, total, shown):
    assert wording.share(count, total) == shown


@pytest.mark.parametrize("peak", [0.5, 3.9, 100.0, 1e40, LARGEST])
def test_histogram_stays_short_and_loses_no_input(summary, peak):
    edges = make(peak).histogram.edges
    counts = list(range(1, len(edges)))
    text = summary(make(peak, histogram=Histogram(edges=edges, counts=counts)))
    header, *rows = text.split("log scale)\n")[1].split("\n\n")[0].splitlines()
    assert 4 <= len(rows) <= 13
    column_end = header.index("inputs") + len("inputs")
    assert sum(int(row[:column_end].split()[-1].replace(",", "")) for row in rows) == sum(counts)


def test_integer_errors_have_whole_edges(summary):
    rows = summary(EXAMPLES["integers"]()).split("share\n")[1].splitlines()
    assert rows[0].split()[:2] == ["0", "63,999"]
    assert rows[1].split()[:3] == ["0", "1", "1"]


def test_ascii_stdout_shows_users_text_as_typed_and_loads_nothing_heavy(tmp_path):
    EXAMPLES["hostile"]().save(tmp_path / "result.json")
    script = (
        "import pathlib, sys; from ulpcheck.result import load_result;"
        "from ulpcheck.report.summary import print_summary;"
        "print_summary(load_result(pathlib.Path(sys.argv[1])));"
        "assert not {'pandas', 'matplotlib', 'jinja2'} & set(sys.modules)"
    )
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    run = subprocess.run(
        [sys.executable, "-c", script, tmp_path], env=environment, capture_output=True, check=True
    )
    assert r"=[bold]<script>alert(1)</script>|$\x$ \u03c0\x1b[31m" in run.stdout.decode("ascii")
