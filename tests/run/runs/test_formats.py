"""Whole runs in formats that lack IEEE 754's layout."""

import csv

import numpy as np
import pytest

import ulpcheck


def fixed_tanh(x):
    """From q3.4 to q0.7, with one wrong result."""
    right = np.clip(np.rint(np.tanh(x / 16) * 128), -128, 127)
    return (right + 3 * (x == -8)).astype(np.int8)


@pytest.mark.slow
def test_a_planted_fault_in_fixed_point_is_named_and_dumped(tmp_path):
    dump = tmp_path / "all.csv"
    result = ulpcheck.check(fixed_tanh, function="tanh", format="q3.4:q0.7", dump=dump, jobs=1)
    assert (result.count, result.misrounded, result.max_steps) == (256, 1, 3)
    assert list(result.worst[0].args) == ["0xf8"]
    with dump.open() as file:
        rows = [[int(cell, 16) for cell in row[:3]] for row in list(csv.reader(file))[1:]]
    assert [row[0] for row in rows] == list(range(256))
    assert [(x, got - want) for x, got, want in rows if got != want] == [(0xF8, 3)]
