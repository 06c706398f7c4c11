"""fmod, remainder and remquo, all of which are exact."""

import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

from ulpcheck.formats import Signature, floats
from ulpcheck.functions.exactness import exact_definition, extremes
from ulpcheck.functions.model import SKIP, Answer, Congruent, Context, Definition, Function
from ulpcheck.functions.samplers import Draw, Values, alike, everyday, few_bits, mixture

_LARGEST_SHOWN = 1 << 29


def _is_defined(x: float, y: float) -> bool:
    return floats.isfinite(x) and abs(y) > 0


def _remainder(to_integer: Callable[[Fraction], int]) -> Callable[[float, float], Answer]:
    def answer(x: float, y: float) -> Answer:
        if not _is_defined(x, y):
            return math.nan
        if floats.isinf(y):
            return x
        rest = Fraction(x) - to_integer(Fraction(x) / Fraction(y)) * Fraction(y)
        return rest or floats.copysign(0.0, x)

    return answer


def _quotient(context: Context) -> Definition:
    """C promises three bits. OpenCL promises seven, and 0 where the remainder is NaN."""
    is_opencl = context.dialect == "opencl"
    modulus = 128 if is_opencl else 8

    def answer(x: float, y: float) -> Answer:
        if not _is_defined(x, y):
            return 0 if is_opencl else SKIP
        whole = 0 if floats.isinf(y) else round(Fraction(x) / Fraction(y))
        # A quotient too long for an i32 keeps its low bits, and a top bit to carry its sign.
        size = min(abs(whole), _LARGEST_SHOWN + abs(whole) % _LARGEST_SHOWN)
        return Congruent(-size if whole < 0 else size, modulus)

    return replace(exact_definition(answer, "remquo quotient", modulus, is_opencl), modulus=modulus)


def _landmarks(signature: Signature) -> list[tuple[float, float]]:
    least, least_normal, largest = extremes(signature)
    ties_and_multiples = [(x, 2.0) for x in (1.0, 2.0, 3.0, 4.0, 5.0, 15.0, 16.0, 17.0)]
    subnormal = [
        (x, y) for x in (1.0, least_normal, largest) for y in (3 * least, least_normal / 3)
    ]
    pairs = [*ties_and_multiples, *subnormal, (largest, 3.0), (largest / 2, largest)]
    return [(sign * x, y) for x, y in pairs for sign in (1, -1)]


def _near_half_multiples(x: Draw, y: Draw) -> list[Values]:
    (divisor,) = few_bits(y)
    nudge = 1 + x.real(-1.5, 1.5).round() * 2.0**-x.fmt.fraction_bits
    return [divisor * (0.5 * x.integer(-40, 40)) * nudge, divisor]


def _subnormal_divisor(x: Draw, y: Draw) -> list[Values]:
    return [x.with_exponent(x.any_exponent()), y.within(y.least_exponent, y.fmt.emin)]


_SAMPLER = mixture(
    (4, everyday),
    (8, alike(lambda fmt: fmt.precision)),
    (2, few_bits),
    (2, _near_half_multiples),
    (2, _subnormal_divisor),
)
_NEAREST = exact_definition(_remainder(round), "remainder")

FUNCTIONS = tuple(
    Function(name, shape, results, summary, landmarks=_landmarks, sampler=_SAMPLER)
    for name, shape, results, summary in (
        (
            "fmod",
            "f,f:f",
            (exact_definition(_remainder(math.trunc), "fmod"),),
            "x - ny, with n = x/y rounded towards zero",
        ),
        ("remainder", "f,f:f", (_NEAREST,), "x - ny, with n = x/y rounded to nearest, as in C"),
        (
            "remquo",
            "f,f:f,i32",
            lambda context: (_NEAREST, _quotient(context)),
            "remainder, and the sign and low three bits of its n",
        ),
    )
)
