"""Complex arithmetic: the definitions against MPC and libgcc, and the screens against those."""

import ctypes
import ctypes.util
import itertools
import math
from fractions import Fraction

import gmpy2
import numpy as np
import pytest

from ulpcheck.formats import F32, round_exact
from ulpcheck.functions import Context, find_function, resolve_signature
from ulpcheck.functions.model import WORDS_PER_ARGUMENT, Either
from ulpcheck.language import array_map, default_backend, f64, routine
from ulpcheck.routines import library
from ulpcheck.screen.formulas import find_formula
from ulpcheck.screen.formulas.estimate import Estimate

INF, NAN = math.inf, math.nan
NAMES = ("cadd", "csub", "cmul", "cdiv")


def definitions(name, text="f32", rounding="nearest"):
    function = find_function(name)
    return function.definitions(Context(resolve_signature(function, text), rounding))


def draw(name, text, count):
    function = find_function(name)
    signature = resolve_signature(function, text)
    words = np.random.default_rng(8).integers(0, 2**64, (4 * WORDS_PER_ARGUMENT, count), "u8")
    return signature.args[0].decode(np.array(function.sampler(signature, words)))


def choices(answer):
    """The f32 values that an answer allows, as text, so that NaNs and zeros compare properly."""
    if isinstance(answer, Fraction):
        answer = F32.value(round_exact(F32, answer))
    return {value.hex() for value in (answer.answers if isinstance(answer, Either) else [answer])}


def accepts(parts, args, got):
    allowed = (choices(part.special(*map(float, args))) for part in parts)
    return all(float(value).hex() in among for value, among in zip(got, allowed, strict=True))


@pytest.mark.parametrize(
    ("name", "method"), list(zip(NAMES, ("add", "sub", "mul", "div"), strict=True))
)
def test_finite_values_agree_with_mpc(name, method):
    parts, operation = definitions(name), getattr(gmpy2.context(precision=700), method)
    for a, b, c, d in draw(name, "f32", 200).T.tolist():
        want = operation(gmpy2.mpc(complex(a, b)), gmpy2.mpc(complex(c, d)))
        for part, value in zip(parts, (want.real, want.imag), strict=True):
            exact = Fraction(*map(int, value.as_integer_ratio()))
            assert abs(part.special(a, b, c, d) - exact) <= abs(exact) / 2**690


@pytest.mark.parametrize(
    ("name", "rounding", "args", "want"),
    [
        ("cadd", "nearest", (1, -0.0, -1, -0.0), ([0.0], [-0.0])),
        ("cadd", "down", (1, 0.0, -1, 0.0), ([-0.0], [0.0])),
        ("csub", "nearest", (INF, -0.0, INF, 0.0), ([NAN], [-0.0])),
        ("cmul", "nearest", (-0.0, 0.0, 1, 0.0), ([-0.0], [0.0])),
        ("cmul", "down", (1, 1, 1, 1), ([-0.0], [2.0])),
        ("cmul", "nearest", (INF, INF, 0, 0), ([NAN], [NAN])),
        ("cmul", "nearest", (INF, INF, -1, 0), ([-INF], [-INF, NAN])),
        ("cdiv", "nearest", (1, -0.0, 2, 0.0), ([0.5], [-0.0])),
        ("cdiv", "nearest", (1, 2, -1, -2), ([-1.0], [0.0, -0.0])),
        ("cdiv", "nearest", (1, 2, NAN, INF), ([0.0, -0.0], [0.0, -0.0])),
        ("cdiv", "nearest", (0, 0, 0, 0), ([NAN], [NAN])),
        ("cdiv", "nearest", (INF, 0, INF, 0), ([NAN], [NAN])),
    ],
)
def test_zeros_and_infinities(name, rounding, args, want):
    got = [choices(part.special(*map(float, args))) for part in definitions(name, "f32", rounding)]
    assert got == [{value.hex() for value in values} for values in want]


class ComplexFloat(ctypes.Structure):
    _fields_ = (("real", ctypes.c_float), ("imag", ctypes.c_float))


