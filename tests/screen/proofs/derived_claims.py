"""The proof of each operation of derived screens that states a bound on an error.

Its text runs on operands of any sign, significand, radius and scale, and the true result must lie
within the radius that it gives. The other operations only put these together, by identities.

A proof gives the largest share of the radius that the error can take, which must be under 1.
Operands that are zero or not real involve no rounding, and are tested by value.
"""

import math
from functools import partial

from flint import arb
from screen.proofs import claims
from screen.proofs.lemmas import PAIRS, TINY, lemma, relative_part
from screen.proofs.polynomials import (
    between,
    exact,
    inverse,
    off_by,
    polynomial,
    power_of_two,
    relative_miss,
    require,
    up_to,
    within,
)
from screen.proofs.rounding_model import (
    LARGEST,
    Double,
    U,
    choose,
    grain,
    is_normal_pair,
    noise,
    pair,
    pair_sum,
    run,
    this_case,
    whole_number,
    worst_case,
)
from screen.proofs.running_errors import (
    MODELS,
    Measured,
    any_scale,
    as_scale,
    magnitudes,
    share_of_radius,
)

from ulpcheck import language
from ulpcheck.screen.formulas import doubledouble as dd
from ulpcheck.screen.formulas import elementary as kernels
from ulpcheck.screen.formulas import periodic, periodic_wide
from ulpcheck.screen.formulas.derived import arithmetic, circular, elementary, tracing
from ulpcheck.screen.formulas.reduction_table import FIRST_EXPONENT

FAR = arithmetic.LARGEST_SCALE
SLACK = 1 + 2.0**-21  # `normalised` widens a radius by at least this.
_GRAIN = math.frexp(arithmetic.LEAST)[1] - 53  # Of a low part or a radius.
_FINEST, _LARGEST_PART, _LEAST_RADIUS = -1000, 2.0**20, 2.0**-901  # What `normalised` needs.


class Known(tuple):
    """A number whose true value is within `radius` of `center`, with its scale multiplied in."""

    def __new__(cls, center, radius=0, parts=None):
        self = super().__new__(cls, parts or (Measured(within(2)),) * 4)
        self._center, self.radius = center, exact(radius)
        return self

    @property
    def center(self):
        """An operand's is made late, when the text has narrowed its scale."""
        return self._center() if callable(self._center) else self._center


def operand(scale, sign=None, size=None):
    """`slip` is what its true value exceeds its two doubles by, before scaling."""
    size = size or between(1, 2)
    high, low = size * (sign or choose(1, -1)), size * within(U)
    radius = between(0, arithmetic.WIDEST * (1 + 2.0**-19))
    slip = radius * noise(1)
    parts = Measured(high), Measured(low, _GRAIN), Measured(radius, _GRAIN), scale
    known = Known(lambda: (high + low + slip) * as_scale(scale).power(), 0, parts)
    known.slip = slip
    return known


def _normalised(first, second, radius, scale):
    is_coarse = min(map(grain, (first, second, radius))) >= _FINEST
    is_wide = magnitudes(exact(radius)).least_size() >= _LEAST_RADIUS
    require(is_coarse or is_wide, "a part may underflow")
    require(pair_sum((first, second)).size() < _LARGEST_PART, "a part is too large")
    unit = as_scale(scale).power()
    return Known(pair_sum((first, second)) * unit, exact(radius) * unit * SLACK)


class Composite(Exception):
    """From here on, the text only calls operations that are proved."""


def _composite(*_):
    raise Composite


def _share(helper, args, truth, given=None):
    """`truth` gives the true result. For a quotient it takes the center, and gives the error and
    the radius, both times the divisor.
    """
    this_case().unequal = True
    models = MODELS | {arithmetic.normalised: _normalised, arithmetic.is_unknown: lambda a: False}
    try:
        result = run(helper, *args, given=models | (given or {}))
    except Composite:
        return arb(0)
    if not isinstance(result, Known):
        require(result[2] == math.inf, "a result that no bound was given for")
        return arb(0)
    true = truth(result) if truth.__code__.co_argcount else (truth() - result.center, result.radius)
    return share_of_radius(*true)


# Arithmetic.


