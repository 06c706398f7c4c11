"""Compiled draws are those that NumPy makes."""

import numpy as np
import pytest

from ulpcheck.formats import F32, F64, find_format
from ulpcheck.inputs.compiled_draws import _divided, _divided_narrowly, fill_uniformly
from ulpcheck.inputs.draws import uniform_below
from ulpcheck.inputs.model import KeyRange


@pytest.mark.parametrize("fmt", [F32, F64, *map(find_format, ("bf16", "i32", "u64"))], ids=str)
def test_ranges_of_any_size(fmt):
    half, first, count = fmt.sign_bit, (1 << 40) + 5, 5003
    for size in (1, 2, 3, 1000, half // 3, half - 1, half, half + 1, 2 * half - 1, 2 * half):
        low = half - size // 2 - size % 2
        drawn = np.zeros(count, fmt.dtype)
        fill_uniformly(drawn, fmt, KeyRange(low, low + size - 1), "test", first)
        keys = uniform_below(size, "test", np.arange(first, first + count, dtype=np.uint64))
        assert drawn.tolist() == fmt.from_keys(keys + np.uint64(low)).tolist(), size


@pytest.mark.parametrize("size", [3, 1000, (1 << 26) + 1, (1 << 32) - 1, (1 << 63) + 1])
def test_division_at_the_ends_of_a_share(size):
    share = (1 << 64) // size
    ends = [n * share + step for n in (1, 2, size // 2, size - 1, size) for step in (-1, 0, 1)]
    for word in (0, *(end for end in ends if end < 1 << 64), (1 << 64) - 1):
        given = [np.uint64(n) for n in (word, share, ((1 << 64) - 1) // share)]
        assert _divided(*given) == word // share
        assert size >= 1 << 32 or _divided_narrowly(*given) == word // share
