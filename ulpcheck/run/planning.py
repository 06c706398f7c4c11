"""From flags to a job: the target, its inputs, and the screens that they need."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from ulpcheck.errors import UsageError
from ulpcheck.functions import Function
from ulpcheck.functions.model import SHADERS
from ulpcheck.inputs import EDITION, Inputs, choose
from ulpcheck.inputs.exhaustive import Exhaustive
from ulpcheck.inputs.sampled import Sampled
from ulpcheck.judge.compiled import formula_of
from ulpcheck.judge.extended import has_short_rule
from ulpcheck.judge.piecewise_limits import floor_of
from ulpcheck.judge.verdict import Rules, Thresholds, dialect_of
from ulpcheck.options import Flags, Limits
from ulpcheck.options.readers import exact_limit
from ulpcheck.options.schema import MOST_SWEPT_UNASKED
from ulpcheck.run import default_sample
from ulpcheck.run.captures import fit_capture
from ulpcheck.run.job import Job
from ulpcheck.run.pool import TargetPool
from ulpcheck.run.progress import Progress
from ulpcheck.run.segments import cuts_of
from ulpcheck.screen.tables import Screens, prepare_screens, unscreened_inputs
from ulpcheck.targets import Target, function_named

# Up to this many inputs, the exact judge alone is done before a screen could be fitted.
_FEW_INPUTS = 1024
# Rough CPU seconds an input, only for announcing a long run.
_SECONDS_SINGLY, _SECONDS_SAMPLED, _SECONDS_EXHAUSTIVE = 3e-4, 1e-7, 1e-8
_SECONDS_SEARCHED, _SECONDS_ON_GPU, _SECONDS_BY_A_BALL = 1e-7, 1e-10, 2e-5
_LONG_RUN_SECONDS = 1800
# What a user's screen may leave to the exact judge without slowing a default run.
_LEFT_BY_USERS, _NEGLIGIBLE_SHARE = 50_000, 1e-4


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


def inputs_of(
    flags: Flags, target: Target, function: Function, most_edges: int | None = None
) -> Inputs:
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
        most_edges=most_edges,
    )


def fit_screens(
    target: Target,
    inputs: Inputs,
    rules: Rules,
    pool: TargetPool,
    progress: Progress,
    hurried: bool = False,
) -> Screens:
    def fit_all(task: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        progress.stage("Fitting the screen (once)", len(items))
        for batch in pool.map(task, items):
            progress.advance(1)
            yield batch

    context = rules.context(target.signature)
    return prepare_screens(
        partial(function_named, target.function), context, inputs.ranges[0], fit_all, hurried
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
    has_baseline: bool = False,
) -> Job:
    """Everything that can be refused is refused here, before any input is run; `admit` may too."""
    has_limits = limits.is_gate or bool(flags.check)
    rules = rules_of(flags, limits)
    function = function_named(target.function)
    inputs = inputs_of(flags, target, function)
    cuts = cuts_of(flags.segments, target.signature.args[0], inputs.ranges[0])
    job = fit_capture(Job(target, inputs, rules, None, flags.check, cuts), shard)
    if job.signature.is_extended:
        return _extended(job, function, pool, progress, admit)
    if has_limits and not flags.chooses_inputs:
        job = _on_every_input(job, function, most_unasked, pool, progress) or job
    is_brief = not flags.chooses_inputs or 0 < (flags.samples or 0) <= function.default_samples
    may_be_slow = is_brief and _may_be_slow(job, function) and target.captured is None
    if may_be_slow:
        job = _suited_to_definition(
            job, flags, function, pool, progress, has_limits or has_baseline
        )
    admit(job)
    if job.checks:
        from ulpcheck.run.checks import refuse_unsuitable

        refuse_unsuitable(job, function)
    warned = _announce_if_long(job, target.seconds_per_input, target.faster, pool, progress)
    if job.screens is None and job.inputs.count > _FEW_INPUTS and not may_be_slow:
        job = dataclasses.replace(job, screens=fit_screens(target, inputs, rules, pool, progress))
    if not warned:
        share = _unscreened_share(job, function)
        fewer = "fewer --samples" if flags.search is None else "a lower --search"
        advice = f"narrow --range, or use {fewer}"
        if share > 0.001:
            advice = f"{share:.1%} of these inputs have to be judged singly, so {advice}"
        each = _usual_seconds(job) + share * _SECONDS_SINGLY
        _announce_if_long(job, each, advice, pool, progress)
    return job


def _extended(
    job: Job, function: Function, pool: TargetPool, progress: Progress, admit: Callable[[Job], None]
) -> Job:
    """f80 and f128 have no screen to fit."""
    if job.checks:
        raise UsageError(f"--check {job.checks[0]} does not take f80 or f128; leave it out")
    admit(job)
    definitions = function.definitions(job.rules.context(job.signature))
    is_quick = has_short_rule(definitions, job.signature, job.rules)
    each = _SECONDS_BY_A_BALL if is_quick else _SECONDS_SINGLY
    _announce_if_long(job, each, "ask for fewer inputs", pool, progress)
    return job


def _on_every_input(
    job: Job, function: Function, most: int, pool: TargetPool, progress: Progress
) -> Job | None:
    """The job on all the inputs of its ranges, if that is quick: a sample can miss a fault."""
    target, every = job.target, Exhaustive(job.signature.args, job.inputs.ranges)
    is_quick = target.captured is None and not target.seconds_per_input
    if job.inputs.mode != "sampled" or every.count > most or not is_quick:
        return None
    may_be_slow = _may_be_slow(job, function)
    screens = fit_screens(target, every, job.rules, pool, progress, may_be_slow)
    whole = dataclasses.replace(job, inputs=every, screens=screens)
    # The exact judge gets no more inputs than a sample with no screen would give it.
    left = _unscreened_share(whole, function) * every.count
    return whole if left <= (_LEFT_BY_USERS if may_be_slow else job.inputs.count) else None


def _may_be_slow(job: Job, function: Function) -> bool:
    """Whether it is a user's definition or a derivative, whose cost nobody has measured."""
    definitions = function.definitions(job.rules.context(job.signature))
    return any(definition.on_balls for definition in definitions)


