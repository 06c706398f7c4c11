"""The parabola that stands for a piece over a span of doubles, against rational arithmetic."""

from fractions import Fraction

import numpy as np
import pytest

from ulpcheck.judge.kernels.quick import expand
from ulpcheck.screen.pieces import SLOPE, TERMS, WIDE


@pytest.mark.parametrize("reach", [2.0**-38, 2.0**-20, 2.0**-9, 0.25])
@pytest.mark.parametrize("decay", [1.0, 0.1])
def test_the_bound_holds_what_the_parabola_leaves_out(reach, decay):
    random, count, most_used = np.random.default_rng(5), WIDE.degree + 1, 0
    for trial in range(12):
        # With terms of one sign, at the piece's end, the bound is nearest to being reached.
        highs = random.uniform(-(trial % 2), 1, count) * decay ** np.arange(count)
        lows = highs * random.uniform(-1, 1, count) * 2.0**-53
        row = np.zeros(WIDE.row_length)
        row[SLOPE], row[TERMS:] = trial % 3, [*highs, *lows]
        t = 1 - reach if trial % 2 == 0 else random.uniform(reach - 1, 1 - reach)
        slope, curve, bound = map(Fraction, expand(t, reach, row, 0))

        terms = [Fraction(high) + Fraction(low) for high, low in zip(highs, lows, strict=True)]
        terms[1] += trial % 3
        for s in map(Fraction, (reach, -reach, reach / 3)):
            rise = sum(c * ((Fraction(t) + s) ** k - Fraction(t) ** k) for k, c in enumerate(terms))
            most_used = max(most_used, abs(rise - s * (slope + s * curve)) / bound)
    assert 1e-5 < most_used < 1
