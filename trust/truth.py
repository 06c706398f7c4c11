"""The true results of every built-in function, found without mpmath or the product's definitions.

Each result is a tuple of the answers that are right, which is empty where the contract says
nothing. An answer is an mpq, or a float for NaN, an infinity or a zero. An irrational one is a
rational on the same side of every float and midpoint.
"""

import math
import operator
from fractions import Fraction

import gmpy2 as mp

from tests.functions import any_float, mpfr_judge
from trust import complex_functions, integers, library_functions
from ulpcheck.formats import IntFormat, SignallingNaN

FAR = mpfr_judge.LIMIT
BOTH_ZEROS = (0.0, -0.0)


class Residue(int):
    """remquo's quotient, which counts by its sign and modulo 8."""


def _exact_bits(*args):
    """Enough for any sum of products of two of them. Those of f80 and f128 are MPFR's numbers."""
    return 66_000 if any(isinstance(arg, mp.mpfr) and arg.precision > 53 for arg in args) else 4400


def _answer(value):
    if isinstance(value, float | mp.mpfr) and not (value and any_float.isfinite(value)):
        return float(value)
    return mp.mpq(value) if value else 0.0


def _by_mpfr(operation, args, bits, rounding):
    """One operation. The rounding mode bears only on the sign of an exact zero."""
    args = [mp.mpfr(arg) if isinstance(arg, float) else arg for arg in args]
    with mp.context(precision=bits, round=mp.RoundToZero) as context:
        value = operation(*args)
        inexact = context.inexact
    if not (inexact or mp.is_regular(value)):
        with mp.context(precision=bits, round=mpfr_judge.MODES[rounding]):
            return float(operation(*args))
    exponent = mp.get_exp(value) if value else -FAR
    if abs(exponent) >= FAR:
        return mp.mpq(-1 if mp.is_signed(value) else 1) * mp.mpq(2) ** (
            FAR if exponent > 0 else -FAR
        )
    return mp.mpq(value) * (1 + mp.mpq(1, 2 << bits)) if inexact else mp.mpq(value)


def _norm(root):
    def length(*legs):
        with mp.context(precision=_exact_bits(*legs)):
            square = mp.inf() if any(map(mp.is_infinite, legs)) else sum(x * x for x in legs)
        return root(square)

    return length


def _ldexp(x, n):
    return x * mp.exp2(max(-2 * FAR, min(n, 2 * FAR)))


def _logb(x):
    return mp.mpfr(mp.get_exp(x) - 1) if mp.is_regular(x) else mp.log(abs(x))


_EXACT = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "fma": mp.fma,
    "fdim": lambda x, y: mp.zero() if x <= y else x - y,
    "prelu": lambda x, slope: x if x > 0 else x * slope,
    "fabs": abs,
    "cast": operator.pos,
    "fmod": mp.fmod,
    "remainder": mp.remainder,
    "floor": mp.rint_floor,
    "ceil": mp.rint_ceil,
    "trunc": mp.rint_trunc,
    "round": mp.rint_round,
    "roundeven": lambda x: mp.context(precision=113).rint(x),
    "logb": _logb,
    **dict.fromkeys(("ldexp", "scalbn", "scalbln"), _ldexp),
}
_LENGTHS = {
    prefix + name: _norm(root)
    for name in ("hypot", "norm3d", "norm4d", "norm")
    for prefix, root in (("", mp.sqrt), ("r", mp.rec_sqrt))
}
_ROUNDED = {"div": operator.truediv, "pow": operator.pow, "atan2": mp.atan2, **_LENGTHS}
_WHOLE = {"nearest": "roundeven", "up": "ceil", "down": "floor", "zero": "trunc"}
_PREDICATES = {
    "isfinite": any_float.isfinite,
    "isnan": math.isnan,
    "isinf": any_float.isinf,
    "signbit": lambda x: any_float.copysign(1, x) < 0,
}


def _extreme(pick, x, y):
    numbers = [value for value in (x, y) if value == value] or [math.nan]
    if x == y == 0 and any_float.copysign(1, x) != any_float.copysign(1, y):
        return pick(1, -1) * 0.0, pick(1, -1) * -0.0
    return (_answer(pick(numbers)),)


def _nextafter(fmt, x, y):
    if x != x or y != y or x == y:
        return _answer(x + y if x != y else y)
    if not x:
        return mp.mpq(2) ** (fmt.emin - fmt.precision + 1) * (1 if y > 0 else -1)
    if fmt.is_extended:
        limits = {"emin": fmt.emin - fmt.precision + 2, "emax": fmt.emax + 1, "subnormalize": True}
        with mp.context(
            precision=fmt.precision, round=mp.RoundUp if y > x else mp.RoundDown, **limits
        ):
            start = (
                mp.mpq(x) if any_float.isfinite(x) else mp.mpq(2) ** 17_000 * (1 if x > 0 else -1)
            )
            return _answer(mp.mpfr(start + mp.mpq(1 if y > x else -1, 1 << 17_000)))
    # Any nudge smaller than a step, rounded onward.
    start = mp.mpq(x) if any_float.isfinite(x) else mp.mpq(2) ** 2000 * (1 if x > 0 else -1)
    moved = start + mp.mpq(1 if y > x else -1, 1 << 1100)
    value = mpfr_judge.round_to(fmt, Fraction(moved), "up" if y > x else "down")
    return _answer(any_float.copysign(math.inf, x) if value != value else value)


