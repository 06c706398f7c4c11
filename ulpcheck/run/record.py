"""From a merged tally to the result."""

import platform
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import flint
import mpmath
import msgspec
import numpy as np

from ulpcheck.formats import Signature, show_bits
from ulpcheck.functions.parameters import split_call
from ulpcheck.inputs import KeyRange
from ulpcheck.judge.compiled import formula_of
from ulpcheck.judge.exact import ExactJudge
from ulpcheck.judge.tallying.tally import Grid, Tally, add_sizes
from ulpcheck.judge.verdict import COMPARED, FLUSHED, MISROUNDED, OVER_LIMIT, SKIPPED, UNDECIDED
from ulpcheck.language.c_build import processor
from ulpcheck.options import Flags, Limits, command_for
from ulpcheck.result import Histogram, Machine, Mode, Result, Segment
from ulpcheck.run.figures import ChannelFigures
from ulpcheck.run.job import Job
from ulpcheck.run.planning import rules_of
from ulpcheck.run.segments import cuts_of
from ulpcheck.targets import function_named
from ulpcheck.targets.unwritten import unwritten_bits
from ulpcheck.version import VERSION

_FAR_OFF_ULP = 1024


@dataclass(frozen=True)
class Subject:
    """What a run compared with what, and on which inputs."""

    flags: Flags
    limits: Limits
    target: str
    function: str
    signature: Signature
    backend: str
    identity: str
    inputs_hash: str
    mode: Mode
    planned: int
    ranges: Sequence[KeyRange]
    machine: Machine

    @classmethod
    def of(cls, job: Job, flags: Flags, limits: Limits) -> "Subject":
        target, inputs = job.target, job.inputs
        return cls(
            flags=flags,
            limits=limits,
            target=target.name,
            function=target.function,
            signature=target.signature,
            backend=target.backend,
            identity=target.identity,
            inputs_hash=inputs.identity if inputs.mode == "listed" else "",
            mode=msgspec.convert(inputs.mode, Mode),
            planned=inputs.count,
            ranges=inputs.ranges,
            machine=this_machine(target.libraries),
        )


def this_machine(libraries: Mapping[str, str]) -> Machine:
    names = (line.partition(":")[2] for line in processor().splitlines() if "model name" in line)
    return Machine(
        ulpcheck=VERSION,
        cpu=next(names, platform.machine()).strip(),
        system=f"{platform.system()} {platform.release()} {platform.machine()}",
        python=platform.python_version(),
        libraries={
            **libraries,
            "mpmath": mpmath.__version__,
            "python-flint": flint.__version__,
            "numpy": np.__version__,
        },
    )


def _segments(subject: Subject, tally: Tally, judge: ExactJudge) -> Iterator[Segment]:
    if not subject.flags.segments:
        return
    signature, (low, high) = subject.signature, subject.ranges[0]
    cuts = cuts_of(subject.flags.segments, signature.args[0], (low, high))
    grid, ends = Grid.over(signature, subject.ranges, whole=True), [low, *cuts, high + 1]
    # With no cut in range, the one segment is the whole run. A run that never began has none.
    channels = tally.segments if cuts else tally.channels[:1]
    for channel, sizes, (first, after) in zip(channels, tally.sizes, pairwise(ends), strict=False):
        figures = ChannelFigures(channel, grid, judge)
        yield figures.as_segment(
            (first, after - 1), figures.spread(sizes, subject.mode == "search")
        )


def _unproved(judge: ExactJudge, tally: Tally) -> int:
    """The tally counts those that were judged singly. An audited screen adds all the rest."""
    signature = judge.signature
    pairs = zip(judge.definitions, signature.results, strict=True)
    formulas = (formula_of(definition, signature, fmt) for definition, fmt in pairs)
    is_audited = any(formula and not formula.proved for formula in formulas) or any(
        definition.smooth for definition in judge.definitions
    )
    screened = max(tally.count - tally.escalated, 0)
    return min(tally.unproved + screened * is_audited, tally.count)


def _unwritten_notes(result: Result) -> Iterator[str]:
    """Where a case that is far off has just the bits that the routine was handed."""
    cases = [*result.worst[:1], *(found.example for found in result.mismatch_ranges)]
    far_off = [case for case in cases if case.ulp is None or case.ulp > _FAR_OFF_ULP]
    for place, fmt in enumerate(result.signature.results):
        pattern = show_bits(unwritten_bits(fmt), fmt)
        # In a byte, a wrong result has these bits too often by chance.
        if fmt.width > 8 and any(case.got[place] == pattern for case in far_off):
            yield (
                f"A result holds {pattern} before the routine is called, so where that is what it "
                "gave, it left the result unwritten."
            )


def make_result(subject: Subject, tally: Tally) -> Result:
    """The result without its gate, close-ups and timing. mpmath confirms each case shown."""
    signature, rules = subject.signature, rules_of(subject.flags, subject.limits)
    judge = ExactJudge(function_named(subject.function), signature, rules)
    grids = Tally.grids(signature, subject.ranges)
    main, *parts = (
        ChannelFigures(channel, grid, judge, index - 1 if index else None)
        for index, (channel, grid) in enumerate(zip(tally.channels, grids, strict=True))
    )
    worst, is_search = main.worst, subject.mode == "search"
    failures = tally.failures if tally.has_sizes else None
    failing = ChannelFigures(failures, grids[0], judge).worst if failures else []
    sizes = np.zeros_like(tally.sizes[0])
    for own in tally.sizes:
        add_sizes(sizes, own)
    function, params = split_call(subject.function)
    result = Result(
        target=subject.target,
        function=function,
        params=params,
        arg_formats=[fmt.name for fmt in signature.args],
        result_formats=[fmt.name for fmt in signature.results],
        backend=subject.backend,
        mode=subject.mode,
        count=tally.count,
        complete=tally.count == subject.planned,
        max_ulp=worst[0][0] if worst else None,
        max_steps=main.max_steps(),
        misrounded=main.with_flag(MISROUNDED),
        mismatches=main.mismatches(),
        skipped=main.with_outcome(SKIPPED),
        undecided=main.with_outcome(UNDECIDED),
        worst=[case for _, case in worst],
        digest="{:08x}{:08x}".format(*tally.digest),
        planned=subject.planned,
        compared=main.with_outcome(COMPARED),
        flushed=main.with_flag(FLUSHED),
        over_limit=main.with_flag(OVER_LIMIT),
        first_over_limit=main.first_over_limit(),
        worst_over_limit=[case for _, case in failing],
        **main.spread(sizes if tally.has_sizes else None, is_search),
        segments=list(_segments(subject, tally, judge)),
        limits=subject.limits,
        flags=subject.flags,
        command=command_for(subject.flags, subject.limits),
        identity=subject.identity,
        inputs_hash=subject.inputs_hash,
        ranges=[
            (show_bits(fmt.from_key(low), fmt), show_bits(fmt.from_key(high), fmt))
            for fmt, (low, high) in zip(signature.args, subject.ranges, strict=True)
        ],
        # The errors that a search dwells on are no distribution of the routine's.
        histogram=Histogram() if is_search else main.histogram(),
        profile=main.profile(failures),
        heat_map=main.heat_map(),
        mismatch_ranges=list(main.mismatch_ranges()),
        undecided_examples=main.undecided_examples(),
        parts=[part.as_part() for part in parts],
        checks=dict(sorted(tally.checks.items())),
        escalated=tally.escalated,
        unproved=_unproved(judge, tally),
        audited=tally.audited,
        notes=sorted(tally.notes),
        machine=subject.machine,
    )
    result.notes += dict.fromkeys(_unwritten_notes(result))
    return result
