"""Ways of writing a definition in which balls could part from what its author meant."""

import math
import threading

import gmpy2
import numpy as np
import pytest

from trust.radii import estimates, share_used
from ulpcheck.errors import UsageError
from ulpcheck.formats import F32
from ulpcheck.functions import Context, resolve_signature
from ulpcheck.functions.user import loading
from ulpcheck.judge.arrays import Judge
from ulpcheck.judge.verdict import COMPARED, Rules
from ulpcheck.screen.enclosure import Ball, Enclosure
from ulpcheck.screen.formulas import find_formula
from ulpcheck.screen.tables import prepare_screens
from ulpcheck.targets import function_named

HEADER = """import bisect, contextlib, functools, json, math, os, sys
import numpy as np
from mpmath import *
"""
TINY = gmpy2.mpq(1, 10**20)


@pytest.fixture
def load(tmp_path):
    def loaded(text, name="f"):
        text = text if "def " in text or "lambda" in text else f"f = lambda x: {text}"
        path = tmp_path / f"defs{len(list(tmp_path.iterdir()))}.py"
        path.write_text(HEADER + text)
        return function_named(f"{path}:{name}")

    return loaded


def enclosed(function, *args):
    """The first narrow value at an input, which mpmath must bear out, and its enclosure."""
    (definition,) = function.definitions(Context(resolve_signature(function, "f64")))
    enclosure, known = Enclosure(definition, args), None
    for _, known in enclosure:
        if isinstance(known, Ball) and known.radius * 2**90 < abs(known.center):
            break
    assert known is None or enclosure.is_borne_out(known)
    return known, enclosure


def exact(right, x):
    with gmpy2.context(precision=400):
        return gmpy2.mpq(right(gmpy2.mpfr(x)))


def is_close(known, right):
    return abs(gmpy2.mpq(known.center) - right) <= abs(right) / 2**90


@pytest.mark.parametrize(
    ("text", "right"),
    [
        (
            "def f(x):\n try: return x if x > 1.3 else 2 * x\n except: return nan",
            lambda x: x if x > 1.3 else 2 * x,
        ),
        (
            "def f(x):\n with contextlib.suppress(BaseException): return max(x, 1.3)\n return 0",
            lambda x: max(x, gmpy2.mpq(13, 10)),
        ),
        ("x * (1 + sys.float_info.epsilon / 4) - x", lambda x: x * 2.0**-54),
        ("x * (1 + json.loads('1e-20')) - x", lambda x: x * TINY),
        (
            "def f(x):\n y = 0\n try: y = max(x, 1.3)\n finally: return y",
            lambda x: max(x, gmpy2.mpq(13, 10)),
        ),
        (
            "def kernel(h): return h\n@kernel\ndef f(x): return (1 + 1e-20) * x - x",
            lambda x: x * TINY,
        ),
        (
            "jit = functools.cache\n@jit\ndef c(): return (1 + 1e-20) - 1\nf = lambda x: x * c()",
            lambda x: x * TINY,
        ),
        (
            "helper = lambda h: h\n@helper\ndef f(x):\n try: return max(x, 1.3)\n except: return 0",
            lambda x: max(x, gmpy2.mpq(13, 10)),
        ),
        (
            "x * int(0.3 / 0.1) + math.ceil(1e-400) + round(0.15, 1)",
            lambda x: 3 * x + gmpy2.mpq(6, 5),
        ),
        ("UNUSED = float(pi)\nf = lambda x: x * max(1, 1 + 1e-20) - x", lambda x: x * TINY),
        ("x * sum([1, 1e-20]) - x", lambda x: x * TINY),
        ("x * pow(2, 0.5) * math.sqrt(0.01)", lambda x: x * gmpy2.sqrt(2) / 10),
        ("math.ldexp(x, 3) + mag(x)", lambda x: 8 * x + 1),
        ("np.polyval(np.array([0.1, 0.2, 0.3]), x)", lambda x: (x * x + 2 * x + 3) / 10),
        ("import mpmath.libmp\nf = lambda x: mpmath.exp(x)", gmpy2.exp),
        (
            "def f(x):\n with workdps(30): return exp(x / 2**70) - 1",
            lambda x: gmpy2.expm1(x / 2**70),
        ),
    ],
)
def test_the_screen_and_the_ball_hold_what_was_meant(load, text, right):
    function, xs = load(text), [1.125, 1.5]
    signature, patterns = resolve_signature(function, "f32"), F32.encode(np.array(xs))
    keys = tuple(map(F32.key, patterns.tolist()))
    screens = prepare_screens(lambda: function, Context(signature), keys)
    screen = Judge(function, signature, Rules(), screens, "c").screens[0]
    found = zip(*(part.tolist() for part in estimates(screen, [patterns])), strict=True)
    for x, estimate in zip(xs, found, strict=True):
        known, enclosure = enclosed(function, x)
        assert is_close(known, exact(right, x)) and not enclosure.estimated
        assert estimate[2] < math.inf and share_used(estimate, exact(right, x), F32, 300) <= 1


