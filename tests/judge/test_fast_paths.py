"""The kernels for consecutive inputs give the very tally that judging each input gives."""

from fractions import Fraction
from functools import partial

import numpy as np
import pytest
from judge.tallies import assert_alike

from ulpcheck.formats import F32, F64
from ulpcheck.functions import Context, find_function, resolve_signature
from ulpcheck.judge.arrays import Judge
from ulpcheck.judge.piecewise_limits import floor_of
from ulpcheck.judge.tallying.recorder import Recorder
from ulpcheck.judge.tallying.scored_spans import MAX_SPAN
from ulpcheck.judge.verdict import COMPARED, MISROUNDED, OVER_LIMIT, Rules, Thresholds
from ulpcheck.language import default_backend
from ulpcheck.options.zones import ArgumentRange, Zone
from ulpcheck.screen.tables import prepare_screens

LENGTH = 3 * 4096 + 77
# Around each: zero, subnormal results, plateaus, powers of two, overflow, NaN, and plain curves.
CENTRES = {
    "exp": (1e-42, 1e-20, 1e-8, -1e-8, 0.6931472, 3.0, 88.72284, -87.33655, -103.97208, -500, 1e30),
    "sin": (1e-42, -1.1754944e-38, 2.0**-40, 2.0**-12, 0.5235988, 1.5707964, -3.1415927, 1e20),
    "log": (-1.0, 1.0, 2.7182817, 1e-40, 3.4028235e38),
    "sincos": (2.0**-40, 1.5707964, 1e20),
    "lrint": (0.5, 2.0**23, -(2.0**63)),
    "frexp": (1e-42, 1.0),
    "cos": (1e-5, 2.0**-13, 0.5, 1.0471976, 1.5707964, 3.1415927, 1e20),
}
DOUBLES = {
    "exp": (1e-12, 0.6931471805599453, 3.0, 700.0, -708.3964185322641),
    "tanh": (1e-310, -1e-200, 2.0**-100, 1e-20),
}
ZONES = (
    Zone("absolute", "1e-6", spans=(ArgumentRange(low=1, high=1.5707964),)),
    Zone(
        "steps", spans=(ArgumentRange(low=1.0001 * 2.0**-40, high=1.0002 * 2.0**-40),)
    ),  # On a line.
    Zone("ulp", "2", "0.5"),
)
NEARLY_RIGHT = {
    "sincos": lambda x: (np.sin(x), np.cos(x)),
    "lrint": lambda x: (np.rint(x),),
    "frexp": np.frexp,
}


def spoiled(right, fmt, random):
    """Right results, and ever worse ones."""
    count, floats = len(right), F64 if fmt.width == 64 else F32
    specials = floats.encode([0.0, -0.0, np.inf, -np.inf, np.nan, 3.4028235e38, 1e-45])

    def moved(most, share=1.0):
        steps = random.integers(-most, most + 1, count) * (random.random(count) < share)
        return right + steps.astype(fmt.dtype)

    yield from (right, right + 1, moved(1), moved(5), moved(100, 0.01), moved(100), moved(1 << 25))
    yield np.where(random.random(count) < 0.3, random.choice(specials, count), right)
    yield np.where(np.arange(count) > 5000, right ^ fmt.dtype.type(fmt.sign_bit), right)
    # So few that the span is still scored, and at both ends of the order of patterns.
    ends = floats.encode([0.0, -np.nan]).astype(fmt.dtype)
    yield np.where(random.random(count) < 0.002, random.choice(ends, count), moved(1))
    yield from (np.full(count, special) for special in specials[:5])
    yield from planted(right, fmt, [*specials.astype(fmt.dtype), fmt.dtype.type(fmt.mask)], random)


def planted(right, fmt, specials, random):
    """One wrong lane among results that set no record, and so take a shortcut."""
    count, kind = len(right), fmt.dtype.type
    wrap = count - MAX_SPAN  # Where the kernel starts.
    edges = [0, 1, 7, 8, 511, 512, MAX_SPAN - 1, MAX_SPAN, wrap - 1, wrap, count - 2, count - 1]
    noisy, uneven = right + random.integers(1000, 1050, count).astype(fmt.dtype), right + kind(1000)
    # The least results then hold every record but that of the absolute error.
    least = count - 64 + np.argsort(right[-64:] & kind(fmt.sign_bit - 1))[:2]
    uneven[least] = right[least] + np.array([3000, -3000]).astype(fmt.dtype)
    for usual in (right, noisy, uneven):
        faults = [usual + kind(1), usual - kind(3), usual + kind(60), usual + kind(1 << 23), right]
        faults += [usual ^ kind(fmt.sign_bit), *(np.full(count, each) for each in specials)]
        for fault in faults:
            lane = random.choice(edges) if random.random() < 0.5 else random.integers(count)
            yield np.where(np.arange(count) == lane, fault, usual)


