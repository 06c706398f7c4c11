"""Bessel functions of a real number. FLINT lacks their series, so Bessel's equation gives it."""

import math
from dataclasses import dataclass
from typing import Any

from flint import arb, ctx, fmpq

from ulpcheck.balls import taylor
from ulpcheck.balls.elementary import require, through
from ulpcheck.balls.real import ONE, ZERO, Infinite, Real
from ulpcheck.balls.taylor import Arb, Majorant, Series, Smooth, composed, positive
from ulpcheck.balls.working import working

_FAR = 2000  # From here on, the size of I and K is kept apart.
_WIDE = 16  # Over a longer piece no polynomial follows them, so only their size is found.


@dataclass(frozen=True)
class _Bessel:
    kind: str  # "j", "y", "i" or "k".
    order: Arb
    is_whole: bool

    def at(self, x: Arb, shift: int = 0) -> Arb:
        return getattr(x, f"bessel_{self.kind}")(self.order + shift)

    def value_and_slope(self, x: Arb) -> tuple[Arb, Arb]:
        value, above = self.at(x), self.at(x, 1)
        return value, self.order * value / x + (above if self.kind == "i" else -above)

    def series(self, s: Series) -> Series:
        """From x^2 y'' + x y' + (+-x^2 - order^2) y = 0."""
        x, sign = s[0], 1 if self.kind in "jy" else -1
        terms = [arb(0), arb(0), *self.value_and_slope(x)]
        square = x * x
        shift = sign * square - self.order * self.order
        for k in range(s.prec - 2):
            total = (k + 1) * (2 * k + 1) * x * terms[-1] + (k * k + shift) * terms[-2]
            total += sign * (2 * x * terms[-3] + terms[-4])
            terms.append(-total / (square * ((k + 1) * (k + 2))))
        return composed(terms[2:], s)

    def majorant(self, low: Arb, high: Arb) -> Majorant:
        if self.is_whole and self.kind in "ji":
            # By Bessel's integrals, every derivative is at most 1, or I0, in size.
            return taylor.bounded_derivatives(arb(1) if self.kind == "j" else high.bessel_i(0))
        # Cauchy's bound on a disc about each x. In w = log z, (y, y_w / rate) grows at most as
        # e^(rate |w|), where rate^2 >= |order^2 +- z^2|; that is Gronwall's inequality.
        radius = min((positive(low) * 7 / 8).lower(), arb(working().order))
        middle = ((low + high) / 2).mid()
        rate = (self.order * self.order + (high + radius) ** 2 + 0.25).sqrt().upper()
        value, slope = self.value_and_slope(middle)
        start = max(value.abs_upper(), (slope * middle / rate).abs_upper())
        size = start * (rate * (middle / (low - radius)).log()).exp()
        return lambda k: size / radius**k

    def far(self, x: Real) -> Real:
        """I rises and K falls, so on a piece each lies between its values at the ends."""
        scaled = getattr(arb, f"bessel_{self.kind}")

        def logarithm(at: Arb) -> Arb:
            return scaled(at, self.order, scaled=True).log() + (at if self.kind == "i" else -at)

        if working().order:
            low, high = map(logarithm, x.bounds())
            return Real(fmpq(1), None, Real(fmpq(0), taylor.finite(low.union(high))))
        factor = taylor.finite(scaled(x.model(), self.order, scaled=True))
        working().reach = max(working().reach, float(x.bounds()[1]))
        return Real(fmpq(0), factor, x if self.kind == "i" else -x)


def bessel(kind: str, order: Real, x: Real) -> Any:
    is_whole = order.is_integer()
    sign = x.sign()
    if not sign:
        if kind in "ji" and (is_whole or order > 0):
            return ZERO if order else ONE
        require(order >= 0 and kind in "yk")
        return Infinite(math.inf if kind == "k" else -math.inf)
    if sign < 0:
        require(is_whole and kind in "ji")
        return (-1) ** (int(order) & 1) * bessel(kind, order, -x)
    function = _Bessel(kind, arb(order.model()), is_whole)
    low, high = x.bounds()
    is_far = high - low > _WIDE if working().order else low > _FAR
    if kind in "ik" and is_far and order.within(0, None):
        return function.far(x)

    def point(at: Arb) -> Arb:
        # FLINT needs the bits of a large argument for its phase.
        with ctx.workprec(ctx.prec + int(max(taylor.binary_exponent(at.abs_upper()), 0))):
            return function.at(at)

    return through(Smooth(point, function.series, function.majorant), x)