@pytest.mark.parametrize(
    ("text", "x", "right"),
    [
        ("math.fmod(x, 2)", 0.1, 0.1),
        ("math.frexp(x)[0]", 0.1, 0.8),
        ("bisect.bisect([0.1, 1.1, 1.7], x)", 1.7, 2),
    ],
)
def test_an_argument_is_not_read_as_the_decimal_near_it(load, text, x, right):
    assert enclosed(load(text), x)[0] == Ball(right)


@pytest.mark.parametrize(
    ("text", "x", "message"),
    [
        ("math.floor(math.log2(x))", 2.0**50 - 0.125, "that log2 gives"),
        ("1 if math.exp(x) > 1 else 0", 2.0**-80, "that exp gives"),
        ("math.expm1(x) if abs(x) < 1e-20 else expm1(x)", 2.0**-80, "that expm1 gives"),
        ("1 if float(1 + x) > 1 else 0", 2.0**-80, "that float gives"),
        ("sum(map(math.exp, [x])) if abs(x) < 1e-20 else exp(x)", 2.0**-80, "that exp gives"),
        ("x * math.tanh(20) - x", 1.0, "the double 1.0"),
        ("x * np.tanh(20.0) - x", 1.0, "the double 1.0"),
        ("x * (1 + math.pi * 1e-20) - x", 1.0, "the double 1.0"),
        ("def f(x):\n with workprec(24): return exp(x)", 1.0, "a precision of 24 bits"),
    ],
)
def test_a_rounding_that_looks_exact_is_refused(load, text, x, message):
    with pytest.raises(UsageError, match=f"{message}.*line"):
        enclosed(load(text), x)


@pytest.mark.parametrize(
    ("text", "name", "x", "right"),
    [
        ("def f(x):\n try: return x.sqrt()\n except Exception: return nan", "f", 2.0, gmpy2.sqrt),
        ("x if math.isclose(x / 3, 0.5) else 0", "f", 1.5 + 2.0**-40, lambda x: x),
        (
            "def f(x):\n total, term, k = 0, mpf(1), 0\n while abs(term) > mp.eps * total:\n"
            "  k += 1; total += term; term *= x / k\n return total - 1",
            "f",
            2.0**-140,
            gmpy2.expm1,
        ),
        ("abs(sqrt(x))", "f'", -4.0, lambda x: -0.25),
        ("frexp(x)[0]", "f'", 12.0, lambda x: 1 / 16),
        ("f = lambda x: limit(lambda n: x + 1 / n, inf)", "f", 1.5, lambda x: x),
    ],
)
def test_what_balls_cannot_follow_is_right_and_not_called_proved(load, text, name, x, right):
    known, enclosure = enclosed(load(text, name), x)
    assert is_close(known, exact(right, x)) and enclosure.estimated


def test_a_slope_at_zero_over_zero_is_its_limit_or_else_not_known(load):
    assert enclosed(load("expm1(x) / x if x else 1", "f'"), 0.0)[0] == Ball(0.5)
    assert enclosed(load("lambertw(x) / x", "f'"), math.inf)[0] is None


@pytest.mark.parametrize(
    ("text", "args", "proved"),
    [
        ("f = lambda x: sin(x) / x", (0.0,), True),
        ("f = lambda x: sin(x) / x", (math.inf,), True),
        ("f = lambda x: sin(x) + sin(2 * x)", (math.inf,), False),
        ("f = lambda x, y: sin(x * y) / (x * y)", (0.0, 0.0), False),
    ],
)
def test_a_limit_is_proved_only_if_it_covers_every_approach(load, text, args, proved):
    enclosure = Enclosure(load(text).results[0], args)
    assert list(enclosure) and enclosure.proved is proved


