"""Imported by the parent of many targets' workers, so that none of them has to import the rest."""

import importlib
import pkgutil
from pathlib import Path

# These need packages that few runs use.
_LEFT_OUT = ("numba", "gpu")

for layer in ("functions", "language", "screen", "judge", "routines", "inputs", "targets", "run"):
    folder, prefix = str(Path(__file__).parents[1] / layer), f"ulpcheck.{layer}."
    for module in pkgutil.walk_packages([folder], prefix):
        if not any(word in module.name for word in _LEFT_OUT):
            importlib.import_module(module.name)
