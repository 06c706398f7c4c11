"""The pages in a real browser: narrow and wide, light and dark, and sorted by a click."""

import html
import json
import re
import shutil
import subprocess

import pytest
from report.made_results import EXAMPLES, make

from ulpcheck.report import write_index, write_report
from ulpcheck.report.compare.changes import compare
from ulpcheck.report.compare.showing import write_comparison

BROWSER = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
pytestmark = pytest.mark.skipif(BROWSER is None, reason="needs chromium on the PATH")

NAMES = ("sound", "terrible", "widest", "nothing", "hostile")
WIDTHS = (360, 1200)
COLOUR_SCHEMES = {"dark": 0, "light": 1}

# Each page is loaded into a frame, as a headless window cannot be as narrow as a phone.
PROBE = """
onload = () => {
  const found = {};
  for (const frame of document.querySelectorAll("iframe")) {
    const page = frame.contentDocument, root = page.documentElement;
    const style = frame.contentWindow.getComputedStyle(page.body);
    const sorted = [];
    for (const button of page.querySelectorAll("th button")) {
      if (button.textContent !== "Max ULP") continue;
      const column = button.parentNode.cellIndex;
      for (const click of [1, 2]) {
        button.click();
        sorted.push([...page.querySelectorAll("tbody tr")].map((r) => r.cells[column].innerText));
      }
    }
    found[frame.name] = {
      overflow: root.scrollWidth - root.clientWidth,
      images: [...page.images].map((image) => image.naturalWidth),
      scripts: page.scripts.length,
      background: style.backgroundColor,
      ink: style.color,
      heading: page.querySelector("h1").innerText,
      sorted,
    };
  }
  document.body.replaceChildren(JSON.stringify(found));
};
"""


@pytest.fixture(scope="module")
def harness(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    results = {name: EXAMPLES[name]() for name in NAMES}
    pages = {name: write_report(result, folder / name) for name, result in results.items()}
    listed = [*results.values(), make(9.0), make(10.0)]
    pages["index"] = write_index([(result, None) for result in listed], folder, "Results")
    old, new = results["sound"], results["terrible"]
    pages["compare"] = write_comparison(old, new, compare(old, new), folder)
    frames = "".join(
        f'<iframe name="{name} {width}" width="{width}" '
        f'srcdoc="{html.escape(page.read_text(encoding="utf-8"))}"></iframe>'
        for name, page in pages.items()
        for width in WIDTHS
    )
    path = folder / "harness.html"
    path.write_text(f'<meta charset="utf-8"><script>{PROBE}</script>{frames}', encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def seen(harness):
    """What the probe found, by colour scheme, then by page and width."""
    found = {}
    for scheme, setting in COLOUR_SCHEMES.items():
        words = [
            BROWSER,
            *("--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"),
            f"--user-data-dir={harness.parent / scheme}",
            f"--blink-settings=preferredColorScheme={setting}",
            "--dump-dom",
            harness.as_uri(),
        ]
        dom = subprocess.run(words, capture_output=True, check=True, timeout=180).stdout.decode()
        found[scheme] = json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.S)[1]))
    return found


def brightness(colour):
    return sum(map(int, re.findall(r"\d+", colour))) / 3


@pytest.mark.slow
def test_no_page_scrolls_sideways(seen):
    assert len(seen["light"]) == (len(NAMES) + 2) * len(WIDTHS)
    assert {
        name: page["overflow"] for name, page in seen["light"].items() if page["overflow"]
    } == {}


def test_plots_load_from_the_page_itself(seen):
    for name, count in (("sound", 3), ("widest", 4), ("compare", 2)):
        widths = seen["light"][f"{name} 1200"]["images"]
        assert len(widths) == count
        assert all(widths)


def test_pages_follow_the_colour_scheme(seen):
    for name, light in seen["light"].items():
        dark = seen["dark"][name]
        assert brightness(light["ink"]) < 60 < 200 < brightness(light["background"])
        assert brightness(dark["background"]) < 60 < 200 < brightness(dark["ink"])


def test_index_sorts_by_value_with_gaps_last(seen):
    rising = ["0.56", "0.56", "9", "10", "1e+40", "1.798e+308"]
    assert seen["light"]["index 1200"]["sorted"] == [[*reversed(rising), ""], [*rising, ""]]


def test_a_target_named_in_markup_is_shown_and_not_run(seen):
    page = seen["light"]["hostile 1200"]
    assert page["scripts"] == 0
    assert "<script>alert(1)</script>" in page["heading"]
