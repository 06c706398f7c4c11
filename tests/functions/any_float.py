"""`math`'s functions for floats and for MPFR's numbers, which `math` would round to doubles."""

import math

import gmpy2 as mp


def _either(for_floats, for_mpfr):
    def function(*args):
        return (for_mpfr if any(isinstance(arg, mp.mpfr) for arg in args) else for_floats)(*args)

    return function


isinf = _either(math.isinf, mp.is_infinite)
isfinite = _either(math.isfinite, mp.is_finite)
frexp = _either(math.frexp, lambda x: mp.frexp(x)[::-1])
modf = _either(math.modf, lambda x: mp.modf(x)[::-1])


def copysign(size, sign):
    sign = (-1.0 if mp.is_signed(sign) else 1.0) if isinstance(sign, mp.mpfr) else sign
    if isinstance(size, mp.mpfr):
        return abs(size) if math.copysign(1, sign) > 0 else -abs(size)
    return math.copysign(size, sign)
