"""Types each operation, and builds it from nodes that mean the same on every backend."""

import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from ulpcheck.language import prelude, primitives
from ulpcheck.language.annotations import leaves, rebuild
from ulpcheck.language.names import Names
from ulpcheck.language.scalars import (
    FLOATS,
    INTEGERS,
    NAMES,
    SIGNED,
    WEAK,
    carrier,
    f16,
    f64,
    i32,
    i64,
    u64,
    unsigned,
    width,
)
from ulpcheck.language.settings import SPECULATE
from ulpcheck.language.tree import (
    Assign,
    Convert,
    Expression,
    If,
    Literal,
    Lookup,
    Operation,
    Select,
    Statement,
    Variable,
    is_cheap,
)
from ulpcheck.language.values import (
    Refusal,
    common_kind,
    is_constant,
    is_firm,
    is_loose,
    is_scalar,
    kind,
    literal,
    require_firm,
)

REAL, WHOLE = (*FLOATS, float), (*INTEGERS, int)

# For each operator: how Python folds it, and the types that it takes at run time.
BINARY: dict[str, tuple[Callable[[Any, Any], Any], tuple[type, ...]]] = {
    "+": (operator.add, REAL + WHOLE),
    "-": (operator.sub, REAL + WHOLE),
    "*": (operator.mul, REAL + WHOLE),
    "/": (operator.truediv, (*REAL, int)),
    "//": (operator.floordiv, WHOLE),
    "%": (operator.mod, WHOLE),
    "**": (operator.pow, ()),
    "&": (operator.and_, (*WHOLE, bool)),
    "|": (operator.or_, (*WHOLE, bool)),
    "^": (operator.xor, (*WHOLE, bool)),
    "<<": (operator.lshift, WHOLE),
    ">>": (operator.rshift, WHOLE),
}
COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


