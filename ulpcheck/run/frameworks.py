"""What large libraries, such as PyTorch and JAX, mean for the way a target's workers start."""

import ast
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ulpcheck.language import default_backend
from ulpcheck.options import Flags

# Packages that are slow to import and safe to fork afterwards, with the module that users need.
_FRAMEWORKS = {"torch": "torch", "jax": "jax", "scipy": "scipy.special", "numba": "numba"}


def framework_of(flags: Flags) -> str:
    """The module that a target's workers can inherit, since it would import that first anyway."""
    place, folder = flags.target.removeprefix("py:").rpartition(":")[0], Path.cwd()
    packages = [place.partition(".")[0]]
    with suppress(OSError, SyntaxError, ValueError):  # Resolving the target reports these.
        file = Path(place if place.endswith(".py") else f"{place.replace('.', '/')}.py")
        if place and file.is_file():
            packages = [*_opening_imports(file.read_bytes())]
            folder = file.parent if place.endswith(".py") else folder
        for package in packages:
            # The user's own code may set a variable that the framework reads as it is imported.
            if (folder / package).is_dir() or (folder / f"{package}.py").is_file():
                break
            if package in _FRAMEWORKS:
                return _FRAMEWORKS[package]
    return "numba" if "numba" in (flags.backend, default_backend()) else ""


def _opening_imports(text: bytes) -> Iterator[str]:
    """The packages that a file imports before it does anything else."""
    for node in ast.parse(text).body:
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]
        elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            return


def may_use_gpu(flags: Flags) -> bool:
    named = re.match(r"cuda:|cupy|.*\.cuh?:", flags.target, re.IGNORECASE)
    asked = flags.backend == "cuda" or flags.array == "cupy" or flags.device not in (None, "cpu")
    return bool(named or asked)


def cannot_fork(routine: object, flags: Flags) -> bool:
    """Whether this process has started a runtime that the routine may need, and a fork loses."""
    bridge = sys.modules.get("jax._src.xla_bridge")
    homes = (getattr(routine, "__module__", ""), type(routine).__module__, flags.array)
    if any(re.match(r"jax(lib)?\b", str(home)) for home in homes):
        return bool(getattr(bridge, "backends_are_initialized", bool)())
    files = (os.path.realpath(file) for file in Path("/proc/self/fd").glob("*"))
    return any(file.startswith("/dev/nvidia") for file in files)


@contextmanager
def restoring_settings() -> Iterator[None]:
    """Loading a target holds libraries to one thread, which is not for a caller to keep."""
    variables, torch = dict(os.environ), sys.modules.get("torch")
    threads = torch and torch.get_num_threads()
    try:
        yield
    finally:
        for name in os.environ.keys() - variables.keys():
            del os.environ[name]
        os.environ.update(variables)
        if torch:
            torch.set_num_threads(threads)
