"""The narrow hypotenuse holds the exact one, and keeps its side of the rounded root."""

import random
from fractions import Fraction

import numpy as np
import pytest

from ulpcheck.screen.formulas.lengths import narrow_hypotenuse


@pytest.mark.parametrize("gap", [0, 3, 13, 30, 200])
def test_the_root_lies_within_the_radius(gap):
    draw = random.Random(gap)
    for _ in range(200):
        exponent = draw.randrange(-149 + gap, 104)
        x, y = (draw.randrange(1 << 24) * 2.0**e for e in (exponent, exponent - gap))
        high, low, radius, _ = map(Fraction, map(float, narrow_hypotenuse(*np.float64([y, -x]))))
        square = Fraction(x) ** 2 + Fraction(y) ** 2
        assert (high + low - radius) ** 2 <= square <= (high + low + radius) ** 2
        assert radius <= abs(low) / 8 <= high * Fraction(2) ** -54


def test_an_exact_root_has_no_radius():
    assert narrow_hypotenuse(np.float64(20), np.float64(21)) == (29, 0, 0, 0)
