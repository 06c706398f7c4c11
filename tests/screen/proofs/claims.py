"""The proof of each formula of one argument: its text is run for all the inputs of its spans.

A proof gives the largest share of the radius that the error can take, which must be under 1. It
covers the inputs whose results are inexact. The poles, which are exact, are tested by value.
"""

import math
from functools import cache, partial

from flint import arb, arb_series, ctx
from functions.mpfr_judge import true_value
from screen.proofs import lemmas
from screen.proofs.lemmas import OVER, PAIRS, TINY, lemma
from screen.proofs.polynomials import (
    ONE,
    Polynomial,
    between,
    exact,
    miss,
    off_by,
    polynomial,
    power_of_two,
    relative_miss,
    require,
    share_used,
    up_to,
    within,
)
from screen.proofs.rounding_model import (
    LARGEST,
    Double,
    U,
    choose,
    double,
    is_normal_pair,
    nearest,
    pair,
    pair_sum,
    residue,
    run,
    this_case,
    whole_number,
    worst_case,
)

from ulpcheck import language
from ulpcheck.formats import F32, F64
from ulpcheck.screen.formulas import activations, bessel, elementary, gamma, periodic, periodic_wide
from ulpcheck.screen.formulas import doubledouble as dd
from ulpcheck.screen.formulas.estimate import TINY_SCALE


def _share(estimate, truth):
    high, low, radius, scale = estimate
    return share_used(exact(high) + low - truth * power_of_two(-int(scale)), exact(radius))


def _sizes(formula, fmt):
    """The least and the greatest magnitude that it serves."""
    ends = [abs(end) for span in formula.spans for end in span]
    require(not formula.constants or min(ends) >= 2.0**-6, "no constants are checked so far down")
    least = 0 if any(low < 0 < high for low, high in formula.spans) else min(ends)
    return max(least, fmt.least), min(max(ends), fmt.largest)


def _sign(formula):
    return choose(*{math.copysign(1, end) for span in formula.spans for end in span if end})


# The reduction of radians. x is m 2^e for a whole m, and x / pi is congruent to m c, modulo 2.

_CONSTANT_GRAIN = -420


