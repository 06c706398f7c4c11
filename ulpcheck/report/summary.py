"""The summary that a run prints."""

import math

from ulpcheck.formats import show_ulp
from ulpcheck.phrases import counted
from ulpcheck.report import headline, wording
from ulpcheck.report.bins import axis_format, error_bins, histogram_of, show_edge
from ulpcheck.report.cells import other_error_cells, shown
from ulpcheck.report.console import LABEL_WIDTH, STYLES, Terminal, grid
from ulpcheck.result import MISMATCH_KINDS, Result

_HISTOGRAM_ROWS = 13
_LONGEST_BAR = 30
_WORST_CASES = 5
_EXAMPLES = 3


def print_summary(result: Result) -> None:
    """Print the verdict and the figures on stdout, within 80 columns."""
    terminal = Terminal()
    terminal.paragraph(wording.title(result), style="bold")
    _print_verdict(terminal, result)
    _print_diagnoses(terminal, result)
    _print_parts(terminal, result)
    _print_mismatches(terminal, result)
    _print_undecided(terminal, result)
    _print_checks(terminal, result)
    _print_segments(terminal, result)
    _print_histogram(terminal, result)
    _print_worst(terminal, result)


def _print_verdict(terminal: Terminal, result: Result) -> None:
    verdict = wording.verdict(result)
    terminal.fact("Verdict", verdict.word, STYLES[verdict.tone])
    for reason in verdict.reasons:
        terminal.fact("", reason)
    for label, text in headline.facts(result):
        terminal.fact(label, text)
    for note in result.notes:
        terminal.fact("Note", note)


def _print_diagnoses(terminal: Terminal, result: Result) -> None:
    for name, text in headline.diagnoses(result):
        terminal.heading(f"Why: {name}")
        terminal.paragraph(text, "  ")


def _print_parts(terminal: Terminal, result: Result) -> None:
    if result.parts:
        terminal.heading("Each result on its own")
    for number, part in enumerate(result.parts, 1):
        label = f"  result {number}"
        terminal.fact(label, wording.part_error(result, number - 1))
        terminal.fact(
            "",
            f"{part.misrounded:,} misrounded{wording.furthest(part.max_steps)}; "
            f"mismatches: {wording.mismatches(part.mismatches)}",
        )


def _print_mismatches(terminal: Terminal, result: Result) -> None:
    if result.mismatch_ranges:
        terminal.heading("Mismatches by range")
    name, fmt = wording.axis_name(result), axis_format(result)
    for kind in MISMATCH_KINDS:
        ranges = [found for found in result.mismatch_ranges if found.kind == kind]
        for found in ranges[:_EXAMPLES]:
            where = f"{name} {wording.extent(found.low, found.high, fmt)}"
            terminal.fact(f"  {kind}", f"{found.count:,} with {where}")
            terminal.fact("", wording.outcome(result, found.example))
        if rest := ranges[_EXAMPLES:]:
            count = sum(found.count for found in rest)
            terminal.fact(f"  {kind}", f"{count:,} in {counted(len(rest), 'more range')}")


def _print_undecided(terminal: Terminal, result: Result) -> None:
    if result.undecided_examples:
        terminal.heading("Undecided")
    for case in result.undecided_examples[:_EXAMPLES]:
        terminal.paragraph(wording.outcome(result, case), "  ")


def _print_checks(terminal: Terminal, result: Result) -> None:
    if result.checks:
        terminal.heading("Checks")
    for name, check in result.checks.items():
        terminal.fact(f"  {name}", wording.check(check), STYLES["bad"] if check.faults else "")
        for finding in check.examples[:_EXAMPLES]:
            terminal.fact("", f"{wording.where(result, finding.args)}: {finding.detail}")
        if replay := check.examples and check.examples[0].replay:
            terminal.fact("", "To see the first again:")
            terminal.line(" " * LABEL_WIDTH + replay)  # Unwrapped, so that it can be pasted.


def _print_segments(terminal: Terminal, result: Result) -> None:
    if not result.segments:
        return
    terminal.heading("Segments")
    fmt, name = result.signature.args[0], wording.arg_names(result)[0]
    rows = [[f"{name} from", "inputs", "max", "mean", "absolute", "relative", "misrounded"]]
    for part in result.segments:
        errors = other_error_cells(part)
        figures = (errors[key] for key in ("mean_ulp", "max_abs_error", "max_rel_error"))
        cells = [part.count, part.max_ulp, *figures, part.misrounded]
        rows.append([wording.decimal(part.low, fmt), *map(shown, cells)])
    terminal.table(grid(rows, right=range(1, 7)))


def _print_histogram(terminal: Terminal, result: Result) -> None:
    total = sum(result.histogram.counts)
    if not wording.has_histogram(result) or not result.max_ulp:
        return
    bins = error_bins(histogram_of(result), _HISTOGRAM_ROWS)
    rows = [
        [show_edge(low), show_edge(high), f"{count:,}", wording.share(count, total)]
        for low, high, count in bins
    ]
    rows[0][0] = ""  # The first bin holds an error of 0 too.
    header, *lines = grid([["above", "up to", "inputs", "share"], *rows], right=range(4))
    room = max(min(_LONGEST_BAR, terminal.width - len(header) - 2), 1)
    tallest = math.log1p(max(row.inputs for row in bins))
    bars = (terminal.block * math.ceil(room * (math.log1p(row.inputs) / tallest)) for row in bins)
    terminal.heading(f"Errors in {wording.unit(result)} (bars on a log scale)")
    terminal.table([header, *(f"{a}  {b}".rstrip() for a, b in zip(lines, bars, strict=True))])


def _print_worst(terminal: Terminal, result: Result) -> None:
    """The worst case in full, then the inputs of the next few."""
    cases = [case for case in result.cases_to_show[:_WORST_CASES] if case.ulp]
    if not cases:
        return
    errors, values = [], []
    for case in cases:
        spelt = wording.arg_values(result, case.args)
        if case is cases[0]:
            spelt += wording.result_values(result, case)
        errors += [show_ulp(case.ulp or 0)] + [""] * (len(spelt) - 1)
        values += spelt
    has_floats = any(value.hex for value in values)
    rows = [("", "decimal", "hex float" * has_floats, "bits"), *values]
    errors.insert(0, wording.unit(result))
    terminal.heading(wording.cases_heading(result))
    side_by_side = grid([(error, *row) for error, row in zip(errors, rows, strict=True)])
    if terminal.fits(side_by_side):
        terminal.table(side_by_side)
        return
    header, *lines = grid(rows)
    terminal.table([header])
    for error, line in zip(errors[1:], lines, strict=True):
        if error:
            terminal.line(f"  {error} {errors[0]}")
        terminal.line(line)
