"""What a check's regions leave of its range."""

from collections import Counter
from itertools import product

from hypothesis import given
from hypothesis import strategies as st

from ulpcheck.formats import F16, Signature
from ulpcheck.gate.entry import Entry
from ulpcheck.gate.regions import with_rests, without
from ulpcheck.inputs import KeyRange, parse_ranges
from ulpcheck.options import Flags, Limits

RANGES = st.lists(st.integers(0, 5), min_size=2, max_size=2).map(
    lambda ends: KeyRange(*sorted(ends))
)
BOXES = st.tuples(RANGES, RANGES, RANGES)


def points(box):
    return list(product(*(range(low, high + 1) for low, high in box)))


@given(BOXES, BOXES)
def test_each_input_outside_a_region_is_left_once(box, hole):
    left = Counter(point for each in without(box, hole) for point in points(each))
    assert left == Counter(set(points(box)) - set(points(hole)))


def test_the_rest_of_a_whole_format_has_its_nans_and_zeros():
    entry = Entry("r", Flags(target="f", spacing="linear"), Limits(), regions=(("0:1",), ("2:3",)))
    rests = with_rests([entry], lambda flags: Signature((F16,), (F16,)))
    assert [each.flags.spacing for each in rests] == ["bits", "linear", "bits"]
    assert rests[0].flags.range == ("0xffff:-0",)
    sizes = [parse_ranges(each.flags.range, [F16])[0].size for each in rests]
    assert sum(sizes) == 65_536 - (0x3C00 + 1) - (0x200 + 1)
