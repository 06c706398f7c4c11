"""A user's own definition, from the file to the exact judge's verdict."""

import math
import os
import py_compile
import re
import runpy
from pathlib import Path

import gmpy2
import mpmath
import numpy as np
import pytest

from ulpcheck.api.objects import definition_file
from ulpcheck.errors import UsageError
from ulpcheck.functions import resolve_signature
from ulpcheck.functions.user import loading
from ulpcheck.functions.user.loading import load_function
from ulpcheck.judge.exact import ExactJudge
from ulpcheck.judge.verdict import COMPARED, MISROUNDED, SKIPPED, UNDECIDED, ZERO_SIGN, Rules

HEADER = """import math
from fractions import Fraction
from mpmath import *
from ulpcheck.functions.user import declare
"""
INF, NAN = math.inf, math.nan


@pytest.fixture
def load(tmp_path):
    def loaded(text, name="f"):
        (tmp_path / "defs.py").write_text(HEADER + text)
        return load_function(tmp_path / "defs.py", name)

    return loaded


def verdict(function, args, results, rounding="nearest", fmt="f32"):
    signature = resolve_signature(function, fmt)
    patterns = [
        [int(f.encode(np.array([x]))[0]) for f, x in zip(formats, np.atleast_1d(xs), strict=True)]
        for formats, xs in ((signature.args, args), (signature.results, results))
    ]
    judgement = ExactJudge(function, signature, Rules(rounding)).judge(*patterns)
    assert judgement.mpmath_agrees(), "mpmath disagrees"
    assert bool(judgement.cause) == (judgement.headline.code == UNDECIDED)
    return judgement.headline.code


@pytest.mark.slow
@pytest.mark.parametrize(
    ("formula", "x", "right"),
    [
        ("(exp(x) - 1 - x) / x**2", 1e-45, 0.5),
        ("(exp(x) - 1 - x) / x**2", -1e-30, 0.5),
        ("(cos(x) - 1 + x**2 / 2) / x**4", 1e-40, 1 / 24),
        ("(sin(x) - x) / x**3", 1e-38, -1 / 6),
        ("x * (sqrt(x * x + 1) - x)", 3e38, 0.5),
        ("log(1 - tanh(x))", 100.0, math.log(2) - 200),
        ("exp(-exp(x))", 1000.0, 0.0),
        ("x * tanh(log(1 + exp(x)))", 3e38, 3e38),
        ("sqrt(x)", -1.0, NAN),
        ("sqrt(x)", -0.0, -0.0),
        ("log(x)", -0.0, -INF),
        ("log(x)", 1.0, 0.0),
        ("log(x) if x > 0 else nan", -1.0, NAN),
        ("1 / (1 + exp(-x))", INF, 1.0),
        ("exp(x)", INF, INF),
        ("exp(x)", NAN, NAN),
        ("pi", 1.0, math.pi),
        ("diff(tanh, x)", -2.5, math.cosh(2.5) ** -2),
        ("frexp(x)[0] + frexp(x / 3)[1]", 12.0, 3.75),
        ("sqrt(x)", -INF, NAN),
        ("log(1 - tanh(x))", 1e30, -2e30),
        ("exp(-exp(x))", 1e10, 0.0),
        ("2 ** exp(x)", 1e12, INF),
        ("atan2(x, -1)", -0.0, -math.pi),
        ("sqrt(mpc(-4, x)).imag", -0.0, -2.0),
        ("sqrt(mpc(-4, x)).imag", 0.0, 2.0),
        ("exp(x * x) * (1 - erf(x))", 100.0, 0.005641613782989433),
        ("1 - tanh(x) ** 2", 1e4, 0.0),
        ("floor(x * 0.1)", 30.0, 3.0),
        ("mag(x * (1 - exp(-1000)))", 2.0, 1.0),
        ("im(exp(0.1j * x)) + re(complex(x, 0.1))", 1.5, math.sin(0.15) + 1.5),
        ("x if type(x) is mpf else 0", 1.5, 1.5),
        ("abs(agm(x, 1))", -2.0, float(abs(mpmath.agm(-2, 1)))),
    ],
)
def test_plain_definition_gives_the_right_value(load, formula, x, right):
    function = load(f"f = lambda x: {formula}")
    assert verdict(function, x, right) == COMPARED
    assert verdict(function, x, 7.0) not in (COMPARED, SKIPPED, UNDECIDED)


