"""Bessel functions J, Y and I of whole orders."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import mpmath
import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import Bits, IntFormat, Signature, floats
from ulpcheck.functions.bessel_values import first_kind, modified, second_kind
from ulpcheck.functions.model import Answer, Definition, Either, Function, Mpf
from ulpcheck.functions.unary import (
    EVERYWHERE,
    GUARD_BITS,
    INF,
    NEGATIVE,
    POSITIVE,
    Interval,
    unary,
)

MAX_SAMPLED_ORDER = 128
ORDER_SAMPLES = 20_000  # A routine takes a step for each order, and so does the screen.

# An oscillation dies away from both sides, and libraries differ on the sign that its limit takes.
_EITHER_ZERO = Either((-0.0, 0.0))


def _of_any_order(kind: Callable[[int, Mpf], Mpf], n: int, x: Mpf) -> Mpf:
    """An odd order changes sign with the order, and with the argument."""
    with mpmath.extraprec(GUARD_BITS):
        value = kind(abs(n), abs(x))
    return -value if n & 1 and (n < 0) != (x < 0) else value


def _is_mirrored(n: int, x: float) -> bool:
    return n % 2 == 1 and (n < 0) != (floats.copysign(1.0, x) < 0)


def _special_jn(n: int, x: float) -> Answer | None:
    if floats.isinf(x):
        return _EITHER_ZERO if _is_mirrored(n, x) else 0
    if x == 0:
        return 1 if n == 0 else -0.0 if _is_mirrored(n, x) else 0
    return None


def _special_yn(n: int, x: float) -> Answer | None:
    if x < 0:
        return math.nan
    if x == 0:
        return INF if _is_mirrored(n, 1.0) else -INF
    return _special_jn(n, x)


def _sample(signature: Signature, words: NDArray[np.uint64]) -> Sequence[Bits]:
    """Modest orders, since a routine's time grows with them.

    A quarter of the arguments are any bit pattern, a quarter lie between 2^-8 and 2^16, and the
    rest are near the order, where routines change their method.
    """
    order_format, fmt = signature.args
    uniform = (words >> 11) * 2.0**-53
    order = (uniform[0] * (MAX_SAMPLED_ORDER + 1)).astype(np.int64)
    spread = np.ldexp(1 + uniform[3], (uniform[2] * 24).astype(np.int32) - 8)
    x = np.where(uniform[4] < 0.5, spread, uniform[3] * (3 * order + 16))
    x = np.where(uniform[5] < 1 / 16, -x, x)
    patterns = np.where(uniform[4] < 0.25, words[3].astype(fmt.dtype), fmt.encode(x))
    if isinstance(order_format, IntFormat) and order_format.signed:
        order = np.where(uniform[1] < 1 / 16, -order, order)
    return order_format.encode(order), patterns


def _order_landmarks(signature: Signature) -> list[tuple[int, float]]:
    """The turning point, x = n; far arguments; and orders whose square overflows 32 bits."""
    turning = [(n, float(n)) for n in (2, 3, 10, 100, 1000, 10_000)]
    ends = [(n, x) for n in (0, 1, 2, 3) for x in (-0.0, 0.0, 1e-8, 1.0, 1e9, 3e38)]
    return [*turning, *ends, (1 << 15, 1e9), (1 << 16, 1e9)]


def _brackets(first: float) -> list[Interval]:
    """Around the first zeros, which are about pi apart from `first` on."""
    return [(first + k * math.pi - 0.5, first + k * math.pi + 0.5) for k in range(8)]


def _with_order(
    name: str, summary: str, kind: Callable[[int, Mpf], Mpf], special: Callable[..., Answer | None]
) -> Function:
    return Function(
        name,
        "i32,f:f",
        (Definition(partial(_of_any_order, kind), special, key=("bessel of any order", name[0])),),
        summary,
        landmarks=_order_landmarks,
        sampler=_sample,
        default_samples=ORDER_SAMPLES,
    )


# Bounds are rounded outward, and the ends of monotonic stretches inward.
FUNCTIONS = (
    unary(
        "i0",
        "modified Bessel function I0",
        partial(modified, 0),
        {0: 1, INF: INF},
        symmetry="even",
        bounds=(1.0, INF),
        rising=POSITIVE,
        falling=NEGATIVE,
        aliases="cyl_bessel_i0 modified_bessel_i0 bessel_i0",
    ),
    unary(
        "i1",
        "modified Bessel function I1",
        partial(modified, 1),
        {0: 0, INF: INF},
        symmetry="odd",
        rising=EVERYWHERE,
        aliases="cyl_bessel_i1 modified_bessel_i1 bessel_i1",
    ),
    unary(
        "j0",
        "Bessel function J0",
        partial(_of_any_order, first_kind, 0),
        {0: 1, INF: 0},
        symmetry="even",
        bounds=(-0.402759395703, 1.0),
        rising=((-3.8317059702, -0.0),),
        falling=((0.0, 3.8317059702),),
        roots=_brackets(0.75 * math.pi),
        aliases="bessel_j0",
    ),
    unary(
        "j1",
        "Bessel function J1",
        partial(_of_any_order, first_kind, 1),
        {-INF: _EITHER_ZERO, 0: 0, INF: 0},
        symmetry="odd",
        bounds=(-0.581865224282, 0.581865224282),
        rising=((-1.8411837813, 1.8411837813),),
        roots=_brackets(1.25 * math.pi),
        aliases="bessel_j1",
    ),
    unary(
        "y0",
        "Bessel function Y0",
        partial(_of_any_order, second_kind, 0),
        {0: -INF, INF: 0},
        domain=(0.0, INF),
        bounds=(-INF, 0.520786412403),
        rising=((0.0, 2.1971413260),),
        roots=_brackets(0.25 * math.pi),
        aliases="bessel_y0",
    ),
    unary(
        "y1",
        "Bessel function Y1",
        partial(_of_any_order, second_kind, 1),
        {0: -INF, INF: 0},
        domain=(0.0, INF),
        bounds=(-INF, 0.416729928107),
        rising=((0.0, 3.6830228565),),
        roots=_brackets(0.75 * math.pi),
        aliases="bessel_y1",
    ),
    _with_order("jn", "Bessel function J of order n", first_kind, _special_jn),
    _with_order("yn", "Bessel function Y of order n", second_kind, _special_yn),
)
