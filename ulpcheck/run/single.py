"""A few inputs, each run in a worker and judged exactly, with no screen."""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import starmap
from typing import Literal

import numpy as np

from ulpcheck.errors import UsageError
from ulpcheck.formats import FloatFormat, Format, Signature, parse_number, row_at
from ulpcheck.functions.parameters import split_call
from ulpcheck.judge import verdict
from ulpcheck.judge.exact import ExactJudge, round_outward
from ulpcheck.judge.rules import Ruling
from ulpcheck.options import Flags, Limits
from ulpcheck.phrases import counted
from ulpcheck.result import Case, patterns
from ulpcheck.run.cases import as_double, case_of
from ulpcheck.run.condition import condition_numbers
from ulpcheck.run.planning import rules_of
from ulpcheck.run.pool import TargetPool
from ulpcheck.run.watched import Watched
from ulpcheck.screen.enclosure import Ball, Certain
from ulpcheck.targets import Target, function_named

Outcome = Literal["correct", "misrounded", "flushed", "mismatch", "skipped", "undecided"]


class Explanation(Case, kw_only=True):
    """A case, and what it is a case of."""

    verdict: Outcome
    # For each result. None where it has no error, and for the last two where it should be zero.
    abs_errors: list[float | None]
    rel_errors: list[float | None]
    correct_bits: list[float | None]
    condition: list[float | None]  # For each argument.
    target: str
    function: str
    params: dict[str, str]
    arg_formats: list[str]
    result_formats: list[str]
    backend: str
    flags: Flags
    notes: list[str]

    @property
    def signature(self) -> Signature:
        return Signature.named(tuple(self.arg_formats), tuple(self.result_formats))


def explain(pool: TargetPool, target: Target, flags: Flags, numbers: Sequence[str]) -> Explanation:
    args = _arguments(target, numbers)
    (got,), notes = pool.call(_results, target, flags, [args])
    signature = target.signature
    judge = exact_judge(target, flags, Limits())
    judgement = judge.judge(args, got)
    case = case_of(judge, args, got, judgement)
    results = list(zip(judgement.parts, judgement.exact, got, signature.results, strict=True))
    absolute, relative, correct = map(list, zip(*starmap(_distances, results), strict=True))
    floats = [
        definition
        for definition, fmt in zip(judge.definitions, signature.results, strict=True)
        if isinstance(fmt, FloatFormat)
    ]
    values = [fmt.value(bits) for bits, fmt in zip(args, signature.args, strict=True)]
    function, params = split_call(target.function)
    return Explanation(
        **{name: getattr(case, name) for name in Case.__struct_fields__},
        verdict=_outcome(judgement.headline),
        abs_errors=absolute,
        rel_errors=relative,
        correct_bits=correct,
        condition=[None] * len(args)
        if signature.is_extended
        else condition_numbers(floats, values),
        target=target.name,
        function=function,
        params=params,
        arg_formats=[fmt.name for fmt in signature.args],
        result_formats=[fmt.name for fmt in signature.results],
        backend=target.backend,
        flags=flags,
        notes=notes,
    )


def _distances(
    ruling: Ruling, exact: Certain | None, got: int, fmt: Format
) -> tuple[float | None, float | None, float | None]:
    """A float result's absolute error, its relative error, and how many of its bits are right."""
    if not (ruling.outcome == verdict.COMPARED and isinstance(fmt, FloatFormat)):
        return None, None, None
    if not (fmt.is_finite(got) and (isinstance(exact, Ball) or exact == 0)):
        return None, None, None
    value = exact.center if isinstance(exact, Ball) else Fraction(0)
    distance = abs(Fraction(fmt.value(got)) - value)
    absolute = as_double(distance, fmt.is_extended)
    if not value:
        return absolute, None, None
    relative = round_outward(distance / abs(value))
    bits = -math.log2(relative) if relative else math.inf
    return absolute, relative, min(max(0.0, bits), float(fmt.precision))


def replay(
    pool: TargetPool, target: Target, flags: Flags, inputs: Sequence[Sequence[str]]
) -> list[Case]:
    if target.captured is not None or not inputs:
        return []
    rows = [_arguments(target, numbers) for numbers in inputs]
    judge = exact_judge(target, flags, Limits())
    pairs = zip(rows, pool.call(_results, target, flags, rows)[0], strict=True)
    return [case_of(judge, args, got, judge.judge(args, got)) for args, got in pairs]


def faults_among(cases: Sequence[Case], target: Target, flags: Flags, limits: Limits) -> list[Case]:
    """Those that are over these limits, or are mismatches under their profile."""
    judge, faults = exact_judge(target, flags, limits), []
    for args, got in ((patterns(case.args), patterns(case.got)) for case in cases):
        judgement = judge.judge(args, got)
        case = case_of(judge, args, got, judgement)
        if case.mismatch or judgement.headline.code & verdict.OVER_LIMIT:
            faults.append(case)
    return faults


def exact_judge(target: Target, flags: Flags, limits: Limits) -> ExactJudge:
    return ExactJudge(function_named(target.function), target.signature, rules_of(flags, limits))


def _arguments(target: Target, numbers: Sequence[str]) -> list[int]:
    formats = target.signature.args
    if target.captured is not None:
        raise UsageError(
            f"{target.name} holds results, not a routine to call; "
            "`ulpcheck run` with --dump FILE.csv shows each of them"
        )
    if len(numbers) != len(formats):
        raise UsageError(
            f"{target.name} takes {counted(len(formats), 'argument')} "
            f"({', '.join(map(str, formats))}), not {len(numbers)}; give a number for each"
        )
    return list(map(parse_number, numbers, formats))


def _results(
    target: Target, flags: Flags, rows: Sequence[Sequence[int]]
) -> tuple[list[list[int]], list[str]]:
    """Runs in a worker: one input at a time, since a result may depend on its neighbours."""
    routine, signature, results = Watched(target, flags.rounding), target.signature, []
    for args in rows:
        inputs = [fmt.pack([x]) for x, fmt in zip(args, signature.args, strict=True)]
        outputs = [np.zeros(1, fmt.dtype) for fmt in signature.results]
        routine(0, inputs, outputs)
        results.append(row_at(outputs, signature.results, 0))
    return results, sorted(routine.notes)


def _outcome(ruling: Ruling) -> Outcome:
    if ruling.outcome == verdict.SKIPPED:
        return "skipped"
    if ruling.outcome == verdict.UNDECIDED:
        return "undecided"
    if ruling.outcome != verdict.COMPARED:
        return "mismatch"
    if ruling.code & verdict.MISROUNDED:
        return "misrounded"
    return "flushed" if ruling.code & verdict.FLUSHED else "correct"
