"""`ulpcheck.check` and `ulpcheck.assert_ulp`: a run from Python."""

import os
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

from numpy.typing import ArrayLike

from ulpcheck.api.arrays import as_capture, is_array
from ulpcheck.api.measurement import Measurement
from ulpcheck.api.objects import (
    definition_file,
    format_name,
    inputs_file,
    label,
    travelling,
)
from ulpcheck.errors import RunError, UsageError, unknown_name
from ulpcheck.float_environment import called_from_python
from ulpcheck.gate.run_limits import limits_for
from ulpcheck.gate.verdict import conclude
from ulpcheck.options import (
    OPTIONS,
    OWN_LIMITS,
    Flags,
    Limits,
    flags_and_limits,
    read_options,
    take,
)
from ulpcheck.result import Result
from ulpcheck.run.engine import Engine
from ulpcheck.run.execution import Execution
from ulpcheck.run.frameworks import cannot_fork
from ulpcheck.run.progress import Progress
from ulpcheck.workers.supervisor import Deadlocked

__all__ = ["Measurement", "assert_ulp", "check"]

_Path: TypeAlias = str | os.PathLike[str]
_Target: TypeAlias = _Path | Callable[..., Any] | ArrayLike
_KEYWORDS = [name for name, option in OPTIONS.items() if option.in_api]


class _Warnings(Progress):
    def warn(self, message: str) -> None:
        warnings.warn(message, RuntimeWarning, stacklevel=2)


@called_from_python()
def check(target: _Target, /, **options: Any) -> Measurement:
    """Measure the error of a callable, or of a target such as "libm:expf" or "fast.c:my_expf".

    The target may also be an array of results, with the array that they are for as `inputs`.
    The keywords are the flags of `ulpcheck run`. The usual ones:

    function   what it computes: a name such as "exp", or your own definition in mpmath
    format     "f32", "bf16", numpy.float16, ...
    range      (low, high), or a list with one for each argument
    samples, exhaustive, search, inputs     which inputs; by default a million samples
    max_ulp, max_steps, correctly_rounded, abs_tol, profile, allow     limits, for `passed`

    A missed limit raises nothing. Bad arguments raise `UsageError`, and a routine that crashes,
    hangs or does not compile raises `RunError`. No file is written, but for the cache and `dump`.
    """
    given: dict[str, Any] = {**options}
    for name in given.keys() - _KEYWORDS:
        advice = "The keywords are the flags of `ulpcheck run`."
        raise unknown_name("keyword", name, _KEYWORDS, advice)
    has_results = is_array(target)
    if not (callable(target) or isinstance(target, str | os.PathLike) or has_results):
        raise UsageError(
            f'{target!r} is no target; give a callable, text such as "libm:expf", '
            "or an array of results"
        )
    routine = target if callable(target) else None
    definition = given.get("function") if callable(given.get("function")) else None
    listed = not isinstance(given.get("inputs"), str | os.PathLike | None)

    with tempfile.TemporaryDirectory() as scratch, travelling(routine, definition):
        if isinstance(target, str | os.PathLike):
            given["target"] = os.fsdecode(target)
        else:
            given["target"] = label(target)
        given["format"] = format_name(given.get("format"))
        if definition is not None:
            given["function"] = definition_file(definition)
        if has_results:
            given |= as_capture(target, given, Path(scratch))
        elif listed:
            given["inputs"] = inputs_file(given["inputs"], Path(scratch))
        values = read_options(given)
        flags, limits = flags_and_limits(values)
        execution = take(Execution, values, progress=_Warnings())
        result = conclude(_measure(flags, limits, execution, routine))

    if result.failure and result.failure.kind == "interrupt":
        raise KeyboardInterrupt
    if result.failure:
        raise RunError(result.failure.message)
    if has_results:
        result.target = "results"
    if definition is not None:
        result.function = label(definition)
    if routine is not None or definition is not None or listed:
        result.command = ""  # No shell command can name a Python object.
    return Measurement.of(result, listed)


def _measure(flags: Flags, limits: Limits, execution: Execution, routine: Any) -> Result:
    """A callable runs in forks of this process; or here, if it needs what a fork would lose."""

    def run(in_caller: bool) -> Result:
        with (
            Engine(execution) as engine,
            engine.harness(flags, None, routine, in_caller) as harness,
        ):
            return harness.run(limits_for(harness.target, flags, limits))

    try:
        return run(in_caller=routine is not None and cannot_fork(routine, flags))
    except Deadlocked:
        return run(in_caller=True)


def assert_ulp(target: _Target, /, **options: Any) -> Measurement:
    """As `check`, but a missed limit raises an `AssertionError` that lists the worst inputs.

    It needs a limit: `max_ulp`, `max_steps`, `correctly_rounded`, `abs_tol` or `profile`.
    """
    __tracebackhide__ = True  # pytest then points at the test's own line.
    limits = (options.get(name) for name in (*OWN_LIMITS, "profile"))
    if all(limit is None or limit is False for limit in limits):
        raise UsageError("assert_ulp needs a limit, such as max_ulp=1 or correctly_rounded=True")
    result = check(target, **options)
    if not result.passed:
        raise AssertionError(str(result))
    return result
