"""Where one result is better or worse than another."""

import math
from collections.abc import Iterable
from itertools import groupby
from typing import Literal, TypeAlias

from msgspec import Struct

from ulpcheck.errors import UsageError
from ulpcheck.judge.arrays import is_close
from ulpcheck.judge.verdict import dialect_of
from ulpcheck.report import wording
from ulpcheck.report.bins import InputBin, input_bins, joined
from ulpcheck.report.compare.labels import side_labels
from ulpcheck.result import MISMATCH_KINDS, Result

Change: TypeAlias = Literal["better", "worse", "mixed", "same"]
Outcome: TypeAlias = Change | Literal["identical", "not like for like"]

# Between different draws a bin's largest error varies by chance, so only this factor counts.
_CLEAR_FACTOR = 2
# A change matters if an error moves by this part of itself, or of 1 ULP if that is more.
_ERROR_THAT_MATTERS = 0.05
_MISROUNDED_THAT_MATTERS = 0.25  # Likewise for the count of misrounded results.


class Measure(Struct):
    """One figure of both runs. `change` is None where the runs do not allow a verdict."""

    name: str
    old: int | float | None
    new: int | float | None
    change: Change | None
    matters: bool = False


class RegionFigures(Struct):
    max_ulp: float | None
    misrounded: int
    mismatches: int


class Region(Struct):
    """Neighbouring bins of the profile that changed in the same way. The ends are bit patterns."""

    low: str
    high: str
    change: Change
    old: RegionFigures
    new: RegionFigures
    matters: bool


class Comparison(Struct, kw_only=True):
    """What `compare --json` prints."""

    old: str
    new: str
    labels: tuple[str, str]
    outcome: Outcome
    matters: bool  # Whether a reviewer should look, as against a change in the last digits.
    comparable: bool  # The same inputs, judged alike. If not, `caveats` say why.
    caveats: list[str]
    measures: list[Measure]
    regions: list[Region]


def question(result: Result) -> str:
    return f"{result.full_function} in {result.signature}, rounding {result.flags.rounding}"


def _caveats(old: Result, new: Result) -> list[str]:
    caveats = [
        f"the {name} run is incomplete"
        + (f": {result.failure.message.splitlines()[0]}" if result.failure else "")
        for name, result in (("old", old), ("new", new))
        if not result.complete
    ]
    if wording.coverage(old) != wording.coverage(new) or old.profile.low != new.profile.low:
        # Equal digests cover the inputs too, whatever flags or file names chose them.
        if old.digest != new.digest:
            caveats.append(
                f"the inputs differ (old: {wording.coverage(old)}; new: {wording.coverage(new)})"
            )
    elif old.mode == "search" and old.digest != new.digest:
        caveats.append("each search chose its own inputs")
    elif len({old.inputs_hash, new.inputs_hash} - {""}) > 1:
        caveats.append("the inputs differ (the two lists hold other values)")
    caveats += [
        f"--{flag} differs, so results are judged by different rules"
        for flag in ("ftz", "overflow")
        if getattr(old.flags, flag) != getattr(new.flags, flag)
    ]
    if dialect_of(old.limits.profile) != dialect_of(new.limits.profile):
        caveats.append("--profile differs, so special values are judged by different rules")
    return caveats


def _count_change(old: int | None, new: int | None) -> Change:
    if old is None or new is None or old == new:
        return "same"
    return "better" if new < old else "worse"


def _error_change(old: float | None, new: float | None) -> Change:
    if old is None or new is None:
        return "same"
    if is_close(*sorted((old, new))):
        return "same"
    return "better" if new < old else "worse"


def _rough_change(old: float | None, new: float | None) -> Change:
    """For a figure that holds to three digits."""
    if old is None or new is None or math.isclose(old, new, rel_tol=2e-3):
        return "same"
    return "better" if new < old else "worse"


def _error_matters(old: float | None, new: float | None, comparable: bool) -> bool:
    if old is None or new is None:
        return old != new
    smaller, larger = sorted((old, new))
    if comparable:
        return larger - smaller >= _ERROR_THAT_MATTERS * max(larger, 1)
    return larger / _CLEAR_FACTOR > max(smaller, 0.5)


def overall(changes: Iterable[Change | None]) -> Change:
    found = {change for change in changes if change is not None and change != "same"}
    return "mixed" if len(found) > 1 else next(iter(found), "same")


def _failed(result: Result) -> int | None:
    return int(not result.gate.passed) if result.gate else None


