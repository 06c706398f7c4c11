"""A screen's rows are proved: nothing hides from them, and a wrong row fails its proof."""

import math
import random
from fractions import Fraction

import gmpy2
import numpy as np
import pytest

from trust.radii import estimates, share_used
from ulpcheck.balls.working import evaluation
from ulpcheck.formats import F32, F64
from ulpcheck.functions import Context, find_function, resolve_signature
from ulpcheck.functions.user.loading import load_function
from ulpcheck.judge.arrays import Judge
from ulpcheck.judge.verdict import OVER_LIMIT, Rules, Thresholds
from ulpcheck.screen.enclosure import on_balls
from ulpcheck.screen.estimates import piece_evaluator
from ulpcheck.screen.fit import Fitter
from ulpcheck.screen.pieces import COMPENSATED, KIND, NARROW, POLYNOMIAL, RADIUS, STEP, TERMS, WIDE
from ulpcheck.screen.polynomials import compensated_error
from ulpcheck.screen.proof import Piece
from ulpcheck.screen.tables import prepare_screens

ONE, BINADE = 0x3F800000, 1 << 23
FEATURES = {
    "bump": "{height} * exp(-((x - {place}) / {width}) ** 2)",
    "step": "({height} if x > {place} else 0)",
    "notch": "(-{height} if abs(x - {place}) < {width} else 0)",
    "tent": "{height} * max(0, 1 - abs(x - {place}) / {width})",
    "line": "{height} / (1 + ((x - {place}) / {width}) ** 2)",
}


def judge_of(tmp_path, text, rules, low=ONE, size=BINADE):
    (tmp_path / "defs.py").write_text(f"import math\nfrom mpmath import *\n{text}\n")
    function = load_function(tmp_path / "defs.py", "f")
    signature = resolve_signature(function, "f32")
    keys = F32.key(low), F32.key(low + size - 1)
    screens = prepare_screens(lambda: function, Context(signature, rules.rounding), keys)
    return Judge(function, signature, rules, screens, "c")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("feature", FEATURES)
