"""Finding a compiler, or another program, and splitting its command into words."""

import os
import shlex
import shutil
from typing import NamedTuple

from ulpcheck.errors import CannotStart, UsageError


class _Language(NamedTuple):
    variable: str
    usual: tuple[str, ...]
    package: str  # What to install.


_LANGUAGES = {
    "c": _Language("CC", ("cc", "gcc", "clang"), "GCC or Clang"),
    "c++": _Language("CXX", ("c++", "g++", "clang++"), "g++ or Clang"),
    "cuda": _Language("CUDACXX", ("nvcc",), "the CUDA toolkit"),
    "rust": _Language("RUSTC", ("rustc",), "Rust"),
}


def split_words(setting: str, text: str | None) -> list[str]:
    """A command or flags, split as a shell would. Errors name the `setting`."""
    try:
        return shlex.split(text or "")
    except ValueError as error:
        raise UsageError(f"{setting} {text!r} cannot be read: {error}; check its quotes") from None


def find_program(setting: str, command: str) -> list[str] | None:
    """A command's words, with the program's path first. A lone path may hold spaces."""
    words = [command] if shutil.which(command) else split_words(setting, command)
    path = shutil.which(words[0]) if words else None
    return [path, *words[1:]] if path else None


def _candidates(language: str, named: str | None) -> tuple[str, tuple[str, ...]]:
    """The setting that chooses the compiler, and the commands to try."""
    variable, usual, _ = _LANGUAGES[language]
    chosen = named or os.environ.get(variable, "").strip()
    return "--cc" if named else variable, (chosen,) if chosen else usual


def find_compiler(language: str = "c", named: str | None = None) -> list[str] | None:
    """The one named; else the one in the language's variable, such as CC; else a usual one."""
    setting, commands = _candidates(language, named)
    return next(filter(None, (find_program(setting, command) for command in commands)), None)


def require_compiler(language: str, named: str | None) -> list[str]:
    """`find_compiler` for a user's source, where `named` is the value of --cc."""
    if compiler := find_compiler(language, named):
        return compiler
    wanted = _candidates(language, named)[1][0]
    cross, dash, _ = wanted.rpartition("-linux-")
    package = f"the cross compiler for {cross}" if dash else _LANGUAGES[language].package
    raise CannotStart(
        f"there is no compiler {wanted!r}; install {package}, or name another with --cc"
    )
