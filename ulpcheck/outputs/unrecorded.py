"""Knowing ulpcheck's files by their content, in a folder that has no record of them.

Release 0.1 kept no record, and a copy of a folder may leave out hidden files.
"""

import base64
import re
from pathlib import Path

import msgspec

_LARGEST = 1 << 26
_COPYING_SECONDS = 5  # By how much a copy of a folder may put its files' times out of order.

_PAGE = rb"<!doctype html>\n.*<footer>Made by ulpcheck\. [^<]*</footer>\n</body>\n</html>\n"
_STANDALONE = {
    "junit.xml": rb"<\?xml [^\n]*\n<testsuites tests=.*>\n  <testsuite .*</testsuites>\n",
    "compare.md": rb"### Accuracy, from [^\n]*\n\n\*\*[^\n]*\n(\n|\| [^\n]*\n|- \*\*[^\n]*\n)*",
    "summary.md": rb"# .*?\n\n\*\*\w+\.\*\* [\d,]+ checks?: .*?\n\n## Figures\n\n\| Check \| .*",
}
# The files that are written along with a page: its name, and what each starts with.
_BESIDE_A_PAGE = {
    "report.md": ("report.html", rb"# [^\n]*\n\n\*\*[A-Z\d ]+\.\*\* .* \|\n\Z"),
    "worst.csv": ("report.html", rb"ulp,steps,arg1,"),
    "ranges.csv": ("report.html", rb"low,low_hex,low_bits,high,"),
    "segments.csv": ("report.html", rb"low,low_hex,low_bits,high,"),
    "histogram.csv": ("report.html", rb"above,up_to,inputs,share\n"),
    "mismatches.csv": ("report.html", rb"kind,inputs,low,low_hex,"),
    "parts.csv": ("report.html", rb"result,max_ulp,max_steps,"),
    "checks.csv": ("report.html", rb"check,checked,faults,kinds\n"),
    "findings.csv": ("report.html", rb"check,arg1,arg1_hex,"),
    "undecided.csv": ("report.html", rb"arg1,arg1_hex,arg1_bits,"),
    "run.csv": ("report.html", rb"item,value\n.*\nDigest of all results,"),
    "index.md": ("index.html", rb"# [^\n]*\n\n[\d,]+ results?[:.].* \|\n\Z"),
    "index.csv": ("index.html", rb"name,verdict,max_ulp,bound,"),
    "compare-regions.csv": ("compare.html", rb"change,low,low_hex,"),
}


class _ResultKeys(msgspec.Struct):
    schema: int
    target: str
    arg_formats: list[str]
    digest: str


def _content(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() and path.stat().st_size <= _LARGEST else b""


def _is_result(content: bytes) -> bool:
    try:
        msgspec.json.decode(content, type=_ResultKeys)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return False
    return True


def is_recognised(path: Path) -> bool:
    content = _content(path)
    if path.suffix == ".json":
        return _is_result(content)
    if path.suffix == ".html":
        return bool(re.fullmatch(_PAGE, content, re.DOTALL))
    if path.suffix == ".png":  # A page holds each of its plots.
        page = path.with_name("compare.html" if path.name.startswith("compare") else "report.html")
        return b'base64,%b"' % base64.b64encode(content) in _content(page)
    if path.name in _STANDALONE:
        return bool(re.fullmatch(_STANDALONE[path.name], content, re.DOTALL))
    if path.name not in _BESIDE_A_PAGE:
        return False
    name, opening = _BESIDE_A_PAGE[path.name]
    page = path.with_name(name)
    # The page is written last, so a file that is younger has been edited.
    return (
        is_recognised(page)
        and path.stat().st_mtime <= page.stat().st_mtime + _COPYING_SECONDS
        and bool(re.match(opening, content, re.DOTALL))
    )
