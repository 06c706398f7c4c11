"""The tables of one result."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ulpcheck.phrases import counted
from ulpcheck.report import tracing, wording
from ulpcheck.report.bins import axis_format, error_bins, histogram_of, input_ranges, show_edge
from ulpcheck.report.cells import Cell, Code, Digits, Figure, other_error_cells, portion
from ulpcheck.report.table import Table
from ulpcheck.result import MISMATCH_KINDS, Case, Result

if TYPE_CHECKING:
    import pandas as pd

_RANGE_ROWS = 24
_HISTOGRAM_ROWS = 24


def _arg_columns(result: Result) -> dict[str, str]:
    return {f"arg{number}": name for number, name in enumerate(wording.arg_names(result), 1)}


def _case_columns(result: Result) -> dict[str, str]:
    results = range(len(result.result_formats))
    names = [wording.numbered(name, index) for index in results for name in ("got", "want")]
    return _arg_columns(result) | {name: name for name in names}


def _case_cells(result: Result, case: Case | None) -> list[Cell]:
    columns = _case_columns(result)
    if case is None:
        return [None] * len(columns)
    values = wording.arg_values(result, case.args) + wording.result_values(result, case)
    by_name = {value.name: value for value in values}
    return [by_name.get(name) for name in columns.values()]


def range_columns(result: Result) -> dict[str, str]:
    return {"low": f"{wording.axis_name(result)} from", "high": "to"}


def range_cells(result: Result, low: str, high: str) -> list[Cell]:
    """A range's ends, of which people see the decimals alone."""
    fmt = axis_format(result)
    return [wording.value("", end, fmt) for end in (low, high)]


def _share_column(result: Result, heading: str) -> dict[str, str]:
    return {"share": heading} if wording.shows_shares(result) else {}


def _share_cell(result: Result, count: int, total: int) -> Sequence[Cell]:
    return [portion(count, total)] if wording.shows_shares(result) else []


def worst_cases(result: Result) -> Table:
    results = range(len(result.result_formats))
    exact = [wording.numbered("exact", index) for index in results]
    rows = [
        [
            case.ulp,
            case.steps,
            *_case_cells(result, case),
            *(Digits(case.exact[index]) if case.exact[index:] else None for index in results),
        ]
        for case in result.cases_to_show
        if case.ulp
    ]
    return Table(
        "worst",
        wording.cases_heading(result),
        {"ulp": f"Error, {wording.unit(result)}", "steps": "Steps"}
        | _case_columns(result)
        | {name: name for name in exact},
        rows,
        "Each from another region of the inputs, as decimal, hex float and bits. "
        "Steps count the floats from the correctly rounded result (want) to the routine's (got).",
    )


def segments(result: Result) -> Table:
    rows: list[list[Cell]] = [
        [
            *(wording.value("", end, result.signature.args[0]) for end in (part.low, part.high)),
            part.count,
            part.max_ulp,
            wording.where(result, part.worst.args) if part.worst and part.max_ulp else None,
            *other_error_cells(part).values(),
            part.misrounded,
            sum(part.mismatches.values()),
            *([part.over_limit] if result.limits.is_gate else []),
        ]
        for part in result.segments
    ]
    columns = {"low": f"{wording.arg_names(result)[0]} from", "high": "to", "inputs": "Inputs"}
    columns |= {"max_ulp": f"Max, {wording.unit(result)}", "worst": "At", **wording.OTHER_ERRORS}
    columns |= {"misrounded": "Misrounded", "mismatches": "Mismatches"}
    columns |= {"over_limit": "Over limit"} if result.limits.is_gate else {}
    return Table("segments", "Segments", columns, rows)


def error_by_range(result: Result) -> Table:
    rows = [
        [
            *range_cells(result, part.low, part.high),
            part.max_ulp,
            part.compared,
            part.misrounded,
            *_share_cell(result, part.misrounded, part.compared),
            part.mismatches,
            *([part.over_limit] if result.profile.over_limit else []),
        ]
        for part in input_ranges(result, _RANGE_ROWS)
    ]
    return Table(
        "ranges",
        "Error by input range",
        range_columns(result)
        | {"max_ulp": f"Max, {wording.unit(result)}"}
        | {"compared": "Compared", "misrounded": "Misrounded"}
        | _share_column(result, "Share")
        | {"mismatches": "Mismatches"}
        | ({"over_limit": "Over limit"} if result.profile.over_limit else {}),
        rows,
        "A row ends where the largest error changes, or mismatches or failures start or end."
        + ("" if wording.shows_shares(result) else " Counts are of the search's biased draws."),
    )


