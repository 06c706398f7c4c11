"""The quick and rough paths give the very tally that the full rules give."""

from fractions import Fraction
from functools import partial

import numpy as np
import pytest

from ulpcheck.formats import F32, Signature
from ulpcheck.functions import Context, find_function
from ulpcheck.inputs import KeyRange
from ulpcheck.judge.arrays import Judge
from ulpcheck.judge.tallying.recorder import Recorder
from ulpcheck.judge.verdict import Rules, Thresholds
from ulpcheck.language import default_backend
from ulpcheck.screen.tables import prepare_screens

EVERYTHING = [KeyRange(0, F32.mask)]
LENGTH = 3 * 4096 + 77
# Around each: zero, subnormal results, plateaus, powers of two, overflow, NaN, and plain curves.
CENTRES = {
    "exp": (1e-42, 1e-20, 1e-8, -1e-8, 0.6931472, 3.0, 88.72284, -87.33655, -103.97208, -500, 1e30),
    "sin": (1e-42, -1.1754944e-38, 2.0**-40, 2.0**-12, 0.5235988, 1.5707964, -3.1415927, 1e20),
    "log": (-1.0, 1.0, 2.7182817, 1e-40, 3.4028235e38),
    "sincos": (2.0**-40, 1.5707964, 1e20),
}
SPECIALS = np.array([0, 1 << 31, 0x7F800000, 0xFF800000, 0x7FC00000, 0x7F7FFFFF, 1], np.uint32)


def spoiled(right, random):
    """Right results, and ever worse ones."""
    count = len(right)

    def moved(most, share=1.0):
        steps = random.integers(-most, most + 1, count) * (random.random(count) < share)
        return right + steps.astype(np.uint32)

    yield from (right, moved(1), moved(5), moved(100, 0.01), moved(100), moved(1 << 25))
    yield np.where(random.random(count) < 0.3, random.choice(SPECIALS, count), right)
    yield np.where(np.arange(count) > 5000, right ^ np.uint32(1 << 31), right)
    yield from (np.full(count, special) for special in SPECIALS[:5])


def rounded(name, patterns):
    """Nearly always the right results, by NumPy's doubles."""
    functions = (np.sin, np.cos) if name == "sincos" else (getattr(np, name),)
    with np.errstate(all="ignore"):
        given = patterns.view(np.float32).astype(np.float64)
        return [function(given).astype(np.float32).view(np.uint32) for function in functions]


@pytest.mark.parametrize(
    ("name", "rules"),
    [
        ("exp", Rules()),
        ("exp", Rules(ftz=True, thresholds=Thresholds(steps=3))),
        ("sin", Rules(thresholds=Thresholds(ulp=Fraction(3, 2)))),
        ("sin", Rules(rounding="down")),
        ("sincos", Rules(thresholds=Thresholds(ulp=Fraction(50)))),
        # The result with the smaller error may be the one that is more steps off.
        ("sincos", Rules(rounding="up")),
        ("sincos", Rules(rounding="zero", thresholds=Thresholds(steps=1))),
        ("log", Rules(thresholds=Thresholds(ulp=Fraction(40), absolute=Fraction(1, 10**5)))),
    ],
)
def test_tallies_equal_those_of_the_full_rules(name, rules):
    backend, random = default_backend(), np.random.default_rng(7)
    signature = Signature((F32,), (F32, F32) if name == "sincos" else (F32,))
    context = Context(signature, rules.rounding)
    screens = prepare_screens(partial(find_function, name), context, EVERYTHING[0])
    judge = Judge(find_function(name), signature, rules, screens, backend)
    recorder = Recorder(judge, EVERYTHING, backend)
    for centre in CENTRES[name]:
        first = max(int(np.float32(centre).view(np.uint32)) - LENGTH // 2, 0)
        patterns = np.arange(first, first + LENGTH, dtype=np.uint32)
        trials = zip(*(spoiled(right, random) for right in rounded(name, patterns)), strict=True)
        for trial, got in enumerate(trials):
            tallies = []
            for consecutive in (True, False):
                recorder.add([patterns], got, consecutive)
                tallies.append(recorder.take())
            where = f"around {centre}, trial {trial}"
            assert tallies[0].digest == tallies[1].digest, where
            for fast, full in zip(*(tally.channels for tally in tallies), strict=True):
                assert_alike(fast, full, rules.rounding, where)


def assert_alike(fast, full, rounding, where):
    np.testing.assert_array_equal(fast.highs, full.highs, where)
    if rounding == "nearest":
        for field in ("sums", "peaks", "witnesses"):
            np.testing.assert_array_equal(getattr(fast, field), getattr(full, field), where)
    else:
        # A score's low bits hold its steps, and a faint rest is made just large enough to show.
        np.testing.assert_array_equal(fast.sums[:64], full.sums[:64], where)
        np.testing.assert_allclose(fast.peaks, full.peaks, atol=2.0**-16, err_msg=where)
