"""The outcome of a gate file: a table for the terminal, Markdown, JUnit XML, JSON and an index."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

import msgspec

from ulpcheck.errors import EXIT_GATE_MISSED, UlpcheckError
from ulpcheck.formats import show_decimal
from ulpcheck.gate.file import GateFile
from ulpcheck.gate.suite import Outcome
from ulpcheck.gate.verdict import described_limits, sample_note
from ulpcheck.outputs import is_replaceable, write_files
from ulpcheck.phrases import counted
from ulpcheck.report import headline, wording
from ulpcheck.report.cells import (
    Cell,
    largest_error,
    markdown_table,
    markdown_text,
    other_error_cells,
    shown,
)
from ulpcheck.report.console import STYLES, Terminal, grid
from ulpcheck.report.folder import REPORT_PAGE, set_aside
from ulpcheck.report.index import INDEX_FILES, IndexEntry, write_index
from ulpcheck.report.wording import Tone, Verdict, printable
from ulpcheck.result import patterns

SUMMARY_FILE = "summary.md"
JUNIT_FILE = "junit.xml"
_NO_GATE = "ulpcheck gate"

_COLUMNS = {
    "name": "Check",
    "verdict": "Verdict",
    "format": "Format",
    "max_ulp": "Max ULP",
    "worst": "Worst input",
    **wording.OTHER_ERRORS,
    "misrounded": "Misrounded",
    "mismatches": "Mismatches",
    "inputs": "Inputs",
    "skipped": "Skipped",
    "mode": "Mode",
    "limit": "Limit",
    "met": "Met",
}
_NOT_IN_TERMINAL = (*wording.OTHER_ERRORS, "mode", "limit", "met")
_ANSWERS = {True: "yes", False: "no", None: ""}


def word_for(outcome: Outcome) -> str:
    return (
        wording.passed_on(outcome.result)
        if outcome.result and outcome.word == "PASSED"
        else outcome.word
    )


def _sample_note(outcome: Outcome) -> list[str]:
    note = sample_note(outcome.result) if outcome.result and outcome.word == "PASSED" else ""
    return [note] if note else []


def _tone(outcome: Outcome) -> Tone:
    return "bad" if outcome.code else "warn" if outcome.waived else "good"


def _waived(outcome: Outcome) -> list[str]:
    return [f"{miss} (waived: {outcome.entry.waiver})" for miss in outcome.waived]


def _failure(outcome: Outcome) -> list[str]:
    """Why a check failed, and the kinds of fault that its result shows."""
    why = headline.diagnoses(outcome.result) if outcome.result and outcome.code else []
    return [*outcome.reasons, *(f"Why: {name}. {text}" for name, text in why)]


def _details(outcome: Outcome) -> list[str]:
    return [*_failure(outcome), *_waived(outcome), *outcome.remarks]


def _cells(outcome: Outcome) -> dict[str, Cell]:
    cells: dict[str, Cell] = {"name": outcome.entry.name, "verdict": word_for(outcome)}
    if result := outcome.result:
        cells["max_ulp"] = largest_error(result)
        if result.max_ulp:
            values = zip(patterns(result.worst[0].args), result.signature.args, strict=True)
            cells["worst"] = ", ".join(show_decimal(bits, fmt) for bits, fmt in values)
        cells |= other_error_cells(result) | {
            "format": wording.formats(result),
            "misrounded": result.misrounded,
            "mismatches": sum(result.mismatches.values()),
            "inputs": result.count,
            "skipped": result.skipped or None,
            "mode": result.mode,
            "limit": described_limits(result) or ("none" if outcome.unlimited else "baseline"),
            "met": _ANSWERS[outcome.met],
        }
    return cells


def _table(
    outcomes: Sequence[Outcome], without: Sequence[str] = ()
) -> tuple[list[str], list[list[Cell]]]:
    """Headings and rows. A column that no check has a figure for is left out."""
    rows = list(map(_cells, outcomes))
    filled = {name for row in rows for name, cell in row.items() if cell is not None}
    names = [name for name in _COLUMNS if name in filled and name not in without]
    return [_COLUMNS[name] for name in names], [[row.get(name) for name in names] for row in rows]


def _tally(outcomes: Sequence[Outcome]) -> str:
    words = Counter(word_for(outcome).lower() for outcome in outcomes)
    counts = ", ".join(f"{count:,} {word}" for word, count in words.items())
    tally = f"{counted(len(outcomes), 'check')}: {counts}."
    if skipped := sum(outcome.result.skipped for outcome in outcomes if outcome.result):
        tally += f" Skipped, as outside a function's contract: {counted(skipped, 'input')}."
    if any(map(_sample_note, outcomes)):
        tally += (
            " An input that a sample or a search did not try may fail: `exhaustive = true` tries "
            "all, and where they are too many, a large `search` hunts for the worst."
        )
    return tally.replace("no limit", "with no limit")


def highest_code(outcomes: Sequence[Outcome]) -> int:
    return max(outcome.code for outcome in outcomes)


def _verdict(outcomes: Sequence[Outcome]) -> str:
    return "Failed" if highest_code(outcomes) else "Passed"


def print_gate(outcomes: Sequence[Outcome]) -> None:
    terminal = Terminal()
    headings, rows = _table(outcomes, without=_NOT_IN_TERMINAL)
    texts = [headings, *(list(map(shown, row)) for row in rows)]
    header, *lines = grid(texts, right=range(3, len(headings)))
    terminal.table([header])
    for outcome, line in zip(outcomes, lines, strict=True):
        terminal.line(line, "" if _tone(outcome) == "good" else STYLES[_tone(outcome)])
    # Failures come last, where the end of a log shows them.
    for outcome in sorted(outcomes, key=lambda outcome: outcome.code):
        if details := _details(outcome):
            terminal.heading(f"{outcome.entry.name}: {word_for(outcome)}")
            for detail in details:
                terminal.paragraph(detail, "  - ")
    terminal.line()
    tone: Tone = "bad" if highest_code(outcomes) else "good"
    terminal.paragraph(f"{_verdict(outcomes).upper()}. {_tally(outcomes)}", style=STYLES[tone])


def _bullets(heading: str, items: Sequence[tuple[str, Sequence[str]]], lead: str = "") -> list[str]:
    lines = [
        f"- **{markdown_text(name)}**: {markdown_text('; '.join(texts))}"
        for name, texts in items
        if texts
    ]
    return (
        [f"## {heading}", *filter(None, [markdown_text(lead)]), "\n".join(lines)] if lines else []
    )


def to_markdown(gate: GateFile, outcomes: Sequence[Outcome], command: str) -> str:
    results = [outcome.result for outcome in outcomes if outcome.result]
    parts = [
        f"# {markdown_text(gate.title)}",
        markdown_text(" ".join(gate.description.split())),
        f"**{_verdict(outcomes)}.** {_tally(outcomes)}",
        *_bullets("Failures", [(each.entry.name, _failure(each)) for each in outcomes]),
        "## Figures",
        markdown_table(*_table(outcomes)).rstrip(),
        "`>=` marks a lower bound: an input that was not tried may be worse. "
        "Max ULP and Misrounded leave out mismatches, which are wrong NaNs, infinities and zeros.",
    ]
    for waiver in dict.fromkeys(outcome.entry.waiver for outcome in outcomes):
        covered = [each for each in outcomes if each.entry.waiver == waiver and each.waived]
        items = [(each.entry.name, each.waived) for each in covered if not each.unlimited]
        unlimited = ", ".join(each.entry.name for each in covered if each.unlimited)
        items += [("With no limit", [unlimited])] if unlimited else []
        parts += _bullets("Waived", items, waiver or "")
    parts += _bullets("Remarks", [(each.entry.name, each.remarks) for each in outcomes])
    machines = dict.fromkeys(f"ulpcheck {r.machine.ulpcheck} on {r.machine.cpu}" for r in results)
    backends = ", ".join(dict.fromkeys(result.backend for result in results))
    measured = f"Measured by {'; '.join(machines)} (backend {backends}), with:"
    parts += [markdown_text(measured), f"    {printable(command)}"] if results else []
    return "\n\n".join(filter(None, parts)) + "\n"


def to_junit(gate: GateFile, outcomes: Sequence[Outcome]) -> bytes:
    """A missed gate is a failure, a check that could not run an error, and a waived one skipped."""
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name=printable(gate.title))
    for outcome in outcomes:
        result, names = outcome.result, {"name": outcome.entry.name, "classname": gate.path.stem}
        case = ElementTree.SubElement(
            suite, "testcase", {k: printable(v) for k, v in names.items()}
        )
        case.set("time", f"{result.timing.seconds if result else 0:.3f}")
        if texts := _failure(outcome) or _waived(outcome):
            tag = {0: "skipped", EXIT_GATE_MISSED: "failure"}.get(outcome.code, "error")
            fault = ElementTree.SubElement(case, tag, message=printable(texts[0]))
            fault.text = printable("\n".join(texts))
        if result:
            facts = [f"{label}: {text}" for label, text in headline.facts(result)]
            lines = [
                wording.title(result),
                *facts,
                *_sample_note(outcome),
                *outcome.remarks,
                result.command,
            ]
            ElementTree.SubElement(case, "system-out").text = printable("\n".join(lines))
    paths = {"tests": "", "failures": "/failure", "errors": "/error"}
    for element in (root, suite):
        for name, path in paths.items():
            element.set(name, str(len(suite.findall(f"testcase{path}"))))
        element.set("time", f"{sum(o.result.timing.seconds for o in outcomes if o.result):.3f}")
    suite.set("skipped", str(len(suite.findall("testcase/skipped"))))  # The root may not have it.
    ElementTree.indent(root)
    text: bytes = ElementTree.tostring(root, "utf-8", xml_declaration=True)
    return text + b"\n"


def to_json(outcomes: Sequence[Outcome]) -> str:
    checks = [
        {
            "name": outcome.entry.name,
            "verdict": outcome.word,
            "exit_code": outcome.code,
            "reasons": outcome.reasons,
            "waived": _waived(outcome),
            "remarks": [*outcome.remarks, *_sample_note(outcome)],
            "result": outcome.result,
        }
        for outcome in outcomes
    ]
    code = highest_code(outcomes)
    whole = {"schema": 1, "passed": not code, "exit_code": code, "checks": checks}
    return msgspec.json.encode(whole).decode()


def gate_files(*, pages: bool) -> tuple[str, ...]:
    """The names that `write_gate` may write, for `outputs.reserve`."""
    return (SUMMARY_FILE, JUNIT_FILE, *(INDEX_FILES if pages else ()))


def _earlier_cases(folder: Path) -> list[ElementTree.Element]:
    with suppress(UlpcheckError, OSError, ElementTree.ParseError):
        if is_replaceable(folder / JUNIT_FILE):
            return list(ElementTree.parse(folder / JUNIT_FILE).iter("testcase"))
    return []


def earlier_checks(folder: Path) -> list[str]:
    """The names of the checks of the gate that last wrote in this folder."""
    cases = _earlier_cases(folder)
    return [case.get("name", "") for case in cases if case.get("classname") != _NO_GATE]


def is_withdrawn(folder: Path) -> bool:
    """Whether that gate was refused or stopped."""
    return any(case.get("classname") == _NO_GATE for case in _earlier_cases(folder))


def withdraw(
    folder: Path, checks: Iterable[str], word: str, reason: str, spared: Collection[Path] = ()
) -> None:
    """Replace an earlier gate's verdicts, which would be taken for those of this one."""
    for name in checks:
        set_aside(folder / name, spared)
    counts = {"tests": "1", "failures": "0", "errors": "1", "time": "0"}
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, name=_NO_GATE, skipped="0")
    case = ElementTree.SubElement(suite, "testcase", name=word, classname=_NO_GATE, time="0")
    ElementTree.SubElement(case, "error", message=printable(f"{word}: {reason}"))
    ElementTree.indent(root)
    files: dict[str, str | bytes | None] = {
        SUMMARY_FILE: f"# {_NO_GATE}\n\n**{word}.** {markdown_text(reason)}\n",
        JUNIT_FILE: ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n",
    }
    with suppress(UlpcheckError, OSError):  # The error that stopped the gate is the one to show.
        own = {
            name: text
            for name, text in files.items()
            if (folder / name).exists() and is_replaceable(folder / name, spared)
        }
        write_files(folder, own and dict.fromkeys(INDEX_FILES) | own, spared)


def write_gate(
    gate: GateFile, outcomes: Sequence[Outcome], folder: Path, command: str, *, pages: bool
) -> Path:
    """Write the Markdown, the JUnit XML and, with `pages`, the index. Returns what to open."""
    summary = to_markdown(gate, outcomes, command)
    stale = dict.fromkeys(INDEX_FILES if (folder / JUNIT_FILE).exists() else ())  # A gate's own.
    write_files(folder, {**stale, SUMMARY_FILE: summary, JUNIT_FILE: to_junit(gate, outcomes)})
    if not pages:
        return folder / SUMMARY_FILE
    entries = [
        IndexEntry(
            outcome.result,
            f"{outcome.entry.name}/{REPORT_PAGE}" if outcome.result else None,
            outcome.entry.name,
            Verdict(
                word_for(outcome), _tone(outcome), (*_details(outcome), *_sample_note(outcome))
            ),
        )
        for outcome in outcomes
    ]
    return write_index(entries, folder, gate.title)
