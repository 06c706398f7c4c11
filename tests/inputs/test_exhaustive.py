"""Filling an array with consecutive patterns."""

import numpy as np
import pytest

from ulpcheck.formats import F32, F64
from ulpcheck.inputs.exhaustive import Exhaustive
from ulpcheck.inputs.model import KeyRange

LENGTH = 1 << 18


@pytest.mark.parametrize("fmt", [F32, F64])
def test_a_filled_block_has_its_patterns_also_where_the_sign_changes(fmt):
    half = 2 * LENGTH + 5
    inputs = Exhaustive((fmt,), (KeyRange(fmt.sign_bit - half, fmt.sign_bit + half - 1),))
    sizes = np.arange(half, dtype=fmt.dtype)
    patterns, into = np.concatenate([sizes, sizes + fmt.sign_bit]), np.zeros(LENGTH, fmt.dtype)
    for start in range(0, 4 * LENGTH, LENGTH):
        inputs.fill(start, into)
        np.testing.assert_array_equal(into, patterns[start : start + LENGTH])
