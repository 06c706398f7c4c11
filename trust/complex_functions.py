"""The true results of C's complex functions, by MPC."""

import math
from functools import partial

import gmpy2 as mp

from tests.functions.mpfr_judge import LIMIT

_EXACT_BITS = 4400
_BY_NAME = "sqrt exp log sin cos tan sinh cosh tanh atan atanh"
_ARCS = "asin acos asinh acosh"


def _log1p(z):
    with mp.context(precision=_EXACT_BITS):
        moved = mp.mpc(1 + z.real if z.real != -1 else 0, z.imag)
    return mp.log(moved)


def _off_the_hyperbola(function, z):
    """MPC's arcsine, which these four share, never ends where 1 - z^2 has a real part of zero.

    Off the axes, as at 1.25 + 0.75i, both parts of the result are irrational and the function is
    smooth, so a step that is far below the precision changes no rounding.
    """
    if z.real and z.imag and abs(mp.mpq(z.real) ** 2 - mp.mpq(z.imag) ** 2) == 1:
        with mp.context(precision=_EXACT_BITS):
            z = mp.mpc(z.real + mp.exp2(100 - _EXACT_BITS), z.imag)
    return function(z)


JUDGES = {
    **{f"c{name}": getattr(mp, name) for name in _BY_NAME.split()},
    **{f"c{name}": partial(_off_the_hyperbola, getattr(mp, name)) for name in _ARCS.split()},
    "cabs": abs,
    "carg": mp.phase,
    "clog1p": _log1p,
    "cpow": pow,
}
# Beyond this size of x or y, MPC overflows or takes minutes.
_GROWS_WITH = {
    **dict.fromkeys(("cexp", "csinh", "ccosh", "ctanh"), 0),
    "csin": 1,
    "ccos": 1,
    "ctan": 1,
}
_FAR = 4000.0


def _answer(value, excess, bits):
    """`excess` has the sign of the rounding error. A step back is on the true side of any tie."""
    if not mp.is_regular(value):
        return float(value)
    if abs(exponent := mp.get_exp(value)) >= LIMIT:
        return mp.sign(value) * mp.mpq(2) ** (LIMIT if exponent > 0 else -LIMIT)
    return mp.mpq(value) - mp.sign(excess) * mp.mpq(2) ** (exponent - bits - 2)


def _log_of_size(x, y, bits):
    """By MPFR, since MPC 1.4.1 can be wrong in the third digit very near the unit circle."""
    excess = mp.mpfr(x * x + y * y - 1, 2 * _EXACT_BITS)
    with mp.context(precision=bits):
        twice = mp.log1p(excess)
    return _answer(twice, twice.rc, bits) / 2


def true_results(name, args, bits):
    """None where a part is not finite: MPC does not say which signs C leaves open there."""
    if not all(map(math.isfinite, args)):
        return None
    args = list(args)
    if name in _GROWS_WITH:  # From here on, no verdict in any format changes.
        args[_GROWS_WITH[name]] = max(-_FAR, min(args[_GROWS_WITH[name]], _FAR))
    with mp.context(precision=53):
        operands = [mp.mpc(*args[at : at + 2]) for at in range(0, len(args), 2)]
    if name == "cpow" and not any(args[:2]) and args[2] <= 0:
        return [(), ()]
    if name == "cpow" and any(args[:2]) and abs(operands[1] * mp.log(operands[0])) > 1e7:
        return None
    with mp.context(precision=bits, emax=1 << 29, emin=-(1 << 29)):
        value = JUDGES[name](*operands)
    is_real = isinstance(value, mp.mpfr)
    parts = [(value, value.rc)] if is_real else zip((value.real, value.imag), value.rc, strict=True)
    answers = [_answer(part, code, bits) for part, code in parts]
    if name in ("clog", "clog1p"):
        answers[0] = _log_of_size(mp.mpq(args[0]) + (name == "clog1p"), mp.mpq(args[1]), bits)
    open_signs = [name == "cpow" or (name == "clog1p" and not any(args)), name == "cpow"]
    return [
        (0.0, -0.0) if answer == 0 and is_open else (answer,)
        for answer, is_open in zip(answers, open_signs, strict=False)
    ]