def error_counts(result: Result) -> Table:
    total = sum(result.histogram.counts) if wording.shows_shares(result) else 0
    rows: list[list[Cell]] = [
        [
            Figure(low, show_edge(low)) if index else None,
            Figure(high, show_edge(high)),
            count,
            portion(count, total),
        ]
        for index, (low, high, count) in enumerate(
            error_bins(histogram_of(result), _HISTOGRAM_ROWS)
        )
        if total
    ]
    columns = {"above": "Error above", "up_to": f"up to, {wording.unit(result)}"}
    return Table(
        "histogram", "Error counts", columns | {"inputs": "Inputs", "share": "Share"}, rows
    )


def mismatches(result: Result) -> Table:
    rows = [
        [
            found.kind,
            found.count,
            *range_cells(result, found.low, found.high),
            *_case_cells(result, found.example),
        ]
        for kind in MISMATCH_KINDS
        for found in result.mismatch_ranges
        if found.kind == kind
    ]
    return Table(
        "mismatches",
        "Mismatches",
        {"kind": "Kind", "inputs": "Inputs"} | range_columns(result) | _case_columns(result),
        rows,
        "A wrong NaN, infinity or sign of zero has no error in ULP, so these are counted apart. "
        "Each range comes with one example, and may hold sound inputs too.",
    )


def parts(result: Result) -> Table:
    rows = [
        [
            number,
            part.max_ulp,
            part.max_steps,
            part.misrounded,
            wording.mismatches(part.mismatches),
            *_case_cells(result, part.worst if part.max_ulp else None),
        ]
        for number, part in enumerate(result.parts, 1)
    ]
    columns = {
        "result": "Result",
        "max_ulp": "Max error",
        "max_steps": "Max steps",
        "misrounded": "Misrounded",
        "mismatches": "Mismatches",
    }
    caption = "Each is measured in its own ULPs, and shown with its own worst case."
    return Table("parts", "Each result on its own", columns | _case_columns(result), rows, caption)


def checks(result: Result) -> Table:
    rows: list[list[Cell]] = [
        [name, check.checked, check.faults, wording.fault_kinds(check)]
        for name, check in result.checks.items()
    ]
    columns = {"check": "Check", "checked": "Checked", "faults": "Faults", "kinds": "Kinds"}
    return Table("checks", "Checks", columns, rows)


def findings(result: Result) -> Table:
    rows: list[list[Cell]] = [
        [name, *wording.arg_values(result, found.args), found.detail, Code(found.replay)]
        for name, check in result.checks.items()
        for found in check.examples
    ]
    columns = {"check": "Check"} | _arg_columns(result) | {"detail": "Fault", "replay": "Replay"}
    return Table("findings", "Examples of what the checks found", columns, rows)


def undecided(result: Result) -> Table:
    rows = [_case_cells(result, case) for case in result.undecided_examples]
    causes = (f" The cause: {case.cause}." for case in result.undecided_examples if case.cause)
    caption = f"Examples of inputs that could not be settled.{next(causes, '')}"
    return Table("undecided", "Undecided inputs", _case_columns(result), rows, caption)


def run_details(result: Result) -> Table:
    machine, timing = result.machine, result.timing
    took = f"{timing.seconds:,.1f} s with {counted(timing.jobs, 'job')}"
    details = [
        ("Command", result.command),
        ("Started", timing.started),
        ("Took", took if timing.seconds else ""),
        ("Digest of all results", result.digest),
        ("Judged singly", counted(result.escalated, "input")),
        ("Screen audited at", counted(result.audited, "input")),
        ("Processor", machine.cpu),
        ("System", machine.system),
        ("ulpcheck", machine.ulpcheck),
        ("Python", machine.python),
        *machine.libraries.items(),
    ]
    rows = [row for row in details if row[1]]
    return Table("run", "The run and the machine", {"item": "Item", "value": "Value"}, rows)


def worst_trace(result: Result) -> Table:
    lines = tracing.ranked_lines(result.worst_trace) if result.worst_trace else []
    rows: list[list[Cell]] = [
        [None if ulp is None else Figure(ulp, tracing.signed(ulp)), place, operations, text]
        for place, ulp, operations, text in lines
    ]
    return Table(
        "trace",
        "Trace of the worst case",
        {"ulp": "Share, ULP", "line": "Line", "operations": "Operations", "text": "Largest share"},
        rows,
        "The lines whose roundings add most to the error.",
    )


def all_tables(result: Result) -> dict[str, Table]:
    """Every table by name, empty ones too, in the order of the page."""
    makers = (
        mismatches,
        checks,
        findings,
        undecided,
        parts,
        worst_cases,
        worst_trace,
        segments,
        error_by_range,
        error_counts,
        run_details,
    )
    return {table.name: table for table in (make(result) for make in makers)}


def frames(result: Result) -> "dict[str, pd.DataFrame]":
    """Every table as a pandas frame of unrounded numbers, by name."""
    return {name: table.to_frame() for name, table in all_tables(result).items()}
