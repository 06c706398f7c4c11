"""Whether a result passes its limits, and the exit code that says so."""

import math
from collections.abc import Sequence

from ulpcheck.errors import EXIT_BROKEN, EXIT_GATE_MISSED, EXIT_INTERRUPTED
from ulpcheck.formats import show_decimal, show_ulp
from ulpcheck.gate.profiles import Published, published_limit, reaches
from ulpcheck.judge.tallying.checks import Check
from ulpcheck.options.schema import MOST_SWEPT_UNASKED
from ulpcheck.phrases import counted
from ulpcheck.result import Case, Gate, Result, patterns
from ulpcheck.run.diagnoses import diagnose


def at(args: Sequence[str], result: Result) -> str:
    """An input, as decimals and as bit patterns."""
    values = zip(patterns(args), result.signature.args, args, strict=True)
    return ", ".join(f"{show_decimal(bits, fmt)} ({text})" for bits, fmt, text in values)


def _faults(count: int, result: Result) -> str:
    """A search may try one input many times, so it does not call its draws inputs."""
    is_search = result.mode == "search" and count > 1
    return f"{count:,} draws (which may repeat)" if is_search else counted(count, "input")


def _published(result: Result) -> Published | None:
    if result.limits.profile is None:
        return None
    return published_limit(
        result.limits.profile, result.full_function, result.signature, result.target
    )


def described_limits(result: Result) -> str:
    """The limits in words; nothing if there are none."""
    limits = result.limits
    if published := _published(result):
        return f"{published.text} ({limits.profile})"
    parts = [
        f"{limits.max_ulp} ULP" if limits.max_ulp is not None else "",
        counted(limits.max_steps, "step") if limits.max_steps is not None else "",
        "correct rounding" if limits.correctly_rounded else "",
    ]
    tolerances = [
        f"an absolute {limits.abs_tol}" if limits.abs_tol is not None else "",
        f"a relative {limits.rel_tol}" if limits.rel_tol is not None else "",
    ]
    return " or ".join(filter(None, [" and ".join(filter(None, parts)), *tolerances]))


def _is_waived(name: str, check: Check, allowed: Sequence[str]) -> bool:
    kinds = [kind for kind, count in check.kinds.items() if count]
    return name in allowed or (bool(kinds) and all(kind in allowed for kind in kinds))


def _misses(result: Result) -> list[str]:
    """What the routine is known to have done wrong."""
    reasons, allowed = [], result.limits.allow
    if (case := result.first_over_limit) is not None:
        error = "" if case.ulp is None else f", with {show_ulp(case.ulp, 11)} ULP"
        reasons.append(
            f"{_faults(result.over_limit, result)} over the limit of {described_limits(result)}; "
            f"the first is {at(case.args, result)}{error}"
        )
    for kind, count in result.mismatches.items():
        if count and kind not in allowed:
            example = next(span.example for span in result.mismatch_ranges if span.kind == kind)
            reasons.append(
                f"{kind} mismatch at {_faults(count, result)}, such as {at(example.args, result)}; "
                f"--allow {kind} waives it"
            )
    # An input counts under one kind, so a waived mismatch of one result could hide another's.
    for number, part in enumerate(result.parts, 1):
        reasons += [
            f"{kind} mismatch of result {number} at {_faults(count, result)}, beside a mismatch "
            f"of another result; --allow {kind} waives it"
            for kind, count in part.mismatches.items()
            if count and kind not in allowed and not result.mismatches[kind]
        ]
    for name, check in result.checks.items():
        if check.faults and not _is_waived(name, check, allowed):
            found = counted(check.faults, "input")
            reasons.append(f"the {name} check found {found} at fault; --allow {name} waives it")
    return reasons or _misses_in_plots(result)


def _misses_in_plots(result: Result) -> list[str]:
    """The plots try inputs that a sample did not. A fault there is as real as any."""
    views = filter(None, (*result.close_ups, result.overview))
    faults = [case for view in views for case in view.faults]
    return uncounted_miss(faults, result, "was tried for a plot")


def uncounted_miss(faults: Sequence[Case], result: Result, origin: str) -> list[str]:
    """The first of these faults that is not waived. They lie outside the run's own inputs."""
    for case in faults:
        where = f"{at(case.args, result)}, which {origin} and is in no count"
        if case.mismatch is None:
            error = "" if case.ulp is None else f", with {show_ulp(case.ulp, 11)} ULP"
            return [f"over the limit of {described_limits(result)} at {where}{error}"]
        if case.mismatch not in result.limits.allow:
            return [f"{case.mismatch} mismatch at {where}; --allow {case.mismatch} waives it"]
    return []


def obstacles(result: Result) -> list[str]:
    """Why the run cannot vouch for the routine."""
    reasons = []
    if not result.complete:
        part = f": {result.count:,} of {counted(result.planned, 'input')}"
        reasons.append(f"the run is incomplete{part * (result.count != result.planned)}")
    if result.undecided:
        reasons.append(f"the oracle could not decide {counted(result.undecided, 'input')}")
    return reasons


def sample_note(result: Result) -> str:
    """What a pass on a sample or a search leaves open, and the run that would say more."""
    if result.mode not in ("sampled", "search"):
        return ""
    ends = zip(result.signature.args, map(patterns, result.ranges), strict=False)
    whole = math.prod(fmt.key(high) - fmt.key(low) + 1 for fmt, (low, high) in ends)
    if result.ranges and whole <= MOST_SWEPT_UNASKED:
        stronger = f"--exhaustive tries all {whole:,}"
    elif result.mode == "sampled":
        stronger = "--search 1e8 hunts for a worse one"
    else:
        stronger = "a larger --search hunts further, and --exhaustive settles a narrow --range"
    tried = f"a sample of {counted(result.count, 'input')}"
    tried = tried if result.mode == "sampled" else f"a search of {result.count:,} draws"
    return f"only {tried} was tried, and another input may fail; {stronger}"


def gate_for(result: Result, reasons: list[str]) -> Gate:
    return Gate(passed=not reasons, reasons=reasons, sample="" if reasons else sample_note(result))


def gate_of(result: Result) -> Gate | None:
    """The verdict, from the result alone. A shard has none, nor a run without limits or checks."""
    if result.shard or not (result.limits.is_gate or result.checks):
        return None
    reasons = _misses(result) + obstacles(result)
    if not result.compared:
        reasons.append("nothing was compared")
    elif result.limits.zones and not reaches(result.limits.zones, result):
        reasons.append(f"no input lies where {result.limits.profile} gives a limit")
    for name, check in result.checks.items():
        if result.complete and not check.checked and name not in result.limits.allow:
            reasons.append(f"the {name} check found nothing to check")
    return gate_for(result, reasons)


def conclude(result: Result) -> Result:
    """Give a result its gate, its diagnoses, and a note on any published limit."""
    result.gate, result.diagnoses = gate_of(result), diagnose(result)
    if published := _published(result):
        caveat = f"; {published.caveat}" if published.caveat else ""
        note = f"{result.limits.profile} allows {published.text}{caveat}. From: {published.origin}"
        result.notes = [*(other for other in result.notes if other != note), note]
    return result


def exit_code(result: Result) -> int:
    if result.failure:
        return EXIT_INTERRUPTED if result.failure.kind == "interrupt" else EXIT_BROKEN
    if result.shard:
        return 0
    if not result.complete:
        return EXIT_BROKEN
    if result.gate is None or result.gate.passed:
        return 0
    return EXIT_BROKEN if result.gate.reasons == obstacles(result) else EXIT_GATE_MISSED
