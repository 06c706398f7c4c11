"""`ulpcheck explain`: one input, in full."""

import re
from typing import Any

import click

from ulpcheck.cli import options
from ulpcheck.options import Flags, Group, take

_NEGATIVE = re.compile(r"-([\d.]|inf|[qs]?nan)", re.IGNORECASE)


class _TakesNegativeNumbers(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """A leading space keeps -1e-8 from being read as flags; the number reader drops it."""
        words = [f" {word}" if _NEGATIVE.match(word) else word for word in args]
        return super().parse_args(ctx, words)


@click.command(
    "explain",
    cls=_TakesNegativeNumbers,
    short_help="Show one input in full.",
    epilog="""\b
Examples:
  ulpcheck explain expm1f 1e-8
  ulpcheck explain sinpif 1e7 --trace
  ulpcheck explain atan2f -0 -1
  ulpcheck explain libm:logf 0x3f830083 --rounding up
  ulpcheck explain numpy:log 0x1.90d28ap-1 --format f32 --json""",
)
@options.target_argument
@click.argument("numbers", metavar="NUMBER...", nargs=-1, required=True)
@options.flags(Group.MEANING, Group.ROUTINE)
@click.option(
    "--trace",
    is_flag=True,
    help="Say which operations make the error, for a routine in the routine language.",
)
@options.json_option
def command(numbers: tuple[str, ...], trace: bool, as_json: bool, **given: Any) -> None:
    """Run TARGET on one input, and show what it gave, the exact value and the error.

    Give a NUMBER for each argument: a decimal, a hex float, inf, nan or a bit pattern. The exit
    code is 0 however large the error is.
    """
    import msgspec

    from ulpcheck.cli.output import watching
    from ulpcheck.report.explanation import print_explanation
    from ulpcheck.report.tracing import print_trace
    from ulpcheck.run.engine import Engine
    from ulpcheck.run.execution import Execution

    # An input may be pasted from a summary, which writes it as (1.5, 2).
    words = re.findall(r"[^\s,]+", " ".join(numbers).strip().removeprefix("(").removesuffix(")"))
    flags = take(Flags, given)
    with watching(), Engine(Execution(jobs=1)) as engine, engine.harness(flags) as harness:
        found = harness.explain(words)
        traced = harness.trace(found) if trace else None
    if as_json:
        fields = msgspec.structs.asdict(found) | (msgspec.structs.asdict(traced) if traced else {})
        click.echo(msgspec.json.format(msgspec.json.encode(fields)))
        return
    print_explanation(found)
    if traced:
        print_trace(traced, several=len(found.got) > 1)
