"""The true results of the functions of PyTorch, JAX and SciPy that C lacks.

Rational ones are computed in GMP's rationals, and the rest by MPFR. FLINT serves where MPFR has no
way: Bessel's I and K, Airy's functions, polygamma, Hurwitz's zeta and the incomplete functions.
Nothing here uses mpmath or the product's definitions.

A judge takes the arguments and then the parameters, as mpq. It gives one value, a pair of an exact
lead and the rest, or a list of all the values that are right.
"""

import math
from functools import partial

import flint
import gmpy2 as mp

from tests.functions import any_float, mpfr_judge

INF, NAN = math.inf, math.nan
ZEROS, NO_LIMIT = [0.0, -0.0], [NAN, INF, -INF]
_FAR = 10**6


def _exp(x):
    return mp.exp(max(-_FAR, min(x, _FAR)))


def _by_flint(function, *args, most=2600):
    """To 400 bits, and up to `most` at a tiny x, where a term in x or x^2 decides the rounding."""
    tiny = max(0, *(-mp.get_exp(mp.mpfr(x or 1)) for x in args))
    wanted = min(mp.get_context().precision, 400 + 2 * tiny, most)
    for doubling in range(8):
        with flint.ctx.workprec((wanted + 64) << doubling):
            ball = function(*(flint.arb(flint.fmpq(*map(int, x.as_integer_ratio()))) for x in args))
            if ball.rel_accuracy_bits() >= wanted:
                significand, exponent = map(int, ball.mid().man_exp())
                return mp.mpfr(significand) * mp.exp2(max(-_FAR, min(exponent, _FAR)))
    raise ArithmeticError(f"FLINT did not settle at {args}")


def _rational(formula):
    def judge(x, **parameters):
        return formula(x if mp.is_infinite(x) else mp.mpq(x), **parameters) or ZEROS

    return judge


def _leaky_relu(x, negative_slope=mp.mpq(1, 100)):  # noqa: B008
    return x if x > 0 else negative_slope and x * negative_slope


def _hardsigmoid(x, reach=3):
    return min(max(x / (2 * reach) + mp.mpq(1, 2), 0), 1)


_HALF, _EIGHTH, _THIRD = mp.mpq(1, 2), mp.mpq(1, 8), mp.mpq(1, 3)
_RATIONAL = {
    "relu": lambda x: max(x, 0),
    "relu6": lambda x: min(max(x, 0), 6),
    "hardtanh": lambda x, min_val=-1, max_val=1: min(max(x, min_val), max_val),
    "leaky_relu": _leaky_relu,
    "rrelu": lambda x, lower=_EIGHTH, upper=_THIRD: _leaky_relu(x, (lower + upper) / 2),
    "threshold": lambda x, threshold=1, value=0: value if x <= threshold else x,
    "hardshrink": lambda x, lambd=_HALF: 0 if abs(x) <= lambd else x,
    "softshrink": lambda x, lambd=_HALF: x - min(max(x, -lambd), lambd),
    "hardsigmoid": _hardsigmoid,
    "sparse_sigmoid": partial(_hardsigmoid, reach=1),
    "hardswish": lambda x: x * _hardsigmoid(x) if x > -3 else 0,
    "sparse_plus": lambda x: max(x, 0) if abs(x) >= 1 else (x * x + 2 * x + 1) / 4,
}


def _softsign(x):
    return x if not x else mp.sign(x) if mp.is_infinite(x) else mp.mpq(x) / (1 + abs(mp.mpq(x)))


def _elu(x, alpha=1, width=1, slope=1):
    if x >= 0 or mp.is_infinite(x):
        return x if x in (0, INF) else slope * mp.mpq(x) if x > 0 else -slope * alpha
    if x < -width:
        return -slope * alpha, slope * alpha * _exp(x / width)
    return slope * alpha * mp.expm1(x / width)


_SELU = {
    "alpha": mp.mpq("1.6732632423543772848170429916717"),
    "slope": mp.mpq("1.0507009873554804934193349852946"),
}


def _softplus(x, beta=1, threshold=INF):
    if mp.is_infinite(x):
        return x if x * beta > 0 else mp.zero(mp.sign(beta))
    if mp.mpq(x) * beta > threshold:
        return x
    return (
        (x, mp.log1p(_exp(-x * beta)) / beta) if x * beta > 0 else mp.log1p(_exp(x * beta)) / beta
    )


def _logit(x, eps):
    held = min(max(x if mp.is_infinite(x) else mp.mpq(x), eps), 1 - eps)
    return mp.log(mp.mpfr(held / (1 - held)))


