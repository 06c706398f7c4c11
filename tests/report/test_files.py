"""The files of a report, and the command that writes them."""

import csv
import io
import json
import re

import numpy as np
import pytest
from click.testing import CliRunner
from matplotlib.image import imread
from report.made_results import EXAMPLES, HOSTILE, LARGEST, bits, make, with_mismatches

from ulpcheck.cli.report import command
from ulpcheck.errors import RunError, UsageError
from ulpcheck.formats import FORMATS, parse_number, show_bits
from ulpcheck.report import IndexEntry, Verdict, notebook_html, write_index, write_report
from ulpcheck.report.axes import ErrorAxis, InputAxis
from ulpcheck.report.reading import read_result
from ulpcheck.report.result_tables import frames
from ulpcheck.report.table import Table

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")


def rows(path):
    return list(csv.DictReader(io.StringIO(path.read_text(encoding="utf-8"))))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Every example's report, written by the command."""
    folder = tmp_path_factory.mktemp("reports")
    for name, build in EXAMPLES.items():
        build().save(folder / f"{name}.json")
    paths = [str(folder / f"{name}.json") for name in EXAMPLES]
    run = CliRunner().invoke(
        command, [*paths, "--out", str(folder / "site")], catch_exceptions=False
    )
    assert run.stdout == f"{folder / 'site' / 'index.html'}\n"
    return folder / "site"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "plots"),
    [
        ("sound", "close-up histogram profile"),
        ("exact", "profile"),
        ("widest", "close-up heat-map histogram profile"),
        ("search", "close-up profile"),
        ("nothing", ""),
    ],
)
def test_each_result_gets_the_plots_that_it_has_data_for(site, name, plots):
    assert sorted(path.stem for path in (site / name).glob("*.png")) == plots.split()
    page = (site / name / "report.html").read_text(encoding="utf-8")
    assert page.count('src="data:image/png') == len(plots.split())
    assert not re.search(r'(src|href)="(?!data:|#)', page)


def test_index_links_lead_to_reports(site):
    links = re.findall(r'href="(.*?)"', (site / "index.html").read_text(encoding="utf-8"))
    assert len(set(links)) == len(EXAMPLES)
    assert all((site / link).is_file() for link in links)


def test_worst_cases_are_written_unrounded_in_three_spellings(site):
    (row,) = rows(site / "sound" / "worst.csv")
    assert (row["arg1"], row["arg1_hex"], row["arg1_bits"]) == ("1.5", "0x1.8p+0", "0x3fc00000")
    assert (row["got"], row["want"], row["exact"]) == ("3", "2", "2.000000104904174804687500")
    assert float(rows(site / "widest" / "worst.csv")[0]["ulp"]) == LARGEST


def test_ranges_add_up_and_put_faults_where_they_are(site):
    ranges = rows(site / "mismatches" / "ranges.csv")
    assert sum(int(row["compared"]) for row in ranges) == 64000
    (worst,) = (row for row in ranges if float(row["max_ulp"]) == 3)
    assert float(worst["low"]) <= 1.5 <= float(worst["high"])
    (wrong,) = (row for row in ranges if row["mismatches"] == "7")
    assert float(wrong["low"]) <= 1e30 <= float(wrong["high"])


def test_no_range_reads_worse_than_the_headline():
    result = make(0.5)
    result.profile.greatest[3] = 0.5 + 2**-20
    assert frames(result)["ranges"]["max_ulp"].max() == 0.5


def test_a_search_reports_no_share(site):
    text = (site / "search" / "report.md").read_text(encoding="utf-8")
    assert "lower bound" in text
    assert "%" not in text
    (row,) = (row for row in rows(site / "index.csv") if row["mode"] == "search")
    assert (row["misrounded_share"], row["bound"]) == ("", "lower bound")


def test_checks_have_their_place(site):
    assert [row["faults"] for row in rows(site / "widest" / "checks.csv")] == ["3", "0"]
    assert rows(site / "widest" / "findings.csv")[0]["replay"] == "ulpcheck run again"


def test_users_text_stays_text(site):
    pages = ["hostile/report.html", "hostile/report.md", "index.html", "index.md"]
    texts = [(site / page).read_text(encoding="utf-8") for page in pages]
    for text in [*texts, notebook_html(EXAMPLES["hostile"]())]:
        assert "&lt;script" in text
        assert "<script>alert" not in text
        assert "\x1b" not in text
    for path in (site / "hostile/run.csv", site / "hostile/findings.csv", site / "index.csv"):
        cells = [cell for row in rows(path) for cell in row.values() if HOSTILE[:7] in cell]
        assert cells
        assert all(cell.startswith("'=") for cell in cells)


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "@SUM(1)", " =1", "\t=1", "\r=1", "a;=1"])
def test_no_csv_cell_is_a_formula(text):
    written = Table("t", "T", {"a": "A"}, [[text]]).to_csv()
    (cell,) = list(csv.reader(io.StringIO(written)))[1]
    assert not any(part.lstrip().startswith(tuple("=+-@")) for part in cell.split(";"))


def test_a_bar_does_not_split_a_markdown_cell():
    assert (
        Table("t", "T", {"a": "A"}, [["x|*y*\nz"]]).to_markdown().endswith("| x\\|\\*y\\*<br>z |\n")
    )


def test_frames_hold_exact_numbers():
    assert frames(make(at="0.1"))["worst"]["arg1"][0] == float(np.float32(0.1))
    assert frames(EXAMPLES["integers"]())["worst"]["arg1"][0] == 2**64 - 1
    assert frames(make(0.0))["worst"].empty
    assert Table("t", "T", {"a": "A"}, [[2**63 - 1], [None]]).to_frame()["a"][0] == 2**63 - 1


