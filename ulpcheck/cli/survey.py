"""`ulpcheck survey`: a whole library in one table."""

import shlex
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec import structs

from ulpcheck.cli import options
from ulpcheck.cli.completion import complete_function, complete_path, completer
from ulpcheck.cli.messages import say
from ulpcheck.errors import EXIT_BROKEN, EXIT_GATE_MISSED, UsageError
from ulpcheck.options import OPTIONS, SURVEY_OPTIONS, Flags, take, words_for

if TYPE_CHECKING:
    from ulpcheck.run.survey import Cell


@click.command(
    "survey",
    short_help="Measure every routine of some libraries, in one table.",
    epilog="""\b
Examples:
  ulpcheck survey libm musl=lib/libc.so --format f32 --exhaustive
  ulpcheck survey libm --format f64 --function exp --search 1e7
  ulpcheck survey torch jax numpy --format bf16 --format f16
  ulpcheck survey wgsl --profile wgsl
  ulpcheck survey src/fast.c --write-gate accuracy.toml""",
)
@click.argument(
    "sources", metavar="SOURCE...", nargs=-1, required=True, shell_complete=complete_path
)
@click.option(
    "--function",
    "functions",
    metavar="NAME",
    multiple=True,
    shell_complete=complete_function,
    help="Only this function; repeatable.",
)
@click.option(
    "--format",
    "formats",
    metavar="FORMAT",
    multiple=True,
    shell_complete=completer(OPTIONS["format"]),
    help="Only this format; repeatable.",
)
@options.flags(*SURVEY_OPTIONS)
@click.option("--resume", is_flag=True, help="Keep the cells that the output folder already has.")
@click.option(
    "--write-gate",
    metavar="FILE.toml",
    type=click.Path(path_type=Path, dir_okay=False),
    help="Also write a gate file and a baseline that hold these figures.",
)
@click.option(
    "--out",
    metavar="DIR",
    type=click.Path(path_type=Path),
    default="reports/survey",
    help="Where to write.  [default: reports/survey]",
)
@click.option("--plots", is_flag=True, help="Draw the plots of each cell's report, which is slow.")
@click.option("--no-report", is_flag=True, help="Skip each cell's report.")
@options.json_option
def command(sources: tuple[str, ...], out: Path, write_gate: Path | None, **given: Any) -> None:
    """Measure each routine that a SOURCE has, and print function by source.

    A SOURCE is libm, cuda, opencl, wgsl, a library of built-in routines, a shared library, a source
    file, or a Python module or file, with LABEL= before it if you like. `ulpcheck list SOURCE`
    shows what is recognised in it.

    --exhaustive sweeps each routine of at most 2^32 inputs, and --search hunts in the others; by
    default they are sampled. One --range serves every float argument. The exit code is 0 however
    large the errors are, unless they miss a --profile's limit, and 3 if a routine crashed or hung.
    """
    import msgspec

    from ulpcheck.cli.output import watching
    from ulpcheck.gate.conformance import standard_of
    from ulpcheck.report.survey import print_survey, record, write_survey
    from ulpcheck.run.engine import Engine
    from ulpcheck.run.execution import Execution
    from ulpcheck.run.survey import completed, labelled, measure_cells, plan_cells

    standard = standard_of(given["profile"])
    if standard.profile and write_gate:
        raise UsageError("--write-gate holds today's figures, not a --profile's; give one of them")
    is_watched = sys.stderr.isatty()  # A bar then shows the progress.
    with watching() as progress, Engine(take(Execution, given, progress=progress)) as engine:
        cells = plan_cells(engine, labelled(sources), given["functions"], given["formats"], given)
        spared = _reserve(cells, out, write_gate, report=not given["no_report"])
        done, total = [], sum(cell.flags is not None for cell in cells)
        measured = measure_cells(engine, cells, standard, out.absolute(), bool(write_gate))
        with closing(measured):
            try:
                for cell in measured:
                    done.append(cell)
                    _save(cell, out / cell.name, spared, given)
                    if not is_watched:
                        say(f"[{len(done)}/{total}] {cell.name}: {cell.status}")
            except KeyboardInterrupt:
                progress.warn("add --resume to the same command to keep the finished cells")
                raise
    cells = completed(cells, done)
    try:
        if given["as_json"]:
            whole = {"schema": 1, "cells": [record(cell, out) for cell in cells]}
            click.echo(msgspec.json.encode(whole))
        else:
            print_survey(cells)
    finally:
        page = write_survey(
            cells, out, _command(sources, given), spared, pages=not given["no_report"]
        )
        say(f"Wrote {click.format_filename(page)}")
        if write_gate:
            _write_gate(cells, write_gate)
    if any(cell.status == "failed" for cell in cells):
        raise click.exceptions.Exit(EXIT_BROKEN)
    if standard.profile and all(cell.conforms is None for cell in cells):
        raise UsageError(f"{standard.profile} gives no limit for any of these; leave out --profile")
    raise click.exceptions.Exit(EXIT_GATE_MISSED * any(cell.conforms is False for cell in cells))


