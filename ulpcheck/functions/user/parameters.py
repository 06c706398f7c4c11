"""Giving a user's definition the values of its parameters."""

import inspect
import sys
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import Any

from ulpcheck.functions.parameters import Texts, read_value
from ulpcheck.functions.user import declared_of
from ulpcheck.functions.user.doubles import Typed
from ulpcheck.user_code import signature_of

_BY_NAME = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


def names_of(python: Callable[..., Any]) -> list[str]:
    """Those that a call may set by name."""
    try:
        return [key for key, p in signature_of(python).parameters.items() if p.kind in _BY_NAME]
    except ValueError:
        return []


def _as_typed(key: str, text: str) -> Any:
    """What the same text would be in the definition's own file."""
    value = read_value(key, text)
    if not isinstance(value, Fraction) or abs(value) > sys.float_info.max:
        return value
    return (
        int(value) if text.lstrip("+-").isdigit() else Typed(float(value), value) if value else 0.0
    )


def _bound(python: Callable[..., Any], values: dict[str, Any]) -> Callable[..., Any]:
    """Its arguments fill the places that the values leave."""
    whole = signature_of(python)
    left = whole.replace(parameters=[p for p in whole.parameters.values() if p.name not in values])
    by_place = sum(p.kind is p.POSITIONAL_ONLY for p in left.parameters.values())
    names = list(left.parameters)[by_place:]

    def bound(*args: Any) -> Any:
        return python(*args[:by_place], **dict(zip(names, args[by_place:], strict=False)), **values)

    bound.__doc__ = python.__doc__
    vars(bound)["__signature__"] = left
    return bound


def with_values(python: Callable[..., Any], texts: Texts) -> Callable[..., Any]:
    """A declared `special` that is a function gets those of the values that it names."""
    if not texts:
        return python
    values = {key: _as_typed(key, text) for key, text in texts.items()}
    bound, declared = _bound(python, values), declared_of(python)
    if callable(declared.special):
        named = {key: values[key] for key in names_of(declared.special) if key in values}
        declared = replace(declared, special=_bound(declared.special, named)) if named else declared
    vars(bound)["ulpcheck_declared"] = declared
    return bound
