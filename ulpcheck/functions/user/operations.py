"""What a rewritten definition calls in place of Python's operators.

Each function takes the library in use first: mpmath, or its stand-in for balls.
"""

import contextlib
import math
import operator
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from functools import partial, reduce
from typing import Any

import mpmath
import numpy as np

from ulpcheck.balls.binding import mpmath_name
from ulpcheck.balls.meanings import meaning_of
from ulpcheck.balls.real import Infinite, Real
from ulpcheck.balls.symbols import Symbol
from ulpcheck.balls.time_limit import TooSlow
from ulpcheck.balls.working import InexactDouble, NoBall, Pole, Unsettled
from ulpcheck.functions.user.doubles import (
    Rounded,
    Typed,
    decimal,
    in_doubles,
    is_defining,
    meant,
    rounded,
)

# mpmath may need as many bits as an argument is large, in one step that nothing can interrupt.
_MAX_EXPONENT = 1 << 14
_LONGEST_POWER = 4096
_MPMATH_NUMBERS = (mpmath.mpf, mpmath.mpc, mpmath.mp.constant)
_PRECISE = (Real, Infinite, Symbol, *_MPMATH_NUMBERS)
_COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")
_COMPILERS = ("numba.", "triton.", "cupy.", "cupyx.", "ulpcheck.language.")
_FEW_BITS = 64  # A precision up to this may be meant as a rounding to it.


def _for_mpmath(value: Any) -> Any:
    is_ordinary = isinstance(value, float) and value and math.isfinite(value)
    if is_ordinary or isinstance(value, Typed | Rounded):
        value = meaning_of(value)
    if isinstance(value, Fraction):
        return mpmath.fdiv(value.numerator, value.denominator)
    if type(value) in (list, tuple):
        return type(value)(map(_for_mpmath, value))
    if isinstance(value, np.ndarray) and value.dtype == float:
        return np.array(_for_mpmath(value.tolist()), object)
    return value


def _refuse_huge(value: Any) -> None:
    is_number = isinstance(value, _MPMATH_NUMBERS) and mpmath.isfinite(value)
    if is_number and mpmath.mag(value) > _MAX_EXPONENT:
        raise Unsettled("a value is too large for mpmath to compute with")


def binary(library: Any, name: str, a: Any, b: Any) -> Any:
    operation = getattr(operator, name)
    if complex in (type(a), type(b)) and (isinstance(a, _PRECISE) or isinstance(b, _PRECISE)):
        a, b = (_mpc(library, z.real, z.imag) if type(z) is complex else z for z in (a, b))
    if type(a) is Real or type(b) is Real:
        return operation(a, b)
    if isinstance(a, _MPMATH_NUMBERS) or isinstance(b, _MPMATH_NUMBERS):
        return _in_mpmath(operation, a, b)
    left, right = meant(a), meant(b)
    if left is None or right is None:
        return rounded(operation(a, b), a, b)
    if operation is operator.pow and (right.denominator != 1 or abs(right) > _LONGEST_POWER):
        return binary(library, name, library.mpf(_for_library(library, left)), right)
    if name in _COMPARISONS or Fraction in (type(a), type(b)):
        return operation(left if isinstance(a, float) else a, right if isinstance(b, float) else b)
    try:
        plain = operation(a, b)
    except OverflowError:
        return operation(left, right)
    if not isinstance(plain, float):
        return plain
    exact = Fraction(operation(left, right))
    return Typed(plain, exact) if exact or plain else plain


def _for_library(library: Any, value: Any) -> Any:
    return _for_mpmath(value) if library is mpmath else value


