"""Whole summaries and Markdown reports, held to the files in golden/.

After a change that is meant, write them anew and read the diff:

    UPDATE_GOLDEN=1 pytest tests/report/test_golden.py
"""

import os
from pathlib import Path

import pytest
from report.made_results import EXAMPLES, make, with_mismatches

from ulpcheck.report import plots, write_report
from ulpcheck.report.compare.changes import compare
from ulpcheck.report.compare.showing import print_comparison
from ulpcheck.report.drawing import Plot
from ulpcheck.report.summary import print_summary

GOLDEN = Path(__file__).with_name("golden")


def assert_golden(name, text):
    if os.environ.get("UPDATE_GOLDEN"):
        (GOLDEN / name).write_text(text, encoding="utf-8")
    assert text == (GOLDEN / name).read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def plain(monkeypatch):
    monkeypatch.delenv("FORCE_COLOR", raising=False)


@pytest.mark.parametrize("name", EXAMPLES)
def test_summary(capsys, name):
    print_summary(EXAMPLES[name]())
    assert_golden(f"{name}.txt", capsys.readouterr().out)


@pytest.mark.parametrize("name", ["sound", "widest", "nothing", "hostile", "segmented"])
def test_markdown_report(tmp_path, monkeypatch, name):
    monkeypatch.setattr(plots, "all_plots", lambda result: [Plot("profile", "A plot", "", b"")])
    write_report(EXAMPLES[name](), tmp_path)
    assert_golden(f"{name}.md", (tmp_path / "report.md").read_text(encoding="utf-8"))


def test_comparison(capsys):
    old, new = make(3.0, at="100"), with_mismatches(make(2.0, at="-0.25"))
    print_comparison(old, new, compare(old, new))
    assert_golden("comparison.txt", capsys.readouterr().out)
