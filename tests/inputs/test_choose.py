"""Ranges, exhaustive order, samples and edge values."""

import itertools
import math
import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from ulpcheck.errors import UsageError
from ulpcheck.formats import F16, F32, F64, FORMATS, I32, Signature, show_bits
from ulpcheck.functions import Definition, Function, all_functions, resolve_signature
from ulpcheck.inputs import KeyRange, choose, edge_values, parse_ranges
from ulpcheck.inputs.draws import uniform_below

PLAIN = Function("plain", "f:f", (Definition(abs),))
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)


def signature(formats):
    return Signature.named(tuple(formats.split(",")), ("f32",))


def chosen(formats, function=PLAIN, **flags):
    return choose(function, signature(formats), **flags)


def rows(columns):
    return list(zip(*(column.tolist() for column in columns), strict=True))


def draws(formats, samples, function=PLAIN, **flags):
    inputs = chosen(formats, function, samples=samples, **flags)
    return inputs.block(inputs.count - samples, inputs.count)


def edges(formats, function=PLAIN, ranges=()):
    types = signature(formats)
    return edge_values(function, types, parse_ranges(ranges, types.args))


def sevens(signature, words):
    return [np.full(words.shape[1], 7, fmt.dtype) for fmt in signature.args]


@pytest.mark.parametrize(
    ("formats", "text", "patterns"),
    [
        ("e5m2", "0:1", range(0x3D)),
        ("e5m2", "-1:1", [*range(0x3D), *range(0x80, 0xBD)]),
        ("e5m2", "-inf:-0", range(0x80, 0xFD)),
        ("e4m3", "ALL", range(256)),
        ("f16", "all", range(65536)),
        ("f32", "-0", [0x80000000]),
        ("f32", " 0x3f800000 : 0x1.000004p0 ", range(0x3F800000, 0x3F800003)),
        ("f64", "-5e-324:0", [0, 1 << 63, (1 << 63) + 1]),
        ("i32", "-2:1", [0, 1, 0xFFFFFFFE, 0xFFFFFFFF]),
        ("u32", "2147483647:2147483648", [0x7FFFFFFF, 0x80000000]),
        ("u64", "0xfffffffffffffffe:18446744073709551615", [2**64 - 2, 2**64 - 1]),
        ("u32", "5:200000", range(5, 200001)),
    ],
)
def test_exhaustive_inputs_ascend_by_bit_pattern(formats, text, patterns):
    inputs = chosen(formats, exhaustive=True, ranges=[text])
    (block,) = inputs.block(0, inputs.count)
    assert block.tolist() == list(patterns)
    assert block.dtype == FORMATS[formats].dtype
    assert block.ctypes.data % 64 == 0


@seeded
@given(
    st.lists(st.tuples(st.integers(-9, 9), st.integers(0, 9)), min_size=1, max_size=3), st.data()
)
def test_any_block_of_several_arguments_is_a_slice_of_their_product(spans, data):
    ranges = [f"{low}:{low + extra}" for low, extra in spans]
    inputs = chosen(",".join(["i32"] * len(spans)), exhaustive=True, ranges=ranges)
    axes = [sorted(n & I32.mask for n in range(low, low + extra + 1)) for low, extra in spans]
    want = list(itertools.product(*axes))
    start, stop = sorted(data.draw(st.integers(0, len(want))) for _ in range(2))
    assert inputs.count == len(want)
    assert rows(inputs.block(start, stop)) == want[start:stop]


def test_the_largest_sweep_reaches_its_last_input():
    inputs = chosen("e4m3,f32", exhaustive=True)
    assert inputs.count == 2**40
    assert rows(inputs.block(2**32 - 1, 2**32 + 1)) == [(0, 2**32 - 1), (1, 0)]
    assert rows(inputs.block(2**40 - 1, 2**40)) == [(255, 2**32 - 1)]


