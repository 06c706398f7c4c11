"""An independent judge for the transcendental functions: MPFR, and formulas built on it.

Nothing here uses mpmath, FLINT, the product's definitions or its rounding.
"""

import math
from fractions import Fraction

import gmpy2 as mp
import numpy as np

from tests.functions import any_float

# Magnitudes are clamped to 2^±LIMIT, far outside every format.
LIMIT = 20_000
MODES = {
    "nearest": mp.RoundToNearest,
    "up": mp.RoundUp,
    "down": mp.RoundDown,
    "zero": mp.RoundToZero,
}

# MPFR rounds these once and says if it did, which settles even tanh(1e300) in any mode.
_SAME_NAME = """exp exp2 exp10 expm1 log log2 log10 log1p sqrt cbrt sin cos tan asin acos atan
    sinh cosh tanh asinh acosh atanh erf erfc digamma j0 j1 y0 y1"""
DIRECT = {name: getattr(mp, name) for name in _SAME_NAME.split()} | {
    "recip": lambda x: 1 / x,
    "rsqrt": lambda x: mp.rec_sqrt(x) if x else 1 / x,  # MPFR departs from IEEE 754 at -0.
    "tgamma": mp.gamma,
    "lgamma": lambda x: mp.lgamma(x)[0],
}
PAIRS = {"sincos": ("sin", "cos"), "sincospi": ("sinpi", "cospi")}


def _sinpi(x):
    if not mp.is_finite(x):
        return mp.nan()
    if mp.is_integer(x):
        return mp.copy_sign(mp.zero(), x)
    whole = mp.rint(x)
    size = mp.mpfr(1) if abs(x - whole) == 0.5 else mp.sin(mp.const_pi() * abs(x - whole))
    return mp.copy_sign(size, x - whole) * (-1 if mp.fmod(whole, 2) else 1)


def _cospi(x):
    return _sinpi(mp.fmod(abs(x), 2) + 0.5) if mp.is_finite(x) else mp.nan()


