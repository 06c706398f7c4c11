"""Minus another function, as the derivatives of cos, j0 and y0 are. Negation adds no error."""

from dataclasses import replace

from ulpcheck.language import f64, helper
from ulpcheck.screen.formulas import bessel, periodic_wide
from ulpcheck.screen.formulas.estimate import Estimate
from ulpcheck.screen.formulas.model import Formula, Formulas, Tiers


def _negated(formula: Formula) -> Formula:
    kernel = formula.kernel

    @helper
    def plain(x: f64) -> Estimate:
        high, low, radius, scale = kernel(x)
        return -high, -low, radius, scale

    @helper
    def with_constants(x: f64, a: f64, b: f64, c: f64, d: f64) -> Estimate:
        high, low, radius, scale = kernel(x, a, b, c, d)
        return -high, -low, radius, scale

    return replace(formula, kernel=with_constants if formula.constants else plain)


def _tiers(name: str) -> Tiers:
    tiers = (bessel.FORMULAS | periodic_wide.FORMULAS)[name]
    assert isinstance(tiers, tuple)
    return _negated(tiers[0]), _negated(tiers[1])


FORMULAS: Formulas = {"negated": _tiers}
