"""A Python function with other values behind its names: the same text, on balls."""

import builtins
import inspect
from collections.abc import Callable, Iterator
from dataclasses import is_dataclass, replace
from functools import cache, partial
from types import CellType, CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import mpmath
from flint import arb, fmpq

from ulpcheck.balls import taylor
from ulpcheck.balls.meanings import read_double
from ulpcheck.balls.real import Constant, ball_of, number
from ulpcheck.balls.stand_in import MPMATH
from ulpcheck.balls.working import InexactDouble, working

_AMPLE_BITS = 192  # A constant with fewer bits could move a verdict.


def is_mpmath(
    name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
) -> bool:
    """Whether `__import__` gives mpmath itself, as it does for `import mpmath.libmp` too."""
    return not level and (name if fromlist else name.partition(".")[0]) == "mpmath"


def import_with_balls(name: str, *args: Any, **keywords: Any) -> Any:
    """As `__import__`."""
    is_library = is_mpmath(name, *args, **keywords)
    return MPMATH if is_library else builtins.__import__(name, *args, **keywords)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


class Copier:
    """Copies a function, and every function of `is_own` modules that it can reach.

    A subclass says what becomes of the other values that it meets, and of the code.
    """

    def __init__(self, is_own: Callable[[str | None], bool]) -> None:
        self._is_own = is_own
        self._copies: dict[int, tuple[Any, Any]] = {}  # The original too, so that its id stays.

    def other(self, value: Any, name: str) -> Any:
        return value

    def code(self, function: FunctionType, names: dict[str, Any]) -> CodeType:
        """It may add to the copy's globals."""
        return function.__code__

    def copy(self, value: Any, name: str = "", used: frozenset[str] = frozenset()) -> Any:
        """`used` are the names that the function at hand mentions."""
        if id(value) in self._copies:
            return self._copies[id(value)][1]
        if isinstance(value, FunctionType) and self._is_own(value.__module__):
            return self._function(value)
        if isinstance(value, MethodType) and self._is_own(value.__module__):
            return MethodType(self.copy(value.__func__), value.__self__)
        if hasattr(value, "cache_info") and self._is_own(value.__module__):
            return self.copy(value.__wrapped__)
        if isinstance(value, ModuleType) and self._is_own(value.__name__):
            parts = {key: vars(value)[key] for key in used & vars(value).keys()}
            return SimpleNamespace(**{k: self.copy(v, k, used - {k}) for k, v in parts.items()})
        if type(value) is partial:
            function, args, keywords = self.copy((value.func, value.args, value.keywords), name)
            return partial(function, *args, **keywords)
        if type(value) in (tuple, list):
            return type(value)(self.copy(part, name) for part in value)
        if is_dataclass(value) and not isinstance(value, type) and hasattr(value, "special"):
            return replace(value, special=self.copy(value.special))
        if type(value) is dict:
            return {key: self.copy(part, name or key) for key, part in value.items()}
        return self.other(value, name)

    def _function(self, function: FunctionType) -> FunctionType:
        code = function.__code__
        names = {key: function.__globals__.get(key) for key in ("__name__", "__package__")}
        cells = tuple(CellType() for _ in code.co_freevars)
        copy = FunctionType(self.code(function, names), names, function.__name__, None, cells)
        self._copies[id(function)] = function, copy
        used = frozenset(_names_in(code))
        for key in used & function.__globals__.keys():
            names[key] = self.copy(function.__globals__[key], key, used)
        for key, cell, own in zip(code.co_freevars, cells, function.__closure__ or (), strict=True):
            if own != CellType():
                cell.cell_contents = self.copy(own.cell_contents, key, used)
        copy.__defaults__ = self.copy(function.__defaults__, f"a default of {function.__name__}")
        copy.__kwdefaults__ = self.copy(function.__kwdefaults__)
        copy.__annotations__, copy.__doc__ = function.__annotations__, function.__doc__
        vars(copy).update(self.copy(vars(function)))
        return copy


@cache
def _mpmath_names() -> dict[int, str]:
    public = ((name, value) for name, value in vars(mpmath).items() if not name.startswith("_"))
    return {id(value): name for name, value in public if not isinstance(value, str | ModuleType)}


def mpmath_name(value: Any) -> str | None:
    """The name of one of mpmath's functions, constants or classes."""
    is_method = inspect.ismethod(value) and value.__self__ is mpmath.mp
    return _mpmath_names().get(id(value)) or (value.__name__ if is_method else None)


class Binder(Copier):
    """Binds mpmath's names to the library of balls."""

    def code(self, function: FunctionType, names: dict[str, Any]) -> CodeType:
        names["__builtins__"] = {**vars(builtins), "__import__": import_with_balls}
        return function.__code__

    def other(self, value: Any, name: str) -> Any:
        if value is mpmath:
            return MPMATH
        if own := mpmath_name(value):
            return getattr(MPMATH, own)
        return _constant(value, name) if isinstance(value, mpmath.mpf) else value


def _constant(value: Any, name: str) -> Any:
    """An mpf that was computed before ulpcheck could choose its precision."""
    if not mpmath.isfinite(value) or (value.bc <= 53 and read_double(float(value)) == value):
        return number(float(value))

    def compute() -> Any:
        if value.bc < _AMPLE_BITS:
            raise InexactDouble(f"{name}, an mpf of {value.bc} bits")
        working().estimated = f"the constant {name}"
        ball = ball_of(value)
        return ball + taylor.around_zero(ball * arb(fmpq(1, 1 << (value.bc - 16))))

    return Constant(compute)
