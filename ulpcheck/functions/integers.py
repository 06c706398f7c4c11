"""Integer arithmetic, shifts and logic, in any integer format."""

import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from ulpcheck.formats import Bits, IntFormat, Signature
from ulpcheck.functions.estimate import KNOWN, UNDEFINED, Status
from ulpcheck.functions.model import (
    SKIP,
    WORDS_PER_ARGUMENT,
    Answer,
    Context,
    Definition,
    Formula,
    Function,
    Kernel,
    Sampler,
    Skip,
)
from ulpcheck.functions.samplers import Words
from ulpcheck.language import Bool, Integer, helper, i64, u64


def _argument_formats(signature: Signature) -> tuple[IntFormat, ...]:
    return cast(tuple[IntFormat, ...], signature.args)


def _exact_quotient(x: int, y: int) -> int | Skip:
    if y == 0:
        return SKIP
    return abs(x) // abs(y) * (-1 if (x < 0) != (y < 0) else 1)


def _exact_left_shift(x: int, count: int) -> int | Skip:
    # Longer shifts agree modulo every width, and would only cost memory.
    return SKIP if count < 0 else x << min(count, 64)


def _exact_right_shift(x: int, count: int) -> int | Skip:
    return SKIP if count < 0 else x >> count


# The same operations modulo 2^64, for the screen. Each also says whether its result is defined.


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


def _kernel(operation: Kernel, args: Sequence[IntFormat], result: IntFormat, wraps: bool) -> Kernel:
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

    return (unary, binary, ternary)[len(args) - 1]


def _corners(fmt: IntFormat) -> list[int]:
    """The format's ends, and where a carry crosses between the halves of a value."""
    half = 1 << fmt.width // 2
    values = {fmt.lowest, -half, -1, 0, 1, 100, half - 1, half, fmt.sign_bit, fmt.highest}
    return sorted(value for value in values if fmt.lowest <= value <= fmt.highest)


def _all_corners(signature: Signature) -> list[tuple[int, ...]]:
    return list(itertools.product(*map(_corners, _argument_formats(signature))))


def _shift_corners(signature: Signature) -> list[tuple[int, ...]]:
    value, count = _argument_formats(signature)
    counts = (0, value.width // 2, value.width, 2 * value.width, count.highest)
    return list(itertools.product(_corners(value), counts))


def _any_length(fmt: IntFormat, words: Words) -> Bits:
    """A quarter uniform; the rest with a uniform count of leading zeros or, half the time, ones."""
    pattern, length, choice = words
    dropped = np.where(choice & 3 == 0, 0, length % fmt.width).astype(fmt.dtype)
    short: Bits = pattern.astype(fmt.dtype) >> dropped
    # An unsigned value with leading ones is huge, so those are drawn less often.
    inverted = (choice >> 2) % (2 if fmt.signed else 8) == 0
    return np.where(inverted, ~short, short).astype(fmt.dtype)


def _sample_operands(signature: Signature, words: Words) -> list[Bits]:
    groups = np.split(words, len(signature.args))
    return list(map(_any_length, _argument_formats(signature), groups))


def _sample_divisions(signature: Signature, words: Words) -> list[Bits]:
    """Half of the dividends lie on a multiple of the divisor, or one step to either side."""
    x_format, y_format = _argument_formats(signature)
    x, y = _sample_operands(signature, words)
    y = np.maximum(y, 1)
    dividend = x_format.decode(x)
    divisor = y_format.decode(y).astype(dividend.dtype)
    with np.errstate(over="ignore"):
        multiple = x_format.encode(dividend // divisor * divisor)
    choice = words[WORDS_PER_ARGUMENT - 1] >> 32
    beside = multiple + (choice % 3).astype(x_format.dtype) - 1
    return [np.where(choice >> 31 == 0, x, beside), y]


def _sample_shifts(signature: Signature, words: Words) -> list[Bits]:
    """Counts from zero to a quarter past the width."""
    value, count = _argument_formats(signature)
    counts = words[WORDS_PER_ARGUMENT] % (value.width + value.width // 4)
    return [_any_length(value, words[:WORDS_PER_ARGUMENT]), count.encode(counts)]


def _function(
    name: str,
    shape: str,
    summary: str,
    exact: Callable[..., int | Skip],
    operation: Kernel,
    *,
    wraps: bool = False,
    landmarks: Callable[[Signature], list[tuple[int, ...]]] = _all_corners,
    sampler: Sampler = _sample_operands,
) -> Function:
    """A result that does not fit its format is taken modulo 2^width if `wraps`, else skipped."""

    def definitions(context: Context) -> tuple[Definition, ...]:
        args = _argument_formats(context.signature)
        result = cast(IntFormat, context.signature.results[0])

        def value(*operands: int) -> Answer:
            answer = exact(*operands)
            if answer is SKIP:
                return SKIP
            wrapped = result.value(answer & result.mask)
            return wrapped if wraps or wrapped == answer else SKIP

        # No 64-bit type holds both signed and unsigned operands; such a mix is judged one by one.
        slots = zip(shape.partition(":")[0].split(","), args, strict=True)
        if any(fmt.signed != result.signed for slot, fmt in slots if slot == "n"):
            return (Definition(value),)
        return (Definition(value, narrow=Formula(_kernel(operation, args, result, wraps))),)

    return Function(name, shape, definitions, summary, landmarks=landmarks, sampler=sampler)


FUNCTIONS = (
    _function("iabs", "n:n", "|x|, where it fits", abs, _absolute),
    _function("imax", "n,n:n", "the larger integer", max, _larger),
    _function("imin", "n,n:n", "the smaller integer", min, _smaller),
    _function("iadd", "n,n:n", "x + y, wrapping", operator.add, _sum, wraps=True),
    _function("isub", "n,n:n", "x - y, wrapping", operator.sub, _difference, wraps=True),
    _function("imul", "n,n:n", "x * y, wrapping", operator.mul, _product, wraps=True),
    _function(
        "imuladd",
        "n,n,n:n",
        "x * y + z, wrapping",
        lambda x, y, z: x * y + z,
        _multiply_add,
        wraps=True,
    ),
    _function(
        "idiv",
        "n,n:n",
        "x / y, truncated, where it is defined and fits",
        _exact_quotient,
        _quotient,
        sampler=_sample_divisions,
    ),
    _function(
        "shl",
        "n,i32:n",
        "x * 2^n for n >= 0, wrapping",
        _exact_left_shift,
        _left_shift,
        wraps=True,
        landmarks=_shift_corners,
        sampler=_sample_shifts,
    ),
    _function(
        "shr",
        "n,i32:n",
        "floor(x / 2^n) for n >= 0",
        _exact_right_shift,
        _right_shift,
        landmarks=_shift_corners,
        sampler=_sample_shifts,
    ),
    _function("iand", "n,n:n", "bitwise and", operator.and_, _and, wraps=True),
    _function("ior", "n,n:n", "bitwise or", operator.or_, _or, wraps=True),
    _function("ixor", "n,n:n", "bitwise exclusive or", operator.xor, _xor, wraps=True),
)
