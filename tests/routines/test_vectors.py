"""Every backend returns the original routines' bits on every row of reference/vectors."""

import csv
from pathlib import Path

import numpy as np
import pytest

from ulpcheck.language import BACKENDS, array_map
from ulpcheck.routines import library

VECTORS = Path(__file__).parents[2] / "reference" / "vectors"
FILES = sorted(VECTORS.glob("*/*.csv"))


def read_column(format_name, cells):
    kind = np.dtype(f"{format_name[0]}{int(format_name[1:]) // 8}")
    # All ones is a NaN in every float format.
    patterns = [2 ** (8 * kind.itemsize) - 1 if cell == "nan" else int(cell, 16) for cell in cells]
    return np.array(patterns, f"u{kind.itemsize}").view(kind)


def read_vectors(path):
    """The formats and columns of the arguments, and those of the results."""
    header, *rows = csv.reader(path.read_text(encoding="utf-8").splitlines())
    formats = tuple(cell.partition(":")[2] for cell in header)
    columns = list(map(read_column, formats, zip(*rows, strict=True)))
    first_result = [cell.startswith("out") for cell in header].index(True)
    return (
        (formats[:first_result], columns[:first_result]),
        (formats[first_result:], columns[first_result:]),
    )


def patterns(column):
    return column.view(f"u{column.itemsize}")


def show(columns, row):
    return ", ".join(hex(patterns(column)[row]) for column in columns)


@pytest.mark.parametrize(
    "backend",
    [pytest.param(name, marks=[pytest.mark.slow] * (name != "pure")) for name in BACKENDS],
)
@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}:{path.stem}")
def test_routine_matches_its_vectors(path, backend):
    routine = library(path.parent.name)[path.stem]
    (arg_formats, args), (result_formats, wanted) = read_vectors(path)
    assert (routine.arg_formats, routine.result_formats) == (arg_formats, result_formats)

    # Every entry starts out wrong, so a row that the backend skips cannot pass.
    results = [(~patterns(column)).view(column.dtype) for column in wanted]
    array_map(routine, backend)(args, results)

    wrong = np.zeros(len(args[0]), bool)
    for got, want in zip(results, wanted, strict=True):
        wrong |= (patterns(got) != patterns(want)) & ~(np.isnan(got) & np.isnan(want))
    assert [
        f"({show(args, row)}) gave {show(results, row)}, not {show(wanted, row)}"
        for row in np.flatnonzero(wrong)
    ] == []


def test_every_ascend_routine_has_vectors():
    names = {path.stem for path in FILES if path.parent.name == "ascend"}
    assert names == set(library("ascend"))
    assert len(names) == 96