def _fixed_power(x, exponent):
    if exponent.denominator == 1 and mp.is_regular(x):
        return mp.mpq(x) ** int(exponent)
    if x > 0 and mp.is_finite(x):
        return mp.root(x ** int(exponent.numerator), int(exponent.denominator))
    return x ** mp.mpfr(exponent)


def _squareplus(x, b=4):
    if mp.is_infinite(x):
        return max(x, mp.zero())
    return max(x, mp.zero()), b / (2 * (mp.sqrt(x * x + b) + abs(x)))


def _tanhshrink(x):
    if not mp.is_regular(x):
        return x or ZEROS
    sign = mp.sign(x)
    return (mp.mpq(x) - sign, 2 * sign / (_exp(2 * abs(x)) + 1)) if abs(x) > 2 else x - mp.tanh(x)


def _log1mexp(x):
    if x <= 0 or x == INF:
        return ZEROS if x > 0 else mp.log(x)
    return mp.log1p(-_exp(-x))


def _log_ndtr(x):
    if mp.is_infinite(x):
        return ZEROS if x > 0 else x
    if x > 0:
        return mp.log1p(-mp.erfc(min(x, 1000) / mp.sqrt(2)) / 2)
    return mp.log(mpfr_judge.COMPOSED["erfcx"](-x / mp.sqrt(2)) / 2) - x * x / 2


def _sinc(x):
    if mp.is_infinite(x):
        return [*ZEROS, NAN]
    angle = mp.const_pi() * x
    return 1 if not x else ZEROS if mp.is_integer(x) else mp.sin(angle) / angle


def _logaddexp(x, y, base=None):
    if mp.is_infinite(x) or mp.is_infinite(y):
        return max(x, y) or ZEROS
    if base and x == y:
        return mp.mpq(x) + 1 or ZEROS
    unit = mp.log(base) if base else 1
    return max(x, y), mp.log1p(_exp(-abs(x - y) * unit)) / unit


def _xlogy(logarithm, x, y):
    return ZEROS if not x else x * logarithm(y) or ZEROS


def _modified(kind, order, scaled, x):
    if kind == "k" and not (0 < x < INF):
        return NAN if x < 0 else 0.0 if x else INF
    if not mp.is_regular(x):
        return mp.copy_sign(mp.zero(), x) if order else 0.0 if x else 1
    method = f"bessel_{kind}"
    value = _by_flint(lambda at: getattr(at, method)(order, scaled=True), abs(x), most=math.inf)
    return value * mp.sign(x) ** order * (1 if scaled else _exp(-x))


def _airy(index, x):
    if mp.is_infinite(x):
        return (0.0, -0.0, INF, INF)[index] if x > 0 else NAN if index & 1 else ZEROS
    if index == 0 and abs(x) < 30:
        return mp.ai(x)
    return _by_flint(lambda at: at.airy()[index], min(x, mp.mpfr(5000)))


def _expi(x):
    return mp.eint(max(-_FAR, min(x, _FAR)) if mp.is_finite(x) else x)


def _ellipk(m):
    return NAN if m > 1 else mp.const_pi() / (2 * mp.agm(1, mp.sqrt(1 - m)))


def _ellipe(m):
    """By Gauss's sum over the steps of the mean."""
    if m >= 1 or mp.is_infinite(m):
        return NAN if m > 1 else abs(m)
    a, b, total = mp.mpfr(1), mp.sqrt(1 - m), 1 - m / 2
    for step in range(32):
        a, b, total = (a + b) / 2, mp.sqrt(a * b), total - 2**step * ((a - b) / 2) ** 2
    return _ellipk(m) * total


def _polygamma(x, n=1):
    if x == INF:
        return INF if n == 0 else 0.0 if n % 2 else -0.0
    if x <= 0 and (x == -INF or mp.is_integer(x)):
        return INF if n % 2 and x > -INF else NO_LIMIT
    if n == 0:
        return mp.digamma(x)
    if x > 0:
        size = _by_flint(lambda at: flint.arb(int(n) + 1).zeta(at), x)
        return (-1) ** int(n + 1) * mp.factorial(int(n)) * size

    def wave(at):
        flint.ctx.cap = 40
        return flint.arb_series([at, 1], prec=int(n) + 1).cot_pi()[int(n)]

    rest = mp.fmod(x, 1)
    reflected = 0 if rest == -0.5 and n % 2 == 0 else _by_flint(wave, rest)
    return (-1) ** int(n) * _polygamma(1 - x, n) - mp.const_pi() * mp.factorial(int(n)) * reflected


def _multigammaln(x, p=2):
    if x <= (p - 1) / 2:
        return []
    return sum(mp.lgamma(x - k / 2)[0] for k in range(p)) + mp.log(mp.const_pi()) * p * (p - 1) / 4


