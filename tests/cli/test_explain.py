import json
import re
from pathlib import Path

import gmpy2
import pytest

from ulpcheck.formats import F32, show_decimal
from ulpcheck.options import Flags
from ulpcheck.result import patterns
from ulpcheck.run.engine import Engine
from ulpcheck.run.execution import Execution


def test_the_figures_are_mpfrs(cli):
    found = json.loads(cli("explain expm1f 1e-8 --json").stdout)
    with gmpy2.context(precision=200):
        exact = gmpy2.expm1(float.fromhex("0x1.5798eep-27"))
        assert abs(gmpy2.mpfr(found["exact"][0]) / exact - 1) < 1e-24
        assert found["errors"] == [pytest.approx(float(-exact * 2**50), rel=1e-15)]
    assert (found["args"], found["got"]) == (["0x322bcc77"], ["0x00000000"])
    assert (found["want"], found["steps"]) == (["0x322bcc77"], 0x322BCC77)
    assert (found["target"], found["verdict"]) == ("ascend:expm1f", "misrounded")


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        (
            "atan2f -0 -1e0 --backend pure",
            [
                "ascend:atan2f against exact atan2 in f32, backend pure",
                "arg1 -0 -0x0p+0 0x80000000",
                "got 3.1415927 0x1.921fb6p+1 0x40490fdb",
                "Exact -3.141592653589793238462643",
                "above the exact value",
            ],
        ),
        ("--backend pure asinhf -2e19", ["got -inf", "Verdict inf mismatch"]),
        ("libm:modf -inf", ["got -0 ", "got2 -inf", "Verdict correctly rounded"]),
        ("libm:sqrtf 0x40000000 --rounding up", ["want 1.4142137", "correctly rounded"]),
        ("expf -100 --hardware ftz --ftz --backend pure", ["got 0 ", "accepted under --ftz"]),
        ("ascend_vec:div_u64 '(1, 0)' --backend pure", ["Verdict skipped"]),
        ("scalblnf 1 4294967296 --backend pure", ["arg2 4294967296 0x0000000100000000"]),
        ("ilogbf 1e-45 --backend pure", ["Error 22 units", "Verdict wrong"]),
    ],
)
def test_one_input_in_full(cli, line, shown):
    text = cli(f"explain {line}").stdout
    assert max(map(len, text.splitlines())) <= 80
    for part in shown:
        assert part in " ".join(text.split())


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("libm:powf 2", r"takes 2 arguments \(f32, f32\), not 1"),
        ("libm:sinf 0x1", "ambiguous"),
        ("libm:sinf 1 --rouding up", "--rounding"),
        ("out.bin 1 --function sin --format f32", "holds results"),
    ],
)
def test_bad_usage(cli, tmp_path, line, message):
    (tmp_path / "out.bin").write_bytes(bytes(4))
    assert re.search(message, cli(f"explain {line}", 2).stderr)


def test_the_routine_runs_in_a_worker(ulpcheck, tmp_path):
    (tmp_path / "f.c").write_text(
        "#include <stdio.h>\n#include <stdlib.h>\n"
        'float f(float x) { puts("noise"); fflush(stdout); if (x < 0) abort(); return x; }'
    )
    flags = ("--function", "sqrt", "--format", "f32", "--json")
    assert json.loads(ulpcheck("explain", "f.c:f", 1, *flags).stdout)["verdict"] == "correct"
    done = ulpcheck("explain", "f.c:f", -2, *flags)
    assert (done.returncode, done.stdout) == (3, "")
    assert "SIGABRT" in done.stderr


def test_the_manuals_table_of_defects():
    page = (Path(__file__).parents[2] / "docs/built-in-routines.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `(\S+) ([^`]*)` \| (.*?) \| (.*?) \|", page, re.MULTILINE)
    assert len(rows) == 25
    with Engine(Execution()) as engine:
        for target, numbers, *stated in rows:
            with engine.harness(Flags(target=target, backend="pure")) as harness:
                found = harness.explain(numbers.split())
            formats = found.signature.results
            shown = [map(show_decimal, patterns(side), formats) for side in (found.got, found.want)]
            assert list(map(", ".join, shown)) == stated, target


def test_absolute_and_relative_errors_and_the_condition_are_mpfrs(cli):
    found = json.loads(cli("explain libm:sinf 3 --json").stdout)
    got = F32.value(int(found["got"][0], 16))
    with gmpy2.context(precision=200):
        exact = gmpy2.sin(3)
        assert found["abs_errors"] == [pytest.approx(float(abs(got - exact)), rel=1e-12, abs=0)]
        assert found["rel_errors"] == [pytest.approx(float(abs(got / exact - 1)), rel=1e-12, abs=0)]
        assert found["condition"] == [pytest.approx(float(abs(3 / gmpy2.tan(3))))]
    assert found["correct_bits"] == [24]
