"""Compiled draws are those that NumPy makes."""

import numpy as np
import pytest

from ulpcheck.formats import F32, F64, find_format
from ulpcheck.inputs.compiled_draws import _divided, _divided_in_doubles, uniform_draws
from ulpcheck.inputs.draws import uniform_below
from ulpcheck.inputs.model import KeyRange


@pytest.mark.parametrize("fmt", [F32, F64, *map(find_format, ("bf16", "i32", "u64"))], ids=str)
def test_ranges_of_any_size(fmt):
    half, first, count = fmt.sign_bit, (1 << 40) + 5, 5003
    for size in (1, 2, 3, 1000, half // 3, half - 1, half, half + 1, 2 * half - 1, 2 * half):
        low = half - size // 2 - size % 2
        drawn = np.zeros(count, fmt.dtype)
        uniform_draws(fmt, KeyRange(low, low + size - 1), "test").fill(drawn, first)
        keys = uniform_below(size, "test", np.arange(first, first + count, dtype=np.uint64))
        assert drawn.tolist() == fmt.from_keys(keys + np.uint64(low)).tolist(), size


@pytest.mark.parametrize("size", [3, 1000, (1 << 26) + 1, (1 << 32) - 1, (1 << 63) + 1])
def test_division_at_the_ends_of_a_share(size):
    share = (1 << 64) // size
    ends = [n * share + step for n in (1, 2, size // 2, size - 1, size) for step in (-1, 0, 1)]
    for word in (0, *(end for end in ends if end < 1 << 64), (1 << 64) - 1):
        given = [np.uint64(n) for n in (word, share, ((1 << 64) - 1) // share)]
        assert _divided(*given) == word // share


@pytest.mark.parametrize("size", [3, 1000, (1 << 26) + 1, (1 << 32) - 3, (1 << 32) - 1])
def test_a_quotient_in_doubles_is_right_unless_it_says_so(size):
    share, sure = (1 << 64) // size, 0
    steps = [sign * (share >> shift) for shift in range(15, 34) for sign in (1, -1)]
    for n in (1, 2, size // 3, size // 2, size - 1, size):
        for word in (min(n * share + step, (1 << 64) - 1) for step in steps):
            quotient, fraction = _divided_in_doubles(np.uint64(word), np.float64((1 << 64) / share))
            assert quotient == word // share or not fraction
            sure += bool(fraction)
    assert sure > 30


def test_a_doubtful_quotient_is_found_again_in_integers():
    """A few of so many draws lie just below the end of a share."""
    size, drawn = (1 << 26) + 1, np.zeros(1 << 21, np.uint32)
    uniform_draws(find_format("u32"), KeyRange(0, size - 1), "test").fill(drawn, 0)
    assert (drawn == uniform_below(size, "test", np.arange(len(drawn), dtype=np.uint64))).all()
