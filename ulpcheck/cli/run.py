"""`ulpcheck run`."""

import contextlib
import importlib
import re
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from ulpcheck.cli import options
from ulpcheck.cli.completion import complete_check, complete_profile
from ulpcheck.errors import RunError, UsageError


def _shard(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"\s*(\d{1,6})\s*/\s*(\d{1,6})\s*", text)
    if not (match and 1 <= int(match[1]) <= int(match[2])):
        raise UsageError(f"--shard {text} is no slice; write I/N with I from 1 to N, such as 2/8")
    return int(match[1]), int(match[2])


@contextlib.contextmanager
def _loading_plots() -> Iterator[None]:
    """Import matplotlib while this process waits. It is joined, as circular imports would race."""
    thread = threading.Thread(target=importlib.import_module, args=("matplotlib.figure",))
    thread.start()
    yield
    thread.join()


@click.command("run")
@options.target_argument
@options.input_options
@click.option(
    "--search", type=options.Count(), help="Hunt for the largest error, with N evaluations."
)
@options.limit_options
@click.option(
    "--profile",
    metavar="NAME",
    shell_complete=complete_profile,
    help="Hold it to a published limit: cuda, opencl, opencl-embedded, vulkan or wgsl.",
)
@click.option(
    "--check",
    metavar="NAME",
    multiple=True,
    shell_complete=complete_check,
    help="Also check flags, range, monotonic, symmetry or lanes; repeatable.",
)
@options.rule_options
@options.target_options
@options.worker_options
@click.option("--shard", metavar="I/N", help="Run one slice, for `merge`.")
@click.option("--resume", is_flag=True, help="Go on from the checkpoint in the output folder.")
@click.option(
    "--dump",
    metavar="FILE.csv",
    type=click.Path(path_type=Path, dir_okay=False),
    help="Write a row for each input.",
)
@options.output_options
def command(out: str | None, no_report: bool, as_json: bool, **given: Any) -> None:
    """Measure a routine's error.

    \b
    TARGET is one of:
      sinf, ocml:y1f         a built-in routine (see `ulpcheck list`)
      libm:expf, cuda:sinf   this machine's C library, or CUDA's
      fast.c:my_expf         C, C++ or CUDA source
      libm.so.6:expf         a shared library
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
    from ulpcheck.cli.output import deliver, output_folder, set_aside, watching
    from ulpcheck.gate.profiles import Unbounded
    from ulpcheck.gate.settings import flags_and_limits
    from ulpcheck.gate.verdict import exit_code
    from ulpcheck.run.runner import Execution, open_pool

    flags, limits = flags_and_limits(given)
    shard = _shard(given["shard"])
    folder = output_folder(out, flags.target, shard)
    with watching() as progress:
        execution = Execution(
            **{name: given[name] for name in ("jobs", "timeout", "scheduler", "resume", "dump")},
            shard=shard,
            folder=folder,
            progress=progress,
        )
        try:
            with open_pool(execution) as pool:
                from ulpcheck.gate.measuring import measure  # It loads while the workers start.

                with contextlib.nullcontext() if no_report else _loading_plots():
                    result = measure(pool, flags, limits, execution)
        except Unbounded as error:
            raise UsageError(f"{error}; leave out --profile, or give a limit of your own") from None
        except RunError:
            set_aside(folder)
            raise
    deliver(result, folder, report=not no_report, as_json=as_json)
    raise click.exceptions.Exit(exit_code(result))
