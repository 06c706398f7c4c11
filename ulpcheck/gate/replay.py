"""Running a routine again on a few known inputs, judged by mpmath alone."""

from collections.abc import Sequence

import numpy as np

from ulpcheck.errors import UsageError
from ulpcheck.formats import parse_number
from ulpcheck.judge.exact import ExactJudge
from ulpcheck.options import Flags, Limits
from ulpcheck.result import Case
from ulpcheck.run.cases import case_of
from ulpcheck.run.planning import rules_of
from ulpcheck.targets import Request, function_named, resolve
from ulpcheck.workers.watch import WATCH, Watched


def replay(flags: Flags, inputs: Sequence[Sequence[str]]) -> list[Case]:
    """Call this in a worker. A capture cannot be asked again, and gives no cases."""
    with WATCH.loading():
        target = resolve(Request.of(flags))
    if target.captured is not None:
        return []
    signature, routine = target.signature, Watched(target, flags.rounding)
    judge = ExactJudge(function_named(target.function), signature, rules_of(flags, Limits()))
    cases = []
    # One at a time, since a result may depend on its neighbours in an array.
    for texts in inputs:
        if len(texts) != len(signature.args):
            raise UsageError(f"{' '.join(texts)!r} in the baseline is no input; restore the file")
        args = list(map(parse_number, texts, signature.args))
        columns = [np.array([x], fmt.dtype) for x, fmt in zip(args, signature.args, strict=True)]
        outputs = [np.zeros(1, fmt.dtype) for fmt in signature.results]
        routine(0, columns, outputs)
        got = [int(output[0]) for output in outputs]
        cases.append(case_of(judge, args, got, judge.judge(args, got)))
    return cases
