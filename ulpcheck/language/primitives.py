"""Operations that each backend has its own way to do.

A primitive's body is what `pure` runs, and its decorator spells it for the other backends. In a
spelling, {0}, {1} and {2} are the operands, {f} is C's suffix for their type ("f" or nothing) and
{p} is CUDA's prefix ("f" or "d"). CUDA uses the C spelling, less `__builtin_`, unless it has one
of its own. Compiled code holds an f16 in a float.
"""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any, cast

import numpy as np

from ulpcheck.language.scalars import Float, Integer, f16, f32, f64, i32, i64, u32, u64
from ulpcheck.language.subroutines import Python, Subroutine


class Primitive(Subroutine):
    def __init__(
        self, python: Callable[..., Any], spellings: dict[str, str], rounds: bool, cheap: bool
    ) -> None:
        super().__init__(python)
        self.spellings = spellings
        self.rounds = rounds  # On f16 it is then done in f64, and rounded.
        self.cheap = cheap  # It may then be evaluated where its result is not used.


def primitive(
    *, c: str, numba: str, cuda: str | None = None, rounds: bool = False, cheap: bool = True
) -> Callable[[Python], Python]:
    spellings = {"c": c, "numba": numba, "cuda": cuda or c.replace("__builtin_", "")}

    def mark(python: Python) -> Python:
        return cast(Python, Primitive(python, spellings, rounds, cheap))

    return mark


@cache
def _libm(name: str, kind: Any, arity: int) -> Any:
    """A function of the C library, which NumPy's own loops need not match bit for bit."""
    return ctypes.CFUNCTYPE(kind, *[kind] * arity)((name, ctypes.CDLL(None)))


@primitive(
    c="__builtin_fma{f}({0}, {1}, {2})",
    cuda="__fma{f}_rn({0}, {1}, {2})",
    numba="llvm('fma', ({0}, {1}, {2}))",
    rounds=True,
)
def fma(a: Float | float, b: Float | float, c: Float | float) -> Float:
    """a * b + c, rounded once."""
    if type(a) is f32:
        return cast(Float, _libm("fmaf", ctypes.c_float, 3)(a, b, c))
    # An f16 sum that does not fit f64 has a negligible product, so it is far from any midpoint.
    return cast(Float, _libm("fma", ctypes.c_double, 3)(a, b, c))


@primitive(
    c="__builtin_sqrt{f}({0})", cuda="__{p}sqrt_rn({0})", numba="llvm('sqrt', ({0},))", rounds=True
)
def sqrt(x: Float) -> Float:
    """The correctly rounded square root."""
    return cast(Float, np.sqrt(x))


@primitive(c="__builtin_floor{f}({0})", numba="llvm('floor', ({0},))")
def floor(x: Float) -> Float:
    return cast(Float, np.floor(x))


@primitive(c="__builtin_ceil{f}({0})", numba="llvm('ceil', ({0},))")
def ceil(x: Float) -> Float:
    return cast(Float, np.ceil(x))


@primitive(c="__builtin_trunc{f}({0})", numba="llvm('trunc', ({0},))")
def trunc(x: Float) -> Float:
    return cast(Float, np.trunc(x))


@primitive(c="__builtin_rint{f}({0})", numba="llvm('rint', ({0},))")
def rint(x: Float) -> Float:
    """The nearest integer, ties to even."""
    return cast(Float, np.rint(x))


@primitive(c="__builtin_fabs{f}({0})", numba="llvm('fabs', ({0},))")
def fabs(x: Float) -> Float:
    return cast(Float, np.abs(x))


@primitive(c="__builtin_copysign{f}({0}, {1})", numba="llvm('copysign', ({0}, {1}))")
def copysign(magnitude: Float | float, sign: Float | float) -> Float:
    return cast(Float, np.copysign(magnitude, sign))


@primitive(c="exp({0})", numba="libm('exp', ({0},))", cheap=False)
def exp64(x: f64) -> f64:
    """The C library's exp."""
    return f64(_libm("exp", ctypes.c_double, 1)(x))


