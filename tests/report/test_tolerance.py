"""Under a tolerance, what is shown is the inputs that fail, not those with the most ULP."""

import numpy as np
import pytest
from matplotlib.image import imread

import ulpcheck
from ulpcheck.formats import F32


def sloppy_exp(x):
    """Zero far below 0, which the tolerance excuses, and a little too large from 2 to 2.5."""
    exact = np.exp(x.astype(np.float64))
    return np.select([x < -15, (x >= 2) & (x < 2.5)], [0, exact * 1.00001], exact).astype(x.dtype)


@pytest.mark.slow
def test_the_inputs_that_fail_are_shown(tmp_path):
    options = {"function": "exp", "format": "f32", "range": (-20, 4), "samples": 20_000}
    result = ulpcheck.check(sloppy_exp, **options, max_ulp=1, abs_tol=1e-6)
    assert F32.value(int(result.worst[0].args[0], 16)) < -15
    listed = str(result).partition("Worst inputs over the limit:")[2]
    assert " x = 2." in listed
    assert " x = -" not in listed
    assert result.frames["worst"]["arg1"].between(2, 2.5).all()
    (row,) = result.frames["ranges"].query("over_limit > 0").itertuples()
    assert (row.low, row.over_limit) == (2, result.over_limit)
    assert all(sample.over_limit for sample in (*result.close_ups, result.overview))
    result.report(tmp_path)
    for name in ("profile", "linear", "close-up"):
        # The first rows hold the legend.
        red, _, blue = np.moveaxis(imread(tmp_path / f"{name}.png")[95:, :, :3], 2, 0)
        assert (red - blue > 0.5).any(), name
