"""The checks in formats whose patterns are not a sign and a magnitude, or lack special values."""

import numpy as np
import pytest

from ulpcheck.errors import UsageError
from ulpcheck.formats import find_format

SIGNED = ["e2m1", "e3m2", "tf32", "e4m3fnuz", "q1.6", "q15.16"]


def rounded_tanh(name, planted=None):
    """tanh in doubles, rounded once; with `planted`, it gives that at x = 1."""
    fmt = find_format(name)

    def tanh(x):
        values = fmt.decode(x.view(fmt.dtype))
        results = np.where(values == 1, planted, np.tanh(values)) if planted else np.tanh(values)
        return fmt.encode(results).view(fmt.native)

    return tanh


def flags_for(name):
    wide = find_format(name).width > 8
    return {"function": "tanh", "format": name, "exhaustive": True} | (
        {"range": "0.99:1.01"} if wide else {}
    )


@pytest.mark.parametrize("ftz", [False, True])
@pytest.mark.parametrize("name", [*SIGNED, "e8m0", "uq2.6"])
@pytest.mark.parametrize("kind", ["range", "monotonic", "lanes"])
def test_a_right_routine_has_no_fault(check, kind, name, ftz):
    found = check(kind, rounded_tanh(name), ftz=ftz, **flags_for(name))
    assert found.checked > 0
    assert found.faults == 0


@pytest.mark.parametrize("name", SIGNED)
def test_planted_faults_are_found(check, name):
    routine = rounded_tanh(name, planted=-1.5)
    assert check("range", routine, **flags_for(name)).kinds == {"below": 1}
    assert "falls" in check("monotonic", routine, **flags_for(name)).kinds
    if name in ("e2m1", "e3m2", "tf32"):
        assert check("symmetry", rounded_tanh(name), **flags_for(name)).faults == 0
        assert "value" in check("symmetry", routine, **flags_for(name)).kinds


@pytest.mark.parametrize("kind, name", [("symmetry", "e4m3fnuz"), ("flags", "q1.6")])
def test_what_cannot_be_checked_is_refused(check, kind, name):
    with pytest.raises(UsageError, match=f"does not apply.*{name}"):
        check(kind, rounded_tanh(name), **flags_for(name))
