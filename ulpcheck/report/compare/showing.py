"""A comparison, told in the terminal and on a page."""

from pathlib import Path

from ulpcheck.outputs import write_files
from ulpcheck.report import wording
from ulpcheck.report.bins import axis_format
from ulpcheck.report.cells import Cell, shown
from ulpcheck.report.compare.changes import Change, Comparison, Measure, Outcome, Region
from ulpcheck.report.console import STYLES, Terminal, grid
from ulpcheck.report.result_tables import range_cells, range_columns
from ulpcheck.report.table import Table
from ulpcheck.report.templating import render
from ulpcheck.report.wording import Tone, Verdict
from ulpcheck.result import MISMATCH_KINDS, Result

COMPARE_PAGE = "compare.html"
COMPARE_FILES = (
    "compare-profile.png",
    "compare-histogram.png",
    "compare-regions.csv",
    COMPARE_PAGE,
)
_REGIONS_OF_A_KIND = 4

_OUTCOMES: dict[Outcome, tuple[Tone, str]] = {
    "identical": ("good", "Every result has the same bits."),
    "same": ("plain", "Some results differ, but no figure does."),
    "better": ("good", "Some figures improved, and none got worse."),
    "worse": ("bad", "Some figures got worse, and none improved."),
    "mixed": ("warn", "Some figures improved, and some got worse."),
    "not like for like": (
        "warn",
        "A difference may come from the runs and not from the routines. A region is listed only "
        "if both runs have its bins, and mismatches came or went or the error doubled or halved.",
    ),
}
_WORST_FIRST: tuple[Change, ...] = ("worse", "mixed", "better")
_LABELS = {kind: f"{kind} mismatches" for kind in MISMATCH_KINDS} | {
    "max_ulp": "max error",
    "max_steps": "max steps",
}


def _badge(outcome: Outcome) -> Verdict:
    return Verdict(outcome, _OUTCOMES[outcome][0])


def _facts(old: Result, new: Result) -> list[tuple[str, str]]:
    def measured(result: Result) -> str:
        return f"inputs: {wording.coverage(result)}\nmax error: {wording.largest(result)}"

    return [
        (name, f"{wording.title(result)}\n{measured(result)}")
        for name, result in (("Old", old), ("New", new))
    ]


def _is_of_interest(measure: Measure) -> bool:
    return bool(measure.old or measure.new) or measure.name in ("max_ulp", "misrounded")


def _figures(comparison: Comparison) -> Table:
    rows: list[list[Cell]] = [
        [_LABELS.get(m.name, m.name), m.old, m.new, _badge(m.change) if m.change else None]
        for m in filter(_is_of_interest, comparison.measures)
    ]
    columns = {"figure": "Figure", "old": "Old", "new": "New", "change": "Change"}
    return Table("figures", "Figures", columns, rows)


def _ranked(comparison: Comparison, change: Change) -> list[Region]:
    """The regions of one kind: most mismatches changed first, then the largest error."""

    def weight(region: Region) -> tuple[int, float]:
        errors = region.old.max_ulp or 0.0, region.new.max_ulp or 0.0
        return abs(region.new.mismatches - region.old.mismatches), max(errors)

    return sorted((r for r in comparison.regions if r.change == change), key=weight, reverse=True)


def _pairs(region: Region) -> dict[str, tuple[Cell, Cell]]:
    old, new = region.old, region.new
    return {
        "max error": (old.max_ulp, new.max_ulp),
        "misrounded": (old.misrounded, new.misrounded),
        "mismatches": (old.mismatches, new.mismatches),
    }


def _regions(new: Result, comparison: Comparison) -> Table:
    rows = [
        [
            _badge(change),
            *range_cells(new, region.low, region.high),
            *(cell for pair in _pairs(region).values() for cell in pair),
        ]
        for change in _WORST_FIRST
        for region in _ranked(comparison, change)
    ]
    columns = {"change": "Change"} | range_columns(new)
    for name, heading in (("max_ulp", "max"), ("misrounded",) * 2, ("mismatches",) * 2):
        columns |= {f"old_{name}": f"Old {heading}", f"new_{name}": "New"}
    return Table("regions", "Where it changed", columns, rows)


def _print_regions(terminal: Terminal, new: Result, comparison: Comparison) -> None:
    if comparison.regions:
        terminal.heading("Where it changed")
    for change in _WORST_FIRST:
        regions = _ranked(comparison, change)
        for region in regions[:_REGIONS_OF_A_KIND]:
            extent = wording.extent(region.low, region.high, axis_format(new))
            terminal.fact(f"  {change}", f"{wording.axis_name(new)} {extent}")
            moves = (
                f"{name} {shown(before) or 'none'} -> {shown(after) or 'none'}"
                for name, (before, after) in _pairs(region).items()
                if before != after
            )
            terminal.fact("", "; ".join(moves))
        if rest := regions[_REGIONS_OF_A_KIND:]:
            terminal.fact(f"  {change}", f"in {wording.counted(len(rest), 'more region')}")


def print_comparison(old: Result, new: Result, comparison: Comparison) -> None:
    terminal = Terminal()
    tone, meaning = _OUTCOMES[comparison.outcome]
    for label, text in _facts(old, new):
        terminal.fact(label, text)
    terminal.fact("Verdict", comparison.outcome.upper(), STYLES[tone])
    for line in (*comparison.caveats, meaning):
        terminal.fact("", line)
    terminal.line()
    rows = [list(map(shown, row)) for row in _figures(comparison).rows]
    terminal.table(grid([["", "old", "new", ""], *rows], right=(1, 2)))
    _print_regions(terminal, new, comparison)


def write_comparison(old: Result, new: Result, comparison: Comparison, folder: Path) -> Path:
    """Write compare.html, its plots and its regions as CSV. Returns the path of the page."""
    from ulpcheck.report.compare.plots import all_overlays

    tone, meaning = _OUTCOMES[comparison.outcome]
    plots, regions = all_overlays(old, new, comparison), _regions(new, comparison)
    files: dict[str, str | bytes | None] = dict.fromkeys(COMPARE_FILES)
    files |= {f"{plot.name}.png": plot.png for plot in plots}
    files["compare-regions.csv"] = regions.to_csv() if regions.rows else None
    files[COMPARE_PAGE] = render(
        "compare.html",
        title=f"From {old.target} to {new.target}",
        verdict=Verdict(comparison.outcome.upper(), tone, tuple(comparison.caveats)),
        scope=meaning,
        facts=_facts(old, new),
        figures=_figures(comparison),
        plots=plots,
        regions=regions,
    )
    write_files(folder, files)
    return folder / COMPARE_PAGE
