"""Prints a program as Python for numba, which widens any result that is not cast back."""

import math
from typing import Any

import numpy as np

from ulpcheck.language.program import Program
from ulpcheck.language.scalars import FLOATS, NAMES, carrier, f16, f32, i32, u16, u32, u64
from ulpcheck.language.tree import (
    Address,
    Apply,
    Assign,
    Break,
    Call,
    Continue,
    Convert,
    Expression,
    For,
    If,
    Literal,
    Load,
    Lookup,
    Operation,
    Return,
    Select,
    Specialisation,
    Statement,
    Store,
    Variable,
    While,
)

HEADER = "import numpy as np\n\nfrom ulpcheck.language.numba_support import *\n"


def type_name(kind: type) -> str:
    return "b8" if kind is bool else NAMES[carrier(kind)]


def signature(function: Specialisation) -> str:
    def parameter(node: Variable | Address) -> str:
        if isinstance(node, Variable):
            return type_name(node.kind)
        return f"pointer({type_name(u16 if node.kind is f16 else node.kind)})"

    results = ", ".join(map(type_name, function.results)) or "void"
    results = f"several({results})" if len(function.results) > 1 else results
    return f"{results}({', '.join(map(parameter, function.parameters))})"


class NumbaText:
    def __init__(self, program: Program) -> None:
        self.program = program

    def text(self, callable_from_python: bool = True) -> str:
        parts = [HEADER, *(_table(name, lookup) for name, lookup in self.program.tables.values())]
        for function in self.program.functions:
            decorator = "inlined" if function in self.program.inlined else "internal"
            if callable_from_python and function in self.program.entries:
                decorator = "public"
            parts.append(f"@{decorator}({signature(function)})\n{self._function(function)}")
        return "\n\n".join(parts)

    def _function(self, function: Specialisation) -> str:
        lines = [f"def {function.name}({', '.join(each.name for each in function.parameters)}):"]
        if function.doc:
            lines.append(f"    {function.doc!r}")
        return "\n".join([*lines, *self._block(function.body), ""])

    def _block(self, block: list[Statement]) -> list[str]:
        lines = [line for statement in block for line in self._statement(statement)]
        return [f"    {line}" for line in lines or ["pass"]]

    def _statement(self, statement: Statement) -> list[str]:
        values = [self._value(operand) for operand in statement.operands]
        match statement:
            case Assign(targets=()):
                return values
            case Assign(targets=targets):
                return [f"{', '.join(target.name for target in targets)} = {values[0]}"]
            case Store():
                return ["{}[{}] = {}".format(*values)]
            case If(blocks=(first, second)):
                lines = [f"if {values[0]}:", *self._block(first)]
                if len(second) == 1 and isinstance(second[0], If):
                    head, *rest = self._statement(second[0])
                    return [*lines, f"el{head}", *rest]
                return [*lines, "else:", *self._block(second)] if second else lines
            case While(blocks=(body,)):
                return [f"while {values[0]}:", *self._block(body)]
            case For(counter=counter, step=step, blocks=(body,)):
                ends = ", ".join(values if step == 1 else [*values, str(step)])
                return [f"for {counter.name} in range({ends}):", *self._block(body)]
            case Return():
                return [f"return {', '.join(values)}".rstrip()]
        assert isinstance(statement, Break | Continue)
        return ["break" if isinstance(statement, Break) else "continue"]

    def _value(self, node: Expression) -> str:
        operands = [self._value(operand) for operand in node.operands]
        kind = carrier(node.kind)
        match node:
            case Literal(value=value):
                return _literal(value, kind)
            case Variable(name=name) | Address(name=name):
                return name
            case Operation(symbol=symbol):
                symbol = "not " if symbol == "!" else symbol
                text = f" {symbol} ".join(operands) if operands[1:] else f"{symbol}{operands[0]}"
                return f"{NAMES[kind] if kind in (i32, u32) else ''}({text})"
            case Convert(operands=(source,)):
                same = carrier(source.kind) is kind
                return operands[0] if same else f"{type_name(kind)}({operands[0]})"
            case Select(eager=eager):
                return ("select({}, {}, {})" if eager else "({1} if {0} else {2})").format(
                    *operands
                )
            case Apply(primitive=primitive):
                return primitive.spellings["numba"].format(*operands)
            case Call(function=function):
                return f"{function.name}({', '.join(operands)})"
            case Lookup():
                return f"{self.program.table_name(node)}[u64({operands[0]})]"
        assert isinstance(node, Load)
        return "{}[{}]".format(*operands)


def _literal(value: Any, kind: Any) -> str:
    if kind is bool:
        return str(bool(value))
    if kind in FLOATS and not math.isfinite(value):
        twin = u32 if kind is f32 else u64
        return f"view({NAMES[twin]}({int(kind(value).view(twin)):#x}), {NAMES[kind]})"
    return f"{NAMES[kind]}({kind(value).item()!r})"


def _table(name: str, lookup: Lookup) -> str:
    values: Any = np.array(lookup.values, carrier(lookup.kind))
    items = (repr(x) if math.isfinite(x) else f"float('{x}')" for x in values.tolist())
    return f"{name} = np.array([{', '.join(items)}], np.{values.dtype})\n"
