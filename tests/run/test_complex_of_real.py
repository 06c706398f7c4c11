"""A complex result of one real argument is measured in its larger part's ULP, in every mode."""

import numpy as np
import pytest

from ulpcheck.formats import F32

pytestmark = pytest.mark.slow

DEFINITION = "import mpmath\ndef cis(x) -> complex:\n    return mpmath.expj(x)\n"
# Near 0.01, three ULP of the sine are a twentieth of one of the cosine.
ROUTINE = """
import numpy as np
def cis(x):
    wide = x.astype(np.longdouble)
    sine = np.sin(wide).astype(x.dtype)
    return np.cos(wide).astype(x.dtype), sine + 3 * np.spacing(sine)
"""


@pytest.fixture
def cis(measure, tmp_path):
    (tmp_path / "exact.py").write_text(DEFINITION)
    (tmp_path / "kernel.py").write_text(ROUTINE)
    common = "kernel.py:cis", "--function", "exact.py:cis", "--range", "0.01:0.0101", "--jobs", 1
    return lambda *args: measure(*common, *args)


def test_consecutive_inputs(cis):
    found = cis("--format", "f32", "--exhaustive")
    first = int(F32.encode([0.01])[0])
    x = F32.decode(np.arange(first, first + found["count"], dtype=np.uint32)).astype(np.float64)
    worst = abs(np.cos(x).astype(np.float32) - np.cos(x)).max() * 2.0**24
    assert found["max_ulp"] == pytest.approx(worst, abs=1e-6)
    assert found["misrounded"] == found["count"] > 100_000


def test_the_runs_of_a_search(cis):
    assert 0.499 < cis("--format", "f64", "--search", 1 << 23)["max_ulp"] < 0.6
