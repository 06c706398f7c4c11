"""Calls: to helpers, to primitives, and to the few Python built-ins that the language has."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias, TypeVar, cast

from ulpcheck.language import prelude
from ulpcheck.language.annotations import (
    Anything,
    Bindings,
    Pointer,
    Repeated,
    Shape,
    adapts,
    describe,
    item_shapes,
    leaves,
    rebuild,
)
from ulpcheck.language.operations import Operations
from ulpcheck.language.primitives import Primitive
from ulpcheck.language.scalars import NAMES, SIZED, f16, f64
from ulpcheck.language.subroutines import Subroutine
from ulpcheck.language.tree import (
    TRANSLATING,
    Address,
    Apply,
    Assign,
    Call,
    Expression,
    Return,
    Specialisation,
    Variable,
)
from ulpcheck.language.values import (
    Refusal,
    is_constant,
    is_firm,
    is_loose,
    is_scalar,
    kind,
    literal,
    require_firm,
)

Specialise: TypeAlias = Callable[[Subroutine, tuple[Any, ...], Bindings], Specialisation]

# These only rearrange tuples, so they can run on tuples of expressions.
STRUCTURAL = (len, tuple, reversed, zip, enumerate, leaves, rebuild)


class Calls(Operations):
    def __init__(self, specialise: Specialise) -> None:
        super().__init__()
        self.specialise = specialise

    def call(self, callee: Any, *args: Any, **keywords: Any) -> Any:
        if isinstance(callee, Subroutine):
            return self._call_subroutine(callee, callee.arrange(args, keywords))
        if callee is cast:  # It is only there for mypy.
            return args[1]
        if callee in (*SIZED, bool) and len(args) == 1 and is_scalar(args[0]):
            return self.convert(args[0], callee)
        if callee in (min, max) and not keywords:
            values = args[0] if len(args) == 1 else args
            return self.extreme("<" if callee is min else ">", tuple(values))
        if callee in STRUCTURAL or is_constant((*args, *keywords.values())):
            result = callee(*args, **keywords)
            return tuple(result) if callee in (reversed, zip, enumerate) else result
        if callee is abs:
            return self.absolute(*args)
        if callee in (type, isinstance):
            require_firm(args[0])
            return kind(args[0]) if callee is type else issubclass(kind(args[0]), args[1])
        raise Refusal(
            f"{getattr(callee, '__name__', 'this')} takes only constants here; use a primitive of "
            "ulpcheck.language, or a function marked @helper"
        )

    def fit(self, shape: Shape, value: Any, bindings: Bindings) -> Any:
        """Hold a value to an annotation, as `annotations.fit` does under `pure`."""
        if isinstance(shape, TypeVar):
            if shape not in bindings and is_loose(value):
                require_firm(value)
            shape = bindings.get(shape, Anything())
        if isinstance(shape, Anything) or (shape is None and value is None):
            return value
        if isinstance(value, tuple):
            pairs = zip(item_shapes(shape, len(value)), value, strict=True)
            return tuple(self.fit(part, item, bindings) for part, item in pairs)
        if isinstance(value, Address):
            element = shape.element if isinstance(shape, Pointer) else None
            if value.kind is (bindings.get(element) if isinstance(element, TypeVar) else element):
                return value
            raise Refusal(f"expected {describe(shape)}, but got Array[{NAMES[value.kind]}]")
        if isinstance(shape, type) and (kind(value) is shape or adapts(kind(value), shape)):
            return literal(value, shape).value if is_constant(value) else self.cast(value, shape)
        raise Refusal(f"expected {describe(shape)}, but got {NAMES[kind(value)]}")

    def _call_subroutine(self, callee: Subroutine, args: tuple[Any, ...]) -> Any:
        shapes = tuple(callee.parameters.values())
        bindings: Bindings = {}
        _bind(shapes, args, bindings)
        args = self.fit(shapes, args, bindings)
        for shape in leaves(shapes):
            if isinstance(shape, TypeVar) and shape.__constraints__ and shape not in bindings:
                raise Refusal(f"{callee.name} needs an operand with a type, such as f32(...)")
        args = tuple(map(_at_run_time, shapes, args, [bindings] * len(args)))
        if isinstance(callee, Primitive):
            return self._apply(callee, args, bindings)
        function = self.specialise(callee, args, bindings)
        operands = tuple(leaf for leaf in leaves(args) if isinstance(leaf, Expression))
        if callee.python.__module__ == prelude.__name__ and (alias := _alias_of(function)):
            return replace(alias, operands=operands, place=TRANSLATING.get())
        returned = function.returned
        if is_scalar(returned) and not any(isinstance(leaf, Address) for leaf in operands):
            return Call(returned.kind, function, operands=operands, loose=returned.loose)
        result = None if returned is None else self.declare(returned, "t")
        targets = () if result is None else tuple(leaves(result))
        call = Call(tuple, function, operands=operands)
        self.block.append(Assign(targets=targets, operands=(call,)))
        return result

    def _apply(self, primitive: Primitive, args: tuple[Any, ...], bindings: Bindings) -> Any:
        result = primitive.result
        result = bindings[result] if isinstance(result, TypeVar) else result
        assert isinstance(result, type)
        if primitive.rounds and result is f16:
            return self.cast(self.call(primitive, *(self.cast(arg, f64) for arg in args)), f16)
        if any(spelling.count("{0}") > 1 for spelling in primitive.spellings.values()):
            args = self.share(args)
        return Apply(result, primitive, operands=args)


def _bind(shape: Shape, value: Any, bindings: Bindings) -> None:
    if isinstance(shape, tuple | Repeated) and isinstance(value, tuple):
        for part, item in zip(item_shapes(shape, len(value)), value, strict=True):
            _bind(part, item, bindings)
    elif isinstance(shape, Pointer) and isinstance(value, Address):
        _bind(shape.element, Variable(value.kind, ""), bindings)
    elif isinstance(shape, TypeVar) and is_scalar(value) and is_firm(value):
        if shape.__constraints__ and kind(value) not in shape.__constraints__:
            allowed = " or ".join(NAMES.get(each, str(each)) for each in shape.__constraints__)
            raise Refusal(f"expected {allowed}, but got {NAMES[kind(value)]}")
        bindings.setdefault(shape, kind(value))


def _at_run_time(shape: Shape, value: Any, bindings: Bindings) -> Any:
    """A constant for a typed parameter is passed like any number, not compiled in."""
    if isinstance(shape, tuple):
        return tuple(map(_at_run_time, shape, value, [bindings] * len(value)))
    if (isinstance(shape, type) or shape in bindings) and is_constant(value):
        return literal(value, kind(value))
    return value


def _alias_of(function: Specialisation) -> Expression | None:
    """The call that a function hands its parameters to, if that is all that it does."""
    match function.body:
        case [Return(operands=(Apply() | Call() as inner,))]:
            names = [getattr(operand, "name", None) for operand in inner.operands]
            if names == [parameter.name for parameter in function.parameters]:
                return inner
    return None
