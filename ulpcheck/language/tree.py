"""The typed tree that the front end builds and the emitters print.

It holds scalars only: tuples are flattened, f16 arithmetic is spelt out, and each operator means
what it does in C. Expressions have no effects.
"""

import ast
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from ulpcheck.language.primitives import Primitive
from ulpcheck.language.subroutines import Subroutine

# A larger helper is not worth evaluating just to avoid a branch.
CHEAP_SIZE = 150


class Place(NamedTuple):
    """The source that an expression was made from."""

    file: str
    node: ast.expr | ast.stmt

    @property
    def line(self) -> int:
        return self.node.lineno

    @property
    def text(self) -> str:
        return ast.unparse(self.node).partition("\n")[0]


TRANSLATING: ContextVar[Place | None] = ContextVar("translating", default=None)


@contextmanager
def translating(file: str, node: ast.expr | ast.stmt) -> Iterator[None]:
    """Give this place to the expressions that are made in the block."""
    outer = TRANSLATING.set(Place(file, node))
    try:
        yield
    finally:
        TRANSLATING.reset(outer)


@dataclass(frozen=True, eq=False)
class Expression:
    kind: type
    operands: tuple["Expression", ...] = field(default=(), kw_only=True)
    # Under `pure` the value may still be a Python number, as in `0.0 if tiny else x`.
    loose: bool = field(default=False, kw_only=True)
    place: Place | None = field(default_factory=TRANSLATING.get, kw_only=True, repr=False)


@dataclass(frozen=True, eq=False)
class Literal(Expression):
    value: Any


@dataclass(frozen=True, eq=False)
class Variable(Expression):
    name: str


@dataclass(frozen=True, eq=False)
class Operation(Expression):
    """One or two operands of one type. The symbol is C's."""

    symbol: str


@dataclass(frozen=True, eq=False)
class Convert(Expression):
    pass


@dataclass(frozen=True, eq=False)
class Select(Expression):
    """The operands are a condition and two choices. If `eager`, both may be evaluated."""

    eager: bool


@dataclass(frozen=True, eq=False)
class Apply(Expression):
    primitive: Primitive


@dataclass(frozen=True, eq=False)
class Call(Expression):
    function: "Specialisation"


@dataclass(frozen=True, eq=False)
class Lookup(Expression):
    """An item of a constant table."""

    values: tuple[Any, ...]
    name: str


@dataclass(frozen=True, eq=False)
class Address(Expression):
    """An array parameter; `kind` is that of its items."""

    name: str


@dataclass(frozen=True, eq=False)
class Load(Expression):
    """The operands are an address and an index."""


@dataclass(frozen=True, eq=False)
class Statement:
    operands: tuple[Expression, ...] = field(default=(), kw_only=True)
    blocks: tuple[list["Statement"], ...] = field(default=(), kw_only=True)
    targets: tuple[Variable, ...] = field(default=(), kw_only=True)


class Assign(Statement):
    """One operand. A call fills as many targets as it has results."""


class Store(Statement):
    """The operands are an address, an index and a value."""


class If(Statement):
    """One operand and two blocks."""


class While(Statement):
    """One operand and one block."""


@dataclass(frozen=True, eq=False)
class For(Statement):
    """Counts from the first operand to the second, which the block does not change."""

    counter: Variable
    step: int


class Break(Statement):
    pass


class Continue(Statement):
    pass


class Return(Statement):
    pass


@dataclass(eq=False)
class Specialisation:
    """A helper or a routine, translated for one choice of types and constants."""

    name: str
    doc: str
    parameters: list[Variable | Address]
    body: list[Statement]
    results: list[type]
    returned: Any  # What a call gives: nested tuples of variables that stand for the results.
    subroutine: Subroutine

    @cached_property
    def size(self) -> int:
        return sum(1 for _ in walk(self.body))

    @cached_property
    def calls(self) -> list["Specialisation"]:
        return [node.function for node in walk(self.body) if isinstance(node, Call)]

    @cached_property
    def cheap(self) -> bool:
        return self.size <= CHEAP_SIZE and all(
            isinstance(node, If | Return) or _is_cheap(node) for node in walk(self.body)
        )


def walk(nodes: Sequence[Statement | Expression]) -> Iterator[Statement | Expression]:
    """Every node in and below the given ones."""
    pending = list(reversed(nodes))
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, Statement):
            for block in reversed(node.blocks):
                pending.extend(reversed(block))
            pending.extend(node.targets)
        pending.extend(reversed(node.operands))


def is_cheap(nodes: Sequence[Statement | Expression]) -> bool:
    """Whether it is safe, and worth a branch, to evaluate these where Python would not."""
    return all(map(_is_cheap, walk(nodes)))


def _is_cheap(node: Statement | Expression) -> bool:
    if isinstance(node, Apply):
        return node.primitive.cheap
    if isinstance(node, Call):
        return node.function.cheap
    return isinstance(node, Assign | Expression) and not isinstance(node, Address | Lookup)


def ends_flow(block: list[Statement]) -> bool:
    """Whether control never reaches the end of the block."""
    last = block[-1] if block else None
    if isinstance(last, If):
        return all(map(ends_flow, last.blocks))
    if isinstance(last, While):
        return isinstance(last.operands[0], Literal) and not _breaks(last.blocks[0])
    return isinstance(last, Return | Break | Continue)


def _breaks(block: list[Statement]) -> bool:
    return any(
        isinstance(statement, Break)
        or (isinstance(statement, If) and any(map(_breaks, statement.blocks)))
        for statement in block
    )