def _measures(old: Result, new: Result, comparable: bool) -> list[Measure]:
    counts: list[tuple[str, int | None, int | None]] = [
        ("failed", _failed(old), _failed(new)),
        ("max_steps", old.max_steps, new.max_steps),
        ("misrounded", old.misrounded, new.misrounded),
        *(
            (kind, old.mismatches.get(kind, 0), new.mismatches.get(kind, 0))
            for kind in MISMATCH_KINDS
        ),
        ("undecided", old.undecided, new.undecided),
        *(
            (f"check {name}", check.faults, new.checks[name].faults)
            for name, check in old.checks.items()
            if name in new.checks
        ),
    ]
    measures = [
        Measure("max_ulp", old.max_ulp, new.max_ulp, _error_change(old.max_ulp, new.max_ulp)),
        *(Measure(name, a, b, _count_change(a, b)) for name, a, b in counts),
    ]
    before, after = map(wording.other_errors, (old, new))
    measures += [
        Measure(name, size, after[name], _rough_change(size, after[name]))
        for name, size in before.items()
    ]
    for measure in measures:
        if not comparable or (measure.old is None) != (measure.new is None):
            measure.change = None
        # Between different draws, only a fault that comes or goes counts.
        comes_or_goes = bool(measure.old) != bool(measure.new)
        if measure.name == "max_ulp":
            measure.matters = _error_matters(measure.old, measure.new, comparable)
        elif measure.name == "misrounded":
            fewer, more = sorted((old.misrounded, new.misrounded))
            measure.matters = comparable and more - fewer > _MISROUNDED_THAT_MATTERS * more
        elif measure.name not in ("max_steps", *wording.OTHER_ERRORS):
            measure.matters = measure.old != measure.new if comparable else comes_or_goes
            measure.matters &= None not in (measure.old, measure.new)
    return measures


def _bin_change(old: InputBin, new: InputBin) -> Change:
    return overall(
        [
            _error_change(old.max_ulp, new.max_ulp),
            _count_change(old.misrounded, new.misrounded),
            _count_change(old.mismatches, new.mismatches),
        ]
    )


def _clear_bin_change(old: InputBin, new: InputBin) -> Change:
    """For different inputs: only mismatches that come or go, and errors that double or halve."""
    changes = [_count_change(bool(old.mismatches), bool(new.mismatches))]
    if _error_matters(old.max_ulp, new.max_ulp, comparable=False):
        changes.append(_error_change(old.max_ulp, new.max_ulp))
    return overall(changes)


def _regions(old: Result, new: Result, comparable: bool) -> list[Region]:
    if old.profile.axis != new.profile.axis:
        return []
    judge = _bin_change if comparable else _clear_bin_change
    partners = {(part.low, part.high): part for part in input_bins(new)}
    pairs = [(part, partners.get((part.low, part.high))) for part in input_bins(old)]
    regions = []
    for change, group in groupby(pairs, lambda pair: judge(pair[0], pair[1] or pair[0])):
        if change != "same":
            olds, news = zip(*group, strict=True)
            matters = any(
                a.mismatches != b.mismatches or _error_matters(a.max_ulp, b.max_ulp, comparable)
                for a, b in zip(olds, news, strict=True)
            )
            before, after = joined(olds), joined(news)
            figures = [
                RegionFigures(p.max_ulp, p.misrounded, p.mismatches) for p in (before, after)
            ]
            regions.append(Region(before.low, before.high, change, figures[0], figures[1], matters))
    return regions


def compare(old: Result, new: Result, labels: tuple[str, str] | None = None) -> Comparison:
    """Refuses runs that had different right answers; flags those that had different inputs."""
    if question(old) != question(new):
        raise UsageError(
            f"these results cannot be compared: the old one is of {question(old)}, and the new "
            f"one of {question(new)}. For both on one page, give them to `ulpcheck report`"
        )
    caveats = _caveats(old, new)
    measures, regions = _measures(old, new, not caveats), _regions(old, new, not caveats)
    # The verdict may change with the limits alone, so it makes no routine better or worse. The
    # figures beside the max error only inform.
    apart = ("failed", *wording.OTHER_ERRORS)
    changes = [measure.change for measure in measures if measure.name not in apart]
    changes += [region.change for region in regions]
    outcome: Outcome = overall(changes)
    if old.complete and new.failure and new.failure.kind in ("crash", "hang", "exception"):
        outcome = "worse"
    elif caveats:
        outcome = "not like for like"
    elif outcome == "same" and old.digest == new.digest:
        outcome = "identical"
    return Comparison(
        old=wording.title(old),
        new=wording.title(new),
        labels=labels or side_labels([(old, new)]),
        outcome=outcome,
        matters=old.complete != new.complete
        or any(m.matters for m in measures)
        or any(r.matters for r in regions),
        comparable=not caveats,
        caveats=caveats,
        measures=measures,
        regions=regions,
    )