def rounded(name, patterns, signature):
    """Nearly always the right results, by NumPy's doubles."""
    function = NEARLY_RIGHT.get(name, lambda x: (getattr(np, name)(x),))
    with np.errstate(all="ignore"):
        values = function(signature.args[0].decode(patterns))
        pairs = zip(values, signature.results, strict=True)
        return [value.astype(fmt.native).view(fmt.dtype) for value, fmt in pairs]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "fmt", "rules"),
    [
        ("exp", F32, Rules(ftz=True, thresholds=Thresholds(steps=3))),
        ("sin", F32, Rules(thresholds=floor_of(ZONES))),
        # The result with the smaller error may be the one that is more steps off.
        ("sincos", F32, Rules(rounding="zero", thresholds=Thresholds(steps=1))),
        ("log", F32, Rules("down", thresholds=Thresholds(steps=40, relative=Fraction(1, 10**5)))),
        ("cos", F32, Rules(thresholds=Thresholds(ulp=Fraction(1), absolute=Fraction(3, 10**7)))),
        ("lrint", F32, Rules()),
        ("frexp", F32, Rules()),
        ("exp", F64, Rules(thresholds=Thresholds(ulp=Fraction(3), relative=Fraction(1, 10**15)))),
        ("tanh", F64, Rules(thresholds=Thresholds(steps=2, absolute=Fraction(1, 10**45)))),
    ],
)
def test_tallies_equal_those_of_judging_each_input(name, fmt, rules):
    backend, random, function = default_backend(), np.random.default_rng(7), find_function(name)
    signature = resolve_signature(function, fmt.name)
    centres = fmt.encode((CENTRES if fmt == F32 else DOUBLES)[name]).tolist()
    cuts = sorted(fmt.key(centre + 1000) for centre in centres) if name != "exp" else []
    for centre in centres:
        first = max(centre - LENGTH // 2, 0)
        keys = tuple(sorted(map(fmt.key, (first, first + LENGTH)))) if fmt == F64 else (0, F32.mask)
        if fmt == F64 or centre == centres[0]:
            context = Context(signature, rules.rounding)
            screens = prepare_screens(partial(find_function, name), context, keys)
            judge = Judge(function, signature, rules, screens, backend)
            recorder = Recorder(judge, [(0, fmt.mask)], backend, cuts)
        patterns = np.arange(first, first + LENGTH, dtype=fmt.dtype)
        rights = zip(rounded(name, patterns, signature), signature.results, strict=True)
        trials = zip(*(spoiled(*right, random) for right in rights), strict=True)
        for trial, got in enumerate(trials):
            tallies = []
            for consecutive in (True, False):
                recorder.add([patterns], got, consecutive)
                tallies.append(recorder.take())
            # A parabola's score may round the other way from the polynomial's.
            assert_alike(*tallies, f"around {centre:#x}, trial {trial}", scores_differ=fmt == F64)


@pytest.mark.slow
def test_a_constant_result_that_misses_an_inherited_limit_only_between_the_ends_fails():
    backend, function = default_backend(), find_function("tanh")
    signature = resolve_signature(function, "f32")
    rules = Rules(thresholds=floor_of((Zone("absolute", inherits="tanh"),)))
    first, one = F32.encode([64.0, 1.0]).tolist()
    patterns = np.arange(first, first + (1 << 17), dtype=np.uint32)
    keys = F32.key(first), F32.key(first + len(patterns))
    screens = prepare_screens(partial(find_function, "tanh"), rules.context(signature), keys)
    judge = Judge(function, signature, rules, screens, backend)
    recorder, tallies = Recorder(judge, [(0, F32.mask)], backend), []
    for consecutive in (True, False):
        recorder.add([patterns], [np.full_like(patterns, one - 280)], consecutive)
        tallies.append(recorder.take())
    assert 0 < tallies[0].channels[0].sums[COMPARED | MISROUNDED | OVER_LIMIT] < len(patterns)
    assert_alike(*tallies)


def test_the_floor_of_mixed_zones_keeps_a_limit_that_a_right_result_may_miss():
    floor = floor_of((ZONES[0], Zone("ulp", "0.5")))
    assert (floor.steps, floor.ulp) == (0, Fraction(1, 2))
