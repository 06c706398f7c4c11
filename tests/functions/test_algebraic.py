"""Arithmetic, rounding, remainders, pow, atan2 and the norms.

Each definition is held to MPFR or the C library, and each formula to its definition.
"""

import ctypes
import itertools
import math
import operator
import random
from fractions import Fraction
from functools import partial

import gmpy2
import numpy as np
import pytest

from ulpcheck.formats import F32, F64, FORMATS, ROUNDINGS, FloatFormat, SignallingNaN, floor_log2
from ulpcheck.functions import (
    Context,
    angle,
    arithmetic,
    comparison,
    exponent,
    find_function,
    integral,
    norms,
    power,
    remainders,
    resolve_signature,
)
from ulpcheck.functions.model import SKIP, WORDS_PER_ARGUMENT, Congruent, Either
from ulpcheck.judge.exact import ExactJudge
from ulpcheck.judge.verdict import COMPARED, SKIPPED, Rules
from ulpcheck.screen.enclosure import CEILING, FLOOR, Ball, enclose
from ulpcheck.screen.formulas import find_formula
from ulpcheck.screen.formulas.estimate import ASK_MPMATH, KNOWN, SATURATING_SCALE, TINY_SCALE

FAMILIES = (angle, arithmetic, comparison, exponent, integral, norms, power, remainders)
NAMES = [function.name for family in FAMILIES for function in family.FUNCTIONS]
LIBM = ctypes.CDLL("libm.so.6")
MPFR_MODES = {
    "nearest": gmpy2.RoundToNearest,
    "up": gmpy2.RoundUp,
    "down": gmpy2.RoundDown,
    "zero": gmpy2.RoundToZero,
}


def mpfr_norm(root, *legs):
    with gmpy2.context(precision=4400):
        square = gmpy2.inf() if any(map(gmpy2.is_infinite, legs)) else sum(x * x for x in legs)
    return root(square)


def mpfr_ldexp(x, n):
    with gmpy2.context(precision=53):
        exact = x * gmpy2.exp2(max(-5000, min(n, 5000)))
    return gmpy2.mul(exact, 1)


MPFR = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "fma": gmpy2.fma,
    "fdim": lambda x, y: gmpy2.zero() if x <= y else x - y,
    "prelu": lambda x, slope: x if x > 0 else x * slope,
    "pow": operator.pow,
    "atan2": gmpy2.atan2,
    "rint": gmpy2.rint,
    "nearbyint": gmpy2.rint,
    "ldexp": mpfr_ldexp,
    "hypot": gmpy2.hypot,
    **dict.fromkeys(("norm3d", "norm4d", "norm"), partial(mpfr_norm, gmpy2.sqrt)),
    **dict.fromkeys(("rhypot", "rnorm3d", "rnorm4d", "rnorm"), partial(mpfr_norm, gmpy2.rec_sqrt)),
}
CLASSIFIERS = {"isfinite": np.isfinite, "isnan": np.isnan, "isinf": np.isinf, "signbit": np.signbit}
IN_LIBM = [name for name in NAMES if name not in MPFR and name not in CLASSIFIERS]


def setting(name, format_name):
    function = find_function(name)
    return function, resolve_signature(function, format_name)


def drawn(function, signature, count):
    shape = (WORDS_PER_ARGUMENT * len(signature.args), count)
    words = np.random.default_rng(1).integers(1 << 64, size=shape, dtype=np.uint64)
    if function.sampler:
        columns = function.sampler(signature, words)
    else:
        columns = [row.astype(fmt.dtype) for row, fmt in zip(words, signature.args, strict=False)]
    return list(zip(*(column.tolist() for column in columns), strict=True))


def special_patterns(fmt):
    if not isinstance(fmt, FloatFormat):
        return [value & fmt.mask for value in (0, 1, -1, fmt.lowest, fmt.highest)]
    ordinary = fmt.encode(np.array([0.5, 1.0, 2.0, 3.0])).tolist()
    sizes = [0, 1, *ordinary, fmt.max_bits, fmt.overflow_bits, fmt.nan_bits]
    return sizes + [size | fmt.sign_bit for size in sizes]


