"""From a merged tally to the result."""

import platform
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import mpmath
import msgspec
import numpy as np

from ulpcheck.formats import Signature, show_bits
from ulpcheck.inputs import KeyRange
from ulpcheck.judge.exact import ExactJudge
from ulpcheck.judge.tallying.tally import Tally
from ulpcheck.judge.verdict import COMPARED, FLUSHED, MISROUNDED, OVER_LIMIT, SKIPPED, UNDECIDED
from ulpcheck.language.c_build import processor
from ulpcheck.options import Flags, Limits, command_for
from ulpcheck.result import Histogram, Machine, Mode, Result
from ulpcheck.run.figures import Figures
from ulpcheck.run.job import Job
from ulpcheck.run.planning import rules_of
from ulpcheck.targets import function_named
from ulpcheck.version import VERSION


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
        libraries={**libraries, "mpmath": mpmath.__version__, "numpy": np.__version__},
    )


def make_result(subject: Subject, tally: Tally) -> Result:
    """The result without its gate, close-ups and timing. mpmath confirms each case shown."""
    signature, rules = subject.signature, rules_of(subject.flags, subject.limits)
    judge = ExactJudge(function_named(subject.function), signature, rules)
    grids = Tally.grids(signature, subject.ranges)
    main, *parts = (
        Figures(channel, grid, judge, index - 1 if index else None)
        for index, (channel, grid) in enumerate(zip(tally.channels, grids, strict=True))
    )
    worst = main.worst()
    return Result(
        target=subject.target,
        function=subject.function,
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
        limits=subject.limits,
        flags=subject.flags,
        command=command_for(subject.flags, subject.limits),
        identity=subject.identity,
        ranges=[
            (show_bits(fmt.from_key(low), fmt), show_bits(fmt.from_key(high), fmt))
            for fmt, (low, high) in zip(signature.args, subject.ranges, strict=True)
        ],
        # The errors that a search dwells on are no distribution of the routine's.
        histogram=Histogram() if subject.mode == "search" else main.histogram(),
        profile=main.profile(),
        heat_map=main.heat_map(),
        mismatch_ranges=list(main.mismatch_ranges()),
        undecided_examples=main.undecided_examples(),
        parts=[part.as_part() for part in parts],
        checks=dict(sorted(tally.checks.items())),
        escalated=tally.escalated,
        audited=tally.audited,
        notes=sorted(tally.notes),
        machine=subject.machine,
    )
