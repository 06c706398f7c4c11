"""What changed between two folders of results, as a gate or a survey writes them."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from ulpcheck.errors import UsageError
from ulpcheck.report.compare.changes import Comparison, Outcome, compare, overall, question
from ulpcheck.report.gate import earlier_checks, is_withdrawn
from ulpcheck.report.reading import read_result
from ulpcheck.report.survey import earlier_cells
from ulpcheck.result import RESULT_FILE, Result

_WORST_FIRST = ("worse", "mixed", "not like for like", "better", "removed", "added")


class Pair(NamedTuple):
    """The two results of one check, of which one may be missing."""

    name: str
    old: Result | None
    new: Result | None


class CheckChange(Struct):
    name: str
    outcome: Outcome | Literal["added", "removed"]
    matters: bool
    comparison: Comparison | None


class FolderComparison(Struct, kw_only=True):
    """What `compare --json` prints for two folders. The checks that matter come first."""

    labels: tuple[str, str]
    outcome: Outcome
    checks: list[CheckChange]


def holds_many(path: Path) -> bool:
    """Whether this is a folder with results below it, and none of its own."""
    return not (path / RESULT_FILE).exists() and any(path.rglob(RESULT_FILE))


def _files(folder: Path) -> Iterator[Path]:
    """Of a gate's or a survey's folder, those of its last run: earlier ones may have left more."""
    if is_withdrawn(folder):
        raise UsageError(
            f"the gate in {folder} was refused or is unfinished, so some results there may be an "
            "earlier one's; run it again"
        )
    checks, cells = earlier_checks(folder), earlier_cells(folder)
    if checks or cells is not None:
        yield from (folder / name / RESULT_FILE for name in {*checks, *(cells or ())})
        return
    yield folder / RESULT_FILE
    for inner in folder.iterdir():
        if inner.is_dir() and not inner.is_symlink():
            yield from _files(inner)


def _results(folder: Path) -> dict[str, Result]:
    files = sorted(filter(Path.exists, _files(folder)))
    return {file.parent.relative_to(folder).as_posix(): read_result(file) for file in files}


def _alone_of_their_kind(results: Mapping[str, Result]) -> dict[str, str]:
    """From a function, its formats and its rounding, to the name of the only such result."""
    counts = Counter(map(question, results.values()))
    return {question(each): name for name, each in results.items() if counts[question(each)] == 1}


def read_pairs(old: Path, new: Path) -> list[Pair]:
    """Results pair by their names, and the rest by what they measure, as two libraries' do."""
    before, after = _results(old), _results(new)
    names = {n: n for n in before if n in after and question(before[n]) == question(after[n])}
    ours, theirs = (
        _alone_of_their_kind({name: each for name, each in side.items() if name not in names})
        for side in (before, after)
    )
    names |= {ours[kind]: theirs[kind] for kind in ours if kind in theirs}
    if not names:
        raise UsageError(
            f"{old} and {new} have no check in common; name two folders of one gate or survey"
        )
    pairs = [Pair(names[name], before.pop(name), after.pop(names[name])) for name in names]
    pairs += [Pair(name, result, None) for name, result in before.items()]
    return pairs + [Pair(name, None, result) for name, result in after.items()]


def _change(pair: Pair, labels: tuple[str, str]) -> CheckChange:
    if pair.old is None or pair.new is None:
        return CheckChange(pair.name, "added" if pair.old is None else "removed", True, None)
    comparison = compare(pair.old, pair.new, labels)
    return CheckChange(pair.name, comparison.outcome, comparison.matters, comparison)


def compare_folders(
    pairs: list[Pair], labels: tuple[str, str]
) -> tuple[list[Pair], FolderComparison]:
    """The pairs in the order of the comparison's checks, and the comparison."""

    def rank(item: tuple[Pair, CheckChange]) -> tuple[bool, int, float]:
        (_, old, new), change = item
        errors = sorted(max((side and side.max_ulp) or 0, 0.5) for side in (old, new))
        place = (*_WORST_FIRST, change.outcome).index(change.outcome)
        return not change.matters, place, errors[0] / errors[1]

    ranked = sorted(((pair, _change(pair, labels)) for pair in pairs), key=rank)
    checks = [change for _, change in ranked]
    outcomes = {check.outcome for check in checks}
    outcome: Outcome = overall(each for each in ("better", "worse", "mixed") if each in outcomes)
    unlike = [c for c in checks if c.outcome in ("not like for like", "added", "removed")]
    may_be_worse = any(c.matters and c.outcome != "added" for c in unlike)
    if (outcome == "same" and unlike) or (outcome == "better" and may_be_worse):
        outcome = "not like for like"
    elif outcomes == {"identical"}:
        outcome = "identical"
    comparison = FolderComparison(labels=labels, outcome=outcome, checks=checks)
    return [pair for pair, _ in ranked], comparison