@worst_case
def normalised():
    shift, size, sign = any_scale(_FINEST, 20), between(1, 2), choose(1, -1)
    unit, is_coarse = shift.power(), choose(True, False)
    # Where the low part may underflow, the true value is taken to have moved instead.
    radius = between(0 if is_coarse else _LEAST_RADIUS, _LARGEST_PART)
    lost = exact(0 if is_coarse else up_to(power_of_two(-1075)))
    total, rest = Measured(size * unit * sign), Measured(size * unit * within(U), _FINEST)
    given = {
        dd.two_sum: lambda *_: (total, rest),
        dd.split: lambda _: (Measured(size * sign), shift),
    }
    scale = any_scale(-2 * FAR, 2 * FAR)
    args = total, rest, Measured(radius, _FINEST), scale
    high, low, spread, moved = run(arithmetic.normalised, *args, given=MODELS | given)
    if not isinstance(spread, Double):  # Unknown; or raised to the floor, from another path's.
        require(spread in (math.inf, arithmetic.LEAST), "a radius is lost")
        return arb(0)
    require((moved - scale - shift).ends() == [0, 0], "the scale is not that of the sum")
    true = (total.value + rest + radius * up_to(SLACK)) / unit + lost
    return share_of_radius(true - high - low, spread.value)


@worst_case
def add():
    scale = any_scale(-FAR, FAR)
    a, b = operand(scale), operand(scale + any_scale(-2 * FAR, 2 * FAR))
    return _share(arithmetic.add, (a, b), lambda: a.center + b.center)


@worst_case
def multiply():
    a, b = (operand(any_scale(-FAR, FAR)) for _ in range(2))
    return _share(arithmetic.multiply, (a, b), lambda: a.center * b.center)


@worst_case
def divide():
    a, b = (operand(any_scale(-FAR, FAR)) for _ in range(2))

    def truth(result):
        divisor = b.center * b[0].sign
        return a.center - result.center * b.center, result.radius * divisor.folded()

    return _share(arithmetic.divide, (a, b), truth)


@worst_case
def sqrt():
    half, odd = any_scale(-FAR, FAR), choose(0, 1)
    root = between(math.sqrt(1 + odd) - U, math.sqrt(2 + 2 * odd) + 2 * U)
    a = operand(half * 2 + odd, 1, root * root / (1 + odd))

    def truth(result):
        # The error is this difference over the sum of the two roots.
        least = root * half.power() * (2 - 2 * arithmetic.WIDEST)
        require(relative_miss(result.center, root * half.power()) < 8 * U, "not the positive root")
        return a.center - result.center * result.center, result.radius * least

    return _share(arithmetic.sqrt, (a,), truth)


# Small arguments. Each series is followed by a ball for the rest, which holds for |x| < 1/8.

_SERIES = {
    "expm1": (0, 1, arb(1) / 2, up_to(0.18)),
    "log1p": (0, 1, -arb(1) / 2, up_to(0.4)),
    "sin": (0, 1, 0, -arb(1) / 6, 0, up_to(0.01)),
    "sinh": (0, 1, 0, arb(1) / 6, 0, up_to(0.01)),
    "tanh": (0, 1, 0, -arb(1) / 3, 0, up_to(0.14)),
    "atan": (0, 1, 0, -arb(1) / 3, 0, up_to(0.2)),
    "asinh": (0, 1, 0, -arb(1) / 6, 0, up_to(0.08)),
    "atanh": (0, 1, 0, arb(1) / 3, 0, up_to(0.21)),
}


@worst_case
def _near_identity(name, helper, extra, below, otherwise):
    """Up to whatever scale the text uses two terms. There it calls `otherwise` instead."""
    a = operand(any_scale(-FAR, below - 1))
    given = {
        arithmetic.add: lambda x, y: Known(x.center + y.center, x.radius + y.radius),
        **dict.fromkeys(otherwise, _composite),
    }

    def truth(result):
        x = a.center
        rest = polynomial(x, (0, 0, *_SERIES[name][2:]))
        return x - result.center + rest, result.radius

    return _share(helper, (a, *extra), truth, given)


