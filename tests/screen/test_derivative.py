"""Derivatives, held to difference quotients of MPFR's values."""

import math
from fractions import Fraction

import numpy as np
import pytest

from tests.functions import mpfr_judge
from trust.radii import estimates, share_used
from ulpcheck.errors import UsageError
from ulpcheck.formats import F32
from ulpcheck.functions import Context, families, resolve_signature
from ulpcheck.judge.arrays import Judge
from ulpcheck.judge.exact import ExactJudge
from ulpcheck.judge.verdict import COMPARED, MISROUNDED, NAN, UNDECIDED, Rules
from ulpcheck.screen.tables import prepare_screens
from ulpcheck.targets import function_named

NAMES = """exp expm1 exp2 log log1p log10 sqrt cbrt recip sin cos tan cospi asin acos atan sinh cosh
    tanh asinh acosh atanh erf erfc erfcx erfinv normcdf normcdfinv tgamma lgamma digamma j0 j1 y1
    i0 i1 sigmoid logit softplus silu gelu gelu_tanh mish elu""".split()  # noqa: SIM905


def mpfr_slope(name, x):
    """The step is 2^-26 of an f32's last place, so Richardson's rule leaves about 2^-150."""

    def quotient(step):
        low, high = (mpfr_judge.true_value(name, x + side * step, bits=400) for side in (-1, 1))
        return (high - low) / (2 * Fraction(step))

    step = math.ldexp(1, math.frexp(x)[1] - 50)
    return (4 * quotient(step) - quotient(2 * step)) / 3


def judged(name, x, got, proved=True):
    function = function_named(name)
    judge = ExactJudge(function, resolve_signature(function, "f32"), Rules())
    judgement = judge.judge(*([bits] for bits in F32.encode(np.array([x, got])).tolist()))
    assert judgement.proved is proved and judgement.mpmath_agrees()
    return judgement


@pytest.mark.parametrize("name", NAMES)
def test_slope_at_single_inputs(name):
    inside = [
        x
        for x in (-2.75, -0.375, 0.125, 0.875, 6.5)
        if mpfr_judge.true_value(name, x) == mpfr_judge.true_value(name, x)
    ]
    for x in inside:
        right = mpfr_slope(name, x)
        judgement = judged(f"{name}'", x, float(right))
        assert judgement.headline.code == COMPARED
        assert abs(judgement.exact[0].center - right) < abs(right) / 2**80


@pytest.mark.parametrize(
    ("name", "low"),
    [("gelu", 0xC0000000), ("tanh", 0x41800000), ("cos", 0x46000000), ("j0", 0xC6000000)],
)
def test_screen_holds_the_slope(name, low):
    function = function_named(f"{name}'")
    signature = resolve_signature(function, "f32")
    keys = tuple(sorted((F32.key(low), F32.key(low + (1 << 23) - 1))))
    screens = prepare_screens(lambda: function, Context(signature), keys)
    screen = Judge(function, signature, Rules(), screens, "c").screens[0]
    patterns = np.random.default_rng(1).integers(low, low + (1 << 23), 40).astype(np.uint32)
    found = zip(*(part.tolist() for part in estimates(screen, [patterns])), strict=True)
    for x, estimate in zip(F32.decode(patterns).tolist(), found, strict=True):
        assert estimate[2] < math.inf and share_used(estimate, mpfr_slope(name, x), F32, 140) <= 1


@pytest.mark.parametrize(
    ("name", "x", "right", "wrong"),
    [
        ("relu'", 0.0, (0.0, -0.0, 0.5, 1.0), (1.5, -0.25)),
        ("relu6'", 6.0, (0.0, 1.0), (2.0,)),
        ("fabs'", -0.0, (-1.0, 0.0, 1.0), (-2.0,)),
        ("hardswish'", -3.0, (-0.5, 0.0), (0.5,)),
        ("leaky_relu'(negative_slope=0.25)", 0.0, (0.25, 1.0), (0.0,)),
        ("elu'", 0.0, (1.0,), (0.5,)),
        ("sinc'", 0.0, (0.0, -0.0), (1.0,)),
        ("spherical_bessel_j0'", -0.0, (0.0, -0.0), (1.0,)),
        ("sparse_plus'", -1.0, (0.0,), (1.0,)),
        ("floor'", 2.0, (0.0,), (1.0,)),
    ],
)
def test_any_value_between_the_slopes_is_right_at_a_kink(name, x, right, wrong):
    assert {judged(name, x, got).headline.code for got in right} == {COMPARED}
    assert {judged(name, x, got).headline.code for got in wrong} == {COMPARED | MISROUNDED}


