"""`--dump`, held to MPFR."""

import csv
from pathlib import Path

import gmpy2
import numpy as np
import pytest

from ulpcheck.errors import UsageError
from ulpcheck.run import dump


def read(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def value(text):
    return float(np.uint32(int(text, 16)).view(np.float32))


def spelt(number):
    return f"0x{np.float32(number).view(np.uint32):08x}"


@pytest.mark.parametrize("samples, tolerance", [(100, 1e-12), (dump.MAX_EXACT_ROWS + 1, 2**-16)])
def test_rows_agree_with_mpfr(sweep, tmp_path, samples, tolerance):
    def routine(x):
        steps = (x.view(np.int32) % 7) - 3
        return (np.exp(x).view(np.int32) + steps).view(np.float32)

    path, flags = tmp_path / "rows.csv", {"function": "exp", "format": "f32", "range": ("1:2",)}
    result = sweep("sloppy", routine=routine, **flags, samples=samples, dump=path)
    rows = read(path)
    assert len(rows) == result.count
    assert sum(row["got"] != row["want"] for row in rows) == result.misrounded > samples // 2
    for row in rows:
        with gmpy2.ieee(32):
            assert row["want"] == spelt(gmpy2.exp(value(row["arg1"]))), row
        with gmpy2.context(precision=100):
            exact = gmpy2.exp(value(row["arg1"]))
            error = abs(value(row["got"]) - exact) / 2.0 ** (gmpy2.get_exp(exact) - 24)
        assert abs(float(row["ulp"]) - error) <= tolerance, row


def test_a_wanted_zero_has_its_own_sign(sweep, tmp_path):
    def below_zero(x):
        return np.full_like(x, -(2.0**-149))

    path, flags = tmp_path / "rows.csv", {"function": "exp", "format": "f32"}
    samples = dump.MAX_EXACT_ROWS + 1
    sweep("below", routine=below_zero, **flags, range=("-120:-110",), samples=samples, dump=path)
    assert {(row["got"], row["want"]) for row in read(path)} == {("0x80000001", "0x00000000")}


def test_listed_rows_keep_their_order_with_skipped_ones_and_mismatches(sweep, tmp_path):
    listed, path = tmp_path / "inputs.txt", tmp_path / "rows.csv"
    listed.write_text("2.5\nnan\n-7\n2.5\n")
    sweep("libm:lrintf", inputs=str(listed), dump=path)
    rows = read(path)
    assert [row["arg1"] for row in rows] == [spelt(x) for x in (2.5, np.nan, -7, 2.5)]
    assert [row["want"] for row in rows] == [f"0x{2:016x}", "", f"0x{2**64 - 7:x}", f"0x{2:016x}"]
    assert [row["ulp"] for row in rows] == ["0.0", "", "0.0", "0.0"]
    sweep("libm:fabsf", function="sqrt", inputs=str(listed), dump=path)
    assert read(path)[2] == {"arg1": spelt(-7), "got": spelt(7), "want": "0x7fc00000", "ulp": "inf"}


def test_further_results_have_their_own_columns(sweep, tmp_path):
    sweep("libm:sincosf", range=("0",), dump=tmp_path / "rows.csv")
    assert (tmp_path / "rows.csv").read_text() == (
        "arg1,got,want,ulp,got2,want2,ulp2\n"
        "0x00000000,0x00000000,0x00000000,0.0,0x3f800000,0x3f800000,0.0\n"
    )


def test_a_search_dumps_what_it_tried(sweep, listener, tmp_path):
    path = tmp_path / "rows.csv"
    result = sweep("libm:expf", range=("1:2",), search=400, dump=path, progress=listener)
    assert len(read(path)) == result.count
    assert max(float(row["ulp"]) for row in read(path)) == result.max_ulp
    assert not listener.warnings


def test_rows_that_were_not_measured_break_the_run(sweep, tmp_path):
    seen = set()

    def wrong_the_second_time(x):
        is_again = x.tobytes() in seen
        seen.add(x.tobytes())
        return abs(x) + is_again

    given = {"function": "fabs", "format": "f16", "range": ("1:1.01",), "dump": tmp_path / "d.csv"}
    result = sweep("f", routine=wrong_the_second_time, **given)
    assert not result.complete and "other results" in result.failure.message


def test_refusals_come_before_any_work(sweep, listener, tmp_path):
    listed = tmp_path / "inputs.csv"
    listed.write_text("1\n")
    with pytest.raises(UsageError, match="4,294,967,296 rows"):
        sweep("libm:expf", exhaustive=True, dump=tmp_path / "rows.csv", progress=listener)
    with pytest.raises(UsageError, match="would overwrite"):
        sweep("libm:expf", inputs=str(listed), dump=listed, progress=listener)
    with pytest.raises(UsageError, match="cannot write"):
        sweep("libm:expf", dump=listed / "rows.csv", progress=listener)
    with pytest.raises(UsageError, match="--dump - is not a regular file"):
        sweep("libm:expf", dump=Path("-"), progress=listener)
    assert listener.swept == 0
    assert [*tmp_path.iterdir()] == [listed]
