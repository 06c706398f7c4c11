"""mpmath's functions of a germ.

The elementary ones are written out. Any other gets its Taylor series from its slope, and has a row
here only for its poles and for its asymptotic expansion.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from flint import fmpq

from ulpcheck.balls import duals
from ulpcheck.balls.complexes import NOT_REAL, Complex
from ulpcheck.balls.elementary import PI, OutsideDomain, require
from ulpcheck.balls.germs import CONSTANT, LOG_T, Germ, Scale, T, germ, wave
from ulpcheck.balls.real import HALF, ONE, ZERO, Infinite, Real, number
from ulpcheck.balls.special import cotangent_derivative
from ulpcheck.balls.stand_in import MPMATH as mp
from ulpcheck.balls.working import NoBall, Unsettled, working

Call = Callable[..., Any]

_MOST_FROM_SLOPES = 6  # Each further term of such a series costs twice as much, or more.


def _series(x: Germ, weight: Callable[[int], Any]) -> Germ:
    return x.in_series([weight(k) for k in range(working().terms + 1)])


def _within(x: Any) -> Germ:
    """Any value that is at most a constant times this one."""
    return Germ([], *germ(x).sizes())


def _constant(x: Germ) -> Real:
    """The value of an order or an exponent that does not vary."""
    large, constant, small = x.split()
    if large or small.sizes():
        raise NoBall("a varying order")
    return constant


# Elementary functions.


def _exp(x: Germ) -> Any:
    if x.is_large() and x < 0 and x.error and x.error.compare(CONSTANT) >= 0:
        return _within(_exp(Germ(x.terms[:1]) * HALF))
    large, constant, small = x.split()
    growth = tuple(term for term in large if term[0].compare(LOG_T) > 0)
    power = fmpq(0)
    for scale, weight in large[len(growth) :]:
        if scale.compare(LOG_T) or (power := weight.rational()) is None:
            raise NoBall("a power that is not rational")
    lead = Germ([(Scale(power, growth=growth), mp.exp(constant))])
    return lead * _series(small, lambda k: ONE / math.factorial(k))


def _log(x: Germ) -> Any:
    require(x >= 0)
    if not x:
        return Infinite(-math.inf)
    weight, scale, rest = x.factored()
    if scale.logs:
        raise NoBall("the logarithm of a logarithm")
    lead = Germ([*scale.growth, (LOG_T, Real(scale.power)), (CONSTANT, mp.ln(weight))])
    return lead + _series(rest, lambda k: -((-ONE) ** k) / k if k else ZERO)


def _power(base: Germ, exponent: Germ) -> Any:
    large, constant, small = exponent.split()
    ratio = None if large or small.sizes() else constant.rational()
    if ratio is not None and ratio.q == 1 and 0 <= ratio <= 8:
        return math.prod([base] * int(ratio), start=germ(1))
    if not base:
        return ZERO if exponent > 0 else ONE / base
    require(base > 0 or (ratio is not None and ratio.q == 1))
    return _exp(exponent * _log(base)) if ratio is None else base.to_the(ratio)


def _wave(quarters: int, in_half_turns: bool, x: Germ) -> Any:
    """sin(x + quarters pi / 2), or that of pi x."""
    if x.is_large():
        return germ(wave())
    _, constant, small = x.split()
    sine, cosine = (mp.sinpi, mp.cospi) if in_half_turns else (mp.sin, mp.cos)
    slopes = sine(constant), cosine(constant), -sine(constant), -cosine(constant)
    small = small * PI if in_half_turns else small
    return _series(small, lambda k: slopes[(k + quarters) % 4] / math.factorial(k))


def _tanh(x: Germ) -> Any:
    return 1 - 2 / (_exp(2 * x) + 1)


def _atan(x: Germ) -> Any:
    if x.is_large():
        return x.sign() * PI * HALF - _atan(1 / x)
    _, constant, small = x.split()
    rest = small / (1 + constant * x)
    return mp.atan(constant) + _series(rest, lambda k: (-ONE) ** (k // 2) / k if k & 1 else ZERO)


def _atan2(y: Germ, x: Germ) -> Any:
    if x > 0:
        return _atan(y / x)
    if not y:
        raise NoBall("an angle on its branch cut")
    return y.sign() * PI * HALF - _atan(x / y)


def _asin(x: Germ) -> Any:
    require(-1 <= x <= 1)
    return _atan2(x, germ(mp.sqrt((1 - x) * (1 + x))))


def _asinh(x: Germ) -> Any:
    return -_asinh(-x) if x.is_large() and x < 0 else _log(x + mp.sqrt(x * x + 1))


def _acosh(x: Germ) -> Any:
    require(x >= 1)
    return _log(x + mp.sqrt((x - 1) * (x + 1)))


def _step(rounding: Call, middle: Real, x: Germ) -> Any:
    """Far out, all that is kept of a sine is its range, which serves for a sawtooth too."""
    return x + middle + mp.sin(x) * HALF if x.is_large() else number(rounding(x))


_ELEMENTARY: dict[str, Call] = {
    "power": _power,
    "sqrt": lambda x: _power(x, germ(HALF)),
    "hypot": lambda x, y: mp.sqrt(x * x + y * y),
    "exp": _exp,
    "expm1": lambda x: _exp(x) - 1,
    "ln": _log,
    "log": lambda x, base: _log(x) / _log(base),
    "log1p": lambda x: _log(1 + x),
    "sin": partial(_wave, 0, False),
    "cos": partial(_wave, 1, False),
    "sinpi": partial(_wave, 0, True),
    "cospi": partial(_wave, 1, True),
    "sinc": lambda x: mp.sin(x) / x if x else ONE,
    "sincpi": lambda x: mp.sinpi(x) / (PI * x) if x else ONE,
    "sinh": lambda x: (_exp(x) - _exp(-x)) * HALF,
    "cosh": lambda x: (_exp(x) + _exp(-x)) * HALF,
    "tanh": _tanh,
    "asin": _asin,
    "acos": lambda x: PI * HALF - _asin(x),
    "atan": _atan,
    "atan2": _atan2,
    "asinh": _asinh,
    "acosh": _acosh,
    "atanh": lambda x: (_log(1 + x) - _log(1 - x)) * HALF,
    "beta": lambda a, b: mp.gamma(a) * mp.gamma(b) * mp.rgamma(a + b),
    "floor": partial(_step, math.floor, -HALF),
    "ceil": partial(_step, math.ceil, HALF),
    "nint": partial(_step, round, ZERO),
}


# Other functions, where they are not analytic. Each gives None elsewhere. The expansions are those
# of DLMF 5.11, 5.15.8, 6.6, 6.12, 7.12, 9.7, 10.2.2, 10.7, 10.25.2, 10.30, 10.40, 19.12 and 25.2.


def _is_at(x: Germ, point: int) -> bool:
    return not x.is_large() and (x.split()[1] - point).is_zero()


def _is_left_of_one(x: Germ) -> bool:
    """Whether it is among the poles of gamma, where the reflection formula serves."""
    return bool(x < 0 if x.is_large() else x.split()[1] <= 0)


def _loggamma(x: Germ) -> Any:
    require(x > 0)
    if x.is_large():
        return (x - HALF) * _log(x) - x + mp.ln(2 * PI) * HALF + 1 / (12 * x) + _within(x**-3)
    return mp.loggamma(x + 1) - _log(x) if _is_at(x, 0) else None


def _gamma(x: Germ) -> Any:
    if _is_left_of_one(x):
        return PI / (mp.sinpi(x) * mp.gamma(1 - x))
    return _exp(_loggamma(x)) if x.is_large() else None


def _rgamma(x: Germ) -> Any:
    return mp.sinpi(x) * mp.gamma(1 - x) / PI if _is_left_of_one(x) else 1 / mp.gamma(x)


def _polygamma(order: Real, x: Germ) -> Any:
    m = int(order)
    if _is_left_of_one(x):
        slope = mp.polyval(cotangent_derivative(m), mp.cospi(x) / mp.sinpi(x))
        return (-1) ** m * mp.psi(m, 1 - x) - PI ** (m + 1) * slope
    if not x.is_large():
        return None
    lead = math.factorial(m - 1) * x**-m if m else -_log(x)
    return (-1) ** (m + 1) * (lead + math.factorial(m) * x ** (-m - 1) / 2) + _within(x ** (-m - 2))


def _erfc(x: Germ) -> Any:
    if not x.is_large():
        return None
    if x < 0:
        return 2 - _erfc(-x)
    series = _series(-1 / (2 * x * x), lambda k: math.prod(range(1, 2 * k, 2)))
    return series * _exp(-x * x) / (x * mp.sqrt(PI))


def _ei(x: Germ) -> Any:
    if x.is_large():
        return _series(1 / x, math.factorial) * _exp(x) / x
    if not _is_at(x, 0):
        return None
    return mp.euler + _log(abs(x)) + _series(x, lambda k: k and ONE / (k * math.factorial(k)))


def _scaled_bessel(kind: str, order: Real, x: Germ) -> Any:
    require(x > 0)
    if not x.is_large():
        return getattr(mp, f"bessel{kind}")(order, x) * _exp(x if kind == "k" else -x)
    series = _series(
        (1 if kind == "k" else -1) / (8 * x),
        lambda k: mp.fprod((4 * number(order) ** 2 - (2 * j + 1) ** 2) / (j + 1) for j in range(k)),
    )
    return series * mp.sqrt((PI if kind == "k" else 1 / PI) / (2 * x))


def _bessel(kind: str, order: Real, x: Germ) -> Any:
    if not (x.is_large() or _is_at(x, 0)):
        return None
    if x < 0:
        require(kind in "ji" and order.is_integer())
        return (-1) ** (int(order) & 1) * _bessel(kind, order, -x)
    if x.is_large() and kind in "jy":
        return (wave() + _within(1 / x)) * mp.sqrt(2 / (PI * x))
    if x.is_large():
        return _scaled_bessel(kind, order, x) * _exp(x if kind == "i" else -x)
    if order < 0:
        raise NoBall("a Bessel function of negative order")
    if kind in "ji":
        square = x * x / (4 if kind == "i" else -4)
        series = _series(square, lambda k: mp.rgamma(order + k + 1) / math.factorial(k))
        return series * (x / 2) ** order
    # The next term is smaller by x^2 log x, or for an order under 1, by x^(2 order).
    if order:
        lead = mp.gamma(order) * (x / 2) ** -order * (HALF + _within(x ** min(order, ONE)))
    else:
        lead = -_log(x / 2) - mp.euler + _within(x)
    return lead if kind == "k" else lead * (-2 / PI)


def _airy(index: int, x: Germ) -> Any:
    """Ai, its derivative, Bi or its derivative."""
    if not x.is_large():
        return None
    size, phase = abs(x) ** (HALF * HALF * (1 if index & 1 else -1)), abs(x) ** (3 * HALF) * 2 / 3
    if x < 0:
        return size / mp.sqrt(PI) * (wave() + _within(1 / phase))
    factor = (HALF, -HALF, ONE, ONE)[index] * _exp(phase if index & 2 else -phase)
    return size / mp.sqrt(PI) * factor * (1 + _within(1 / phase))


def _zeta(x: Germ) -> Any:
    if x.is_large() and x > 0:
        return 1 + 2**-x + _within(3**-x)
    return 1 / (x - 1) + mp.euler + _within(x - 1) if _is_at(x, 1) else None


def _zeta_slope(x: Germ) -> Any:
    return -mp.ln2 * 2**-x + _within(3**-x) if x.is_large() and x > 0 else None


def _elliptic(second_kind: bool, m: Germ) -> Any:
    require(m < 1)
    root = mp.sqrt(1 - m)
    if m.is_large():
        return _elliptic(second_kind, m / (m - 1)) * (root if second_kind else 1 / root)
    return (ONE if second_kind else _log(4 / root)) + _within(root) if _is_at(m, 1) else None


def _sine_integral(x: Germ) -> Any:
    return x.sign() * PI * HALF + wave() / x + _within(x**-2) if x.is_large() else None


def _cosine_integral(x: Germ) -> Any:
    require(x > 0)
    if x.is_large():
        return wave() / x + _within(x**-2)
    return mp.euler + _log(x) - x * x / 4 + _within(x**4) if _is_at(x, 0) else None


_SINGULAR: dict[str, Call] = {
    "gamma": _gamma,
    "rgamma": _rgamma,
    "loggamma": _loggamma,
    "psi": _polygamma,
    "erfc": _erfc,
    "erf": lambda x: 1 - _erfc(x) if x.is_large() else None,
    "ei": _ei,
    "expi": _ei,
    "si": _sine_integral,
    "ci": _cosine_integral,
    **{f"bessel{kind}": partial(_bessel, kind) for kind in "jyik"},
    "scaled_bessel": _scaled_bessel,
    "airy": _airy,
    "airyai": partial(_airy, 0),
    "airybi": partial(_airy, 2),
    "zeta": _zeta,
    "zeta'": _zeta_slope,
    "elliptic": _elliptic,
    "ellipk": partial(_elliptic, False),
    "ellipe": partial(_elliptic, True),
}


def _by_slopes(name: str, *args: Any) -> Any:
    """Picard's iteration: each pass through the slope gives one more term of the Taylor series."""
    *fixed, x = args
    slope, state = duals.slope_of(name, len(args) - 1, len(args)), working()
    if slope is None or x.is_large():
        raise NoBall(f"mpmath.{name}")
    _, constant, small = x.split()
    weights = [duals.function_named(name)(*fixed, constant)]
    require(not isinstance(weights[0], Complex))
    if not isinstance(weights[0], Real):
        raise NoBall(f"a pole of mpmath.{name}")
    terms, step = state.terms, Germ([(T.to_the(-1), ONE)])
    try:
        while len(weights) < min(terms, _MOST_FROM_SLOPES):
            value, at = step.in_series(weights), step + constant
            state.terms = len(weights)
            weights.append(_taylor_term(slope(value, *fixed, at), len(weights) - 1) / len(weights))
            state.terms = terms
    finally:
        state.terms = terms
    return small.in_series(weights)


