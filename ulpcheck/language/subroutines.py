"""The decorators that mark a function as written in the language, and how Python calls one."""

import inspect
import linecache
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import cache, cached_property, partial, update_wrapper
from types import CellType
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeVar, cast

import numpy as np

from ulpcheck.errors import UsageError
from ulpcheck.language.annotations import Bindings, Repeated, Shape, bind, fit, leaves, shape_of
from ulpcheck.language.scalars import NAMES

if TYPE_CHECKING:  # With defaults, a bare `Routine` is a complete annotation.
    import typing_extensions

    P = typing_extensions.ParamSpec("P", default=...)
    R = typing_extensions.TypeVar("R", default=Any)
else:
    P, R = ParamSpec("P"), TypeVar("R")
Python = TypeVar("Python", bound=Callable[..., Any])

_inside = ContextVar("inside", default=False)


class LanguageError(UsageError):
    """Code outside the routine language. The message starts with its file and line."""


class Subroutine:
    """A function of the language. Calling it runs the Python function itself, on NumPy scalars."""

    def __init__(self, python: Callable[..., Any]) -> None:
        # From Python 3.14 annotations are evaluated on first use, when a loop may have moved on.
        with suppress(NameError):
            inspect.get_annotations(python)
        update_wrapper(self, python)
        self.python = python
        self.name = python.__name__
        self.doc = inspect.getdoc(python) or ""

    def __repr__(self) -> str:
        return f"<{type(self).__name__.lower()} {self.name}>"

    def __getstate__(self) -> tuple[dict[str, Any], str, list[str]]:
        """With the source, which a worker cannot otherwise find: a notebook cell is in no file."""
        file = self.python.__code__.co_filename
        return vars(self), file, linecache.getlines(file)

    def __setstate__(self, state: tuple[dict[str, Any], str, list[str]]) -> None:
        fields, file, lines = state
        vars(self).update(fields)
        self.python.__code__ = self.python.__code__.replace(co_filename=file)
        linecache.cache[file] = (0, None, lines, file)

    def refuse(self, reason: str) -> LanguageError:
        code = self.python.__code__
        return LanguageError(f"{code.co_filename}:{code.co_firstlineno}: {reason}")

    def captured(self) -> dict[str, Any]:
        """The variables of enclosing functions that this one uses, as far as they are set."""
        cells = zip(self.python.__code__.co_freevars, self.python.__closure__ or (), strict=True)
        return {name: cell.cell_contents for name, cell in cells if cell != CellType()}

    @cached_property
    def _annotations(self) -> dict[str, Any]:
        try:
            return inspect.get_annotations(self.python, locals=self.captured(), eval_str=True)
        except Exception as error:
            raise self.refuse(f"an annotation of {self.name} cannot be read: {error}") from error

    def _shape(self, name: str) -> Shape:
        if name not in self._annotations:
            what = "the result" if name == "return" else f"parameter {name}"
            raise self.refuse(f"{what} of {self.name} needs a type annotation, such as f32")
        return shape_of(self._annotations[name])

    @cached_property
    def parameters(self) -> dict[str, Shape]:
        return {name: self._shape(name) for name in inspect.signature(self.python).parameters}

    @cached_property
    def result(self) -> Shape:
        return self._shape("return")

    def arrange(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Any, ...]:
        """One argument for each parameter, in order, with defaults filled in."""
        if not keywords and len(args) == len(self.parameters):
            return args
        bound = inspect.signature(self.python).bind(*args, **keywords)
        bound.apply_defaults()
        return tuple(bound.arguments.values())

    def run(self, *args: Any, **keywords: Any) -> Any:
        if not _inside.get():
            token = _inside.set(True)
            try:
                with np.errstate(all="ignore"):
                    return self.run(*args, **keywords)
            finally:
                _inside.reset(token)
        bindings: Bindings = {}
        given = list(zip(self.parameters.items(), self.arrange(args, keywords), strict=True))
        for (_, shape), value in given:
            if type(value) is not shape:
                bind(shape, value, bindings)
        fitted = {name: fit(shape, value, bindings) for (name, shape), value in given}
        return fit(self.result, self.python(**fitted), bindings)

    __call__ = run