@pytest.mark.parametrize(
    "formula, term",
    [
        ("1 + erf(x)", lambda x: gmpy2.erfc(-x)),
        ("log(1 + exp(-x * x))", lambda x: gmpy2.log1p(gmpy2.exp(-x * x))),
    ],
)
def test_a_term_that_cancels_whole_is_not_lost(load, formula, term):
    function = load(f"f = lambda x: {formula} + x * exp(-x * x)")
    for x in (-5, -16, -20, -26):
        with gmpy2.context(precision=200):
            right = float(term(gmpy2.mpfr(x)) + x * gmpy2.exp(-x * x))
        assert verdict(function, x, right, fmt="f64") == COMPARED


def test_cancellation_in_f64(load):
    function = load("f = lambda x: (exp(x) - 1 - x) / x**2")
    for x in (5e-324, -1e-200, 1e-17, 1e-5, 3.0):
        with gmpy2.context(precision=4000):
            right = float((gmpy2.expm1(x) - x) / gmpy2.square(x))
        assert verdict(function, x, right, fmt="f64") == COMPARED


ZEROS, POLE = (0.0, -0.0), (INF, -INF, NAN)


@pytest.mark.parametrize(
    ("formula", "args", "right"),
    [
        ("sin(x) / x", -0.0, [1.0]),
        ("sin(x) / x", INF, ZEROS),
        ("(exp(x) - 1 - x) / x**2", 0.0, [0.5]),
        ("(exp(x) - 1 - x) / x**2", INF, [INF]),
        ("(sin(x) - x + x**3 / 6) / x**5", 0.0, [1 / 120]),
        ("(exp(x) - e) / (x - 1)", 1.0, [math.e]),
        ("sin(pi * x) / (x - 3)", 3.0, [-math.pi]),
        ("acos(x) / sqrt(1 - x * x)", 1.0, [1.0]),
        ("besselj(1, x) / x", 0.0, [0.5]),
        ("besseli(1, x) / besseli(0, x)", -INF, [-1.0]),
        ("x * log(x)", -0.0, ZEROS),
        ("x / (1 + exp(-x))", -INF, ZEROS),
        ("x * ncdf(x)", -INF, ZEROS),
        ("(1 + 1 / x) ** x", INF, [math.e]),
        ("min(1, x / (2 * x))", INF, [0.5]),
        ("1 / (2 + sin(x)) / x", INF, ZEROS),
        ("math.copysign(1, x) * x / tanh(x)", -0.0, [-1.0]),
        ("1 / x", 0.0, [INF]),
        ("1 / x", -0.0, [-INF]),
        ("1 / sqrt(x)", -0.0, [INF, -INF]),
        ("1 / (x - 2) ** 2", 2.0, [INF]),
        ("1 / (x - 2)", 2.0, POLE),
        ("gamma(x)", -3.0, POLE),
        ("tan(pi * x)", 0.5, POLE),
        ("(x - 2) / abs(x - 2)", 2.0, [NAN]),
        ("sin(x)", INF, [NAN]),
        ("x % 1", INF, [NAN]),
        ("1 + sin(x) / 10**9", INF, [NAN]),
        ("max(sin(x), 0)", INF, [NAN]),
        ("sqrt(sin(x))", INF, [NAN]),
        ("tan(x) - x", INF, [NAN]),
        ("gamma(x)", -INF, [NAN]),
        ("max(mpf(0), (x - 2) / abs(x - 2))", 2.0, [NAN]),
        ("beta(x, 2)", -0.0, [-INF]),
        ("asin(x) / x", INF, [NAN]),
        ("(exp(x) - exp(y)) / (x - y)", (1.0, 1.0), [math.e]),
        ("x / y", (1.0, -0.0), [-INF]),
        ("x / y", (0.0, 0.0), [NAN]),
        ("x + y", (INF, -INF), [NAN]),
        ("x * log(y)", (0.0, 0.0), [NAN]),
        ("x * y / (x + y)", (INF, 3.0), [3.0]),
        ("x * y / (x + y)", (0.0, 0.0), ZEROS),
        ("x * y / (x + y)", (0.0, -0.0), [NAN]),
        ("x * x * y / (x**4 + y * y)", (0.0, 0.0), [NAN]),
        ("gamma(x) / gamma(y)", (-1.0, -2.0), [NAN]),
        ("1 / ((x - 1) * (y - 1))", (1.0, 1.0), POLE),
        ("x ** y", (-0.0, -INF), [INF]),
    ],
)
def test_where_the_text_has_no_value_its_limit_is_right(load, formula, args, right):
    function = load(f"f = lambda {'x, y' if isinstance(args, tuple) else 'x'}: {formula}")
    tried = {repr(got): got for got in (*right, *ZEROS, *POLE, 7.0)}
    codes = {name: verdict(function, args, got) for name, got in tried.items()}
    assert {name for name in codes if codes[name] == COMPARED} == set(map(repr, right))
    assert not {SKIPPED, UNDECIDED} & set(codes.values())


