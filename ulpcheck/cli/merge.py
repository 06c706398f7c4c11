"""`ulpcheck merge`."""

from pathlib import Path

import click

from ulpcheck.cli import options


def _files(path: Path) -> list[Path]:
    """A file; or in a folder, the results of its shards, or else its own."""
    from ulpcheck.result import RESULT_FILE

    if not path.is_dir():
        return [path]
    return sorted(path.glob(f"shard-*-of-*/{RESULT_FILE}")) or [path / RESULT_FILE]


@click.command(
    "merge",
    short_help="Join the results of shards.",
    epilog="""\b
Examples:
  ulpcheck run sinf --exhaustive --shard 1/2
  ulpcheck run sinf --exhaustive --shard 2/2
  ulpcheck merge reports/sinf
  ulpcheck merge artifacts/*/result.json --out reports/sinf""",
)
@click.argument(
    "paths", metavar="RESULT...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@options.output_options
def command(paths: tuple[Path, ...], out: str | None, no_report: bool, as_json: bool) -> None:
    """Join the results of `run --shard I/N` into the result of the whole run, and gate it.

    Each RESULT is a shard's result.json, its folder, or the folder that holds the shards'
    folders. The routine is not needed. A missing shard gives an incomplete result, and exit 3.
    """
    from ulpcheck.cli.output import deliver, output_folder, watching
    from ulpcheck.errors import UsageError
    from ulpcheck.gate.verdict import conclude, exit_code
    from ulpcheck.report.reading import read_result
    from ulpcheck.result import RESULT_FILE
    from ulpcheck.run.merging import merge

    files = [file for path in paths for file in _files(path)]
    named = [(str(file), read_result(file)) for file in files]
    with watching() as progress:
        result = conclude(merge(named, progress))
    folder = output_folder(out, result.flags.target)
    if (merged := folder / RESULT_FILE).exists() and any(map(merged.samefile, files)):
        raise UsageError(f"{merged} is one of the shards; choose another folder with --out")
    deliver(result, folder, report=not no_report, as_json=as_json)
    raise click.exceptions.Exit(exit_code(result))
