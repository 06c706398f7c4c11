"""Bounds on the helpers that formulas share, each proved once, and the models that apply them.

A true value is a Taylor polynomial whose last coefficient is a ball, for Lagrange's remainder.
"""

import math
from functools import cache, partial
from itertools import pairwise

from flint import arb
from screen.proofs.polynomials import (
    between,
    exact,
    inverse,
    miss,
    off_by,
    polynomial,
    relative_miss,
    require,
    up_to,
    within,
)
from screen.proofs.rounding_model import (
    Double,
    U,
    choose,
    double,
    is_normal_pair,
    nearest,
    noise,
    pair,
    pair_sum,
    residue,
    run,
    split_in_two,
    this_case,
    unknown_of,
    whole_number,
    worst_case,
)

from ulpcheck.screen.formulas import doubledouble as dd
from ulpcheck.screen.formulas import elementary, periodic, periodic_wide, series

TINY = 2.0**-1000  # More than all that underflow adds to any of the polynomials here.
OVER = 1 + 2.0**-10  # Covers terms of the second order, and arguments just past a round end.


def lemma(proof):
    return cache(worst_case(proof))


def relative_part(value, truth, absolute_limit=TINY):
    relative, absolute = miss(value, truth)
    require(absolute.size() <= absolute_limit, f"an absolute error of {absolute.size()}")
    return relative


def in_cells(end, count):
    """Any x from 0 to `end`. The terms of a minimax polynomial's error cancel within each cell."""
    cell = choose(*range(count))
    half = end / count / 2
    return within(half) + (2 * cell + 1) * half if cell else between(0, 2 * half)


def _taylor(x, derivatives, count):
    terms = [arb(derivatives[n % 4]) / math.factorial(n) for n in range(count)]
    return polynomial(x, [*terms, up_to(1) / math.factorial(count)])


def true_sin(x):
    return _taylor(x, (0, 1, 0, -1), 25)


def true_cos(x):
    return _taylor(x, (1, 0, -1, 0), 26)


def true_exp(x):
    """For |x| < 1/2."""
    return polynomial(x, [*(1 / arb.fac_ui(n) for n in range(18)), up_to(2) / arb.fac_ui(18)])


# Arithmetic in pairs.

_TRUTHS = {
    dd.add: lambda a, b: a + b,
    dd.add_double: lambda a, b: a + b,
    dd.mul: lambda a, b: a * b,
    dd.mul_double: lambda a, b: a * b,
}


@lemma
def _pair_error(operation, parts):
    """Its error, as a polynomial in its operands' parts. For a quotient, that times the divisor."""
    # The result is an identity, which holds outside these ranges too. They only keep a divisor
    # from zero, and leave open whether anything underflows or which operand is the larger.
    divisor = {dd.div: 2, dd.sqrt: 0}.get(operation)
    unknowns = [between(2.0**-500 * (at == divisor), 1) for at in range(parts)]
    doubles = [Double(unknown, -1074) for unknown in unknowns]
    a, b = tuple(doubles[:2]), doubles[2] if parts == 3 else tuple(doubles[2:])
    if operation is dd.sqrt:
        a = Double(unknowns[0] ** 2, -1074), a[1]
        total = pair_sum(run(operation, a)).folded(3)
        return (total * total - pair_sum(a)).folded(), unknowns
    total = pair_sum(run(operation, a, b))
    if operation is dd.div:
        return (total * pair_sum(b) - pair_sum(a)).folded(), unknowns
    operands = pair_sum(a), exact(b) if parts == 3 else pair_sum(b)
    return (total - _TRUTHS[operation](*operands)).folded(), unknowns


def _error_of(operation, *parts):
    error, unknowns = _pair_error(operation, len(parts))
    values = (exact(part).folded() for part in parts)
    return error.substituted(dict(zip(map(unknown_of, unknowns), values, strict=True))) * up_to(1)