class Routine(Subroutine, Generic[P, R]):
    """A public implementation of a mathematical function.

    `arg_formats` and `result_formats` name the formats of one lane, with tuples flattened and
    bool as "i32". `length` is None unless the routine comes from `variable_length`.
    """

    def __init__(self, python: Callable[P, R], function: str, name: str | None, lanes: int) -> None:
        super().__init__(python)
        self.function = function
        self.name = name or self.name
        self.lanes = lanes
        if lanes > 1:
            self.parameters = {key: _fixed(shape, lanes) for key, shape in self.parameters.items()}
            self.result = _fixed(self.result, lanes)
        self.length: int | None = None
        self.factory: Callable[[int], Routine[..., Any]] | None = None

    def __call__(self, *args: P.args, **keywords: P.kwargs) -> R:
        return cast(R, self.run(*args, **keywords))

    @cached_property
    def arg_formats(self) -> tuple[str, ...]:
        return tuple(name for shape in self.parameters.values() for name in self._formats(shape))

    @cached_property
    def result_formats(self) -> tuple[str, ...]:
        return self._formats(self.result)

    def _formats(self, shape: Shape) -> tuple[str, ...]:
        if self.lanes != 1:
            if not (isinstance(shape, tuple) and shape and shape == shape[:1] * self.lanes):
                raise self.refuse(
                    f"with lanes={self.lanes}, each parameter and the result of {self.name} "
                    f"must be a tuple of {self.lanes} items of one type"
                )
            shape = shape[0]
        if not all(isinstance(kind, type) for kind in leaves(shape)):
            raise self.refuse(
                f"{self.name} must take and return f16, f32, f64, i32, u32, i64, u64 or bool, "
                "or tuples of these with a fixed length"
            )
        return tuple("i32" if kind is bool else NAMES[kind] for kind in leaves(shape))

    def with_length(self, length: int) -> "Routine[..., Any]":
        """The same routine for another number of arguments."""
        if self.factory is None:
            raise UsageError(f"{self.name} always takes {len(self.arg_formats)} argument(s)")
        if length < 1:
            raise UsageError(f"{self.name} needs at least one argument, not {length}")
        return self if length == self.length else _sized(self.factory, length)


def helper(python: Python) -> Python:
    """Mark a function that routines may call, or a kernel for `native`.

    A parameter annotated with a TypeVar takes its type from each call. One annotated with
    something that is no type of the language (`int`, `tuple[float, ...]`, a Callable) takes a
    constant. The helper is compiled once for each such combination.
    """
    return cast(Python, Subroutine(python))


def routine(
    *, function: str, name: str | None = None, lanes: int = 1
) -> Callable[[Callable[P, R]], Routine[P, R]]:
    """Mark a public routine that implements the mathematical `function`, such as "sin".

    With `lanes=N`, each parameter and the result is a tuple of N, which may be annotated
    `tuple[f32, ...]`, and each lane is one input.
    """

    mark: Any = partial(Routine, function=function, name=name, lanes=lanes)
    return cast("Callable[[Callable[P, R]], Routine[P, R]]", mark)


def variable_length(factory: Callable[[int], Routine[P, R]], default: int) -> Routine[P, R]:
    """`factory(default)`, which `with_length(n)` turns into `factory(n)`.

    A parameter annotated `tuple[f32, ...]` then stands for n arguments.
    """
    return cast("Routine[P, R]", _sized(factory, default))


@cache
def _sized(factory: Callable[[int], Routine[..., Any]], length: int) -> Routine[..., Any]:
    made = factory(length)
    made.factory, made.length = factory, length
    made.parameters = {name: _fixed(shape, length) for name, shape in made.parameters.items()}
    return made


def _fixed(shape: Shape, length: int) -> Shape:
    """Read `tuple[T, ...]` as a tuple of the given length."""
    return (shape.item,) * length if isinstance(shape, Repeated) else shape
