"""Screens written in the routine language, for what a table of polynomials cannot cover.

Each module's `FORMULAS` lists its own, and `derived` makes others from a definition's text.
None of them calls the C library.
"""

import importlib
import pkgutil
from functools import cache
from typing import Any

from ulpcheck.functions import Definition
from ulpcheck.screen.formulas.derived import derived_formula
from ulpcheck.screen.formulas.model import Formula, Formulas, Tiers


def find_formula(definition: Definition, wide: bool) -> Formula | None:
    """A result's formula, if it has one. Those for f64 are the `wide` ones."""
    if definition.traced:
        return derived_formula(definition, wide)
    tiers = _made(*definition.key) if definition.key else None
    return tiers[wide] if tiers else None


@cache
def listed_formulas() -> Formulas:
    names = (f"{__name__}.{entry.name}" for entry in pkgutil.iter_modules(__path__))
    tables = (getattr(importlib.import_module(name), "FORMULAS", {}) for name in names)
    return {name: entry for table in tables for name, entry in table.items()}


@cache
def _made(name: str, *variant: Any) -> Tiers | None:
    """Made once, since compiled kernels are cached by their formula."""
    entry = listed_formulas().get(name)
    return entry(*variant) if callable(entry) else entry