def _command(sources: tuple[str, ...], given: dict[str, Any]) -> str:
    words = ["ulpcheck", "survey", *sources]
    words += [
        word
        for key in ("function", "format")
        for each in given[f"{key}s"]
        for word in (f"--{key}", each)
    ]
    words += ["--profile", given["profile"]] if given["profile"] else []
    return shlex.join([*words, *words_for(structs.asdict(take(Flags, given, target="")))])


def _reserve(cells: "list[Cell]", folder: Path, gate: Path | None, *, report: bool) -> list[Path]:
    """Refuse to lose a file, and mark the survey as unfinished. Returns the files read."""
    from ulpcheck.gate.from_survey import baseline_beside, check_portable
    from ulpcheck.outputs import reserve, reserve_named
    from ulpcheck.report.folder import run_files
    from ulpcheck.report.survey import SURVEY_FILES, begin_survey

    spared = list({file for cell in cells if cell.flags for file in cell.flags.files})
    if gate:
        if gate.suffix.lower() != ".toml":
            raise UsageError(f"--write-gate {gate} is no gate file's name; end it in .toml")
        check_portable(cells, gate)
        for file in gate, baseline_beside(gate):
            reserve_named(file, "--write-gate", _never, spared)
    own = {folder / cell.name: run_files(report=report) for cell in cells if cell.flags}
    reserve({folder: SURVEY_FILES} | own, spared)
    begin_survey(cells, folder, spared)
    return spared


def _never(path: Path) -> bool:
    """A gate file that ulpcheck has no record of writing may hold the user's own limits."""
    return False


def _save(cell: "Cell", folder: Path, spared: list[Path], given: dict[str, Any]) -> None:
    from ulpcheck.report import write_report
    from ulpcheck.report.folder import save_result, set_aside
    from ulpcheck.run import checkpoint

    if cell.result is None:
        set_aside(folder, spared)
        return
    if not cell.is_kept:
        save_result(cell.result, folder, spared)
        checkpoint.discard(folder, cell.result)
    if not given["no_report"]:
        write_report(cell.result, folder, spared, with_plots=given["plots"])


def _write_gate(cells: "list[Cell]", path: Path) -> None:
    from ulpcheck.gate.from_survey import can_be_held, gate_texts
    from ulpcheck.outputs import writing_named

    if left := [cell.name for cell in cells if cell.status != "absent" and not can_be_held(cell)]:
        say(f"ulpcheck: the gate leaves out what has no sure figures: {', '.join(left)}")
    if any(map(can_be_held, cells)):
        for file, text in gate_texts(cells, path).items():
            with writing_named(file, "--write-gate", _never) as stream:
                stream.write(text.encode())
            say(f"Wrote {click.format_filename(file)}")
