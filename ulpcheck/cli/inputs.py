"""`ulpcheck inputs`: write a run's inputs to a file, for a device that has no Python."""

import shlex
from pathlib import Path
from typing import Any

import click

from ulpcheck.cli import options
from ulpcheck.cli.completion import complete_function
from ulpcheck.cli.messages import say


@click.command(
    "inputs",
    short_help="Write a run's inputs to a file, for another device.",
    epilog="""\b
Examples:
  ulpcheck inputs exp --format f16 --exhaustive -o in.bin
  ulpcheck inputs pow --format f32 --samples 1e5 -o in.csv""",
)
@click.argument("function", shell_complete=complete_function)
@click.option("--format", "format_", required=True, metavar="FORMAT", help="f32, or i32,f32:f32.")
@options.flags("exhaustive", "samples", "seed", "spacing", "range", "inputs", "edition")
@click.option(
    "-o",
    "--out",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write: .bin, .npy or .csv.",
)
def command(function: str, format_: str, out: Path, **flags: Any) -> None:
    """Write the inputs that `run` would give FUNCTION, in the same order.

    Run your routine on them anywhere, save its results in that order, and give that file to
    `ulpcheck run`.
    """
    from ulpcheck.functions import resolve_signature
    from ulpcheck.inputs import EDITION, choose, write_inputs
    from ulpcheck.targets import function_named

    mathematics = function_named(function)
    signature = resolve_signature(mathematics, format_)
    file, ranges = flags.pop("inputs"), flags.pop("range")
    edition = flags.pop("edition") or EDITION
    inputs = choose(mathematics, signature, file=file, ranges=ranges, edition=edition, **flags)
    write_inputs(inputs, signature.args, out, [Path(file)] if file else [])

    judge = ["ulpcheck", "run", f"results{out.suffix}", "--function", function, "--format", format_]
    if inputs.mode == "exhaustive":
        judge += ["--exhaustive", *(word for text in ranges for word in ("--range", text))]
    else:
        judge += ["--inputs", str(out)]
    say(
        f"Wrote {inputs.count:,} inputs to {out}. Save the results "
        f"({', '.join(map(str, signature.results))}) in the same order, then judge them with:\n"
        f"  {shlex.join(judge)}"
    )
