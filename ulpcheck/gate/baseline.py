"""Recorded figures, and how a later run differs from them."""

import json
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from ulpcheck.errors import RunError, UsageError
from ulpcheck.formats import show_ulp
from ulpcheck.functions import resolve_signature
from ulpcheck.gate.entry import Entry
from ulpcheck.gate.stretches import StretchFigures, losses, stretches_of
from ulpcheck.gate.verdict import at, described_limits
from ulpcheck.inputs import EDITION, Inputs, choose, parse_ranges
from ulpcheck.judge.arrays import is_close
from ulpcheck.options import Flags
from ulpcheck.result import Case, Result
from ulpcheck.storage import write_atomically
from ulpcheck.targets import function_named
from ulpcheck.whole_files import read_text

SCHEMA = 2  # Schema 1 is the same without `sample` and `ranges`.
KEPT_INPUTS = 3
_SHOWN_RANGES = 5
_TAIL_EDGES = (1, 2, 4, 16, 256, 1 << 16, 1 << 32)  # In ULP. Each is an edge of the histogram.

_Count: TypeAlias = Annotated[int, Meta(ge=0)]
# An input that is spelt in another way would match no case, and so be held to nothing.
_Input: TypeAlias = Annotated[str, Meta(pattern=r"^0x[0-9a-f]+( 0x[0-9a-f]+)*$")]


class Record(Struct, frozen=True, forbid_unknown_fields=True):
    """The figures of one check."""

    sweep: dict[str, str]  # What must be the same for figures to compare.
    max_ulp: float | None
    counts: dict[str, _Count] = {}  # Those above zero. For each, fewer is better.
    above: dict[int, _Count] = {}  # How many errors pass each of _TAIL_EDGES, where any does.
    over_limit: dict[str, _Count] = {}  # From the limits, in words, to how many inputs miss them.
    worst: dict[_Input, float] = {}  # From an input's bit patterns to its error.
    sample: dict[str, int | str] = {}  # The options that drew a sample, with its edition.
    ranges: dict[str, StretchFigures] = {}  # Each stretch of the axis that has a fault.

    @property
    def mode(self) -> str:
        return "".join(self.sweep.get("inputs", "").split()[1:2]).rstrip(",")

    @property
    def edition(self) -> int:
        return edition if isinstance(edition := self.sample.get("edition"), int) else 1

    @property
    def inputs(self) -> list[list[str]]:
        return [text.split() for text in self.worst]


class _Versioned(Struct):
    schema: int


class _File(_Versioned):
    checks: dict[str, Record]


def read_baseline(path: Path) -> dict[str, Record]:
    try:
        text = read_text(path, "restore the baseline")
        if not 1 <= (schema := msgspec.json.decode(text, type=_Versioned).schema) <= SCHEMA:
            raise UsageError(
                f"{path} has schema {schema}, but {SCHEMA} is the newest known; upgrade ulpcheck"
            )
        json.loads(text, object_pairs_hook=_refuse_repeats)
        return msgspec.json.decode(text, type=_File).checks
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}; --update records it") from None
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise UsageError(
            f"{path} is not a baseline ({error}); restore it, or delete it and run with --update"
        ) from None


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> None:
    """A merge that kept both sides leaves a key twice, and the later might be the looser."""
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f'it has "{key}" more than once')


def under_todays_names(
    records: Mapping[str, Record], entries: Sequence[Entry]
) -> dict[str, Record]:
    """A record follows a check whose name has gained a format or a rounding."""
    names = {entry.name for entry in entries}
    renamed = {entry.numbered_name: entry.name for entry in entries if entry.name not in records}
    return {
        name if name in names else renamed.get(name, name): record
        for name, record in records.items()
    }


def baseline_text(records: Mapping[str, Record]) -> str:
    """Sorted, with a line for each field and nothing of the machine, so that it diffs well."""

    def line(value: object) -> str:
        return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()

    def lines(key: str, value: Any) -> str:
        if key != "ranges":
            return f'  "{key}": {line(value)}'
        rows = ",\n".join(f"   {line(text)}: {line(figures)}" for text, figures in value.items())
        return f'  "{key}": {{\n{rows}\n  }}'

    def block(name: str) -> str:
        fields = msgspec.structs.asdict(records[name]).items()
        body = ",\n".join(lines(key, value) for key, value in fields if value != {})
        return f" {line(name)}: {{\n{body}\n }}"

    blocks = ",\n".join(map(block, sorted(records)))
    return f'{{"schema": {SCHEMA}, "checks": {{\n{blocks}\n}}}}\n'


