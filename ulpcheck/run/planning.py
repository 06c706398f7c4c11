"""From flags to a job: the target, its inputs, and the screens that they need."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ulpcheck.functions import Function
from ulpcheck.functions.model import SHADERS
from ulpcheck.inputs import EDITION, Inputs, choose
from ulpcheck.inputs.exhaustive import Exhaustive
from ulpcheck.judge.compiled import formula_of
from ulpcheck.judge.piecewise_limits import floor_of
from ulpcheck.judge.verdict import Rules, Thresholds, dialect_of
from ulpcheck.options import Flags, Limits
from ulpcheck.options.readers import exact_limit
from ulpcheck.options.schema import MOST_SWEPT_UNASKED
from ulpcheck.run.captures import fit_capture
from ulpcheck.run.job import Job
from ulpcheck.run.pool import TargetPool
from ulpcheck.run.progress import Progress
from ulpcheck.run.segments import cuts_of
from ulpcheck.screen.tables import Screens, prepare_screens, unscreened_inputs
from ulpcheck.targets import Target, function_named

# Up to this many inputs, mpmath alone is done before a screen could be fitted.
_FEW_INPUTS = 1024
# Rough CPU seconds an input, only for announcing a long run.
_SECONDS_BY_MPMATH, _SECONDS_SAMPLED, _SECONDS_EXHAUSTIVE = 3e-4, 1e-7, 1e-8
_SECONDS_SEARCHED, _SECONDS_ON_GPU = 4e-7, 1e-10
_LONG_RUN_SECONDS = 1800


def thresholds_of(limits: Limits) -> Thresholds:
    if limits.zones:
        return floor_of(limits.zones)
    return Thresholds(
        ulp=None if limits.max_ulp is None else exact_limit(limits.max_ulp),
        steps=0 if limits.correctly_rounded else limits.max_steps,
        absolute=None if limits.abs_tol is None else exact_limit(limits.abs_tol),
        relative=None if limits.rel_tol is None else exact_limit(limits.rel_tol),
    )


def rules_of(flags: Flags, limits: Limits) -> Rules:
    dialect = dialect_of(limits.profile)
    ftz = flags.ftz or dialect in SHADERS  # A shader may always flush.
    return Rules(flags.rounding, flags.overflow, ftz, thresholds_of(limits), dialect)


def inputs_of(flags: Flags, target: Target, function: Function) -> Inputs:
    if flags.search is not None:
        from ulpcheck.run.search import plan_search

        return plan_search(flags, target, function)
    return choose(
        function,
        target.signature,
        exhaustive=flags.exhaustive,
        samples=flags.samples,
        file=None if flags.inputs is None else Path(flags.inputs),
        ranges=flags.range,
        seed=flags.seed,
        spacing=flags.spacing,
        edition=flags.edition or EDITION,
    )


def fit_screens(
    target: Target, inputs: Inputs, rules: Rules, pool: TargetPool, progress: Progress
) -> Screens:
    def fit_all(task: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        progress.stage("Fitting the screen (once)", len(items))
        for batch in pool.map(task, items):
            progress.advance(1)
            yield batch

    context = rules.context(target.signature)
    return prepare_screens(
        partial(function_named, target.function), context, inputs.ranges[0], fit_all
    )


def plan(
    target: Target,
    flags: Flags,
    limits: Limits,
    pool: TargetPool,
    progress: Progress,
    admit: Callable[[Job], None] = lambda job: None,
    most_unasked: int = MOST_SWEPT_UNASKED,
    shard: tuple[int, int] | None = None,
) -> Job:
    """Everything that can be refused is refused here, before any input is run; `admit` may too."""
    rules = rules_of(flags, limits)
    function = function_named(target.function)
    inputs = inputs_of(flags, target, function)
    cuts = cuts_of(flags.segments, target.signature.args[0], inputs.ranges[0])
    job = fit_capture(Job(target, inputs, rules, None, flags.check, cuts), shard)
    if (limits.is_gate or flags.check) and not flags.chooses_inputs:
        job = _on_every_input(job, function, most_unasked, pool, progress) or job
    admit(job)
    if job.checks:
        from ulpcheck.run.checks import refuse_unsuitable

        refuse_unsuitable(job, function)
    warned = _announce_if_long(job, target.seconds_per_input, target.faster, pool, progress)
    if job.screens is None and inputs.count > _FEW_INPUTS:
        job = dataclasses.replace(job, screens=fit_screens(target, inputs, rules, pool, progress))
    if not warned:
        share = _unscreened_share(job, function)
        fewer = "fewer --samples" if flags.search is None else "a lower --search"
        advice = f"narrow --range, or use {fewer}"
        if share > 0.001:
            advice = f"mpmath has to judge {share:.1%} of these inputs, so {advice}"
        each = _usual_seconds(job) + share * _SECONDS_BY_MPMATH
        _announce_if_long(job, each, advice, pool, progress)
    return job


def _on_every_input(
    job: Job, function: Function, most: int, pool: TargetPool, progress: Progress
) -> Job | None:
    """The job on all the inputs of its ranges, if that is quick: a sample can miss a fault."""
    target, every = job.target, Exhaustive(job.signature.args, job.inputs.ranges)
    is_quick = target.captured is None and not target.seconds_per_input
    if job.inputs.mode != "sampled" or every.count > most or not is_quick:
        return None
    screens = fit_screens(target, every, job.rules, pool, progress)
    whole = dataclasses.replace(job, inputs=every, screens=screens)
    # mpmath gets no more inputs than a sample with no screen would give it.
    return whole if _unscreened_share(whole, function) * every.count <= job.inputs.count else None


def _usual_seconds(job: Job) -> float:
    if job.inputs.mode == "search":
        return _SECONDS_SEARCHED
    if job.inputs.mode == "exhaustive":
        return _SECONDS_ON_GPU if job.target.on_gpu else _SECONDS_EXHAUSTIVE
    return _SECONDS_SAMPLED


def _unscreened_share(job: Job, function: Function) -> float:
    if job.screens is None:
        return 1.0
    signature = job.signature
    definitions = function.definitions(job.rules.context(signature))
    return max(
        float(formula_of(definition, signature, fmt) is None)
        if table is None
        else unscreened_inputs(table, signature, job.inputs.ranges[0])
        for definition, fmt, table in zip(definitions, signature.results, job.screens, strict=True)
    )


def _announce_if_long(
    job: Job, each: float, advice: str, pool: TargetPool, progress: Progress
) -> bool:
    seconds = job.inputs.count * each / (1 if job.target.on_gpu else pool.size)
    if seconds > _LONG_RUN_SECONDS:
        progress.warn(
            f"{job.inputs.count:,} inputs will take roughly {seconds / 3600:,.1f} hours. "
            f"To go faster: {advice.rstrip('.')}."
        )
    return seconds > _LONG_RUN_SECONDS
