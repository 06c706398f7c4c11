"""Whole runs in f80 and f128, of each kind of target that takes them."""

import json
import platform
import subprocess

import numpy as np
import pytest

from ulpcheck.errors import UsageError
from ulpcheck.formats import F80, LONG_DOUBLE, parse_number
from ulpcheck.options import Limits

pytestmark = pytest.mark.skipif(
    platform.libc_ver()[0] != "glibc" or not LONG_DOUBLE.is_extended, reason="needs glibc's types"
)

SOURCE = """
#define _GNU_SOURCE
#include <math.h>
long double root(long double x) { return sqrtl(x); }
long double narrow_root(long double x) { return sqrt(x); }
_Float128 quad_root(_Float128 x) { return sqrtf128(x); }
void roots(const long double *x, long double *y, unsigned long n) {
    while (n--) y[n] = sqrtl(x[n]);
}
"""
SQRT = {"function": "sqrt", "samples": 100, "jobs": 1}


@pytest.fixture
def source(tmp_path):
    (path := tmp_path / "roots.c").write_text(SOURCE)
    return path


def is_right(result):
    return result.compared == result.count and not result.misrounded and result.unproved == 0


@pytest.mark.parametrize(
    ("symbol", "flags"),
    [
        ("root", {"format": "longdouble", "rounding": "up"}),
        ("quad_root", {"format": "f128"}),
        ("roots", {"format": "longdouble", "abi": "array"}),
    ],
)
def test_a_correctly_rounded_root(sweep, source, symbol, flags):
    assert is_right(sweep(f"{source}:{symbol}", **SQRT, **flags))


@pytest.mark.parametrize("target", ["libm:fmal", "libm:frexpf128", "libm:isnanl"])
def test_the_c_librarys_exact_functions(sweep, target):
    result = sweep(target, samples=100, jobs=1)
    assert result.signature.is_extended and result.compared > 100
    assert not (result.misrounded or any(result.mismatches.values()))


def test_a_routine_that_goes_through_a_double_fails(sweep, source):
    limits = Limits(max_ulp="1")
    result = sweep(f"{source}:narrow_root", format="longdouble", limits=limits, **SQRT)
    assert result.over_limit and result.mismatches["inf"] and result.max_steps > 1 << 64


def test_a_wrong_format_is_named(sweep, source):
    library = source.with_suffix(".so")
    subprocess.run(["cc", "-g", "-shared", "-fPIC", source, "-o", library, "-lm"], check=True)
    other = "f128" if LONG_DOUBLE == F80 else "f64"
    for file in (source, library):
        with pytest.raises(UsageError, match=f"use --format {LONG_DOUBLE}:{LONG_DOUBLE}"):
            sweep(f"{file}:root", format=other, **SQRT)


def test_numpy_and_its_capture_have_one_digest(sweep, tmp_path):
    x = np.ldexp(np.arange(1, 40, dtype=np.longdouble) / 7, np.arange(39) * 800 - 16000)
    np.save(inputs := tmp_path / "x.npy", x)
    np.save(results := tmp_path / "y.npy", np.sqrt(x))
    flags = {"function": "sqrt", "format": "longdouble", "inputs": str(inputs), "jobs": 1}
    called, captured = sweep("numpy:sqrt", **flags), sweep(results, **flags)
    assert is_right(called) and called.count == 39 and called.digest == captured.digest


def test_a_users_definition_gets_exact_arguments(sweep, tmp_path):
    (path := tmp_path / "root.py").write_text(
        "import math, mpmath, ulpcheck\n"
        "@ulpcheck.declare(special=lambda x: x if x in (0, math.inf) else None)\n"
        "def root(x):\n    return mpmath.sqrt(x)\n"
    )
    flags = {"function": f"{path}:root", "format": "f128", "range": ("0:inf",)}
    assert is_right(sweep("libm:sqrtf128", samples=10, jobs=1, **flags))


def test_an_exhaustive_range_crosses_a_binade(sweep):
    one = LONG_DOUBLE.key(parse_number("1", LONG_DOUBLE))
    ends = (f"{LONG_DOUBLE.from_key(one + step):#x}" for step in (-20, 19))
    result = sweep("libm:sqrtl", range=(":".join(ends),), exhaustive=True, jobs=1)
    assert result.count == 40 and is_right(result)


def test_a_search_climbs_to_a_root(sweep, tmp_path):
    (path := tmp_path / "log.c").write_text(
        "#include <math.h>\nlong double f(long double x) { return logl(3 * x) - logl(3); }"
    )
    flags = {"function": "log", "format": "longdouble", "range": ("0.5:2",), "jobs": 1}
    assert sweep(f"{path}:f", search=3000, **flags).max_ulp > 1e15


@pytest.mark.parametrize(
    ("target", "flags", "message"),
    [
        ("libm:sqrtl", {"check": ("monotonic",)}, "does not take f80 or f128"),
        ("numpy:sqrt", {"format": "f128" if LONG_DOUBLE == F80 else "f80"}, "cannot be called"),
        ("libm:cexpl", {}, "complex"),
        ("libm:nexttowardl", {}, "wider than f64"),
    ],
)
def test_what_is_refused(sweep, target, flags, message):
    with pytest.raises(UsageError, match=message):
        sweep(target, samples=10, jobs=1, **flags)


@pytest.mark.slow
def test_shards_merge_into_a_report(ulpcheck, tmp_path):
    run = ("run", "libm:atan2f128", "--samples", 100, "--jobs", 1, "--segments", 0, "--no-report")
    for shard in (1, 2):
        ulpcheck(*run, "--shard", f"{shard}/2", "--out", f"part{shard}")
    ulpcheck(*run, "--out", "whole")
    assert ulpcheck("merge", "part1", "part2", "--out", "merged").returncode == 0
    whole, merged = (
        json.loads((tmp_path / n / "result.json").read_text()) for n in ("whole", "merged")
    )
    for figure in ("digest", "worst", "segments", "histogram", "profile"):
        assert whole[figure] == merged[figure]
    assert len(whole["worst"][0]["args"][0]) == 34
    assert (tmp_path / "merged" / "report.html").exists()
