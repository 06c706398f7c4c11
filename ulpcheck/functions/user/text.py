"""Rewriting a definition, so that a decimal or a ratio of integers means exactly what was typed.

Python would make doubles of 0.1 and 1 / 3 before any library saw them. So each literal and each
operator becomes a call to `operations`, on the line where it stood.
"""

import ast
import copy
import importlib
import linecache
import re
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType
from typing import Any

import mpmath

from ulpcheck.balls.binding import Copier, mpmath_name
from ulpcheck.functions.user import operations
from ulpcheck.functions.user.doubles import decimal
from ulpcheck.user_code import is_users_module

_OPERATIONS, _LIBRARY = "_ulpcheck_operations", "_ulpcheck_library"
_OPERATORS: dict[type[ast.operator], str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
}
_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq)
# A routine may share the file, and its compiler must see it as it was written.
_COMPILER_NAME = re.compile(r"[\w.]*(jit|cfunc|vectorize|compile|routine|helper|kernel)[\w.]*")


def names_for(library: Any) -> dict[str, Any]:
    """What rewritten code needs among its globals."""
    return {_OPERATIONS: operations, _LIBRARY: library}


def _call(name: str, *args: ast.expr, with_library: bool = True) -> ast.Call:
    function = ast.Attribute(ast.Name(_OPERATIONS, ast.Load()), name, ast.Load())
    first: list[ast.expr] = [ast.Name(_LIBRARY, ast.Load())] if with_library else []
    return ast.Call(function, [*first, *args], [])


class _Rewriter(ast.NodeTransformer):
    def __init__(self, text: str, runs_decorators: bool) -> None:
        self._lines = [line.encode() for line in re.split(r"\r\n|\r|\n", text)]
        self._runs_decorators = runs_decorators
        self.decimals: dict[float, float] = {}

    def visit(self, node: ast.AST) -> Any:
        return ast.copy_location(super().visit(node), node)

    def visit_Module(self, node: ast.Module) -> ast.AST:
        """The precision of constants is ulpcheck's to choose."""
        node.body = [
            statement
            for statement in node.body
            if not isinstance(statement, ast.Assign)
            or not re.search(r"\bmp\.(dps|prec)$", ast.unparse(statement.targets[0]))
        ]
        return self.generic_visit(node)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        """A name only hints at a compiler, so the choice is made when the decorator is at hand."""
        heads = (each.func if isinstance(each, ast.Call) else each for each in node.decorator_list)
        hints = [head for head in heads if _COMPILER_NAME.fullmatch(ast.unparse(head))]
        if not (hints and self._runs_decorators):
            return self.generic_visit(node)
        test = _call("has_compiler", *copy.deepcopy(hints), with_library=False)
        written = copy.deepcopy(node)
        mark = ast.copy_location(_call("as_written").func, node.decorator_list[0])
        written.decorator_list = [mark, *written.decorator_list, mark]
        self.generic_visit(node)
        return ast.If(test, [written], [node])

    def visit_match_case(self, node: ast.match_case) -> ast.AST:
        """A pattern must stay a literal."""
        node.guard = node.guard and self.visit(node.guard)
        node.body = list(map(self.visit, node.body))
        return node

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> ast.AST:
        self.generic_visit(node)
        node.body.insert(0, ast.Expr(_call("caught")))
        return node

    def visit_Try(self, node: ast.Try) -> ast.AST:
        """A jump out of `finally` swallows an exception too."""
        self.generic_visit(node)
        parts = (part for statement in node.finalbody for part in ast.walk(statement))
        if any(isinstance(part, ast.Return | ast.Break | ast.Continue) for part in parts):
            node.finalbody.insert(0, ast.Expr(_call("caught")))
        return node

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        if not isinstance(node.value, float):
            return node
        typed = self._lines[node.lineno - 1][node.col_offset : node.end_col_offset]
        # Within an f-string, places are not those of the file before Python 3.12.
        is_placed = (
            re.fullmatch(rb"[\d_.]+([eE][-+]?\d{1,4})?", typed) and float(typed) == node.value
        )
        if not is_placed:
            return node
        text = typed.decode().replace("_", "")
        self.decimals[node.value] = decimal(text)
        return _call("decimal", ast.Constant(text), with_library=False)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        name = _OPERATORS.get(type(node.op))
        return _call("binary", ast.Constant(name), node.left, node.right) if name else node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        self.generic_visit(node)
        name = _OPERATORS.get(type(node.op))
        if not name or any(
            isinstance(part, ast.Call | ast.Lambda) for part in ast.walk(node.target)
        ):
            return node
        before = copy.copy(node.target)
        before.ctx = ast.Load()
        return ast.Assign([node.target], _call("in_place", ast.Constant(name), before, node.value))

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        if all(isinstance(test, _ORDERINGS) for test in node.ops):
            node.left = _call("Compared", node.left)
            node.comparators = [_call("Compared", operand) for operand in node.comparators]
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        node.func = _call("callee", node.func)
        return node

    def compile(self, text: str, file: str) -> CodeType:
        tree = ast.fix_missing_locations(self.visit(ast.parse(text, file)))
        code: CodeType = compile(tree, file, "exec", dont_inherit=True)
        return code


def rewritten(text: str, file: str) -> CodeType:
    return _Rewriter(text, runs_decorators=True).compile(text, file)


def _functions_in(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _functions_in(constant)


class _ByName:
    """One of mpmath's names. Pickled as it is, a function would take a context of its own along."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __reduce__(self) -> tuple[Any, ...]:
        return mpmath_attribute, (self.name,)


def mpmath_attribute(name: str) -> Any:
    library = importlib.import_module("mpmath")
    return getattr(library if hasattr(library, name) else library.mp, name)


class _Retyper(Copier):
    """Gives each function the rewritten form of its code, where its text can be found."""

    def __init__(self) -> None:
        super().__init__(is_users_module)
        self._decimals: dict[float, float] = {}

    def code(self, function: FunctionType, names: dict[str, Any]) -> CodeType:
        own = function.__code__
        text = "".join(linecache.getlines(own.co_filename, function.__globals__))
        rewriter = _Rewriter(text, runs_decorators=False)
        try:
            plain = compile(text, own.co_filename, "exec", dont_inherit=True)
            exact = rewriter.compile(text, own.co_filename)
        except SyntaxError:
            return own
        self._decimals |= rewriter.decimals
        # The text may have changed since it was imported. Then nothing in it matches.
        for before, after in zip(_functions_in(plain), _functions_in(exact), strict=False):
            if _behaviour(before) == _behaviour(own) and after.co_freevars == own.co_freevars:
                names |= names_for(mpmath)
                return after
        return own

    def other(self, value: Any, name: str) -> Any:
        if type(value) is float:
            return self._decimals.get(value, value)
        known = mpmath_name(value)
        return _ByName(known) if known else value


def _behaviour(code: CodeType) -> tuple[Any, ...]:
    constants = [_behaviour(c) if isinstance(c, CodeType) else repr(c) for c in code.co_consts]
    return code.co_firstlineno, code.co_code, code.co_names, constants


def for_pickling(definition: Callable[..., Any]) -> Any:
    """A callable that was passed as a definition, rewritten as a file of definitions is."""
    return _Retyper().copy(definition)
