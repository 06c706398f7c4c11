"""The number that stands in for an mpc: two real parts, each exact where it can be."""

from collections.abc import Callable
from typing import Any

import mpmath
from flint import acb

from ulpcheck.balls import elementary, taylor
from ulpcheck.balls.real import HALF, ONE, ZERO, Real, from_ball, number
from ulpcheck.balls.symbols import Symbol
from ulpcheck.balls.working import NoBall, Unsettled, working


def _real(name: str, *args: Any) -> Any:
    """An elementary function of parts, which are symbols while a definition is traced."""
    for arg in args:
        if isinstance(arg, Symbol):
            return arg.call("ln" if name == "log" else name, *args)
    return getattr(elementary, name)(*args)


def _operator(method: Callable[["Complex", "Complex"], Any]) -> Any:
    def apply(a: Any, b: Any) -> Any:
        a, b = as_complex(a), as_complex(b)
        return NOT_REAL if a is NOT_REAL or b is NOT_REAL else method(a, b)

    return apply, lambda self, other: apply(other, self)


class Complex:
    def __init__(self, real: Any, imag: Any) -> None:
        self.real, self.imag = real, imag

    def conjugate(self) -> "Complex":
        return Complex(self.real, -self.imag)

    def __pos__(self) -> "Complex":
        return self

    def __neg__(self) -> "Complex":
        return Complex(-self.real, -self.imag)

    def norm(self) -> Any:
        return self.real * self.real + self.imag * self.imag

    def __abs__(self) -> Any:
        return _real("sqrt", self.norm())

    def __eq__(self, other: object) -> bool:
        other = as_complex(other)
        return bool(self.real == other.real and self.imag == other.imag)

    def __bool__(self) -> bool:
        return bool(self.real or self.imag)

    def _multiply(self, other: "Complex") -> "Complex":
        a, b, c, d = self.real, self.imag, other.real, other.imag
        return Complex(a * c - b * d, a * d + b * c)

    def _divide(self, other: "Complex") -> "Complex":
        top, norm = self._multiply(other.conjugate()), other.norm()
        return Complex(top.real / norm, top.imag / norm)

    def _power(self, other: "Complex") -> Any:
        is_known = isinstance(other.real, Real) and isinstance(other.imag, Real)
        whole = other.real.rational() if is_known and other.imag.is_zero() else None
        if whole is not None and whole.q == 1 and abs(whole) <= 64:
            total = as_complex(ONE)
            for _ in range(abs(int(whole.p))):
                total *= self
            return total if whole >= 0 else ONE / total
        return exp(other * log(self)) if self or not other.real > 0 else self

    __add__, __radd__ = _operator(lambda a, b: Complex(a.real + b.real, a.imag + b.imag))
    __sub__, __rsub__ = _operator(lambda a, b: Complex(a.real - b.real, a.imag - b.imag))
    __mul__, __rmul__ = _operator(_multiply)
    __truediv__, __rtruediv__ = _operator(_divide)
    __pow__, __rpow__ = _operator(_power)


class _NotReal(Complex):
    """A value outside a real function's domain, of which only that much is known."""

    def __init__(self) -> None:
        pass

    def __neg__(self) -> Complex:
        return self

    def __getattr__(self, name: str) -> Any:
        if name in ("real", "imag"):
            raise NoBall("a part of a complex value")
        raise AttributeError(name)


NOT_REAL = _NotReal()


def as_complex(value: Any) -> Complex:
    if isinstance(value, Complex):
        return value
    if isinstance(value, complex | mpmath.mpc):
        return Complex(number(value.real), number(value.imag))
    return Complex(number(value).real, number(0.0))  # A symbol then checks that it is real.


def exp(z: Complex) -> Complex:
    size = _real("exp", z.real)
    return Complex(size * _real("cos", z.imag), size * _real("sin", z.imag))


def log(z: Complex) -> Complex:
    return Complex(_real("log", z.norm()) * HALF, _real("atan2", z.imag, z.real))


def sqrt(z: Complex) -> Complex:
    """The larger part comes from a sum that does not cancel, and the other from it."""
    if not z:
        return Complex(ZERO, z.imag)
    larger = _real("sqrt", (abs(z) + abs(z.real)) * HALF)
    if isinstance(z.real, Symbol) or isinstance(z.imag, Symbol):
        if z.real >= 0:
            return Complex(larger, z.imag / (2 * larger))
        return Complex(abs(z.imag) / (2 * larger), larger if z.imag >= 0 else -larger)
    if z.real.signs()[0] >= 0:
        return Complex(larger, z.imag / (2 * larger))
    if z.real.signs()[1] > 0:
        raise Unsettled("a value may be on either side of zero")
    side = z.imag.sign() or elementary.zero_sign(z.imag)
    return Complex(abs(z.imag) / (2 * larger), side * larger)


def sinh(z: Complex) -> Complex:
    x, y = z.real, z.imag
    return Complex(_real("sinh", x) * _real("cos", y), _real("cosh", x) * _real("sin", y))


def cosh(z: Complex) -> Complex:
    x, y = z.real, z.imag
    return Complex(_real("cosh", x) * _real("cos", y), _real("sinh", x) * _real("sin", y))


def sin(z: Complex) -> Complex:
    turned = sinh(Complex(-z.imag, z.real))
    return Complex(turned.imag, -turned.real)


def cos(z: Complex) -> Complex:
    return cosh(Complex(-z.imag, z.real))


def by_flint(function: Callable[..., Any], *args: Any) -> Complex:
    """A function of FLINT's complex balls, at a single input."""
    parts = [(z.real.model(), z.imag.model()) for z in map(as_complex, args)]
    value = function(*(acb(*pair) for pair in parts))
    if working().has_minus_zero and any(isinstance(z, Complex) for z in args):
        # FLINT has one zero. Across a branch cut, a ball about it gives a wide value.
        blur = taylor.around_zero(acb(2).real ** -2400)
        near = function(*(acb(*(x + blur if x.is_zero() else x for x in pair)) for pair in parts))
        if not near.rad() < 2.0**-64 * (1 + value.abs_lower()):
            raise Unsettled("the sign of a zero would choose the side of a branch cut")
    return Complex(from_ball(taylor.finite(value.real)), from_ball(taylor.finite(value.imag)))
