"""The square root, whose exact residual tells perfect squares from the rest."""

import math

from ulpcheck.language import f64, fma, helper, sqrt
from ulpcheck.screen.formulas.estimate import Estimate, about, exactly
from ulpcheck.screen.formulas.model import Formula, Formulas


@helper
def narrow_sqrt(x: f64) -> Estimate:
    root = sqrt(x)
    return about(root, f64(0.0) if fma(-root, root, x) == 0 else f64(2.0**-52))


@helper
def wide_sqrt(x: f64) -> Estimate:
    """One Newton step leaves an error of low^2 / (2 root), under 2^-54 of `low`."""
    scaled, _, _, scale = exactly(x)  # The scale is even, and the residual cannot underflow.
    root = sqrt(scaled)
    low = fma(-root, root, scaled) / (2.0 * root)
    return root, low, abs(low) * 2.0**-51, scale >> 1


_POSITIVE = ((0.0, math.inf),)
FORMULAS: Formulas = {
    "sqrt": (
        Formula(narrow_sqrt, _POSITIVE, proved=True),
        Formula(wide_sqrt, _POSITIVE, proved=True),
    )
}