@pytest.mark.parametrize(
    ("formats", "flags", "message"),
    [
        ("f32", {"ranges": ["2:1"]}, "reversed; write 1:2"),
        ("f32", {"ranges": ["0:-0"]}, "reversed"),
        ("f32", {"ranges": ["0:nan"]}, "is NaN"),
        ("e4m3", {"ranges": ["0:1000"]}, "largest value is 448"),
        ("f32", {"ranges": ["1:"]}, "write LO:HI"),
        ("f32", {"ranges": ["1:2:3"]}, "write LO:HI"),
        ("f32", {"ranges": ["0:pi"]}, "--range 0:pi: 'pi' is not a number"),
        ("f32,f32", {"ranges": ["0:1"]}, "1 --range for 2 arguments"),
        ("f64", {"exhaustive": True}, "narrow --range"),
        ("f32", {"samples": 0}, "from 1 to"),
        ("f32", {"samples": 2**40 + 1}, "from 1 to"),
        ("f32", {"samples": 5, "exhaustive": True}, "only one"),
        ("f32", {"samples": 5, "file": "in.txt"}, "only one"),
        ("f32", {"ranges": ["0:1"], "file": "in.txt"}, "drop --range"),
        ("f32", {"spacing": "log"}, "bits or linear"),
        ("f32", {"spacing": "linear", "ranges": ["0:inf"]}, "finite ends"),
    ],
)
def test_bad_flags_are_refused(formats, flags, message):
    with pytest.raises(UsageError, match=message):
        chosen(formats, **flags)


def test_a_space_no_larger_than_the_sample_is_swept():
    assert chosen("f16", samples=65536).identity == chosen("f16", exhaustive=True).identity
    assert chosen("f16").mode == "exhaustive"
    assert chosen("f16", samples=65535).mode == "sampled"


@pytest.mark.parametrize("spacing", ["bits", "linear"])
def test_a_sample_is_the_same_in_any_blocks_and_after_pickling(spacing):
    flags = {"ranges": ["-3:1e10", "all", "-5:99"], "spacing": spacing, "seed": -3}
    inputs = chosen("f32,f64,i32", samples=20000, **flags)
    whole = rows(inputs.block(0, inputs.count))
    copy = pickle.loads(pickle.dumps(inputs))
    cuts = [0, 1, 1, 999, inputs.count - 20001, inputs.count - 19999, 17000, inputs.count]
    assert [row for cut in itertools.pairwise(cuts) for row in rows(copy.block(*cut))] == whole
    assert copy.identity == inputs.identity
    assert rows(draws("f32,f64,i32", 50, **flags)) == whole[-20000:][:50]


def test_identity_tells_sequences_apart():
    changes = [{}, {"seed": 1}, {"samples": 999}, {"spacing": "linear"}, {"ranges": ["0:1"]}]
    changes += [{"function": replace(PLAIN, sampler=sevens)}]
    assert len({chosen("f32", **change).identity for change in changes}) == len(changes)


def test_draws_are_even_where_a_remainder_would_be_biased():
    size = 3 << 62
    drawn = uniform_below(size, "test", np.arange(30000, dtype=np.uint64))
    assert stats.kstest(drawn / float(size), "uniform").pvalue > 0.001
    assert int(drawn.max()) < size


def test_draws_cover_their_ranges_evenly_and_independently():
    a, b, _ = draws("i32,i32,f64", 20000, ranges=["-3:3", "0:7", "all"])
    cells = np.bincount((a.view(np.int32) + 3) * 8 + b.view(np.int32))
    assert len(cells) == 56
    assert stats.chisquare(cells).pvalue > 0.001


@pytest.mark.parametrize(
    ("fmt", "text", "low", "high"),
    [(F32, "-87:88", -87, 88), (F64, "1e-3:2", 1e-3, 2), (F64, "all", -1.797e308, 1.797e308)],
)
def test_linear_draws_are_even_over_values(fmt, text, low, high):
    values = fmt.decode(*draws(fmt.name, 20000, ranges=[text], spacing="linear"))
    assert stats.kstest(values / 2, "uniform", (low / 2, high / 2 - low / 2)).pvalue > 0.001


def test_linear_doubles_near_zero_use_their_last_bit():
    (bits,) = draws("f64", 20000, ranges=["-1:1"], spacing="linear")
    assert 0.45 < np.mean(bits[abs(F64.decode(bits)) < 0.1] & 1) < 0.55


