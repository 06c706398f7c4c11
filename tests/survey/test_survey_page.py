"""The page of a large survey in a real browser, narrow and wide."""

import html
import json
import re
import subprocess

import pytest
from report.made_results import EXAMPLES, make
from report.test_browser import BROWSER

from ulpcheck.options import Flags
from ulpcheck.report.survey import write_survey
from ulpcheck.run.survey import Cell

SOURCES = ("glibc", "musl", "libsleef.so.3", "torch", "<img src=x onerror=alert(1)>")
PROBE = """
onload = () => {
  const found = {};
  for (const frame of document.querySelectorAll("iframe")) {
    const page = frame.contentDocument, root = page.documentElement;
    const box = page.querySelector(".scroll"), rows = page.querySelectorAll("tbody tr");
    const hidden = box.scrollWidth - box.clientWidth;
    box.scrollTo(box.scrollWidth, box.scrollHeight);
    const corner = box.getBoundingClientRect(), at = (cell) => cell.getBoundingClientRect();
    const headings = [...page.querySelectorAll("thead th")];
    found[frame.width] = {
      overflow: root.scrollWidth - root.clientWidth,
      hidden,
      rows: rows.length,
      drift: [at(rows[99].cells[0]).left - corner.left, at(headings[5]).top - corner.top],
      headings: headings.map((cell) => cell.innerText),
      best: [...rows[1].querySelectorAll(".best > a")].map((link) => link.getAttribute("href")),
      foreign: page.querySelectorAll("img, script, link").length,
    };
  }
  document.body.replaceChildren(JSON.stringify(found));
};
"""


def made_cells():
    """In row 1, the least error is that of column 4, and column 3 has failed."""
    results = [make(error) for error in (0.56, 0.82, 1.3, 2.9, 480.0)] + [EXAMPLES["terrible"]()]
    for row in range(100):
        for column, source in enumerate(SOURCES):
            cell = source, f"function{row}", "f32", Flags(target="a:b"), f"c{row}-{column}"
            if (row, column) == (1, 3):
                yield Cell(*cell, "failed", "the routine crashed <i>")
            elif (row + 2 * column) % 7:
                yield Cell(*cell, "measured", result=results[(row + column + 1) % 6])
            else:
                yield Cell(*cell[:3])


@pytest.mark.slow
@pytest.mark.skipif(BROWSER is None, reason="needs chromium on the PATH")
def test_five_sources_and_a_hundred_functions(tmp_path):
    page = write_survey(list(made_cells()), tmp_path, "ulpcheck survey <b>", [], pages=True)
    text = html.escape(page.read_text(encoding="utf-8"))
    frames = "".join(
        f'<iframe width="{n}" height="700" srcdoc="{text}"></iframe>' for n in (360, 1200)
    )
    harness = tmp_path / "harness.html"
    harness.write_text(f'<meta charset="utf-8"><script>{PROBE}</script>{frames}', encoding="utf-8")
    words = [
        BROWSER,
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-background-networking",
    ]
    words += [f"--user-data-dir={tmp_path / 'browser'}", "--dump-dom", harness.as_uri()]
    dom = subprocess.run(words, capture_output=True, check=True, timeout=180).stdout.decode()
    seen = json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.S)[1]))
    assert seen["1200"]["hidden"] == 0 < seen["360"]["hidden"]
    for view in seen.values():
        assert (view["overflow"], view["rows"], view["foreign"]) == (0, 100, 0)
        assert view["drift"] == pytest.approx([0, 0], abs=1)
        assert view["headings"] == ["Function", *SOURCES]
        assert view["best"] == ["c1-4/report.html"]
