"""`ulpcheck compare`: say where a routine got better or worse."""

from pathlib import Path

import click

from ulpcheck.cli.messages import say


def _side(text: str) -> tuple[str, Path]:
    """The label, if any, and the path of `LABEL=PATH`. A path may itself hold a `=`."""
    label, _, path = text.partition("=")
    return (label, Path(path)) if path and not Path(text).exists() else ("", Path(text))


@click.command(
    "compare",
    short_help="Say where results got better or worse.",
    epilog="""\b
Examples:
  ulpcheck compare before/result.json reports/sinf
  ulpcheck compare reports/libm-sinf reports/sinf --json
  ulpcheck compare main=reports/main branch=reports/branch""",
)
@click.argument("old")
@click.argument("new")
@click.option(
    "--out",
    metavar="DIR",
    default=Path("reports/compare"),
    show_default=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="Where to write the page and the Markdown.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the comparison as JSON.")
def command(old: str, new: str, out: Path, as_json: bool) -> None:
    """Compare two results of one function, or two folders that a gate or a survey wrote.

    A result is a result.json or its folder. The sides are labelled by what differs between them,
    or as in LABEL=PATH. The exit code is 0 whichever is better; to fail a build on a regression,
    give `ulpcheck gate` a baseline.
    """
    import msgspec

    from ulpcheck.outputs import reserve
    from ulpcheck.report.compare import changes, folders, showing, showing_folders
    from ulpcheck.report.compare.labels import side_labels
    from ulpcheck.report.reading import read_result

    (old_label, old_path), (new_label, new_path) = _side(old), _side(new)
    paths = old_path, new_path
    reserve({out: showing.COMPARE_FILES}, paths)

    def labelled(found: tuple[str, str]) -> tuple[str, str]:
        return old_label or found[0], new_label or found[1]

    def print_json(comparison: object) -> None:
        click.echo(msgspec.json.format(msgspec.json.encode(comparison)))

    if all(map(folders.holds_many, paths)):
        pairs = folders.read_pairs(*paths)
        labels = labelled(side_labels([(p.old, p.new) for p in pairs if p.old and p.new]))
        pairs, whole = folders.compare_folders(pairs, labels)
        print_json(whole) if as_json else showing_folders.print_folder_comparison(pairs, whole)
        page = showing_folders.write_folder_comparison(pairs, whole, out)
    else:
        before, after = map(read_result, paths)
        one = changes.compare(before, after, labelled(side_labels([(before, after)])))
        print_json(one) if as_json else showing.print_comparison(before, after, one)
        page = showing.write_comparison(before, after, one, out)
    say(f"Wrote {click.format_filename(page)} and {showing.COMPARE_MARKDOWN}")
