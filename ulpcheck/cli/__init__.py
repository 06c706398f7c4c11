"""The command line. Each command is a module, which imports the rest only when it runs."""

import atexit
import gc
import importlib
import logging
import os
import shlex
import sys
import traceback
from difflib import get_close_matches
from typing import Any

import click
from click.shell_completion import add_completion_class

from ulpcheck.cli.completion import Bash
from ulpcheck.cli.messages import say
from ulpcheck.errors import EXIT_BROKEN, EXIT_INTERRUPTED, EXIT_USAGE, UlpcheckError, unknown_name
from ulpcheck.version import VERSION

COMMANDS = (
    "run",
    "survey",
    "explain",
    "list",
    "inputs",
    "gate",
    "report",
    "compare",
    "merge",
    "emit",
)
_EXIT_PIPE_CLOSED = 141  # As the shell reports SIGPIPE.

add_completion_class(Bash)


def _fail(message: str, code: int) -> click.exceptions.Exit:
    say(f"ulpcheck: {message}")
    return click.exceptions.Exit(code)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*COMMANDS]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name = args[0]
        if name not in COMMANDS and not name.startswith("-") and not ctx.resilient_parsing:
            advice = f"To measure a routine: ulpcheck run {shlex.quote(name)}"
            if get_close_matches(name.lower(), COMMANDS) or name == "help":
                advice = "`ulpcheck --help` shows them all."
            raise unknown_name("command", name, COMMANDS, advice)
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        # Starting BLAS's threads would cost more CPU than a small run does.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        # Imports make many objects and little garbage, and none needs collecting at the exit.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
        # Without a home folder matplotlib works as well, but warns at length.
        logging.getLogger("matplotlib").setLevel(logging.ERROR)
        try:
            return super().invoke(ctx)
        except UlpcheckError as error:
            raise _fail(str(error), error.exit_code) from None
        except KeyboardInterrupt:
            raise _fail("interrupted", EXIT_INTERRUPTED) from None
        except BrokenPipeError:  # Click would exit 1, which reads as a missed gate.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise click.exceptions.Exit(_EXIT_PIPE_CLOSED) from None
        except (click.ClickException, click.exceptions.Exit, click.Abort):
            raise
        except OSError as error:
            named = isinstance(error, FileNotFoundError | PermissionError | NotADirectoryError)
            raise _fail(str(error), EXIT_USAGE if named else EXIT_BROKEN) from None
        except Exception as error:  # Python's own exit code, 1, would read as a missed gate.
            if os.environ.get("ULPCHECK_DEBUG"):
                traceback.print_exc()
            advice = "Please report it; ULPCHECK_DEBUG=1 shows where it arose."
            raise _fail(f"internal error: {error!r}. {advice}", EXIT_BROKEN) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, prog_name="ulpcheck")
def main() -> None:
    """Tells you exactly how wrong a math routine is.

    \b
    Examples:
      ulpcheck run sinf --exhaustive
      ulpcheck run libm:expf --exhaustive --max-ulp 0.502
      ulpcheck run fast.c:my_expf --function exp --format f32
      ulpcheck survey libm numpy --format f32 --function exp
      ulpcheck explain expm1f 1e-8
      ulpcheck list

    \b
    Exit codes: 0 passed, 1 missed a gate, 2 bad usage or input,
    3 the routine or the run broke, 130 interrupted.
    """