def test_a_complex_definition_has_its_limits(load):
    assert verdict(load("def f(z: complex): return sin(z) / z"), (0.0, 0.0), (1.0, 0.0)) == COMPARED
    assert verdict(load("def f(z: complex): return 1 / z"), (0.0, 0.0), (INF, NAN)) == COMPARED


@pytest.mark.parametrize(
    ("formula", "x"),
    [
        ("int(x)", INF),
        ("quad(exp, [0, x]) / x", 0.0),
        ("1 / floor(x)", 0.5),
        ("1 / floor(x)", -0.0),
        ("x * (j0(x) ** 2 + bessely(0, x) ** 2)", INF),
        # Each of these has a limit, so NaN is wrong.
        ("max(j0(x), 0)", INF),
        ("x * sqrt(abs(sin(1 / x)))", 0.0),
        ("sin(x + 1 / x) - sin(x)", INF),
        ("x + atan(tan(x))", INF),
        ("gamma(x) * sinpi(x)", -INF),
        # mpmath gives 1, 0 and a complex number for these.
        ("legendre(3, x)", INF),
        ("airyai(x, derivative=1)", -INF),
        ("gammainc(2, x)", -INF),
    ],
)
def test_a_limit_that_is_not_known_is_undecided_until_it_is_declared(load, formula, x):
    assert verdict(load(f"f = lambda x: {formula}"), x, NAN) == UNDECIDED
    declared = load(f"@declare(special={{float('{x}'): 1}})\ndef f(x): return {formula}")
    assert verdict(declared, x, 1.0) == COMPARED


def test_only_a_raise_skips_an_input(load):
    function = load("def f(x):\n if x < 0: raise ValueError\n return x / expm1(x)")
    assert verdict(function, -1.0, 7.0) == SKIPPED
    assert verdict(function, -0.0, 1.0) == COMPARED


@pytest.mark.parametrize("formula", ["sin(x + exp(-9000)) - sin(x)", "sin(x)**2 + cos(x)**2 - 1"])
def test_a_value_of_unknown_sign_is_no_zero(load, formula):
    function = load(f"f = lambda x: {formula}")
    for got, rounding in ((0.0, "nearest"), (-0.0, "nearest"), (0.0, "up"), (1.0, "down")):
        assert verdict(function, 1.0, got, rounding) == UNDECIDED
    assert verdict(function, 1.0, 1.0) == COMPARED | MISROUNDED


@pytest.mark.parametrize(
    ("text", "args"),
    [
        ("f = lambda x: x - x", 0.1),
        ("f = lambda x: sin(pi * x)", 3e38),
        ("TURN = 2 * pi\nf = lambda x: cos(TURN * x)", 0.25),
        ("f = lambda x, y: exp(x) - exp(y)", (0.3, 0.3)),
        ("f = lambda x: atan2(x, -1) - atan2(-x, -1) - 2 * pi", 0.0),
        ("f = lambda x: quad(exp, [1, x])", 1.0),
        ("f = lambda x: struveh(0, x)", 0.0),
    ],
)
def test_an_exact_zero_is_known_as_such(load, text, args):
    function = load(text)
    assert {verdict(function, args, got, way) for got in ZEROS for way in ("up", "down")} == {
        COMPARED
    }


@pytest.mark.parametrize("formula", ["sin(exp(x))", "gamma(exp(x))", "int(exp(x))"])
def test_input_that_cannot_be_worked_out_is_undecided(load, formula):
    assert verdict(load(f"f = lambda x: {formula}"), 1e12, 1.0) == UNDECIDED


def test_exact_values_settle_ties_and_directed_rounding(load):
    tie = 1 + 2.0**-12
    assert verdict(load("f = lambda x: x * x"), tie, tie * tie) == COMPARED
    assert verdict(load("f = lambda x: Fraction(float(x)) ** 2"), tie, tie * tie) == COMPARED
    relu = load("f = lambda x: x if x > 0 else 0")
    assert verdict(relu, 0.1, 0.1, "up") == COMPARED
    assert verdict(relu, -1.0, -0.0) == ZERO_SIGN


