"""Machine code for a loop in LLVM's IR. LLVM comes with numba, so it needs no C compiler."""

import ctypes
import subprocess
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite

from ulpcheck.language.c_build import STRICT_FLAGS, processor
from ulpcheck.language.compilers import find_compiler
from ulpcheck.storage import cached_file, fingerprint


def compile_loop(source: str, wide: bool = False) -> int:
    """The address of the loop in this IR. `wide` lets it use every vector register."""
    return int(_engine(source, wide).get_function_address("loop"))


@cache
def cached_loop(source: str, wide: bool = False) -> int:
    """The same, for IR that holds no address of this process.

    Starting LLVM takes a tenth of a small run. So where there is a linker, the code is kept as a
    shared library.
    """
    if compiler := find_compiler():
        compiler = [*compiler, *STRICT_FLAGS]
        key = fingerprint(source, str(wide), llvmlite.__version__, processor(), *compiler)
        with suppress(OSError, subprocess.CalledProcessError):
            path = cached_file("loops", f"{key}.so", lambda: _linked(source, wide, compiler))
            return ctypes.cast(ctypes.CDLL(str(path)).loop, ctypes.c_void_p).value or 0
    return compile_loop(source, wide)


def _linked(source: str, wide: bool, compiler: list[str]) -> bytes:
    import llvmlite.binding as llvm

    code = _machine(wide, reloc="pic", codemodel="small").emit_object(llvm.parse_assembly(source))
    with tempfile.TemporaryDirectory() as folder:
        unlinked, library = Path(folder, "loop.o"), Path(folder, "loop.so")
        unlinked.write_bytes(code)
        command = [*compiler, "-shared", str(unlinked), "-o", str(library)]
        subprocess.run(command, check=True, capture_output=True)
        return library.read_bytes()


@cache
def _engine(source: str, wide: bool) -> Any:
    """The engine owns the loop's code, which this cache keeps alive."""
    import llvmlite.binding as llvm

    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(source), _machine(wide, jit=True))
    engine.finalize_object()
    return engine


def _machine(wide: bool, **options: Any) -> Any:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.initialize_native_asmparser()
    # Wide vectors travel in registers only if the instruction set that has them is enabled.
    features = llvm.get_host_cpu_features().flatten() if wide else ""
    host = llvm.Target.from_triple(llvm.get_process_triple())
    return host.create_target_machine(features=features, **options)
