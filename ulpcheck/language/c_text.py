"""Prints a program as C."""

import math
import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ulpcheck.language.program import Program
from ulpcheck.language.scalars import (
    FLOATS,
    carrier,
    f16,
    f32,
    f64,
    i32,
    i64,
    u8,
    u16,
    u32,
    u64,
    width,
)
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
    walk,
)

ROUNDING_GUARD = """\
/* Each operation must round by itself. */
#ifdef __FAST_MATH__
#error "compile this file without -ffast-math"
#elif defined(__clang__)
#pragma STDC FP_CONTRACT OFF
#else
#pragma GCC optimize("fp-contract=off")
#endif
"""
_VIEW = """\
static inline {1} {0}({2} x) {{
    union {{ {2} from; {1} to; }} both = {{x}};
    return both.to;
}}
"""
# Each of these is printed only if the program calls it.
SUPPORT = {
    "exp": "double exp(double);\n",
    "log": "double log(double);\n",
    "pow": "double pow(double, double);\n",
    "bits_of_float": _VIEW.format("bits_of_float", "uint32_t", "float"),
    "float_of_bits": _VIEW.format("float_of_bits", "float", "uint32_t"),
    "bits_of_double": _VIEW.format("bits_of_double", "uint64_t", "double"),
    "double_of_bits": _VIEW.format("double_of_bits", "double", "uint64_t"),
}


