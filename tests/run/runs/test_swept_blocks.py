"""Tallies merge to the same bits however inputs are cut up, and survive being stored."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ulpcheck.formats import Signature
from ulpcheck.functions import find_function
from ulpcheck.inputs import KeyRange
from ulpcheck.judge.arrays import Judge
from ulpcheck.judge.tallying.recorder import Recorder
from ulpcheck.judge.tallying.tally import Tally
from ulpcheck.judge.verdict import Rules, Thresholds
from ulpcheck.language import default_backend
from ulpcheck.run.swept_blocks import SweptBlocks, from_slice, to_slice, without

SIGNATURE = Signature.named(("f32",), ("f32",))
RANGES = [KeyRange(0, 2**32 - 1)]
# Few values, so that cells are shared and errors tie; with every kind of mismatch among them.
VALUES = [0.0, -0.0, 1.0, 1.0000001, 2.0, 4.0, 4.0000005, 16.0, -1.0, np.inf, np.nan]
PAIRS = st.tuples(st.sampled_from(VALUES), st.sampled_from(VALUES))


@pytest.fixture(scope="module")
def tally_of():
    rules = Rules(thresholds=Thresholds(steps=1))
    judge = Judge(find_function("sqrt"), SIGNATURE, rules, None, default_backend())
    recorder = Recorder(judge, RANGES, default_backend())

    def tally(pairs):
        given, got = np.array(pairs, np.float32).view(np.uint32).T.copy()
        recorder.add([given], [got])
        return recorder.take()

    return tally


@settings(max_examples=60, deadline=None, database=None)
@given(st.lists(st.lists(PAIRS, min_size=1, max_size=5), min_size=1, max_size=5), st.randoms())
def test_any_cut_and_order_merges_to_the_tally_of_the_whole(tally_of, blocks, random):
    whole = SweptBlocks(
        tally_of([pair for block in blocks for pair in block]), [range(len(blocks))]
    )
    parts = [SweptBlocks(tally_of(block), [range(n, n + 1)]) for n, block in enumerate(blocks)]
    while len(parts) > 1:
        random.shuffle(parts)
        stored = from_slice(to_slice(parts.pop(), {}), Tally.empty(SIGNATURE, RANGES), "part")
        parts[0].add(stored.done, stored.tally)
    assert to_slice(parts[0], {}) == to_slice(whole, {})


SPANS = st.builds(range, st.integers(0, 30), st.integers(0, 30))


@settings(deadline=None, database=None)
@given(SPANS, st.lists(SPANS.filter(len), max_size=5))
def test_without_is_a_difference_of_sets(blocks, taken):
    left = [block for span in without(blocks, taken) for block in span]
    assert left == sorted(set(blocks).difference(*taken))
