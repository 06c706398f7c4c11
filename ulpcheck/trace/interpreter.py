"""Runs a routine's typed tree on one input, with the bits of every backend, and keeps a tape."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ulpcheck.functions import lookup_function
from ulpcheck.language import Routine, f16, f64, prelude, primitives, tree
from ulpcheck.language.operations import BINARY, COMPARISONS, REAL
from ulpcheck.language.scalars import carrier
from ulpcheck.language.tree import Place
from ulpcheck.routines import hw
from ulpcheck.trace.tape import Entry, Tape, Untraceable

MOST_ENTRIES = 5_000
_MOST_STATEMENTS = 200_000

_UNARY: dict[str, Callable[[Any], Any]] = {
    "-": operator.neg,
    "~": operator.invert,
    "!": operator.not_,
}
_ROUNDED = ("fma", "sqrt", "exp64", "log64", "pow64")
_TO_BITS = (primitives.bits_of_f32, primitives.bits_of_f64, prelude.bits_of_f16)
_FROM_BITS = (primitives.f32_of_bits, primitives.f64_of_bits, prelude.f16_from_bits)
# Each only rounds its first argument, though it does so by way of bits.
_ROUNDINGS = (prelude.round_to_f16, hw.deliver, hw.flush)
# A user thinks of these modules' functions as operations, so they stand at the caller's line.
_BUILT_IN = (prelude.__name__, hw.__name__)


@dataclass(frozen=True)
class _Word:
    """An integer or a bool, and the floats from whose bits it came, with the places of that."""

    value: Any
    sources: tuple[tuple[Entry, Place], ...] = ()


_Value = Entry | _Word


@dataclass(frozen=True)
class _Jump:
    statement: tree.Statement
    values: Sequence[_Value] = ()


def record(function: tree.Specialisation, args: Sequence[Any]) -> Tape:
    """Run a routine on NumPy scalars, in the caller's rounding mode."""
    interpreter = _Interpreter()
    with np.errstate(all="ignore"):
        given = [Entry(x) if isinstance(x, np.floating) else _Word(x) for x in args]
        results = interpreter.run(function, given)
    interpreter.tape.results = [r if isinstance(r, Entry) else r.value for r in results]
    interpreter.tape.stops = {
        place: carried
        for entry, place, carried in interpreter.stops
        if entry not in interpreter.kept
    }
    return interpreter.tape


def _converted(value: Any, kind: type) -> Any:
    """As C converts."""
    return np.array(value).astype(kind if kind is f16 else carrier(kind))[()]


def _has_exact_function(callee: Any) -> bool:
    is_scalar = isinstance(callee, Routine) and callee.lanes == 1
    return is_scalar and lookup_function(callee.function) is not None


def _sources(operands: Sequence[_Value]) -> tuple[tuple[Entry, Place], ...]:
    words = (each for each in operands if isinstance(each, _Word))
    return tuple(dict.fromkeys(source for word in words for source in word.sources))


