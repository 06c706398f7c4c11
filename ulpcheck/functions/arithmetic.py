"""IEEE 754's arithmetic, and fdim and PReLU, which are one operation under a condition."""

import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import cache

import numpy as np

from ulpcheck.formats import Signature, floats
from ulpcheck.functions import ties
from ulpcheck.functions.exactness import (
    exact_definition,
    extremes,
    float_format,
    is_negative,
    is_ordinary,
)
from ulpcheck.functions.model import Answer, Context, Definition, Either, Function
from ulpcheck.functions.samplers import (
    Draw,
    Values,
    alike,
    edge_exponent,
    everyday,
    few_bits,
    mixture,
    paired_exponents,
)


def _product(x: float, y: float) -> Fraction | float:
    return Fraction(x) * Fraction(y) if is_ordinary(x, y) else x * y


def _quotient(x: float, y: float) -> Fraction | float:
    if is_ordinary(x, y):
        return Fraction(x) / Fraction(y)
    return x * floats.copysign(math.inf, y) if y == 0 else x / y


def _sum(x: Fraction | float, y: float, down: bool) -> Fraction | float:
    """Opposite terms sum to -0 when rounding down, and else to +0."""
    if isinstance(x, float) and not floats.isfinite(x):
        return x + y
    if not floats.isfinite(y):
        return y
    if x == 0 and y == 0 and is_negative(float(x)) == is_negative(y):
        return y
    return Fraction(x) + Fraction(y) or (-0.0 if down else 0.0)


def _fdim(x: float, y: float) -> Answer:
    return 0.0 if x <= y else _sum(x, -y, down=False)


def _prelu(x: float, slope: float) -> Answer:
    """At zero, PyTorch multiplies by the slope and ONNX does not."""
    if x == 0 and (is_negative(slope) or not floats.isfinite(slope)):
        return Either((x * slope, x))
    return x if x > 0 else _product(x, slope)


@cache
def _sums(down: bool) -> dict[str, Definition]:
    answers: dict[str, Callable[..., Answer]] = {
        "add": lambda x, y: _sum(x, y, down),
        "sub": lambda x, y: _sum(x, -y, down),
        "fma": lambda x, y, z: _sum(_product(x, y), z, down),
        "fdim": _fdim,
    }
    return {name: exact_definition(answers[name], name, down) for name in answers}


def _by_rounding(name: str) -> Callable[[Context], tuple[Definition]]:
    return lambda context: (_sums(context.rounding == "down")[name],)


def _half_ulp_of_one(signature: Signature) -> float:
    fmt = float_format(signature)
    return fmt.power(-fmt.precision)


def _sum_landmarks(signature: Signature) -> list[tuple[float, float]]:
    least, least_normal, largest = extremes(signature)
    half, fmt = _half_ulp_of_one(signature), float_format(signature)
    pairs = [(1.0, 1.0), (1.0, half), (1.0, half / 2), (1 + 2 * half, half), (least_normal, least)]
    pairs += [(largest, fmt.power(fmt.emax) * half), (largest, largest)]
    return [(x, sign * y) for x, y in pairs for sign in (1, -1)]


def _product_landmarks(signature: Signature) -> list[tuple[float, float]]:
    factors = (0.5, 0.75, 1.0, 1.5, 2.0, 3.0, *extremes(signature))
    return [(sign * x, y) for x in extremes(signature) for y in factors for sign in (1, -1)]


def _quotient_landmarks(signature: Signature) -> list[tuple[float, float]]:
    fmt = float_format(signature)
    top, least = fmt.power(fmt.emax), fmt.least
    # Ties between subnormals, and quotients on either side of half the least one.
    underflows = [(top * least * units, top) for units in (0.5, 0.75, 1.5, 2.5)]
    return [*_product_landmarks(signature), *underflows, (1.0, 3.0), (1.0, fmt.value(fmt.max_bits))]


def _fma_landmarks(signature: Signature) -> list[tuple[float, float, float]]:
    least, _, largest = extremes(signature)
    step = 2 * _half_ulp_of_one(signature)
    triples = [(1 + step, 1 - step, 1.0), (1 + step, 1.5, least), (largest, 2.0, largest)]
    triples += [(1.0, 1.0, 1.0), (least, least, 0.0), (least, 0.5, least), (least, least, largest)]
    return [(x, y, sign * z) for x, y, z in triples for sign in (1, -1)]


def _cancelling(x: Draw, y: Draw) -> list[Values]:
    first = x.with_exponent(x.any_exponent())
    return [
        first,
        first * (y.significand(1) + np.ldexp(y.real(-1, 1), -y.integer(0, y.fmt.precision))),
    ]