def _quotient(x, y):
    if not (any_float.isfinite(x) and abs(y) > 0):
        return ()
    return (Residue(0 if any_float.isinf(y) else round(mp.mpq(x) / mp.mpq(y))),)


def _complex(name, a, b, c, d, rounding):
    def exact(operation, *args):
        return _by_mpfr(operation, args, _exact_bits(a, b, c, d), rounding)

    if name in ("cadd", "csub"):
        return [(exact(_EXACT[name[1:]], *pair),) for pair in ((a, c), (b, d))]
    if not all(map(any_float.isfinite, (a, b, c, d))) or (name == "cdiv" and c == d == 0):
        return None
    if name == "cmul":
        return [(exact(mp.fmms, a, c, b, d),), (exact(mp.fmma, b, c, a, d),)]
    norm, parts = exact(mp.fmma, c, c, d, d), []
    for first, second in ((a, b), (b, -a)):
        top = exact(mp.fmma, first, c, second, d)
        agreed = any_float.copysign(1, first * c) == any_float.copysign(1, second * d)
        parts.append((top / norm,) if top else (top,) if agreed else BOTH_ZEROS)
    return parts


def _transcendental(name, args, bits):
    value = _answer(mpfr_judge.true_value(name, *args, bits=bits))
    # An oscillation dies away from both sides: where symmetry suggests -0, +0 is right as well.
    if name in ("j1", "jn", "yn") and any_float.isinf(args[-1]) and value == 0:
        order = args[0] if name != "j1" else 1
        return BOTH_ZEROS[::-1] if order % 2 and (order < 0) != (args[-1] < 0) else (0.0,)
    return (value,)


def _single(name, signature, args, rounding, bits):
    x = args[0]
    if name in library_functions.JUDGES:
        return library_functions.true_answers(name, args, bits)
    if name in mpfr_judge.NAMES:
        return _transcendental(name, args, bits)
    if name == "prelu" and x == 0:  # Frameworks differ on which branch takes a zero.
        return x * args[1], x
    if name in _EXACT:
        return (_by_mpfr(_EXACT[name], args, _exact_bits(*args), rounding),)
    if name == "div" and all(arg and any_float.isfinite(arg) for arg in args):
        return (mp.mpq(x) / mp.mpq(args[1]),)
    if name in _ROUNDED:
        return (_by_mpfr(_ROUNDED[name], args, bits, rounding),)
    if name in _PREDICATES:
        return (1, -1) if name == "isinf" and x == -math.inf else (int(_PREDICATES[name](x)),)
    match name:
        case "rint" | "nearbyint":
            return _single(_WHOLE[rounding], signature, args, rounding, bits)
        case "lrint" | "llrint" | "lround" | "llround" | "ilogb":
            if name == "ilogb" and any_float.isinf(x):
                return (2**31 - 1,)
            as_float = "logb" if name == "ilogb" else name.lstrip("l")
            (whole,) = _single(as_float, signature, args, rounding, bits)
            return () if isinstance(whole, float) and whole else (int(whole),)
        case "copysign":
            return (_answer(any_float.copysign(*args)),)
        case "fmax" | "fmin":
            return _extreme(max if name == "fmax" else min, *args)
        case "nextafter":
            return (_nextafter(signature.args[0], *args),)
    raise LookupError(f"{name} has no independent judge; add one to trust/truth.py")


def true_results(name, signature, args, rounding="nearest", bits=160):
    """Takes Python numbers. None for a complex product or quotient that is not finite."""

    def single(part):
        return _single(part, signature, args, rounding, bits)

    if all(isinstance(fmt, IntFormat) for fmt in signature.args):
        return integers.true_results(name, signature.results[0], args)
    if name in complex_functions.JUDGES:
        return complex_functions.true_results(name, args, bits)
    x = args[0]
    match name:
        case "cadd" | "csub" | "cmul" | "cdiv":
            return _complex(name, *args, rounding)
        case "sincos" | "sincospi":
            return [single(part) for part in mpfr_judge.PAIRS[name]]
        case "airy":
            return [single(part) for part in library_functions.AIRY]
        case "modf":
            return [(_answer(part),) for part in any_float.modf(x)]
        case "frexp":
            fraction, exponent = any_float.frexp(x)
            return [(_answer(fraction),), (exponent,) if any_float.isfinite(x) else ()]
        case "remquo":
            return [single("remainder"), _quotient(*args)]
    answers = single(name)
    ignores_nan = name in ("pow", "fmax", "fmin", *_LENGTHS) and answers[0] == answers[0]
    signals = any(isinstance(arg, SignallingNaN) for arg in args)
    return [(*answers, math.nan) if ignores_nan and signals else answers]


def depends_on_rounding(name):
    return name in [
        "add",
        "sub",
        "fma",
        "cadd",
        "csub",
        "cmul",
        "cdiv",
        "rint",
        "nearbyint",
        "lrint",
        "llrint",
    ]
