"""C's complex functions: their values against MPC, and their special values against Annex G."""

import itertools
import math
import random

import numpy as np
import pytest

from trust import radii, verdicts
from trust.complex_functions import JUDGES, true_results
from trust.subject import Subject, rows_of
from ulpcheck.formats import F32, F64
from ulpcheck.functions import find_function, resolve_signature
from ulpcheck.inputs import choose
from ulpcheck.judge.exact import ExactJudge
from ulpcheck.judge.verdict import COMPARED, SKIPPED, Rules
from ulpcheck.screen.formulas import find_formula
from ulpcheck.targets import function_named

INF, NAN, PI = math.inf, math.nan, math.pi


def code_of(function, args, got, rounding="nearest"):
    function = function_named(function)
    judge = ExactJudge(function, resolve_signature(function, "f64"), Rules(rounding))
    patterns = (F64.encode(np.array(side, float)).tolist() for side in (args, got))
    judgement = judge.judge(*patterns)
    assert judgement.proved and judgement.mpmath_agrees()
    return judgement.headline.code


def draws(name, fmt, count):
    function = find_function(name)
    inputs = choose(function, resolve_signature(function, fmt.name), samples=count)
    return rows_of(
        [fmt.decode(column) for column in inputs.block(inputs.count - count, inputs.count)]
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", JUDGES)
def test_values_are_those_of_mpc(name):
    for args in draws(name, F64, 16) + draws(name, F32, 16):
        if truths := true_results(name, args, 160):
            sizes = [answers[0] for answers in truths]
            got = [float(y) if abs(y) < 2**1024 else INF if y > 0 else -INF for y in sizes]
            assert code_of(name, args, got) == COMPARED, args


@pytest.mark.parametrize("name", ["casin", "cacos", "casinh", "cacosh"])
@pytest.mark.parametrize("args", [(1.25, -0.75), (0.75, 1.25)])
def test_values_where_one_less_the_square_is_imaginary(name, args):
    got = [float(answers[0]) for answers in true_results(name, args, 160)]
    assert code_of(name, args, got) == COMPARED


@pytest.mark.slow
@pytest.mark.parametrize("fmt", [F32, F64], ids=str)
@pytest.mark.parametrize("name", JUDGES)
def test_screens_hold_the_true_value(name, fmt):
    """The kernels run as Python here, so nothing is compiled."""
    rows, answered = draws(name, fmt, 12), 0
    for args in rows:
        for part, definition in enumerate(find_function(name).results):
            with np.errstate(all="ignore"):
                estimate = [x.item() for x in find_formula(definition, fmt == F64).kernel(*args)]
            bits = radii.bits_needed(estimate[0], estimate[2]) if estimate[2] < INF else 0
            if bits and (truths := true_results(name, args, bits)):
                assert radii.share_used(estimate, truths[part][0], fmt, bits) <= 1, args
            answered += estimate[2] < INF
    assert answered >= 0.8 * len(rows) * (part + 1)


@pytest.mark.slow
def test_compiled_verdicts_are_those_of_mpc():
    subject = Subject("cexp", "f32")
    inputs = subject.inputs(400)
    verdicts.check_verdicts(subject, inputs.block(0, inputs.count), verdicts.RULES[1])
    assert subject.findings.counts and not subject.findings.faults


# From Annex G of C23, for the upper half-plane. A list has each value that it allows.
ZEROS, INFINITIES = [0.0, -0.0], [INF, -INF]
ANNEX_G = {
    "cabs": [(-INF, NAN, INF), (NAN, 1, NAN), (-0.0, 0, 0)],
    "carg": [(-0.0, 0, PI), (0, 0, 0), (-INF, INF, 3 * PI / 4), (INF, 1, 0)],
    "csqrt": [
        *((-0.0, 0, 0, 0), (NAN, INF, INF, INF), (-INF, 1, 0, INF), (INF, 1, INF, 0)),
        *((-INF, NAN, NAN, INFINITIES), (INF, NAN, INF, NAN), (-4, 0, 0, 2), (3, 4, 2, 1)),
    ],
    "cexp": [
        *((-0.0, 0, 1, 0), (1, INF, NAN, NAN), (INF, 0, INF, 0), (-INF, 2, -0.0, 0)),
        *((INF, 4, -INF, -INF), (-INF, INF, ZEROS, ZEROS), (INF, NAN, INFINITIES, NAN)),
        (NAN, 0, NAN, 0),
    ],
    "clog": [(-0.0, 0, -INF, PI), (-1, 0, 0, PI), (1, INF, INF, PI / 2), (NAN, INF, INF, NAN)],
    "clog1p": [(-1, 0, -INF, 0), (-2, 0, 0, PI), (-INF, 1, INF, PI), (1e-18, 1e-18, 1e-18, 1e-18)],
    "csinh": [
        *((0, INF, ZEROS, NAN), (0, 2, -0.0, math.sin(2)), (INF, 0, INF, 0), (NAN, 0, NAN, 0)),
        *((INF, 2, -INF, INF), (INF, INF, INFINITIES, NAN), (1, NAN, NAN, NAN)),
    ],
    "csin": [(INF, 0, NAN, ZEROS), (0, INF, 0, INF), (2, 0, math.sin(2), -0.0)],
    "ccosh": [
        *((0, 0, 1, 0), (0, NAN, NAN, ZEROS), (-INF, 0, INF, -0.0), (NAN, 0, NAN, ZEROS)),
        *((INF, INF, INFINITIES, NAN), (INF, NAN, INF, NAN), (INF, 4, -INF, -INF)),
    ],
    "ccos": [(0, 0, 1, -0.0), (1, INF, INF, -INF), (NAN, INF, INF, NAN)],
    "ctanh": [
        *((0, INF, 0, NAN), (1, INF, NAN, NAN), (-INF, 2, -1, -0.0), (INF, NAN, 1, ZEROS)),
        (NAN, 0, NAN, 0),
    ],
    "ctan": [(INF, 0, NAN, 0), (2, INF, -0.0, 1)],
    "casinh": [
        *((-0.0, 0, -0.0, 0), (1, INF, INF, PI / 2), (INF, INF, INF, PI / 4), (NAN, 0, NAN, 0)),
        *((NAN, INF, INFINITIES, NAN), (-INF, NAN, -INF, NAN), (-0.0, 1, -0.0, PI / 2)),
    ],
    "casin": [(2, 0, PI / 2, 1.3169578969248168), (0, NAN, 0, NAN), (-1, 0, -PI / 2, 0)],
    "cacos": [
        *((-0.0, 0, PI / 2, -0.0), (0, NAN, PI / 2, NAN), (-INF, 1, PI, -INF), (INF, 1, 0, -INF)),
        *((INF, NAN, NAN, INFINITIES), (NAN, INF, NAN, -INF), (2, 0, 0, -1.3169578969248168)),
    ],
    "cacosh": [
        *((0, NAN, NAN, [PI / 2, -PI / 2]), (-INF, INF, INF, 3 * PI / 4), (NAN, INF, INF, NAN)),
        *((-1, 0, 0, PI), (1, 0, 0, 0)),
    ],
    "catanh": [
        *((1, 0, INF, 0), (-0.0, NAN, -0.0, NAN), (1, INF, 0, PI / 2), (-INF, NAN, -0.0, NAN)),
        *((NAN, INF, ZEROS, PI / 2), (NAN, 0, NAN, NAN), (INF, 0, 0, PI / 2)),
    ],
    "catan": [(0, 1, 0, INF), (INF, 1, PI / 2, 0), (-0.0, INF, -PI / 2, 0)],
}


@pytest.mark.parametrize("name", ANNEX_G)
def test_special_values_and_their_conjugates(name):
    for x, y, *parts in ANNEX_G[name]:
        allowed = [[float(v) for v in (p if isinstance(p, list) else [p])] for p in parts]
        for side in (1.0, -1.0) if y == y else (1.0,):
            signs = [1.0, side] if len(parts) == 2 else [side if name == "carg" else 1.0]
            for got in itertools.product(*([v, -v] for v, *_ in allowed)):
                is_right = all(
                    repr(v * sign) in map(repr, own)
                    for v, sign, own in zip(got, signs, allowed, strict=True)
                )
                assert (code_of(name, (x, side * y), got) == COMPARED) == is_right, (x, y, got)


@pytest.mark.parametrize("name", ANNEX_G)
def test_screens_agree_with_the_definitions_at_special_values(name):
    values = (0.0, -0.0, INF, -INF, NAN, 1.0, -2.0)
    rows = random.Random(name).sample(list(itertools.product(values, values)), 12)
    for args in rows:
        with np.errstate(all="ignore"):
            found = [find_formula(d, False).kernel(*args) for d in find_function(name).results]
        if all(radius < INF for _, _, radius, _ in found):
            wide = [find_formula(d, True).kernel(*args) for d in find_function(name).results]
            got, close = ([math.ldexp(e[0], int(e[3])) for e in each] for each in (wide, found))
            assert code_of(name, args, got) == COMPARED, args
            assert repr(np.float32(got).tolist()) == repr(np.float32(close).tolist()), args


@pytest.mark.parametrize("rounding", ["nearest", "up"])
@pytest.mark.parametrize(
    "args, got",
    [
        ((1, 1, 3, 0), (-2, 2)),
        ((-4, -0.0, 0.25, 0), (1, -1)),
        ((3, 4, 1.5, 0), (2, 11)),
        ((0, 2, -3, 0), (-0.0, 0.125)),
        ((0, 1, 1e30, 0), (1, 0)),
        ((5, 7, 0, 0), (1, -0.0)),
        ((1, 0, 2.5, 7), (1, 0)),
        ((0, 0, 2, 1), (0, -0.0)),
    ],
)
def test_exact_powers(args, got, rounding):
    assert code_of("cpow", args, got, rounding) == COMPARED


def test_powers_that_c_leaves_open_are_skipped():
    for args in ((0, 0, -1, 0), (0, 0, 0, 0), (INF, 0, 2, 0), (1, 0, NAN, 0)):
        assert code_of("cpow", args, (1, 1)) == SKIPPED


def test_samples_visit_the_cuts_the_circle_and_unequal_parts():
    x, y = np.array(draws("cacos", F32, 4000)).T
    with np.errstate(all="ignore"):
        regions = [(abs(x) > 1) & (y == 0) & (np.signbit(y) == side) for side in (False, True)]
        regions += [(x == 0) & (abs(y) > 1), (abs(np.hypot(x, y) - 1) < 1e-6) & (abs(x * y) > 0.01)]
        regions += [(abs(y) < abs(x) * 1e-20) & (y != 0) & (abs(x) < 100)]
    assert all(region.sum() > 30 for region in regions)


@pytest.mark.parametrize(
    "text, args, got",
    [
        ("def f(z: complex):\n    return sqrt(z)", (-4, -0.0), (0, -2)),
        ("def f(z: mpc, w: mpc) -> mpc:\n    return z / w + 1", (2, 4, 1, 1), (4, 1)),
        ("def f(z: complex) -> float:\n    return abs(z) + 1", (3, 4), (6,)),
        ("def f(t) -> complex:\n    return expj(t)", (1,), (math.cos(1), math.sin(1))),
    ],
)
def test_a_users_definition_may_be_complex(tmp_path, text, args, got):
    (tmp_path / "f.py").write_text(f"from mpmath import *\n{text}\n")
    name = f"{tmp_path}/f.py:f"
    assert function_named(name).is_complex == (len(got) == 2)
    assert code_of(name, args, got) == COMPARED
    assert code_of(name, args, (*got[:-1], -got[-1])) != COMPARED


@pytest.mark.parametrize(
    "text", ["1 / (1 + exp(-z))", "log(z) * sqrt(z)", "z**z - cos(z)", "z + sqrt(z.real)"]
)
def test_a_users_complex_definition_is_screened(tmp_path, text):
    (tmp_path / "f.py").write_text(f"from mpmath import *\ndef f(z: complex):\n    return {text}\n")
    name, answered = f"{tmp_path}/f.py:f", 0
    kernels = [find_formula(part, True).kernel for part in function_named(name).results]
    for args in itertools.product((-2.5, 0.75), (-3.25, 0.125)):
        estimates = [kernel(*args) for kernel in kernels]
        if all(radius < INF for _, _, radius, _ in estimates):
            got = [math.ldexp(high, int(scale)) for high, _, _, scale in estimates]
            assert code_of(name, args, got) == COMPARED, args
            answered += 1
    assert answered == (2 if "real" in text else 4)