# Exponentials and logarithms. What their kernels promise is proved in `lemmas`.


def _both(a, parts):
    """Require that a kernel is given the operand's two doubles."""
    unit = as_scale(a[3]).power()
    gaps = (exact(given) - own.value * unit for given, own in zip(parts, a, strict=False))
    require(not any(gap.terms for gap in gaps), "not the operand")
    return unit


def _measured(parts):
    return tuple(Measured(part.value) for part in parts)


@worst_case
def small_expm1():
    a = operand(any_scale(-FAR, elementary.SMALL - 1))
    ratio = between(0.99, 1.01)

    def expm1_small(x):
        unit = _both(a, x)
        require(x[0].value.size() <= 2.0**-8 and x[0].value.least_size() >= 2.0**-60, "its range")
        return _measured(pair(a[0].value * unit * ratio * off_by(elementary.SERIES_ERROR), 4 * U))

    def truth():
        return (a[0].value * ratio + a.slip * up_to(2.0**-8 * 1.01).exp()) * a[3].power()

    given = {kernels.expm1_small: expm1_small, elementary.near_identity: _composite}
    return _share(elementary._small_expm1, (a,), truth, given)


@worst_case
def exp():
    a = operand(any_scale(*choose((elementary.SMALL, 29), (30, FAR))))
    power, scale, doubles = between(0.99, 2), any_scale(-FAR, FAR), []

    def in_doubles(number):
        """Far up they are meaningless, and the text must not use them."""
        is_far = number[3].ends()[0] >= 30
        doubles.extend([None] * 3 if is_far else run(arithmetic.in_doubles, number, given=MODELS))
        return doubles

    def exp_pair(x):
        _both(a, x)
        return *_measured(pair(power * off_by(kernels.EXP_PAIR_ERROR), 4 * U)), scale

    def truth():
        growth = a.slip * a[3].power() * up_to(doubles[2].at_most).exp()
        return power * (1 + growth) * scale.power()

    given = {kernels.exp_pair: exp_pair, arithmetic.in_doubles: in_doubles}
    return _share(elementary._exp, (a,), truth, given)


@worst_case
def small_log1p():
    a = operand(any_scale(-FAR, elementary.SMALL - 1))
    ratio = between(0.99, 1.01)

    def log1p_small(x):
        unit = _both(a, [x])
        require(x.value.size() < 2.0**-7.4, "its range")
        return _measured(pair(a[0].value * unit * ratio * off_by(elementary.SERIES_ERROR / 2)))

    def truth():
        high, low = (a[0].value * a[3].power(), a[1].value * a[3].power())
        moved = low * inverse(1 + high) + low * low * up_to(0.51)
        return high * ratio + moved + a.slip * a[3].power() * up_to(1.005) + up_to(TINY)

    given = {kernels.log1p_small: log1p_small, elementary.near_identity: _composite}
    return _share(elementary._small_log1p, (a,), truth, given)


@worst_case
def log():
    others = choose(whole_number(1, FAR), -whole_number(2, FAR))
    scale = choose(0, -1, Double(others, 0))
    a, logarithm = operand(scale, 1), between(0, 0.7)

    def log_pair(x):
        require(x[0] is a[0] and x[1] is a[1], "not the operand")
        return pair(logarithm + up_to(elementary.LOG_ERROR / 2), 4 * U)

    def less_one(*_):
        ends = (end * 2.0**scale - 1 for end in (a[0].at_least, a[0].at_most))
        require(all(abs(end) < 0.99 * 2.0**elementary.SMALL for end in ends), "not small")
        raise Composite

    def truth():
        return logarithm + exact(scale) * arb.const_log2() + a.slip * up_to(1 + 2.0**-23)

    given = PAIRS | {kernels.log_pair: log_pair, arithmetic.add: less_one}
    return _share(elementary.log, (a,), truth, given)


def _decay(gap):
    """A ball that holds e^-|gap|, on this path."""
    return up_to((-0.99 * power_of_two(gap[3].ends()[0])).exp())


