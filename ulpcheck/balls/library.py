"""mpmath's functions and constants, on balls.

A function is one row of `FUNCTIONS`. It is built from others, or has a form for real numbers
(with its series, so that it can be screened) and one for complex numbers, or is only known to
FLINT at a single input. Any other is estimated by mpmath.
"""

import inspect
import math
import operator
from collections.abc import Callable, Iterable
from functools import partial, reduce
from typing import Any, NoReturn

import mpmath
from flint import acb, arb, arb_series, ctx

from ulpcheck.balls import complexes, elementary, forms, special
from ulpcheck.balls.bessel import bessel
from ulpcheck.balls.complexes import NOT_REAL, Complex, as_complex, by_flint
from ulpcheck.balls.elementary import PI, OutsideDomain
from ulpcheck.balls.estimated import estimate
from ulpcheck.balls.real import (
    HALF,
    ONE,
    ZERO,
    Constant,
    Infinite,
    Real,
    from_ball,
    number,
    with_form,
)
from ulpcheck.balls.symbols import Symbol
from ulpcheck.balls.taylor import Smooth, binary_exponent
from ulpcheck.balls.working import NoBall, NoValue, Unsettled, working

Call = Callable[..., Any]


def convert(value: Any) -> Any:
    if isinstance(value, Real | Complex | Symbol):
        return value
    return as_complex(value) if isinstance(value, complex | mpmath.mpc) else number(value)


def _is_finite(value: Any) -> bool:
    if isinstance(value, Complex):
        parts = value.real, value.imag
        return all(isinstance(x, Real) or getattr(x, "may_be_a_part", False) for x in parts)
    return isinstance(value, Real | Symbol)


def _function(name: str, on_reals: Call | None, on_complex: Call | None) -> Call:
    """`on_complex` also serves real arguments at which the value is complex."""

    def call(*given: Any, **keywords: Any) -> Any:
        args = [arg if type(arg) is Real else convert(arg) for arg in given]
        result = evaluate(args, keywords)
        has_form = working().has_forms and not keywords and all(isinstance(x, Real) for x in args)
        return with_form(result, name, *args) if has_form else result

    def evaluate(args: list[Any], keywords: dict[str, Any]) -> Any:
        if not keywords and on_reals and all(isinstance(arg, Real) for arg in args):
            try:
                return on_reals(*args)
            except OutsideDomain:
                if working().order:
                    return NOT_REAL
        for arg in args:
            if isinstance(arg, Symbol):
                return arg.call(name, *args, **keywords)
        if any(arg is NOT_REAL for arg in args):
            return NOT_REAL
        if not keywords and on_complex and all(map(_is_finite, args)):
            return on_complex(*args)
        return estimate(name, *args, **keywords)

    call.__name__ = name
    return call


def _by_parts(function: Call) -> Call:
    return lambda z: function(as_complex(z))


def _flint(name: str, function: Call) -> Call:
    """At a single input. `function` takes FLINT's complex balls, in mpmath's order."""

    def call(*args: Any) -> Any:
        if any(type(part.model()) is not arb for z in args for part in (z.real, z.imag)):
            raise NoBall(f"mpmath.{name}")
        for bits in (ctx.prec, 4 * ctx.prec):
            try:
                with ctx.workprec(bits):
                    value = by_flint(function, *args)
            except Unsettled:
                if any(isinstance(z, Complex) or not z.is_exact() for z in args):
                    raise
                continue
            if any(isinstance(z, Complex) for z in args) or value.imag.signs() in (
                (1, 1),
                (-1, -1),
            ):
                return value
            if value.imag.is_zero():
                return value.real
        # A pole, a value that may or may not be real, or a case that FLINT does not cover.
        return estimate(name, *args)

    return call


def _on(name: str, on_reals: Call | None, on_complex: Call | None = None) -> Call:
    """`on_complex` is a function of FLINT's; by default the method of the same name."""
    return _function(name, on_reals, _flint(name, on_complex or getattr(acb, name)))


def _with_series(name: str, method: str, pick: Call = lambda value: value) -> Call:
    """A function of one argument that FLINT has for balls and for series."""
    smooth = Smooth(getattr(arb, method), lambda s: pick(getattr(arb_series, method)(s)))
    at_a_point = _flint(name, getattr(acb, method))

    def on_reals(x: Real) -> Any:
        if type(x.model()) is arb:
            return at_a_point(x)
        if x.signs()[1] < 0 and not smooth.point(x.bounds()[1]).is_finite():
            elementary.require(name not in ("ci", "chi", "li"))
        return elementary.through(smooth, x)

    return _function(name, on_reals, at_a_point)