def test_a_hidden_feature_is_found(tmp_path, feature, seed):
    """The routine is the smooth part alone. It must fail where MPFR says, and nowhere else."""
    draw = random.Random(f"{feature} {seed}")
    place, width = f"{draw.uniform(1.05, 1.95):.9f}", f"{10 ** draw.uniform(-6.5, -3):.3e}"
    height = f"{10 ** draw.uniform(-5.5, 0):.3e}"
    hidden = FEATURES[feature].format(place=place, width=width, height=height)
    rules = Rules(thresholds=Thresholds(ulp=2))
    judge = judge_of(tmp_path, f"def f(x): return exp(x) + {hidden}", rules)

    centre = int(F32.encode([float(place)])[0])
    near = centre + np.arange(-40, 40)
    spread = centre + np.arange(-40, 40) * math.ceil(float(width) * 2**20)
    patterns = np.concatenate([near, spread, draw.sample(range(ONE, ONE + BINADE), 40)])
    patterns = patterns.astype(np.uint32)
    got = np.exp(patterns.view(np.float32).astype(float)).astype(np.float32)
    over = judge.verdicts([patterns], [got.view(np.uint32)]).codes & OVER_LIMIT != 0

    exact = FEATURES[feature].format(place="place", width="width", height="height")
    with gmpy2.context(precision=200):
        names = {"place": place, "width": width, "height": height}
        names = {"exp": gmpy2.exp, **{name: gmpy2.mpfr(text) for name, text in names.items()}}
        xs = map(gmpy2.mpfr, patterns.view(np.float32).tolist())
        values = [gmpy2.exp(x) + eval(exact, {**names, "x": x}) for x in xs]
        pairs = zip(values, got.tolist(), strict=True)
        right = [abs(y - result) > gmpy2.exp2(gmpy2.get_exp(y) - 23) for y, result in pairs]
    assert any(right) and over.tolist() == right
    table = judge.screens[0].table
    unscreened = np.isinf(table.rows[:, RADIUS]) & (table.starts // BINADE == ONE // BINADE)
    assert (2 / table.rows[unscreened, STEP]).sum() < 4096  # So the screen itself has the feature.


@pytest.mark.parametrize(
    ("formula", "low"),
    [
        ("x * x", ONE),
        ("3 * x + 1", ONE),
        ("x * min(max(x + 3, 0), 6) / 6", 0x40000000),
        ("x + exp(-x)", 0x42000000),
        ("x + 1", 0x20000000),
        ("1 - tanh(x) ** 2", 0x42000000),
        ("log(x + sqrt(x * x + 1))", 0xF0000000),
    ],
)
def test_rows_of_users_definitions_hold_mpfrs_value(tmp_path, formula, low):
    judge = judge_of(tmp_path, f"def f(x): return {formula}", Rules(), low)
    patterns = np.random.default_rng(1).integers(low, low + BINADE, 50).astype(np.uint32)
    found = zip(*(part.tolist() for part in estimates(judge.screens[0], [patterns])), strict=True)
    with gmpy2.context(precision=1000):
        for x, estimate in zip(patterns.view(np.float32).tolist(), found, strict=True):
            y = gmpy2.mpq(eval(formula, {**vars(gmpy2), "x": gmpy2.mpfr(x)}))
            assert estimate[2] < math.inf and share_used(estimate, y, F32, 600) <= 1


@pytest.mark.parametrize("tier", [NARROW, WIDE], ids=lambda tier: tier.name)
@pytest.mark.parametrize("name", ["log", "tgamma", "erfc"])
def test_a_smaller_radius_or_a_wrong_coefficient_fails_the_proof(name, tier):
    function = find_function(name)
    (definition,) = function.definitions(Context(resolve_signature(function, "f32")))
    first = int(tier.format.encode([4.0])[0])
    pieces = Fitter(definition, tier, False, 32).fit_binade(first, tier.format.min_normal_bits)
    assert (pieces.rows[:, KIND] == POLYNOMIAL).all()
    for start, row in zip(pieces.starts.tolist(), pieces.rows.tolist(), strict=True):
        piece = Piece(tier, start, round(2 / row[STEP]))
        with evaluation(tier.accuracy + 84, piece.working()):
            model = on_balls(definition, piece.x).model()
            assert row[RADIUS] / 2 < piece.radius(POLYNOMIAL, row[TERMS:], model) <= row[RADIUS]
            for place in range(len(row) - TERMS - tier.degree - 1, len(row) - TERMS):
                terms = row[TERMS:]
                terms[place] += 3 * row[RADIUS]
                assert piece.radius(POLYNOMIAL, terms, model) > row[RADIUS]


@pytest.mark.parametrize(
    "special",
    [
        "{1.3125: math.nan}",
        "lambda x: math.nan if x * 16 == 21 else None",
        "lambda x: {1.3125: math.nan}.get(x)",
    ],
)
def test_declared_values_hold_in_the_screen(tmp_path, special):
    text = f"from ulpcheck import declare\n@declare(special={special})\ndef f(x): return exp(x)"
    judge = judge_of(tmp_path, text, Rules())
    patterns = F32.encode([1.3125])
    assert estimates(judge.screens[0], [patterns])[2][0] == math.inf


def test_what_balls_cannot_follow_is_fitted_only_on_its_authors_word(tmp_path):
    text = "from ulpcheck import declare\n@declare(smooth={})\ndef f(x): return ellipk(x / 4)"
    patterns = F32.encode([1.5])
    plain, vouched = (judge_of(tmp_path, text.format(word), Rules()) for word in (False, True))
    assert estimates(plain.screens[0], [patterns])[2][0] == math.inf
    high, _, radius, _ = estimates(vouched.screens[0], [patterns])
    with gmpy2.context(precision=100):
        right = gmpy2.const_pi() / 2 / gmpy2.agm(1, gmpy2.sqrt(0.625))
    assert abs(high[0] - right) < radius[0] < 2.0**-43


@pytest.mark.parametrize("seed", range(40))
def test_the_compensated_rule_keeps_to_its_bound(seed):
    """The terms are as large as is allowed, have any signs, and may fall slowly or not at all."""
    draw, size = random.Random(seed), 1 << 52
    first, ratio = (
        draw.choice([1, -1, 2 - 2.0**-52, draw.uniform(1, 2)]),
        draw.choice([1, 0.1, 0.01]),
    )
    later = [draw.uniform(-(seed % 2), 1) * ratio**n for n in range(WIDE.degree)]
    later[COMPENSATED - 1 :] = [term * (seed % 4 > 1) for term in later[COMPENSATED - 1 :]]
    highs = [first, *(term * 6.999 * abs(first) / sum(map(abs, later)) for term in later)]
    lows = [draw.uniform(-0.5, 0.5) * math.ulp(high) * bool(high) for high in highs]
    rows = np.array([*WIDE.row(POLYNOMIAL, size)[:TERMS], *highs, *lows])
    evaluate, bound = piece_evaluator(WIDE, None), compensated_error(highs)
    for pattern in (0, size - 1, *(draw.randrange(size) for _ in range(6))):
        high, low, _, _ = evaluate(POLYNOMIAL, np.uint64(pattern), np.uint64(size // 2), rows, 0)
        t = Fraction(2 * pattern, size) - 1
        terms = enumerate(zip(highs, lows, strict=True))
        exact = sum((Fraction(a) + Fraction(b)) * t**n for n, (a, b) in terms)
        assert abs(Fraction(high) + Fraction(low) - exact) <= bound < 2.0**-44
    assert compensated_error([highs[0] / 1.01, *highs[1:]]) == math.inf


def test_the_last_binade_of_doubles_is_fitted():
    """Its end, 2^1024, is no double."""
    function = find_function("log")
    context = Context(resolve_signature(function, "f64"), "nearest")
    (table,) = prepare_screens(lambda: function, context, (F64.key(F64.max_bits),) * 2)
    last = table.starts.searchsorted(np.uint64(F64.max_bits), "right") - 1
    assert table.rows[last, KIND] == POLYNOMIAL and table.rows[last, RADIUS] < 2.0**-60
