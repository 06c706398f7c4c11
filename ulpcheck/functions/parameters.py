"""A function's parameters, such as softplus's beta, and the text that names it with them.

That text is `softplus(beta=0.5, threshold=20)`. A number in it means exactly what was typed.
"""

import inspect
import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from fractions import Fraction
from functools import cache
from typing import Any, TypeAlias

import mpmath

from ulpcheck.errors import UsageError
from ulpcheck.functions.model import Function, Mpf

Texts: TypeAlias = Mapping[str, str]  # Each parameter's value as it was typed.
Value: TypeAlias = Fraction | float | bool | str | None  # The only floats are infinities.

_LARGEST = 10**300
_CALL = re.compile(r"(.*[\w'])\(([^():]*)\)", re.DOTALL)
_NUMBER = re.compile(
    r"[-+]?((\d{1,99}\.?\d{0,99}|\.\d{1,99})(e[-+]?\d{1,3})?|\d{1,99}/[1-9]\d{0,99})"
)
_WORDS: dict[str, Value] = {
    "true": True,
    "false": False,
    "none": None,
    "inf": math.inf,
    "-inf": -math.inf,
}


def read_pairs(pairs: Iterable[str]) -> dict[str, str]:
    """From K=V for each."""
    texts = {}
    for pair in pairs:
        key, equals, text = map(str.strip, pair.partition("="))
        if not (equals and key.isidentifier()):
            raise UsageError(f"--param {pair!r} is not KEY=VALUE, such as beta=0.5")
        texts[key] = text.strip("'\"")
    return texts


def read_value(key: str, text: str) -> Value:
    if _NUMBER.fullmatch(text.lower()):
        return Fraction(text)
    if text.isidentifier() or text.lower() in _WORDS:
        return _WORDS.get(text.lower(), text)
    raise UsageError(
        f"the parameter {key} cannot be {text!r}; give a decimal, a ratio such as 1/3, or a word"
    )


def split_call(text: str) -> tuple[str, dict[str, str]]:
    """The function's name, and its parameters."""
    call = _CALL.fullmatch(text.strip())
    return (call[1], read_pairs(filter(str.strip, call[2].split(",")))) if call else (text, {})


def join_call(name: str, texts: Texts) -> str:
    return f"{name}({', '.join(f'{key}={texts[key]}' for key in sorted(texts))})" if texts else name


def refuse_unknown(name: str, given: Iterable[str], known: Collection[str]) -> None:
    for key in given:
        if key not in known:
            listed = f"it has {', '.join(known)}" if known else "it has none, so leave --param out"
            raise UsageError(f"{name} has no parameter {key!r}; {listed}")


def with_parameters(function: Function, texts: Texts) -> Function:
    """A built-in function with these in place of its defaults."""
    refuse_unknown(function.name, texts, function.parameters)
    values = {key: read_value(key, text) for key, text in texts.items()}
    for key, value in values.items():
        default = function.parameters[key]
        # A default of None or infinity switches something off, and so may a value.
        is_off = value == default and not isinstance(default, Fraction)
        if not (is_off or (isinstance(value, Fraction) and abs(value) < _LARGEST)):
            raise UsageError(
                f"{function.name} needs a number for {key}, under 1e300 in size, not {texts[key]!r}"
            )
    return function.remake(**{**function.parameters, **values}) if function.remake else function


def parametric(make: Callable[..., Function]) -> Function:
    """The function that `make` gives with its defaults, which can be made again with others."""

    @cache
    def remake(**values: Value) -> Function:
        return replace(make(**values), parameters=values, remake=remake)

    return remake(**{key: p.default for key, p in inspect.signature(make).parameters.items()})


def require(holds: Any, name: str, value: Value, wanted: str) -> None:
    if not holds:
        raise UsageError(f"the parameter {name} must be {wanted}, not {value}")


def whole(name: str, value: Fraction, least: int, most: int) -> int:
    wanted = f"a whole number from {least} to {most}"
    require(value.denominator == 1 and least <= value <= most, name, value, wanted)
    return int(value)


def real(value: Fraction) -> Mpf:
    """At the working precision; on balls, exactly."""
    return mpmath.fdiv(value.numerator, value.denominator)
