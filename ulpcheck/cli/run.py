"""`ulpcheck run`."""

import contextlib
import importlib
import threading
from collections.abc import Iterator
from typing import Any

import click

from ulpcheck.cli import options
from ulpcheck.errors import RunError, UsageError
from ulpcheck.options import Group, flags_and_limits, take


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


@click.command("run")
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
    from ulpcheck.cli.output import deliver, output_folder, watching
    from ulpcheck.gate.profiles import Unbounded
    from ulpcheck.gate.run_limits import limits_for
    from ulpcheck.gate.verdict import conclude, exit_code
    from ulpcheck.outputs import reserve
    from ulpcheck.report.folder import run_files, set_aside, withdraw_pass
    from ulpcheck.run.engine import Engine
    from ulpcheck.run.execution import Execution

    flags, limits = flags_and_limits(given)
    folder = output_folder(out, flags.target, given["shard"])
    spared = [*flags.files, *filter(None, [given["dump"]])]
    reserve({folder: run_files(report=not no_report)}, spared)
    with watching() as progress:
        execution = take(Execution, given, folder=folder, progress=progress)
        try:
            with Engine(execution) as engine, engine.harness(flags) as harness:
                limits = limits_for(harness.target, flags, limits)
                with contextlib.nullcontext() if no_report else _loading_for_reports():
                    result = conclude(harness.run(limits))
        except UsageError as error:
            if limits.is_gate or limits.profile or flags.check:
                withdraw_pass(folder, spared)
            if isinstance(error, Unbounded):
                advice = "leave out --profile, or give a limit of your own"
                raise UsageError(f"{error}; {advice}") from None
            raise
        except RunError:
            set_aside(folder, spared)
            raise
    deliver(result, folder, spared, report=not no_report, as_json=as_json)
    raise click.exceptions.Exit(exit_code(result))
