"""fmod, remainder and remquo, all of which are exact."""

import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

from ulpcheck.formats import Signature
from ulpcheck.functions.estimate import KNOWN, UNDEFINED, Estimate, Status, exactly
from ulpcheck.functions.exactness import exact_definition, extremes
from ulpcheck.functions.formulas.doubledouble import power_of_two, split
from ulpcheck.functions.formulas.elementary import nearest_integer
from ulpcheck.functions.formulas.scaling import ordinary
from ulpcheck.functions.model import SKIP, Answer, Congruent, Function
from ulpcheck.functions.samplers import Draw, Values, alike, everyday, few_bits, mixture
from ulpcheck.language import Bool, copysign, f64, fma, helper, i64, isfinite, signbit

QUOTIENT_MODULUS = 8  # C promises three bits.
_LARGEST_SHOWN = 1 << 29
# So many quotient bits at a time leave the rounded estimate of them within 0.7 of the truth.
_DIGIT_BITS = 48


def _is_defined(x: float, y: float) -> bool:
    return math.isfinite(x) and abs(y) > 0


def _remainder(to_integer: Callable[[Fraction], int]) -> Callable[[float, float], Answer]:
    def answer(x: float, y: float) -> Answer:
        if not _is_defined(x, y):
            return math.nan
        if math.isinf(y):
            return x
        rest = Fraction(x) - to_integer(Fraction(x) / Fraction(y)) * Fraction(y)
        return rest or math.copysign(0.0, x)

    return answer


def _quotient(x: float, y: float) -> Answer:
    if not _is_defined(x, y):
        return SKIP
    whole = 0 if math.isinf(y) else round(Fraction(x) / Fraction(y))
    # A quotient too long for an i32 keeps its low bits, and a top bit to carry its sign.
    size = min(abs(whole), _LARGEST_SHOWN + abs(whole) % _LARGEST_SHOWN)
    return Congruent(-size if whole < 0 else size, QUOTIENT_MODULUS)


@helper
def long_division(x: f64, y: f64, nearest: Bool) -> tuple[f64, i64, i64]:
    """(r, e, q) with |x| = q|y| + r * 2^e, for finite, nonzero operands. q wraps."""
    rest, scale = split(abs(x))
    divisor, divisor_scale = split(abs(y))
    quotient = i64(0)
    if scale < divisor_scale:
        divisor *= power_of_two(min(divisor_scale - scale, i64(2)))
    else:
        reciprocal = 1.0 / divisor
        # The first digit is the one of weight 1, so start a place above it.
        rest *= 0.5
        scale += 1
        while scale > divisor_scale:
            step = min(scale - divisor_scale, i64(_DIGIT_BITS))
            rest *= power_of_two(step)
            digit, whole_digit = nearest_integer(rest * reciprocal)
            rest = fma(-digit, divisor, rest)  # Exact: a multiple of 2^-52, and below 2.
            quotient = (quotient << step) + whole_digit
            scale -= step
        if rest < 0:
            rest += divisor
            quotient -= 1
    if nearest and (rest + rest > divisor or (rest + rest == divisor and quotient & 1 == 1)):
        rest -= divisor
        quotient += 1
    return rest, scale, quotient


@helper
def rest_of_division(x: f64, y: f64, nearest: Bool) -> Estimate:
    if not (ordinary(x) and ordinary(y)):
        return exactly(x if isfinite(x) and abs(y) > 0 else f64(math.nan))
    rest, scale, _ = long_division(x, y, nearest)
    return rest * copysign(1.0, x), f64(0.0), f64(0.0), scale


@helper
def truncated_rest(x: f64, y: f64) -> Estimate:
    return rest_of_division(x, y, False)


@helper
def nearest_rest(x: f64, y: f64) -> Estimate:
    return rest_of_division(x, y, True)


@helper
def low_quotient(x: f64, y: f64) -> tuple[i64, Status]:
    if not (ordinary(x) and ordinary(y)):
        return i64(0), KNOWN if isfinite(x) and abs(y) > 0 else UNDEFINED
    _, _, quotient = long_division(x, y, True)
    # A bit above the residue keeps the sign of a quotient that is not zero.
    residue = quotient & (QUOTIENT_MODULUS - 1) | (QUOTIENT_MODULUS if 2.0 * abs(x) > abs(y) else 0)
    return -residue if signbit(x) != signbit(y) else residue, KNOWN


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
_NEAREST = exact_definition(_remainder(round), nearest_rest)

FUNCTIONS = tuple(
    Function(name, shape, results, summary, landmarks=_landmarks, sampler=_SAMPLER)
    for name, shape, results, summary in (
        (
            "fmod",
            "f,f:f",
            (exact_definition(_remainder(math.trunc), truncated_rest),),
            "x - ny, with n = x/y rounded towards zero",
        ),
        ("remainder", "f,f:f", (_NEAREST,), "x - ny, with n = x/y rounded to nearest, as in C"),
        (
            "remquo",
            "f,f:f,i32",
            (
                _NEAREST,
                replace(exact_definition(_quotient, low_quotient), modulus=QUOTIENT_MODULUS),
            ),
            "remainder, and the sign and low three bits of its n",
        ),
    )
)
