"""What the shell offers when Tab is pressed."""

from collections.abc import Callable, Iterable
from typing import Any

import click
from click.shell_completion import BashComplete, CompletionItem

from ulpcheck.options import Option


class Bash(BashComplete):
    """Bash cuts libm:sinf into three words, and replaces only what follows the colon."""

    def get_completion_args(self) -> tuple[list[str], str]:
        pieces, last = super().get_completion_args()
        words: list[str] = []
        for before, piece in zip(["", *pieces], [*pieces, last], strict=True):
            if words and ":" in (before, piece):
                words[-1] += piece
            else:
                words.append(piece)
        self._kept = words[-1].rfind(":") + 1 if words[-1] != last else 0
        return words[:-1], words[-1]

    def format_completion(self, item: CompletionItem) -> str:
        return f"{item.type},{item.value[self._kept :]}"


def complete_target(ctx: click.Context, param: click.Parameter, typed: str) -> list[CompletionItem]:
    """The routines that have names; failing those, the shell's own file names."""
    from ulpcheck.targets.catalogue import target_names

    names = [name for name in target_names() if name.startswith(typed)]
    return list(map(CompletionItem, names)) or complete_path(ctx, param, typed)


def complete_path(ctx: click.Context, param: click.Parameter, typed: str) -> list[CompletionItem]:
    return [CompletionItem(typed, type="file")]


def complete_function(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    from ulpcheck.functions import all_functions

    return sorted(name for name in all_functions() if name.startswith(typed))


def _names(option: Option) -> Iterable[str]:
    if option.name == "format":
        from ulpcheck.formats import FORMATS

        return FORMATS
    if option.name == "profile":
        from ulpcheck.gate.profiles import profile_names

        return profile_names()
    return option.choices


def completer(option: Option) -> Callable[[click.Context, click.Parameter, str], list[Any]]:
    if option.name == "function":
        return complete_function
    if option.metavar.startswith(("FILE", "DIR")):
        return complete_path
    return lambda ctx, param, typed: [name for name in _names(option) if name.startswith(typed)]
