"""The range, monotonic and symmetry checks, on planted faults and on captures."""

import numpy as np
import pytest

from ulpcheck.formats import BF16, F16

ALL_F16 = np.arange(1 << 16, dtype=np.uint16).view(np.float16)


def rounded(function):
    return lambda x: function(x.astype(np.float64)).astype(x.dtype)


def altered(function, changes):
    """The function, with other results at some bit patterns."""

    def routine(x):
        y = function(x)
        for bits, value in changes.items():
            y[x.view(f"u{x.itemsize}") == bits] = value
        return y

    return routine


def flushing(function):
    return lambda x: (y := function(x)) * (abs(y) >= np.finfo(x.dtype).tiny)


def inputs_of(found):
    return [int(example.args[0], 16) for example in found.examples]


def test_a_tanh_just_above_one(check):
    """As ONNX Runtime's gave, at this input."""
    x = int(np.float32(float.fromhex("0x1.0de354p+3")).view(np.uint32))
    routine = altered(rounded(np.tanh), {x: 1.0000001})
    found = check("range", routine, function="tanh", format="f32", range="8:9", exhaustive=True)
    assert (found.checked, found.kinds, inputs_of(found)) == ((1 << 20) + 1, {"above": 1}, [x])
    assert "1.0000001 (0x3f800001), above the bound of 1 " in found.examples[0].detail


def test_bounds_are_rounded_outward_and_no_further(check):
    given = {"function": "asin", "format": "f32"}
    half_pi = np.float32(np.pi / 2)
    assert float(half_pi) > np.pi / 2
    assert check("range", rounded(np.arcsin), "1 -1", **given).faults == 0
    beyond = altered(rounded(np.arcsin), {0xBF800000: -np.nextafter(half_pi, np.inf)})
    assert check("range", beyond, "1 -1", **given).kinds == {"below": 1}


def test_examples_are_the_lowest_patterns_however_the_run_is_split(check):
    given = {"function": "exp", "format": "f16", "exhaustive": True}
    found = check("range", lambda x: -abs(x), **given)
    assert found.faults == 2 * 0x7C00
    assert inputs_of(found) == list(range(1, 11))
    assert found == check("range", lambda x: -abs(x), **given, apart=True)


def test_a_common_kind_does_not_hide_a_rare_one(check):
    routine = altered(lambda x: -abs(x), {0xF000: 2.0})
    given = {"function": "sigmoid", "format": "f16", "exhaustive": True}
    found = check("range", routine, **given)
    assert inputs_of(found) == [1, 0xF000, *range(2, 10)]
    assert [example.kind for example in found.examples[:3]] == ["below", "above", "below"]
    assert found == check("range", routine, **given, apart=True)


def test_a_sigmoid_that_falls_in_bfloat16(check):
    """As TensorFlow's did, between 5.5 and 5.75."""

    def sigmoid(x):
        return np.where(x < 5.625, 1.0, 0.9921875).astype(x.dtype)

    given = {"function": "sigmoid", "format": "bf16"}
    swept = check("monotonic", sigmoid, range="5:6", exhaustive=True, **given)
    assert (swept.checked, swept.kinds) == (32, {"falls": 1})
    assert BF16.value(inputs_of(swept)[0]) == 5.625
    listed = check("monotonic", sigmoid, "5.5 5.75", **given)
    assert "falls from 1 (0x3f80) at 5.5 (0x40b0) to" in listed.examples[0].detail


@pytest.mark.parametrize("apart", [False, True])
@pytest.mark.parametrize(
    "changes, at",
    [
        ({0x1000: 0.0}, 0x1000),  # The first of a block.
        ({0x0FFF: 1.0}, 0x1000),  # The last of one.
        ({0x9000: -0.0}, 0x9000),
        ({0x9234: -1.0}, 0x9235),
        ({0x8000: 6e-8}, 0x8000),  # From -0 to +0.
        ({0x0000: -6e-8}, 0x8000),
        ({0x7C00: 0.5}, 0x7C00),
    ],
)
def test_a_fall_is_found_once_wherever_it_lies(check, changes, at, apart):
    routine = altered(rounded(np.tanh), changes)
    found = check("monotonic", routine, function="tanh", format="f16", exhaustive=True, apart=apart)
    assert (found.checked, found.kinds, inputs_of(found)) == (2 * 0x7C00 + 1, {"falls": 1}, [at])


def test_zeros_of_either_sign_are_level(check):
    routine = altered(rounded(np.tanh), {0x0000: -0.0, 0x8000: 0.0})
    assert check("monotonic", routine, function="tanh", format="f16", exhaustive=True).faults == 0