@primitive(c="log({0})", numba="libm('log', ({0},))", cheap=False)
def log64(x: f64) -> f64:
    """The C library's log."""
    return f64(_libm("log", ctypes.c_double, 1)(x))


@primitive(c="pow({0}, {1})", numba="libm('pow', ({0}, {1}))", cheap=False)
def pow64(x: f64 | float, y: f64 | float) -> f64:
    """The C library's pow."""
    return f64(_libm("pow", ctypes.c_double, 2)(x, y))


@primitive(
    c="(uint64_t)(((unsigned __int128){0} * {1}) >> 64)",
    cuda="__umul64hi({0}, {1})",
    numba="high_product({0}, {1})",
)
def high_product(a: u64, b: u64) -> u64:
    return u64(int(a) * int(b) >> 64)


@primitive(
    c="(uint64_t)({0} ? __builtin_clzll({0}) : 64)",
    cuda="(unsigned long long)__clzll({0})",
    numba="count_leading_zeros({0})",
)
def count_leading_zeros(x: u64) -> u64:
    return u64(64 - int(x).bit_length())


@primitive(
    c="(int32_t)(uint32_t)__builtin_llabs((int64_t){0})",
    cuda="(int)(unsigned)llabs((long long){0})",
    numba="i32(abs(i64({0})))",
)
def wrapping_abs(x: i32) -> i32:
    """The least i32 stays as it is. GCC makes one vector instruction of this form alone."""
    return i64(abs(int(x))).astype(i32)


@primitive(c="bits_of_float({0})", cuda="__float_as_uint({0})", numba="view({0}, u32)")
def bits_of_f32(x: f32) -> u32:
    return x.view(u32)


@primitive(c="float_of_bits({0})", cuda="__uint_as_float({0})", numba="view({0}, f32)")
def f32_of_bits(pattern: u32) -> f32:
    return pattern.view(f32)


@primitive(
    c="bits_of_double({0})",
    cuda="(unsigned long long)__double_as_longlong({0})",
    numba="view({0}, u64)",
)
def bits_of_f64(x: f64) -> u64:
    return x.view(u64)


@primitive(c="double_of_bits({0})", cuda="__longlong_as_double({0})", numba="view({0}, f64)")
def f64_of_bits(pattern: u64) -> f64:
    return pattern.view(f64)


# The rest are undefined for some operands. Routines reach them through guards in `prelude`.


@primitive(c="({0})", numba="({0})")
def as_f16(x: f32) -> f16:
    """For a value that is an f16 already."""
    return f16(x)


@primitive(c="(int32_t){0}", cuda="(int){0}", numba="i32({0})")
def truncate_i32(x: Float) -> i32:
    return i32(int(x))


@primitive(c="(uint32_t){0}", cuda="(unsigned){0}", numba="u32({0})")
def truncate_u32(x: Float) -> u32:
    return u32(int(x))


@primitive(c="(int64_t){0}", cuda="(long long){0}", numba="i64({0})")
def truncate_i64(x: Float) -> i64:
    return i64(int(x))


@primitive(c="(uint64_t){0}", cuda="(unsigned long long){0}", numba="u64({0})")
def truncate_u64(x: Float) -> u64:
    return u64(int(x))


@primitive(c="({0} / {1})", numba="integer('divide', {0}, {1})", cheap=False)
def quotient(a: Integer, b: Integer) -> Integer:
    """C's division, which rounds towards zero."""
    return cast(Integer, (a - np.fmod(a, b)) // b)


@primitive(c="({0} << {1})", numba="integer('shift_left', {0}, {1})")
def raw_shift_left(a: Integer, count: Integer) -> Integer:
    return a << count


@primitive(c="({0} >> {1})", numba="integer('shift_right', {0}, {1})")
def raw_shift_right(a: Integer, count: Integer) -> Integer:
    return a >> count
