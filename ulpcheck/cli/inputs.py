"""`ulpcheck inputs`: write a run's inputs to a file, for a device that has no Python."""

import shlex
import sys
from pathlib import Path
from typing import Any

import click

from ulpcheck.cli import options
from ulpcheck.cli.completion import complete_function
from ulpcheck.cli.messages import say
from ulpcheck.errors import UsageError


@click.command(
    "inputs",
    short_help="Write a run's inputs to a file, for another device.",
    epilog="""\b
Examples:
  ulpcheck inputs exp --format f16 --exhaustive -o in.bin
  ulpcheck inputs pow --format f32 --samples 1e5 -o in.csv
  ulpcheck inputs exp --format f32 --exhaustive --shard 3/64 | ./exp > r.bin""",
)
@click.argument("function", shell_complete=complete_function)
@click.option("--format", "format_", required=True, metavar="FORMAT", help="f32, or i32,f32:f32.")
@options.flags(
    "exhaustive", "samples", "seed", "spacing", "range", "inputs", "edition", "shard", "param"
)
@click.option(
    "-o",
    "--out",
    default="-",
    type=click.Path(dir_okay=False, allow_dash=True, readable=False, path_type=Path),
    help="The file to write: .bin, .npy or .csv. By default stdout, laid out as .bin.",
)
def command(function: str, format_: str, out: Path, **flags: Any) -> None:
    """Write the inputs that `run` would give FUNCTION, in the same order.

    Run your routine on them anywhere, save its results in that order, and give that file to
    `ulpcheck run`.
    """
    from ulpcheck.functions import resolve_signature
    from ulpcheck.functions.parameters import join_call, read_pairs, split_call
    from ulpcheck.inputs import EDITION, choose
    from ulpcheck.inputs.writing import Part, stream_inputs, write_inputs
    from ulpcheck.run.job import shard_span
    from ulpcheck.targets import function_named

    to_stdout = str(out) in ("-", "/dev/stdout")
    if to_stdout and sys.stdout.isatty():
        raise UsageError("the inputs are binary; send them to a pipe, or name a file with -o")
    name, params = split_call(function)
    function = join_call(name, params | read_pairs(flags.pop("param")))
    mathematics = function_named(function)
    signature = resolve_signature(mathematics, format_)
    file, ranges = flags.pop("inputs"), flags.pop("range")
    shard = flags.pop("shard")
    edition = flags.pop("edition") or EDITION
    inputs = choose(mathematics, signature, file=file, ranges=ranges, edition=edition, **flags)
    if not (rows := Part(inputs, shard_span(inputs, shard))).count:
        raise UsageError(f"{inputs.count:,} inputs leave none for this shard; use fewer shards")
    if to_stdout:
        stream_inputs(rows, signature.args, sys.stdout.buffer)
    elif out.is_fifo():
        with out.open("wb") as pipe:
            stream_inputs(rows, signature.args, pipe)
    else:
        write_inputs(rows, signature.args, out, [Path(file)] if file else [])

    is_kept = not (to_stdout or out.is_fifo())
    results = f"results{out.suffix if is_kept else '.bin'}"
    judge = ["ulpcheck", "run", results, "--function", function, "--format", format_]
    if inputs.mode == "exhaustive":
        judge += ["--exhaustive", *(word for text in ranges for word in ("--range", text))]
    elif is_kept and not shard:
        judge += ["--inputs", str(out)]
    elif file:
        judge += ["--inputs", file]
    else:
        judge += [word for text in ranges for word in ("--range", text)]
        given = {**flags, "edition": edition}.items()
        judge += [word for name, value in given if value for word in (f"--{name}", str(value))]
    judge += ["--shard", "{}/{}".format(*shard)] if shard else []
    say(
        f"Wrote {rows.count:,} inputs to {'stdout' if to_stdout else out}. Save the results "
        f"({', '.join(map(str, signature.results))}) in the same order, then judge them with:\n"
        f"  {shlex.join(judge)}"
    )