def test_a_pole_raises_what_mpmath_does(load):
    text = "def f(x):\n try: return gamma(x) / (x - 1)\n except ZeroDivisionError: return 1"
    function = load(f"{text}\n except ValueError: return 2")
    assert [enclosed(function, x)[0] for x in (1.0, -2.0)] == [Ball(1), Ball(2)]


def test_the_sign_of_a_computed_zero_is_not_guessed(load):
    assert enclosed(load("math.copysign(1, 2 * x)"), -0.0)[0] is None


def test_a_traced_definition_does_not_guess(load):
    assert find_formula(load("f = lambda x, y: frexp(x)[0] * y").results[0], False) is None
    function = load("f = lambda x, y: 1 if isinstance(sqrt(x), mpc) else y")
    judge = Judge(function, resolve_signature(function, "f32"), Rules(), (None,), "c")
    x, y, got = (F32.encode(np.array(column)) for column in ([-4.0, 4.0], [3.0, 3.0], [1.0, 3.0]))
    assert judge.verdicts([x, y], [got]).codes.tolist() == [COMPARED] * 2


def test_the_time_limit_holds_on_any_thread(load, monkeypatch):
    monkeypatch.setattr(loading, "SECONDS", 0.02)
    function, found = load("fsum(mpf(1) / k for k in range(1, int(abs(x)) + 2))"), []
    thread = threading.Thread(target=lambda: found.extend(enclosed(function, 2.0**18)))
    thread.start()
    thread.join()
    assert found[0] is None and "takes over" in found[1].cause


@pytest.mark.parametrize(
    "helper",
    [
        "@functools.cache\ndef c(): return {}",
        "KEPT = []\ndef c():\n if not KEPT: KEPT.append({})\n return KEPT[0]",
        "C = None\ndef c():\n global C\n C = C or {}\n return C",
    ],
)
@pytest.mark.parametrize(("value", "proved"), [("expm1(1)", True), ("quad(exp, [0, 1])", False)])
def test_a_cached_value_keeps_its_bits_and_its_standing(load, helper, value, proved):
    function = load(f"{helper.format(value)}\ndef f(x): return x * c()")
    for x in (1.5, 2.5):
        known, enclosure = enclosed(function, x)
        assert is_close(known, exact(lambda x: x * gmpy2.expm1(1), x))
        assert bool(enclosure.estimated) != proved


@pytest.mark.parametrize(
    "text",
    [
        "def f(x): return x * mpf(os.environ['GAIN'])",
        "K = int(os.getenv('GA' + 'IN'))\nf = lambda x: x * K",
        "K = np.array([float(os.getenv('GA' + 'IN'))])\nf = lambda x: x * K[0]",
        "class Set: k = mpf(os.getenv('GA' + 'IN'))\nf = lambda x: x * Set.k",
        "f = (lambda k: lambda x: x * k)(mpf(os.getenv('GA' + 'IN')))",
        "f = lambda x, k=mpf(os.getenv('GA' + 'IN')): x * k",
    ],
)
def test_a_value_from_the_environment_names_the_screen(load, monkeypatch, text):
    names = []
    for gain in ("-1", "-2", "-1"):
        monkeypatch.setenv("GAIN", gain)
        names.append(load(text).constants)
    assert names[0] == names[2] != names[1]


def test_mpmath_may_disagree_by_any_amount(load):
    function = load("sqrt(x) if hasattr(x, '_mpf_') else nan")
    assert not Enclosure(function.results[0], [2.0]).is_borne_out(math.nan)


COMPILED = """from ulpcheck.language import f64, helper
@helper
def gain(x: f64) -> f64:
    return (1 + 1e-20) * x - x
"""


def test_a_compiled_function_may_share_the_file_but_not_be_called(load):
    assert is_close(enclosed(load(COMPILED + "def f(x): return x / 3"), 1.0)[0], gmpy2.mpq(1, 3))
    for use in ("x + gain(1)", "gain(x)", "x if gain(1) else -x"):
        with pytest.raises(UsageError, match=r"double.*line 8"):
            enclosed(load(f"{COMPILED}def f(x): return {use}"), 1.0)
    with pytest.raises(UsageError, match="gain is compiled"):
        load(COMPILED, "gain")