def _riemann_zeta(x):
    if x < 0 and mp.is_integer(x / 2):
        return ZEROS
    if 2000 < x < INF:
        return 1, mp.exp2(-min(x, _FAR))
    if -INF < x < -2000:
        return mp.sign(mp.sin(mp.const_pi() * x / 2)) * mp.exp2(_FAR)
    if x > 40:
        return 1, sum(mp.mpfr(k) ** -x for k in range(2, 100))
    with mp.context(precision=300):
        return mp.zeta(x)


def _steep_zeta(x, q):
    """Only the terms nearest to k + q = 0 count. None where there are many, or they cancel."""
    if q > 0 and (x - 1) * mp.log2(q) > 2 * mpfr_judge.LIMIT:
        return _exp(-_FAR)
    if 0 < q < 64:
        return _exp(-x * mp.log(q)) if x > 4096 else q**-x, sum(
            _exp(-x * mp.log(q + k)) for k in range(1, 99)
        )
    below = -q % 1
    if q > 0 or below == 0.5:
        return None
    return (
        _exp(_FAR) * (1 if below > 0.5 or x % 2 == 0 else -1) if x > 2 * mpfr_judge.LIMIT else None
    )


def _if_negligible(logarithm):
    """A tail is within a factor of e^4000 of its density's `logarithm`. None unless that is far."""
    return _exp(-_FAR) if logarithm < -mpfr_judge.LIMIT else None


def _zeta(x, q):
    if x <= 1 or (q <= 0 and mp.is_integer(q)):
        return NAN if x < 1 else INF
    if q == -INF or (q < 0 and x == INF):
        return NO_LIMIT
    if q <= 0 and not mp.is_integer(x):
        return NAN
    if INF in (x, q):
        return 0.0 if q > 1 else 1 if q == 1 else INF
    if x > 1024:
        return _steep_zeta(x, q)
    if q <= -1024:
        return None
    count = max(int(-q) + 1, 1)
    tail = _by_flint(lambda s, a: s.zeta(a), x, q + count)
    return sum((q + k) ** -x for k in range(count)), tail


def _either_tail(upper, smaller_is_upper, smaller):
    return smaller if smaller is None or upper == smaller_is_upper else (1, -smaller)


def _gammainc(upper, a, x):
    if min(a, x) < 0 or (a == x and not mp.is_regular(a)):
        return NAN
    if not (mp.is_regular(a) and mp.is_regular(x)):
        return float(upper == (x < a))
    if a > 2**20:
        return _either_tail(upper, x > a, _if_negligible(a * mp.log(x) - x - mp.lngamma(a)))
    if 64 < a >= x:  # FLINT's lower function is slow here.
        lower = _if_negligible(a * mp.log(x) - x - mp.lngamma(a))
        lower = lower or _by_flint(lambda s, at: 1 - at.gamma_upper(s, 1), a, x)
        return _either_tail(upper, False, lower)
    method = "gamma_upper" if x > a else "gamma_lower"
    smaller = _by_flint(lambda s, at: getattr(at, method)(s, 1), a, min(x, mp.mpfr(1e9)))
    return _either_tail(upper, x > a, smaller)


def _betainc(upper, a, b, x):
    if min(a, b, x) < 0 or x > 1:
        return NAN
    if min(a, b) == 0 or max(a, b) == INF:
        return []
    if x in (0, 1) or (a == b and x == 0.5):
        return 1 - x if upper else abs(x)
    beyond = x * (a + b) > a
    if max(a, b) > 4096:
        scale = mp.lngamma(a + b) - mp.lngamma(a) - mp.lngamma(b)
        return _either_tail(upper, beyond, _if_negligible(a * mp.log(x) + b * mp.log1p(-x) + scale))
    if 1 in (a, b):  # A power may be exact, which the middle of a ball would not show.
        return _either_tail(upper, b != 1, x**a if b == 1 else (1 - x) ** b)
    args = (b, a, 1 - x) if beyond else (a, b, x)
    return _either_tail(upper, beyond, _by_flint(lambda p, q, at: at.beta_lower(p, q, 1), *args))


