"""Trigonometric functions and their inverses, in radians and in half-turns."""

import math
from fractions import Fraction
from functools import cache

import mpmath

from ulpcheck.formats import FloatFormat
from ulpcheck.functions.model import ANY_ZERO, Answer, Either, Function, Mpf, Near
from ulpcheck.functions.unary import EVERYWHERE, INF, Interval, unary

NAN = math.nan
UNIT = (-1.0, 1.0)
# The double just above pi/2. math.pi / 2 is the one below.
HALF_PI_UP = math.nextafter(math.pi / 2, INF)


@cache
def _inverse_pi(places: int) -> int:
    """2^places / pi."""
    with mpmath.workprec(places + 20):
        return int(mpmath.ldexp(1 / mpmath.pi, places))


def half_turns_in_power(exponent: int) -> Fraction:
    """2^exponent / pi, modulo 2, in [-1, 1) and to within 2^-320."""
    places = 1400 if exponent <= 1080 else 16800
    fixed = _inverse_pi(places) >> (places - 320 - exponent)
    return (Fraction(fixed, 1 << 320) + 1) % 2 - 1


@cache
def near_multiples_of_half_pi(fmt: FloatFormat) -> list[float]:
    """The first multiples of pi/4, and the 64 floats that come nearest to a multiple of pi/2.

    With the exponent fixed, the best significand is the denominator of the best fraction for
    2^exponent / (pi/2). This finds 16367173 * 2^72 in f32 and 6381956970095103 * 2^797 in f64.
    In f80 and f128, only one binade in 16 is tried.
    """
    distances, stride = {}, 16 if fmt.is_extended else 1
    for exponent in range(-fmt.fraction_bits, fmt.emax - fmt.fraction_bits + 1, stride):
        quarter_turns = half_turns_in_power(exponent + 1) % 1
        best = quarter_turns.limit_denominator(2**fmt.precision - 1)
        if best:
            distance = abs(best.denominator * quarter_turns - best.numerator)
            distances[best.denominator * fmt.power(exponent)] = float(distance)
    hardest = sorted(distances, key=distances.__getitem__)[:64]
    pi = fmt.power(0) * Fraction(1 << 1400, _inverse_pi(1400))
    return [k * pi / 4 for k in range(1, 33)] + hardest


def _quarters(fmt: FloatFormat) -> list[float]:
    """Quarters, half-integers and integers: the first ones, and the last that the format has."""
    last = [fmt.power(fmt.precision) / parts for parts in (1, 2, 4)]
    return (
        [k / 4 for k in range(1, 17)] + [x * (1 - fmt.power(-fmt.precision)) for x in last] + last
    )


def _stretches(half_turn: float, start: float, every: int) -> tuple[Interval, ...]:
    """Intervals a half-turn long, within about 16 of zero, each pulled just inside its ends."""
    ends = [((start + k) * half_turn, (start + k + 1) * half_turn) for k in range(-16, 16, every)]
    return tuple((low + abs(low) * 2**-50, high - abs(high) * 2**-50) for low, high in ends)


# In half-turns, for x >= 0. By Niven's theorem no other double has a rational result.


def _exact_sinpi(x: float) -> float | None:
    return 0.0 if x % 1 == 0 else {0.5: 1.0, 1.5: -1.0}.get(x % 2)


def _exact_cospi(x: float) -> int | None:
    return {0.0: 1, 0.5: 0, 1.0: -1, 1.5: 0}.get(x % 2)


def _exact_tanpi(x: float) -> float | None:
    at_halves = {0.0: 0.0, 0.5: INF, 1.0: -0.0, 1.5: -INF}
    return at_halves.get(x % 2, {0.25: 1.0, 0.75: -1.0}.get(x % 1))


def _atanpi(x: Mpf) -> Answer:
    if x > 2**24:
        return Near(Fraction(1, 2), -mpmath.atan(1 / x) / mpmath.pi)
    return mpmath.atan(x) / mpmath.pi


def _pair(name: str, sine: Function, cosine: Function) -> Function:
    assert isinstance(sine.results, tuple) and isinstance(cosine.results, tuple)
    summary = f"{sine.name}(x) and {cosine.name}(x)"
    return Function(name, "f:f,f", sine.results + cosine.results, summary, landmarks=sine.landmarks)


