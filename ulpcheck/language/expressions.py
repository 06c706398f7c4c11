"""Translates Python expressions, folding those that are constant."""

import ast
import builtins
from collections import ChainMap
from typing import Any

from ulpcheck.language import prelude
from ulpcheck.language.calls import Calls, Specialise
from ulpcheck.language.operations import WHOLE
from ulpcheck.language.scalars import SIGNED, f16, i64, u16, u32
from ulpcheck.language.subroutines import Subroutine
from ulpcheck.language.tree import Address, Expression, Load, Lookup, Store, translating
from ulpcheck.language.values import Refusal, is_constant, is_scalar, kind, literal

SYMBOLS: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.BitAnd: "&",
    ast.BitOr: "|",
    ast.BitXor: "^",
    ast.LShift: "<<",
    ast.RShift: ">>",
    ast.USub: "-",
    ast.UAdd: "+",
    ast.Invert: "~",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
}
MOST_UNROLLED = 4096


def outside_the_language(node: ast.AST) -> Refusal:
    text = ast.unparse(node).partition("\n")[0]
    return Refusal(f"`{text}` is not part of the routine language")


class Expressions(Calls):
    def __init__(self, subroutine: Subroutine, specialise: Specialise) -> None:
        super().__init__(specialise)
        python = subroutine.python
        self.locals: ChainMap[str, Any] = ChainMap()
        self.local_names = {*python.__code__.co_varnames, *python.__code__.co_cellvars}
        self.outer = ChainMap(subroutine.captured(), python.__globals__, vars(builtins))
        self.file, self.line = python.__code__.co_filename, python.__code__.co_firstlineno

    def read(self, name: str) -> Any:
        if name in self.locals:
            return self.locals[name]
        if name in self.local_names or name not in self.outer:
            raise Refusal(f"{name} is used before it has a value")
        return self.outer[name]

    def value(self, node: ast.expr) -> Any:
        outer_line, self.line = self.line, node.lineno
        with translating(self.file, node):
            result = self._value(node)
        self.line = outer_line
        return result

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return self.read(name)
            case ast.Attribute(owner, name):
                holder = self.value(owner)
                if isinstance(holder, Expression):
                    raise outside_the_language(node)
                return getattr(holder, name)
            case ast.Tuple(items):
                return self.spread(items)
            case ast.UnaryOp(ast.Not(), operand):
                return self.negate(self.condition(operand))
            case ast.UnaryOp(op, operand):
                return self.unary(SYMBOLS[type(op)], self.value(operand))
            case ast.BinOp(left, op, right) if type(op) in SYMBOLS:
                return self.binary(SYMBOLS[type(op)], self.value(left), self.value(right))
            case ast.BoolOp(op, operands):
                return self._logical(isinstance(op, ast.And), operands, as_condition=False)
            case ast.Compare(left, ops, others):
                return self._chain(self.value(left), ops, others)
            case ast.IfExp(test, first, second):
                return self.choose(
                    self.condition(test), lambda: self.value(first), lambda: self.value(second)
                )
            case ast.Subscript(owner, index):
                name = ast.unparse(owner).rpartition(".")[2].lower()
                return self.item(self.value(owner), self.value(index), name)
            case ast.Slice(lower, upper, step):
                ends = tuple(end and self.value(end) for end in (lower, upper, step))
                if not is_constant(ends):
                    raise Refusal("the ends of a slice must be constants")
                return slice(*ends)
            case ast.Call(callee, args, keywords) if all(keyword.arg for keyword in keywords):
                function, values = self.value(callee), self.spread(args)
                named = {str(keyword.arg): self.value(keyword.value) for keyword in keywords}
                return self.call(function, *values, **named)
            case ast.GeneratorExp(item, loops):
                return tuple(self._generate(item, loops))
        raise outside_the_language(node)

    def condition(self, node: ast.expr) -> Any:
        if isinstance(node, ast.BoolOp):
            return self._logical(isinstance(node.op, ast.And), node.values, as_condition=True)
        return self.truth(self.value(node))

    def _logical(self, is_and: bool, operands: list[ast.expr], as_condition: bool) -> Any:
        def operand(node: ast.expr) -> Any:
            value = self.condition(node) if as_condition else self.value(node)
            if not is_constant(value) and kind(value) is not bool:
                raise Refusal("`and` and `or` take bools here; compare the number with 0")
            return value

        def join(known: Any, node: ast.expr) -> Any:
            if is_constant(known):
                return operand(node) if bool(known) == is_and else known
            if is_and:
                return self.choose(known, lambda: operand(node), lambda: False)
            return self.choose(known, lambda: True, lambda: operand(node))

        result = operand(operands[0])
        for node in operands[1:]:
            result = join(result, node)
        return result

    def _chain(self, left: Any, ops: list[ast.cmpop], others: list[ast.expr]) -> Any:
        right = self.value(others[0])
        if len(ops) == 1:
            return self._relation(left, ops[0], right)
        right = self.share(right)
        holds = self._relation(left, ops[0], right)
        return self.choose(holds, lambda: self._chain(right, ops[1:], others[1:]), lambda: False)

    def _relation(self, left: Any, op: ast.cmpop, right: Any) -> Any:
        if isinstance(op, ast.Is | ast.IsNot):
            if not is_constant((left, right)) and left is not None and right is not None:
                raise Refusal("`is` compares constants only; use ==")
            return (left is right) == isinstance(op, ast.Is)
        if isinstance(op, ast.In | ast.NotIn):
            found: Any = False
            if is_constant((left, right)):
                found = left in right
            else:
                left = self.share(left)
                for item in self.unroll(right):
                    found = self.select(found, True, self.compare("==", left, item))
            return found if isinstance(op, ast.In) else self.negate(found)
        return self.compare(SYMBOLS[type(op)], left, right)

    def spread(self, nodes: list[ast.expr]) -> tuple[Any, ...]:
        values: list[Any] = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                values += self.unroll(self.value(node.value))
            else:
                values.append(self.value(node))
        return tuple(values)

    def unroll(self, items: Any) -> tuple[Any, ...]:
        if not isinstance(items, tuple | list | range):
            raise Refusal("expected a tuple here")
        if len(items) > MOST_UNROLLED:
            raise Refusal(f"more than {MOST_UNROLLED} items would be unrolled; loop over a range")
        return tuple(items)

    def unpack(self, target: ast.expr, value: Any) -> list[tuple[ast.expr, Any]]:
        """Pair each name or array item on the left of an assignment with its value."""
        if not isinstance(target, ast.Tuple | ast.List):
            return [(target, value)]
        parts, items = list(target.elts), list(self.unroll(value))
        for i, part in enumerate(target.elts):
            if isinstance(part, ast.Starred) and len(items) >= len(parts) - 1:
                end = len(items) - (len(parts) - 1 - i)
                parts[i], items[i:end] = part.value, [tuple(items[i:end])]
        if len(parts) != len(items):
            raise Refusal(f"{len(items)} values cannot be unpacked into {len(parts)}")
        return [pair for both in zip(parts, items, strict=True) for pair in self.unpack(*both)]

    def _generate(self, item: ast.expr, loops: list[ast.comprehension]) -> list[Any]:
        if not loops:
            return [self.value(item)]
        values = []
        for each in self.unroll(self.value(loops[0].iter)):
            pairs = self.unpack(loops[0].target, self.share(each))
            self.locals = self.locals.new_child({ast.unparse(name): part for name, part in pairs})
            tests = tuple(map(self.condition, loops[0].ifs))
            if not is_constant(tests):
                raise Refusal("the condition of a generator must be a constant")
            if all(tests):
                values += self._generate(item, loops[1:])
            self.locals = self.locals.parents
        return values

    def item(self, owner: Any, index: Any, name: str) -> Any:
        if isinstance(owner, Address):
            # Read at once: a call later in the same expression may store there.
            stored = u16 if owner.kind is f16 else owner.kind
            loaded = self.keep(Load(stored, operands=(owner, self._index(index))), f"{name}_item")
            if owner.kind is f16:
                return self.call(prelude.f16_from_bits, self.cast(loaded, u32))
            return loaded
        if is_constant(index) and not isinstance(owner, Expression):
            return owner[index]
        if not isinstance(owner, tuple | list) or not owner:
            raise Refusal("only a tuple, a table or an Array can be indexed at run time")
        position = self._index(index)
        if kind(index) in (*SIGNED, int):
            position = self.call(prelude.from_start, position, len(owner))
        return self._pick_item(tuple(owner), self.share(position), name)

    def _index(self, index: Any) -> Expression:
        if kind(index) not in WHOLE:
            raise Refusal("an index must be an integer")
        return self.cast(index, i64)

    def _pick_item(self, items: tuple[Any, ...], index: Expression, name: str) -> Any:
        slot = self.placeholder(*items)
        if not is_scalar(slot):
            return tuple(self._pick_item(each, index, name) for each in zip(*items, strict=True))
        if is_constant(items):
            values = tuple(literal(item, slot.kind).value for item in items)
            return Lookup(slot.kind, values, name, operands=(index,), loose=slot.loose)
        result = items[-1]
        for position in reversed(range(len(items) - 1)):
            result = self.select(self.compare("==", index, position), items[position], result)
        return result

    def store(self, owner: Any, index: Any, value: Any) -> None:
        if not isinstance(owner, Address):
            raise Refusal("only the items of an Array can be assigned to")
        value = self.cast(self.fit(owner.kind, value, {}), owner.kind)
        if owner.kind is f16:
            value = self.cast(self.call(prelude.bits_of_f16, value), u16)
        self.block.append(Store(operands=(owner, self._index(index), value)))