def _chebyshev(kind, n, x):
    """All from the explicit sum for U."""

    def second(n):
        terms = range(n // 2 + 1)
        return sum((-1) ** k * mp.comb(n - k, k) * (2 * x) ** (n - 2 * k) for k in terms)

    return second(n) + {"t": -x, "u": 0, "v": -1, "w": 1}[kind] * second(n - 1)


def _hermite(n, x, weight):
    pairs = ((k, mp.fac(n) // (mp.fac(k) * mp.fac(n - 2 * k))) for k in range(n // 2 + 1))
    return sum(count * (-weight) ** k * x ** (n - 2 * k) for k, count in pairs)


_POLYNOMIALS = {
    **{f"chebyshev_polynomial_{kind}": partial(_chebyshev, kind) for kind in "tuvw"},
    **{
        f"shifted_chebyshev_polynomial_{kind}": lambda n, x, kind=kind: _chebyshev(
            kind, n, 2 * x - 1
        )
        for kind in "tuvw"
    },
    "hermite_polynomial_h": lambda n, x: _hermite(n, 2 * x, 1),
    "hermite_polynomial_he": lambda n, x: _hermite(n, x, _HALF),
    "laguerre_polynomial_l": lambda n, x: sum(
        mp.comb(n, k) * (-x) ** k / mp.fac(k) for k in range(n + 1)
    ),
    "legendre_polynomial_p": lambda n, x: sum(
        mp.comb(n, k) * mp.comb(n + k, k) * ((x - 1) / 2) ** k for k in range(n + 1)
    ),
}


def _polynomial(formula, x, n=5):
    if mp.is_infinite(x) and n:
        return INF * mp.sign(formula(int(n), mp.mpq(mp.sign(x) << 64)))
    return formula(int(n), mp.mpq(x if mp.is_finite(x) else 0)) or ZEROS


AIRY = ("airy_ai", "airy_ai_prime", "airy_bi", "airy_bi_prime")
JUDGES = {
    **{name: _rational(formula) for name, formula in _RATIONAL.items()},
    **{name: partial(_polynomial, formula) for name, formula in _POLYNOMIALS.items()},
    **{name: partial(_airy, index) for index, name in enumerate(AIRY)},
    **{f"i{n}e": partial(_modified, "i", n, True) for n in (0, 1)},
    **{f"modified_bessel_k{n}": partial(_modified, "k", n, False) for n in (0, 1)},
    **{f"scaled_modified_bessel_k{n}": partial(_modified, "k", n, True) for n in (0, 1)},
    "softsign": _softsign,
    "celu": lambda x, alpha=1: _elu(x, alpha, alpha) if x else ZEROS,
    "selu": partial(_elu, **_SELU),
    "squareplus": _squareplus,
    "tanhshrink": _tanhshrink,
    "log1mexp": _log1mexp,
    "log_ndtr": _log_ndtr,
    "entr": lambda x: -INF if x < 0 else ZEROS if x in (0, 1) else -x * mp.log(x),
    "sinc": _sinc,
    "spherical_bessel_j0": lambda x: ZEROS if mp.is_infinite(x) else mp.sin(x) / x if x else 1,
    "logaddexp": _logaddexp,
    "logaddexp2": partial(_logaddexp, base=2),
    "xlogy": partial(_xlogy, mp.log),
    "xlog1py": partial(_xlogy, mp.log1p),
    "expi": _expi,
    "exp1": lambda x: NAN if x < 0 else -_expi(-x),
    "ellipk": _ellipk,
    "ellipe": _ellipe,
    "polygamma": _polygamma,
    "multigammaln": lambda x, p=2: _multigammaln(x, int(p)),
    "riemann_zeta": _riemann_zeta,
    "zeta": _zeta,
    "gammainc": partial(_gammainc, False),
    "gammaincc": partial(_gammainc, True),
    "betainc": partial(_betainc, False),
    "betaincc": partial(_betainc, True),
}
# Without parameters, these are judged with C's functions.
WITH_PARAMETERS = {"elu": _elu, "softplus": _softplus, "logit": _logit, "pow": _fixed_power}


def _plain(value):
    if isinstance(value, mp.mpfr | float):
        if not (value and mp.is_finite(value)):
            return float(value)
        limit = mp.exp2(mpfr_judge.LIMIT)
        return mp.mpq(mp.copy_sign(max(1 / limit, min(abs(mp.mpfr(value)), limit)), mp.mpfr(value)))
    return mp.mpq(value) or 0.0


def true_answers(name, args, bits=160, **parameters):
    """The answers that are right, as trust/truth.py gives them. None if they are not known."""
    if any(map(math.isnan, args)):
        return (NAN,)
    spare = 3 * max(abs(any_float.frexp(x)[1]) for x in args)
    with mp.context(precision=bits + 64 + spare):
        exact = {key: mp.mpq(value) for key, value in parameters.items()}
        value = (JUDGES | WITH_PARAMETERS)[name](*map(mp.mpfr, args), **exact)
        if value is None:
            return None
        if isinstance(value, tuple):
            return (mp.mpq(_plain(value[0])) + mp.mpq(_plain(value[1])),)
        return tuple(map(_plain, value if isinstance(value, list) else [value]))
