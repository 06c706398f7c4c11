"""The schema's options as flags, and the flags for output that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from ulpcheck.cli.completion import complete_path, complete_target, completer
from ulpcheck.errors import UsageError
from ulpcheck.options import OPTIONS, Group, Option, names_in

Command = TypeVar("Command", bound=Callable[..., Any])


class Withdrawing(click.Command):
    """A command that gives a verdict. If its flags are refused, no earlier verdict may stay."""

    def withdraw(self, given: dict[str, Any], args: list[str], error: Exception) -> None:
        """`given` holds the values that could be read."""
        raise NotImplementedError

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, list(args))
        except (click.UsageError, UsageError) as error:
            lenient = self.make_context(
                self.name, list(args), resilient_parsing=True, ignore_unknown_options=True
            )
            self.withdraw(lenient.params, args, error)
            raise


def _together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _flag(option: Option) -> Callable[[Command], Command]:
    def read(ctx: click.Context, param: click.Parameter, value: object) -> Any:
        try:
            return option.default if value in (None, ()) else option.read(value)
        except UsageError as error:
            raise UsageError(f"{option.flag} {error}") from None

    return click.option(
        option.flag,
        is_flag=option.is_switch or None,  # False would make the value optional.
        multiple=option.repeatable,
        metavar=option.metavar or None,
        callback=read,
        shell_complete=completer(option),
        help=option.help,
    )


def flags(*wanted: Group | str) -> Callable[[Command], Command]:
    """Give a command whole groups of options, or single ones by name. It gets them already read."""
    names = (names_in(each) if isinstance(each, Group) else [each] for each in wanted)
    return _together(*(_flag(OPTIONS[name]) for group in names for name in group))


target_argument = click.argument("target", shell_complete=complete_target)

json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print JSON on stdout, and nothing else there."
)

output_options = _together(
    click.option(
        "--out",
        metavar="DIR",
        shell_complete=complete_path,
        help="Where the result goes.  [default: reports/NAME]",
    ),
    click.option("--no-report", is_flag=True, help="Skip the HTML page and the plots."),
    json_option,
)