@lemma
def _constants_hold(constants, fmt):
    """After i of a binade's constants, under 2^-54i of c is left. Gives the least |r| but zero.

    No m comes nearer to a multiple of a quarter-turn than the last convergent's denominator does.
    """
    nearest = arb(1)
    with ctx.workprec(1600):
        for exponent in range(-6, fmt.emax + 1):
            unit = power_of_two(exponent - fmt.fraction_bits)
            turns = unit / arb.pi()
            left = c = turns - 2 * ((turns + 1) / 2).mid().floor()
            for count, constant in enumerate(constants(exponent), start=1):
                part = arb(constant) * (unit if fmt == F32 else 1)
                left -= part
                require(abs(left) < 2.0 ** (-54 * count), f"constant {count} at 2^{exponent}")
                require((arb(constant) * 2.0**-_CONSTANT_GRAIN).is_integer(), "a constant's grain")
            top, shift = (2 * c).mid().man_exp()
            rest, divisor = int(top), 1 << -int(shift)
            before, denominator = 0, 1
            rest %= divisor
            while (following := before + divisor // rest * denominator) < 1 << fmt.precision:
                before, denominator, divisor, rest = denominator, following, rest, divisor % rest
            nearest = min(nearest, (arb(rest) * power_of_two(int(shift)) / 2 / OVER).lower())
    return nearest


def _constants(of_binade, fmt, factor):
    """The half-turns in x, and the constants that give them when multiplied by `factor`."""
    _constants_hold(of_binade, fmt)
    left = [within(2.0 ** (fmt.precision - 54 * count)) for count in range(5)]
    parts = (Double((left[i] - left[i + 1]) / factor, _CONSTANT_GRAIN) for i in range(4))
    return left[0], tuple(parts)


def _moved_sine(true_sine, error, r, true_r):
    """The sine of an angle that is off. For |t| <= pi/2, |t cos t| <= |sin t|."""
    relative, absolute = miss(r, true_r)
    return true_sine * off_by((error + relative) * OVER) + absolute * (arb.pi() * OVER)


def _moved_tangent(true_tangent, error, r, true_r, least):
    """For |t| <= pi/4, t / (sin t cos t) <= pi/2."""
    relative, absolute = miss(r, true_r)
    slip = relative + absolute.size() / least
    require(slip < 2.0**-40 and least > 2.0**-99, "the angle is too far off")
    return true_tangent * off_by((error + slip * arb.pi() / 2) * OVER)


def _narrow_wave(angle, true_sine):
    """A model of signed_sinpi, where the true value is sin(pi angle)."""

    def signed_sinpi(r, rounded):
        require(r.value.size() < 0.5 + 2.0**-16, "the angle is not reduced")
        true_r = angle - (exact(rounded) - periodic.ROUNDER)
        return Double(_moved_sine(true_sine, lemmas.narrow_sine_error(), r, true_r))

    return {periodic.signed_sinpi: signed_sinpi}


@worst_case
def _narrow_radians(name, formula):
    x = between(*_sizes(formula, F32)) * choose(1, -1)
    turns, constants = _constants(formula.constants, F32, x)
    if name != "tan":
        truth = between(0, 1) * choose(1, -1)
        given = _narrow_wave(turns + (0.5 if name == "cos" else 0), truth)
        return _share(run(formula.kernel, Double(x), *constants, given=given), truth)
    truth = between(2.0**-40, 2.0**40) * choose(1, -1)

    def tangent_ratio(r, rounded):
        require(r.value.size() < 0.5 + 2.0**-16, "the angle is not reduced")
        true_r = turns * 2 - (exact(rounded) - periodic.ROUNDER)
        least = 2 * _constants_hold(formula.constants, F32)
        bottom = between(2.0**-40, 2.0**30)
        ratio = _moved_tangent(truth, lemmas.narrow_tangent_error(), r, true_r, least)
        return Double(ratio * bottom), Double(bottom)

    given = {periodic.tangent_ratio: tangent_ratio}
    return _share(run(formula.kernel, Double(x), *constants, given=given), truth)


@lemma
def _wide_reduction_error(of_binade, absolute_part):
    """The relative or the absolute part of the error in the r of periodic_wide.reduce."""
    whole = Double(between(2.0**52, 2.0**53) * choose(1, -1), 0)
    turns, constants = _constants(of_binade, F64, whole.value)
    given = PAIRS | {periodic_wide.whole_significand: lambda x: whole}
    r, quarters = run(periodic_wide.reduce, Double(within(LARGEST)), *constants, given=given)
    whole_turns, count = this_case().integers
    require(quarters == residue(count) and is_normal_pair(r), "not the quarters that were removed")
    true_r = turns - exact(whole_turns) * 2 - exact(count) * 0.5
    require(true_r.size() < 0.25 + 2.0**-45, "the angle is not reduced")
    relative, absolute = miss(pair_sum(r), true_r)
    return absolute.size() if absolute_part else relative


def _any_integer():
    return Double(within(2.0**40), 0)


def _wide_reduction(formula, expected):
    """The true r and quarters of x, and a model of the text that finds them."""
    true_r, quarters = within(0.25 + 2.0**-45), _any_integer()
    constants = tuple(Double(within(1)) for _ in range(4))
    relative, absolute = (_wide_reduction_error(formula.constants, part) for part in (False, True))

    def reduce(x, *given):
        require(not (x.value - expected).terms, "not x")
        require(all(a is b for a, b in zip(given, constants, strict=True)), "not its constants")
        return pair(true_r * off_by(relative) + up_to(absolute), 4 * U), quarters

    return true_r, quarters, constants, {periodic_wide.reduce: reduce}


def _require_reduced(r, quarters=0, true_quarters=0, period=4):
    require(is_normal_pair(r) and pair_sum(r).size() < 0.25 + 2.0**-40, "the angle is not reduced")
    gap = (exact(quarters) - true_quarters).constant()
    require(gap is not None and (gap / period).is_integer(), "the wrong quadrant")


def _sine_size():
    """Any, or one whose high part is 1. In the first case the high part is taken not to be."""
    this_case().unequal = True
    return choose(between(0, 1), 1 - between(0, 8 * U))


def _sine_pair(truth, r, true_r):
    if ONE not in truth.terms:
        return pair(
            _moved_sine(truth, lemmas.wide_sine_error(), pair_sum(r), true_r) + up_to(TINY), 4 * U
        )
    # Beside 1 this is a cosine, with |r| < 2^-20, and its rest grows as the square of r.
    high, (relative, absolute) = truth.terms[ONE], miss(pair_sum(r), true_r)
    rest = (truth - high) * off_by((lemmas.wide_cosine_rest_error() + 2 * relative) * OVER)
    return double(high), Double(rest + absolute + up_to(TINY))


@worst_case
def _wide_radians(name, formula):
    x = within(_sizes(formula, F64)[1])
    true_r, true_quarters, constants, given = _wide_reduction(formula, x)
    truth = (between(2.0**-70, 2.0**70) if name == "tan" else _sine_size()) * choose(1, -1)

    def sine(r, quarters):
        require(name != "tan", "a sine in place of a tangent")
        _require_reduced(r, quarters, true_quarters + (name == "cos"))
        return _sine_pair(truth, r, true_r)

    def tangent(r, quarters):
        require(name == "tan", "a tangent in place of a sine")
        _require_reduced(r, quarters, true_quarters, period=2)
        least = _constants_hold(formula.constants, F64)
        error = lemmas.wide_tangent_error()
        return pair(_moved_tangent(truth, error, pair_sum(r), true_r, least), 4 * U)

    given |= {periodic_wide.sine: sine, periodic_wide.tangent: tangent}
    return _share(run(formula.kernel, Double(x), *constants, given=given), truth)


# Half-turns. x is an even number, plus a multiple of 1/4, plus or minus an r below 1/4.


@worst_case
def _on_quarters(name, formula):
    """Once the even number is gone no unknown is left, so the estimate is that of one input."""
    sign, quarter = choose(1, -1), choose(*range(1, 9)) / 4
    x = Double((whole_number(0, 2.0**1020) * 2 + quarter) * sign, -2)
    high, low, radius, scale = run(formula.kernel, x)
    truth = true_value(name, sign * quarter)
    if radius == 0:
        require(repr(float(high)) == repr(float(truth)) and high == truth and low == 0, "inexact")
        return arb(0)
    return _share((high, low, radius, scale), exact(truth))


@worst_case
def _between_quarters(wide, name, formula):
    r, side = between(2.0**-54, 0.25 - 2.0**-54), choose(1, -1)
    start = choose(0, 0.5, 1, 1.5) + (side < 0) / 2
    # Only from 1/4 to 1/2 does a double that is served have a bit below 2^-53.
    least_grain = -54 if (start, side) == (0.5, -1) else -53
    x = (whole_number(0, 2.0**52) * 2 + start + r * side) * choose(1, -1)
    this_case().unequal = True
    sine_of_r = between(2.0**-54, 1)
    cosine_of_r = _sine_size() if wide and name != "tanpi" else between(0.7, 1)

    def sinpi(angle):
        (unit,) = r.terms
        others = angle.where(lambda monomial: monomial not in (ONE, unit))
        require(all((c / 2).is_integer() for c in others.terms.values()), "not whole turns")
        quarters, slope = angle.terms.get(ONE, arb(0)) * 2, angle.terms[unit]
        require(quarters.is_integer() and abs(slope) == 1, "not r and quarter-turns")
        values = (sine_of_r * slope, cosine_of_r)
        return values[int(float(quarters)) % 2] * (-1) ** (int(float(quarters)) // 2 % 2)

    def signed_sinpi(r, rounded):
        require(r.value.size() <= 0.5, "the angle is not reduced")
        truth = sinpi(r.value + (rounded - periodic.ROUNDER))
        return Double(truth * off_by(lemmas.narrow_sine_error()) + up_to(TINY))

    def sine(r, quarters):
        _require_reduced(r)
        return _sine_pair(sinpi(pair_sum(r) + quarters / 2), r, pair_sum(r))

    def tangent(r, quarters):
        _require_reduced(r)
        return pair(tanpi(pair_sum(r) + quarters / 2) * off_by(lemmas.wide_tangent_error()), 4 * U)

    def tanpi(angle):
        return sinpi(angle) / sinpi(angle + 0.5)

    given = {
        periodic.signed_sinpi: signed_sinpi,
        periodic_wide.sine: sine,
        periodic_wide.tangent: tangent,
    }
    estimate = run(formula.kernel, Double(x, least_grain), given=given)
    return _share(estimate, tanpi(x) if name == "tanpi" else sinpi(x + (name == "cospi") / 2))


def _half_turns(fmt, name, formula):
    require(_sizes(formula, F64)[0] >= 0.25, "the reduction is not exact so far down")
    return max(_on_quarters(name, formula), _between_quarters(fmt == F64, name, formula))


# Bessel functions, by modulus and phase.


@cache
def _hankel(name, least, largest):
    """Any x, its squared modulus, and the half-turns to add to x / pi to make the function a sine.

    The modulus's series is off by less than its first omitted term (DLMF 10.18.17). By the
    Wronskian, the phase's derivative is that series' reciprocal.
    """
    order, count, terms = int(name[1]), 17, [arb(1)]
    for k in range(1, count):
        terms.append(terms[-1] * (2 * k - 1) * (4 * order**2 - (2 * k - 1) ** 2) / (8 * k))
    x = between(least, largest)
    square = 1 / (x * x)
    modulus = polynomial(square, [*terms[:-1], up_to(terms[-1])])
    guess = [arb(1)]
    for k in range(1, count):
        guess.append(-sum(terms[j] * guess[k - j] for j in range(1, k + 1)).mid())
    reciprocal = polynomial(square, guess)
    slope = reciprocal + (1 - modulus * reciprocal) * (1 / off_by((modulus - 1).size())) - 1
    # The integral of the slope from x to infinity, term by term.
    drift = Polynomial({m: c / (sum(p for _, p in m) + 1) for m, c in slope.terms.items()}) * x
    start = (0.5 if name[0] == "j" else 0) - (2 * order + 1) / 4
    return x, modulus * (2 / arb.pi()) / x, drift / arb.pi() + start


@worst_case
def _narrow_bessel(name, formula):
    (least, largest), far = _sizes(formula, F32), bessel.FIRST_TERMS_FROM
    ends = choose((least, far - 16), (far, largest))  # No f32 lies between.
    (size, square, phase), sign = _hankel(name, *ends), _sign(formula)
    turns, constants = _constants(formula.constants, F32, size)
    modulus, wave = between(2.0**-70, 1), between(0, 1) * choose(1, -1)

    def sqrt(x):
        return Double(modulus * off_by(relative_miss(x, square)).sqrt() * off_by(U))

    given = _narrow_wave(turns + phase, wave) | {language.sqrt: sqrt}
    estimate = run(formula.kernel, Double(size * sign), *constants, given=given)
    return _share(estimate, modulus * wave * sign ** int(name[1]))


@worst_case
def _wide_bessel(name, formula):
    least, largest = _sizes(formula, F64)
    ends = choose((least, 2.0**200), (math.nextafter(2.0**200, math.inf), largest))
    (size, square, phase), sign = _hankel(name, *ends), _sign(formula)
    true_r, true_quarters, constants, given = _wide_reduction(formula, size)
    modulus, wave = between(2.0**-520, 1), between(0, 1) * choose(1, -1)

    more = _any_integer()  # Stands for the count of quarter-turns that the phase adds.

    def sine(r, quarters):
        (count,) = this_case().integers
        mirrored = sign < 0 and name == "j1"
        _require_reduced(r, quarters, exact(true_quarters) + more + 2 * mirrored)
        return _sine_pair(wave, r, true_r + phase - exact(count) * 0.5)

    root = partial(lemmas.pair_root, square=square * 2.0**200, root=modulus * 2.0**100)
    given |= PAIRS | {periodic_wide.sine: sine, dd.sqrt: root}
    given[elementary.nearest_integer] = lambda x: (nearest(x.value, is_double=True), more)
    return _share(run(formula.kernel, Double(size * sign), *constants, given=given), modulus * wave)


# The gamma functions at x = -a, by reflection. Stirling's series are off by less than their first
# omitted terms (DLMF 5.11(ii)).


def _stirling(a, divisor):
    """The sum of B(n) / (divisor(n) a^n) over even n."""
    terms = [arb.bernoulli(n) / divisor(n) for n in range(2, 38, 2)]
    return polynomial(1 / (a * a), [0, *terms[:-1], up_to(terms[-1])])


def _logarithm(a, low, high):
    """log a, and models of the helpers that find it."""
    value = between(arb(low).log(), arb(high).log())

    def log(x):
        require(not (x.value - a).terms, "not the logarithm of a")
        return Double(value * off_by(lemmas.log_error(True)))

    def log_pair(x):
        require(not (x[0].value - a).terms and x[1] == 0, "not the logarithm of a")
        return pair(value * off_by(lemmas.log_pair_error(False)), 4 * U)

    return value, {elementary.log: log, elementary.log_pair: log_pair}


@lemma
def _log_scale_error(wide):
    """The relative error of L = log(pi / gamma(a + 1)), for a from 16 to 2^53."""
    ends = choose((16, 24), (24, 64), (64, 2.0**53))
    a = between(*ends)
    log_a, given = _logarithm(a, *ends)
    truth = a - (a + 0.5) * log_a + (arb.pi() / 2).log() / 2
    truth -= a * _stirling(a, lambda n: n * (n - 1))
    if wide:
        return relative_miss(
            pair_sum(run(gamma.wide_log_scale, Double(a), given=given | PAIRS)), truth
        )
    return relative_miss(run(gamma.narrow_log_scale, Double(a), given=given), truth)


class _Reflection:
    """An x that is no pole, the true values that depend on it, and models of the helpers."""

    def __init__(self, formula, fmt, cut=None):
        least, largest = _sizes(formula, fmt)
        require(least >= 16 and largest <= 2.0**fmt.precision and _sign(formula) < 0, "the span")
        self.ends = (
            choose((least, cut), (math.nextafter(cut, math.inf), largest))
            if cut
            else (least, largest)
        )
        self.a, self.sign = between(*self.ends), choose(1, -1)
        self.x = Double(-self.a)
        this_case().unequal = True
        self.least_sine = 2.0 ** (6 - fmt.precision)  # x is a multiple of half of this.
        self.sine = between(self.least_sine, 1) * self.sign
        self.cosine = between(0, 1) * choose(1, -1)
        self.log_scale = -between(*((arb(a) + 1).lgamma() - arb.pi().log() for a in self.ends))
        self.reduced, self.quarters = (Double(within(0.25)), double(0)), choose(0, 1, 2, 3)

    def _at_x(self, value, negated=False):
        """The half-turn helpers are proved with sinpi and cospi."""

        def model(x):
            require(not (x.value - (self.a if negated else -self.a)).terms, "another argument")
            return value()

        return model

    def _sine(self, r, quarters):
        require(r is self.reduced and quarters == self.quarters, "another angle")
        return pair(self.sine * off_by(lemmas.wide_sine_error() * OVER), 4 * U)

    def _tangent(self, r, quarters):
        require(r is self.reduced and (quarters - self.quarters) % 2 == 1, "another angle")
        return pair(-self.cosine / self.sine * off_by(lemmas.wide_tangent_error()), 4 * U)

    def models(self):
        def narrow(value):
            return self._at_x(lambda: Double(value * off_by(lemmas.narrow_sine_error() * OVER)))

        def log_scale(wide):
            value = self.log_scale * off_by(_log_scale_error(wide))
            return pair(value, 4 * U) if wide else Double(value)

        return PAIRS | {
            periodic.sinpi: narrow(self.sine),
            periodic.cospi: narrow(self.cosine),
            periodic_wide.reduce_half_turns: self._at_x(lambda: (self.reduced, self.quarters)),
            periodic_wide.sine: self._sine,
            periodic_wide.tangent: self._tangent,
            gamma.narrow_log_scale: self._at_x(partial(log_scale, False), negated=True),
            gamma.wide_log_scale: self._at_x(partial(log_scale, True), negated=True),
        }


@worst_case
def _gamma(fmt, name, formula):
    at = _Reflection(formula, fmt, 216 if fmt == F64 else 64)
    power, scale = between(0.7, 2), -400 * (fmt == F64)  # e^L is their product.

    def exponential(x, error):
        slip = (x - at.log_scale).folded()
        require(slip.size() < 2.0**-30 and x.size() < (1e9 if scale else 708), "out of range")
        return power * (off_by(error * OVER) + slip * up_to(OVER))

    given = at.models() | {
        elementary.exp: lambda x: Double(exponential(x.value, lemmas.exp_error())),
        elementary.exp_pair: lambda x: (
            *pair(exponential(pair_sum(x), lemmas.exp_pair_error()), 4 * U),
            scale,
        ),
    }
    estimate = run(formula.kernel, at.x, given=given)
    if estimate[3] != TINY_SCALE:
        return _share(estimate, power * power_of_two(scale) / at.sine)
    require(estimate[0] * at.sign > 0, "the sign of a tiny result")
    largest = at.log_scale.bounds()[1].exp() / at.least_sine
    return (largest / fmt.least * 2.0**101).upper()


@worst_case
def _lgamma(fmt, name, formula):
    at = _Reflection(formula, fmt)
    log_sine = -between(0, -arb(at.least_sine).log())

    def logarithm(x, error):
        return log_sine * off_by(error) + up_to(relative_miss(x, at.sine * at.sign) * OVER)

    def log_pair(x):
        require(relative_miss(x[0], at.sine * at.sign) < 2.0**-50 + 2.0**-80, "not a normal pair")
        value = logarithm(pair_sum(x), lemmas.log_pair_error(True))
        return pair(value + up_to(lemmas.LOG_PAIR_ABSOLUTE), 4 * U)

    given = at.models() | {
        elementary.log: lambda x: Double(logarithm(x, lemmas.log_error())),
        elementary.log_pair: log_pair,
    }
    return _share(run(formula.kernel, at.x, given=given), at.log_scale - log_sine)


@worst_case
def _digamma(fmt, name, formula):
    at = _Reflection(formula, fmt)
    log_a, given = _logarithm(at.a, *at.ends)
    truth = log_a + 0.5 / at.a - _stirling(at.a, lambda n: n) - at.cosine / at.sine * arb.pi()
    return _share(run(formula.kernel, at.x, given=at.models() | given), truth)


# Square roots and activations.


@worst_case
def _sqrt(fmt, name, formula):
    """x is root^2 (1 + e), where root is the rounded root. A nonzero e is at least 2^-107."""
    least, largest = map(math.sqrt, _sizes(formula, fmt))
    cuts = (
        (least, 2.0**-251, 2.0**-249, 2.0**249, 2.0**251, largest)
        if fmt == F64
        else (least, largest)
    )
    cell = choose(*range(len(cuts) - 1))
    root = between(cuts[cell] * (1 - 2 * U), cuts[cell + 1])
    e = between(2.0**-107, 2 * U * OVER) * choose(0, 1, -1)
    x = root * root * (1 + e)

    def sqrt(scaled):
        (factor,) = (exact(scaled).lead() / (root * root)).terms.values()
        require(not (scaled.value - x * factor).terms, "not x times a constant")
        return Double(root * factor.sqrt())

    high, low, radius, scale = run(formula.kernel, Double(x), given={language.sqrt: sqrt})
    return _share((high, low, radius, scale), root * (1 + e * 0.5 + e * e * up_to(0.13)))


@lemma
def _three_fifths_is_exact():
    """Scaling x by a power of two scales each step alike."""
    x = Double(between(*choose((1, 1.6), (1.6, 1.7), (1.7, 2))) * choose(1, -1), -52)
    high, excess = run(activations.three_fifths, x)
    # These are multiples of 2^-54, so a sum as small as this is zero.
    require((exact(high) * 5 + excess - x.value * 3).size() < 2.0**-300, "the excess is rounded")
    return (exact(excess) / x.value).size()


@worst_case
@ctx.workprec(1600)  # So that the ball of 3/5 is narrow beside the least x.
def _mish(fmt, name, formula):
    least, largest = _sizes(formula, fmt)
    sign, scale = choose(1, -1), -77 * (fmt == F64)
    size = between(least, largest)
    # x is its significand times some power of two, which only the scale then depends on.
    significand = between(1, 2) * sign if fmt == F64 else size * sign
    factor = 2.0**400 if fmt == F64 else 1
    excess = significand * factor * between(2.0**-56, _three_fifths_is_exact()) * choose(0, 1, -1)

    def three_fifths(scaled):
        require(not (scaled.value - significand * factor).terms, "another argument")
        return Double((scaled.value * 3 - excess) / arb(5)), double(excess)

    given = {
        activations.three_fifths: three_fifths,
        dd.split: lambda x: (Double(significand, -52), scale),
    }
    t = arb_series([up_to(largest), 1], prec=3)
    odds = t.exp() * (t.exp() + 2) / 2
    gate = polynomial(size * sign, [arb(3) / 5, arb(8) / 25, (odds / (1 + odds)).coeffs()[2]])
    estimate = run(formula.kernel, Double(size * sign), given=given)
    return _share(estimate, significand * power_of_two(scale) * gate)


@worst_case
def _identity(fmt, name, formula):
    least, largest = _sizes(formula, fmt)
    cuts = (least, 2.0**-500, 2.0**500, largest) if fmt == F64 else (least, largest)
    cell = choose(*range(len(cuts) - 1))
    x = between(cuts[cell], cuts[cell + 1]) * _sign(formula)
    require(x.bounds()[0] > 0, "the function is not x there")
    return _share(run(formula.kernel, Double(x)), x)


def _in_tiers(proof):
    return partial(proof, F32), partial(proof, F64)


# By the formula's name: the proofs of its narrow and its wide form, given the name and the formula.
PROOFS = {
    **dict.fromkeys(("sin", "cos", "tan"), (_narrow_radians, _wide_radians)),
    **dict.fromkeys(("sinpi", "cospi", "tanpi"), _in_tiers(_half_turns)),
    **dict.fromkeys(("j0", "j1", "y0", "y1"), (_narrow_bessel, _wide_bessel)),
    "tgamma": _in_tiers(_gamma),
    "lgamma": _in_tiers(_lgamma),
    "digamma": _in_tiers(_digamma),
    "sqrt": _in_tiers(_sqrt),
    "mish": _in_tiers(_mish),
    "elu": _in_tiers(_identity),
}