power = Real.power = _function("power", elementary.power, lambda a, b: as_complex(a) ** b)
exp = _function("exp", elementary.exp, _by_parts(complexes.exp))
ln = _function("ln", elementary.log, _by_parts(complexes.log))
sqrt = _function("sqrt", elementary.sqrt, _by_parts(complexes.sqrt))
sin = _function("sin", elementary.sin, _by_parts(complexes.sin))
cos = _function("cos", elementary.cos, _by_parts(complexes.cos))
sinh = _function("sinh", elementary.sinh, _by_parts(complexes.sinh))
cosh = _function("cosh", elementary.cosh, _by_parts(complexes.cosh))
tanh = _on("tanh", elementary.tanh)
sinpi = _on("sinpi", elementary.sinpi, acb.sin_pi)
cospi = _on("cospi", elementary.cospi, acb.cos_pi)
asin, acos = _on("asin", elementary.asin), _on("acos", elementary.acos)
asinh, acosh = _on("asinh", elementary.asinh), _on("acosh", elementary.acosh)
atanh, _finite_atan = _on("atanh", elementary.atanh), _on("atan", elementary.atan)
atan2 = _function("atan2", elementary.atan2, None)
erfc = _on("erfc", special.erfc)
gamma, rgamma = _on("gamma", special.gamma), _on("rgamma", special.rgamma)
polygamma = _on("psi", special.polygamma, lambda m, z: z.polygamma(m))
_log_in_base = _function("log", elementary.log_in_base, lambda x, base: ln(x) / ln(base))


def atan(x: Any) -> Any:
    x = convert(x)
    if isinstance(x, Infinite) and math.isinf(x.value):
        return PI * HALF if x.value > 0 else -PI * HALF
    return _finite_atan(x)


def log(x: Any, b: Any = None) -> Any:
    return ln(x) if b is None else _log_in_base(x, b)


def _whole(name: str, rounding: Call) -> Call:
    return _function(name, lambda x: x if x.is_whole_line() else number(rounding(x)), None)


def _sign(x: Any) -> Any:
    x = convert(x)
    if isinstance(x, Infinite):
        return x if math.isnan(x.value) else number(math.copysign(1, x.value))
    if isinstance(x, Complex):
        return x / abs(x) if x else x
    return number(x.sign() if isinstance(x, Real) else (x > 0) - (x < 0))


def _mag(x: Any) -> Any:
    x = convert(x)
    if isinstance(x, Infinite) or not x:
        return abs(x) if isinstance(x, Infinite) else Infinite(-math.inf)
    return _frexp(x)[1]


def _frexp(x: Any) -> tuple[Any, int]:
    x = convert(x)
    if not isinstance(x, Real | Infinite):
        raise NoBall("mpmath.frexp or mpmath.mag")
    if not (isinstance(x, Real) and x):
        return x, 0
    if not abs(x).bounds()[1].is_finite():
        raise Unsettled("a value is too large to compute with")
    exponent = int(binary_exponent(abs(x).bounds()[1])) + 1
    exponent -= abs(x) * power(2, -exponent) < HALF  # The bound may be in the next binade.
    fraction = x * power(2, -exponent)
    if not HALF <= abs(fraction) < 1:
        raise Unsettled("a value may be on either side of a power of two")
    return fraction, exponent


def _polyval(coeffs: Iterable[Any], x: Any, derivative: bool = False) -> Any:
    total = slope = ZERO
    for term in coeffs:
        total, slope = total * x + term, slope * x + total if derivative else slope
    return (total, slope) if derivative else total


def _fsum(terms: Iterable[Any], absolute: bool = False, squared: bool = False) -> Any:
    sizes = (abs(convert(term)) if absolute else convert(term) for term in terms)
    return sum((size * size if squared else size for size in sizes), ZERO)


def _exactly(operation: Call) -> Call:
    """fadd and its like. A ball needs no telling to keep its bits."""

    def call(*args: Any, exact: bool = False, **rounding: Any) -> Any:
        if rounding:
            raise NoBall("a rounding to a chosen precision")
        return operation(*map(convert, args))

    return call


def _limit_at_zero(function: Call) -> Call:
    return lambda x: function(x) / x if convert(x) else ONE


def _is_class(test: Callable[[float], bool]) -> Call:
    def call(x: Any) -> bool:
        parts = (convert(x).real, convert(x).imag)
        return any(isinstance(part, Infinite) and test(part.value) for part in parts)

    return call


