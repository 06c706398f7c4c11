"""Finding the functions of compiled code and of its source, and what their names say."""

import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from ulpcheck.errors import UsageError
from ulpcheck.functions import lookup_function
from ulpcheck.targets import libm
from ulpcheck.targets.abi import implied_by_symbol, refuse_unsupported
from ulpcheck.targets.naming import Implied
from ulpcheck.targets.offering import Offer
from ulpcheck.user_code import Source

_C_FORMATS = ("f32", "f64")

_NOT_CODE = re.compile(
    r"""//.*|/\*[\s\S]*?\*/|^[ \t]*#(?:.*\\\r?\n)*.*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""",
    re.MULTILINE,
)
_SCOPE = re.compile(r"(?:\bnamespace\b\s*([\w:]*)|\bextern)\s*$")
_CALL = re.compile(r"\b(?!__attribute|__declspec|__launch|decltype\b|alignas\b)(\w+)\s*\((?!\()")


def of_symbols(
    prefix: str, symbols: Collection[str], is_typed: Callable[[str], bool] = lambda symbol: True
) -> Iterator[Offer]:
    """From the names of C functions. `is_typed` says if one's prototype will be checked."""
    standard = set(libm.names())
    for symbol in symbols:
        target, name = prefix + symbol, symbol.rpartition("::")[2]
        try:
            refuse_unsupported(name)
            implied = implied_by_symbol(symbol)
        except UsageError as error:
            yield Offer(target, reason=str(error).removeprefix(name).partition(";")[0].strip())
            continue
        # A name with no suffix means f64 only in <math.h>: the C library's div takes integers.
        if lookup_function(name) and implied.format in (None, "f64"):
            if is_typed(symbol):
                yield Offer.of(target, Implied(implied.function), _C_FORMATS)
                continue
            is_double = name in standard or f"{name}f" in symbols
            implied = Implied(implied.function, "f64" if is_double else None)
        yield Offer.of(target, implied)


def of_source_file(prefix: str) -> Iterator[Offer]:
    """From the text of `FILE:` as it stands, with no preprocessor."""
    text = Source.read(Path(prefix.removesuffix(":"))).text.decode(errors="replace")
    return of_symbols(prefix, defined_functions(text))


def defined_functions(text: str) -> list[str]:
    """The functions that C, C++ or a language like them defines, each with its namespaces."""
    names: list[str] = []
    scopes: list[str | None] = []  # None for any braces but those of a namespace or of `extern`.
    pieces = re.split(r"([{};])", _NOT_CODE.sub(" ", text))
    for heading, mark in zip(pieces[::2], pieces[1::2], strict=False):
        if mark == "}":
            scopes = scopes[:-1]
        elif mark == "{" and None in scopes:
            scopes.append(None)
        elif mark == "{":
            scope = _SCOPE.search(heading)
            if not scope and (call := _CALL.search(re.sub(r"\(\(.*?\)\)+", "", heading))):
                names.append("::".join([*filter(None, scopes), call[1]]))
            scopes.append((scope[1] or "") if scope else None)
    return list(dict.fromkeys(names))


def own_text(preprocessed: str) -> str:
    """A preprocessor's output, without what came from the system's headers."""
    _, *parts = re.split(r'^# \d+ ".*"((?: \d)*)$', preprocessed, flags=re.MULTILINE)
    return "".join(
        text for flags, text in zip(parts[::2], parts[1::2], strict=True) if "3" not in flags
    )