def _suited_to_definition(
    job: Job,
    flags: Flags,
    function: Function,
    pool: TargetPool,
    progress: Progress,
    gives_verdict: bool,
) -> Job:
    """A brief run stays brief, though a user's definition may be slow, or have no screen.

    But a verdict never rests on only some of the edge values.
    """
    if job.screens is None and job.inputs.count > _FEW_INPUTS:
        screens = fit_screens(job.target, job.inputs, job.rules, pool, progress, hurried=True)
        job = dataclasses.replace(job, screens=screens)
    share = _unscreened_share(job, function)
    if share < _NEGLIGIBLE_SHARE:
        return job
    cost = pool.call(default_sample.cost_of, job)
    count = job.inputs.count
    draws = None if flags.chooses_inputs else default_sample.affordable(count, share, cost)
    inputs, notes = job.inputs, [*job.target.notes]
    if draws:
        flags = msgspec.structs.replace(flags, samples=draws)
        inputs = inputs_of(flags, job.target, function)
    if draws or (cost.obstacle and count > _FEW_INPUTS):
        notes.append(default_sample.explanation(function, share, cost, draws))
    if isinstance(inputs, Sampled) and not gives_verdict:
        edges = inputs.count - inputs.draws
        if kept := default_sample.affordable_edges(edges, inputs.draws, share, cost):
            inputs = inputs_of(flags, job.target, function, kept)
            notes.append(default_sample.explanation_of_edges(kept, edges))
    target = dataclasses.replace(job.target, notes=tuple(notes))
    job = dataclasses.replace(job, target=target, inputs=inputs)
    # A screen that serves few inputs is not worth its audit.
    is_worthless = share > 0.25 and cost.seconds > 10 * _SECONDS_SINGLY
    return dataclasses.replace(job, screens=None) if is_worthless else job


def _usual_seconds(job: Job) -> float:
    if job.inputs.mode == "search":
        return 5 * _SECONDS_ON_GPU if job.target.on_gpu else _SECONDS_SEARCHED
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