def test_declarations(load):
    function = load(
        "@declare(special={0: 0, 1: math.inf}, breaks=[1], symmetry='odd', rising=[(-1, 1)])\n"
        "def f(x): return log((1 + x) / (1 - x))"
    )
    assert verdict(function, -1.0, -INF) == verdict(function, -0.0, -0.0) == COMPARED
    assert verdict(function, -0.0, 0.0) == ZERO_SIGN
    assert verdict(function, -0.5, -math.log(3)) == verdict(function, -2.0, NAN) == COMPARED
    assert function.results[0].breaks == (-1, 0, 1)
    assert (function.symmetry, function.rising) == ("odd", ((-1, 1),))


def test_special_may_be_a_function(load):
    function = load(
        "@declare(special=lambda x, y: 1.0 if y == 0 else None)\ndef f(x, y): return x**y"
    )
    assert verdict(function, (NAN, 0.0), 1.0) == verdict(function, (NAN, 1.0), NAN) == COMPARED
    assert verdict(function, (3.0, 0.0), 1.0, "down") == COMPARED


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        ("f = sin", "f:f"),
        ("def f(x, y, alpha=2): return x + y", "f,f:f"),
        ("def f(n: int, x): return x**n", "i32,f:f"),
        ("def f(x): return sin(x), cos(x)", "f:f,f"),
        ("def f(x) -> tuple[mpf, mpf]: return x, 1 / floor(x / 1e9 + 0.5)", "f:f,f"),
    ],
)
def test_shape_is_read_from_the_definition(load, text, shape):
    assert load(text).shape == shape


def test_each_result_is_judged(load):
    function = load("def f(x): return sin(x), cos(x)")
    assert verdict(function, 1.0, (math.sin(1), math.cos(1))) == COMPARED
    assert verdict(function, 1.0, (math.sin(1), 0.54)) == COMPARED | MISROUNDED


def test_file_keeps_precise_constants_and_leaves_no_trace(load, capsys):
    function = load(
        "ROOT = sqrt(2)\nmp.dps = 5\nprint('hi')\ndef f(x): print(x); return x * ROOT - 1.5"
    )
    x = 1.5 / 2**0.5
    with gmpy2.context(precision=300):
        right = float(x * gmpy2.sqrt(2) - 1.5)
    assert verdict(function, x, right, fmt="f64") == COMPARED
    assert (mpmath.mp.prec, capsys.readouterr().out) == (53, "")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("def f(x): return math.sin(x)", r"f\(0.75\) returned the Python float .* not math.sin"),
        ("def f(x): return x * math.pi", r"3.14159.*line 5: def f.*math.pi"),
        ("def f(x): return x * math.sin(x)", r"the double 0.68.*line 5"),
        ("C = sqrt(2 / math.pi)\ndef f(x): return C * x", "the double 0.63.*line 5"),
        ("@declare(special={1: math.e})\ndef f(x): return exp(x)", "the double 2.718"),
        ("def f(x) return x", "SyntaxError.*line 5"),
        ("import not_a_module", "No module named 'not_a_module'.*line 5"),
        ("raise SystemExit(1)", "does not load"),
        ("def ff(x): return x", "unknown definition 'f'. Did you mean ff"),
        ("f = 3", "no function of that name"),
        ("def f(x): return sine(x)", "NameError.*line 5"),
        ("def f(x): sin(x)", "returned None"),
        ("def f(*xs): return xs[0]", "names no arguments"),
        ("def f(x): return (x, x) if x > 0 else (x, x, x)", "gave 3 results, not 2"),
        ("def f(x): return (x, x) if x > 0 else x", "gave 1 results, not 2"),
        ("def f(x): mp.dps = 30; return sin(x)", "sets mpmath's precision"),
        ("@declare(symmetry='both')\ndef f(x): return x", "'odd' or 'even'"),
        ("@declare(special={0: 1})\ndef f(x, y): return x", "needs 2 value"),
    ],
)
def test_mistake_is_named(load, text, message):
    with pytest.raises(UsageError, match=message):
        load(text)


@pytest.mark.parametrize(
    "text",
    [
        "def f(x): return x ** (1 / 3)",
        "THIRD = 1.0 / 3\ndef f(x): return power(x, THIRD)",
        "def f(x, k=0.1): return x ** (k / 0.3)",
        "def f(x):\n    p = 1\n    p /= 3\n    return exp(max(p, 0.2) * log(x))",
        "def f(x): return x ** polyval([0.2, -1 / 15], 2)",
        "def f(x): return x ** (2 ** 0.5 / 18 ** 0.5)",
        "def f(x): return x ** 0.33333333333333333333333333333333",
    ],
)
@pytest.mark.parametrize("as_callable", [False, True])
def test_decimals_and_ratios_mean_what_was_typed(load, tmp_path, text, as_callable):
    function = load(text)
    if as_callable:
        path, _, name = definition_file(runpy.run_path(tmp_path / "defs.py")["f"]).rpartition(":")
        function = load_function(Path(path), name)
    right = float(gmpy2.cbrt(gmpy2.mpfr(1e300)))
    assert verdict(function, 1e300, right, fmt="f64") == COMPARED