@worst_case
def faded_sum():
    scale = any_scale(-FAR, FAR)
    a, b = operand(scale), operand(scale + any_scale(-2 * FAR, 2 * FAR))
    gap = operand(any_scale(-FAR, FAR), -1)
    given = dict.fromkeys((arithmetic.add, elementary.grown), _composite)
    return _share(
        elementary.faded_sum, (a, b, gap), lambda: a.center + b.center * _decay(gap), given
    )


def _blurred_constant(helper, a, *extra):
    """The constant that a helper gives, with its radius. The model takes only unknown doubles."""
    far = run(helper, a, *extra, given=MODELS | dict.fromkeys(_EXPONENTIALS, _composite))
    return Known(pair_sum(far[:2]) * 2.0 ** int(far[3]), exact(far[2]) * 2.0 ** int(far[3]))


_EXPONENTIALS = elementary._small_expm1, elementary._exp


@worst_case
def far_expm1():
    a = operand(any_scale(-FAR, FAR), -1)
    try:
        found = _blurred_constant(elementary.expm1, a)
    except Composite:
        return arb(0)
    return share_of_radius(found.center + 1 - _decay(a), found.radius)


@worst_case
def far_hyperbolic():
    a = operand(any_scale(tracing._FLAT, FAR))
    found = _blurred_constant(elementary.far_hyperbolic, a, False)
    return share_of_radius(found.center - 0.5 - _decay(a) / 2, found.radius)


@worst_case
def faint():
    """log(1 + x) is x (1 + t), for some |t| < |x|."""
    a = operand(any_scale(-FAR, FAR))
    decay = up_to(arb(-4096).exp())
    return _share(elementary.faint, (a,), lambda: a.center + a.center * a.center * decay)


# Circular functions.


@lemma
def _half_turns_error(is_small):
    """It is relative below 2^FIRST_EXPONENT. From there on it is absolute, and modulo 2."""
    edge, sign = 2.0**FIRST_EXPONENT, choose(1, -1)
    if is_small:
        x = between(0, edge * (1 - 2.0**-28)) * sign
        found = run(circular.half_turns, Double(x), given=PAIRS)
        return relative_part(pair_sum(found), x / arb.pi())
    x, r, quarters = Double(between(edge, LARGEST) * sign), within(0.26), choose(0, 1, 2, 3)
    errors = (
        claims._wide_reduction_error(periodic_wide.wide_constants, at) for at in (False, True)
    )
    relative, absolute = errors
    constants = [Double(within(1)) for _ in range(4)]

    def reduce(*given):
        require(all(a is b for a, b in zip(given, (x, *constants), strict=True)), "not x")
        return pair(r * off_by(relative) + up_to(absolute), 4 * U), quarters - 8

    given = PAIRS | {periodic_wide.reduce: reduce, circular._constants_of: lambda _: constants}
    return (pair_sum(run(circular.half_turns, x, given=given)) - r - quarters / 2).size()


@worst_case
def wave():
    ranges = (-FAR, FIRST_EXPONENT - 2), (FIRST_EXPONENT - 1, -1), (0, FAR)
    a = operand(any_scale(*choose(*ranges)))
    quarters, in_half_turns = choose(0, 1), choose(True, False)
    sine, count = between(0, 1) * choose(1, -1), Double(within(8), 0)
    arguments, angles, slips = [], [], []

    def within_a_turn(x):
        arguments.append(x)
        angles.append(within(1))
        return Measured(angles[-1])

    def half_turns(x):
        arguments.append(x)
        small, large = _half_turns_error(True), _half_turns_error(False)
        if x.value.size() < 0.99 * 2.0**FIRST_EXPONENT:
            angles.append(x.value / arb.pi())
            return pair(angles[-1] * off_by(small) + up_to(TINY), 4 * U)
        angles.append(within(1.76))
        return pair(angles[-1] + up_to(max(large, small * 2.0**FIRST_EXPONENT)), 4 * U)

    def two_sum(first, second):
        """The last of these makes the reduced angle, whose low part must be small."""
        this_case().last_term = exact(second)
        return MODELS[dd.two_sum](first, second)

    def wide_sine(r, turned):
        require(this_case().last_term.size() < 2.0**-40, "the angle is not reduced")
        slips.append(pair_sum(r) + (exact(turned) - quarters) / 2 - sum(angles))
        return _measured(pair(sine * off_by(periodic_wide.SINE_ERROR), 4 * U))

    def truth():
        unit = _both(a, arguments)
        moved = slips[0] * arb.pi() + a.slip * unit * (arb.pi() if in_half_turns else 1)
        return sine + moved * up_to(1) + up_to(TINY)

    given = PAIRS | {
        periodic.within_a_turn: within_a_turn,
        circular.half_turns: half_turns,
        periodic_wide.split_quarters: lambda x: (Measured(x.value - count.value / 2), count),
        periodic_wide.sine: wide_sine,
        dd.two_sum: two_sum,
        arithmetic.multiply: _composite,
        circular._near_zero: _composite,
    }
    return _share(circular.wave, (a, quarters, in_half_turns), truth, given)