def inputs(function, signature, count):
    """Up to `count` each of special inputs, landmarks and draws, as bit patterns."""
    rng, formats = random.Random(1), signature.args
    specials = [special_patterns(fmt) for fmt in formats]
    if math.prod(map(len, specials)) <= count:
        chosen = list(itertools.product(*specials))
    else:
        chosen = [tuple(map(rng.choice, specials)) for _ in range(count)]
    marks = list(function.landmarks(signature)) if function.landmarks else []
    for mark in rng.sample(marks, min(count, len(marks))):
        parts = zip(formats, mark, strict=True)
        chosen.append(tuple(int(fmt.encode(np.array([x]))[0]) for fmt, x in parts))
    return chosen + drawn(function, signature, count)


def values_of(signature, patterns):
    return [fmt.value(bits) for fmt, bits in zip(signature.args, patterns, strict=True)]


def assert_correct(function, signature, reference, count, rounding="nearest"):
    judge = ExactJudge(function, signature, Rules(rounding))
    compared = 0
    for patterns in inputs(function, signature, count):
        values = values_of(signature, patterns)
        results = zip(signature.results, reference(*values), strict=True)
        got = [int(fmt.encode(np.array([result]))[0]) for fmt, result in results]
        codes = [part.code for part in judge.judge(patterns, got).parts]
        assert set(codes) <= {COMPARED, SKIPPED}, (signature, rounding, values, got)
        compared += SKIPPED not in codes
    assert compared > count // 2


@pytest.mark.parametrize("name", MPFR)
def test_definition_agrees_with_mpfr(name, effort=1):
    def reference(context, *values):
        args = [gmpy2.mpfr(x, 53) if isinstance(x, float) else x for x in values]
        with gmpy2.context(context):
            return [float(MPFR[name](*args))]

    for width, rounding in itertools.product((16, 32, 64), ROUNDINGS):
        context = gmpy2.context(gmpy2.ieee(width), round=MPFR_MODES[rounding])
        every_special_pair = (width, rounding) == (32, "down")
        count = effort * (324 if every_special_pair else 30)
        assert_correct(*setting(name, f"f{width}"), partial(reference, context), count, rounding)


@pytest.mark.slow
@pytest.mark.parametrize("name", IN_LIBM)
@pytest.mark.parametrize("fmt", [F32, F64], ids=str)
def test_definition_agrees_with_the_c_library(name, fmt, effort=1):
    function, signature = setting(name, fmt.name)
    routine = LIBM[name + "f" * (fmt is F32)]
    first, *others = (np.ctypeslib.as_ctypes_type(out.native) for out in signature.results)
    routine.restype = first

    def reference(*values):
        kinds = (np.ctypeslib.as_ctypes_type(arg.native) for arg in signature.args)
        outs = [kind() for kind in others]
        result = routine(*map(operator.call, kinds, values), *map(ctypes.byref, outs))
        return [result, *(out.value for out in outs)]

    assert_correct(function, signature, reference, effort * 324)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_classifier_agrees_with_numpy(name):
    assert_correct(*setting(name, "f16"), lambda x: [int(CLASSIFIERS[name](x))], 200)


def truth(definition, values):
    """The definition's answer, to 768 bits beyond any exact leading term."""
    return next(enclose(definition, values, [768]))[1]


def check_integer(answer, value, status):
    if status != KNOWN:
        return isinstance(answer, Either) if status == ASK_MPMATH else answer is SKIP
    if isinstance(answer, Congruent):
        return (value - answer.value) % answer.modulus == 0 and value * answer.value >= 0
    return value == (answer.center if isinstance(answer, Ball) else answer)


