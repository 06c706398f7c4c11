"""Integer operations modulo 2^64. Each also says whether its result is defined."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from ulpcheck.formats import IntFormat
from ulpcheck.language import Bool, Integer, helper, i64, u64
from ulpcheck.screen.formulas.estimate import KNOWN, UNDEFINED, Status
from ulpcheck.screen.formulas.model import Formulas, Kernel, Tiers, in_tiers


@helper
def _absolute(x: Integer) -> tuple[Integer, Bool]:
    size = -x if x < 0 else x
    return size, size >= 0


@helper
def _larger(x: Integer, y: Integer) -> tuple[Integer, Bool]:
    return x if x > y else y, True


@helper
def _smaller(x: Integer, y: Integer) -> tuple[Integer, Bool]:
    return x if x < y else y, True


@helper
def _multiply_add(x: Integer, y: Integer, z: Integer) -> tuple[Integer, Bool]:
    return x * y + z, True


@helper
def _sum(x: Integer, y: Integer) -> tuple[Integer, Bool]:
    return x + y, True


@helper
def _difference(x: Integer, y: Integer) -> tuple[Integer, Bool]:
    return x - y, True


@helper
def _product(x: Integer, y: Integer) -> tuple[Integer, Bool]:
    return x * y, True


@helper
def _quotient(x: Integer, y: Integer) -> tuple[Integer, Bool]:
    floor = x // y
    overflowed = x < 0 and y < 0 and floor < 0
    return floor + 1 if floor < 0 and floor * y != x else floor, y != 0 and not overflowed


@helper
def _left_shift(x: Integer, count: Any) -> tuple[Integer, Bool]:
    return x << type(x)(count), count >= 0


@helper
def _right_shift(x: Integer, count: Any) -> tuple[Integer, Bool]:
    return x >> type(x)(count), count >= 0


@helper
def _and(x: Integer, y: Integer) -> tuple[Integer, Bool]:
    return x & y, True


@helper
def _or(x: Integer, y: Integer) -> tuple[Integer, Bool]:
    return x | y, True


@helper
def _xor(x: Integer, y: Integer) -> tuple[Integer, Bool]:
    return x ^ y, True


def _fitted(operation: Kernel, args: Sequence[IntFormat], result: IntFormat, wraps: bool) -> Tiers:
    """A 64-bit operation, with its result fitted to a format of the same signedness."""
    kind: Any = i64 if result.signed else u64
    last: Any = i64 if args[-1].signed else u64
    spare_bits = 64 - result.width

    @helper
    def fitted(outcome: tuple[kind, Bool]) -> tuple[kind, Status]:
        value, defined = outcome
        wrapped = value << spare_bits >> spare_bits
        return wrapped, KNOWN if defined and (wraps or wrapped == value) else UNDEFINED

    @helper
    def unary(x: kind) -> tuple[kind, Status]:
        return fitted(operation(x))

    @helper
    def binary(x: kind, y: last) -> tuple[kind, Status]:
        return fitted(operation(x, y))

    @helper
    def ternary(x: kind, y: kind, z: last) -> tuple[kind, Status]:
        return fitted(operation(x, y, z))

    return in_tiers((unary, binary, ternary)[len(args) - 1])


FORMULAS: Formulas = {
    "iabs": partial(_fitted, _absolute),
    "imax": partial(_fitted, _larger),
    "imin": partial(_fitted, _smaller),
    "iadd": partial(_fitted, _sum),
    "isub": partial(_fitted, _difference),
    "imul": partial(_fitted, _product),
    "imuladd": partial(_fitted, _multiply_add),
    "idiv": partial(_fitted, _quotient),
    "shl": partial(_fitted, _left_shift),
    "shr": partial(_fitted, _right_shift),
    "iand": partial(_fitted, _and),
    "ior": partial(_fitted, _or),
    "ixor": partial(_fitted, _xor),
}