@pytest.mark.skipif(not ctypes.util.find_library("gcc_s"), reason="needs libgcc")
@pytest.mark.parametrize(("name", "symbol"), [("cmul", "__mulsc3"), ("cdiv", "__divsc3")])
def test_the_c_runtime_is_right_on_every_special_operand(name, symbol):
    prototype = ctypes.CFUNCTYPE(ComplexFloat, *[ctypes.c_float] * 4)
    native = prototype((symbol, ctypes.CDLL(ctypes.util.find_library("gcc_s"))))
    parts = definitions(name)
    values = (0.0, -0.0, 1.0, -3.0, 2.0**100, -(2.0**-100), INF, -INF, NAN)
    for args in itertools.product(values, repeat=4):
        if not all(map(math.isfinite, args)) or args[2:] == (0, 0):
            got = native(*args)
            assert accepts(parts, args, (got.real, got.imag)), args


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("cmul", (INF, INF, 1.0, 0.0)),
        ("cdiv", (1.0, 2.0, INF, INF)),
        ("cdiv", (INF, INF, 1.0, 0.0)),
    ],
)
def test_a_routine_that_recovers_no_infinity_is_wrong_at_a_landmark(name, args):
    function = find_function(name)
    assert args in function.landmarks(resolve_signature(function, "f32"))
    assert not accepts(definitions(name), args, library("ascend_vec")[f"{name}_f32"](*args))


def estimates(kernel, columns):
    @routine(function="estimate")
    def estimate(a: f64, b: f64, c: f64, d: f64) -> Estimate:
        return kernel(a, b, c, d)

    results = [np.empty(columns.shape[1], kind) for kind in ("f8", "f8", "f8", "i8")]
    array_map(estimate, default_backend())(list(np.ascontiguousarray(columns)), results)
    return results


def assert_encloses(estimate, answer, precision):
    high, low, radius, scale = estimate
    if not isinstance(answer, Fraction):
        assert (high.hex(), radius) == (answer.hex(), 0)
        return
    rest = answer / Fraction(2) ** scale - Fraction(high)
    if radius == 0:
        assert rest == low
    elif abs(rest) < 2.0**-190 and radius < abs(low):  # Only the side of `high` is claimed.
        assert rest * Fraction(low) > 0
    else:
        assert abs(rest - Fraction(low)) < radius <= abs(high) * 2.0 ** -(precision + 21)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "rounding"), [("f16", "nearest"), ("f32", "down"), ("f64", "nearest")]
)
@pytest.mark.parametrize("name", NAMES)
def test_screen_encloses_definition_and_seldom_gives_up(name, text, rounding):
    function = find_function(name)
    signature = resolve_signature(function, text)
    fmt = signature.args[0]
    values = (0.0, -0.0, 1.0, -3.0, fmt.value(1), fmt.value(fmt.max_bits), NAN)
    edges = [*function.landmarks(signature), *itertools.product(values, repeat=4)]
    columns = np.hstack([fmt.decode(fmt.encode(np.transpose(edges))), draw(name, text, 100_000)])
    for part in definitions(name, text, rounding):
        found = estimates(find_formula(part, text == "f64").kernel, columns)
        assert np.mean(np.isinf(found[2][len(edges) :])) <= 1e-4
        for row in np.flatnonzero(np.isfinite(found[2][: len(edges) + 600])):
            answer = part.special(*columns[:, row].tolist())
            assert_encloses([column[row].item() for column in found], answer, fmt.precision)


@pytest.mark.parametrize(
    ("args", "side"),
    [((3, 0, 2, 0), 0), ((3, 2.0**-60, 2, 2.0**-60), -1), ((3, 1, 2, 2.0**-99), 1)],
)
def test_the_quotient_screen_tells_the_side_of_a_nearby_float(args, side):
    high, low, radius, _ = find_formula(definitions("cdiv")[0], False).kernel(*args)
    assert (high, np.sign(low)) == (1.5, side)
    assert radius <= abs(low) / 2**40
