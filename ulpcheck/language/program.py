"""The front end: from functions of the language to the typed tree of all that they call."""

import ast
import inspect
import linecache
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from types import CodeType
from typing import Any

import numpy as np

from ulpcheck.errors import UlpcheckError, UsageError
from ulpcheck.language import prelude
from ulpcheck.language.annotations import Bindings, Pointer, Shape
from ulpcheck.language.names import PREFIX, Names
from ulpcheck.language.scalars import NAMES, SIZED
from ulpcheck.language.settings import Settings, using
from ulpcheck.language.statements import Lessons, StartAgain, Translator
from ulpcheck.language.subroutines import LanguageError, Subroutine
from ulpcheck.language.tree import Address, Lookup, Specialisation, Variable, walk
from ulpcheck.language.values import Refusal, identity

# A helper is inlined by force unless its copies would add more nodes than this.
INLINE_BUDGET = 3000


@dataclass
class Program:
    entries: list[Specialisation]
    functions: list[Specialisation]  # Each follows those that it calls.
    inlined: set[Specialisation]
    tables: dict[Any, tuple[str, Lookup]]

    def table_name(self, lookup: Lookup) -> str:
        return self.tables[identity(lookup.values)][0]


def translate(entries: Sequence[Callable[..., Any]], settings: Settings) -> Program:
    """Type the given functions and all that they call, or raise a LanguageError."""
    front_end = _FrontEnd()
    with using(settings), np.errstate(all="ignore"):
        roots = [front_end.entry(entry) for entry in entries]
    functions = _callees_first(roots)
    names = Names(PREFIX)
    for function in dict.fromkeys(roots + functions):
        function.name = names.fresh(function.name)
    tables: dict[Any, tuple[str, Lookup]] = {}
    for node in walk([statement for function in functions for statement in function.body]):
        if isinstance(node, Lookup) and (key := identity(node.values)) not in tables:
            tables[key] = (names.fresh(node.name), node)
    return Program(roots, functions, _worth_inlining(functions) - set(roots), tables)


class _FrontEnd:
    def __init__(self) -> None:
        # None while a function is being translated. Keeping the arguments keeps their ids apart.
        self._made: dict[Any, tuple[Specialisation | None, Any]] = {}

    def entry(self, subroutine: Any) -> Specialisation:
        if not isinstance(subroutine, Subroutine):
            raise UsageError(f"{subroutine!r} is not marked with @routine or @helper")

        def argument(shape: Shape) -> Any:
            if isinstance(shape, tuple):
                return tuple(map(argument, shape))
            if isinstance(shape, Pointer) and shape.element in SIZED:
                return Address(shape.element, "")
            if isinstance(shape, type):
                return Variable(shape, "")
            raise subroutine.refuse(f"each parameter of {subroutine.name} needs a definite type")

        return self.specialise(subroutine, argument(tuple(subroutine.parameters.values())), {})

    def specialise(
        self, callee: Subroutine, args: tuple[Any, ...], bindings: Bindings
    ) -> Specialisation:
        key = (callee, identity(args))
        if key not in self._made:
            self._made[key] = (None, args)
            made = self._translate(callee, args, bindings)
            made.name = "_".join([made.name, *(NAMES[kind] for kind in bindings.values())])
            self._made[key] = (made, args)
        function = self._made[key][0]
        if function is None:
            raise Refusal(f"{callee.name} calls itself; write a loop instead")
        return function

    def _translate(
        self, callee: Subroutine, args: tuple[Any, ...], bindings: Bindings
    ) -> Specialisation:
        code = callee.python.__code__
        if code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS):
            raise callee.refuse(f"{callee.name} cannot take * or ** parameters; take a tuple")
        try:
            body = _body_of(code, code.co_filename)
        except (OSError, SyntaxError):
            raise callee.refuse(f"{callee.name} must be written with def, in a file") from None
        lessons = Lessons()
        while True:
            translator = Translator(callee, bindings, lessons, self.specialise)
            try:
                return translator.function(body, args)
            except StartAgain:
                continue
            except UlpcheckError:
                raise
            except Exception as error:  # Folding a constant may raise anything.
                if callee.python.__module__ == prelude.__name__:
                    raise  # The caller's line says more.
                raise LanguageError(f"{code.co_filename}:{translator.line}: {error}") from error


@cache
def _body_of(code: CodeType, file: str) -> list[ast.stmt]:
    """The file is a part of the cache's key, as code objects from two files may be equal."""
    # inspect.getsource would search every loaded module, and set off their lazy imports.
    linecache.checkcache(file)
    first_line = code.co_firstlineno
    source = "".join(inspect.getblock(linecache.getlines(file)[first_line - 1 :]))
    if not source:
        raise OSError(f"no source for {file}")
    indented = source[0].isspace()
    module = ast.parse(f"if True:\n{source}" if indented else source)
    ast.increment_lineno(module, first_line - 1 - indented)
    for node in ast.walk(module):
        if isinstance(node, ast.FunctionDef):
            return node.body
    raise SyntaxError("no def")


def _callees_first(roots: list[Specialisation]) -> list[Specialisation]:
    ordered: dict[Specialisation, None] = {}

    def visit(function: Specialisation) -> None:
        if function not in ordered:
            for callee in function.calls:
                visit(callee)
            ordered[function] = None

    for root in roots:
        visit(root)
    return list(ordered)


def _worth_inlining(functions: list[Specialisation]) -> set[Specialisation]:
    sites = Counter(callee for function in functions for callee in function.calls)
    sizes: dict[Specialisation, int] = {}
    for function in functions:
        size = function.size + sum(sizes.get(callee, 0) for callee in function.calls)
        if function.cheap or size * (sites[function] - 1) <= INLINE_BUDGET:
            sizes[function] = size
    return set(sizes)
