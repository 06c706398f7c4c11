"""The trace of one input of a target, as a task for a worker."""

from contextlib import nullcontext
from fractions import Fraction

from ulpcheck.errors import UsageError
from ulpcheck.formats import FloatFormat
from ulpcheck.options import Flags, Limits
from ulpcheck.result import Case, Trace, patterns
from ulpcheck.run.single import exact_judge
from ulpcheck.run.watched import Watched
from ulpcheck.screen.enclosure import Ball
from ulpcheck.targets import Target

# The time grows as the square of the count, and a report's trace was not asked for.
MOST_STEPS = 2_000
MOST_STEPS_UNASKED = 300


def trace_case(target: Target, flags: Flags, case: Case, most: int = MOST_STEPS) -> Trace:
    """Of the float result with the largest error. Raises UsageError where there is no trace."""
    from ulpcheck.trace import Untraceable, run_on_tape, trace_of

    if target.routine is None:
        raise UsageError(
            f"--trace follows a routine in the routine language, and {target.name} is none; "
            "leave it out, or see docs/writing-a-routine.md"
        )
    signature, args, got = target.signature, patterns(case.args), patterns(case.got)
    judge = exact_judge(target, flags, Limits())
    judgement = judge.judge(args, got)
    known = {
        part: (exact if isinstance(exact, Ball) else Ball(Fraction(0)), fmt)
        for part, (exact, fmt) in enumerate(zip(judgement.exact, signature.results, strict=True))
        if isinstance(fmt, FloatFormat) and (isinstance(exact, Ball) or exact == 0)
    }
    try:
        if not known:
            raise Untraceable("no result is a float whose exact value is finite")
        part = max(known, key=lambda n: (judgement.parts[n].outcome, abs(judgement.parts[n].error)))
        is_directed = flags.rounding != "nearest"
        environment = Watched(target, flags.rounding).environment if is_directed else nullcontext
        tape = run_on_tape(target.routine(), {"hardware": flags.hardware}, args, got, environment)
        return trace_of(tape, part, *known[part], most)
    except Untraceable as reason:
        raise UsageError(
            f"{target.name} has no trace at this input, as {reason}; leave out --trace"
        ) from None


def trace_if_any(target: Target, flags: Flags, case: Case) -> Trace | None:
    try:
        return trace_case(target, flags, case, MOST_STEPS_UNASKED)
    except UsageError:
        return None
