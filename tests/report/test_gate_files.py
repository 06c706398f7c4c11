"""What a gate prints and writes."""

from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from ulpcheck.cli import main


@pytest.fixture(scope="module")
def gated(tmp_path_factory):
    """The output and the folder of a gate in which lrintf skips two of its three inputs."""
    folder = tmp_path_factory.mktemp("gate")
    (folder / "in.txt").write_text("2.5\nnan\n1e30\n")
    (folder / "g.toml").write_text(
        '[[check]]\ntarget = "libm:lrintf"\ninputs = "in.txt"\ncorrectly_rounded = true\n'
    )
    words = ["gate", str(folder / "g.toml"), "--jobs", "1", "--out", str(folder / "out")]
    done = CliRunner().invoke(main, words)
    assert done.exit_code == 0, done.output
    return done.stdout, folder / "out"


def test_skips_show_wherever_the_verdict_does(gated):
    printed, folder = gated
    for text in (printed, (folder / "summary.md").read_text()):
        assert "outside a function's contract: 2 inputs" in " ".join(text.split())
    for name in ("junit.xml", "libm-lrintf/report.md", "libm-lrintf/report.html"):
        assert "2 outside the function" in (folder / name).read_text(encoding="utf-8")
    for name in ("summary.md", "index.md"):
        headings, _, row = (
            [cell.strip() for cell in line.split("|")]
            for line in (folder / name).read_text().splitlines()
            if line.startswith("|")
        )
        assert row[headings.index("Skipped")] == "2"


def test_junit_has_only_the_attributes_that_pytests_schema_allows(gated):
    root = ElementTree.parse(gated[1] / "junit.xml").getroot()
    assert root.attrib.keys() <= {"name", "time", "tests", "failures", "errors"}
    assert root[0].attrib.keys() == {"name", "time", "tests", "failures", "errors", "skipped"}
    assert root[0][0].attrib.keys() == {"name", "classname", "time"}