def test_one_bad_input_shows_where_it_is(tmp_path):
    """Among 1,024 bins, the one tall stroke stands three quarters along the axis, at x = 1.5."""
    write_report(make(40.0, bins=1024, close_ups=[]), tmp_path)
    red, _, blue = np.moveaxis(imread(tmp_path / "profile.png")[..., :3], 2, 0)
    heights = (blue - red > 0.3).sum(axis=0)
    drawn = np.flatnonzero(heights)
    assert heights.max() > 3 * np.median(heights[drawn])
    assert (heights.argmax() - drawn[0]) / len(drawn) == pytest.approx(0.75, abs=0.005)


@pytest.mark.parametrize("fmt", FORMATS.values(), ids=str)
def test_input_ticks_stand_at_the_values_that_they_name(fmt):
    random = np.random.default_rng(5)
    spans = [(0, fmt.mask), (0, 0), (fmt.mask - 1, fmt.mask), (fmt.mask // 2, fmt.mask // 2 + 1)]
    for _ in range(25):
        first = int.from_bytes(random.bytes(24), "little") % fmt.mask
        spans.append((first, min(first + int(2 ** random.uniform(0, fmt.width)), fmt.mask)))
    for first, last in spans:
        axis = InputAxis(fmt, first, last)
        ticks = axis.ticks(68)
        assert ticks, (first, last)
        for at, label in ticks:
            if label != "nan":
                assert at == axis.place(show_bits(parse_number(label, fmt), fmt))


@pytest.mark.parametrize("peak", [0.5, 16.0, 17.0, 1e40, LARGEST])
def test_error_ticks_stand_at_the_errors_that_they_name(peak):
    scale = ErrorAxis(peak)
    ticks = scale.ticks(*scale.place([-peak, peak]), 8)
    assert 3 <= len(ticks) <= 12
    assert all(at == pytest.approx(scale.place(float(label))) for at, label in ticks)


def test_a_new_report_leaves_nothing_of_the_old(tmp_path):
    write_report(with_mismatches(make()), tmp_path)
    (tmp_path / "mine.csv").write_text("kept")
    write_report(EXAMPLES["nothing"](), tmp_path)
    left = {path.name for path in tmp_path.iterdir()}
    assert left == {".ulpcheck-files.json", "mine.csv", "report.html", "report.md", "run.csv"}


def test_an_unwritable_folder_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(RunError, match=r"cannot write in .*--out"):
        write_report(EXAMPLES["nothing"](), tmp_path / "file" / "report")


def test_index_takes_names_verdicts_and_checks_without_a_result(tmp_path):
    entries = [
        IndexEntry(make(), "a b#1/report.html", "first", Verdict("WAIVED", "warn", ("known",))),
        IndexEntry(None, name="second"),
        (make(), None),
    ]
    page = write_index(entries, tmp_path, "Nightly").read_text(encoding="utf-8")
    assert 'href="a%20b%231/report.html"' in page
    assert "3 results: 1 waived, 1 broken, 1 no gate." in page
    listed = [(row["name"], row["remarks"]) for row in rows(tmp_path / "index.csv")]
    assert listed == [("first", "known"), ("second", ""), ("demo:sinf", "")]


def test_reports_go_beside_their_results_and_never_collide(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    paths = ["a/run/result.json", "b/Run/result.json"]
    for path in paths:
        EXAMPLES["nothing"]().save(tmp_path / path)
    assert CliRunner().invoke(command, ["a/run"]).stdout == "a/run/report.html\n"
    assert CliRunner().invoke(command, paths).stdout == "reports/index.html\n"
    assert "../b/Run/report.html" in (tmp_path / "reports/index.html").read_text(encoding="utf-8")
    CliRunner().invoke(command, [*paths, "--out", "site"])
    assert {page.parent.name for page in tmp_path.glob("site/*/report.html")} == {"run", "Run-2"}


@pytest.mark.parametrize(
    ("key", "damage"),
    [
        ("profile", lambda data: data["least"].pop()),
        ("profile", lambda data: data.update(axis=5)),
        ("histogram", lambda data: data["edges"].pop()),
        ("worst", lambda data: data[0].update(args=["1.5"] * 5)),
        ("worst", lambda data: data[0].update(got=[bits("1")] * 2)),
        ("heat_map", lambda data: data["max_ulp"][0].pop()),
        ("close_ups", lambda data: data[0]["errors"].pop()),
    ],
)
def test_a_damaged_result_is_refused_by_key(tmp_path, key, damage):
    data = json.loads(EXAMPLES["widest"]().to_json())
    damage(data[key])
    (tmp_path / "result.json").write_text(json.dumps(data))
    with pytest.raises(UsageError, match=f'"{key}" does not fit'):
        read_result(tmp_path)


def test_ranges_end_where_the_error_changes():
    result = make(0.5, bins=1024)
    assert len(frames(result)["ranges"]) == 1
    result.max_ulp = 2.0**20
    result.profile.greatest[700:704] = [3.0, 40.0, 900.0, 2.0**20]
    assert list(frames(result)["ranges"]["max_ulp"]) == [0.5, 3, 40, 900, 2**20, 0.5]
    result.profile.greatest[:600] = [0.5, 0.6] * 300  # Noise must not crowd those out.
    ranges = frames(result)["ranges"]
    assert list(ranges["max_ulp"][-5:]) == [3, 40, 900, 2**20, 0.5]
    assert (len(ranges), ranges["compared"].sum()) == (12, 1_024_000)