def write_baseline(path: Path, records: Mapping[str, Record]) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, baseline_text(records).encode())
    except OSError as error:
        raise RunError(f"cannot write {path}: {error.strerror}. The old file is whole") from None


def on_recorded_inputs(flags: Flags, record: Record) -> Flags:
    """The flags, with the record's choice of inputs wherever they leave that to ulpcheck."""
    if record.mode == "sampled" and flags.edition is None and record.edition < EDITION:
        flags = replace(flags, edition=record.edition)
    if flags.chooses_inputs:
        return flags
    name, _, formats = record.sweep.get("function", "").rpartition(" ")
    # The function or the ranges may have changed, as the gate will say.
    with suppress(UsageError, KeyError, ValueError):
        function = function_named(name)
        ranges = parse_ranges(flags.range, resolve_signature(function, formats).args)
        if record.mode == "sampled":
            return replace(
                flags, samples=int(record.sample.get("samples", function.default_samples))
            )
        count = math.prod(keys.size for keys in ranges)
        if count > function.default_samples and record.sweep["inputs"].startswith(
            f"{count} exhaustive"
        ):
            return replace(flags, exhaustive=True)
    return flags


def _inputs_of(result: Result, samples: int | None) -> Inputs:
    flags = result.flags
    return choose(
        function_named(result.full_function),
        result.signature,
        exhaustive=result.mode == "exhaustive",
        samples=samples,
        file=None if flags.inputs is None else Path(flags.inputs),
        ranges=flags.range,
        seed=flags.seed,
        spacing=flags.spacing,
        edition=flags.edition or EDITION,
    )


def _draws_of(result: Result) -> int:
    """A slow definition's default sample is smaller than its function's."""
    return result.flags.samples or max(result.planned - (_inputs_of(result, 1).count - 1), 1)


def sweep_of(result: Result) -> dict[str, str]:
    """What was asked, of which inputs. The routine, its backend and its limits are not part."""
    flags = result.flags
    if flags.search is None:
        draws = _draws_of(result) if result.mode == "sampled" else None
        identity = _inputs_of(result, draws).identity
        inputs = f"{result.planned} {result.mode} {identity[:8]}"
    else:
        inputs = f"{flags.search} search, seed {flags.seed}, {flags.spacing}"
    sweep = {
        "function": f"{result.full_function} {result.signature}",
        "inputs": inputs,
        "range": " ".join(map(":".join, result.ranges)) if flags.range else "",
        "rounding": flags.rounding if flags.rounding != "nearest" else "",
        "overflow": flags.overflow if flags.overflow != "default" else "",
        "ftz": "on" if flags.ftz else "",
        "check": ",".join(flags.check),
    }
    return {key: value for key, value in sweep.items() if value}


def _counts(result: Result) -> dict[str, int]:
    counts = {f"{kind} mismatches": count for kind, count in result.mismatches.items()}
    counts |= {f"{name} faults": check.faults for name, check in result.checks.items()}
    if result.mode == "search":
        # Where a search goes depends on the routine, so only whether it found any compares.
        return {f"finds {what}": 1 for what, count in counts.items() if count}
    counts = {"misrounded": result.misrounded, "max steps": result.max_steps or 0, **counts}
    return {what: count for what, count in (counts | {"flushed": result.flushed}).items() if count}


def _errors_above(result: Result, ulp: float) -> int:
    """The count in the bins that start at `ulp` or higher."""
    bins = zip(result.histogram.edges, result.histogram.counts, strict=False)
    return sum(count for edge, count in bins if edge >= ulp)


def record_of(result: Result, replayed: Sequence[Case]) -> Record:
    """A run's figures. Its worst inputs are the worst of `replayed`, which may hold older ones."""
    errors = {" ".join(case.args): case.ulp for case in replayed if case.ulp}
    worst = dict(sorted(errors.items(), key=lambda item: (-item[1], item[0]))[:KEPT_INPUTS])
    largest = result.max_ulp
    if result.mode == "search" and worst:  # It may not find again what an earlier one found.
        largest = max(largest or 0, *worst.values())
    above = {edge: count for edge in _TAIL_EDGES if (count := _errors_above(result, edge))}
    has_count = result.limits.is_gate and result.mode != "search"
    over_limit = {described_limits(result): result.over_limit} if has_count else {}
    ranges = stretches_of(result) if result.mode != "search" else {}
    counts, sample = _counts(result), _sample_of(result)
    return Record(sweep_of(result), largest, counts, above, over_limit, worst, sample, ranges)


