"""Joining the results of shards into the result that one run would have given."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from msgspec.structs import replace

from ulpcheck.errors import UsageError
from ulpcheck.inputs import KeyRange
from ulpcheck.judge.tallying.tally import Tally
from ulpcheck.result import Failure, Machine, Result, Slice, Timing, patterns
from ulpcheck.run.captures import CAPTURED_SHARD
from ulpcheck.run.close_ups import centre_of
from ulpcheck.run.identity import DEFINITION, PROCESSOR, ROUTINE, differing_origins
from ulpcheck.run.progress import Progress
from ulpcheck.run.record import Subject, make_result
from ulpcheck.run.swept_blocks import (
    SweptBlocks,
    differing_flags,
    from_slice,
)
from ulpcheck.targets import function_named

_MAX_NAMED = 12


@dataclass(frozen=True)
class _Shard:
    name: str
    result: Result
    number: tuple[int, int]
    slice: Slice
    swept: SweptBlocks

    @classmethod
    def of(cls, name: str, result: Result) -> "_Shard":
        if result.shard is None or result.slice is None:
            raise UsageError(f"{name} is not a shard's result; make each with `run --shard I/N`")
        swept = from_slice(result.slice, Tally.empty(result.signature, _ranges(result)), name)
        return cls(name, result, result.shard, result.slice, swept)


def _ranges(result: Result) -> list[KeyRange]:
    pairs = zip(result.signature.args, result.ranges, strict=True)
    return [KeyRange(*map(fmt.key, patterns(ends))) for fmt, ends in pairs]


def merge(named: Sequence[tuple[str, Result]], progress: Progress) -> Result:
    """The results come with their files' names. No gate is set."""
    shards = sorted((_Shard.of(*pair) for pair in named), key=lambda s: s.number[0] / s.number[1])
    _refuse_misfits(shards)
    first = shards[0].result
    _check_definition(shards[0])
    whole = SweptBlocks(Tally.empty(first.signature, _ranges(first)))
    for shard in shards:
        whole.add(shard.swept.done, shard.swept.tally)
    subject = Subject(
        flags=first.flags,
        limits=first.limits,
        target=first.target,
        function=first.full_function,
        signature=first.signature,
        backend=first.backend,
        identity=first.identity,
        inputs_hash=first.inputs_hash,
        mode=first.mode,
        planned=first.planned,
        ranges=_ranges(first),
        machine=_machine([shard.result.machine for shard in shards]),
    )
    result = make_result(subject, whole.tally)
    centre = centre_of(whole.tally)
    around = (s.result.close_ups for s in shards if centre_of(s.swept.tally) == centre)
    result.close_ups = next(around, [])
    worst = result.cases_to_show[:1]
    traces = (s.result.worst_trace for s in shards if s.result.cases_to_show[:1] == worst)
    result.worst_trace = next(traces, None)
    result.overview = next(filter(None, (shard.result.overview for shard in shards)), None)
    result.failure = next(filter(None, map(_failure, shards)), None) or _mixed_processors(shards)
    result.complete &= result.failure is None
    if result.count < result.planned:
        progress.warn(_gap(shards, result))
    timings = [shard.result.timing for shard in shards]
    result.timing = Timing(
        started=min(timing.started for timing in timings),
        seconds=round(sum(timing.seconds for timing in timings), 3),
        jobs=max(timing.jobs for timing in timings),
    )
    return result


def _refuse_misfits(shards: Sequence[_Shard]) -> None:
    for first, shard in combinations(shards, 2):  # Every pair, as a failed shard has no probe.
        ours, theirs = ((each.result.flags, each.result.limits) for each in (first, shard))
        origin = shard.slice.origin
        if first.result.backend == shard.result.backend == CAPTURED_SHARD:
            theirs = replace(theirs[0], target=ours[0].target), theirs[1]
            origin = {**origin, ROUTINE: first.slice.origin[ROUTINE]}
        changes = differing_flags(ours, theirs)
        if changes := changes or differing_origins(first.slice.origin, origin):
            raise UsageError(
                f"{first.name} and {shard.name} are not shards of one run: they differ in "
                f"{' and '.join(changes)}; run every shard with the same routine and flags"
            )
    spans = [(span, shard) for shard in shards for span in shard.swept.done]
    for (one, owner), (other, rival) in combinations(spans, 2):
        if one.start < other.stop and other.start < one.stop:
            raise UsageError(
                "{} (shard {}/{}) and {} (shard {}/{}) overlap; name each slice once".format(
                    owner.name, *owner.number, rival.name, *rival.number
                )
            )


def _check_definition(shard: _Shard) -> None:
    """mpmath confirms the merged worst cases, so it needs the definition that the shards had."""
    name = shard.result.full_function
    advice = "merge needs the definition that the shards ran with, at the same path"
    try:
        source = function_named(name).source
    except UsageError as error:
        raise UsageError(f"{shard.name} was run against {name}, and {advice}: {error}") from None
    if source != shard.slice.origin.get(DEFINITION):
        raise UsageError(f"{name} has changed since {shard.name} was made; {advice}")


def _failure(shard: _Shard) -> Failure | None:
    failure = shard.result.failure
    return failure and Failure(
        kind="error" if failure.kind == "interrupt" else failure.kind,  # The merge itself was not.
        message="shard {}/{}: {}".format(*shard.number, failure.message),
        args=failure.args,
    )


def _mixed_processors(shards: Sequence[_Shard]) -> Failure | None:
    """Each processor may have run other code, and then none of that was tried on every input."""
    first, *others = shards
    other = next((shard for shard in others if _processor(shard) != _processor(first)), None)
    if other is None:
        return None
    ours, theirs = first.result.machine.cpu, other.result.machine.cpu
    what = "devices, libraries or features of one processor" if ours == theirs else "processors"
    return Failure(
        kind="error",
        message=f"{first.name} and {other.name} ran on different {what} "
        f"({' and '.join(dict.fromkeys((ours, theirs)))}), and a routine may pick its code by "
        "those, so these figures hold for neither; run every shard on one kind of machine",
    )


def _processor(shard: _Shard) -> object:
    """Commit f945216 recorded only the processor's name and the libraries."""
    machine = shard.result.machine
    return shard.slice.origin.get(PROCESSOR, (machine.cpu, machine.libraries))


def _gap(shards: Sequence[_Shard], result: Result) -> str:
    text = f"{result.planned - result.count:,} of {result.planned:,} inputs are in no shard"
    splits = {shard.number[1] for shard in shards}
    if len(splits) > 1:
        return text
    total, ended = splits.pop(), {s.number[0] for s in shards if not s.result.failure}
    missing = [f"{index}/{total}" for index in range(1, total + 1) if index not in ended]
    return f"{text}; add {', '.join(missing[:_MAX_NAMED])}{', ...' * (len(missing) > _MAX_NAMED)}"


def _machine(machines: Sequence[Machine]) -> Machine:
    def joined(values: Sequence[str]) -> str:
        return " + ".join(sorted(set(filter(None, values))))

    names = dict.fromkeys(name for machine in machines for name in machine.libraries)
    return Machine(
        ulpcheck=machines[0].ulpcheck,
        cpu=joined([machine.cpu for machine in machines]),
        system=joined([machine.system for machine in machines]),
        python=joined([machine.python for machine in machines]),
        libraries={name: joined([m.libraries.get(name, "") for m in machines]) for name in names},
    )