def _settle_shifted(entry: Entry, other: _Value | None = None, difference: Any = None) -> bool:
    """Whether a sum with a large constant was made in order to round, as x + 1.5 * 2^23 is.

    It was, if its bits are taken, or if a constant is then taken off. Like `rint` it is a decision,
    so the shadow follows it.
    """
    total = entry
    if entry.is_shifted:
        return True
    while total.operation == "round":
        total = total.operands[0]
    if total.operation not in ("+", "-", "fma"):
        return False
    terms = total.operands[-1:] if total.operation == "fma" else total.operands
    least = max(2.0 ** (np.finfo(entry.value.dtype).nmant // 2), abs(float(entry.value)) / 2)
    if not any(not term.varies and abs(float(term.value)) >= least for term in terms):
        return False
    if other is not None and (getattr(other, "varies", True) or abs(float(difference)) > least):
        return False
    entry.operation, entry.operands, entry.is_shifted = "", (), True
    return True


class _Interpreter:
    def __init__(self) -> None:
        self.tape = Tape()
        self.stops: list[tuple[Entry, Place, str]] = []
        self.kept: set[Entry] = set()  # Floats whose bits were taken, and whose shadow went on.
        self._names: dict[str, _Value] = {}
        self._calls: tuple[Place, ...] = ()  # The innermost first.
        self._module = ""
        self._statements = 0

    def run(self, function: tree.Specialisation, args: Sequence[_Value]) -> Sequence[_Value]:
        outer = self._names, self._module
        self._names = {each.name: arg for each, arg in zip(function.parameters, args, strict=True)}
        if self._module != hw.__name__:
            self._module = function.subroutine.python.__module__
        jump = self._block(function.body)
        self._names, self._module = outer
        return jump.values if jump else ()

    def _block(self, block: Sequence[tree.Statement]) -> _Jump | None:
        self._statements += len(block) or 1
        if self._statements > _MOST_STATEMENTS:
            raise Untraceable(f"it runs over {_MOST_STATEMENTS:,} statements")
        return next(filter(None, map(self._statement, block)), None)

    def _statement(self, node: tree.Statement) -> _Jump | None:
        match node:
            case tree.Assign(operands=(tree.Call() as call,)):
                names = (target.name for target in node.targets)
                self._names.update(zip(names, self._call(call), strict=True))
            case tree.Assign(operands=(operand,), targets=(target,)):
                self._names[target.name] = self._value(operand)
            case tree.If(operands=(test,)):
                return self._block(node.blocks[0 if self._value(test).value else 1])
            case tree.While(operands=(test,)):
                while self._value(test).value:
                    jump = self._block(node.blocks[0])
                    if jump and not isinstance(jump.statement, tree.Continue):
                        return jump if isinstance(jump.statement, tree.Return) else None
            case tree.For(counter, step):
                start, stop = (int(self._value(end).value) for end in node.operands)
                for turn in range(start, stop, step):
                    self._names[counter.name] = _Word(np.int64(turn))
                    jump = self._block(node.blocks[0])
                    if jump and not isinstance(jump.statement, tree.Continue):
                        return jump if isinstance(jump.statement, tree.Return) else None
            case _:
                return _Jump(node, [self._value(each) for each in node.operands])
        return None

    def _value(self, node: tree.Expression) -> _Value:
        match node:
            case tree.Literal(kind, value):
                return self._constant(_converted(value, kind))
            case tree.Variable(_, name):
                # Compiled code may read a variable before it is set, if it then drops the value.
                return self._names.get(name) or self._constant(_converted(0, node.kind))
            case tree.Select(operands=(test, chosen, otherwise)):
                return self._value(chosen if self._value(test).value else otherwise)
            case tree.Call():
                return self._call(node)[0]
        operands = [self._value(each) for each in node.operands]
        values = [each.value for each in operands]
        match node:
            case tree.Lookup(kind, items):
                return self._constant(_converted(items[values[0]], kind))
            case tree.Convert(kind):
                return self._convert(node, operands[0], _converted(values[0], kind))
            case tree.Apply(_, primitive):
                return self._apply(node, primitive, operands)
        assert isinstance(node, tree.Operation), "only a kernel has arrays"
        if node.symbol in COMPARISONS:
            return _Word(COMPARISONS[node.symbol](*values))
        is_unary = len(values) == 1
        value = _UNARY[node.symbol](*values) if is_unary else BINARY[node.symbol][0](*values)
        if node.kind not in REAL:
            return _Word(value, _sources(operands))
        if is_unary:
            return self._enter(node, value, "scale", [operands[0], self._constant(f64(-1))], False)
        if node.symbol in "+-" and isinstance(operands[0], Entry):
            _settle_shifted(operands[0], operands[1], value)
        return self._enter(node, value, node.symbol, operands)

    def _constant(self, value: Any) -> _Value:
        return Entry(value, varies=False) if isinstance(value, np.floating) else _Word(value)

    def _places(self, node: tree.Expression) -> tuple[Place, ...]:
        assert node.place
        return self._calls if self._module in _BUILT_IN else (node.place, *self._calls)

    def _enter(
        self,
        node: tree.Expression,
        value: Any,
        operation: str,
        operands: Sequence[_Value],
        is_step: bool = True,
    ) -> Entry:
        if len(self.tape.entries) >= MOST_ENTRIES:
            raise Untraceable(f"it makes over {MOST_ENTRIES:,} float operations")
        given = tuple(each if isinstance(each, Entry) else Entry(each.value) for each in operands)
        varies, is_step = (
            any(each.varies for each in given),
            is_step and self._module != hw.__name__,
        )
        entry = Entry(value, operation, given, self._places(node), varies, is_step)
        self.tape.entries.append(entry)
        return entry

    def _convert(self, node: tree.Expression, operand: _Value, value: Any) -> _Value:
        if node.kind not in REAL:
            return _Word(value, _sources([operand]))
        self.stops += [(*source, "") for source in _sources([operand])]
        widens = isinstance(operand, Entry) and value.itemsize >= operand.value.itemsize
        return self._enter(node, value, "round", [operand], is_step=not widens)

    def _apply(self, node: tree.Expression, callee: Any, operands: Sequence[_Value]) -> _Value:
        first = operands[0]
        value = _converted(callee(*(each.value for each in operands)), node.kind)
        if callee in _TO_BITS:
            assert isinstance(first, Entry)
            is_followed = first.varies and not _settle_shifted(first)
            return _Word(value, ((first, self._places(node)[0]),) * is_followed)
        if callee in _FROM_BITS:
            return self._from_bits(node, value, _sources(operands))
        if node.kind not in REAL:
            return _Word(value, _sources(operands))
        if callee in _ROUNDINGS:
            assert isinstance(first, Entry)
            if callee is prelude.round_to_f16 and first.places == self._places(node):
                first.is_step = False  # An f16 operation is one in f64, and then this rounding.
            return self._enter(node, value, "round", [first])
        if callee.name in _ROUNDED:
            return self._enter(node, value, callee.name, operands)
        if callee in (primitives.fabs, primitives.copysign, primitives.as_f16):
            sign = math.copysign(1, value) * math.copysign(1, first.value)
            return self._enter(node, value, "scale", [first, self._constant(f64(sign))], False)
        return Entry(value)  # floor and its like decide, as a branch does.

    def _from_bits(
        self, node: tree.Expression, value: Any, sources: Sequence[tuple[Entry, Place]]
    ) -> Entry:
        """If only a float's sign and exponent were changed, its shadow is scaled to match."""
        for source, _ in sources:
            significand = abs(math.frexp(source.value)[0])
            if 0.5 < significand == abs(math.frexp(value)[0]) < 1:
                self.kept.add(source)
                factor = Entry(np.longdouble(value) / np.longdouble(source.value), varies=False)
                return self._enter(node, value, "scale", [source, factor], is_step=False)
        self.stops += [(*source, "") for source in sources]
        return Entry(value, varies=bool(sources))

    def _call(self, node: tree.Call) -> Sequence[_Value]:
        function, callee = node.function, node.function.subroutine
        given = [self._value(each) for each in node.operands]
        if callee in (*_ROUNDINGS, *_TO_BITS, *_FROM_BITS):
            return [self._apply(node, callee, given)]
        is_routine = _has_exact_function(callee)
        gates = [
            self._enter(node, each.value, "round", [each], is_step=False)
            if is_routine and isinstance(each, Entry)
            else each
            for each in given
        ]
        outer, entries, stops = self._calls, len(self.tape.entries), len(self.stops)
        self._calls = self._places(node)
        results = self.run(function, gates)
        self._calls = outer
        if callee.python.__module__ == hw.__name__ != self._module:
            # The instruction is one step, whatever its model does.
            for result in set(results) & set(self.tape.entries[entries:]):
                assert isinstance(result, Entry)
                result.is_step = True
        lost = [stop for stop in self.stops[stops:] if stop[0] not in self.kept and not stop[2]]
        if not (is_routine and lost):
            return results
        self.stops[stops:] = [(e, place, by or callee.name) for e, place, by in self.stops[stops:]]
        assert isinstance(callee, Routine)
        return self._carried(node, callee, given, gates, results)

    def _carried(
        self,
        node: tree.Call,
        callee: Routine,
        given: Sequence[_Value],
        gates: Sequence[_Value],
        results: Sequence[_Value],
    ) -> list[_Value]:
        """The shadow stopped within a routine. Its function carries the arguments' errors over."""
        for gate in gates:
            if isinstance(gate, Entry):
                gate.operation, gate.operands = "", ()
        carried = list(results)
        for index, result in enumerate(results):
            if isinstance(result, Entry):
                entry = self._enter(node, result.value, "carry", [result, *given], is_step=False)
                entry.carried, carried[index] = (callee, index), entry
        return carried