def _lambertw(x: Any, k: int = 0) -> Any:
    return (
        _LAMBERTW(x)
        if k == 0
        else _flint("lambertw", lambda z, _: z.lambertw(k))(convert(x), number(k))
    )


def _betainc(a: Any, b: Any, x1: Any = 0, x2: Any = 1, regularized: bool = False) -> Any:
    def lower(x: Any) -> Any:
        a_, b_, x = args = convert(a), convert(b), convert(x)
        if not (all(isinstance(arg, Real) for arg in args) and a_ > 0 and b_ > 0 and 0 <= x <= 1):
            raise OutsideDomain
        if not x or x == 1:
            return x if regularized or not x else _beta(a, b)
        if any(type(arg.model()) is not arb for arg in args):
            raise NoBall("mpmath.betainc")
        if regularized and x.is_exact() and x * 2 == 1 and (a_ - b_).is_zero():
            return HALF
        if regularized and x.is_exact() and (x * (a_ + b_) - a_).within(0, None):
            return 1 - series(b_, a_, 1 - x)  # This keeps the side of 1.
        return series(a_, b_, x)

    def series(a_: Real, b_: Real, x: Real) -> Real:
        value = x.model().beta_lower(a_.model(), b_.model(), regularized=regularized)
        if not value.is_finite():
            raise Unsettled("FLINT's incomplete beta function does not converge here")
        return from_ball(value)

    try:
        return lower(x2) - lower(x1)
    except OutsideDomain:
        return estimate("betainc", *map(convert, (a, b, x1, x2)), regularized=regularized)


def _incomplete_gamma(method: str, s: arb, kind: int, x: arb) -> arb:
    """FLINT's own lower function takes seconds at a large order, and then has few bits."""
    if not (method == "gamma_lower" and 0 < x <= s and 64 < s < 1 << 30):
        return getattr(x, method)(s, kind)
    # Term k of Kummer's series is under exp(-k^2 / (2 (s + k))). FLINT bounds the terms left out.
    count = math.isqrt(2 * math.ceil(float(s)) * ctx.prec) + 2 * ctx.prec
    series = acb(x).hypgeom([1], [s + 1], n=count).real
    return series * (s * x.log() - x - kind * s.lgamma()).exp() / s


def _gammainc(z: Any, a: Any = 0, b: Any = math.inf, regularized: bool = False) -> Any:
    z, a, b = map(convert, (z, a, b))
    ends_well = isinstance(b, Real) or (isinstance(b, Infinite) and b.value > 0)
    if not (isinstance(z, Real) and isinstance(a, Real) and ends_well and a >= 0 and b >= 0):
        return estimate("gammainc", z, a, b, regularized=regularized)

    def part(method: str, x: Real) -> Real:
        if type(z.model()) is not arb:
            raise NoBall("mpmath.gammainc of a varying order")
        s, kind = z.model(), int(regularized)
        on_series = partial(getattr(arb_series, method), s, regularized=kind)
        return elementary.through(Smooth(partial(_incomplete_gamma, method, s, kind), on_series), x)

    if isinstance(b, Infinite):
        return part("gamma_upper", a) if a else ONE if regularized else gamma(z)
    if not a:
        return part("gamma_lower", b) if b else ZERO
    return part("gamma_upper", a) - part("gamma_upper", b)


def _beta(a: Any, b: Any) -> Any:
    return gamma(a) * gamma(b) * rgamma(convert(a) + b)


def _real_beta(a: Real, b: Real) -> Any:
    value = _beta(a, b) if a > 0 < b else estimate("beta", a, b)
    if isinstance(value, Infinite):  # mpmath gives +inf at every pole.
        raise NoValue("beta function pole")
    return value


def _bessel(kind: str) -> Call:
    method = getattr(acb, f"bessel_{kind}")
    at_a_point = _flint(f"bessel{kind}", lambda order, z: method(z, order))

    def on_reals(order: Real, x: Real) -> Any:
        if type(order.model()) is not arb:
            raise NoBall(f"mpmath.bessel{kind} of a varying order")
        return bessel(kind, order, x)

    return _function(f"bessel{kind}", on_reals, at_a_point)


def _point(name: str, function: Call) -> Call:
    call = _function(name, None, _flint(name, function))
    arity = len(inspect.signature(function).parameters)
    return lambda *args, **named: (call if len(args) == arity else partial(estimate, name))(
        *args, **named
    )


