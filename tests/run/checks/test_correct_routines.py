"""Correctly rounded routines, tabulated from MPFR with IEEE 754's flags, pass every check."""

import math
from functools import cache

import gmpy2
import pytest

from ulpcheck.errors import UsageError
from ulpcheck.formats import FORMATS, ROUNDINGS
from ulpcheck.options import CHECKS

MODES = {
    "nearest": gmpy2.RoundToNearest,
    "up": gmpy2.RoundUp,
    "down": gmpy2.RoundDown,
    "zero": gmpy2.RoundToZero,
}
MPFR_NAMES = {"tgamma": "gamma"}
FLAGS = ("invalid", "divide_by_zero", "overflow", "underflow")
SOURCE = """
#include <fenv.h>
#include <stdint.h>
typedef uint{width}_t word;
static const word results[] = {{{results}}};
static const char flags[] = {{{flags}}};
word silent(word x) {{ return results[x]; }}
word noisy(word x) {{ feraiseexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW); return results[x]; }}
word right(word x) {{
    static const int known[] = {{0, FE_INVALID, FE_DIVBYZERO, FE_OVERFLOW, FE_UNDERFLOW}};
    if (flags[x]) feraiseexcept(known[flags[x]]);
    return results[x];
}}
"""


@cache
def patterns_by_value(fmt):
    return {fmt.value(bits).hex(): bits for bits in range(fmt.mask + 1)}


def tabulate(name, fmt, rounding):
    """Each input's result and flag. Tininess is detected before rounding, as on Arm."""
    context = gmpy2.context(
        precision=fmt.precision,
        emin=fmt.emin - fmt.precision + 2,
        emax=fmt.emax + 1,
        subnormalize=True,
        round=MODES[rounding],
    )
    truncating = gmpy2.context(precision=fmt.precision, round=gmpy2.RoundToZero)
    evaluate, truncated = (getattr(c, MPFR_NAMES.get(name, name)) for c in (context, truncating))
    largest = fmt.value(fmt.max_bits)
    for bits in range(fmt.mask + 1):
        x = gmpy2.mpfr(fmt.value(bits))
        context.clear_flags()
        y, flag = float(evaluate(x)), None
        if math.isnan(y):
            flag = None if fmt.is_nan(bits) else "invalid"
        elif context.divzero:
            flag = "divide_by_zero"
        elif context.overflow or largest < abs(y) < math.inf:  # E4M3's top binade ends early.
            flag = "overflow"
            inward = rounding in ("zero", "down" if y > 0 else "up")
            y = math.copysign(largest if inward else math.inf, y)
        elif context.inexact and abs(truncated(x)) < 2.0**fmt.emin:
            flag = "underflow"
        yield patterns_by_value(fmt).get(y.hex(), fmt.nan_bits), flag


def write_table(folder, name, fmt, rounding):
    results, flags = zip(*tabulate(name, fmt, rounding), strict=True)
    numbers = (str((None, *FLAGS).index(flag)) for flag in flags)
    text = SOURCE.format(
        width=fmt.width, results=",".join(map(str, results)), flags=",".join(numbers)
    )
    (folder / "table.c").write_text(text)
    return results, flags


def assert_passes_everything(check, folder, name, fmt, rounding, screened):
    results, flags = write_table(folder, name, fmt, rounding)
    given = {"function": name, "format": fmt.name, "abi": "bits", "rounding": rounding}
    given |= {"exhaustive": True, "screened": screened}
    applied = set()
    for kind in CHECKS:
        try:
            found = check(kind, "table.c:right", **given)
        except UsageError as error:
            assert "does not apply" in str(error)
        else:
            assert (found.faults, found.examples) == (0, [])
            assert found.checked > fmt.mask // 16
            applied.add(kind)
    assert applied >= {"flags", "monotonic", "lanes"}

    # The same table shows that the flags check demands and forbids no less than it should.
    due = [
        flag
        for result, flag in zip(results, flags, strict=True)
        if flag and (flag != "underflow" or fmt.magnitude(result) < fmt.min_normal_bits)
    ]
    missing = {f"missing_{flag}": due.count(flag) for flag in FLAGS if flag in due}
    assert check("flags", "table.c:silent", **given).kinds == missing
    spurious = check("flags", "table.c:noisy", **given).kinds
    assert spurious["spurious_divide_by_zero"] == len(flags) - flags.count("divide_by_zero")
    signalling = 2 * ((fmt.min_normal_bits >> 1) - 1) * fmt.has_infinity
    assert spurious["spurious_invalid"] == len(flags) - flags.count("invalid") - signalling


@pytest.mark.slow
@pytest.mark.parametrize("rounding", ROUNDINGS)
@pytest.mark.parametrize("name, fmt", [("sinh", "e4m3"), ("sin", "e5m2"), ("tgamma", "e5m2")])
def test_eight_bit_formats(check, tmp_path, name, fmt, rounding):
    assert_passes_everything(check, tmp_path, name, FORMATS[fmt], rounding, screened=False)


def test_bfloat16_through_the_screen(check, tmp_path):
    assert_passes_everything(check, tmp_path, "exp", FORMATS["bf16"], "nearest", screened=True)


@pytest.mark.parametrize("suffix, rounding", [("f", "nearest"), ("f", "up"), ("", "down")])
@pytest.mark.parametrize(
    "name, checks",
    [("sqrt", "flags range monotonic lanes"), ("fma", "flags"), ("trunc", "symmetry")],
)
def test_ieee_operations_in_wide_formats(check, name, checks, suffix, rounding):
    for kind in checks.split():
        found = check(kind, f"libm:{name}{suffix}", samples=400, rounding=rounding)
        assert found.checked > 500
        assert found.examples == []