def _in_pairs(operation, a, b):
    error = _error_of(operation, *a, *(b if isinstance(b, tuple) else [b]))
    b = b if isinstance(b, tuple) else (b, 0.0)
    first, second = pair_sum(a), pair_sum(b)
    require(max(first.size(), second.size()) < 2.0**1000, "an operation may overflow")
    if operation in (dd.add, dd.add_double):
        return split_in_two((first + second + error).named(), 4 * U)
    first, second = first.folded(), second.folded()
    total = (first + error) * inverse(second) if operation is dd.div else first * second + error
    require(total.size() < 2.0**1000, "an operation may overflow")
    # From normal pairs, the last fast_two_sum gets its operands in order.
    return pair(total, U if is_normal_pair(a) and is_normal_pair(b) else 4 * U)


@lemma
def _series_value(coefficients, top):
    x = between(0, top)
    total = pair_sum(run(series.evaluate, pair(x), coefficients))
    return total.folded(), unknown_of(x)


def _evaluate(x, coefficients):
    """For an x that is not negative, though underflow may make its polynomial seem so."""
    require(is_normal_pair(x, U), "a pair is not normal")
    argument = pair_sum(x).folded()
    value, unknown = _series_value(coefficients, 2.0 ** math.frexp(argument.size())[1])
    return pair(value.substituted({unknown: argument}), 4 * U)


PAIRS = {operation: partial(_in_pairs, operation) for operation in (*_TRUTHS, dd.div)}
PAIRS[series.evaluate] = _evaluate


def pair_root(a, square, root):
    """dd.sqrt(a), where `root` is that of `square`, and a is near the latter."""
    error = relative_miss(pair_sum(a), square)
    require(relative_miss(a[0], square) < 8 * U, "a pair is not normal")
    error_of_square, (high, low) = _pair_error(dd.sqrt, 2)
    near = root * off_by(8 * U)
    parts = {unknown_of(high): near, unknown_of(low): root * root * up_to(9 * U)}
    error += (error_of_square.substituted(parts) / (root * root)).size()
    return pair(root * off_by(error).sqrt(), 4 * U)


# Sine and tangent of an argument that is already reduced.


@lemma
def narrow_sine_error():
    """The relative error of signed_sinpi, for |r| up to just over 1/2."""
    r, odd = choose(1, -1) * in_cells(0.5 + 2.0**-16, 16), choose(0, 1)
    y = run(periodic.signed_sinpi, Double(r), periodic.ROUNDER + odd)
    return relative_part(y, true_sin(r * arb.pi()) * (-1) ** odd)


@lemma
def narrow_tangent_error():
    """That of quarter_tan, which is for tan((k + r) pi/2), and |r| from 2^-100 to just over 1/2."""
    r, odd = choose(1, -1) * between(2.0**-100, 0.5 + 2.0**-16), choose(0, 1)
    sine, cosine = true_sin(r * (arb.pi() / 2)), true_cos(r * (arb.pi() / 2))
    top, bottom = run(periodic.tangent_ratio, Double(r), periodic.ROUNDER + odd)
    true_top, true_bottom = (-cosine, sine) if odd else (sine, cosine)
    # The ratio's own error is that of the cross products, with the rounding errors left out.
    ideal_top, ideal_bottom = (part.value.folded().middle() for part in (top, bottom))
    method = relative_miss(ideal_top * true_bottom, true_top * ideal_bottom)
    return (method + relative_miss(top, ideal_top) + relative_miss(bottom, ideal_bottom)) * OVER


@lemma
def wide_sine_error():
    """That of periodic_wide.sine, for a normal pair r with |r| up to just over 1/4."""
    r, quarters = choose(1, -1) * between(0, 0.25 + 2.0**-40), choose(0, 1, 2, 3)
    y = run(periodic_wide.sine, pair(r, 4 * U), quarters, given=PAIRS)
    truth = (true_cos if quarters % 2 else true_sin)(r * arb.pi()) * (1 if quarters < 2 else -1)
    return relative_part(pair_sum(y), truth)


