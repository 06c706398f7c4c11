"""Lines of exact values on which the verdicts at the ends do not stand for those between."""

from functools import partial

import numpy as np
import pytest

from ulpcheck.formats import F32
from ulpcheck.functions import resolve_signature
from ulpcheck.judge.arrays import Judge
from ulpcheck.judge.tallying.recorder import Recorder
from ulpcheck.judge.verdict import (
    COMPARED,
    INF,
    MISROUNDED,
    OVER_LIMIT,
    OVERFLOW_BAND,
    Rules,
    Thresholds,
)
from ulpcheck.language import default_backend
from ulpcheck.screen.tables import prepare_screens
from ulpcheck.targets import function_named

pytestmark = pytest.mark.slow

LENGTH = 1024


def counts_by_code(folder, expression, rules, patterns, got):
    (folder / "f.py").write_text(f"def f(x):\n    return {expression}\n")
    find, backend = partial(function_named, f"{folder}/f.py:f"), default_backend()
    signature = resolve_signature(find(), "f32")
    keys = F32.key(int(patterns[0])), F32.key(int(patterns[-1]))
    screens = prepare_screens(find, rules.context(signature), keys)
    recorder = Recorder(Judge(find(), signature, rules, screens, backend), [(0, F32.mask)], backend)
    recorder.add([patterns], [got], consecutive=True)
    return recorder.take().channels[0].sums


@pytest.mark.parametrize("above", [0, 1])
def test_among_ties_every_other_result_is_misrounded(above, tmp_path):
    patterns = F32.encode(1.5 * 2.0**23 + np.arange(LENGTH))
    rules = Rules(thresholds=Thresholds(steps=0))
    sums = counts_by_code(tmp_path, "x + 0.5", rules, patterns, patterns + above)
    assert sums[COMPARED] == sums[COMPARED | MISROUNDED | OVER_LIMIT] == LENGTH // 2


def test_an_infinity_is_measured_where_a_line_crosses_the_overflow_band(tmp_path):
    patterns = F32.encode([2.0**128 / 1.5]) - LENGTH // 2 + np.arange(LENGTH, dtype=np.uint32)
    got = np.full_like(patterns, F32.overflow_bits)
    sums = counts_by_code(tmp_path, "1.5 * x", Rules("zero"), patterns, got)
    below = (2.0**128 - 1.5 * F32.decode(patterns).astype(np.float64)) / 2.0**104  # In ULP.
    assert LENGTH - sums[INF] == ((below > 0) & (below <= OVERFLOW_BAND)).sum() > 0