class Operations:
    """Statements that an expression needs first are appended to `block`."""

    def __init__(self) -> None:
        self.names = Names()
        self.block: list[Statement] = []

    def call(self, callee: Any, *args: Any) -> Any:
        raise NotImplementedError

    @contextmanager
    def within(self, block: list[Statement]) -> Iterator[list[Statement]]:
        outer, self.block = self.block, block
        try:
            yield block
        finally:
            self.block = outer

    def set(self, target: Variable, value: Any) -> None:
        self.block.append(Assign(targets=(target,), operands=(self.cast(value, target.kind),)))

    def keep(self, value: Expression, name: str = "t") -> Variable:
        """Evaluate now, into a new variable."""
        kept = Variable(value.kind, self.names.fresh(name), loose=value.loose)
        self.set(kept, value)
        return kept

    def share(self, value: Any) -> Any:
        """A form of the value that costs nothing to use twice."""
        if isinstance(value, tuple) and not is_constant(value):
            return tuple(map(self.share, value))
        return self.keep(value) if isinstance(value, Expression) and value.operands else value

    def cast(self, value: Any, target: type) -> Expression:
        """Convert, with no questions asked."""
        source = kind(value)
        if not isinstance(value, Expression):
            return literal(value, target)
        if source is target:
            return replace(value, loose=False) if value.loose else value
        if isinstance(value, Literal) and source is not int:
            return literal(value.value, target)
        if isinstance(value, Lookup) and source in WEAK:
            values = tuple(literal(item, target).value for item in value.values)
            return replace(value, kind=target, values=values)
        if target is f16:
            rounded: Expression = self.call(prelude.round_to_f16, self.cast(value, f64))
            return rounded
        if isinstance(value, Convert) and {source, target} <= set(WHOLE):
            (inner,) = value.operands
            if inner.kind is target and width(target) == width(source):
                return inner
        return Convert(target, operands=(value,))

    def convert(self, value: Any, target: type) -> Any:
        """`f32(value)` and the like."""
        source = kind(value)
        if target is bool:
            return self.truth(value)
        if source in REAL and target not in REAL:
            raise Refusal(
                f"{NAMES[target]}() does not take a float; use to_i32, to_u32, to_i64 or to_u64"
            )
        if is_constant(value):
            return literal(value, target).value
        if source is not target:
            require_firm(value)
        return self.cast(value, target)

    def truth(self, value: Any) -> Any:
        if is_constant(value):
            return bool(value)
        return value if kind(value) is bool else self.compare("!=", value, 0)

    def negate(self, value: Any) -> Any:
        value = self.truth(value)
        return not value if is_constant(value) else Operation(bool, "!", operands=(value,))

    def unary(self, symbol: str, value: Any) -> Any:
        source = kind(value)
        if source not in (WHOLE if symbol == "~" else REAL + WHOLE):
            raise Refusal(f"unary {symbol} does not take {NAMES[source]}")
        if symbol == "+":
            return value
        if is_constant(value):
            return -value if symbol == "-" else ~value
        if source in INTEGERS:
            require_firm(value)
            if symbol == "-":
                return self.binary("-", 0, value)
        return Operation(source, symbol, operands=(value,), loose=value.loose)

    def absolute(self, value: Any) -> Any:
        source = kind(value)
        if source in REAL:
            typed = self.cast(value, f64 if source is float else source)
            return replace(self.cast(self.call(primitives.fabs, typed), source), loose=value.loose)
        if source is i32 and not value.loose:
            return self.call(primitives.wrapping_abs, value)
        value = self.share(value)
        if source not in (*SIGNED, int):
            return self.select(self.compare("<", value, 0), self.unary("-", value), value)
        negated = self.share(self.unary("-", value))
        return self.select(self.compare("<", value, negated), negated, value)  # A vector maximum.

    def binary(self, symbol: str, left: Any, right: Any) -> Any:
        fold, accepted = BINARY[symbol]
        if not (is_scalar(left) and is_scalar(right)):
            joins = symbol == "+" and isinstance(left, tuple) and isinstance(right, tuple)
            repeats = symbol == "*" and isinstance(left, tuple) and isinstance(right, int)
            if joins or repeats or is_constant((left, right)):
                return fold(left, right)
        common = common_kind(left, right)
        constant = is_constant((left, right))
        if common not in accepted and not (constant and (common in WEAK or symbol == "**")):
            hint = "; it is for constants only" if symbol == "**" else "; convert it first"
            raise Refusal(f"{symbol} does not take {NAMES[common]}{hint}")
        if constant:
            return fold(left, right)
        require_firm(left, right)
        if symbol == "/" and common is int:
            common = float
        a, b = self.cast(left, common), self.cast(right, common)
        if common is f16:
            wide = Operation(f64, symbol, operands=(self.cast(a, f64), self.cast(b, f64)))
            return self.cast(wide, f16)
        if symbol in ("//", "%", "<<", ">>"):
            held = carrier(common)
            return self.cast(self._guarded(symbol, self.cast(a, held), self.cast(b, held)), common)
        if common in SIGNED and symbol in "+-*":  # Only unsigned arithmetic wraps in C.
            twin = unsigned(common)
            return self.cast(self.binary(symbol, self.cast(a, twin), self.cast(b, twin)), common)
        return Operation(common, symbol, operands=(a, b))

    def _guarded(self, symbol: str, a: Expression, b: Expression) -> Any:
        """Division and shifts, which C leaves undefined for some right operands."""
        known = int(b.value) if isinstance(b, Literal) else -1
        if symbol in ("//", "%"):
            if known > 0 and known.bit_count() == 1:
                if symbol == "%":
                    return self.binary("&", a, known - 1)
                return self.binary(">>", a, known.bit_length() - 1)
            return self.call(prelude.floor_divide if symbol == "//" else prelude.modulo, a, b)
        plain = 0 <= known < width(a.kind)
        if symbol == ">>":
            return self.call(primitives.raw_shift_right if plain else prelude.shift_right, a, b)
        a, b = self.cast(a, unsigned(a.kind)), self.cast(b, unsigned(a.kind))
        return self.call(primitives.raw_shift_left if plain else prelude.shift_left, a, b)

    def compare(self, symbol: str, left: Any, right: Any) -> Any:
        if is_constant((left, right)):
            if is_scalar(left) and is_scalar(right):
                common_kind(left, right)
            return bool(COMPARISONS[symbol](left, right))
        common = common_kind(left, right)
        if common in REAL:
            require_firm(left, right)
        elif any(kind(side) is int and not is_constant(side) for side in (left, right)):
            common = u64 if common is u64 else i64  # NumPy compares a Python int by its value.
        return Operation(bool, symbol, operands=(self.cast(left, common), self.cast(right, common)))

    def extreme(self, symbol: str, values: tuple[Any, ...]) -> Any:
        """Python's min ("<") or max (">"): a later value wins only if it compares better."""
        best, *others = map(self.share, values)
        for other in others:
            best = self.share(best)
            best = self.select(self.compare(symbol, other, best), other, best)
        return best

    def placeholder(self, *choices: Any) -> Any:
        """Nameless variables that can hold any one of the choices."""
        if any(isinstance(choice, tuple) for choice in choices):
            if len({len(choice) if isinstance(choice, tuple) else -1 for choice in choices}) > 1:
                raise Refusal("a tuple is mixed with a number, or with a tuple of another length")
            return tuple(self.placeholder(*items) for items in zip(*choices, strict=True))
        common = common_kind(*choices)
        return Variable(common, "", loose=common not in WEAK and not all(map(is_firm, choices)))

    def declare(self, placeholder: Any, name: str) -> Any:
        """Give placeholders names of their own."""
        if isinstance(placeholder, tuple):
            return tuple(self.declare(item, f"{name}{i}") for i, item in enumerate(placeholder))
        return replace(placeholder, name=self.names.fresh(name))

    def select(self, condition: Any, chosen: Any, otherwise: Any) -> Any:
        return self.choose(condition, lambda: chosen, lambda: otherwise)

    def choose(self, condition: Any, first: Callable[[], Any], second: Callable[[], Any]) -> Any:
        """`first() if condition else second()`, without a branch where both are cheap."""
        if is_constant(condition):
            return first() if condition else second()
        arms: list[list[Expression]] = []
        blocks: tuple[list[Statement], ...] = ([], [])
        values = []
        for block, translate in zip(blocks, (first, second), strict=True):
            with self.within(block):
                values.append(translate())
        result = self.placeholder(*values)
        slots = leaves(result)
        for block, value in zip(blocks, values, strict=True):
            with self.within(block):
                pairs = zip(leaves(value), slots, strict=True)
                arms.append([self.cast(leaf, slot.kind) for leaf, slot in pairs])
        eager = SPECULATE.value == "yes" and is_cheap([*blocks[0], *blocks[1], *arms[0], *arms[1]])
        if eager or not any(blocks):
            self.block += [*blocks[0], *blocks[1]]
            condition = self.share(condition) if len(slots) > 1 else condition
            picks = [
                _pick(slot, condition, a, b, eager) for slot, a, b in zip(slots, *arms, strict=True)
            ]
            return rebuild(result, picks)
        result = self.declare(result, "t")
        for block, arm in zip(blocks, arms, strict=True):
            with self.within(block):
                for target, leaf in zip(leaves(result), arm, strict=True):
                    self.set(target, leaf)
        self.block.append(If(operands=(condition,), blocks=blocks))
        return result


def _pick(
    slot: Variable, test: Expression, a: Expression, b: Expression, eager: bool
) -> Expression:
    if eager and slot.kind is bool:
        if isinstance(b, Literal) and not b.value:
            return Operation(bool, "&", operands=(test, a))
        if isinstance(a, Literal) and a.value:
            return Operation(bool, "|", operands=(test, b))
    return Select(slot.kind, eager, operands=(test, a, b), loose=is_loose(slot))