@lemma
def wide_cosine_rest_error():
    """The error of its cosine relative to 1 - cos(pi r), for |r| < 2^-20."""
    r = choose(1, -1) * between(0, 2.0**-20)

    def beside_one(a, b):
        """The rounding error of a sum is at most its lesser operand."""
        require(exact(b).size() <= exact(a).least_size(), "fast_two_sum is out of order")
        low = exact(b) * noise(1)
        return Double(exact(a) + b - low), Double(low)

    def last_step(total, x, coefficient):
        given = {dd.fast_two_sum: beside_one} if exact(coefficient[0]).constant() == 1 else {}
        result = run(dd.horner_step, total, x, coefficient, given=given)
        return result if given else pair(pair_sum(result).folded(), 8 * U)

    given = {dd.mul: PAIRS[dd.mul], dd.horner_step: last_step}
    y = run(periodic_wide.sine, pair(r, 4 * U), 1, given=given)
    return relative_part(pair_sum(y) - 1, true_cos(r * arb.pi()) - 1)


@lemma
def wide_tangent_error():
    """That of periodic_wide.tangent, for |r| from 2^-100 to just over 1/4."""
    r, quarters = choose(1, -1) * between(2.0**-100, 0.25 + 2.0**-40), choose(0, 1, 2, 3)
    sine, cosine = true_sin(r * arb.pi()), true_cos(r * arb.pi())
    truths = (-cosine, sine) if quarters % 2 else (sine, cosine)
    sizes = between(2.0**-100, 1), between(2.0**-100, 1)

    def divide(*operands):
        errors = map(relative_miss, map(pair_sum, operands), truths)
        parts = (pair(size * off_by(e), 4 * U) for size, e in zip(sizes, errors, strict=True))
        return PAIRS[dd.div](*parts)

    y = run(periodic_wide.tangent, pair(r, 4 * U), quarters, given=PAIRS | {dd.div: divide})
    return relative_miss(pair_sum(y), sizes[0] / sizes[1])


# Exponentials and logarithms.


@lemma
def _exp_series_error():
    z = choose(1, -1) * in_cells(0.35, 4)
    return relative_miss(run(elementary.exp_small, Double(z)), true_exp(z))


def _reduced_by(modulus):
    """nearest_integer, for text that uses the integer modulo this, or only as a scale."""

    def nearest_integer(x):
        integer = nearest(x.value, is_double=True)
        return integer, residue(integer, modulus) - 3 * modulus if isinstance(
            integer, Double
        ) else 0

    return nearest_integer


@lemma
def exp_error():
    """The relative error of exp_scaled, for |x| < 2^40."""
    x = within(2.0**40)
    result = between(0.7, 1.5)  # e^x / 2^k, for the k that the text rounds to.

    def exp_small(z):
        require(z.value.size() <= 0.35, "exp_small is out of range")
        slip = (z.value - x + exact(this_case().integers[0]) * arb.const_log2()).size()
        return Double(result * off_by(_exp_series_error()) * up_to(slip).exp())

    given = {elementary.exp_small: exp_small, elementary.nearest_integer: _reduced_by(1)}
    y, scale = run(elementary.exp_scaled, Double(x), given=given)
    require(scale == -3, "the scale is not the integer that x was reduced by")
    return relative_miss(y, result)


@lemma
def _expm1_small_error():
    """The absolute error, for a high part up to 2^-8 and a low part up to 2^-58."""
    high, low = within(2.0**-8), within(2.0**-58)
    y = run(elementary.expm1_small, (Double(high), Double(low)), given=PAIRS)
    return (pair_sum(y) + 1 - true_exp(high) * (1 + low + up_to(2.0**-116))).size()


@lemma
def expm1_small_relative_error():
    high = choose(1, -1) * between(2.0**-60, 2.0**-8)
    low = high * noise(2 * U)
    y = run(elementary.expm1_small, (Double(high), Double(low)), given=PAIRS)
    return relative_miss(pair_sum(y), true_exp(high) * (1 + low + low * low * up_to(1)) - 1)


