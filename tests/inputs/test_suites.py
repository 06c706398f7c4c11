"""The test files of other math libraries, and tables that end in expected results."""

import math

import pytest

from ulpcheck.errors import UsageError
from ulpcheck.functions import find_function, resolve_signature
from ulpcheck.inputs import choose

ARM = """; Cases of several functions
;
func=expf op1=3fc00000 result=408f69ff.324 errno=0
func=exp op1=40040000.00000000 result=40285d6f.d931e0bb.0b3 errno=0
func=exp2f op1=40400000 result=41000000 errno=0
func=erf op1=3fe00000.00000000 result=3fe0a7ef.5c18edd2 error=0
func=sincosf_cosf op1=be800000 result=3f780aa5 errno=0
func=powf op1=40000000 op2=ff800000 result=00000000 errno=0 status=u
"""
LIBC_TEST = """// Rows of two formats
T(RN,  -0x1.8p+1,  0x1.97db0cp-5,  -0x1.9d6d5ep-2, INEXACT) // minus three
T(RU,  inf,  inf,  0x0p+0, 0)
T(RZ,  0x1.0000000001p+0,  0x1.5bf0a8b146d28p+1,  0x0p+0, INEXACT|UNDERFLOW)
"""
CPYTHON = """-- Real and complex rows
--
gam0001 gamma 4.0 -> 6.0
gam0002 gamma -0.0 -> -inf divide-by-zero
sqrt0001 sqrt 2.25 -0.0 -> 1.5 -0.0
sqrt0002 sqrt -4.0 0.0 -> 0.0 2.0
sqrt0003 sqrt 3.0 4.0 -> 2.0 1.0
"""
GLIBC = """# Inputs alone
cos 0x10
cos -pi/2 xfail-rounding:ibm128-libgcc
cos 1e100
cos -min_subnorm
ccos 1 2
jn -2 0.75 missing-errno
"""


def read(folder, name, content, function, fmt):
    (folder / name).write_text(content)
    mathematics = find_function(function)
    signature = resolve_signature(mathematics, fmt)
    inputs = choose(mathematics, signature, file=folder / name)
    columns = zip(signature.args, inputs.block(0, inputs.count), strict=True)
    return [
        x
        for row in zip(*(f.decode(bits).tolist() for f, bits in columns), strict=True)
        for x in row
    ]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("content", "function", "fmt", "values"),
    [
        (ARM, "exp", "f32", [1.5]),
        (ARM, "exp", "f64", [2.5]),
        (ARM, "erf", "f64", [0.5]),
        (ARM, "sincos", "f32", [-0.25]),
        (ARM, "pow", "f32", [2, -math.inf]),
        (LIBC_TEST, "exp", "f32", [-3, math.inf]),
        (LIBC_TEST, "exp", "f64", [-3, math.inf, 1 + 2**-40]),
        ("T(RN, 0x1p-1, 3, 0x1.5p-9, 0x0p+0, INEXACT)", "jn", "f32", [3, 0.5]),
        (CPYTHON, "tgamma", "f64", [4, -0.0]),
        (CPYTHON, "sqrt", "f32", [2.25]),
        (GLIBC, "cos", "f64", [16, -math.pi / 2, 1e100, -5e-324]),
        (GLIBC, "cos", "f32", [16, -float.fromhex("0x1.921fb6p0"), -(2**-149)]),
        (GLIBC, "jn", "f32", [-2, 0.75]),
        ("0 1\n1 2.71828 0.3\n2 7.389", "exp", "f32", [0, 1, 2]),
        ("2,3,8\n4,0.5,2", "pow", "f64", [2, 3, 4, 0.5]),
        ("0x40800000;0x40000000", "sqrt", "f32", [4]),
    ],
)
def test_the_rows_of_the_function_and_format_are_taken(
    tmp_path, content, function, fmt, values, newline
):
    found = read(tmp_path, "cases.txt", content.replace("\n", newline), function, fmt)
    assert found == values


@pytest.mark.parametrize(
    ("name", "content", "function", "fmt", "message"),
    [
        ("a.tst", ARM, "log", "f32", "Arm's test cases, and has no row for log in f32"),
        ("a.tst", ARM, "exp", "bf16", "no row for exp in bf16"),
        ("a.tst", ARM + "func=expf op1=3f80 result=0\n", "exp", "f32", "line 9"),
        ("a.tst", ARM + "1.5\n", "exp", "f32", "line 9: it is no row of Arm's"),
        ("expf.h", LIBC_TEST, "log", "f32", "named for expf"),
        ("in", GLIBC + "cos tau\n", "cos", "f32", "line 8: 'tau' is not a number"),
        ("in", GLIBC + "jn 1\n", "jn", "f32", "line 8: it has 1 argument"),
        ("in.csv", "1,5\n2,25\n", "exp", "f32", "decimal comma"),
        ("in.txt", "2 3\n4 0.5\n", "exp", "f32", "has 2 values, not 1"),
    ],
)
def test_what_does_not_fit_is_refused(tmp_path, name, content, function, fmt, message):
    with pytest.raises(UsageError, match=message):
        read(tmp_path, name, content, function, fmt)
