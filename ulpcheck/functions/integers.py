"""Integer arithmetic, shifts and logic, in any integer format."""

import itertools
import operator
from collections.abc import Callable
from typing import cast

import numpy as np

from ulpcheck.formats import Bits, IntFormat, Signature
from ulpcheck.functions.model import (
    SKIP,
    WORDS_PER_ARGUMENT,
    Answer,
    Context,
    Definition,
    Function,
    Sampler,
    Skip,
)
from ulpcheck.functions.samplers import Words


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
        return (Definition(value, key=(name, args, result, wraps)),)

    return Function(name, shape, definitions, summary, landmarks=landmarks, sampler=sampler)


FUNCTIONS = (
    _function("iabs", "n:n", "|x|, where it fits", abs),
    _function("imax", "n,n:n", "the larger integer", max),
    _function("imin", "n,n:n", "the smaller integer", min),
    _function("iadd", "n,n:n", "x + y, wrapping", operator.add, wraps=True),
    _function("isub", "n,n:n", "x - y, wrapping", operator.sub, wraps=True),
    _function("imul", "n,n:n", "x * y, wrapping", operator.mul, wraps=True),
    _function(
        "imuladd",
        "n,n,n:n",
        "x * y + z, wrapping",
        lambda x, y, z: x * y + z,
        wraps=True,
    ),
    _function(
        "idiv",
        "n,n:n",
        "x / y, truncated, where it is defined and fits",
        _exact_quotient,
        sampler=_sample_divisions,
    ),
    _function(
        "shl",
        "n,i32:n",
        "x * 2^n for n >= 0, wrapping",
        _exact_left_shift,
        wraps=True,
        landmarks=_shift_corners,
        sampler=_sample_shifts,
    ),
    _function(
        "shr",
        "n,i32:n",
        "floor(x / 2^n) for n >= 0",
        _exact_right_shift,
        landmarks=_shift_corners,
        sampler=_sample_shifts,
    ),
    _function("iand", "n,n:n", "bitwise and", operator.and_, wraps=True),
    _function("ior", "n,n:n", "bitwise or", operator.or_, wraps=True),
    _function("ixor", "n,n:n", "bitwise exclusive or", operator.xor, wraps=True),
)