def _sample_of(result: Result) -> dict[str, int | str]:
    if result.mode != "sampled":
        return {}
    flags = result.flags
    draws = _draws_of(result)
    return {
        "samples": draws,
        "seed": flags.seed,
        "spacing": flags.spacing,
        "edition": flags.edition or EDITION,
    }


@dataclass
class Changes:
    worse: list[str] = field(default_factory=list)
    better: list[str] = field(default_factory=list)

    def note(self, what: str, old: float, new: float) -> None:
        shown = (f"{x:,}" if isinstance(x, int) else show_ulp(x, 11) for x in (old, new))
        verb, into = ("rose", self.worse) if new > old else ("fell", self.better)
        into.append("{} {} from {} to {}".format(what, verb, *shown))


def sweep_changes(old: Record, result: Result) -> list[str]:
    """Why a run's figures do not compare with its record's; nothing if they do."""
    new, sample = sweep_of(result), _sample_of(result)
    changes = list(_differences(old.sweep, new))
    if len(changes) > 1 or old.sweep.get("inputs") == new["inputs"]:
        return changes
    if not (sample and old.mode == "sampled"):
        return changes
    if options := list(_differences(old.sample, sample) if old.sample else ()):
        changes += options
    if old.edition != sample["edition"] or (old.sample and not options):
        changes.append(
            "the cause is the sample, not the routine: this release of ulpcheck, or the function's "
            "definition, gives other edge values or draws; --update records them"
        )
    elif not old.sample:
        changes.append(
            "unless samples, seed or spacing has changed, the cause is that this release of "
            "ulpcheck draws another sample; --update records it"
        )
    return changes


def inputs_to_replay(old: Record, result: Result) -> list[list[str]]:
    """The record's worst inputs, if they are the run's too. A search may try any in its range."""
    ignored = {"inputs": ""} if result.mode == "search" else {}
    return old.inputs if old.sweep | ignored == sweep_of(result) | ignored else []


def _differences(old: Mapping[str, object], new: Mapping[str, object]) -> Iterator[str]:
    for key in {**old, **new}:
        before, after = (each.get(key, "the default") for each in (old, new))
        if before != after:
            yield f"{key} was {before} and is {after}"


def compare(old: Record, new: Record, result: Result, replayed: Sequence[Case]) -> Changes:
    """How a run of the same sweep differs from its record."""
    changes = Changes()
    # Of two inputs whose errors are this close, a run may report either.
    if not is_close(before := old.max_ulp or 0.0, after := new.max_ulp or 0.0):
        changes.note("max ULP", before, after)
    for what in {**old.counts, **new.counts}:
        if old.counts.get(what) != new.counts.get(what):
            changes.note(what, old.counts.get(what, 0), new.counts.get(what, 0))
    for limits in old.over_limit.keys() & new.over_limit.keys():
        if (was := old.over_limit[limits]) != (now := new.over_limit[limits]):
            changes.note(f"inputs over the limit of {limits}", was, now)
    # One outlier would hide any growth below it. An error very near an edge may be counted on
    # either side, so today's count leaves out the bin that starts there.
    for edge in _TAIL_EDGES:
        if _errors_above(result, math.nextafter(edge, math.inf)) > old.above.get(edge, 0):
            changes.note(f"errors above {edge:,} ULP", old.above.get(edge, 0), new.above[edge])
            break
    for case in replayed:
        if (recorded := old.worst.get(" ".join(case.args))) is None:
            continue
        where = f"the recorded input {at(case.args, result)}"
        if case.mismatch:
            changes.worse.append(f"{where} now has a {case.mismatch} mismatch")
        elif case.ulp is not None and not math.isclose(case.ulp, recorded, rel_tol=1e-12):
            changes.note(f"the error at {where}", recorded, case.ulp)
    if old.ranges:
        found = list(losses(old.ranges, result))
        changes.worse += found[:_SHOWN_RANGES]
        changes.worse += [f"so are {len(found) - _SHOWN_RANGES} more ranges"] * (
            len(found) > _SHOWN_RANGES
        )
    elif new.ranges and changes.better:
        changes.better.append(
            "its record has no ranges, so this gain could hide a loss; --update adds them"
        )
    return changes
