"""A call that FLINT cannot enclose, made by mpmath at two precisions.

Its ball is the gap between the two, which is evidence and not proof, so the evaluation is marked.
The rest of the definition still runs on balls, which keeps track of any cancellation around it.
"""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import mpmath
from flint import arb, ctx, fmpq
from mpmath.libmp import NoConvergence

from ulpcheck.balls import taylor
from ulpcheck.balls.complexes import NOT_REAL, Complex
from ulpcheck.balls.real import ZERO, Infinite, Real, ball_of, from_ball, number
from ulpcheck.balls.working import DivisionByZero, NoBall, NoValue, Unsettled, working

_GUARD_BITS = 48
# mpmath may need as many bits as an argument is large, in one step that nothing can interrupt.
_MAX_EXPONENT = 1 << 14
_SHORT_BITS = 24
_NEAR_BITS, _FAR_BITS = 6, 30  # Powers of two that stand in for infinity.


def _to_mpmath(value: Any, upper: bool) -> Any:
    """The middle of each ball, or its upper end, so that its radius shows in the result."""
    if isinstance(value, list | tuple):
        return type(value)(_to_mpmath(part, upper) for part in value)
    if isinstance(value, Complex):
        # mpmath has one zero. On a branch cut, a nudge to the other side shows as a wide ball.
        nudge = -mpmath.ldexp(upper and working().has_minus_zero, -2 * mpmath.mp.prec)
        return mpmath.mpc(*(_to_mpmath(part, upper) or nudge for part in (value.real, value.imag)))
    if isinstance(value, Infinite):
        return mpmath.mpf(value.value)
    if isinstance(value, Real | float):
        value = number(value)
        if isinstance(value, Infinite):
            return mpmath.mpf(value.value)
        ball = value.model()
        if type(ball) is not arb:
            raise NoBall(working().estimated)
        if taylor.binary_exponent(ball.abs_upper()) > _MAX_EXPONENT:
            raise Unsettled(f"an argument of {working().estimated} is too large for mpmath")
        significand, exponent = (ball.upper() if upper else ball.mid()).man_exp()
        return mpmath.ldexp(mpmath.fadd(int(significand), 0, exact=True), int(exponent))
    if callable(value):
        return lambda *args: _called_back(value, args, upper)
    return value


def _called_back(function: Callable[..., Any], args: tuple[Any, ...], upper: bool) -> Any:
    """mpmath may have raised its precision, as it does for a derivative."""
    with ctx.workprec(max(ctx.prec, mpmath.mp.prec) + _GUARD_BITS):
        given = (_from_mpmath(arg, arg, exact=True) for arg in args)
        return _to_mpmath(function(*given), upper)


def _from_mpmath(fine: Any, coarse: Any, exact: bool) -> Any:
    if isinstance(fine, list | tuple):
        return type(fine)(_from_mpmath(*pair, exact) for pair in zip(fine, coarse, strict=True))
    if isinstance(fine, mpmath.mpc) or isinstance(coarse, mpmath.mpc):
        real = _from_mpmath(fine.real, coarse.real, exact)
        return Complex(real, _from_mpmath(fine.imag, coarse.imag, exact))
    if isinstance(fine, mpmath.matrix):
        raise NoBall("a matrix")
    if not isinstance(fine, mpmath.mpf):
        return fine
    if not (mpmath.isfinite(fine) and mpmath.isfinite(coarse)):
        if str(fine) != str(coarse):
            raise Unsettled(f"{working().estimated} does not converge")
        return Infinite(float(fine))
    ball = ball_of(fine)
    if exact:
        return from_ball(ball)
    last_place = (abs(ball) if fine else arb(1)) * arb(2) ** -ctx.prec
    return Real(fmpq(0), ball + taylor.around_zero(abs(ball - ball_of(coarse)) + last_place))


def _is_empty_interval(points: Any) -> bool:
    ends = [number(point) for point in points] if isinstance(points, list | tuple) else []
    gaps = [end - ends[0] for end in ends]
    return bool(gaps) and all(isinstance(gap, Real) and gap.is_zero() for gap in gaps)


