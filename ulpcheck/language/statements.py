"""Translates the body of one function.

A name is taken for a constant, and its variable for having the type of its first value, until an
assignment shows otherwise. What was learnt is then noted, and translation starts again.
"""

import ast
from dataclasses import dataclass, field
from typing import Any

from ulpcheck.language.annotations import Bindings, leaves, rebuild
from ulpcheck.language.calls import Specialise
from ulpcheck.language.expressions import SYMBOLS, Expressions, outside_the_language
from ulpcheck.language.operations import WHOLE
from ulpcheck.language.subroutines import Subroutine
from ulpcheck.language.tree import (
    Address,
    Break,
    Continue,
    Expression,
    For,
    If,
    Literal,
    Return,
    Specialisation,
    Statement,
    Variable,
    While,
    ends_flow,
    translating,
    walk,
)
from ulpcheck.language.values import Refusal, identity, is_constant, is_scalar, kind

RESULT = "return"
TRUE = Literal(bool, True)


class StartAgain(Exception):
    """The lessons have changed."""


@dataclass
class Lessons:
    varying: set[str] = field(default_factory=set)  # Names that need a variable.
    placeholders: dict[str, Any] = field(default_factory=dict)


class Translator(Expressions):
    def __init__(
        self, subroutine: Subroutine, bindings: Bindings, lessons: Lessons, specialise: Specialise
    ) -> None:
        super().__init__(subroutine, specialise)
        self.subroutine = subroutine
        self.bindings = bindings
        self.lessons = lessons
        self.variables: dict[str, Any] = {}
        self.expired: set[str] = set()  # The targets of loops that have ended.
        # For each enclosing loop: if it is unrolled, the flag that `break` sets.
        self.loops: list[Variable | None] = []

    def function(self, body: list[ast.stmt], args: tuple[Any, ...]) -> Specialisation:
        parameters: list[Variable | Address] = []
        for name, arg in zip(self.subroutine.parameters, args, strict=True):
            value = self._receive(name, arg)
            parameters += [leaf for leaf in leaves(value) if isinstance(leaf, Variable | Address)]
            if name in self.lessons.varying:
                self._assign_parameter(name, value)
            else:
                self.locals[name] = value
        self.statements(body)
        if not ends_flow(self.block):
            if self.subroutine.result is not None and RESULT in self.lessons.placeholders:
                raise Refusal(f"{self.subroutine.name} can reach its end without a return")
            self.fit(self.subroutine.result, None, self.bindings)
        returned = self.lessons.placeholders.get(RESULT)
        results = [] if returned is None else [leaf.kind for leaf in leaves(returned)]
        name, doc = self.subroutine.name, self.subroutine.doc
        return Specialisation(name, doc, parameters, self.block, results, returned, self.subroutine)

    def _receive(self, name: str, arg: Any) -> Any:
        if is_constant(arg):
            return arg
        if isinstance(arg, tuple):
            return tuple(self._receive(f"{name}{i}", item) for i, item in enumerate(arg))
        if isinstance(arg, Address):
            return Address(arg.kind, self.names.fresh(name))
        return Variable(arg.kind, self.names.fresh(name), loose=arg.loose)

    def _assign_parameter(self, name: str, value: Any) -> None:
        """A parameter that is assigned to serves as its own variable, if it can."""
        if identity(self._widen(name, value)) == identity(value):
            self.locals[name] = self.variables[name] = value
        else:
            self.assign(name, value)

    def _widen(self, name: str, value: Any) -> Any:
        """The placeholder of a variable, which must now hold this value too."""
        known = self.lessons.placeholders.get(name)
        try:
            wider = self.placeholder(value) if known is None else self.placeholder(known, value)
        except Refusal as refusal:
            what = "the result" if name == RESULT else name
            raise Refusal(f"{what} must keep one type: {refusal}") from None
        self.lessons.placeholders[name] = wider
        if known is not None and identity(wider) != identity(known):
            raise StartAgain
        return wider

    def _needs_variable(self, name: str) -> StartAgain:
        self.lessons.varying.add(name)
        return StartAgain()

    def read(self, name: str) -> Any:
        if name in self.expired and name not in self.locals:
            raise self._needs_variable(name)
        return super().read(name)

    def assign(self, name: str, value: Any) -> None:
        if name not in self.variables and name not in self.lessons.varying:
            if name in self.locals or name in self.expired:
                raise self._needs_variable(name)
            if is_constant(value) or not all(map(is_scalar, leaves(value))):
                self.locals[name] = self._snapshot(value)
                return
        placeholder = self._widen(name, value)
        if name not in self.variables:
            self.variables[name] = self.declare(placeholder, name)
        if isinstance(value, tuple):
            value = self._snapshot(value, {name})
        for target, leaf in zip(leaves(self.variables[name]), leaves(value), strict=True):
            self.set(target, leaf)
        self.locals[name] = self.variables[name]

    def _snapshot(self, value: Any, changing: set[str] | None = None) -> Any:
        """Evaluate now whatever reads the given variables, or any variable."""
        if is_constant(value):
            return value
        changed = [self.variables.get(name, ()) for name in changing or ()]
        names = {leaf.name for leaf in leaves(tuple(changed))}

        def is_at_risk(leaf: Any) -> bool:
            return isinstance(leaf, Expression) and any(
                isinstance(node, Variable) and (changing is None or node.name in names)
                for node in walk([leaf])
            )

        kept = [self.keep(leaf) if is_at_risk(leaf) else leaf for leaf in leaves(value)]
        return rebuild(value, kept)

    def _assign_to(self, targets: list[ast.expr], value: Any) -> None:
        if len(targets) > 1 or isinstance(targets[0], ast.Tuple | ast.List):
            value = self._snapshot(value, _assigned_in(targets))
        for target, part in (pair for each in targets for pair in self.unpack(each, value)):
            if isinstance(target, ast.Subscript):
                self.store(self.value(target.value), self.value(target.slice), part)
            elif not isinstance(target, ast.Name):
                raise outside_the_language(target)
            elif target.id != "_":
                self.assign(target.id, part)

    def statements(self, nodes: list[ast.stmt]) -> None:
        for node in nodes:
            if ends_flow(self.block):
                return
            self.line = node.lineno
            with translating(self.file, node):
                self._statement(node)

    def _nested(self, nodes: list[ast.stmt]) -> list[Statement]:
        with self.within([]) as block:
            self.statements(nodes)
        return block

    def _statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Pass() | ast.Expr(ast.Constant()) | ast.AnnAssign(value=None):
                pass
            case ast.Expr(ast.Call(callee) as call) if isinstance(self.value(callee), Subroutine):
                self.value(call)
            case ast.Assign(targets, value):
                self._assign_to(targets, self.value(value))
            case ast.AnnAssign(target, _, ast.expr() as value):
                self._assign_to([target], self.value(value))  # Python ignores the annotation.
            case ast.AugAssign(ast.Name(name), op, value) if type(op) in SYMBOLS:
                self.assign(
                    name, self.binary(SYMBOLS[type(op)], self.read(name), self.value(value))
                )
            case ast.AugAssign(ast.Subscript(owner, index), op, value) if type(op) in SYMBOLS:
                array, position = self.value(owner), self.share(self.value(index))
                old = self.item(array, position, "old")
                self.store(array, position, self.binary(SYMBOLS[type(op)], old, self.value(value)))
            case ast.Return(value):
                self._return(value and self.value(value))
            case ast.If(test, body, orelse):
                condition = self.condition(test)
                if is_constant(condition):
                    self.statements(body if condition else orelse)
                else:
                    blocks = (self._nested(body), self._nested(orelse))
                    self.block.append(If(operands=(condition,), blocks=blocks))
            case ast.While(test, body, orelse=[]):
                self._while(test, body)
            case ast.For(target, ast.Call(callee, args), body, []) if self.value(callee) is range:
                self._count(target, self.spread(args), body)
            case ast.For(target, items, body, []):
                self._unrolled(target, self.unroll(self.value(items)), body)
            case ast.Break():
                if flag := self.loops[-1]:
                    self.set(flag, True)
                self.block.append(Break())
            case ast.Continue():
                self.block.append(Break() if self.loops[-1] else Continue())
            case _:
                raise outside_the_language(node)

    def _return(self, value: Any) -> None:
        value = self.fit(self.subroutine.result, value, self.bindings)
        if value is None and self.subroutine.result is None:
            self.block.append(Return())
            return
        pairs = zip(leaves(value), leaves(self._widen(RESULT, value)), strict=True)
        self.block.append(Return(operands=tuple(self.cast(leaf, to.kind) for leaf, to in pairs)))

    def _loop_body(self, body: list[ast.stmt], flag: Variable | None = None) -> None:
        self.loops.append(flag)
        self.statements(body)
        self.loops.pop()

    def _while(self, test: ast.expr, body: list[ast.stmt]) -> None:
        with self.within([]) as block:
            condition = self.condition(test)
            if is_constant(condition):
                if not condition:
                    return
                condition = TRUE
            elif block:  # The test needs statements of its own, on every turn.
                block.append(If(operands=(self.negate(condition),), blocks=([Break()], [])))
                condition = TRUE
            self._loop_body(body)
        self.block.append(While(operands=(condition,), blocks=(block,)))

    def _enter(self, target: ast.expr, value: Any) -> set[str]:
        """Bind a loop's target, without a variable if possible; return the names so bound."""
        bound = set()
        for part, item in self.unpack(target, value):
            if not isinstance(part, ast.Name):
                raise outside_the_language(part)
            if part.id == "_":
                continue
            if part.id in self.locals or part.id in self.lessons.varying:
                self.assign(part.id, item)
            else:
                self.locals[part.id] = item
                bound.add(part.id)
        return bound

    def _leave(self, bound: set[str]) -> None:
        self.expired |= bound
        for name in bound:
            del self.locals[name]

    def _count(self, target: ast.expr, args: tuple[Any, ...], body: list[ast.stmt]) -> None:
        if not 1 <= len(args) <= 3 or any(kind(arg) not in WHOLE for arg in args):
            raise Refusal("range takes one to three integers")
        start, stop, step = (0, *args, 1) if len(args) == 1 else (*args, 1)[:3]
        if not is_constant(step) or step == 0:
            raise Refusal("the step of a range must be a constant other than 0")
        start, stop = self._snapshot((start, stop), _assigned_in([target, *body]))
        ends = (self.cast(start, int), self.cast(self.share(stop), int))
        counter = Variable(int, self.names.fresh(ast.unparse(target).strip("_") or "turn"))
        with self.within([]) as block:
            bound = self._enter(target, counter)
            self._loop_body(body)
        self._leave(bound)
        self.block.append(For(counter, int(step), operands=ends, blocks=(block,)))

    def _unrolled(self, target: ast.expr, items: tuple[Any, ...], body: list[ast.stmt]) -> None:
        items = self._snapshot(self.share(items), _assigned_in([target, *body]))
        jumps = any(
            isinstance(n, ast.Break | ast.Continue) for each in body for n in ast.walk(each)
        )
        done = self.keep(Literal(bool, False), "done") if jumps else None
        for item in items:
            if ends_flow(self.block):
                return
            with self.within([]) as block:
                bound = self._enter(target, item)
                self._loop_body(body, done)
            self._leave(bound)
            if done is None:
                self.block += block
            else:  # Each turn is a loop that runs once, so that a jump can leave it.
                block += [] if ends_flow(block) else [Break()]
                self.block.append(While(operands=(self.negate(done),), blocks=(block,)))


def _assigned_in(nodes: list[ast.stmt] | list[ast.expr] | list[ast.AST]) -> set[str]:
    found = (node for root in nodes for node in ast.walk(root))
    return {n.id for n in found if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
