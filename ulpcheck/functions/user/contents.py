"""What a user's modules hold as they run, which their text does not show.

A cached screen is named by it, since a constant may come from the environment.
"""

import os
import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from functools import partial
from types import CellType, FunctionType, ModuleType
from typing import Any

import mpmath
import numpy as np

from ulpcheck.storage import fingerprint

_DEPTH = 8


def contents_of(modules: Iterable[ModuleType]) -> str:
    """A hash of the numbers and words that these modules reach."""
    modules = list(modules)
    own, seen = {module.__name__ for module in modules}, {}

    def shown(value: Any, depth: int) -> Any:
        if isinstance(value, mpmath.mpf | mpmath.mpc):
            return [hex(field) for part in (value.real, value.imag) for field in part._mpf_]
        if isinstance(value, int | Fraction):
            return hex(value.numerator), hex(value.denominator)
        if isinstance(value, float | complex | Decimal | str | bytes | np.generic):
            return repr(value), shown(getattr(value, "exact", None), depth)
        if not depth or id(value) in seen:
            return type(value).__name__
        seen[id(value)] = value  # It is kept, so that no other takes its id.
        return [type(value).__name__, *(shown(part, depth - 1) for part in _parts(value, own))]

    return fingerprint(repr([shown(vars(module), _DEPTH) for module in modules]))


def _parts(value: Any, own: set[str]) -> Iterable[Any]:
    if isinstance(value, Mapping) and value is not os.environ:
        pairs = (pair for pair in value.items() if not str(pair[0]).startswith("__"))
        return [part for pair in pairs for part in pair]
    if isinstance(value, list | tuple):
        return value
    if isinstance(value, set | frozenset):
        return sorted(repr(part) for part in value if isinstance(part, int | float | str))
    if isinstance(value, np.ndarray):
        return value.flat if value.dtype == object else (value.shape, value.tobytes())
    if isinstance(value, mpmath.matrix):
        return list(value)
    if isinstance(value, partial):
        return value.func, value.args, value.keywords
    if getattr(value, "__module__", None) not in (*own, "types", "argparse"):
        return ()
    if isinstance(value, FunctionType):
        cells = [cell.cell_contents for cell in value.__closure__ or () if cell != CellType()]
        return value.__defaults__, value.__kwdefaults__, vars(value), *cells
    if hasattr(value, "cache_info"):
        return value.cache_info().currsize, value.__wrapped__
    return (getattr(value, "__dict__", None),)


def named_variables(texts: Iterable[bytes]) -> list[tuple[bytes, bytes]]:
    """The environment's variables whose names the texts quote, and so may read at any time."""
    words = {word for text in texts for word in re.findall(rb"""["'](\w+)(?=["'])""", text)}
    return sorted((name, os.environb[name]) for name in words & os.environb.keys())
