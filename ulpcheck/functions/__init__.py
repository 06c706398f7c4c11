"""The functions that routines are held to. Each module's `FUNCTIONS` lists its family."""

import importlib
import pkgutil
from functools import cache

from ulpcheck.errors import unknown_name
from ulpcheck.functions.model import Context, Definition, Function
from ulpcheck.functions.signatures import check_signature, resolve_signature

__all__ = [
    "Context",
    "Definition",
    "Function",
    "all_functions",
    "check_signature",
    "complex_twin",
    "families",
    "find_function",
    "lookup_function",
    "resolve_signature",
]


@cache
def families() -> dict[str, tuple[Function, ...]]:
    """The functions of each module, by the module's name."""
    names = (f"{__name__}.{entry.name}" for entry in pkgutil.iter_modules(__path__))
    return {name: getattr(importlib.import_module(name), "FUNCTIONS", ()) for name in names}


@cache
def all_functions() -> dict[str, Function]:
    """Every built-in function, by name."""
    return {function.name: function for family in families().values() for function in family}


def lookup_function(name: str) -> Function | None:
    """The built-in function with this name or alias, if there is one."""
    functions = all_functions()
    by_alias = (function for function in functions.values() if name in function.aliases)
    return functions.get(name) or next(by_alias, None)


def complex_twin(function: Function) -> Function | None:
    """The built-in function that extends a real one to complex values: csqrt for sqrt."""
    twin = all_functions().get("cabs" if function.name == "fabs" else f"c{function.name}")
    return twin if twin and twin.takes_complex else None


def find_function(name: str) -> Function:
    function = lookup_function(name.strip().lower())
    if function is None:
        hint = "`ulpcheck list functions` shows them all."
        raise unknown_name("function", name, all_functions(), hint)
    return function