def _taylor_term(series: Any, degree: int) -> Any:
    """The coefficient of t^-degree, where the series is a power series in 1 / t."""
    if not isinstance(series, Germ | Real):
        raise NoBall("a branch point")
    series, wanted = germ(series), Scale(fmpq(-degree))
    if any(s.logs or s.growth or s.power.q != 1 or s.power > 0 for s, _ in series.terms):
        raise NoBall("a branch point")
    if series.error and series.error.compare(wanted) >= 0:
        raise Unsettled("a series is too short")
    return next((weight for scale, weight in series.terms if scale.power == wanted.power), ZERO)


def call(name: str, *args: Any, **keywords: Any) -> Any:
    if keywords or any(isinstance(arg, Complex | Infinite) for arg in args):
        raise NoBall(f"mpmath.{name}")
    try:
        if name in _ELEMENTARY:
            return _ELEMENTARY[name](*map(germ, args))
        *orders, x = args
        fixed = [_constant(order) if isinstance(order, Germ) else order for order in orders]
        if not (isinstance(x, Germ) and (x.is_large() or x.split()[2].sizes())):
            return duals.function_named(name)(*fixed, _constant(germ(x)))
        given = _SINGULAR[name](*fixed, x) if name in _SINGULAR else None
        return _by_slopes(name, *fixed, x) if given is None else given
    except OutsideDomain:
        return NOT_REAL


Germ.library = call
