"""`exec:COMMAND`: any program that reads inputs on stdin and writes results on stdout."""

import shutil
from functools import partial
from pathlib import Path

from ulpcheck.errors import CannotStart, UsageError
from ulpcheck.identity import Loaded, file_hash
from ulpcheck.language.compilers import split_words
from ulpcheck.storage import fingerprint
from ulpcheck.targets.filters import Command, Filter
from ulpcheck.targets.model import BlockMap, Request, Target
from ulpcheck.targets.naming import Implied, settle
from ulpcheck.targets.offering import Offer
from ulpcheck.targets.predicates import read_as_c


def resolve(request: Request) -> Target:
    words = command_words("exec:", request.target.partition(":")[2])
    function, signature = settle(request, Implied())
    return Target(
        name=request.target,
        function=function,
        signature=signature,
        backend="exec",
        load=partial(_load, Command(words, request.hang_seconds), function),
        identity=command_identity(words),
        rounds_as_asked=True,
        is_program=True,
    )


def offers(request: Request) -> list[Offer]:
    """A program is one routine, and only the flags can say which."""
    if request.function is None or request.format is None:
        raise UsageError(f"{request.target[:-1]} is one routine; give one --function and --format")
    return [Offer(request.target.removesuffix(":"), request.function, (request.format,))]


def command_words(setting: str, text: str) -> tuple[str, ...]:
    """A command, split as a shell would. It is never given to one."""
    if not (words := split_words(setting, text)):
        raise UsageError(f"{setting} needs a command, such as ./filter or 'node filter.js'")
    program = words[0]
    if shutil.which(program):
        return tuple(words)
    if Path(program).is_file():
        advice = f"make it executable, and name it as ./{program.removeprefix('./')}"
        raise CannotStart(f"{program} cannot be run; {advice}, or put its interpreter before it")
    package = "qemu-user" if program.startswith("qemu-") else "it"
    raise CannotStart(f"there is no program {program!r}; install {package}, or give its path")


def command_identity(words: tuple[str, ...]) -> str:
    """A hash of a command, of its program, and of the files that it names."""
    named = Loaded()
    named.add_named([word.rpartition("=")[2] for word in words[1:]], Path.cwd())
    program = Path(shutil.which(words[0]) or words[0])
    return fingerprint(*words, file_hash(program), named.fingerprint())


def _load(command: Command, function: str) -> BlockMap:
    return read_as_c(function, Filter(command))