_LAMBERTW, _ZETA = _with_series("lambertw", "lambertw"), _with_series("zeta", "zeta")
_HURWITZ = _point("zeta", lambda s, a: s.zeta(a))
_AGM = _point("agm", lambda a, b: a.agm(b))
besselj = _bessel("j")


def _agm(a: Any, b: Any = 1) -> Any:
    """FLINT and mpmath take different branches, but for positive arguments."""
    is_positive = all(isinstance(x, Real) and x >= 0 for x in map(convert, (a, b)))
    return _AGM(a, b) if is_positive else estimate("agm", convert(a), convert(b))


FUNCTIONS: dict[str, Call] = {
    # Arithmetic and tests.
    "convert": convert,
    "mpmathify": convert,
    "fraction": lambda p, q: number(p) / q,
    "fadd": _exactly(operator.add),
    "fsub": _exactly(operator.sub),
    "fmul": _exactly(operator.mul),
    "fdiv": _exactly(operator.truediv),
    "fneg": _exactly(operator.neg),
    "fmod": _exactly(operator.mod),
    "fabs": _exactly(abs),
    "fsum": _fsum,
    "fprod": lambda factors: reduce(operator.mul, factors, ONE),
    "fdot": lambda a, b=None: _fsum(convert(x) * y for x, y in (zip(a, b) if b else a)),  # noqa: B905
    "polyval": _polyval,
    "ldexp": lambda x, n: convert(x) * power(2, n),
    "frexp": _frexp,
    "mag": _mag,
    "sign": _sign,
    "floor": _whole("floor", math.floor),
    "ceil": _whole("ceil", math.ceil),
    "nint": _whole("nint", round),
    "frac": lambda x: convert(x) % 1,
    "isnan": _is_class(math.isnan),
    "isinf": _is_class(math.isinf),
    "isfinite": lambda x: _is_finite(convert(x)),
    "isnormal": lambda x: _is_finite(convert(x)) and bool(convert(x)),
    "isint": lambda x: isinstance(convert(x), Real | Symbol) and convert(x).is_integer(),
    "re": lambda z: convert(z).real,
    "im": lambda z: convert(z).imag,
    "conj": lambda z: convert(z).conjugate(),
    "arg": lambda z: atan2(as_complex(z).imag, convert(z).real),
    "nstr": lambda x, *_, **__: repr(x),
    # Powers and logarithms.
    "power": power,
    "powm1": lambda x, y: power(x, y) - 1,
    "sqrt": sqrt,
    "cbrt": lambda x: power(x, ONE / 3),
    "root": lambda x, n: power(x, ONE / n),
    "nthroot": lambda x, n: power(x, ONE / n),
    "hypot": _function("hypot", lambda x, y: elementary.sqrt(x * x + y * y), None),
    "exp": exp,
    "expm1": _function("expm1", elementary.expm1, lambda z: exp(z) - 1),
    "expj": lambda x: exp(Complex(ZERO, ONE) * x),
    "expjpi": lambda x: cospi(x) + Complex(ZERO, ONE) * sinpi(x),
    "ln": ln,
    "log": log,
    "log10": lambda x: log(x, 10),
    "log1p": _function("log1p", elementary.log1p, lambda z: ln(1 + z)),
    # Circular and hyperbolic functions.
    **{f.__name__: f for f in (sin, cos, sinpi, cospi, sinh, cosh, tanh)},
    **{f.__name__: f for f in (asin, acos, atan, atan2, asinh, acosh, atanh)},
    "tan": lambda x: sin(x) / cos(x),
    "cot": lambda x: cos(x) / sin(x),
    "sec": lambda x: 1 / cos(x),
    "csc": lambda x: 1 / sin(x),
    "coth": lambda x: 1 / tanh(x),
    "sech": lambda x: 1 / cosh(x),
    "csch": lambda x: 1 / sinh(x),
    "acot": lambda x: atan(ONE / x) if convert(x) else PI * HALF,
    "asec": lambda x: acos(ONE / x),
    "acsc": lambda x: asin(ONE / x),
    "acoth": lambda x: atanh(ONE / x),
    "asech": lambda x: acosh(ONE / x),
    "acsch": lambda x: asinh(ONE / x),
    "cos_sin": lambda x: (cos(x), sin(x)),
    "sinc": _function("sinc", _limit_at_zero(sin), _limit_at_zero(sin)),
    "sincpi": _function("sincpi", lambda x: sinpi(x) / (PI * x) if x else ONE, None),
    "degrees": lambda x: x / PI * 180,
    "radians": lambda x: x * PI / 180,
    "sigmoid": lambda t, amplitude=1: amplitude / (1 + exp(-convert(t))),
    # Error functions.
    "erf": _on("erf", special.erf),
    "erfc": erfc,
    "erfinv": _function("erfinv", special.erfinv, None),
    "erfi": _with_series("erfi", "erfi"),
    "ncdf": lambda x, mu=0, sigma=1: erfc((mu - convert(x)) / (sigma * sqrt(2))) / 2,
    "npdf": lambda x, mu=0, sigma=1: (
        exp(-(((convert(x) - mu) / sigma) ** 2) / 2) / (sigma * sqrt(2 * PI))
    ),
    "fresnels": _with_series("fresnels", "fresnel_s"),
    "fresnelc": _with_series("fresnelc", "fresnel_c"),
    # Gamma functions.
    "gamma": gamma,
    "rgamma": rgamma,
    "loggamma": _on("loggamma", special.loggamma, acb.lgamma),
    "factorial": lambda x: gamma(convert(x) + 1),
    "fac": lambda x: gamma(convert(x) + 1),
    "psi": polygamma,
    "polygamma": polygamma,
    "digamma": partial(polygamma, 0),
    "harmonic": lambda x: polygamma(0, convert(x) + 1) + CONSTANTS["euler"],
    "beta": _function("beta", _real_beta, None),
    "binomial": _point("binomial", lambda n, k: (n - k + 1).rising(k) * (k + 1).rgamma()),
    "rf": _point("rf", lambda x, n: x.rising(n)),
    "betainc": _betainc,
    "gammainc": _gammainc,
    # Bessel functions and others.
    "besselj": besselj,
    **{f"bessel{kind}": _bessel(kind) for kind in "yik"},
    "j0": partial(besselj, 0),
    "j1": partial(besselj, 1),
    "airyai": _with_series("airyai", "airy_ai"),
    "airybi": _with_series("airybi", "airy_bi"),
    **{name: _with_series(name, name) for name in ("ei", "si", "ci", "shi", "chi", "li")},
    "lambertw": _lambertw,
    "zeta": lambda s, *a, **named: (_HURWITZ if a or named else _ZETA)(s, *a, **named),
    "e1": _point("e1", lambda z: z.expint(1)),
    "expint": _point("expint", lambda n, z: z.expint(n)),
    "polylog": _point("polylog", lambda s, z: z.polylog(s)),
    "agm": _agm,
    "ellipk": _point("ellipk", lambda m: m.elliptic_k()),
    "ellipe": _point("ellipe", lambda m: m.elliptic_e()),
    "ellipf": _point("ellipf", lambda phi, m: acb.elliptic_f(phi, m)),
    "legendre": _point("legendre", lambda n, z: z.legendre_p(n)),
    "chebyt": _point("chebyt", lambda n, z: z.chebyshev_t(n)),
    "chebyu": _point("chebyu", lambda n, z: z.chebyshev_u(n)),
    "hermite": _point("hermite", lambda n, z: z.hermite_h(n)),
    "hyp0f1": _point("hyp0f1", lambda a, z: z.hypgeom_0f1(a)),
    "hyp1f1": _point("hyp1f1", lambda a, b, z: z.hypgeom_1f1(a, b)),
    "hyp2f1": _point("hyp2f1", lambda a, b, c, z: z.hypgeom_2f1(a, b, c)),
    "hyperu": _point("hyperu", lambda a, b, z: z.hypgeom_u(a, b)),
}


def precision_shows(name: str) -> NoReturn:
    """A sum that stops at the working precision is cut short by an amount that no ball holds."""
    raise NoBall(f"mpmath.{name}")


CONSTANTS: dict[str, Any] = {
    "pi": PI,
    "e": Constant(arb.const_e, forms.of_call("exp", forms.ONE)),
    "euler": Constant(arb.const_euler),
    "catalan": Constant(arb.const_catalan),
    "ln2": Constant(arb.const_log2, forms.of_call("ln", forms.rational(2))),
    "ln10": Constant(arb.const_log10, forms.of_call("ln", forms.rational(10))),
    "phi": Constant(lambda: (1 + arb(5).sqrt()) / 2),
    "degree": Constant(lambda: arb.pi() / 180, forms.PI / forms.rational(180)),
    "eps": Constant(partial(precision_shows, "eps")),
    "inf": Infinite(math.inf),
    "ninf": Infinite(-math.inf),
    "nan": Infinite(math.nan),
    "j": Complex(ZERO, ONE),
    "zero": ZERO,
    "one": ONE,
}
