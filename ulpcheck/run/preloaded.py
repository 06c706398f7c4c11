"""Imported by the parent of many targets' workers. It does once what each of them would do."""

import importlib
import pkgutil
from pathlib import Path

from ulpcheck.functions import all_functions
from ulpcheck.identity import Loaded
from ulpcheck.language.kernel_key import key_of
from ulpcheck.screen.sources import source_hash

_LAYERS = ("functions", "language", "screen", "judge", "routines", "inputs", "targets", "run")
_LEFT_OUT = ("numba", "gpu")  # These need packages that few runs use.

for layer in _LAYERS:
    folder = str(Path(__file__).parents[1] / layer)
    for module in pkgutil.walk_packages([folder], f"ulpcheck.{layer}."):
        if not any(word in module.name for word in _LEFT_OUT):
            importlib.import_module(module.name)
for name in ("llvmlite.binding", "elftools.elf.elffile"):
    importlib.import_module(name)
# These keep what they read of ulpcheck's source, and of the installed packages.
Loaded().fingerprint()
key_of()
source_hash(all_functions()["exp"])