@seeded
@given(st.sampled_from(list(FORMATS)), st.sampled_from(["bits", "linear"]), st.data())
def test_every_input_lies_in_its_range(name, spacing, data):
    fmt = FORMATS[name]
    near_zero = st.integers(0, 9).map(lambda step: fmt.from_key((fmt.key(0) + step - 5) & fmt.mask))
    anywhere = st.integers(0, fmt.mask).map(fmt.from_key)
    finite = (anywhere | near_zero).filter(lambda bits: abs(fmt.value(bits)) < math.inf)
    ends = sorted((data.draw(finite), data.draw(finite)), key=fmt.key)
    text = ":".join(show_bits(end, fmt) for end in ends)
    inputs = chosen(f"{name},u64", samples=200, ranges=[text, "all"], spacing=spacing)
    keys = fmt.keys(inputs.block(0, inputs.count)[0])
    assert inputs.ranges[0] == KeyRange(*map(fmt.key, ends)) == (keys.min(), keys.max())


def test_a_sampler_supplies_only_the_free_arguments():
    function = replace(PLAIN, sampler=sevens)
    free, given = draws("f32,f32", 100, function, ranges=["all", "1:2"])
    assert set(free.tolist()) == {7}
    assert all(1 <= value <= 2 for value in F32.decode(given))
    assert 7 not in draws("f32", 100, function, spacing="linear")[0]


def test_edge_values_hold_the_special_values_and_every_binade_edge():
    sizes = {0, 1, 0x7FFFFF, 0x7F7FFFFF, 0x7F800000, 0x7F800001, 0x7FC00000, 0x40200000}
    sizes |= {(binade << 23) + step for binade in range(1, 255) for step in (-1, 0, 1)}
    assert sizes | {size | 1 << 31 for size in sizes} <= set(edges("f32")[0].tolist())
    assert {0, -1, 2**31 - 1, -(2**31), 2**20 + 1} <= set(I32.decode(*edges("i32")).tolist())


def test_breaks_and_landmarks_come_with_neighbours():
    marked = replace(PLAIN, results=(Definition(abs, breaks=(0.3,)),))
    marked = replace(marked, landmarks=lambda _: [(math.pi,), (-1e300,), (math.nan,)])
    want = {centre + step for centre in (0x3E99999A, 0x40490FDB) for step in range(-2, 3)}
    assert want <= set(edges("f32", marked)[0].tolist())
    assert F32.decode(*edges("f32", marked, ["1:3"])).max() == 3


def test_pairs_of_special_values_are_all_tried():
    specials = (0, 0x80000000, 1, 0x3F800000, 0xBF800000, 0x7F7FFFFF, 0xFF800000, 0x7F800001)
    assert set(itertools.product(specials, repeat=2)) <= set(rows(edges("f32,f32")))


@pytest.mark.parametrize("formats", [*FORMATS, "f64,f64,f64", "i32,f16", ",".join(["f32"] * 64)])
def test_edge_rows_are_distinct_and_few(formats):
    found = rows(edges(formats))
    assert (100 if formats in ("f32", "f64") or "," in formats else 15) < len(set(found))
    assert len(set(found)) == len(found) < 4200
    assert len(edges(formats, replace(PLAIN, default_samples=2000))[0]) < 350


def test_huge_orders_stay_out_of_a_slow_function():
    slow = replace(PLAIN, sampler=sevens, default_samples=2000)
    assert abs(I32.decode(edges("i32,f32", slow)[0])).max() <= 128
    assert I32.decode(edges("i32,f32", slow, ["0:5000", "all"])[0]).max() == 5000


@pytest.mark.slow
def test_every_built_in_function_can_be_sampled():
    for function in all_functions().values():
        takes_floats = "f" in function.shape
        first = function.shape.replace(":", ",").split(",")[0]
        types = resolve_signature(
            function, "f32" if takes_floats else {"n": "u64", "any": "f32"}.get(first, first)
        )
        inputs = choose(function, types, samples=10)
        block = inputs.block(0, inputs.count)
        assert [column.dtype for column in block] == [fmt.dtype for fmt in types.args]
        assert len(set(rows(block)[-10:])) > 1, function.name


@pytest.mark.parametrize("text", ["1e5:1e6", "1e5:inf", "-1e9"])
def test_a_range_past_the_format_is_not_taken_for_infinity(text):
    with pytest.raises(UsageError, match="holds no finite value"):
        parse_ranges([text], [F16])
    assert parse_ranges(["inf", "0x7c00"], [F16, F16]) == ((0xFC00, 0xFC00),) * 2
