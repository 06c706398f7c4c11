"""`ulpcheck compare`: say where a routine got better or worse."""

from pathlib import Path

import click

from ulpcheck.cli.messages import say


@click.command(
    "compare",
    short_help="Say where one result is better or worse than another.",
    epilog="""\b
Examples:
  ulpcheck compare before/result.json reports/sinf
  ulpcheck compare reports/libm-sinf reports/sinf --json""",
)
@click.argument("old", type=click.Path(path_type=Path))
@click.argument("new", type=click.Path(path_type=Path))
@click.option(
    "--out",
    metavar="DIR",
    default=Path("reports/compare"),
    show_default=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="Where to write the page.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the comparison as JSON.")
def command(old: Path, new: Path, out: Path, as_json: bool) -> None:
    """Overlay two results of one function, each a result.json or its folder.

    Runs with the same input flags compare best. The exit code is 0 whichever is better; to fail
    a build on a regression, give `ulpcheck gate` a baseline.
    """
    import msgspec

    from ulpcheck.outputs import reserve
    from ulpcheck.report.compare.changes import compare
    from ulpcheck.report.compare.showing import COMPARE_FILES, print_comparison, write_comparison
    from ulpcheck.report.reading import read_result

    before, after = read_result(old), read_result(new)
    comparison = compare(before, after)
    reserve({out: COMPARE_FILES}, [old, new])
    if as_json:
        click.echo(msgspec.json.format(msgspec.json.encode(comparison)))
    else:
        print_comparison(before, after, comparison)
    page = write_comparison(before, after, comparison, out)
    say(f"wrote {click.format_filename(page)}")
