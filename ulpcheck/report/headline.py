"""The labelled rows at the head of a summary or a report: the figures, and the diagnoses."""

from itertools import groupby

from ulpcheck.phrases import counted
from ulpcheck.report.wording import (
    axis_name,
    coverage,
    extent,
    furthest,
    is_lower_bound,
    largest,
    limits,
    mismatches,
    share,
    shows_shares,
    three_digits,
    unit,
    where,
)
from ulpcheck.result import Result


def _why_skipped(result: Result) -> str:
    if ":" in result.function and not result.function.endswith("'"):
        return "where the definition has no value, so any result passes; declare `special` values"
    return "outside the function's contract"


def misrounded(result: Result) -> str:
    if not result.misrounded:
        return "none"
    if shows_shares(result):
        portion = f"{share(result.misrounded, result.compared or result.count)} of those compared"
    else:
        portion = "among biased draws, so no share is given"
    steps = furthest(result.max_steps) if unit(result) == "ULP" else ""
    return f"{result.misrounded:,} ({portion}){steps}"


def _at_most(result: Result, size: float | None) -> str:
    return "" if size is None else f"up to {three_digits(size)}{' seen' * is_lower_bound(result)}"


def _typical(result: Result) -> str:
    if result.mean_ulp is None:
        return ""
    shares = (
        f"{share}% within {three_digits(size)}"
        for share, size in (result.percentiles or {}).items()
    )
    return "; ".join(
        filter(None, [f"{three_digits(result.mean_ulp)} {unit(result)}", ", ".join(shares)])
    )


def diagnoses(result: Result) -> list[tuple[str, str]]:
    """Each kind of fault as (name, text). The text starts with where it was seen."""
    fmt, rows = result.signature.args[result.profile.axis], []
    for kind, group in groupby(result.diagnoses, lambda found: found.kind):
        found = list(group)
        ranges = [extent(each.low, each.high, fmt) for each in found[:2]]
        ranges += [f"in {counted(len(found) - 2, 'more range')}"] * (len(found) > 2)
        text = f"For {axis_name(result)} {', and '.join(ranges)}. {found[0].text}"
        rows.append((kind.replace("_", " "), text))
    return rows


def facts(result: Result) -> list[tuple[str, str]]:
    """The headline figures as (label, text). Those that would only say zero are left out."""
    first, noun = result.first_over_limit, "input" if shows_shares(result) else "draw"
    example = f", such as {where(result, first.args)}" if first else ""
    inexact = "Misrounded" if unit(result) == "ULP" else "Wrong"
    rows = [
        ("Limits", limits(result.limits)),
        ("Inputs", coverage(result)),
        ("Max error", largest(result)),
        ("Absolute", result.max_ulp and _at_most(result, result.max_abs_error)),
        ("Relative", result.max_ulp and _at_most(result, result.max_rel_error)),
        ("Mean error", result.max_ulp and _typical(result)),
        ("Over limit", result.over_limit and counted(result.over_limit, noun) + example),
        (inexact, result.max_ulp is not None and misrounded(result)),
        ("Mismatches", mismatches(result.mismatches, result.limits.allow)),
        ("Skipped", result.skipped and f"{result.skipped:,} {_why_skipped(result)}"),
        ("Undecided", result.undecided and f"{result.undecided:,} that could not be settled"),
        ("Unproved", result.unproved and f"{counted(result.unproved, 'verdict')}, only audited"),
        ("Flushed", result.flushed and f"{result.flushed:,} accepted under --ftz"),
    ]
    return [(label, text) for label, text in rows if text]