@pytest.mark.parametrize(
    ("formula", "x", "right", "wrong"),
    [
        ("hypot(x - 1, 0)", 1.0, (-1.0, 0.0, 1.0), (1.5, math.nan)),
        ("acos(cos(x))", 0.0, (-1.0, 0.0, 1.0), (1.5, math.nan)),
        ("sin(x - 1) / (x - 1) * x if x > 1 else 0", 1.0, (0.0, 0.5, 1.0), (-1.0, math.nan)),
        ("sqrt(max(x - 1, 0))", 1.0, (0.0, math.inf), (-1.0, math.nan)),
        ("exp(1 / (x - 1))", 1.0, (-math.inf, math.nan), (0.0,)),
    ],
)
def test_a_kink_whose_slopes_are_limits(tmp_path, formula, x, right, wrong):
    (tmp_path / "defs.py").write_text(f"from mpmath import *\ndef f(x): return {formula}")
    codes = {
        got: judged(f"{tmp_path / 'defs.py'}:f'", x, got).headline.code for got in right + wrong
    }
    assert tuple(got for got in codes if codes[got] == COMPARED) == right


def test_no_piece_starts_on_a_kink(tmp_path):
    (tmp_path / "defs.py").write_text("def f(x): return 3 * x - 2 if x >= 1 else x")
    function = function_named(f"{tmp_path / 'defs.py'}:f'")
    signature, one = resolve_signature(function, "f32"), 0x3F800000
    screens = prepare_screens(lambda: function, Context(signature), (F32.key(one),) * 2)
    judge = Judge(function, signature, Rules(), screens, "c")
    xs = np.array([one, one + 1, one + 999], np.uint32)
    codes = judge.verdicts([xs], [np.full(3, one, np.uint32)]).codes.tolist()
    assert codes == [COMPARED, COMPARED | MISROUNDED, COMPARED | MISROUNDED]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("module", "target"), [("torch", "torch:sigmoid"), ("jax", "jax.nn:sigmoid")]
)
def test_autograd_tests_the_backward_kernel(sweep, module, target):
    pytest.importorskip(module)
    result = sweep(target, format="f32", autograd=True, samples=200, range=("-8:0",), jobs=1)
    assert result.function == "sigmoid'" and result.compared == result.count
    assert 0.4 < result.max_ulp < 8


@pytest.mark.parametrize(
    ("name", "x", "right"),
    [
        ("sqrt'", 0.0, math.inf),
        ("log'", -0.0, -math.inf),
        ("lgamma'", -0.0, math.inf),
        ("acos'", 1.0, -math.inf),
        ("erfcinv'", 2.0, -math.inf),
        ("ellipe'", 1.0, -math.inf),
        ("i1'", 0.0, 0.5),
        ("gelu'", math.inf, 1.0),
        ("mish'", -math.inf, 0.0),
        ("log_ndtr'", -math.inf, math.inf),
        ("j0'", math.inf, 0.0),
        ("airy_ai'", -math.inf, math.nan),
    ],
)
def test_a_slope_at_an_end_is_its_limit(name, x, right):
    proved = not math.isnan(right)  # That a wave goes on is only seen, at a few places.
    assert judged(name, x, right, proved).headline.code == COMPARED
    assert judged(name, x, 7.0, proved).headline.code > COMPARED


@pytest.mark.slow
def test_every_built_in_slope_is_known_at_the_zeros_and_the_infinities():
    for name in (f.name for family in families().values() for f in family if f.shape == "f:f"):
        function = function_named(f"{name}'")
        try:
            judge = ExactJudge(function, resolve_signature(function, "f32"), Rules())
        except UsageError:  # It has no derivative.
            continue
        for x in F32.encode(np.array([0.0, -0.0, math.inf, -math.inf])).tolist():
            assert judge.judge([x], [0]).headline.code != UNDECIDED, (name, x)


def test_where_there_is_no_slope():
    assert judged("log'", -1.0, -1.0).headline.code == NAN
    with pytest.raises(UsageError, match="one real argument"):
        function_named("pow'")
