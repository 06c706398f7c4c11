"""Each built-in routine's docstring gives the bound in reports/accuracy.csv, and a true witness."""

import csv
import re
from pathlib import Path

import numpy as np
import pytest

from ulpcheck.formats import Signature, parse_number, show_ulp
from ulpcheck.functions import find_function
from ulpcheck.judge.exact import ExactJudge, round_outward
from ulpcheck.judge.verdict import Rules
from ulpcheck.language import array_map
from ulpcheck.routines import LIBRARIES, library


def read_table():
    text = (Path(__file__).parents[2] / "reports" / "accuracy.csv").read_text(encoding="utf-8-sig")
    return {row["target"]: row for row in csv.DictReader(text.splitlines()) if row["target"]}


TABLE = read_table()
ROUTINES = {
    f"{prefix}:{name}": routine for prefix in LIBRARIES for name, routine in library(prefix).items()
}


def claim(row):
    """What a docstring says for a row of the table."""
    bound = show_ulp(float(row["max_ulp"]))
    method, side = ("Sampled", "least") if row["lower_bound"] == "True" else ("Exhaustive", "most")
    error = "no error" if bound == "0" else f"max error at {side} {bound} ULP"
    return f"{method}: {error}{', mismatches aside' * (row['mismatches'] != '0')}."


def error_at(routine, patterns):
    lanes = routine.lanes or 1
    signature = Signature.named(routine.arg_formats, routine.result_formats)
    pairs = zip(patterns, signature.args, strict=True)
    args = [np.full(lanes, bits, fmt.dtype).view(fmt.native) for bits, fmt in pairs]
    results = [np.zeros(lanes, fmt.native) for fmt in signature.results]
    array_map(routine, "pure")(args, results)
    got = [int(result.view(f"u{result.itemsize}")[0]) for result in results]
    judge = ExactJudge(find_function(routine.function), signature, Rules())
    return abs(round_outward(judge.judge(patterns, got).headline.error))


@pytest.mark.parametrize("target", ROUTINES)
def test_docstring_gives_the_measured_bound_and_a_witness(target):
    routine, row = ROUTINES[target], TABLE[target]
    # A docstring that serves several routines names each, where their figures differ.
    stated = " ".join(routine.doc.split("\n\n")[-1].split()).rpartition(f"{routine.name}: ")[2]
    assert stated.startswith(claim(row))
    if "no error" not in claim(row):
        error, numbers = re.search(r"Witness: (\S+) at \((.*?)\)", stated).groups()
        formats = Signature.named(routine.arg_formats, routine.result_formats).args
        patterns = list(map(parse_number, numbers.split(", "), formats))
        assert show_ulp(error_at(routine, patterns)) == error
        bound = show_ulp(float(row["max_ulp"]))
        assert float(error) >= float(bound) if row["lower_bound"] == "True" else error == bound