def test_a_constant_of_53_bits_is_refused_by_name():
    ln10 = mpmath.log(10)
    path, _, name = definition_file(lambda x: mpmath.exp(x * ln10)).rpartition(":")
    with pytest.raises(UsageError, match="uses ln10, an mpf of 5"):
        verdict(load_function(Path(path), name), 3.0, 1000.0)


def test_a_call_that_balls_lack_is_not_called_proved(load):
    function = load("def f(x): return (quad(exp, [0, x]) - x) / x**2")
    signature = resolve_signature(function, "f32")
    x, half = signature.args[0].encode(np.array([1e-12, 0.5])).tolist()
    judgement = ExactJudge(function, signature, Rules()).judge([x], [half])
    assert judgement.headline.code == COMPARED and not judgement.proved


@pytest.mark.parametrize(
    ("args", "right"),
    [((0.5, 0.5, 0.5), 0.5), ((1e-30, 1.0, 0.0), 0.0), ((100.0, 1e-30, 1.0), 1.0)],
)
def test_incomplete_beta_where_mpmath_gives_up(load, args, right):
    function = load("def f(a, b, x): return betainc(a, b, 0, x, regularized=True)")
    assert verdict(function, args, right, "down") == COMPARED


def test_mpmath_must_bear_the_balls_out(load):
    function = load("def f(x): return exp(x) if hasattr(x, '_mpf_') else exp(x) + 1e-15")
    with pytest.raises(AssertionError, match="mpmath"):
        verdict(function, 1.0, math.e)


@pytest.mark.parametrize(
    "text",
    [
        "GAIN = json.loads(Path(__file__).with_name('gain' + '.json').read_text())",
        "GAIN = float(os.environ['GAIN'])",
    ],
)
def test_changed_data_changes_the_screens_name(load, tmp_path, monkeypatch, text):
    names = set()
    for gain in ("0.1", "0.3"):
        (tmp_path / "gain.json").write_text(gain)
        monkeypatch.setenv("GAIN", gain)
        function = load(
            f"import json, os\nfrom pathlib import Path\n{text}\nf = lambda x: x * GAIN"
        )
        assert verdict(function, 10.0, 10 * float(gain), "down") == COMPARED
        names.add((function.source, function.constants))
    assert len(names) == 2


def test_missing_file(tmp_path):
    with pytest.raises(UsageError, match=r"cannot read .*absent\.py"):
        load_function(tmp_path / "absent.py", "f")


def test_endless_evaluation_is_undecided(load, monkeypatch):
    monkeypatch.setattr(loading, "SECONDS", 0.05)
    function = load("def f(x): return fsum(mpf(1) / k for k in range(1, int(abs(x)) + 2))")
    assert verdict(function, 2.0**40, 1.0) == UNDECIDED
    assert verdict(function, 2.0, 11 / 6) == COMPARED


@pytest.mark.parametrize(
    "text",
    [
        "from factors.gain import GAIN\ndef f(x): return GAIN",
        "def f(x):\n    if x < 100: return 0\n    from factors import gain\n    return gain.GAIN",
    ],
)
def test_edit_to_an_imported_module_is_seen(load, tmp_path, text):
    (tmp_path / "factors").mkdir()
    helper = tmp_path / "factors" / "gain.py"
    helper.write_text("GAIN = 2")
    py_compile.compile(helper)
    before, stamp = load(text), helper.stat().st_mtime_ns
    assert verdict(before, 200.0, 2.0) == COMPARED
    assert load(text).source == before.source != load(text + "\n").source
    helper.write_text("GAIN = 3")
    os.utime(helper, ns=(stamp, stamp))
    after = load(text)
    assert after.source != before.source
    assert verdict(after, 200.0, 3.0) == COMPARED


def test_examples_in_the_docs(load):
    page = (Path(__file__).parents[2] / "docs" / "your-own-function.md").read_text()
    text = "".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    assert verdict(load(text, "phi2"), 1.0, math.e - 2) == COMPARED
    atanhc = load(text, "atanhc")
    assert verdict(atanhc, -0.0, 1.0, "up") == verdict(atanhc, -1.0, INF) == COMPARED
    assert verdict(atanhc, -0.5, math.log(3)) == COMPARED
