"""Where every exact value is a tie, results with one constant error are right only by turns."""

from functools import partial

import numpy as np
import pytest

from ulpcheck.formats import F32
from ulpcheck.functions import resolve_signature
from ulpcheck.judge.arrays import Judge
from ulpcheck.judge.tallying.recorder import Recorder
from ulpcheck.judge.verdict import COMPARED, MISROUNDED, OVER_LIMIT, Rules, Thresholds
from ulpcheck.language import default_backend
from ulpcheck.screen.tables import prepare_screens
from ulpcheck.targets import function_named

pytestmark = pytest.mark.slow

LENGTH = 1024
RULES = Rules(thresholds=Thresholds(steps=0))


@pytest.mark.parametrize("above", [0, 1])
def test_every_other_result_is_misrounded(above, tmp_path):
    (tmp_path / "f.py").write_text("def f(x):\n    return x + 0.5\n")
    find, backend = partial(function_named, f"{tmp_path}/f.py:f"), default_backend()
    signature = resolve_signature(find(), "f32")
    patterns = F32.encode(1.5 * 2.0**23 + np.arange(LENGTH))
    keys = F32.key(int(patterns[0])), F32.key(int(patterns[-1]))
    screens = prepare_screens(find, RULES.context(signature), keys)
    recorder = Recorder(Judge(find(), signature, RULES, screens, backend), [(0, F32.mask)], backend)
    recorder.add([patterns], [patterns + above], consecutive=True)
    sums = recorder.take().channels[0].sums
    assert sums[COMPARED] == sums[COMPARED | MISROUNDED | OVER_LIMIT] == LENGTH // 2
