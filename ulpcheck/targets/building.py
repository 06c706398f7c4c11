"""Running a C or C++ compiler on a user's files, with the user's flags."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ulpcheck.errors import RunError, UsageError
from ulpcheck.language.compilers import require_compiler, split_words
from ulpcheck.targets.model import Request

_BASE_FLAGS = ("-O2", "-fPIC")
# The source's own expf must win over the C library's. On macOS it does so unasked.
SHARED = ("-shared",) if sys.platform == "darwin" else ("-shared", "-Wl,-Bsymbolic")
_CPLUSPLUS_SUFFIXES = (".C", ".cc", ".cpp", ".cxx", ".c++", ".hh", ".hpp")
# Macros of the instruction sets that a compiler uses wherever its flags allow them.
_INSTRUCTION_SET_MACRO = re.compile(
    r"#define __(?:(S?SSE[2-4]\w*?|AVX\w*|FMA4?|XOP|F16C)__|ARM_(?:FEATURE_)?(NEON|SVE2?)) "
)


def is_cplusplus(path: str) -> bool:
    suffix = Path(path).suffix
    return suffix in _CPLUSPLUS_SUFFIXES or suffix.lower() in _CPLUSPLUS_SUFFIXES


def as_operand(path: str) -> str:
    """A file for a command line, where a leading "-" or "@" would be read as an option."""
    if not Path(path).is_file():
        raise UsageError(f"there is no file {path}; check the path")
    return path if path.startswith("/") else f"./{path}"


def compile_error(path: str, message: str) -> RunError:
    shown = re.sub(r"In file included from <command.*\n", "", message).replace("././", "")
    return RunError(f"{path.removeprefix('./')} did not compile:\n{shown.rstrip()}")


@dataclass(frozen=True)
class Build:
    compiler: tuple[str, ...]
    cflags: tuple[str, ...]
    main: str | None  # The source that the text given to `link` follows, in the same unit.
    others: tuple[str, ...]

    @classmethod
    def plan(cls, request: Request, main: str | None, *libraries: str) -> "Build":
        main = main and as_operand(main)
        others = map(as_operand, (*libraries, *request.source))
        distinct = dict.fromkeys(
            name for name in others if not (main and Path(name).samefile(main))
        )
        compiler = require_compiler("c++" if main and is_cplusplus(main) else "c", request.cc)
        # No warning is ever shown, but one is read: that a vector is passed in memory.
        cflags = [flag for flag in split_words("--cflags", request.cflags) if flag != "-w"]
        # Without this the compiler folds constants, and expands rint, for rounding to nearest.
        rounding = ["-frounding-math"] * (request.rounding != "nearest")
        return cls(tuple(compiler), (*rounding, *cflags), main, tuple(distinct))

    @property
    def cplusplus(self) -> bool:
        return self.main is not None and is_cplusplus(self.main)

    @property
    def _language(self) -> tuple[str, str]:
        return ("-x", "c++" if self.cplusplus else "c")

    def run(self, *arguments: str) -> "subprocess.CompletedProcess[str]":
        command = [*self.compiler, *_BASE_FLAGS, *arguments]
        return subprocess.run(command, input="", capture_output=True, errors="replace", check=False)

    @cached_property
    def macros(self) -> str:
        return self.run(*self.cflags, "-dM", "-E", *self._language, "-").stdout

    @property
    def instruction_sets(self) -> list[str]:
        """Those that the compiler may use, beyond the processor's plainest."""
        return sorted("".join(name).lower() for name in _INSTRUCTION_SET_MACRO.findall(self.macros))

    def versions(self) -> dict[str, str]:
        """What a result records of the build."""
        processor = self.run("-dumpmachine").stdout.partition("-")[0]
        return {
            "compiler": self.run("--version").stdout.partition("\n")[0],
            "instruction set": " ".join([processor, *self.instruction_sets]),
        }

    def link(self, text: str, *flags: str, extra: Sequence[str] = ()) -> tuple[bytes | None, str]:
        """The main file followed by `text`, linked with the others; and the compiler's message.

        Each text in `extra` is C that is compiled on its own.
        """
        with tempfile.TemporaryDirectory() as folder:
            header, output = Path(folder, "ulpcheck_entry.h"), Path(folder, "target")
            header.write_text(text, encoding="utf-8")
            # Under -g the folder's random name would make every build differ.
            cflags = (*self.cflags, f"-fdebug-prefix-map={folder}=.")
            names = [f"{folder}/ulpcheck_{n}.c" for n in range(len(extra))]
            for name, source in zip(names, extra, strict=True):
                Path(name).write_text(source, encoding="utf-8")
            # The user's flags may make any warning an error, which is not meant for our code.
            ours = [(name, (*cflags, "-w")) for name in names]
            parts = [
                self._linkable(name, own_flags, f"{folder}/{n}.o")
                for n, (name, own_flags) in enumerate(ours + [(o, cflags) for o in self.others])
            ]
            # -x would reach the files after it; Clang objects to undoing it when there are none.
            if parts or any(map(os.path.isfile, self.cflags)):
                parts = ["-x", "none", *parts]
            included = [w for name in (self.main, str(header)) if name for w in ("-include", name)]
            built = self.run(
                *(*included, *self._language, "-", *parts, *cflags, *flags),
                *("-lstdc++",) * self._needs_cplusplus_runtime(),
                *("-lm", "-o", str(output)),
            )
            return (None if built.returncode else output.read_bytes()), built.stderr

    def _needs_cplusplus_runtime(self) -> bool:
        built = (Path(name).read_bytes() for name in self.others if name.endswith((".a", ".o")))
        calls_it = any(re.search(rb"\0(_ZNK?St|_Znwm|__cxa_guard|__gxx_)", each) for each in built)
        return self.cplusplus or any(map(is_cplusplus, self.others)) or calls_it

    def _linkable(self, name: str, cflags: Sequence[str], output: str) -> str:
        """An object or library as it is. Source is compiled alone, as -include would reach it."""
        suffix = Path(name).suffix
        if suffix not in (".c", ".s", ".S") and not is_cplusplus(name):
            return str(Path(name).absolute())
        language = ("-x", "c") if suffix == ".c" else ()
        built = self.run("-c", *language, name, *cflags, "-o", output)
        if built.returncode:
            raise compile_error(name, built.stderr)
        return output
