"""`ulpcheck emit`: print a routine as source code."""

import sys
from contextlib import redirect_stdout
from typing import Any

import click

from ulpcheck.cli import options
from ulpcheck.options import take


@click.command(
    "emit",
    short_help="Print a routine as C, CUDA or numba source.",
    epilog="""\b
Examples:
  ulpcheck emit sinf > sinf.c
  ulpcheck emit ocml:y1f --backend cuda
  ulpcheck emit normf --format f32,f32,f32:f32
  ulpcheck emit mine.py:small_sine --backend numba""",
)
@options.target_argument
@click.option(
    "--backend",
    type=click.Choice(("c", "cuda", "numba"), case_sensitive=False),
    default="c",
    show_default=True,
    help="The language to print.",
)
@options.flags("format", "hardware")
def command(backend: str, **given: Any) -> None:
    """Print TARGET, a built-in routine or one of yours in the routine language.

    The text holds all that the routine calls, and compiles on its own. The routine is named
    ulp_NAME there.
    """
    from ulpcheck.errors import UsageError
    from ulpcheck.language import emit
    from ulpcheck.targets import Request, resolve

    with redirect_stdout(sys.stderr):  # What a user's file prints is no part of the source.
        found = resolve(take(Request, given))
        if found.routine is None:
            raise UsageError(
                f"{found.name} is not written in the routine language, so there is nothing to "
                "print; name a built-in routine, or a function marked @routine as FILE.py:NAME"
            )
        text = emit(found.routine(), backend, {"hardware": given["hardware"]})
    click.echo(text, nl=False)
