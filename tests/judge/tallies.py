"""Comparing two tallies of the same results."""

import numpy as np

from ulpcheck.judge.tallying.tally import SCORES_HIGH, sum_of_errors


def assert_alike(ours, theirs, where="", scores_differ=False, apart=2.0**-24):
    """If `scores_differ`, two errors of one result may be so far `apart`."""
    assert (ours.count, ours.digest) == (theirs.count, theirs.digest), where
    channels = ([*each.channels, *each.segments, each.failures] for each in (ours, theirs))
    for one, other in zip(*channels, strict=True):
        if one or other:
            for name in ("sums", "highs") if scores_differ else ("sums", "highs", "witnesses"):
                np.testing.assert_array_equal(
                    getattr(one, name), getattr(other, name), where + name
                )
            slack = apart * scores_differ
            np.testing.assert_allclose(one.peaks, other.peaks, rtol=0, atol=slack, err_msg=where)
    for one, other in zip(ours.sizes, theirs.sizes, strict=True):
        # A score's ranks are taken in f32, so they may round the other way.
        assert abs(one[:SCORES_HIGH] - other[:SCORES_HIGH]).max() <= 1, where
        slack = ours.count * apart * scores_differ
        assert abs(sum_of_errors(one) - sum_of_errors(other)) <= slack, where