def check_estimate(answer, fmt, high, low, radius, scale):
    """Whether the estimate is true, and narrow enough to settle nearly any verdict."""
    if math.isnan(low):
        return repr(answer) == repr(Either((high * 2.0**scale, math.nan)))
    if math.isinf(radius):
        return True  # `test_formula_leaves_only_ambiguous_inputs` counts these.
    if not isinstance(answer, Ball):
        return (repr(high), low, radius) == (repr(answer), 0, 0)
    size = answer.center if high > 0 else -answer.center
    if scale == TINY_SCALE:
        return 0 < size < Fraction(2) ** (fmt.emin - fmt.fraction_bits - 100)
    if scale == SATURATING_SCALE:
        return size >= 1 << (fmt.emax + 1026)
    assert FLOOR < size < CEILING
    assert 2.0**-800 < abs(high) < 2.0**800 and abs(low) <= 2.0**-20 * abs(high)
    assert radius <= abs(high) * 2.0 ** (-18 - fmt.precision)
    rest = answer.center / Fraction(2) ** scale - Fraction(high)
    miss = abs(rest - Fraction(low))
    if radius == 0:
        return miss == 0 and answer.radius == 0
    # Far down, a rest is known only by its sign.
    return miss < radius or (radius < abs(low) < 2.0**-600 and 0 < rest / Fraction(low) < 2)


def as_argument(value):
    if isinstance(value, SignallingNaN):
        sign = F64.sign_bit if math.copysign(1, value) < 0 else 0
        return np.uint64(sign | F64.first_nan_bits).view(np.float64)
    return np.float64(value) if isinstance(value, float) else np.int64(value)


def run_formula(definition, signature, values):
    formula = find_formula(definition, F64 in signature.args)
    args = [as_argument(x) for x in values]
    packed = len(formula.kernel.parameters) < len(args)
    return [part.item() for part in formula.kernel(*([tuple(args)] if packed else args))]


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_formula_agrees_with_its_definition(name, effort=1):
    plans = [("f32", "down", 60), ("f64", "nearest", 60), ("f64", "down", 10)]
    plans += [("f16", "up", 15), ("bf16", "zero", 10), ("e4m3", "nearest", 10)]
    for format_name, rounding, count in plans:
        function, signature = setting(name, format_name)
        definitions = function.definitions(Context(signature, rounding))
        for patterns in inputs(function, signature, effort * count):
            values = values_of(signature, patterns)
            for definition, fmt in zip(definitions, signature.results, strict=True):
                answer, said = truth(definition, values), run_formula(definition, signature, values)
                if isinstance(fmt, FloatFormat):
                    # A narrow formula serves f32, whatever the format.
                    right = check_estimate(answer, F64 if fmt is F64 else F32, *said)
                else:
                    right = check_integer(answer, *said)
                assert right, (format_name, rounding, values, said)


@pytest.mark.parametrize("name", ["pow", "hypot", "rnorm3d", "prelu", "fmax", "div", "atan2"])
def test_formula_leaves_only_ambiguous_inputs(name):
    function, signature = setting(name, "f32")
    (definition,) = function.definitions(Context(signature))
    for patterns in inputs(function, signature, 324)[:400]:
        signalling = [F32.first_nan_bits if F32.is_nan(bits) else bits for bits in patterns]
        values = values_of(signature, signalling)
        _, low, radius, _ = run_formula(definition, signature, values)
        ambiguous = math.isinf(radius) or math.isnan(low)
        assert ambiguous == isinstance(truth(definition, values), Either), values