def _newton(step, y):
    """Each step doubles the bits, so only the last one needs them all."""
    precision = mp.get_context().precision
    if precision > 100:
        with mp.context(precision=precision // 2 + 24):
            y = _newton(step, y)
        return y - step(y)
    while abs(change := step(y)) > abs(y) * mp.exp2(-precision // 2):
        y -= change
    return y - change


def _slope_of_erf(y):
    return 2 * mp.exp(-y * y) / mp.sqrt(mp.const_pi())


def _erfinv(x):
    if not 0 < abs(x) < 1:
        return mp.atanh(x)  # The same special values.
    if abs(x) > 0.5:
        return mp.copy_sign(_erfcinv(1 - abs(x)), x)
    return _newton(lambda y: (mp.erf(y) - x) / _slope_of_erf(y), x)


def _erfcinv(x):
    if not 0 < x < 0.5:
        return _erfinv(1 - x)

    def step(y):  # For log erfc, which is concave, so that any start will do.
        tail = mp.erfc(y)
        return mp.log(x / tail) * tail / _slope_of_erf(y)

    return _newton(step, mp.sqrt(-mp.log(x)))


def _erfcx(x):
    if x < 1e4 or mp.is_nan(x):
        return mp.exp(x * x) * mp.erfc(x)
    tail = x
    for k in range(mp.get_context().precision // 8, 0, -1):  # Laplace's continued fraction.
        tail = x + k / (2 * tail)
    return 1 / (tail * mp.sqrt(mp.const_pi()))


def _modified(order, x):
    if x == 0 or not abs(x) < LIMIT:
        return mp.sinh(x) if order else mp.cosh(x)  # The same special values, and overflow.
    total = term = (x / 2) ** order
    k = 0
    while total + term != total:  # The terms have one sign, so the sum loses nothing.
        k += 1
        term *= x * x / (4 * k * (k + order))
        total += term
    return total


def _bessel(function, n, x):
    """MPFR runs out of memory at large orders, so those come from orders 0 and 1.

    The recurrence is stable for Y, and for J as far as the order x.
    """
    if not mp.is_regular(x) or (x < 0 and function is mp.yn):
        return function(n, x)
    if n < 0 or x < 0:
        return _bessel(function, abs(n), abs(x)) * (-1) ** (n % 2 * ((n < 0) != (x < 0)))
    if n <= 128 or x > n * n or (function is mp.jn and x < n):
        return function(n, x)
    before, current = function(0, x), function(1, x)
    for k in range(1, n):
        before, current = current, 2 * k * current / x - before
        if not mp.is_finite(current):
            break
    return current


def _exp(x):
    """Never zero or infinite for a finite x."""
    return mp.exp(max(-1e6, min(x, 1e6)) if mp.is_finite(x) else x)


def _less_one(power, x):
    if 64 < x < math.inf:
        return power(min(x, 1e6)), -1
    return (-1, power(max(x, -1e6))) if -math.inf < x < 0 else power(x) - 1 if x else x


def _normcdf(x):
    return mp.erfc(-(max(x, -1e3) if mp.is_finite(x) else x) / mp.sqrt(2)) / 2


def _sigmoid(x):
    return 1 / (1 + _exp(-x))


def _saturating(rising, x):
    """For a function with rising(x) + rising(-x) = 1."""
    return (1, -rising(-x)) if x > 0 else rising(x)


def _softplus(x):
    return (x, mp.log1p(_exp(-x))) if x > 0 else mp.log1p(_exp(x))


def _log_sigmoid(x):
    return (x, -mp.log1p(_exp(x))) if x < 0 else -mp.log1p(_exp(-x))


def _ramp(gate, shortfall=None):
    """x gate(x), where `shortfall` is 1 - gate: by default gate(-x)."""

    def ramp(x):
        if mp.is_infinite(x):
            return x if x > 0 else mp.zero(-1)
        return (x, -x * (shortfall(x) if shortfall else gate(-x))) if x > 0 else x * gate(x)

    return ramp


def _gelu_tanh_gate(x):
    return _sigmoid(2 * mp.sqrt(2 / mp.const_pi()) * (x + mp.mpfr("0.044715") * x**3))


# These are evaluated with ample precision. A pair is an exact leading term and the rest.
COMPOSED = {
    "exp2m1": lambda x: _less_one(mp.exp2, x),
    "exp10m1": lambda x: _less_one(mp.exp10, x),
    "log2p1": lambda x: mp.log2(1 + x) if x else x,
    "log10p1": lambda x: mp.log10(1 + x) if x else x,
    "rcbrt": lambda x: 1 / mp.cbrt(x),
    "sinpi": _sinpi,
    "cospi": _cospi,
    "tanpi": lambda x: _sinpi(x) / _cospi(x),
    "asinpi": lambda x: mp.asin(x) / mp.const_pi(),
    "acospi": lambda x: mp.acos(x) / mp.const_pi(),
    "atanpi": lambda x: mp.atan(x) / mp.const_pi(),
    "erfcx": _erfcx,
    "erfinv": _erfinv,
    "erfcinv": _erfcinv,
    "normcdf": lambda x: _saturating(_normcdf, x),
    "normcdfinv": lambda x: 0 - mp.sqrt(2) * _erfcinv(2 * x),
    "i0": lambda x: _modified(0, x),
    "i1": lambda x: _modified(1, x),
    "jn": lambda n, x: _bessel(mp.jn, n, x),
    "yn": lambda n, x: _bessel(mp.yn, n, x),
    "sigmoid": lambda x: _saturating(_sigmoid, x),
    "logit": lambda x: mp.log(x / (1 - x)),
    "log_sigmoid": _log_sigmoid,
    "softplus": _softplus,
    "silu": _ramp(_sigmoid),
    "gelu": _ramp(_normcdf),
    "gelu_tanh": _ramp(_gelu_tanh_gate),
    "mish": _ramp(lambda x: mp.tanh(mp.log1p(_exp(x))), lambda x: 2 / ((1 + _exp(x)) ** 2 + 1)),
    "elu": lambda x: x if x >= 0 else _less_one(mp.exp, x),
}
NAMES = (*DIRECT, *COMPOSED, *PAIRS)


def _plain(value, off_scale=False):
    """A Fraction, or a float for a zero, an infinity or NaN that no overflow or underflow made."""
    if mp.is_nan(value) or not (mp.is_regular(value) or off_scale):
        return float(value)
    size = max(mp.exp2(-LIMIT), min(abs(value), mp.exp2(LIMIT)))
    return Fraction(*map(int, mp.copy_sign(size, value).as_integer_ratio()))


def true_value(name, *args, bits=160):
    """The value to `bits` bits, on the right side of every float and midpoint that it is not.

    Arguments are Python floats, and ints for orders. NaN, infinities and zeros come back as floats
    and the rest as Fractions.
    """
    *orders, x = args
    if name in DIRECT:
        with mp.context(precision=bits, round=mp.RoundToZero) as context:
            value = DIRECT[name](mp.mpfr(x))
            inexact = context.inexact
            plain = _plain(value, inexact)
        # Truncated, so the truth is a little further from zero.
        return plain * (1 + Fraction(1, 2 << bits)) if inexact else plain
    # These two cancel nowhere, and would take minutes with the bits of a tiny f128.
    spare = (
        0
        if name in ("erfcinv", "normcdfinv") and 0 < x < 1e-320
        else 3 * abs(any_float.frexp(x)[1])
    )
    with mp.context(precision=bits + 64 + spare) as context:
        value = COMPOSED[name](*orders, mp.mpfr(x))
        if not isinstance(value, tuple):
            return _plain(value, context.overflow or context.underflow)
        lead, rest = (_plain(mp.mpfr(part)) for part in value)
        return lead + rest if rest else lead


def round_to(fmt, value, rounding="nearest"):
    """What `true_value` gave, rounded by MPFR, as a Python float."""
    if isinstance(value, Fraction):
        limits = {"emin": fmt.emin - fmt.precision + 2, "emax": fmt.emax + 1, "subnormalize": True}
        with mp.context(precision=fmt.precision, round=MODES[rounding], **limits):
            value = float(mp.mpfr(mp.mpq(value.numerator, value.denominator)))
    largest = fmt.value(fmt.max_bits)
    if fmt.has_infinity or not abs(value) > largest:
        return value
    inward = rounding in ("zero", "down" if value > 0 else "up") and any_float.isfinite(value)
    return any_float.copysign(largest, value) if inward else math.nan


def correctly_rounded(name, args, fmt, rounding="nearest"):
    """The bit pattern of each result. Every NaN is `fmt.nan_bits`."""
    values = [round_to(fmt, true_value(part, *args), rounding) for part in PAIRS.get(name, [name])]
    return tuple(fmt.nan_bits if y != y else int(fmt.encode(np.array([y]))[0]) for y in values)
