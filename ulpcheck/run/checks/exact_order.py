"""Which of two inputs has the greater exact value."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import Bits
from ulpcheck.functions import Function
from ulpcheck.judge.compiled import address
from ulpcheck.language import Array, default_backend, f64, helper, i32, i64, isnan, native
from ulpcheck.run.checks.reference import DOUBT, Reference
from ulpcheck.run.job import Job
from ulpcheck.screen.estimates import load
from ulpcheck.screen.formulas.estimate import SATURATING_SCALE, TINY_SCALE, Estimate
from ulpcheck.screen.values import exponent_of, power_of_two


@helper
def _binade(estimate: Estimate) -> i64:
    return i64(2 * TINY_SCALE) if estimate[0] == 0 else exponent_of(abs(estimate[0])) + estimate[3]


@helper
def _order(first: Estimate, second: Estimate) -> i32:
    """The sign of first - second, or DOUBT."""
    if first[2] + second[2] == math.inf:
        return i32(DOUBT)
    if isnan(first[0]) or isnan(second[0]):
        return i32(0)
    if abs(first[0]) == math.inf or abs(second[0]) == math.inf:
        return i32(first[0] > second[0]) - i32(first[0] < second[0])
    beyond = max(first[3], second[3]) <= TINY_SCALE or min(first[3], second[3]) >= SATURATING_SCALE
    if beyond:  # Their magnitudes mean nothing.
        return i32(first[0] > 0) - i32(second[0] > 0)
    top = max(_binade(first), _binade(second))
    one = power_of_two(min(max(first[3] - top, i64(-1000)), i64(1000)))
    two = power_of_two(min(max(second[3] - top, i64(-1000)), i64(1000)))
    gap = (first[0] * one - second[0] * two) + (first[1] * one - second[1] * two)
    radius = first[2] * one + second[2] * two
    if abs(gap) <= radius + (abs(first[1] * one) + abs(second[1] * two)) * 2.0**-51:
        return i32(DOUBT) if radius > 0 else i32(0)
    return i32(1) if gap > 0 else i32(-1)


@helper
def _order_all(count: i64, first: Array[f64], second: Array[f64], signs: Array[i32]) -> None:
    for i in range(count):
        signs[i] = _order(load(first, i), load(second, i))


class ExactOrder:
    def __init__(self, job: Job, function: Function) -> None:
        self._reference = Reference(job, function)
        self._kernel = native(_order_all, default_backend())

    def __call__(self, ours: Bits, theirs: Bits, place: int) -> NDArray[np.int32]:
        """The sign of f(ours) - f(theirs), for one result; 0 where even balls cannot tell."""

        def rule(lanes: Any, estimates: Sequence[int], signs: NDArray[np.int32]) -> None:
            self._kernel(len(signs), *estimates, address(signs))

        signs = self._reference.decide(rule, place, [ours], [theirs])
        signs[signs == DOUBT] = 0
        return signs
