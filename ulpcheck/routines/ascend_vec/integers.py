"""64-bit arithmetic, shifts, comparisons and logic, each as NAME_u64 and NAME_s64."""

from typing import Any

from ulpcheck.language import Routine, i32, i64, routine, u32, u64
from ulpcheck.routines.ascend_vec import words
from ulpcheck.routines.ascend_vec.words import join, shift_left, shift_right, split


def _arithmetic(kind: Any, suffix: str) -> tuple[Routine, ...]:
    @routine(function="iadd", name=f"add_{suffix}")
    def add(x: kind, y: kind) -> kind:
        """Adds the low words, then the high words and the carry. Wraps.

        Sampled: no error.
        """
        return kind(join(words.add(split(x), split(y))))

    @routine(function="isub", name=f"sub_{suffix}")
    def subtract(x: kind, y: kind) -> kind:
        """Subtracts the low words, then the high words and the borrow. Wraps.

        Sampled: no error.
        """
        return kind(join(words.subtract(split(x), split(y))))

    @routine(function="imul", name=f"mul_{suffix}")
    def multiply(x: kind, y: kind) -> kind:
        """The full product of the low words, plus the low halves of both cross terms. Wraps.

        Sampled: no error.
        """
        return kind(join(words.multiply(split(x), split(y))))

    @routine(function="imuladd", name=f"muladd_{suffix}")
    def multiply_add(x: kind, y: kind, z: kind) -> kind:
        """x * y + z, as the two-word product and then the two-word sum. Wraps.

        Sampled: no error.
        """
        return kind(join(words.add(words.multiply(split(x), split(y)), split(z))))

    return add, subtract, multiply, multiply_add


def _shifts(kind: Any, high_word: Any, suffix: str) -> tuple[Routine, ...]:
    @routine(function="shl", name=f"shl_{suffix}")
    def left(x: kind, n: i32) -> kind:
        """Merges four word shifts, by n, n + 32 and 32 - n; a negative count turns one round.

        Defect, signed only: n + 32 wraps for n >= 2^31 - 32, and the sign of x fills the low word.

        shl_s64: Sampled: max error at least 4.295e+9 ULP.
        Witness: 4.295e+9 at (-9223372036854775808, 2147483646).
        shl_u64: Sampled: no error.
        """
        low, high = u32(x), high_word(x >> 32)
        new_low = shift_left(low, n) | shift_left(high, n + 32)
        new_high = shift_right(low, 32 - n) | shift_left(high, n)
        return kind(join((new_low, new_high)))

    @routine(function="shr", name=f"shr_{suffix}")
    def right(x: kind, n: i32) -> kind:
        """Merges four word shifts, by n, n + 32 and 32 - n. Arithmetic if x is signed.

        Sampled: no error.
        """
        low, high = u32(x), high_word(x >> 32)
        new_low = shift_right(low, n) | shift_left(high, 32 - n)
        new_high = shift_right(low, n + 32) | shift_right(high, n)
        return kind(join((new_low, new_high)))

    return left, right


def _extremes(kind: Any, suffix: str) -> tuple[Routine, ...]:
    @routine(function="imax", name=f"max_{suffix}")
    def larger(x: kind, y: kind) -> kind:
        """One 64-bit comparison and a selection.

        Sampled: no error.
        """
        return x if x > y else y

    @routine(function="imin", name=f"min_{suffix}")
    def smaller(x: kind, y: kind) -> kind:
        """One 64-bit comparison and a selection.

        Sampled: no error.
        """
        return x if x < y else y

    return larger, smaller


def _logic(kind: Any, suffix: str) -> tuple[Routine, ...]:
    @routine(function="iand", name=f"and_{suffix}")
    def both(x: kind, y: kind) -> kind:
        """Bitwise and, a word at a time.

        Sampled: no error.
        """
        a, b = split(x), split(y)
        return kind(join((a[0] & b[0], a[1] & b[1])))

    @routine(function="ior", name=f"or_{suffix}")
    def either(x: kind, y: kind) -> kind:
        """Bitwise or, a word at a time.

        Sampled: no error.
        """
        a, b = split(x), split(y)
        return kind(join((a[0] | b[0], a[1] | b[1])))

    @routine(function="ixor", name=f"xor_{suffix}")
    def differing(x: kind, y: kind) -> kind:
        """Bitwise exclusive or, a word at a time.

        Sampled: no error.
        """
        a, b = split(x), split(y)
        return kind(join((a[0] ^ b[0], a[1] ^ b[1])))

    return both, either, differing


ROUTINES = tuple(
    _arithmetic(kind, suffix)
    + _shifts(kind, high_word, suffix)
    + _extremes(kind, suffix)
    + _logic(kind, suffix)
    for kind, high_word, suffix in ((u64, u32, "u64"), (i64, i32, "s64"))
)