class CText:
    """C99 with the built-ins of GCC and Clang."""

    backend = "c"
    types: Mapping[type, str] = {
        f32: "float",
        f64: "double",
        i32: "int32_t",
        u32: "uint32_t",
        i64: "int64_t",
        u64: "uint64_t",
        u8: "uint8_t",
        u16: "uint16_t",
        bool: "bool",
    }
    entry, inlined, internal = "", "INLINE ", "static "
    table = "static const"
    views = ("float_of_bits", "double_of_bits")

    def __init__(self, program: Program) -> None:
        self.program = program
        self._mentions: Counter[str] = Counter()
        self._within: dict[int, Counter[str]] = {}  # The mentions in each statement, by its id.
        self._declared: set[str] = set()
        self._fields: dict[str, str] = {}  # The results of calls, which stay in their structs.
        self._result = ""

    def text(self, guarded: bool = True) -> str:
        """The whole file. It needs no guard if the compiler's flags forbid contraction."""
        body = self.definitions()
        code = re.sub(r"/\*.*?\*/", "", body, flags=re.DOTALL)
        support = [text for name, text in SUPPORT.items() if re.search(rf"\b{name}\(", code)]
        headers = "#include <stdbool.h>\n#include <stdint.h>\n"
        if self.program.inlined:
            support.append("#define INLINE static inline __attribute__((always_inline))\n")
        return "\n".join([headers, *[ROUNDING_GUARD] * guarded, *support, body])

    def definitions(self) -> str:
        tables = [self._table(name, lookup) for name, lookup in self.program.tables.values()]
        return "\n".join([*tables, *map(self._function, self.program.functions)])

    def _type(self, kind: type) -> str:
        return self.types[carrier(kind)]

    def _table(self, name: str, lookup: Lookup) -> str:
        items = ", ".join(self._table_item(value, lookup.kind) for value in lookup.values)
        rows = textwrap.indent(textwrap.fill(items, 92, break_on_hyphens=False), "    ")
        return f"{self.table} {self._type(lookup.kind)} {name}[] = {{\n{rows}\n}};\n"

    def _table_item(self, value: Any, kind: Any) -> str:
        if carrier(kind) in FLOATS and not math.isfinite(value):
            name = 'nan("")' if math.isnan(value) else "huge_val()"
            name = name.replace("(", "f(") if carrier(kind) is f32 else name
            return f"{'-' if np.signbit(value) else ''}__builtin_{name}"
        return bare(self._literal(value, carrier(kind)))

    def _function(self, function: Specialisation) -> str:
        lines = _comment(function.doc)
        result = self._type(function.results[0]) if function.results else "void"
        if len(function.results) > 1:
            result = f"struct {function.name}_results"
            fields = "".join(
                f"{self._type(kind)} r{i}; " for i, kind in enumerate(function.results)
            )
            lines.insert(0, f"{result} {{ {fields}}};\n")
        linkage = self.inlined if function in self.program.inlined else self.internal
        linkage = self.entry if function in self.program.entries else linkage
        parameters = ", ".join(map(self._parameter, function.parameters)) or "void"
        lines.append(f"{linkage}{result} {function.name}({parameters}) {{")
        self._mentions = self._mentions_in(function.body)
        self._declared = {parameter.name for parameter in function.parameters}
        self._fields, self._result = {}, result
        return "\n".join([*lines, *self._block(function.body), "}\n"])

    def _parameter(self, parameter: Variable | Address) -> str:
        if isinstance(parameter, Variable):
            return f"{self._type(parameter.kind)} {parameter.name}"
        item = self._type(u16 if parameter.kind is f16 else parameter.kind)
        return f"{item} *__restrict__ {parameter.name}"

    def _block(self, block: list[Statement]) -> list[str]:
        """Declare each variable where it is first set, unless it outlives that block."""
        lines: list[str] = []
        for statement in block:
            for inner in statement.blocks:
                lines += self._outliving(inner)
            lines += self._statement(statement)
        return [f"    {line}" for line in lines]

    def _mentions_in(self, block: Sequence[Statement]) -> Counter[str]:
        total: Counter[str] = Counter()
        for statement in block:
            if id(statement) not in self._within:
                nodes = walk([*statement.operands, *statement.targets])
                own = Counter(node.name for node in nodes if isinstance(node, Variable))
                for inner in statement.blocks:
                    own.update(self._mentions_in(inner))
                self._within[id(statement)] = own
            total.update(self._within[id(statement)])
        return total

    def _outliving(self, block: list[Statement]) -> Iterator[str]:
        for target in _targets(block):
            if target.name not in self._declared and not self._is_local(target.name, block):
                yield f"{self._target(target)} = 0;"

    def _is_local(self, name: str, block: list[Statement]) -> bool:
        """Whether some block, this or one within, holds every use and starts by setting it."""
        users = [statement for statement in block if name in self._within[id(statement)]]
        if sum(self._within[id(user)][name] for user in users) < self._mentions[name]:
            return False
        first = users[0]
        return isinstance(first, Assign) or any(self._is_local(name, b) for b in first.blocks)

    def _target(self, variable: Variable) -> str:
        if variable.name in self._declared:
            return variable.name
        self._declared.add(variable.name)
        return f"{self._type(variable.kind)} {variable.name}"

    def _statement(self, statement: Statement) -> list[str]:
        values = [bare(self._value(operand)) for operand in statement.operands]
        match statement:
            case Assign(targets=()):
                return [f"{values[0]};"]
            case Assign(targets=(target,)):
                return [f"{self._target(target)} = {values[0]};"]
            case Assign(targets=targets, operands=(Call(function=function),)):
                both = targets[0].name
                self._fields |= {each.name: f"{both}.r{i}" for i, each in enumerate(targets)}
                return [f"struct {function.name}_results {both} = {values[0]};"]
            case Store():
                return ["{}[{}] = {};".format(*values)]
            case If(blocks=(first, second)):
                lines = [f"if ({values[0]}) {{", *self._block(first)]
                if len(second) == 1 and isinstance(second[0], If):
                    head, *rest = self._statement(second[0])
                    return [*lines, f"}} else {head}", *rest]
                return [*lines, *(["} else {", *self._block(second)] if second else []), "}"]
            case While(blocks=(body,)):
                return [f"while ({values[0]}) {{", *self._block(body), "}"]
            case For(counter=counter, step=step, blocks=(body,)):
                stop, i = self._value(statement.operands[1]), counter.name
                test = f"{i} {'<' if step > 0 else '>'} {stop}"
                head = f"for ({self._type(int)} {i} = {values[0]}; {test}; {i} += {step}) {{"
                return [head, *self._block(body), "}"]
            case Return() if len(values) > 1:
                return [f"return {self._several(', '.join(values))};"]
            case Return():
                return [f"{' '.join(['return', *values])};"]
        assert isinstance(statement, Break | Continue)
        return ["break;" if isinstance(statement, Break) else "continue;"]

    def _several(self, values: str) -> str:
        return f"({self._result}){{{values}}}"

    def _value(self, node: Expression) -> str:
        """Text that may stand as an operand."""
        operands = [self._value(operand) for operand in node.operands]
        kind = carrier(node.kind)
        match node:
            case Literal(value=value):
                return self._literal(value, kind)
            case Variable(name=name) | Address(name=name):
                return self._fields.get(name, name)
            case Operation(symbol=symbol):
                return self._operation(symbol, kind, operands)
            case Convert(operands=(source,)) if carrier(source.kind) is kind:
                return operands[0]
            case Convert():
                return f"({self._type(kind)}){operands[0]}"
            case Select():
                return "({} ? {} : {})".format(*operands)
            case Apply(primitive=primitive):
                single = carrier(node.operands[0].kind) is f32
                spelling = primitive.spellings[self.backend]
                if re.fullmatch(r"[\w{}]+\([{}\d, ]*\)", spelling):
                    operands = list(map(bare, operands))
                return spelling.format(*operands, f="f" * single, p="f" if single else "d")
            case Call(function=function):
                return f"{function.name}({', '.join(map(bare, operands))})"
            case Lookup():
                return f"{self.program.table_name(node)}[{bare(operands[0])}]"
        assert isinstance(node, Load)
        return f"{operands[0]}[{bare(operands[1])}]"

    def _operation(self, symbol: str, kind: Any, operands: list[str]) -> str:
        if len(operands) == 1:
            return f"({symbol}{operands[0]})"
        return f"({operands[0]} {symbol} {operands[1]})"

    def _literal(self, value: Any, kind: Any) -> str:
        if kind is bool:
            return "true" if value else "false"
        if kind in FLOATS and not math.isfinite(value):
            pattern = int(kind(value).view(u32 if kind is f32 else u64))
            return f"{self.views[kind is f64]}({pattern:#x}{'u' if kind is f32 else 'ull'})"
        text = (
            _float_text(float(value), kind) if kind in FLOATS else _integer_text(int(value), kind)
        )
        return f"({text})" if text.startswith("-") else text


