"""`ulpcheck list`: the names that other commands take."""

from collections.abc import Callable
from typing import Any, TypeAlias

import click

from ulpcheck.cli import options
from ulpcheck.errors import CannotStart, UsageError, unknown_name

Rows: TypeAlias = list[dict[str, Any]]


def _functions() -> Rows:
    from ulpcheck.functions import Function, all_functions

    def summary(known: Function) -> str:
        defaults = ", ".join(f"{key}={value}" for key, value in known.parameters.items())
        return f"{known.summary} [{defaults}]" if defaults else known.summary

    return [
        {"name": name, "shape": known.shape, "summary": summary(known), "aliases": known.aliases}
        for name, known in sorted(all_functions().items())
    ]


def _formats() -> Rows:
    from ulpcheck.formats import FORMATS, FloatFormat, Format, show_decimal, to_decimal

    def least(fmt: FloatFormat) -> str:
        return f"{to_decimal(fmt.least) if fmt.is_extended else fmt.least:.4g}"

    def row(fmt: Format) -> dict[str, Any]:
        largest = fmt.max_bits if isinstance(fmt, FloatFormat) else fmt.highest
        return {
            "name": fmt.name,
            "bits": fmt.length,
            **{key: getattr(fmt, key, None) for key in ("precision", "emin", "emax")},
            "least_positive": least(fmt) if isinstance(fmt, FloatFormat) else None,
            "largest": show_decimal(largest, fmt),
        }

    return list(map(row, FORMATS.values()))


def _topics() -> dict[str, Callable[[], Rows]]:
    from ulpcheck.routines import LIBRARIES
    from ulpcheck.targets import catalogue

    def rows(find: Callable[..., list[catalogue.Entry]], *args: str) -> Callable[[], Rows]:
        return lambda: [vars(entry) for entry in find(*args)]

    return {
        "routines": rows(catalogue.built_in_routines, *LIBRARIES),
        "functions": _functions,
        "formats": _formats,
        "libm": rows(catalogue.libm_routines),
        "cuda": rows(catalogue.cuda_routines),
        **{library: rows(catalogue.built_in_routines, library) for library in LIBRARIES},
    }


def _offered(source: str, given: dict[str, Any]) -> Rows:
    from ulpcheck.run.engine import Engine
    from ulpcheck.run.execution import Execution
    from ulpcheck.run.survey import offers_of

    try:
        with Engine(Execution(jobs=1)) as engine:
            offers = offers_of(engine, source, given)
    except UsageError as error:
        if isinstance(error, CannotStart) or not source.isidentifier():
            raise
        raise unknown_name("topic", source, _topics(), f"As a source: {error}") from None
    return [
        {"target": offer.target, "function": offer.function}
        | ({"formats": " ".join(offer.formats)} if offer.function else {"reason": offer.reason})
        for offer in sorted(offers, key=lambda offer: not offer.function)
    ]


def _complete(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    return [topic for topic in _topics() if topic.startswith(typed)]


@click.command(
    "list",
    short_help="List routines, functions, formats, or what a source has.",
    epilog="""\b
Examples:
  ulpcheck list
  ulpcheck list functions
  ulpcheck list libm | grep -i bessel
  ulpcheck list xmp --json
  ulpcheck list scipy.special
  ulpcheck list build/libmine.so""",
)
@click.argument("topic", default="routines", shell_complete=_complete)
@options.flags("cc", "cflags")
@options.json_option
def command(topic: str, as_json: bool, **given: Any) -> None:
    """List the names that other commands take.

    \b
    TOPIC is one of:
      routines     the built-in routines (the default)
      ocml, ...    those of one library
      libm, cuda   those of this machine's C library, or of CUDA's
      functions    what --function takes. In a shape, f is a float of the
                   routine's format, and n an integer of it
      formats      what --format takes
      SOURCE       what `survey` recognises in a library, a source file or
                   a Python module, and what it does not
    """
    import msgspec

    from ulpcheck.report.listing import print_listing, print_unrecognised

    topics = _topics()
    name = topic.lower().removesuffix(":")
    rows = topics[name]() if name in topics else _offered(topic.removesuffix(":"), given)
    if as_json:
        click.echo(msgspec.json.format(msgspec.json.encode(rows)))
    else:
        print_listing([row for row in rows if "reason" not in row])
        print_unrecognised([row for row in rows if "reason" in row])