SIN = unary(
    "sin",
    "sine",
    mpmath.sin,
    {0: 0, INF: NAN},
    symmetry="odd",
    bounds=UNIT,
    rising=_stretches(math.pi, -0.5, 2),
    falling=_stretches(math.pi, 0.5, 2),
    hard=near_multiples_of_half_pi,
)
COS = unary(
    "cos",
    "cosine",
    mpmath.cos,
    {0: 1, INF: NAN},
    symmetry="even",
    bounds=UNIT,
    rising=_stretches(math.pi, 1, 2),
    falling=_stretches(math.pi, 0, 2),
    hard=near_multiples_of_half_pi,
)
SINPI = unary(
    "sinpi",
    "sin(pi x)",
    mpmath.sinpi,
    {0: 0, INF: NAN},
    exact=_exact_sinpi,
    symmetry="odd",
    bounds=UNIT,
    rising=_stretches(1, -0.5, 2),
    falling=_stretches(1, 0.5, 2),
    hard=_quarters,
)
COSPI = unary(
    "cospi",
    "cos(pi x)",
    mpmath.cospi,
    {INF: NAN},
    exact=_exact_cospi,
    symmetry="even",
    bounds=UNIT,
    rising=_stretches(1, 1, 2),
    falling=_stretches(1, 0, 2),
    hard=_quarters,
)

FUNCTIONS = (
    SIN,
    COS,
    unary(
        "tan",
        "tangent",
        mpmath.tan,
        {0: 0, INF: NAN},
        symmetry="odd",
        rising=_stretches(math.pi, -0.5, 1),
        hard=near_multiples_of_half_pi,
    ),
    _pair("sincos", SIN, COS),
    SINPI,
    COSPI,
    unary(
        "tanpi",
        "tan(pi x)",
        lambda x: mpmath.sinpi(x) / mpmath.cospi(x),
        {0: 0, INF: NAN},
        exact=_exact_tanpi,
        symmetry="odd",
        rising=_stretches(1, -0.5, 1),
        hard=_quarters,
    ),
    _pair("sincospi", SINPI, COSPI),
    unary(
        "sinc",
        "sin(pi x) / (pi x)",
        lambda x: ANY_ZERO if x >= 1 and mpmath.isint(x) else mpmath.sincpi(x),
        {0: 1, INF: Either((0.0, -0.0, NAN))},
        exact=lambda x: None if x % 1 else ANY_ZERO,
        symmetry="even",
        bounds=(-0.217233628212, 1.0),
        hard=_quarters,
    ),
    unary(
        "spherical_bessel_j0",
        "sin(x) / x",
        lambda x: mpmath.sinc(x),
        {0: 1, INF: ANY_ZERO},
        symmetry="even",
        bounds=(-0.217233628212, 1.0),
        hard=near_multiples_of_half_pi,
    ),
    unary(
        "asin",
        "inverse sine",
        mpmath.asin,
        {0: 0},
        domain=UNIT,
        symmetry="odd",
        bounds=(-HALF_PI_UP, HALF_PI_UP),
        rising=(UNIT,),
        hard=lambda fmt: [0.5, math.sqrt(0.5)],
        aliases="arcsin",
    ),
    unary(
        "acos",
        "inverse cosine",
        mpmath.acos,
        {1: 0},
        domain=UNIT,
        bounds=(0.0, 2 * HALF_PI_UP),
        falling=(UNIT,),
        hard=lambda fmt: [-math.sqrt(0.5), -0.5, 0.5, math.sqrt(0.5)],
        aliases="arccos",
    ),
    unary(
        "atan",
        "inverse tangent",
        mpmath.atan,  # At infinity too, where the limit is not exact.
        {0: 0},
        symmetry="odd",
        bounds=(-HALF_PI_UP, HALF_PI_UP),
        rising=EVERYWHERE,
        hard=lambda fmt: [math.sqrt(2) - 1, 1, math.sqrt(2) + 1],
        aliases="arctan",
    ),
    unary(
        "asinpi",
        "asin(x) / pi",
        lambda x: mpmath.asin(x) / mpmath.pi,
        {0: 0, 0.5: Fraction(1, 6), 1: 0.5},
        domain=UNIT,
        symmetry="odd",
        bounds=(-0.5, 0.5),
        rising=(UNIT,),
    ),
    unary(
        "acospi",
        "acos(x) / pi",
        lambda x: mpmath.acos(x) / mpmath.pi,
        {-1: 1, -0.5: Fraction(2, 3), 0: 0.5, 0.5: Fraction(1, 3), 1: 0},
        domain=UNIT,
        bounds=(0.0, 1.0),
        falling=(UNIT,),
    ),
    unary(
        "atanpi",
        "atan(x) / pi",
        _atanpi,
        {0: 0, 1: 0.25, INF: 0.5},
        symmetry="odd",
        bounds=(-0.5, 0.5),
        rising=EVERYWHERE,
    ),
)