def _targets(block: Sequence[Statement]) -> Iterator[Variable]:
    for statement in block:
        yield from statement.targets
        for inner in statement.blocks:
            yield from _targets(inner)


def bare(text: str) -> str:
    """Drop parentheses that enclose the whole text."""
    depth = 0
    for position, character in enumerate(text):
        depth += (character == "(") - (character == ")")
        if depth == 0:
            return text[1:-1] if 0 < position == len(text) - 1 else text
    return text


def _float_text(value: float, kind: type) -> str:
    """Decimal where that is short and exact, else hexadecimal."""
    is_plain = abs(value) < 1e9 and (value * 256).is_integer()
    text = repr(value) if is_plain else re.sub(r"\.?0*p", "p", value.hex())
    return f"{text}f" if kind is f32 else text


def _integer_text(value: int, kind: Any) -> str:
    suffix = "u" * (np.dtype(kind).kind == "u") + "ll" * (width(kind) == 64)
    if value == np.iinfo(kind).min < 0:
        return f"{value + 1}{suffix} - 1"
    return f"{value:#x}{suffix}" if value > 1024 else f"{value}{suffix}"


def _comment(doc: str) -> list[str]:
    """A docstring as a comment that nothing in it can end, not even by splicing lines."""
    text = "".join(c if c.isprintable() or c == "\n" else " " for c in doc)
    text = re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", text)
    text = re.sub(r"\\ *$", r"\\.", text, flags=re.MULTILINE)
    return textwrap.indent(f"/* {text} */", "   ").lstrip().split("\n") if text else []
