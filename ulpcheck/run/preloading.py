"""What is done once before workers are forked, so that none of them has to do it."""

import importlib
import pkgutil
from functools import cache

from ulpcheck.functions import all_functions
from ulpcheck.identity import Loaded
from ulpcheck.language.kernel_key import key_of
from ulpcheck.screen.formulas import listed_formulas
from ulpcheck.screen.sources import source_hash
from ulpcheck.targets import Request, preload

_LEFT_OUT = ("numba", "gpu")  # These need packages that few runs use.


def for_one_target(request: Request) -> None:
    """Only what a run needs in more than one of its processes."""
    all_functions()
    listed_formulas()
    preload(request)
    key_of()  # It keeps its hash of ulpcheck's source.


@cache
def for_many_targets() -> None:
    _import_all("functions", "language", "balls", "screen", "judge", "routines")
    _import_all("inputs", "targets", "run")
    # NumPy imports its masked arrays at the first call of `unique` or `median`.
    for name in ("llvmlite.binding", "elftools.elf.elffile", "numpy.ma", "numpy.ctypeslib"):
        importlib.import_module(name)
    # These keep what they read of the installed packages, and of ulpcheck's source.
    loaded = Loaded()
    loaded.add_packages(["numpy"])
    loaded.fingerprint()
    key_of()
    source_hash(all_functions()["exp"])


def _import_all(*packages: str) -> None:
    for name in (f"ulpcheck.{package}" for package in packages):
        for module in pkgutil.walk_packages(importlib.import_module(name).__path__, f"{name}."):
            if not any(word in module.name for word in _LEFT_OUT):
                importlib.import_module(module.name)