def _edge_result(sign: int, short: bool = False) -> Callable[[Draw, Draw], list[Values]]:
    """Products, or for a negative sign quotients, that underflow or nearly overflow."""

    def recipe(x: Draw, y: Draw) -> list[Values]:
        first, second = paired_exponents(y, edge_exponent(x), sign)
        if short:
            return [
                np.ldexp(x.short() * y.significand(3), first),
                np.ldexp(y.significand(3), second),
            ]
        return [x.with_exponent(first), y.with_exponent(second)]

    return recipe


def _tiny_dividend(x: Draw, y: Draw) -> list[Values]:
    """Where the residual that corrects a quotient underflows."""
    reach = x.fmt.emin + x.fmt.precision
    return [x.within(x.least_exponent, reach), y.within(y.least_exponent, reach + 8)]


def _hard_quotients(x: Draw, y: Draw) -> list[Values]:
    """x/y very near a midpoint q: solve yq = r modulo 2^(p+1) for a small r, as Kahan does."""
    precision = y.fmt.precision
    divisor = np.ldexp(abs(y.significand()), precision - 1).astype(np.uint64) | 1
    inverse = divisor
    for _ in range(5):  # Newton's iteration doubles the three right bits each time.
        inverse = inverse * (2 - divisor * inverse)
    # In f64, the very nearest would be past a screen's reach.
    reach = 1 << max(precision - 28, 1)
    residue = (2 * x.integer(-reach, reach - 1) + 1).astype(np.uint64)
    midpoint = inverse * residue & (2 << precision) - 1
    dividend = np.rint(np.ldexp(midpoint.astype(np.float64) * divisor, -precision - 1))
    scale = y.integer(-4, 4) - precision
    return [np.ldexp(dividend * x.significand(1), scale), np.ldexp(divisor.astype(float), scale)]


def _overlapping(x: Draw, y: Draw, z: Draw) -> list[Values]:
    """An addend anywhere from just above the product to just below its last bit."""
    total, precision = x.any_exponent(), x.fmt.precision
    first, second = paired_exponents(y, total)
    addend = z.with_exponent(total + z.integer(-2 * precision - 2, precision + 2))
    return [x.with_exponent(first), y.with_exponent(second), addend]


def _product_error(x: Draw, y: Draw, z: Draw) -> list[Values]:
    first, second = x.within(-4, 4), y.within(-4, 4)
    return [first, second, -first * second * (1 + z.integer(-2, 2) * 2.0**-z.fmt.fraction_bits)]


def _broken_ties(x: Draw, y: Draw, z: Draw) -> list[Values]:
    """A product that is often a midpoint, and an addend that rounding twice would lose."""
    precision = x.fmt.precision
    addend = z.within(-min(3 * precision, 96), -precision - 2)
    return [x.significand(precision - 1), y.significand(3), addend]


_SUMS = mixture((4, everyday), (14, alike(lambda fmt: fmt.precision + 2)), (4, _cancelling))
_PRODUCTS = mixture((8, everyday), (3, few_bits), (6, _edge_result(1)), (1, _edge_result(1, True)))
_QUOTIENTS = mixture(
    (5, everyday),
    (1, few_bits),
    (6, _edge_result(-1)),
    (2, _edge_result(-1, short=True)),
    (3, _tiny_dividend),
    (3, _hard_quotients),
)
_FUSED = mixture(
    (4, everyday), (2, few_bits), (12, _overlapping), (3, _product_error), (3, _broken_ties)
)


def _sum_function(name: str, summary: str, aliases: tuple[str, ...] = ()) -> Function:
    results = _by_rounding(name)
    return Function(
        name,
        "f,f:f",
        results,
        summary,
        aliases,
        landmarks=_sum_landmarks,
        ties=ties.sums,
        sampler=_SUMS,
    )


FUNCTIONS = (
    _sum_function("add", "x + y"),
    _sum_function("sub", "x - y", aliases=("subtract",)),
    replace(_sum_function("fdim", "x - y if that is positive, else 0"), bounds=(0.0, math.inf)),
    Function(
        "mul",
        "f,f:f",
        (exact_definition(_product, "mul"),),
        "x * y",
        aliases=("multiply",),
        landmarks=_product_landmarks,
        ties=ties.products,
        sampler=_PRODUCTS,
    ),
    Function(
        "div",
        "f,f:f",
        (exact_definition(_quotient, "div"),),
        "x / y",
        aliases=("fdivide", "divide", "true_divide"),
        landmarks=_quotient_landmarks,
        ties=ties.quotients,
        sampler=_QUOTIENTS,
    ),
    Function(
        "fma",
        "f,f,f:f",
        _by_rounding("fma"),
        "x * y + z",
        landmarks=_fma_landmarks,
        ties=ties.fused_sums,
        sampler=_FUSED,
    ),
    Function(
        "prelu",
        "f,f:f",
        (exact_definition(_prelu, "prelu"),),
        "x if it is positive, else x * slope",
        landmarks=_product_landmarks,
        ties=ties.products,
        sampler=_PRODUCTS,
    ),
)