def _is_approached(function: Callable[..., Any], args: tuple[Any, ...], limit: Any) -> bool:
    """Whether large arguments bear out a value at infinity. mpmath's legendre(3, inf) is 1."""
    if isinstance(limit, mpmath.mpf) and mpmath.isnan(limit):
        return True
    if not isinstance(limit, mpmath.mpf | mpmath.mpc) or any(isinstance(x, Complex) for x in args):
        return True
    with mpmath.workprec(2 * _FAR_BITS):
        given = _to_mpmath(args, False)
        try:
            near, far = (
                function(*(_finite(arg, bits) for arg in given)) for bits in (_NEAR_BITS, _FAR_BITS)
            )
        except (NoConvergence, ValueError, ArithmeticError, MemoryError) as error:
            return isinstance(error, ZeroDivisionError) and mpmath.isinf(limit)  # As 0 ** -inf is.
        if mpmath.mpc in (type(near), type(far), type(limit)):
            return type(far) is type(limit) is mpmath.mpc
        if mpmath.isinf(limit):
            return bool(far * limit > 0 and abs(far) >= 2 * abs(near))
        return bool(abs(far - limit) <= max(abs(near - limit) / 2, abs(limit) * 2.0**-_FAR_BITS))


def _finite(arg: Any, bits: int) -> Any:
    is_infinite = isinstance(arg, mpmath.mpf) and mpmath.isinf(arg)
    return mpmath.ldexp(mpmath.sign(arg), bits) if is_infinite else arg


def estimate(name: str, *args: Any, **keywords: Any) -> Any:
    state, precision = working(), ctx.prec
    if state.terms:
        raise NoBall(f"mpmath.{name}")
    if name.startswith("quad") and any(map(_is_empty_interval, args[1:])):
        return ZERO
    before, state.estimated = state.estimated, f"mpmath.{name}"
    if state.order and any(map(callable, args)):
        raise NoBall(state.estimated)
    # The end of an integral or of a sequence is no argument at which a value is listed.
    own = args[:2] if name == "gammainc" else () if any(map(inspect.isroutine, args)) else args
    at_a_limit = any(isinstance(arg, Infinite) for arg in own)
    is_exact = all(
        isinstance(arg, int) or (isinstance(arg, Real) and arg.is_exact()) for arg in args
    )
    results = []
    for bits, upper in ((precision + _GUARD_BITS, False), (precision, True)):
        with mpmath.workprec(bits):
            named = {key: _to_mpmath(value, upper) for key, value in keywords.items()}
            try:
                results.append(getattr(mpmath, name)(*_to_mpmath(args, upper), **named))
            except (NoConvergence, ValueError, ArithmeticError, MemoryError) as error:
                if at_a_limit or (is_exact and "pole" in str(error)):
                    kind = DivisionByZero if isinstance(error, ZeroDivisionError) else NoValue
                    raise kind(str(error)) from None
                raise Unsettled(f"mpmath.{name} gives up here") from None
    fine, coarse = results
    if at_a_limit and not _is_approached(partial(getattr(mpmath, name), **named), args, fine):
        raise NoValue(f"mpmath.{name} does not tend to its value at infinity")
    if (
        at_a_limit
        and isinstance(fine, mpmath.mpc)
        and not any(isinstance(x, Complex) for x in args)
    ):
        state.estimated = before
        return NOT_REAL
    is_real = isinstance(fine, mpmath.mpf)
    if is_real and mpmath.isnan(fine) and not at_a_limit:
        raise Unsettled(f"mpmath.{name} has no value here")
    # A pole's infinity, or a limit at infinity such as 0 or 1, is looked up and not computed.
    is_listed = is_real and (at_a_limit or (is_exact and mpmath.isinf(fine)))
    if is_listed and fine.bc <= _SHORT_BITS and str(fine) == str(coarse):
        state.estimated = before
        return _from_mpmath(fine, coarse, exact=True)
    # So is the zero of a function at the origin, though that is not counted as proved.
    at_origin = is_exact and any(isinstance(arg, Real) and arg.is_zero() for arg in args[-1:])
    return _from_mpmath(fine, coarse, exact=at_origin and is_real and fine == coarse == 0)