@lemma
def exp_pair_error():
    """That of exp_pair, for |x| < 2^30."""
    size, least_grain = choose((2.0**-9, -1074), (2.0**30, -61))  # The second is for |x| >= 2^-9.
    high = within(size)
    x = Double(high, least_grain), Double(high * noise(5 * U))
    growth, steps = within(0.003), []  # e^z - 1, for the true reduced argument z.

    def expm1_small(z):
        (count,) = this_case().integers
        steps.append(residue(count, 128) - 3 * 128 if isinstance(count, Double) else 0)
        true_z = pair_sum(x) - exact(count) * (arb.const_log2() / 128)
        require(true_z.size() < 0.0029 and exact(z[1]).size() < 2.0**-58, "expm1 is out of range")
        return pair(growth + up_to(_expm1_small_error() + (pair_sum(z) - true_z).size() * 1.01))

    given = {elementary.expm1_small: expm1_small, elementary.nearest_integer: _reduced_by(128)}
    *y, scale = run(elementary.exp_pair, x, given=PAIRS | given)
    return relative_miss(pair_sum(y), (1 + growth) * arb(2) ** (arb(steps[0]) / 128 - scale))


def _exponent(*singly):
    """Any that a double has."""
    others = whole_number(max(singly) + 1, 1075)
    return double(choose(*singly, others, -others), 0)


@lemma
def log_error(from_16=False):
    """The relative error of log, for any argument or for those from 16 up."""
    sign, ends = choose((1, (U, 0.2, 0.32, 0.38, 0.4143)), (-1, (U, 0.15, 0.24, 0.27, 0.293)))
    f = sign * between(*choose(*pairwise(ends)))
    exponent = Double(whole_number(4, 1024), 0) if from_16 else _exponent(-1, 0, 1)
    given = {elementary.split_about_one: lambda x: (Double(1 + f, -53), exponent)}
    y = run(elementary.log, Double(between(0, 1)), given=given)
    # log(1 + f) = 2 atanh s for s = f / (2 + f), and 2s = f - sf.
    s = f * inverse(2 + f)
    series = polynomial(s * s, [0, *(arb(2) / n for n in range(3, 27, 2)), up_to(1)])
    return relative_miss(y, f - s * f + s * series + exact(exponent) * arb.const_log2())


@lemma
def log1p_series_error():
    z = choose(1, -1) * between(0, 2.0**-7.4)
    y = run(elementary.log1p_small, Double(z), given=PAIRS)
    terms = [0, *(arb((-1) ** (n + 1)) / n for n in range(1, 17)), up_to(1)]
    return relative_part(pair_sum(y), polynomial(z, terms))


LOG_PAIR_ABSOLUTE = 2.0**-98  # What a low part may add to the error of log_pair.


@lemma
def log_pair_error(with_low):
    """The relative error of log_pair. The text rounds 128/m to j, where m = (1 + z) 128/j."""
    j, exponent = choose(*range(90, 182)), _exponent(0)
    z = within(0.5 * OVER / (j - 0.5))
    ratio = between(0.997, 1.003)  # log(1 + z) / z
    share = noise(4 * U) if with_low else exact(0)  # The low part, over the high part.
    significand = Double((1 + z) * (arb(128) / j), -53)
    logarithm = z * ratio + share + share * share * up_to(1)

    def nearest_integer(quotient):
        require((quotient.value - j).size() < 0.51, "the quotient is not 128/m")
        return double(j), j

    def log1p_small(reduced):
        # The mean value theorem, to the second order, from the true z to this one.
        rest = z + (1 + z) * share - reduced.value
        curve = (rest * rest).folded() * up_to(1)
        value = logarithm - rest * inverse(1 + z) + curve
        value += rest.folded() * up_to(4 * 5 * U)
        return pair(value * off_by(log1p_series_error()) + up_to(TINY) * with_low)

    given = {
        elementary.split_about_one: lambda x: (significand, exponent),
        elementary.nearest_integer: nearest_integer,
        elementary.log1p_small: log1p_small,
        dd.scaled: lambda low, power: double(significand.value * share),
    }
    x = Double(between(0, 1)), Double(between(0, 1))
    y = run(elementary.log_pair, x, given=PAIRS | given)
    truth = logarithm + (arb(128) / j).log() + exact(exponent) * arb.const_log2()
    return relative_part(pair_sum(y), truth, LOG_PAIR_ABSOLUTE if with_low else TINY)