def _in_mpmath(operation: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    if operation is operator.pow:
        _refuse_huge(b)
    # 10 * 0.1 must be 1, or floor(x * 0.1) would differ from its value on balls.
    if operation is operator.mul and isinstance(a, Typed):
        a, b = b, a
    if operation in (operator.mul, operator.truediv) and isinstance(b, Typed) and b.exact:
        ratio = b.exact if operation is operator.mul else 1 / b.exact
        return a * ratio.numerator / ratio.denominator
    return operation(_for_mpmath(a), _for_mpmath(b))


class Compared:
    """An operand in a chain of comparisons."""

    def __init__(self, library: Any, value: Any) -> None:
        self.library, self.value = library, value

    def _compare(self, name: str, other: Any) -> Any:
        return binary(self.library, name, self.value, other.value)

    def __lt__(self, other: Any) -> Any:
        return self._compare("lt", other)

    def __le__(self, other: Any) -> Any:
        return self._compare("le", other)

    def __gt__(self, other: Any) -> Any:
        return self._compare("gt", other)

    def __ge__(self, other: Any) -> Any:
        return self._compare("ge", other)

    def __eq__(self, other: Any) -> Any:
        return self._compare("eq", other)

    def __ne__(self, other: Any) -> Any:
        return self._compare("ne", other)


def _mpc(library: Any, *parts: Any) -> Any:
    return library.mpc(*_for_library(library, parts))


def _complex(library: Any, *parts: Any, **named: Any) -> Any:
    is_precise = any(isinstance(part, _PRECISE) for part in parts)
    return _mpc(library, *parts) if is_precise else complex(*parts, **named)


def _sum(library: Any, terms: Iterable[Any], start: Any = 0) -> Any:
    return reduce(partial(binary, library, "add"), terms, start)


def _product(library: Any, factors: Iterable[Any], start: Any = 1) -> Any:
    return reduce(partial(binary, library, "mul"), factors, start)


def _power(library: Any, base: Any, exp: Any, mod: Any = None) -> Any:
    return binary(library, "pow", base, exp) if mod is None else pow(base, exp, mod)


def _ldexp(library: Any, x: Any, n: Any) -> Any:
    return binary(library, "mul", x, _power(library, decimal("2"), n)) if x else x


def _map(library: Any, function: Any, *columns: Any, **keywords: Any) -> Any:
    return map(callee(library, function), *columns, **keywords)


def _type(library: Any, *args: Any) -> Any:
    kinds = (kind for kind in (library.mpf, library.mpc) if isinstance(args[0], kind))
    return next(kinds, None) or type(*args)


def caught(library: Any) -> None:
    """This opens each clause that could swallow an exception, so that it spares ulpcheck's own."""
    error = sys.exc_info()[1]
    if isinstance(error, Unsettled | NoBall | InexactDouble | TooSlow):
        raise error
    if library is mpmath or error is None or isinstance(error, Pole):
        return
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    places = (str(frame.f_globals.get("__name__")) for frame in frames)
    is_within = any(place.startswith(("ulpcheck.balls", "ulpcheck.screen")) for place in places)
    if is_within or isinstance(error, TypeError | AttributeError):
        raise NoBall(type(error).__name__) from None


@contextlib.contextmanager
def _suppress(library: Any, *kinds: type[BaseException]) -> Iterator[None]:
    try:
        yield
    except kinds:
        caught(library)


def _no_less_precise(name: str, size: int, *args: Any, **keywords: Any) -> Any:
    """mpmath's `workprec` or `workdps`. Balls ignore them, so mpmath may not lose by them."""
    bits = size if name == "workprec" else mpmath.libmp.dps_to_prec(size)
    if bits <= _FEW_BITS < mpmath.mp.prec:
        raise InexactDouble(f"a precision of {bits} bits")
    return mpmath.extraprec(max(bits - mpmath.mp.prec, 0), *args, **keywords)


# Python's own functions that are made of its operators, or that would tell a ball from an mpf.
_REPLACEMENTS: dict[int, Callable[..., Any]] = {
    id(complex): _complex,
    id(sum): _sum,
    id(math.fsum): _sum,
    id(math.prod): _product,
    id(pow): _power,
    id(math.ldexp): _ldexp,
    id(map): _map,
    id(type): _type,
    id(contextlib.suppress): _suppress,
}


def _holds_mpf(value: Any) -> bool:
    if type(value) in (list, tuple):
        return any(map(_holds_mpf, value))
    return isinstance(value, _MPMATH_NUMBERS)


def _call_mpmath(function: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
    for arg in args:
        _refuse_huge(arg)
    return function(*_for_mpmath(args), **{k: _for_mpmath(v) for k, v in keywords.items()})


def _call_beside_mpf(function: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
    return (_call_mpmath if _holds_mpf(args) else operator.call)(function, *args, **keywords)


def _applies_operators(function: Any) -> bool:
    """Whether it would hand a decimal to mpmath as a double."""
    package = str(getattr(function, "__module__", "")).partition(".")[0]
    is_numpy = package == "numpy" or isinstance(function, np.ufunc)
    return is_numpy or package == "_bisect" or any(function is own for own in (min, max, int))


def has_compiler(*decorators: Any) -> bool:
    plain = (each.func if isinstance(each, partial) else each for each in decorators)
    return any(f"{getattr(each, '__module__', '')}.".startswith(_COMPILERS) for each in plain)


def as_written(function: Any) -> Any:
    """Marks a function that was left for its compiler, and what the compiler made of it."""
    with contextlib.suppress(AttributeError):
        function.ulpcheck_as_written = True
    return function


def is_as_written(function: Any) -> bool:
    return getattr(function, "ulpcheck_as_written", None) is True


def _call_compiled(function: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
    """The file may call its routine, as to warm it up, but no exact value may come of that."""
    if is_defining() or any(isinstance(arg, _PRECISE) for arg in (*args, *keywords.values())):
        raise InexactDouble("a compiled function, whose decimals are doubles")
    return rounded(function(*args, **keywords))


def callee(library: Any, function: Any) -> Any:
    if is_as_written(function):
        return partial(_call_compiled, function)
    if id(function) in _REPLACEMENTS:
        return partial(_REPLACEMENTS[id(function)], library)
    if replacement := in_doubles(function):
        return replacement
    if library is mpmath and (name := mpmath_name(function)):
        if name in ("workprec", "workdps"):
            return partial(_no_less_precise, name)
        return partial(_call_mpmath, function)
    if library is mpmath and _applies_operators(function):
        return partial(_call_beside_mpf, function)
    return function


def in_place(library: Any, name: str, a: Any, b: Any) -> Any:
    """`a += b` and its like. A list or an array changes; a number is replaced."""
    mutation = getattr(a, f"__i{name}__", None)
    return getattr(operator, f"i{name}")(a, b) if mutation else binary(library, name, a, b)
