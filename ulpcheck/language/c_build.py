"""Compiles C text into a cached shared library."""

import os
import platform
import subprocess
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from ulpcheck.errors import RunError, UsageError
from ulpcheck.language.compilers import find_compiler
from ulpcheck.storage import cached_file, fingerprint

MARCH_VARIABLE = "ULPCHECK_MARCH"

# CC may hold flags that are meant for the user's source. These undo any that change arithmetic, or
# that link code which turns on flush-to-zero. A later -O undoes -Ofast.
STRICT_FLAGS = ("-O3", "-fno-fast-math", "-fno-unsafe-math-optimizations", "-fno-finite-math-only")
FLAGS = (
    *STRICT_FLAGS,
    *("-fPIC", "-shared", "-fwrapv", "-fno-semantic-interposition"),
    *("-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"),
    # The compiler's own exp need not round as the library's does.
    *("-fno-builtin-exp", "-fno-builtin-log", "-fno-builtin-pow"),
)
GCC_FLAGS = (
    # These passes turn selections back into branches, and such loops then do not vectorise.
    *("-fno-thread-jumps", "-fno-tree-pre"),
    "-fno-tree-loop-distribution",  # It may split a loop, and work out its values in each part.
    "--param=vect-epilogues-nomask=0",  # A second copy of each loop doubles the time to compile.
)
# One pass of a judging loop is a chain of dependent steps, too long for the processor to overlap
# with the next. These make GCC weave four passes together, for twice the time to compile.
GCC_INTERLEAVING = (
    *("-funroll-loops", "--param=max-unroll-times=4", "-fschedule-insns", "-fsched-pressure"),
    *("--param=max-unrolled-insns=2000", "--param=max-average-unrolled-insns=2000"),
)


def compiler_flags(rounding: bool = False) -> list[str]:
    march = os.environ.get(MARCH_VARIABLE) or "native"
    if platform.machine().lower() in ("x86_64", "amd64"):
        machine = [f"-march={march}", "-mprefer-vector-width=512"]
    else:
        machine = [f"-mcpu={march}"]
    return [*FLAGS, *machine, *["-frounding-math"] * rounding]


@cache
def processor() -> str:
    """Tells apart the machines that may share a cache folder but not machine code."""
    try:
        first = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
    except OSError:
        return f"{platform.node()} {platform.machine()}"
    wanted = ("model", "flags", "Features", "CPU part", "isa", "cpu\t")
    return "\n".join([platform.machine(), *(s for s in first.splitlines() if s.startswith(wanted))])


def _is_gcc(compiler: list[str]) -> bool:
    version = subprocess.run([*compiler, "--version"], capture_output=True)
    return b"Free Software Foundation" in version.stdout


def build_library(
    source: str, rounding: bool = False, flags: Sequence[str] = (), interleave: bool = False
) -> Path:
    compiler = find_compiler()
    if compiler is None:
        named = os.environ.get("CC", "").strip()
        step = f"CC={named} names none, so correct it" if named else "set CC"
        raise UsageError(f"the c backend needs a C compiler; {step}, or use --backend numba")
    command = [*compiler, *compiler_flags(rounding), *flags]
    gcc_flags = GCC_FLAGS + GCC_INTERLEAVING * interleave

    def build() -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            library = Path(folder, "kernel.so")
            whole = [
                *command,
                *gcc_flags * _is_gcc(compiler),
                "-x",
                "c",
                "-",
                "-o",
                str(library),
                "-lm",
            ]
            done = subprocess.run(
                whole, input=source, capture_output=True, encoding="utf-8", errors="replace"
            )
            if done.returncode != 0 or not library.exists():
                raise RunError(
                    f"{compiler[0]} could not compile a kernel; try --backend numba. "
                    f"It said:\n{done.stderr.strip()[:2000]}"
                )
            return library.read_bytes()

    program = Path(compiler[0]).stat()
    edition = f"{program.st_size} {program.st_mtime_ns}"
    key = fingerprint(source, *command, *gcc_flags, edition, processor())
    return cached_file("c", f"{key}.so", build)
