"""A key for a kernel that is far cheaper than translating it, and changes when the text would.

It covers ulpcheck's source, and every value that the kernel's functions can reach by name. Only
kernels made wholly of ulpcheck's own code and plain data have one.
"""

import dataclasses
import linecache
import os
import sys
import time
from collections.abc import Iterator, Mapping
from enum import Enum
from fractions import Fraction
from functools import cache, partial
from pathlib import Path
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, GenericAlias, ModuleType
from typing import Any, TypeVar

import msgspec
import numpy as np

from ulpcheck.language.primitives import Primitive
from ulpcheck.language.subroutines import Subroutine
from ulpcheck.storage import fingerprint

_PACKAGE = Path(__file__).parents[1]
_IMPORTED_AT = time.time()
_PLAIN = (type(None), bool, int, str, bytes, range, Fraction, Enum, TypeVar, GenericAlias, np.dtype)
_FIXED_PACKAGES = ("ulpcheck", "builtins", "math", "numpy", "fractions", "typing", "_operator")


class _Unknown(Exception):
    """A value that the key cannot vouch for."""


def key_of(*values: object) -> str | None:
    try:
        walk = _Walk()
        walk.add(values)
        return fingerprint(source_hash(), "\0".join(walk.words))
    except _Unknown:
        return None


@cache
def source_hash() -> str:
    """Every run reads all these files, and with pathlib that takes three times as long."""
    paths = (f"{folder}/{name}" for folder, _, names in os.walk(_PACKAGE) for name in names)
    texts = []
    for path in sorted(path for path in paths if path.endswith(".py")):
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            texts.append(file.read())
            if os.fstat(file.fileno()).st_mtime > _IMPORTED_AT:
                raise _Unknown  # The code that is running is not the code on disk.
    if not texts:
        raise _Unknown
    return fingerprint(sys.version, np.__version__, *texts)


class _Walk:
    def __init__(self) -> None:
        self.words: list[str] = []
        self._seen: dict[int, tuple[int, object]] = {}  # Keeping each value keeps its id apart.

    def add(self, value: Any, names: tuple[str, ...] = ()) -> None:
        """`names` are those that the enclosing function uses, and may look up in a module."""
        self.words.append(type(value).__qualname__)
        if id(value) in self._seen:
            self.words.append(f"#{self._seen[id(value)][0]}")
        elif isinstance(value, np.number):  # Tables hold many.
            self.words.append(value.tobytes().hex())
        elif isinstance(value, float | np.generic | np.ndarray):
            array = np.asarray(value)
            if array.dtype.hasobject:
                raise _Unknown
            self.words.append(f"{array.dtype} {array.shape} {fingerprint(array.tobytes())}")
        elif isinstance(value, _PLAIN):
            self.words.append(hex(value) if type(value) is int else repr(value))
        elif isinstance(value, tuple | list | Mapping | frozenset | set):
            items = [*value.items()] if isinstance(value, Mapping) else [*value]
            self.words.append(str(len(items)))
            for item in sorted(items, key=repr) if isinstance(value, frozenset | set) else items:
                self.add(item, names)
        elif isinstance(value, ModuleType):
            self.words.append(_fixed(value.__name__))
            if value.__name__.startswith("ulpcheck"):
                self.add([vars(value)[name] for name in names if name in vars(value)])
        elif isinstance(value, type | BuiltinFunctionType | np.ufunc):
            self.words.append(_fixed(f"{getattr(value, '__module__', 'numpy')}.{value.__name__}"))
        else:
            self._seen[id(value)] = len(self._seen), value
            self._add_parts(value)

    def _add_parts(self, value: Any) -> None:
        if isinstance(value, Primitive):
            self.words.append(value.name)
        elif isinstance(value, Subroutine):
            self.add((value.name, getattr(value, "lanes", 1)))
            self._add_function(value.python, is_translated=True)
            if "<locals>" in value.python.__qualname__:  # Its maker may have set these.
                self.add(value.parameters)
        elif isinstance(value, FunctionType):
            self._add_function(value, is_translated=False)
        elif isinstance(value, partial):
            self.add((value.func, value.args, value.keywords))
        elif hasattr(value, "cache_info"):
            self.add(value.__wrapped__)
        elif dataclasses.is_dataclass(value):
            fields = [getattr(value, field.name) for field in dataclasses.fields(value)]
            self.add((type(value), fields))
        elif isinstance(value, msgspec.Struct):
            self.add((type(value), msgspec.structs.astuple(value)))
        else:
            raise _Unknown

    def _add_function(self, function: Any, is_translated: bool) -> None:
        code = function.__code__
        self.words.append(_fixed(f"{function.__globals__.get('__name__')}.{code.co_qualname}"))
        if code.co_filename.startswith("<"):  # Made from text, which the source hash has not seen.
            if not (lines := linecache.getlines(code.co_filename)):
                raise _Unknown
            self.words += lines
        self.words.append(str(code.co_firstlineno))
        cells = [c.cell_contents if c != CellType() else None for c in function.__closure__ or ()]
        names = tuple(dict.fromkeys(_names_in(code))) if is_translated else ()
        used = {name: function.__globals__[name] for name in names if name in function.__globals__}
        self.add((cells, function.__defaults__, function.__kwdefaults__, used), names)
        if is_translated and "<locals>" in code.co_qualname:
            self.words.append(repr(function.__annotations__))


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
