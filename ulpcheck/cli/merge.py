"""`ulpcheck merge`."""

from pathlib import Path

import click

from ulpcheck.cli import options


def _files(path: Path) -> list[Path]:
    """A file; or in a folder, the results of its shards, or else its own."""
    from ulpcheck.report.folder import shard_folder
    from ulpcheck.result import RESULT_FILE, load_result

    if not path.is_dir():
        return [path]
    shards, own = sorted(path.glob(f"shard-*-of-*/{RESULT_FILE}")), path / RESULT_FILE
    # Of shards that shared this folder, the latest is its own result.
    if shards and own.exists() and (latest := load_result(own).shard):
        return [own, *(file for file in shards if file.parent.name != shard_folder(latest))]
    return shards or [own]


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
    from ulpcheck.gate.verdict import conclude, exit_code
    from ulpcheck.outputs import reserve
    from ulpcheck.report.folder import run_files, withdraw_pass
    from ulpcheck.report.reading import read_result
    from ulpcheck.run.merging import merge

    files, named = [], []
    try:
        files = [file for path in paths for file in _files(path)]
        for file in files:
            named.append((str(file), read_result(file)))
    finally:
        if named or out is not None:
            folder = output_folder(out, named[0][1].flags.target if named else "")
            withdraw_pass(folder, files)
    reserve({folder: run_files(report=not no_report)}, files)
    with watching() as progress:
        result = conclude(merge(named, progress))
    deliver(result, folder, files, report=not no_report, as_json=as_json)
    raise click.exceptions.Exit(exit_code(result))
