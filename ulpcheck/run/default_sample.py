"""The size of a default sample, where a user's definition leaves many inputs to the exact judge."""

import math
import time
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import msgspec
import numpy as np

from ulpcheck.functions import Definition, Function
from ulpcheck.run.job import Job
from ulpcheck.screen.enclosure import Argument, Ball, Enclosure
from ulpcheck.screen.fit import obstacle_at
from ulpcheck.storage import cache_folder, fingerprint, read_sealed, write_sealed
from ulpcheck.targets import function_named

_SECONDS = 25  # Of CPU time, for all the inputs of a default sample that are judged singly.
_EDGE_SECONDS, _FEWEST_EDGES = 5, 64
_TRIALS, _TRIAL_SECONDS = 64, 2.0
# The rules' own cost. A quicker definition counts as this, so that most samples have the same
# size on every machine.
_LEAST_SECONDS = 3.5e-4
# mpmath can run into the time limit at inputs too rare for the trials to meet.
_ESTIMATED_SECONDS = 5e-3


@dataclass(frozen=True)
class Cost:
    seconds: float  # To judge one input singly.
    obstacle: str  # The call, if any, that keeps the definition from being screened.


def _enclose_narrowly(definition: Definition, args: list[Argument]) -> str:
    enclosure = Enclosure(definition, args)
    for _, known in enclosure:
        if not isinstance(known, Ball) or known.radius * (1 << 80) < abs(known.center):
            break
    return enclosure.estimated


def _measure(job: Job, function: Function) -> Cost:
    formats, inputs = job.signature.args, job.inputs
    definitions = function.definitions(job.rules.context(job.signature))
    # By steps of the golden ratio, so that the first few are spread over all the inputs.
    indices = (np.arange(1, _TRIALS + 1) * (5**0.5 - 1) / 2 % 1 * inputs.count).astype(int)
    began, tried, obstacles = time.process_time(), 0, []
    least = _LEAST_SECONDS
    for index in islice(indices.tolist(), inputs.count):
        columns = inputs.block(index, index + 1)
        args = [fmt.value(int(column[0])) for fmt, column in zip(formats, columns, strict=True)]
        estimated = [_enclose_narrowly(definition, args) for definition in definitions]
        least = _ESTIMATED_SECONDS if any(estimated) else least
        obstacles += estimated
        if len(args) == 1 and isinstance(args[0], float) and not any(obstacles):
            obstacles += [obstacle_at(definition, args[0]) for definition in definitions]
        tried += 1
        if time.process_time() - began > _TRIAL_SECONDS:
            break
    seconds = (time.process_time() - began) / tried
    return Cost(max(seconds if seconds > 4 * _LEAST_SECONDS else 0.0, least), max(obstacles))


def _path(job: Job, function: Function) -> Path:
    key = job.target.function, function.source, function.constants, job.signature, job.inputs.ranges
    return cache_folder("costs") / fingerprint(repr(key))


def known_cost(job: Job, function: Function) -> Cost | None:
    stored = read_sealed(_path(job, function))
    return msgspec.json.decode(stored, type=Cost) if stored else None


def cost_of(job: Job) -> Cost:
    """It is cached, so that a run which is repeated or resumed draws the same sample."""
    function = function_named(job.target.function)
    if (cost := known_cost(job, function)) is None:
        cost = _measure(job, function)
        write_sealed(_path(job, function), msgspec.json.encode(cost))
    return cost


def affordable(count: int, share: float, cost: Cost) -> int | None:
    """The draws in place of `count` inputs, of which `share` are judged singly; None if all fit.

    It is a power of ten, so that machines of about one speed draw the same sample.
    """
    most = _SECONDS / (cost.seconds * share) if share else math.inf
    if count <= most:
        return None
    # The edge values take their time too.
    return int(10 ** max(math.floor(math.log10(most if most > 30_000 else most / 3)), 1))


def affordable_edges(edges: int, draws: int, share: float, cost: Cost) -> int | None:
    """The edge values for a run that gives no verdict; None if there is time for them all."""
    most = max(2 * draws, _FEWEST_EDGES)
    return most if edges > most and edges * share * cost.seconds > _EDGE_SECONDS else None


def explanation(function: Function, share: float, cost: Cost, draws: int | None) -> str:
    name = function.name.rpartition(":")[2]
    if cost.obstacle:
        text = f"{name} has no proved screen, because balls cannot follow {cost.obstacle}."
        if function.source and function.shape.startswith("f:"):
            text += " If it is smooth, declare(smooth=True) gives it an audited one."
    else:
        text = f"{name} has no screen for {share:.0%} of this range."
    text += " Such inputs are judged singly"
    if draws:
        text += f", so the default sample has {draws:,} draws; --samples sets another size"
    return f"{text}."


def explanation_of_edges(kept: int, edges: int) -> str:
    return (
        f"The definition is slow, so the sample has {kept:,} of the {edges:,} edge values. "
        "A run with a limit, and a gate, try them all."
    )