@worst_case
def atan():
    """atan x is pi g + atan s for any guess g, where s = (x - t) / (1 + x t) and t = tan(pi g)."""
    a = operand(any_scale(-FAR, 0))
    shares, gap, seen = (between(1 / 8, 0.34), between(0.39, 1.34)), within(1.3), {}

    def guess(x):
        _both(a, [x])
        seen["x"], (seen["g"], seen["t"]) = x.value, (x.value * share for share in shares)
        return Measured(seen["g"])

    def tangent(r, quarters):
        require(not (pair_sum(r) - seen["g"]).terms and quarters == 0, "not the guess")
        return pair(seen["t"] * off_by(2 * periodic_wide.SINE_ERROR), 4 * U)

    def difference(first, second):
        """`gap` names the high part of what is computed."""
        _both(a, first)
        require(is_normal_pair(total := PAIRS[dd.add](first, second)), "a pair is not normal")
        error = pair_sum(total) - pair_sum(first) + seen["t"]
        seen["x - t"], seen["x"] = gap * off_by(5 * U) - error.folded(), pair_sum(first)
        return Measured(gap, -900), None  # What a smaller one loses to underflow is in the truth.

    def fma(x, y, z):
        result = MODELS[language.fma](x, y, z)
        seen.setdefault("divisor", result.value)
        return result

    def truth():
        divisor = 1 + seen["x"] * seen["t"]
        slip = (divisor - seen["divisor"]).size() / divisor.least_size()
        s = seen["x - t"] * inverse(seen["divisor"]) * off_by(slip)
        slope = a.slip * a[3].power()
        return seen["g"] * arb.pi() + s + (s * s * s).folded() * up_to(0.34) + slope + up_to(TINY)

    given = PAIRS | {
        circular._guess: guess,
        periodic_wide.tangent: tangent,
        dd.add: difference,
        language.fma: fma,
        elementary.near_identity: _composite,
    }
    return _share(circular._atan_up_to_one, (a,), truth, given)


def _small(name, helper, extra=(), below=-3, otherwise=()):
    return partial(_near_identity, name, helper, extra, below, otherwise)


CLAIMS = {
    **{proof.__name__: proof for proof in (normalised, add, multiply, divide, sqrt, small_expm1)},
    **{proof.__name__: proof for proof in (exp, small_log1p, log, faded_sum, wave, atan)},
    **{proof.__name__: proof for proof in (far_expm1, far_hyperbolic, faint)},
    "tiny expm1": _small("expm1", elementary._small_expm1, otherwise=[arithmetic.in_doubles]),
    "tiny log1p": _small("log1p", elementary._small_log1p, otherwise=[arithmetic.in_doubles]),
    "tiny atan": _small("atan", circular._atan_up_to_one, otherwise=[arithmetic.in_doubles]),
    "tiny sinh": _small("sinh", elementary.hyperbolic, [True], otherwise=[arithmetic.magnitude]),
    "tiny tanh": _small("tanh", elementary.tanh, otherwise=[arithmetic.magnitude]),
    # Their callers keep to these scales.
    "tiny sin": _small("sin", circular._near_zero, [0], elementary.TINY),
    "tiny asinh": _small("asinh", elementary.tiny_odd, [-1], elementary.TINY),
    "tiny atanh": _small("atanh", elementary.tiny_odd, [2], elementary.TINY),
}
