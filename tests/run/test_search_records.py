"""The records that docs/search.md publishes, judged again by ulpcheck and by MPFR."""

import ctypes
import platform
import re
from pathlib import Path

import gmpy2
import pytest

PAGE = (Path(__file__).parents[2] / "docs" / "search.md").read_text(encoding="utf-8")
TABLE = re.search(r"(?ms)^## Records$.*?^\|---.*?\n(.*?)\n\n", PAGE)[1]
ROWS = [[cell.strip(" `") for cell in line.split("|")[1:-1]] for line in TABLE.splitlines()]


def is_the_published_library():
    """glibc has other code for a processor without these instructions."""
    if platform.libc_ver() != ("glibc", "2.36") or platform.machine() != "x86_64":
        return False
    return {"fma", "avx2"} <= set(Path("/proc/cpuinfo").read_text().split())


def mpfr_error(name, args):
    routine = getattr(ctypes.CDLL("libm.so.6"), name)
    routine.restype, routine.argtypes = ctypes.c_double, [ctypes.c_double] * len(args)
    with gmpy2.context(precision=2000):
        exact = (pow if name == "pow" else getattr(gmpy2, name))(*map(gmpy2.mpfr, args))
        ulp = gmpy2.exp2(max(gmpy2.get_exp(exact) - 53, -1074))
        return float(abs(routine(*args) - exact) / ulp)


@pytest.mark.skipif(
    not is_the_published_library(), reason="the records are those of glibc 2.36 on x86-64 with FMA"
)
@pytest.mark.parametrize("row", ROWS, ids=lambda row: row[0])
def test_a_record_is_as_published(sweep, tmp_path, row):
    name, known, record, standing, where = row[:5]
    error = mpfr_error(name, [*map(float.fromhex, where.split(", "))])
    assert f"{error:.8g}" == record
    ahead = float(record) - float(known)
    assert standing == ("above" if ahead > 0 else "short" if ahead < 0 else "equal")
    (tmp_path / "record.txt").write_text(where)
    judged = sweep(f"libm:{name}", inputs=str(tmp_path / "record.txt"), jobs=1)
    assert (judged.count, judged.unproved) == (1, 0)
    assert judged.max_ulp == pytest.approx(error, rel=1e-12)
