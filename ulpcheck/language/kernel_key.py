"""A key for a kernel that is far cheaper than translating it, and changes when the text would.

It covers ulpcheck's source, and every value that the kernel's functions can reach by name. Only
kernels made wholly of ulpcheck's own code and plain data have one.
"""

import dataclasses
import sys
import time
from collections.abc import Iterator, Mapping
from enum import Enum
from fractions import Fraction
from functools import cache, partial
from pathlib import Path
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, GenericAlias, ModuleType
from typing import Any, TypeVar

import numpy as np

from ulpcheck.language.definitions import Definition
from ulpcheck.language.primitives import Primitive
from ulpcheck.storage import fingerprint

_PACKAGE = Path(__file__).parents[1]
_IMPORTED_AT = time.time()
_PLAIN = (type(None), bool, int, str, bytes, range, Fraction, Enum, TypeVar, GenericAlias, np.dtype)
_FIXED_PACKAGES = ("ulpcheck", "builtins", "math", "numpy", "fractions", "typing", "_operator")


class _Unknown(Exception):
    """A value that the key cannot vouch for."""


def key_of(*values: object) -> str | None:
    try:
        return fingerprint(source_hash(), "\0".join(_Walk().words(values)))
    except _Unknown:
        return None


@cache
def source_hash() -> str:
    files = sorted(_PACKAGE.rglob("*.py"))
    if not files or max(file.stat().st_mtime for file in files) > _IMPORTED_AT:
        raise _Unknown  # The code that is running is not the code on disk.
    return fingerprint(sys.version, np.__version__, *(file.read_bytes() for file in files))


class _Walk:
    def __init__(self) -> None:
        self._seen: dict[int, tuple[int, object]] = {}  # Keeping each value keeps its id apart.

    def words(self, value: Any, names: tuple[str, ...] = ()) -> Iterator[str]:
        """`names` are those that the enclosing function uses, and may look up in a module."""
        yield type(value).__qualname__
        if isinstance(value, float | np.generic | np.ndarray):
            array = np.asarray(value)
            if array.dtype.hasobject:
                raise _Unknown
            yield f"{array.dtype} {array.shape} {fingerprint(array.tobytes())}"
        elif isinstance(value, _PLAIN):
            yield hex(value) if type(value) is int else repr(value)
        elif isinstance(value, tuple | list | Mapping | frozenset | set):
            items = [*value.items()] if isinstance(value, Mapping) else [*value]
            yield str(len(items))
            for item in sorted(items, key=repr) if isinstance(value, frozenset | set) else items:
                yield from self.words(item, names)
        elif isinstance(value, ModuleType):
            yield _fixed(value.__name__)
            if value.__name__.startswith("ulpcheck"):
                yield from self.words([vars(value)[name] for name in names if name in vars(value)])
        elif isinstance(value, type | BuiltinFunctionType | np.ufunc):
            yield _fixed(f"{getattr(value, '__module__', 'numpy')}.{value.__name__}")
        elif id(value) in self._seen:
            yield f"#{self._seen[id(value)][0]}"
        else:
            self._seen[id(value)] = len(self._seen), value
            yield from self._parts(value)

    def _parts(self, value: Any) -> Iterator[str]:
        if isinstance(value, Primitive):
            yield value.name
        elif isinstance(value, Definition):
            yield from self.words((value.name, getattr(value, "lanes", 1)))
            yield from self._function(value.python, is_translated=True)
            if "<locals>" in value.python.__qualname__:  # Its maker may have set these.
                yield from self.words(value.parameters)
        elif isinstance(value, FunctionType):
            yield from self._function(value, is_translated=False)
        elif isinstance(value, partial):
            yield from self.words((value.func, value.args, value.keywords))
        elif hasattr(value, "cache_info"):
            yield from self.words(value.__wrapped__)
        elif dataclasses.is_dataclass(value):
            fields = [getattr(value, field.name) for field in dataclasses.fields(value)]
            yield from self.words((type(value), fields))
        else:
            raise _Unknown

    def _function(self, function: Any, is_translated: bool) -> Iterator[str]:
        code = function.__code__
        yield _fixed(f"{function.__globals__.get('__name__')}.{code.co_qualname}")
        if code.co_filename.startswith("<"):  # Made from text, which the source hash has not seen.
            raise _Unknown
        yield str(code.co_firstlineno)
        cells = [c.cell_contents if c != CellType() else None for c in function.__closure__ or ()]
        names = tuple(dict.fromkeys(_names_in(code))) if is_translated else ()
        used = {name: function.__globals__[name] for name in names if name in function.__globals__}
        yield from self.words((cells, function.__defaults__, function.__kwdefaults__, used), names)
        if is_translated and "<locals>" in code.co_qualname:
            yield repr(function.__annotations__)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _fixed(name: str) -> str:
    """The name of something whose meaning the source hash settles."""
    if name.partition(".")[0] not in _FIXED_PACKAGES:
        raise _Unknown
    return name
