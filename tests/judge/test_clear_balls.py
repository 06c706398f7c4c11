"""A ball that is taken to hold no boundary gets the ruling that its two ends would give."""

import random
from fractions import Fraction

import pytest

from ulpcheck.formats import F16, F32, F64, ROUNDINGS, Signature, find_format, round_exact
from ulpcheck.functions import find_function
from ulpcheck.judge.exact import ExactJudge, round_outward
from ulpcheck.judge.verdict import Rules, Thresholds
from ulpcheck.screen.enclosure import Ball

LIMITS = (
    Thresholds(),
    Thresholds(ulp=Fraction(4, 3)),
    Thresholds(ulp=Fraction(0)),
    Thresholds(ulp=Fraction(1), gap_below=True),
    Thresholds(steps=0, either_neighbour=True),
    Thresholds(absolute=Fraction(1, 3)),
)


@pytest.mark.parametrize("fmt", [F16, F32, F64, find_format("e4m3")], ids=str)
def test_balls_on_and_beside_every_boundary(fmt, monkeypatch):
    pick, clear = random.Random(1).choice, 0
    places = (0, 2, fmt.min_normal_bits, round_exact(fmt, Fraction(1)), fmt.max_bits - 1)
    for _ in range(1500):
        rules = Rules(pick(ROUNDINGS), ftz=pick((False, True)), thresholds=pick(LIMITS))
        judge = ExactJudge(find_function("exp"), Signature((fmt,), (fmt,)), rules)
        near, sign = pick(places), pick((1, -1))
        ulp = Fraction(2) ** fmt.split(near)[1]
        radius = ulp / (1 << pick((3, 40, 42, 90)))
        sixths = pick(range(-15, 16)) * ulp / 6 + pick((0, 1, -1, 3, -3, 4, -4)) * radius / 2
        ball = Ball(sign * (Fraction(fmt.value(near)) + sixths), radius)
        got = max(near + pick((-1, 0, 0, 1, 2)), 0) | (fmt.sign_bit if sign < 0 else 0)
        quick = judge._rule_ball(ball, got, fmt)
        clear += judge._spread_if_clear(ball, judge._rule(ball, got, fmt), fmt) is not None
        monkeypatch.setattr(judge, "_spread_if_clear", lambda *_: None)
        assert quick == judge._rule_ball(ball, got, fmt), (ball, got, rules)
    assert clear > 200


def test_errors_are_rounded_outward():
    third, largest = Fraction(1, 3), Fraction(F64.largest)
    assert round_outward(third) == 0.33333333333333337 == -round_outward(-third)
    assert round_outward(Fraction(1, 10)) == 0.1
    assert round_outward(Fraction(1, 1 << 2000)) == 5e-324
    assert round_outward(largest * 5) == round_outward(largest - third) == F64.largest
