"""A comparison, told in the terminal and on a page."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from ulpcheck.outputs import write_files
from ulpcheck.phrases import counted
from ulpcheck.report import wording
from ulpcheck.report.bins import axis_format
from ulpcheck.report.cells import Cell, markdown_table, markdown_text, shown
from ulpcheck.report.compare.changes import Change, Comparison, Measure, Outcome, Region
from ulpcheck.report.console import STYLES, Terminal, grid
from ulpcheck.report.result_tables import range_cells, range_columns
from ulpcheck.report.table import Table
from ulpcheck.report.templating import render
from ulpcheck.report.wording import Tone, Verdict
from ulpcheck.result import MISMATCH_KINDS, Result

COMPARE_PAGE = "compare.html"
COMPARE_MARKDOWN = "compare.md"
COMPARE_FILES = (
    "compare-profile.png",
    "compare-histogram.png",
    "compare-regions.csv",
    COMPARE_MARKDOWN,
    COMPARE_PAGE,
)
_REGIONS_OF_A_KIND = 4

_OUTCOMES: dict[Outcome, tuple[Tone, str]] = {
    "identical": ("good", "Every result has the same bits."),
    "same": ("plain", "Some results differ, but no figure does."),
    "better": ("good", "Some figures improved, and none got worse."),
    "worse": ("bad", "Some figures got worse and none improved, or the routine now breaks."),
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
    "failed": "gate failed",
    **{name: heading[0].lower() + heading[1:] for name, heading in wording.OTHER_ERRORS.items()},
}


def badge(outcome: str) -> Verdict:
    tones: dict[str, Tone] = {word: tone for word, (tone, _) in _OUTCOMES.items()}
    return Verdict(outcome, tones.get(outcome, "warn"))


def markdown_opening(labels: tuple[str, str], outcome: Outcome) -> str:
    old, new = map(markdown_text, labels)
    return f"### Accuracy, from {old} to {new}\n\n**{outcome.capitalize()}.**"


def _facts(old: Result, new: Result, labels: tuple[str, str]) -> list[tuple[str, str]]:
    def measured(result: Result) -> str:
        return f"inputs: {wording.coverage(result)}\nmax error: {wording.largest(result)}"

    return [
        (side, f"{label}: " * is_named + f"{wording.title(result)}\n{measured(result)}")
        for side, result, label in zip(("Old", "New"), (old, new), labels, strict=True)
        for is_named in [label not in (side.lower(), result.target)]
    ]


def _is_of_interest(measure: Measure) -> bool:
    return bool(measure.old or measure.new) or measure.name in ("max_ulp", "misrounded")


def _figures(comparison: Comparison) -> tuple[dict[str, str], list[list[Cell]]]:
    """Columns and rows, those that matter first."""
    measures = sorted(filter(_is_of_interest, comparison.measures), key=lambda m: not m.matters)
    old, new = comparison.labels
    return {"figure": "Figure", "old": old, "new": new, "change": "Change"}, [
        [_LABELS.get(m.name, m.name), m.old, m.new, badge(m.change) if m.change else None]
        for m in measures
    ]


def _ranked(comparison: Comparison, change: Change) -> list[Region]:
    """The regions of one kind: those that matter first, by mismatches and then by error."""

    def weight(region: Region) -> tuple[bool, int, float]:
        errors = region.old.max_ulp or 0.0, region.new.max_ulp or 0.0
        return region.matters, abs(region.new.mismatches - region.old.mismatches), max(errors)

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
            badge(change),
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


def _moves(pairs: Mapping[str, tuple[Cell, Cell]]) -> list[str]:
    return [
        f"{name} {shown(before) or 'none'} -> {shown(after) or 'none'}"
        for name, (before, after) in pairs.items()
        if before != after
    ]


def _extent(new: Result, region: Region) -> str:
    return f"{wording.axis_name(new)} {wording.extent(region.low, region.high, axis_format(new))}"


def main_changes(new: Result, comparison: Comparison) -> list[str]:
    """What matters beside the max error: the verdict, counts, and the worst region that changed."""
    measures = {m.name: m for m in comparison.measures if m.matters and m.name != "max_ulp"}
    verdict = measures.pop("failed", None)
    texts = ["now fails" if verdict.new else "now passes"] if verdict else []
    texts += _moves({_LABELS.get(name, name): (m.old, m.new) for name, m in measures.items()})
    regions = [r for change in _WORST_FIRST for r in _ranked(comparison, change) if r.matters]
    texts += [f"{region.change} for {_extent(new, region)}" for region in regions[:1]]
    return texts + comparison.caveats


def _region_lines(new: Result, comparison: Comparison) -> Iterator[tuple[str, list[str]]]:
    """For each kind of change, the first regions that matter, and then a count of the others."""
    for change in _WORST_FIRST:
        regions = _ranked(comparison, change)
        listed = [region for region in regions[:_REGIONS_OF_A_KIND] if region.matters]
        for region in listed:
            yield change, [_extent(new, region), "; ".join(_moves(_pairs(region)))]
        if rest := regions[len(listed) :]:
            slightly = "" if rest[0].matters else "slightly, "
            yield (
                change,
                [f"{slightly}in {counted(len(rest), 'more ' * bool(listed) + 'region')}"],
            )


def _to_markdown(new: Result, comparison: Comparison) -> str:
    columns, rows = _figures(comparison)
    meaning = [*(f"Note: {text}." for text in comparison.caveats), _OUTCOMES[comparison.outcome][1]]
    opening = markdown_opening(comparison.labels, comparison.outcome)
    regions = "".join(
        f"- **{change}** {markdown_text(': '.join(texts))}\n"
        for change, texts in _region_lines(new, comparison)
    )
    table = markdown_table(columns.values(), rows)
    return f"{opening} {markdown_text(' '.join(meaning))}\n\n{table}" + (regions and f"\n{regions}")


def print_comparison(old: Result, new: Result, comparison: Comparison) -> None:
    terminal = Terminal()
    tone, meaning = _OUTCOMES[comparison.outcome]
    for label, text in _facts(old, new, comparison.labels):
        terminal.fact(label, text)
    terminal.fact("Verdict", comparison.outcome.upper(), STYLES[tone])
    for line in (*comparison.caveats, meaning):
        terminal.fact("", line)
    terminal.line()
    rows = [list(map(shown, row)) for row in _figures(comparison)[1]]
    terminal.table(grid([["", "old", "new", ""], *rows], right=(1, 2)))
    if comparison.regions:
        terminal.heading("Where it changed")
    for change, texts in _region_lines(new, comparison):
        terminal.fact(f"  {change}", "\n".join(texts))


def write_comparison(old: Result, new: Result, comparison: Comparison, folder: Path) -> Path:
    """Write the page, the Markdown, the plots and the regions as CSV. Returns the page's path."""
    from ulpcheck.report.compare.plots import all_overlays

    tone, meaning = _OUTCOMES[comparison.outcome]
    plots, regions = all_overlays(old, new, comparison), _regions(new, comparison)
    files: dict[str, str | bytes | None] = dict.fromkeys(COMPARE_FILES)
    files |= {f"{plot.name}.png": plot.png for plot in plots}
    files["compare-regions.csv"] = regions.to_csv() if regions.rows else None
    files[COMPARE_MARKDOWN] = _to_markdown(new, comparison)
    files[COMPARE_PAGE] = render(
        "compare.html",
        title="From {} to {}".format(*comparison.labels),
        verdict=Verdict(comparison.outcome.upper(), tone, tuple(comparison.caveats)),
        scope=meaning,
        facts=_facts(old, new, comparison.labels),
        figures=Table("figures", "Figures", *_figures(comparison)),
        plots=plots,
        regions=regions,
    )
    write_files(folder, files)
    return folder / COMPARE_PAGE
