"""`ulpcheck run`."""

import contextlib
import gc
import importlib
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from ulpcheck.cli import options
from ulpcheck.errors import RunError, UsageError
from ulpcheck.options import OPTIONS, OWN_LIMITS, Flags, Group, flags_and_limits, take

_FOR_A_VERDICT = (*OWN_LIMITS, "profile", "check", "shard")


@contextlib.contextmanager
def _loading_for_reports() -> Iterator[None]:
    """Import matplotlib and pandas while this process waits for its workers.

    The thread is joined, as circular imports would race.
    """
    modules = map(importlib.import_module, ("matplotlib.figure", "pandas"))
    thread = threading.Thread(target=list, args=(modules,))
    thread.start()
    try:
        yield
    finally:
        thread.join()


@contextlib.contextmanager
def _importing() -> Iterator[None]:
    """Imports make many objects and little garbage, so these join the oldest without a search."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.unfreeze()
        gc.enable()


class _Command(options.Withdrawing):
    def withdraw(self, given: dict[str, Any], args: list[str], error: Exception) -> None:
        meant = getattr(error, "possibilities", None) or ()  # For a flag that is misspelt.
        flags = {word.partition("=")[0] for word in (*args, *meant)}
        if given.get("target") and flags & {OPTIONS[name].flag for name in _FOR_A_VERDICT}:
            _withdraw(given.get("out"), given["target"], given.get("shard"), [])


def _withdraw(out: str | None, target: str, shard: Any, spared: list[Path]) -> None:
    from ulpcheck.cli.output import output_folder
    from ulpcheck.report.folder import withdraw_pass, withdraw_shard

    withdraw_pass(output_folder(out, target), spared)  # For a shard, that of the last merge.
    if isinstance(shard, tuple):
        withdraw_shard(shard, output_folder(out, target, shard), spared)


@click.command("run", cls=_Command)
@options.target_argument
@options.flags(*Group)
@options.output_options
def command(out: str | None, no_report: bool, as_json: bool, **given: Any) -> None:
    """Measure a routine's error.

    \b
    TARGET is one of:
      sinf, ocml:y1f         a built-in routine (see `ulpcheck list`)
      libm:expf, cuda:sinf   this machine's C library, or CUDA's
      fast.c:my_expf         C, C++, CUDA or Rust source
      libm.so.6:expf         a shared or static library
      'exec:node exp.js'     any program, from stdin to stdout
      numpy:sin, my.py:f     a Python callable
      results.npy            results captured on another device

    \b
    Examples:
      ulpcheck run sinf --exhaustive
      ulpcheck run sinf --backend pure --samples 20000 --seed 7
      ulpcheck run libm:expf --exhaustive --max-ulp 0.502
      ulpcheck run torch:tanh --format bf16
      ulpcheck run libm:tan --search 1e8
    """
    with _importing():
        from ulpcheck.cli.output import deliver, output_folder, watching
        from ulpcheck.gate.profiles import Unbounded
        from ulpcheck.gate.run_limits import limits_for
        from ulpcheck.gate.verdict import conclude, exit_code
        from ulpcheck.outputs import reserve
        from ulpcheck.report.folder import run_files, set_aside
        from ulpcheck.run.engine import Engine
        from ulpcheck.run.execution import Execution

    spared = [*take(Flags, given).files, *filter(None, [given["dump"]])]
    if any(given[name] != OPTIONS[name].default for name in _FOR_A_VERDICT):
        _withdraw(out, given["target"], given["shard"], spared)
    flags, limits = flags_and_limits(given)
    folder = output_folder(out, flags.target, given["shard"])
    reserve({folder: run_files(report=not no_report)}, spared)
    with watching() as progress:
        execution = take(Execution, given, folder=folder, progress=progress)
        try:
            with Engine(execution) as engine, engine.harness(flags) as harness:
                spared += harness.target.files
                reserve({folder: run_files(report=not no_report)}, spared)
                limits = limits_for(harness.target, flags, limits)
                with contextlib.nullcontext() if no_report else _loading_for_reports():
                    result = conclude(harness.run(limits))
        except Unbounded as error:
            advice = "leave out --profile, or give a limit of your own"
            raise UsageError(f"{error}; {advice}") from None
        except RunError:
            if not given["shard"]:  # The folder's result may be another shard's.
                set_aside(folder, spared)
            raise
    deliver(result, folder, spared, report=not no_report, as_json=as_json)
    raise click.exceptions.Exit(exit_code(result))