@pytest.mark.parametrize("value", [0.0, 9.0])
def test_a_listed_input_is_held_against_both_neighbours(check, value):
    routine = altered(rounded(np.exp), {0x3FF0 << 48: value})
    assert check("monotonic", routine, "1", function="exp", format="f64").kinds == {"falls": 1}


def test_samples_neighbours_stay_within_the_range(check):
    def routine(x):
        assert ((x >= 1) & (x <= 2)).all()
        return x - (x.view(np.uint32) & 1).astype(x.dtype)

    found = check("monotonic", routine, function="exp", format="f32", range="1:2", samples=500)
    assert found.faults >= found.checked - 1 > 500


@pytest.mark.parametrize("screened", [False, True])
def test_exact_values_give_the_direction_outside_the_declared_intervals(check, screened):
    given = {"function": "sin", "format": "f16", "range": "100:120", "exhaustive": True}
    assert check("monotonic", rounded(np.sin), **given, screened=screened).faults == 0
    changes = {int(F16.encode(np.array([x]))[0]): -1 for x in (100.5, 103.625)}
    found = check("monotonic", altered(rounded(np.sin), changes), **given, screened=screened)
    assert (found.checked, found.kinds) == (320, {"falls": 1, "rises": 1})


@pytest.mark.parametrize(
    "function, routine, changes, kind",
    [
        ("sin", np.sin, {0xBC00: -0.8413}, None),
        ("sin", np.sin, {0xBC00: -0.842}, "value"),
        ("sin", np.sin, {0x8000: 0.0}, "zero_sign"),
        ("sin", np.sin, {0xBC00: np.nan}, "nan"),
        ("cos", np.cos, {0xBC00: -0.5405}, "value"),
    ],
)
def test_both_inputs_of_an_unequal_pair_are_at_fault(check, function, routine, changes, kind):
    planted = altered(rounded(routine), changes)
    found = check("symmetry", planted, function=function, format="f16", exhaustive=True)
    assert found.kinds == ({kind: 2} if kind else {})


def test_either_zero_is_a_limit_of_j1(check):
    found = check("symmetry", np.zeros_like, "inf -inf 0", function="j1", format="f32")
    assert (found.kinds, inputs_of(found)) == ({"zero_sign": 1}, [0])


@pytest.mark.parametrize("rounding, faults", [("nearest", 2), ("zero", 2), ("up", 0), ("down", 2)])
def test_directed_rounding_allows_one_step_in_its_own_direction(check, tmp_path, rounding, faults):
    (tmp_path / "f.c").write_text(
        "#include <math.h>\nfloat f(float x) { return x < 0 ? nextafterf(x, 0) : x; }"
    )
    given = {"function": "sin", "format": "f32", "rounding": rounding}
    assert check("symmetry", "f.c:f", "1e-9 -1e-9", **given).faults == faults


@pytest.mark.parametrize("name", ["monotonic", "symmetry"])
def test_ftz_accepts_flushing_on_one_side(check, name):
    def routine(x):
        return np.where(x.view(np.uint16) % 3, x, flushing(np.copy)(x))

    given = {"function": "sin", "format": "f16", "range": "-0.01:0.01", "exhaustive": True}
    assert check(name, routine, **given).faults > 100
    assert check(name, routine, **given, ftz=True).faults == 0


@pytest.mark.parametrize("apart", [False, True])
@pytest.mark.parametrize("name", ["range", "monotonic", "symmetry"])
def test_a_capture_gives_what_its_routine_does(check, name, apart):
    routine = altered(rounded(np.tanh), {0x3000: 1.5, 0xB400: -1.5, 0x8000: 0.5})
    inputs = np.concatenate([ALL_F16[: 0x4000 + 1], ALL_F16[0x8000 : 0xC000 + 1]])
    np.save("capture.npy", routine(inputs))
    given = {"function": "tanh", "format": "f16", "range": "-2:2", "exhaustive": True}
    found = check(name, "capture.npy", **given, apart=apart)
    assert found.faults >= 2
    assert found == check(name, routine, **given)


def test_a_capture_is_checked_where_it_holds_the_mirror(check):
    inputs = np.concatenate([ALL_F16[: 0x4000 + 1], ALL_F16[0x8000 : 0xBC00 + 1]])
    np.save("capture.npy", rounded(np.tanh)(inputs))
    given = {"function": "tanh", "format": "f16", "range": "-1:2", "exhaustive": True}
    found = check("symmetry", "capture.npy", **given)
    assert (found.checked, found.faults) == (2 * (0x3C00 + 1), 0)
