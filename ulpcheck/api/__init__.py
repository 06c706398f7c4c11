"""`ulpcheck.check` and `ulpcheck.assert_ulp`: a run from Python."""

import os
import tempfile
import warnings
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeAlias, TypedDict, Unpack

from numpy.typing import ArrayLike

from ulpcheck.api.measurement import Measurement
from ulpcheck.api.objects import (
    definition_file,
    format_name,
    inputs_file,
    label,
    packed,
    travelling,
)
from ulpcheck.errors import RunError, UsageError, unknown_name
from ulpcheck.gate.measuring import measure
from ulpcheck.gate.settings import OWN_LIMITS, flags_and_limits
from ulpcheck.run.progress import Progress
from ulpcheck.run.runner import Execution, open_pool

__all__ = ["Measurement", "assert_ulp", "check"]

_Number: TypeAlias = float | str | Decimal
_Path: TypeAlias = str | os.PathLike[str]
_Range: TypeAlias = _Number | tuple[_Number, _Number]


class Options(TypedDict, total=False):
    """The flags of `ulpcheck run`, with underscores for hyphens."""

    function: str | Callable[..., Any] | None
    format: Any  # A name, or a dtype of NumPy, PyTorch or JAX.
    exhaustive: bool
    samples: _Number | None
    search: _Number | None
    inputs: _Path | ArrayLike | None
    seed: int
    spacing: str
    range: _Range | Sequence[_Range]
    rounding: str
    overflow: str
    ftz: bool
    check: str | Sequence[str]
    max_ulp: _Number | None
    max_steps: int | None
    correctly_rounded: bool
    abs_tol: _Number | None
    allow: str | Sequence[str]
    profile: str | None
    backend: str | None
    hardware: str
    cc: str | None
    cflags: str | None
    source: _Path | Sequence[_Path]
    lanes: int | None
    abi: str | None
    array: str | None
    kwarg: Mapping[str, Any] | Sequence[str]
    device: str | None
    jobs: int | None
    timeout: float | None
    scheduler: str | None
    dump: _Path | None


class _Warnings(Progress):
    def warn(self, message: str) -> None:
        warnings.warn(message, RuntimeWarning, stacklevel=2)


def check(target: _Path | Callable[..., Any], /, **options: Unpack[Options]) -> Measurement:
    """Measure the error of a callable, or of a target such as "libm:expf" or "fast.c:my_expf".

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
    for name in given.keys() - Options.__annotations__.keys():
        advice = "The keywords are the flags of `ulpcheck run`."
        raise unknown_name("keyword", name, Options.__annotations__, advice)
    if not (callable(target) or isinstance(target, str | os.PathLike)):
        raise UsageError(f'{target!r} is no target; give a callable, or text such as "libm:expf"')
    routine = target if callable(target) else None
    definition = given.get("function") if callable(given.get("function")) else None
    listed = not isinstance(given.get("inputs"), str | os.PathLike | None)
    execution = _execution(given)

    with tempfile.TemporaryDirectory() as scratch, travelling(routine, definition):
        given["target"] = target
        if routine is not None:
            packed(routine)  # One that cannot travel is refused before any worker starts.
            given["target"] = label(routine)
        given["format"] = format_name(given.get("format"))
        if definition is not None:
            given["function"] = definition_file(definition)
        if listed:
            given["inputs"] = inputs_file(given["inputs"], Path(scratch))
        flags, limits = flags_and_limits(given)
        with open_pool(execution) as pool:
            result = measure(pool, flags, limits, execution, routine)

    if result.failure and result.failure.kind == "interrupt":
        raise KeyboardInterrupt
    if result.failure:
        raise RunError(result.failure.message)
    if definition is not None:
        result.function = label(definition)
    if routine is not None or definition is not None or listed:
        result.command = ""  # No shell command can name a Python object.
    return Measurement.of(result, listed)


def _execution(given: Mapping[str, Any]) -> Execution:
    jobs, timeout, dump = (given.get(name) for name in ("jobs", "timeout", "dump"))
    if not (jobs is None or (isinstance(jobs, int) and 1 <= jobs <= 1024)):
        raise UsageError(f"jobs={jobs!r} is no count of workers; give 1 to 1024, or None for all")
    if not (timeout is None or (isinstance(timeout, int | float) and timeout > 0)):
        raise UsageError(f"timeout={timeout!r} is no time; give seconds above 0")
    return Execution(
        jobs=jobs,
        timeout=timeout,
        scheduler=given.get("scheduler"),
        dump=None if dump is None else Path(dump),
        progress=_Warnings(),
    )


def assert_ulp(target: _Path | Callable[..., Any], /, **options: Unpack[Options]) -> Measurement:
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