@pytest.mark.parametrize(
    ("name", "fmt", "values", "exact"),
    [
        ("pow", "f32", (66049.0, 1.5), 257**3),
        ("pow", "f32", (-3.0, 15.0), -(3**15)),
        ("pow", "f32", (2.0**-128, -0.0078125), 2),
        ("pow", "f64", (3.0, 34.0), 3**34),
        ("pow", "f64", (3.0**32 * 2**32, 1.03125), 6**33),
        ("pow", "f64", (2.0, -1075.0), Fraction(1, 2**1075)),
        ("hypot", "f32", (8193.0, 8193.0**2 // 2), 8193**2 // 2 + 1),
        ("hypot", "f64", (3 * 5e-324, 4 * 5e-324), Fraction(5, 2**1074)),
        ("norm4d", "f64", (1.0, -2.0, 2.0, 4.0), 5),
        ("rnorm4d", "f32", (1.0, 1.0, 1.0, 1.0), Fraction(1, 2)),
        ("div", "f32", (3 * 2.0**-50, 2.0**100), Fraction(3, 2**150)),
        ("fma", "f64", (2.0**1023, 2.0, -(2.0**1023)), 2**1023),
    ],
)
def test_exact_cases_are_exact_in_both(name, fmt, values, exact):
    function, signature = setting(name, fmt)
    (definition,) = function.definitions(Context(signature))
    high, low, radius, scale = run_formula(definition, signature, values)
    assert truth(definition, values) == Ball(Fraction(exact))
    assert ((Fraction(high) + Fraction(low)) * Fraction(2) ** scale, radius) == (exact, 0)


@pytest.mark.parametrize(
    ("name", "fmt", "values", "lead", "side"),
    [
        ("hypot", "f64", (1e300, 1e-300), 1e300, 1),
        ("hypot", "f64", (1e-30, 0.1), 0.1, 1),
        ("hypot", "f32", (2.0**-149, -3.0), 3, 1),
        ("rhypot", "f64", (4.0, 1e-300), 0.25, -1),
        ("norm3d", "f64", (3.0, 1e-300, 4.0), 5, 1),
        ("norm3d", "f64", (2.0**-349, 2.0**-352, 1.0), 1, 1),
        ("atan2", "f64", (3e-300, 4.0), 3e-300 / 4, -1),
        ("atan2", "f32", (-3 * 2.0**-149, 2.0), -3 * 2.0**-150, 1),
        ("pow", "f64", (0.5, 5e-324), 1, -1),
        ("pow", "f32", (3.0, 2.0**-149), 1, 1),
        ("add", "f64", (-1e-300, 1e300), 1e300, -1),
        ("fma", "f64", (1e-300, -1e-300, 1.0), 1, -1),
        ("fma", "f64", (3.0, 5.0, 5e-324), 15, 1),
    ],
)
def test_side_of_a_hugged_value_is_known_to_both(name, fmt, values, lead, side):
    function, signature = setting(name, fmt)
    (definition,) = function.definitions(Context(signature))
    high, low, radius, scale = run_formula(definition, signature, values)
    ball = next(enclose(definition, values))[1]
    assert side * (ball.center - Fraction(lead)) > ball.radius
    assert Fraction(high) * Fraction(2) ** scale == lead and side * low > radius


@pytest.mark.parametrize("name", [name for name in NAMES if find_function(name).sampler])
def test_each_draw_depends_on_its_own_words_alone(name):
    # For f80 and f128, a sampler is asked for f64.
    drawn = (
        fmt for fmt in FORMATS.values() if isinstance(fmt, FloatFormat) and not fmt.is_extended
    )
    for format_name in map(str, drawn):
        function, signature = setting(name, format_name)
        shape = (WORDS_PER_ARGUMENT * len(signature.args), 200)
        words = np.random.default_rng(2).integers(1 << 64, size=shape, dtype=np.uint64)
        whole, tail = (
            function.sampler(signature, words),
            function.sampler(signature, words[:, 197:]),
        )
        assert [column.dtype for column in whole] == [fmt.dtype for fmt in signature.args]
        assert [column[197:].tolist() for column in whole] == [column.tolist() for column in tail]


@pytest.mark.parametrize("name", ["pow", "ldexp", "div", "mul", "fma"])
@pytest.mark.parametrize("fmt", [F32, F64], ids=str)
def test_sampler_reaches_ordinary_and_subnormal_results(name, fmt):
    function, signature = setting(name, fmt.name)
    (definition,) = function.definitions(Context(signature))
    draws = (values_of(signature, patterns) for patterns in drawn(function, signature, 600))
    answers = (next(enclose(definition, values))[1] for values in draws)
    exponents = [floor_log2(answer.center) for answer in answers if isinstance(answer, Ball)]
    assert sum(fmt.emin - fmt.precision < size <= fmt.emax for size in exponents) > 300
    assert any(fmt.emin - fmt.precision < size < fmt.emin for size in exponents)
